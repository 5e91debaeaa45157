//! Rules for phis, and for operations on them.

use passwright_core::{Flags, IntPredicate};
use passwright_ir::edit::terminator;
use passwright_ir::{CastOp, Constant, Op, Type, Value};
use smallvec::SmallVec;

use super::site::Site;
use super::{Rule, Term, aggregates};
use crate::fold::Folder;
use crate::mem2reg::only_input;

/// An operation is not moved into a phi with more inputs than this.
const MOST_INPUTS: usize = 32;

#[rustfmt::skip]
pub(super) const RULES: &[Rule] = &[
    Rule("a phi of one value => that value", |s| only_input(s.function, s.cx, s.inst).map(Term::from)),
    Rule("a phi of extended truth values => the extension of a phi", |s| {
        let extended = |value| s.cast_of(CastOp::ZExt, value).filter(|&it| s.type_of(it) == Type::I1);
        let truth = |value| match s.number(value) {
            Some(bit @ ..=1) => Some(Constant::from(bit == 1).into()),
            _ => extended(s.used_once(value)?),
        };
        let inputs = s.function.phi_inputs(s.inst);
        (inputs.clone().all(|it| truth(it.0).is_some()) && inputs.clone().any(|it| extended(it.0).is_some())).then_some(())?;
        let block = s.function.block_of(s.inst);
        s.function.first_non_phi(block).filter(|&it| !s.function.op(it).is_exception_pad())?;
        let inputs = inputs.filter_map(|(value, source)| Some((Term::from(truth(value)?), source)));
        s.cast(CastOp::ZExt, Term::Phi(block, Type::I1, inputs.collect()))
    }),
];

/// With constant inputs, this lets `simplifycfg` send each edge straight to where it would go.
pub(super) const INTO_PHI: Rule =
    Rule("op (phi x, y) => phi (op x, op y), where that simplifies", |s| {
        let function = s.function;
        let phi = s.left().as_inst().filter(|&it| function.op(it) == Op::Phi)?;
        let is_extraction = matches!(s.op, Op::ExtractValue(_));
        if !s.operands[1..].iter().all(|it| it.as_constant().is_some())
            || matches!(s.op, Op::InsertValue(_))
        {
            return None;
        }
        let (block, inputs) = (function.block_of(phi), function.phi_inputs(phi));
        (inputs.len() <= MOST_INPUTS).then_some(())?;
        let simplified: SmallVec<[_; 4]> =
            inputs.clone().map(|(value, _)| simplify_input(s, value)).collect();
        let left_over = simplified.iter().filter(|it| it.is_none()).count();
        // Unless the old phi goes, the new one takes another register. A truth value soon steers an edge.
        let pays = match (left_over, function.only_use(phi).is_some()) {
            _ if left_over == inputs.len() => false,
            // Two inputs that lead to more phis could double the work at each.
            _ if is_extraction => {
                let leads_on =
                    |value| matches!(s.definition(value), Some((Op::Phi | Op::InsertValue(_), _)));
                inputs
                    .clone()
                    .zip(&simplified)
                    .filter(|(input, it)| it.is_none() && leads_on(input.0))
                    .count()
                    <= 1
            }
            (0, is_only) => is_only || s.ty == Type::I1,
            (1, is_only) => is_only && s.ty == Type::I1,
            _ => false,
        };
        pays.then_some(())?;
        let input = |((value, source), simplified): ((Value, _), Option<Value>)| match simplified {
            Some(simplified) => Some((simplified.into(), source)),
            None => {
                // Along forward edges only, an operation can't move for ever.
                let is_forward =
                    s.order[passwright_ir::Block::index(source)] < s.order[block.index()];
                (is_forward && function.op(terminator(function, source)) == Op::Jump)
                    .then_some(())?;
                let operands = [value].into_iter().chain(s.operands[1..].iter().copied());
                Some((
                    Term::Inst(s.op, Flags::empty(), s.ty, operands.map(Term::from).collect()),
                    source,
                ))
            }
        };
        Some(Term::Phi(block, s.ty, inputs.zip(simplified).map(input).collect::<Option<_>>()?))
    });

/// The result for `value` as the first operand, if that needs no instruction.
fn simplify_input(s: &Site<'_>, value: Value) -> Option<Value> {
    if let Op::ExtractValue(path) = s.op {
        return aggregates::member(s, value, s.cx.index_list(path));
    }
    if let Some(constant) = value.as_constant() {
        // `undef` may be taken for zero.
        let first =
            if s.cx.is_undef_or_poison(constant) { s.cx.zero(s.type_of(value)) } else { constant };
        let others = s.operands[1..].iter().filter_map(|it| it.as_constant());
        let operands: SmallVec<[_; 2]> = [first].into_iter().chain(others).collect();
        return Folder { function: s.function, cx: s.cx }.fold(s.inst, &operands).map(Value::from);
    }
    let undoes =
        s.op == Op::Cast(CastOp::Trunc) || s.op == Op::ICmp(IntPredicate::Ne) && s.right == Some(0);
    s.extension(value).map(|it| it.1).filter(|&narrow| undoes && s.type_of(narrow) == s.ty)
}
