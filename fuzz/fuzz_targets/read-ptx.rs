//! Any bytes are refused or read. What reads prints as text that reads and prints the same, and the
//! analyses and the passes take it without a panic.

#![no_main]

use passwright::ptx::{Analysis, read};
use passwright::{Pipeline, RunOptions};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let Ok(module) = read(text) else { return };
    let printed = module.to_string();
    let again = read(printed.as_bytes());
    let again = again.unwrap_or_else(|fault| panic!("our text is refused: {fault}\n{printed}"));
    let reprinted = again.to_string();
    assert!(printed == reprinted, "our text changes when it is read:\n{printed}\n{reprinted}");
    for function in module.functions() {
        let analysis = Analysis::new(function, module.context());
        let _ = (analysis.peak(), analysis.accesses(), analysis.uniformity());
    }
    for passes in ["specialize,remat", "remat<all;shared>,const-prop"] {
        let (pipeline, mut module) =
            (passes.parse::<Pipeline>().expect("the passes exist"), module.clone());
        pipeline.run(&mut module, RunOptions::default()).expect("the passes make valid code");
        read(module.to_string().as_bytes()).expect("what the passes make is read");
    }
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    passwright_fuzz::mutate_text(data, size, most, seed)
});
