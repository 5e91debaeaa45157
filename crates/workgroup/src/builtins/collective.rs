//! Operations in which the work-items of a warp or a group exchange values.
//!
//! Each work-item has a slot. Between two collectives only its owner touches a slot, so each
//! starts by filling it, and the others use it between two barriers.

use passwright_ir::{Ordering, RmwOp};

use super::checked::{Checked, Purpose};
use super::emit::{BOOL, Code, Ty, U8, U32, U64, Val};
use crate::{EXCHANGE_BYTES, Language, Primitive};

/// The work-items that take part.
#[derive(Clone, Copy)]
pub(super) struct Collective<'a> {
    code: &'a Code<'a>,
    /// The lanes of a warp, unless this is the whole group.
    mask: Option<Val<'a>>,
    /// The linear local id of member 0.
    first: Val<'a>,
    /// The number of this work-item among them.
    pub me: Val<'a>,
}

/// Which members' values each member gets the combination of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Span {
    All,
    UpToMe,
    BeforeMe,
}

#[derive(Clone, Copy)]
pub(super) enum Combine {
    Add,
    Min,
    Max,
    And,
    Or,
    Xor,
}

impl Combine {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "add" => Self::Add,
            "min" => Self::Min,
            "max" => Self::Max,
            "and" => Self::And,
            "or" => Self::Or,
            "xor" => Self::Xor,
            _ => return None,
        })
    }

    fn identity(self, like: Val<'_>) -> Val<'_> {
        let (least, greatest) = like.ty.range();
        match (self, like.ty.is_float()) {
            (Self::Min, true) => like.like(f64::INFINITY),
            (Self::Max, true) => like.like(f64::NEG_INFINITY),
            (Self::Min, false) => like.like(greatest as i64),
            (Self::Max, false) => like.like(least as i64),
            (Self::And, _) => like.like(-1),
            (Self::Add | Self::Or | Self::Xor, _) => like.like(0),
        }
    }

    fn apply<'a>(self, a: Val<'a>, b: Val<'a>) -> Val<'a> {
        match self {
            Self::Add => a + b,
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
        }
    }
}

impl<'a> Collective<'a> {
    pub fn group(code: &'a Code<'a>) -> Self {
        Self { code, mask: None, first: code.int(U64, 0), me: code.linear_id() }
    }

    pub fn lanes(mask: Val<'a>) -> Self {
        let (code, id) = (mask.code, mask.code.linear_id());
        let me = id % code.warp_size();
        Self { code, mask: Some(mask), first: id - me, me }
    }

    pub fn warp(code: &'a Code<'a>) -> Self {
        Self::lanes(code.int(U64, -1))
    }

    /// Where `member` puts a `ty`. On a CPU each size of value has an array of its own, so that the
    /// slots of a warp are one vector.
    fn slot(self, member: Val<'a>, ty: Ty) -> Val<'a> {
        let (slots, size) =
            (self.code.primitive(Primitive::Exchange, &[]), ty.bytes().next_power_of_two());
        match self.code.purpose {
            Purpose::Interpretation => slots.offset(self.first + member, EXCHANGE_BYTES),
            Purpose::Conversion => {
                slots.offset(self.code.group_size(), size).offset(self.first + member, size)
            }
        }
    }

    /// Waits for the others. A warp learns which of its lanes are there.
    fn meet(self) -> Option<Val<'a>> {
        let present = self.mask.map(|mask| self.code.warp_barrier(mask));
        if present.is_none() {
            self.code.barrier();
        }
        present
    }

    fn publish(self, value: Val<'a>) -> Option<Val<'a>> {
        self.code.require(value.ty.bytes() <= EXCHANGE_BYTES);
        self.slot(self.me, value.ty).store(value);
        self.meet()
    }

    /// Passes a state through `step` for each member that is `present`, in order.
    fn fold(
        self,
        present: Option<Val<'a>>,
        state: Val<'a>,
        step: impl FnOnce(Val<'a>, Val<'a>) -> Val<'a>,
    ) -> Val<'a> {
        let [_, state] = match present {
            Some(mask) => self.code.repeat(
                [mask, state],
                |[left, _]| left.ne(0),
                |[left, state]| [left & (left - 1), step(state, left.total("cttz"))],
            ),
            None => self.code.repeat(
                [self.first, state],
                |[member, _]| member.lt(self.code.group_size()),
                |[member, state]| [member + 1, step(state, member)],
            ),
        };
        state
    }

