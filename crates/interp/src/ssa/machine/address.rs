//! Pointer arithmetic, and the way from an integer back to an object.

use passwright_core::{Flags, IntOp, word};
use passwright_ir::{GepStep, Type, Value};

use super::Machine;
use super::environment::Environment;
use super::globals::Owner;
use crate::memory::Kind;
use crate::ssa::shape::{Shape, Typed, Words};
use crate::ssa::value::{Lane, Role};
use crate::stop::{Step, unsupported};
use crate::word::{Tag, Word};

impl<'a, E: Environment<'a>> Machine<'a, E> {
    /// `getelementptr`, whose `operands` are the base and the values of `indices`.
    pub fn element_pointer(
        &mut self,
        ty: Type,
        flags: Flags,
        indices: impl Iterator<Item = Value>,
        operands: &[Typed],
        result: &Shape,
    ) -> Step<Words> {
        let cx = self.image.cx;
        let space = cx.address_space(cx.scalar_type(result.ty)).expect("the result is a pointer");
        let width = cx.data_layout().index_bits(space).min(result.lane().bits);
        let Some(steps) = self.image.shapes.gep_steps(cx, ty, indices) else {
            return unsupported("steps that are no fixed number of bytes");
        };
        (0..result.lanes())
            .map(|lane| self.offset_lane(&steps, flags, width, operands, lane))
            .collect()
    }

    fn offset_lane(
        &mut self,
        steps: &[GepStep],
        flags: Flags,
        width: u32,
        operands: &[Typed],
        lane: usize,
    ) -> Step<Word> {
        let mut wrap = flags & Flags::NUW;
        wrap.set(Flags::NSW, flags.contains(Flags::NUSW));
        let (mut pointer, mut total) = (operands[0].lane_words(lane)[0], 0);
        if !pointer.tag.is_object() {
            self.depend_on(pointer);
        }
        for (index, &step) in operands[1..].iter().zip(steps) {
            let words = index.lane_words(lane);
            let (scale, fixed) = match step {
                GepStep::Field(bytes) => (0, bytes as u64),
                GepStep::Elements { size, .. } => (size as u64, 0),
            };
            self.depend_on(words[0]);
            let mut index = Lane::of(words, index.shape.lane().bits);
            if index.tag == Tag::POISON || pointer.is_poison() {
                return Ok(Word::POISON);
            }
            let is_known =
                index.undef.is_zero() || self.evaluate(|it| Ok(it.settle(&mut index)))?;
            if !is_known || (pointer.undef != 0 && !index.bits.is_zero()) {
                let may_be_poison = !flags.is_empty() && self.role() == Role::Original;
                pointer = match self.role() {
                    _ if may_be_poison => Word::POISON,
                    Role::Replacement => Word::new(0),
                    // Steps of a power of two reach every address that has the same low bits.
                    _ if steps.len() == 1
                        && scale.is_power_of_two()
                        && index.undef.is_all_ones()
                        && index.tag == Tag::NONE
                        && index.width() >= width
                        && width == operands[0].shape.lane().bits
                        && !pointer.tag.is_choice() =>
                    {
                        let low = scale - 1;
                        Word {
                            bits: pointer.bits & low,
                            undef: (pointer.undef | !low) & word::mask(width),
                            tag: Tag::NONE,
                        }
                    }
                    // Otherwise only some addresses can come out.
                    _ => Word {
                        tag: self.result_tag(Tag::CHOSEN),
                        ..Word::undef(operands[0].shape.lane().bits)
                    },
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
                pointer = self.add_step(pointer, step, width, flags)?;
            }
        }
        Ok(pointer)
    }

    /// Adds one step of a `getelementptr`, which changes only the low `width` bits.
    fn add_step(&mut self, pointer: Word, step: u64, width: u32, flags: Flags) -> Step<Word> {
        let (low, mask) = (pointer.bits & word::mask(width), word::mask(width));
        let stays = |sum: Option<u64>| sum.is_some_and(|sum| sum <= mask);
        let wraps = (flags.contains(Flags::NUW) && !stays(low.checked_add(step)))
            || (flags.contains(Flags::NUSW)
                && !stays(low.checked_add_signed(word::signed(width, step))));
        let moved = Word::tagged(pointer.bits & !mask | low.wrapping_add(step) & mask, pointer.tag);
        // In a kernel the access is reported instead, with its offset and its object.
        let leaves = flags.contains(Flags::INBOUNDS)
            && !E::IS_LAUNCH
            && !(self.is_in_bounds(pointer)? && self.is_in_bounds(moved)?);
        Ok(if wraps || leaves { Word::POISON } else { moved })
    }

    fn is_in_bounds(&mut self, pointer: Word) -> Step<bool> {
        if let Some(Owner::Global(global)) = self.owner(pointer.tag) {
            // An initialiser may point into its own global, which must not be made just for this.
            let start = self.env.symbols().get(pointer.tag).map_or(0, |(_, start)| start.bits);
            let is_variable = self.image.cx.global(global).as_variable().is_some();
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
    pub fn null_is_valid(&self) -> bool {
        let valid =
            |global| self.image.cx.function_has(global, passwright_ir::Attr::NullPointerIsValid);
        self.thread.frames.last().is_some_and(|frame| valid(frame.code.function.global()))
    }

    /// Makes sure that the object of `pointer` is in memory, and if it is made up, large enough.
    pub fn locate(&mut self, pointer: Word, size: u64) -> Step {
        self.materialise(pointer.tag)?;
        E::locate(self, pointer, size)
    }

    /// `inttoptr`: the address gets the provenance of whatever object holds it.
    pub fn resolve(&mut self, address: Word) -> Step<Word> {
        if !address.is_defined() || address.bits < 1 << 12 {
            return Ok(address);
        }
        if self.memory.object(address.tag).is_some_and(|object| object.spans(address.bits, 0)) {
            return Ok(address);
        }
        self.depend_on(address);
        let mut tag = self.env.object_at(address.bits);
        if tag.is_none()
            && let Some(start) = self.env.symbols().before(address.bits)
        {
            tag = self.is_in_bounds(Word::tagged(address.bits, start.tag))?.then_some(start.tag);
            // Code has no bounds, but only its own address belongs to it.
            tag = tag.filter(|_| address.bits == start.bits || self.is_variable(start.tag));
        }
        if tag.is_none() {
            self.spend(self.memory.slots() as u64 / 8)?;
            tag = self.memory.find(address.bits);
        }
        if let Some(object) = tag {
            E::guess_provenance(self, object);
        }
        let fallback = if address.tag.is_object() { address.tag } else { Tag::NONE };
        Ok(Word::tagged(address.bits, tag.unwrap_or(fallback)))
    }

    fn is_variable(&self, tag: Tag) -> bool {
        match self.owner(tag) {
            Some(Owner::Global(global)) => self.image.cx.global(global).as_variable().is_some(),
            _ => self.memory.object(tag).is_some_and(|object| object.kind != Kind::Code),
        }
    }
}
