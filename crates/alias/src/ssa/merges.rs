//! What a phi or a select of pointers may be.
//!
//! A search goes back from it through phis, selects and offsets, and stops at each value that
//! dominates it or has no source to follow. Meeting a value a second time, as round a loop, means
//! that the difference between the two routes may be added any number of times.

use hashbrown::HashMap;
use passwright_ir::{Function, Inst, Op, Value};

use super::integers::Integers;
use super::pointers::{Choice, Pointer, Pointers, step};
use super::{Body, Name};
use crate::Offset;

/// The search gives up after this many steps, or this many different bases.
const MAX_STEPS: usize = 512;
const MAX_CHOICES: usize = 12;

pub(super) enum Merge {
    /// All choices have one base.
    One(Pointer),
    Several(Vec<Choice>),
}

/// The inputs of a phi or a select.
pub(super) fn merged_values(
    function: &Function,
    inst: Inst,
) -> Option<impl Iterator<Item = Value>> {
    let (first, stride) = match function.op(inst) {
        Op::Phi => (0, 2),
        Op::Select => (1, 1),
        _ => return None,
    };
    Some(function.operands(inst)[first..].iter().copied().step_by(stride))
}

/// `pointers` must hold all that dominates `root`.
pub(super) fn follow_merge(
    pointers: &Pointers,
    integers: &mut Integers<'_>,
    root: Inst,
) -> Option<Merge> {
    let body = integers.body;
    merged_values(body.function, root).map(drop)?;
    let mut sources = find_sources(integers, root)?;
    // Nothing can be accessed through these, so they are never the choice.
    sources.retain(|source| {
        !body.cx.is_undef_or_poison(source.base) && !body.is_invalid_null(source.base)
    });
    let value = Value::from(root);
    if let [source] = &mut sources[..]
        && is_current(body, source.base, root)
    {
        source.offset = source.offset.named(Name::Distance(value), body.varies(value));
        return Some(Merge::One(pointers.get(body, source.base).moved(source)));
    }
    let mut choices = Vec::new();
    for source in &sources {
        let is_earlier = !is_current(body, source.base, root);
        let pointer =
            if is_earlier { source.clone() } else { pointers.get(body, source.base).moved(source) };
        add_choice(&mut choices, Choice { pointer, is_earlier })?;
    }
    if let [Choice { pointer, is_earlier: false }] = &choices[..] {
        return Some(Merge::One(pointer.clone()));
    }
    let mut flat = Vec::new();
    for choice in choices {
        let inner = pointers.choices(choice.pointer.base);
        for Choice { pointer, is_earlier } in inner {
            let pointer = pointer.clone().moved(&choice.pointer);
            add_choice(
                &mut flat,
                Choice { pointer, is_earlier: *is_earlier || choice.is_earlier },
            )?;
        }
        if inner.is_empty() {
            add_choice(&mut flat, choice)?;
        }
    }
    (!flat.is_empty()).then_some(Merge::Several(flat))
}

fn add_choice(choices: &mut Vec<Choice>, new: Choice) -> Option<()> {
    match choices.iter_mut().find(|old| old.pointer.base == new.pointer.base) {
        Some(old) => {
            old.pointer.offset = old.pointer.offset.or(&new.pointer.offset);
            old.pointer.in_bounds &= new.pointer.in_bounds;
            old.is_earlier |= new.is_earlier;
        }
        None => choices.push(new),
    }
    (choices.len() <= MAX_CHOICES).then_some(())
}

/// Whether `value` is computed before `root`, and not again until `root` is.
fn precedes(function: &Function, value: Value, root: Inst) -> bool {
    let in_same_block = |inst| function.block_of(inst) == function.block_of(root);
    function.dominates(value, root)
        && !(function.op(root) == Op::Phi && value.as_inst().is_some_and(in_same_block))
}

/// Whether `source` still has the value that `root` took from it, wherever `root` is used.
fn is_current(body: &Body<'_>, source: Value, root: Inst) -> bool {
    precedes(body.function, source, root) || !body.varies(source).by_iteration
}

/// `root` in terms of each value at which the search stops.
fn find_sources(integers: &mut Integers<'_>, root: Inst) -> Option<Vec<Pointer>> {
    let function = integers.body.function;
    let inputs = |inst| merged_values(function, inst).map(|values| values.take(MAX_STEPS));
    let mut pending: Vec<_> = inputs(root)?.map(Pointer::at).collect();
    let mut first_routes: HashMap<_, _> = HashMap::from([(Value::from(root), Offset::constant(0))]);
    let mut detours = Pointer::at(root.into());
    let mut sources = Vec::new();
    let mut steps = pending.len();
    while let Some(route) = pending.pop() {
        if steps >= MAX_STEPS {
            return None;
        }
        let inst = route.base.as_inst().filter(|_| !precedes(function, route.base, root));
        let waiting = pending.len();
        if let Some(first) = first_routes.get(&route.base) {
            let offset = (route.offset.clone() - first.clone()).repeated();
            detours = detours.moved(&Pointer { offset, ..route });
            continue;
        } else if let Some(values) = inst.and_then(inputs) {
            pending.extend(values.map(|base| Pointer { base, ..route.clone() }));
        } else if let Some(step) = inst.and_then(|_| step(integers, route.base)) {
            // The step may be from any iteration, so its variables lose their names.
            pending.push(Pointer { offset: step.offset.unnamed(), ..step }.moved(&route));
        } else {
            match sources.iter_mut().find(|source: &&mut Pointer| source.base == route.base) {
                Some(source) => {
                    source.offset = source.offset.or(&route.offset);
                    source.in_bounds &= route.in_bounds;
                }
                None => sources.push(route),
            }
            continue;
        }
        steps += pending.len() - waiting;
        first_routes.insert(route.base, route.offset);
    }
    Some(sources.into_iter().map(|source| source.moved(&detours)).collect())
}
