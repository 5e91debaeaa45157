//! Recognises the loop that builds an atomic operation from compare-and-swap.
//!
//! ```c
//! old = *p;
//! do { expected = old; old = cas(p, expected, f(expected)); } while (old != expected);
//! ```
//!
//! It goes round only if another work-item changed `*p` meanwhile, so it never waits for one.

use hashbrown::HashSet;
use passwright_core::{FloatPredicate, IntOp, IntPredicate};
use passwright_flow::Loop;
use passwright_ir::edit::terminator;
use passwright_ir::{Block, CastOp, Constant, Context, Function, Inst, Op, Value};

/// Whether `cycle` is such a loop.
pub(super) fn only_retries(function: &Function, cx: &Context, cycle: Loop<'_, Block>) -> bool {
    let matcher = Matcher { function, cx, cycle };
    let retries = |swap| {
        matcher.expects_latest(swap)
            && cycle.exit_edges().any(|edge| matcher.leaves_on_success(swap, edge))
    };
    cycle.is_reducible() && swaps(function, cycle).any(retries)
}

/// The loads of `*p` in and just before a loop that compares and swaps `*p`, whatever its shape.
pub(super) fn loads(function: &Function, cycle: Loop<'_, Block>) -> Vec<Inst> {
    let targets: HashSet<Value> =
        swaps(function, cycle).map(|it| function.operand(it, 0)).collect();
    let before = function.dominators().immediate_dominator(cycle.header());
    let near = cycle.own_nodes().iter().copied().chain(before);
    let loads = near
        .flat_map(|block| function.insts(block))
        .filter(|&it| matches!(function.op(it), Op::Load(_)));
    loads.filter(|&load| targets.contains(&function.operand(load, 0))).collect()
}

fn swaps(function: &Function, cycle: Loop<'_, Block>) -> impl Iterator<Item = Inst> {
    let own = cycle.own_nodes().iter().flat_map(|&block| function.insts(block));
    own.filter(|&inst| matches!(function.op(inst), Op::CmpXchg { .. }))
}

struct Matcher<'a> {
    function: &'a Function,
    cx: &'a Context,
    cycle: Loop<'a, Block>,
}

impl Matcher<'_> {
    fn inside(&self, value: Value) -> Option<Inst> {
        value.as_inst().filter(|&inst| self.cycle.contains(self.function.block_of(inst)))
    }

    fn bits(&self, mut value: Value) -> Value {
        while let Some(inst) = value.as_inst()
            && matches!(self.function.op(inst), Op::Cast(CastOp::Bitcast) | Op::Freeze)
        {
            value = self.function.operand(inst, 0);
        }
        value
    }

    /// Whether `value` is the old value (`field` 0) or the success (`field` 1) of `swap`.
    fn is_result(&self, swap: Inst, field: u32, value: Value) -> bool {
        self.bits(value).as_inst().is_some_and(|inst| {
            matches!(self.function.op(inst), Op::ExtractValue(at) if self.cx.index_list(at) == [field])
                && self.function.operand(inst, 0) == swap.into()
        })
    }

    fn loads_target(&self, swap: Inst, inst: Inst) -> bool {
        matches!(self.function.op(inst), Op::Load(_))
            && self.function.operand(inst, 0) == self.function.operand(swap, 0)
    }

    /// Whether, from the second turn on, `swap` expects what was last seen at its address.
    fn expects_latest(&self, swap: Inst) -> bool {
        let function = self.function;
        let (mut pending, mut seen) = (vec![function.operand(swap, 1)], HashSet::new());
        while let Some(value) = pending.pop() {
            // A value that comes back to its own phi is never brought up to date.
            let Some(inst) = self.inside(self.bits(value)).filter(|&inst| seen.insert(inst)) else {
                return false;
            };
            if function.op(inst) == Op::Phi {
                let inputs = function.phi_inputs(inst).filter(|it| self.cycle.contains(it.1));
                pending.extend(inputs.map(|(value, _)| value));
            } else if !self.is_result(swap, 0, value) && !self.loads_target(swap, inst) {
                return false;
            }
        }
        self.inside(function.operand(swap, 0)).is_none()
    }

    /// Whether each turn passes the block `from`, and goes from there to `exit` if `swap` succeeds.
    fn leaves_on_success(&self, swap: Inst, (from, exit): (Block, Block)) -> bool {
        let (function, branch) = (self.function, terminator(self.function, from));
        let (Op::Branch, &[condition, yes, _]) = (function.op(branch), function.operands(branch))
        else {
            return false;
        };
        self.on_success(swap, condition) == Some(yes == exit.into())
            && self.cycle.latches().iter().all(|&it| function.dominators().dominates(from, it))
    }

    /// The value that `condition` has when `swap` succeeds.
    fn on_success(&self, swap: Inst, condition: Value) -> Option<bool> {
        if self.is_result(swap, 1, condition) {
            return Some(true);
        }
        let (function, inst) = (self.function, condition.as_inst()?);
        let &[a, b] = function.operands(inst) else { return None };
        let expected = self.bits(function.operand(swap, 1));
        let is_pair = |old, other| self.is_result(swap, 0, old) && self.bits(other) == expected;
        match function.op(inst) {
            Op::Int(IntOp::Xor) if b == Constant::TRUE.into() => {
                self.is_result(swap, 1, a).then_some(false)
            }
            _ if !is_pair(a, b) && !is_pair(b, a) => None,
            Op::ICmp(IntPredicate::Eq) | Op::FCmp(FloatPredicate::Oeq) => Some(true),
            Op::ICmp(IntPredicate::Ne) | Op::FCmp(FloatPredicate::Une) => Some(false),
            _ => None,
        }
    }
}
