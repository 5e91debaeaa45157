//! Any bytes are refused or read. What reads and verifies can be printed. If it can be written too,
//! that bitcode reads and verifies, and is written as the same bytes once more.

#![no_main]

use passwright::bitcode::{read, read_outline, write};
use passwright::ir::verify;

libfuzzer_sys::fuzz_target!(init: passwright_fuzz::use_one_thread(), |bytes: &[u8]| {
    if let Some((outline, bodies)) = read_outline(bytes) {
        let mut body_of = bodies.reader(outline.context());
        outline.functions().iter().for_each(|function| _ = body_of(function.global()));
    }
    let Ok(module) = read(bytes) else { return };
    if verify(&module).is_err() {
        return;
    }
    let text = module.to_string();
    let Ok(first) = write(&module) else { return };
    let rewrite = |ours: &[u8]| {
        let again = read(ours).and_then(|again| verify(&again).and_then(|()| write(&again)));
        again.unwrap_or_else(|fault| panic!("our bitcode is refused: {fault}\n{text}"))
    };
    // Reading gives some things their usual form, such as a constant that can be folded.
    let second = rewrite(&first);
    assert!(rewrite(&second) == second, "our bitcode changes when it is read:\n{text}");
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    passwright_fuzz::mutate_bits(data, size, most, seed)
});
