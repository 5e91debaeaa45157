//! For each pass, a generator of modules that make it fire and reach its conditions.

use passwright_ir::Module;
use passwright_testgen::Dice;
use passwright_testgen::ssa::Feature::*;
use passwright_testgen::ssa::Recipe;

pub use crate::osr::testgen::osr;

/// Many slots that are read and written across loops, of which some have one use that forbids
/// promoting them.
pub fn mem2reg(dice: &mut Dice) -> Module {
    let slots = Recipe::default().with(Allocas, 6).with(Globals, 1).with(Accesses, 90);
    let recipe = slots.with(Integers, 20).with(Addresses, 6).with(Loops, 20).with(Undef, 6);
    recipe.with(DebugInfo, 25).generate(dice)
}

/// Constants, and values of known range, that flow through phis into conditions.
pub fn sccp(dice: &mut Dice) -> Module {
    let constants = Recipe::default().with(Constants, 45).with(Undef, 6).with(Flags, 20);
    let recipe = constants.with(Integers, 60).with(Phis, 85).with(Loops, 20).with(Globals, 4);
    recipe.with(Allocas, 1).with(Accesses, 12).with(Intrinsics, 10).generate(dice)
}

/// Few effects, so that whole branches are dead, and calls that are only nearly free of them.
pub fn adce(dice: &mut Dice) -> Module {
    let quiet = Recipe::default().size(16, 3).with(Accesses, 8).with(EmptyBlocks, 35);
    quiet.with(OrderedAccesses, 4).with(Exceptions, 4).with(EndlessLoops, 1).generate(dice)
}

/// Small and empty blocks, with phis and conditions that repeat.
pub fn simplifycfg(dice: &mut Dice) -> Module {
    let small = Recipe::default().size(14, 2).with(EmptyBlocks, 45).with(Phis, 70);
    let recipe = small.with(Equalities, 30).with(Constants, 25).with(Flags, 30).with(Undef, 6);
    recipe.with(Exceptions, 4).with(Unreachable, 6).with(EndlessLoops, 1).generate(dice)
}
