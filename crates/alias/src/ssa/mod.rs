//! Alias analysis of a `passwright-ir` function.
//!
//! ```
//! use passwright_alias::ssa::AliasAnalysis;
//! use passwright_ir::{Context, Function, Inst};
//!
//! /// Whether `load` would give the same value just before `later`.
//! fn can_sink(function: &Function, cx: &Context, load: Inst, later: Inst) -> bool {
//!     let aliases = AliasAnalysis::new(function, cx);
//!     let Some(location) = aliases.location(load) else { return false };
//!     aliases.writer_between(load, later, &location).is_none()
//! }
//! ```

mod effects;
mod escape;
mod integers;
mod merges;
mod metadata;
mod objects;
mod pointers;

use std::sync::OnceLock;

use cranelift_entity::SecondaryMap;
use hashbrown::HashSet;
use passwright_core::Arch;
use passwright_flow::Cycles;
use passwright_ir::{Attachments, Block, Context, Function, Inst, Value};

use crate::{
    Alias, Answer, Clobber, Location, ModRef, ModRefAnswer, Offset, Paths, Point, Query, Reason,
    Size, Varies,
};
pub use effects::memory_ssa;
use integers::View;
use metadata::Promises;
use pointers::Pointers;

/// Alias queries on one function, which must verify.
///
/// Making this takes linear time. It borrows the function, so a pass asks all its questions first
/// and edits afterwards.
pub struct AliasAnalysis<'a> {
    body: Body<'a>,
    pointers: Pointers,
    /// Only a question about a local object needs these.
    escaped: OnceLock<HashSet<Value>>,
    promises: Promises,
    layout: OnceLock<Layout<'a>>,
}

/// The bytes that an access touches, and what its metadata promises about them.
#[derive(Clone, Debug)]
pub struct MemoryLocation {
    pointer: Value,
    bytes: Location<Name>,
    attachments: Attachments,
}

impl MemoryLocation {
    /// The address.
    pub fn pointer(&self) -> Value {
        self.pointer
    }

    /// How many bytes are touched.
    pub fn size(&self) -> Size {
        self.bytes.size()
    }
}

/// The names that the core sees. One value can give rise to several numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Name {
    Object(Value),
    /// How many strides a pointer is from its base.
    Distance(Value),
    Integer(Value, View),
    /// How many strides an integer is from a constant.
    Steps(Value, View),
    /// How often an integer operation has wrapped around.
    Wraps(Value, View),
}

/// The function, with what every part of the analysis needs to know of it.
struct Body<'a> {
    function: &'a Function,
    cx: &'a Context,
    arch: Arch,
    /// All threads of a kernel get the same arguments.
    is_kernel: bool,
    cycles: Cycles<Block>,
}

impl Body<'_> {
    fn is_in_cycle(&self, inst: Inst) -> bool {
        self.cycles.innermost(self.function.block_of(inst)).is_some()
    }

    fn varies(&self, value: Value) -> Varies {
        match value.as_inst() {
            Some(inst) => Varies { by_iteration: self.is_in_cycle(inst), by_thread: true },
            None if value.as_param().is_some() && !self.is_kernel => Varies::BY_THREAD,
            None => Varies::NEVER,
        }
    }

    fn is_pointer(&self, value: Value) -> bool {
        self.cx.address_space(self.function.value_type(self.cx, value)).is_some()
    }
}

/// Instructions by position, for path queries.
struct Layout<'a> {
    paths: Paths<'a, Function>,
    insts: SecondaryMap<Block, Vec<Inst>>,
    indices: SecondaryMap<Inst, usize>,
}

impl<'a> Layout<'a> {
    fn new(function: &'a Function) -> Self {
        let (mut insts, mut indices) = (SecondaryMap::<_, Vec<_>>::new(), SecondaryMap::new());
        for inst in function.all_insts() {
            let block = &mut insts[function.block_of(inst)];
            indices[inst] = block.len();
            block.push(inst);
        }
        Self { paths: Paths::new(function, |block| insts[block].len()), insts, indices }
    }
}

impl<'a> AliasAnalysis<'a> {
    /// Analyses `function`.
    pub fn new(function: &'a Function, cx: &'a Context) -> Self {
        let header = cx.global(function.global()).as_function();
        let convention = header.and_then(|header| header.convention.keyword());
        let body = Body {
            function,
            cx,
            arch: cx.target(function.global()).arch(),
            is_kernel: matches!(convention, Some("ptx_kernel" | "spir_kernel" | "amdgpu_kernel")),
            cycles: Cycles::new(function),
        };
        Self {
            pointers: Pointers::new(&body),
            escaped: OnceLock::new(),
            promises: Promises::new(&body),
            layout: OnceLock::new(),
            body,
        }
    }

