//! Runs decoded code, and asks an [`Environment`] for all else.
//!
//! Every instruction has one general meaning: in [`execute`], [`access`], [`call`] and their
//! neighbours. The inner loop in [`fast`] only takes shortcuts for well-defined
//! scalars, and hands anything else to [`Machine::act`].

mod access;
mod address;
mod atomic;
mod call;
mod enforce;
mod environment;
mod execute;
mod extension;
pub(crate) mod fast;
mod globals;
mod intrinsic;
mod poison;
mod state;
mod symbols;
mod target_access;
mod varargs;
mod vector;

use std::rc::Rc;

use passwright_core::Flags;
use passwright_ir::{CastOp, Constant, Function, Global, Intrinsic, Op, Type};

pub(crate) use self::call::Attributes;
pub(crate) use self::environment::{CallSite, Completion, Environment, ExternalCall, LongJump};
pub use self::extension::{IntrinsicCall, Intrinsics};
pub(crate) use self::globals::Owner;
use self::poison::PoisonSources;
pub use self::state::Site;
pub(crate) use self::state::{Frame, Image, Thread};
pub(crate) use self::symbols::Symbols;
use super::code::{Code, Slot};
use super::decode::{Linker, Options, decode};
use super::primitive::Primitive;
use super::shape::{Shape, Typed, Words};
use super::value::{Evaluator, Role, undefined_use};
use crate::memory::{Allocation, Byte, Kind, Memory};
use crate::stop::{Limit, Limits, Step, exceeded};
use crate::word::{Tag, Word};

/// One running thread, its module and its memory, in the environment `E`.
pub(crate) struct Machine<'a, E> {
    pub env: E,
    pub image: Image<'a>,
    pub memory: Memory,
    pub thread: Thread<'a>,
    /// The steps that are left.
    pub fuel: u64,
    /// Counts the actions that had no shortcut.
    pub slow_actions: u64,
    /// The size of a plain pointer in memory.
    pub pointer_bytes: u64,
    deepest_call: usize,
    extensions: Vec<&'a dyn Intrinsics>,
    poison: PoisonSources,
}

impl<'a, E: Environment<'a>> Linker for Machine<'a, E> {
    fn shape(&mut self, ty: Type) -> Step<Rc<Shape>> {
        Machine::shape(self, ty)
    }

    fn constant(&mut self, constant: Constant) -> Step<Words> {
        Machine::constant(self, constant).map(|value| value.words)
    }

    fn primitive(&self, callee: Global) -> Option<Primitive> {
        let name = String::from_utf8_lossy(self.image.cx.global_name(callee));
        let found = self.extensions.iter().find_map(|extension| extension.primitive(&name));
        found.filter(|_| self.image.body(callee).is_none())
    }
}

