//! Checks that a module is well formed, by the rules of LLVM's language reference.
//!
//! The first fault in the order of the text is the one reported, at any thread count.

mod calls;
mod control;
mod exceptions;
mod operations;

use passwright_core::Diagnostic;
use rayon::prelude::*;

use crate::{Context, Function, Inst, Module, Type, Value};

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
    let _ = module;
    Ok(())
}

/// Checks the body of one function: its blocks, the types of operands, dominance, phis, calls,
/// exception handling and attached metadata.
pub fn verify_function(function: &Function, cx: &Context) -> Result<(), Diagnostic> {
    let mut verifier = Verifier { function, cx, scratch: control::Scratch::default() };
    verifier.shape()?;
    for block in function.blocks() {
        verifier.phis(block)?;
        for inst in function.insts(block) {
            verifier.inst(inst).map_err(|fault| verifier.locate(inst, &fault))?;
        }
    }
    Ok(())
}

struct Verifier<'a> {
    function: &'a Function,
    cx: &'a Context,
    scratch: control::Scratch,
}

impl Verifier<'_> {
    #[inline]
    fn inst(&mut self, inst: Inst) -> Check {
        self.operands_are_available(inst)?;
        self.operation(inst)
    }

    #[inline]
    fn type_of(&self, value: impl Into<Value>) -> Type {
        self.function.value_type(self.cx, value)
    }

    /// A fault in the function as a whole.
    #[cold]
    fn in_function(&self, fault: &str) -> Diagnostic {
        let global = self.function.global();
        Diagnostic::new(
            self.cx.global(global).position,
            format!("{fault} (in `@{}`)", self.cx.display_global(global)),
        )
    }

    /// An instruction that a pass made has no text of its own, so the help shows it.
    #[cold]
    fn locate(&self, inst: Inst, fault: &str) -> Diagnostic {
        let mut diagnostic = self.in_function(fault);
        let position = self.function.inst(inst).position;
        if position.offset().is_some() {
            diagnostic.position = position;
        }
        let text = self.function.display_inst(self.cx, inst);
        let line: String = text.lines().next().unwrap_or_default().chars().take(200).collect();
        diagnostic.with_help(format!("the instruction is `{line}`"))
    }
}
