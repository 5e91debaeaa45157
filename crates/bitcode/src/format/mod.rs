//! What the numbers in LLVM's records mean. The reader and the writer share every table here.

pub(crate) mod codes;
pub(crate) mod enums;
pub(crate) mod nodes;
pub(crate) mod words;

use passwright_core::{Float, FloatFormat, Int};
use passwright_ir::{Context, GlobalData, Linkage, Type, Visibility};

use crate::bitstream::{from_signed, to_signed};

/// The first bytes of a stream.
pub(crate) const MAGIC: [u8; 4] = *b"BC\xC0\xDE";

/// The bits of the widest enumerator, numerator or denominator. The IR keeps each in decimal.
pub(crate) const WIDEST_FIELD: u32 = 1024;

/// The integer of `width` bits that `fields` hold: 64 bits in each, the lowest first, each signed.
pub(crate) fn wide_int(width: u32, fields: &[u64]) -> Int {
    match *fields {
        [field] => Int::from_u64(width, to_signed(field) as u64),
        _ => {
            let bytes: Vec<u8> =
                fields.iter().flat_map(|&it| to_signed(it).to_le_bytes()).collect();
            Int::from_le_bytes(width, &bytes)
        }
    }
}

/// The inverse of [`wide_int`], without the high fields that are zero.
pub(crate) fn wide_fields(number: &Int) -> Vec<u64> {
    if let Some(small) = number.to_u64() {
        return vec![from_signed(small as i64)];
    }
    let word = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | i64::from(byte));
    let mut fields: Vec<u64> = number.to_le_bytes().chunks(8).map(word).map(from_signed).collect();
    while fields.last() == Some(&0) {
        fields.pop();
    }
    fields
}

/// The float that `fields` hold, if there are as many as its format takes.
pub(crate) fn float(format: FloatFormat, fields: &[u64]) -> Option<Float> {
    let bits = match (format.bits(), fields) {
        (..=64, &[bits]) => bits.into(),
        (80, &[high, low]) => u128::from(high) << 16 | u128::from(low & 0xffff),
        (128, &[low, high]) => u128::from(high) << 64 | u128::from(low),
        _ => return None,
    };
    Some(Float::from_bits(format, bits))
}

/// The inverse of [`float`].
pub(crate) fn float_fields(number: Float) -> impl Iterator<Item = u64> {
    let bits = number.to_bits();
    let (first, second) = match number.format().bits() {
        80 => (bits >> 16, Some(bits & 0xffff)),
        128 => (bits, Some(bits >> 64)),
        _ => (bits, None),
    };
    std::iter::once(first).chain(second).map(|field| field as u64)
}

/// Whether `global` is `dso_local` by its linkage or visibility. Bitcode says so all the same.
pub(crate) fn is_implicitly_local(global: &GlobalData) -> bool {
    global.linkage.is_local()
        || global.visibility != Visibility::Default && global.linkage != Linkage::ExternWeak
}

/// Whether arrays and vectors of `element` can be written as a list of plain numbers.
pub(crate) fn is_plain_element(cx: &Context, element: Type) -> bool {
    matches!(element, Type::I8 | Type::I16 | Type::I32 | Type::I64)
        || cx.float_format(element).is_some_and(|format| format.bits() <= 64)
}
