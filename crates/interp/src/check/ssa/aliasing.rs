//! What the code says of which accesses can't overlap: TBAA, scopes, `!invariant.load` and `noalias`.
//!
//! An input on which the original's claims are false proves nothing. One on which only the
//! replacement's are false is a counterexample.

use hashbrown::HashMap;
use passwright_ir::{
    AttachmentKind, Attachments, Attr, ConstantKind, Context, Function, Inst, Metadata, Node,
};
use smallvec::SmallVec;

use super::environment::CheckState;
use super::event::{Effects, Event};
use crate::memory::{Intent, Kind};
use crate::ssa::machine::Machine;
use crate::ssa::shape::DEEPEST;
use crate::ssa::value::{Doubt, Role};
use crate::word::{Tag, Word};

/// An access with metadata, within a group of eight bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Claim {
    attachments: Attachments,
    bytes: u8,
    writes: bool,
    activation: u64,
    /// The [`Claims::clock`] when it was last made.
    time: u32,
}

/// The claims of one run.
#[derive(Default)]
pub(super) struct Claims {
    by_group: HashMap<(Tag, u64), SmallVec<[Claim; 2]>>,
    /// Advances when a scope starts anew.
    clock: u32,
    /// When each scope was last declared.
    declared: HashMap<Node, u32>,
    /// When the replacement last entered a loop. A vectoriser declares no scopes, and means those
    /// that it adds for one run of its loop.
    loop_entered: u32,
    exclusive: Vec<Exclusive>,
}

/// A parameter that only the replacement says is `noalias`. Its pointer has a [mark](Tag::marked).
struct Exclusive {
    tag: Tag,
    /// How each byte of its object has been used, how any has, and how a callee may have used them all.
    bytes: HashMap<u64, Uses>,
    anywhere: Uses,
    everywhere: Uses,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Default)]
    struct Uses: u8 {
        /// Through a pointer that is based on the parameter.
        const OWN = 1;
        const OTHER = 2;
        const WRITE = 4;
    }
}

impl Claims {
    pub fn clear(&mut self) {
        self.by_group.clear();
        self.declared.clear();
        self.exclusive.clear();
        (self.clock, self.loop_entered) = (0, 0);
    }

    pub fn enter_loop(&mut self, role: Role) {
        self.clock += 1;
        if role == Role::Replacement {
            self.loop_entered = self.clock;
        }
    }

    /// `pointer`, as the argument of the new `noalias` parameter `index`.
    pub fn make_exclusive(&mut self, pointer: Word, index: usize) -> Word {
        let tag = pointer.tag.marked((index % 255) as u8 + 1);
        let nothing = Uses::empty();
        self.exclusive.push(Exclusive {
            tag,
            bytes: HashMap::new(),
            anywhere: nothing,
            everywhere: nothing,
        });
        Word { tag, ..pointer }
    }

    /// Whether `a` is in scopes that `b` says that it doesn't alias, which began before `time`.
    fn is_excluded(&self, cx: &Context, a: Attachments, b: Attachments, time: u32) -> bool {
        let scopes = |of, kind| {
            let list = cx.attachment(of, kind).into_iter();
            list.flat_map(|list| cx.node_data(list).values()).filter_map(Metadata::as_node)
        };
        let domain = |scope| cx.node_data(scope).operand(1);
        let holds = |scope| {
            scopes(b, AttachmentKind::NOALIAS).any(|other| other == scope)
                && self.declared.get(&scope).copied().unwrap_or(self.loop_entered) <= time
        };
        scopes(a, AttachmentKind::ALIAS_SCOPE).any(|first| {
            scopes(a, AttachmentKind::ALIAS_SCOPE)
                .filter(|&it| domain(it) == domain(first))
                .all(holds)
        })
    }
}

