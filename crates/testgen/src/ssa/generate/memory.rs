//! Statements that make objects, compute addresses and access memory, always within bounds.

use passwright_core::{Flags, IntPredicate};
use passwright_ir::{
    Access, Align, AttachmentKind, CastOp, Inst, Metadata, NodeData, Op, Ordering, RmwOp, Type,
    TypeData, Value,
};

use super::body::{Pointee, Pointer};
use super::{Body, Feature};

/// Adds an alloca, which most often gets a first value at once.
pub(super) fn alloca(body: &mut Body<'_>) {
    let element = body.any_type();
    let ty = if body.dice.chance(12) { body.cx.array_type(element, 4) } else { element };
    let counted = ty != element && body.dice.chance(30);
    let inst = body.build().alloca(if counted { element } else { ty });
    if counted {
        body.function.push_operand(inst, body.int(Type::I32, 4));
    }
    let layout = body.cx.type_layout(element).expect("generated types have a size");
    let (address, align) = (inst.into(), layout.preferred_align);
    let pointer = (address, Pointee { ty, align, writable: true });
    body.suspect = false;
    body.define_entry(address, Some(pointer.1));
    if body.dice.chance(15 * body.around.weights[Feature::Lifetimes].min(4)) {
        body.marked.push(pointer);
        marker(body, "start", address);
    }
    initialise(body, pointer);
}

fn initialise(body: &mut Body<'_>, (address, pointee): Pointer) {
    if !body.dice.chance(4 * body.around.weights[Feature::Undef]) {
        let value = body.defined_value(pointee.ty);
        body.build().store_aligned(value, address, pointee.align);
    }
}

pub(super) fn marker(body: &mut Body<'_>, which: &str, address: Value) {
    body.build().intrinsic(&format!("llvm.lifetime.{which}.p0"), Type::VOID, &[address]);
}

pub(super) fn new_lifetime(body: &mut Body<'_>) {
    let marked = body.marked.clone();
    let entry = body.recent(|entry| marked.iter().any(|&(address, _)| address == entry.value));
    match entry.and_then(|entry| Some((entry.value, entry.pointee?))) {
        Some(pointer) if body.dice.chance(70) => {
            marker(body, "end", pointer.0);
            marker(body, "start", pointer.0);
            initialise(body, pointer);
        }
        _ => alloca(body),
    }
}

/// A pointer to something that is `wanted`, or else to something that is at least writable.
fn pointer(body: &mut Body<'_>, wanted: impl Fn(Pointee) -> bool) -> Pointer {
    let all = body.scope.iter().filter_map(|entry| Some((entry.value, entry.pointee?)));
    let mut choices: Vec<_> = all.clone().filter(|&(_, pointee)| wanted(pointee)).collect();
    // The buffers are in every function, so they would crowd out what the recipe asks for.
    if choices.iter().any(|(address, _)| !body.buffers.contains(address)) && body.dice.chance(75) {
        choices.retain(|(address, _)| !body.buffers.contains(address));
    }
    if choices.is_empty() {
        choices.extend(all.filter(|(address, _)| body.buffers.contains(address)));
    }
    body.dice.pick(&choices)
}

pub(super) fn any_pointer(body: &mut Body<'_>) -> Pointer {
    pointer(body, |_| true)
}

pub(super) fn size(body: &Body<'_>, ty: Type) -> u64 {
    body.cx.store_size(ty).expect("generated types have a size")
}

/// The address of an element of an array, or else the pointer itself.
pub(super) fn element(body: &mut Body<'_>, (base, pointee): Pointer) -> Pointer {
    let TypeData::Array(ty, len) = *body.cx.type_data(pointee.ty) else { return (base, pointee) };
    let index = if body.dice.chance(40) {
        let ty = body.integer_type();
        let (index, mask) = (body.defined_value(ty), body.int(ty, (1 << len.min(4).ilog2()) - 1));
        body.build().and(index, mask).into()
    } else {
        let index = body.dice.below(len as usize);
        body.int(Type::I32, index as i64)
    };
    let (flags, zero) = (gep_flags(body), body.int(Type::I32, 0));
    let address = body.build().with(flags).gep(pointee.ty, base, &[zero, index]);
    let stride = body.cx.alloc_size(ty).expect("generated types have a size");
    (address.into(), Pointee { ty, align: pointee.align.at_offset(stride), ..pointee })
}

