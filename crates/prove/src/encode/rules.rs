//! The attributes and the metadata of values.

use passwright_core::Flags;
use passwright_interp::proof::Rule;
use passwright_ir::{AttachmentKind, Attr, AttributeSet, Inst, Op};

use super::shape::Member;
use super::{Encoder, Lane, Scalar};
use crate::obstacle::{Result, uncovered};
use crate::smt::{TRUE, Term};

impl Encoder<'_> {
    /// Makes the lanes that break `rule` poison, or the behaviour undefined.
    pub(super) fn enforce(
        &mut self,
        rule: &Rule,
        members: &[Member],
        lanes: &mut [Lane],
    ) -> Result {
        let t = self.t;
        for (lane, member) in lanes.iter_mut().zip(members) {
            *lane = lane.poisoned_if(t, self.breaks(rule, member.scalar, lane.bits)?);
            if rule.no_undef {
                *lane = self.demand(TRUE, *lane);
            }
            let size = rule.dereferenceable.max(rule.dereferenceable_or_null);
            if size > 0 {
                if members.len() > 1
                    || !member.scalar.is_pointer()
                    || size >> (member.scalar.bits() - 1) != 0
                {
                    return uncovered("this use of `dereferenceable`");
                }
                let exists = self.exists(*lane, t.number(member.scalar.bits(), size));
                let is_excused = t.and(t.truth(rule.dereferenceable == 0), t.is_zero(lane.bits));
                let is_missing = t.or(t.not(exists), self.is_dormant(lane.object));
                self.undefined_if(t.and(t.not(is_excused), is_missing));
            }
        }
        Ok(())
    }

    fn breaks(&self, rule: &Rule, scalar: Scalar, bits: Term) -> Result<Term> {
        let (t, mut cases) = (self.t, Vec::new());
        match scalar {
            Scalar::Pointer(_) => {
                cases.extend(rule.non_null.then(|| t.is_zero(bits)));
                cases.push(self.is_misaligned(bits, rule.align));
            }
            Scalar::Float(_) if rule.excluded_classes != 0 => {
                cases.push(self.has_class(
                    bits,
                    self.format(scalar, Flags::empty())?,
                    rule.excluded_classes,
                ));
            }
            Scalar::Float(_) => {}
            Scalar::Int(width) => {
                for ranges in &rule.ranges {
                    if ranges.iter().any(|range| range.0.width() != width) {
                        return uncovered("a range of another type than its value");
                    }
                    let ranges =
                        ranges.iter().map(|(low, end)| [low, end].map(|it| t.int(it.clone())));
                    cases.push(t.not(
                        t.any(ranges.map(|[low, end]| t.ult(t.sub(bits, low), t.sub(end, low)))),
                    ));
                }
            }
        }
        Ok(t.any(cases))
    }

    pub(super) fn is_misaligned(&self, address: Term, align: u64) -> Term {
        let t = self.t;
        match align.max(1).ilog2().min(t.width(address)) {
            0 => t.truth(false),
            low => t.not(t.is_zero(t.extract(address, 0, low))),
        }
    }

    /// Refuses the ways to pass an argument that do more than hand over its value, or a copy.
    pub(super) fn require_plain_passing(&self, set: AttributeSet) -> Result {
        let special = [Attr::InAlloca, Attr::Preallocated, Attr::SwiftError];
        match special.into_iter().find(|&kind| self.cx.has_attribute(set, kind)) {
            Some(kind) => uncovered(format!("`{kind}`")),
            None => Ok(()),
        }
    }

    /// Refuses metadata of the replacement that has a meaning which isn't encoded. That of the original
    /// only promises something, so it can be ignored.
    pub(super) fn require_known_metadata(&self, inst: Inst) -> Result {
        use AttachmentKind as Kind;
        const OF_VALUES: [Kind; 6] = [
            Kind::RANGE,
            Kind::NONNULL,
            Kind::NOUNDEF,
            Kind::ALIGN,
            Kind::DEREFERENCEABLE,
            Kind::DEREFERENCEABLE_OR_NULL,
        ];
        let data = self.function.inst(inst);
        let has_rule = matches!(data.op, Op::Load(_) | Op::Call(_));
        let is_access = matches!(data.op, Op::Load(_) | Op::Store(_))
            || self.function.intrinsic(self.cx, inst).is_some_and(super::access::is_block_write);
        for &(kind, _) in self.cx.attachment_list(data.attachments) {
            let name = String::from_utf8_lossy(self.cx.text(kind.0));
            let is_rule = has_rule && (OF_VALUES.contains(&kind) || name == "nofpclass");
            if is_rule || self.shared.obligation.is_hint(self.side, kind) {
                continue;
            }
            self.shared.loosen(&format!("`!{name}`"));
            if self.is_replacement()
                && !(is_access && [Kind::TBAA, Kind::TBAA_STRUCT].contains(&kind))
            {
                return uncovered(format!("`!{name}`"));
            }
        }
        Ok(())
    }
}
