//! Passes over one function, and over a whole module.

use std::any::Any;
use std::ops::{BitOr, BitOrAssign};

use crate::{Diagnostic, Form, Remark, Remarks};

/// Whether a pass edited its input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Changed {
    /// The code is as it was.
    #[default]
    No,
    /// The code was edited.
    Yes,
}

impl From<bool> for Changed {
    fn from(changed: bool) -> Self {
        if changed { Self::Yes } else { Self::No }
    }
}

impl BitOr for Changed {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self::from(self == Self::Yes || other == Self::Yes)
    }
}

impl BitOrAssign for Changed {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

/// A rewrite of one `Unit` of code, such as a function, that only reads the `Shared` tables around
/// it. Units can therefore be rewritten in parallel.
///
/// Functions and closures with the signature of [`Pass::run`] are passes.
pub trait Pass<Unit, Shared>: Send + Sync {
    /// Rewrites `unit` into a refinement of itself, and says in `remarks` what it left and why.
    fn run(&self, unit: &mut Unit, shared: &Shared, remarks: &mut Remarks) -> Changed;
}

impl<Unit, Shared, F> Pass<Unit, Shared> for F
where
    F: Fn(&mut Unit, &Shared, &mut Remarks) -> Changed + Send + Sync,
{
    fn run(&self, unit: &mut Unit, shared: &Shared, remarks: &mut Remarks) -> Changed {
        self(unit, shared, remarks)
    }
}

/// A rewrite of a whole module, which may add and remove functions, or refuse the module.
///
/// Functions and closures with the signature of [`ModulePass::run_on_module`] are such passes.
pub trait ModulePass<M: Form>: Send + Sync {
    /// Rewrites `module` into a refinement of itself, and says what became of each function that
    /// it looked at.
    fn run_on_module(
        &self,
        module: &mut M,
        settings: &PassSettings<'_>,
    ) -> Result<Vec<FunctionOutcome>, Diagnostic>;
}

impl<M: Form, F> ModulePass<M> for F
where
    F: Fn(&mut M, &PassSettings<'_>) -> Result<Vec<FunctionOutcome>, Diagnostic> + Send + Sync,
{
    fn run_on_module(
        &self,
        module: &mut M,
        settings: &PassSettings<'_>,
    ) -> Result<Vec<FunctionOutcome>, Diagnostic> {
        self(module, settings)
    }
}

/// What a pipeline tells each [`ModulePass`].
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct PassSettings<'a> {
    /// Whether functions that are marked `optnone` are to be optimised too.
    pub ignore_optnone: bool,
    /// Whether nobody will read the remarks, so that the pass need not make any.
    pub skip_remarks: bool,
    /// The triple that a pass which changes the target should change it to, if not the host's.
    pub triple: Option<&'a str>,
    /// The name of the CPU that such a pass makes code for. May be empty.
    pub cpu: &'a str,
    /// Its features, such as `+avx2`. May be empty.
    pub features: &'a str,
}

impl PassSettings<'_> {
    /// A collector for the remarks about one function, which is disabled if nobody will read them.
    pub fn remarks(&self) -> Remarks {
        if self.skip_remarks { Remarks::default() } else { Remarks::enabled() }
    }
}

/// What a [`ModulePass`] did to one function.
#[derive(Clone, Debug)]
pub struct FunctionOutcome {
    /// The function's [id](Form::function_id).
    pub function: usize,
    /// Whether it was edited.
    pub changed: Changed,
    /// The remarks about it.
    pub remarks: Remarks,
}

/// Runs `pass` on one unit, and collects its remarks.
pub fn run_with_remarks<Unit, Shared>(
    pass: &(impl Pass<Unit, Shared> + ?Sized),
    unit: &mut Unit,
    shared: &Shared,
) -> (Changed, Vec<Remark>) {
    let mut remarks = Remarks::enabled();
    (pass.run(unit, shared, &mut remarks), remarks.take())
}

/// What a pass did to all units, from what it did to each.
pub fn gather(each: Vec<(Changed, Vec<Remark>)>) -> (Changed, Vec<Remark>) {
    let changed = each.iter().any(|(changed, _)| *changed == Changed::Yes);
    (changed.into(), each.into_iter().flat_map(|(_, remarks)| remarks).collect())
}

/// The message in the payload that [`catch_unwind`](std::panic::catch_unwind) gives for a panic.
pub fn panic_message(panic: &dyn Any) -> String {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic").to_owned()
}
