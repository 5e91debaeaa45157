//! Sees that an access of the replacement lies inside accesses of the original, as after a pass has
//! split or merged them. A solver would take seconds over the arithmetic of each.

use hashbrown::HashMap;

use crate::encode::{Access, Guarded};
use crate::smt::{Term, Terms};

/// The original's accesses to the outside memory, by their guard, their object and their base address.
pub(crate) struct Spans<'a> {
    t: &'a Terms,
    groups: HashMap<[Term; 3], Vec<Access>>,
}

/// The most accesses of one group that are looked at.
const LARGEST_GROUP: usize = 256;

impl<'a> Spans<'a> {
    pub fn new(t: &'a Terms, accesses: &[Access]) -> Self {
        let mut spans = Self { t, groups: HashMap::new() };
        for access in accesses.iter().filter(|access| !access.is_private) {
            spans.groups.entry(spans.key(access)).or_default().push(*access);
        }
        spans
    }

    fn key(&self, access: &Access) -> [Term; 3] {
        [access.guard, access.pointer.object, self.t.base_of(access.pointer.bits)]
    }

    /// The accesses that are made whenever `new` is, each with its distance from `new`.
    fn around(&self, new: &Access) -> impl Iterator<Item = (i64, &Access)> {
        let (t, group) = (self.t, self.groups.get(&self.key(new)).filter(|_| !new.is_private));
        group.into_iter().flatten().take(LARGEST_GROUP).filter_map(move |old| {
            let distance = t.value(t.sub(old.pointer.bits, new.pointer.bits))?.to_i64()?;
            (distance.unsigned_abs() < 1 << 28).then_some((distance, old))
        })
    }

    /// Whether each byte of `new` is in an access that `counts`.
    pub fn contain(&self, new: &Access, counts: impl Fn(&Access) -> bool) -> bool {
        let size = |it: &Access| {
            self.t.small_value(it.size).filter(|&it| it < 1 << 28).map(|it| it as i64)
        };
        let olds = self.around(new).filter(|(_, old)| counts(old));
        let mut ranges: Vec<_> =
            olds.filter_map(|(start, old)| Some((start, start + size(old)?))).collect();
        ranges.sort_unstable();
        let reached =
            ranges.into_iter().fold(
                0,
                |reached, (start, end)| if start <= reached { end.max(reached) } else { reached },
            );
        size(new).is_some_and(|size| 0 < size && size <= reached)
    }

    /// The faults of `new` that can only happen where the original has one too.
    pub fn shared_faults(&self, new: &Access) -> Vec<Guarded> {
        let is_aligned = self.around(new).any(|(distance, old)| {
            old.align >= new.align && distance.unsigned_abs().is_multiple_of(new.align)
        });
        let exists = self.contain(new, |old| old.epoch == new.epoch);
        let faults = [exists.then_some(new.is_missing), is_aligned.then_some(new.is_misaligned)];
        let cases = faults.into_iter().flatten().flat_map(|fault| self.t.disjuncts(fault));
        cases.map(|condition| Guarded { guard: new.guard, condition }).collect()
    }
}
