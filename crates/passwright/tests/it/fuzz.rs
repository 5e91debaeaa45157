//! The fuzz targets' properties, seeded and quick.

use std::path::Path;

use passwright::ir::{Module, verify};
use passwright::llvm::read;
use passwright::testgen::ssa::{Feature, Recipe};
use passwright::testgen::{Program, strategy};
use passwright::{Form, Fuzzable, PassInfo, Pipeline, RunOptions, passes};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn ssa_passes() -> impl Iterator<Item = &'static PassInfo> {
    passes().iter().filter(|pass| pass.form == Form::Llvm)
}

/// All of them that take any module, as one pipeline.
fn in_a_row() -> String {
    let names = ssa_passes().map(|pass| pass.name).filter(|&name| name != "workgroup");
    // Some generators make recursive functions, which plain `inline` refuses.
    let names = names.map(|name| if name == "inline" { "inline<recursion=keep>" } else { name });
    names.collect::<Vec<_>>().join(",")
}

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

    #[test]
    fn writing_and_reading_bitcode_are_inverses(
        mut module in strategy(|dice| Recipe::default().generate(dice)),
        major in 15..=22u32,
    ) {
        module.context_mut().set_llvm_version(passwright::ir::LlvmVersion::new(major).unwrap());
        if module.fit_to_version().is_err() {
            module.context_mut().set_llvm_version(Default::default());
        }
        let again = passwright::bitcode::read(&passwright::bitcode::write(&module)?)?;
        verify(&again)?;
        prop_assert_eq!(lines_and_fields(&again), lines_and_fields(&module));
    }
}

/// The text of `module`. Bitcode doesn't know in which order text gave the fields of debug
/// information, nor whether it gave those that have their default.
fn lines_and_fields(module: &passwright::ir::Module) -> Vec<Vec<String>> {
    let parts = |line: &str| {
        if !line.starts_with('!') || !line.contains("!DI") {
            return vec![line.to_owned()];
        }
        let is_default =
            |part: &&str| [": false", ": 0", ": null"].iter().any(|it| part.ends_with(it));
        let parts = line.split(['(', ',', ')']).map(str::trim).filter(|part| !is_default(part));
        let mut parts: Vec<_> = parts.map(str::to_owned).collect();
        parts.sort();
        parts
    };
    module.to_string().lines().map(parts).collect()
}

/// Each crate tests its own passes alone.
#[test]
fn all_passes_in_a_row_refine_generated_programs() {
    let pipeline: Pipeline = in_a_row().parse().unwrap();
    pipeline.property(Module::FUZZ_RUNS).assert_holds(|dice| pipeline.generate::<Module>(dice));
}

#[test]
fn debug_information_never_changes_the_code() {
    let recipe = Recipe::default().with(Feature::DebugInfo, 100);
    let pipeline: Pipeline = in_a_row().parse().unwrap();
    proptest!(seeded(), |(mut module in strategy(|dice| recipe.generate(dice)))| {
        let Some(mut bare) = module.without_debug_info() else { return Ok(()) };
        for pass in pipeline.split() {
            pass.run(&mut module, RunOptions::default())?;
            pass.run(&mut bare, RunOptions::default())?;
            let code = module.without_debug_info().map(|code| code.to_string());
            prop_assert_eq!(code, Some(bare.to_string()), "after {}", pass);
        }
    });
}

#[test]
fn each_pass_has_a_fuzz_target_and_a_mutant() {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    // A package has this file, and nothing else of the repository.
    if here.join("Cargo.toml.orig").exists() {
        return;
    }
    let fuzz = here.join("../../fuzz");
    let read = |path: &str| std::fs::read_to_string(fuzz.join(path)).unwrap_or_default();
    for name in passes().iter().map(|pass| pass.name) {
        let path = format!("fuzz_targets/{name}.rs");
        assert!(read(&path).contains(&format!("\"{name}\"")), "fuzz/{path} must run `{name}`");
        assert!(read("Cargo.toml").contains(&path), "fuzz/Cargo.toml must list {path}");
        assert!(fuzz.join("mutants").join(name).is_dir(), "fuzz/mutants/{name} must hold a patch");
    }
}
