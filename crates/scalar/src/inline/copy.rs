//! Puts copies of callees in the place of their calls.

use cranelift_entity::{EntitySet, SecondaryMap};
use passwright_ir::{
    Align, Alloca, Attr, Attribute, Block, Builder, CastOp, Constant, Context, Function,
    InsertPoint, Inst, InstData, Intrinsic, Op, TailCall, Type, Value, ValueKind,
};

use super::scopes::Scopes;
use crate::facts::starts_lifetime;
use crate::reach::Reach;

/// Inlines each of `calls`, which are in the order of the text, with the body of its callee.
pub(super) fn inline_calls(caller: &mut Function, cx: &Context, calls: &[(Inst, &Function)]) {
    // Splitting from the last call and merging from the first moves each instruction twice at most.
    let mut seams = EntitySet::new();
    for &(call, callee) in calls.iter().rev() {
        seams.extend(Copy::new(caller, cx, call, callee).insert());
    }
    for block in caller.blocks().filter(|&block| seams.contains(block)).collect::<Vec<_>>() {
        if caller.only_use(block).is_some_and(|edge| caller.block_of(edge.user) != block) {
            caller.merge_into_predecessor(cx, block);
        }
    }
}

struct Copy<'a> {
    caller: &'a mut Function,
    cx: &'a Context,
    call: Inst,
    callee: &'a Function,
    /// Whether the call may run twice in one frame of the caller.
    may_repeat: bool,
    scopes: Scopes<'a>,
    arguments: Vec<Value>,
    blocks: SecondaryMap<Block, Option<Block>>,
    insts: SecondaryMap<Inst, Option<Inst>>,
}

impl<'a> Copy<'a> {
    fn new(caller: &'a mut Function, cx: &'a Context, call: Inst, callee: &'a Function) -> Self {
        let (scopes, arguments) =
            (Scopes::new(caller, cx, call), caller.operands(call)[1..].to_vec());
        let (blocks, insts) = (SecondaryMap::new(), SecondaryMap::new());
        let may_repeat = caller.block_of(call) != caller.entry();
        Self { caller, cx, call, callee, may_repeat, scopes, arguments, blocks, insts }
    }

    /// Gives the first block of the copy, and the block after it.
    fn insert(mut self) -> [Block; 2] {
        let (cx, callee, call) = (self.cx, self.callee, self.call);
        self.copy_by_value_arguments();
        let before = self.caller.block_of(call);
        let after = self.caller.split_block(call);

        let (reach, mut last) = (Reach::new(callee), before);
        for block in callee.blocks().filter(|&block| reach.blocks.contains(block)) {
            last = self.caller.add_block_after(last);
            self.caller.set_name(last, callee.name(block));
            self.blocks[block] = Some(last);
        }
        let entry = self.block(callee.entry());
        Builder::new(self.caller, cx, InsertPoint::End(before)).like(call).jump(entry);

        // In this order, only a phi can come before a value that it uses.
        let order = || reach.postorder.iter().rev().flat_map(|&block| callee.insts(block));
        let results: Vec<_> = order().filter_map(|inst| self.copy_inst(inst, after)).collect();
        order().for_each(|inst| self.complete(inst));

        let ty = self.caller.inst(call).ty;
        if ty != Type::VOID {
            let result = match results[..] {
                [] => cx.poison(ty).into(),
                [(only, _)] => only,
                _ => Builder::new(self.caller, cx, InsertPoint::Start(after))
                    .phi(ty, &results)
                    .into(),
            };
            // In unreachable code, a call can be its own argument.
            let result = if result == call.into() { cx.poison(ty).into() } else { result };
            self.caller.replace_uses(call, result);
        }
        self.caller.erase(call);
        [entry, after]
    }

    fn copy_by_value_arguments(&mut self) {
        let (cx, layout) = (self.cx, self.cx.data_layout());
        for index in 0..self.arguments.len() {
            let call = self.caller.call(cx, self.call).expect("only calls are inlined");
            let Some(Attribute::Type(_, ty)) = call.param_attribute(index, Attr::ByVal) else {
                continue;
            };
            let own = cx.function_attributes(self.callee.global()).param(index);
            let stated = [call.param_attribute(index, Attr::Align), cx.attribute(own, Attr::Align)];
            let stated = stated.into_iter().filter_map(|align| match align? {
                Attribute::Number(_, bytes) => Align::new(bytes),
                _ => None,
            });
            let align = stated.chain(cx.type_layout(ty).map(|layout| layout.preferred_align)).max();

            let (source, entry) = (self.arguments[index], self.caller.entry());
            let (pointer, space) = (self.caller.value_type(cx, source), layout.alloca_space());
            let mut build = Builder::new(self.caller, cx, InsertPoint::Start(entry));
            let alloca = Alloca::new(ty, align);
            let slot = build.inst(Op::Alloca(alloca), cx.pointer_type(space), &[]);
            let from = cx.address_space(pointer).expect("`byval` is for pointers");
            let size = cx.int(Type::I64, cx.alloc_size(ty).unwrap_or(0) as i64);
            build.move_to(InsertPoint::Before(self.call)).intrinsic(
                &format!("llvm.memcpy.p{}.p{}.i64", space.0, from.0),
                Type::VOID,
                &[slot.into(), source, size.into(), Constant::FALSE.into()],
            );
            let copy =
                if from == space { slot } else { build.cast(CastOp::AddrSpaceCast, slot, pointer) };
            self.arguments[index] = copy.into();
        }
    }

