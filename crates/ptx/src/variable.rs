//! Declarations of variables, parameters and registers.

use passwright_core::Position;

use crate::isa::{Space, Type};
use crate::operand::{Literal, Symbol};

passwright_core::keywords! {
    /// Who else sees a name.
    pub(crate) enum Linkage {
        Extern = "extern",
        Visible = "visible",
        Weak = "weak",
        Common = "common",
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub name: Box<str>,
    /// Of the name.
    pub position: Position,
    pub linkage: Option<Linkage>,
    pub space: Space,
    pub align: Option<u64>,
    /// `N` of `.vN`, or 1.
    pub lanes: u8,
    pub ty: Type,
    /// `.attribute(.managed)`, as text.
    pub attribute: Option<Box<str>>,
    /// `.ptr .global .align 16` after a parameter's type, as text.
    pub pointer: Option<Box<str>>,
    /// `N` of `name<N>`, which declares `name0` up to `name{N-1}`.
    pub count: Option<u32>,
    /// The length of each dimension of an array. The first may be left open.
    pub dimensions: Vec<Option<u64>>,
    /// Empty if there is no `=`.
    pub initializer: Vec<Initial>,
    /// Whether the name means this variable in every instruction that a use of it leads to. It
    /// doesn't if it is declared in an inner scope or after a branch, or if another hides it.
    pub is_nameable: bool,
}

/// A piece of an initializer, in the order of the text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Initial {
    Open,
    Close,
    Literal(Literal),
    /// `mask(generic(symbol)+offset)`. A mask picks one byte of the address.
    Address {
        symbol: Symbol,
        offset: i64,
        is_generic: bool,
        mask: Option<u64>,
    },
    /// The fields of a texture or a sampler, with their braces.
    Text(Box<str>),
}

impl Variable {
    /// A scalar with nothing else said about it.
    pub fn new(name: impl Into<Box<str>>, space: Space, ty: Type) -> Self {
        Self {
            name: name.into(),
            position: Position::UNKNOWN,
            linkage: None,
            space,
            align: None,
            lanes: 1,
            ty,
            attribute: None,
            pointer: None,
            count: None,
            dimensions: Vec::new(),
            initializer: Vec::new(),
            is_nameable: true,
        }
    }

    /// The size of one element, which may be a vector.
    pub fn element_bytes(&self) -> u64 {
        u64::from(self.ty.bytes()) * u64::from(self.lanes)
    }

    /// The size, unless a dimension is left open or the product overflows.
    pub fn bytes(&self) -> Option<u64> {
        self.dimensions
            .iter()
            .try_fold(self.element_bytes(), |size, length| size.checked_mul((*length)?))
    }

    /// Whether this is a name for the launch's dynamic shared memory, as every such array is.
    pub fn is_dynamic_shared(&self) -> bool {
        self.space == Space::Shared && self.linkage == Some(Linkage::Extern)
    }
}
