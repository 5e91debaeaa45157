//! The shape of a launch.

use std::fmt;

use crate::stop::Stop;

/// How many groups run, how large they are, and which rules they follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Launch {
    /// The number of groups along x, y and z.
    pub groups: [u32; 3],
    /// The number of work-items in a group along x, y and z.
    pub group_size: [u32; 3],
    /// OpenCL's global offset.
    pub offset: [u64; 3],
    /// OpenCL's work dimension, from 1 to 3.
    pub dimensions: u32,
    /// The bytes of CUDA's dynamic shared memory.
    pub shared_bytes: u64,
    /// The work-items in a warp, from 1 to 64. Warps are runs of the linear local id, x fastest.
    pub warp_size: u32,
    /// Whether a work-item may return while others wait at a barrier, as in CUDA. If not, as in
    /// OpenCL, that barrier is divergent.
    pub allows_early_return: bool,
    /// Whether a data race stops the run.
    pub finds_races: bool,
    /// Whether volatile accesses to local memory order the lanes of a warp, as on GPUs that run a
    /// warp in step and in a work-group function. If not, code that counts on that has a data race.
    /// LLVM IR runs in step either way, and PTX never does.
    pub warps_in_step: bool,
    /// Whether a launch of LLVM IR goes on after any undefined behaviour, if its interpreter has
    /// been told to keep going. A racing access is made, a divergent barrier opens, and any other
    /// instruction at fault does nothing and gives zero.
    pub recovers: bool,
    /// Whether it is a fault for LLVM IR to store a number in global memory that is uninitialised
    /// in every lane. An optimiser makes such stores out of copies of padding.
    pub finds_uninitialised_stores: bool,
}

impl Launch {
    /// The most work-items in one group.
    pub(crate) const LARGEST_GROUP: u64 = 1 << 16;
    /// The most groups in one launch.
    pub(crate) const MOST_GROUPS: u64 = u32::MAX as u64;

    /// A launch with OpenCL's rules and warps of 32. Missing dimensions are 1.
    pub fn new(groups: &[u32], group_size: &[u32]) -> Self {
        let padded = |sizes: &[u32]| std::array::from_fn(|axis| *sizes.get(axis).unwrap_or(&1));
        Self {
            groups: padded(groups),
            group_size: padded(group_size),
            offset: [0; 3],
            dimensions: groups.len().max(group_size.len()).max(1) as u32,
            shared_bytes: 0,
            warp_size: 32,
            allows_early_return: false,
            finds_races: true,
            warps_in_step: false,
            recovers: false,
            finds_uninitialised_stores: false,
        }
    }

    /// The number of groups.
    pub fn group_count(&self) -> u64 {
        volume(self.groups)
    }

    /// The number of work-items in a group.
    pub fn items_per_group(&self) -> u64 {
        volume(self.group_size)
    }

    /// Says why this can't be run, if it can't.
    pub fn validate(&self) -> Result<(), Stop> {
        let refuse = |why: String| Err(Stop::BadLaunch(why));
        let is_used = |axis: usize| {
            self.groups[axis] > 1 || self.group_size[axis] > 1 || self.offset[axis] > 0
        };
        if self.group_count() == 0 || self.items_per_group() == 0 {
            refuse("a size is zero".into())
        } else if self.items_per_group() > Self::LARGEST_GROUP {
            refuse(format!("a group may have at most {} work-items", Self::LARGEST_GROUP))
        } else if self.group_count() > Self::MOST_GROUPS {
            refuse(format!("a launch may have at most {} groups", Self::MOST_GROUPS))
        } else if !(1..=3).contains(&self.dimensions) {
            refuse("a launch has 1, 2 or 3 dimensions".into())
        } else if (self.dimensions as usize..3).any(is_used) {
            refuse(format!("the sizes or offsets need over {} dimensions", self.dimensions))
        } else if !(1..=64).contains(&self.warp_size) {
            refuse("a warp has from 1 to 64 lanes".into())
        } else {
            Ok(())
        }
    }

    /// The work-item with these linear ids.
    pub(crate) fn item(&self, group: u32, thread: u32) -> WorkItem {
        let split = |id: u32, [x, y, _]: [u32; 3]| [id % x, id / x % y, id / x / y];
        WorkItem { group: split(group, self.groups), local: split(thread, self.group_size) }
    }
}

fn volume(sizes: [u32; 3]) -> u64 {
    sizes.iter().fold(1, |volume: u64, &size| volume.saturating_mul(size.into()))
}

/// One thread of a launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WorkItem {
    /// The id of its group.
    pub group: [u32; 3],
    /// Its id in the group.
    pub local: [u32; 3],
}

impl fmt::Display for WorkItem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([x, y, z], [gx, gy, gz]) = (self.local, self.group);
        write!(f, "work-item ({x}, {y}, {z}) of group ({gx}, {gy}, {gz})")
    }
}
