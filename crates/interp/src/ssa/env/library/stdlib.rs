//! The heap, the end of a program, and `setjmp`.

use super::{Hosted, Library, NULL, Rows};
use crate::memory::{Allocation, Byte, Kind};
use crate::ssa::machine::{LongJump, Machine};
use crate::ssa::shape::Scalar;
use crate::stop::{Step, Stop, undefined, unsupported};
use crate::word::Word;

impl<'a, E: Library<'a>> Machine<'a, E> {
    pub(super) const HEAP: Rows<'a, E> = &[
        ("malloc", "pl", |m, a| m.allocate_heap(a[0].bits, Byte::UNDEF, HEAP_ALIGN)),
        ("calloc", "pll", |m, a| {
            a[0].bits
                .checked_mul(a[1].bits)
                .map_or(Ok(NULL), |size| m.allocate_heap(size, Byte::ZERO, HEAP_ALIGN))
        }),
        ("realloc", "ppl", |m, a| m.reallocate(a[0], a[1].bits)),
        ("free", "vp", |m, a| m.free(a[0]).map(|()| NULL)),
    ];
}

impl<'a, E: Hosted<'a>> Machine<'a, E> {
    pub(super) const STDLIB: Rows<'a, E> = &[
        ("aligned_alloc", "pll", |m, a| match a[0].bits {
            align if align.is_power_of_two() && align <= 1 << 24 => {
                m.allocate_heap(a[1].bits, Byte::UNDEF, align.max(HEAP_ALIGN))
            }
            _ => Ok(NULL),
        }),
        ("strdup", "pp", |m, a| {
            let size = m.string(a[0])?.len() as u64 + 1;
            let copy = m.allocate_heap(size, Byte::UNDEF, HEAP_ALIGN)?;
            m.copy(copy, a[0], size).map(|()| copy)
        }),
        ("strcoll", "ipp", |m, a| m.compare_strings(a[0], a[1], u64::MAX)),
        ("exit", "vi", |_, a| Err(Box::new(Stop::Exit(a[0].bits as i32)))),
        ("abort", "v", |_, _| Err(Box::new(Stop::Abort))),
        ("__assert_fail", "vppip", |m, a| {
            let message = [b"assertion failed: ", &m.string(a[0])?[..], b"\n"].concat();
            m.host().write(1, &message);
            Err(Box::new(Stop::Abort))
        }),
        ("setjmp _setjmp", "ip", |m, a| m.set_jump(a[0])),
        ("sigsetjmp __sigsetjmp", "ipi", |m, a| m.set_jump(a[0])),
        ("longjmp _longjmp siglongjmp __longjmp_chk", "vpi", |m, a| m.long_jump(a[0], a[1].bits)),
    ];
}

const HEAP_ALIGN: u64 = 16;

impl<'a, E: Library<'a>> Machine<'a, E> {
    pub(super) fn heap_refuses(&self, size: u64) -> bool {
        size >> (self.pointer_bits().min(50) - 4) != 0
    }

    pub(super) fn allocate_heap(&mut self, size: u64, fill: Byte, align: u64) -> Step<Word> {
        if self.heap_refuses(size) {
            self.doubt("an allocation fails, and a pass may remove it");
            return Ok(NULL);
        }
        if fill == Byte::ZERO && size > 1 << 11 {
            self.doubt("a large zeroed allocation is not compared in full");
        }
        self.spend(size.min(1 << 24) / 256)?;
        self.memory.allocate(
            Allocation { kind: Kind::Heap, size, fill },
            self.pointer_bits(),
            align,
        )
    }

    /// The size of the heap object that starts at `pointer`.
    fn heap_size(&mut self, pointer: Word) -> Step<u64> {
        self.locate(pointer, 0)?;
        match self.memory.object(pointer.tag) {
            Some(object) if object.kind == Kind::MadeUp && object.is_live() => Ok(0),
            Some(object)
                if object.kind == Kind::Heap && object.is_live() && object.base == pointer.bits =>
            {
                Ok(object.size)
            }
            Some(object) if !object.is_live() && object.kind != Kind::Stack => {
                undefined("memory is freed twice")
            }
            None if pointer.tag.is_object() => {
                undefined("memory is freed after its lifetime has ended")
            }
            _ => undefined("a pointer that did not come from `malloc` is freed"),
        }
    }

    pub(super) fn free(&mut self, pointer: Word) -> Step {
        if pointer.bits != 0 {
            self.heap_size(pointer)?;
            E::before_free(self, pointer.tag)?;
            self.memory.release(pointer.tag);
        }
        Ok(())
    }

    pub(super) fn reallocate(&mut self, old: Word, size: u64) -> Step<Word> {
        let kept = if old.bits == 0 { 0 } else { self.heap_size(old)?.min(size) };
        if let Some(new) = E::reallocate_foreign(self, old, size)? {
            return Ok(new);
        }
        let new = self.allocate_heap(size, Byte::UNDEF, HEAP_ALIGN)?;
        if new != NULL {
            self.copy(new, old, kept)?;
            self.free(old)?;
        }
        Ok(new)
    }
}

impl<'a, E: Hosted<'a>> Machine<'a, E> {
    /// The buffer gets the activation and the action to come back to.
    fn set_jump(&mut self, buffer: Word) -> Step<Word> {
        let (activation, pc) = (self.frame().activation, self.frame().pc);
        self.store_scalar(buffer, 8, Word::new(activation))?;
        self.host().jump_points.insert((activation, pc));
        if self.host().jump_points.len() > 1 << 12 {
            let running: hashbrown::HashSet<u64> =
                self.thread.frames.iter().map(|frame| frame.activation).collect();
            self.spend(running.len() as u64)?;
            self.host().jump_points.retain(|(activation, _)| running.contains(activation));
        }
        self.store_scalar(buffer.offset(8), 8, Word::new(pc as u64)).map(|()| NULL)
    }

    fn long_jump(&mut self, buffer: Word, value: u64) -> Step<Word> {
        let mut field = |offset| {
            let word = self.load_scalar(buffer.offset(offset), Scalar::int(64))?;
            self.demand(word, "the buffer of a `longjmp`")
        };
        let (activation, pc) = (field(0)?, field(8)? as usize);
        let Some(frame) =
            self.thread.frames.iter().rposition(|frame| frame.activation == activation)
        else {
            return undefined("a `longjmp` goes to a function that has returned");
        };
        if self.thread.frames[frame + 1..].iter().any(|frame| frame.binding.is_none()) {
            return unsupported("a `longjmp` out of a function that the library called");
        }
        if !self.host().jump_points.contains(&(activation, pc)) {
            return undefined("the buffer of a `longjmp` was not filled by `setjmp`");
        }
        self.host().jump = Some(LongJump { value: Word::new(value.max(1)), frames: frame + 1, pc });
        Ok(NULL)
    }
}
