//! What the encoding of one version leaves behind.

use passwright_ir::Inst;

use super::{Lane, Memory, Scalar};
use crate::smt::Term;

/// All that one version may do. A *guard* says whether control comes to a place.
#[derive(Debug, Default)]
pub(crate) struct Trace {
    /// The arguments as they are given, and as the parameters' attributes leave them.
    pub arguments: Vec<Vec<(Scalar, Lane)>>,
    pub parameters: Vec<Vec<Lane>>,
    /// The behaviour is undefined if one of these holds.
    pub undefined: Vec<Guarded>,
    /// The guard of each round of a loop that was not followed.
    pub beyond: Vec<Term>,
    /// Those of one run are in order.
    pub events: Vec<Event>,
    /// The reads and writes of memory that isn't constant.
    pub accesses: Vec<Access>,
    /// Each pointer that came from outside or was loaded, with its guard.
    pub pointers: Vec<(Term, Lane)>,
    /// The globals and slots whose addresses are compared with another object's, or become numbers.
    pub exposed: Vec<u32>,
    /// Whether the address of any object is.
    pub uses_addresses: bool,
    /// The conditions under which a load makes a number of the bytes of a pointer.
    pub puns: Vec<Term>,
    pub compares_pointers: bool,
    /// Whether a choice was guessed, so that the solver might find a better one.
    pub has_guessed: bool,
}

impl Trace {
    /// Whether it makes a call, or uses memory that isn't its own.
    pub fn touches_outside(&self) -> bool {
        self.events.iter().any(|event| event.action != Action::Return)
            || self.accesses.iter().any(|access| !access.is_private)
    }
}

/// A condition that counts where its guard holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Guarded {
    pub guard: Term,
    pub condition: Term,
}

/// Something that the outside world sees.
#[derive(Clone, Debug)]
pub(crate) struct Event {
    pub guard: Term,
    pub order: Order,
    /// No two events of one run have the same order and clock.
    pub clock: Term,
    pub action: Action,
    /// A call's first operand is the callee, and a write's is the address.
    pub operands: Vec<Lane>,
    /// The outside memory, if it has to be compared here.
    pub memory: Option<Memory>,
    /// The object of each public slot, and whether its lifetime has begun and not ended.
    pub lifetimes: Vec<(u32, Term)>,
    /// What a callee made up as its result.
    pub result: Vec<(Scalar, Lane)>,
}

/// Which events of the other version an event is compared with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Order {
    /// The one with its place in the sequence of events.
    Sequence,
    /// The call with this number among those that only read. The replacement may drop such a call.
    Reader(u32),
    Return,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Call(Inst),
    /// `[address, value]`
    Store,
    /// `[address, size, any one of the bytes]`
    Write,
    Return,
}

/// A read or a write, with all that attributes and metadata may promise about it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Access {
    pub guard: Term,
    pub clock: Term,
    pub pointer: Lane,
    pub size: Term,
    pub align: u64,
    pub writes: bool,
    /// The clock of the last call that may have freed an object.
    pub epoch: Term,
    /// Whether one of its bytes is outside a live object, and whether its address is misaligned.
    pub is_missing: Term,
    pub is_misaligned: Term,
    /// A hash of its `!tbaa` and `!tbaa.struct`, if it has one.
    pub tag: Option<u64>,
    /// Whether it is to a slot that the outside world never sees.
    pub is_private: bool,
}
