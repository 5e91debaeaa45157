//! Reads and prints the PTX of nvcc, Triton and LLVM, and lowers its register pressure.
//!
//! ```
//! use passwright_ptx::ConstProp;
//!
//! let mut module = passwright_ptx::read(b"
//!     .version 8.0
//!     .target sm_80
//!     .shared .b32 tile[64];
//!     .entry k() {
//!         .reg .b32 %r<2>;
//!         mov.u32 %r0, tile;
//!         mov.u32 %r1, 7;
//!         st.shared.u32 [%r0+4], %r1;
//!     }
//! ")?;
//! module.run(&ConstProp::default());
//! assert!(module.to_string().contains("st.shared.u32 [tile+4], 7;"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Run our passes | [`ConstProp`], [`Specialize`], [`Remat`] |
//! | Read instructions | [`Function::instructions`], and the types of [`isa`] and [`operand`] |
//! | Change them | [`Edits`]. A function with the signature of `Pass::run` is a pass. |
//! | Find blocks, definitions, aliases, uniformity, liveness and pressure | [`Analysis`] |
//! | Choose among variants by what `ptxas` makes of them | The feature and the module `tune` |
//! | Run a kernel, or compare two versions of one | The feature and the module `semantics` |
//! | Generate kernels to test a pass on | The feature and the module `testgen` |

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

mod analysis;
mod arith;
mod const_prop;
mod edit;
mod form;
mod function;
mod instruction;
pub mod isa;
mod module;
pub mod operand;
mod print;
mod read;
mod remat;
#[cfg(feature = "semantics")]
pub mod semantics;
mod specialize;
#[cfg(feature = "testgen")]
pub mod testgen;
#[cfg(feature = "tune")]
pub mod tune;
mod variable;
mod verify;

pub use analysis::{Access, Analysis, LiveRegisters, LiveValue, Liveness, Peak, Uniformity};
pub use const_prop::ConstProp;
pub use edit::Edits;
pub use form::PtxText;
pub use function::Function;
pub use instruction::Instruction;
pub use module::{Context, Module};
pub use passwright_core::{Changed, Pass, Remarks};
pub use read::read;
pub use remat::Remat;
pub use specialize::Specialize;
