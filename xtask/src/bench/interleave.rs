//! `llc`'s code with and without `interleaved-access` in front, by the method that
//! `xtask/corpus/interleave.py` states, and on this machine.

use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::print_table_head;
use crate::interleave::{
    Fields, TARGETS, both_versions, loops, lowered, matrix, quoted, runs_natively,
};
use crate::process::Run;
use crate::tools::{LLC, LLVM_MCA};
use crate::workspace::scratch;

/// A cell or a loop, and its cost without and with our pass.
type Row = (String, f64, f64);

pub fn bench() -> Result<()> {
    let folder = scratch()?;
    let mut columns = Vec::new();
    for (target, _) in TARGETS {
        columns.push((format!("{target}, model"), modelled(target, Fields::Whole)?));
        if runs_natively(target) {
            let program =
                both_versions("time_cells.c", &matrix(target, Fields::Whole)?, folder.path())?;
            columns.push((format!("{target}, timed"), timed(Command::new(program))?));
        }
    }
    let halves = TARGETS.iter().map(|(target, _)| {
        Ok((format!("{target}, model, half-register fields"), modelled(target, Fields::Half)?))
    });
    print_table_head(&["Target", "Geometric mean", "Worst cell", "Best cell"]);
    for (name, rows) in columns.iter().cloned().chain(halves.collect::<Result<Vec<_>>>()?) {
        let ratios = || rows.iter().map(|(_, before, after)| before / after);
        let mean = (ratios().map(f64::ln).sum::<f64>() / rows.len() as f64).exp();
        println!(
            "| {name} | {mean:.2} | {:.2} | {:.2} |",
            ratios().fold(f64::MAX, f64::min),
            ratios().fold(0.0, f64::max)
        );
    }

    println!();
    print_table_head(
        &std::iter::once("Cell")
            .chain(columns.iter().map(|(name, _)| &name[..]))
            .collect::<Vec<_>>(),
    );
    for (index, (cell, ..)) in columns[0].1.iter().enumerate() {
        let ratios: Vec<String> = columns
            .iter()
            .map(|(_, rows)| format!("{:.2}", rows[index].1 / rows[index].2))
            .collect();
        println!("| `{cell}` | {} |", ratios.join(" | "));
    }

    ensure!(runs_natively("avx2"), "timing the C loops needs a CPU with AVX2");
    let mut program = Command::new(both_versions("time_loops.c", &loops()?, folder.path())?);
    program.arg("time");
    println!();
    print_table_head(&["Loop", "clang alone, ns", "With our pass, ns", "Speed-up"]);
    for (name, before, after) in timed(program)? {
        println!("| `{name}` | {before:.0} | {after:.0} | {:.2} |", before / after);
    }
    Ok(())
}

/// libyuv's functions, timed on this CPU and modelled for AArch64.
pub fn pixels() -> Result<()> {
    crate::interleave::pixels("time")?.run()?;
    println!();
    crate::interleave::pixels("model")?.run()
}

fn timed(mut program: Command) -> Result<Vec<Row>> {
    let row = |line: &str| {
        let [name, before, after] = line.split(' ').collect::<Vec<_>>()[..] else { return None };
        Some((name.to_owned(), before.parse().ok()?, after.parse().ok()?))
    };
    program
        .text()?
        .lines()
        .map(|line| row(line).with_context(|| format!("can't read {line:?}")))
        .collect()
}

fn modelled(target: &str, fields: Fields) -> Result<Vec<Row>> {
    let module = matrix(target, fields)?;
    let (before, after) = (cycles(&module)?, cycles(&lowered(&module, &[])?)?);
    Ok(before
        .into_iter()
        .zip(after)
        .map(|((name, before), (_, after))| (name, before, after))
        .collect())
}

/// The "Total Cycles" of 100 runs of each function.
fn cycles(module: &str) -> Result<Vec<(String, f64)>> {
    let triple = quoted(module, "target triple")?;
    let comment = [("aarch64", "//"), ("arm", "@")]
        .iter()
        .find(|(arch, _)| triple.starts_with(arch))
        .map_or("#", |row| row.1);
    let (mut names, mut regions) = (Vec::new(), String::new());
    for line in String::from_utf8(LLC.command()?.arg("-O2").pipe(module.as_bytes())?)?.lines() {
        let words: Vec<&str> = line.split_whitespace().collect();
        if let Some((name, _)) =
            line.split_once(':').filter(|_| line.starts_with("load_") || line.starts_with("store_"))
        {
            names.push(name.to_owned());
            regions += &format!("{comment} LLVM-MCA-BEGIN {name}\n");
        } else if line.starts_with(".Lfunc_end") {
            regions += &format!("{comment} LLVM-MCA-END\n");
        } else if line.strip_prefix('\t').is_some_and(|text| text.starts_with(char::is_alphabetic))
            && !matches!(words[..], ["ret" | "retq" | "vzeroupper"] | ["bx", "lr"])
        {
            regions += &format!("{line}\n");
        }
    }
    let mut mca = LLVM_MCA.command()?;
    mca.args(["-iterations=100", "-all-views=0", "-summary-view", &format!("-mtriple={triple}")]);
    mca.arg(format!("-mcpu={}", quoted(module, "\"target-cpu\"")?))
        .arg(format!("-mattr={}", quoted(module, "\"target-features\"")?));
    let report = String::from_utf8(mca.pipe(regions.as_bytes())?)?;
    let totals: Vec<f64> = report
        .lines()
        .filter_map(|line| line.strip_prefix("Total Cycles:")?.trim().parse().ok())
        .collect();
    ensure!(
        totals.len() == 56 && names.len() == 56,
        "llvm-mca reported {} of {} cells",
        totals.len(),
        names.len()
    );
    Ok(names.into_iter().zip(totals).collect())
}
