//! Finds the first event at which two runs part, and says whether that proves anything.

use passwright_machine::{FixedUnits as Units, Unit};

use super::run::{Code, Doubt, Event, EventKind, Run};
use super::state::{Certainty, FRAME, Memory, STACK, Value, World};
use crate::register::{CALLEE_SAVED, Register};

pub(super) struct Difference {
    pub common_events: usize,
    /// What each version does.
    pub texts: [String; 2],
    /// Whether the processor would show it too, unless there is a `doubt`.
    pub is_certain: bool,
    pub doubt: Option<Doubt>,
}

/// How much of the frame must be alike.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Frames {
    /// All, since the rest of the function may read any of it.
    Whole,
    /// What a callee may read.
    Visible,
}

pub(super) fn assignment(unit: Unit, value: Value) -> String {
    format!("{} = {}", Register::of_unit(unit), show(value))
}

fn show(value: Value) -> String {
    match value.certainty {
        Certainty::Undefined => "undef".into(),
        _ => format!("{:#x}", value.bits as u32),
    }
}

/// The first difference. Events that only one run has don't count if the other was cut short.
pub(super) fn difference(
    code: &[Code<'_>; 2],
    runs: &[Run<'_, '_>; 2],
    world: &World<'_>,
    frames: Frames,
) -> Option<Difference> {
    for index in 0..runs[0].events.len().max(runs[1].events.len()) {
        let events = runs.each_ref().map(|run| run.events.get(index));
        let (details, is_certain) = match events {
            [Some(old), Some(new)] => match compare(old, new, world, frames) {
                Some(found) => found,
                None => continue,
            },
            // The original has reached a point that it promises not to.
            [None, _] if frames == Frames::Visible => return None,
            _ => Default::default(),
        };
        let describe = |side: usize| match events[side].map(|event| event.step) {
            Some(Some(step)) => {
                format!("runs `{}`{}", code[side].function.inst_text(step.inst), details[side])
            }
            Some(None) => format!("ends the block{}", details[side]),
            None if runs[side].is_cut_short => "runs much longer".into(),
            None => "runs off its code".into(),
        };
        let doubt = events.into_iter().flatten().find_map(|event| event.doubt);
        return Some(Difference {
            common_events: index,
            texts: [0, 1].map(describe),
            is_certain,
            doubt,
        });
    }
    None
}

/// Whether `new` is not allowed for `old`, and then whether that is certain.
fn mismatch(old: Value, new: Value, bits: u32) -> Option<bool> {
    let is_alike = (old.bits ^ new.bits) << (64 - bits) == 0;
    // Objects may have moved in the frame.
    let are_own = [old, new].iter().all(|value| FRAME.contains(&(value.bits as u32)));
    let is_certain =
        old.certainty == Certainty::Known && new.certainty != Certainty::Open && !are_own;
    (old.certainty != Certainty::Undefined && !is_alike).then_some(is_certain)
}

/// What is unlike in two events, and whether that is certain. A certain difference goes first.
fn compare(
    old: &Event<'_, '_>,
    new: &Event<'_, '_>,
    world: &World<'_>,
    frames: Frames,
) -> Option<([String; 2], bool)> {
    use EventKind::{Call, Return, TailCall};
    if old.kind != new.kind || old.operands.len() != new.operands.len() {
        let is_certain =
            matches!((old.kind, new.kind), (Call | TailCall, Return) | (Return, Call | TailCall));
        return Some((Default::default(), is_certain));
    }
    let operands =
        old.operands.iter().zip(&new.operands).enumerate().filter_map(|(index, (&a, &b))| {
            let is_certain = mismatch(a, b, if index == 0 { 32 } else { 64 })?;
            Some(([a, b].map(|it| format!(" on {}", show(it))), is_certain))
        });
    let has_ended = matches!(old.kind, Return | TailCall);
    let registers = old.registers.iter().filter_map(|&(unit, a)| {
        let Some(&(_, b)) = new.registers.iter().find(|it| it.0 == unit) else {
            let texts = [assignment(unit, a), format!("no {}", Register::of_unit(unit))];
            return Some((texts.map(|text| format!(" with {text}")), false));
        };
        // A caller can't rely on a register that the original doesn't keep for it.
        let is_lost = has_ended
            && CALLEE_SAVED.overlaps(Units::of(unit))
            && a.bits != world.on_entry(unit).bits;
        let is_certain = mismatch(a, b, 32)? && !is_lost;
        Some(([a, b].map(|it| format!(" with {}", assignment(unit, it))), is_certain))
    });
    let memories = old.memory.as_ref().zip(new.memory.as_ref()).into_iter();
    let bytes = memories.flat_map(|(a, b): (&Memory, &Memory)| {
        a.written.keys().chain(b.written.keys()).filter_map(move |&at| {
            let (a, b, is_own) = (a.get(world, at), b.get(world, at), FRAME.contains(&at));
            let is_dead = old.kind == Return || a.is_slot || (has_ended && at < STACK);
            if is_own && is_dead && frames == Frames::Visible {
                return None;
            }
            let is_certain = mismatch(a.value, b.value, 8)? && !is_own;
            Some((
                [a, b].map(|it| format!(" with the byte {} at {at:#x}", show(it.value))),
                is_certain,
            ))
        })
    });
    let is_modelled = !matches!(old.kind, EventKind::Unknown(_));
    let found = operands.chain(registers).chain(bytes).min_by_key(|&(_, is_certain)| !is_certain);
    found.map(|(texts, is_certain)| (texts, is_certain && is_modelled))
}
