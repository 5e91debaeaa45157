//! The names of the arithmetic operations, and the flags that qualify them.

use std::cmp::Ordering;

crate::keywords! {
    /// An operation on two integers of one width.
    pub enum IntOp {
        Add = "add",
        Sub = "sub",
        Mul = "mul",
        UDiv = "udiv",
        SDiv = "sdiv",
        URem = "urem",
        SRem = "srem",
        Shl = "shl",
        LShr = "lshr",
        AShr = "ashr",
        And = "and",
        Or = "or",
        Xor = "xor",
    }
}

impl IntOp {
    /// Whether some operands make this undefined behaviour, not just poison.
    pub fn can_trap(self) -> bool {
        matches!(self, Self::UDiv | Self::SDiv | Self::URem | Self::SRem)
    }

    /// Whether the operands can be swapped.
    pub fn is_commutative(self) -> bool {
        matches!(self, Self::Add | Self::Mul | Self::And | Self::Or | Self::Xor)
    }
}

crate::keywords! {
    /// An operation on two floats of one format.
    pub enum FloatOp {
        Add = "fadd",
        Sub = "fsub",
        Mul = "fmul",
        Div = "fdiv",
        Rem = "frem",
    }
}

crate::keywords! {
    /// A comparison of two integers or pointers.
    pub enum IntPredicate {
        Eq = "eq",
        Ne = "ne",
        Ugt = "ugt",
        Uge = "uge",
        Ult = "ult",
        Ule = "ule",
        Sgt = "sgt",
        Sge = "sge",
        Slt = "slt",
        Sle = "sle",
    }
}

crate::keywords! {
    /// A comparison of two floats. The `O` forms are false for a NaN and the `U` forms are true.
    pub enum FloatPredicate {
        False = "false",
        Oeq = "oeq",
        Ogt = "ogt",
        Oge = "oge",
        Olt = "olt",
        Ole = "ole",
        One = "one",
        Ord = "ord",
        Uno = "uno",
        Ueq = "ueq",
        Ugt = "ugt",
        Uge = "uge",
        Ult = "ult",
        Ule = "ule",
        Une = "une",
        True = "true",
    }
}

bitflags::bitflags! {
    /// Promises about an operation. Dropping one is always correct.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u16 {
        /// Unsigned wrap-around gives poison.
        const NUW = 1 << 0;
        /// Signed wrap-around gives poison.
        const NSW = 1 << 1;
        /// A remainder, or a set bit that is shifted out, gives poison.
        const EXACT = 1 << 2;
        /// A bit that is set in both operands of an `or` gives poison.
        const DISJOINT = 1 << 3;
        /// A negative operand gives poison.
        const NNEG = 1 << 4;
        /// Comparing operands of different signs gives poison.
        const SAMESIGN = 1 << 5;
        /// An address outside the base's object gives poison. Always set together with `NUSW`.
        const INBOUNDS = 1 << 6;
        /// Wrap-around of an unsigned address plus a signed offset gives poison.
        const NUSW = 1 << 7;
        /// Float operations may be reassociated.
        const REASSOC = 1 << 8;
        /// A NaN operand or result gives poison.
        const NNAN = 1 << 9;
        /// An infinite operand or result gives poison.
        const NINF = 1 << 10;
        /// The sign of a zero doesn't matter.
        const NSZ = 1 << 11;
        /// A division may multiply by the reciprocal.
        const ARCP = 1 << 12;
        /// Operations may be fused.
        const CONTRACT = 1 << 13;
        /// Functions may be approximated.
        const AFN = 1 << 14;
        /// All the fast-math flags.
        const FAST = 0x7f << 8;
    }
}

/// Why an operation has no ordinary result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NoValue {
    /// The result is poison.
    Poison,
    /// The operation is undefined behaviour.
    Undefined,
}

impl IntPredicate {
    /// The predicate that holds exactly when this one doesn't.
    #[must_use]
    pub fn inverse(self) -> Self {
        match self {
            Self::Eq => Self::Ne,
            Self::Ne => Self::Eq,
            Self::Ugt => Self::Ule,
            Self::Uge => Self::Ult,
            Self::Ult => Self::Uge,
            Self::Ule => Self::Ugt,
            Self::Sgt => Self::Sle,
            Self::Sge => Self::Slt,
            Self::Slt => Self::Sge,
            Self::Sle => Self::Sgt,
        }
    }

    /// The predicate that says the same of the operands in the other order.
    #[must_use]
    pub fn swapped(self) -> Self {
        match self {
            Self::Eq | Self::Ne => self,
            Self::Ugt => Self::Ult,
            Self::Uge => Self::Ule,
            Self::Ult => Self::Ugt,
            Self::Ule => Self::Uge,
            Self::Sgt => Self::Slt,
            Self::Sge => Self::Sle,
            Self::Slt => Self::Sgt,
            Self::Sle => Self::Sge,
        }
    }

    /// Whether this holds for operands that are so ordered as unsigned and as signed numbers.
    #[inline(always)]
    pub fn holds(self, unsigned: Ordering, signed: Ordering) -> bool {
        match self {
            Self::Eq => unsigned.is_eq(),
            Self::Ne => unsigned.is_ne(),
            Self::Ugt => unsigned.is_gt(),
            Self::Uge => unsigned.is_ge(),
            Self::Ult => unsigned.is_lt(),
            Self::Ule => unsigned.is_le(),
            Self::Sgt => signed.is_gt(),
            Self::Sge => signed.is_ge(),
            Self::Slt => signed.is_lt(),
            Self::Sle => signed.is_le(),
        }
    }
}

impl FloatPredicate {
    /// Whether this holds for operands that are so ordered; `None` means that one is a NaN.
    #[inline]
    pub fn holds(self, order: Option<Ordering>) -> bool {
        use FloatPredicate::*;
        match order {
            None => matches!(self, Uno | Ueq | Ugt | Uge | Ult | Ule | Une | True),
            Some(Ordering::Less) => matches!(self, Olt | Ole | One | Ord | Ult | Ule | Une | True),
            Some(Ordering::Equal) => matches!(self, Oeq | Oge | Ole | Ord | Ueq | Uge | Ule | True),
            Some(Ordering::Greater) => {
                matches!(self, Ogt | Oge | One | Ord | Ugt | Uge | Une | True)
            }
        }
    }
}
