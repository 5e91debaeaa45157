//! The integer instructions, after Qualcomm's *Hexagon V67 Programmer's Reference Manual*.
//!
//! An operation takes its explicit sources in LLVM's order. A register or a constant is sign-extended
//! from 32 bits, and the result is cut to its register.

/// The sources of an instruction, padded with zeros.
pub(super) type Sources = [i64; 4];
pub(super) type Operation = Box<dyn Fn(Sources) -> i64>;

type Row = (&'static str, fn(Sources) -> i64);

#[rustfmt::skip]
const ROWS: &[Row] = &[
    ("A2_add A2_addi A2_addp PS_fi", |[a, b, ..]| a.wrapping_add(b)),
    ("A2_sub A2_subri A2_subp", |[a, b, ..]| a.wrapping_sub(b)),
    ("A2_and A2_andir A2_andp C2_and", |[a, b, ..]| a & b),
    ("A2_or A2_orir A2_orp C2_or", |[a, b, ..]| a | b),
    ("A2_xor A2_xorp C2_xor", |[a, b, ..]| a ^ b),
    ("A4_andn A4_andnp C2_andn", |[a, b, ..]| a & !b),
    ("A4_orn A4_ornp C2_orn", |[a, b, ..]| a | !b),
    ("A2_not A2_notp C2_not", |[a, ..]| !a),
    ("A2_neg A2_negp", |[a, ..]| a.wrapping_neg()),
    ("A2_abs A2_absp", |[a, ..]| a.wrapping_abs()),
    ("A2_min A2_minp", |[a, b, ..]| a.min(b)),
    ("A2_max A2_maxp", |[a, b, ..]| a.max(b)),
    ("A2_minu A2_minup", |[a, b, ..]| (a as u64).min(b as u64) as i64),
    ("A2_maxu A2_maxup", |[a, b, ..]| (a as u64).max(b as u64) as i64),
    ("A2_aslh", |[a, ..]| a << 16),
    ("A2_asrh", |[a, ..]| a >> 16),
    ("A2_sxtb", |[a, ..]| (a as i8).into()),
    ("A2_sxth", |[a, ..]| (a as i16).into()),
    ("A2_zxtb", |[a, ..]| a & 0xff),
    ("A2_zxth", |[a, ..]| a & 0xffff),
    ("A2_sxtw A2_tfrpi CONST32 CONST64", |[a, ..]| a),
    ("A2_swiz", |[a, ..]| (a as u32).swap_bytes().into()),
    ("A2_combine_ll", |[a, b, ..]| a << 16 | b & 0xffff),
    ("PS_true", |_| 0xff),
    ("PS_false", |_| 0),

    // Products and compound sums
    ("M2_mpyi M2_mpysip M2_mpysmi M2_dpmpyss_s0", |[a, b, ..]| a.wrapping_mul(b)),
    ("M2_mpysin", |[a, b, ..]| a.wrapping_mul(b).wrapping_neg()),
    ("M2_mpy_up", |[a, b, ..]| a.wrapping_mul(b) >> 32),
    ("M2_mpyu_up", |[a, b, ..]| low(a).wrapping_mul(low(b)) >> 32),
    ("M2_dpmpyuu_s0", |[a, b, ..]| low(a).wrapping_mul(low(b))),
    (
        "M2_maci M2_macsip M4_mpyrr_addr M4_mpyrr_addi M4_mpyri_addi M4_mpyri_addr M4_mpyri_addr_u2",
        |[a, b, c, _]| a.wrapping_add(b.wrapping_mul(c)),
    ),
    ("M2_macsin M2_mnaci", |[a, b, c, _]| a.wrapping_sub(b.wrapping_mul(c))),
    ("M2_acci M2_accii S4_addaddi", |[a, b, c, _]| a.wrapping_add(b).wrapping_add(c)),
    ("M2_nacci M2_naccii", |[a, b, c, _]| a.wrapping_sub(b).wrapping_sub(c)),
    ("M2_subacc S4_subaddi", |[a, b, c, _]| a.wrapping_add(b).wrapping_sub(c)),
    ("S2_addasl_rrri", |[a, b, c, _]| a.wrapping_add(b << (c & 7))),
    ("M2_xor_xacc", |[a, b, c, _]| a ^ b ^ c),
    ("S4_or_andi S4_or_andix", |[a, b, c, _]| a | b & c),
    ("S4_or_ori", |[a, b, c, _]| a | b | c),

    // Bits
    ("S4_lsli", |[a, b, ..]| shift(low(a), signed_amount(b), false)),
    ("S2_setbit_i", |[a, b, ..]| a | bit(b)),
    ("S2_clrbit_i", |[a, b, ..]| a & !bit(b)),
    ("S2_togglebit_i", |[a, b, ..]| a ^ bit(b)),
    ("S2_extractu", |[a, width, start, _]| shift(low(a), -start, false) & ones(width)),
    ("S2_extractup", |[a, width, start, _]| shift(a, -start, false) & ones(width)),
    ("S4_extract", |[a, width, start, _]| {
        shift(shift(shift(low(a), -start, false), 64 - width, false), width - 64, true)
    }),
    ("S2_insert S2_insertp", |[a, b, width, start]| {
        a & !shift(ones(width), start, false) | shift(b & ones(width), start, false)
    }),
    ("A4_bitspliti", |[a, b, ..]| shift(low(a), -b, false) << 32 | a & ones(b & 31)),
    ("S2_cl0", |[a, ..]| (a as u32).leading_zeros().into()),
    ("S2_ct0", |[a, ..]| (a as u32).trailing_zeros().into()),

    // Tests
    ("S2_tstbit_i", |[a, b, ..]| truth(a & bit(b) != 0)),
    ("S4_ntstbit_i", |[a, b, ..]| truth(a & bit(b) == 0)),
    ("C2_bitsclr C2_bitsclri", |[a, b, ..]| truth(a & b == 0)),
    ("C4_nbitsclr C4_nbitsclri", |[a, b, ..]| truth(a & b != 0)),
    ("C2_bitsset", |[a, b, ..]| truth(a & b == b)),
    ("C2_cmpeqp", |[a, b, ..]| truth(a == b)),
    ("C2_cmpgtp", |[a, b, ..]| truth(a > b)),
    ("C2_cmpgtup", |[a, b, ..]| truth(a as u64 > b as u64)),
    ("A4_cmpbeq A4_cmpbeqi", |[a, b, ..]| truth(a as u8 == b as u8)),
    ("A4_cmphgtui", |[a, b, ..]| truth(a & 0xffff > low(b))),
    ("A4_rcmpeq A4_rcmpeqi", |[a, b, ..]| (a == b).into()),
    ("A4_rcmpneq A4_rcmpneqi", |[a, b, ..]| (a != b).into()),
];

pub(super) fn find(opcode: &str) -> Option<Operation> {
    if let Some(&(_, operation)) = ROWS.iter().find(|row| row.0.split(' ').any(|it| it == opcode)) {
        return Some(Box::new(operation));
    }
    Some(match opcode.split('_').collect::<Vec<_>>()[..] {
        // `Rd = asl(Rs, #u5)`, `Rdd = lsr(Rss, Rt)` and so on
        ["S2", kind, by, size] => {
            let shift = shifter(kind, by, size)?;
            Box::new(move |[a, b, ..]| shift(a, b))
        }
        // `Rx += asl(Rs, #u5)`
        ["S2", kind, by, size, outer] => {
            let (shift, outer) = (shifter(kind, by, size)?, combiner(outer)?);
            Box::new(move |[a, b, c, _]| outer(a, shift(b, c)))
        }
        // `Rx = add(#u8, asl(Rx, #u5))`
        ["S4", outer, kind, "ri"] => {
            let (shift, outer) = (shifter(kind, "i", "r")?, combiner(outer.strip_suffix('i')?)?);
            Box::new(move |[a, b, c, _]| outer(a, shift(b, c)))
        }
        // `Rx &= or(Rs, Rt)`
        ["M4", outer @ ("and" | "or" | "xor"), inner] => {
            let (outer, inner) = (combiner(outer)?, combiner(inner)?);
            Box::new(move |[a, b, c, _]| outer(a, inner(b, c)))
        }
        _ => return None,
    })
}

/// The operation that a part of an opcode names.
pub(super) fn combiner(word: &str) -> Option<fn(i64, i64) -> i64> {
    Some(match word {
        "add" | "acc" => i64::wrapping_add,
        "sub" | "nac" => i64::wrapping_sub,
        "and" => |a, b| a & b,
        "andn" => |a, b| a & !b,
        "or" => |a, b| a | b,
        "xor" | "xacc" => |a, b| a ^ b,
        _ => return None,
    })
}

/// A shift `by` a constant (`i`) or a register (`r`), of a register (`r`) or a pair (`p`).
fn shifter(kind: &str, by: &str, size: &str) -> Option<impl Fn(i64, i64) -> i64 + use<>> {
    let (is_arithmetic, direction) = match kind {
        "asl" => (true, 1),
        "asr" => (true, -1),
        "lsl" => (false, 1),
        "lsr" => (false, -1),
        _ => return None,
    };
    let is_pair = size == "p";
    (matches!(by, "i" | "r") && (is_pair || size == "r")).then_some(move |value, amount| {
        let value = if is_arithmetic || is_pair { value } else { low(value) };
        shift(value, direction * signed_amount(amount), is_arithmetic)
    })
}

/// The low seven bits, which shift the other way if they are negative.
fn signed_amount(amount: i64) -> i64 {
    amount << 57 >> 57
}

/// Shifts left, or right if `amount` is negative.
fn shift(value: i64, amount: i64, is_arithmetic: bool) -> i64 {
    let distance = amount.unsigned_abs().min(64) as u32;
    match amount {
        0.. => value.unbounded_shl(distance),
        _ if is_arithmetic => value.unbounded_shr(distance),
        _ => (value as u64).unbounded_shr(distance) as i64,
    }
}

fn low(value: i64) -> i64 {
    value & 0xffff_ffff
}

fn bit(number: i64) -> i64 {
    1 << (number & 31)
}

fn ones(count: i64) -> i64 {
    !shift(-1, count, false)
}

/// A predicate.
pub(super) fn truth(holds: bool) -> i64 {
    if holds { 0xff } else { 0 }
}
