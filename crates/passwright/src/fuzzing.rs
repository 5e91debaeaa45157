//! The generator that suits each pass, and the fuzz property of a pipeline.

use std::sync::Once;

use passwright_ir::Module;
use passwright_testgen::ssa::Recipe;
use passwright_testgen::{Dice, Fault, Property};

use crate::{Pipeline, RunError, RunOptions, check_modules};

type Generator<P = Module> = fn(&mut Dice) -> P;

/// The generators of each pass. A pass without one gets the default recipe, and a test fails if that
/// rarely makes it fire.
#[rustfmt::skip]
const GENERATORS: &[(&str, Generator)] = &[
    #[cfg(feature = "scalar")] ("mem2reg", crate::scalar::testgen::mem2reg),
    #[cfg(feature = "scalar")] ("sccp", crate::scalar::testgen::sccp),
    #[cfg(feature = "scalar")] ("adce", crate::scalar::testgen::adce),
    #[cfg(feature = "scalar")] ("simplifycfg", crate::scalar::testgen::simplifycfg),
    #[cfg(feature = "interleave")] ("interleaved-access", crate::interleave::testgen::interleaved_access),
    #[cfg(feature = "scalar")] ("osr", crate::scalar::testgen::osr),
    #[cfg(feature = "scalar")] ("inline", crate::scalar::testgen::inline),
    #[cfg(feature = "workgroup")] ("inline", crate::workgroup::testgen::kernel),
    #[cfg(feature = "workgroup")] ("isolate-regions", crate::workgroup::testgen::kernel),
];

/// The same for PTX.
#[cfg(feature = "ptx")]
const PTX_GENERATORS: &[(&str, Generator<crate::ptx::Module>)] = &[
    ("const-prop", crate::ptx::testgen::const_prop),
    ("remat-shared", crate::ptx::testgen::remat_shared),
    ("remat", crate::ptx::testgen::remat),
];

#[cfg(feature = "ptx")]
#[doc(hidden)]
impl Pipeline {
    /// A kernel from the generator of one of the passes.
    pub fn generate_ptx(&self, dice: &mut Dice) -> crate::ptx::Module {
        let own = |name| Some(PTX_GENERATORS.iter().find(|row| row.0 == name)?.1);
        // The kernels of the other generators allow only one block size.
        match self.names().map(own).collect::<Option<Vec<_>>>() {
            Some(choices) if !choices.is_empty() => dice.pick(&choices)(dice),
            _ => crate::ptx::testgen::specialize(dice),
        }
    }

    /// What must hold of this pipeline on every module of PTX, on the launches that it is for. Each
    /// kernel gets so many `runs`, or else as many as suit a generated one.
    pub fn ptx_property(&self, runs: Option<u32>) -> Property<'_, crate::ptx::Module> {
        use crate::ptx::{semantics::Checker, testgen};
        let transform = |module: &mut _| self.run_ptx(module, RunOptions::default());
        testgen::property(
            move |module| transform(module).map(drop).map_err(fault),
            move |before, after| {
                let checker = Checker::default().runs(runs.unwrap_or(testgen::RUNS));
                checker
                    .assuming(&|function| self.fixed_params(function, before.context()))
                    .modules(before, after)
            },
        )
    }
}

#[doc(hidden)]
impl Pipeline {
    /// A module from the generator of one of the passes, or now and then a general one.
    pub fn generate(&self, dice: &mut Dice) -> Module {
        #[cfg(feature = "workgroup")]
        if self.changes_target() {
            return crate::workgroup::testgen::kernel(dice);
        }
        let own = |name| GENERATORS.iter().filter(move |&&(other, _)| other == name);
        let mut choices: Vec<_> = self.names().flat_map(own).map(|&(_, own)| (9, own)).collect();
        choices.push((1, |dice| Recipe::default().generate(dice)));
        dice.weighted(&choices)(dice)
    }

    /// What must hold of this pipeline on every module. It runs on `optnone` functions too.
    pub fn property(&self) -> Property<'_, Module> {
        self.property_on(Property::RUNS)
    }

    /// The same [`property`](Self::property), checked on up to `runs` inputs.
    pub fn property_on(&self, runs: u32) -> Property<'_, Module> {
        let options = RunOptions { ignore_optnone: true, ..RunOptions::default() };
        let transform =
            move |module: &mut Module| self.run(module, options).map(drop).map_err(fault);
        Property::new(transform, move |before, after| {
            let reports = check_modules(before, after, runs, 0, |_| true);
            passwright_testgen::ssa::weightiest(
                reports.into_iter().map(|(_, report)| report.verdict),
            )
        })
    }

    /// What must hold of this pipeline on every module of Hexagon MIR.
    #[cfg(feature = "hexagon")]
    pub fn mir_property(&self) -> Property<'_, crate::hexagon::Module> {
        let options = RunOptions { ignore_optnone: true, ..RunOptions::default() };
        crate::hexagon::testgen::property(move |module| {
            self.run_mir(module, options).map(drop).map_err(fault)
        })
    }
}

fn fault(error: RunError) -> Fault {
    match error {
        RunError::InvalidOutput { diagnostic, .. } => Fault::Invalid(diagnostic.message),
        RunError::Crash { pass, message, .. } => Fault::Crashes(format!("`{pass}`: {message}")),
        other => Fault::Crashes(other.to_string()),
    }
}

/// Shows only the first panic, because a reduction repeats it hundreds of times.
#[doc(hidden)]
pub fn show_one_panic() {
    static FIRST: Once = Once::new();
    std::panic::set_hook(Box::new(|panic| FIRST.call_once(|| eprintln!("{panic}"))));
}
