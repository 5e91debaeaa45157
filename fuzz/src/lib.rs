//! What the fuzz targets share.

mod bits;
mod text;

use passwright::testgen::{Dice, Program};
use passwright::{Form, Fuzzable, Pipeline};

pub use bits::mutate_bits;
pub use text::mutate_text;

/// Defines the target of a transform. Each input picks one of the pipelines, and a module from its
/// generator.
#[macro_export]
macro_rules! transform_target {
    ($($pipeline:literal),+) => {
        libfuzzer_sys::fuzz_target!(
            init: {
                $crate::use_one_thread();
                // libFuzzer's own hook would abort before a crash is reduced.
                passwright::show_one_panic();
            },
            |bytes: &[u8]| $crate::test_transform(&[$($pipeline),+], bytes)
        );
    };
}

/// Keeps all work on libFuzzer's thread, so that an input always gives the same coverage.
pub fn use_one_thread() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread();
    pool.build_global().expect("no pool exists before the first input");
}

/// Generates, transforms, verifies and checks. A finding ends the process. Unless
/// `PASSWRIGHT_NO_REDUCE` is set, it is first reduced and printed on standard output.
pub fn test_transform(pipelines: &[&str], bytes: &[u8]) {
    let mut dice = Dice::from_bytes(bytes);
    let pipeline: Pipeline = dice.pick(pipelines).parse().expect("a target names known passes");
    match pipeline.form() {
        Form::Mir => test::<passwright::hexagon::Module>(&pipeline, &mut dice),
        Form::Ptx => test::<passwright::ptx::Module>(&pipeline, &mut dice),
        _ => test::<passwright::ir::Module>(&pipeline, &mut dice),
    }
}

fn test<M: Fuzzable>(pipeline: &Pipeline, dice: &mut Dice) {
    let module: M = pipeline.generate(dice);
    if let Err(fault) = module.verify() {
        panic!("the generator made an invalid module: {fault}\n{module}");
    }
    let Err(fault) = pipeline.property(M::FUZZ_RUNS).test(&module) else { return };
    eprintln!("finding: {fault}");
    if std::env::var_os("PASSWRIGHT_NO_REDUCE").is_none() {
        let finding = pipeline.property(M::REDUCE_RUNS).reduce(module, fault, |_| {});
        println!("{} passwright opt -p '{pipeline}'\n{finding}", <M as Program>::COMMENT);
    }
    std::process::abort();
}
