//! All that differs between running a program, launching a kernel and checking a function.

use passwright_core::Flags;
use passwright_ir::{Access, Call, Function, Global, Inst, Op, Ordering};

use super::Machine;
use super::call::Attributes;
use super::symbols::Symbols;
use crate::memory::{Byte, Intent};
use crate::ssa::code::{Binding, Code, Hook};
use crate::ssa::decode::Options;
use crate::ssa::rule::Expectation;
use crate::ssa::shape::{Shape, Typed, Words};
use crate::ssa::value::{Nondeterminism, Role};
use crate::stop::{Step, Stop, unsupported};
use crate::word::{Tag, Word};

/// A call whose callee the machine doesn't run itself.
#[derive(Clone, Copy)]
pub(crate) struct CallSite<'a> {
    pub caller: &'a Function,
    pub inst: Inst,
    pub call: Call<'a>,
    /// `None` for inline assembly, and for an address that is no function of the module.
    pub callee: Option<Global>,
    pub attributes: Attributes<'a>,
}

/// One execution of a [`CallSite`].
#[derive(Clone, Copy)]
pub(crate) struct ExternalCall<'c> {
    pub callee: Word,
    pub binding: &'c Binding,
    pub flags: Flags,
    pub arguments: &'c [Typed],
    /// The shape of the result.
    pub shape: &'c Shape,
}

/// How an [`ExternalCall`] ends.
pub(crate) enum Completion {
    Returns(Words),
    Throws,
    Jumps(LongJump),
}

/// `longjmp`: only the first `frames` stay, and the call at `pc` in the last one returns `value`.
#[derive(Clone, Copy)]
pub(crate) struct LongJump {
    pub value: Word,
    pub frames: usize,
    pub pc: usize,
}

/// What a [`Machine`] asks of the world around its code.
///
/// Most methods take the whole machine, since an answer may need its memory and its frames. Their
/// defaults suit one thread that nobody watches. The machine is compiled once for each environment,
/// so a method that does nothing costs nothing.
pub(crate) trait Environment<'a>: Sized + 'a {
    /// Whether many threads run, with a GPU's arithmetic.
    const IS_LAUNCH: bool = false;

    fn role(&self) -> Role;

    fn nondeterminism(&mut self) -> &mut Nondeterminism;

    fn symbols(&self) -> &Symbols;

    fn symbols_mut(&mut self) -> &mut Symbols;

    fn decoder_options(&self) -> Options;

    /// Runs an action that those options asked for, and moves on from it unless the thread waits.
    fn run_hook(machine: &mut Machine<'a, Self>, code: &Code<'a>, pc: usize, hook: Hook) -> Step;

    /// Decides whether a run goes on after undefined behaviour that hardware forgives.
    fn excuse(_machine: &mut Machine<'a, Self>, stop: Stop) -> Step {
        Err(Box::new(stop))
    }

    // Objects

    /// What makes `global` one object: globals with the same identity get the same address. It may
    /// raise the alignment.
    fn identify(_machine: &mut Machine<'a, Self>, global: Global, _align: &mut u64) -> Step<u64> {
        Ok(global.index() as u64)
    }

