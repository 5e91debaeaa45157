//! The environment of a whole program: one thread, the C library, and nothing made up.

use hashbrown::HashSet;
use passwright_ir::{Function, Global, Inst, Op, Type};

use super::failure::Failure;
use super::library::{Host, Hosted, Library, Routine, Rows, Runtime};
use super::observer::{ObservedAccess, Observer};
use crate::ssa::code::{Code, Hook};
use crate::ssa::decode::Options;
use crate::ssa::machine::{
    CallSite, Completion, Environment, ExternalCall, Frame, Machine, Site, Symbols,
};
use crate::ssa::shape::{Shape, Words};
use crate::ssa::value::{Nondeterminism, Role};
use crate::stop::{Step, Stop, undefined, unsupported};
use crate::word::{Tag, Word};

pub(super) type Warn<'a> = dyn FnMut(&Failure) + 'a;

/// The numbers of the calls that no routine runs.
const RUNTIME: usize = usize::MAX;
const EMPTY_ASSEMBLY: usize = usize::MAX - 1;

pub(crate) struct Program<'a> {
    pub(super) symbols: Symbols,
    pub(super) nondeterminism: Nondeterminism,
    pub(super) host: Host<'a>,
    pub(super) runtime: Runtime,
    observer: Option<&'a mut dyn Observer>,
    /// Who is told of the faults that the run goes on after. Without this, it stops at them.
    keep_going: Option<&'a mut Warn<'a>>,
    /// The instructions that have had such a warning.
    warned: HashSet<Option<Site>>,
    /// Whether the run ended at a fault that `keep_going` would have gone on after.
    pub(super) is_excusable: bool,
    /// What each call that has been bound runs.
    routines: Vec<Routine>,
}

impl<'a> Program<'a> {
    pub(super) fn new(
        host: Host<'a>,
        observer: Option<&'a mut dyn Observer>,
        keep_going: Option<&'a mut Warn<'a>>,
    ) -> Self {
        Self {
            symbols: Symbols::default(),
            nondeterminism: Nondeterminism::default(),
            host,
            runtime: Runtime::default(),
            observer,
            keep_going,
            warned: HashSet::new(),
            is_excusable: false,
            routines: Vec::new(),
        }
    }
}

/// An environment that is a [`Program`], or adds to one.
pub(crate) trait RunsProgram<'a>: Hosted<'a> {
    fn program(&mut self) -> &mut Program<'a>;

    /// Adds what the environment knows about a failure.
    fn explain(_machine: &Machine<'a, Self>, _failure: &mut Failure) {}
}

impl<'a> RunsProgram<'a> for Program<'a> {
    fn program(&mut self) -> &mut Program<'a> {
        self
    }
}

impl<'a> Hosted<'a> for Program<'a> {
    fn host(&mut self) -> &mut Host<'a> {
        &mut self.host
    }
}

impl<'a> Library<'a> for Program<'a> {
    const TABLES: &'a [Rows<'a, Self>] = Machine::ALL;
}

impl<'a> Environment<'a> for Program<'a> {
    fn role(&self) -> Role {
        Role::Program
    }

    fn nondeterminism(&mut self) -> &mut Nondeterminism {
        &mut self.nondeterminism
    }

    fn symbols(&self) -> &Symbols {
        &self.symbols
    }

    fn symbols_mut(&mut self) -> &mut Symbols {
        &mut self.symbols
    }

    fn decoder_options(&self) -> Options {
        Options { is_observed: self.observer.is_some(), ..Options::default() }
    }

    fn run_hook(machine: &mut Machine<'a, Self>, code: &Code<'a>, pc: usize, hook: Hook) -> Step {
        machine.tell_observer(code, pc, hook)
    }

    fn excuse(machine: &mut Machine<'a, Self>, stop: Stop) -> Step {
        machine.warn_or_stop(stop)
    }

    fn place_variable(machine: &mut Machine<'a, Self>, global: Global, start: Word) -> Step<bool> {
        let is_declared = machine
            .image
            .cx
            .global(global)
            .as_variable()
            .is_some_and(|it| it.initializer.is_none());
        Ok(is_declared && machine.place_runtime_variable(start.tag)?
            || machine.place_if_external(global, start)?)
    }

    fn identify(machine: &mut Machine<'a, Self>, global: Global, _align: &mut u64) -> Step<u64> {
        machine.identify_in_program(global)
    }

    fn materialise_foreign(machine: &mut Machine<'a, Self>, tag: Tag) -> Step {
        if machine.place_runtime_variable(tag)? {
            return Ok(());
        }
        let name = machine.env.symbols.get(tag).map_or("", |(name, _)| name);
        unsupported(format!("the external variable {name}"))
    }

    fn bind(machine: &mut Machine<'a, Self>, site: CallSite<'a>) -> Step<usize> {
        match site.call.inline_asm() {
            // It only keeps a compiler from moving code.
            Some(asm)
                if machine.image.cx.text(asm.template).is_empty()
                    && site.call.signature().result() == Type::VOID =>
            {
                Ok(EMPTY_ASSEMBLY)
            }
            None if machine.find_routine(site).is_none() => Ok(RUNTIME),
            _ => machine.bind_routine(site),
        }
    }

    fn call(
        machine: &mut Machine<'a, Self>,
        number: usize,
        call: ExternalCall<'_>,
    ) -> Step<Completion> {
        match number {
            EMPTY_ASSEMBLY => Ok(Completion::Returns(Words::new())),
            RUNTIME => match machine.call_runtime(call) {
                Err(stop) if *stop == Stop::Unwind => Ok(Completion::Throws),
                result => result.map(Completion::Returns),
            },
            _ => machine.call_routine(number, call),
        }
    }

    fn enters_pad(machine: &mut Machine<'a, Self>, function: &Function, pad: Inst) -> Step<bool> {
        machine.enters_pad(function, pad)
    }

    fn caught_exception(machine: &mut Machine<'a, Self>, shape: &Shape) -> Step<Words> {
        let Runtime { in_flight: Some(exception), selector, .. } = machine.env.runtime else {
            return unsupported("a landing pad without an exception");
        };
        Ok(shape.holding(&[exception, Word::new(selector)]))
    }

    fn resume(&mut self, exception: Option<Word>) {
        self.runtime.in_flight = exception;
    }

    fn leave(&mut self, activation: u64) {
        if let Some(observer) = &mut self.observer {
            observer.leave(activation);
        }
    }
}

