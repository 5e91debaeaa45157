//! The opcodes whose meaning we know, and what the name of any other one tells.

use passwright_core::IntPredicate;

/// On which value of its predicate's lowest bit a transfer happens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sense {
    /// On 1.
    IfTrue,
    /// On 0.
    IfFalse,
}

/// What a known instruction computes from its explicit operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Meaning {
    /// `to = from`, cut or zero-extended.
    Copy,
    /// `if (predicate) to = from`
    Transfer(Sense),
    /// `to = predicate ? first : second`
    Mux,
    /// `predicate = first ? second`, as `0xff` or 0.
    Compare(IntPredicate),
}

/// What an explicit operand must be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Slot {
    General,
    Predicate,
    /// `p3_0`
    AllPredicates,
    /// A number or a symbol, which a constant extender can widen to 32 bits.
    Constant,
    /// A number of 8 signed bits.
    Byte,
}

/// A known opcode. Its first operand is its only result.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Known {
    pub name: &'static str,
    pub meaning: Meaning,
    pub slots: &'static [Slot],
}

#[rustfmt::skip]
const KNOWN: &[Known] = {
    use IntPredicate::{Eq, Ne, Sgt, Sle, Ugt, Ule};
    use Meaning::{Compare, Copy, Mux, Transfer};
    use Slot::{AllPredicates, Byte, Constant as C, General as R, Predicate as P};
    const fn row(name: &'static str, meaning: Meaning, slots: &'static [Slot]) -> Known {
        Known { name, meaning, slots }
    }
    &[
        row("A2_tfr", Copy, &[R, R]),
        row("A2_tfrsi", Copy, &[R, C]),
        row("C2_tfrrp", Copy, &[P, R]),
        row("C2_tfrpr", Copy, &[R, P]),
        row("A2_tfrrcr", Copy, &[AllPredicates, R]),
        row("A2_tfrcrr", Copy, &[R, AllPredicates]),
        row("A2_tfrt", Transfer(Sense::IfTrue), &[R, P, R]),
        row("A2_tfrf", Transfer(Sense::IfFalse), &[R, P, R]),
        row("C2_cmoveit", Transfer(Sense::IfTrue), &[R, P, C]),
        row("C2_cmoveif", Transfer(Sense::IfFalse), &[R, P, C]),
        row("C2_mux", Mux, &[R, P, R, R]),
        row("C2_muxir", Mux, &[R, P, R, C]),
        row("C2_muxri", Mux, &[R, P, C, R]),
        row("C2_muxii", Mux, &[R, P, C, Byte]),
        row("C2_cmpeq", Compare(Eq), &[P, R, R]),
        row("C2_cmpeqi", Compare(Eq), &[P, R, C]),
        row("C2_cmpgt", Compare(Sgt), &[P, R, R]),
        row("C2_cmpgti", Compare(Sgt), &[P, R, C]),
        row("C2_cmpgtu", Compare(Ugt), &[P, R, R]),
        row("C2_cmpgtui", Compare(Ugt), &[P, R, C]),
        row("C4_cmpneq", Compare(Ne), &[P, R, R]),
        row("C4_cmpneqi", Compare(Ne), &[P, R, C]),
        row("C4_cmplte", Compare(Sle), &[P, R, R]),
        row("C4_cmpltei", Compare(Sle), &[P, R, C]),
        row("C4_cmplteu", Compare(Ule), &[P, R, R]),
        row("C4_cmplteui", Compare(Ule), &[P, R, C]),
    ]
};

impl Known {
    pub fn all() -> impl Iterator<Item = &'static Self> {
        KNOWN.iter()
    }
}

/// What is known of an instruction beyond its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// One of the table.
    Known(&'static Known),
    /// It describes the source program and makes no code.
    Debug,
    /// Its results are a function of its operands.
    Arithmetic,
    /// Its results are a function of its operands and of memory.
    Load,
    /// A call or a trap. Without a register mask, it may do anything to any register.
    Call,
    /// A jump or return after which control never reaches the next instruction.
    Barrier,
    /// It starts a hardware loop, and names the loop's block without jumping there.
    LoopSetup,
    /// Anything else. It touches only the registers that it names.
    Other,
}

/// Whole families of arithmetic, apart from the members that [`TOUCHES_MEMORY`] picks out.
const ARITHMETIC: &[&str] = &[
    "A2", "A4", "A5", "A6", "A7", "C2", "C4", "F2", "M2", "M4", "M5", "M6", "M7", "S2", "S4", "S5",
    "S6",
];
const TOUCHES_MEMORY: &[&str] = &["store", "frame", "tlb"];
#[rustfmt::skip]
const BARRIERS: &[&str] = &[
    "J2_jump", "J2_jumpr", "PS_jmpret", "L4_return", "PS_tailcall_i", "PS_tailcall_r",
    "EH_RETURN_JMPR",
];

impl Kind {
    /// The kind of the opcode `name`. A load is only known by its memory operand.
    pub fn of(name: &str) -> Self {
        let family = name.split('_').next().unwrap_or_default();
        let mentions = |words: &[&str]| words.iter().any(|word| name.contains(word));
        if let Some(known) = Known::all().find(|known| known.name == name) {
            Self::Known(known)
        } else if family == "DBG" {
            Self::Debug
        } else if ARITHMETIC.contains(&family) && !mentions(TOUCHES_MEMORY) {
            Self::Arithmetic
        } else if BARRIERS.contains(&name) || name.starts_with("RESTORE_DEALLOC_RET_JMP") {
            Self::Barrier
        } else if mentions(&["J2_loop", "J2_ploop"]) {
            Self::LoopSetup
        } else if mentions(&["call", "CALL", "trap"]) && !name.starts_with("ADJCALLSTACK") {
            Self::Call
        } else {
            Self::Other
        }
    }
}
