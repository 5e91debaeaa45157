//! The operations that only a launch gives a meaning to.

/// An operation that a launch gives its meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Primitive {
    /// Gives an integer. An argument, if there is one, is the dimension: the constant 0, 1 or 2.
    Query(Query),
    /// Waits for the whole group, which must be at the same call. An argument, if there is one, is
    /// OpenCL's flags: it orders local memory with bit 0, and global memory with bit 1.
    Barrier,
    /// Takes a mask of lanes, waits for those that haven't returned, and gives their mask. Flags
    /// may follow, as for a barrier.
    WarpBarrier,
    /// Takes whether the lane that a shuffle reads has a part in it, and gives zero. If it has none,
    /// it is a fault to use what is computed from that zero.
    RequireLane,
    /// Starts a copy that the whole group makes. It takes the destination and the source, the
    /// stride of each, the number and the size of the elements, and an event or zero. It gives the
    /// event.
    StartCopy,
    /// Takes a number of events and their address, and waits for their copies.
    WaitForCopies,
    /// Gives the address of memory that the group shares, with this many bytes for each work-item.
    /// Accesses to it are not checked for races.
    Scratch(u8),
}

/// What a work-item can ask about its [`Launch`](crate::threads::Launch).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Query {
    /// Its id in its group.
    LocalId,
    /// The id of its group.
    GroupId,
    /// The size of a group.
    GroupSize,
    /// The number of groups.
    GroupCount,
    /// The global offset.
    Offset,
    /// The number of dimensions.
    Dimensions,
    /// The size of a warp.
    WarpSize,
}
