//! The metadata that is attached to instructions.

use passwright_core::Int;

use super::{Check, Verifier, require};
use crate::{
    AttachmentKind, Attachments, Context, Inst, Metadata, Node, NodeData, NodeKind, Op, Type,
};

fn is_string(operand: Option<Metadata>) -> bool {
    matches!(operand, Some(Metadata::String(_)))
}

fn number(cx: &Context, operand: Metadata) -> Option<&Int> {
    if let Metadata::Constant(constant) = operand { cx.as_int(constant) } else { None }
}

/// A list of alias scopes.
pub(super) fn scope_list(cx: &Context, list: Node) -> Check {
    // A scope or a domain starts with itself or with a name, and may end with a description.
    let is_named = |node: Node, len: usize| {
        let data = cx.node_data(node);
        (data.operand(0) == Some(Metadata::Node(node)) || is_string(data.operand(0)))
            && (data.operands.len() == len
                || data.operands.len() == len + 1 && is_string(data.operand(len)))
    };
    let domain = |scope| cx.node_data(scope).operand(1)?.as_node();
    let is_scope =
        |scope: Node| is_named(scope, 2) && domain(scope).is_some_and(|domain| is_named(domain, 1));
    require!(
        cx.node_data(list).values().all(|scope| scope.as_node().is_some_and(is_scope)),
        "this is not a list of alias scopes, each in a domain"
    );
    Ok(())
}

