//! The small typed indices that name everything in the IR.

use std::fmt;

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::ReservedValue;

macro_rules! entities {
    ($($(#[$doc:meta])* $name:ident $prefix:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub(crate) u32);

        impl EntityRef for $name {
            #[inline]
            fn new(index: usize) -> Self {
                debug_assert!(index < u32::MAX as usize);
                Self(index as u32)
            }

            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl ReservedValue for $name {
            #[inline]
            fn reserved_value() -> Self {
                Self(u32::MAX)
            }

            #[inline]
            fn is_reserved_value(&self) -> bool {
                self.0 == u32::MAX
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Debug::fmt(self, f)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, concat!($prefix, "{}"), self.0)
            }
        }
    )*};
}

entities! {
    /// A basic block of one function. It keeps its identity through every edit.
    Block "block";
    /// An instruction of one function.
    Inst "inst";
    /// A parameter of one function, numbered from 0.
    Param "param";
    /// A debug record of one function.
    Record "record";
    /// A function, variable, alias or ifunc of the module.
    Global "global";
    /// A type. Equal types have equal ids.
    Type "type";
    /// A constant. Equal constants have equal ids.
    Constant "constant";
    /// An interned byte string.
    Symbol "symbol";
    /// A metadata node.
    Node "node";
    /// The attributes of one function, result or parameter.
    AttributeSet "attributes";
    /// The metadata that is attached to one instruction or global.
    Attachments "attachments";
    /// A shuffle mask, or a path into an aggregate.
    Indices "indices";
    /// What a call says beside its operands.
    CallSite "call";
}

macro_rules! dense {
    ($($name:ident $doc:literal;)*) => {$(
        impl $name {
            #[doc = $doc]
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

dense! {
    Block "A number for side tables, below [`block_bound`](crate::Function::block_bound).";
    Inst "A number for side tables, below [`inst_bound`](crate::Function::inst_bound).";
    Param "Its place among the parameters, from 0.";
    Global "A small number for side tables, which no other global of the module has.";
}

impl Node {
    /// The node with this id. See [`Context::reserve_input_nodes`](crate::Context::reserve_input_nodes).
    #[inline]
    pub fn from_u32(number: u32) -> Self {
        Self(number)
    }

    /// Its id.
    #[inline]
    pub fn as_u32(self) -> u32 {
        self.0
    }
}

impl passwright_flow::Node for Block {
    #[inline]
    fn index(self) -> usize {
        self.0 as usize
    }

    #[inline]
    fn from_index(index: usize) -> Self {
        Self(index as u32)
    }
}

/// Anything that an instruction can have as an operand.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value(u32);

/// What a [`Value`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    /// The result of an instruction.
    Inst(Inst),
    /// A parameter of the function.
    Param(Param),
    /// A constant, which includes the addresses of globals.
    Constant(Constant),
    /// A successor of a terminator, or the block that a phi's input comes from.
    Block(Block),
}

impl Value {
    /// A number below 4 for the kind of this value.
    #[inline]
    pub(crate) fn tag(self) -> usize {
        (self.0 & 3) as usize
    }

    /// The index of this value among those of its kind.
    #[inline]
    pub(crate) fn index(self) -> usize {
        (self.0 >> 2) as usize
    }

    /// What this value is.
    #[inline]
    pub fn kind(self) -> ValueKind {
        let index = self.0 >> 2;
        match self.0 & 3 {
            0 => ValueKind::Inst(Inst(index)),
            1 => ValueKind::Param(Param(index)),
            2 => ValueKind::Constant(Constant(index)),
            _ => ValueKind::Block(Block(index)),
        }
    }
}

macro_rules! value_kinds {
    ($($entity:ident $tag:literal $accessor:ident;)*) => {$(
        impl From<$entity> for Value {
            #[inline]
            fn from(entity: $entity) -> Self {
                Self(entity.0 << 2 | $tag)
            }
        }

        impl Value {
            #[doc = concat!("The [`", stringify!($entity), "`] that this value is, if it is one.")]
            #[inline]
            pub fn $accessor(self) -> Option<$entity> {
                (self.0 & 3 == $tag).then_some($entity(self.0 >> 2))
            }
        }
    )*};
}

value_kinds! {
    Inst 0 as_inst;
    Param 1 as_param;
    Constant 2 as_constant;
    Block 3 as_block;
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kind().fmt(f)
    }
}
