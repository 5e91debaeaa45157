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
        let odd: Vec<_> = said.lines().filter(|line| !line.contains(": agrees")).take(30).collect();
        let is_right = said.lines().last().is_some_and(|last| last.starts_with(&tally));
        ensure!(is_right, "expected {tally}:\n{}", odd.join("\n"));
    }
    println!("{count} cases give qemu's result");
    Ok(())
}
