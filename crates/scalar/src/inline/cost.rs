//! What inlining a call would add to its caller, in the units of LLVM's `-inline-threshold`.
//!
//! An instruction costs 5, and a call 25 more. What needs no code is free: phis, jumps, constant
//! offsets and most casts. For one call, so is all that its constant arguments fold or rule out, and
//! each access to a slot of the caller that `sroa` can then split.

use passwright_ir::edit::{terminator, weights};
use passwright_ir::{
    Attr, Attribute, Block, CastOp, Constant, Context, Function, Inst, Intrinsic, Op, Value,
};
use smallvec::SmallVec;

use crate::fold::{Folder, taken_edge};
use crate::marks::Marks;
use crate::place::{Place, Transfer, is_alloca};

const INSTRUCTION: usize = 5;
const CALL: usize = 25;
/// What the only call of a function that can then be removed may cost.
const LAST_CALL: usize = 15_000;
/// Larger callees are not gone through again for each call.
const LARGEST_SIMULATED: usize = 1500;

fn cost_of(body: &Function, cx: &Context, inst: Inst) -> usize {
    use Intrinsic::*;
    let operands = body.operands(inst);
    match body.op(inst) {
        Op::Phi
        | Op::Jump
        | Op::Ret
        | Op::Unreachable
        | Op::Alloca(_)
        | Op::Freeze
        | Op::ExtractValue(_) => 0,
        Op::Cast(CastOp::Bitcast | CastOp::PtrToInt | CastOp::IntToPtr | CastOp::Trunc) => 0,
        Op::GetElementPtr(_) if operands[1..].iter().all(|it| it.as_constant().is_some()) => 0,
        // A comparison and a branch for each case, until a table is smaller.
        Op::Switch => INSTRUCTION * (operands.len() - 2).min(operands.len() / 2 + 3),
        _ => match body.call(cx, inst) {
            Some(call) => match call.intrinsic() {
                Some(
                    LifetimeStart | LifetimeEnd | Assume | Expect | NoAliasScopeDecl | IsConstant
                    | ObjectSize,
                ) => 0,
                Some(_) => INSTRUCTION,
                None => call_cost(call.args().len()),
            },
            None => INSTRUCTION,
        },
    }
}

fn call_cost(arguments: usize) -> usize {
    CALL + INSTRUCTION * (arguments + 1)
}

/// The cost of `body` whatever its arguments are.
pub(super) fn base_cost(body: &Function, cx: &Context) -> usize {
    body.all_insts().map(|inst| cost_of(body, cx, inst)).sum()
}

/// A call, with what decides how much it may cost.
#[derive(Clone, Copy)]
pub(super) struct Candidate<'a> {
    pub caller: &'a Function,
    pub call: Inst,
    pub callee: &'a Function,
    pub callee_size: usize,
    pub base_cost: usize,
    pub is_last_call: bool,
    pub is_cold: bool,
}

