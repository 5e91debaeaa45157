//! Which values are the same for all work-items of a group.
//!
//! Each value starts as uniform and rises to linear or varying through its operands, through a
//! join of a divergent branch, or by being used after a cycle that work-items leave at different
//! times. [`Divergence`] follows the control flow.
//!
//! A load from a uniform address is uniform, because a store between two work-items' loads would be
//! a data race. The exception is a kernel that may wait in a loop for an atomic, as a lock does.

mod calls;
mod variation;

use std::collections::{BinaryHeap, VecDeque};

use cranelift_entity::{EntitySet, SecondaryMap};
use hashbrown::HashSet;
use passwright_flow::{Cycles, Divergence, Spread};
use passwright_ir::{Block, Context, Function, Inst, Module, Op, Value, ValueKind};

pub(crate) use calls::is_barrier;
pub use variation::Variation;

use crate::Primitive;
use calls::Source;

/// The [`Variation`] of each value of one function, and which blocks all work-items run together.
#[derive(Clone, Debug)]
pub struct Uniformity {
    params: Variation,
    /// `None` where no path has given a value yet.
    insts: SecondaryMap<Inst, Option<Variation>>,
    divergent_blocks: EntitySet<Block>,
}

impl Uniformity {
    /// Analyses `kernel`, whose arguments are uniform. A call of a function that `module` defines
    /// is varying, so inline first to see through it.
    pub fn of_kernel(kernel: &Function, module: &Module) -> Self {
        Self::new(kernel, module, Variation::Uniform)
    }

    /// Analyses a function that work-items call together, with any arguments.
    pub fn of_function(function: &Function, module: &Module) -> Self {
        Self::new(function, module, Variation::Varying)
    }

    fn new(function: &Function, module: &Module, params: Variation) -> Self {
        let divergence =
            Divergence::new(function, function.dominators(), function.post_dominators());
        let order = function.dominators().reverse_postorder().iter();
        let may_wait = may_synchronise(function, module.context(), divergence.cycles());
        let mut solver = Solver {
            function,
            module,
            may_wait,
            divergence,
            result: Self { params, insts: SecondaryMap::new(), divergent_blocks: EntitySet::new() },
            forced: EntitySet::new(),
            pending_cycles: BinaryHeap::new(),
            left: HashSet::new(),
            pending: order.flat_map(|&block| function.insts(block)).collect(),
        };
        loop {
            if let Some(inst) = solver.pending.pop_front() {
                solver.visit(inst);
            } else if let Some(cycle) = solver.pending_cycles.pop() {
                solver.leave(cycle);
            } else {
                break;
            }
        }
        let Solver { mut result, divergence, .. } = solver;
        result
            .divergent_blocks
            .extend(function.blocks().filter(|&it| !divergence.is_convergent(it)));
        result
    }

    /// How `value` differs between work-items. For a branch, whether they may go different ways.
    pub fn variation(&self, value: impl Into<Value>) -> Variation {
        self.known(value.into()).unwrap_or(Variation::Uniform)
    }

    /// Whether all work-items of a group run `block` equally often.
    pub fn is_convergent(&self, block: Block) -> bool {
        !self.divergent_blocks.contains(block)
    }

    pub(crate) fn is_uniform(&self, value: impl Into<Value>) -> bool {
        self.variation(value) == Variation::Uniform
    }

    /// Whether all work-items have the same `value` in any convergent block. One from a divergent
    /// loop is uniform only within an iteration.
    pub(crate) fn is_fixed(&self, function: &Function, value: Value) -> bool {
        self.is_uniform(value)
            && value.as_inst().is_none_or(|it| self.is_convergent(function.block_of(it)))
    }

    fn known(&self, value: Value) -> Option<Variation> {
        match value.kind() {
            ValueKind::Inst(inst) => self.insts[inst],
            ValueKind::Param(_) => Some(self.params),
            ValueKind::Constant(_) | ValueKind::Block(_) => Some(Variation::Uniform),
        }
    }
}

/// Whether `inst` is an atomic or volatile read whose result is used. Only through those can a
/// work-item see what another writes while it runs.
pub(crate) fn observes(function: &Function, inst: Inst) -> bool {
    let is_shared = match function.op(inst) {
        Op::Load(access) => !access.is_simple(),
        op => matches!(op, Op::CmpXchg { .. } | Op::AtomicRmw(..)),
    };
    is_shared && function.is_used(inst)
}

