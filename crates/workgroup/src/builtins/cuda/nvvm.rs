//! The `llvm.nvvm.*` intrinsics, after LLVM's NVPTX guide and NVIDIA's PTX manual.

use passwright_core::Flags;
use passwright_ir::{CastOp, Op, Ordering, RmwOp};

use super::arithmetic::Modifiers;
use super::libdevice::{convert, permute};
use crate::Primitive::{GroupId, LocalId, LocalSize, NumGroups};
use crate::builtins::collective::{Collective, Combine, Span, count_in_group};
use crate::builtins::emit::{Code, I32, U32, Val};
use crate::builtins::opencl::atomic;
use crate::builtins::refusal::Refusal;
use crate::builtins::table::{Row, Table, rows};

pub(super) static TABLE: Table = Table::new(&[ROWS]);

const ROWS: &[Row] = rows! { code;
    "read.ptx.sreg.warpsize" () => code.warp_size().to(U32);
    "read.ptx.sreg.laneid" () => code.lane_id().to(U32);
    "read.ptx.sreg.warpid" () => code.warp_id().to(U32);
    "read.ptx.sreg.nwarpid" () => code.warp_count().to(U32);
    "read.ptx.sreg.lanemask.eq" () => own_bit(code);
    "read.ptx.sreg.lanemask.lt" () => own_bit(code) - 1;
    "read.ptx.sreg.lanemask.le" () => own_bit(code) * 2 - 1;
    "read.ptx.sreg.lanemask.ge" () => -own_bit(code);
    "read.ptx.sreg.lanemask.gt" () => own_bit(code) * -2;

    "barrier0" () => code.barrier();
    "barrier.cta.sync.aligned.all barrier.cta.sync.all bar.sync barrier.sync barrier.n" (_id: Int) => code.barrier();
    "barrier0.popc" (x: Int) => count_in_group(x.ne(0));
    "barrier0.or" (x: Int) => count_in_group(x.ne(0)).ne(0).to(U32);
    "barrier0.and" (x: Int) => count_in_group(x.eq(0)).eq(0).to(U32);
    "barrier.cta.red.popc.aligned.all barrier.cta.red.popc.all" (_id: Int, x: Int) => count_in_group(x);
    "barrier.cta.red.or.aligned.all barrier.cta.red.or.all" (_id: Int, x: Int) => count_in_group(x).ne(0);
    "barrier.cta.red.and.aligned.all barrier.cta.red.and.all" (_id: Int, x: Int) => count_in_group(!x).eq(0);
    "barrier.cta.sync.aligned.count barrier.cta.sync.count barrier.sync.cnt" (_id: Int, _count: Int) => {
        code.refuse(Refusal::Because("barriers for a part of a block are not supported"))
    };
    "bar.warp.sync" (mask: Int) => {
        code.warp_barrier(mask);
        code.nothing()
    };
    "membar.cta" () => code.fence(Ordering::AcqRel);
    "membar.gl membar.sys" () => code.fence(Ordering::SeqCst);
    "nanosleep" (_time: Int) => code.nothing();
    "activemask" () => {
        code.refuse(Refusal::Because("threads don't run in lockstep on a CPU, so state the mask"))
    };

    "shfl.sync.idx shfl.sync.up shfl.sync.down shfl.sync.bfly" (mask: Int, x: Number, by: Int, limits: Int) => {
        shuffle(code.name.get(), mask, x, by, limits)
    };
    "shfl.idx shfl.up shfl.down shfl.bfly" (x: Number, by: Int, limits: Int) => {
        shuffle(code.name.get(), code.int(U32, -1), x, by, limits)
    };
    "vote.ballot.sync" (mask: Int, x: Int) => Collective::lanes(mask).ballot(x, U32);
    "vote.any.sync" (mask: Int, x: Int) => Collective::lanes(mask).any(x);
    "vote.all.sync" (mask: Int, x: Int) => !Collective::lanes(mask).any(!x);
    "vote.uni.sync" (mask: Int, x: Int) => Collective::lanes(mask).combine(x.to(U32) + 1, Combine::Or, Span::All).ne(3);
    "vote.ballot" (x: Int) => Collective::warp(code).ballot(x, U32);
    "vote.any" (x: Int) => Collective::warp(code).any(x);
    "vote.all" (x: Int) => !Collective::warp(code).any(!x);
    "match.any.sync" (mask: Int, x: Int) => Collective::lanes(mask).matching(x).0.to(U32);
    "match.all.sync.i32p match.all.sync.i64p" (mask: Int, x: Int) => {
        let (same, all) = Collective::lanes(mask).matching(x);
        code.members(&[same.eq(all).pick(all.to(U32), 0), same.eq(all)])
    };
    "redux.sync.add" (x: Int, mask: Int) => reduce(x, mask, Combine::Add);
    "redux.sync.min" (x: Int, mask: Int) => reduce(x, mask, Combine::Min);
    "redux.sync.max" (x: Int, mask: Int) => reduce(x, mask, Combine::Max);
    "redux.sync.umin" (x: Int, mask: Int) => reduce(x.unsigned(), mask, Combine::Min);
    "redux.sync.umax" (x: Int, mask: Int) => reduce(x.unsigned(), mask, Combine::Max);
    "redux.sync.and" (x: Int, mask: Int) => reduce(x, mask, Combine::And);
    "redux.sync.or" (x: Int, mask: Int) => reduce(x, mask, Combine::Or);
    "redux.sync.xor" (x: Int, mask: Int) => reduce(x, mask, Combine::Xor);

    "prmt" (low: Int, high: Int, selectors: Int) => permute(low, high, selectors);
    "ldg.global.i ldg.global.f ldu.global.i ldu.global.f" (pointer: Pointer, _align: Int) => pointer.load(code.result);
    "atomic.load.inc.32 atomic.inc.gen.i.cta atomic.inc.gen.i.sys" (pointer: Pointer, limit: Int) => {
        pointer.update(RmwOp::UIncWrap, limit, Ordering::Monotonic)
    };
    "atomic.load.dec.32 atomic.dec.gen.i.cta atomic.dec.gen.i.sys" (pointer: Pointer, limit: Int) => {
        pointer.update(RmwOp::UDecWrap, limit, Ordering::Monotonic)
    };
    "atomic.cas.gen.i.cta atomic.cas.gen.i.sys" (pointer: Pointer, expected: Int, new: Int) => {
        pointer.exchange_if(expected, new, Ordering::Monotonic).0
    };
};

