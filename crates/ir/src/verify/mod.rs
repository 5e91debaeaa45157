//! Checks that a module is well formed, by the rules of LLVM's language reference.
//!
//! The first fault in the order of the text is the one reported, at any thread count.

mod attachments;
mod attributes;
mod built;
mod calls;
mod control;
mod debug_info;
mod exceptions;
mod globals;
mod inline_asm;
mod intrinsics;
mod named_metadata;
mod operations;

use passwright_core::Diagnostic;
use rayon::prelude::*;

use crate::{
    Attachments, Block, Constant, Context, Function, Global, Inst, Module, Node, Type, Value,
};

/// What is wrong, without where.
type Fault = std::borrow::Cow<'static, str>;
type Check = Result<(), Fault>;

/// Fails with a message unless a condition holds.
macro_rules! require {
    ($condition:expr, $message:literal) => {
        if !$condition {
            return Err(format!($message).into());
        }
    };
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(format!($($message)+).into());
        }
    };
}
use require;

/// Checks a whole module: [`verify_globals`], and [`verify_function`] on each body in parallel.
pub fn verify(module: &Module) -> Result<(), Diagnostic> {
    let cx = module.context();
    let bodies = || {
        module.functions().par_iter().find_map_first(|function| verify_function(function, cx).err())
    };
    let (globals, bodies) = rayon::join(|| verify_globals(module), bodies);
    globals?;
    bodies.map_or(Ok(()), Err)
}

/// Checks all of a module but the bodies of its functions.
pub fn verify_globals(module: &Module) -> Result<(), Diagnostic> {
    let cx = module.context();
    let mut aliases = globals::Aliases::default();
    for global in cx.globals() {
        let checked = globals::global(module, global).and_then(|()| aliases.check(module, global));
        checked.map_err(|fault| in_global(cx, global, &fault))?;
    }
    built::nodes(module)?;
    named_metadata::named_metadata(module)
}

/// Checks the body of one function: its blocks, the types of operands, dominance, phis, calls,
/// exception handling and attached metadata.
pub fn verify_function(function: &Function, cx: &Context) -> Result<(), Diagnostic> {
    let mut verifier = Verifier { function, cx, scratch: Scratch::default() };
    verifier.shape()?;
    for block in function.blocks() {
        verifier.phis(block)?;
        for inst in function.insts(block) {
            verifier.inst(inst).map_err(|fault| verifier.locate(inst, &fault))?;
        }
    }
    Ok(())
}

#[cold]
fn in_global(cx: &Context, global: Global, fault: &str) -> Diagnostic {
    Diagnostic::new(
        cx.global(global).position,
        format!("{fault} (in `@{}`)", cx.display_global(global)),
    )
}

/// The type at the bottom of vectors, arrays and the first fields of structs.
fn innermost_member(cx: &Context, mut ty: Type) -> Type {
    while let Some(member) = cx.member_type(ty, 0) {
        ty = member;
    }
    ty
}

/// Buffers that one instruction after another reuses.
#[derive(Default)]
struct Scratch {
    edges: Vec<Block>,
    inputs: Vec<(Block, Value)>,
    cases: Vec<Constant>,
    /// The lists of alias scopes that have been checked.
    scope_lists: hashbrown::HashSet<Node>,
    /// Some lists that have been checked, and hold only a `!tbaa` tag.
    tags: [Attachments; 32],
}

struct Verifier<'a> {
    function: &'a Function,
    cx: &'a Context,
    scratch: Scratch,
}

impl Verifier<'_> {
    #[inline]
    fn inst(&mut self, inst: Inst) -> Check {
        self.operands_are_available(inst)?;
        self.operation(inst)?;
        if self.cx.input_nodes.is_empty() {
            self.built_debug_info(inst)?;
        }
        self.attachments(inst)
    }

    #[inline]
    fn type_of(&self, value: impl Into<Value>) -> Type {
        self.function.value_type(self.cx, value)
    }

    /// A fault in the function as a whole.
    #[cold]
    fn in_function(&self, fault: &str) -> Diagnostic {
        in_global(self.cx, self.function.global(), fault)
    }

    /// An instruction that a pass made has no text of its own, so the help shows it. Where there is
    /// no text at all, the message does.
    #[cold]
    fn locate(&self, inst: Inst, fault: &str) -> Diagnostic {
        let mut diagnostic = self.in_function(fault);
        let position = self.function.inst(inst).position;
        let text = self.function.display_inst(self.cx, inst);
        let line: String = text.lines().next().unwrap_or_default().chars().take(200).collect();
        if position.offset().is_some() {
            diagnostic.position = position;
        } else if diagnostic.position.offset().is_none() {
            diagnostic.message += &format!(" at `{line}`");
            return diagnostic;
        }
        diagnostic.with_help(format!("the instruction is `{line}`"))
    }
}