impl<'a> Machine<'a, CheckState<'a>> {
    /// `llvm.experimental.noalias.scope.decl`
    pub(super) fn declare_scopes(&mut self, function: &Function, inst: Inst) {
        let (cx, claims) = (self.image.cx, &mut self.env.claims);
        let Some(&ConstantKind::Metadata(Metadata::Node(list))) =
            cx.constant_kind(function.operand(inst, 1))
        else {
            return;
        };
        claims.clock += 1;
        let scopes = cx.node_data(list).values().filter_map(Metadata::as_node);
        claims.declared.extend(scopes.map(|scope| (scope, claims.clock)));
    }

    fn doubt_input(&mut self) {
        self.env.world.nondeterminism.doubt.get_or_insert(Doubt::BrokenPromise);
    }

    /// The `noalias` parameters of a callee that is run are not enforced.
    pub(super) fn doubt_shared_arguments(&mut self, callee: &Function, words: &[Word]) {
        let shared = |(index, word): (usize, &Word)| {
            word.tag.as_global().is_some()
                || (word.tag.is_object()
                    && words[..index].iter().any(|other| other.tag == word.tag))
        };
        if has_noalias_param(self.image.cx, callee)
            && (self.env.world.input.aliased || words.iter().enumerate().any(shared))
        {
            self.doubt_input();
        }
    }

    /// Sees a call that is made up, which may touch the objects of its `pointers`, and others.
    pub(super) fn claim_for_callee(&mut self, pointers: &[(Word, Intent)], effects: Effects) {
        let (cx, frames) = (self.image.cx, &self.thread.frames);
        if self.role() == Role::Original {
            let (function, inst) = (self.frame().code.function, self.frame().site().inst);
            let is_kept_apart = function.attachment(cx, inst, AttachmentKind::NOALIAS).is_some()
                || frames[1..].iter().any(|frame| has_noalias_param(cx, frame.code.function));
            if is_kept_apart && (effects.reads_all || effects.writes_all) {
                self.doubt("a callee is made up where `noalias` limits what it may touch");
            }
            return;
        }
        for &(pointer, intent) in pointers {
            self.keep_exclusive(pointer, None, intent);
        }
        for index in 0..self.env.claims.exclusive.len() {
            let object = Word::tagged(0, self.env.claims.exclusive[index].tag.unmarked());
            if effects.reads_all || effects.writes_all {
                self.keep_exclusive(
                    object,
                    None,
                    if effects.writes_all { Intent::Write } else { Intent::Read },
                );
            }
        }
    }

    /// Sees an access to `size` bytes at `pointer`, or to anywhere in its object.
    pub(super) fn keep_exclusive(&mut self, pointer: Word, size: Option<u64>, intent: Intent) {
        for exclusive in &mut self.env.claims.exclusive {
            if exclusive.tag.unmarked() != pointer.tag.unmarked() {
                continue;
            }
            let mut uses = if exclusive.tag == pointer.tag { Uses::OWN } else { Uses::OTHER };
            uses.set(Uses::WRITE, intent == Intent::Write);
            let mut is_broken = false;
            match size {
                Some(size) => {
                    for address in (pointer.bits..).take(size.min(1 << 12) as usize) {
                        let byte = exclusive.bytes.entry(address).or_default();
                        *byte |= uses;
                        is_broken |= (*byte | exclusive.everywhere).is_all();
                    }
                    exclusive.anywhere |= uses;
                }
                None => {
                    exclusive.everywhere |= uses;
                    let everywhere = exclusive.everywhere;
                    is_broken = everywhere.is_all()
                        || ((exclusive.anywhere | everywhere).is_all()
                            && exclusive.bytes.values().any(|&byte| (byte | everywhere).is_all()));
                }
            }
            if is_broken {
                let cause = "memory that is written is reached through a `noalias` parameter, and in another way";
                self.env.world.breach(cause, None);
            }
        }
    }

    /// Notes an access with alias metadata, and whether that says that it can't overlap an earlier
    /// one that it does overlap.
    pub(super) fn claim(
        &mut self,
        attachments: Attachments,
        pointer: Word,
        size: u64,
        writes: bool,
    ) {
        let (cx, pointer) = (self.image.cx, pointer.unmarked());
        self.claim_invariance(attachments, pointer, size);
        let is_original = self.role() == Role::Original;
        // A pass may give the parts of such a copy their types.
        if is_original
            && self.env.world.input.aliased
            && cx.attachment(attachments, AttachmentKind::TBAA_STRUCT).is_some()
        {
            self.doubt_input();
        }
        let (start, end) = (pointer.bits, pointer.bits.saturating_add(size));
        let (activation, claims) = (self.frame().activation, &mut self.env.claims);
        let (mut types_clash, mut scopes_clash) = (false, false);
        for group in start / 8..end.div_ceil(8) {
            let below =
                |address: u64| ((1u16 << address.saturating_sub(group * 8).min(8)) - 1) as u8;
            let own = Claim {
                attachments,
                bytes: below(end) & !below(start),
                writes,
                activation,
                time: claims.clock,
            };
            let mut earlier =
                std::mem::take(claims.by_group.entry((pointer.tag, group)).or_default());
            if !earlier.contains(&own) {
                for other in
                    earlier.iter().filter(|it| it.bytes & own.bytes != 0 && (writes || it.writes))
                {
                    types_clash |= types_differ(cx, attachments, other.attachments);
                    scopes_clash |= other.activation == activation
                        && (claims.is_excluded(cx, attachments, other.attachments, other.time)
                            || claims.is_excluded(cx, other.attachments, attachments, other.time));
                }
                earlier.retain(|other| Claim { time: own.time, activation, ..*other } != own);
                earlier.push(own);
            }
            claims.by_group.insert((pointer.tag, group), earlier);
        }
        match (is_original, scopes_clash, types_clash) {
            (_, false, false) => {}
            (true, ..) => self.doubt_input(),
            (false, true, _) => {
                self.env.world.breach("two accesses overlap that `!noalias` keeps apart", None)
            }
            (false, false, true) => {
                let why = "two accesses overlap that only the replacement's `!tbaa` keeps apart";
                self.env.world.breach(why, Some(Doubt::Unmodelled(why)));
            }
        }
    }

    fn claim_invariance(&mut self, attachments: Attachments, pointer: Word, size: u64) {
        let cx = self.image.cx;
        let is_group = |&(kind, _): &(AttachmentKind, Node)| cx.text(kind.0) == b"invariant.group";
        if cx.attachment_list(attachments).iter().any(is_group) {
            self.doubt("memory that is promised to stay the same may have been changed");
        }
        let is_immutable = |tag| {
            cx.node_data(tag)
                .operand(3)
                .and_then(|it| cx.metadata_integer(it))
                .is_some_and(|flag| flag != 0)
        };
        let is_invariant = cx.attachment(attachments, AttachmentKind::INVARIANT_LOAD).is_some()
            || cx.attachment(attachments, AttachmentKind::TBAA).is_some_and(is_immutable);
        if !is_invariant || self.materialise(pointer.tag).is_err() {
            return;
        }
        if self.memory.object(pointer.tag).is_some_and(|object| object.kind == Kind::Constant) {
            return;
        }
        let (role, world) = (self.role(), &mut self.env.world);
        let is_claimed = |address| {
            world.invariant.iter().rev().any(|&(start, size)| {
                (start.tag.is_local() && pointer.tag.is_local())
                    || (start.bits..start.bits.saturating_add(size)).contains(&address)
            })
        };
        match role {
            _ if is_claimed(pointer.bits)
                && is_claimed(pointer.bits.wrapping_add(size).wrapping_sub(1)) => {}
            Role::Original => world.invariant.push((pointer, size)),
            _ => world.breach("an `!invariant.load` reads memory that may change", None),
        }
    }

    /// After a run of the original, doubts it if memory that it took for invariant has changed.
    pub(super) fn review_invariance(&mut self) {
        let world = &self.env.world;
        let mut doubt = None;
        for &(start, size) in &world.invariant {
            let offset = start.bits.wrapping_sub(world.origin(&self.memory, start.tag)) as i64;
            let views = world.events.iter().flat_map(|event| &event.views);
            let mut stores =
                views.filter(|view| view.object == start.tag).flat_map(|view| &view.pieces);
            let overwrites = |event: &Event| {
                event.effects.writes_all
                    || event.overwrites.iter().any(|&(tag, _)| tag == start.tag)
            };
            if stores.any(|(at, seen)| {
                *at < offset + size as i64 && offset < at + i64::from(seen.width / 8)
            }) {
                doubt = Some(Doubt::BrokenPromise);
            } else if start.tag.is_local() || world.events.iter().any(overwrites) {
                doubt.get_or_insert(Doubt::Approximation(
                    "memory that is promised to stay the same may have been changed",
                ));
            }
        }
        if let Some(doubt) = doubt {
            self.env.world.doubt_all(doubt);
        }
    }
}

fn has_noalias_param(cx: &Context, function: &Function) -> bool {
    let attributes = cx.function_attributes(function.global());
    (0..function.params().len())
        .any(|index| cx.has_attribute(attributes.param(index), Attr::NoAlias))
}

/// Whether TBAA may tell a pass that two accesses don't overlap. When unsure, it says yes.
fn types_differ(cx: &Context, a: Attachments, b: Attachments) -> bool {
    match [a, b].map(|of| cx.attachment(of, AttachmentKind::TBAA)) {
        [Some(a), Some(b)] => {
            a != b && contains(cx, a, b) != Some(true) && contains(cx, b, a) != Some(true)
        }
        _ => false,
    }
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
