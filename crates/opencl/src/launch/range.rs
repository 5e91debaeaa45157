//! The shape of a launch, and the choice of a local size.

use opencl_sys::*;
use passwright_workgroup::LocalSize;

use crate::device::{MAX_GROUP_SIZE, PREFERRED_MULTIPLE};
use crate::host::HOST;
use crate::status::{Result, require};

/// The size that we choose for the groups of a large launch.
const USUAL_GROUP: usize = 256;
/// A small launch is cut into this many groups for each core, as they may take unequal times.
const GROUPS_PER_CORE: usize = 4;

/// What the application gives. Unused dimensions have an offset of 0 and sizes of 1.
pub struct Sizes {
    pub dimensions: u32,
    pub offset: [usize; 3],
    pub global: [usize; 3],
    pub local: Option<[usize; 3]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    pub dimensions: u32,
    pub offset: [usize; 3],
    pub groups: [usize; 3],
    pub local: [usize; 3],
    /// Whether the local size is likely to come again, and so deserves code of its own.
    is_recurring: bool,
}

impl Range {
    /// The range, unless it is empty. The kernel may have a `required` local size.
    pub fn new(sizes: &Sizes, required: Option<[usize; 3]>) -> Result<Option<Self>> {
        let &Sizes { dimensions, offset, global, local } = sizes;
        let fits = (0..3).all(|axis| offset[axis].checked_add(global[axis]).is_some());
        require(fits, CL_INVALID_GLOBAL_OFFSET)?;
        if global.contains(&0) {
            return Ok(None);
        }
        let items = global.into_iter().try_fold(1, usize::checked_mul);
        let items = items.filter(|&it| isize::try_from(it).is_ok());
        let items = items.ok_or(CL_INVALID_GLOBAL_WORK_SIZE)?;
        let given = local.or(required);
        let local = given.unwrap_or_else(|| [choose_width(global[0], items, HOST.cores), 1, 1]);
        require(local.iter().all(|&size| size <= MAX_GROUP_SIZE), CL_INVALID_WORK_ITEM_SIZE)?;
        let is_valid = local.iter().product::<usize>() <= MAX_GROUP_SIZE
            && (0..3).all(|axis| global[axis].is_multiple_of(local[axis]))
            && required.is_none_or(|required| required == local);
        require(is_valid, CL_INVALID_WORK_GROUP_SIZE)?;
        let groups = std::array::from_fn(|axis| global[axis] / local[axis]);
        let is_recurring = given.is_some() || local[0].is_multiple_of(PREFERRED_MULTIPLE);
        Ok(Some(Self { dimensions, offset, groups, local, is_recurring }))
    }

    pub fn group_count(&self) -> u64 {
        self.groups.iter().product::<usize>() as u64
    }

    /// The local size to make code for, unless the code for any size should run.
    pub fn specialisation(&self) -> Option<LocalSize> {
        LocalSize::new(self.local.map(|size| size as u32)).filter(|_| self.is_recurring)
    }

    /// The words of `struct passwright_range`.
    pub fn words(&self) -> [u64; 11] {
        let mut words = [0; 11];
        let sizes = [self.groups, self.local, self.offset].into_iter().flatten();
        words[0] = self.dimensions.into();
        words[1..].iter_mut().zip(sizes).for_each(|(word, size)| *word = size as u64);
        words
    }
}

/// A divisor of `width`, for a launch of `items` work-items in all. Only the first dimension becomes
/// the lanes of vectors, so the others are left to the loop over groups.
fn choose_width(width: usize, items: usize, cores: usize) -> usize {
    let share = if cores == 1 { items } else { items / (cores * GROUPS_PER_CORE) };
    let most = share.clamp(1, USUAL_GROUP).min(width);
    let power_of_two = 1 << width.trailing_zeros().min(most.ilog2());
    if power_of_two >= 4 * PREFERRED_MULTIPLE {
        return power_of_two;
    }
    let largest = |most: usize| (1..=most).rev().find(|&it| width.is_multiple_of(it)).unwrap_or(1);
    match largest(most) {
        // A width with no small factor does better in a few wide groups than in narrow ones.
        ..PREFERRED_MULTIPLE => largest(share.min(MAX_GROUP_SIZE).min(width)),
        size => size,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chosen_width_divides_the_launch_and_leaves_work_for_each_core() {
        let cases = [(1 << 20, 1, 256), (1280, 720, 256), (1000, 1000, 250), (1009, 100, 1009)];
        for (width, height, expected) in cases.into_iter().chain([(64, 1, 8), (7, 1, 1)]) {
            assert_eq!(choose_width(width, width * height, 2), expected, "{width}x{height}");
        }
        assert_eq!(choose_width(64, 64, 1), 64);
    }
}
