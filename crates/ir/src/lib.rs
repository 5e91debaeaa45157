//! An SSA IR with LLVM's semantics, which prints as LLVM text.
//!
//! ```
//! use passwright_core::{Flags, IntPredicate};
//! use passwright_ir::{Builder, Module, Type, verify};
//!
//! let mut module = Module::new();
//! let (function, cx) = module.add_function("abs", Type::I32, &[Type::I32]).unwrap();
//! let (x, zero) = (function.param(0), cx.int(Type::I32, 0));
//! function.set_name(x, "x");
//!
//! let mut build = Builder::in_new_block(function, cx);
//! let negated = build.with(Flags::NSW).sub(zero, x);
//! let is_negative = build.icmp(IntPredicate::Slt, x, zero);
//! let result = build.select(is_negative, negated, x);
//! build.ret(result);
//!
//! verify(&module).unwrap();
//! assert_eq!(
//!     module.to_string(),
//!     "define i32 @abs(i32 %x) {
//!   %1 = sub nsw i32 0, %x
//!   %2 = icmp slt i32 %x, 0
//!   %3 = select i1 %2, i32 %1, i32 %x
//!   ret i32 %3
//! }
//! "
//! );
//! ```
//!
//! A [`Module`] is a [`Context`], which holds all that functions share, and the bodies, each a
//! [`Function`]. A pass over one function takes `&mut Function` and `&Context`, so that functions
//! are read, verified, rewritten and printed in parallel, on rayon's current pool.

mod attributes;
mod builder;
mod call;
mod call_graph;
mod constant;
mod context;
mod convention;
mod cursor;
pub mod debug_info;
pub mod edit;
mod effects;
mod entities;
mod expression;
mod form;
mod function;
mod gep;
mod global;
mod intern;
mod intrinsic;
pub mod limits;
mod metadata;
mod module;
mod op;
mod print;
mod target;
mod types;
mod verify;
mod version;

pub use attributes::{
    Attr, Attribute, AttributeList, Captured, Captures, MemoryEffects, MemoryKind, MemoryUse,
};
pub use builder::Builder;
pub use call::{Call, CallInfo, TailCall};
pub use call_graph::{CallGraph, DirectCall};
pub use constant::{ConstantData, ConstantExpr, ConstantKind, InlineAsm};
pub use context::Context;
pub use convention::CallingConvention;
pub use cursor::Cursor;
pub use effects::MemoryAccess;
pub use entities::{
    Attachments, AttributeSet, Block, CallSite, Constant, Global, Indices, Inst, Node, Param,
    Record, Symbol, Type, Value, ValueKind,
};
pub use function::{Assignment, Function, InsertPoint, InstData, RecordData, RecordKind, Use};
pub use gep::GepStep;
pub use global::{
    DllStorage, FunctionHeader, GlobalData, GlobalKind, Linkage, SanitizerFlag, TlsModel,
    UnnamedAddr, Variable, Visibility,
};
pub use intrinsic::Intrinsic;
pub use metadata::{AttachmentKind, Field, Metadata, NodeData, NodeKind, NodeOperand};
pub use module::{ComdatSelection, Module};
pub use op::{Access, Alloca, CastOp, Op, Ordering, RmwOp, SyncScope};
pub use print::LocalNames;
pub use types::{
    Align, DataLayout, Packing, Signature, StructName, StructType, TypeData, TypeLayout, VectorType,
};
pub use verify::{verify, verify_function, verify_globals};
pub use version::LlvmVersion;

/// The printer's tables of spellings, and what else a reader or a writer of another encoding needs.
pub mod syntax {
    pub use crate::attributes::{
        ALLOCATION_KINDS, AttrPayload, AttrPlaces, CAPTURE_KEYWORDS, FLOAT_CLASS_KEYWORDS,
    };
    pub use crate::metadata::{DEBUG_FLAGS, FieldClass, SUBPROGRAM_FLAGS};
    pub use crate::op::FLAG_KEYWORDS;
    pub use crate::print::{FLOAT_KEYWORDS, in_order, is_name_byte};
    pub use crate::version::{RetiredAttr, SpelledAttribute, VersionEvidence, present_word};
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