impl<'a, E: Environment<'a>> Machine<'a, E> {
    /// `memory` has its own limit.
    pub fn new(
        env: E,
        image: Image<'a>,
        memory: Memory,
        limits: Limits,
        extensions: Vec<&'a dyn Intrinsics>,
    ) -> Self {
        let pointer_bits = image.cx.data_layout().pointer_bits(Default::default());
        Self {
            env,
            image,
            memory,
            thread: Thread::default(),
            fuel: limits.steps,
            slow_actions: 0,
            pointer_bytes: (pointer_bits / 8).clamp(1, 8).into(),
            deepest_call: limits.depth,
            extensions,
            poison: PoisonSources::default(),
        }
    }

    /// The same machine in another environment, for which functions are decoded anew.
    pub fn with_environment<F>(mut self, change: impl FnOnce(E) -> F) -> Machine<'a, F> {
        self.image.decoded.clear();
        Machine {
            env: change(self.env),
            image: self.image,
            memory: self.memory,
            thread: self.thread,
            fuel: self.fuel,
            slow_actions: self.slow_actions,
            pointer_bytes: self.pointer_bytes,
            deepest_call: self.deepest_call,
            extensions: self.extensions,
            poison: self.poison,
        }
    }

    pub fn role(&self) -> Role {
        self.env.role()
    }

    pub fn result_tag(&self, tag: Tag) -> Tag {
        self.role().result_tag(tag)
    }

    pub fn doubt(&mut self, why: &'static str) {
        self.env.nondeterminism().doubt(why);
    }

    #[inline]
    pub fn depend_on(&mut self, word: Word) {
        self.env.nondeterminism().depend_on(word);
    }

    pub fn decode(&mut self, function: &'a Function, options: Options) -> Step<Code<'a>> {
        decode(self.image.cx, function, options, self)
    }

    /// Does arithmetic for the running function.
    pub fn evaluate<T>(&mut self, compute: impl FnOnce(&mut Evaluator<'_>) -> Step<T>) -> Step<T> {
        let mut evaluator = Evaluator {
            cx: self.image.cx,
            shapes: &mut self.image.shapes,
            memory: &self.memory,
            nondeterminism: self.env.nondeterminism(),
            saturates: E::IS_LAUNCH,
            flushes_denormals: self
                .thread
                .frames
                .last()
                .is_some_and(|it| it.code.flushes_denormals),
            culprit: None,
        };
        let result = compute(&mut evaluator);
        if let Some(culprit) = evaluator.culprit {
            self.blame(culprit);
        }
        result
    }

    /// The result of an instruction or a constant expression that only computes a value.
    pub fn compute(
        &mut self,
        op: Op,
        flags: Flags,
        operands: &[Typed],
        result: &Shape,
    ) -> Step<Words> {
        if let Op::Int(_) = op {
            // Multiplying and dividing take time in the square of the width.
            self.spend((result.lane().words() as u64).pow(2) / 64)?;
        }
        let words = self.evaluate(|it| it.compute(op, flags, operands, result))?;
        match op {
            Op::Cast(CastOp::IntToPtr) => {
                words.into_iter().map(|word| self.resolve(word)).collect()
            }
            _ => Ok(words),
        }
    }

    pub fn compute_intrinsic(
        &mut self,
        which: Intrinsic,
        flags: Flags,
        operands: &[Typed],
        result: &Shape,
    ) -> Step<Words> {
        self.evaluate(|it| it.pure_intrinsic(which, flags, operands, result))
    }

    pub fn shape(&mut self, ty: Type) -> Step<Rc<Shape>> {
        self.image.shapes.of(self.image.cx, ty)
    }

    /// The width of a plain pointer.
    pub fn pointer_bits(&self) -> u32 {
        8 * self.pointer_bytes as u32
    }

    pub fn spend(&mut self, steps: u64) -> Step {
        self.fuel.checked_sub(steps).map_or_else(
            || exceeded(Limit::Steps),
            |left| {
                self.fuel = left;
                Ok(())
            },
        )
    }

    pub fn frame(&self) -> &Frame<'a> {
        self.thread.frames.last().expect("a function is running")
    }

    pub fn frame_mut(&mut self) -> &mut Frame<'a> {
        self.thread.frames.last_mut().expect("a function is running")
    }

    /// Moves on to the next action.
    #[inline]
    pub fn advance(&mut self) {
        self.frame_mut().pc += 1;
    }

    #[inline]
    pub fn words(&self, slot: &Slot) -> &[Word] {
        &self.thread.registers[self.frame().base + slot.start as usize..][..slot.shape.words]
    }

    pub fn read(&self, slot: &Slot) -> Typed {
        Typed { words: Words::from_slice(self.words(slot)), shape: Rc::clone(&slot.shape) }
    }

    pub fn write(&mut self, slot: &Slot, words: &[Word]) {
        let start = self.frame().base + slot.start as usize;
        self.thread.registers[start..][..slot.shape.words].copy_from_slice(words);
    }

    /// The bits of a word whose being `undef` or poison is undefined behaviour.
    pub fn demand(&mut self, word: Word, what: &str) -> Step<u64> {
        self.depend_on(word);
        word.bits().map_or_else(|| self.use_undefined(word, what), Ok)
    }

    #[cold]
    fn use_undefined(&mut self, word: Word, what: &str) -> Step<u64> {
        self.blame(word);
        match undefined_use(word, what) {
            Err(stop) if !word.is_poison() => E::excuse(self, *stop).map(|()| word.bits),
            other => other,
        }
    }

    /// An unsigned operand of any width, which must be well defined. It saturates.
    pub fn demand_size(&mut self, value: &Typed, what: &str) -> Step<u64> {
        let mut size = self.demand(value.words[0], what)?;
        for &word in &value.words[1..] {
            size = if self.demand(word, what)? == 0 { size } else { u64::MAX };
        }
        Ok(size)
    }

    pub fn allocate_stack(&mut self, size: u64, align: u64, pointer_bits: u32) -> Step<Word> {
        self.spend(size.min(1 << 24) / 256)?;
        let pointer = self.memory.allocate(
            Allocation { kind: Kind::Stack, size, fill: Byte::UNDEF },
            pointer_bits,
            align,
        )?;
        self.thread.stack.push(pointer.tag);
        Ok(pointer)
    }

    pub fn stack_mark(&mut self) -> (usize, u64) {
        (self.thread.stack.len(), *self.memory.addresses.low_stack())
    }

    /// Ends the stack objects that were made since `mark`.
    pub fn release_stack(&mut self, (objects, low_stack): (usize, u64)) {
        for tag in self.thread.stack.drain(objects..).rev() {
            self.memory.release(tag);
        }
        // The stacks of a group's threads are interleaved.
        if self.role() == Role::Program && !E::IS_LAUNCH {
            *self.memory.addresses.low_stack() = low_stack;
        }
    }
}
