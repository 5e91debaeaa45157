//! What the tuner asks of an assembler, and how that can fail.

/// Compiles PTX, on several threads at once. [`Ptxas`](super::Ptxas) is the real one.
pub trait Assembler: Sync {
    /// The architecture that it compiles for, such as `sm_80`.
    fn architecture(&self) -> &str;

    /// What it makes of the module `ptx`.
    fn assemble(&self, ptx: &str) -> Result<Assembly, Error>;
}

/// What an [`Assembler`] made of a module.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Assembly {
    /// The symbol and the usage of each kernel that it compiled.
    pub kernels: Vec<(String, Usage)>,
    /// If a linker has yet to join the code with that of other files, as after `ptxas -c`: the
    /// most registers of a device function. A kernel's usage then leaves out its callees'.
    pub unlinked_registers: Option<u32>,
}

impl Assembly {
    /// The usage of the kernel with this symbol.
    pub fn usage(&self, kernel: &str) -> Option<Usage> {
        self.kernels.iter().find(|(name, _)| name == kernel).map(|&(_, usage)| usage)
    }
}

/// What a compiled kernel uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// For each thread.
    pub registers: u32,
    /// The bytes of spill stores and spill loads together.
    pub spill_bytes: u32,
    /// The stack frame, with those of its callees.
    pub stack_bytes: u32,
    /// Static shared memory, with what spills take of it.
    pub shared_bytes: u32,
    /// The numbered barriers of a block.
    pub barriers: u32,
    /// SASS instructions, without NOPs.
    pub instructions: u32,
}

/// Why a module could not be tuned.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The occupancy table has no row for this architecture.
    #[error("the limits of the architecture `{0}` are not known")]
    UnknownArchitecture(String),
    /// The assembler refused the PTX, with this message. The tuner drops a variant that it refuses.
    #[error("`ptxas` failed: {0}")]
    Refused(String),
    /// The assembler succeeded, but this is wrong with its report or its binary.
    #[error("can't read what `ptxas` made: {0}")]
    Unreadable(String),
    /// The assembler could not be run.
    #[error("can't run `{}`: {source}", program.display())]
    Io {
        /// Its path.
        program: std::path::PathBuf,
        /// What the system said.
        source: std::io::Error,
    },
}
