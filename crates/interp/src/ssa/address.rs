//! Pointer arithmetic, and the way from an integer back to an object.

use passwright_core::{Flags, IntOp, word};
use passwright_ir::{Context, Type};

use super::globals::Owner;
use super::machine::Machine;
use super::shape::{Shape, Typed, Words, member_at, size_of_type};
use super::value::Lane;
use crate::check::outside::Role;
use crate::memory::Kind;
use crate::stop::Step;
use crate::word::{Tag, Word};

/// Follows the indices of a `getelementptr` through its type.
pub(super) struct Stride {
    ty: Type,
    first: bool,
}

impl Stride {
    pub fn new(ty: Type) -> Self {
        Self { ty, first: true }
    }

    /// What the next index is multiplied by, and what is added. `field` is its value, which matters
    /// only in a struct.
    pub fn step(&mut self, cx: &Context, field: u64) -> Step<(u64, u64)> {
        if std::mem::take(&mut self.first) {
            return Ok((size_of_type(cx, self.ty)?, 0));
        }
        match *cx.type_data(self.ty) {
            passwright_ir::TypeData::Array(element, _) => self.ty = element,
            passwright_ir::TypeData::Vector(vector) => self.ty = vector.element,
            _ => {
                let offset;
                (self.ty, offset) = member_at(cx, self.ty, field)?;
                return Ok((0, offset));
            }
        }
        Ok((size_of_type(cx, self.ty)?, 0))
    }
}

