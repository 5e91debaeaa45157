//! Target-independent passes on SSA form.
//!
//! Each pass is a function that rewrites one valid [`Function`](passwright_ir::Function) and only
//! reads its module, so functions can be optimised in parallel. The passes don't look at `optnone`:
//! which functions to skip is the caller's choice.
//!
//! ```
//! use passwright_core::Remarks;
//! use passwright_ir::{Builder, Module, Type};
//! use passwright_scalar::{promote_allocas, propagate_constants};
//!
//! let mut module = Module::new();
//! let (function, cx) = module.add_function("answer", Type::I32, &[]).unwrap();
//! let mut build = Builder::in_new_block(function, cx);
//! let slot = build.alloca(Type::I32);
//! build.store(cx.int(Type::I32, 6), slot);
//! let six = build.load(Type::I32, slot);
//! let product = build.mul(six, cx.int(Type::I32, 7));
//! build.ret(product);
//!
//! promote_allocas(function, cx, &mut Remarks::default());
//! propagate_constants(function, cx, &mut Remarks::default());
//! assert!(function.display(cx).contains("{\n  ret i32 42\n}"));
//! ```

mod adce;
mod facts;
mod fold;
mod inline;
mod interval;
mod loop_ids;
mod marks;
mod mem2reg;
mod osr;
mod reach;
mod sccp;
mod simplifycfg;
#[cfg(feature = "testgen")]
pub mod testgen;

pub use adce::eliminate_dead_code;
pub use inline::{Inliner, inline_callees};
pub use mem2reg::promote_allocas;
pub use osr::{StrengthReduction, reduce_strength};
pub use sccp::propagate_constants;
pub use simplifycfg::simplify_cfg;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