impl Verifier<'_> {
    #[inline(always)]
    pub(super) fn attachments(&mut self, inst: Inst) -> Check {
        let data = self.function.inst(inst);
        if data.attachments == Attachments::NONE {
            return Ok(());
        }
        // Most accesses have one of a few tags and nothing else.
        let slot = data.attachments.0 as usize % self.scratch.tags.len();
        if self.scratch.tags[slot] == data.attachments
            && matches!(data.op, Op::Load(_) | Op::Store(_))
        {
            return Ok(());
        }
        self.each_attachment(inst)?;
        if let [(AttachmentKind::TBAA, _)] = self.cx.attachment_list(data.attachments) {
            self.scratch.tags[slot] = data.attachments;
        }
        Ok(())
    }

    fn each_attachment(&mut self, inst: Inst) -> Check {
        let (data, cx) = (self.function.inst(inst), self.cx);
        for &(kind, node) in cx.attachment_list(data.attachments) {
            let name = || cx.text(kind.0).escape_ascii();
            require!(self.can_have(inst, kind), "this instruction can't have `!{}`", name());
            let valid = match kind {
                // These lists are long, and many instructions share them.
                AttachmentKind::ALIAS_SCOPE | AttachmentKind::NOALIAS => {
                    !self.scratch.scope_lists.insert(node) || scope_list(cx, node).map(|()| true)?
                }
                _ => self.is_well_formed(inst, kind, cx.node_data(node)),
            };
            require!(valid, "the `!{}` metadata is malformed", name());
        }
        Ok(())
    }

    fn can_have(&self, inst: Inst, kind: AttachmentKind) -> bool {
        use AttachmentKind as Kind;
        let (cx, data) = (self.cx, self.function.inst(inst));
        let (is_load, is_call) = (matches!(data.op, Op::Load(_)), data.op.call_site().is_some());
        match kind {
            Kind::TBAA => {
                is_load
                    || is_call
                    || matches!(
                        data.op,
                        Op::Store(_) | Op::VaArg | Op::AtomicRmw(..) | Op::CmpXchg { .. }
                    )
            }
            Kind::RANGE => is_load || is_call,
            Kind::NONNULL | Kind::ALIGN => is_load && self.is_pointer(inst.into()),
            Kind::DEREFERENCEABLE | Kind::DEREFERENCEABLE_OR_NULL => {
                (is_load || data.op == Op::Cast(crate::CastOp::IntToPtr))
                    && self.is_pointer(inst.into())
            }
            Kind::FPMATH => cx.float_format(super::innermost_member(cx, data.ty)).is_some(),
            Kind::ALIAS_SCOPE | Kind::NOALIAS | Kind::LOOP => true,
            _ => match cx.text(kind.0) {
                b"invariant.group" => is_load || matches!(data.op, Op::Store(_)),
                b"memprof" | b"callsite" => is_call,
                _ => true,
            },
        }
    }

    fn is_well_formed(&self, inst: Inst, kind: AttachmentKind, data: &NodeData) -> bool {
        use AttachmentKind as Kind;
        let cx = self.cx;
        let only = data.operand(0).filter(|_| data.operands.len() == 1);
        let only_i64 = || {
            only.and_then(|only| number(cx, only))
                .filter(|size| size.width() == 64)
                .and_then(Int::to_u64)
        };
        let nodes =
            || data.values().map(|operand| operand.as_node().map(|node| cx.node_data(node)));
        match kind {
            Kind::TBAA => self.is_access_tag(data),
            Kind::LOOP | Kind::ASSIGN_ID => true,
            Kind::RANGE => self.is_range(data, cx.scalar_type(self.type_of(inst))),
            Kind::NONNULL => data.operands.is_empty(),
            Kind::ALIGN => only_i64().and_then(crate::Align::new).is_some(),
            Kind::DEREFERENCEABLE | Kind::DEREFERENCEABLE_OR_NULL => only_i64().is_some(),
            Kind::FPMATH => {
                matches!(only, Some(Metadata::Constant(accuracy)) if self.is_accuracy(accuracy))
            }
            Kind::PROF => self.is_profile(inst, data),
            Kind::ACCESS_GROUP => {
                let is_group = |data: &NodeData| data.distinct && data.operands.is_empty();
                is_group(data) || nodes().all(|group| group.is_some_and(is_group))
            }
            Kind::ANNOTATION => {
                !data.operands.is_empty()
                    && data
                        .values()
                        .all(|note| matches!(note, Metadata::String(_) | Metadata::Node(_)))
            }
            _ => match cx.text(kind.0) {
                b"memprof" => {
                    !data.operands.is_empty()
                        && nodes().all(|block| block.is_some_and(|block| block.operands.len() > 1))
                }
                b"callsite" => {
                    !data.operands.is_empty()
                        && data.values().all(|frame| number(cx, frame).is_some())
                }
                _ => nodes().flatten().all(|operand| operand.kind != NodeKind::Location),
            },
        }
    }

    fn is_accuracy(&self, constant: crate::Constant) -> bool {
        let data = self.cx.constant_data(constant);
        let crate::ConstantKind::Float(value) = data.kind else { return false };
        data.ty == Type::FLOAT
            && value.to_f64_exact().is_some_and(|ulps| ulps.is_finite() && ulps > 0.0)
    }

    /// A base type, an access type and an offset, or a type from before tags had paths.
    fn is_access_tag(&self, data: &NodeData) -> bool {
        let is_type = |operand: &Metadata| {
            operand.as_node().is_some_and(|ty| !self.cx.node_data(ty).operands.is_empty())
        };
        match &data.operands[..] {
            [(_, base @ Metadata::Node(_)), (_, access), numbers @ ..] if !numbers.is_empty() => {
                is_type(base)
                    && is_type(access)
                    && numbers.len() <= 3
                    && numbers.iter().all(|&(_, value)| number(self.cx, value).is_some())
            }
            older => !older.is_empty(),
        }
    }

    /// Pairs of bounds, in order, none of which is empty or touches the next.
    fn is_range(&self, data: &NodeData, ty: Type) -> bool {
        let bound = |operand| {
            number(self.cx, operand).filter(|bound| Some(bound.width()) == self.cx.int_width(ty))
        };
        let Some(bounds) =
            data.values().map(bound).collect::<Option<smallvec::SmallVec<[&Int; 4]>>>()
        else {
            return false;
        };
        let (pairs, odd) = bounds.as_chunks();
        let less = |left: &Int, right: &Int| left.cmp_signed(right).is_lt();
        !pairs.is_empty()
            && odd.is_empty()
            && pairs.iter().all(|[start, end]| start != end)
            && pairs.windows(2).all(|two| less(two[0][0], two[1][0]) && less(two[0][1], two[1][0]))
    }

    fn is_profile(&self, inst: Inst, data: &NodeData) -> bool {
        let (function, cx) = (self.function, self.cx);
        let Some(Metadata::String(name)) = data.operand(0) else { return false };
        if cx.text(name) != b"branch_weights" {
            return data.operands.len() > 1;
        }
        let mut weights = data.values().skip(1 + usize::from(is_string(data.operand(1))));
        let count = weights.len();
        let counts_fit = match function.op(inst) {
            Op::Call(_) => count == 1,
            Op::Invoke(_) => count == 1 || count == 2,
            Op::Select => count == 2,
            Op::Jump | Op::Branch | Op::Switch | Op::IndirectBr | Op::CallBr(_) => {
                count == function.successors(function.block_of(inst)).count()
            }
            _ => false,
        };
        counts_fit && weights.all(|weight| number(cx, weight).is_some())
    }
}
