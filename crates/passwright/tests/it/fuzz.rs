//! The fuzz targets' properties, seeded and quick.

use passwright::ir::verify;
use passwright::llvm::read;
use passwright::testgen::ssa::Recipe;
use passwright::testgen::strategy;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn seeded() -> ProptestConfig {
    let mut config = ProptestConfig { failure_persistence: None, ..Default::default() };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    config
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn printing_and_reading_are_inverses(module in strategy(|dice| Recipe::default().generate(dice))) {
        let text = module.to_string();
        let again = read(text.as_bytes())?;
        verify(&again)?;
        prop_assert_eq!(again.to_string(), text);
    }
}
