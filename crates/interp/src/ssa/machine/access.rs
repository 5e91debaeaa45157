//! Loads, stores and copies.

use passwright_ir::{MemoryAccess, Op};
use smallvec::SmallVec;

use super::Machine;
use super::environment::Environment;
use crate::memory::{Byte, Intent, Kind};
use crate::ssa::code::Code;
use crate::ssa::rule::{Expectation, Rule};
use crate::ssa::shape::{Class, Part, Scalar, Shape, Typed, Words, regroup};
use crate::ssa::value::Role;
use crate::stop::{Step, undefined, unsupported};
use crate::word::{Tag, Word};

type Bytes = SmallVec<[Byte; 16]>;

impl<'a, E: Environment<'a>> Machine<'a, E> {
    /// Checks that `size` bytes at `pointer` exist, without touching them.
    pub fn reach(&mut self, pointer: Word, size: u64, align: u64, intent: Intent) -> Step {
        self.locate(pointer, size)?;
        if !pointer.tag.is_object() {
            self.blame(pointer);
            if pointer.tag.is_taint() {
                self.depend_on(pointer);
            }
            if pointer.is_defined()
                && pointer.bits < 1 << 12
                && self.role() == Role::Replacement
                && self.null_is_valid()
            {
                return unsupported("an object at address zero");
            }
        }
        E::check_bounds(self, pointer, size, intent)?;
        self.memory.validate(pointer, size, 1, intent)?;
        if pointer.bits & (align - 1) != 0
            && let Err(misaligned) = self.memory.validate(pointer, size, align, intent)
        {
            return E::excuse(self, *misaligned);
        }
        Ok(())
    }

    /// Checks an access that is about to be made.
    pub fn permit(&mut self, pointer: Word, size: u64, align: u64, intent: Intent) -> Step {
        self.reach(pointer, size, align, intent)?;
        E::before_access(self, pointer, size, intent)
    }

    /// The address and the size of what the instruction at `pc` accesses, if it accesses memory.
    pub fn accessed_bytes(&mut self, code: &Code<'a>, pc: usize) -> Step<Option<(Word, u64)>> {
        let inst = code.details[pc].inst;
        let Some(access) = code.function.memory_access(self.image.cx, inst) else {
            return Ok(None);
        };
        let address = usize::from(matches!(code.function.op(inst), Op::Store(_)));
        Ok(Some((self.words(&code.operands(pc)[address])[0], self.shape(access.ty)?.size)))
    }

    /// `load`, `store`, `cmpxchg` or `atomicrmw`.
    pub fn access(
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
        if access.access.volatile && size != 0 {
            E::volatile(self, pointer, size, stored)?;
        }
        if !access.access.is_simple() {
            E::before_special_access(self, op, access.access, operands, pointer, size)?;
        }
        match op {
            Op::Load(_) => self.load(pointer, result, align, rule),
            Op::Store(_) => self
                .store(pointer, &operands[0].shape, &operands[0].words, align)
                .map(|()| Words::new()),
            _ => self.atomic(op, operands, align),
        }
    }

    pub fn load(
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
    pub fn load_part(
        &mut self,
        pointer: Word,
        part: Part,
        rule: Option<&Rule>,
        words: &mut Words,
    ) -> Step {
        let Scalar { class, bits } = part.lane;
        let want = |lane, width| {
            rule.map_or_else(|| Expectation::plain(class, width), |rule| rule.want(lane, width))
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
            self.read_bytes(pointer, part.bits().div_ceil(8), Expectation::plain(Class::Int, 64))?;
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
    pub fn read_bytes(&mut self, pointer: Word, size: u64, want: Expectation) -> Step<Bytes> {
        let object = self.memory.object(pointer.tag).expect("a permitted access has an object");
        let mut bytes: Bytes = (0..size).map(|offset| object.get(pointer.bits + offset)).collect();
        if object.is_lazy() {
            for (offset, group) in (0..).step_by(8).zip(bytes.chunks_mut(8)) {
                let want = Expectation { width: want.width.min(8 * group.len() as u32), ..want };
                E::supply(self, pointer.offset(offset), group, want)?;
            }
        }
        Ok(bytes)
    }

    pub fn store(&mut self, pointer: Word, shape: &Shape, words: &[Word], align: u64) -> Step {
        if shape.size == 0 {
            return Ok(());
        }
        self.permit(pointer, shape.size, align, Intent::Write)?;
        if !pointer.tag.is_local() {
            E::escape(self, words)?;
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
    pub fn store_part(&mut self, pointer: Word, part: Part, words: &[Word]) -> Step {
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
    pub fn encode(&self, part: Part, words: &[Word], padding: Word) -> Bytes {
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
    pub fn load_scalar(&mut self, pointer: Word, lane: Scalar) -> Step<Word> {
        self.permit(pointer, lane.bits.div_ceil(8).into(), 1, Intent::Read)?;
        let mut words = Words::new();
        self.load_part(pointer, Part { offset: 0, lane, lanes: 1 }, None, &mut words)?;
        Ok(words[0])
    }

    /// Stores `size` bytes, at most eight, at any alignment.
    pub fn store_scalar(&mut self, pointer: Word, size: u64, value: Word) -> Step {
        self.permit(pointer, size, 1, Intent::Write)?;
        self.memory.write(pointer, self.memory.scatter(value, size))
    }

    /// `memcpy`, whose two ranges must be the same or apart.
    pub fn copy_apart(&mut self, to: Word, from: Word, size: u64) -> Step {
        if to.tag == from.tag
            && to.tag.is_object()
            && (1..size).contains(&to.bits.abs_diff(from.bits))
        {
            return undefined("the source and the destination of a `memcpy` overlap");
        }
        self.copy(to, from, size)
    }

    /// `memmove`.
    pub fn copy(&mut self, to: Word, from: Word, size: u64) -> Step {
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
                Expectation::plain(class, 64),
            )?;
            self.memory.write(to.offset(start), bytes)?;
        }
        Ok(())
    }

    /// `memset`.
    pub fn fill(&mut self, to: Word, value: Word, size: u64) -> Step {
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
