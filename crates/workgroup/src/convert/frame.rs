//! Finds memory for local variables, private slots and stored values.
//!
//! What has a known size goes on the stack, up to a limit, and the rest into one block from
//! `malloc`. Both last for one call, so each calling thread has its own.

use passwright_core::{Diagnostic, Flags, IntPredicate};
use passwright_ir::{
    Align, Alloca, Block, Builder, CastOp, Context, InsertPoint, Inst, Op, Type, Value,
};

use super::{LocalSize, Runtime};

/// The most bytes of areas on the stack.
const STACK: u64 = 1 << 20;
/// The most bytes for the group, and for each work-item.
const LARGEST: u64 = 1 << 40;
/// Arrays start at a cache line, so that no vector access straddles two.
const LINE: u64 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Copies {
    One,
    PerItem,
}

/// Memory that `slot` stands for until it is placed.
#[derive(Clone, Copy)]
pub(super) struct Area {
    pub slot: Inst,
    /// One copy, padded so that the next is aligned.
    pub ty: Type,
    pub copies: Copies,
    pub bytes: u64,
    /// The bytes after the last copy that may be read.
    pub spare: u64,
    pub align: u64,
}

impl Area {
    pub fn new(cx: &Context, slot: Inst, ty: Type, align: Option<Align>, copies: Copies) -> Self {
        let (size, own) =
            cx.type_layout(ty).map_or((u64::MAX, None), |it| (it.alloc_size, Some(it.align)));
        let align = align.max(own).map_or(1, Align::bytes);
        let bytes = size.checked_next_multiple_of(align).unwrap_or(u64::MAX);
        let ty = if bytes == size { ty } else { cx.array_type(Type::I8, bytes) };
        let is_array = copies == Copies::PerItem || bytes >= LINE;
        Self {
            slot,
            ty,
            copies,
            bytes,
            spare: 0,
            align: if is_array { align.max(LINE) } else { align },
        }
    }

    /// This area with a copy for each of `lanes`.
    pub fn for_lanes(self, cx: &Context, lanes: u32) -> Self {
        Self::new(
            cx,
            self.slot,
            cx.array_type(self.ty, lanes.into()),
            Align::new(self.align),
            self.copies,
        )
    }
}

/// Gives each area its memory. `build` is at the end of a block after the entry, and goes on in
/// another if `malloc` is needed; should that fail, control goes to `failure`. Gives what to free.
pub(super) fn place(
    build: &mut Builder<'_>,
    runtime: &Runtime,
    areas: &[Area],
    (size, items): (Option<LocalSize>, Value),
    failure: Block,
) -> Result<Option<Inst>, Diagnostic> {
    let (cx, entry) = (build.cx, build.function.entry());
    let (mut stack, mut totals, mut heap) = (0, [0u64; 2], Vec::new());
    for area in areas.iter().filter(|area| !build.function.is_erased(area.slot)).collect::<Vec<_>>()
    {
        let total = &mut totals[area.copies as usize];
        *total = total.saturating_add(area.bytes);
        if *total > LARGEST {
            let message = format!("the kernel's variables are over the limit of {LARGEST} bytes");
            return Err(Diagnostic::new(build.function.inst(area.slot).position, message));
        }
        let count = if area.copies == Copies::One { Some(1) } else { size.map(LocalSize::items) };
        let count = count.map(|count| count + area.spare.div_ceil(area.bytes.max(1)));
        match count.filter(|count| stack + count * area.bytes + area.align <= STACK) {
            Some(count) => {
                stack += count * area.bytes + area.align;
                let ty = if area.copies == Copies::One {
                    area.ty
                } else {
                    cx.array_type(area.ty, count)
                };
                let alloca = Alloca::new(ty, Align::new(area.align));
                build.function.edit_inst(area.slot, |data| data.op = Op::Alloca(alloca));
                build.function.move_inst(area.slot, InsertPoint::Start(entry));
            }
            None => heap.push(area),
        }
    }
    let Some(align) = heap.iter().map(|area| area.align).max() else { return Ok(None) };

    let int = |number: u64| Value::from(cx.int(Type::I64, number as i64));
    let (mut end, mut offsets) = (int(0), Vec::new());
    for area in &heap {
        offsets.push(end);
        let bytes =
            build.mul(if area.copies == Copies::One { int(1) } else { items }, int(area.bytes));
        // The gap keeps arrays whose size is a power of two out of each other's cache sets.
        let padded = build.add(bytes, int(align + area.spare));
        let rounded = build.and(padded, int(align.wrapping_neg()));
        end = build.add(end, rounded).into();
    }
    let bytes = build.add(end, int(align));
    let block = build.call(runtime.malloc, &[bytes.into()]);
    let has_failed = build.icmp(IntPredicate::Eq, block, cx.zero(Type::PTR));
    let allocated = build.function.add_block();
    build.branch(has_failed, failure, allocated);

    let address = build.switch_to(allocated).cast(CastOp::PtrToInt, block, Type::I64);
    let negated = build.sub(int(0), address);
    let skip = build.and(negated, int(align - 1));
    let base = build.with(Flags::INBOUNDS).gep(Type::I8, block, &[skip.into()]);
    for (area, offset) in heap.into_iter().zip(offsets) {
        let address = build.with(Flags::INBOUNDS).gep(Type::I8, base, &[offset]);
        let name = build.function.name(area.slot).to_vec();
        build.function.replace_inst(area.slot, address);
        build.function.set_name(address, name);
    }
    Ok(Some(block))
}
