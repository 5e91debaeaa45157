//! The release that first had each thing that LLVM 15 lacks, as found by giving it to the `llvm-as`
//! of each release.

use passwright_core::Flags;

use crate::{Attr, CallingConvention, CastOp, Field, NodeKind, Op, RecordKind, RmwOp};

/// When something came to LLVM, and whether a module means the same without it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Since {
    pub major: u32,
    pub is_hint: bool,
}

pub(super) const ALWAYS: Since = needs(0);

pub(super) const fn needs(major: u32) -> Since {
    Since { major, is_hint: false }
}

pub(super) const fn hint(major: u32) -> Since {
    Since { major, is_hint: true }
}

/// The first release that reads `splat (...)`.
pub(super) const SPLATS: u32 = 18;
/// The first release that has `#dbg_value` and its kin in place of calls.
pub(super) const DEBUG_RECORDS: u32 = 19;
/// The first release whose `inrange` has byte offsets.
pub(super) const INRANGE_OFFSETS: u32 = 19;

pub(super) fn attribute(kind: Attr) -> Since {
    use Attr::*;
    match kind {
        Memory => hint(16),
        SkipProfile => needs(16),
        NoFpClass => hint(17),
        CoroOnlyDestroyWhenComplete | DeadOnUnwind | Writable => hint(18),
        OptDebug => needs(18),
        Initializes | Range => hint(19),
        HybridPatchable | SanitizeNumericalStability => needs(19),
        CoroElideSafe | NoDivergenceSource | NoExt => hint(20),
        SanitizeRealtime | SanitizeRealtimeBlocking | SanitizeType => needs(20),
        Captures | DeadOnReturn => hint(21),
        NoCreateUndefOrPoison => hint(22),
        SanitizeAllocToken => needs(22),
        _ => ALWAYS,
    }
}

/// The flags that `op` has gained, and when. Every flag is a hint.
pub(super) fn flags(op: Op, is_struct: impl Fn() -> bool) -> (Flags, u32) {
    match op {
        Op::Int(_) => (Flags::DISJOINT, 18),
        Op::Cast(CastOp::ZExt) => (Flags::NNEG, 18),
        Op::Cast(CastOp::UiToFp | CastOp::Trunc) => (Flags::all(), 19),
        Op::GetElementPtr(_) => (Flags::NUW | Flags::NUSW, 19),
        Op::ICmp(_) | Op::Cast(CastOp::FpTrunc | CastOp::FpExt) => (Flags::all(), 20),
        Op::Call(_) | Op::Select | Op::Phi if is_struct() => (Flags::FAST, 20),
        _ => (Flags::empty(), 0),
    }
}

/// The keyword of `op` that is new, if any is.
pub(super) fn operation(op: Op) -> Option<(&'static str, Since)> {
    use RmwOp::*;
    match op {
        Op::AtomicRmw(op @ (UIncWrap | UDecWrap), _) => Some((op.keyword(), needs(16))),
        Op::AtomicRmw(op @ (USubCond | USubSat), _) => Some((op.keyword(), needs(20))),
        Op::AtomicRmw(op @ (FMaximum | FMinimum), _) => Some((op.keyword(), needs(21))),
        Op::Cast(CastOp::PtrToAddr) => Some((op.keyword(), needs(22))),
        _ => None,
    }
}

pub(super) fn convention(convention: CallingConvention) -> Since {
    match convention.0 {
        102 | 103 => needs(16),
        104 | 105 => needs(17),
        106 | 107 => needs(18),
        21 | 108..=111 => needs(19),
        112..=123 => needs(21),
        124..=127 => needs(22),
        _ => ALWAYS,
    }
}

pub(super) fn record(kind: RecordKind) -> Since {
    match kind {
        RecordKind::Assign => needs(16),
        RecordKind::DeclareValue => needs(22),
        _ => ALWAYS,
    }
}

pub(super) fn node(kind: NodeKind) -> Since {
    match kind {
        // Nothing refers to one once the records that need it are gone.
        NodeKind::AssignId => hint(16),
        NodeKind::FixedPointType | NodeKind::SubrangeType => needs(21),
        _ => ALWAYS,
    }
}

#[inline]
pub(super) fn field(kind: NodeKind, field: Field) -> Since {
    use Field::*;
    match field {
        PtrAuthKey
        | PtrAuthIsAddressDiscriminated
        | PtrAuthExtraDiscriminator
        | PtrAuthIsaPointer
        | PtrAuthAuthenticatesNullValues => needs(19),
        NumExtraInhabitants | Specification => needs(20),
        AtomGroup | AtomRank | KeyInstructions | CoroSuspendIdx | IsArtificial => hint(21),
        Column if kind == NodeKind::Label => hint(21),
        EnumKind => hint(21),
        BitStride => needs(21),
        DataSize => hint(22),
        SourceLanguageName | SourceLanguageVersion => needs(22),
        _ => ALWAYS,
    }
}

impl Field {
    /// The major number of the first release of LLVM that has this field in a node of `kind`, or 0
    /// if it is older than any that we write for.
    #[inline]
    pub fn first_release(self, kind: NodeKind) -> u32 {
        field(kind, self).major
    }
}

/// The first release whose verifier allows the operation `word` in a `DIExpression`.
#[inline]
pub(super) fn dwarf_operation(word: &[u8]) -> u32 {
    match word.strip_prefix(b"DW_OP_").unwrap_or_default() {
        b"eq" | b"ne" | b"lt" | b"le" | b"gt" | b"ge" | b"LLVM_user" => 17,
        b"LLVM_extract_bits_sext" | b"LLVM_extract_bits_zext" => 19,
        b"GNU_implicit_pointer" => 21,
        b"abs" | b"neg" | b"rot" => 22,
        _ => 0,
    }
}

