//! The few operations that know about work-items. Every builtin is defined over these.

use passwright_core::keywords;
use passwright_ir::{Context, Function, Global, GlobalData, Inst, Type};

use crate::kernel::LOCAL;

/// The size and the alignment of one work-item's slot in [`Primitive::Exchange`].
pub const EXCHANGE_BYTES: u64 = 16;

keywords! {
    /// A function that has no body, because the launch gives it its meaning.
    ///
    /// The first five take a dimension, which is the constant 0, 1 or 2 at each call. In `workgroup`
    /// alone, the local id in dimension 3 is the linear one.
    pub enum Primitive {
        LocalId = "passwright.local_id",
        LocalSize = "passwright.local_size",
        GroupId = "passwright.group_id",
        NumGroups = "passwright.num_groups",
        GlobalOffset = "passwright.global_offset",
        WorkDim = "passwright.work_dim",
        /// Warps are consecutive runs of this many linear local ids.
        WarpSize = "passwright.warp_size",
        /// Waits for the whole group.
        Barrier = "passwright.barrier",
        /// Waits until each lane of a mask that exists and hasn't returned waits with the same
        /// mask, and gives the mask of those lanes.
        WarpBarrier = "passwright.warp_barrier",
        /// Waits until no lane of the warp can run. Those with the lowest rank then go on. Only
        /// `workgroup` adds this and the next, for itself.
        Step = "passwright.step",
        /// Lets the other work-items run. It is told whether the loop around it yields for the
        /// first time.
        Yield = "passwright.yield",
        /// The address of a slot for each work-item of the group, by linear local id. In `workgroup`
        /// there are twice as many, and then a warp's worth that may be read.
        Exchange = "passwright.exchange",
    }
}

impl Primitive {
    /// The type of the function.
    pub fn signature(self, cx: &Context) -> Type {
        match self {
            Self::LocalId | Self::LocalSize | Self::GroupId => {
                cx.function_type(Type::I64, &[Type::I32])
            }
            Self::NumGroups | Self::GlobalOffset => cx.function_type(Type::I64, &[Type::I32]),
            Self::WorkDim | Self::WarpSize => cx.function_type(Type::I32, &[]),
            Self::Barrier => cx.function_type(Type::VOID, &[]),
            Self::WarpBarrier => cx.function_type(Type::I64, &[Type::I64]),
            Self::Step => cx.function_type(Type::VOID, &[Type::I64]),
            Self::Yield => cx.function_type(Type::VOID, &[Type::I1]),
            Self::Exchange => cx.function_type(cx.pointer_type(LOCAL), &[]),
        }
    }

    /// The primitive that `global` declares.
    pub fn of(cx: &Context, global: Global) -> Option<Self> {
        Self::from_keyword(cx.global_name(global))
            .filter(|primitive| cx.global(global).value_type == primitive.signature(cx))
    }

    /// The primitive that `inst` calls.
    pub fn called_by(function: &Function, cx: &Context, inst: Inst) -> Option<Self> {
        Self::of(cx, function.call(cx, inst)?.direct_callee()?)
    }

    /// The declaration, which is added if the module has none.
    pub fn declare(self, cx: &mut Context) -> Global {
        let data = GlobalData::function(self.signature(cx));
        cx.find_global(self.keyword())
            .or_else(|| cx.add_global(self.keyword(), data))
            .expect("a name is either taken or free")
    }

    /// Whether work-items wait for each other here.
    pub fn is_barrier(self) -> bool {
        matches!(self, Self::Barrier | Self::WarpBarrier | Self::Step | Self::Yield)
    }
}
