//! The numbers of opcodes, flags, attributes and the other enumerations.

use passwright_core::{Flags, FloatFormat, FloatOp, FloatPredicate, IntOp, IntPredicate};
use passwright_ir::syntax::RetiredAttr;
use passwright_ir::{
    Align, Attr, CastOp, ComdatSelection, DllStorage, Linkage, MemoryEffects, MemoryKind,
    MemoryUse, Op, Ordering, RecordKind, RmwOp, SanitizerFlag, TlsModel, Type, UnnamedAddr,
    Visibility,
};

use super::codes::ty;
use crate::fault::{Result, fault, require, unknown};

/// An enum with a number for each variant.
pub(crate) trait Coded: Copy {
    /// What an error calls it.
    const WHAT: &str;

    fn code(self) -> u64;

    fn with_code(code: u64) -> Option<Self>;

    #[inline(always)]
    fn decode(code: u64) -> Result<Self> {
        Self::with_code(code).ok_or_else(|| unknown(Self::WHAT, code))
    }

    /// Like [`Coded::decode`], where 0 stands for none.
    fn decode_optional(code: u64) -> Result<Option<Self>> {
        (code != 0).then(|| Self::decode(code)).transpose()
    }
}

macro_rules! coded {
    ($($ty:ident $what:literal { $($variant:ident = $code:literal,)* })*) => {
        $(impl Coded for $ty {
            const WHAT: &str = $what;

            #[inline]
            #[allow(unreachable_patterns)]
            fn code(self) -> u64 {
                match self {
                    $(Self::$variant => $code,)*
                    _ => unreachable!("`{self}` has no number in bitcode"),
                }
            }

            #[inline]
            fn with_code(code: u64) -> Option<Self> {
                match code {
                    $($code => Some(Self::$variant),)*
                    _ => None,
                }
            }
        })*

        #[test]
        fn every_variant_has_a_number_of_its_own() {
            $(for &variant in $ty::ALL {
                assert_eq!($ty::with_code(variant.code()), Some(variant));
            })*
        }
    };
}

