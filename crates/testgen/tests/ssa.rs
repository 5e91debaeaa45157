//! The SSA generator and simplifications.

use passwright_core::{Changed, Remarks};
use passwright_ir::{Builder, Context, Function, InsertPoint, Module, Op, Type, verify};
use passwright_testgen::ssa::{Feature, Recipe};
use passwright_testgen::{Dice, Fault, Program, Property, Reducer, Verdict};

fn modules(count: u64) -> impl Iterator<Item = Module> {
    (0..count).map(|seed| Recipe::default().generate(&mut Dice::seeded(seed)))
}

#[test]
fn any_bytes_give_a_valid_module() {
    let large = Recipe::default().size(64, 3).with(Feature::EndlessLoops, 5);
    let odd = [Feature::DeadBlocks, Feature::Exceptions, Feature::Irreducible, Feature::Undef];
    let odd = odd.into_iter().fold(Recipe::default(), |recipe, feature| recipe.with(feature, 40));
    let mut random = Dice::seeded(0);
    for length in 0..3000 {
        let stuck = random.chance(10).then(|| random.bits(8));
        let bytes = (0..length).map(|_| stuck.unwrap_or_else(|| random.bits(8)) as u8);
        let mut dice = Dice::from_bytes(bytes.collect::<Vec<_>>());
        let module = [&Recipe::default(), &large, &odd][length % 3].generate(&mut dice);
        verify(&module).unwrap_or_else(|fault| panic!("{fault}\n{module}"));
    }
}

#[test]
fn every_feature_turns_up() {
    let text: String = modules(400).map(|module| module.to_string()).collect();
    let features = "phi switch indirectbr invoke resume unreachable alloca volatile atomicrmw \
        lifetime.end memcpy @escape constant weak fcmp shufflevector insertvalue freeze nsw exact \
        undef poison !range #dbg_value #dbg_declare usub.sat.i8 with.overflow";
    for feature in features.split_whitespace() {
        assert!(text.contains(feature), "no module has {feature}");
    }
}

#[test]
fn stripping_debug_information_leaves_none() {
    let stripped: Vec<_> = modules(100).filter_map(|module| module.without_debug_info()).collect();
    assert!(stripped.len() >= 5);
    for module in stripped {
        verify(&module).unwrap();
        assert!(!module.to_string().contains("dbg"), "{module}");
    }
}

#[test]
fn a_module_shrinks_to_the_instruction_that_matters() {
    for wanted in [" = mul ", " switch ", " = phi ", " store volatile ", " invoke "] {
        let is_interesting = |module: &Module| module.to_string().contains(wanted);
        for module in modules(1000).filter(is_interesting).take(8) {
            let mut reducer = Reducer::new(module);
            while let Some(candidate) = reducer.propose() {
                if is_interesting(&candidate) {
                    reducer.accept(candidate);
                }
            }
            let functions = reducer.best().functions();
            let insts: usize = functions.iter().map(|body| body.all_insts().count()).sum();
            // A landing pad needs an `invoke` and two returns around it.
            assert!(insts <= 5, "{}", reducer.best());
        }
    }
}

#[test]
fn most_functions_end_and_are_defined_on_some_input() {
    let add_dead_code = |function: &mut Function, cx: &Context, _: &mut Remarks| {
        Builder::new(function, cx, InsertPoint::Start(function.entry()))
            .freeze(cx.int(Type::I1, 0));
        Changed::Yes
    };
    let property = Property::of_pass(add_dead_code);
    let verdicts: Vec<_> = modules(400).map(|module| property.test(&module).unwrap()).collect();
    let doubts: Vec<_> = verdicts.iter().filter(|&verdict| *verdict != Verdict::Agrees).collect();
    assert!(doubts.len() <= 40, "{doubts:#?}");
    assert!(!format!("{doubts:?}").contains("limit"), "{doubts:#?}");
}

#[test]
fn a_speculated_load_is_soon_found() {
    // Moves the plain load that starts a block into the only block before it.
    let speculate = |function: &mut Function, _: &Context, _: &mut Remarks| {
        for load in function.all_insts().collect::<Vec<_>>() {
            let block = function.block_of(load);
            if matches!(function.op(load), Op::Load(access) if access.is_simple())
                && function.first_inst(block) == Some(load)
                && let [source] = function.predecessors(block).collect::<Vec<_>>()[..]
                && let Some(branch) = function.terminator(source)
                && function.op(branch) == Op::Branch
                && source != block
            {
                function.move_inst(load, InsertPoint::Before(branch));
            }
        }
        Changed::Yes
    };
    let property = Property::of_pass(speculate);
    let found =
        modules(100).filter(|module| matches!(property.test(module), Err(Fault::Differs(_))));
    assert!(found.count() >= 5);
}
