//! What an instruction does to memory.

use crate::{Alias, Location, ModRef, ModRefAnswer, ObjectKind, Query, Reason, Space};

/// One thing that an instruction does to memory. A copy has two, and arithmetic has none.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Effect<V> {
    /// Reads or writes one location.
    Access(ModRef, Location<V>),
    /// Reads or writes anything whose address has escaped, as an unknown callee does. A callee
    /// also has an [`Access`](Self::Access) for each pointer that it gets, and may
    /// [`Synchronise`](Self::Synchronise).
    Escaped(ModRef),
    /// A barrier, a fence, an acquire or a release. Other threads' accesses may take effect here.
    Synchronise,
}

impl<V: Copy + Eq> Effect<V> {
    /// What this effect may do to memory as a whole.
    pub fn usage(&self) -> ModRef {
        match self {
            Self::Access(usage, _) | Self::Escaped(usage) => *usage,
            Self::Synchronise => ModRef::ModRef,
        }
    }

    /// What this effect may do to `location`.
    pub fn mod_ref(&self, location: &Location<V>, query: Query) -> ModRefAnswer {
        let is_hidden =
            |kinds: &[ObjectKind]| location.is_always(|o, _| !o.escapes && kinds.contains(&o.kind));
        let answer = match self {
            Self::Access(mod_ref, accessed) => {
                let answer = accessed.alias(location, query);
                answer.reason.allows(if answer.alias == Alias::No {
                    ModRef::None
                } else {
                    *mod_ref
                })
            }
            Self::Escaped(_) if is_hidden(&[ObjectKind::Local, ObjectKind::NoAliasArgument]) => {
                Reason::NoEscape.allows(ModRef::None)
            }
            Self::Escaped(mod_ref) => Reason::UnknownEffects.allows(*mod_ref),
            // A `noalias` argument is not private: every thread of a kernel gets the same one.
            Self::Synchronise
                if is_hidden(&[ObjectKind::Local])
                    || location.is_always(|_, s| s == Space::PRIVATE) =>
            {
                Reason::ThreadPrivate.allows(ModRef::None)
            }
            Self::Synchronise => Reason::Synchronisation.allows(ModRef::ModRef),
        };
        let is_constant = || {
            location
                .is_always(|o, space| o.kind == ObjectKind::Constant || space == Space::CONSTANT)
        };
        if answer.mod_ref.writes() && is_constant() {
            return Reason::ConstantMemory.allows(answer.mod_ref & ModRef::Ref);
        }
        answer
    }
}
