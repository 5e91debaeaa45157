//! OpenCL's `printf` and CUDA's `vprintf`, each as one call of C's, so that lines stay whole.

use passwright_ir::{CastOp, ConstantKind, Op};

use super::emit::{Code, F64, I32, I64, U64, Val};
use super::refusal::Refusal;

const NOT_CONSTANT: Refusal = Refusal::Because("its format is not a constant string");
const MISMATCH: Refusal = Refusal::Because("its format does not match its arguments");

/// A piece of a format.
enum Piece<'t> {
    Text(&'t [u8]),
    Conversion(Conversion<'t>),
}

struct Conversion<'t> {
    /// The `%`, the flags, the width and the precision.
    style: &'t [u8],
    /// The number after `v`.
    lanes: Option<u32>,
    length: &'t [u8],
    letter: u8,
}

impl Conversion<'_> {
    fn is_float(&self) -> bool {
        b"aAeEfFgG".contains(&self.letter)
    }

    fn stars(&self) -> usize {
        self.style.iter().filter(|&&byte| byte == b'*').count()
    }
}

/// Splits off the bytes at the start of `rest` that are among `set`.
fn take<'t>(rest: &mut &'t [u8], set: &[u8]) -> &'t [u8] {
    let count = rest.iter().take_while(|byte| set.contains(byte)).count();
    rest.split_off(..count).unwrap_or_default()
}

fn pieces(mut rest: &[u8]) -> Option<Vec<Piece<'_>>> {
    let mut pieces = Vec::new();
    while !rest.is_empty() {
        let plain = rest.iter().take_while(|&&byte| byte != b'%').count();
        let plain = if rest.starts_with(b"%%") { 2 } else { plain };
        if plain > 0 {
            pieces.push(Piece::Text(rest.split_off(..plain)?));
            continue;
        }
        let count = 1 + take(&mut &rest[1..], b"-+ #.*0123456789").len();
        let style = rest.split_off(..count)?;
        let lanes = match take(&mut rest, b"v") {
            b"" => None,
            _ => Some(std::str::from_utf8(take(&mut rest, b"0123456789")).ok()?.parse().ok()?),
        };
        let length = take(&mut rest, b"hlzjt");
        let letter = *rest.split_off_first().filter(|at| b"diouxXaAeEfFgGcsp".contains(at))?;
        pieces.push(Piece::Conversion(Conversion { style, lanes, length, letter }));
    }
    Some(pieces)
}

/// The text that `pointer` points at, if it is the start of a constant string.
fn constant_text(pointer: Val<'_>) -> Option<Vec<u8>> {
    let cx = pointer.code.cx();
    let mut constant = pointer.value.as_constant()?;
    while let ConstantKind::Expr(expr) = &cx.constant_data(constant).kind {
        let stays = match expr.op {
            Op::Cast(op) => matches!(op, CastOp::AddrSpaceCast | CastOp::Bitcast),
            Op::GetElementPtr(_) => expr.operands[1..].iter().all(|&index| cx.is_zero(index)),
            _ => false,
        };
        constant = stays.then_some(expr.operands[0])?;
    }
    match cx.constant_kind(cx.global(cx.as_global(constant)?).constant_contents()?)? {
        ConstantKind::Bytes(bytes) => bytes.split(|&byte| byte == 0).next().map(<[u8]>::to_vec),
        ConstantKind::Zero => Some(Vec::new()),
        _ => None,
    }
}

/// A scalar as C passes it to a variadic function.
fn promote(value: Val<'_>) -> Val<'_> {
    if value.ty.is_float() {
        value.to(F64)
    } else if value.ty.is_int() {
        value.to(I32.with_bits(value.ty.bits.max(32)))
    } else {
        value.flat()
    }
}

/// OpenCL's `printf`, which gives 0 or -1.
pub(super) fn opencl<'a>(code: &'a Code<'a>, format: Val<'a>, args: &[Val<'a>]) -> Val<'a> {
    let written = match constant_text(format) {
        Some(text) => match scalarise(&text, args) {
            Some((scalar, args)) if scalar == text => code.printf(format, &args),
            Some((scalar, args)) => code.printf(code.string(&scalar), &args),
            None => return code.refuse(MISMATCH),
        },
        // The optimiser merges calls that differ in their formats.
        None if args.iter().all(|arg| arg.ty.lanes == 1) => {
            code.printf(format, &args.iter().copied().map(promote).collect::<Vec<_>>())
        }
        None => return code.refuse(NOT_CONSTANT),
    };
    written >> 31
}

/// A format and arguments in which each lane of a vector stands for itself.
fn scalarise<'a>(format: &[u8], mut args: &[Val<'a>]) -> Option<(Vec<u8>, Vec<Val<'a>>)> {
    let (mut text, mut scalars) = (Vec::new(), Vec::new());
    for piece in pieces(format)? {
        let conversion = match piece {
            Piece::Text(plain) => {
                text.extend(plain);
                continue;
            }
            Piece::Conversion(conversion) => conversion,
        };
        let stars = args.split_off(..conversion.stars())?;
        let value = *args.split_off_first()?;
        if value.ty.lanes != conversion.lanes.unwrap_or(1) {
            return None;
        }
        let is_implied = conversion.is_float() || conversion.length == b"hl";
        for (index, lane) in value.lanes().enumerate() {
            text.extend((index > 0).then_some(b','));
            text.extend(
                [conversion.style, if is_implied { b"" } else { conversion.length }].concat(),
            );
            text.push(conversion.letter);
            scalars.extend(stars.iter().copied().chain([lane]).map(promote));
        }
    }
    Some((text, scalars))
}

/// CUDA's `vprintf`, whose arguments lie in a `buffer`, each aligned to its size. It gives their
/// number.
pub(super) fn cuda<'a>(code: &'a Code<'a>, format: Val<'a>, buffer: Val<'a>) -> Val<'a> {
    let Some(text) = constant_text(format) else { return code.refuse(NOT_CONSTANT) };
    let Some(pieces) = pieces(&text) else { return code.refuse(MISMATCH) };
    let (mut args, mut end) = (Vec::new(), 0u64);
    let mut next = |bytes: u64| {
        end = end.next_multiple_of(bytes) + bytes;
        buffer.offset(code.int(U64, (end - bytes) as i64), 1)
    };
    for piece in pieces {
        let Piece::Conversion(conversion) = piece else { continue };
        args.extend((0..conversion.stars()).map(|_| next(4).load(I32)));
        args.push(match (conversion.letter, conversion.length) {
            _ if conversion.lanes.is_some() => return code.refuse(MISMATCH),
            _ if conversion.is_float() => next(8).load(F64),
            (b's' | b'p', _) => {
                let address = next(8).value;
                code.value(code.build(|build| build.load(passwright_ir::Type::PTR, address)))
            }
            (_, b"" | b"h" | b"hh") => next(4).load(I32),
            _ => next(8).load(I64),
        });
    }
    code.printf(format, &args);
    code.int(I32, args.len() as i64)
}
