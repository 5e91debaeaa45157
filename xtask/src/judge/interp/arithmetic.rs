//! Our arithmetic against LLVM's constant folder.
//!
//! Each case is a function that applies one operation to constants. LLVM folds it, and the checker
//! must find that each version refines the other.

use anyhow::{Result, ensure};

use super::{Random, check};
use crate::judge::Scope;
use crate::process::Run;
use crate::tools::OPT;
use crate::workspace::scratch;

const WIDTHS: [u32; 10] = [1, 7, 8, 16, 32, 33, 64, 65, 128, 256];
const FLOATS: [&str; 6] = ["half", "bfloat", "float", "double", "x86_fp80", "fp128"];

/// Each row has operations, their result and their text. `T` is the operands' type;
/// `A`, `B` and `C` are constants; `F` and `I` are any float and integer types.
#[rustfmt::skip]
const ON_INTS: &[(&str, &str, &str)] = &[
    ("add sub mul udiv sdiv urem srem shl lshr ashr and or xor", "T", "OP T A, B"),
    ("eq ne ugt uge ult ule sgt sge slt sle", "i1", "icmp OP T A, B"),
    ("sitofp uitofp", "F", "OP T A to F"),
    ("ctpop bitreverse", "T", "call T @llvm.OP(T A)"),
    ("abs ctlz cttz", "T", "call T @llvm.OP(T A, i1 false)"),
    ("abs ctlz cttz", "T", "call T @llvm.OP(T A, i1 true)"),
    ("smin smax umin umax sadd.sat uadd.sat ssub.sat usub.sat", "T", "call T @llvm.OP(T A, T B)"),
    ("scmp ucmp", "i8", "call i8 @llvm.OP(T A, T B)"),
    ("fshl fshr", "T", "call T @llvm.OP(T A, T B, T C)"),
    ("sadd uadd ssub usub smul umul", "{T, i1}", "call {T, i1} @llvm.OP.with.overflow(T A, T B)"),
];
#[rustfmt::skip]
const ON_FLOATS: &[(&str, &str, &str)] = &[
    ("fadd fsub fmul fdiv frem", "T", "OP T A, B"),
    ("oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une", "i1", "fcmp OP T A, B"),
    ("fptosi fptoui", "I", "OP T A to I"),
    ("fptosi.sat fptoui.sat", "I", "call I @llvm.OP(T A)"),
    ("fabs floor ceil trunc round roundeven rint sqrt", "T", "call T @llvm.OP(T A)"),
    ("minimum maximum minimumnum maximumnum copysign", "T", "call T @llvm.OP(T A, T B)"),
    ("fma", "T", "call T @llvm.OP(T A, T B, T C)"),
];

pub fn judge(scope: Scope) -> Result<()> {
    let (cases, mut random) =
        (if scope == Scope::Sample { 5_000 } else { 50_000 }, Random(0x9e37_79b9_7f4a_7c15));
    let functions: Vec<String> = (0..cases).map(|index| case(index, &mut random)).collect();
    let folder = scratch()?;
    let [ours, theirs] = ["operations.ll", "folded.ll"].map(|name| folder.path().join(name));
    // LLVM's reader declares the intrinsics.
    let text = OPT.command()?.arg("-S").pipe(functions.concat().as_bytes())?;
    let folded = OPT.command()?.args(["-S", "-passes=instsimplify"]).pipe(&text)?;
    std::fs::write(&ours, text)?;
    std::fs::write(&theirs, &folded)?;
    let folded = String::from_utf8_lossy(&folded);
    let bodies: Vec<&str> = folded.split("\ndefine ").skip(1).collect();
    let forward = check(&[&ours, &theirs], &["--runs", "2"])?;
    let backward = check(&[&theirs, &ours], &["--runs", "2"])?;
    let mut compared = 0;
    for (((case, body), forward), backward) in
        functions.iter().zip(bodies).zip(forward).zip(backward)
    {
        if body.contains("%r = ") {
            continue;
        }
        // LLVM folds a division that is undefined behaviour to poison, or by the type alone.
        let traps = ["div i", "rem i"].iter().any(|op| case.contains(op))
            && forward.verdict == "inconclusive";
        ensure!(
            !traps || body.contains(" poison") || case.contains(" i1 ") || case.contains("srem"),
            "{case}is not undefined"
        );
        let wanted = if traps { ["inconclusive", "differs"] } else { ["agrees"; 2] };
        ensure!(
            [&forward.verdict, &backward.verdict] == wanted,
            "{case}folds to\n{body}\n{:#}\n{:#}",
            forward.entry,
            backward.entry
        );
        compared += 1;
    }
    println!("LLVM folds {compared} of {cases} operations, and all give our results");
    ensure!(compared * 10 > cases * 8, "too few were folded");
    Ok(())
}