coded! {
    Attr "the attribute" {
        Align = 1, AlwaysInline = 2, ByVal = 3, InlineHint = 4, InReg = 5, MinSize = 6, Naked = 7,
        Nest = 8, NoAlias = 9, NoBuiltin = 10, NoDuplicate = 12, NoImplicitFloat = 13,
        NoInline = 14, NonLazyBind = 15, NoRedZone = 16, NoReturn = 17, NoUnwind = 18,
        OptSize = 19, ReadNone = 20, ReadOnly = 21, Returned = 22, ReturnsTwice = 23, SignExt = 24,
        AlignStack = 25, Ssp = 26, SspReq = 27, SspStrong = 28, StructRet = 29,
        SanitizeAddress = 30, SanitizeThread = 31, SanitizeMemory = 32, UwTable = 33, ZeroExt = 34,
        Builtin = 35, Cold = 36, OptNone = 37, InAlloca = 38, NonNull = 39, JumpTable = 40,
        Dereferenceable = 41, DereferenceableOrNull = 42, Convergent = 43, SafeStack = 44,
        SwiftSelf = 46, SwiftError = 47, NoRecurse = 48, AllocSize = 51, WriteOnly = 52,
        Speculatable = 53, StrictFp = 54, SanitizeHwAddress = 55, NoCfCheck = 56,
        OptForFuzzing = 57, ShadowCallStack = 58, SpeculativeLoadHardening = 59, ImmArg = 60,
        WillReturn = 61, NoFree = 62, NoSync = 63, SanitizeMemTag = 64, Preallocated = 65,
        NoMerge = 66, NullPointerIsValid = 67, NoUndef = 68, ByRef = 69, MustProgress = 70,
        NoCallback = 71, Hot = 72, NoProfile = 73, VScaleRange = 74, SwiftAsync = 75,
        NoSanitizeCoverage = 76, ElementType = 77, DisableSanitizerInstrumentation = 78,
        NoSanitizeBounds = 79, AllocAlign = 80, AllocPtr = 81, AllocKind = 82,
        PresplitCoroutine = 83, FnRetThunkExtern = 84, SkipProfile = 85, Memory = 86,
        NoFpClass = 87, OptDebug = 88, Writable = 89, CoroOnlyDestroyWhenComplete = 90,
        DeadOnUnwind = 91, Range = 92, SanitizeNumericalStability = 93, Initializes = 94,
        HybridPatchable = 95, SanitizeRealtime = 96, SanitizeRealtimeBlocking = 97,
        CoroElideSafe = 98, NoExt = 99, NoDivergenceSource = 100, SanitizeType = 101,
        Captures = 102, DeadOnReturn = 103, SanitizeAllocToken = 104, NoCreateUndefOrPoison = 105,
    }
    RetiredAttr "the attribute" {
        NoCapture = 11, ReadNone = 20, ReadOnly = 21, ArgMemOnly = 45, InaccessibleMemOnly = 49,
        InaccessibleMemOrArgMemOnly = 50, WriteOnly = 52,
    }
    IntOp "the integer operation" {
        Add = 0, Sub = 1, Mul = 2, UDiv = 3, SDiv = 4, URem = 5, SRem = 6, Shl = 7, LShr = 8,
        AShr = 9, And = 10, Or = 11, Xor = 12,
    }
    FloatOp "the float operation" {
        Add = 0, Sub = 1, Mul = 2, Div = 4, Rem = 6,
    }
    CastOp "the cast" {
        Trunc = 0, ZExt = 1, SExt = 2, FpToUi = 3, FpToSi = 4, UiToFp = 5, SiToFp = 6, FpTrunc = 7,
        FpExt = 8, PtrToInt = 9, IntToPtr = 10, Bitcast = 11, AddrSpaceCast = 12, PtrToAddr = 13,
    }
    FloatPredicate "the predicate" {
        False = 0, Oeq = 1, Ogt = 2, Oge = 3, Olt = 4, Ole = 5, One = 6, Ord = 7, Uno = 8, Ueq = 9,
        Ugt = 10, Uge = 11, Ult = 12, Ule = 13, Une = 14, True = 15,
    }
    IntPredicate "the predicate" {
        Eq = 32, Ne = 33, Ugt = 34, Uge = 35, Ult = 36, Ule = 37, Sgt = 38, Sge = 39, Slt = 40,
        Sle = 41,
    }
    RmwOp "the atomic operation" {
        Xchg = 0, Add = 1, Sub = 2, And = 3, Nand = 4, Or = 5, Xor = 6, Max = 7, Min = 8, UMax = 9,
        UMin = 10, FAdd = 11, FSub = 12, FMax = 13, FMin = 14, UIncWrap = 15, UDecWrap = 16,
        USubCond = 17, USubSat = 18, FMaximum = 19, FMinimum = 20,
    }
    Ordering "the ordering" {
        Unordered = 1, Monotonic = 2, Acquire = 3, Release = 4, AcqRel = 5, SeqCst = 6,
    }
    RecordKind "the debug record" {
        Value = 61, Declare = 62, Assign = 63, Label = 65, DeclareValue = 66,
    }
    Linkage "the linkage" {
        External = 0, Appending = 2, Internal = 3, ExternWeak = 7, Common = 8, Private = 9,
        AvailableExternally = 12, Weak = 16, WeakOdr = 17, LinkOnce = 18, LinkOnceOdr = 19,
    }
    Visibility "the visibility" {
        Default = 0, Hidden = 1, Protected = 2,
    }
    DllStorage "the DLL storage" {
        Import = 1, Export = 2,
    }
    TlsModel "the thread-local model" {
        GeneralDynamic = 1, LocalDynamic = 2, InitialExec = 3, LocalExec = 4,
    }
    UnnamedAddr "the kind of unnamed address" {
        Everywhere = 1, InModule = 2,
    }
    SanitizerFlag "the sanitizer flag" {
        NoAddress = 0, NoHwAddress = 1, MemTag = 2, DynamicInit = 3,
    }
    ComdatSelection "the kind of comdat" {
        Any = 1, ExactMatch = 2, Largest = 3, NoDeduplicate = 4, SameSize = 5,
    }
}

/// The types whose records have no fields.
pub(crate) const PLAIN_TYPES: [(u64, Type); 5] = [
    (ty::VOID, Type::VOID),
    (ty::LABEL, Type::LABEL),
    (ty::METADATA, Type::METADATA),
    (ty::TOKEN, Type::TOKEN),
    (ty::X86_AMX, Type::X86_AMX),
];

pub(crate) const FLOAT_TYPES: [(u64, FloatFormat); 7] = [
    (ty::HALF, FloatFormat::Half),
    (ty::BFLOAT, FloatFormat::BFloat),
    (ty::FLOAT, FloatFormat::Single),
    (ty::DOUBLE, FloatFormat::Double),
    (ty::X86_FP80, FloatFormat::X87),
    (ty::FP128, FloatFormat::Quad),
    (ty::PPC_FP128, FloatFormat::DoubleDouble),
];

/// The values of `code_model`, from number 1 on.
pub(crate) const CODE_MODELS: [&str; 5] = ["tiny", "small", "kernel", "medium", "large"];

