//! Files that are cut short, damaged or hostile.

use passwright_core::DiagnosticKind;
use passwright_ir::{GlobalData, Module, Packing, Type};

use crate::{MODERN, SAMPLES, bitcode_of, load};

#[test]
fn a_file_that_is_cut_short_says_so() {
    for (_, bytes) in SAMPLES {
        // The wrapper pads to 16 bytes, and a string table is the last block.
        for end in (4..bytes.len() - 16).step_by(7) {
            let fault = load(&bytes[..end]).unwrap_err();
            assert!(
                fault.position.offset().is_some_and(|offset| offset <= end),
                "{end}: {fault:?}"
            );
            assert_eq!(fault.kind, DiagnosticKind::Truncated, "{end}: {fault:?}");
        }
    }
}

#[test]
fn a_flipped_bit_gives_a_module_or_an_offset() {
    let mut refused = 0;
    for mut bytes in [SAMPLES[1].1.to_vec(), bitcode_of(MODERN)] {
        for bit in (0..8 * bytes.len()).step_by(41) {
            bytes[bit / 8] ^= 1 << (bit % 8);
            match load(&bytes) {
                Ok(module) => _ = (module.to_string(), passwright_bitcode::write(&module)),
                Err(fault) => {
                    assert!(
                        fault.position.offset().is_some_and(|it| it <= bytes.len()),
                        "{fault:?}"
                    );
                    refused += 1;
                }
            }
            bytes[bit / 8] ^= 1 << (bit % 8);
        }
    }
    assert!(refused > 300, "{refused}");
}

/// The error for a variable whose type has `levels` levels, each with `copies` of the one below.
fn nested(levels: usize, copies: usize) -> String {
    let mut module = Module::new();
    let cx = module.context_mut();
    let ty = (0..levels)
        .fold(Type::I8, |inner, _| cx.struct_type(&vec![inner; copies], Packing::Aligned));
    cx.add_global("g", GlobalData::variable(ty, None));
    passwright_bitcode::read(&passwright_bitcode::write(&module).unwrap()).unwrap_err().message
}

#[test]
fn a_small_file_cannot_stand_for_a_huge_type() {
    assert!(nested(600, 1).contains("deeper than the limit of 512"));
    assert!(nested(60, 2).contains("256 times the size of the file"));
}

#[test]
fn constants_are_nested_no_deeper_than_in_text() {
    let mut module = Module::new();
    let cx = module.context_mut();
    let deep = (0..300).fold(cx.int(Type::I8, 1), |inner, _| {
        cx.aggregate(cx.struct_type(&[cx.constant_data(inner).ty], Packing::Aligned), &[inner])
    });
    cx.add_global("g", GlobalData::variable(cx.constant_data(deep).ty, Some(deep)));
    let fault = passwright_bitcode::read(&passwright_bitcode::write(&module).unwrap()).unwrap_err();
    assert!(fault.message.contains("deeper than the limit of 256"), "{fault}");
}

#[test]
fn two_modules_in_one_file_are_refused() {
    let one = bitcode_of("@g = global i8 1");
    let fault = load(&[&one[..], &one[4..]].concat()).unwrap_err();
    assert_eq!(
        (fault.message.as_str(), fault.position.offset()),
        ("the file holds more than one module", Some(one.len()))
    );
}
