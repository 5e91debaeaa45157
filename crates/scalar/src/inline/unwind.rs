//! Sends the exceptions of a callee to the landing pad of the `invoke` that it replaces.
//!
//! - A call that may throw becomes an `invoke` with that pad.
//! - A pad of the callee also stops for what the caller's does, since only the innermost is asked.
//! - A `resume` jumps to just after the caller's `landingpad`.

use hashbrown::HashMap;
use passwright_ir::edit::{split_before, target};
use passwright_ir::{Block, Builder, Context, Function, InsertPoint, Inst, Op, Value};

/// The way out of one `invoke`.
pub(super) struct Unwind {
    /// What the `invoke` has become.
    pub call: Inst,
    pub block: Block,
    pub pad: Inst,
    /// What each phi of `block` got from the `invoke`.
    inputs: Vec<(Inst, Value)>,
}

/// For each pad that a `resume` has needed: the rest of its block, and for the pad and each of its
/// phis, the phi that stands for it there.
#[derive(Default)]
pub(super) struct Handlers(HashMap<Inst, (Block, HashMap<Inst, Inst>)>);

impl Unwind {
    /// Turns `invoke` into a call and a jump.
    pub fn detach(caller: &mut Function, cx: &Context, invoke: Inst) -> Self {
        let (Op::Invoke(site), [operands @ .., normal, unwind]) =
            (caller.op(invoke), caller.operands(invoke))
        else {
            unreachable!("only an `invoke` has a pad")
        };
        let (operands, normal, block, source) =
            (operands.to_vec(), target(*normal), target(*unwind), caller.block_of(invoke));
        let input =
            |phi| (phi, caller.phi_input(phi, source).expect("a phi has an input for each edge"));
        let inputs = caller.phis(block).map(input).collect();
        let pad = caller.first_non_phi(block).expect("a block has a terminator");
        caller.remove_phi_edge(source, block);

        let ty = caller.inst(invoke).ty;
        let mut build = Builder::new(caller, cx, InsertPoint::After(invoke));
        let call = build.inst(Op::Call(site), ty, &operands);
        build.jump(normal);
        caller.replace_inst(invoke, call);
        Self { call, block, pad, inputs }
    }

    /// Accounts for a new edge from `source` to the pad.
    pub fn add_edge(&self, caller: &mut Function, handlers: &Handlers, source: Block) {
        for &(phi, value) in &self.inputs {
            caller.add_phi_input(phi, handlers.current(self.pad, value), source);
        }
    }

    /// The block that a `resume` of `exception` in `source` must jump to.
    pub fn resume(
        &self,
        caller: &mut Function,
        cx: &Context,
        handlers: &mut Handlers,
        source: Block,
        exception: Value,
    ) -> Block {
        handlers.0.entry(self.pad).or_insert_with(|| {
            let first = caller.next_inst(self.pad).expect("a pad is no terminator");
            let rest = split_before(caller, cx, first);
            let twin = |old: Inst| {
                let ty = caller.inst(old).ty;
                let new = Builder::new(caller, cx, InsertPoint::Start(rest)).phi(ty, &[]);
                caller.replace_uses(old, new);
                caller.add_phi_input(new, old, self.block);
                (old, new)
            };
            let olds = self.inputs.iter().map(|&(phi, _)| phi).chain([self.pad]);
            (rest, olds.map(twin).collect())
        });
        let (rest, twins) = &handlers.0[&self.pad];
        for &(old, value) in self.inputs.iter().chain(&[(self.pad, exception)]) {
            caller.add_phi_input(twins[&old], handlers.current(self.pad, value), source);
        }
        *rest
    }
}

impl Handlers {
    /// Round a loop, an input of a phi of `pad` may be one of the values that now have a twin.
    fn current(&self, pad: Inst, value: Value) -> Value {
        let twin = || self.0.get(&pad)?.1.get(&value.as_inst()?);
        twin().map_or(value, |&twin| twin.into())
    }
}
