//! Tests of the core. Those of the SSA front end need the reader, and are in the facade crate.

mod memory_ssa;
mod objects;
mod offsets;
mod paths;

/// Seeded, unless `PROPTEST_RNG_SEED` says otherwise.
fn config() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    let default = Config::default();
    let rng_seed =
        if default.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { default.rng_seed };
    Config { cases: 16 * default.cases, failure_persistence: None, rng_seed, ..default }
}
