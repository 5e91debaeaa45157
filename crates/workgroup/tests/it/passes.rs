//! Both passes on the cases in `tests/passes`, and on generated kernels.

use passwright_core::{Changed, ModulePass, Remarks};
use passwright_ir::{Block, Function, Module, Op};
use passwright_llvm::LlvmText;
use passwright_scalar::simplify_cfg;
use passwright_testgen::snapshot::{NamedPass, each_function};
use passwright_testgen::ssa::Recipe;
use passwright_testgen::{Dice, Fault, Property, assert_snapshots};
use passwright_workgroup::{Conversion, Lanes, Workgroup, isolate_regions, testgen};

/// The pass for one CPU, so that no result depends on the host.
fn workgroup() -> Workgroup {
    Workgroup::default().target("x86_64-unknown-linux-gnu")
}

fn build(pass: NamedPass<'_>) -> Box<dyn ModulePass<Module>> {
    match (pass.name, &pass.options().collect::<Vec<_>>()[..]) {
        ("isolate-regions", []) => each_function(isolate_regions),
        ("workgroup", [("local-size", size), ("lanes", lanes)]) => {
            Box::new(workgroup().local_size(size.parse().unwrap()).lanes(lanes.parse().unwrap()))
        }
        _ => panic!("{pass:?} is unknown"),
    }
}

#[test]
fn snapshots() {
    assert_snapshots!(LlvmText, "define ", build);
}

#[test]
fn work_group_functions_do_what_generated_kernels_do() {
    let convert = |module: &mut Module| {
        // The kernel's own size picks the vectors, so that a failure can be repeated.
        let size: usize = module.functions().iter().map(|it| it.all_insts().count()).sum();
        let pass = match size % 3 {
            0 => workgroup(),
            1 => workgroup().cpu("x86-64-v4", ""),
            _ => workgroup().target("aarch64-unknown-linux-gnu"),
        };
        let lanes = Lanes::new([0, 0, 0, 1, 4, 16, 64][size % 7]);
        let pass = lanes.into_iter().fold(pass, Workgroup::lanes);
        pass.run(module).map(drop).map_err(|refusal| Fault::Crashes(refusal.message))
    };
    let compare = |before: &Module, after: &Module| {
        let conversion = Conversion::new(before, after);
        conversion.check(conversion.kernels()[0], 2, 0).verdict
    };
    Property::new(convert, compare).assert_holds(testgen::kernel);
}

#[test]
fn isolate_regions_refines_generated_kernels() {
    Property::of_pass(isolate_regions).assert_holds(testgen::kernel);
}

/// Whether `block` only joins edges for a loop's header. `simplifycfg` keeps such a block.
fn joins_before_a_loop(function: &Function, block: Block) -> bool {
    let is_header = |to| function.loops().innermost(to).is_some_and(|it| it.header() == to);
    function.first_non_phi(block).is_some_and(|first| function.op(first) == Op::Jump)
        && function.predecessors(block).count() > 1
        && function.successors(block).all(is_header)
}

#[test]
fn isolating_twice_changes_nothing_and_simplifying_removes_the_new_blocks() {
    let mut changed = 0;
    for seed in 0..200 {
        let mut dice = Dice::seeded(seed);
        let mut module = if seed % 2 == 0 {
            testgen::kernel(&mut dice)
        } else {
            Recipe::default().generate(&mut dice)
        };
        module.run(&simplify_cfg);
        let blocks = |module: &Module| -> usize {
            let count =
                |it: &Function| it.blocks().filter(|&b| !joins_before_a_loop(it, b)).count();
            module.functions().iter().map(count).sum()
        };
        let before = blocks(&module);
        changed += u32::from(module.run(&isolate_regions).0 == Changed::Yes);
        assert_eq!(module.run(&isolate_regions).0, Changed::No, "seed {seed}");
        let (functions, cx) = module.functions_mut();
        functions.iter_mut().for_each(|it| _ = simplify_cfg(it, cx, &mut Remarks::default()));
        assert!(blocks(&module) <= before, "seed {seed}");
    }
    assert!(changed > 50, "{changed}");
}
