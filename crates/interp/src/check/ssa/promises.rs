//! What the function under test promises about its use of memory. An input on which the original
//! breaks a promise proves nothing, because passes rely on them.

use hashbrown::HashMap;
use passwright_ir::{
    AttachmentKind, Attachments, Attr, Attribute, Captures, Context, Function, Inst, MemoryEffects,
    MemoryKind, Metadata, Node, TailCall,
};
use smallvec::SmallVec;

use super::environment::CheckState;
use crate::memory::{Intent, Kind};
use crate::ssa::code::{Binding, Code};
use crate::ssa::machine::Machine;
use crate::ssa::shape::DEEPEST;
use crate::ssa::value::{Doubt, Role};
use crate::stop::{Step, undefined};
use crate::word::{Tag, Word};

/// The metadata of an access, which of eight bytes it touched, and whether it wrote them.
type Claim = (Attachments, u8, bool);

/// The promises of one run.
#[derive(Default)]
pub(super) struct Promises {
    pub effects: Option<MemoryEffects>,
    pub frees_nothing: bool,
    /// Each pointer argument's object, and its parameter's attributes.
    pub arguments: Vec<(Tag, passwright_ir::AttributeSet)>,
    /// The accesses to each group of eight bytes.
    pub claims: HashMap<(Tag, u64), SmallVec<[Claim; 2]>>,
}

const BROKEN: &str = "the original breaks its own attributes on some inputs";

impl<'a> Machine<'a, CheckState<'a>> {
    /// Judges something that breaks a promise if each argument has an object of its own. Where they
    /// share objects we can't tell which pointer was used.
    fn breach(&mut self, cause: &str) -> Step {
        if self.env.world.input.aliased {
            return Ok(());
        }
        if self.role() == Role::Original {
            self.env.doubt_if_aliased = Some(BROKEN);
        }
        undefined(cause)
    }

    fn argument_has(
        &self,
        object: Tag,
        test: impl Fn(&Context, passwright_ir::AttributeSet) -> bool,
    ) -> bool {
        self.env
            .promises
            .arguments
            .iter()
            .any(|&(tag, set)| tag == object && test(self.image.cx, set))
    }

    pub(super) fn keep_memory_promises(&mut self, object: Tag, intent: Intent) -> Step {
        if object.is_local() {
            return Ok(());
        }
        let is_argument = self.argument_has(object, |_, _| true);
        let fixed = self.memory.object(object).is_some_and(|object| object.kind == Kind::Constant);
        if fixed || self.argument_has(object, |cx, set| cx.has_attribute(set, Attr::ByVal)) {
            return Ok(());
        }
        let usage = self.env.promises.effects.unwrap_or(MemoryEffects::ANY).on(if is_argument {
            MemoryKind::Argument
        } else {
            MemoryKind::Other
        });
        let (allowed, forbidding) = if intent == Intent::Read {
            (usage.reads(), Attr::WriteOnly)
        } else {
            (usage.writes(), Attr::ReadOnly)
        };
        // Reading what may only be written is not observable, so a replacement may.
        let excused = intent == Intent::Read && self.role() == Role::Replacement && usage.writes();
        let forbidden = |cx: &Context, set| {
            cx.has_attribute(set, Attr::ReadNone) || (cx.has_attribute(set, forbidding) && !excused)
        };
        if self.argument_has(object, forbidden)
            || !(allowed || excused || (!is_argument && self.env.world.is_private(object)))
        {
            return self.breach("an access that the function's attributes forbid");
        }
        Ok(())
    }

    pub(super) fn keep_free_promise(&mut self, object: Tag) -> Step {
        let promised = self.env.promises.frees_nothing;
        if !object.is_local()
            && (promised
                || self.argument_has(object, |cx, set| cx.has_attribute(set, Attr::NoFree)))
        {
            return self.breach("a `nofree` function frees memory");
        }
        Ok(())
    }

    /// Judges `words` that are leaving the function.
    pub(super) fn keep_capture_promises(&mut self, words: &[Word]) -> Step {
        let uncaptured = |cx: &Context, set| {
            cx.attribute(set, Attr::Captures) == Some(Attribute::Captures(Captures::NONE))
        };
        if words.iter().any(|word| word.tag.is_object() && self.argument_has(word.tag, uncaptured))
        {
            return self.breach("a pointer that is `captures(none)` escapes");
        }
        // Null has no provenance, so we can't tell whether it came from the argument.
        if words.iter().any(|word| word.bits == 0) && self.argument_has(Tag::NONE, uncaptured) {
            self.doubt("a null pointer that is `captures(none)` may have escaped");
        }
        Ok(())
    }

    /// A `tail` call promises not to touch its caller's stack.
    pub(super) fn keep_tail_promise(
        &mut self,
        code: &Code<'a>,
        pc: usize,
        binding: &Binding,
    ) -> Step {
        let call =
            code.function.call(self.image.cx, code.details[pc].inst).expect("the action is a call");
        if matches!(call.info().tail, Some(TailCall::May | TailCall::Must))
            && call.memory_effects() != MemoryEffects::NONE
        {
            let own = &self.thread.stack[self.frame().stack_mark.0..];
            let mut passed = binding
                .params
                .iter()
                .zip(&code.operands(pc)[1..])
                .filter(|(parameter, _)| parameter.copied.is_none());
            if passed.any(|(_, slot)| {
                slot.shape.ty == passwright_ir::Type::PTR && own.contains(&self.words(slot)[0].tag)
            }) {
                return undefined("a `tail` call gets a pointer to its caller's stack");
            }
        }
        Ok(())
    }

    /// The `noalias` parameters of a callee that is run are not enforced.
    pub(super) fn doubt_shared_arguments(&mut self, callee: &Function, words: &[Word]) {
        let attributes = self.image.cx.function_attributes(callee.global());
        let promises = (0..callee.params().len())
            .any(|index| self.image.cx.has_attribute(attributes.param(index), Attr::NoAlias));
        let shared = |(index, word): (usize, &Word)| {
            word.tag.as_global().is_some()
                || (word.tag.is_object()
                    && words[..index].iter().any(|other| other.tag == word.tag))
        };
        if promises && (self.env.world.input.aliased || words.iter().enumerate().any(shared)) {
            self.env.world.nondeterminism.doubt.get_or_insert(Doubt::BrokenPromise);
        }
    }

    /// The alias metadata of a call is not enforced.
    pub(super) fn doubt_claims(&mut self, function: &Function, inst: Inst) {
        let has = |kind| function.attachment(self.image.cx, inst, kind).is_some();
        if self.env.world.input.aliased
            && [AttachmentKind::TBAA, AttachmentKind::ALIAS_SCOPE, AttachmentKind::NOALIAS]
                .into_iter()
                .any(has)
        {
            self.env.world.nondeterminism.doubt.get_or_insert(Doubt::BrokenPromise);
        }
    }

    /// Notes an access of the original's, and whether its metadata says that it can't overlap an
    /// earlier one that it does overlap.
    pub(super) fn claim(
        &mut self,
        attachments: Attachments,
        pointer: Word,
        size: u64,
        writes: bool,
    ) {
        let cx = self.image.cx;
        let is_invariant =
            |&(kind, _): &(AttachmentKind, Node)| cx.text(kind.0).starts_with(b"invariant.");
        let immutable = cx
            .attachment(attachments, AttachmentKind::TBAA)
            .is_some_and(|tag| cx.node_data(tag).operands.len() > 3);
        if immutable || cx.attachment_list(attachments).iter().any(is_invariant) {
            self.doubt("memory that is promised to stay the same may have been changed");
        }
        let (start, end) = (pointer.bits, pointer.bits.saturating_add(size));
        let mut conflict = false;
        for group in start / 8..end.div_ceil(8) {
            let bytes = (0..8)
                .filter(|byte| (start..end).contains(&(group * 8 + byte)))
                .fold(0, |mask, byte| mask | 1 << byte);
            let earlier = self.env.promises.claims.entry((pointer.tag, group)).or_default();
            if !earlier.contains(&(attachments, bytes, writes)) {
                conflict |= earlier.iter().any(|&(other, touched, wrote)| {
                    touched & bytes != 0 && (writes || wrote) && said_apart(cx, attachments, other)
                });
                earlier.push((attachments, bytes, writes));
            }
        }
        if conflict {
            self.env.world.nondeterminism.doubt.get_or_insert(Doubt::BrokenPromise);
        }
    }
}

