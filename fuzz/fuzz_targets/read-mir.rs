//! Any bytes are refused or read. What reads prints as text that reads and prints the same, and
//! `gen-mux` and the checker take it without a panic.

#![no_main]

use passwright::core::{Pass, Remarks};
use passwright::hexagon::{Checker, GenMux, read};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let Ok(mut module) = read(text) else { return };
    let printed = module.to_string();
    let again = read(printed.as_bytes());
    let again = again.unwrap_or_else(|fault| panic!("our text is refused: {fault}\n{printed}"));
    let reprinted = again.to_string();
    assert!(printed == reprinted, "our text changes when it is read:\n{printed}\n{reprinted}");
    for function in module.functions_mut() {
        GenMux::with_distance(0).run(function, &(), &mut Remarks::enabled());
        function.verify().expect("the pass makes valid code");
    }
    Checker::default().runs(1).modules(&again, &module);
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    passwright_fuzz::mutate_text(data, size, most, seed)
});
