//! The pass on the cases in `tests/passes`, and on generated programs.

use passwright_interleave::{Semantics, interleaved_access, testgen};
use passwright_interp::Checker;
use passwright_llvm::LlvmText;
use passwright_testgen::snapshot::each_function;
use passwright_testgen::{Property, assert_snapshots};

#[test]
fn snapshots() {
    assert_snapshots!(LlvmText, "define ", |_| each_function(interleaved_access));
}

#[test]
fn interleaved_access_refines_generated_programs() {
    static SEMANTICS: Semantics = Semantics::new();
    let checker = Checker::new().runs(Property::RUNS).intrinsics(&SEMANTICS);
    let property = Property::of_pass(interleaved_access).with_checker(checker);
    property.assert_holds(testgen::interleaved_access);
}
