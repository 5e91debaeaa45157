//! Each instruction that we know runs under qemu on chosen inputs. `passwright check` must then
//! agree that the code equals a transfer of qemu's result, and must differ from any other.

use std::fmt::Write;
use std::fs;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::run;
use crate::judge::Scope;
use crate::process::Run;
use crate::workspace::{passwright, scratch};

const VALUES: &[i32] = &[0, 1, -1, 127, -129, 0x1234_5678, i32::MAX, i32::MIN];
/// Only the lowest bit of a predicate decides.
const PREDICATES: &[i32] = &[0, 1, 0xfe, 0x1ff];
const RETURN: &str = "PS_jmpret $r31, implicit-def $pc, implicit $r0";
const CALL: &str = "hexagoncsr, implicit-def $pc, implicit-def $r31, implicit $r29";

/// Opcodes, and what they take. `R` is a register, `D` a pair, and `P` a predicate; the result comes
/// first. `X` and `Y` are the result as a source, and `S` is a shift's amount.
#[rustfmt::skip]
const ARITHMETIC: &[(&str, &str)] = &[
    ("A2_add A2_sub A2_and A2_or A2_xor A4_andn A4_orn A2_min A2_max A2_minu A2_maxu A2_combine_ll \
      M2_mpyi M2_mpy_up M2_mpyu_up A4_rcmpeq A4_rcmpneq", "R R R"),
    ("A2_addi A2_andir A2_orir M2_mpysip M2_mpysin A4_rcmpeqi A4_rcmpneqi S2_setbit_i S2_clrbit_i \
      S2_togglebit_i S2_asl_i_r S2_asr_i_r S2_lsr_i_r", "R R 27"),
    ("A2_subri", "R -5 R"),
    ("S4_lsli", "R -5 S"),
    ("A2_abs A2_aslh A2_asrh A2_sxtb A2_sxth A2_zxth A2_swiz S2_cl0 S2_ct0", "R R"),
    ("S2_asl_r_r S2_asr_r_r S2_lsl_r_r S2_lsr_r_r", "R R S"),
    ("S2_asl_r_p S2_asr_r_p S2_lsl_r_p S2_lsr_r_p", "D D S"),
    ("S2_asl_i_p S2_asr_i_p S2_lsr_i_p", "D D 37"),
    ("S2_asl_i_r_acc S2_asr_i_r_nac S2_lsr_i_r_xacc S2_asr_i_r_and S2_lsr_i_r_or M2_macsip M2_macsin \
      M2_accii M2_naccii S4_or_andi S4_or_ori", "R X R 9"),
    ("S2_asl_r_r_acc S2_lsr_r_r_or", "R X R S"),
    ("S2_lsr_r_p_xor", "D Y D S"),
    ("M2_maci M2_mnaci M2_acci M2_nacci M2_subacc M2_xor_xacc M4_and_or M4_or_andn M4_xor_and", "R X R R"),
    ("M4_mpyrr_addr", "R R X R"),
    ("M4_mpyrr_addi", "R 9 R R"),
    ("M4_mpyri_addi", "R 9 R 5"),
    ("M4_mpyri_addr S4_addaddi S2_addasl_rrri", "R R R 5"),
    ("M4_mpyri_addr_u2 S4_subaddi", "R R 12 R"),
    ("S4_or_andix", "R R X 77"),
    ("S4_addi_asl_ri S4_subi_lsr_ri S4_andi_lsr_ri S4_ori_asl_ri", "R 99 X 3"),
    ("S2_extractu S4_extract", "R R 9 5"),
    ("S2_extractu S4_extract", "R R 9 27"),
    ("S2_extractup", "D D 20 22"),
    ("S2_insert", "R X R 9 5"),
    ("S2_insertp", "D Y D 20 22"),
    ("A2_addp A2_subp A2_andp A2_orp A2_xorp A4_andnp A4_ornp A2_minp A2_maxp A2_minup A2_maxup", "D D D"),
    ("A2_notp A2_negp A2_absp", "D D"),
    ("A2_sxtw", "D R"),
    ("A2_combinew M2_dpmpyss_s0 M2_dpmpyuu_s0", "D R R"),
    ("A4_combineri A4_bitspliti", "D R 7"),
    ("A4_combineir", "D -7 R"),
    ("A2_combineii A4_combineii", "D -7 9"),
    ("C2_and C2_or C2_xor C2_andn C2_orn", "P P P"),
    ("C2_not", "P P"),
    ("S2_tstbit_i S4_ntstbit_i C2_bitsclri C4_nbitsclri A4_cmphgtui", "P R 7"),
    ("A4_cmpbeqi", "P R 255"),
    ("C2_bitsclr C4_nbitsclr C2_bitsset A4_cmpbeq", "P R R"),
    ("C2_cmpeqp C2_cmpgtp C2_cmpgtup", "P D D"),
    ("A2_paddt A2_psubf A2_pxort A2_pandf", "R P R R"),
    ("A2_paddif", "R P R -3"),
    ("A4_pzxtbt A4_psxthf", "R P R"),
];

