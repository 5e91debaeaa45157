//! What other threads can tell.
//!
//! Each input is first run as if no other thread existed, where a difference is a proof. If it came
//! to an atomic access, it is run again with each such access as an event: other threads may write
//! the location, see all memory at a release, and overwrite it at an acquire. Some right rewrites
//! change those events, so a difference in them is no proof, but it rules out `agrees`.

use passwright_ir::{Access, Op, Ordering};

use super::environment::CheckState;
use super::event::{Effects, EventKind, Operand, Usage};
use crate::choices::hash_bytes;
use crate::ssa::machine::Machine;
use crate::ssa::shape::Class;
use crate::ssa::value::Doubt;
use crate::stop::Step;
use crate::word::Word;

bitflags::bitflags! {
    /// What an atomic instruction guarantees. A replacement may guarantee more.
    #[derive(Clone, Copy, PartialEq, Eq)]
    struct Guarantees: u8 {
        const ACQUIRES = 1;
        const RELEASES = 2;
        const IS_SEQUENTIAL = 4;
        /// Shifted by this much, the three above are those of a `cmpxchg` that fails.
        const ON_FAILURE = 7 << 3;
        const IS_STRONG = 64;
    }
}

impl Guarantees {
    fn of(ordering: Ordering) -> Self {
        match ordering {
            Ordering::Acquire => Self::ACQUIRES,
            Ordering::Release => Self::RELEASES,
            Ordering::AcqRel => Self::ACQUIRES | Self::RELEASES,
            Ordering::SeqCst => Self::ACQUIRES | Self::RELEASES | Self::IS_SEQUENTIAL,
            _ => Self::empty(),
        }
    }
}

impl<'a> Machine<'a, CheckState<'a>> {
    /// Sees the atomic instruction `op`, which touches `size` bytes at `pointer` unless it is a fence.
    pub(super) fn synchronise(&mut self, op: Op, access: Access, pointer: Word, size: u64) -> Step {
        let Some(ordering) = access.ordering.filter(|&it| it != Ordering::Unordered) else {
            return Ok(());
        };
        if pointer.tag.is_local() && self.env.world.run.escaped.is_empty() {
            return Ok(());
        }
        self.env.world.run.atomics += 1;
        let mut guarantees = Guarantees::of(ordering);
        if let Op::CmpXchg { failure, weak, .. } = op {
            guarantees |= Guarantees::from_bits_retain(Guarantees::of(failure).bits() << 3);
            guarantees.set(Guarantees::IS_STRONG, !weak);
        }
        let mut scope = access.scope.name().map_or(0, |name| hash_bytes(self.image.cx.text(name)));
        let number = |value: u64| Operand::value(Word::new(value), Class::Int, 64);
        let usage = Usage { reads: true, writes: true, ..Usage::default() };
        let place =
            Operand { usage, ..Operand::value(pointer, Class::Pointer, self.pointer_bits()) };
        // More than the original guarantees, or a wider scope, is as good.
        if let Some([.., old, old_scope]) =
            self.env.world.expected().map(|event| &event.operands[..])
        {
            let old = Guarantees::from_bits_retain(old.word.bits as u8);
            guarantees = if guarantees.contains(old) { old } else { guarantees };
            scope = if scope == 0 { old_scope.word.bits } else { scope };
        }
        let kind = number(hash_bytes(op.keyword().as_bytes()));
        let operands = [place, kind, number(size), number(guarantees.bits().into()), number(scope)];
        let effects = Effects {
            reads_all: guarantees.contains(Guarantees::RELEASES),
            writes_all: guarantees.contains(Guarantees::ACQUIRES),
            ..Effects::default()
        };
        let why = "an atomic access or a fence was weakened, removed or passed by an access, which another thread may see";
        self.meet_other_threads(&operands, effects, why)
    }

    /// Sees a call to `callee` that other threads must make at the same time.
    pub(super) fn converge(&mut self, callee: Word) -> Step {
        let operands = [Operand::value(callee, Class::Pointer, self.pointer_bits())];
        let why = "a convergent call was moved or removed, which other threads may see";
        self.meet_other_threads(&operands, Effects::default(), why)
    }

    fn meet_other_threads(
        &mut self,
        operands: &[Operand],
        effects: Effects,
        why: &'static str,
    ) -> Step {
        let world = &mut self.env.world;
        world.has_atomics = true;
        // One that only the replacement has does no harm.
        let is_extra = world.expected().is_some_and(|event| event.act != EventKind::Synchronise);
        if !world.others_run || is_extra {
            return Ok(());
        }
        world.nondeterminism.doubt.get_or_insert(Doubt::Unmodelled(why));
        world.event(&mut self.memory, EventKind::Synchronise, operands, effects, None).map(drop)
    }
}
