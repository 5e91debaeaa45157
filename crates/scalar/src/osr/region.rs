//! One loop, the block before it that takes new code, and the values that it doesn't change.
//!
//! A region constant is defined outside the loop. If the loop uses it, it dominates every entry, and
//! so the anchor too. Unoptimised code also computes `n + 2` or `i * n` inside the loop. Such a value
//! counts as well, if it can move to the anchor without a chance to trap.

use cranelift_entity::SecondaryMap;
use hashbrown::HashMap;
use passwright_core::Flags;
use passwright_flow::{Cycles, Loop};
use passwright_ir::edit::terminator;
use passwright_ir::{Block, Builder, Context, Function, InsertPoint, Inst, Op, Type, Use, Value};
use smallvec::SmallVec;

use super::Refusal;
use super::sum::{Atom, Sum};
use crate::interval::Reading;

/// How deep an invariant expression inside a loop may be.
const MOST_LEVELS: u8 = 8;
/// How many loops one instruction may leave, so that a deep nest costs linear time.
const MOST_HOISTS: u8 = 8;

pub(super) type Operands = SmallVec<[Value; 3]>;

pub(super) struct Region<'a> {
    pub cycle: Loop<'a, Block>,
    /// The terminator of the nearest block that strictly dominates all of the loop.
    pub anchor: Inst,
    /// For an instruction of the loop, the first one that computes the same, and its depth.
    invariants: HashMap<Inst, Result<(Inst, u8), Refusal>>,
    expressions: HashMap<(Op, Type, Flags, Operands), Inst>,
    atoms: Vec<Value>,
    atom_indices: HashMap<Value, u32>,
    times_hoisted: &'a mut SecondaryMap<Inst, u8>,
}

impl<'a> Region<'a> {
    pub fn new(
        function: &Function,
        cycles: &Cycles<Block>,
        cycle: Loop<'a, Block>,
        times_hoisted: &'a mut SecondaryMap<Inst, u8>,
    ) -> Result<Self, Refusal> {
        let dominators = function.dominators();
        let above = cycle.entries().filter_map(|entry| dominators.immediate_dominator(entry));
        let anchor = above.reduce(|a, b| dominators.common_dominator(a, b).unwrap_or(a));
        let anchor = anchor
            .filter(|&block| can_precede(function, cycles, block, cycle))
            .ok_or(Refusal::NoAnchor)?;
        Ok(Self {
            cycle,
            anchor: terminator(function, anchor),
            invariants: HashMap::new(),
            expressions: HashMap::new(),
            atoms: Vec::new(),
            atom_indices: HashMap::new(),
            times_hoisted,
        })
    }

    pub fn holds(&self, function: &Function, inst: Inst) -> bool {
        self.cycle.contains(function.block_of(inst))
    }

    /// The value that stands for `value` and all like it, if the loop doesn't change it.
    pub fn invariant(
        &mut self,
        function: &Function,
        cx: &Context,
        value: Value,
    ) -> Result<Value, Refusal> {
        self.invariant_within(function, cx, value, MOST_LEVELS).map(|(value, _)| value)
    }

    fn invariant_within(
        &mut self,
        function: &Function,
        cx: &Context,
        value: Value,
        levels: u8,
    ) -> Result<(Value, u8), Refusal> {
        let Some(inst) = value.as_inst().filter(|&inst| self.holds(function, inst)) else {
            return Ok((value, 0));
        };
        let found = match self.invariants.get(&inst) {
            Some(&known) => known,
            None => {
                let found = self.number(function, cx, inst, levels);
                *self.invariants.entry(inst).or_insert(found)
            }
        };
        found.map(|(first, depth)| (first.into(), depth))
    }

    fn number(
        &mut self,
        function: &Function,
        cx: &Context,
        inst: Inst,
        levels: u8,
    ) -> Result<(Inst, u8), Refusal> {
        let data = function.inst(inst);
        if !matches!(
            data.op,
            Op::Int(_) | Op::Cast(_) | Op::ICmp(_) | Op::Select | Op::Freeze | Op::GetElementPtr(_)
        ) {
            return Err(Refusal::Varies);
        }
        let below = levels.checked_sub(1).ok_or(Refusal::TooLarge)?;
        let (mut operands, mut depth) = (SmallVec::new(), 1);
        for &operand in function.operands(inst) {
            let (operand, operand_depth) = self.invariant_within(function, cx, operand, below)?;
            operands.push(operand);
            depth = depth.max(operand_depth + 1);
        }
        if !function.is_speculatable(cx, inst) {
            return Err(Refusal::MayTrap);
        }
        if depth > MOST_LEVELS || self.times_hoisted[inst] >= MOST_HOISTS {
            return Err(Refusal::TooLarge);
        }
        // Each `freeze` makes its own choice.
        if data.op == Op::Freeze {
            return Ok((inst, depth));
        }
        Ok((
            *self.expressions.entry((data.op, data.ty, data.flags, operands)).or_insert(inst),
            depth,
        ))
    }

