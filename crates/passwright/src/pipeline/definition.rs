//! All that a registry knows about one pass.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use passwright_core::{self as core, Diagnostic, ModulePass, Pass};
#[cfg(feature = "testgen")]
use passwright_testgen::Dice;

use super::{Form, PassArguments, PassOption};

/// Makes something from the options of a pass, or says which value is wrong.
type Build<T> = Box<dyn Fn(&PassArguments<'_>) -> Result<T, String> + Send + Sync>;

/// What a pass needs of a module, beyond that it is valid.
pub trait Precondition<M: core::Form>: Send + Sync {
    /// Whether the pass can run on `module`. A pipeline asks before it changes anything.
    fn validate(&self, module: &M) -> Result<(), Diagnostic>;

    /// The number and the bytes of each parameter of `function` whose value the pass relies on. The
    /// checker of PTX then tries no other.
    fn fixed_params(&self, _function: &M::Function, _shared: &M::Shared) -> Vec<(usize, Vec<u8>)> {
        Vec::new()
    }

    /// What a user should be told when the pass runs on `module`.
    fn warning(&self, _module: &M) -> Option<String> {
        None
    }
}

/// How much of a module a pass takes at once.
pub(super) enum Scope<M: core::Form> {
    Function(Arc<dyn Pass<M::Function, M::Shared>>),
    Module(Box<dyn ModulePass<M>>),
}

/// A pass with its options.
pub(super) struct Configured<M: core::Form> {
    pub scope: Scope<M>,
    pub precondition: Option<Box<dyn Precondition<M>>>,
    #[cfg(feature = "testgen")]
    pub generators: Generators<M>,
}

/// What makes programs for one pass.
#[cfg(feature = "testgen")]
#[derive(Clone)]
pub(super) struct Generators<M> {
    pub all: Vec<fn(&mut Dice) -> M>,
    /// Whether the pass takes no other programs.
    pub are_exclusive: bool,
}

/// One row of a [`Registry`](super::Registry): a pass on modules of the type `M`, with its name, its
/// options, its precondition and its generators.
#[must_use]
pub struct PassDefinition<M: core::Form> {
    name: &'static str,
    summary: &'static str,
    options: &'static [PassOption],
    is_lowering: bool,
    changes_target: bool,
    scope: Build<Scope<M>>,
    precondition: Option<Build<Box<dyn Precondition<M>>>>,
    #[cfg(feature = "testgen")]
    generators: Generators<M>,
}

impl<M: core::Form> PassDefinition<M> {
    /// A pass over one function at a time, with no options. `summary` is one line.
    pub fn new(
        name: &'static str,
        summary: &'static str,
        pass: impl Pass<M::Function, M::Shared> + 'static,
    ) -> Self {
        let pass = Arc::new(pass);
        Self::of(name, summary, &[], Box::new(move |_| Ok(Scope::Function(pass.clone()))))
    }

    /// A pass over one function at a time, which `build` makes from its `options`.
    pub fn with_options<P: Pass<M::Function, M::Shared> + 'static>(
        name: &'static str,
        summary: &'static str,
        options: &'static [PassOption],
        build: impl Fn(&PassArguments<'_>) -> Result<P, String> + Send + Sync + 'static,
    ) -> Self {
        Self::of(
            name,
            summary,
            options,
            Box::new(move |it| Ok(Scope::Function(Arc::new(build(it)?)))),
        )
    }

    /// A pass over the whole module, which `build` makes from its `options`.
    pub fn on_module<P: ModulePass<M> + 'static>(
        name: &'static str,
        summary: &'static str,
        options: &'static [PassOption],
        build: impl Fn(&PassArguments<'_>) -> Result<P, String> + Send + Sync + 'static,
    ) -> Self {
        Self::of(
            name,
            summary,
            options,
            Box::new(move |it| Ok(Scope::Module(Box::new(build(it)?)))),
        )
    }

    fn of(
        name: &'static str,
        summary: &'static str,
        options: &'static [PassOption],
        scope: Build<Scope<M>>,
    ) -> Self {
        Self {
            name,
            summary,
            options,
            is_lowering: false,
            changes_target: false,
            scope,
            precondition: None,
            #[cfg(feature = "testgen")]
            generators: Generators { all: Vec::new(), are_exclusive: false },
        }
    }

    /// Marks a pass that is no optimisation, and so runs on `optnone` functions too.
    pub fn lowering(self) -> Self {
        Self { is_lowering: true, ..self }
    }

    /// Marks a pass after which the module is for another target. It finds that in its
    /// [`PassSettings`](core::PassSettings).
    pub fn changing_target(self) -> Self {
        Self { changes_target: true, ..self }
    }

    /// Sets the precondition, which `build` makes from the options of the pass.
    pub fn precondition<P: Precondition<M> + 'static>(
        self,
        build: impl Fn(&PassArguments<'_>) -> Result<P, String> + Send + Sync + 'static,
    ) -> Self {
        Self { precondition: Some(Box::new(move |it| Ok(Box::new(build(it)?)))), ..self }
    }

    /// Adds a generator of programs that make the pass fire. Fuzzing mixes these with the form's
    /// general programs, and with those of the other passes in the pipeline.
    #[cfg(feature = "testgen")]
    pub fn generator(mut self, generate: fn(&mut Dice) -> M) -> Self {
        self.generators.all.push(generate);
        self
    }

    /// Adds a generator for a pass that refuses ordinary programs. A pipeline with this pass is
    /// fuzzed on its programs alone.
    #[cfg(feature = "testgen")]
    pub fn exclusive_generator(mut self, generate: fn(&mut Dice) -> M) -> Self {
        self.generators.are_exclusive = true;
        self.generator(generate)
    }

    pub(super) fn into_info(self) -> PassInfo {
        PassInfo {
            name: self.name,
            summary: self.summary,
            options: self.options,
            form: Form::of::<M>(),
            is_lowering: self.is_lowering,
            changes_target: self.changes_target,
            has_precondition: self.precondition.is_some(),
            configure: Arc::new(Box::new(move |arguments| {
                let precondition = self.precondition.as_ref().map(|build| build(arguments));
                Ok(Arc::new(Configured {
                    scope: (self.scope)(arguments)?,
                    precondition: precondition.transpose()?,
                    #[cfg(feature = "testgen")]
                    generators: self.generators.clone(),
                }))
            })),
        }
    }
}

/// A registered pass, of any form.
#[derive(Clone)]
#[non_exhaustive]
pub struct PassInfo {
    /// The name in a pipeline.
    pub name: &'static str,
    /// What it does, in one line.
    pub summary: &'static str,
    /// What may stand between `<` and `>` after the name.
    pub options: &'static [PassOption],
    /// What it runs on.
    pub form: Form,
    /// Whether it is no optimisation, and so runs on `optnone` functions too.
    pub is_lowering: bool,
    /// Whether the module is for another target afterwards.
    pub changes_target: bool,
    /// Whether it has a [`Precondition`].
    pub has_precondition: bool,
    /// Gives a [`Configured`] for the modules of `form`.
    pub(super) configure: Arc<Build<Arc<dyn Any + Send + Sync>>>,
}

impl fmt::Debug for PassInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("PassInfo");
        fields.field("name", &self.name).field("form", &self.form).finish_non_exhaustive()
    }
}