fn gep_flags(body: &mut Body<'_>) -> Flags {
    body.dice.pick(&[Flags::empty(), Flags::INBOUNDS, Flags::INBOUNDS | Flags::NUW])
}

/// A view of some of the object's bytes as another type.
fn part(body: &mut Body<'_>, (base, pointee): Pointer) -> Pointer {
    let room = size(body, pointee.ty);
    // An integer that is read as a pointer has no provenance, and the other way round loses it.
    let ty = Some(body.any_type()).filter(|&ty| size(body, ty) <= room && ty != Type::PTR);
    let ty = ty.unwrap_or(Type::I8);
    let slack = room - size(body, ty);
    let offset = if body.dice.chance(50) { body.dice.below(slack as usize + 1) as u64 } else { 0 };
    let mut address = base;
    if offset > 0 || body.dice.chance(20) {
        let (flags, index) = (gep_flags(body), body.int(Type::I32, offset as i64));
        address = body.build().with(flags).gep(Type::I8, base, &[index]).into();
    }
    (address, Pointee { ty, align: pointee.align.at_offset(offset), ..pointee })
}

fn load_or_store(body: &mut Body<'_>, (address, pointee): Pointer, access: Access) {
    let access = access.with_align(Some(pointee.align));
    if pointee.writable && body.dice.chance(45) {
        let value = body.defined_value(pointee.ty);
        body.build().inst(Op::Store(access), Type::VOID, &[value, address]);
    } else {
        let load = body.build().inst(Op::Load(access), pointee.ty, &[address]);
        if body.has(Feature::Flags) {
            add_promise(body, load, pointee.ty);
        }
        body.define(load);
    }
}

fn add_promise(body: &mut Body<'_>, load: Inst, ty: Type) {
    let cx = body.cx;
    let (kind, bounds) = match cx.int_width(ty) {
        _ if body.dice.chance(30) => (AttachmentKind::NOUNDEF, &[][..]),
        Some(3..) => (AttachmentKind::RANGE, body.dice.pick(&[&[0, 3][..], &[1, 0], &[-2, 2]])),
        _ if ty == Type::PTR => (AttachmentKind::NONNULL, &[][..]),
        _ => return,
    };
    body.suspect |= kind != AttachmentKind::NOUNDEF;
    let node = NodeData::tuple(bounds.iter().map(|&bound| Metadata::Constant(cx.int(ty, bound))));
    body.function.set_attachment(cx, load, kind, Some(cx.node(node)));
}

pub(super) fn whole_access(body: &mut Body<'_>) {
    let object = any_pointer(body);
    let is_small = body.cx.member_count(object.1.ty).is_none_or(|members| members <= 4);
    let place = if is_small && body.dice.chance(10) { object } else { element(body, object) };
    load_or_store(body, place, Access::default());
}

pub(super) fn partial_access(body: &mut Body<'_>) {
    if !body.dice.chance(25) {
        let object = any_pointer(body);
        let place = part(body, object);
        return load_or_store(body, place, Access::default());
    }
    let ((to, target), (from, source)) = (pointer(body, |to| to.writable), any_pointer(body));
    let room = size(body, target.ty).min(size(body, source.ty)).min(32);
    let length = if body.dice.chance(50) { body.dice.below(room as usize) as u64 } else { room };
    let is_volatile = body.dice.chance(10);
    let (name, what) = match body.dice.below(3) {
        0 => ("llvm.memset.p0.i32", body.defined_value(Type::I8)),
        1 => ("llvm.memmove.p0.p0.i32", from),
        _ => ("llvm.memcpy.p0.p0.i32", from),
    };
    let arguments =
        [to, what, body.int(Type::I32, length as i64), body.int(Type::I1, is_volatile.into())];
    body.build().intrinsic(name, Type::VOID, &arguments);
}