fn case(index: usize, random: &mut Random) -> String {
    let (width, other_width) = (*random.pick(&WIDTHS), *random.pick(&WIDTHS));
    let (float, other_float) =
        (random.next() as usize % FLOATS.len(), random.next() as usize % FLOATS.len());
    let on_ints = index.is_multiple_of(2);
    let (ops, result, text) = match random.next() % 12 {
        0 if on_ints && width != other_width => {
            (if width < other_width { "zext sext" } else { "trunc" }, "I", "OP T A to I")
        }
        1 if on_ints && width.is_multiple_of(16) => ("bswap", "T", "call T @llvm.OP(T A)"),
        0 if !on_ints && float.max(1) != other_float.max(1) => {
            (if float < other_float { "fpext" } else { "fptrunc" }, "F", "OP T A to F")
        }
        2..5 => {
            if on_ints {
                ON_INTS[0]
            } else {
                ON_FLOATS[0]
            }
        }
        _ => *random.pick(if on_ints { ON_INTS } else { ON_FLOATS }),
    };
    let op = *random.pick(&ops.split(' ').collect::<Vec<_>>());
    let mut fill = |text: &str| -> String {
        let letter = |letter| match letter {
            'T' if on_ints => format!("i{width}"),
            'T' => FLOATS[float].to_owned(),
            'F' => FLOATS[other_float].to_owned(),
            'I' => format!("i{other_width}"),
            'A' | 'B' | 'C' if on_ints => int_constant(width, random),
            'A' | 'B' | 'C' => float_constant(float, random),
            other => other.to_string(),
        };
        text.replace("OP", op).chars().map(letter).collect()
    };
    let (result, text) = (fill(result), fill(text));
    // The bits of a NaN are open, so one stands for all.
    let ending = if FLOATS.contains(&&result[..]) {
        let mark = float_constant(
            FLOATS.iter().position(|&float| float == result).unwrap_or(0),
            &mut Random(3),
        );
        format!(
            "%nan = fcmp uno {result} %r, %r\n  %s = select i1 %nan, {result} {mark}, {result} %r\n  ret {result} %s"
        )
    } else {
        format!("ret {result} %r")
    };
    format!("define {result} @f{index}() {{\n  %r = {text}\n  {ending}\n}}\n")
}

fn int_constant(width: u32, random: &mut Random) -> String {
    let (top, small) = (u64::from(width) - 1, random.next() % (u64::from(width) + 2));
    let (kind, length) = (random.next() % 7, random.next() % u64::from(width));
    let mut bit = |index: u64| match kind {
        0 => index < 64 && small >> index & 1 != 0,
        1 => index >= 64 || (small % 3) >> index & 1 == 0,
        2 => index == top,
        3 => index != top,
        4 => index <= length && random.next() & 64 != 0,
        5 => index == length,
        _ => random.next() & 64 != 0,
    };
    let mut digit = |digit: u64| {
        (0..4)
            .filter(|place| 4 * digit + place <= top && bit(4 * digit + place))
            .map(|place| 1 << place)
            .sum::<u8>()
    };
    format!(
        "u0x{}",
        (0..=top / 4).rev().map(|index| format!("{:X}", digit(index))).collect::<String>()
    )
}

fn float_constant(format: usize, random: &mut Random) -> String {
    let (exponent_bits, fraction_bits) =
        [(5, 10), (8, 7), (8, 23), (11, 52), (15, 63), (15, 112)][format];
    let (bias, top) = ((1u128 << (exponent_bits - 1)) - 1, (1u128 << exponent_bits) - 1);
    let (noise, near) = (
        u128::from(random.next()) << 64 | u128::from(random.next()),
        u128::from(random.next() >> 8),
    );
    let exponent = *random.pick(&[
        0,
        1,
        top,
        top - 1,
        near % top,
        bias - 1,
        bias + near % 4,
        bias + near % 8,
        (bias + near % 130).min(top - 1),
    ]);
    let all = (1 << fraction_bits) - 1;
    let fraction = *random.pick(&[0, all, noise & all, noise & all, noise & all & !(all >> 3)]);
    let head = u128::from(random.next() >> 20 & 1) << exponent_bits | exponent;
    let bits = head << fraction_bits | fraction;
    match FLOATS[format] {
        "half" => format!("0xH{bits:04X}"),
        "bfloat" => format!("0xR{bits:04X}"),
        "float" => format!("0x{:016X}", f64::from(f32::from_bits(bits as u32)).to_bits()),
        "double" => format!("0x{bits:016X}"),
        "x86_fp80" => {
            format!("0xK{:020X}", head << 64 | u128::from(exponent != 0) << 63 | fraction)
        }
        _ => format!("0xL{:032X}", bits.rotate_left(64)),
    }
}