impl Machine<'_> {
    pub(super) fn element_pointer(
        &mut self,
        ty: Type,
        flags: Flags,
        operands: &[Typed],
        result: &Shape,
    ) -> Step<Words> {
        let cx = self.side.cx;
        let space = cx.address_space(cx.scalar_type(result.ty)).expect("the result is a pointer");
        let width = cx.data_layout().index_bits(space).min(result.lane().bits);
        (0..result.lanes()).map(|lane| self.offset_lane(ty, flags, width, operands, lane)).collect()
    }

    fn offset_lane(
        &mut self,
        ty: Type,
        flags: Flags,
        width: u32,
        operands: &[Typed],
        lane: usize,
    ) -> Step<Word> {
        let mut wrap = flags & Flags::NUW;
        wrap.set(Flags::NSW, flags.contains(Flags::NUSW));
        let (mut pointer, mut stride, mut total) =
            (operands[0].lane_words(lane)[0], Stride::new(ty), 0);
        if !pointer.tag.is_object() {
            self.outside.depend_on(pointer);
        }
        for index in &operands[1..] {
            let words = index.lane_words(lane);
            let (scale, fixed) = stride.step(self.side.cx, words[0].bits)?;
            self.outside.depend_on(words[0]);
            let mut index = Lane::of(words, index.shape.lane().bits);
            if index.tag == Tag::POISON || pointer.is_poison() {
                return Ok(Word::POISON);
            }
            if !self.settle(&mut index) || (pointer.undef != 0 && !index.bits.is_zero()) {
                let may_be_poison = !flags.is_empty() && self.role() == Role::Original;
                pointer = match self.role() {
                    _ if may_be_poison => Word::POISON,
                    Role::Replacement => Word::new(0),
                    _ => Word::undef(operands[0].shape.lane().bits),
                };
                continue;
            }
            let index = if index.bits.width() > width {
                index.bits.trunc_with(wrap, width)
            } else {
                Ok(index.bits.sext(width))
            };
            let arithmetic = |op, a, b| word::binary(op, wrap, width, a, b & word::mask(width));
            let step =
                index.and_then(|index| arithmetic(IntOp::Mul, index.to_u64().unwrap_or(0), scale));
            let Ok(step) = step.map(|step| step | fixed & word::mask(width)) else {
                return Ok(Word::POISON);
            };
            let Ok(sum) = arithmetic(IntOp::Add, total, step) else { return Ok(Word::POISON) };
            total = sum;
            if step != 0 {
                pointer = self.advance(pointer, step, width, flags)?;
            }
        }
        Ok(pointer)
    }

    /// Adds one step of a `getelementptr`, which changes only the low `width` bits.
    fn advance(&mut self, pointer: Word, step: u64, width: u32, flags: Flags) -> Step<Word> {
        let (low, mask) = (pointer.bits & word::mask(width), word::mask(width));
        let stays = |sum: Option<u64>| sum.is_some_and(|sum| sum <= mask);
        let wraps = (flags.contains(Flags::NUW) && !stays(low.checked_add(step)))
            || (flags.contains(Flags::NUSW)
                && !stays(low.checked_add_signed(word::signed(width, step))));
        let moved = Word::tagged(pointer.bits & !mask | low.wrapping_add(step) & mask, pointer.tag);
        // In a kernel the access is reported instead, with its offset and its object.
        let leaves = flags.contains(Flags::INBOUNDS)
            && self.team.is_none()
            && !(self.is_in_bounds(pointer)? && self.is_in_bounds(moved)?);
        Ok(if wraps || leaves { Word::POISON } else { moved })
    }

    fn is_in_bounds(&mut self, pointer: Word) -> Step<bool> {
        if let Some(Owner::Global(global)) = self.owner(pointer.tag) {
            // An initialiser may point into its own global, which must not be made just for this.
            let start = self.outside.symbols.get(pointer.tag).map_or(0, |(_, start)| start.bits);
            let is_variable = self.side.cx.global(global).as_variable().is_some();
            return Ok(
                !is_variable || pointer.bits.wrapping_sub(start) <= self.size_of_global(global)
            );
        }
        self.locate(pointer, 0)?;
        Ok(match self.memory.object(pointer.tag) {
            Some(object) => object.kind == Kind::Code || object.spans(pointer.bits, 0),
            // An address that came from an integer may be in an object that we don't know of.
            None => pointer.bits != 0 || (self.role() != Role::Original && self.null_is_valid()),
        })
    }

    /// Whether the running function may keep an object at address zero.
    pub(super) fn null_is_valid(&self) -> bool {
        let valid =
            |global| self.side.cx.function_has(global, passwright_ir::Attr::NullPointerIsValid);
        self.thread.frames.last().is_some_and(|frame| valid(frame.code.function.global()))
    }

    /// Makes sure that the object of `pointer` is in memory, and if it is made up, large enough.
    pub(super) fn locate(&mut self, pointer: Word, size: u64) -> Step {
        self.materialise(pointer.tag)?;
        self.outside.reach(&mut self.memory, pointer, size)
    }

    /// `inttoptr`: the address gets the provenance of whatever object holds it.
    pub(super) fn resolve(&mut self, address: Word) -> Step<Word> {
        if !address.is_defined() || address.bits < 1 << 12 {
            return Ok(address);
        }
        if self.memory.object(address.tag).is_some_and(|object| object.spans(address.bits, 0)) {
            return Ok(address);
        }
        self.outside.depend_on(address);
        let mut tag = self.outside.made_up_at(address.bits);
        if tag.is_none()
            && let Some(start) = self.outside.symbols.before(address.bits)
        {
            tag = self.is_in_bounds(Word::tagged(address.bits, start.tag))?.then_some(start.tag);
            // Code has no bounds, but only its own address belongs to it.
            tag = tag.filter(|_| address.bits == start.bits || self.is_variable(start.tag));
        }
        if tag.is_none() {
            self.spend(self.memory.slots() as u64 / 8)?;
            tag = self.memory.find(address.bits);
        }
        let fallback = if address.tag.is_object() { address.tag } else { Tag::NONE };
        Ok(Word::tagged(address.bits, tag.unwrap_or(fallback)))
    }

    fn is_variable(&self, tag: Tag) -> bool {
        match self.owner(tag) {
            Some(Owner::Global(global)) => self.side.cx.global(global).as_variable().is_some(),
            _ => self.memory.object(tag).is_some_and(|object| object.kind != Kind::Code),
        }
    }

    /// Whether comparing two addresses for equality gives the same wherever the locals are put.
    pub(super) fn equality_is_settled(&self, a: Word, b: Word) -> bool {
        let inside = |word: Word, other: Word| match self.memory.object(word.tag) {
            _ if !word.tag.is_local() => !word.tag.is_choice(),
            Some(object) if other == Word::new(0) => object.spans(word.bits, 0),
            Some(object) => {
                object.spans(word.bits, 1) && (object.is_live() || !other.tag.is_local())
            }
            None => false,
        };
        inside(a, b) && inside(b, a)
    }
}
