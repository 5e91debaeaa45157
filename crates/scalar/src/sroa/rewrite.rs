//! Gives each piece that becomes a value a slot of its own, for `mem2reg` to promote.

use std::ops::Range;

use cranelift_entity::EntityRef;
use passwright_core::Remarks;
use passwright_ir::edit::erase_if_unused;
use passwright_ir::{Align, Builder, Context, Function, InsertPoint, Inst, Type, Value};
use smallvec::SmallVec;

use super::copies::Needs;
use super::debug;
use super::pieces::Pieces;
use super::slots::{Access, At, Slots, leaves};
use crate::bytes::{concatenate, extract, fill, size_of};
use crate::mem2reg::{Slot, promote};
use crate::place::{argument_align, offset_pointer, set_argument_align};

pub(super) fn apply(
    function: &mut Function,
    cx: &Context,
    slots: &Slots,
    pieces: &Pieces,
    needs: &Needs,
    remarks: &mut Remarks,
) {
    let first_new = function.inst_bound();
    let mut values = vec![None; pieces.all.len()];
    let accepted = || slots.all.iter().zip(&pieces.of_slot).filter(|(it, _)| it.refusal.is_none());
    for (slot, own) in accepted() {
        let stem = function.name(slot.alloca).to_vec();
        for number in own.clone() {
            let piece = &pieces.all[number];
            let Some(ty) = piece.ty.filter(|_| needs.value[piece.class]) else { continue };
            let alloca = Builder::new(function, cx, InsertPoint::Before(slot.alloca)).alloca(ty);
            if !stem.is_empty() {
                function
                    .set_name(alloca, [&stem, format!(".at{}", piece.start).as_bytes()].concat());
            }
            values[number] = Some(Slot { alloca, ty });
        }
        if own.is_empty() || needs.memory[own.clone()].contains(&false) {
            debug::describe_pieces(
                function,
                cx,
                slot,
                &pieces.all[own.clone()],
                &values[own.clone()],
            );
        }
    }

    let mut raw_reads = needs.is_raw.iter().copied();
    for &(inst, access) in &pieces.accesses {
        let build = Builder::new(function, cx, InsertPoint::Before(inst));
        let mut rewriter = Rewriter { build, cx, pieces, values: &values, memory: &needs.memory };
        if rewriter.access(inst, access, &mut raw_reads) == Original::Goes {
            function.erase(inst);
        }
    }
    for (slot, _) in accepted() {
        for &pointer in slot.pointers.iter().rev() {
            if !function.is_used(pointer) {
                function.erase(pointer);
            }
        }
        if function.is_erased(slot.alloca) {
            remarks.applied(function.inst(slot.alloca).position, "split the slot into values");
        }
    }

    let values: Vec<Slot> = values.into_iter().flatten().collect();
    if !values.is_empty() {
        promote(function, cx, &values);
    }
    for index in (first_new..function.inst_bound()).rev() {
        erase_if_unused(function, cx, Inst::new(index));
    }
}

/// What becomes of an access.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Original {
    Goes,
    Stays,
}

struct Rewriter<'a> {
    build: Builder<'a>,
    cx: &'a Context,
    pieces: &'a Pieces,
    values: &'a [Option<Slot>],
    memory: &'a [bool],
}

