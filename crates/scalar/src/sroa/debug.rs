//! Keeps the variables of split slots visible to a debugger, as one fragment for each piece.

use passwright_ir::debug_info::{Fragment, SourceVariable};
use passwright_ir::{Context, Function, InsertPoint, Node, RecordData, RecordKind};

use super::pieces::Piece;
use super::slots::Slot;
use crate::mem2reg;

/// Moves the variables that live in `slot` to the slots of its `pieces`, where they have `values`.
pub(super) fn describe_pieces(
    function: &mut Function,
    cx: &Context,
    slot: &Slot,
    pieces: &[Piece],
    values: &[Option<mem2reg::Slot>],
) {
    if !function.has_records() {
        return;
    }
    for record in function.records_using(slot.alloca).collect::<Vec<_>>() {
        let old = function.record(record).clone();
        if old.kind != RecordKind::Declare {
            continue;
        }
        function.remove_record(record);
        for (piece, value) in pieces.iter().zip(values) {
            let is_whole = piece.size == slot.size;
            let expression = if is_whole { old.expression } else { fragment(cx, &old, piece) };
            if let Some((value, expression)) = value.zip(expression) {
                let new = RecordData::new(old.kind, old.subject, Some(expression), old.location);
                function.insert_record(
                    InsertPoint::After(value.alloca),
                    new.with_values(&[value.alloca.into()]),
                );
            }
        }
    }
}

/// The expression for the part of the variable of `record` that `piece` holds, if that is known.
fn fragment(cx: &Context, record: &RecordData, piece: &Piece) -> Option<Node> {
    let size_in_bits = SourceVariable::of(cx, record.subject)?.ty?.size_in_bits?;
    let variable = Fragment { offset_in_bits: 0, size_in_bits };
    let expression = record.expression?;
    let in_slot = match cx.node_data(expression).operands[..] {
        [] => variable,
        _ => Fragment::of(cx, expression)?,
    };
    let (start, size_in_bits) = (piece.start.checked_mul(8)?, piece.size.checked_mul(8)?);
    (start.checked_add(size_in_bits)? <= in_slot.size_in_bits).then_some(())?;
    let part =
        Fragment { offset_in_bits: in_slot.offset_in_bits.checked_add(start)?, size_in_bits };
    Some(if part == variable { expression } else { part.expression(cx) })
}