/// Emits `llvm.nvvm.NAME`.
pub(super) fn expand<'a>(code: &'a Code<'a>, name: &str, args: &[Val<'a>]) -> Option<Val<'a>> {
    let mut name = name;
    while let Some((start, _)) = name.rsplit_once('.').filter(|(_, last)| is_type(last)) {
        name = start;
    }
    TABLE.expand(code, name, args).or_else(|| {
        match (&name.split('.').collect::<Vec<_>>()[..], args) {
            (&["read", "ptx", "sreg", register, axis], []) => coordinate(code, register, axis),
            (&["atomic", operation, "gen", _, "cta" | "sys"], &[pointer, value]) => Some(
                pointer.update(atomic::operation(operation, value.ty)?, value, Ordering::Monotonic),
            ),
            (&[name, ref modifiers @ ..], _) => arithmetic(code, name, modifiers, args),
            _ => None,
        }
    })
}

/// The special register `name`, such as `laneid`, `tid.x` or `lanemask.lt`.
pub(super) fn special_register<'a>(code: &'a Code<'a>, name: &str) -> Option<Val<'a>> {
    let whole = || TABLE.expand(code, &format!("read.ptx.sreg.{name}"), &[]);
    name.split_once('.').and_then(|(name, axis)| coordinate(code, name, axis)).or_else(whole)
}

/// The intrinsics that stand for one instruction, such as `add.rz.ftz.f` and `f2ui.rn`.
fn arithmetic<'a>(
    code: &'a Code<'a>,
    name: &str,
    modifiers: &[&str],
    args: &[Val<'a>],
) -> Option<Val<'a>> {
    let is_type = |word: &str| ["f", "d", "f16x2"].contains(&word);
    let words: Vec<&str> = modifiers.iter().copied().filter(|word| !is_type(word)).collect();
    let modifiers = Modifiers::parse(&words)?;
    let is_number = |name| ["i", "ui", "ll", "ull", "f", "d"].contains(&name);
    match (name.split_once('2'), args) {
        (Some((from, to)), &[x]) if is_number(from) && is_number(to) => {
            Some(convert(modifiers, from, x, to))
        }
        _ => modifiers.compute(name, code.result.into(), args),
    }
}

/// Whether `word` is the suffix of an overload, such as `i32`, `v4f32` or `p0`.
fn is_type(word: &str) -> bool {
    word.starts_with(['i', 'f', 'p', 'v'])
        && word.ends_with(|last: char| last.is_ascii_digit())
        && word.bytes().all(|byte| byte.is_ascii_digit() || b"ifpv".contains(&byte))
}

fn coordinate<'a>(code: &'a Code<'a>, register: &str, axis: &str) -> Option<Val<'a>> {
    let primitive = match register {
        "tid" => LocalId,
        "ntid" => LocalSize,
        "ctaid" => GroupId,
        "nctaid" => NumGroups,
        _ => return None,
    };
    let dimension = ["x", "y", "z"].iter().position(|&name| name == axis)?;
    let wide = code.query(primitive, dimension as i64);
    // CUDA's limits keep all of these below 2^31.
    Some(code.flagged(Op::Cast(CastOp::Trunc), Flags::NUW | Flags::NSW, I32, &[wide]))
}

fn own_bit<'a>(code: &'a Code<'a>) -> Val<'a> {
    code.int(U32, 1) << code.lane_id().to(U32)
}

fn reduce<'a>(x: Val<'a>, mask: Val<'a>, how: Combine) -> Val<'a> {
    Collective::lanes(mask).combine(x, how, Span::All)
}

/// `shfl`, whose `name` ends in its mode. `limits` packs the lane bits that choose a segment of the
/// warp and the last lane that may be read in it.
pub(super) fn shuffle<'a>(
    name: &str,
    mask: Val<'a>,
    x: Val<'a>,
    by: Val<'a>,
    limits: Val<'a>,
) -> Val<'a> {
    let lanes = Collective::lanes(mask);
    let (lane, by, segment) = (lanes.me.to(I32), by & 31, (limits >> 8) & 31);
    let bound = (lane & segment) | (limits & 31 & !segment);
    let mode = name.rsplit('.').next();
    let source = match mode {
        Some("up") => lane - by,
        Some("down") => lane + by,
        Some("bfly") => lane ^ by,
        _ => (lane & segment) | (by & !segment),
    };
    let in_range = if mode == Some("up") { source.ge(bound) } else { source.le(bound) };
    lanes.read(x, in_range.pick(source, lane))
}
