//! Reads LLVM IR text: what clang 22 and rustc print, and older text with typed pointers.
//!
//! ```
//! let module = passwright_llvm::read(b"
//!     define i32 @first(i32* %p) {
//!       %x = load i32, i32* %p
//!       ret i32 %x
//!     }").unwrap();
//! passwright_ir::verify(&module).unwrap();
//! assert!(module.to_string().contains("%x = load i32, ptr %p"));
//! ```
//!
//! The text is first cut into top-level items. Their names are registered, and then functions,
//! variables and metadata are parsed in parallel, on rayon's current pool.

mod attributes;
mod body;
mod constants;
mod expressions;
mod fields;
mod globals;
mod lexer;
pub mod limits;
mod metadata;
mod module;
mod names;
mod old_intrinsics;
mod origin;
mod outline;
mod parser;
mod recent;
mod scan;
mod split;
mod summary;
mod type_definitions;
mod types;

pub use module::{LlvmText, read};
pub use outline::{Bodies, read_outline};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
