//! The pass on Hexagon MIR.

use passwright_hexagon::{GenMux, Module};

use crate::{PassArguments, PassDefinition, PassOption, Registry};

pub(super) fn add_passes(registry: &mut Registry) {
    let summary = "Merge opposite conditional transfers into a mux, in Hexagon MIR";
    registry.add(fuzzed!(
        PassDefinition::<Module>::with_options("gen-mux", summary, &[DISTANCE], gen_mux),
        generator(passwright_hexagon::testgen::gen_mux)
    ));
}

const DISTANCE: PassOption = PassOption::new(
    "distance",
    "N",
    "Leave a pair whose predicate is defined within N instructions [default: 4]",
);

fn gen_mux(arguments: &PassArguments<'_>) -> Result<GenMux, String> {
    Ok(arguments.get(&DISTANCE)?.map(GenMux::with_distance).unwrap_or_default())
}
