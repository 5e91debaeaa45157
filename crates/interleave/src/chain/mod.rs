//! Plans a whole chain, from its loads through its arithmetic to its stores.
//!
//! A vectoriser splits records into fields, computes on each field, and joins the fields again.
//! Lowering each of those shuffles well is not enough, as most of them are not needed at all:
//!
//! ```text
//! %px = load <64 x i8>                        %a = pmaddubsw (load), <15, 75, 38, 0, ...>
//! %b, %g, %r = shufflevector %px, ...         %b = pmaddubsw (load), <15, 75, 38, 0, ...>
//! %y = 15 * zext %b + 75 * zext %g + ...  =>  %y = phaddw %a, %b
//! store (trunc (%y >> 7))                     store (shuffle (%y >> 7))
//! ```
//!
//! So we forget the vectoriser's vectors. Each stored element becomes a [term](term) over the
//! elements that were loaded, with a range. Then we vectorise those terms again, from the stores up
//! and a register at a time, as superword-level parallelism does (Larsen and Amarasinghe, PLDI
//! 2000). The idea of vectorising vector code anew is that of Mendis and others, "Revec: program
//! rejuvenation through revectorization" (CC 2019).
//!
//! | Step | Module |
//! |---|---|
//! | Find the stores that share instructions, and check that their accesses can move | [`find`], [`scope`] |
//! | Make a term for each element | [`lift`], [`simplify`] |
//! | Choose which elements share a register | [`layout`] |
//! | Choose the width and the instructions of each operation | [`select`], [`sums`] |
//! | Move bytes to where an operation wants them | [`gather`], [`route`] |
//! | Keep the cheapest of several such plans, if it clearly beats `llc` | [`search`], [`cost`], [`baseline`] |
//!
//! Legal when the accesses are plain, and can all run at the last store, loads first. The new code
//! reads and writes only bytes that the old code did.

mod baseline;
mod code;
mod cost;
mod emit;
mod find;
mod gather;
mod layout;
mod lift;
mod range;
mod route;
mod scope;
mod search;
mod select;
mod simplify;
mod sums;
mod term;
mod unit;

use std::cell::LazyCell;

use passwright_alias::ssa::AliasAnalysis;
use passwright_ir::{Context, Function, Inst, Op};

pub(crate) use cost::Cycles;
pub(crate) use unit::Unit;

use crate::matching::moves_lanes;
use crate::refusal::Refusal;
use code::Code;
use cost::Core;
use find::{Chain, Members};
use scope::Scope;

/// A plan is taken if it needs at most this percentage of the cycles that we expect of `llc`.
const MARGIN: u32 = 85;

/// The same on Zen 5 where `llc` uses registers of 512 bits, and plans still use 256. Timed there,
/// many plans with a smaller modelled gain were slower.
const WIDE_MARGIN: u32 = 57;

/// The model says little about the shortest loops, so a plan must save this much more.
const DOUBT: Cycles = Cycles(30);

/// What came of looking at one chain.
pub(crate) struct Attempt {
    /// Its loads and stores, in order. The last is a store.
    pub accesses: Vec<Inst>,
    pub plan: Result<Plan, Refusal>,
}

pub(crate) struct Plan {
    pub ours: Cycles,
    pub theirs: Cycles,
    unit: Unit,
    chain: Chain,
    code: Code,
    last_store: Inst,
    before_loop: Option<Inst>,
}

/// Plans each chain of `function`. The plans are independent: no access of one moves past an
/// access of another that it may alias.
pub(crate) fn plan_all(function: &Function, cx: &Context, unit: Unit) -> Vec<Attempt> {
    let alias = LazyCell::new(|| AliasAnalysis::new(function, cx));
    // In unreachable code an instruction can be its own operand.
    let blocks = function.blocks().filter(|&block| {
        function.insts(block).any(|inst| moves_lanes(function, cx, inst))
            && function.dominators().is_reachable(block)
            && !cx.data_layout().is_big_endian()
    });
    let mut attempts = Vec::new();
    for scope in blocks.map(|block| Scope::new(function, cx, block)) {
        for members in find::chains(scope) {
            let plan =
                members.check_order(scope, &alias).and_then(|()| plan(scope, unit, &members));
            attempts.push(Attempt { accesses: members.accesses(scope), plan });
        }
    }
    attempts
}

fn plan(scope: Scope<'_>, unit: Unit, members: &Members) -> Result<Plan, Refusal> {
    let mut chain = members.lift(scope)?;
    let (replaced, is_in_loop) = (members.replaced(scope), scope.before_loop.is_some());
    let baseline = |core| baseline::estimate(scope, unit, core, &replaced).cycles(core);
    let theirs = baseline(unit.core());
    let (ours, code) = search::cheapest(&mut chain, unit, is_in_loop)?;
    // Without any shuffle, the code is the old arithmetic and nothing else.
    let is_faster =
        100 * (ours.0 + DOUBT.0) <= MARGIN * theirs.0 || ours < theirs && !code.has_shuffles();
    if !is_faster {
        return Err(Refusal::NoFaster { ours, theirs });
    }
    // Code for AVX-512 runs on both makers' processors, whichever of them it names.
    if let Unit::Avx512 { has_vbmi, is_wide } = unit {
        if has_vbmi && code.only_moves_bytes() && members.accesses(scope).len() == 2 {
            return Err(Refusal::OnlyPermuted);
        }
        let ours = unit.work_of_code(&code, is_in_loop).cycles(Core::Zen5);
        let (theirs, margin) = (baseline(Core::Zen5), if is_wide { WIDE_MARGIN } else { 100 });
        if 100 * ours.0 > margin * theirs.0 {
            return Err(Refusal::NoFaster { ours, theirs });
        }
    }
    let (last_store, before_loop) = (members.last_store(), scope.before_loop);
    Ok(Plan { ours, theirs, unit, chain, code, last_store, before_loop })
}

/// Adds the code of `plan`, and erases the stores among the chain's `accesses`. Gives the
/// instructions that may now be dead.
pub(crate) fn apply(
    function: &mut Function,
    cx: &Context,
    plan: &Plan,
    accesses: &[Inst],
) -> Vec<Inst> {
    emit::emit(function, cx, plan);
    let mut unused = Vec::new();
    for &access in accesses {
        if let Op::Store(_) = function.op(access) {
            unused.extend(function.operands(access).iter().filter_map(|operand| operand.as_inst()));
            function.erase(access);
        }
    }
    unused
}
