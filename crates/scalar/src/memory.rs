//! What `gvn`, `licm` and `dse` ask about memory.
//!
//! The answers come from the [`Place`]s of two accesses where those decide it, and otherwise from
//! the alias analysis, which is only run if a question needs it.

use std::cell::OnceCell;

use passwright_alias::ssa::{AliasAnalysis, MemoryLocation, memory_ssa};
use passwright_alias::{Clobbers, MemorySsa, ModRef, State};
use passwright_ir::{
    Attachments, Attr, Block, Context, Function, Inst, MemoryEffects, Op, Type, Value,
};

use crate::facts::attribute;
use crate::mem2reg::is_lifetime_marker;
use crate::place::{Place, Source, Transfer, is_alloca, object_of};

/// The bytes that a question is about.
pub(crate) struct Span {
    pub pointer: Value,
    pub place: Place,
    pub size: u64,
    /// The load or the store, whose metadata may say more.
    access: Option<Inst>,
    location: OnceCell<MemoryLocation>,
}

impl Span {
    pub fn new(pointer: Value, place: Place, size: u64) -> Self {
        Self { pointer, place, size, access: None, location: OnceCell::new() }
    }

    /// What `inst` touches, if it is a load or a store that is neither volatile nor atomic.
    pub fn of(
        function: &Function,
        cx: &Context,
        inst: Inst,
        place_of: impl Fn(Value) -> Place,
    ) -> Option<Self> {
        let (pointer, ty) = match (function.op(inst), function.operands(inst)) {
            (Op::Load(access), &[pointer]) if access.is_simple() => {
                (pointer, function.inst(inst).ty)
            }
            (Op::Store(access), &[value, pointer]) if access.is_simple() => {
                (pointer, function.value_type(cx, value))
            }
            _ => return None,
        };
        Some(Self {
            access: Some(inst),
            ..Self::new(pointer, place_of(pointer), cx.store_size(ty)?)
        })
    }

    /// The same bytes, without what the metadata of one access promises.
    pub fn without_metadata(&self) -> Self {
        Self::new(self.pointer, self.place, self.size)
    }

    /// Where the span starts in `outer`, if it is all in there.
    pub fn within(&self, outer: &Self) -> Option<u64> {
        outer.place.holds(outer.size, self.place, self.size)
    }
}

/// How much work goes into an answer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Precision {
    /// Accesses may meet unless their places show otherwise.
    Places,
    /// The alias analysis decides what places don't.
    Full,
}

pub(crate) struct Memory<'a> {
    pub ssa: MemorySsa<Block, Inst>,
    pub aliases: Aliases<'a>,
    clobbers: Clobbers<(Value, u64, Attachments)>,
}

impl<'a> Memory<'a> {
    pub fn new(function: &'a Function, cx: &'a Context, precision: Precision) -> Self {
        let aliases = Aliases { function, cx, precision, analysis: OnceCell::new() };
        Self { ssa: memory_ssa(function, cx), aliases, clobbers: Clobbers::default() }
    }

    /// The state just before the load, store or call `inst`.
    pub fn before(&self, inst: Inst) -> State {
        self.ssa.state_before(inst).expect("a reachable access has a state")
    }

    /// The latest state, as of `from`, that may have changed `span`. Its address is the same
    /// throughout each loop that doesn't hold the block `computed_in`.
    pub fn clobber(
        &mut self,
        from: State,
        span: &Span,
        computed_in: Block,
        place_of: impl Fn(Value) -> Place + Copy,
    ) -> State {
        let function = self.aliases.function;
        let attachments =
            span.access.map(|inst| function.inst(inst).attachments).unwrap_or_default();
        self.clobbers.find(
            &self.ssa,
            from,
            (span.pointer, span.size, attachments),
            computed_in,
            |inst| self.aliases.mod_ref(inst, span, place_of).writes(),
        )
    }
}

pub(crate) struct Aliases<'a> {
    function: &'a Function,
    cx: &'a Context,
    precision: Precision,
    analysis: OnceCell<AliasAnalysis<'a>>,
}

