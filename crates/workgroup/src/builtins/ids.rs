//! Where a work-item is in its group, its warp and the launch.

use passwright_core::{Flags, IntOp};
use passwright_ir::Op;

use super::checked::Purpose;
use super::emit::{Code, I32, U64, Val};
use crate::Primitive::{self, GlobalOffset, GroupId, LocalId, LocalSize, NumGroups};

/// No launch has 2^63 work-items.
const NO_WRAP: Flags = Flags::NUW.union(Flags::NSW);

/// `a * b + c`, for numbers that count work-items.
pub(super) fn index<'a>(a: Val<'a>, b: Val<'a>, c: Val<'a>) -> Val<'a> {
    product(a, b).binary(Op::Int(IntOp::Add), NO_WRAP, c)
}

fn product<'a>(a: Val<'a>, b: Val<'a>) -> Val<'a> {
    a.binary(Op::Int(IntOp::Mul), NO_WRAP, b)
}

impl<'a> Code<'a> {
    pub(super) fn query(&'a self, primitive: Primitive, dimension: i64) -> Val<'a> {
        self.primitive(primitive, &[self.int(I32, dimension)]).unsigned()
    }

    pub(super) fn global_size(&'a self, dimension: i64) -> Val<'a> {
        product(self.query(NumGroups, dimension), self.query(LocalSize, dimension))
    }

    /// The global id without the launch's offset.
    pub(super) fn launch_id(&'a self, dimension: i64) -> Val<'a> {
        let [group, size, id] = [GroupId, LocalSize, LocalId].map(|of| self.query(of, dimension));
        index(group, size, id)
    }

    pub(super) fn global_id(&'a self, dimension: i64) -> Val<'a> {
        self.launch_id(dimension) + self.query(GlobalOffset, dimension)
    }

    /// The linear local id of the work-item at `x`, `y` and `z`.
    pub(super) fn linear(&'a self, [x, y, z]: [Val<'a>; 3]) -> Val<'a> {
        index(index(z, self.query(LocalSize, 1), y), self.query(LocalSize, 0), x)
    }

    pub(super) fn linear_id(&'a self) -> Val<'a> {
        match self.purpose {
            Purpose::Conversion => self.query(LocalId, 3),
            Purpose::Interpretation => self.linear([0, 1, 2].map(|axis| self.query(LocalId, axis))),
        }
    }

    /// The number of work-items in a group.
    pub(super) fn group_size(&'a self) -> Val<'a> {
        let [x, y, z] = [0, 1, 2].map(|dimension| self.query(LocalSize, dimension));
        product(product(x, y), z)
    }

    pub(super) fn warp_size(&'a self) -> Val<'a> {
        self.primitive(Primitive::WarpSize, &[]).unsigned().to(U64)
    }

    pub(super) fn lane_id(&'a self) -> Val<'a> {
        self.linear_id() % self.warp_size()
    }

    pub(super) fn warp_id(&'a self) -> Val<'a> {
        self.linear_id() / self.warp_size()
    }

    pub(super) fn warp_count(&'a self) -> Val<'a> {
        (self.group_size() - 1) / self.warp_size() + 1
    }

    pub(super) fn barrier(&'a self) -> Val<'a> {
        self.primitive(Primitive::Barrier, &[])
    }

    /// Waits for the lanes of `mask`, and gives those that came.
    pub(super) fn warp_barrier(&'a self, mask: Val<'a>) -> Val<'a> {
        self.require(mask.ty.lanes == 1);
        self.primitive(Primitive::WarpBarrier, &[mask.unsigned().to(U64)]).unsigned()
    }
}
