//! The instruction set, as tables. A word that none of them has is kept as text, and makes the
//! [`Class`] of its instruction a more cautious one.

mod mnemonic;
mod modifier;
mod opcode;
mod special;
mod types;

pub use mnemonic::Mnemonic;
pub use modifier::Modifier;
pub use opcode::{Class, Opcode};
pub use special::Special;
pub use types::{Kind, Space, Type};
