//! The instructions of inline PTX that only compute a value.

use passwright_core::FloatPredicate;
use passwright_ir::Op;

use super::Reading;
use super::registers::{Fit, Registers};
use super::syntax::Instruction;
use crate::builtins::cuda::arithmetic::{Format, Modifiers};
use crate::builtins::cuda::nvvm::shuffle;
use crate::builtins::emit::{BOOL, F32, I32, U32, Val};

const ROUNDING: &str = "rn rz rm rp";
const COMPARISONS: &str = "eq ne lt le gt ge equ neu ltu leu gtu geu num nan";

/// Float instructions, and the modifiers that they may have: at most one of each group.
const ARITHMETIC: [(&str, &[&str]); 7] = [
    ("add sub mul", &[ROUNDING, "ftz", "sat"]),
    ("fma", &[ROUNDING, "ftz", "sat relu"]),
    ("div", &["approx full rn rz rm rp", "ftz"]),
    ("rcp sqrt", &["approx rn rz rm rp", "ftz"]),
    ("rsqrt sin cos lg2 ex2 tanh", &["approx", "ftz"]),
    ("min max", &["ftz", "NaN"]),
    ("neg abs", &["ftz"]),
];

pub(super) fn execute(registers: &mut Registers<'_, '_>, inst: &mut Instruction<'_>) -> Reading {
    let (operands, types) = (inst.operands.clone(), inst.types.clone());
    let Some((&target, sources)) = operands.split_first() else { return inst.unsupported() };
    let value = match (inst.opcode, &types[..], sources) {
        ("mov", [format], [source]) => {
            return registers.write_packed(target, registers.read_packed(source, format.ty)?);
        }
        ("cvt", &[to, from], _) => {
            return registers.write(
                target,
                convert(registers, inst, to, from, sources)?,
                Fit::OrWider,
            );
        }
        ("setp", &[of], &[a, b]) if of.ty.lanes == 1 => compare(registers, inst, of, [a, b])?,
        ("set", &[to, of], &[a, b]) => {
            let holds = compare(registers, inst, of, [a, b])?;
            match (to.is_float(), to.ty.bits / of.ty.lanes) {
                (true, _) if to.ty.lanes == of.ty.lanes => {
                    Modifiers::default().convert(holds.to(F32), to)
                }
                (false, bits @ (16 | 32)) => holds.signed().to(I32.with_bits(bits)),
                _ => return inst.unsupported(),
            }
        }
        (_, &[of], _) => evaluate(registers, inst, of, sources)?,
        _ => return inst.unsupported(),
    };
    registers.write(target, value, Fit::Exact)
}

/// The result of an instruction with one type.
fn evaluate<'a>(
    registers: &Registers<'a, '_>,
    inst: &mut Instruction<'_>,
    of: Format,
    sources: &[&str],
) -> Reading<Val<'a>> {
    let (ty, is_bits) = (of.ty, !of.is_float());
    let typed = |operand: &str, ty| registers.read(operand, ty, Fit::Exact);
    let read = |operand: &str| typed(operand, ty);
    Ok(match (inst.opcode, sources) {
        ("not", [a]) if is_bits => !read(a)?,
        ("and", [a, b]) if is_bits => read(a)? & read(b)?,
        ("or", [a, b]) if is_bits => read(a)? | read(b)?,
        ("xor", [a, b]) if is_bits => read(a)? ^ read(b)?,
        ("shl" | "shr", [a, by]) if is_bits && ty.bits >= 16 => {
            let (a, by, last) = (read(a)?, typed(by, U32)?, i64::from(ty.bits - 1));
            let within = by.min(last).to(ty);
            match inst.opcode {
                "shr" if ty.is_signed() => a >> within,
                "shr" => (a >> within).except(by.gt(last), 0),
                _ => (a << within).except(by.gt(last), 0),
            }
        }
        ("selp", [a, b, truth]) => typed(truth, BOOL)?.pick(read(a)?, read(b)?),
        ("shfl", [x, by, limits, mask]) if ty == U32 => {
            let (Some(_), Some(mode)) = (inst.take("sync"), inst.take("idx up down bfly")) else {
                return inst.unsupported();
            };
            shuffle(mode, typed(mask, I32)?, read(x)?, typed(by, I32)?, typed(limits, I32)?)
        }
        (opcode, _) => {
            let row = ARITHMETIC.iter().find(|(names, _)| names.split(' ').any(|it| it == opcode));
            let Some((_, groups)) = row else { return inst.unsupported() };
            let modifiers = take_modifiers(inst, groups);
            let stored = sources.iter().map(|source| read(source)).collect::<Reading<Vec<_>>>()?;
            modifiers.compute(opcode, of, &stored).map_or_else(|| inst.unsupported(), Ok)?
        }
    })
}

fn take_modifiers(inst: &mut Instruction<'_>, groups: &[&str]) -> Modifiers {
    let words: Vec<&str> = groups.iter().filter_map(|group| inst.take(group)).collect();
    Modifiers::parse(&words).expect("the groups list only known modifiers")
}

fn convert<'a>(
    registers: &Registers<'a, '_>,
    inst: &mut Instruction<'_>,
    to: Format,
    from: Format,
    sources: &[&str],
) -> Reading<Val<'a>> {
    if sources.len() != to.ty.lanes as usize
        || from.ty.lanes != 1
        || [to.ty, from.ty].contains(&BOOL)
    {
        return inst.unsupported();
    }
    let read = |source| registers.read(source, from.ty, Fit::OrWider);
    let whole = "rni rzi rmi rpi";
    let groups: &[&str] = match (from.is_float(), to.is_float()) {
        (false, false) => return Ok(read(sources[0])?.to(to.ty)),
        (false, true) => &[ROUNDING],
        (true, false) => &[whole, "ftz", "sat"],
        (true, true) if from == to => &[whole, "ftz", "sat"],
        (true, true) => &[ROUNDING, "ftz", "sat relu"],
    };
    let modifiers = take_modifiers(inst, groups);
    // Two sources make a pair, whose upper half comes first.
    let lanes = sources
        .iter()
        .rev()
        .map(|source| Ok(modifiers.flushing_singles_only(from).operand(read(source)?, from)));
    let value = registers.code.vector(&lanes.collect::<Reading<Vec<_>>>()?);
    Ok(modifiers.flushing_singles_only(to).convert(value, to))
}

fn compare<'a>(
    registers: &Registers<'a, '_>,
    inst: &mut Instruction<'_>,
    of: Format,
    [a, b]: [&str; 2],
) -> Reading<Val<'a>> {
    let Some(name) = inst.take(COMPARISONS).filter(|_| of.is_float()) else {
        return inst.unsupported();
    };
    let keyword = match name.strip_suffix('u') {
        _ if name == "num" => "ord".to_owned(),
        _ if name == "nan" => "uno".to_owned(),
        Some(unordered) => format!("u{unordered}"),
        None => format!("o{name}"),
    };
    let predicate = FloatPredicate::from_keyword(keyword.as_bytes()).expect("LLVM has them all");
    let modifiers = take_modifiers(inst, &["ftz"]);
    let number = |operand| Ok(modifiers.operand(registers.read(operand, of.ty, Fit::Exact)?, of));
    Ok(number(a)?.compare(number(b)?, Op::FCmp(predicate)))
}