impl Aliases<'_> {
    /// What `inst` may do to `span`, where the values that both addresses come from are the same.
    pub fn mod_ref(&self, inst: Inst, span: &Span, place_of: impl Fn(Value) -> Place) -> ModRef {
        let Self { function, cx, .. } = *self;
        if let Some(answer) = self.by_places(inst, span, place_of) {
            return answer;
        }
        if self.precision == Precision::Places {
            return ModRef::ModRef;
        }
        let analysis = self.analysis.get_or_init(|| AliasAnalysis::new(function, cx));
        let location = span.location.get_or_init(|| {
            let own = span.access.and_then(|inst| analysis.location(inst));
            own.unwrap_or_else(|| analysis.location_at(span.pointer, span.size))
        });
        analysis.mod_ref_with_fixed_address(inst, location)
    }

    /// The answer, if the alias analysis would have little to add to what the places show.
    fn by_places(
        &self,
        inst: Inst,
        span: &Span,
        place_of: impl Fn(Value) -> Place,
    ) -> Option<ModRef> {
        let Self { function, cx, .. } = *self;
        let through = |usage, pointer, size| {
            let meets = self.meets(span, inst, place_of(pointer), size)?;
            Some(if meets { usage } else { ModRef::None })
        };
        match (function.op(inst), function.operands(inst)) {
            (Op::Load(access), &[pointer]) if access.is_simple() => {
                through(ModRef::Ref, pointer, cx.store_size(function.inst(inst).ty)?)
            }
            (Op::Store(access), &[value, pointer]) if access.is_simple() => {
                through(ModRef::Mod, pointer, cx.store_size(function.value_type(cx, value))?)
            }
            (_, &[.., slot]) if is_lifetime_marker(function, cx, inst) => {
                through(ModRef::ModRef, slot, u64::MAX)
            }
            _ => match Transfer::of(function, cx, inst) {
                Some(Transfer { to, source, size }) => {
                    let size = size.unwrap_or(u64::MAX);
                    let read = match source {
                        Source::Memory(from) => through(ModRef::Ref, from, size)?,
                        Source::Byte(_) => ModRef::None,
                    };
                    Some(read | through(ModRef::Mod, to, size)?)
                }
                None => {
                    let is_unknown =
                        function.call(cx, inst)?.memory_effects() == MemoryEffects::ANY;
                    (is_unknown && self.is_anonymous(object_of(function, span.place.base)))
                        .then_some(ModRef::ModRef)
                }
            },
        }
    }

    /// Whether `span` may meet the `size` bytes at `place` that `inst` touches, if that is plain.
    fn meets(&self, span: &Span, inst: Inst, place: Place, size: u64) -> Option<bool> {
        let Self { function, cx, .. } = *self;
        if place.base == span.place.base {
            return Some(span.place.meets(span.size, place, size));
        }
        let [a, b] = [span.place, place].map(|it| object_of(function, it.base));
        let is_older = |it: Value| it.as_param().is_some() || cx.as_global(it).is_some();
        let is_apart = |a, b| is_alloca(function, a) && (is_alloca(function, b) || is_older(b));
        if a != b && (is_apart(a, b) || is_apart(b, a)) {
            return Some(false);
        }
        let has_metadata = [Some(inst), span.access]
            .into_iter()
            .all(|it| it.is_some_and(|it| function.inst(it).attachments != Attachments::NONE));
        (a != b && !has_metadata && self.is_anonymous(a) && self.is_anonymous(b)).then_some(true)
    }

    /// Whether `object` is a pointer that was loaded or passed in, of which nothing is known.
    fn is_anonymous(&self, object: Value) -> bool {
        let Self { function, cx, .. } = *self;
        let has = |kind| attribute(function, cx, object, kind).is_some();
        let is_opaque = match object.as_inst() {
            Some(inst) => matches!(function.op(inst), Op::Load(_)),
            None => object.as_param().is_some() && !has(Attr::ByVal) && !has(Attr::NoAlias),
        };
        is_opaque && function.value_type(cx, object) == Type::PTR
    }
}

/// The block that computes `value`.
pub(crate) fn home_of(function: &Function, value: Value) -> Block {
    value.as_inst().map_or(function.entry(), |inst| function.block_of(inst))
}
