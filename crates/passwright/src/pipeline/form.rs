//! Names a form of code at run time.

use std::any::TypeId;
use std::fmt;

/// Which implementation of [`passwright_core::Form`] a pass or a file is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Form {
    /// LLVM IR.
    Llvm,
    /// LLVM's machine IR for Hexagon, after register allocation.
    Mir,
    /// NVIDIA's PTX.
    Ptx,
    /// A form of your own, by its name and its type.
    Other(&'static str, TypeId),
}

impl Form {
    /// The form whose modules have the type `M`.
    pub fn of<M: passwright_core::Form>() -> Self {
        match TypeId::of::<M>() {
            #[cfg(feature = "ir")]
            id if id == TypeId::of::<passwright_ir::Module>() => Self::Llvm,
            #[cfg(feature = "hexagon")]
            id if id == TypeId::of::<passwright_hexagon::Module>() => Self::Mir,
            #[cfg(feature = "ptx")]
            id if id == TypeId::of::<passwright_ptx::Module>() => Self::Ptx,
            id => Self::Other(M::NAME, id),
        }
    }
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Llvm => "LLVM IR",
            Self::Mir => "Hexagon MIR",
            Self::Ptx => "PTX",
            Self::Other(name, _) => name,
        })
    }
}