    /// Makes the object of a variable at `start`, unless it simply holds its initialiser. Gives
    /// whether it did.
    fn place_variable(machine: &mut Machine<'a, Self>, global: Global, start: Word) -> Step<bool>;

    /// Makes the object of a symbol that the running image has not mentioned.
    fn materialise_foreign(_machine: &mut Machine<'a, Self>, _tag: Tag) -> Step {
        Ok(())
    }

    /// Makes or grows an object of the environment's own, for `size` bytes at `pointer`.
    fn locate(_machine: &mut Machine<'a, Self>, _pointer: Word, _size: u64) -> Step {
        Ok(())
    }

    /// The object of the environment's own that an integer `address` points into.
    fn object_at(&self, _address: u64) -> Option<Tag> {
        None
    }

    /// Hears that a pointer got the provenance of `object` only because its address lies there.
    fn guess_provenance(_machine: &mut Machine<'a, Self>, _object: Tag) {}

    /// Replaces the lazy ones among `bytes`, at most eight, which were read at `pointer`.
    fn supply(
        _machine: &mut Machine<'a, Self>,
        _pointer: Word,
        _bytes: &mut [Byte],
        _want: Expectation,
    ) -> Step {
        Ok(())
    }

    // Accesses

    /// May report an access outside its object in better words than the machine has.
    fn check_bounds(
        _machine: &Machine<'a, Self>,
        _pointer: Word,
        _size: u64,
        _intent: Intent,
    ) -> Step {
        Ok(())
    }

    /// Sees a valid access that the inner loop doesn't make.
    fn before_access(
        _machine: &mut Machine<'a, Self>,
        _pointer: Word,
        _size: u64,
        _intent: Intent,
    ) -> Step {
        Ok(())
    }

    /// Sees an atomic or volatile instruction as a whole, before its accesses.
    fn before_special_access(
        _machine: &mut Machine<'a, Self>,
        _op: Op,
        _access: Access,
        _operands: &[Typed],
        _pointer: Word,
        _size: u64,
    ) -> Step {
        Ok(())
    }

    /// Sees a volatile access, with the value if it stores one.
    fn volatile(
        _machine: &mut Machine<'a, Self>,
        _pointer: Word,
        _size: u64,
        _stored: Option<&Typed>,
    ) -> Step {
        Ok(())
    }

    /// Sees words that are stored in an object which the running code did not allocate.
    fn escape(_machine: &mut Machine<'a, Self>, _words: &[Word]) -> Step {
        Ok(())
    }

    fn fence(_machine: &mut Machine<'a, Self>, _ordering: Ordering) -> Step {
        Ok(())
    }

    // Calls

    /// Whether the body of `callee` is run. If not, its calls are bound like a declaration's.
    fn runs_body(_machine: &Machine<'a, Self>, _callee: Global) -> bool {
        true
    }

    /// Works out what a call means, and gives a number by which [`call`](Self::call) knows it.
    fn bind(machine: &mut Machine<'a, Self>, site: CallSite<'a>) -> Step<usize>;

    fn call(
        machine: &mut Machine<'a, Self>,
        number: usize,
        call: ExternalCall<'_>,
    ) -> Step<Completion>;

    /// Sees any call, whose action is at `pc`, before its arguments are passed.
    fn before_call(
        _machine: &mut Machine<'a, Self>,
        _code: &Code<'a>,
        _pc: usize,
        _binding: &Binding,
    ) -> Step {
        Ok(())
    }

    /// Sees the words of the arguments of a body that has just been entered.
    fn enter_body(_machine: &mut Machine<'a, Self>, _callee: &Function, _arguments: &[Word]) {}

    /// Is told that a frame has ended.
    fn leave(&mut self, _activation: u64) {}

    /// A trap. Only a debugger's may return.
    fn trap(_machine: &mut Machine<'a, Self>, _may_return: bool) -> Step {
        Err(Box::new(Stop::Abort))
    }

    /// Whether the exception in flight stops at `pad`, or passes it by.
    fn enters_pad(
        _machine: &mut Machine<'a, Self>,
        _function: &Function,
        _pad: Inst,
    ) -> Step<bool> {
        Ok(true)
    }

    /// Sees the first word of the value of a `resume`.
    fn resume(&mut self, _exception: Option<Word>) {}

    /// The value of a `landingpad`.
    fn caught_exception(_machine: &mut Machine<'a, Self>, _shape: &Shape) -> Step<Words> {
        unsupported("exceptions")
    }

    /// Ends a run, or a call from the environment, whose first function has thrown.
    fn unwind_out(_machine: &mut Machine<'a, Self>) -> Step {
        Err(Box::new(Stop::Unwind))
    }
}
