//! The unknowns of a query.

/// A variable or an uninterpreted function. The arguments of a function are in brackets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Symbol {
    /// A part of a value that comes from outside.
    Input(Source, Part),
    /// Whether a call returns. `[clock]`
    Returns,
    /// Whether a call that doesn't return throws. `[clock]`
    Throws,
    /// The first address of an object that is only known through pointers. `[object]`
    Start,
    /// Its size. `[object]`
    Size,
    /// Whether it is allocated. `[the clock of the last call that may free, object]`
    Live,
    /// The address of a global or a stack slot, without the low bits that its alignment clears.
    Base(u32),
    /// The size of a global that another module defines.
    Extent(u32),
    /// The provenance that `inttoptr` gives. `[the clock of the last call that may free, address]`
    Exposed(Part),
    /// The same for bytes that are loaded as a pointer and were not stored as one.
    Punned(Part),
    /// Where the memories of the two versions are compared.
    Probe(Part),
    /// `undef`, which the original takes to be whatever the replacement does.
    Undef,
    /// A choice of the replacement, such as that of a `freeze`.
    Choice(u32),
    /// One `undef` of the original, for which the solver seeks a value.
    ChosenUndef(u32),
    /// A choice of the original, for which the solver seeks a value.
    Chosen(u32),
    /// `frem`, which SMT-LIB lacks. `[dividend, divisor]`
    Remainder,
}

impl Symbol {
    /// Whether refinement needs just one good value for this, and not all values.
    pub fn is_chosen(self) -> bool {
        matches!(self, Self::ChosenUndef(_) | Self::Chosen(_))
    }
}

/// Where a value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Source {
    Argument {
        index: u32,
        lane: u32,
    },
    /// The result of a call, or of the call that only reads and has this number. `[clock]`
    Result {
        reader: Option<u32>,
        lane: u32,
    },
    /// So many bytes of memory, as an event left them. `[clock, object, address]`
    Memory(u32),
}

/// A part of a scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Part {
    Bits,
    /// The bits of an argument or a result that is a pointer.
    Address,
    Poison,
    Object,
    Basis,
}

/// Tells apart the values that several uses take from one set, such as that of `undef`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Pick {
    /// For memory, the base of the address, since two bases may lead to the same bytes. It stays zero
    /// until an expression combines two of them.
    pub site: u32,
    /// Counts the uses within one expression.
    pub occurrence: u32,
    /// The `freeze` that has fixed the value, if one has.
    pub freeze: Option<u32>,
}
