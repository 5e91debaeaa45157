//! The terminator of each block.
//!
//! Every run ends, because every edge back is counted. An edge to a dominator steps a phi that only
//! an entry from outside resets. All other edges back share one supply of fuel, in an alloca.

use passwright_core::{Flags, IntPredicate};
use passwright_ir::{AttachmentKind, Block, CallInfo, Inst, Metadata, NodeData, Op, Type, Value};

use super::body::{Entry, Pointee};
use super::control::Filler;
use super::skeleton::Exit;
use super::{Body, Feature, arithmetic, calls, memory};

impl Filler<'_> {
    fn condition(&mut self) -> Value {
        let phis = self.filled.last().map_or(&[][..], |filled| &filled.phis);
        let body = &mut self.body;
        if let Some((_, phi)) = phis.iter().find(|(_, phi)| phi.ty == Type::I1)
            && body.dice.chance(50)
        {
            return phi.value;
        }
        if body.has(Feature::Equalities) {
            let predicate = body.dice.pick(&[IntPredicate::Eq, IntPredicate::Ne]);
            let ((value, ty), label) = (subject(body), body.dice.pick(&[0, 1, 2, 3]));
            let label = body.int(ty, label);
            return body.emit(|build| build.icmp(predicate, value, label));
        }
        let earlier = body.scope.iter().any(|entry| entry.ty == Type::I1 && !entry.suspect);
        if body.dice.chance(if earlier { 45 } else { 8 }) {
            return body.defined_value(Type::I1);
        }
        let ty = body.integer_type();
        arithmetic::comparison(body, ty, Body::defined_value)
    }

    pub fn terminate(&mut self, at: usize, exception: Option<Inst>) {
        let node = &self.skeleton.nodes[at];
        let targets: Vec<_> = node.targets.iter().map(|&target| self.blocks[target]).collect();
        match node.exit {
            Exit::Jump => _ = self.body.build().jump(targets[0]),
            Exit::Branch | Exit::RepeatFreely => {
                let condition = self.condition();
                self.body.build().branch(condition, targets[0], targets[1]);
            }
            Exit::Repeat => {
                let again = self.count_round(at);
                self.body.build().branch(again, targets[0], targets[1]);
            }
            Exit::Switch => self.switch(&targets),
            Exit::Indirect => {
                let mut address = self.body.function.block_address(self.body.cx, targets[0]).into();
                for &target in &targets[1..] {
                    let other = self.body.function.block_address(self.body.cx, target);
                    let condition = self.condition();
                    address = self.body.build().select(condition, other, address).into();
                }
                let targets = targets.iter().map(|&target| target.into());
                let operands: Vec<Value> = std::iter::once(address).chain(targets).collect();
                self.body.build().inst(Op::IndirectBr, Type::VOID, &operands);
            }
            Exit::Invoke => self.invoke(at, targets[0], targets[1]),
            Exit::Return => self.epilogue(exception),
            Exit::Unreachable => _ = self.body.build().unreachable(),
        }
        if self.body.has(Feature::Hints) {
            add_hint(&mut self.body, node.exit);
        }
    }

    /// Counts one use of the edge back from `at`, and gives the condition for taking it.
    fn count_round(&mut self, at: usize) -> Value {
        let header = self.skeleton.nodes[at].targets[0];
        let counter = self.filled[header].counter.filter(|_| self.closes_loop(at));
        let body = &mut self.body;
        let within = if let Some(counter) = counter {
            let ty = body.function.inst(counter).ty;
            let flags = if body.has(Feature::Flags) { Flags::NUW } else { Flags::empty() };
            let one = body.int(ty, 1);
            let stepped = body.build().with(flags).add(counter, one).into();
            body.define(stepped);
            self.filled[at].stepped = Some(stepped);
            let rounds = body.dice.between(1..=4);
            let mut bound = body.int(ty, rounds.into());
            if body.dice.chance(40) {
                let (any, mask) = (body.defined_value(ty), body.int(ty, 3));
                bound = body.build().and(any, mask).into();
            }
            body.build().icmp(IntPredicate::Ult, stepped, bound)
        } else {
            let fuel = self.fuel.expect("the prologue saw this edge");
            let (one, zero) = (body.int(Type::I8, 1), body.int(Type::I8, 0));
            let mut build = body.build();
            let before = build.load(Type::I8, fuel).into();
            let after = build.intrinsic("llvm.usub.sat.i8", Type::I8, &[before, one]);
            build.store(after, fuel);
            build.icmp(IntPredicate::Ne, after, zero)
        };
        if body.dice.chance(30) {
            let wanted = self.condition();
            return self.body.build().and(within, wanted).into();
        }
        within.into()
    }

    fn switch(&mut self, targets: &[Block]) {
        let body = &mut self.body;
        let (mut value, mut ty) = subject(body);
        if !body.has(Feature::Equalities) {
            ty = body.integer_type();
            value = body.defined_value(ty);
            if body.dice.chance(40) {
                let mask = body.int(ty, 3);
                value = body.build().and(value, mask).into();
            }
        }
        let mut labels = vec![0, 1, 2, 3, -1, 4];
        let mut case = |&target| {
            let label = labels.remove(body.dice.below(labels.len()));
            (body.cx.int(ty, label), target)
        };
        let cases: Vec<_> = targets[1..].iter().map(&mut case).collect();
        body.build().switch(value, targets[0], &cases);
    }

    fn invoke(&mut self, at: usize, normal: Block, pad: Block) {
        let body = &mut self.body;
        let (callee, arguments) = calls::callee(body);
        let site = body.cx.call_site(CallInfo::new(body.cx.global(callee).value_type));
        let address = body.cx.global_address(callee).into();
        let operands = [&[address], &arguments[..], &[normal.into(), pad.into()]].concat();
        let ty = body.cx.signature(callee).result();
        let value = body.build().inst(Op::Invoke(site), ty, &operands).into();
        self.filled[at].result = Some(Entry { value, ty, suspect: false, pointee: None });
    }

    /// Shows the checker some of what was computed, and leaves the function.
    fn epilogue(&mut self, exception: Option<Inst>) {
        let body = &mut self.body;
        let (effort, mut shown) = (body.dice.pick(&[80, 80, 30, 0]), Vec::new());
        for entry in body.scope.clone().into_iter().filter(|entry| entry.value.as_inst().is_some())
        {
            match entry.pointee {
                Some(Pointee { ty, align, .. }) if body.dice.chance(effort / 2) => {
                    shown.push(body.build().load_aligned(ty, entry.value, align).into());
                }
                None if !body.function.is_used(entry.value) && body.dice.chance(effort) => {
                    shown.push(entry.value);
                }
                _ => {}
            }
        }
        if !shown.is_empty() {
            let see = body.around.see;
            body.build().call(see, &shown);
        }
        for (address, _) in body.marked.clone() {
            if body.scope.iter().any(|entry| entry.value == address) && body.dice.chance(60) {
                memory::marker(body, "end", address);
            }
        }
        if let Some(exception) = exception {
            body.build().inst(Op::Resume, Type::VOID, &[exception.into()]);
        } else {
            let result = body.value(body.cx.signature(body.function.global()).result());
            body.build().ret(result);
        }
    }
}

