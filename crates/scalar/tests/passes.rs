//! Each pass on the cases in `tests/passes`, and on generated programs.

use passwright_core::{ModulePass, PassSettings};
use passwright_ir::Module;
use passwright_llvm::LlvmText;
use passwright_scalar::*;
use passwright_testgen::snapshot::{NamedPass, each_function};
use passwright_testgen::ssa::Recipe;
use passwright_testgen::{Dice, Fault, Property, assert_snapshots};

fn build(pass: NamedPass<'_>) -> Box<dyn ModulePass<Module>> {
    match (pass.name, &pass.options().collect::<Vec<_>>()[..]) {
        ("adce", []) => each_function(eliminate_dead_code),
        ("inline", []) => Box::new(Inliner::default()),
        ("inline", [("recursion", "keep")]) => Box::new(Inliner::default().keeping_recursion()),
        ("inline", [("threshold", most)]) => {
            Box::new(Inliner::default().with_threshold(most.parse().unwrap()))
        }
        ("default", _) => Box::new(Optimiser::default()),
        ("dse", []) => each_function(eliminate_dead_stores),
        ("function-attrs", []) => Box::new(infer_attributes),
        ("globaldce", []) => Box::new(remove_dead_globals),
        ("gvn", []) => each_function(number_values),
        ("instsimplify", []) => each_function(simplify_instructions),
        ("indvars", []) => each_function(simplify_variables),
        ("loop-idiom", []) => each_function(replace_loop_idioms),
        ("licm", []) => each_function(hoist_invariants),
        ("loop-rotate", []) => each_function(rotate_loops),
        ("loop-simplify", []) => each_function(simplify_loops),
        ("sroa", []) => each_function(split_allocas),
        ("loop-unroll", []) => each_function(unroll_loops),
        ("jump-threading", []) => each_function(thread_jumps),
        ("tailcallelim", []) => each_function(eliminate_tail_calls),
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

#[test]
fn dse_refines_generated_programs() {
    Property::of_pass(eliminate_dead_stores).assert_holds(mostly(testgen::dse));
}

#[test]
fn gvn_refines_generated_programs() {
    Property::of_pass(number_values).assert_holds(mostly(testgen::gvn));
}

#[test]
fn instsimplify_refines_generated_programs() {
    Property::of_pass(simplify_instructions).assert_holds(mostly(testgen::instsimplify));
}

#[test]
fn licm_refines_generated_programs() {
    Property::of_pass(hoist_invariants).assert_holds(mostly(testgen::licm));
}

#[test]
fn loop_rotate_refines_generated_programs() {
    Property::of_pass(rotate_loops).assert_holds(mostly(testgen::loops));
}

#[test]
fn loop_simplify_refines_generated_programs() {
    Property::of_pass(simplify_loops).assert_holds(mostly(testgen::loops));
}

#[test]
fn sroa_refines_generated_programs() {
    Property::of_pass(split_allocas).assert_holds(mostly(testgen::sroa));
}

fn of_module_pass(pass: impl ModulePass<Module> + 'static) -> Property<'static, Module> {
    Property::of_transform(move |module| {
        let outcome = pass.run_on_module(module, &PassSettings::default());
        outcome.map(drop).map_err(|refusal| Fault::Crashes(refusal.message))
    })
}

#[test]
fn function_attrs_refines_generated_programs() {
    of_module_pass(infer_attributes).assert_holds(mostly(testgen::function_attrs));
}

/// What stays is identical, so the checker finds no change to count.
#[test]
fn globaldce_keeps_what_is_needed_and_removes_the_rest() {
    let (property, mut shrunk) = (of_module_pass(remove_dead_globals), 0);
    for seed in 0..256 {
        let mut module = testgen::globaldce(&mut Dice::seeded(seed));
        property.test(&module).unwrap_or_else(|fault| panic!("{fault}\n{module}"));
        let before = module.context().globals().count();
        remove_dead_globals(&mut module, &PassSettings::default()).unwrap();
        shrunk += u32::from(module.context().globals().count() < before);
    }
    assert!(shrunk >= 64, "only {shrunk} modules lost a global");
}

#[test]
fn inline_with_threshold_refines_generated_programs() {
    of_module_pass(Inliner::default().with_threshold(225))
        .assert_holds(mostly(testgen::inline_with_threshold));
}

#[test]
fn optimiser_refines_generated_programs() {
    of_module_pass(Optimiser::default()).assert_holds(mostly(testgen::optimiser));
}

#[test]
fn loop_unroll_refines_generated_programs() {
    Property::of_pass(unroll_loops).assert_holds(mostly(testgen::loop_unroll));
}

#[test]
fn jump_threading_refines_generated_programs() {
    Property::of_pass(thread_jumps).assert_holds(mostly(testgen::jump_threading));
}

#[test]
fn tailcallelim_refines_generated_programs() {
    Property::of_pass(eliminate_tail_calls).assert_holds(mostly(testgen::tailcallelim));
}

#[test]
fn indvars_refines_generated_programs() {
    Property::of_pass(simplify_variables).assert_holds(mostly(testgen::indvars));
}

#[test]
fn loop_idiom_refines_generated_programs() {
    Property::of_pass(replace_loop_idioms).assert_holds(mostly(testgen::loop_idiom));
}
