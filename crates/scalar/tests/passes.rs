//! Each pass on the cases in `tests/passes`, and on generated programs.

use passwright_core::ModulePass;
use passwright_ir::Module;
use passwright_llvm::LlvmText;
use passwright_scalar::{
    Inliner, StrengthReduction, eliminate_dead_code, promote_allocas, propagate_constants,
    reduce_strength, simplify_cfg, testgen,
};
use passwright_testgen::snapshot::{NamedPass, each_function};
use passwright_testgen::ssa::Recipe;
use passwright_testgen::{Dice, Fault, Property, assert_snapshots};

fn build(pass: NamedPass<'_>) -> Box<dyn ModulePass<Module>> {
    match (pass.name, &pass.options().collect::<Vec<_>>()[..]) {
        ("adce", []) => each_function(eliminate_dead_code),
        ("inline", []) => Box::new(Inliner::default()),
        ("inline", [("recursion", "keep")]) => Box::new(Inliner::default().keeping_recursion()),
        ("mem2reg", []) => each_function(promote_allocas),
        ("osr", []) => each_function(reduce_strength),
        ("osr", [("max-ivs", most)]) => {
            each_function(StrengthReduction::default().max_variables(most.parse().unwrap()))
        }
        ("sccp", []) => each_function(propagate_constants),
        ("simplifycfg", []) => each_function(simplify_cfg),
        _ => panic!("{pass:?} is unknown"),
    }
}

#[test]
fn snapshots() {
    assert_snapshots!(LlvmText, "define ", build);
}

/// The programs of `generator`, and now and then a general one.
fn mostly(generator: fn(&mut Dice) -> Module) -> impl Fn(&mut Dice) -> Module {
    move |dice| if dice.chance(10) { Recipe::default().generate(dice) } else { generator(dice) }
}

#[test]
fn adce_refines_generated_programs() {
    Property::of_pass(eliminate_dead_code).assert_holds(mostly(testgen::adce));
}

#[test]
fn inline_refines_generated_programs() {
    let inline = |module: &mut Module| {
        let outcome = Inliner::default().ignoring_optnone().run(module);
        outcome.map(drop).map_err(|refusal| Fault::Crashes(refusal.message))
    };
    Property::of_transform(inline).assert_holds(mostly(testgen::inline));
}

#[test]
fn mem2reg_refines_generated_programs() {
    Property::of_pass(promote_allocas).assert_holds(mostly(testgen::mem2reg));
}

#[test]
fn osr_refines_generated_programs() {
    Property::of_pass(reduce_strength).assert_holds(mostly(testgen::osr));
}

#[test]
fn sccp_refines_generated_programs() {
    Property::of_pass(propagate_constants).assert_holds(mostly(testgen::sccp));
}

#[test]
fn simplifycfg_refines_generated_programs() {
    Property::of_pass(simplify_cfg).assert_holds(mostly(testgen::simplifycfg));
}