/// Accesses to the 16 bytes below the stack pointer, whose address is in `r6`. `r7` is 1, `p0`
/// is true and `p1` is false.
#[rustfmt::skip]
const ACCESSES: &[&str] = &[
    "$r0 = L2_loadrb_io $r6, 3", "$r0 = L2_loadrub_io $r6, 3", "$r0 = L2_loadrh_io $r6, 6",
    "$r0 = L4_loadruh_rr $r6, $r7, 1", "$d0 = L2_loadrd_io $r6, 8\n$r0 = A2_sub $r0, $r1",
    "$r0 = L2_ploadrif_io $p1, $r6, 4, implicit $r0",
    "$r0, $r6 = L2_loadri_pi $r6, 4\n$r1 = L2_loadri_io $r6, 0\n$r0 = A2_sub $r0, $r1",
    "S2_storerb_io $r6, 1, $r4", "S4_storerh_rr $r6, $r7, 1, $r4", "S4_storeirh_io $r6, 2, -3",
    "S2_pstorerbt_io $p0, $r6, 2, $r4", "S4_storeirbf_io $p1, $r6, 0, -9",
    "$r7 = A2_tfr $r6\n$r7 = S2_storerb_pi $r7, 2, $r4\nS2_storerb_io $r7, 0, $r5",
    "L4_add_memopw_io $r6, 0, $r4", "L4_sub_memoph_io $r6, 2, $r4", "L4_or_memopb_io $r6, 1, $r4",
    "L4_isub_memopb_io $r6, 1, 5", "L4_iand_memopw_io $r6, 0, 3", "L4_ior_memoph_io $r6, 0, 9",
];

/// Code that gives `r0` to `r5` and two predicates values that depend on `turn`.
fn operands(turn: usize) -> String {
    let value = |place: usize| VALUES[(turn * (2 * place + 1) + place * (turn / 4)) % VALUES.len()];
    let registers: String = (0..6).map(|it| format!("$r{it} = A2_tfrsi {}\n", value(it))).collect();
    let amount = [3, -5, 31, 32, -33, 63, -64, 130][turn % 8];
    format!("{registers}$r8 = A2_tfrsi {amount}\n$p0 = C2_tfrrp $r3\n$p1 = C2_tfrrp $r4\n")
}

/// One instruction of [`ARITHMETIC`], whose result is then folded into `r0`.
fn arithmetic(opcode: &str, shape: &str) -> String {
    let mut supplies = [vec!["$r5", "$r4", "$r2"], vec!["$d2", "$d1"], vec!["$p1", "$p0"]];
    let source = |word| match "RDP".find(word) {
        Some(file) => supplies[file].pop().unwrap_or_default(),
        None => "XYS".find(word).map_or(word, |at| ["$r0", "$d0", "$r8"][at]),
    };
    let sources = shape.split(' ').skip(1).map(source).collect::<Vec<_>>().join(", ");
    match &shape[..1] {
        "R" => format!("$r0 = {opcode} {sources}"),
        "D" => format!("$d0 = {opcode} {sources}\n$r0 = S2_addasl_rrri $r0, $r1, 1"),
        _ => format!("$p2 = {opcode} {sources}\n$r0 = C2_tfrpr $p2"),
    }
}