pub(super) fn ordered_access(body: &mut Body<'_>) {
    let object = any_pointer(body);
    let place @ (address, pointee) = element(body, object);
    let can_be_atomic = matches!(body.cx.int_width(pointee.ty), Some(8 | 16 | 32 | 64));
    if !can_be_atomic || !body.dice.chance(40) {
        return load_or_store(body, place, Access::default().with_volatile(true));
    }
    let atomic = |ordering| Access::aligned(pointee.align).with_ordering(Some(ordering));
    let (access, failure) = (atomic(Ordering::SeqCst), Ordering::Monotonic);
    match body.dice.below(if pointee.writable { 6 } else { 3 }) {
        0 => load_or_store(body, place, atomic(Ordering::Unordered)),
        1 => load_or_store(body, place, access),
        2 => _ = body.build().inst(Op::Fence(access.with_align(None)), Type::VOID, &[]),
        3 | 4 => {
            let op = body.dice.pick(&[RmwOp::Add, RmwOp::Xchg, RmwOp::Or, RmwOp::UMax]);
            let operands = [address, body.defined_value(pointee.ty)];
            body.emit(|build| build.inst(Op::AtomicRmw(op, access), pointee.ty, &operands));
        }
        _ => {
            let (old, new) = (body.defined_value(pointee.ty), body.defined_value(pointee.ty));
            let op = Op::CmpXchg { access, failure, weak: false };
            let pair = body.build().compare_exchange(op, address, old, new);
            body.emit(|build| build.extract_value(pair, &[1]));
        }
    }
}

/// A pointer through which all that `pointee` allows can be done.
pub(super) fn pointer_like(body: &mut Body<'_>, pointee: Pointee) -> Option<Value> {
    let serves = |other: Pointee| {
        other.ty == pointee.ty && other.align >= pointee.align && other.writable >= pointee.writable
    };
    body.recent(|entry| entry.pointee.is_some_and(serves)).map(|entry| entry.value)
}

pub(super) fn address(body: &mut Body<'_>) {
    let object @ (address, pointee) = any_pointer(body);
    match body.dice.below(10) {
        0 | 1 => {
            let other = pointer_like(body, pointee).unwrap_or(address);
            let condition = body.defined_value(Type::I1);
            let either = body.build().select(condition, address, other);
            body.define_entry(either.into(), Some(pointee));
        }
        2 => {
            let (address, pointee) = element(body, object);
            body.define_entry(address, Some(pointee));
        }
        3 | 4 => {
            let escape = body.around.escape;
            body.build().call(escape, &[address]);
        }
        5 | 6 => {
            // Through memory and back, where the cell may be the object itself.
            let holds_pointer = |cell: Pointee| cell.ty == Type::PTR && cell.writable;
            let (cell, Pointee { align, .. }) = pointer(body, holds_pointer);
            body.build().store_aligned(address, cell, align);
            let again = body.build().load_aligned(Type::PTR, cell, align);
            body.define_entry(again.into(), Some(pointee));
        }
        7 | 8 => {
            let predicate = body.dice.pick(&[IntPredicate::Eq, IntPredicate::Ne]);
            let other = body.defined_value(Type::PTR);
            let equal = body.build().icmp(predicate, address, other);
            body.define(equal);
        }
        _ => {
            // Only the bits that the alignment fixes are the same wherever the object lies.
            let bits = body.build().cast(CastOp::PtrToInt, address, Type::I8);
            let mask = body.int(Type::I8, pointee.align.bytes().min(16) as i64 - 1);
            body.emit(|build| build.and(bits, mask));
        }
    }
}

/// What the pointer parameters point at.
pub(super) fn buffer(body: &Body<'_>) -> Pointee {
    let element = body.around.integers[0];
    let stride = body.cx.alloc_size(element).expect("an integer has a size");
    let ty = body.cx.array_type(element, (body.around.buffer_bytes / stride).min(8));
    Pointee { ty, align: Align::new(16).expect("16 is a power of two"), writable: true }
}
