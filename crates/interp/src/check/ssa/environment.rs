//! The environment of a check: what the two versions share, and what it answers the machine.

use std::rc::Rc;

use hashbrown::HashSet;
use passwright_ir::{Attr, Function, Global, Intrinsic, Op};

use super::event::{Effects, EventKind};
use super::fingerprint::Fingerprints;
use super::opaque::{Exception, Opaque};
use super::promises::Promises;
use super::world::World;
use crate::memory::{Byte, Intent};
use crate::ssa::code::{Binding, Code, Hook, Target};
use crate::ssa::decode::Options;
use crate::ssa::env::library::{Library, Routine, Rows};
use crate::ssa::machine::{
    CallSite, Completion, Environment, ExternalCall, Image, Machine, Symbols,
};
use crate::ssa::rule::{Expectation, Rule};
use crate::ssa::shape::{Shape, Typed, Words};
use crate::ssa::value::{Nondeterminism, Role};
use crate::stop::Step;
use crate::word::{Tag, Word};

/// What a call runs if the machine doesn't run its callee.
pub(super) enum Callee {
    Library(Routine),
    Opaque(Opaque),
}

pub(super) struct CheckState<'a> {
    pub world: World,
    /// The version that isn't running.
    pub other: Image<'a>,
    pub fingerprints: [Fingerprints<'a>; 2],
    /// The names of the callees that are run, and not made up.
    pub followed: HashSet<String>,
    /// The names of the callees that the two versions call a different number of times.
    pub recounted: HashSet<String>,
    pub callees: Vec<Rc<Callee>>,
    pub promises: Promises,
    /// Why no mismatch proves anything, and why none does when arguments share objects.
    pub lasting_doubt: Option<&'static str>,
    pub doubt_if_aliased: Option<&'static str>,
    pub exception: Exception,
    /// The rules for each version's parameters, and then for its result.
    pub rules: [Vec<Rule>; 2],
}

