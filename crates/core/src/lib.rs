//! What every form of code shares: targets, arithmetic, diagnostics, remarks, and the traits
//! [`Form`], [`Pass`] and [`ModulePass`].
//!
//! ```
//! use passwright_core::{Changed, Pass, Position, Remarks};
//!
//! // Any function of this shape is a pass.
//! fn drop_zeros(list: &mut Vec<u8>, _: &(), remarks: &mut Remarks) -> Changed {
//!     let before = list.len();
//!     list.retain(|&item| item != 0);
//!     if list.len() == before {
//!         remarks.missed(Position::UNKNOWN, "the list holds no zero");
//!     }
//!     Changed::from(list.len() < before)
//! }
//!
//! let mut remarks = Remarks::enabled();
//! assert_eq!(drop_zeros.run(&mut vec![1, 2], &(), &mut remarks), Changed::No);
//! assert_eq!(remarks.take()[0].message, "the list holds no zero");
//! ```

mod diagnostic;
mod float;
mod foreign;
mod form;
mod int;
mod keywords;
#[cfg(feature = "demangle")]
pub mod names;
mod ops;
mod pass;
mod remark;
mod suggest;
mod target;
pub mod word;

pub use diagnostic::{Diagnostic, DiagnosticKind, LineColumn, LineIndex, Position};
pub use float::{Float, FloatFormat, Rounding};
pub use foreign::name_foreign_file;
pub use form::{Form, Reader};
pub use int::Int;
pub use ops::{Flags, FloatOp, FloatPredicate, IntOp, IntPredicate, NoValue};
pub use pass::{
    Changed, FunctionOutcome, ModulePass, Pass, PassSettings, gather, panic_message,
    run_with_remarks,
};
pub use remark::{Remark, RemarkKind, Remarks};
pub use suggest::closest;
pub use target::{AddressSpace, Arch, Target};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
