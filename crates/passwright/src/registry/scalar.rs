//! The target-independent passes.

#[cfg(feature = "testgen")]
use passwright_scalar::testgen;
use passwright_scalar::{
    Inliner, Optimiser, StrengthReduction, eliminate_dead_code, eliminate_dead_stores,
    eliminate_tail_calls, hoist_invariants, infer_attributes, number_values, promote_allocas,
    propagate_constants, remove_dead_globals, replace_loop_idioms, rotate_loops, simplify_cfg,
    simplify_instructions, simplify_loops, simplify_variables, split_allocas, thread_jumps,
    unroll_loops,
};

use crate::{PassArguments, PassOption, Registry};

type Definition = crate::PassDefinition<passwright_ir::Module>;

#[rustfmt::skip]
pub(super) fn add_passes(registry: &mut Registry) {
    registry
        .add(fuzzed!(Definition::new("mem2reg", "Turn stack slots into SSA values", promote_allocas), generator(testgen::mem2reg)))
        .add(fuzzed!(Definition::new("sccp", "Propagate constants, and remove the edges that they rule out", propagate_constants), generator(testgen::sccp)))
        .add(fuzzed!(Definition::new("adce", "Remove instructions and branches that no effect depends on", eliminate_dead_code), generator(testgen::adce)))
        .add(fuzzed!(Definition::new("simplifycfg", "Merge blocks, fold branches, and form selects and switches", simplify_cfg), generator(testgen::simplifycfg)))
        .add(fuzzed!(Definition::new("sroa", "Split structs and arrays on the stack into SSA values", split_allocas), generator(testgen::sroa)))
        .add(fuzzed!(Definition::new("instsimplify", "Fold constants, and apply a table of algebraic rules", simplify_instructions), generator(testgen::instsimplify)))
        .add(fuzzed!(Definition::new("gvn", "Remove repeated operations and redundant loads", number_values), generator(testgen::gvn)))
        .add(fuzzed!(Definition::new("dse", "Remove stores whose bytes nothing reads", eliminate_dead_stores), generator(testgen::dse)))
        .add(fuzzed!(Definition::new("loop-simplify", "Give each loop a preheader, one latch and dedicated exits", simplify_loops), generator(testgen::loops)))
        .add(fuzzed!(Definition::new("loop-rotate", "Move the test of a loop to its bottom", rotate_loops), generator(testgen::loops)))
        .add(fuzzed!(Definition::new("licm", "Hoist invariant code out of loops, and keep their variables in registers", hoist_invariants), generator(testgen::licm)))
        .add(fuzzed!(Definition::new("indvars", "Give loops equality tests, and variables as wide as an address", simplify_variables), generator(testgen::indvars)))
        .add(fuzzed!(Definition::new("loop-idiom", "Turn loops that fill or copy memory into `memset` and `memcpy`", replace_loop_idioms), generator(testgen::loop_idiom)))
        .add(fuzzed!(Definition::new("loop-unroll", "Repeat the bodies of small loops", unroll_loops), generator(testgen::loop_unroll)))
        .add(fuzzed!(Definition::new("jump-threading", "Send the edges that decide a branch straight to its target", thread_jumps), generator(testgen::jump_threading)))
        .add(fuzzed!(Definition::new("tailcallelim", "Turn tail recursion into loops, and mark tail calls", eliminate_tail_calls), generator(testgen::tailcallelim)))
        .add(fuzzed!(Definition::on_module("function-attrs", "State what each body shows about its function", &[], |_| Ok(infer_attributes)), generator(testgen::function_attrs)))
        .add(fuzzed!(Definition::on_module("globaldce", "Remove the functions and variables that nothing uses", &[], |_| Ok(remove_dead_globals)), generator(testgen::globaldce)))
        .add(fuzzed!(Definition::on_module("default", "The whole optimiser, as `default<O1>`", &[O1, THRESHOLD], optimiser), generator(testgen::optimiser)))
        .add(fuzzed!(Definition::with_options("osr", "Reduce expressions of induction variables to additions, and replace loop tests", &[MAX_IVS], osr), generator(testgen::osr)));
    let inline = fuzzed!(Definition::on_module("inline", "Replace calls of defined functions by their bodies", &[RECURSION, THRESHOLD], inline), generator(testgen::inline), generator(testgen::inline_with_threshold));
    #[cfg(feature = "workgroup")]
    let inline = fuzzed!(inline, generator(passwright_workgroup::testgen::kernel));
    registry.add(inline);
}

const MAX_IVS: PassOption = PassOption::new(
    "max-ivs",
    "N",
    "The most new variables in one loop; 0 means no bound [default: from the target]",
);

fn osr(arguments: &PassArguments<'_>) -> Result<StrengthReduction, String> {
    let default = StrengthReduction::default();
    Ok(arguments.get(&MAX_IVS)?.map_or(default, |most| default.max_variables(most)))
}

const RECURSION: PassOption = PassOption::new(
    "recursion",
    "refuse|keep",
    "Whether a recursive call is an error, or stays a call [default: refuse]",
);

const THRESHOLD: PassOption = PassOption::new(
    "threshold",
    "N",
    "Inline only the calls that cost at most this, where an instruction costs 5",
);

fn inline(arguments: &PassArguments<'_>) -> Result<Inliner, String> {
    let threshold = arguments.get(&THRESHOLD)?;
    let inliner = threshold.map_or(Inliner::default(), |it| Inliner::default().with_threshold(it));
    match arguments.get::<String>(&RECURSION)?.as_deref() {
        Some("refuse") if threshold.is_some() => {
            Err("with a threshold, recursive calls always stay".into())
        }
        None | Some("refuse") => Ok(inliner),
        Some("keep") => Ok(inliner.keeping_recursion()),
        Some(other) => Err(format!("`recursion={other}`: expected `refuse` or `keep`")),
    }
}

const O1: PassOption = PassOption::new("O1", "", "Optimise about as much as LLVM's `-O1`");

fn optimiser(arguments: &PassArguments<'_>) -> Result<Optimiser, String> {
    let default = Optimiser::default();
    Ok(arguments.get(&THRESHOLD)?.map_or(default, |it| default.inline_threshold(it)))
}