/// Pieces of code that each leave a result in `r0`.
fn cases() -> Vec<String> {
    let mut cases = Vec::new();
    for (a, b) in VALUES.iter().flat_map(|&a| VALUES.iter().map(move |&b| (a, b))) {
        for compare in ["C2_cmpeq", "C2_cmpgt", "C2_cmpgtu", "C4_cmpneq", "C4_cmplte", "C4_cmplteu"]
        {
            let constant = if compare.ends_with('u') { i64::from(b as u32) } else { b.into() };
            for rest in [" $r1, $r2".to_owned(), format!("i $r1, {constant}")] {
                cases.push(format!(
                    "$r1 = A2_tfrsi {a}\n$r2 = A2_tfrsi {b}\n$p0 = {compare}{rest}\n$r0 = C2_tfrpr $p0"
                ));
            }
        }
    }
    for (p, a) in PREDICATES.iter().flat_map(|&p| VALUES.iter().map(move |&a| (p, a))) {
        let start = format!(
            "$r0 = A2_tfrsi {p}\n$p1 = C2_tfrrp $r0\n$r1 = A2_tfrsi {a}\n$r2 = A2_tfrsi 77\n"
        );
        let ends = [
            "$r0 = A2_tfr $r1".to_owned(),
            "$r0 = C2_tfrpr $p1".to_owned(),
            "$r0 = A2_tfrt $p1, $r1, implicit $r0".to_owned(),
            "$r0 = A2_tfrf $p1, $r1, implicit $r0".to_owned(),
            format!("$r0 = C2_cmoveit $p1, {a}, implicit $r0"),
            format!("$r0 = C2_cmoveif $p1, {a}, implicit $r0"),
            "$r0 = C2_mux $p1, $r1, $r2".to_owned(),
            format!("$r0 = C2_muxir $p1, $r2, {a}"),
            format!("$r0 = C2_muxri $p1, {a}, $r2"),
            format!("$r0 = C2_muxii $p1, {a}, -128"),
            "$p3_0 = A2_tfrrcr $r1\n$r0 = C2_tfrpr $p1".to_owned(),
            "$p3_0 = A2_tfrrcr $r1\n$p1 = C2_tfrrp $r0\n$r0 = A2_tfrcrr $p3_0".to_owned(),
        ];
        cases.extend(ends.map(|end| format!("{start}{end}")));
    }
    for start in (0..8).map(operands) {
        for (opcodes, shape) in ARITHMETIC {
            let codes = opcodes.split_whitespace().map(|opcode| arithmetic(opcode, shape));
            cases.extend(codes.map(|code| format!("{start}{code}")));
        }
        let fill = "$r6 = A2_addi $r29, -16\n$r7 = A2_tfrsi 1\n$p0 = C2_tfrrp $r7\n$p1 = C2_not $p0\n\
                    S2_storerd_io $r6, 0, $d1\nS2_storerd_io $r6, 8, $d2";
        for access in ACCESSES {
            let end = if access.contains("load") { "" } else { "\n$r0 = L2_loadri_io $r6, 0" };
            cases.push(format!("{start}{fill}\n{access}{end}"));
        }
    }
    cases
}

fn function(name: &str, code: &str) -> String {
    let body = code.replace('\n', "\n    ");
    format!(
        "---\nname: {name}\ntracksRegLiveness: true\nbody: |\n  bb.0:\n    {body}\n    {RETURN}\n...\n"
    )
}

fn functions(codes: impl Iterator<Item = String>) -> String {
    codes.enumerate().map(|(index, code)| function(&format!("case{index}"), &code)).collect()
}

/// A program that prints the four bytes of each case's result.
fn program(cases: &[String]) -> Result<String> {
    let (mut ir, mut main) = (String::new(), String::new());
    for index in 0..cases.len() {
        writeln!(ir, "  define i32 @case{index}() nounwind {{ ret i32 0 }}")?;
        writeln!(main, "J2_call @case{index}, {CALL}, implicit-def $r0\n$r16 = A2_tfr $r0")?;
        for shift in [0, 8, 16, 24] {
            writeln!(
                main,
                "$r0 = S2_lsr_i_r $r16, {shift}\nJ2_call &putchar, {CALL}, implicit $r0"
            )?;
        }
    }
    write!(main, "$r0 = A2_tfrsi 0\nJ2_call &exit, {CALL}, implicit $r0, implicit-def $r0")?;
    let (cases, main) = (functions(cases.iter().cloned()), function("main", &main));
    Ok(format!("--- |\n{ir}  define i32 @main() nounwind {{ ret i32 0 }}\n...\n{cases}{main}"))
}

pub fn semantics(_: Scope) -> Result<()> {
    let cases = cases();
    let (_, printed) = run(program(&cases)?.as_bytes())?;
    ensure!(printed.len() == 4 * cases.len(), "qemu printed {} bytes", printed.len());
    let results = || printed.as_chunks().0.iter().map(|&bytes| i32::from_le_bytes(bytes));

    let folder = scratch()?;
    let before = folder.path().join("before.mir");
    fs::write(&before, functions(cases.iter().cloned()))?;
    let count = cases.len();
    for (flip, tally) in
        [(0, format!("{count} agree, 0 differ")), (1, format!("0 agree, {count} differ"))]
    {
        let after = functions(results().map(|result| format!("$r0 = A2_tfrsi {}", result ^ flip)));
        let mut check = passwright()?;
        check.arg("check").arg(&before).args(["-", "--runs", "8"]);
        let said =
            String::from_utf8(check.capture(after.as_bytes(), Duration::from_secs(600))?.stdout)?;
        let odd: Vec<_> = said
            .lines()
            .filter(|line| {
                line.starts_with('@') && !line.contains([": agrees", ": differs"][flip as usize])
            })
            .take(30)
            .collect();
        let is_right = said.lines().last().is_some_and(|last| last.starts_with(&tally));
        ensure!(is_right, "expected {tally}:\n{}", odd.join("\n"));
    }
    println!("{count} cases give qemu's result");
    Ok(())
}
