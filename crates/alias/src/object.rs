//! What a pointer is based on, and when two such things are distinct.

use crate::{Query, Reason, Space, Varies};

/// The pointer that an address is computed from: the start of an allocation, or a pointer whose
/// own origin can't be seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Object<V> {
    /// The caller's name for it. Equal names mean the same pointer.
    pub(crate) name: V,
    /// What is known of where it points.
    pub(crate) kind: ObjectKind,
    /// When the pointer can differ.
    pub(crate) varies: Varies,
    /// The memory that it points into.
    pub(crate) space: Space,
    /// The size in bytes of an allocation.
    pub(crate) size: Option<u64>,
    /// Whether an [`Escaped`](ObjectKind::Escaped) pointer or a callee may reach it.
    pub(crate) escapes: bool,
}

/// What is known of where a pointer points.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ObjectKind {
    /// The start of a variable that is no other variable.
    Global,
    /// The same, and nothing writes it.
    Constant,
    /// The start of a variable that may share its bytes with others of this kind, as all `extern`
    /// shared arrays of a CUDA kernel do.
    Overlay,
    /// The start of something allocated during this call, on the stack or the heap.
    Local,
    /// A parameter.
    Argument,
    /// A `noalias` or `restrict` parameter: what is written through it is not touched through any
    /// other pointer during the call.
    NoAliasArgument,
    /// A pointer that was loaded, returned by a call or made from an integer, and so can only
    /// point into an object that escapes.
    Escaped,
    /// A null pointer, where that can't be dereferenced.
    Null,
    /// Anything.
    Unknown,
}

impl<V> Object<V> {
    /// An object about which only its kind is known. The methods below add more.
    ///
    /// It is taken to vary in every way that its kind allows. For [`Query::ANY_THREADS`], say that
    /// a variable which is thread-local [`varies`](Self::varying), or give its space.
    pub fn new(name: V, kind: ObjectKind) -> Self {
        use ObjectKind::*;
        let varies = match kind {
            Global | Constant | Overlay | Null => Varies::NEVER,
            Argument | NoAliasArgument => Varies::BY_THREAD,
            Local | Escaped | Unknown => Varies::ALWAYS,
        };
        Self { name, kind, varies, space: Space::ANY, size: None, escapes: true }
    }

    /// Says when the pointer can differ.
    #[must_use]
    pub fn varying(self, varies: Varies) -> Self {
        Self { varies, ..self }
    }

    /// Says which memory it points into.
    #[must_use]
    pub fn in_space(self, space: Space) -> Self {
        Self { space, ..self }
    }

    /// Gives the size of an allocation.
    #[must_use]
    pub fn with_size(self, bytes: u64) -> Self {
        Self { size: Some(bytes), ..self }
    }

    /// Says that the address of a `Local` or a `NoAliasArgument` is never stored, turned into an
    /// integer, or kept by a callee.
    #[must_use]
    pub fn unescaped(self) -> Self {
        Self { escapes: false, ..self }
    }

    /// Whether this is the start of an allocation. Two instances are then equal or disjoint.
    pub(crate) fn is_allocation(&self) -> bool {
        matches!(self.kind, ObjectKind::Global | ObjectKind::Constant | ObjectKind::Local)
    }

    /// Why this can't be the same object as `other`, whose name differs. Ask both ways round.
    pub(crate) fn distinct_from(&self, other: &Self, query: Query) -> Option<Reason> {
        use ObjectKind::*;
        // Each thread's call has its own arguments, and what holds in one says nothing of another.
        let same_call = |object: &Self| !(query.spans_threads() && object.varies.by_thread);
        match (self.kind, other.kind) {
            (Global | Constant | Local, Global | Constant | Local | Overlay) => {
                Some(Reason::DistinctObjects)
            }
            (Local, Argument | NoAliasArgument) if same_call(other) => Some(Reason::YoungerObject),
            (Local, Argument | NoAliasArgument | Escaped)
                if !self.escapes && !query.spans_threads() =>
            {
                Some(Reason::NoEscape)
            }
            (NoAliasArgument, _) if !same_call(self) => None,
            (NoAliasArgument, Global | Constant | Overlay) => Some(Reason::NoAliasArgument),
            (NoAliasArgument, Argument | NoAliasArgument) if same_call(other) => {
                Some(Reason::NoAliasArgument)
            }
            (NoAliasArgument, Escaped) if !self.escapes => Some(Reason::NoAliasArgument),
            _ => None,
        }
    }
}