impl<'a, E: RunsProgram<'a>> Machine<'a, E> {
    pub(super) fn failure(&mut self, stop: Stop) -> Failure {
        let mut failure = Failure {
            stop,
            is_excusable: self.env.program().is_excusable,
            stack: self.thread.frames.iter().rev().map(Frame::site).collect(),
            poison_source: self.culprit(),
            work_item: None,
            fault: None,
            other_site: None,
        };
        E::explain(self, &mut failure);
        failure
    }

    /// Goes on after undefined behaviour if the user asked to, with one warning for each place.
    pub(super) fn warn_or_stop(&mut self, stop: Stop) -> Step {
        let (here, program) = (self.thread.frames.last().map(Frame::site), self.env.program());
        if program.keep_going.is_none() {
            program.is_excusable = true;
            return Err(Box::new(stop));
        }
        if program.warned.insert(here) {
            let failure = self.failure(stop);
            self.env.program().keep_going.iter_mut().for_each(|warn| warn(&failure));
        }
        Ok(())
    }

    /// Makes a variable that the module only declares, and gives whether `global` is one.
    pub(super) fn place_if_external(&mut self, global: Global, start: Word) -> Step<bool> {
        let variable = self.image.cx.global(global).as_variable();
        if variable.is_some_and(|variable| variable.initializer.is_some()) {
            return Ok(false);
        }
        self.place_host_variable(global, start).map(|()| true)
    }

    pub(super) fn bind_routine(&mut self, site: CallSite<'a>) -> Step<usize> {
        let Some(routine) = self.find_routine(site) else {
            return match site.callee {
                Some(callee) => {
                    unsupported(format!("the function @{}", self.image.cx.display_global(callee)))
                }
                None if site.call.inline_asm().is_some() => unsupported("inline assembly"),
                None => undefined("a call to an address that is no function's"),
            };
        };
        let routines = &mut self.env.program().routines;
        routines.push(routine);
        Ok(routines.len() - 1)
    }

    pub(super) fn call_routine(
        &mut self,
        number: usize,
        call: ExternalCall<'_>,
    ) -> Step<Completion> {
        let routine = self.env.program().routines[number];
        let result = self.call_library(routine, call)?;
        Ok(self.env.host().jump.take().map_or(Completion::Returns(result), Completion::Jumps))
    }

    /// Reports the block that starts at `pc`, or the access that follows it.
    pub(super) fn tell_observer(&mut self, code: &Code<'a>, pc: usize, hook: Hook) -> Step {
        let (inst, activation, function) =
            (code.details[pc].inst, self.frame().activation, code.function.global());
        if let Hook::Enter(_) = hook {
            let block = code.function.block_of(inst);
            self.observer().enter_block(activation, function, block);
        } else if let Some((pointer, size)) = self.accessed_bytes(code, pc)? {
            self.locate(pointer, size)?;
            let object = self.memory.object(pointer.tag);
            let object =
                object.filter(|object| object.is_live() && object.spans(pointer.bits, size));
            if let Some(object) = object.map(|object| object.base) {
                let (offset, writes) =
                    (pointer.bits - object, !matches!(code.function.op(inst), Op::Load(_)));
                self.observer().access(ObservedAccess {
                    activation,
                    function,
                    inst,
                    object,
                    offset,
                    size,
                    writes,
                });
            }
        }
        self.advance();
        Ok(())
    }

    fn observer(&mut self) -> &mut dyn Observer {
        &mut **self.env.program().observer.as_mut().expect("only observed code has these hooks")
    }
}
