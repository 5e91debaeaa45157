//! The target-independent passes.

#[cfg(feature = "testgen")]
use passwright_scalar::testgen;
use passwright_scalar::{
    Inliner, StrengthReduction, eliminate_dead_code, promote_allocas, propagate_constants,
    simplify_cfg,
};

use crate::{PassArguments, PassOption, Registry};

type Definition = crate::PassDefinition<passwright_ir::Module>;

#[rustfmt::skip]
pub(super) fn add_passes(registry: &mut Registry) {
    registry
        .add(fuzzed!(Definition::new("mem2reg", "Turn stack slots into SSA values", promote_allocas), generator(testgen::mem2reg)))
        .add(fuzzed!(Definition::new("sccp", "Propagate constants, and remove the edges that they rule out", propagate_constants), generator(testgen::sccp)))
        .add(fuzzed!(Definition::new("adce", "Remove instructions and branches that no effect depends on", eliminate_dead_code), generator(testgen::adce)))
        .add(fuzzed!(Definition::new("simplifycfg", "Merge blocks, fold branches, and form selects and switches", simplify_cfg), generator(testgen::simplifycfg)))
        .add(fuzzed!(Definition::with_options("osr", "Reduce expressions of induction variables to additions, and replace loop tests", &[MAX_IVS], osr), generator(testgen::osr)));
    let inline = fuzzed!(Definition::on_module("inline", "Replace calls of defined functions by their bodies", &[RECURSION], inline), generator(testgen::inline));
    #[cfg(feature = "workgroup")]
    let inline = fuzzed!(inline, generator(passwright_workgroup::testgen::kernel));
    registry.add(inline);
}

const MAX_IVS: PassOption = PassOption::new(
    "max-ivs",
    "N",
    "The most new variables in one loop; 0 means no bound [default: from the target]",
);

fn osr(arguments: &PassArguments<'_>) -> Result<StrengthReduction, String> {
    let default = StrengthReduction::default();
    Ok(arguments.get(&MAX_IVS)?.map_or(default, |most| default.max_variables(most)))
}

const RECURSION: PassOption = PassOption::new(
    "recursion",
    "refuse|keep",
    "Whether a recursive call is an error, or stays a call [default: refuse]",
);

fn inline(arguments: &PassArguments<'_>) -> Result<Inliner, String> {
    match arguments.get::<String>(&RECURSION)?.as_deref() {
        None | Some("refuse") => Ok(Inliner::default()),
        Some("keep") => Ok(Inliner::default().keeping_recursion()),
        Some(other) => Err(format!("`recursion={other}`: expected `refuse` or `keep`")),
    }
}
