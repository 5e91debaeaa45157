//! What the attributes of the function under test promise about its use of memory.
//!
//! Both versions are held to their own. An original that breaks one is undefined on that input, as
//! passes rely on them, and a replacement that does is wrong.

use std::rc::Rc;

use passwright_ir::{AttachmentKind, MemoryEffects, MemoryKind, Metadata, TailCall, Type};

use super::contract::{Contract, ParamContract};
use super::environment::CheckState;
use super::event::{Effects, Operand};
use crate::memory::{Intent, Kind};
use crate::ssa::code::{Binding, Code};
use crate::ssa::machine::Machine;
use crate::ssa::value::Role;
use crate::stop::{Step, undefined};
use crate::word::{Tag, Word};

/// The kinds of memory that no pointer of the code reaches.
pub(super) const HIDDEN: [MemoryKind; 4] =
    [MemoryKind::Inaccessible, MemoryKind::Errno, MemoryKind::Target0, MemoryKind::Target1];

/// The promises of one run.
pub(super) struct Promises {
    pub contract: Rc<Contract>,
    /// The object and the index of each pointer argument. Null has no object.
    pub arguments: Vec<(Tag, usize)>,
    /// The objects of the `byval` arguments, which are the function's own copies.
    pub copies: Vec<Tag>,
    /// The bytes that `initializes` promises to write, and that are not yet written.
    pub unwritten: Vec<Unwritten>,
}

#[derive(Clone, Copy)]
pub(super) struct Unwritten {
    pub object: Tag,
    pub start: u64,
    pub end: u64,
    /// Whether only the replacement makes the promise.
    pub is_new: bool,
}

impl Promises {
    pub fn new(contract: Rc<Contract>) -> Self {
        Self { contract, arguments: Vec::new(), copies: Vec::new(), unwritten: Vec::new() }
    }

    /// Whether a parameter that points to `object` passes `test`.
    fn any_param(&self, object: Tag, test: impl Fn(&ParamContract) -> bool) -> bool {
        self.arguments
            .iter()
            .any(|&(tag, index)| tag == object && test(&self.contract.params[index]))
    }

    fn initialise(&mut self, object: Tag, start: u64, end: u64) {
        let split = |range: &Unwritten| match range.object == object {
            true => [
                Unwritten { end: range.end.min(start), ..*range },
                Unwritten { start: range.start.max(end), ..*range },
            ],
            false => [*range, Unwritten { end: 0, ..*range }],
        };
        self.unwritten =
            self.unwritten.iter().flat_map(split).filter(|range| range.start < range.end).collect();
    }
}

const BROKEN: &str = "the original breaks its own attributes on some inputs";