impl Rewriter<'_> {
    fn access(
        &mut self,
        inst: Inst,
        access: Access,
        raw_reads: &mut impl Iterator<Item = bool>,
    ) -> Original {
        let (cx, pieces) = (self.cx, self.pieces);
        let touched = match access {
            Access::Load(at, ty) => {
                let value = self.load(at, ty);
                self.build.function.replace_uses(inst, value);
                return Original::Goes;
            }
            Access::Store(at, ty) => {
                let covered = pieces.covering(at, size_of(cx, ty));
                if cx.is_aggregate(ty) {
                    self.make_undefined(covered.clone());
                }
                self.store(at, ty, self.build.function.operand(inst, 0));
                covered
            }
            Access::Fill { to, size, .. } => {
                let byte = self.build.function.operand(inst, 2);
                for slot in self.values[pieces.covering(to, size)].iter().flatten() {
                    let value = fill(&mut self.build, byte, slot.ty);
                    self.build.store(value, slot.alloca);
                }
                pieces.covering(to, size)
            }
            Access::Start(slot) => {
                self.make_undefined(pieces.of_slot[slot].clone());
                pieces.of_slot[slot].clone()
            }
            Access::End(slot) => pieces.of_slot[slot].clone(),
            Access::Copy { to, from, size } => return self.copy(inst, [to, from], size, raw_reads),
        };
        if self.memory[touched].contains(&true) { Original::Stays } else { Original::Goes }
    }

    fn make_undefined(&mut self, pieces: Range<usize>) {
        for slot in self.values[pieces].iter().flatten() {
            self.build.store(self.cx.undef(slot.ty), slot.alloca);
        }
    }

    fn read(&mut self, piece: usize) -> Value {
        let slot = self.values[piece].expect("a piece that is read has a value");
        self.build.load(slot.ty, slot.alloca).into()
    }

    fn load(&mut self, at: At, ty: Type) -> Value {
        let (cx, pieces) = (self.cx, self.pieces);
        let mut whole = Value::from(cx.poison(ty));
        for leaf in leaves(cx, ty).into_iter().flatten() {
            let mut member = Value::from(cx.poison(leaf.ty));
            for (lane, (at, unit)) in (0..).zip(pieces.units(cx, at.plus(leaf.offset), leaf.ty)) {
                let covered = pieces.covering(at, size_of(cx, unit));
                let parts: SmallVec<[Value; 4]> = covered.map(|piece| self.read(piece)).collect();
                let value = concatenate(&mut self.build, &parts, unit);
                member = match unit == leaf.ty {
                    true => value,
                    false => {
                        self.build.insert_element(member, value, cx.int(Type::I32, lane)).into()
                    }
                };
            }
            whole = match leaf.path[..] {
                [] => member,
                _ => self.build.insert_value(whole, member, &leaf.path).into(),
            };
        }
        if size_of(cx, ty) == 0 { cx.zero(ty).into() } else { whole }
    }

    fn store(&mut self, at: At, ty: Type, whole: Value) {
        let (cx, pieces) = (self.cx, self.pieces);
        for leaf in leaves(cx, ty).into_iter().flatten() {
            let member = match leaf.path[..] {
                [] => whole,
                _ => self.build.extract_value(whole, &leaf.path).into(),
            };
            for (lane, (at, unit)) in (0..).zip(pieces.units(cx, at.plus(leaf.offset), leaf.ty)) {
                let value = match unit == leaf.ty {
                    true => member,
                    false => self.build.extract_element(member, cx.int(Type::I32, lane)).into(),
                };
                for piece in pieces.covering(at, size_of(cx, unit)) {
                    if let Some(slot) = self.values[piece] {
                        let part = extract(
                            &mut self.build,
                            value,
                            pieces.all[piece].start - at.offset,
                            slot.ty,
                        );
                        self.build.store(part, slot.alloca);
                    }
                }
            }
        }
    }

    /// `ends` are the target and the source, as the arguments of the copy `inst` are.
    fn copy(
        &mut self,
        inst: Inst,
        ends: [Option<At>; 2],
        size: u64,
        raw_reads: &mut impl Iterator<Item = bool>,
    ) -> Original {
        let pieces = self.pieces;
        let [to, from] = ends.map(|end| end.map(|at| pieces.covering(at, size).start));
        let at = ends[0].or(ends[1]).expect("one end is in a slot");
        // The bytes that still go from memory to memory.
        let mut runs: SmallVec<[Range<u64>; 2]> = SmallVec::new();
        for (number, piece) in pieces.all[pieces.covering(at, size)].iter().enumerate() {
            let (to, from) = (to.map(|first| first + number), from.map(|first| first + number));
            let offset = piece.start - at.offset;
            if let Some(slot) = to.and_then(|to| self.values[to]) {
                let value = match from {
                    Some(from) => self.read(from),
                    None => {
                        let (pointer, align) = self.argument(inst, 1, offset);
                        self.build.load_aligned(slot.ty, pointer, align).into()
                    }
                };
                self.build.store(value, slot.alloca);
            }
            let typed = from.filter(|_| raw_reads.next() == Some(false));
            match (typed, runs.last_mut()) {
                _ if to.is_some_and(|to| !self.memory[to]) => {}
                (Some(from), _) => {
                    let (value, (pointer, align)) =
                        (self.read(from), self.argument(inst, 0, offset));
                    self.build.store_aligned(value, pointer, align);
                }
                (None, Some(run)) if run.end == offset => run.end += piece.size,
                (None, _) => runs.push(offset..offset + piece.size),
            }
        }
        if runs.first() == Some(&(0..size)) {
            return Original::Stays;
        }
        runs.into_iter().for_each(|run| self.copy_part(inst, run));
        Original::Goes
    }

    /// The address `offset` bytes after the argument `index` of the copy `inst`, and its alignment.
    fn argument(&mut self, inst: Inst, index: usize, offset: u64) -> (Value, Align) {
        let call = self.build.function.call(self.cx, inst).expect("a copy is a call");
        let (pointer, align) = (call.args()[index], argument_align(call, index));
        (offset_pointer(&mut self.build, pointer, offset), align.at_offset(offset))
    }

    fn copy_part(&mut self, inst: Inst, bytes: Range<u64>) {
        let cx = self.cx;
        let ends = [0, 1].map(|index| self.argument(inst, index, bytes.start));
        let mut operands = self.build.function.operands(inst).to_vec();
        let size = cx
            .int(self.build.function.value_type(cx, operands[3]), (bytes.end - bytes.start) as i64);
        operands[1..4].copy_from_slice(&[ends[0].0, ends[1].0, size.into()]);
        let op = self.build.function.op(inst);
        let part = self.build.inst(op, Type::VOID, &operands);
        for (index, (_, align)) in ends.into_iter().enumerate() {
            set_argument_align(self.build.function, cx, part, index, align);
        }
    }
}
