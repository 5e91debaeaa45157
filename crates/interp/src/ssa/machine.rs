//! The state of a run, and the general meaning of control flow.

use std::rc::Rc;

use hashbrown::{HashMap, HashSet};
use passwright_ir::{Context, Function, Global, Intrinsic, Module, Op, Type};
use smallvec::{SmallVec, smallvec};

use super::call::Binding;
use super::check::Scrutiny;
use super::code::{Action, Code, Slot};
use super::decode::{alloca_align, starts_dead};
use super::fast;
use super::globals::Owner;
use super::hooks::{Intrinsics, Observer};
use super::kernel::Team;
use super::library::Host;
use super::program::{Failure, Site, Warn};
use super::shape::{Shape, Shapes, Typed, Words, size_of_type};
use crate::check::outside::{Outside, Role};
use crate::memory::{Allocation, Byte, Kind, Memory};
use crate::stop::{Limit, Step, Stop, exceeded, undefined, unsupported};
use crate::word::{Tag, Word};

/// One module, and what has been worked out about it. A check has two.
pub(super) struct Side<'a> {
    /// 0 for a program or an original, and 1 for a replacement.
    pub index: usize,
    pub cx: &'a Context,
    pub module: Option<&'a Module>,
    pub shapes: Shapes,
    pub addresses: HashMap<Global, Word>,
    pub codes: Vec<Rc<Code<'a>>>,
    pub decoded: HashMap<Global, usize>,
}

impl<'a> Side<'a> {
    pub fn new(index: usize, cx: &'a Context, module: Option<&'a Module>) -> Self {
        let (shapes, addresses, codes, decoded) = Default::default();
        Self { index, cx, module, shapes, addresses, codes, decoded }
    }

    pub fn body(&self, global: Global) -> Option<&'a Function> {
        self.module?.function(global)
    }
}

/// A call in progress.
pub(super) struct Frame<'a> {
    pub code: Rc<Code<'a>>,
    /// Its first register.
    pub base: usize,
    /// The action that is running.
    pub pc: usize,
    /// How many stack objects there were before it, and where the low stack stood.
    pub stack_mark: (usize, u64),
    /// Numbers the calls of a run.
    pub activation: u64,
    /// Where its variadic arguments are.
    pub varargs: Word,
    /// How it was called, unless it is the first.
    pub binding: Option<Rc<Binding>>,
}

/// All that one thread owns. It holds no borrow of the host's stack, so it can be set aside between
/// any two actions.
#[derive(Default)]
pub(super) struct Thread<'a> {
    pub registers: Vec<Word>,
    pub frames: Vec<Frame<'a>>,
    pub stack: Vec<Tag>,
    pub activations: u64,
}

pub(super) struct Machine<'a> {
    pub side: Side<'a>,
    pub memory: Memory,
    pub outside: Outside,
    pub thread: Thread<'a>,
    /// The steps that are left.
    pub fuel: u64,
    /// Counts the actions that had no shortcut.
    pub slow_actions: u64,
    pub deepest_call: usize,
    /// What each global tag stands for on each side.
    pub owners: Vec<[Option<Owner>; 2]>,
    pub extensions: Vec<&'a dyn Intrinsics>,
    pub observer: Option<&'a mut dyn Observer>,
    /// Only a program has this.
    pub host: Option<Host<'a>>,
    /// Who is told of excused faults, and where they were. Without this, none is excused.
    pub leniency: Option<(&'a mut Warn<'a>, HashSet<Option<Site>>)>,
    /// Whether the run ended at a fault that could have been excused.
    pub excusable: bool,
    /// Only a launch has this.
    pub team: Option<Box<Team>>,
    /// Only a check has this.
    pub scrutiny: Option<Box<Scrutiny<'a>>>,
    /// The instructions that made poison. In a program, a poison word's low byte counts into this.
    pub poison_sources: Vec<Site>,
    /// The source of the poison that was last objected to.
    pub culprit: Option<Site>,
}

