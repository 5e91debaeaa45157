//! `indvars`: puts induction variables in the form that code generators do best with.
//!
//! ```text
//! if (0 < n)                          if (0 < n)
//!   i32 i = 0                    =>     i64 i = 0
//!   do a[sext i] = 1                    do a[i] = 1
//!   while (++i < n)                     while (++i != sext n)
//! ```
//!
//! An ordered test of a counter becomes `!=` ([`exit_test`]), which says how often the loop runs. A
//! variable that is extended to index memory is then computed in that width ([`widen`]). A phi
//! that only holds a variable's previous value goes ([`followers`]).

mod exit_test;
mod followers;
mod widen;

use passwright_core::{Changed, Remarks};
use passwright_ir::edit::terminator;
use passwright_ir::{Context, Function};

use super::counter::Edges;
use super::simplify_loops;
use crate::facts::{code_may_move, is_for_gpu};

/// Gives loops equality tests, and variables as wide as an address. It runs [`simplify_loops`] first.
pub fn simplify_variables(function: &mut Function, cx: &Context, remarks: &mut Remarks) -> Changed {
    if function.loops().iter().len() == 0 || !code_may_move(function, cx, remarks) {
        return Changed::No;
    }
    let revision = function.revision();
    simplify_loops(function, cx, &mut Remarks::default());
    let loops = function.loops().clone();
    // Tests go first, as widening hides the guards that they rest on.
    let mut shaped = Vec::new();
    for cycle in loops.iter() {
        let position = function.inst(terminator(function, cycle.latches()[0])).position;
        let Some(edges) = Edges::of(function, cycle) else {
            remarks.missed(position, "the loop has no preheader, or several latches");
            continue;
        };
        shaped.push((cycle, edges));
        followers::replace(function, cx, cycle, edges, remarks);
        match exit_test::plan(function, cx, cycle, edges) {
            Ok(None) => {}
            Ok(Some(test)) => {
                remarks.applied(position, "the loop now ends when its counter equals a bound");
                test.apply(function, cx);
            }
            Err(reason) => remarks.missed(position, format_args!("the test stays: {reason}")),
        }
    }
    let is_gpu = is_for_gpu(function, cx);
    // An inner loop leaves extensions before itself, for the loop around it.
    for (cycle, edges) in shaped.into_iter().rev().filter(|_| !is_gpu) {
        widen::widen(function, cx, cycle, edges, remarks);
    }
    Changed::from(function.revision() != revision)
}
