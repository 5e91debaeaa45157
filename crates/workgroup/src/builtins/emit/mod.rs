//! A small language in which the tables write builtins: values with operators, that emit IR.
//!
//! Nothing here panics on operands of the wrong type, since a module may declare a builtin with any
//! signature. A mismatch is noted, and the call is refused when its expansion ends.

mod code;
mod ty;
mod value;

pub(super) use code::Code;
pub(super) use ty::{BOOL, F16, F32, F64, I8, I16, I32, I64, Kind, Ty, U8, U16, U32, U64};
pub(super) use value::Val;
