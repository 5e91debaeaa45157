//! `instsimplify`: replaces an instruction by something simpler, by a table of rules.
//!
//! ```text
//! %w = zext i1 %c to i32
//! %t = icmp ne i32 %w, 0          =>    br i1 %c, label %yes, label %no
//! br i1 %t, label %yes, label %no
//! ```
//!
//! A [`Rule`] looks at one instruction and at those that it is computed from, and gives a [`Term`].
//! Unlike LLVM's pass of this name, a term may have new instructions, so the tables also hold the
//! most useful rules of `instcombine`. Each rule keeps to these:
//!
//! - The term refines the instruction. It has a flag only if that follows from the old ones.
//! - It uses no value more often than the old code did, since each use of `undef` chooses anew.
//! - It is smaller, or nearer to one canonical form, so that rewriting ends.

mod aggregates;
mod arithmetic;
mod branches;
mod casts;
mod comparisons;
mod known_bits;
mod others;
mod phis;
mod site;

use passwright_core::{Changed, Flags, Remarks};
use passwright_ir::edit::{erase_if_unused, terminator};
use passwright_ir::{
    Attachments, Block, Builder, Context, Function, InsertPoint, Inst, Op, Type, Value,
};
use smallvec::SmallVec;

use crate::marks::Marks;
use crate::reach::Reach;
use site::Site;

/// Some rules move an operation up a chain, one step at a time. This keeps the pass linear.
const REWRITES_PER_INSTRUCTION: usize = 4;

/// One rewrite: how a remark shows it, and what it makes of an instruction that it fits.
struct Rule(&'static str, fn(&Site<'_>) -> Option<Term>);

/// What an instruction becomes.
enum Term {
    Value(Value),
    Inst(Op, Flags, Type, Vec<Term>),
    /// A new phi in this block. Each input is computed at the end of the block that it comes from.
    Phi(Block, Type, Vec<(Term, Block)>),
    /// For an instruction without a result.
    Nothing,
}

impl<T: Into<Value>> From<T> for Term {
    fn from(value: T) -> Self {
        Self::Value(value.into())
    }
}

fn rules_for(op: Op) -> &'static [Rule] {
    match op {
        Op::Int(op) => arithmetic::rules_for(op),
        Op::ICmp(_) => comparisons::RULES,
        Op::Cast(op) => casts::rules_for(op),
        Op::Select => others::SELECT,
        Op::GetElementPtr(_) => others::ADDRESS,
        Op::Float(_) | Op::FNeg => others::FLOAT,
        Op::Freeze => others::FREEZE,
        Op::Call(_) => others::CALL,
        Op::Phi => phis::RULES,
        Op::ExtractValue(_) | Op::InsertValue(_) => aggregates::AGGREGATE,
        Op::ExtractElement | Op::InsertElement | Op::ShuffleVector(_) => aggregates::VECTOR,
        _ => &[],
    }
}

/// Folds constants, applies algebraic identities, and removes unused instructions and unreachable
/// blocks.
pub fn simplify_instructions(
    function: &mut Function,
    cx: &Context,
    remarks: &mut Remarks,
) -> Changed {
    let revision = function.revision();
    let reach = Reach::prune(function);
    let mut order = vec![0; function.block_bound()];
    (0..).zip(reach.postorder.iter().rev()).for_each(|(place, block)| order[block.index()] = place);
    let (settled, pending) = (Marks::new(function.inst_bound()), Vec::new());
    let fuel = 64 + REWRITES_PER_INSTRUCTION * function.inst_bound();
    let mut simplifier = Simplifier { function, cx, remarks, order, settled, pending, fuel };
    for &block in reach.postorder.iter().rev() {
        let mut next = simplifier.function.first_inst(block);
        while let Some(inst) = next {
            // A rewrite only erases what its instruction was computed from, which a phi's may follow.
            next = simplifier.function.next_inst(inst);
            simplifier.visit(inst);
            if next.is_some_and(|next| simplifier.function.is_erased(next)) {
                next =
                    simplifier.function.insts(block).find(|&it| !simplifier.settled.contains(it));
            }
        }
    }
    while let Some(inst) = simplifier.pending.pop() {
        simplifier.visit(inst);
    }
    if remarks.is_enabled() {
        others::explain_refusals(function, cx, remarks);
    }
    Changed::from(function.revision() != revision)
}

