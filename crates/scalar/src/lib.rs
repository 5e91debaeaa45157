//! Target-independent passes on SSA form.
//!
//! Each pass is a function that rewrites one valid [`Function`](passwright_ir::Function) and only
//! reads its module, so functions can be optimised in parallel. The passes don't look at `optnone`:
//! which functions to skip is the caller's choice. [`Optimiser`] runs them all on a module.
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
mod bytes;
mod dse;
mod duplicate;
mod facts;
mod fold;
mod function_attrs;
mod globaldce;
mod gvn;
mod inline;
mod instsimplify;
mod interval;
mod jump_threading;
mod licm;
mod loop_ids;
mod loops;
mod marks;
mod mem2reg;
mod memory;
mod optimiser;
mod osr;
mod place;
mod reach;
mod references;
mod sccp;
mod simplifycfg;
mod sroa;
mod tail_calls;
#[cfg(feature = "testgen")]
pub mod testgen;
mod waves;

pub use adce::eliminate_dead_code;
pub use dse::eliminate_dead_stores;
pub use function_attrs::infer_attributes;
pub use globaldce::remove_dead_globals;
pub use gvn::number_values;
pub use inline::{Inliner, inline_callees};
pub use instsimplify::simplify_instructions;
pub use jump_threading::thread_jumps;
pub use licm::hoist_invariants;
pub use loops::{
    replace_loop_idioms, rotate_loops, simplify_loops, simplify_variables, unroll_loops,
};
pub use mem2reg::promote_allocas;
pub use optimiser::Optimiser;
pub use osr::{StrengthReduction, reduce_strength};
pub use sccp::propagate_constants;
pub use simplifycfg::simplify_cfg;
pub use sroa::split_allocas;
pub use tail_calls::eliminate_tail_calls;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
