//! Making instructions, with their types worked out.

use passwright_core::{Flags, FloatOp, FloatPredicate, IntOp, IntPredicate, Position};
use smallvec::SmallVec;

use crate::{
    Access, Align, Alloca, AttributeList, Block, CallInfo, CastOp, Context, Function, Global,
    InsertPoint, Inst, InstData, Node, Op, Packing, Record, RecordData, RecordKind, Type, TypeData,
    Value, VectorType,
};

/// Adds instructions at one place, in the order of the calls. It folds nothing.
///
/// A method panics if it can't work out the result type from its operands. The verifier finds the
/// other mistakes.
pub struct Builder<'a> {
    /// The function that is being built.
    pub function: &'a mut Function,
    /// The tables of its module.
    pub cx: &'a Context,
    at: InsertPoint,
    flags: Flags,
    location: Option<Node>,
    position: Position,
}

macro_rules! binary_methods {
    ($general:ident $ops:ident: $($method:ident $op:ident),*) => {$(
        #[doc = concat!("[`", stringify!($ops), "::", stringify!($op), "`]")]
        pub fn $method(&mut self, left: impl Into<Value>, right: impl Into<Value>) -> Inst {
            self.$general($ops::$op, left, right)
        }
    )*};
}

impl<'a> Builder<'a> {
    /// A builder at `at`. Next to an instruction, it takes over that one's debug location and
    /// position.
    pub fn new(function: &'a mut Function, cx: &'a Context, at: InsertPoint) -> Self {
        let mut builder = Self {
            function,
            cx,
            at,
            flags: Flags::empty(),
            location: None,
            position: Position::UNKNOWN,
        };
        builder.move_to(at);
        builder
    }

    /// A builder at the end of `block`.
    pub fn at_end(function: &'a mut Function, cx: &'a Context, block: Block) -> Self {
        Self::new(function, cx, InsertPoint::End(block))
    }

    /// A builder at the end of a new block.
    pub fn in_new_block(function: &'a mut Function, cx: &'a Context) -> Self {
        let block = function.add_block();
        Self::at_end(function, cx, block)
    }

    /// Goes on at `at`, as [`Builder::new`] would.
    pub fn move_to(&mut self, at: InsertPoint) -> &mut Self {
        self.at = at;
        match at {
            InsertPoint::Before(inst) | InsertPoint::After(inst) => self.like(inst),
            InsertPoint::Start(_) | InsertPoint::End(_) => self,
        }
    }

    /// Goes on at the end of `block`.
    pub fn switch_to(&mut self, block: Block) -> &mut Self {
        self.move_to(InsertPoint::End(block))
    }

    /// The block that instructions go into.
    pub fn block(&self) -> Block {
        self.function.neighbours(self.at).0
    }

    /// Gives the instructions from here on the debug location and the position of `inst`.
    pub fn like(&mut self, inst: Inst) -> &mut Self {
        let data = self.function.inst(inst);
        (self.location, self.position) = (data.location(), data.position);
        self
    }

    /// Gives the instructions from here on this `DILocation`, or none.
    pub fn set_location(&mut self, location: Option<Node>) -> &mut Self {
        self.location = location;
        self
    }

    /// The `DILocation` that the next instruction gets.
    pub fn location(&self) -> Option<Node> {
        self.location
    }

    /// Tells a debugger that `variable` lives at `address`, which is usually an `alloca`.
    ///
    /// # Panics
    /// If the builder has no [location](Self::set_location).
    pub fn declare_variable(&mut self, variable: Node, address: impl Into<Value>) -> Record {
        self.record(RecordKind::Declare, variable, address.into())
    }

    /// Tells a debugger that `variable` has `value` from here on.
    ///
    /// # Panics
    /// If the builder has no [location](Self::set_location).
    pub fn describe_value(&mut self, variable: Node, value: impl Into<Value>) -> Record {
        self.record(RecordKind::Value, variable, value.into())
    }

    fn record(&mut self, kind: RecordKind, variable: Node, value: Value) -> Record {
        let location = self.location.expect("a debug record needs a source location");
        let data = RecordData::new(kind, variable, Some(self.cx.empty_expression()), location);
        self.function.insert_record(self.at, data.with_values(&[value]))
    }

    /// Gives `flags` to the next instruction only.
    pub fn with(&mut self, flags: Flags) -> &mut Self {
        self.flags = if flags.contains(Flags::INBOUNDS) { flags | Flags::NUSW } else { flags };
        self
    }

    /// Any instruction.
    pub fn inst(&mut self, op: Op, ty: Type, operands: &[Value]) -> Inst {
        let mut data = InstData::new(op, ty);
        (data.flags, data.position) = (std::mem::take(&mut self.flags), self.position);
        data.set_location(self.location);
        let inst = self.function.insert(self.at, data, operands);
        if let InsertPoint::After(_) | InsertPoint::Start(_) = self.at {
            self.at = InsertPoint::After(inst);
        }
        inst
    }

    fn type_of(&self, value: Value) -> Type {
        self.function.value_type(self.cx, value)
    }

