//! `--target`, `--cpu` and `--features`, which act as they do in LLVM's `opt`.

use passwright::Pipeline;
use passwright::ir::{Attribute, GlobalKind, Module};

#[derive(clap::Args)]
#[command(next_help_heading = "Target")]
pub struct TargetOptions {
    /// Replace the module's triple; with `workgroup`, the CPU that will run the kernels
    #[arg(long, alias = "mtriple", value_name = "TRIPLE")]
    target: Option<String>,
    /// Give this CPU to the functions that name none
    #[arg(long, alias = "mcpu")]
    cpu: Option<String>,
    /// Add these features to those of each function
    #[arg(
        long,
        alias = "mattr",
        value_name = "+a,-b",
        value_delimiter = ',',
        allow_hyphen_values = true
    )]
    features: Vec<String>,
}

impl TargetOptions {
    pub fn is_given(&self) -> bool {
        self.target.is_some() || self.cpu.is_some() || !self.features.is_empty()
    }

    /// `pipeline`, with the triple as the one that it may change to.
    pub fn aim(&self, pipeline: Pipeline) -> Pipeline {
        self.target.iter().fold(pipeline, |pipeline, triple| pipeline.for_target(triple))
    }

    /// Writes the options into `module`, so that later tools see the target that the passes saw.
    pub fn apply(&self, module: &mut Module) {
        let cx = module.context_mut();
        if let Some(triple) = &self.target {
            cx.set_triple(triple);
        }
        let features = self.signed_features();
        if self.cpu.is_none() && features.is_empty() {
            return;
        }
        let functions = cx.globals().filter(|&global| cx.global(global).as_function().is_some());
        for function in functions.collect::<Vec<_>>() {
            let old = cx.target(function);
            let mut set = cx.function_attributes(function).function;
            let mut add = |key: &str, value: &str| {
                set = cx.with_attribute(set, Attribute::String(cx.symbol(key), cx.symbol(value)));
            };
            if let Some(cpu) = self.cpu.as_deref().filter(|_| old.cpu.is_empty()) {
                add("target-cpu", cpu);
            }
            if !features.is_empty() {
                let comma = if old.features.is_empty() { "" } else { "," };
                add("target-features", &format!("{}{comma}{features}", old.features));
            }
            cx.edit_global(function, |data| {
                if let GlobalKind::Function(header) = &mut data.kind {
                    header.attributes.function = set;
                }
            });
        }
    }

    /// The features as an attribute lists them, where a bare name means `+name`.
    fn signed_features(&self) -> String {
        let signed = self.features.iter().filter(|name| !name.is_empty()).map(|name| {
            let sign = if name.starts_with(['+', '-']) { "" } else { "+" };
            format!("{sign}{}", name.to_ascii_lowercase())
        });
        signed.collect::<Vec<_>>().join(",")
    }
}
