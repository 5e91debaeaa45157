//! The environment of a check: what the two versions share, and what it answers the machine.

use std::rc::Rc;

use hashbrown::HashSet;
use passwright_core::FloatOp;
use passwright_ir::{Access, Attr, Context, Function, Global, Intrinsic, Op, Ordering};

use super::aliasing::Claims;
use super::callee::Opaque;
use super::contract::Contract;
use super::endless::CycleFinder;
use super::event::{Effects, EventKind};
use super::exceptions::Exception;
use super::feedback::{Arrival, Outline};
use super::fingerprint::Fingerprints;
use super::promises::Promises;
use super::survey::Survey;
use super::world::World;
use crate::memory::{Byte, Intent};
use crate::ssa::code::{Action, Binding, Code, Hook, Target};
use crate::ssa::decode::{Options, has_alias_metadata};
use crate::ssa::env::library::{Library, Routine, Rows};
use crate::ssa::machine::{
    CallSite, Completion, Environment, ExternalCall, Image, Machine, Symbols,
};
use crate::ssa::rule::Expectation;
use crate::ssa::shape::{Shape, Typed, Words};
use crate::ssa::value::{Nondeterminism, Role};
use crate::stop::Step;
use crate::word::{Tag, Word};

/// What a call runs if the machine doesn't run its callee.
pub(super) enum Callee {
    Library(Routine),
    /// An `llvm.experimental.constrained` operation.
    Constrained(FloatOp),
    Opaque(Box<Opaque>),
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
    /// How the original's module uses its globals, and the replacement's if that is another.
    pub surveys: [Option<&'a Survey>; 2],
    /// The blocks of each version that are reported.
    pub outlines: &'a [Outline; 2],
    /// What the attributes of each version's first function promise.
    pub contracts: [Rc<Contract>; 2],
    /// Whether the original is taken to promise nothing about what it does.
    pub waives_promises: bool,
    pub promises: Promises,
    pub claims: Claims,
    pub cycle: CycleFinder,
    /// Why no mismatch proves anything, and why none does when arguments share objects.
    pub lasting_doubt: Option<&'static str>,
    pub doubt_if_aliased: Option<&'static str>,
    pub exception: Exception,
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
            let outline = &machine.env.outlines[machine.image.index];
            match machine.env.world.enter_block(outline, outline.number(code.function, number)) {
                Arrival::EntersLoop => machine.env.claims.enter_loop(machine.env.role()),
                Arrival::RepeatsLoop => machine.watch_for_cycle(code, pc)?,
                Arrival::Other => {}
            }
        } else if inst.op == Op::Resume {
            machine.env.exception.resumed = machine.words(&code.operands(pc)[0]).first().copied();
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

    fn guess_provenance(machine: &mut Machine<'a, Self>, object: Tag) {
        machine.doubt_basis(object);
    }

    fn supply(
        machine: &mut Machine<'a, Self>,
        pointer: Word,
        bytes: &mut [Byte],
        want: Expectation,
    ) -> Step {
        if !machine.may_learn(pointer.tag) {
            let lazy = bytes.iter_mut().filter(|byte| **byte == Byte::LAZY);
            lazy.for_each(|byte| *byte = Byte::of(Word::POISON, 0));
        }
        machine.env.world.supply(&machine.memory, pointer, bytes, want)
    }

    fn before_access(
        machine: &mut Machine<'a, Self>,
        pointer: Word,
        size: u64,
        intent: Intent,
    ) -> Step {
        // A load or a store has made its claim in a hook, as it may not come here.
        let frame = machine.frame();
        if let Action::Call(_) = frame.code.actions[frame.pc] {
            let attachments = frame.code.function.inst(frame.site().inst).attachments;
            if has_alias_metadata(machine.image.cx, attachments) {
                machine.claim(attachments, pointer, size.min(1 << 12), intent == Intent::Write);
            }
        }
        if pointer.tag.is_local() {
            return Ok(());
        }
        match machine.role() {
            Role::Original => machine.env.world.input.touch(pointer, size),
            _ => machine.keep_exclusive(pointer, Some(size), intent),
        }
        machine.keep_memory_promises(pointer, size, intent)
    }

    fn before_special_access(
        machine: &mut Machine<'a, Self>,
        op: Op,
        access: Access,
        _: &[Typed],
        pointer: Word,
        size: u64,
    ) -> Step {
        machine.synchronise(op, access, pointer, size)
    }

    fn fence(machine: &mut Machine<'a, Self>, _: Ordering) -> Step {
        match machine.frame().code.function.op(machine.frame().site().inst) {
            op @ Op::Fence(access) => machine.synchronise(op, access, Word::new(0), 0),
            _ => Ok(()),
        }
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
        machine.keep_capture_promises(words, |param| param.keeps)
    }

    fn runs_body(machine: &Machine<'a, Self>, callee: Global) -> bool {
        machine.env.followed.contains(&machine.image.cx.display_global(callee))
    }

    fn bind(machine: &mut Machine<'a, Self>, site: CallSite<'a>) -> Step<usize> {
        let is_builtin = !site.attributes.has(machine.image.cx, Attr::NoBuiltin);
        let callee = match machine.find_routine(site).filter(|_| is_builtin) {
            Some(routine) => Callee::Library(routine),
            None => match constrained_operation(machine.image.cx, site.callee) {
                Some(op) => Callee::Constrained(op),
                None => Callee::Opaque(Box::new(machine.opaque(site))),
            },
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
            // The rounding mode isn't modelled, so the result is one of several.
            &Callee::Constrained(op) => {
                let words =
                    machine.compute(Op::Float(op), call.flags, &call.arguments[..2], call.shape)?;
                words
                    .into_iter()
                    .map(|word| Word { tag: machine.result_tag(word.tag.mix(Tag::CHOSEN)), ..word })
                    .collect()
            }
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
        if let Target::Intrinsic(Intrinsic::NoAliasScopeDecl) = binding.target {
            machine.declare_scopes(code.function, code.details[pc].inst);
        }
        machine.keep_call_promises(code, pc, binding)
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

fn constrained_operation(cx: &Context, callee: Option<Global>) -> Option<FloatOp> {
    let name = cx.global_name(callee?).strip_prefix(b"llvm.experimental.constrained.")?;
    FloatOp::from_keyword(name.get(..4)?)
}

impl<'a> Library<'a> for CheckState<'a> {
    const TABLES: &'a [Rows<'a, Self>] = Machine::MODELLED;

    fn before_free(machine: &mut Machine<'a, Self>, object: Tag) -> Step {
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