/// The value that equality tests and switches keep coming back to.
fn subject(body: &mut Body<'_>) -> (Value, Type) {
    let ty = body.around.integers[0];
    (if body.dice.chance(20) { body.defined_value(ty) } else { body.function.param(0) }, ty)
}

/// Gives the terminator of the current block weights, or the metadata of a loop.
fn add_hint(body: &mut Body<'_>, exit: Exit) {
    let (cx, edges) = (body.cx, body.function.successors(body.block).count());
    let (kind, node) = match exit {
        Exit::Repeat | Exit::RepeatFreely if body.dice.chance(60) => {
            let id = cx.reserve_node();
            let hint =
                cx.node(NodeData::tuple([Metadata::String(cx.symbol("llvm.loop.mustprogress"))]));
            let data = NodeData::tuple([id, hint].map(Metadata::Node));
            cx.define_node(id, NodeData { distinct: true, ..data });
            (AttachmentKind::LOOP, id)
        }
        _ if edges >= 2 => {
            let weight = |_| cx.int(Type::I32, body.dice.pick(&[1, 3, 0, 2000, u32::MAX.into()]));
            let weights = (0..edges).map(weight).map(Metadata::Constant);
            let name = Metadata::String(cx.symbol("branch_weights"));
            (AttachmentKind::PROF, cx.node(NodeData::tuple(std::iter::once(name).chain(weights))))
        }
        _ => return,
    };
    let end = body.function.terminator(body.block).expect("the block was just ended");
    body.function.set_attachment(cx, end, kind, Some(node));
}