/// Whether metadata may tell a pass that two accesses don't overlap. When unsure, it says yes.
fn said_apart(cx: &Context, a: Attachments, b: Attachments) -> bool {
    let scopes =
        |of, kind| cx.attachment(of, kind).into_iter().flat_map(|list| cx.node_data(list).values());
    let excludes = |a, b| {
        scopes(a, AttachmentKind::NOALIAS)
            .any(|scope| scopes(b, AttachmentKind::ALIAS_SCOPE).any(|other| other == scope))
    };
    let types_differ = match [a, b].map(|of| cx.attachment(of, AttachmentKind::TBAA)) {
        [Some(a), Some(b)] => {
            a != b && contains(cx, a, b) != Some(true) && contains(cx, b, a) != Some(true)
        }
        _ => false,
    };
    types_differ || excludes(a, b) || excludes(b, a)
}

/// Whether the access that the TBAA tag `outer` describes is also one that `inner` describes: its
/// path through fields, and then through a scalar's ancestors, meets `inner`'s type and offset.
fn contains(cx: &Context, outer: Node, inner: Node) -> Option<bool> {
    let place = |tag| {
        Some((
            cx.node_data(tag).operand(0)?.as_node()?,
            cx.metadata_integer(cx.node_data(tag).operand(2)?)?,
        ))
    };
    let (mut here, wanted) = (place(outer)?, place(inner)?);
    for _ in 0..DEEPEST {
        if here == wanted {
            return Some(true);
        }
        let data = cx.node_data(here.0);
        let start = |index| {
            data.operand(index).and_then(|start: Metadata| cx.metadata_integer(start)).unwrap_or(0)
        };
        let field =
            (1..data.operands.len()).step_by(2).rfind(|&index| start(index + 1) <= here.1)?;
        here = (data.operand(field)?.as_node()?, here.1 - start(field + 1));
    }
    None
}
