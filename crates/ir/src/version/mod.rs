//! The release of LLVM that a module is for.
//!
//! In memory, every module has the form of the latest release: the readers upgrade what is older.
//! The module's version only decides what is written. Against an older version, each thing in the
//! module is one of these:
//!
//! | It is | Example | What happens |
//! |---|---|---|
//! | spelled differently | `captures(none)`, a debug record | It is written in the older way. |
//! | a hint | `nneg`, `range`, `atomGroup` | It is left out, which is always correct. |
//! | an intrinsic with an older form | `llvm.lifetime.start` | [`Module::fit_to_version`] rewrites it. |
//! | an operation in a variable's location | `DW_OP_eq` | [`Module::fit_to_version`] gives up the location. |
//! | anything else | `ptrtoaddr`, `llvm.scmp` | It is an error. |
//!
//! [`Module::fit_to_version`]: crate::Module::fit_to_version

mod evidence;
mod intrinsics;
mod locations;
mod since;
mod spelling;
mod survey;

use std::fmt;
use std::str::FromStr;

pub use evidence::VersionEvidence;
pub use spelling::{RetiredAttr, SpelledAttribute, present_word};

use crate::Context;

/// A major release of LLVM that we can write for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LlvmVersion(u32);

impl LlvmVersion {
    /// LLVM 15, the first with opaque pointers by default.
    pub const OLDEST: Self = Self(15);
    /// LLVM 22.
    pub const LATEST: Self = Self(22);

    /// The release with this major number, if it is from [`Self::OLDEST`] to [`Self::LATEST`].
    pub fn new(major: u32) -> Option<Self> {
        (Self::OLDEST.0..=Self::LATEST.0).contains(&major).then_some(Self(major))
    }

    /// The major number.
    #[inline]
    pub const fn major(self) -> u32 {
        self.0
    }
}

impl Default for LlvmVersion {
    fn default() -> Self {
        Self::LATEST
    }
}

impl fmt::Display for LlvmVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for LlvmVersion {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse().ok().and_then(Self::new).ok_or_else(|| {
            format!("give a major version of LLVM, from {} to {}", Self::OLDEST, Self::LATEST)
        })
    }
}

impl Context {
    /// The release of LLVM that the module is written for. A reader sets it to the one that wrote
    /// the input. A pass must not add an instruction or an intrinsic that this release lacks.
    #[inline]
    pub fn llvm_version(&self) -> LlvmVersion {
        self.llvm_version
    }

    /// Sets the release of LLVM that the module is written for. Call
    /// [`fit_to_version`](crate::Module::fit_to_version) before writing it.
    pub fn set_llvm_version(&mut self, version: LlvmVersion) {
        self.llvm_version = version;
    }
}
