//! The test with which a specialised kernel starts, so that it traps on other arguments.

use std::ops::Range;

use passwright_core::Changed;

use crate::const_prop::Assumptions;
use crate::edit::Edits;
use crate::isa::Type;
use crate::operand::{Base, Guard, Local, Operand, Symbol};
use crate::variable::Variable;
use crate::{Context, Function};

/// Compares the bits of each fixed parameter with its value. Of a struct, only the bytes that were
/// `folded` are compared, because a launch may leave anything in its padding.
pub(super) fn insert(
    function: &mut Function,
    cx: &Context,
    assumptions: &Assumptions,
    folded: &[(Local, Range<usize>)],
) -> Changed {
    let mut edits = Edits::new(function);
    let mut differs = None;
    for &(param, ref bytes) in &assumptions.params {
        let variable = &function.locals[param];
        let matters = |byte: usize| {
            variable.dimensions.is_empty()
                || folded.iter().any(|(read, range)| *read == param && range.contains(&byte))
        };
        for piece in pieces(variable, bytes.len(), matters) {
            let ty = if piece.len() == 8 { Type::B64 } else { Type::B32 };
            let (given, next) = (Operand::Reg(edits.register(ty)), edits.register(Type::Pred));
            let address = Operand::Address(Base::Symbol(Symbol::Local(param)), piece.start as i64);
            let load = format!("ld.param.u{}", 8 * piece.len());
            edits.insert_at_entry(None, load, &[given, address]);
            let bits = bytes[piece].iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
            let mut operands = vec![next.into(), given, (bits as i64).into()];
            operands.extend(differs.map(Operand::Reg));
            let combine = if differs.is_some() { ".or" } else { "" };
            edits.insert_at_entry(None, format_args!("setp.ne{combine}.{ty}"), &operands);
            differs = Some(next);
        }
    }
    if let Some(predicate) = differs {
        edits.insert_at_entry(Some(Guard { predicate, is_negated: false }), "trap", &[]);
    }
    edits.apply(function, cx)
}

/// The widest aligned loads that cover just the bytes that matter.
fn pieces(param: &Variable, size: usize, matters: impl Fn(usize) -> bool) -> Vec<Range<usize>> {
    let alignment = param.align.unwrap_or(param.element_bytes()).max(1) as usize;
    let (mut pieces, mut start) = (Vec::new(), 0);
    while start < size {
        let fits = |&width: &usize| {
            width <= alignment
                && start.is_multiple_of(width)
                && (start..start + width).all(|byte| byte < size && matters(byte))
        };
        let width = [8, 4, 2, 1].into_iter().find(fits);
        pieces.extend(width.map(|width| start..start + width));
        start += width.unwrap_or(1);
    }
    pieces
}
