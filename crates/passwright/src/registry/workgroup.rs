//! The passes on GPU kernels.

#[cfg(feature = "testgen")]
use passwright_workgroup::testgen;
use passwright_workgroup::{Workgroup, isolate_regions};

use crate::{PassArguments, PassOption, Registry};

type Definition = crate::PassDefinition<passwright_ir::Module>;

#[rustfmt::skip]
pub(super) fn add_passes(registry: &mut Registry) {
    registry
        .add(fuzzed!(Definition::new("isolate-regions", "Give regions their own entry and exit blocks at barriers", isolate_regions).lowering(), generator(testgen::kernel)))
        .add(fuzzed!(Definition::on_module("workgroup", "Turn OpenCL and CUDA kernels into CPU functions that run whole groups", &[LOCAL_SIZE, KERNEL, LANES], workgroup).lowering().changing_target(), exclusive_generator(testgen::kernel)));
}

const LOCAL_SIZE: PassOption = PassOption::new(
    "local-size",
    "XxYxZ",
    "Make faster code for groups of this size only [default: any size]",
);

const KERNEL: PassOption =
    PassOption::new("kernel", "K", "Convert this kernel and drop those not named; may repeat");

const LANES: PassOption = PassOption::new(
    "lanes",
    "N",
    "Run N work-items at a time wherever that is possible; 1 makes no vectors [default: by cost]",
);

fn workgroup(arguments: &PassArguments<'_>) -> Result<Workgroup, String> {
    let mut pass = Workgroup::default();
    if let Some(size) = arguments.get(&LOCAL_SIZE)? {
        pass = pass.local_size(size);
    }
    if let Some(lanes) = arguments.get(&LANES)? {
        pass = pass.lanes(lanes);
    }
    Ok(arguments.all(&KERNEL).fold(pass, |pass, (_, name)| pass.kernel(name)))
}
