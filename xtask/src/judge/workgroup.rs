//! Work-group functions do what their kernels do, in the interpreter and natively.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::Scope;
use super::kernels::launch::{Arg, Lab, Launch, Runner};
use crate::corpus::name;
use crate::parallel::check_files;
use crate::process::Run;
use crate::tools::OPT;
use crate::workspace::passwright;

/// Launches that suit every generated kernel which states no size.
const SHAPES: [([usize; 3], [usize; 3]); 5] = [
    ([4, 1, 1], [64, 1, 1]),
    ([2, 2, 1], [16, 4, 1]),
    ([3, 1, 1], [37, 1, 1]),
    ([1, 2, 2], [5, 3, 2]),
    ([2, 1, 1], [32, 2, 1]),
];

/// The vectors that `workgroup` shapes code for.
#[derive(Clone, Copy, Debug)]
enum Vectors {
    Avx512,
    Avx2,
    Neon,
}

impl Vectors {
    /// Those that this machine runs, and NEON under qemu.
    fn available() -> Vec<Self> {
        let mut all = vec![Self::Neon];
        #[cfg(target_arch = "x86_64")]
        {
            all.extend(is_x86_feature_detected!("avx2").then_some(Self::Avx2));
            all.extend(is_x86_feature_detected!("avx512bw").then_some(Self::Avx512));
        }
        all
    }
}

/// The options of the pass. Without one, it leaves to scalar code what lanes would make slower.
const LANES: [&str; 4] = ["", "lanes=4", "lanes=16", "lanes=64"];

fn pipeline(options: &[&str]) -> String {
    let options: Vec<_> = options.iter().copied().filter(|it| !it.is_empty()).collect();
    if options.is_empty() {
        "workgroup".into()
    } else {
        format!("workgroup<{}>", options.join(";"))
    }
}

pub fn generated(scope: Scope) -> Result<()> {
    let (interpreted, native) = if scope == Scope::Sample { (160, 18) } else { (10_000, 500) };
    let lab = Lab::new()?;
    let fuzz = |lanes: &str, seed: usize, programs: usize| {
        let mut fuzz = passwright()?;
        fuzz.args(["fuzz", "-p", &pipeline(&[lanes]), "--seconds", "3000"]);
        fuzz.args(["--seed", &seed.to_string(), "--programs", &programs.to_string()]);
        anyhow::Ok(fuzz)
    };
    for (seed, lanes) in LANES.into_iter().enumerate() {
        let programs = interpreted / LANES.len();
        let said = fuzz(lanes, seed, programs)?.output()?;
        let tally = String::from_utf8_lossy(&said.stdout);
        print!("In the interpreter, with `{}`, {tally}", pipeline(&[lanes]));
        ensure!(tally.contains(&format!(": {programs} agree,")), "not every kernel agrees");
    }

    fuzz("", LANES.len(), native)?.arg("--keep").arg(lab.file("")).text()?;
    let files: Vec<_> = (1..=native).map(|number| lab.file(&number.to_string())).collect();
    let (all, aarch64) = (Vectors::available(), lab.prepare_aarch64()?);
    let checked = check_files(&files, |file| {
        let number: usize = name(file).parse()?;
        let chosen = if scope == Scope::Sample { &all[number % all.len()..][..1] } else { &all };
        natively(&lab, file, chosen, &aarch64)
    })?;
    println!("As machine code for {all:?}, {} kernels give the interpreter's bytes", checked.len());
    Ok(())
}

/// Every second kernel goes through LLVM's `-O2` first, for the shapes that this leaves. Those with
/// volatile warps don't, as LLVM may move their plain reads past the writes of other lanes.
fn natively(lab: &Lab, original: &Path, all: &[Vectors], aarch64: &[String; 2]) -> Result<()> {
    let number: usize = name(original).parse()?;
    let (groups, mut size) = SHAPES[number % SHAPES.len()];
    let (text, mut fixed) = (fs::read_to_string(original)?, String::new());
    if let Some(required) = required_size(&text)? {
        size = required;
    } else if !number.is_multiple_of(3) {
        fixed = format!("local-size={}x{}x{}", size[0], size[1], size[2]);
    }
    let pipeline = pipeline(&[&fixed, if number % 7 < 3 { "lanes=8" } else { "" }]);
    let mut module = original.to_owned();
    let is_in_step = text.contains("volatile");
    if number.is_multiple_of(2) && !is_in_step {
        module.set_extension("ll");
        OPT.command()?.args(["-S", "-O2"]).arg(original).arg("-o").arg(&module).text()?;
    }

    let inputs = (0..256).map(|at: usize| (at * at / 3 + number) as u8).collect();
    let pair = Arg::Value(
        [7, number as i32].map(i32::to_le_bytes).concat(),
        format!("{{i32=7;i32={number}}}"),
    );
    let buffers = [vec![0; 4096], inputs, vec![0; 4]].map(Arg::Buffer);
    let args = buffers.into_iter().chain([Arg::int(number as i32 % 9), pair]).collect();
    let launch = Launch { shared: 1024, ..Launch::new("k", &groups, &size, args) };
    // `run --kernel` keeps warps in step, but counts relying on that as a race.
    let runner = if is_in_step { Runner::LenientInterpreter } else { Runner::Interpreter };
    let expected = lab.run(runner(original), &launch)?;
    for vectors in all {
        let (target, flags): (_, &[&str]) = match vectors {
            Vectors::Avx512 => ("--cpu=x86-64-v4", &["-O3"]),
            Vectors::Avx2 => ("--cpu=x86-64-v3", &["-O3"]),
            Vectors::Neon => {
                ("--target=aarch64-unknown-linux-gnu", &["-O3", &aarch64[0], &aarch64[1]])
            }
        };
        let library = lab.link(&lab.convert_for(&module, &pipeline, &[target])?, flags)?;
        let runner = if let Vectors::Neon = vectors { Runner::Emulated } else { Runner::Native };
        ensure!(
            lab.run(runner(&library), &launch)? == expected,
            "the results differ for {vectors:?}"
        );
    }
    Ok(())
}

fn required_size(text: &str) -> Result<Option<[usize; 3]>> {
    let Some((_, after)) = text.split_once("!reqd_work_group_size ") else { return Ok(None) };
    let definition = format!("{} = !{{", after.split(' ').next().unwrap_or_default());
    let list = text.lines().find_map(|line| line.strip_prefix(&definition)).context("no size")?;
    let numbers =
        list.trim_end_matches('}').split(", ").map(|it| it.trim_start_matches("i32 ").parse());
    Ok(numbers.collect::<Result<Vec<usize>, _>>()?.try_into().ok())
}
