//! Puts copies of callees in the place of their calls.

use cranelift_entity::EntitySet;
use passwright_ir::{
    Align, Alloca, Attr, Attribute, Block, Builder, CastOp, Constant, Context, Function,
    InsertPoint, Inst, InstData, Intrinsic, Op, TailCall, Type, Value, ValueKind,
};
use smallvec::SmallVec;

use super::scopes::Scopes;
use super::unwind::{Handlers, Unwind};
use crate::facts::starts_lifetime;
use crate::reach::Reach;

/// Which slots of a callee get lifetime markers, if they have none.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lifetimes {
    /// A start, where the call may run twice in one frame.
    WhereNeeded,
    /// A start and an end, so that the slots of different calls can share their bytes.
    Always,
}

/// Inlines each of `calls`, which are in the order of the text, with the body of its callee.
pub(super) fn inline_calls(
    caller: &mut Function,
    cx: &Context,
    calls: &[(Inst, &Function)],
    lifetimes: Lifetimes,
) {
    // Splitting from the last call and merging from the first moves each instruction twice at most.
    let (mut seams, mut handlers) = (EntitySet::new(), Handlers::default());
    for &(call, callee) in calls.iter().rev() {
        seams.extend(Copy::new(caller, cx, call, callee, lifetimes, &mut handlers).insert());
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
    lifetimes: Lifetimes,
    /// The copies of the slots that get lifetime markers.
    marked: Vec<Inst>,
    /// Whether the call may run twice in one frame of the caller.
    may_repeat: bool,
    /// Where exceptions go, if the call was an `invoke`.
    unwind: Option<Unwind>,
    handlers: &'a mut Handlers,
    scopes: Scopes<'a>,
    arguments: Vec<Value>,
    /// The first and the last block of the copy of each block. A new `invoke` ends one.
    blocks: Vec<Option<[Block; 2]>>,
    insts: Vec<Option<Inst>>,
}

impl<'a> Copy<'a> {
    fn new(
        caller: &'a mut Function,
        cx: &'a Context,
        mut call: Inst,
        callee: &'a Function,
        lifetimes: Lifetimes,
        handlers: &'a mut Handlers,
    ) -> Self {
        let mut unwind = None;
        if let Op::Invoke(_) = caller.op(call) {
            call = unwind.insert(Unwind::detach(caller, cx, call)).call;
        }
        Self {
            lifetimes,
            marked: Vec::new(),
            may_repeat: caller.block_of(call) != caller.entry(),
            unwind,
            handlers,
            scopes: Scopes::new(caller, cx, call),
            arguments: caller.operands(call)[1..].to_vec(),
            blocks: vec![None; callee.block_bound()],
            insts: vec![None; callee.inst_bound()],
            caller,
            cx,
            call,
            callee,
        }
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
            self.blocks[block.index()] = Some([last; 2]);
        }
        let entry = self.block(callee.entry());
        Builder::new(self.caller, cx, InsertPoint::End(before)).like(call).jump(entry);

        // In this order, only a phi can come before a value that it uses.
        let order = || reach.postorder.iter().rev().flat_map(|&block| callee.insts(block));
        let results: Vec<_> = order().filter_map(|inst| self.copy_inst(inst, after)).collect();
        order().for_each(|inst| self.complete(inst));

        if self.lifetimes == Lifetimes::Always {
            for slot in std::mem::take(&mut self.marked) {
                self.mark("end", slot, InsertPoint::Before(call));
            }
        }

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

    /// The block in which the copy of `block` goes on.
    fn block(&self, block: Block) -> Block {
        self.blocks[block.index()].expect("reachable code names only reachable blocks")[1]
    }

    /// The copy of `value`, unless it is an instruction that has none.
    fn value(&self, value: Value) -> Option<Value> {
        Some(match value.kind() {
            ValueKind::Inst(inst) => self.insts[inst.index()]?.into(),
            ValueKind::Param(param) => self.arguments[param.index()],
            ValueKind::Block(block) => self.blocks[block.index()]?[0].into(),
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
        let mut operands: SmallVec<[Value; 6]> = copied.collect();

        let (mut at, mut result) = (InsertPoint::End(block), None);
        let mut next_block = None;
        let as_jump = |data: InstData| {
            let mut jump = InstData::new(Op::Jump, Type::VOID);
            jump.set_location(data.location());
            jump.position = data.position;
            jump
        };
        match (data.op, &self.unwind) {
            (Op::Alloca(_), _) => at = InsertPoint::Start(self.caller.entry()),
            (Op::Ret, _) => {
                result = operands.pop().map(|value| (value, block));
                operands.push(after.into());
                data = as_jump(data);
            }
            (Op::Resume, Some(unwind)) => {
                operands[0] =
                    unwind.resume(self.caller, cx, self.handlers, block, operands[0]).into();
                data = as_jump(data);
            }
            (Op::LandingPad { cleanup }, Some(unwind)) => {
                operands.extend_from_slice(self.caller.operands(unwind.pad));
                data.op = Op::LandingPad {
                    cleanup: cleanup
                        || self.caller.op(unwind.pad) == Op::LandingPad { cleanup: true },
                };
            }
            (Op::Call(site), unwind) => {
                // `tail` promises to leave the frame alone, which now holds the caller's slots too.
                let throws = unwind.as_ref().filter(|_| may_throw(callee, cx, inst));
                let site = match cx.call_info(site).tail {
                    Some(tail) if tail == TailCall::May || throws.is_some() => {
                        let mut info = cx.call_info(site).clone();
                        info.tail = None;
                        cx.call_site(info)
                    }
                    _ => site,
                };
                data.op = Op::Call(site);
                if let Some(unwind) = throws {
                    let next = *next_block.insert(self.caller.add_block_after(block));
                    operands.extend([next, unwind.block].map(Value::from));
                    unwind.add_edge(self.caller, self.handlers, block);
                    data.op = Op::Invoke(site);
                }
            }
            _ => {}
        }
        let copy = self.caller.insert(at, data, &operands);
        self.caller.set_name(copy, callee.name(inst));
        self.insts[inst.index()] = Some(copy);
        if let (Some(next), Some([_, last])) =
            (next_block, &mut self.blocks[callee.block_of(inst).index()])
        {
            *last = next;
        }
        if matches!(data.op, Op::Alloca(_))
            && (self.may_repeat || self.lifetimes == Lifetimes::Always)
            && !callee.users(inst).any(|user| starts_lifetime(callee, cx, user))
        {
            // Each call gets an uninitialised slot. What the last one left may be poison.
            self.mark("start", copy, InsertPoint::End(block));
            self.marked.push(copy);
        }
        result
    }

    fn mark(&mut self, which: &str, slot: Inst, at: InsertPoint) {
        let space = self
            .cx
            .address_space(self.caller.inst(slot).ty)
            .expect("a slot's address is a pointer");
        let name = format!("llvm.lifetime.{which}.p{}", space.0);
        Builder::new(self.caller, self.cx, at).like(self.call).intrinsic(
            &name,
            Type::VOID,
            &[slot.into()],
        );
    }

    /// Adds what can name later values: the inputs of a phi, and debug records.
    fn complete(&mut self, inst: Inst) {
        let (cx, callee) = (self.cx, self.callee);
        let Some(copy) = self.insts[inst.index()] else { return };
        if callee.op(inst) == Op::Phi {
            for (value, from) in callee.phi_inputs(inst) {
                if let (Some(value), Some([_, from])) =
                    (self.value(value), self.blocks[from.index()])
                {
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

/// Whether the `call` must become an `invoke` for its exceptions to be caught.
fn may_throw(function: &Function, cx: &Context, call: Inst) -> bool {
    function.call(cx, call).is_some_and(|call| {
        // Of the intrinsics that can be inlined, only those that run another coroutine may throw.
        let name = call.direct_callee().map_or(&[][..], |callee| cx.global_name(callee));
        let is_quiet = name.starts_with(b"llvm.")
            && !matches!(name, b"llvm.coro.resume" | b"llvm.coro.destroy");
        call.may_unwind() && !is_quiet && call.inline_asm().is_none_or(|asm| asm.unwind)
    })
}
