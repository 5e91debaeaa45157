//! The opcodes whose operands and effects are known. One row adds one.

use std::ops::RangeInclusive;

/// What an instruction does besides reading and writing the registers that it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Class {
    /// Nothing: the result depends on the operands alone.
    Pure,
    /// It reads or writes the carry flag.
    Carry,
    /// `ld` or `ldu`.
    Load,
    /// `st`, unless it is asynchronous.
    Store,
    /// `atom` or `red`, unless it is asynchronous.
    Atomic,
    /// The threads of a warp meet and exchange registers.
    Exchange,
    /// The result depends on memory or on other threads. It writes no memory.
    Query,
    /// It has no result and changes no memory.
    Hint,
    /// It may write any memory, or let another thread do so.
    Ordered,
    /// `call`.
    Call,
    /// A branch, or the end of a function or a thread.
    Control,
    /// It may read and write any memory, and every register that it names.
    Unknown,
}

macro_rules! opcodes {
    ($($variant:ident $text:literal $class:ident $operands:expr,)*) => {
        passwright_core::keywords! {
            /// The first word of an instruction. `Unknown` stands for all that are not listed.
            #[non_exhaustive]
            pub enum Opcode { $($variant = $text,)* }
        }

        impl Opcode {
            /// The class, unless a modifier changes it.
            pub(super) fn class(self) -> Class {
                match self { $(Self::$variant => Class::$class,)* }
            }

            /// How many operands it takes, its destination included.
            pub(crate) fn operand_counts(self) -> RangeInclusive<usize> {
                match self { $(Self::$variant => $operands,)* }
            }
        }
    };
}

opcodes! {
    Abs "abs" Pure 2..=2,
    Add "add" Pure 3..=3,
    And "and" Pure 3..=3,
    Bfe "bfe" Pure 4..=4,
    Bfi "bfi" Pure 5..=5,
    Bfind "bfind" Pure 2..=2,
    Bmsk "bmsk" Pure 3..=3,
    Brev "brev" Pure 2..=2,
    Clz "clz" Pure 2..=2,
    Cnot "cnot" Pure 2..=2,
    Copysign "copysign" Pure 3..=3,
    Cos "cos" Pure 2..=2,
    Cvt "cvt" Pure 2..=4,
    Cvta "cvta" Pure 2..=2,
    Div "div" Pure 3..=3,
    Dp2a "dp2a" Pure 4..=4,
    Dp4a "dp4a" Pure 4..=4,
    Ex2 "ex2" Pure 2..=2,
    Fma "fma" Pure 4..=4,
    Fns "fns" Pure 4..=4,
    Isspacep "isspacep" Pure 2..=2,
    Lg2 "lg2" Pure 2..=2,
    Lop3 "lop3" Pure 5..=6,
    Mad "mad" Pure 4..=4,
    Mad24 "mad24" Pure 4..=4,
    Max "max" Pure 3..=4,
    Min "min" Pure 3..=4,
    Mov "mov" Pure 2..=2,
    Mul "mul" Pure 3..=3,
    Mul24 "mul24" Pure 3..=3,
    Neg "neg" Pure 2..=2,
    Not "not" Pure 2..=2,
    Or "or" Pure 3..=3,
    Popc "popc" Pure 2..=2,
    Prmt "prmt" Pure 4..=4,
    Rcp "rcp" Pure 2..=2,
    Rem "rem" Pure 3..=3,
    Rsqrt "rsqrt" Pure 2..=2,
    Sad "sad" Pure 4..=4,
    Selp "selp" Pure 4..=4,
    Set "set" Pure 3..=4,
    Setp "setp" Pure 3..=4,
    Shf "shf" Pure 4..=4,
    Shl "shl" Pure 3..=3,
    Shr "shr" Pure 3..=3,
    Sin "sin" Pure 2..=2,
    Slct "slct" Pure 4..=4,
    Sqrt "sqrt" Pure 2..=2,
    Sub "sub" Pure 3..=3,
    Szext "szext" Pure 3..=3,
    Tanh "tanh" Pure 2..=2,
    Testp "testp" Pure 2..=2,
    Xor "xor" Pure 3..=3,
    Addc "addc" Carry 3..=3,
    Madc "madc" Carry 4..=4,
    Subc "subc" Carry 3..=3,
    Ld "ld" Load 2..=3,
    Ldu "ldu" Load 2..=2,
    St "st" Store 2..=3,
    Atom "atom" Atomic 3..=5,
    Red "red" Atomic 2..=4,
    Elect "elect" Exchange 2..=2,
    Match "match" Exchange 3..=3,
    Redux "redux" Exchange 3..=3,
    Shfl "shfl" Exchange 4..=5,
    Vote "vote" Exchange 2..=3,
    Activemask "activemask" Query 1..=1,
    Createpolicy "createpolicy" Query 1..=5,
    Getctarank "getctarank" Query 2..=2,
    Ldmatrix "ldmatrix" Query 2..=2,
    Mapa "mapa" Query 3..=3,
    Mma "mma" Query 4..=10,
    Movmatrix "movmatrix" Query 2..=2,
    Tex "tex" Query 2..=7,
    Tld4 "tld4" Query 2..=5,
    Txq "txq" Query 2..=3,
    Suld "suld" Query 2..=2,
    Suq "suq" Query 2..=2,
    Nanosleep "nanosleep" Hint 1..=1,
    Pmevent "pmevent" Hint 1..=1,
    Prefetch "prefetch" Hint 1..=1,
    Prefetchu "prefetchu" Hint 1..=1,
    Setmaxnreg "setmaxnreg" Hint 1..=1,
    Bar "bar" Ordered 1..=4,
    Barrier "barrier" Ordered 0..=4,
    Cp "cp" Ordered 0..=9,
    Fence "fence" Ordered 0..=3,
    Griddepcontrol "griddepcontrol" Ordered 0..=0,
    Mbarrier "mbarrier" Ordered 1..=5,
    Membar "membar" Ordered 0..=0,
    Stmatrix "stmatrix" Ordered 2..=2,
    Sured "sured" Ordered 2..=2,
    Sust "sust" Ordered 2..=2,
    Tensormap "tensormap" Ordered 2..=3,
    Wgmma "wgmma" Ordered 0..=12,
    Wmma "wmma" Ordered 2..=4,
    Call "call" Call 1..=4,
    Bra "bra" Control 1..=1,
    Brx "brx" Control 2..=2,
    Exit "exit" Control 0..=0,
    Ret "ret" Control 0..=0,
    Trap "trap" Control 0..=0,
    Unknown "" Unknown 0..=usize::MAX,
}
