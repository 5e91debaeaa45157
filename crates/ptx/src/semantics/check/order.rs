//! The atomic and volatile accesses and the fences of each thread.
//!
//! One thread runs at a time, so a run gives the same bytes if one of these is made weaker. Instead
//! the replacement must make each of them too, in the same order and at least as strongly, and keep
//! its plain accesses to global memory between the same ones.

use std::collections::BTreeMap;
use std::sync::Arc;

use hashbrown::HashMap;

use crate::function::Inst;
use crate::isa::{Class, Mnemonic, Modifier, Opcode};
use crate::semantics::layout::{SHARED, window_of};

/// A block, and a thread of it.
pub(in crate::semantics) type ThreadKey = ([u32; 3], u32);

#[derive(Default)]
pub(in crate::semantics) struct Order {
    threads: BTreeMap<ThreadKey, Trace>,
    /// Whether the code has a fence, an acquire or a release. If not, plain accesses may move.
    tracks_plain: bool,
}

#[derive(Default)]
struct Trace {
    /// Each strong access or fence, with its address or zero.
    strong: Vec<(Arc<Mnemonic>, u64)>,
    /// How many of those order other accesses.
    epoch: u32,
    /// The epoch of the last plain read and of the last plain write of each address.
    plain: HashMap<(u64, bool), u32>,
}

fn is_fence(inst: &Mnemonic) -> bool {
    matches!(inst.opcode, Opcode::Fence | Opcode::Membar | Opcode::Griddepcontrol)
}

/// Whether `inst` acquires, and whether it releases.
fn directions(inst: &Mnemonic) -> [bool; 2] {
    use Modifier::{AcqRel, Acquire, Release};
    let is_both = inst.has(AcqRel) || (is_fence(inst) && !inst.has_any(&[Acquire, Release]));
    [is_both || inst.has(Acquire), is_both || inst.has(Release)]
}

/// Whether `inst` orders the accesses around it.
pub(super) fn orders(inst: &Mnemonic) -> bool {
    directions(inst) != [false; 2]
}

/// Whether `new` guarantees all that `old` does, for an access to `address`.
fn is_as_strong(old: &Mnemonic, new: &Mnemonic, address: u64) -> bool {
    use Modifier::{Cluster, Cta, Mmio, Sc, Sys, Volatile};
    let scope = |it: &Mnemonic| match () {
        () if it.has(Cta) || window_of(address) == SHARED => 0,
        () if it.has(Cluster) => 1,
        () if it.has_any(&[Sys, Volatile]) => 3,
        () => 2,
    };
    let guarantees = |it: &Mnemonic| {
        let ([acquires, releases], is_total) =
            (directions(it), it.has(Sc) || it.opcode == Opcode::Membar);
        [acquires, releases, is_total, it.has(Volatile), it.has(Mmio)]
    };
    let is_plain = |it: &Mnemonic| !it.has_unknown_word() && it.opcode != Opcode::Griddepcontrol;
    let is_comparable = is_plain(old)
        && is_plain(new)
        && (old.class, old.access_bytes()) == (new.class, new.access_bytes());
    let keeps = guarantees(old).into_iter().zip(guarantees(new)).all(|(old, new)| new || !old);
    old == new || (is_comparable && keeps && scope(new) >= scope(old))
}

impl Order {
    pub(super) fn new(tracks_plain: bool) -> Self {
        Self { threads: BTreeMap::new(), tracks_plain }
    }

    /// Whether [`note`](Self::note) has any use for `inst`.
    #[inline]
    pub fn wants(&self, inst: &Inst) -> bool {
        self.tracks_plain || inst.class == Class::Atomic || inst.is_strong()
    }

    /// Notes a fence, or an access to the generic `address`.
    pub fn note(&mut self, thread: ThreadKey, inst: &Inst, address: u64) {
        let (trace, window) = (self.threads.entry(thread).or_default(), window_of(address));
        if is_fence(inst) || inst.class == Class::Atomic || inst.is_strong() {
            trace
                .strong
                .extend([0, SHARED].contains(&window).then(|| (inst.mnemonic.clone(), address)));
            trace.epoch += u32::from(orders(inst));
        } else if window == 0 && !inst.has(Modifier::Nc) {
            trace.plain.insert((address, inst.class != Class::Load), trace.epoch);
        }
    }

    /// What `new` guarantees less than this, if anything.
    pub(super) fn weakening(&self, new: &Self) -> Option<String> {
        let none = Trace::default();
        self.threads.iter().find_map(|(thread, old)| {
            let new = new.threads.get(thread).unwrap_or(&none);
            let mut left = new.strong.iter();
            let mut is_kept = |(inst, address): &(Arc<Mnemonic>, u64)| {
                left.any(|(other, at)| at == address && is_as_strong(inst, other, *address))
            };
            if let Some((inst, _)) = old.strong.iter().find(|it| !is_kept(it)) {
                return Some(format!("a `{inst}` is weaker, has moved or is gone"));
            }
            // With more fences than before, the epochs don't correspond.
            let has_moved = |(key, epoch)| old.plain.get(key).is_some_and(|old| old != epoch);
            (old.epoch == new.epoch && new.plain.iter().any(has_moved))
                .then(|| "an access has moved across a fence, an acquire or a release".into())
        })
    }
}
