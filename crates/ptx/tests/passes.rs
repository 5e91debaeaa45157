//! Each pass on the cases in `tests/passes`, and on generated kernels.

use passwright_core::{ModulePass, Pass};
use passwright_ptx::semantics::Checker;
use passwright_ptx::{ConstProp, Context, Function, Module, PtxText, Remat, Specialize, testgen};
use passwright_testgen::snapshot::{NamedPass, each_function};
use passwright_testgen::{Dice, assert_snapshots};

fn specialize<'a>(options: impl Iterator<Item = (&'a str, &'a str)>) -> Specialize {
    options.fold(Specialize::default(), |pass, (key, value)| match key {
        "kernel" => pass.kernel(value),
        "ntid" => {
            let sizes: Vec<u32> = value.split('x').map(|it| it.parse().unwrap()).collect();
            pass.block(sizes.try_into().unwrap())
        }
        _ => pass.param(key.strip_prefix("param.").unwrap().parse().unwrap(), value),
    })
}

fn build(pass: NamedPass<'_>) -> Box<dyn ModulePass<Module>> {
    match (pass.name, &pass.options().collect::<Vec<_>>()[..]) {
        ("const-prop", []) => each_function(ConstProp::default()),
        ("remat", []) => each_function(Remat::CHEAP),
        ("remat-shared", []) => each_function(Remat::SHARED),
        ("remat-shared", [("all", "")]) => each_function(Remat::SHARED.everywhere()),
        ("specialize", _) => each_function(specialize(pass.options())),
        _ => panic!("{pass:?} is unknown"),
    }
}

#[test]
fn snapshots() {
    assert_snapshots!(PtxText, ".entry", build);
}

/// `pass` keeps the meaning of the kernels of `generator`, on the arguments that `fixed` allows.
fn assert_refines(
    pass: impl Pass<Function, Context>,
    generator: fn(&mut Dice) -> Module,
    fixed: &Specialize,
) {
    let transform = |module: &mut Module| {
        module.run(&pass);
        Ok(())
    };
    let property = testgen::property(transform, |before, after| {
        let assumed = |function: &Function| fixed.fixed_params(function, before.context());
        Checker::default().runs(testgen::RUNS).assuming(&assumed).modules(before, after)
    });
    property.assert_holds_on(64, generator);
}

#[test]
fn const_prop_refines_generated_kernels() {
    assert_refines(ConstProp::default(), testgen::const_prop, &Specialize::default());
}

#[test]
fn remat_refines_generated_kernels() {
    assert_refines(Remat::CHEAP.everywhere().gap(0), testgen::remat, &Specialize::default());
}

#[test]
fn remat_shared_refines_generated_kernels() {
    let pass = Remat::SHARED.everywhere().gap(0);
    assert_refines(pass, testgen::remat_shared, &Specialize::default());
}

#[test]
fn specialize_refines_generated_kernels() {
    let pass = Specialize::default().block([3, 2, 1]).param(2, "2").param(7, "-1");
    assert_refines(pass.clone(), testgen::specialize, &pass);
}