/// Whether a work-item reads in a loop what others may write meanwhile, as a lock does. Plain
/// accesses may then be ordered without a barrier.
pub(crate) fn may_synchronise(function: &Function, cx: &Context, cycles: &Cycles<Block>) -> bool {
    let in_cycle = function.blocks().filter(|&block| cycles.depth(block) > 0);
    in_cycle.flat_map(|block| function.insts(block)).any(|inst| {
        observes(function, inst)
            || Primitive::called_by(function, cx, inst) == Some(Primitive::Yield)
    })
}

struct Solver<'a> {
    function: &'a Function,
    module: &'a Module,
    divergence: Divergence<'a, Function>,
    may_wait: bool,
    result: Uniformity,
    /// What control flow makes varying.
    forced: EntitySet<Inst>,
    pending: VecDeque<Inst>,
    /// Inner cycles have higher indices. They go first, so that those around them can skip them.
    pending_cycles: BinaryHeap<usize>,
    left: HashSet<usize>,
}

impl Solver<'_> {
    fn visit(&mut self, inst: Inst) {
        let (function, old) = (self.function, self.result.insts[inst]);
        if old == Some(Variation::Varying)
            || !function.dominators().is_reachable(function.block_of(inst))
        {
            return;
        }
        let Some(new) = self.evaluate(inst) else { return };
        let new = old.map_or(new, |old| old.or(new));
        if old == Some(new) {
            return;
        }
        self.result.insts[inst] = Some(new);
        // On the first visit, the other users are still queued.
        let is_behind = |&user: &Inst| old.is_some() || function.op(user) == Op::Phi;
        self.pending.extend(function.users(inst).filter(is_behind));
        if new != Variation::Uniform && function.op(inst).is_terminator() {
            for spread in self.divergence.add_branch(function.block_of(inst)) {
                match spread {
                    Spread::Join(block) => self.join(block),
                    Spread::Cycle(cycle) => self.pending_cycles.push(cycle),
                }
            }
        }
    }

    fn evaluate(&self, inst: Inst) -> Option<Variation> {
        let (function, cx) = (self.function, self.module.context());
        if self.forced.contains(inst) {
            return Some(Variation::Varying);
        }
        let of = |value| self.result.variation(value);
        let by_operands = || variation::of_operation(function, cx, inst, of);
        Some(match function.op(inst) {
            Op::Phi => {
                let inputs = function.phi_inputs(inst).map(|(value, _)| value);
                let defined = inputs.filter(|&value| !cx.is_undef_or_poison(value));
                let known = defined.filter_map(|value| self.result.known(value));
                known.reduce(Variation::or).unwrap_or(Variation::Uniform)
            }
            Op::Load(access) if access.is_simple() && !self.may_wait => by_operands(),
            Op::Load(_) | Op::Alloca(_) | Op::CmpXchg { .. } | Op::AtomicRmw(..) | Op::VaArg => {
                Variation::Varying
            }
            Op::Call(_) => match calls::source(self.module, function.call(cx, inst)?) {
                Source::Arguments => by_operands(),
                Source::Id(dimension) => Variation::id(dimension),
                Source::Unknown => Variation::Varying,
            },
            op if op.call_site().is_some() || op.is_exception_pad() => Variation::Varying,
            _ => by_operands(),
        })
    }

    fn force(&mut self, inst: Inst) {
        if self.forced.insert(inst) {
            self.pending.push_back(inst);
        }
    }

    fn join(&mut self, block: Block) {
        let function = self.function;
        for phi in function.phis(block) {
            // Those that enter a loop never arrive together with those that go round it.
            let mut seen = [None; 2];
            let differs = function.phi_inputs(phi).any(|(value, from)| {
                let goes_round = function.dominators().dominates(block, from);
                *seen[usize::from(goes_round)].get_or_insert(value) != value
            });
            if differs {
                self.force(phi);
            }
        }
    }

    fn leave(&mut self, cycle: usize) {
        let function = self.function;
        let Some(cycle) = self.divergence.cycles().get(cycle) else { return };
        self.left.insert(cycle.index());
        let (mut blocks, mut parts) = (Vec::new(), vec![cycle]);
        while let Some(part) = parts.pop() {
            blocks.extend(part.own_nodes());
            parts.extend(part.children().filter(|inner| !self.left.contains(&inner.index())));
        }
        let values = blocks.into_iter().flat_map(|&block| function.insts(block));
        let users = values.flat_map(|inst| function.users(inst));
        let outside: Vec<_> = users.filter(|&it| !cycle.contains(function.block_of(it))).collect();
        outside.into_iter().for_each(|user| self.force(user));
    }
}
