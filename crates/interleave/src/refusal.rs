//! Why an access was left as it is.

use crate::chain::Cycles;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("the access is volatile or atomic")]
    NotSimple,
    #[error("the load's lanes are not taken as 2 to 8 fields")]
    NoFields,
    #[error("a user of the load takes no single field of it")]
    OtherUser,
    #[error("the lanes that are stored are no interleaving of 2 to 8 fields")]
    NotInterleaved,
    #[error("the interleaved vector has another user")]
    SharedValue,
    #[error("a field that is used ends past the load")]
    PastTheEnd,
    #[error("the narrow accesses leave gaps, which a wide one would touch")]
    Gaps,
    #[error("the accesses can't be joined, as {0}")]
    Separated(String),
    #[error(
        "there is no lowering for this target; name an AArch64, ARM, RISC-V or x86 one with `--target`"
    )]
    NoTarget,
    #[error("the function can't use {unit}; compile with `{flag}`")]
    NoVectorUnit { unit: &'static str, flag: &'static str },
    #[error("RISC-V's segment intrinsics came with LLVM 21; `--llvm-version` can choose that")]
    OldLlvm,
    #[error("the function's attributes rule out new vector instructions")]
    VectorsForbidden,
    #[error("the elements are not 8, 16, 32 or 64 bits wide")]
    ElementWidth,
    #[error("a field of {0} bits doesn't divide into the target's registers")]
    FieldWidth(u32),
    #[error("the pointer is not as wide as the target's addresses")]
    AddressSpace,
    #[error("the address or the elements are non-integral pointers")]
    NonIntegral,
    #[error("the elements are pointers that have another width in the target's registers")]
    NarrowPointers,
    #[error("the target needs the elements to be aligned")]
    Misaligned,
    #[error("no method of ours is known to beat llc's own code for this shape")]
    NoGain,
    #[error("the fields are only stored again, and llc merges the two shuffles")]
    OnlyPermuted,
    #[error("llc merges the shuffles into the conversions of the fields")]
    Converted,
    #[error(
        "wider elements would spread poison between a field's lanes, as the load is not `!noundef`"
    )]
    SpreadsPoison,
    #[error("the mask may differ between the fields of a record")]
    MaskSplitsRecords,
    #[error("the vector length may end inside a record")]
    LengthSplitsRecords,
    #[error("the target's load can't keep the values of the lanes that it skips")]
    Filler,
    #[error("the target has no one instruction for such a masked or scalable group")]
    NoSegments,
    #[error("our best plan for its chain takes about {ours} cycles, and llc's code about {theirs}")]
    NoFaster { ours: Cycles, theirs: Cycles },
    #[error("its chain has an input or a divisor that we can't plan for")]
    UnknownInput,
    #[error("its chain is too large to plan")]
    TooLarge,
    #[error("its chain needs lanes of more than 32 bits")]
    TooWide,
    #[error("its chain stores an odd number of elements")]
    OddLength,
    #[error("the planned shuffles failed their own check, which is a bug in passwright")]
    FailedCheck,
}