    /// An instruction whose result has the type of its first operand.
    fn like_first(&mut self, op: Op, operands: &[Value]) -> Inst {
        self.inst(op, self.type_of(operands[0]), operands)
    }

    fn compare(&mut self, op: Op, left: Value, right: Value) -> Inst {
        self.inst(op, self.cx.with_scalar_type(self.type_of(left), Type::I1), &[left, right])
    }

    /// An operation on two integers.
    pub fn int_op(&mut self, op: IntOp, left: impl Into<Value>, right: impl Into<Value>) -> Inst {
        self.like_first(Op::Int(op), &[left.into(), right.into()])
    }

    /// An operation on two floats.
    pub fn float_op(
        &mut self,
        op: FloatOp,
        left: impl Into<Value>,
        right: impl Into<Value>,
    ) -> Inst {
        self.like_first(Op::Float(op), &[left.into(), right.into()])
    }

    binary_methods!(int_op IntOp: add Add, sub Sub, mul Mul, shl Shl, lshr LShr, ashr AShr, and And, or Or, xor Xor);
    binary_methods!(int_op IntOp: udiv UDiv, sdiv SDiv, urem URem, srem SRem);
    binary_methods!(float_op FloatOp: fadd Add, fsub Sub, fmul Mul, fdiv Div, frem Rem);

    /// `fneg`
    pub fn fneg(&mut self, value: impl Into<Value>) -> Inst {
        self.like_first(Op::FNeg, &[value.into()])
    }

    /// `freeze`
    pub fn freeze(&mut self, value: impl Into<Value>) -> Inst {
        self.like_first(Op::Freeze, &[value.into()])
    }

    /// A conversion.
    pub fn cast(&mut self, op: CastOp, value: impl Into<Value>, to: Type) -> Inst {
        self.inst(Op::Cast(op), to, &[value.into()])
    }

    /// `icmp`
    pub fn icmp(
        &mut self,
        predicate: IntPredicate,
        left: impl Into<Value>,
        right: impl Into<Value>,
    ) -> Inst {
        self.compare(Op::ICmp(predicate), left.into(), right.into())
    }

    /// `fcmp`
    pub fn fcmp(
        &mut self,
        predicate: FloatPredicate,
        left: impl Into<Value>,
        right: impl Into<Value>,
    ) -> Inst {
        self.compare(Op::FCmp(predicate), left.into(), right.into())
    }

    /// `select`
    pub fn select(
        &mut self,
        condition: impl Into<Value>,
        if_true: impl Into<Value>,
        if_false: impl Into<Value>,
    ) -> Inst {
        let operands = [condition.into(), if_true.into(), if_false.into()];
        self.inst(Op::Select, self.type_of(operands[1]), &operands)
    }

    /// A phi. [`Function::add_phi_input`] adds the inputs that don't exist yet.
    pub fn phi(&mut self, ty: Type, inputs: &[(Value, Block)]) -> Inst {
        let operands: SmallVec<[Value; 8]> =
            inputs.iter().flat_map(|&(value, block)| [value, block.into()]).collect();
        self.inst(Op::Phi, ty, &operands)
    }

    /// Stack space for one `ty`.
    pub fn alloca(&mut self, ty: Type) -> Inst {
        let align = self.cx.type_layout(ty).map(|layout| layout.preferred_align);
        let pointer = self.cx.pointer_type(self.cx.data_layout().alloca_space());
        self.inst(Op::Alloca(Alloca::new(ty, align)), pointer, &[])
    }

    fn natural_align(&self, ty: Type) -> Align {
        self.cx.type_layout(ty).expect("what is loaded or stored has a size").align
    }

    /// A plain load with the alignment of its type.
    pub fn load(&mut self, ty: Type, address: impl Into<Value>) -> Inst {
        self.load_aligned(ty, address, self.natural_align(ty))
    }

    /// A plain load.
    pub fn load_aligned(&mut self, ty: Type, address: impl Into<Value>, align: Align) -> Inst {
        self.inst(Op::Load(Access::aligned(align)), ty, &[address.into()])
    }

    /// A plain store with the alignment of its type.
    pub fn store(&mut self, value: impl Into<Value>, address: impl Into<Value>) -> Inst {
        let value = value.into();
        self.store_aligned(value, address, self.natural_align(self.type_of(value)))
    }

    /// A plain store.
    pub fn store_aligned(
        &mut self,
        value: impl Into<Value>,
        address: impl Into<Value>,
        align: Align,
    ) -> Inst {
        self.inst(Op::Store(Access::aligned(align)), Type::VOID, &[value.into(), address.into()])
    }

    /// `getelementptr`
    pub fn gep(&mut self, source: Type, base: impl Into<Value>, indices: &[Value]) -> Inst {
        let base = base.into();
        let typed = indices.iter().map(|&index| (self.type_of(index), index.as_constant()));
        let ty = self
            .cx
            .gep_result_type(source, self.type_of(base), typed)
            .unwrap_or_else(|why| panic!("{why}"));
        self.inst(Op::GetElementPtr(source), ty, &prepend(base, indices))
    }

