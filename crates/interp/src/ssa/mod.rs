//! The SSA front end.
//!
//! A function is [`decode`]d once into [`code`] that names registers. The [`machine`] runs that
//! code, with the arithmetic of [`value`], and asks an environment for all else. Those of programs
//! and launches are in [`mod@env`], and that of a check belongs to the checker.

pub(crate) mod code;
pub(crate) mod decode;
pub(crate) mod env;
pub(crate) mod machine;
pub(crate) mod primitive;
pub(crate) mod rule;
pub(crate) mod shape;
pub(crate) mod value;