impl<'a> Machine<'a, CheckState<'a>> {
    /// Judges something that breaks a promise if each argument has an object of its own. Where they
    /// share objects we can't tell which pointer was used.
    fn break_promise(&mut self, cause: &str) -> Step {
        if self.env.world.input.aliased {
            return Ok(());
        }
        if self.role() == Role::Original {
            self.env.doubt_if_aliased = Some(BROKEN);
        }
        undefined(cause)
    }

    /// A pointer that was made from a number, or from the bytes of several values, may lie in an
    /// argument's `object` without being based on that argument. It then breaks no new promise.
    pub(super) fn doubt_basis(&mut self, object: Tag) {
        let [old, new] = &self.env.contracts;
        if self.role() == Role::Replacement
            && self.env.promises.any_param(object, |_| true)
            && new.promise_beyond(old).is_some()
        {
            self.doubt("a pointer that is made from a number may not be based on the argument");
        }
    }

    /// Whether the attributes of the function let it read, or write, `object`.
    fn may_access(&self, object: Tag, intent: Intent) -> bool {
        let promises = &self.env.promises;
        let is_constant =
            |object| self.memory.object(object).is_some_and(|it| it.kind == Kind::Constant);
        let is_invariant = || self.env.world.invariant.iter().any(|(start, _)| start.tag == object);
        if object.is_local() || is_constant(object) || (intent == Intent::Read && is_invariant()) {
            return true;
        }
        let usage = match promises.any_param(object, |_| true) {
            true if promises.copies.contains(&object) => MemoryEffects::ANY.overall(),
            true => promises.contract.memory.on(MemoryKind::Argument),
            false if self.env.world.is_private(object) => return true,
            false => promises.contract.memory.on(MemoryKind::Other),
        };
        match intent {
            Intent::Write => usage.writes() && !promises.any_param(object, |param| !param.writes),
            _ => usage.reads() && !promises.any_param(object, |param| !param.reads),
        }
    }

    pub(super) fn keep_memory_promises(
        &mut self,
        pointer: Word,
        size: u64,
        intent: Intent,
    ) -> Step {
        let object = pointer.tag.unmarked();
        // A replacement may read what it may only write, but finds poison there.
        let is_excused =
            || self.role() == Role::Replacement && self.may_access(object, Intent::Write);
        if !self.may_access(object, intent) && !is_excused() {
            return self.break_promise("an access that the function's attributes forbid");
        }
        let (promises, end) = (&mut self.env.promises, pointer.bits.saturating_add(size));
        let overlaps = |range: &Unwritten| {
            range.object == object && range.start < end && pointer.bits < range.end
        };
        match intent {
            _ if !promises.unwritten.iter().any(overlaps) => {}
            Intent::Write => promises.initialise(object, pointer.bits, end),
            _ => {
                return self
                    .break_promise("a read of bytes that `initializes` promises to write first");
            }
        }
        Ok(())
    }

    /// Whether the running code may see what the outside world has put in `object`.
    pub(super) fn may_learn(&self, object: Tag) -> bool {
        self.role() == Role::Original
            || self.env.world.input.aliased
            || self.may_access(object.unmarked(), Intent::Read)
    }

    pub(super) fn keep_free_promise(&mut self, object: Tag) -> Step {
        let (promises, object) = (&self.env.promises, object.unmarked());
        let is_promised = promises.contract.frees_nothing
            || promises.any_param(object, |param| param.frees_nothing);
        if is_promised && !object.is_local() {
            return self.break_promise("a `nofree` function frees memory");
        }
        if !self.may_access(object, Intent::Write) {
            return self.break_promise("memory is freed that the function may not write");
        }
        Ok(())
    }

    /// Judges `words` that leave the function, in a way that `is_allowed` for some parameters.
    pub(super) fn keep_capture_promises(
        &mut self,
        words: &[Word],
        is_allowed: fn(&ParamContract) -> bool,
    ) -> Step {
        let is_forbidden =
            |object: Tag| self.env.promises.any_param(object.unmarked(), |it| !is_allowed(it));
        if words.iter().any(|word| word.tag.is_object() && is_forbidden(word.tag)) {
            return self.break_promise("a pointer escapes that its `captures` attribute keeps in");
        }
        // Null has no provenance, so we can't tell whether it came from the argument.
        if words.iter().any(|word| word.bits == 0) && is_forbidden(Tag::NONE) {
            self.doubt("a null pointer that is `captures(none)` may have escaped");
        }
        Ok(())
    }

    /// Judges the promises that fall due when the function returns `result`.
    pub(super) fn keep_final_promises(&mut self, result: &[Word]) -> Step {
        self.keep_capture_promises(result, |param| param.may_return)?;
        if !self.env.promises.unwritten.is_empty() {
            self.break_promise("bytes that `initializes` promises to write are not written")?;
        }
        // What an allocator of the user's own hands out is new by decree, so the original is believed.
        let is_new = self.env.promises.contract.allocates && !self.env.contracts[0].allocates;
        let is_shared = |word: &Word| {
            let object = word.tag.unmarked();
            object.is_object()
                && (!self.env.world.is_private(object)
                    || self.env.promises.any_param(object, |_| true))
        };
        if is_new && result.iter().any(is_shared) {
            return undefined(
                "a result that is `noalias` points to memory that the caller can reach",
            );
        }
        Ok(())
    }

    /// Takes from a call what the function's own promises forbid. The original's callee then does no
    /// more than is left, and the replacement must leave it that much.
    pub(super) fn confine_call(&mut self, operands: &mut [Operand], effects: &mut Effects) -> Step {
        let contract = Rc::clone(&self.env.promises.contract);
        let other = contract.memory.on(MemoryKind::Other);
        effects.reads_all &= other.reads();
        effects.writes_all &= other.writes();
        effects.reads_hidden &= HIDDEN.iter().any(|&kind| contract.memory.on(kind).reads());
        effects.writes_hidden &= HIDDEN.iter().any(|&kind| contract.memory.on(kind).writes());
        let can_tell = self.role() == Role::Original || !self.env.world.input.aliased;
        for Operand { word, usage, initialises, .. } in &mut *operands {
            if !can_tell {
                continue;
            }
            let may_keep = usage.keeps;
            let object = if word.tag.is_object() { word.tag } else { Tag::NONE };
            usage.reads &= object == Tag::NONE || self.may_access(object, Intent::Read);
            usage.writes &= object == Tag::NONE || self.may_access(object, Intent::Write);
            usage.keeps &= !self.env.promises.any_param(object, |param| !param.keeps);
            // Some take the mere passing of such a pointer for undefined behaviour.
            if self.role() == Role::Original && effects.writes_any && may_keep && !usage.keeps {
                self.doubt("the original gives a callee a pointer that it promises not to capture");
            }
            let promises = &mut self.env.promises;
            if promises.unwritten.is_empty() {
                continue;
            }
            for &(start, end) in &*initialises {
                let [start, end] = [start, end].map(|offset| word.bits.wrapping_add_signed(offset));
                promises.initialise(word.tag, start, end);
            }
            // The callee may be the one that keeps an old promise.
            promises
                .unwritten
                .retain(|range| range.object != word.tag || range.is_new || !usage.writes);
            if usage.reads
                && promises.unwritten.iter().any(|range| range.object == word.tag && range.is_new)
            {
                self.break_promise(
                    "a callee may read bytes that `initializes` promises to write first",
                )?;
            }
        }
        let writes = effects.writes_all
            || effects.writes_hidden
            || operands.iter().any(|it| it.usage.writes);
        effects.frees &= writes && !contract.frees_nothing;
        Ok(())
    }

    /// Judges what a call says of itself: a `tail` call doesn't touch its caller's stack, and one with
    /// `!callees` goes to one of them.
    pub(super) fn keep_call_promises(
        &mut self,
        code: &Code<'a>,
        pc: usize,
        binding: &Binding,
    ) -> Step {
        let (cx, inst, operands) = (self.image.cx, code.details[pc].inst, code.operands(pc));
        let call = code.function.call(cx, inst).expect("the action is a call");
        if matches!(call.info().tail, Some(TailCall::May | TailCall::Must))
            && call.memory_effects() != MemoryEffects::NONE
        {
            let own = &self.thread.stack[self.frame().stack_mark.0..];
            let mut passed = binding
                .params
                .iter()
                .zip(&operands[1..])
                .filter(|(parameter, _)| parameter.copied.is_none());
            if passed.any(|(_, slot)| {
                slot.shape.ty == Type::PTR && own.contains(&self.words(slot)[0].tag)
            }) {
                return undefined("a `tail` call gets a pointer to its caller's stack");
            }
        }
        let Some(list) = code.function.attachment(cx, inst, AttachmentKind::CALLEES) else {
            return Ok(());
        };
        let callee = self.words(&operands[0])[0];
        for value in cx.node_data(list).values() {
            let Metadata::Constant(constant) = value else { continue };
            let listed = self.constant(constant)?.words[0];
            if listed == callee {
                return Ok(());
            }
            let globals = &mut self.env.world.input.dictionary.globals;
            globals.extend((!globals.contains(&listed)).then_some(listed));
        }
        undefined("a call goes to none of its `!callees`")
    }
}
