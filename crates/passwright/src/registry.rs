//! The table of passes. One row makes a pass known to pipelines, `passwright passes` and the fuzzers.

#[cfg(feature = "ptx")]
mod ptx;
#[cfg(feature = "scalar")]
mod scalar;
#[cfg(feature = "workgroup")]
mod workgroup;

use std::str::FromStr;
use std::sync::Arc;

use passwright_core::Pass;
#[cfg(feature = "ir")]
use passwright_core::{Changed, Diagnostic, Remarks};
#[cfg(feature = "ir")]
use passwright_ir::{Context, Function, Global, Module};

/// Every pass of the enabled features.
pub fn passes() -> &'static [PassInfo] {
    PASSES
}

#[rustfmt::skip]
const PASSES: &[PassInfo] = &[
    #[cfg(feature = "scalar")]
    PassInfo::new("mem2reg", "Turn stack slots into SSA values", &[], |_| pass(crate::scalar::promote_allocas)),
    #[cfg(feature = "scalar")]
    PassInfo::new("sccp", "Propagate constants, and remove the edges that they rule out", &[], |_| pass(crate::scalar::propagate_constants)),
    #[cfg(feature = "scalar")]
    PassInfo::new("adce", "Remove instructions and branches that no effect depends on", &[], |_| pass(crate::scalar::eliminate_dead_code)),
    #[cfg(feature = "scalar")]
    PassInfo::new("simplifycfg", "Merge blocks, fold branches, and form selects and switches", &[], |_| pass(crate::scalar::simplify_cfg)),
    #[cfg(feature = "interleave")]
    PassInfo::new("interleaved-access", "Lower interleaved vector loads and stores for the target", &[], |_| pass(crate::interleave::interleaved_access)),
    #[cfg(feature = "scalar")]
    PassInfo::new("osr", "Reduce expressions of induction variables to additions, and replace loop tests", &[scalar::MAX_IVS], scalar::osr),
    #[cfg(feature = "scalar")]
    PassInfo::new("inline", "Replace calls of defined functions by their bodies", &[scalar::RECURSION], scalar::inline),
    #[cfg(feature = "workgroup")]
    PassInfo::new("isolate-regions", "Give regions their own entry and exit blocks at barriers", &[], |_| pass(crate::workgroup::isolate_regions)).lowering(),
    #[cfg(feature = "workgroup")]
    PassInfo::new(WORKGROUP, "Turn OpenCL and CUDA kernels into CPU functions that run whole groups", &[workgroup::LOCAL_SIZE, workgroup::ONLY_KERNEL], workgroup::workgroup).lowering(),
    #[cfg(feature = "hexagon")]
    PassInfo::new("gen-mux", "Merge opposite conditional transfers into a mux, in Hexagon MIR", &[DISTANCE], gen_mux).on(Form::Mir),
    #[cfg(feature = "ptx")]
    PassInfo::new("const-prop", "Propagate constants and addresses, and remove what dies, in PTX", &[], ptx::const_prop).on(Form::Ptx),
    #[cfg(feature = "ptx")]
    PassInfo::new("specialize", "Fix arguments and the block size of a kernel, then propagate, in PTX", ptx::SPECIALIZE, ptx::specialize).on(Form::Ptx),
    #[cfg(feature = "ptx")]
    PassInfo::new("remat-shared", "Load a value from shared memory again just before its use, in PTX", ptx::REMAT_SHARED, ptx::remat_shared).on(Form::Ptx),
    #[cfg(feature = "ptx")]
    PassInfo::new("remat", "Repeat parameter loads and cheap arithmetic just before their use, in PTX", ptx::REMAT, ptx::remat).on(Form::Ptx),
];

/// The pass after which a module is for another target.
pub(crate) const WORKGROUP: &str = "workgroup";

#[cfg(feature = "hexagon")]
const DISTANCE: PassOption = PassOption {
    name: "distance",
    value: "N",
    summary: "Leave a pair whose predicate is defined within N instructions [default: 4]",
};

