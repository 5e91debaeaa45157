//! Modules, and the tables that their functions share.

use cranelift_entity::PrimaryMap;
use passwright_core::{Changed, Pass, Remark, gather, run_with_remarks};
use rayon::prelude::*;

use crate::Function;
use crate::operand::{Callee, Global};
use crate::variable::Variable;

/// A PTX file. It displays as its text.
#[derive(Clone, Debug)]
pub struct Module {
    pub(crate) context: Context,
    pub(crate) functions: Vec<Function>,
    /// What follows the header, in the order of the text.
    pub(crate) items: Vec<Item>,
}

/// What the functions of a module share, and passes only read.
#[derive(Clone, Debug, Default)]
pub struct Context {
    pub(crate) version: (u32, u32),
    /// The words of `.target`.
    pub(crate) target: Vec<Box<str>>,
    /// Without the directive, addresses have 32 bits.
    pub(crate) address_size: Option<u32>,
    pub(crate) globals: PrimaryMap<Global, Variable>,
    pub(crate) callees: PrimaryMap<Callee, CalleeData>,
    /// The number and the path of each `.file`.
    pub(crate) files: Vec<(u32, Box<str>)>,
}

#[derive(Clone, Debug)]
pub(crate) struct CalleeData {
    pub name: Box<str>,
    pub is_kernel: bool,
    /// Its place among the module's functions, if it has a body.
    pub definition: Option<usize>,
}

#[derive(Clone, Debug)]
pub(crate) enum Item {
    Global(Global),
    /// A function without a body.
    Declaration(Box<Function>),
    /// An index into the module's functions.
    Definition(usize),
    /// A `.file`, `.section`, `.alias` or `.pragma`.
    Text(Box<str>),
}

impl Module {
    /// The tables that the functions share.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The kernels and other functions that have a body, in the order of the text.
    pub fn functions(&self) -> &[Function] {
        &self.functions
    }

    /// The same, with what a pass needs beside a function.
    pub fn functions_mut(&mut self) -> (&mut [Function], &Context) {
        (&mut self.functions, &self.context)
    }

    /// Runs `pass` on every function, in parallel. The remarks come in the order of the functions.
    pub fn run(
        &mut self,
        pass: &(impl Pass<Function, Context> + ?Sized),
    ) -> (Changed, Vec<Remark>) {
        let run = |function| run_with_remarks(pass, function, &self.context);
        gather(self.functions.par_iter_mut().map(run).collect())
    }
}

impl Context {
    /// The architecture that `.target` names, such as `sm_90a`.
    pub fn architecture(&self) -> &str {
        let is_architecture = |word: &&str| word.starts_with("sm_") || word.starts_with("compute_");
        self.target.iter().map(|word| &word[..]).find(is_architecture).unwrap_or_default()
    }

    /// Whether `.target` says `debug`, as it does after `nvcc -G`.
    #[cfg(feature = "tune")]
    pub(crate) fn is_debug(&self) -> bool {
        self.target.iter().any(|word| &word[..] == "debug")
    }

    pub(crate) fn address_bits(&self) -> u32 {
        self.address_size.unwrap_or(32)
    }
}
