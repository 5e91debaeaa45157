//! What a launch answers the machine: a program's answers, and all that concerns other threads.

use passwright_ir::{Access, Global, Op, Ordering};

use super::WorkGroup;
use crate::memory::{Allocation, Byte, Intent, Kind};
use crate::ssa::code::{Code, Hook};
use crate::ssa::decode::{LOCAL, Options};
use crate::ssa::env::failure::Failure;
use crate::ssa::env::library::{Host, Hosted, Library, Rows};
use crate::ssa::env::program::{Program, RunsProgram};
use crate::ssa::machine::{CallSite, Completion, Environment, ExternalCall, Machine, Symbols};
use crate::ssa::shape::Typed;
use crate::ssa::value::{Nondeterminism, Role};
use crate::stop::{Step, Stop};
use crate::word::Word;

impl<'a> Environment<'a> for WorkGroup<'a> {
    const IS_LAUNCH: bool = true;

    fn role(&self) -> Role {
        Role::Program
    }

    fn nondeterminism(&mut self) -> &mut Nondeterminism {
        &mut self.program.nondeterminism
    }

    fn symbols(&self) -> &Symbols {
        &self.program.symbols
    }

    fn symbols_mut(&mut self) -> &mut Symbols {
        &mut self.program.symbols
    }

    fn decoder_options(&self) -> Options {
        Options {
            is_kernel: true,
            runs_in_step: self.runs_in_step,
            ..self.program.decoder_options()
        }
    }

    fn run_hook(machine: &mut Machine<'a, Self>, code: &Code<'a>, pc: usize, hook: Hook) -> Step {
        match hook {
            Hook::Enter(_) | Hook::Watch => return machine.tell_observer(code, pc, hook),
            Hook::Primitive(which) => return machine.run_primitive(code, pc, which),
            Hook::Converge(why) => return machine.converge(why),
            Hook::SpeculatedLoad => {
                machine.defer_read(code, pc)?;
                machine.instruction(code, pc)?;
            }
            Hook::Consume { load, condition } => machine.consume(code, load, condition)?,
        }
        machine.advance();
        Ok(())
    }

    fn excuse(machine: &mut Machine<'a, Self>, stop: Stop) -> Step {
        machine.warn_or_stop(stop)
    }

    fn place_variable(machine: &mut Machine<'a, Self>, global: Global, start: Word) -> Step<bool> {
        if machine.image.cx.global(global).address_space != LOCAL {
            return machine.place_if_external(global, start);
        }
        let size = machine.size_of_global(global);
        machine
            .memory
            .place(start, Allocation { kind: Kind::Local, size, fill: Byte::UNDEF })
            .map(|()| true)
    }

    fn check_bounds(machine: &Machine<'a, Self>, pointer: Word, size: u64, intent: Intent) -> Step {
        machine.keep_in_bounds(pointer, size, intent)
    }

    fn before_access(
        machine: &mut Machine<'a, Self>,
        pointer: Word,
        size: u64,
        intent: Intent,
    ) -> Step {
        machine.record_plain(pointer, size, intent)
    }

    fn before_special_access(
        machine: &mut Machine<'a, Self>,
        op: Op,
        access: Access,
        operands: &[Typed],
        pointer: Word,
        size: u64,
    ) -> Step {
        machine.record_special(op, access, operands, pointer, size)
    }

    fn fence(machine: &mut Machine<'a, Self>, ordering: Ordering) -> Step {
        machine.fence(ordering)
    }

    fn bind(machine: &mut Machine<'a, Self>, site: CallSite<'a>) -> Step<usize> {
        machine.bind_routine(site)
    }

    fn call(
        machine: &mut Machine<'a, Self>,
        number: usize,
        call: ExternalCall<'_>,
    ) -> Step<Completion> {
        machine.call_routine(number, call)
    }

    fn leave(&mut self, activation: u64) {
        self.program.leave(activation);
    }
}

impl<'a> Library<'a> for WorkGroup<'a> {
    const TABLES: &'a [Rows<'a, Self>] = Machine::ALL;
}

impl<'a> Hosted<'a> for WorkGroup<'a> {
    fn host(&mut self) -> &mut Host<'a> {
        &mut self.program.host
    }
}

impl<'a> RunsProgram<'a> for WorkGroup<'a> {
    fn program(&mut self) -> &mut Program<'a> {
        &mut self.program
    }

    fn explain(machine: &Machine<'a, Self>, failure: &mut Failure) {
        let Some(fault) = &machine.env.fault else {
            failure.work_item = (!failure.stack.is_empty()).then_some(machine.env.item);
            return;
        };
        // A fault may show only when the work-item has moved on, or has returned.
        if let Some(site) = fault.participant.place.and_then(|place| machine.site_of(place)) {
            failure.stack.splice(..failure.stack.len().min(1), [site]);
        }
        failure.work_item = Some(fault.participant.item);
        failure.other_site = fault.other.and_then(|other| machine.site_of(other.place?));
        failure.fault = Some(fault.clone());
    }
}
