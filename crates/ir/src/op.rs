//! What an instruction does.

use passwright_core::{Flags, FloatOp, FloatPredicate, IntOp, IntPredicate, keywords};

use crate::{Align, CallSite, Indices, Symbol, Type};

/// An operation. Each variant lists its operands, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Op {
    /// `[left, right]`
    Int(IntOp),
    /// `[left, right]`
    Float(FloatOp),
    /// `[value]`
    FNeg,
    /// `[value]`
    Cast(CastOp),
    /// `[left, right]`
    ICmp(IntPredicate),
    /// `[left, right]`
    FCmp(FloatPredicate),
    /// `[condition, if_true, if_false]`
    Select,
    /// `[value]`
    Freeze,
    /// `[value, block, value, block, ...]`, one pair for each edge into the phi's block.
    Phi,

    /// `[]` for one object, or `[count]`
    Alloca(Alloca),
    /// `[address]`
    Load(Access),
    /// `[value, address]`
    Store(Access),
    /// `[]`
    Fence(Access),
    /// `[address, expected, new]`
    CmpXchg {
        /// The access, with the ordering of a success.
        access: Access,
        /// The ordering of a failure.
        failure: Ordering,
        /// Whether it may fail although the values are equal.
        weak: bool,
    },
    /// `[address, value]`
    AtomicRmw(RmwOp, Access),
    /// `[base, indices...]`, stepping over the given type.
    GetElementPtr(Type),

    /// `[vector, index]`
    ExtractElement,
    /// `[vector, element, index]`
    InsertElement,
    /// `[left, right]`, with the mask.
    ShuffleVector(Indices),
    /// `[aggregate]`, with the path.
    ExtractValue(Indices),
    /// `[aggregate, member]`, with the path.
    InsertValue(Indices),

    /// `[callee, arguments..., bundle operands...]`
    Call(CallSite),
    /// `[list]`
    VaArg,
    /// `[clauses...]`. A clause of array type is a filter, and any other is a catch.
    LandingPad {
        /// Whether the pad is entered even when no clause matches.
        cleanup: bool,
    },
    /// `[catchswitch, arguments...]`
    CatchPad,
    /// `[parent pad, arguments...]`
    CleanupPad,

    /// `[]` or `[value]`
    Ret,
    /// `[target]`
    Jump,
    /// `[condition, if_true, if_false]`
    Branch,
    /// `[value, default, case, target, case, target, ...]`
    Switch,
    /// `[address, targets...]`
    IndirectBr,
    /// The operands of a call, then `[normal, unwind]`.
    Invoke(CallSite),
    /// The operands of a call, then `[fallthrough, targets...]`.
    CallBr(CallSite),
    /// `[exception]`
    Resume,
    /// `[parent pad, handlers...]`, then `[unwind]` unless it unwinds to the caller.
    CatchSwitch {
        /// Whether the last operand is where it unwinds to.
        unwinds: bool,
    },
    /// `[pad, target]`
    CatchRet,
    /// `[pad]` or `[pad, unwind]`
    CleanupRet,
    /// `[]`
    Unreachable,
}

keywords! {
    /// A conversion.
    #[non_exhaustive]
    pub enum CastOp {
        Trunc = "trunc",
        ZExt = "zext",
        SExt = "sext",
        FpTrunc = "fptrunc",
        FpExt = "fpext",
        FpToUi = "fptoui",
        FpToSi = "fptosi",
        UiToFp = "uitofp",
        SiToFp = "sitofp",
        PtrToInt = "ptrtoint",
        PtrToAddr = "ptrtoaddr",
        IntToPtr = "inttoptr",
        Bitcast = "bitcast",
        AddrSpaceCast = "addrspacecast",
    }
}

keywords! {
    /// The ordering of an atomic access.
    #[non_exhaustive]
    pub enum Ordering {
        Unordered = "unordered",
        Monotonic = "monotonic",
        Acquire = "acquire",
        Release = "release",
        AcqRel = "acq_rel",
        SeqCst = "seq_cst",
    }
}