struct Simplifier<'a> {
    function: &'a mut Function,
    cx: &'a Context,
    remarks: &'a mut Remarks,
    /// By block, its place in reverse postorder.
    order: Vec<u32>,
    /// The instructions that no rule fitted, and whose operands are as they were then.
    settled: Marks<Inst>,
    /// Those that were settled, until an operand changed.
    pending: Vec<Inst>,
    /// How many more rewrites there may be.
    fuel: usize,
}

impl Simplifier<'_> {
    /// Rewrites `root`, and all that this makes, until no rule fits.
    fn visit(&mut self, root: Inst) {
        let mut stack = SmallVec::<[Inst; 4]>::from_elem(root, 1);
        while let Some(inst) = stack.pop() {
            let (function, cx) = (&*self.function, self.cx);
            if function.is_erased(inst) || !self.settled.insert(inst) {
                continue;
            }
            if function.op(inst).is_terminator() {
                while branches::simplify(self.function, cx, inst, self.remarks) {}
                continue;
            }
            if !function.is_used(inst) && !function.has_side_effects(cx, inst) {
                erase_if_unused(self.function, cx, inst);
                continue;
            }
            if self.fuel == 0 {
                continue;
            }
            let site = Site::new(function, cx, inst, &self.order);
            let folded = site.fold().map(|constant| ("constants fold", Term::from(constant)));
            let fits = |Rule(text, rule): &Rule| Some((*text, rule(&site)?));
            if let Some((text, term)) = folded.or_else(|| rules_for(site.op).iter().find_map(fits))
            {
                self.remarks.applied(function.inst(inst).position, text);
                self.fuel -= 1;
                let first_new = self.function.inst_bound();
                self.replace(inst, term);
                stack.push(inst);
                stack.extend(
                    (first_new..self.function.inst_bound())
                        .rev()
                        .map(cranelift_entity::EntityRef::new),
                );
            }
        }
    }

    fn replace(&mut self, inst: Inst, term: Term) {
        let cx = self.cx;
        branches::weigh_expected(self.function, cx, inst);
        let users = self.function.users(inst);
        self.pending.extend(users.filter(|&user| self.settled.remove(user)));
        self.settled.remove(inst);
        let old: SmallVec<[Value; 4]> = self.function.operands(inst).into();
        match term {
            Term::Nothing => self.function.erase(inst),
            // In place, it keeps its name and its debug records.
            Term::Inst(op, flags, _, operands) if self.function.op(inst) != Op::Phi => {
                let operands = self.build_all(operands, inst, InsertPoint::Before(inst));
                self.function.truncate_operands(inst, 0);
                operands.into_iter().for_each(|operand| self.function.push_operand(inst, operand));
                self.function.edit_inst(inst, |data| {
                    let kept = if data.op == op && op != Op::Select {
                        data.attachments
                    } else {
                        Attachments::NONE
                    };
                    (data.op, data.flags, data.attachments) = (op, flags, kept);
                });
            }
            term => {
                let mut before = inst;
                if self.function.op(inst) == Op::Phi && matches!(term, Term::Inst(..)) {
                    before =
                        self.function.first_non_phi(self.function.block_of(inst)).unwrap_or(inst);
                }
                let value = self.build(term, inst, InsertPoint::Before(before));
                self.function.replace_inst(inst, value);
            }
        }
        old.into_iter().for_each(|operand| erase_if_unused(self.function, cx, operand));
    }

    fn build_all(&mut self, terms: Vec<Term>, like: Inst, at: InsertPoint) -> SmallVec<[Value; 4]> {
        terms.into_iter().map(|term| self.build(term, like, at)).collect()
    }

    fn build(&mut self, term: Term, like: Inst, at: InsertPoint) -> Value {
        match term {
            Term::Value(value) => value,
            Term::Inst(op, flags, ty, operands) => {
                let operands = self.build_all(operands, like, at);
                Builder::new(self.function, self.cx, at).with(flags).inst(op, ty, &operands).into()
            }
            Term::Phi(block, ty, inputs) => {
                let input = |(term, source)| {
                    (
                        self.build(
                            term,
                            like,
                            InsertPoint::Before(terminator(self.function, source)),
                        ),
                        source,
                    )
                };
                let inputs: Vec<_> = inputs.into_iter().map(input).collect();
                let mut build = Builder::new(self.function, self.cx, InsertPoint::Start(block));
                build.like(like).set_location(None).phi(ty, &inputs).into()
            }
            Term::Nothing => unreachable!("an operand is a value"),
        }
    }
}
