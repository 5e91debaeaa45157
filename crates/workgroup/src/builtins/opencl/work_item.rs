//! Ids, sizes, barriers, fences, and the collectives of sub-groups and work-groups.

use passwright_ir::Ordering;

use crate::Primitive::{GlobalOffset, GroupId, LocalId, LocalSize, NumGroups, WorkDim};
use crate::builtins::checked::Checked;
use crate::builtins::collective::{Collective, Combine, Span};
use crate::builtins::emit::{Code, I32, U32, U64, Val};
use crate::builtins::ids::index;
use crate::builtins::table::{Row, rows};

pub(super) const ROWS: &[Row] = rows! { code;
    "get_work_dim" () => code.primitive(WorkDim, &[]);
    "get_local_id" (d: Int) => along(d, 0, |d| code.query(LocalId, d));
    "get_local_size get_enqueued_local_size" (d: Int) => along(d, 1, |d| code.query(LocalSize, d));
    "get_group_id" (d: Int) => along(d, 0, |d| code.query(GroupId, d));
    "get_num_groups" (d: Int) => along(d, 1, |d| code.query(NumGroups, d));
    "get_global_offset" (d: Int) => along(d, 0, |d| code.query(GlobalOffset, d));
    "get_global_id" (d: Int) => along(d, 0, |d| code.global_id(d));
    "get_global_size" (d: Int) => along(d, 1, |d| code.global_size(d));
    "get_local_linear_id" () => code.linear_id();
    "get_global_linear_id" () => {
        let row = index(code.launch_id(2), code.global_size(1), code.launch_id(1));
        index(row, code.global_size(0), code.launch_id(0))
    };

    "get_max_sub_group_size" () => code.warp_size().to(U32);
    "get_sub_group_size" () => {
        (code.group_size() - code.warp_id() * code.warp_size()).min(code.warp_size()).to(U32)
    };
    "get_num_sub_groups get_enqueued_num_sub_groups" () => code.warp_count().to(U32);
    "get_sub_group_id" () => code.warp_id().to(U32);
    "get_sub_group_local_id" () => code.lane_id().to(U32);

    "barrier work_group_barrier" (flags: Int) => barrier(flags);
    "work_group_barrier" (flags: Int, _scope: Int) => barrier(flags);
    "sub_group_barrier" (flags: Int) => sub_group_barrier(flags);
    "sub_group_barrier" (flags: Int, _scope: Int) => sub_group_barrier(flags);
    "mem_fence" (_flags: Int) => code.fence(Ordering::AcqRel);
    "read_mem_fence" (_flags: Int) => code.fence(Ordering::Acquire);
    "write_mem_fence" (_flags: Int) => code.fence(Ordering::Release);
    "atomic_work_item_fence" (_flags: Int, order: Int, _scope: Int) => {
        match super::atomic::ordering(order) {
            Ordering::Monotonic => code.nothing(),
            ordering => code.fence(ordering),
        }
    };

    "work_group_all" (x: Int) => (!Collective::group(code).any(x.eq(0))).to(I32);
    "work_group_any" (x: Int) => Collective::group(code).any(x.ne(0)).to(I32);
    "work_group_broadcast" (x: Number, i: Int) => Collective::group(code).read(x, i);
    "work_group_broadcast" (x: Number, i: Int, j: Int) => {
        Collective::group(code).read(x, code.linear([i, j, i.like(0)]))
    };
    "work_group_broadcast" (x: Number, i: Int, j: Int, k: Int) => {
        Collective::group(code).read(x, code.linear([i, j, k]))
    };
    "sub_group_all" (x: Int) => (!Collective::warp(code).any(x.eq(0))).to(I32);
    "sub_group_any" (x: Int) => Collective::warp(code).any(x.ne(0)).to(I32);
    "sub_group_broadcast sub_group_shuffle intel_sub_group_shuffle" (x: Number, lane: Int) => {
        Collective::warp(code).read(x, lane)
    };
    "sub_group_shuffle_xor intel_sub_group_shuffle_xor" (x: Number, mask: Int) => {
        Collective::warp(code).read(x, code.lane_id() ^ mask.to(U64))
    };
    "sub_group_shuffle_up" (x: Number, by: Int) => Collective::warp(code).read(x, code.lane_id() - by.to(U64));
    "sub_group_shuffle_down" (x: Number, by: Int) => Collective::warp(code).read(x, code.lane_id() + by.to(U64));
};

/// What `query` gives for `dimension`, or `beyond` after the third.
fn along<'a>(dimension: Val<'a>, beyond: i64, query: impl Fn(i64) -> Val<'a>) -> Val<'a> {
    let beyond = dimension.code.int(U64, beyond);
    match dimension.constant() {
        Some(known @ 0..3) => query(known as i64),
        Some(_) => beyond,
        None => (0..3).fold(beyond, |other, known| dimension.eq(known).pick(query(known), other)),
    }
}

fn barrier(flags: Val<'_>) -> Val<'_> {
    let code = flags.code;
    code.checked(Checked::Barrier, code.nothing().ty, &[flags]).unwrap_or_else(|| code.barrier())
}

fn sub_group_barrier(flags: Val<'_>) -> Val<'_> {
    let (code, all) = (flags.code, flags.code.int(U64, -1));
    code.checked(Checked::WarpBarrier, U64, &[all, flags])
        .unwrap_or_else(|| code.warp_barrier(all));
    code.nothing()
}

/// `{sub,work}_group_{reduce,scan_inclusive,scan_exclusive}_OPERATION`
pub(super) fn collective<'a>(code: &'a Code<'a>, name: &str, args: &[Val<'a>]) -> Option<Val<'a>> {
    let (scope, rest) = name.split_once("_group_")?;
    let (span, operation) = rest.rsplit_once('_')?;
    let span = match span {
        "reduce" => Span::All,
        "scan_inclusive" => Span::UpToMe,
        "scan_exclusive" => Span::BeforeMe,
        _ => return None,
    };
    let (how, &[value]) = (Combine::named(operation)?, args) else { return None };
    let lanes = match scope {
        "sub" => Collective::warp(code),
        "work" => Collective::group(code),
        _ => return None,
    };
    Some(lanes.combine(value, how, span))
}