    /// The `value` of the member `source`, or zero if there is no such member. The languages leave
    /// that open, and NVIDIA's own reduction sample counts on the zero that its GPUs give.
    pub fn read(self, value: Val<'a>, source: Val<'a>) -> Val<'a> {
        if value.ty.bytes() > EXCHANGE_BYTES {
            return value.per_lane(|lane| self.read(value.lane(lane), source));
        }
        let source = source.unsigned().to(U64);
        let exists = match self.publish(value) {
            Some(mask) => source.lt(64) & ((mask >> (source & 63)) & 1).ne(0),
            None => source.lt(self.code.group_size()),
        };
        let read = match self.mask.filter(|_| self.code.purpose == Purpose::Conversion) {
            // Which lanes are there is known late, and would hide that `source` is a fixed permutation.
            Some(_) => source & 63,
            None => exists.pick(source, self.me),
        };
        let result = self.slot(read, value.ty).load(value.ty);
        self.meet();
        let result = exists.pick(result, 0);
        match self.code.checked(Checked::RequireLane, U8, &[exists]) {
            Some(zero) => (result.bits() | zero.to(result.bits().ty.lane())).view(result.ty),
            None => result,
        }
    }

    /// A reduction or a scan. The first member computes it for all, so the work is linear.
    pub fn combine(self, value: Val<'a>, how: Combine, span: Span) -> Val<'a> {
        let present = self.publish(value);
        let is_one_vector = span == Span::All && value.ty.is_int() && value.ty.lanes == 1;
        if let Some(present) =
            present.filter(|_| is_one_vector && self.code.purpose == Purpose::Conversion)
        {
            return self.reduce_warp(value, how, present);
        }
        let leader = present.map_or(self.first, |mask| mask.total("cttz"));
        self.code.when(self.me.eq(leader), || {
            let total = self.fold(present, how.identity(value), |before, member| {
                let slot = self.slot(member, value.ty);
                let after = how.apply(before, slot.load(value.ty));
                if span != Span::All {
                    slot.store(if span == Span::UpToMe { after } else { before });
                }
                after
            });
            if span == Span::All {
                self.fold(present, total, |total, member| {
                    self.slot(member, value.ty).store(total);
                    total
                });
            }
        });
        self.meet();
        self.slot(self.me, value.ty).load(value.ty)
    }

    /// Combines the integers that the `present` lanes have published, as one vector.
    fn reduce_warp(self, value: Val<'a>, how: Combine, present: Val<'a>) -> Val<'a> {
        let lanes = if Language::of(&self.code.cx()) == Some(Language::Cuda) { 32 } else { 64 };
        let all = self.slot(self.first.like(0), value.ty).load(value.ty.times(lanes));
        self.meet();
        let are_there = present.to(U64.with_bits(lanes)).view(BOOL.times(lanes));
        let name = match (how, value.ty.is_signed()) {
            (Combine::Add, _) => "vector.reduce.add",
            (Combine::Min, true) => "vector.reduce.smin",
            (Combine::Min, false) => "vector.reduce.umin",
            (Combine::Max, true) => "vector.reduce.smax",
            (Combine::Max, false) => "vector.reduce.umax",
            (Combine::And, _) => "vector.reduce.and",
            (Combine::Or, _) => "vector.reduce.or",
            (Combine::Xor, _) => "vector.reduce.xor",
        };
        self.code.intrinsic(name, &[all.ty], value.ty, &[are_there.pick(all, how.identity(all))])
    }

    /// Whether `truth` holds for any member.
    pub fn any(self, truth: Val<'a>) -> Val<'a> {
        self.combine(truth.to(U32), Combine::Or, Span::All).ne(0)
    }

    /// The mask of the lanes for which `truth` holds.
    pub fn ballot(self, truth: Val<'a>, ty: Ty) -> Val<'a> {
        self.combine(truth.to(ty) << self.me.to(ty), Combine::Or, Span::All)
    }

    /// The mask of the lanes that have the same `value`, and that of all the lanes.
    pub fn matching(self, value: Val<'a>) -> (Val<'a>, Val<'a>) {
        let present = self.publish(value);
        let none = self.code.int(U64, 0);
        let same = self.fold(present, none, |same, member| {
            same | (self.slot(member, value.ty).load(value.ty).eq(value).to(U64) << member)
        });
        self.meet();
        (same, present.unwrap_or(none))
    }
}

/// The number of work-items in the group for which `truth` holds. Any of them, the first too, may
/// have returned, so no one of them can do the counting.
pub(super) fn count_in_group(truth: Val<'_>) -> Val<'_> {
    let (code, relaxed) = (truth.code, Ordering::Monotonic);
    let counter = code.primitive(Primitive::Exchange, &[]);
    code.barrier();
    counter.store_ordered(code.int(U32, 0), Some(relaxed));
    code.barrier();
    counter.update(RmwOp::Add, truth.to(U32), relaxed);
    code.barrier();
    let count = counter.load(U32);
    code.barrier();
    count
}
