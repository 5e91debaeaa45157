//! The instruction set, as tables.

mod mnemonic;
mod modifier;
mod opcode;
mod special;
mod types;

pub(crate) use mnemonic::Mnemonic;
pub(crate) use modifier::Modifier;
pub(crate) use opcode::{Class, Opcode};
pub(crate) use special::Special;
pub(crate) use types::{Kind, Space, Type};