impl<'a> Machine<'a> {
    pub fn new(side: Side<'a>, memory: Memory, extensions: Vec<&'a dyn Intrinsics>) -> Self {
        let mut outside = Outside::default();
        outside.pointer_bytes =
            (side.cx.data_layout().pointer_bits(Default::default()) / 8).clamp(1, 8).into();
        let (thread, owners, observer, host, leniency, scrutiny, poison_sources) =
            Default::default();
        let (fuel, deepest_call, culprit) = (0, 0, None);
        Self {
            side,
            memory,
            outside,
            thread,
            fuel,
            deepest_call,
            owners,
            extensions,
            observer,
            host,
            leniency,
            scrutiny,
            poison_sources,
            culprit,
            team: None,
            excusable: false,
            slow_actions: 0,
        }
    }

    pub fn role(&self) -> Role {
        self.outside.role
    }

    pub fn shape(&mut self, ty: Type) -> Step<Rc<Shape>> {
        self.side.shapes.of(self.side.cx, ty)
    }

    /// The width of a plain pointer.
    pub fn pointer_bits(&self) -> u32 {
        8 * self.outside.pointer_bytes as u32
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
        self.outside.depend_on(word);
        match word.bits() {
            Some(bits) => Ok(bits),
            None if word.is_poison() => self.object_to(word, what),
            None => {
                self.object_to(word, what).or_else(|stop| self.excuse(*stop).map(|()| word.bits))
            }
        }
    }

    /// Goes on after undefined behaviour if the user asked to, and reports each place once.
    pub fn excuse(&mut self, stop: Stop) -> Step {
        let here = self.thread.frames.last().map(Frame::site);
        let Some((_, seen)) = &mut self.leniency else {
            self.excusable = true;
            return Err(Box::new(stop));
        };
        if seen.insert(here) {
            let failure = self.failure(stop);
            self.leniency.iter_mut().for_each(|(report, _)| report(&failure));
        }
        Ok(())
    }

    pub fn failure(&self, stop: Stop) -> Failure {
        let fault = self.team.as_deref().and_then(|team| team.fault.as_deref());
        let mut stack: Vec<Site> = self.thread.frames.iter().rev().map(Frame::site).collect();
        let team = self.team.as_deref().filter(|_| !stack.is_empty());
        // A fault may show only when the work-item has moved on, or has returned.
        if let Some(site) = fault.and_then(|fault| self.site_of(fault.party.place?)) {
            stack.splice(..stack.len().min(1), [site]);
        }
        Failure {
            work_item: fault.map(|fault| fault.party.item).or(team.map(|team| team.item)),
            other_site: fault.and_then(|fault| self.site_of(fault.other?.place?)),
            fault: fault.cloned().map(Box::new),
            stop,
            is_excusable: self.excusable,
            stack,
            poison_source: self.culprit,
        }
    }

    /// Reports that `what` is `undef` or poison.
    #[cold]
    pub fn object_to<T>(&mut self, word: Word, what: &str) -> Step<T> {
        self.blame(word);
        undefined(format!(
            "{what} is {}",
            if word.is_poison() { "poison" } else { "uninitialised or undef" }
        ))
    }

    pub fn blame(&mut self, word: Word) {
        self.culprit = self.poison_source(word);
    }

    /// The instruction that made `word` poison, if that is known.
    pub fn poison_source(&self, word: Word) -> Option<Site> {
        let index = (word.bits as u8 as usize).checked_sub(1).filter(|_| word.is_poison())?;
        self.poison_sources.get(index).copied()
    }

    /// Marks new poison in `result` with where it came from: an operand, or else this instruction.
    pub fn trace_poison(&mut self, result: &mut [Word], operands: &[Typed]) {
        if self.role() != Role::Program || !result.contains(&Word::POISON) {
            return;
        }
        let inherited =
            operands.iter().flat_map(|operand| &operand.words).find(|word| word.is_poison());
        let marked = inherited.copied().unwrap_or_else(|| {
            let here = self.frame().site();
            if !self.poison_sources.contains(&here) && self.poison_sources.len() < 255 {
                self.poison_sources.push(here);
            }
            let number = self
                .poison_sources
                .iter()
                .position(|&site| site == here)
                .map_or(0, |index| index + 1);
            Word::tagged(number as u64, Tag::POISON)
        });
        result.iter_mut().filter(|word| **word == Word::POISON).for_each(|word| *word = marked);
    }

