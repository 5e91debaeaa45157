//! Why an access was left as it is.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("the access is volatile or atomic")]
    NotSimple,
    #[error(
        "the vector is scalable; a fixed width comes from `-mllvm -scalable-vectorization=off`"
    )]
    Scalable,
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
    #[error("the narrow accesses can't be joined, as {0}")]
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
    #[error("the planned shuffles failed their own check, which is a bug in passwright")]
    FailedCheck,
}