impl<'a> Environment<'a> for CheckState<'a> {
    fn role(&self) -> Role {
        self.world.nondeterminism.role
    }

    fn nondeterminism(&mut self) -> &mut Nondeterminism {
        &mut self.world.nondeterminism
    }

    fn symbols(&self) -> &Symbols {
        &self.world.symbols
    }

    fn symbols_mut(&mut self) -> &mut Symbols {
        &mut self.world.symbols
    }

    fn decoder_options(&self) -> Options {
        Options { role: self.role(), ..Options::default() }
    }

    fn run_hook(machine: &mut Machine<'a, Self>, code: &Code<'a>, pc: usize, hook: Hook) -> Step {
        let inst = code.function.inst(code.details[pc].inst);
        if let Hook::Enter(number) = hook {
            machine.env.world.enter_block(number);
        } else if let Some((pointer, size)) = machine.accessed_bytes(code, pc)? {
            machine.claim(inst.attachments, pointer, size, !matches!(inst.op, Op::Load(_)));
        } else {
            machine.report_test(code, pc, inst.op);
        }
        machine.advance();
        Ok(())
    }

    fn identify(machine: &mut Machine<'a, Self>, global: Global, align: &mut u64) -> Step<u64> {
        machine.shared_identity(global, align)
    }

    fn place_variable(machine: &mut Machine<'a, Self>, global: Global, start: Word) -> Step<bool> {
        machine.make_up_variable(global, start)
    }

    fn materialise_foreign(machine: &mut Machine<'a, Self>, tag: Tag) -> Step {
        machine.swap_sides();
        let made = machine.materialise(tag);
        machine.swap_sides();
        made
    }

    fn locate(machine: &mut Machine<'a, Self>, pointer: Word, size: u64) -> Step {
        machine.env.world.reach(&mut machine.memory, pointer, size)
    }

    fn object_at(&self, address: u64) -> Option<Tag> {
        self.world.made_up_at(address)
    }

    fn supply(
        machine: &mut Machine<'a, Self>,
        pointer: Word,
        bytes: &mut [Byte],
        want: Expectation,
    ) -> Step {
        machine.env.world.supply(&machine.memory, pointer, bytes, want)
    }

    fn before_access(
        machine: &mut Machine<'a, Self>,
        pointer: Word,
        _: u64,
        intent: Intent,
    ) -> Step {
        machine.keep_memory_promises(pointer.tag, intent)
    }

    fn volatile(
        machine: &mut Machine<'a, Self>,
        pointer: Word,
        size: u64,
        stored: Option<&Typed>,
    ) -> Step {
        machine.volatile(pointer, size, stored)
    }

    fn escape(machine: &mut Machine<'a, Self>, words: &[Word]) -> Step {
        machine.keep_capture_promises(words)
    }

    fn runs_body(machine: &Machine<'a, Self>, callee: Global) -> bool {
        machine.env.followed.contains(&machine.image.cx.display_global(callee))
    }

    fn bind(machine: &mut Machine<'a, Self>, site: CallSite<'a>) -> Step<usize> {
        let is_builtin = !site.attributes.has(machine.image.cx, Attr::NoBuiltin);
        let callee = match machine.find_routine(site).filter(|_| is_builtin) {
            Some(routine) => Callee::Library(routine),
            None => Callee::Opaque(machine.opaque(site)),
        };
        machine.env.callees.push(Rc::new(callee));
        Ok(machine.env.callees.len() - 1)
    }

    fn call(
        machine: &mut Machine<'a, Self>,
        number: usize,
        call: ExternalCall<'_>,
    ) -> Step<Completion> {
        Ok(Completion::Returns(match &*Rc::clone(&machine.env.callees[number]) {
            &Callee::Library(routine) => machine.call_library(routine, call)?,
            Callee::Opaque(opaque) => match machine.call_opaque(opaque, call)? {
                Some(result) => {
                    machine.evaluate(|it| it.with_float_flags(call.flags, call.shape, result))?
                }
                None => return Ok(Completion::Throws),
            },
        }))
    }

    fn before_call(
        machine: &mut Machine<'a, Self>,
        code: &Code<'a>,
        pc: usize,
        binding: &Binding,
    ) -> Step {
        use Intrinsic::{Memcpy, MemcpyInline, Memmove, Memset, MemsetInline};
        if let Target::Intrinsic(Memcpy | MemcpyInline | Memmove | Memset | MemsetInline) =
            binding.target
        {
            machine.doubt_claims(code.function, code.details[pc].inst);
        }
        match machine.role() {
            Role::Original => machine.keep_tail_promise(code, pc, binding),
            _ => Ok(()),
        }
    }

    fn enter_body(machine: &mut Machine<'a, Self>, callee: &Function, arguments: &[Word]) {
        if machine.role() == Role::Original {
            machine.doubt_shared_arguments(callee, arguments);
        }
    }

    fn trap(machine: &mut Machine<'a, Self>, may_return: bool) -> Step {
        let effects =
            Effects { may_not_return: true, never_returns: !may_return, ..Effects::default() };
        machine.env.world.event(&mut machine.memory, EventKind::Trap, &[], effects, None).map(drop)
    }

    fn caught_exception(machine: &mut Machine<'a, Self>, shape: &Shape) -> Step<Words> {
        machine.caught_exception(shape)
    }

    fn unwind_out(machine: &mut Machine<'a, Self>) -> Step {
        machine.leave_by_exception()
    }
}

impl<'a> Library<'a> for CheckState<'a> {
    const TABLES: &'a [Rows<'a, Self>] = Machine::MODELLED;

    fn before_free(machine: &mut Machine<'a, Self>, object: Tag) -> Step {
        machine.keep_memory_promises(object, Intent::Write)?;
        machine.keep_free_promise(object)
    }

    fn reallocate_foreign(
        machine: &mut Machine<'a, Self>,
        old: Word,
        size: u64,
    ) -> Step<Option<Word>> {
        old.tag.as_made_up().map(|_| machine.reallocate_outside(old, size)).transpose()
    }
}
