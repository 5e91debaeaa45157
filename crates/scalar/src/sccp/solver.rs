//! Finds the state of every value, and the edges that can run.
//!
//! Blocks are first visited in reverse postorder, so an instruction's operands are known and none of
//! its users has been visited. Use lists are only walked when a loop changes a state afterwards. A
//! phi takes in one input at a time, so that a phi with many costs no more than its size.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_entity::SecondaryMap;
use hashbrown::HashSet;
use passwright_ir::edit::{cases, target};
use passwright_ir::{Block, ConstantKind, Context, Function, Inst, Op, Type, Value, ValueKind};

use super::guards::Guards;
use super::lattice::State;
use super::transfer;
use crate::fold::Folder;
use crate::marks::Marks;

/// How often the interval of a visited phi may grow. A counter would otherwise take every value.
const PHI_WIDENINGS: u8 = 3;
/// The same for other instructions. They follow their phis, but may follow very many.
const OTHER_WIDENINGS: u8 = 12;

/// The edges out of a block that can run.
#[derive(Clone, Default, PartialEq)]
pub(super) enum Exits {
    #[default]
    None,
    One(Block),
    Cases(Box<LiveCases>),
    All,
}

#[derive(Clone, PartialEq)]
pub(super) struct LiveCases {
    /// For the default of a `switch` and for each case, whether it can be taken.
    pub edges: Vec<bool>,
    targets: HashSet<Block>,
}

impl Exits {
    fn lead_to(&self, block: Block) -> bool {
        match self {
            Self::None => false,
            Self::One(target) => *target == block,
            Self::Cases(cases) => cases.targets.contains(&block),
            Self::All => true,
        }
    }
}

pub(super) struct Solution {
    pub states: SecondaryMap<Inst, State>,
    pub exits: SecondaryMap<Block, Exits>,
    pub reached: Marks<Block>,
    /// The reached blocks, in the order of their first visits.
    pub order: Vec<Block>,
    /// The instructions that were constant at their first visit. No other can be at the end.
    pub once_constant: Vec<Inst>,
}

struct Solver<'a> {
    folder: Folder<'a>,
    found: Solution,
    guards: Guards,
    visited: Marks<Block>,
    widenings: SecondaryMap<Inst, u8>,
    /// Each block's place in reverse postorder.
    rank: SecondaryMap<Block, u32>,
    to_visit: BinaryHeap<(Reverse<u32>, Block)>,
    /// Instructions whose users have seen an older state.
    changed: Vec<Inst>,
}

impl Solution {
    pub fn find(function: &Function, cx: &Context) -> Self {
        let blocks = function.block_bound();
        let mut solver = Solver {
            folder: Folder { function, cx },
            found: Self {
                states: SecondaryMap::new(),
                exits: SecondaryMap::with_capacity(blocks),
                reached: Marks::new(blocks),
                order: Vec::with_capacity(blocks),
                once_constant: Vec::new(),
            },
            guards: Guards::default(),
            visited: Marks::new(blocks),
            widenings: SecondaryMap::new(),
            rank: SecondaryMap::with_capacity(blocks),
            to_visit: BinaryHeap::new(),
            changed: Vec::new(),
        };
        solver.found.states.resize(function.inst_bound());
        solver.found.exits.resize(blocks);
        solver.rank.resize(blocks);
        for (rank, &block) in (0..).zip(function.dominators().reverse_postorder()) {
            solver.rank[block] = rank;
        }
        solver.reach(function.entry());
        while let Some((_, block)) = solver.to_visit.pop() {
            solver.visit_block(block);
            while let Some(inst) = solver.changed.pop() {
                solver.revisit_users(inst);
            }
        }
        solver.found
    }
}

