//! Copies blocks, and carries values to uses that their definitions no longer dominate.

use hashbrown::HashMap;
use passwright_ir::edit::{edges, target, terminator};
use passwright_ir::{Block, Builder, Context, Function, InsertPoint, Inst, Op, Type, Use, Value};

/// The copy of each block and each instruction.
pub(super) struct Copies(HashMap<Value, Value>);

impl Copies {
    /// Copies `blocks`. No edge leads into the copies yet, and those out of them go where the
    /// originals' do.
    pub fn make(function: &mut Function, blocks: &[Block]) -> Self {
        let (mut copies, mut pairs) = (Self(HashMap::new()), Vec::new());
        for &block in blocks {
            let new = function.add_block();
            copies.0.insert(block.into(), new.into());
            for inst in function.insts(block).collect::<Vec<_>>() {
                let copy = function.insert(InsertPoint::End(new), *function.inst(inst), &[]);
                copies.0.insert(inst.into(), copy.into());
                pairs.push((inst, copy));
            }
        }
        for (inst, copy) in pairs {
            let operands: Vec<_> = match function.op(inst) {
                Op::Phi => {
                    let inside = function.phi_inputs(inst).filter(|input| copies.has(input.1));
                    inside.flat_map(|(value, from)| [value, from.into()]).collect()
                }
                _ => function.operands(inst).to_vec(),
            };
            operands.into_iter().for_each(|it| function.push_operand(copy, copies.of(it)));
        }
        for &block in blocks {
            for to in function.successors(block).filter(|&to| !copies.has(to)).collect::<Vec<_>>() {
                for phi in function.phis(to).collect::<Vec<_>>() {
                    let input =
                        function.phi_input(phi, block).expect("a phi has each edge's input");
                    function.add_phi_input(phi, copies.of(input), copies.block(block));
                }
            }
        }
        copies
    }

    pub fn has(&self, original: impl Into<Value>) -> bool {
        self.0.contains_key(&original.into())
    }

    /// The copy of `value`, or `value` if it has none.
    pub fn of(&self, value: Value) -> Value {
        self.0.get(&value).copied().unwrap_or(value)
    }

    pub fn block(&self, original: Block) -> Block {
        target(self.of(original.into()))
    }

    /// Leads the edges of `from` to the copies of their targets.
    pub fn redirect(&self, function: &mut Function, from: Block) {
        for (edge, to) in edges(function, from).filter(|it| self.has(it.1)).collect::<Vec<_>>() {
            for phi in function.phis(to).collect::<Vec<_>>() {
                let input = function.phi_input(phi, from).expect("a phi has each edge's input");
                let copy = self.of(phi.into()).as_inst().expect("a phi is copied as one");
                function.add_phi_input(copy, input, from);
            }
            function.remove_phi_edge(from, to);
            function.set_operand(edge.user, edge.index, self.block(to));
        }
    }
}

/// The instruction before which `used` needs its value.
pub(super) fn place_of_use(function: &Function, used: Use) -> Inst {
    match function.op(used.user) {
        Op::Phi => terminator(function, target(function.operand(used.user, used.index + 1))),
        _ => used.user,
    }
}

/// A stack slot for one value, which `mem2reg` later turns into phis.
#[derive(Clone, Copy)]
pub(super) struct Variable {
    slot: Inst,
    ty: Type,
}

impl Variable {
    pub fn new(function: &mut Function, cx: &Context, ty: Type) -> Self {
        let start = InsertPoint::Start(function.entry());
        Self { slot: Builder::new(function, cx, start).alloca(ty), ty }
    }

    pub fn set(self, build: &mut Builder<'_>, value: impl Into<Value>) {
        build.store(value, self.slot);
    }

    pub fn get(self, build: &mut Builder<'_>) -> Inst {
        build.load(self.ty, self.slot)
    }

    /// Sets it wherever `inst` is computed.
    pub fn follow(self, function: &mut Function, cx: &Context, inst: Inst) {
        let at = match function.op(inst) {
            Op::Phi => InsertPoint::Before(
                function.first_non_phi(function.block_of(inst)).expect("a block has an end"),
            ),
            _ => InsertPoint::After(inst),
        };
        self.set(&mut Builder::new(function, cx, at), inst);
    }

    /// Gives `uses` its value.
    pub fn serve(self, function: &mut Function, cx: &Context, uses: Vec<Use>) {
        for used in uses {
            let at = InsertPoint::Before(place_of_use(function, used));
            let value = self.get(&mut Builder::new(function, cx, at));
            function.set_operand(used.user, used.index, value);
        }
    }
}
