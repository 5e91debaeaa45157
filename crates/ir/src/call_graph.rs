//! Which functions call which.

use passwright_flow::{Cycles, Dominators, Graph};
use rayon::prelude::*;

use crate::{Function, Global, Inst, Module};

/// A `call`, `invoke` or `callbr` that names its callee.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DirectCall {
    /// The function that holds the instruction.
    pub caller: Global,
    /// The instruction.
    pub inst: Inst,
    /// The function that is called, which may be a declaration.
    pub callee: Global,
}

/// The direct calls of a module, as they were when this was made. Calls through pointers are not
/// in it.
///
/// ```
/// use passwright_ir::{Builder, CallGraph, Module, Type};
///
/// let mut module = Module::new();
/// let [main, even, odd] =
///     ["main", "even", "odd"].map(|name| module.declare_function(name, Type::VOID, &[]).unwrap());
/// for (caller, callee) in [(main, even), (even, odd), (odd, even)] {
///     let (function, cx) = module.define_function(caller).unwrap();
///     let mut build = Builder::in_new_block(function, cx);
///     build.call(callee, &[]);
///     build.ret_void();
/// }
///
/// let graph = CallGraph::new(&module);
/// assert!(graph.calls_of(even).map(|call| call.caller).eq([main, odd]));
/// assert_eq!(graph.components(), [vec![even, odd], vec![main]]);
/// ```
#[derive(Clone, Debug)]
pub struct CallGraph {
    /// By the index of the caller.
    calls: Vec<Vec<DirectCall>>,
    /// All calls, sorted by callee.
    by_callee: Vec<DirectCall>,
    defined: Vec<Global>,
}

impl CallGraph {
    /// Finds the calls of `module`.
    pub fn new(module: &Module) -> Self {
        let cx = module.context();
        let calls_in = |body: &Function| {
            let call = |inst| {
                let callee = body.call(cx, inst)?.direct_callee()?;
                Some(DirectCall { caller: body.global(), inst, callee })
            };
            body.all_insts().filter_map(call).collect::<Vec<_>>()
        };
        let found: Vec<_> = module.functions().par_iter().map(calls_in).collect();
        let mut by_callee = found.concat();
        by_callee.sort_by_key(|call| call.callee);
        let defined: Vec<_> = module.functions().iter().map(Function::global).collect();
        let mut calls = vec![Vec::new(); cx.global_bound()];
        for (caller, own) in defined.iter().zip(found) {
            calls[caller.index()] = own;
        }
        Self { calls, by_callee, defined }
    }

    /// The calls that `caller` makes, in the order of the text.
    pub fn calls_in(&self, caller: Global) -> &[DirectCall] {
        self.calls.get(caller.index()).map_or(&[], Vec::as_slice)
    }

    /// The calls of `callee`, in the order of the text.
    pub fn calls_of(&self, callee: Global) -> impl Iterator<Item = &DirectCall> {
        let first = self.by_callee.partition_point(|call| call.callee < callee);
        self.by_callee[first..].iter().take_while(move |call| call.callee == callee)
    }

    /// The defined functions in groups that call each other: the strongly connected components.
    /// Each group comes after those that it calls.
    pub fn components(&self) -> Vec<Vec<Global>> {
        let mut is_pending = vec![false; self.calls.len() + 1];
        self.defined.iter().for_each(|function| is_pending[function.index()] = true);
        let graph = WithRoot(self);
        let cycles = Cycles::new(&graph);
        let mut cycle_of = vec![None; is_pending.len()];
        for cycle in cycles.outermost() {
            cycle.nodes().iter().for_each(|&node| cycle_of[node] = Some(cycle));
        }
        // In reverse postorder, the first member of a group is before all that the group calls.
        let mut components = Vec::new();
        for node in Dominators::new(&graph).reverse_postorder() {
            if is_pending[*node] {
                let members = cycle_of[*node].map_or(std::slice::from_ref(node), |it| it.nodes());
                members.iter().for_each(|&member| is_pending[member] = false);
                components.push(members.iter().map(|&member| Global(member as u32)).collect());
            }
        }
        components.reverse();
        components
    }
}

/// The globals by index, and one more node that calls every defined function.
struct WithRoot<'a>(&'a CallGraph);

impl Graph for WithRoot<'_> {
    type Node = usize;

    fn node_bound(&self) -> usize {
        self.0.calls.len() + 1
    }

    fn entry(&self) -> usize {
        self.0.calls.len()
    }

    fn successors(&self, node: usize) -> impl Iterator<Item = usize> {
        let callees = self.0.calls.get(node).into_iter().flatten().map(|call| call.callee);
        let all = if node == self.entry() { &self.0.defined[..] } else { &[] };
        callees.chain(all.iter().copied()).map(Global::index)
    }
}
