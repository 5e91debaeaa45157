//! Makes constant expressions for the readers, and turns those that LLVM no longer has into
//! instructions.

use hashbrown::HashMap;
use passwright_core::{Flags, IntOp};
use smallvec::SmallVec;

use crate::{
    CastOp, Constant, ConstantExpr, ConstantKind, Context, Function, Indices, InsertPoint, Inst,
    InstData, Op, Type, TypeData, Value, VectorType, limits,
};

impl Op {
    /// Whether the latest LLVM has this as a constant expression.
    pub fn is_constant_expression(self) -> bool {
        use CastOp::{AddrSpaceCast, Bitcast, IntToPtr, PtrToAddr, PtrToInt, Trunc};
        matches!(
            self,
            Self::GetElementPtr(_)
                | Self::ExtractElement
                | Self::InsertElement
                | Self::ShuffleVector(_)
                | Self::Cast(Trunc | Bitcast | AddrSpaceCast | IntToPtr | PtrToInt | PtrToAddr)
                | Self::Int(IntOp::Add | IntOp::Sub | IntOp::Xor)
        )
    }
}

impl Context {
    /// The mask that the constant `mask` is, and its shape, or what is wrong with it.
    pub fn shuffle_mask(&self, mask: Constant) -> Result<(Indices, VectorType), String> {
        let data = self.constant_data(mask);
        let lane = |lane: Constant| match self.as_int(lane) {
            Some(number) => Some(number.to_u64()? as u32).filter(|&it| it != Indices::POISON_LANE),
            None => self.is_undef_or_poison(lane).then_some(Indices::POISON_LANE),
        };
        let no_mask = || "a shuffle mask is a constant vector of `i32`".to_owned();
        let vector =
            self.as_vector(data.ty).filter(|it| it.element == Type::I32).ok_or_else(no_mask)?;
        let lanes: Option<Vec<u32>> = match &data.kind {
            ConstantKind::Aggregate(members) => members.iter().map(|&it| lane(it)).collect(),
            _ if vector.lanes > limits::SPLAT_MASK_LANES => {
                let limit = limits::SPLAT_MASK_LANES;
                return Err(format!(
                    "this mask repeats one lane more than the limit of {limit} times"
                ));
            }
            _ => self
                .constant_member(mask, 0)
                .and_then(lane)
                .map(|it| vec![it; vector.lanes as usize]),
        };
        Ok((self.indices(&lanes.ok_or_else(no_mask)?), vector))
    }

    /// The constant `expr`, or what is wrong with it. A cast makes a `cast_to`, and a shuffle has its
    /// mask as a third operand. Like LLVM's readers, this folds what is plainly another constant.
    ///
    /// The operation may be one that only older releases have, if it can't trap. A body that uses
    /// such a constant verifies after [`Function::expand_old_expressions`].
    pub fn expression(&self, mut expr: ConstantExpr, cast_to: Type) -> Result<Constant, String> {
        let types: SmallVec<[Type; 8]> =
            expr.operands.iter().map(|&operand| self.constant_data(operand).ty).collect();
        let is_index = |ty| self.int_width(ty).is_some();
        let is_int = |ty| is_index(self.scalar_type(ty));
        let is_float = |ty| self.float_format(self.scalar_type(ty)).is_some();
        let is_pointer = |ty| self.address_space(self.scalar_type(ty)).is_some();
        let mask_of = |ty| self.with_scalar_type(ty, Type::I1);
        let ty = match (expr.op, &types[..]) {
            (Op::Cast(cast), &[from]) => self.is_valid_cast(cast, from, cast_to).then_some(cast_to),
            (Op::Int(op), &[left, right]) if left == right && is_int(left) => {
                (!op.can_trap()).then_some(left)
            }
            (Op::Float(_), &[left, right]) if left == right && is_float(left) => Some(left),
            (Op::FNeg, &[value]) if is_float(value) => Some(value),
            (Op::ICmp(_), &[left, right])
                if left == right && (is_int(left) || is_pointer(left)) =>
            {
                Some(mask_of(left))
            }
            (Op::FCmp(_), &[left, right]) if left == right && is_float(left) => Some(mask_of(left)),
            (Op::Select, &[condition, left, right]) if left == right => {
                (condition == Type::I1 || condition == mask_of(left)).then_some(left)
            }
            (Op::GetElementPtr(source), &[base, ref indices @ ..]) => {
                let values = expr.operands[1..].iter().copied().map(Some);
                Some(self.gep_result_type(source, base, indices.iter().copied().zip(values))?)
            }
            (Op::ExtractElement, &[vector, index]) if is_index(index) => {
                self.as_vector(vector).map(|vector| vector.element)
            }
            (Op::InsertElement, &[vector, element, index]) if is_index(index) => {
                self.as_vector(vector).filter(|it| it.element == element).map(|_| vector)
            }
            (Op::ShuffleVector(_), &[left, right, _]) if left == right => {
                let (mask, shape) = self.shuffle_mask(expr.operands[2])?;
                (expr.op, expr.operands) = (Op::ShuffleVector(mask), expr.operands[..2].into());
                let fits = |input: &VectorType| {
                    let in_range = |&lane| lane == Indices::POISON_LANE || lane / 2 < input.lanes;
                    input.scalable == shape.scalable && self.index_list(mask).iter().all(in_range)
                };
                self.as_vector(left).filter(fits).map(|input| {
                    self.intern_type(TypeData::Vector(VectorType { lanes: shape.lanes, ..input }))
                })
            }
            _ => None,
        };
        let ty = ty.ok_or_else(|| format!("`{}` can't take these operands", expr.op.keyword()))?;
        let folded = self.fold(expr.op, ty, &expr.operands);
        Ok(folded.unwrap_or_else(|| self.constant(ty, ConstantKind::Expr(Box::new(expr)))))
    }

