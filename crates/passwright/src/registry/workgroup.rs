//! The options of `workgroup`.

use std::sync::Arc;

use passwright_core::Changed;

use super::{AnyPass, Arguments, PassOption};

pub(super) const LOCAL_SIZE: PassOption = PassOption {
    name: "local-size",
    value: "XxYxZ",
    summary: "Make faster code for groups of this size only [default: any size]",
};

pub(super) const ONLY_KERNEL: PassOption = PassOption {
    name: "kernel",
    value: "K",
    summary: "Convert this kernel and drop those not named; may repeat",
};

pub(super) fn workgroup(arguments: &Arguments<'_>) -> Result<AnyPass, String> {
    let mut pass = crate::workgroup::Workgroup::default();
    if let Some(size) = arguments.get(LOCAL_SIZE.name)? {
        pass = pass.local_size(size);
    }
    for (_, name) in arguments.0.iter().filter(|(option, _)| *option == ONLY_KERNEL.name) {
        pass = pass.kernel(name);
    }
    Ok(AnyPass::Module(Arc::new(move |module, setting| {
        let pass =
            setting.triple.into_iter().fold(pass.clone(), |pass, triple| pass.target(triple));
        let converted = pass.run(module)?.into_iter();
        Ok(converted.map(|(function, remarks)| (function, Changed::Yes, remarks)).collect())
    })))
}