keywords! {
    /// The operation of an `atomicrmw`.
    #[non_exhaustive]
    pub enum RmwOp {
        Xchg = "xchg",
        Add = "add",
        Sub = "sub",
        And = "and",
        Nand = "nand",
        Or = "or",
        Xor = "xor",
        Max = "max",
        Min = "min",
        UMax = "umax",
        UMin = "umin",
        UIncWrap = "uinc_wrap",
        UDecWrap = "udec_wrap",
        USubCond = "usub_cond",
        USubSat = "usub_sat",
        FAdd = "fadd",
        FSub = "fsub",
        FMax = "fmax",
        FMin = "fmin",
        FMaximum = "fmaximum",
        FMinimum = "fminimum",
    }
}

impl RmwOp {
    /// Whether the operands are floats.
    pub fn is_float(self) -> bool {
        self >= Self::FAdd
    }
}

/// How memory is accessed. The default is a plain access with its type's own alignment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Access {
    /// The stated alignment. [`Function::memory_access`](crate::Function::memory_access) also
    /// knows the implied one.
    pub align: Option<Align>,
    /// `volatile`
    pub volatile: bool,
    /// The ordering, if the access is atomic.
    pub ordering: Option<Ordering>,
    /// The threads that an atomic access synchronises with.
    pub scope: SyncScope,
}

impl Access {
    /// A plain access.
    pub fn aligned(align: Align) -> Self {
        Self { align: Some(align), ..Self::default() }
    }

    /// The same access with this alignment, or with none stated.
    #[must_use]
    pub fn with_align(self, align: Option<Align>) -> Self {
        Self { align, ..self }
    }

    /// The same access, volatile or not.
    #[must_use]
    #[inline]
    pub fn with_volatile(self, volatile: bool) -> Self {
        Self { volatile, ..self }
    }

    /// The same access, atomic with this ordering, or not atomic.
    #[must_use]
    pub fn with_ordering(self, ordering: Option<Ordering>) -> Self {
        Self { ordering, ..self }
    }

    /// Whether the access is neither volatile nor atomic.
    #[inline]
    pub fn is_simple(self) -> bool {
        !self.volatile && self.ordering.is_none()
    }

    /// Whether the access is volatile, or constrains the order of other accesses.
    #[inline]
    pub fn is_ordered(self) -> bool {
        self.volatile || self.ordering > Some(Ordering::Unordered)
    }
}

/// A `syncscope`. The default is the whole system.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SyncScope(cranelift_entity::packed_option::PackedOption<Symbol>);

impl SyncScope {
    /// The scope called `name`.
    pub fn named(name: Symbol) -> Self {
        Self(name.into())
    }

    /// The name, unless this is the whole system.
    pub fn name(self) -> Option<Symbol> {
        self.0.expand()
    }
}

/// A stack allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Alloca {
    /// The type of one object.
    pub ty: Type,
    /// The stated alignment. Without one, the type's preferred alignment holds.
    pub align: Option<Align>,
    /// `inalloca`
    pub in_alloca: bool,
    /// `swifterror`
    pub swift_error: bool,
}

impl Alloca {
    /// An ordinary slot.
    #[inline]
    pub fn new(ty: Type, align: Option<Align>) -> Self {
        Self { ty, align, in_alloca: false, swift_error: false }
    }
}

impl Op {
    /// Whether this ends a block.
    #[inline]
    pub fn is_terminator(self) -> bool {
        use Op::*;
        matches!(
            self,
            Ret | Jump
                | Branch
                | Switch
                | IndirectBr
                | Invoke(_)
                | CallBr(_)
                | Resume
                | CatchSwitch { .. }
                | CatchRet
                | CleanupRet
                | Unreachable
        )
    }

    /// Whether this starts a block that only unwinding can enter.
    #[inline]
    pub fn is_exception_pad(self) -> bool {
        matches!(
            self,
            Self::LandingPad { .. } | Self::CatchPad | Self::CleanupPad | Self::CatchSwitch { .. }
        )
    }

