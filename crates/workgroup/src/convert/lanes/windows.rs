//! Covers the elements that a group with a pattern touches with a few vector accesses.
//!
//! ```text
//! a[3 * id], for four lanes     x . . x . . x . . x
//! windows of four               [-----]     [-----]
//! ```
//!
//! A load may read the gaps between two elements that lanes read, as those are in the same object.
//! A store may not write them, and no access may touch the element of a lane that is not active.

use super::groups::Group;
use super::shapes::Shapes;
use crate::convert::cpu::Vectors;

/// Offsets beyond this many bytes are left to a gather.
const FARTHEST: i64 = 1 << 40;

pub(super) struct Windows {
    /// The bytes from the pattern's base to element 0.
    pub origin: i64,
    /// The element of each lane, member after member.
    pub elements: Vec<i64>,
    /// The first element of each window, in order, and the number of elements in each.
    pub starts: Vec<i64>,
    pub len: i64,
    pub cycles: f32,
}

impl Windows {
    /// The cheapest cover, unless the group needs a gather or a scatter.
    pub fn plan(
        shapes: &Shapes<'_>,
        group: &Group,
        vectors: Vectors,
        is_masked: bool,
    ) -> Option<Self> {
        let patterns = group.patterns(shapes)?;
        let offsets = || patterns.iter().flat_map(|pattern| pattern.offsets.iter().copied());
        let origin = offsets().min()?;
        let element = |offset: i64| {
            let is_near = -FARTHEST < origin && offset < FARTHEST;
            (is_near && (offset - origin) % group.size == 0).then(|| (offset - origin) / group.size)
        };
        let elements = offsets().map(element).collect::<Option<Vec<_>>>()?;
        let mut touched = elements.clone();
        touched.sort_unstable();
        touched.dedup();
        let (count, range) = (touched.len() as i64, touched[touched.len() - 1] + 1);
        let has_masks = vectors.has_masks(group.size as u64);
        // Some lane is active, so one element that all share may be read.
        if is_masked
            && (count > 1 || group.is_store)
            && !(has_masks && touched.len() == elements.len())
        {
            return None;
        }

        let per_register = i64::from(vectors.bytes) / group.size;
        let registers = |elements: i64| (elements as f32 / per_register as f32).ceil();
        let results = group.members.len() as f32 * registers(shapes.tile.lanes().into());
        let shuffles = |len: i64, count: usize| {
            let steps =
                (group.members.len() as f32 * registers(len * count as i64) * 0.75).max(results);
            steps * vectors.shuffle_cycles(group.size as u64)
        };
        if count == range {
            let is_plain = group.members.len() == 1 && elements == touched;
            let accesses = registers(range) * if group.is_store { 1.2 } else { 0.8 };
            let cycles = accesses + if is_plain { 0.0 } else { shuffles(range, 1) };
            return Some(Self { origin, elements, starts: vec![0], len: range, cycles });
        }
        let cover = |len: i64| {
            let mut starts: Vec<i64> = Vec::new();
            for &element in &touched {
                if starts.last().is_none_or(|last| element >= last + len) {
                    starts.push(if is_masked || group.is_store {
                        element
                    } else {
                        element.min(range - len)
                    });
                }
            }
            let has_gaps = starts.len() as i64 * len != count;
            let needs_masks = is_masked || group.is_store && has_gaps;
            let each = if group.is_store { 1.8 } else { 1.2 } + if needs_masks { 0.6 } else { 0.0 };
            let cycles = starts.len() as f32 * each
                + if len == 1 { 0.0 } else { shuffles(len, starts.len()) };
            (!needs_masks || has_masks && len > 1).then_some((starts, len, cycles))
        };
        let lens = (0..7).map(|bits| 1 << bits).filter(|&len| len <= per_register.min(range));
        let (starts, len, cycles) = lens.filter_map(cover).min_by(|a, b| a.2.total_cmp(&b.2))?;
        Some(Self { origin, elements, starts, len, cycles })
    }

    /// The place of `element` in the windows, laid end to end.
    pub fn place(&self, element: i64) -> usize {
        let window = self.starts.partition_point(|&start| start + self.len <= element);
        window * self.len as usize + (element - self.starts[window]) as usize
    }
}
