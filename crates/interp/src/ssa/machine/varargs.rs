//! Variadic arguments.
//!
//! Clang expands `va_arg` itself, into code that reads the target's `va_list`. So the list has the
//! target's layout, and says that the registers are used up: every argument is then in one block of
//! memory, laid out as on the target's stack.

use passwright_ir::Type;

use super::Machine;
use super::environment::Environment;
use crate::ssa::shape::{Class, Scalar, Shape, Typed, Words, size_of_type};
use crate::stop::Step;
use crate::word::Word;

/// A target's `va_list`.
struct Layout {
    size: u64,
    /// The offset of the pointer to the next argument in memory.
    next: u64,
    /// The offset and the value of each 32-bit count of used registers.
    counts: &'static [(u64, u64)],
}

impl<'a, E: Environment<'a>> Machine<'a, E> {
    fn va_list(&self) -> Layout {
        let triple = self.image.cx.triple();
        let simple = triple.contains("windows") || self.pointer_bits() != 64;
        if triple.starts_with("x86_64") && !simple {
            Layout { size: 24, next: 8, counts: &[(0, 48), (4, 304)] }
        } else if triple.starts_with("aarch64") && !simple && !triple.contains("apple") {
            Layout { size: 32, next: 0, counts: &[(24, 0), (28, 0)] }
        } else {
            Layout { size: self.pointer_bytes, next: 0, counts: &[] }
        }
    }

    /// The alignment and the size of the place that an argument of type `ty` takes.
    fn stack_place(&self, ty: Type) -> Step<(u64, u64)> {
        let (cx, slot) = (self.image.cx, self.pointer_bytes);
        let align = cx.type_layout(ty).map_or(1, |layout| layout.align.bytes());
        Ok((align.max(slot), size_of_type(cx, ty)?.next_multiple_of(slot)))
    }

    /// Puts arguments in a new stack object. One with a type beside it is passed `byval`.
    pub fn pack_varargs(&mut self, arguments: &[(Typed, Option<Type>)]) -> Step<Word> {
        let (mut size, mut offsets) = (0u64, Vec::new());
        for (value, copied) in arguments {
            let (align, length) = self.stack_place(copied.unwrap_or(value.shape.ty))?;
            offsets.push(size.next_multiple_of(align));
            size = size.next_multiple_of(align).saturating_add(length).min(1 << 62);
        }
        let area = self.allocate_stack(size, 64, self.pointer_bits())?;
        for ((value, copied), offset) in arguments.iter().zip(offsets) {
            match copied {
                Some(ty) => self.copy(
                    area.offset(offset),
                    value.words[0],
                    size_of_type(self.image.cx, *ty)?,
                )?,
                None => self.store(area.offset(offset), &value.shape, &value.words, 1)?,
            }
        }
        Ok(area)
    }

    pub fn start_varargs(&mut self, list: Word) -> Step {
        let layout = self.va_list();
        self.fill(list, Word::new(0), layout.size)?;
        for &(offset, count) in layout.counts {
            self.store_scalar(list.offset(offset), 4, Word::new(count))?;
        }
        self.store_scalar(list.offset(layout.next), self.pointer_bytes, self.frame().varargs)
    }

    pub fn copy_varargs(&mut self, to: Word, from: Word) -> Step {
        self.copy(to, from, self.va_list().size)
    }

    /// `va_arg`.
    pub fn next_vararg(&mut self, list: Word, shape: &Shape) -> Step<Words> {
        let cursor = list.offset(self.va_list().next);
        let next =
            self.load_scalar(cursor, Scalar { class: Class::Pointer, bits: self.pointer_bits() })?;
        let (align, size) = self.stack_place(shape.ty)?;
        let place = next.offset(next.bits.wrapping_neg() & (align - 1));
        self.store_scalar(cursor, self.pointer_bytes, place.offset(size))?;
        self.load(place, shape, 1, None)
    }
}