    /// The description of a `call`, `invoke` or `callbr`.
    #[inline]
    pub fn call_site(self) -> Option<CallSite> {
        match self {
            Self::Call(site) | Self::Invoke(site) | Self::CallBr(site) => Some(site),
            _ => None,
        }
    }

    /// The flags that this operation can carry. Fast-math flags also need floating-point operands.
    #[inline]
    pub fn allowed_flags(self) -> Flags {
        use {CastOp::*, IntOp::*};
        match self {
            Self::Int(Add | Sub | Mul | Shl) | Self::Cast(Trunc) => Flags::NUW | Flags::NSW,
            Self::Int(UDiv | SDiv | LShr | AShr) => Flags::EXACT,
            Self::Int(Or) => Flags::DISJOINT,
            Self::Cast(ZExt | UiToFp) => Flags::NNEG,
            Self::ICmp(_) => Flags::SAMESIGN,
            Self::GetElementPtr(_) => Flags::INBOUNDS | Flags::NUSW | Flags::NUW,
            Self::Float(_) | Self::FNeg | Self::FCmp(_) | Self::Cast(FpTrunc | FpExt) => {
                Flags::FAST
            }
            Self::Select | Self::Phi | Self::Call(_) => Flags::FAST,
            _ => Flags::empty(),
        }
    }

    /// The opcode, as LLVM spells it.
    #[inline]
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Int(op) => op.keyword(),
            Self::Float(op) => op.keyword(),
            Self::Cast(op) => op.keyword(),
            Self::FNeg => "fneg",
            Self::ICmp(_) => "icmp",
            Self::FCmp(_) => "fcmp",
            Self::Select => "select",
            Self::Freeze => "freeze",
            Self::Phi => "phi",
            Self::Alloca(_) => "alloca",
            Self::Load(_) => "load",
            Self::Store(_) => "store",
            Self::Fence(_) => "fence",
            Self::CmpXchg { .. } => "cmpxchg",
            Self::AtomicRmw(..) => "atomicrmw",
            Self::GetElementPtr(_) => "getelementptr",
            Self::ExtractElement => "extractelement",
            Self::InsertElement => "insertelement",
            Self::ShuffleVector(_) => "shufflevector",
            Self::ExtractValue(_) => "extractvalue",
            Self::InsertValue(_) => "insertvalue",
            Self::Call(_) => "call",
            Self::VaArg => "va_arg",
            Self::LandingPad { .. } => "landingpad",
            Self::CatchPad => "catchpad",
            Self::CleanupPad => "cleanuppad",
            Self::Ret => "ret",
            Self::Jump | Self::Branch => "br",
            Self::Switch => "switch",
            Self::IndirectBr => "indirectbr",
            Self::Invoke(_) => "invoke",
            Self::CallBr(_) => "callbr",
            Self::Resume => "resume",
            Self::CatchSwitch { .. } => "catchswitch",
            Self::CatchRet => "catchret",
            Self::CleanupRet => "cleanupret",
            Self::Unreachable => "unreachable",
        }
    }
}

/// How each flag is spelled, in the order of printing. A word whose flags an earlier word covers is
/// left out.
pub const FLAG_KEYWORDS: &[(&str, Flags)] = &[
    ("inbounds", Flags::INBOUNDS.union(Flags::NUSW)),
    ("nusw", Flags::NUSW),
    ("nuw", Flags::NUW),
    ("nsw", Flags::NSW),
    ("exact", Flags::EXACT),
    ("disjoint", Flags::DISJOINT),
    ("nneg", Flags::NNEG),
    ("samesign", Flags::SAMESIGN),
    ("fast", Flags::FAST),
    ("reassoc", Flags::REASSOC),
    ("nnan", Flags::NNAN),
    ("ninf", Flags::NINF),
    ("nsz", Flags::NSZ),
    ("arcp", Flags::ARCP),
    ("contract", Flags::CONTRACT),
    ("afn", Flags::AFN),
];