impl Solver<'_> {
    fn reach(&mut self, block: Block) {
        if self.found.reached.insert(block) {
            self.to_visit.push((Reverse(self.rank[block]), block));
        }
    }

    fn visit_block(&mut self, block: Block) {
        let function = self.folder.function;
        self.visited.insert(block);
        self.found.order.push(block);
        self.guards.enter(function, self.folder.cx, block);
        for inst in function.insts(block) {
            let data = function.inst(inst);
            if data.ty != Type::VOID {
                if !matches!(data.op, Op::Phi) {
                    self.found.states[inst] = self.evaluate(inst, block);
                }
                if self.found.states[inst].is_constant() {
                    self.found.once_constant.push(inst);
                }
            }
            if data.op.is_terminator() {
                self.visit_terminator(inst);
            }
        }
    }

    fn revisit_users(&mut self, inst: Inst) {
        let function = self.folder.function;
        for used in function.uses(inst) {
            let (user, block) = (used.user, function.block_of(used.user));
            let data = function.inst(user);
            if matches!(data.op, Op::Phi) {
                let source = target(function.operand(user, used.index + 1));
                if self.found.exits[source].lead_to(block) {
                    self.lower(user, self.state(inst.into(), source));
                }
            } else if !self.visited.contains(block) {
                continue;
            } else if data.op.is_terminator() {
                self.visit_terminator(user);
            } else if data.ty != Type::VOID && self.found.states[user] != State::Any {
                self.lower(user, self.evaluate(user, block));
            }
        }
    }

    fn evaluate(&self, inst: Inst, block: Block) -> State {
        transfer::evaluate(self.folder, inst, |value| self.state(value, block))
    }

    /// The state of `value` where `block` uses it.
    #[inline]
    fn state(&self, value: Value, block: Block) -> State {
        let everywhere = match value.kind() {
            ValueKind::Inst(inst) => self.found.states[inst],
            ValueKind::Constant(constant) => State::of_constant(self.folder.cx, constant),
            _ => transfer::promised(self.folder, value),
        };
        self.guards.narrow(value, block, everywhere)
    }

    /// Makes the state of `inst` allow `state` too.
    fn lower(&mut self, inst: Inst, state: State) {
        let function = self.folder.function;
        let old = self.found.states[inst];
        let mut new = old.join(state, self.folder);
        if new == old {
            return;
        }
        if self.visited.contains(function.block_of(inst)) {
            self.widenings[inst] += 1;
            let most =
                if matches!(function.op(inst), Op::Phi) { PHI_WIDENINGS } else { OTHER_WIDENINGS };
            if self.widenings[inst] > most {
                new = State::Any;
            }
            self.changed.push(inst);
        }
        self.found.states[inst] = new;
    }

    fn visit_terminator(&mut self, terminator: Inst) {
        let function = self.folder.function;
        let block = function.block_of(terminator);
        if matches!(self.found.exits[block], Exits::All) {
            return;
        }
        let exits = self.exits_of(terminator);
        if exits == self.found.exits[block] {
            return;
        }
        for successor in function.successors(block).filter(|&successor| exits.lead_to(successor)) {
            self.reach(successor);
        }
        for input in
            function.phi_uses(block).filter(|input| exits.lead_to(function.block_of(input.user)))
        {
            self.lower(
                input.user,
                self.state(function.operand(input.user, input.index - 1), block),
            );
        }
        self.found.exits[block] = exits;
    }

    fn exits_of(&self, terminator: Inst) -> Exits {
        let Folder { function, cx } = self.folder;
        let (op, operands) = (function.op(terminator), function.operands(terminator));
        if !matches!(op, Op::Branch | Op::Switch | Op::IndirectBr) {
            return Exits::All;
        }
        match (op, self.state(operands[0], function.block_of(terminator))) {
            (_, State::Poison | State::Undef) => Exits::None,
            (Op::Branch, State::Interval(truth)) => {
                Exits::One(target(operands[if truth.contains(1) { 1 } else { 2 }]))
            }
            (Op::Switch, State::Interval(values)) => {
                let is_live = |case| {
                    cx.as_int(case)
                        .and_then(|case| case.to_u64())
                        .is_none_or(|case| values.contains(case))
                };
                let mut edges = vec![true];
                edges.extend(cases(function, terminator).map(|(case, _)| is_live(case)));
                edges[0] = (edges[1..].iter().filter(|&&live| live).count() as u128) < values.len();
                if edges.iter().all(|&live| live) {
                    return Exits::All;
                }
                let successors = function.successors(function.block_of(terminator));
                let targets = successors
                    .zip(&edges)
                    .filter(|(_, live)| **live)
                    .map(|(block, _)| block)
                    .collect();
                Exits::Cases(LiveCases { edges, targets }.into())
            }
            (Op::Switch, State::Constant(value)) if cx.as_int(value).is_some() => {
                let found = cases(function, terminator).find(|&(case, _)| case == value);
                Exits::One(found.map_or(target(operands[1]), |(_, block)| block))
            }
            (Op::IndirectBr, State::Constant(address)) => match cx.constant_data(address).kind {
                ConstantKind::BlockAddress(owner, label) if owner == function.global() => {
                    let listed = function
                        .labelled_block(label)
                        .filter(|&block| operands.contains(&block.into()));
                    listed.map_or(Exits::All, Exits::One)
                }
                _ => Exits::All,
            },
            _ => Exits::All,
        }
    }
}