    /// `extractelement`
    pub fn extract_element(&mut self, vector: impl Into<Value>, index: impl Into<Value>) -> Inst {
        let vector = vector.into();
        self.inst(
            Op::ExtractElement,
            self.cx.scalar_type(self.type_of(vector)),
            &[vector, index.into()],
        )
    }

    /// `insertelement`
    pub fn insert_element(
        &mut self,
        vector: impl Into<Value>,
        element: impl Into<Value>,
        index: impl Into<Value>,
    ) -> Inst {
        self.like_first(Op::InsertElement, &[vector.into(), element.into(), index.into()])
    }

    /// `shufflevector`. [`Indices::POISON_LANE`](crate::Indices::POISON_LANE) in `mask` picks no lane.
    pub fn shuffle(
        &mut self,
        left: impl Into<Value>,
        right: impl Into<Value>,
        mask: &[u32],
    ) -> Inst {
        let left = left.into();
        let vector = self.cx.as_vector(self.type_of(left)).expect("only vectors are shuffled");
        let ty = self
            .cx
            .intern_type(TypeData::Vector(VectorType { lanes: mask.len() as u32, ..vector }));
        self.inst(Op::ShuffleVector(self.cx.indices(mask)), ty, &[left, right.into()])
    }

    /// `extractvalue`
    pub fn extract_value(&mut self, aggregate: impl Into<Value>, path: &[u32]) -> Inst {
        let aggregate = aggregate.into();
        let ty =
            self.cx.type_at_path(self.type_of(aggregate), path).expect("the path names a member");
        self.inst(Op::ExtractValue(self.cx.indices(path)), ty, &[aggregate])
    }

    /// `insertvalue`
    pub fn insert_value(
        &mut self,
        aggregate: impl Into<Value>,
        member: impl Into<Value>,
        path: &[u32],
    ) -> Inst {
        self.like_first(Op::InsertValue(self.cx.indices(path)), &[aggregate.into(), member.into()])
    }

    /// `cmpxchg`, given as its [`Op`].
    pub fn compare_exchange(
        &mut self,
        op: Op,
        address: Value,
        expected: Value,
        new: Value,
    ) -> Inst {
        let ty = self.cx.struct_type(&[self.type_of(expected), Type::I1], Packing::Aligned);
        self.inst(op, ty, &[address, expected, new])
    }

    /// A call of a function, with that one's calling convention.
    pub fn call(&mut self, callee: Global, args: &[Value]) -> Inst {
        let data = self.cx.global(callee);
        let convention = data.as_function().expect("the callee is a function").convention;
        self.call_with(
            CallInfo { convention, ..CallInfo::new(data.value_type) },
            self.cx.global_address(callee),
            args,
        )
    }

    /// Any call. The operands of bundles follow the arguments in `args`.
    pub fn call_with(&mut self, info: CallInfo, callee: impl Into<Value>, args: &[Value]) -> Inst {
        let ty = self.cx.as_signature(info.signature).expect("a call has a function type").result();
        self.inst(Op::Call(self.cx.call_site(info)), ty, &prepend(callee.into(), args))
    }

    /// A call of the intrinsic with the full name `name`, which is declared if need be. `args` are
    /// those of LLVM 22. If the module declares an older signature, the call is made to fit that.
    pub fn intrinsic(&mut self, name: &str, result: Type, args: &[Value]) -> Inst {
        let params: SmallVec<[Type; 8]> = args.iter().map(|&arg| self.type_of(arg)).collect();
        let signature = self.cx.function_type(result, &params);
        let callee = self.cx.declare_intrinsic(name, signature, AttributeList::default());
        match self.cx.older_arguments(callee, args) {
            Some(older) => self.call(callee, &older),
            None => self.call(callee, args),
        }
    }

    /// `ret` with a value.
    pub fn ret(&mut self, value: impl Into<Value>) -> Inst {
        self.inst(Op::Ret, Type::VOID, &[value.into()])
    }

    /// `ret void`
    pub fn ret_void(&mut self) -> Inst {
        self.inst(Op::Ret, Type::VOID, &[])
    }

    /// An unconditional branch.
    pub fn jump(&mut self, target: Block) -> Inst {
        self.inst(Op::Jump, Type::VOID, &[target.into()])
    }

    /// A conditional branch.
    pub fn branch(&mut self, condition: impl Into<Value>, if_true: Block, if_false: Block) -> Inst {
        self.inst(Op::Branch, Type::VOID, &[condition.into(), if_true.into(), if_false.into()])
    }

    /// `switch`
    pub fn switch(
        &mut self,
        value: impl Into<Value>,
        default: Block,
        cases: &[(crate::Constant, Block)],
    ) -> Inst {
        let cases = cases.iter().flat_map(|&(case, target)| [case.into(), target.into()]);
        let operands: Vec<Value> =
            [value.into(), default.into()].into_iter().chain(cases).collect();
        self.inst(Op::Switch, Type::VOID, &operands)
    }

    /// `unreachable`
    pub fn unreachable(&mut self) -> Inst {
        self.inst(Op::Unreachable, Type::VOID, &[])
    }
}

fn prepend(first: Value, rest: &[Value]) -> SmallVec<[Value; 8]> {
    std::iter::once(first).chain(rest.iter().copied()).collect()
}
