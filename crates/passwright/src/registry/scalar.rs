//! The options of the target-independent passes.

use std::sync::Arc;

use super::{AnyPass, Arguments, PassOption, pass};

pub(super) const MAX_IVS: PassOption = PassOption {
    name: "max-ivs",
    value: "N",
    summary: "The most new variables in one loop; 0 means no bound [default: from the target]",
};

pub(super) fn osr(arguments: &Arguments<'_>) -> Result<AnyPass, String> {
    let default = crate::scalar::StrengthReduction::default();
    pass(arguments.get(MAX_IVS.name)?.map_or(default, |most| default.max_variables(most)))
}

pub(super) const RECURSION: PassOption = PassOption {
    name: "recursion",
    value: "refuse|keep",
    summary: "Whether a recursive call is an error, or stays a call [default: refuse]",
};

pub(super) fn inline(arguments: &Arguments<'_>) -> Result<AnyPass, String> {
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