    /// Text may have an expression where only a number can stand, and a module with typed pointers
    /// is full of casts from one to another.
    fn fold(&self, op: Op, ty: Type, operands: &[Constant]) -> Option<Constant> {
        match (op, operands) {
            (Op::Cast(CastOp::Bitcast), &[value]) if self.constant_data(value).ty == ty => {
                Some(value)
            }
            (Op::Cast(CastOp::PtrToInt), &[address]) if self.is_zero(address) => {
                Some(self.zero(ty))
            }
            (Op::Cast(CastOp::Trunc), &[value]) => {
                Some(self.int_constant(self.as_int(value)?.trunc(self.int_width(ty)?)))
            }
            (Op::Int(int), &[left, right]) if op.is_constant_expression() => {
                let result = self.as_int(left)?.binary(int, Flags::empty(), self.as_int(right)?);
                Some(self.int_constant(result.ok()?))
            }
            // The inverse of `splat_expression`.
            (Op::ShuffleVector(mask), &[first, _]) => match &self.constant_data(first).kind {
                ConstantKind::Expr(insert) if insert.op == Op::InsertElement => {
                    let takes_first = self.index_list(mask).iter().all(|&lane| lane == 0);
                    let is_splat = takes_first && self.is_zero(insert.operands[2]);
                    (is_splat && self.as_vector(ty)?.scalable)
                        .then(|| self.splat(ty, insert.operands[1]))
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// The expression that fills the vector type `ty` with `lane`. Bitcode and older text have no
    /// other way to say that of a scalable vector.
    pub fn splat_expression(&self, ty: Type, lane: Constant) -> Constant {
        let expression = |op, operands: &[Constant]| {
            let expr = ConstantExpr::new(op, Flags::empty(), operands);
            self.constant(ty, ConstantKind::Expr(Box::new(expr)))
        };
        // This is the type that the release itself uses.
        let index = if self.llvm_version.major() < 16 { Type::I32 } else { Type::I64 };
        let lanes = self.as_vector(ty).map_or(0, |vector| vector.lanes as usize);
        let first = expression(Op::InsertElement, &[self.poison(ty), lane, self.int(index, 0)]);
        expression(Op::ShuffleVector(self.indices(&vec![0; lanes])), &[first, self.poison(ty)])
    }
}

impl Function {
    /// Computes each operand that holds a constant expression which LLVM no longer has, such as
    /// `icmp` or `and`, with instructions before its use.
    pub fn expand_old_expressions(&mut self, cx: &Context) {
        let mut expander = Expander { cx, function: self, expanded: HashMap::new() };
        for inst in expander.function.all_insts().collect::<Vec<_>>() {
            for index in 0..expander.function.operands(inst).len() {
                let function = &*expander.function;
                let Some(constant) = function.operand(inst, index).as_constant() else { continue };
                // A phi uses its input at the end of the block that the input comes from.
                let user = match function.op(inst) {
                    Op::Phi => function
                        .operands(inst)
                        .get(index + 1)
                        .and_then(|it| it.as_block())
                        .and_then(|it| function.terminator(it)),
                    _ => Some(inst),
                };
                let Some(user) = user else { continue };
                let value = expander.expand(constant, user);
                expander.function.set_operand(inst, index, value);
            }
        }
    }
}

struct Expander<'a> {
    cx: &'a Context,
    function: &'a mut Function,
    /// The value of each compound constant just before an instruction.
    expanded: HashMap<(Constant, Inst), Value>,
}

impl Expander<'_> {
    /// Recurses on the nesting of `constant`, which readers limit.
    fn expand(&mut self, constant: Constant, user: Inst) -> Value {
        let (cx, data) = (self.cx, self.cx.constant_data(constant));
        if data.kind.operands().is_empty() {
            return constant.into();
        }
        if let Some(&value) = self.expanded.get(&(constant, user)) {
            return value;
        }
        let values: Vec<Value> =
            data.kind.operands().iter().map(|&it| self.expand(it, user)).collect();
        let is_constant = values.iter().all(|value| value.as_constant().is_some());
        let mut insert = |op, flags, operands: &[Value]| -> Value {
            let (mut new, old) = (InstData::new(op, data.ty), self.function.inst(user));
            (new.flags, new.position) = (flags, old.position);
            new.set_location(old.location());
            self.function.insert(InsertPoint::Before(user), new, operands).into()
        };
        let value = match &data.kind {
            ConstantKind::Expr(expr) if !is_constant || !expr.op.is_constant_expression() => {
                insert(expr.op, expr.flags, &values)
            }
            ConstantKind::Aggregate(_) if !is_constant => {
                let mut whole = cx.poison(data.ty).into();
                for (index, member) in (0..).zip(values) {
                    whole = if cx.is_aggregate(data.ty) {
                        insert(
                            Op::InsertValue(cx.indices(&[index])),
                            Flags::empty(),
                            &[whole, member],
                        )
                    } else {
                        let lane = cx.int(Type::I32, index.into()).into();
                        insert(Op::InsertElement, Flags::empty(), &[whole, member, lane])
                    };
                }
                whole
            }
            ConstantKind::Splat(lane) if !is_constant => {
                self.expand(cx.splat_expression(data.ty, *lane), user)
            }
            _ => constant.into(),
        };
        self.expanded.insert((constant, user), value);
        value
    }
}
