//! The passes that a pipeline can name.

use super::{ParsePipelineError, PassDefinition, PassInfo, Pipeline, parse};

/// Passes by name. Start from [`Registry::standard`] to add to ours, or from the default, which is
/// empty. A pass of yours is then parsed, timed, checked, fuzzed and reduced as ours are.
///
/// ```
/// # #[cfg(all(feature = "llvm", feature = "scalar"))] {
/// use passwright::core::{Changed, Remarks};
/// use passwright::ir::{Context, Function, Module};
/// use passwright::{PassDefinition, Registry, RunOptions};
///
/// fn drop_names(function: &mut Function, _: &Context, _: &mut Remarks) -> Changed {
///     for inst in function.all_insts().collect::<Vec<_>>() {
///         function.set_name(inst, "");
///     }
///     Changed::Yes
/// }
///
/// let mut registry = Registry::standard();
/// registry.add(PassDefinition::<Module>::new("drop-names", "Number the values", drop_names));
/// let mut module = passwright::llvm::read(b"define i8 @f(i8 %x) { %y = add i8 %x, 1  ret i8 %y }")?;
/// registry.parse("sccp,drop-names")?.run(&mut module, RunOptions::default())?;
/// assert!(module.to_string().contains("ret i8 %1"));
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Registry {
    passes: Vec<PassInfo>,
}

impl Registry {
    /// Adds a pass, in place of any other of its name.
    ///
    /// # Panics
    /// If a pipeline can't spell the name: it is empty, is `verify`, or has white space or one of
    /// `,<>()`.
    pub fn add<M: passwright_core::Form>(&mut self, pass: PassDefinition<M>) -> &mut Self {
        let pass = pass.into_info();
        assert!(parse::is_name(pass.name), "a pipeline can't name the pass {:?}", pass.name);
        self.passes.retain(|other| other.name != pass.name);
        self.passes.push(pass);
        self
    }

    /// The passes, in the order in which they were added.
    pub fn passes(&self) -> &[PassInfo] {
        &self.passes
    }

    /// Reads a pipeline of these passes, such as `mem2reg,osr<max-ivs=4>`.
    pub fn parse(&self, text: &str) -> Result<Pipeline, ParsePipelineError> {
        parse::pipeline(text, &self.passes)
    }
}
