//! Hands out addresses.

use super::Kind;
use crate::stop::{Limit, Step, exceeded};

/// The next free address of each kind of object. Each kind has a region of its own, so that one
/// run's locals never move another run's globals. Pointers of under 64 bits get low regions.
#[derive(Clone, Debug, Default)]
pub(crate) struct Addresses {
    used: [[u64; 4]; 2],
}

impl Addresses {
    /// The first address of a kind's region, and the region's size.
    fn region(kind: Kind, pointer_bits: u32) -> (usize, u64, u64) {
        let index = match kind {
            Kind::Global | Kind::Local | Kind::Constant | Kind::Code | Kind::Vacant => 0,
            Kind::MadeUp => 1,
            Kind::Heap => 2,
            Kind::Stack => 3,
        };
        let size = 1 << (pointer_bits.min(59) - 3);
        (index, size / 2 + index as u64 * size, size)
    }

    /// An address for `size` bytes, with a gap after them. It is a multiple of `align` but not of
    /// twice that, so that an access that claims more is caught.
    #[inline]
    pub fn take(&mut self, kind: Kind, pointer_bits: u32, size: u64, align: u64) -> Step<u64> {
        let (index, start, length) = Self::region(kind, pointer_bits);
        let used = &mut self.used[usize::from(pointer_bits < 64)][index];
        let offset = ((*used + 2 * align - 1) & !(2 * align - 1)) + align;
        if size >= length || offset + size >= length {
            return exceeded(Limit::Memory);
        }
        *used = offset + size + 1;
        Ok(start + offset)
    }

    /// How much of the low stack region is in use. It is small enough to need reuse.
    pub fn low_stack(&mut self) -> &mut u64 {
        &mut self.used[1][3]
    }
}