    /// Makes `value`, which [`Region::invariant`] accepted, available at the anchor.
    pub fn hoist(&mut self, function: &mut Function, value: Value) -> Value {
        let Some(&Ok((inst, _))) = value.as_inst().and_then(|inst| self.invariants.get(&inst))
        else {
            return value;
        };
        if self.holds(function, inst) {
            for index in 0..function.operands(inst).len() {
                let operand = self.hoist(function, function.operand(inst, index));
                function.set_operand(inst, index, operand);
            }
            // Its flags still hold, because it computes what it did, only earlier.
            function.move_inst(inst, InsertPoint::Before(self.anchor));
            function.edit_inst(inst, |data| data.set_location(None));
            self.times_hoisted[inst] += 1;
        }
        inst.into()
    }

    /// Forgets which instructions are invariant, after some may have been erased.
    pub fn forget(&mut self) {
        self.invariants.clear();
        self.expressions.clear();
    }

    /// The number that the integer `value` stands for.
    pub fn sum(&mut self, cx: &Context, value: Value, reading: Reading) -> Sum {
        if let Some(number) = cx.as_int(value)
            && let Some(bits) = number.trunc(number.width().min(64)).to_u64()
        {
            return Sum::constant(reading.number(number.width().min(64), bits) as i64);
        }
        let index = *self.atom_indices.entry(value).or_insert_with(|| {
            self.atoms.push(value);
            self.atoms.len() as u32 - 1
        });
        Sum::atom(Atom { index, reading })
    }

    pub fn value_of(&self, atom: Atom) -> Value {
        self.atoms[atom.index as usize]
    }
}

/// Whether code at the end of `block` sees all that dominates the next block, and doesn't run in a
/// loop that `cycle` is not in.
fn can_precede(
    function: &Function,
    cycles: &Cycles<Block>,
    block: Block,
    cycle: Loop<'_, Block>,
) -> bool {
    takes_code(function, block)
        && cycles.innermost(block).is_none_or(|other| other.contains(cycle.header()))
}

pub(super) fn takes_code(function: &Function, block: Block) -> bool {
    matches!(function.op(terminator(function, block)), Op::Jump | Op::Branch | Op::Switch)
}

/// New blocks on the edges that enter a loop straight from another loop, or from an `invoke`.
pub(super) struct Landings(Vec<Block>);

impl Landings {
    pub fn add(function: &mut Function, cx: &Context, cycles: &Cycles<Block>) -> Self {
        let needed = |cycle: Loop<'_, Block>| {
            let header = cycle.header();
            let mut edges =
                function.uses(header).filter(|edge| !cycle.contains(function.block_of(edge.user)));
            let edge = edges.next().filter(|_| edges.next().is_none() && cycle.is_reducible())?;
            let splits = matches!(function.op(edge.user), Op::Branch | Op::Switch | Op::Invoke(_))
                && !function.op(function.first_non_phi(header)?).is_exception_pad();
            (splits && !can_precede(function, cycles, function.block_of(edge.user), cycle))
                .then_some((edge, header))
        };
        let edges: Vec<(Use, Block)> = cycles.iter().filter_map(needed).collect();
        let split = |(edge, header): (Use, Block)| {
            let source = function.block_of(edge.user);
            let landing = function.add_block_after(source);
            Builder::new(function, cx, InsertPoint::End(landing)).like(edge.user).jump(header);
            function.set_operand(edge.user, edge.index, landing);
            for phi in function.phis(header).collect::<Vec<_>>() {
                let input = function.find_phi_input(phi, source).expect("an input for each edge");
                function.set_operand(phi, 2 * input + 1, landing);
            }
            landing
        };
        Self(edges.into_iter().map(split).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn remove_unused(self, function: &mut Function) {
        for landing in self.0 {
            let jump = terminator(function, landing);
            if let (None, Some(source)) =
                (function.prev_inst(jump), function.only_predecessor(landing))
            {
                function.replace_uses(landing, function.operand(jump, 0));
                function.replace_phi_uses(landing, source);
                function.remove_block(landing);
            }
        }
    }
}