impl Candidate<'_> {
    /// Gives the threshold that holds for this call, if it costs more.
    pub fn weigh(self, cx: &Context, threshold: usize) -> Result<(), usize> {
        let call = self.caller.call(cx, self.call).expect("a candidate is a call");
        if call.has(Attr::AlwaysInline) {
            return Ok(());
        }
        let caller_has = |kind| cx.function_has(self.caller.global(), kind);
        let ends_program = self.caller.op(terminator(self.caller, self.caller.block_of(self.call)))
            == Op::Unreachable;
        // For the default of 225, these are LLVM's numbers.
        let mut limit = match () {
            _ if ends_program => 0,
            _ if caller_has(Attr::MinSize) => threshold / 45,
            _ if self.is_cold || call.has(Attr::Cold) || caller_has(Attr::OptSize) => threshold / 5,
            _ if call.has(Attr::InlineHint) => threshold.saturating_mul(13) / 9,
            _ => threshold,
        };
        let straight_limit = limit.saturating_add(limit / 2);
        if self.is_last_call && threshold > 0 {
            limit = limit.saturating_add(LAST_CALL);
        }
        // A `byval` argument takes a load and a store for each word, up to the cost of a `memcpy`.
        let copying = |index| match call.param_attribute(index, Attr::ByVal) {
            Some(Attribute::Type(_, ty)) => {
                2 * INSTRUCTION * cx.alloc_size(ty).unwrap_or(0).div_ceil(8).min(8) as usize
            }
            _ => 0,
        };
        let saved =
            call_cost(call.args().len()) + (0..call.args().len()).map(copying).sum::<usize>();
        let fits = |cost: usize, branches| {
            cost.saturating_sub(saved) <= if branches { limit } else { limit.max(straight_limit) }
        };
        if fits(self.base_cost, self.callee.next_block(self.callee.entry()).is_some()) {
            return Ok(());
        }
        let argument = |(index, &value): (usize, &Value)| match value.as_constant() {
            _ if copying(index) > 0 => Known::Slot(index),
            Some(constant) => Known::Constant(constant),
            None if is_alloca(self.caller, Place::of(self.caller, cx, value).base) => {
                Known::Slot(index)
            }
            None => Known::Nothing,
        };
        let arguments: SmallVec<[Known; 6]> =
            call.args().iter().enumerate().map(argument).collect();
        let is_promising = self.callee_size <= LARGEST_SIMULATED
            && arguments.iter().any(|&it| it != Known::Nothing);
        if is_promising && simulate(self.callee, cx, &arguments, fits) {
            Ok(())
        } else {
            Err(limit)
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Known {
    Nothing,
    Constant(Constant),
    /// A constant offset from the argument with this number, which is a slot of the caller.
    Slot(usize),
}

/// Whether the cost of `body` with `arguments` `fits`, which also takes whether any branch is left.
fn simulate(
    body: &Function,
    cx: &Context,
    arguments: &[Known],
    fits: impl Fn(usize, bool) -> bool,
) -> bool {
    let (mut values, mut is_live) =
        (vec![Known::Nothing; body.inst_bound()], Marks::new(body.block_bound()));
    // By argument: the cost of the accesses to its slot, unless the slot escapes.
    let mut savings: SmallVec<[Option<usize>; 6]> = arguments.iter().map(|_| Some(0)).collect();
    let (mut cost, mut branches) = (0, false);
    is_live.insert(body.entry());
    for &block in body.dominators().reverse_postorder() {
        if !is_live.contains(block) {
            continue;
        }
        for inst in body.insts(block) {
            let known = |value: Value| match (value.as_inst(), value.as_param()) {
                (Some(inst), _) => values[inst.index()],
                (_, Some(param)) => arguments[param.index()],
                _ => value.as_constant().map_or(Known::Nothing, Known::Constant),
            };
            let (op, operands) = (body.op(inst), body.operands(inst));
            let constant = |&value: &Value| {
                if let Known::Constant(it) = known(value) { Some(it) } else { None }
            };
            if let Some(taken) =
                operands.first().and_then(constant).and_then(|it| taken_edge(body, cx, inst, it))
            {
                is_live.insert(taken);
                continue;
            }
            if op.is_terminator() {
                body.successors(block).for_each(|to| _ = is_live.insert(to));
                branches |= body.successors(block).nth(1).is_some();
            }
            let inputs = &operands[usize::from(matches!(op, Op::Call(_)))..];
            let constants: Option<SmallVec<[_; 4]>> = inputs.iter().map(constant).collect();
            let foldable = constants
                .filter(|it| !it.is_empty() && !matches!(op, Op::Store(_)) && !op.is_terminator());
            let (mut own, mut result) = (cost_of(body, cx, inst), Known::Nothing);
            if let Some(folded) =
                foldable.and_then(|it| Folder { function: body, cx }.fold(inst, &it))
            {
                (own, result) = (0, Known::Constant(folded));
            }
            for (index, &operand) in operands.iter().enumerate() {
                let Known::Slot(number) = known(operand) else { continue };
                let is_access = match op {
                    Op::GetElementPtr(_)
                        if operands[1..].iter().all(|it| constant(it).is_some()) =>
                    {
                        result = Known::Slot(number);
                        true
                    }
                    Op::Load(_) => true,
                    Op::Store(_) => index == 1,
                    _ => Transfer::of(body, cx, inst).is_some_and(|it| it.size.is_some()),
                };
                match &mut savings[number] {
                    Some(saved) if is_access => *saved += std::mem::take(&mut own),
                    escaping => cost += escaping.take().unwrap_or(0),
                }
            }
            values[inst.index()] = result;
            cost += own;
            if !fits(cost, branches) {
                return false;
            }
        }
    }
    true
}

/// The blocks that run without an exception, and without an edge that its weight calls rare.
pub(super) fn warm_blocks(body: &Function, cx: &Context) -> Marks<Block> {
    let (mut warm, mut pending) = (Marks::new(body.block_bound()), vec![body.entry()]);
    while let Some(block) = pending.pop() {
        if warm.insert(block) {
            let (end, successors) = (terminator(body, block), body.successors(block));
            match weights::of(body, cx, end) {
                _ if matches!(body.op(end), Op::Invoke(_)) => pending.extend(successors.take(1)),
                Some(weights) => {
                    let most = weights.iter().max().copied().unwrap_or(0);
                    pending.extend(
                        successors.zip(weights).filter(|&(_, it)| it * 100 >= most).map(|it| it.0),
                    );
                }
                None => pending.extend(successors),
            }
        }
    }
    warm
}