    fn block(&self, block: Block) -> Block {
        self.blocks[block].expect("reachable code names only reachable blocks")
    }

    /// The copy of `value`, unless it is an instruction that has none.
    fn value(&self, value: Value) -> Option<Value> {
        Some(match value.kind() {
            ValueKind::Inst(inst) => self.insts[inst]?.into(),
            ValueKind::Param(param) => self.arguments[param.index()],
            ValueKind::Block(block) => self.blocks[block]?.into(),
            ValueKind::Constant(_) => value,
        })
    }

    /// Copies `inst`, a phi without its inputs. A `ret` becomes a jump to `after`, and gives its
    /// value and its block.
    fn copy_inst(&mut self, inst: Inst, after: Block) -> Option<(Value, Block)> {
        let (cx, callee) = (self.cx, self.callee);
        if callee.intrinsic(cx, inst) == Some(Intrinsic::NoAliasScopeDecl) {
            return None;
        }
        let (mut data, block) = (*callee.inst(inst), self.block(callee.block_of(inst)));
        let located = data.location().and_then(|location| self.scopes.location(location));
        data.set_location(located.or(self.caller.inst(self.call).location()));
        data.attachments = self.scopes.attachments(data.attachments);
        if data.position.offset().is_none() {
            data.position = self.caller.inst(self.call).position;
        }
        let own = if data.op == Op::Phi { &[] } else { callee.operands(inst) };
        let copied =
            own.iter().map(|&operand| self.value(operand).expect("a use follows its value"));
        let mut operands: Vec<Value> = copied.collect();

        let (mut at, mut result) = (InsertPoint::End(block), None);
        match data.op {
            Op::Alloca(_) => at = InsertPoint::Start(self.caller.entry()),
            Op::Ret => {
                result = operands.pop().map(|value| (value, block));
                operands.push(after.into());
                let mut jump = InstData::new(Op::Jump, Type::VOID);
                jump.set_location(data.location());
                jump.position = data.position;
                data = jump;
            }
            // `tail` promises to leave the frame alone, which now holds the caller's slots too.
            Op::Call(site) if cx.call_info(site).tail == Some(TailCall::May) => {
                let mut info = cx.call_info(site).clone();
                info.tail = None;
                data.op = Op::Call(cx.call_site(info));
            }
            _ => {}
        }
        let copy = self.caller.insert(at, data, &operands);
        self.caller.set_name(copy, callee.name(inst));
        self.insts[inst] = Some(copy);
        if self.may_repeat
            && matches!(data.op, Op::Alloca(_))
            && !callee.users(inst).any(|user| starts_lifetime(callee, cx, user))
        {
            // Each call gets an uninitialised slot. What the last one left may be poison.
            let space = cx.address_space(data.ty).expect("a slot's address is a pointer");
            Builder::new(self.caller, cx, InsertPoint::End(block)).like(self.call).intrinsic(
                &format!("llvm.lifetime.start.p{}", space.0),
                Type::VOID,
                &[copy.into()],
            );
        }
        result
    }

    /// Adds what can name later values: the inputs of a phi, and debug records.
    fn complete(&mut self, inst: Inst) {
        let (cx, callee) = (self.cx, self.callee);
        let Some(copy) = self.insts[inst] else { return };
        if callee.op(inst) == Op::Phi {
            for (value, from) in callee.phi_inputs(inst) {
                if let (Some(value), Some(from)) = (self.value(value), self.blocks[from]) {
                    self.caller.add_phi_input(copy, value, from);
                }
            }
        }
        for record in callee.records_before(inst).map(|record| callee.record(record)) {
            let Some(location) = self.scopes.location(record.location) else { return };
            let value = |value: Value| {
                self.value(value).unwrap_or_else(|| cx.poison(callee.value_type(cx, value)).into())
            };
            let values: Vec<_> = record.values().iter().copied().map(value).collect();
            let mut data = record.clone().with_values(&values);
            if let Some(assignment) = &mut data.assignment {
                assignment.address = assignment.address.map(value);
                assignment.id = self.scopes.assignment(assignment.id);
            }
            data.location = location;
            self.caller.insert_record(InsertPoint::Before(copy), data);
        }
    }
}