    /// What `inst` touches, if it is a `load`, `store`, `cmpxchg` or `atomicrmw`.
    pub fn location(&self, inst: Inst) -> Option<MemoryLocation> {
        let Body { function, cx, .. } = self.body;
        let access = function.memory_access(cx, inst)?;
        let location = self.location_at(access.address, self.size_of(access.ty));
        Some(MemoryLocation { attachments: function.inst(inst).attachments, ..location })
    }

    /// `size` bytes at `pointer`, with no metadata.
    pub fn location_at(&self, pointer: Value, size: impl Into<Size>) -> MemoryLocation {
        let bytes = self.resolve(pointer, Offset::constant(0), size.into());
        MemoryLocation { pointer, bytes, attachments: Attachments::NONE }
    }

    /// How two locations overlap.
    pub fn alias(&self, a: &MemoryLocation, b: &MemoryLocation, query: Query) -> Answer {
        let answer = a.bytes.alias(&b.bytes, query);
        if answer.alias != Alias::May {
            return answer;
        }
        let promise = self.promises.separate(a.attachments, b.attachments, query);
        promise.map_or(answer, |reason| reason.so(Alias::No))
    }

    /// Whether `inst` may read or write `location`, or let another thread do so.
    pub fn mod_ref(&self, inst: Inst, location: &MemoryLocation, query: Query) -> ModRefAnswer {
        self.mod_ref_with(inst, location, query, query)
    }

    /// Like [`mod_ref`](Self::mod_ref), for the questions of [`Clobbers`](crate::Clobbers): the
    /// values that the addresses are computed from are the same, but the iteration may be another.
    pub fn mod_ref_with_fixed_address(&self, inst: Inst, location: &MemoryLocation) -> ModRef {
        self.mod_ref_with(inst, location, Query::SAME, Query::ANY_ITERATIONS).mod_ref
    }

    fn mod_ref_with(
        &self,
        inst: Inst,
        location: &MemoryLocation,
        query: Query,
        scopes: Query,
    ) -> ModRefAnswer {
        let attachments = self.body.function.inst(inst).attachments;
        let mut total = Reason::NoAccess.allows(ModRef::None);
        self.for_each_effect(inst, |effect| {
            let mut answer = effect.mod_ref(&location.bytes, query);
            let is_guess = !matches!(
                answer.reason,
                Reason::Synchronisation | Reason::SameAddress | Reason::ConstantOffsets
            );
            if answer.mod_ref != ModRef::None
                && is_guess
                && let Some(reason) =
                    self.promises.separate(attachments, location.attachments, scopes)
            {
                answer = reason.allows(ModRef::None);
            }
            let mod_ref = total.mod_ref | answer.mod_ref;
            if mod_ref != total.mod_ref || total.reason == Reason::NoAccess {
                total = answer.reason.allows(mod_ref);
            }
        });
        total
    }

    /// An instruction that may write `location` on some path after `from` and before `to`.
    ///
    /// A path starts at the last run of `from`. The location's pointer must be computed before
    /// `from` or before `to`, and means the bytes that it points at there. Only memory is
    /// considered: whether `to` is always reached, and the order of volatile accesses, are not.
    pub fn writer_between(
        &self,
        from: Inst,
        to: Inst,
        location: &MemoryLocation,
    ) -> Option<Clobber<Inst>> {
        self.find_between(from, to, location, ModRef::Mod)
    }

    /// Like [`writer_between`](Self::writer_between), for an instruction that may read or write.
    pub fn accessor_between(
        &self,
        from: Inst,
        to: Inst,
        location: &MemoryLocation,
    ) -> Option<Clobber<Inst>> {
        self.find_between(from, to, location, ModRef::ModRef)
    }

    fn find_between(
        &self,
        from: Inst,
        to: Inst,
        location: &MemoryLocation,
        wanted: ModRef,
    ) -> Option<Clobber<Inst>> {
        let function = self.body.function;
        let layout = self.layout.get_or_init(|| Layout::new(function));
        let point = |inst| Point { block: function.block_of(inst), index: layout.indices[inst] };
        let between = layout.paths.between(point(from), point(to));
        let is_straight = point(from).block == point(to).block && function.comes_before(from, to);
        let is_fixed = between.start_dominates_end() && function.dominates(location.pointer, from);
        let query = if is_straight || is_fixed { Query::SAME } else { Query::ANY_ITERATIONS };
        between.points().find_map(|Point { block, index }| {
            let at = layout.insts[block][index];
            let answer = self.mod_ref(at, location, query);
            (answer.mod_ref & wanted != ModRef::None)
                .then_some(Clobber { at, reason: answer.reason })
        })
    }
}