    /// Runs until the first frame returns, and gives its result.
    pub fn execute(&mut self) -> Step<Words> {
        loop {
            let frame = self.thread.frames.last_mut().expect("a function is running");
            let code = Rc::clone(&frame.code);
            let registers = &mut self.thread.registers[frame.base..];
            frame.pc = fast::run(
                &code,
                registers,
                &mut self.memory,
                &mut self.fuel,
                frame.pc,
                &mut fast::Alone,
            );
            let pc = frame.pc;
            self.slow_actions += 1;
            if let Some(result) = self.act(&code, pc)? {
                return Ok(result);
            }
        }
    }

    /// Takes one action in full.
    #[inline]
    pub fn act(&mut self, code: &Code<'a>, pc: usize) -> Step<Option<Words>> {
        match code.actions[pc] {
            Action::Alloca { to, size, align, pointer_bits, starts_dead } => {
                let pointer =
                    self.allocate_stack(size.into(), align.into(), pointer_bits.into())?;
                if starts_dead {
                    self.memory.set_live(pointer.tag, false);
                }
                let register = self.frame().base + to as usize;
                self.thread.registers[register] = pointer;
            }
            Action::Call(index) => return self.call(code, pc, index as usize).map(|()| None),
            Action::Primitive(which) => return self.primitive(code, pc, which).map(|()| None),
            Action::Converge(why) => return self.converge(why).map(|()| None),
            Action::SpeculatedLoad => {
                self.defer_read(code, pc)?;
                self.instruction(code, pc)?;
            }
            Action::Consume { load, condition } => self.consume(code, load, condition)?,
            Action::MulAddSingle { .. } => self.multiply_and_add(code, pc)?,
            Action::Guard(rule) => {
                let mut value = self.read(code.result(pc));
                self.enforce(
                    &code.rules[rule as usize],
                    &value.shape,
                    &mut value.words,
                    "the loaded value",
                )?;
                self.write(code.result(pc), &value.words);
            }
            Action::Refuse(index) => return Err(Box::new(code.refusals[index as usize].clone())),
            Action::Enter(number) => self.report_block(code, pc, number),
            Action::Watch => self.watch(code, pc)?,
            _ => {
                let op = code.function.op(code.details[pc].inst);
                if op.is_terminator() {
                    return self.terminate(code, pc, op);
                }
                self.instruction(code, pc)?;
            }
        }
        self.frame_mut().pc += 1;
        Ok(None)
    }

    fn instruction(&mut self, code: &Code<'a>, pc: usize) -> Step {
        let (cx, inst, slot) = (self.side.cx, code.details[pc].inst, code.result(pc));
        let data = code.function.inst(inst);
        let operands: SmallVec<[Typed; 3]> =
            code.operands(pc).iter().map(|slot| self.read(slot)).collect();
        self.spend(
            operands.iter().map(|operand| operand.words.len()).fold(slot.shape.words, usize::max)
                as u64
                / 4,
        )?;
        let mut result = match (data.op, code.function.memory_access(cx, inst)) {
            (op, Some(access)) => {
                self.access(op, access, &operands, &slot.shape, code.rule_after(pc))?
            }
            (Op::Alloca(alloca), _) => {
                let count = operands
                    .first()
                    .map_or(Ok(1), |count| self.demand_size(count, "the count of an alloca"))?;
                let size = size_of_type(cx, alloca.ty)?.saturating_mul(count);
                let pointer = self.allocate_stack(
                    size,
                    alloca_align(cx, alloca.ty, alloca.align),
                    slot.shape.lane().bits,
                )?;
                self.memory.set_live(pointer.tag, !starts_dead(cx, code.function, inst));
                smallvec![pointer]
            }
            (Op::Fence(access), _) => {
                access.ordering.into_iter().try_for_each(|ordering| self.fence(ordering))?;
                Words::new()
            }
            (Op::VaArg, _) => self.next_vararg(operands[0].words[0], &slot.shape)?,
            (Op::LandingPad { .. }, _) => self.caught_exception(&slot.shape)?,
            (op, _) => self.compute(op, data.flags, &operands, &slot.shape)?,
        };
        if !matches!(data.op, Op::Load(_)) {
            self.trace_poison(&mut result, &operands);
        }
        self.write(slot, &result);
        Ok(())
    }

