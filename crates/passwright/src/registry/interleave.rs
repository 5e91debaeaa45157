//! Interleaved accesses.

use passwright_interleave::interleaved_access;

use crate::Registry;

type Definition = crate::PassDefinition<passwright_ir::Module>;

pub(super) fn add_passes(registry: &mut Registry) {
    let summary = "Remove or lower the shuffles of interleaved vector loads and stores";
    registry.add(fuzzed!(
        Definition::new("interleaved-access", summary, interleaved_access),
        generator(passwright_interleave::testgen::interleaved_access)
    ));
}