/// The number of `uwtable(sync)`.
pub(crate) const SYNC_TABLES: u64 = 1;
/// The number of a plain `uwtable`.
pub(crate) const ASYNC_TABLES: u64 = 2;

/// The flag that each bit of an operation's flags stands for, from bit 0 on.
#[inline]
fn flag_bits(op: Op) -> &'static [Flags] {
    use {CastOp::*, IntOp::*};
    const IN_BOUNDS: Flags = Flags::INBOUNDS.union(Flags::NUSW);
    #[rustfmt::skip]
    const FAST_MATH: [Flags; 8] = [
        Flags::empty(), Flags::NNAN, Flags::NINF, Flags::NSZ, Flags::ARCP, Flags::CONTRACT,
        Flags::AFN, Flags::REASSOC,
    ];
    match op {
        Op::Int(Add | Sub | Mul | Shl) | Op::Cast(Trunc) => &[Flags::NUW, Flags::NSW],
        Op::Int(UDiv | SDiv | LShr | AShr) => &[Flags::EXACT],
        Op::Int(Or) => &[Flags::DISJOINT],
        Op::Cast(ZExt | UiToFp) => &[Flags::NNEG],
        Op::ICmp(_) => &[Flags::SAMESIGN],
        Op::GetElementPtr(_) => &[IN_BOUNDS, Flags::NUSW, Flags::NUW],
        _ if op.allowed_flags() == Flags::FAST => &FAST_MATH,
        _ => &[],
    }
}

#[inline]
pub(crate) fn decode_flags(op: Op, field: u64) -> Result<Flags> {
    if field == 0 {
        return Ok(Flags::empty());
    }
    let (mut flags, mut left) = (Flags::empty(), field);
    for (bit, &flag) in flag_bits(op).iter().enumerate() {
        if field >> bit & 1 == 1 && !flag.is_empty() {
            (flags, left) = (flags | flag, left ^ 1 << bit);
        }
    }
    require!(left == 0, "the flags {left:#x} of `{}` are unknown", op.keyword());
    Ok(flags)
}

#[inline]
pub(crate) fn encode_flags(op: Op, mut flags: Flags) -> u64 {
    let mut field = 0;
    // `inbounds` takes `nusw` with it, for which releases before LLVM 19 have no bit.
    for (bit, &flag) in flag_bits(op).iter().enumerate() {
        if flags.contains(flag) && !flag.is_empty() {
            (field, flags) = (field | 1 << bit, flags - flag);
        }
    }
    field
}

/// An alignment is one more than its logarithm, and 0 stands for none.
#[inline]
pub(crate) fn decode_align(field: u64) -> Result<Option<Align>> {
    let Some(log2) = field.checked_sub(1) else { return Ok(None) };
    Align::new(1 << log2.min(63)).map(Some).ok_or_else(|| fault("an alignment is at most 2^32"))
}

#[inline]
pub(crate) fn encode_align(align: Option<Align>) -> u64 {
    align.map_or(0, |align| 1 + u64::from(align.bytes().trailing_zeros()))
}

/// What the top byte of `memory` holds in the release `major`, and the kinds of memory that have two
/// bits each, from bit 0 on.
fn memory_layout(major: u32) -> (u64, &'static [MemoryKind]) {
    use MemoryKind::*;
    match major {
        ..=20 => (0, &[Argument, Inaccessible, Other]),
        21 => (1, &[Argument, Inaccessible, Errno, Other]),
        _ => (1, &[Argument, Inaccessible, Errno, Other, Target0, Target1]),
    }
}

/// As in text, a kind of memory that the release `major` can't name gets what other memory gets.
pub(crate) fn decode_memory(field: u64, major: u32) -> Result<MemoryEffects> {
    let (version, kinds) = memory_layout(if field >> 56 == 0 { 20 } else { major.max(21) });
    require!((field ^ version << 56) >> (2 * kinds.len()) == 0, "`memory` {field:#x} is unknown");
    let uses =
        (0..).zip(kinds).map(|(at, &kind)| (kind, MemoryUse::ALL[field as usize >> (2 * at) & 3]));
    let other = uses.clone().find(|&(kind, _)| kind == MemoryKind::Other);
    let start = other.map_or(MemoryEffects::ANY, |(_, usage)| MemoryEffects::everywhere(usage));
    Ok(uses.fold(start, |effects, (kind, usage)| effects.with(kind, usage)))
}

pub(crate) fn encode_memory(effects: MemoryEffects, major: u32) -> u64 {
    let (version, kinds) = memory_layout(major);
    let uses = (0..).zip(kinds).map(|(at, &kind)| (effects.on(kind) as u64) << (2 * at));
    version << 56 | uses.sum::<u64>()
}
