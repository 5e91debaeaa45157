//! What the fuzz targets share.

mod text;

use passwright::testgen::{Dice, Fault, Finding, Program};
use passwright::{Form, Pipeline};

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
    if pipeline.form() == Form::Mir {
        let module = passwright::hexagon::testgen::gen_mux(&mut dice);
        let property = pipeline.mir_property();
        if let Err(fault) = property.test(&module) {
            fail(&pipeline, fault, |fault| property.reduce(module, fault, |_| {}));
        }
        return;
    }
    if pipeline.form() == Form::Ptx {
        let (module, property) = (pipeline.generate_ptx(&mut dice), pipeline.ptx_property(None));
        if let Err(fault) = property.test(&module) {
            fail(&pipeline, fault, |fault| property.reduce(module, fault, |_| {}));
        }
        return;
    }
    let (module, property) = (pipeline.generate(&mut dice), pipeline.property());
    if let Err(fault) = passwright::ir::verify(&module) {
        panic!("the generator made an invalid module: {fault}\n{module}");
    }
    if let Err(fault) = property.test(&module) {
        let property = pipeline.property_on(passwright::interp::Checker::DEFAULT_RUNS);
        fail(&pipeline, fault, |fault| property.reduce(module, fault, |_| {}));
    }
}

fn fail<P: Program>(
    pipeline: &Pipeline,
    fault: Fault,
    reduce: impl FnOnce(Fault) -> Finding<P>,
) -> ! {
    eprintln!("finding: {fault}");
    if std::env::var_os("PASSWRIGHT_NO_REDUCE").is_none() {
        println!("{} passwright opt -p '{pipeline}'\n{}", P::COMMENT, reduce(fault));
    }
    std::process::abort();
}
