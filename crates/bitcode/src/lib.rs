//! Reads the bitcode of LLVM 14 to 22 and of rustc, and writes bitcode for LLVM 15 to 22.
//!
//! ```
//! let mut module = passwright_ir::Module::new();
//! let seven = module.context().int(passwright_ir::Type::I8, 7);
//! let variable = passwright_ir::GlobalData::variable(passwright_ir::Type::I8, Some(seven));
//! module.context_mut().add_global("g", variable);
//!
//! let bytes = passwright_bitcode::write(&module).unwrap();
//! let module = passwright_bitcode::read(&bytes).unwrap();
//! passwright_ir::verify(&module).unwrap();
//! assert_eq!(module.to_string(), "@g = global i8 7\n");
//! ```
//!
//! There are three layers. `bitstream` knows blocks, records and abbreviations, and nothing of the
//! IR. `format` holds the tables that say what the numbers mean. `read` and `write` both work from
//! those tables, and run on rayon's current pool.
//!
//! The container is that of LLVM's "Bitcode File Format". The layout of each record is what
//! `llvm-bcanalyzer --dump` shows for the output of each release.

mod bitstream;
mod fault;
mod format;
mod read;
mod write;

pub use read::{Bitcode, Bodies, has_summary, read, read_outline};
pub use write::{Encoded, write, write_with};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
