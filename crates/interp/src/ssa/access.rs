//! Loads, stores and copies.

use passwright_ir::{MemoryAccess, Op};
use smallvec::SmallVec;

use super::machine::Machine;
use super::rule::Rule;
use super::shape::{Part, Scalar, Shape, Typed, Words, regroup};
use crate::check::event::{Act, Operand, Powers};
use crate::check::input::{Class, Want};
use crate::check::outside::Role;
use crate::memory::{Byte, Intent, Kind};
use crate::stop::{Step, undefined, unsupported};
use crate::word::{Tag, Word};

type Bytes = SmallVec<[Byte; 16]>;

impl Machine<'_> {
    /// Checks that `size` bytes at `pointer` exist, without touching them.
    pub(super) fn reach(&mut self, pointer: Word, size: u64, align: u64, intent: Intent) -> Step {
        self.locate(pointer, size)?;
        if !pointer.tag.is_object() {
            self.blame(pointer);
            if pointer.tag.is_taint() {
                self.outside.depend_on(pointer);
            }
            if pointer.is_defined()
                && pointer.bits < 1 << 12
                && self.role() == Role::Replacement
                && self.null_is_valid()
            {
                return unsupported("an object at address zero");
            }
        }
        if self.team.is_some() {
            self.keep_in_bounds(pointer, size, intent)?;
        }
        self.memory.validate(pointer, size, 1, intent)?;
        if pointer.bits & (align - 1) != 0
            && let Err(misaligned) = self.memory.validate(pointer, size, align, intent)
        {
            return self.excuse(*misaligned);
        }
        Ok(())
    }

    /// Checks an access that is about to be made.
    pub(super) fn permit(&mut self, pointer: Word, size: u64, align: u64, intent: Intent) -> Step {
        self.reach(pointer, size, align, intent)?;
        if self.team.is_some() {
            self.record(pointer, size, intent)?;
        }
        self.keep_memory_promises(pointer.tag, intent)
    }

    /// `load`, `store`, `cmpxchg` or `atomicrmw`.
    pub(super) fn access(
        &mut self,
        op: Op,
        access: MemoryAccess,
        operands: &[Typed],
        result: &Shape,
        rule: Option<&Rule>,
    ) -> Step<Words> {
        let align = access.align.bytes();
        let (pointer, stored) = match op {
            Op::Store(_) => (operands[1].words[0], Some(&operands[0])),
            _ => (operands[0].words[0], operands.last().filter(|_| operands.len() > 1)),
        };
        let size = stored.map_or(result.size, |value| value.shape.size);
        if access.access.volatile {
            self.volatile(pointer, size, stored)?;
        }
        if self.team.is_some() && !access.access.is_simple() {
            self.record_special(op, access.access, operands, pointer, size)?;
        }
        match op {
            Op::Load(_) => self.load(pointer, result, align, rule),
            Op::Store(_) => self
                .store(pointer, &operands[0].shape, &operands[0].words, align)
                .map(|()| Words::new()),
            _ => self.atomic(op, operands, align),
        }
    }

    /// Shows a volatile access to the outside world.
    pub(super) fn volatile(&mut self, pointer: Word, size: u64, stored: Option<&Typed>) -> Step {
        if self.role() == Role::Program {
            return Ok(());
        }
        if pointer.tag.is_local() {
            self.outside
                .doubt("a volatile access to a local may be split or moved to another local");
        }
        let address = if pointer.tag.is_local() { Word::new(0) } else { pointer };
        let mut operands = vec![
            Operand::value(address, Class::Pointer, self.pointer_bits()),
            Operand::value(Word::new(size), Class::Int, 64),
        ];
        operands.extend(stored.into_iter().flat_map(Typed::as_operands));
        let act = if stored.is_some() { Act::VolatileStore } else { Act::VolatileLoad };
        self.outside.event(&mut self.memory, act, &operands, Powers::default(), None).map(|_| ())
    }

    pub(super) fn load(
        &mut self,
        pointer: Word,
        shape: &Shape,
        align: u64,
        rule: Option<&Rule>,
    ) -> Step<Words> {
        if shape.size == 0 {
            return Ok(Words::new());
        }
        if self.is_dormant(pointer, shape.size) {
            return Ok(shape.filled(|_| Word::POISON));
        }
        self.permit(pointer, shape.size, align, Intent::Read)?;
        let mut words = Words::with_capacity(shape.words);
        for &part in &shape.parts {
            self.load_part(pointer.offset(part.offset), part, rule, &mut words)?;
        }
        Ok(words)
    }

    /// Whether this is in a stack object outside its lifetime, where a load gives poison. Passes
    /// only rely on that while the object's function runs, so later it is reported.
    fn is_dormant(&self, pointer: Word, size: u64) -> bool {
        self.memory.object(pointer.tag).is_some_and(|object| {
            let kept =
                || self.role() == Role::Replacement || self.thread.stack.contains(&pointer.tag);
            !object.is_live()
                && object.kind == Kind::Stack
                && object.spans(pointer.bits, size)
                && kept()
        })
    }

    /// Appends the words of a part, which has been permitted, to `words`.
    pub(super) fn load_part(
        &mut self,
        pointer: Word,
        part: Part,
        rule: Option<&Rule>,
        words: &mut Words,
    ) -> Step {
        let Scalar { class, bits } = part.lane;
        let want = |lane, width| {
            rule.map_or_else(|| Want::plain(class, width), |rule| rule.want(lane, width))
        };
        if bits <= 64 && (bits.is_multiple_of(8) || part.lanes == 1) {
            let size = bits.div_ceil(8);
            for lane in 0..part.lanes as u64 {
                let bytes = self.read_bytes(
                    pointer.offset(lane * u64::from(size)),
                    size.into(),
                    want(part.lane, bits),
                )?;
                let word = self.memory.assemble(&bytes);
                words.push(match class {
                    Class::Pointer if !word.tag.is_object() => self.resolve(word)?,
                    // These bits were not written by a store of this type.
                    _ if word.bits >> (bits - 1) > 1
                        && !word.is_poison()
                        && self.role() == Role::Original =>
                    {
                        Word::undef(bits)
                    }
                    _ => word.field(0, bits),
                });
            }
            return Ok(());
        }
        let bytes =
            self.read_bytes(pointer, part.bits().div_ceil(8), Want::plain(Class::Int, 64))?;
        let bytes: Words = bytes.iter().map(|byte| byte.word()).collect();
        words.extend(regroup(
            &bytes,
            Scalar::int(8),
            part,
            Word::new(0),
            self.memory.is_big_endian(),
        ));
        Ok(())
    }

    /// Bytes that have been permitted. Those that come from outside are made up as `want` says, in
    /// groups of at most eight.
    pub(super) fn read_bytes(&mut self, pointer: Word, size: u64, want: Want) -> Step<Bytes> {
        let object = self.memory.object(pointer.tag).expect("a permitted access has an object");
        let mut bytes: Bytes = (0..size).map(|offset| object.get(pointer.bits + offset)).collect();
        if object.is_lazy() {
            for (offset, group) in (0..).step_by(8).zip(bytes.chunks_mut(8)) {
                let want = Want { width: want.width.min(8 * group.len() as u32), ..want };
                self.outside.supply(&self.memory, pointer.offset(offset), group, want)?;
            }
        }
        Ok(bytes)
    }

    pub(super) fn store(
        &mut self,
        pointer: Word,
        shape: &Shape,
        words: &[Word],
        align: u64,
    ) -> Step {
        if shape.size == 0 {
            return Ok(());
        }
        self.permit(pointer, shape.size, align, Intent::Write)?;
        if !pointer.tag.is_local() {
            self.keep_capture_promises(words)?;
        }
        if shape.is_aggregate {
            self.memory.fill(pointer, shape.size, Byte::UNDEF)?;
        }
        let mut rest = words;
        for &part in &shape.parts {
            self.store_part(
                pointer.offset(part.offset),
                part,
                rest.split_off(..part.words()).expect("a shape counts its words"),
            )?;
        }
        Ok(())
    }

    /// Writes a part that has been permitted.
    pub(super) fn store_part(&mut self, pointer: Word, part: Part, words: &[Word]) -> Step {
        let original = self.role() == Role::Original;
        let mut bytes =
            self.encode(part, words, if original { Word::undef(64) } else { Word::new(0) });
        if original && self.memory.is_big_endian() && !part.bits().is_multiple_of(8) {
            // Which end of the bytes the padding takes is not specified.
            bytes.iter_mut().for_each(|byte| byte.tag = byte.tag.mix(Tag::CHOSEN));
        }
        self.memory.write(pointer, bytes)
    }

    /// The bytes of a part. Bits beyond its last lane come from `padding`.
    pub(super) fn encode(&self, part: Part, words: &[Word], padding: Word) -> Bytes {
        if part.lane.bits <= 64 && part.lane.bits.is_multiple_of(8) {
            return words
                .iter()
                .flat_map(|&word| self.memory.scatter(word, (part.lane.bits / 8).into()))
                .collect();
        }
        let bytes =
            Part { offset: 0, lane: Scalar::int(8), lanes: part.bits().div_ceil(8) as usize };
        let bytes = regroup(words, part.lane, bytes, padding, self.memory.is_big_endian());
        bytes.iter().map(|&word| Byte::of(word, 0)).collect()
    }

    /// Loads one scalar of up to 64 bits, at any alignment.
    pub(super) fn load_scalar(&mut self, pointer: Word, lane: Scalar) -> Step<Word> {
        self.permit(pointer, lane.bits.div_ceil(8).into(), 1, Intent::Read)?;
        let mut words = Words::new();
        self.load_part(pointer, Part { offset: 0, lane, lanes: 1 }, None, &mut words)?;
        Ok(words[0])
    }

    /// Stores `size` bytes, at most eight, at any alignment.
    pub(super) fn store_scalar(&mut self, pointer: Word, size: u64, value: Word) -> Step {
        self.permit(pointer, size, 1, Intent::Write)?;
        self.memory.write(pointer, self.memory.scatter(value, size))
    }

    /// `memcpy`, whose two ranges must be the same or apart.
    pub(super) fn copy_apart(&mut self, to: Word, from: Word, size: u64) -> Step {
        if to.tag == from.tag
            && to.tag.is_object()
            && (1..size).contains(&to.bits.abs_diff(from.bits))
        {
            return undefined("the source and the destination of a `memcpy` overlap");
        }
        self.copy(to, from, size)
    }

    /// `memmove`.
    pub(super) fn copy(&mut self, to: Word, from: Word, size: u64) -> Step {
        if size == 0 {
            return Ok(());
        }
        self.permit(from, size, 1, Intent::Read)?;
        self.permit(to, size, 1, Intent::Write)?;
        self.spend_on_bytes(size)?;
        if self.memory.try_copy(to, from, size).is_some() {
            return Ok(());
        }
        const CHUNK: u64 = 1 << 12;
        let chunks = size.div_ceil(CHUNK);
        for index in 0..chunks {
            let start = CHUNK * if to.bits > from.bits { chunks - 1 - index } else { index };
            let class = if from.bits.is_multiple_of(8) { Class::Raw } else { Class::Int };
            let bytes = self.read_bytes(
                from.offset(start),
                CHUNK.min(size - start),
                Want::plain(class, 64),
            )?;
            self.memory.write(to.offset(start), bytes)?;
        }
        Ok(())
    }

    /// `memset`.
    pub(super) fn fill(&mut self, to: Word, value: Word, size: u64) -> Step {
        if size == 0 {
            return Ok(());
        }
        self.permit(to, size, 1, Intent::Write)?;
        self.spend_on_bytes(size)?;
        let tag = self.result_tag(value.tag.mix(Tag::NONE));
        self.memory.fill(to, size, Byte::of(Word { tag, ..value }, 0))
    }

    /// Counts the steps of touching `size` bytes. In a check each byte is far dearer.
    fn spend_on_bytes(&mut self, size: u64) -> Step {
        const LARGEST_IN_A_CHECK: u64 = 1 << 17;
        if self.role() == Role::Program {
            self.memory.afford(size)?;
            return self.spend(size / 16);
        }
        self.spend(if size > LARGEST_IN_A_CHECK { u64::MAX } else { size / 2 })?;
        self.slow_actions += size / 4;
        Ok(())
    }
}

impl Typed {
    /// The words of this value, as the outside world gets them.
    pub(super) fn as_operands(&self) -> impl Iterator<Item = Operand> {
        self.words.iter().zip(self.shape.word_kinds()).map(|(&word, (lane, width))| {
            let class = match lane.class {
                Class::Float(_) if lane.bits > 64 => Class::Raw,
                class => class,
            };
            Operand::value(word, class, width)
        })
    }
}
