//! Debug information with types, for making it and for reading it.
//!
//! ```
//! use passwright_ir::debug_info::{DebugInfoBuilder, Encoding, SourceLocation};
//! use passwright_ir::{Builder, Module, Type, verify};
//!
//! let mut module = Module::new();
//! let debug = DebugInfoBuilder::new(&mut module, "DW_LANG_C", "id.c", "/src", "my compiler");
//! let int = debug.basic_type(module.context(), "int", 32, Encoding::Signed);
//! let id = module.declare_function("id", Type::I32, &[Type::I32]).unwrap();
//! let scope = debug.subprogram(&mut module, id, "id", 1, Some(int), &[int]);
//!
//! let (function, cx) = module.define_function(id).unwrap();
//! let x = function.param(0);
//! let mut build = Builder::in_new_block(function, cx);
//! build.set_location(Some(debug.location(cx, scope, 2, 5)));
//! build.describe_value(debug.parameter(cx, scope, "x", 1, int, 1), x);
//! let ret = build.ret(x);
//!
//! let location = SourceLocation::of(cx, function.inst(ret).location().unwrap()).unwrap();
//! assert_eq!((location.line, location.column), (2, 5));
//! assert_eq!(location.file(cx).unwrap().name, b"id.c");
//! verify(&module).unwrap();
//! ```

mod build;
mod read;

pub use build::{DebugInfoBuilder, Encoding, Member};
pub use read::{Fragment, SourceField, SourceFile, SourceLocation, SourceType, SourceVariable};
