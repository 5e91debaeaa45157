//! Any bytes are refused or read. What reads and verifies prints as text that reads, verifies and
//! prints the same.

#![no_main]

use passwright::ir::verify;
use passwright::llvm::read;

libfuzzer_sys::fuzz_target!(init: passwright_fuzz::use_one_thread(), |text: &[u8]| {
    let Ok(module) = read(text) else { return };
    if verify(&module).is_err() {
        return;
    }
    let printed = module.to_string();
    let again = read(printed.as_bytes()).and_then(|again| verify(&again).map(|()| again));
    let again = again.unwrap_or_else(|fault| panic!("our text is refused: {fault}\n{printed}"));
    let reprinted = again.to_string();
    assert!(printed == reprinted, "our text changes when it is read:\n{printed}\n{reprinted}");
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    passwright_fuzz::mutate_text(data, size, most, seed)
});
