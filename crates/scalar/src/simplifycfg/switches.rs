//! Gathers a row of tests of one value against constants into one `switch`.
//!
//! ```text
//! a: %c = icmp eq i32 %x, 1
//!    br i1 %c, label %one, label %b        =>    a: switch i32 %x, label %other [
//! b: %d = icmp eq i32 %x, 2                           i32 1, label %one
//!    br i1 %d, label %two, label %other               i32 2, label %two ]
//! ```
//!
//! Legal when the later blocks hold nothing but their test, and a target that two of them share has
//! phis that can't tell them apart. A comparison may be defined for a value that is partly `undef`
//! and a `switch` never is, so the value is frozen unless it is known to be defined.

use hashbrown::{HashMap, HashSet};
use passwright_core::IntPredicate;
use passwright_ir::edit::{cases, erase_if_unused, replace_terminator, target, terminator};
use passwright_ir::{
    AttachmentKind, Block, Builder, Constant, Context, Function, InsertPoint, Inst, Op, Value,
};
use smallvec::{SmallVec, smallvec};

use super::speculate::is_private_to;
use super::{Simplifier, phis_agree};
use crate::facts::is_defined;

/// A terminator that compares one value with constants.
#[derive(Clone, Copy)]
struct Test {
    end: Inst,
    value: Value,
    default: Block,
    /// For a branch, its comparison and its one case.
    comparison: Option<(Inst, (Constant, Block))>,
}

impl Test {
    fn at(function: &Function, cx: &Context, end: Inst) -> Option<Self> {
        let operands = function.operands(end);
        let test = match function.op(end) {
            Op::Switch => {
                Self { end, value: operands[0], default: target(operands[1]), comparison: None }
            }
            Op::Branch => {
                let compare = operands[0].as_inst()?;
                let (equal, other) = match function.op(compare) {
                    Op::ICmp(IntPredicate::Eq) => (operands[1], operands[2]),
                    Op::ICmp(IntPredicate::Ne) => (operands[2], operands[1]),
                    _ => return None,
                };
                let case = function
                    .operand(compare, 1)
                    .as_constant()
                    .filter(|&case| cx.as_int(case).is_some())?;
                let comparison = Some((compare, (case, target(equal))));
                Self {
                    end,
                    value: function.operand(compare, 0),
                    default: target(other),
                    comparison,
                }
            }
            _ => return None,
        };
        // Weights and loop metadata describe these very edges.
        let described = |kind| function.attachment(cx, end, kind).is_some();
        (!described(AttachmentKind::PROF) && !described(AttachmentKind::LOOP)).then_some(test)
    }

    fn cases(self, function: &Function) -> SmallVec<[(Constant, Block); 1]> {
        self.comparison
            .map_or_else(|| cases(function, self.end).collect(), |(_, case)| smallvec![case])
    }

    /// The test of the same value that the default leads to, if its block holds nothing else.
    fn next(self, function: &Function, cx: &Context) -> Option<Self> {
        let block = Some(self.default)
            .filter(|&block| is_private_to(function, block, function.block_of(self.end)))?;
        let next = Self::at(function, cx, terminator(function, block))
            .filter(|next| next.value == self.value)?;
        let first = next.comparison.map_or(next.end, |(compare, _)| compare);
        let alone = first == next.end
            || function.next_inst(first) == Some(next.end) && function.only_use(first).is_some();
        (alone && function.first_inst(block) == Some(first)).then_some(next)
    }
}

/// An edge of the new switch, and the block whose edge it replaces.
#[derive(Clone, Copy)]
struct Edge {
    source: Block,
    to: Block,
}

impl Simplifier<'_> {
    pub(super) fn gather_cases(&mut self, block: Block, end: Inst) -> bool {
        let (function, cx) = (&*self.function, self.cx);
        let Some(first) =
            Test::at(function, cx, end).filter(|test| test.next(function, cx).is_some())
        else {
            return false;
        };

        let mut tests: Vec<Test> = Vec::new();
        let mut sources: HashMap<Block, Block> = HashMap::new();
        let mut next = Some(first);
        while let Some(test) = next {
            let source = function.block_of(test.end);
            let agrees = |to| {
                sources.get(&to).is_none_or(|&earlier| phis_agree(function, to, earlier, source))
            };
            if !function.successors(source).all(agrees) {
                break;
            }
            sources.extend(function.successors(source).map(|to| (to, source)));
            tests.push(test);
            next = test.next(function, cx).filter(|next| next.end != end);
        }
        let [_, .., last] = tests[..] else { return false };

        let mut edges = vec![Edge { source: function.block_of(last.end), to: last.default }];
        let mut operands = vec![first.value, last.default.into()];
        let mut seen = HashSet::new();
        for test in &tests {
            // An earlier test of the same constant hides a later one.
            for (case, to) in
                test.cases(function).into_iter().filter(|&(case, _)| seen.insert(case))
            {
                operands.extend([Value::from(case), to.into()]);
                edges.push(Edge { source: function.block_of(test.end), to });
            }
        }
        self.note(end, "gathered these tests into one `switch`");
        self.replace_tests(block, &tests, operands, &edges);
        true
    }

    fn replace_tests(
        &mut self,
        block: Block,
        tests: &[Test],
        mut operands: Vec<Value>,
        edges: &[Edge],
    ) {
        let (function, cx, first) = (&*self.function, self.cx, tests[0]);
        let moved = edges.iter().filter(|edge| edge.source != block);
        let inputs = |edge: &Edge| {
            let source = edge.source;
            function
                .phis(edge.to)
                .filter_map(move |phi| Some((phi, function.phi_input(phi, source)?)))
        };
        for (phi, value) in moved.flat_map(inputs).collect::<Vec<_>>() {
            self.function.add_phi_input(phi, value, block);
        }
        let old_blocks: Vec<Block> =
            tests.iter().map(|test| self.function.block_of(test.end)).collect();
        old_blocks.iter().for_each(|&old| self.expect_lost_edges(old));
        if first.comparison.is_some() && !is_defined(self.function, cx, first.value) {
            operands[0] = Builder::new(self.function, cx, InsertPoint::Before(first.end))
                .freeze(first.value)
                .into();
        }
        replace_terminator(self.function, cx, first.end, Op::Switch, &operands);
        old_blocks[1..].iter().for_each(|&old| self.function.remove_block(old));
        if let Some((compare, _)) = first.comparison {
            erase_if_unused(self.function, cx, compare);
        }
        self.enqueue_around(block);
    }
}
