//! Our own passes. One row makes a pass known to pipelines, `passwright passes` and the fuzzers.
//!
//! The rows use the public API alone, so they are also examples for a registry of yours.

/// Calls methods that only exist with the feature `testgen` on a definition.
#[cfg(any(feature = "scalar", feature = "interleave", feature = "hexagon", feature = "ptx"))]
macro_rules! fuzzed {
    ($definition:expr, $($method:ident($generator:expr)),+) => {{
        let definition = $definition;
        #[cfg(feature = "testgen")]
        let definition = definition$(.$method($generator))+;
        definition
    }};
}

#[cfg(feature = "hexagon")]
mod hexagon;
#[cfg(feature = "interleave")]
mod interleave;
#[cfg(feature = "ptx")]
mod ptx;
#[cfg(feature = "scalar")]
mod scalar;
#[cfg(feature = "workgroup")]
mod workgroup;

use std::sync::LazyLock;

use crate::{PassInfo, Registry};

/// What adds the passes of each enabled crate.
const CRATES: &[fn(&mut Registry)] = &[
    #[cfg(feature = "scalar")]
    scalar::add_passes,
    #[cfg(feature = "interleave")]
    interleave::add_passes,
    #[cfg(feature = "workgroup")]
    workgroup::add_passes,
    #[cfg(feature = "hexagon")]
    hexagon::add_passes,
    #[cfg(feature = "ptx")]
    ptx::add_passes,
];

impl Registry {
    /// A registry with every pass of the enabled features.
    pub fn standard() -> Self {
        let mut registry = Self::default();
        CRATES.iter().for_each(|add_passes| add_passes(&mut registry));
        registry
    }
}

/// Every pass of the enabled features.
pub fn passes() -> &'static [PassInfo] {
    static STANDARD: LazyLock<Registry> = LazyLock::new(Registry::standard);
    STANDARD.passes()
}
