//! A loaded module, and the registers and frames of a thread.

use std::rc::Rc;

use hashbrown::HashMap;
use passwright_ir::{Context, Function, Global, Inst, Module, Op};

use super::globals::Owner;
use crate::ssa::code::{Binding, Code};
use crate::ssa::shape::Shapes;
use crate::word::{Tag, Word};

/// An instruction of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Site {
    /// The function that holds it.
    pub function: Global,
    /// The instruction.
    pub inst: Inst,
}

/// One module, and what has been worked out about it. A check has two.
pub(crate) struct Image<'a> {
    /// 0 for a program or an original, and 1 for a replacement.
    pub index: usize,
    pub cx: &'a Context,
    pub module: Option<&'a Module>,
    pub shapes: Shapes,
    pub addresses: HashMap<Global, Word>,
    pub codes: Vec<Rc<Code<'a>>>,
    pub decoded: HashMap<Global, usize>,
    /// What each global's tag stands for.
    pub(super) owners: Vec<Option<Owner>>,
}

impl<'a> Image<'a> {
    pub fn new(index: usize, cx: &'a Context, module: Option<&'a Module>) -> Self {
        Self {
            index,
            cx,
            module,
            shapes: Shapes::new(1),
            addresses: HashMap::new(),
            codes: Vec::new(),
            decoded: HashMap::new(),
            owners: Vec::new(),
        }
    }

    /// Sets the length of scalable vectors, which is 1 otherwise. Nothing may be decoded yet.
    pub fn with_vscale(self, vscale: u32) -> Self {
        debug_assert!(self.codes.is_empty());
        Self { shapes: Shapes::new(vscale), ..self }
    }

    pub fn body(&self, global: Global) -> Option<&'a Function> {
        self.module?.function(global)
    }
}

/// A call in progress.
pub(crate) struct Frame<'a> {
    pub code: Rc<Code<'a>>,
    /// Its first register.
    pub base: usize,
    /// The action that is running.
    pub pc: usize,
    /// How many stack objects there were before it, and where the low stack stood.
    pub stack_mark: (usize, u64),
    /// Numbers the calls of a run.
    pub activation: u64,
    /// Where its variadic arguments are.
    pub varargs: Word,
    /// How it was called, unless it is the first.
    pub binding: Option<Rc<Binding>>,
}

/// All that one thread owns. It holds no borrow of the host's stack, so it can be set aside between
/// any two actions.
#[derive(Default)]
pub(crate) struct Thread<'a> {
    pub registers: Vec<Word>,
    pub frames: Vec<Frame<'a>>,
    pub stack: Vec<Tag>,
    pub activations: u64,
}

impl Frame<'_> {
    /// The number of the running action among those of all functions.
    pub fn place(&self) -> u32 {
        self.code.first_place + self.pc as u32
    }

    /// Where an exception goes, if the running action is an `invoke`.
    pub fn landing_pad(&self) -> Option<Inst> {
        let (function, details) = (self.code.function, &self.code.details[self.pc]);
        let is_invoke = matches!(function.op(details.inst), Op::Invoke(_));
        function.first_non_phi(is_invoke.then(|| self.code.edges[details.edge as usize + 1].block)?)
    }

    pub fn site(&self) -> Site {
        Site { function: self.code.function.global(), inst: self.code.details[self.pc].inst }
    }
}
