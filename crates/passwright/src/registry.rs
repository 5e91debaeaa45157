//! The table of passes. One row makes a pass known to pipelines, `passwright passes` and the fuzzers.

#[cfg(feature = "ptx")]
mod ptx;

use std::str::FromStr;
use std::sync::Arc;

use passwright_core::{Changed, Diagnostic, Pass, Remarks};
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
    PassInfo::new("osr", "Reduce expressions of induction variables to additions, and replace loop tests", &[MAX_IVS], osr),
    #[cfg(feature = "scalar")]
    PassInfo::new("inline", "Replace calls of defined functions by their bodies", &[RECURSION], inline),
    #[cfg(feature = "workgroup")]
    PassInfo::new("isolate-regions", "Give regions their own entry and exit blocks at barriers", &[], |_| pass(crate::workgroup::isolate_regions)).lowering(),
    #[cfg(feature = "workgroup")]
    PassInfo::new(WORKGROUP, "Turn OpenCL and CUDA kernels into CPU functions that run whole groups", &[LOCAL_SIZE, ONLY_KERNEL], workgroup).lowering(),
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

#[cfg(feature = "scalar")]
const MAX_IVS: PassOption = PassOption {
    name: "max-ivs",
    value: "N",
    summary: "The most new variables in one loop; 0 means no bound [default: from the target]",
};

#[cfg(feature = "scalar")]
fn osr(arguments: &Arguments<'_>) -> Result<AnyPass, String> {
    let default = crate::scalar::StrengthReduction::default();
    pass(arguments.get(MAX_IVS.name)?.map_or(default, |most| default.max_variables(most)))
}

#[cfg(feature = "scalar")]
const RECURSION: PassOption = PassOption {
    name: "recursion",
    value: "refuse|keep",
    summary: "Whether a recursive call is an error, or stays a call [default: refuse]",
};

#[cfg(feature = "scalar")]
fn inline(arguments: &Arguments<'_>) -> Result<AnyPass, String> {
    let inliner = crate::scalar::Inliner::default();
    let inliner = match arguments.get::<String>(RECURSION.name)?.as_deref() {
        None | Some("refuse") => inliner,
        Some("keep") => inliner.keeping_recursion(),
        Some(other) => return Err(format!("`recursion={other}`: expected `refuse` or `keep`")),
    };
    Ok(AnyPass::Module(Arc::new(move |module, setting| {
        let inliner = if setting.ignore_optnone { inliner.ignoring_optnone() } else { inliner };
        inliner.run(module)
    })))
}

/// The pass after which a module is for another target.
pub(crate) const WORKGROUP: &str = "workgroup";

#[cfg(feature = "workgroup")]
const LOCAL_SIZE: PassOption = PassOption {
    name: "local-size",
    value: "XxYxZ",
    summary: "Make faster code for groups of this size only [default: any size]",
};

#[cfg(feature = "workgroup")]
const ONLY_KERNEL: PassOption =
    PassOption { name: "kernel", value: "K", summary: "Convert this kernel, and drop the others" };

#[cfg(feature = "workgroup")]
fn workgroup(arguments: &Arguments<'_>) -> Result<AnyPass, String> {
    let mut pass = crate::workgroup::Workgroup::default();
    if let Some(size) = arguments.get(LOCAL_SIZE.name)? {
        pass = pass.local_size(size);
    }
    if let Some(name) = arguments.get::<String>(ONLY_KERNEL.name)? {
        pass = pass.kernel(&name);
    }
    Ok(AnyPass::Module(Arc::new(move |module, setting| {
        let pass =
            setting.triple.into_iter().fold(pass.clone(), |pass, triple| pass.target(triple));
        let converted = pass.run(module)?.into_iter();
        Ok(converted.map(|(function, remarks)| (function, Changed::Yes, remarks)).collect())
    })))
}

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
#[cfg_attr(not(feature = "workgroup"), expect(dead_code))]
pub(crate) struct Setting<'a> {
    pub ignore_optnone: bool,
    /// The target that a lowering is for.
    pub triple: Option<&'a str>,
}

/// Gives what it did to each function that it looked at.
pub(crate) type ModulePass = dyn Fn(&mut Module, Setting<'_>) -> Result<Vec<(Global, Changed, Remarks)>, Diagnostic>
    + Send
    + Sync;

/// A pass of some form.
#[derive(Clone)]
pub(crate) enum AnyPass {
    Llvm(Arc<dyn Pass<Function, Context>>),
    #[cfg_attr(not(feature = "scalar"), expect(dead_code))]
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

    #[cfg(feature = "workgroup")]
    const fn lowering(self) -> Self {
        Self { is_lowering: true, ..self }
    }

    #[cfg(any(feature = "hexagon", feature = "ptx"))]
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
