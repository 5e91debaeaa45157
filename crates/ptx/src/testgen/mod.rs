//! Random kernels, the fuzz property, and the edits that shrink a module.
//!
//! Every kernel is called `k`, and has these parameters:
//!
//! | Number | 0 | 1 | 2 | 3 | 4 | 5 | 6 | 7 |
//! |---|---|---|---|---|---|---|---|---|
//! | Type | output pointer | input pointer | `.u32` | `.u32` | `.f32` | `.u64` | 16 bytes | `.u16` |
//!
//! A kernel has no data race, provided that the lanes of a warp run in step where it says
//! `pmevent 15`. To a pass that instruction orders nothing, and the property makes it a barrier.

mod control;
mod memory;
mod program;
mod values;
mod writer;

use passwright_testgen::{Dice, Fault, Property, Verdict};

use self::writer::Recipe;
use crate::Module;

const CONSTANTS: Recipe = Recipe { constants: 60, arithmetic: 40, memory: 20, is_bounded: true };
const LOADS: Recipe = Recipe { constants: 10, arithmetic: 15, memory: 60, is_bounded: true };
const ARITHMETIC: Recipe = Recipe { constants: 15, arithmetic: 45, memory: 20, is_bounded: true };

/// Marks a point that the lanes of a warp are taken to pass together.
const IN_STEP: &str = "pmevent 15";

/// `module` as its text reads, with a warp barrier at each point that is marked [`IN_STEP`].
fn in_step(module: &Module) -> Module {
    let text = module.to_string().replace(&format!("{IN_STEP};"), "bar.warp.sync -1;");
    crate::read(text.as_bytes()).expect("the module has been verified")
}

/// A kernel that is full of constants, with guards, branches and loops that depend on them.
pub fn const_prop(dice: &mut Dice) -> Module {
    CONSTANTS.generate(dice)
}

/// A kernel of any of the other kinds, for any block of up to 512 threads.
pub fn specialize(dice: &mut Dice) -> Module {
    Recipe { is_bounded: false, ..dice.pick(&[CONSTANTS, ARITHMETIC, LOADS]) }.generate(dice)
}

/// A kernel whose shared loads are followed by barriers, calls and stores that may alias them,
/// in the same lane or in its neighbour.
pub fn remat_shared(dice: &mut Dice) -> Module {
    LOADS.generate(dice)
}

/// A kernel whose cheap values outlive the registers that they came from.
pub fn remat(dice: &mut Dice) -> Module {
    ARITHMETIC.generate(dice)
}

/// The number of launches that suits a generated kernel.
pub const RUNS: u32 = 5;

/// What must hold of `transform` on every module: see [`Property`]. `check` compares the two as
/// their text reads, so that a name which has come to mean something else is noticed, and with a warp
/// barrier for each `pmevent 15`.
pub fn property<'a>(
    transform: impl Fn(&mut Module) -> Result<(), Fault> + 'a,
    check: impl Fn(&Module, &Module) -> Vec<passwright_interp::Report> + 'a,
) -> Property<'a, Module> {
    Property::new(transform, move |before, after| {
        let verdicts =
            check(&in_step(before), &in_step(after)).into_iter().map(|report| report.verdict);
        let weight = |verdict: &Verdict| match verdict {
            Verdict::Identical => 0,
            Verdict::Agrees => 1,
            Verdict::Inconclusive(_) => 2,
            Verdict::Differs(_) => 3,
        };
        verdicts.max_by_key(weight).unwrap_or(Verdict::Identical)
    })
}

#[cfg(test)]
mod tests {
    use passwright_interp::Limits;
    use passwright_interp::threads::{Argument, Launch};

    use super::*;
    use crate::function::Tuning;
    use crate::semantics::Interpreter;

    #[test]
    fn generated_kernels_run_without_a_fault() {
        let specs = [
            "u8[400000]=zero",
            "u32[999]=random",
            "u32=3",
            "u32=0",
            "f32=2",
            "u64=9",
            "u8*16=iota",
            "u16=7",
        ];
        for seed in 0..120 {
            let generate = [const_prop, specialize, remat_shared, remat][seed % 4];
            let module = in_step(&generate(&mut Dice::seeded(seed as u64)));
            let kernel = module.functions.last().unwrap();
            let block = kernel.tuning(Tuning::ReqNTid).unwrap_or(&[5]);
            let mut launch = Launch::new(&[2], block);
            launch.shared_bytes = 32 << 10;
            let mut interpreter = Interpreter::new(&module, kernel, Limits::default());
            let arguments =
                specs.map(|spec| interpreter.place(&Argument::parse(spec, 0).unwrap()).unwrap());
            let outcome = interpreter.launch(&launch, &arguments, &mut Vec::new());
            outcome.unwrap_or_else(|failure| panic!("{module}\nseed {seed}: {failure:?}"));
        }
    }
}
