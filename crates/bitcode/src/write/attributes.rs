//! The groups of attributes, and the lists of groups.

use hashbrown::HashMap;
use passwright_core::Int;
use passwright_ir::syntax::{ALLOCATION_KINDS, SpelledAttribute};
use passwright_ir::{Attr, Attribute, AttributeList, AttributeSet, Context};

use super::draft::{Draft, Drafter};
use super::numbering::Numbering;
use super::styles::Style;
use crate::bitstream::from_signed;
use crate::format::codes::attribute::*;
use crate::format::enums::{ASYNC_TABLES, Coded, SYNC_TABLES, encode_memory};
use crate::format::wide_fields;

/// The sets of `list` that are not empty, each with the number of its place.
pub(super) fn groups(list: &AttributeList) -> impl Iterator<Item = (u64, AttributeSet)> {
    let sets = [(OF_FUNCTION, list.function), (0, list.result)].into_iter();
    sets.chain((1..).zip(list.params().iter().copied()))
        .filter(|&(_, set)| set != AttributeSet::EMPTY)
}

pub(super) fn draft(numbering: &mut Numbering<'_>) -> Draft {
    let fill = |out: &mut Drafter, numbering: &mut Numbering<'_>| {
        let (cx, mut lists, mut ids) = (numbering.cx, Drafter::default(), HashMap::new());
        out.enter(Style::AttributeGroups);
        for list in &numbering.attribute_lists {
            for (place, set) in groups(list) {
                let next = ids.len() + 1;
                let id =
                    *ids.entry((place, set)).or_insert_with(|| group(cx, next, place, set, out));
                lists.numbers(id);
            }
            lists.record(LIST);
        }
        out.exit();
        out.enter(Style::AttributeLists);
        out.append(&mut lists);
        out.exit();
    };
    super::draft_table(numbering, fill).0
}

/// Gives `id` back, unless the module's version has none of `set`.
fn group(cx: &Context, id: usize, place: u64, set: AttributeSet, out: &mut Drafter) -> Option<u64> {
    let attributes = Some(cx.spelled_attributes(set)).filter(|all| !all.is_empty())?;
    out.count(id).number(place);
    for spelled in attributes {
        match spelled {
            SpelledAttribute::Current(current) => attribute(cx, current, out),
            SpelledAttribute::Retired(retired) => _ = out.numbers([KEYWORD, retired.code()]),
        }
    }
    out.record(GROUP);
    Some(id as u64)
}

fn attribute(cx: &Context, attribute: Attribute, out: &mut Drafter) {
    let code = attribute.kind().map_or(0, Attr::code);
    let number = match attribute {
        Attribute::Keyword(Attr::UwTable) => ASYNC_TABLES,
        Attribute::Text(Attr::UwTable, word) => {
            if cx.text(word) == b"sync" {
                SYNC_TABLES
            } else {
                ASYNC_TABLES
            }
        }
        Attribute::Text(_, kinds) => {
            let is_listed = |kind: &str| {
                cx.text(kinds).split(|&byte| byte == b',').any(|it| it == kind.as_bytes())
            };
            (0..).zip(ALLOCATION_KINDS).map(|(bit, kind)| u64::from(is_listed(kind)) << bit).sum()
        }
        Attribute::Number(_, number) => number,
        Attribute::Pair(kind, first, second) => {
            let missing = if kind == Attr::AllocSize { NO_COUNT } else { first };
            u64::from(first) << 32 | u64::from(second.unwrap_or(missing))
        }
        Attribute::Memory(effects) => encode_memory(effects, cx.llvm_version().major()),
        Attribute::Captures(captures) => {
            (captures.other.bits() << 4 | captures.result.bits()).into()
        }
        _ => return other_attribute(cx, attribute, code, out),
    };
    out.numbers([NUMBER, code, number]);
}

/// An attribute that is not a number.
fn other_attribute(cx: &Context, attribute: Attribute, code: u64, out: &mut Drafter) {
    let int = |constant| cx.as_int(constant).expect("a bound is an integer");
    match attribute {
        Attribute::Type(_, ty) => _ = out.numbers([TYPE, code]).ty(ty),
        Attribute::Range(first, end) => {
            range([int(first), int(end)], out.numbers([RANGE, code, int(first).width().into()]))
        }
        Attribute::Initializes(bounds) => {
            let bounds: Vec<_> =
                (0..).map_while(|index| cx.constant_member(bounds, index)).collect();
            out.numbers([RANGE_LIST, code, bounds.len() as u64 / 2, 64]);
            bounds.as_chunks().0.iter().for_each(|pair: &[_; 2]| range(pair.map(int), out));
        }
        Attribute::String(key, value) => {
            let has_value = !cx.text(value).is_empty();
            out.number(if has_value { KEY_AND_VALUE } else { KEY });
            for text in [key].into_iter().chain(has_value.then_some(value)) {
                // A zero ends the string, here and in LLVM.
                out.numbers(cx.text(text).iter().copied().take_while(|&byte| byte != 0))
                    .number(0u8);
            }
        }
        _ => _ = out.numbers([KEYWORD, code]),
    }
}

fn range(bounds: [&Int; 2], out: &mut Drafter) {
    if bounds[0].width() <= 64 {
        out.numbers(bounds.iter().filter_map(|bound| bound.to_i64()).map(from_signed));
    } else {
        let [first, end] = bounds.map(wide_fields);
        out.number(first.len() as u64 | (end.len() as u64) << 32).numbers(first).numbers(end);
    }
}
