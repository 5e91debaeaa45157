//! One scalar.

use super::Encoder;
use super::objects::{NO_OBJECT, OBJECT_BITS};
use crate::smt::{FALSE, Part, Pick, Sort, Source, Symbol, TRUE, Term, Terms};

pub(super) const BASIS_BITS: u32 = 16;

/// An integer, a float, a pointer or a byte of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Lane {
    /// They mean nothing if the lane is poison.
    pub bits: Term,
    pub poison: Term,
    /// The object that a pointer may reach. Only `ite`s are ever applied to this, so the slots that
    /// it may be are plain to see.
    pub object: Term,
    /// One more than the index of the argument that a pointer is based on, or zero.
    pub basis: Term,
}

impl Lane {
    /// A lane without provenance.
    pub fn new(t: &Terms, bits: Term, poison: Term) -> Self {
        let object = t.number(OBJECT_BITS, NO_OBJECT.into());
        Self { bits, poison, object, basis: t.number(BASIS_BITS, 0) }
    }

    pub fn plain(t: &Terms, bits: Term) -> Self {
        Self::new(t, bits, FALSE)
    }

    pub fn poison(t: &Terms, width: u32) -> Self {
        Self::new(t, t.number(width, 0), TRUE)
    }

    pub fn terms(self) -> [Term; 4] {
        [self.bits, self.poison, self.object, self.basis]
    }

    pub fn map(self, map: impl FnMut(Term) -> Term) -> Self {
        let [bits, poison, object, basis] = self.terms().map(map);
        Self { bits, poison, object, basis }
    }

    pub fn has_picks(self, t: &Terms) -> bool {
        self.terms().into_iter().any(|term| t.has_picks(term))
    }

    /// This lane, but poison where `condition` holds.
    pub fn poisoned_if(self, t: &Terms, condition: Term) -> Self {
        Self { poison: t.or(self.poison, condition), ..self }
    }

    pub fn choose(t: &Terms, condition: Term, a: Self, b: Self) -> Self {
        let mut others = b.terms().into_iter();
        a.map(|term| t.ite(condition, term, others.next().expect("all lanes have four terms")))
    }
}

/// The objects that a value from outside may point into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reach {
    /// None, as it is no pointer.
    Nothing,
    /// Those that existed before the function was called.
    Older,
    /// The same, and it is the argument with this index.
    Argument(usize),
    /// The public slots too.
    Public,
}

impl Encoder<'_> {
    /// A value from outside, which may be poison or `undef` unless it `is_defined`.
    pub(super) fn input(
        &mut self,
        source: Source,
        args: &[Term],
        width: u32,
        reach: Reach,
        is_defined: bool,
    ) -> Lane {
        let (t, may_be_undef) = (self.t, self.shared.mode.undef_inputs && !is_defined);
        let member = |part, width| {
            let symbol = t.symbol(Symbol::Input(source, part), args, Sort::Bits(width));
            if may_be_undef { t.pick(Pick::default(), symbol) } else { symbol }
        };
        // A set with poison in it is as good as poison, so all its members are poison or none is.
        let poison = match is_defined {
            true => FALSE,
            false => t.symbol(Symbol::Input(source, Part::Poison), args, Sort::Bool),
        };
        let is_memory = matches!(source, Source::Memory(_));
        let part = if reach == Reach::Nothing || is_memory { Part::Bits } else { Part::Address };
        let lane = Lane::new(t, member(part, width), poison);
        let lane = self.with_provenance(lane, reach, member);
        if part == Part::Address {
            self.trace.pointers.push((self.state.guard, lane));
        }
        lane
    }

    /// `lane` with an unknown provenance within `reach`, for which `unknown` gives the terms.
    pub(super) fn with_provenance(
        &self,
        lane: Lane,
        reach: Reach,
        unknown: impl Fn(Part, u32) -> Term,
    ) -> Lane {
        let (t, tracks_basis) = (self.t, self.shared.tracks_basis);
        // The top bit marks the private slots, and the next the public ones.
        let kept = match reach {
            Reach::Nothing => return lane,
            Reach::Older | Reach::Argument(_) => OBJECT_BITS - 2,
            Reach::Public => OBJECT_BITS - 1,
        };
        let basis = match reach {
            Reach::Argument(index) if tracks_basis => t.number(BASIS_BITS, index as u64 + 1),
            Reach::Public if tracks_basis => unknown(Part::Basis, BASIS_BITS),
            _ => lane.basis,
        };
        let object =
            t.zext(t.extract(unknown(Part::Object, OBJECT_BITS - 1), 0, kept), OBJECT_BITS);
        Lane { object, basis, ..lane }
    }
}