    /// `llvm.fmuladd`, when its shortcut has given up.
    fn multiply_and_add(&mut self, code: &Code<'a>, pc: usize) -> Step {
        let operands = [1, 2, 3].map(|index| self.read(&code.operands(pc)[index]));
        let (which, flags, slot) = (Intrinsic::FMulAdd, Default::default(), code.result(pc));
        let result = self.pure_intrinsic(which, flags, &operands, &slot.shape)?;
        self.write(slot, &result);
        Ok(())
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
        if self.outside.role == Role::Program && self.team.is_none() {
            *self.memory.addresses.low_stack() = low_stack;
        }
    }

    fn terminate(&mut self, code: &Code<'a>, pc: usize, op: Op) -> Step<Option<Words>> {
        let (operands, first) = (code.operands(pc), code.details[pc].edge);
        let value =
            operands.first().map_or_else(Words::new, |slot| Words::from_slice(self.words(slot)));
        let edge = match op {
            Op::Ret => return self.return_value(value),
            Op::Resume => return self.unwind().map(|()| None),
            Op::Unreachable => return undefined("control reached `unreachable`"),
            Op::Jump => 0,
            Op::Branch => 1 - self.demand(value[0], "the condition of a branch")? as usize,
            Op::Switch => {
                for &word in &value {
                    self.demand(word, "the value of a switch")?;
                }
                let matches = |case: &Slot| {
                    self.words(case)
                        .iter()
                        .map(|word| word.bits)
                        .eq(value.iter().map(|word| word.bits))
                };
                operands[1..].iter().position(matches).map_or(0, |case| case + 1)
            }
            Op::IndirectBr => self.indirect_edge(code, pc, value[0])?,
            other => return unsupported(format!("`{}`", other.keyword())),
        };
        self.take_edge(code, first + edge as u32).map(|()| None)
    }

    pub fn take_edge(&mut self, code: &Code<'a>, edge: u32) -> Step {
        let frame = self.thread.frames.last_mut().expect("a function is running");
        match fast::follow(code, &mut self.thread.registers[frame.base..], &mut self.fuel, edge) {
            Some(target) => frame.pc = target,
            None => return exceeded(Limit::Steps),
        }
        Ok(())
    }

    fn indirect_edge(&mut self, code: &Code<'a>, pc: usize, address: Word) -> Step<usize> {
        self.demand(address, "the address of an indirect branch")?;
        let count = code.function.operands(code.details[pc].inst).len() - 1;
        let edges = &code.edges[code.details[pc].edge as usize..][..count];
        let block = match self.owner(address.tag) {
            Some(Owner::Label(label)) => code.function.labelled_block(label),
            None if self.outside.symbols.is_label(address.tag) => {
                return unsupported("labels in variables");
            }
            _ => None,
        };
        let edge = edges.iter().position(|edge| Some(edge.block) == block);
        edge.map_or_else(
            || undefined("an indirect branch goes to an address that it doesn't list"),
            Ok,
        )
    }
}

impl Frame<'_> {
    /// The number of the running action among those of all functions.
    pub fn place(&self) -> u32 {
        self.code.first_place + self.pc as u32
    }

    pub fn site(&self) -> Site {
        Site { function: self.code.function.global(), inst: self.code.details[self.pc].inst }
    }
}