#[cfg(feature = "hexagon")]
fn gen_mux(arguments: &Arguments<'_>) -> Result<AnyPass, String> {
    let pass = arguments.get(DISTANCE.name)?.map(crate::hexagon::GenMux::with_distance);
    Ok(AnyPass::Mir(Arc::new(pass.unwrap_or_default())))
}

/// A form of code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Form {
    /// LLVM IR.
    Llvm,
    /// LLVM's machine IR for Hexagon, after register allocation.
    Mir,
    /// NVIDIA's PTX.
    Ptx,
}

impl std::fmt::Display for Form {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Llvm => "LLVM IR",
            Self::Mir => "Hexagon MIR",
            Self::Ptx => "PTX",
        })
    }
}

/// What a pass over a whole module is told.
#[derive(Clone, Copy)]
pub(crate) struct Setting<'a> {
    pub ignore_optnone: bool,
    /// The target that a lowering is for.
    pub triple: Option<&'a str>,
}

/// Gives what it did to each function that it looked at.
#[cfg(feature = "ir")]
pub(crate) type ModulePass = dyn Fn(&mut Module, Setting<'_>) -> Result<Vec<(Global, Changed, Remarks)>, Diagnostic>
    + Send
    + Sync;

/// A pass of some form.
#[derive(Clone)]
pub(crate) enum AnyPass {
    #[cfg(feature = "ir")]
    Llvm(Arc<dyn Pass<Function, Context>>),
    #[cfg(feature = "ir")]
    Module(Arc<ModulePass>),
    #[cfg(feature = "hexagon")]
    Mir(Arc<dyn Pass<crate::hexagon::Function, ()>>),
    #[cfg(feature = "ptx")]
    Ptx(Arc<dyn Pass<crate::ptx::Function, crate::ptx::Context>>),
    /// This one has a precondition.
    #[cfg(feature = "ptx")]
    Specialize(crate::ptx::Specialize),
}

/// Makes a pass from its options, or says which value is wrong.
type Build = fn(&Arguments<'_>) -> Result<AnyPass, String>;

#[cfg(feature = "ir")]
fn pass(pass: impl Pass<Function, Context> + 'static) -> Result<AnyPass, String> {
    Ok(AnyPass::Llvm(Arc::new(pass)))
}

/// A registered pass.
#[derive(Debug)]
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
    pub(crate) is_lowering: bool,
    pub(crate) build: Build,
}

impl PassInfo {
    pub(crate) const fn new(
        name: &'static str,
        summary: &'static str,
        options: &'static [PassOption],
        build: Build,
    ) -> Self {
        Self { name, summary, options, form: Form::Llvm, is_lowering: false, build }
    }

    const fn lowering(self) -> Self {
        Self { is_lowering: true, ..self }
    }

    const fn on(self, form: Form) -> Self {
        Self { form, ..self }
    }
}

/// An option of a pass, spelled `name=VALUE`.
#[derive(Debug)]
#[non_exhaustive]
pub struct PassOption {
    /// The name before `=`. One that ends in `.N` stands for that name with any number.
    pub name: &'static str,
    /// What stands for the value in help text, such as `N`. A flag takes no value, and has
    /// an empty one here.
    pub value: &'static str,
    /// What it does, in one line.
    pub summary: &'static str,
}

impl PassOption {
    pub(crate) fn is_called(&self, name: &str) -> bool {
        match self.name.strip_suffix(".N") {
            Some(stem) => name.split_once('.').is_some_and(|(start, _)| start == stem),
            None => self.name == name,
        }
    }
}

/// The names and values of the options that a pipeline gives to one pass.
pub(crate) struct Arguments<'a>(pub Vec<(&'a str, &'a str)>);

impl Arguments<'_> {
    /// The last value given for the option `name`.
    fn get<T: FromStr<Err: std::fmt::Display>>(&self, name: &str) -> Result<Option<T>, String> {
        let given = self.0.iter().rfind(|&&(other, _)| other == name);
        let parse = |text: &str| text.parse().map_err(|why| format!("`{name}={text}`: {why}"));
        given.map(|&(_, text)| parse(text)).transpose()
    }
}