/// Other words in debug information.
#[rustfmt::skip]
pub(super) const WORDS: &[(u32, &str)] = &[
    (16, "DW_TAG_LLVM_ptrauth_type DW_LANG_Kotlin DW_LANG_Zig DW_LANG_Crystal DW_LANG_C17 \
          DW_LANG_C_plus_plus_17 DW_LANG_C_plus_plus_20 DW_LANG_Fortran18 DW_LANG_Ada2005 DW_LANG_Ada2012"),
    (17, "DW_LANG_Mojo"),
    (18, "DW_CC_LLVM_M68kRTD"),
    (19, "DW_CC_LLVM_PreserveNone DW_CC_LLVM_RISCVVectorCall DW_CC_LLVM_SwiftTail DW_LANG_HIP \
          DW_LANG_Assembly DW_LANG_C_sharp DW_LANG_GLSL DW_LANG_GLSL_ES DW_LANG_HLSL DW_LANG_OpenCL_CPP \
          DW_LANG_CPP_for_OpenCL DW_LANG_SYCL DW_LANG_Ruby DW_LANG_Move DW_LANG_Hylo"),
    (20, "DW_LANG_Metal"),
    (21, "DW_CC_LLVM_RISCVVLSCall"),
];

/// Intrinsics, without `llvm.` and their types. Of a target's own, only those that our passes call
/// are here.
#[rustfmt::skip]
const INTRINSICS: &[(u32, &str)] = &[
    (16, "threadlocal.address get.rounding vp.abs vp.bitreverse vp.bswap vp.ceil vp.copysign vp.ctlz \
          vp.ctpop vp.cttz vp.fabs vp.floor vp.fmuladd vp.fshl vp.fshr vp.maxnum vp.minnum vp.nearbyint \
          vp.rint vp.round vp.roundeven vp.roundtozero vp.smax vp.smin vp.sqrt vp.umax vp.umin"),
    (17, "ldexp frexp vector.reduce.fmaximum vector.reduce.fminimum callbr.landingpad get.fpenv set.fpenv \
          reset.fpenv instrprof.timestamp type.checked.load.relative experimental.constrained.ldexp \
          experimental.convergence experimental.get.vector.length experimental.vector.interleave2 \
          experimental.vector.deinterleave2"),
    (18, "exp10 coro.end.results experimental.cttz.elts experimental.vp.reverse get.fpmode set.fpmode \
          reset.fpmode instrprof.mcdc preserve.static.offset vp.is.fpclass vp.maximum vp.minimum \
          stacksave.p0 stacksave.p5 stackrestore.p0 stackrestore.p5"),
    (19, "scmp ucmp tan asin acos atan sinh cosh tanh vector.reverse vector.splice vector.interleave2 \
          vector.deinterleave2 allow.runtime.check allow.ubsan.check coro.await.suspend readsteadycounter \
          instrprof.callsite experimental.constrained.tan experimental.constrained.asin \
          experimental.constrained.acos experimental.constrained.atan experimental.constrained.sinh \
          experimental.constrained.cosh experimental.constrained.tanh experimental.vector.compress \
          experimental.vector.histogram experimental.vector.partial experimental.vp.splat vp.cttz.elts \
          vp.lrint vp.llrint vp.reduce.fmaximum vp.reduce.fminimum vp.sadd vp.ssub vp.uadd vp.usub \
          va_start.p0 va_end.p0 va_copy.p0"),
    (20, "minimumnum maximumnum atan2 stepvector sincos fake.use coro.begin.custom \
          experimental.constrained.atan2 experimental.memset.pattern experimental.vector.match \
          experimental.vector.extract.last.active"),
    (21, "modf sincospi thread.pointer.p0 vector.interleave3 vector.interleave4 vector.interleave5 \
          vector.interleave6 vector.interleave7 vector.interleave8 vector.deinterleave3 vector.deinterleave4 \
          vector.deinterleave5 vector.deinterleave6 vector.deinterleave7 vector.deinterleave8 \
          riscv.seg2.load.mask riscv.seg3.load.mask riscv.seg4.load.mask riscv.seg5.load.mask \
          riscv.seg6.load.mask riscv.seg7.load.mask riscv.seg8.load.mask riscv.seg2.store.mask \
          riscv.seg3.store.mask riscv.seg4.store.mask riscv.seg5.store.mask riscv.seg6.store.mask \
          riscv.seg7.store.mask riscv.seg8.store.mask"),
    (22, "clmul alloc.token.id allow.sanitize coro.is_in_ramp loop.dependence protected.field.ptr reloc.none \
          stackaddress vector.partial.reduce vector.splice.left vector.splice.right vp.load.ff"),
];

/// What follows `stem` in `name`, if that is nothing or starts with a dot.
pub(super) fn after_stem<'a>(name: &'a [u8], stem: &str) -> Option<&'a [u8]> {
    name.strip_prefix(stem.as_bytes()).filter(|rest| matches!(rest, [] | [b'.', ..]))
}

/// `name` is without `llvm.`.
pub(super) fn intrinsic_name(name: &[u8]) -> Since {
    let lists = |stems: &str| stems.split(' ').any(|stem| after_stem(name, stem).is_some());
    INTRINSICS.iter().rfind(|(_, stems)| lists(stems)).map_or(ALWAYS, |&(major, _)| needs(major))
}
