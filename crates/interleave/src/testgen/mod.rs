//! Generates programs with interleaved accesses, and near misses, for every target.

mod accesses;
mod chains;
mod formulas;
mod predicated;
mod records;

use passwright_core::Arch;
use passwright_ir::{Attribute, Context, GlobalKind, Module};
use passwright_testgen::Dice;
use passwright_testgen::ssa::Recipe;

const BUFFER_BYTES: u32 = 1024;

/// A program for fuzzing [`interleaved_access`](crate::interleaved_access).
pub fn interleaved_access(dice: &mut Dice) -> Module {
    let recipe = Recipe::default().size(3, 3).buffer_bytes(BUFFER_BYTES.into()).target(pick_triple);
    let recipe = match dice.below(2) {
        0 => recipe.size(1, 2).statement(2000, chains::chain).target(pick_planned_triple),
        _ => recipe
            .statement(300, accesses::load)
            .statement(300, accesses::store)
            .statement(100, predicated::access),
    };
    let mut module = recipe.generate(dice);
    let (cpu, features) = match passwright_core::Target::new(module.context().triple()).arch() {
        Arch::AArch64 => dice.pick(&[("generic", "+neon"), ("neoverse-v2", "+dotprod,+sve")]),
        Arch::Arm => ("cortex-a57", "+neon"),
        Arch::RiscV => dice.pick(&[("", "+v"), ("", "+v,+zvl256b")]),
        _ => dice.pick(&[
            ("znver3", ""),
            ("", "+avx2"),
            ("icelake-server", ""),
            ("x86-64-v3", ""),
            ("", "+avx"),
            ("sapphirerapids", ""),
            ("skylake-avx512", ""),
            ("knl", ""),
        ]),
    };
    for global in module.functions().iter().map(|function| function.global()).collect::<Vec<_>>() {
        let cx = module.context_mut();
        let add = |set, (key, value)| {
            cx.with_attribute(set, Attribute::String(cx.symbol(key), cx.symbol(value)))
        };
        let set = [("target-cpu", cpu), ("target-features", features)]
            .into_iter()
            .fold(cx.function_attributes(global).function, add);
        cx.edit_global(global, |data| {
            if let GlobalKind::Function(header) = &mut data.kind {
                header.attributes.function = set;
            }
        });
    }
    module
}

fn pick_triple(cx: &mut Context, dice: &mut Dice) {
    cx.set_triple(dice.pick(&[
        "aarch64-linux-gnu",
        "armv7a-linux-gnueabihf",
        "riscv64-linux-gnu",
        "x86_64-linux-gnu",
        "x86_64-linux-gnu",
    ]));
}

/// A target for which whole chains are planned.
fn pick_planned_triple(cx: &mut Context, dice: &mut Dice) {
    cx.set_triple(dice.pick(&[
        "x86_64-linux-gnu",
        "x86_64-linux-gnu",
        "x86_64-linux-gnu",
        "aarch64-linux-gnu",
    ]));
}
