//! The arguments of `printf` and `scanf`.

use passwright_ir::Type;

use super::Library;
use crate::format::{Passed, Printed, format};
use crate::ssa::machine::Machine;
use crate::stop::{Step, undefined};
use crate::word::Word;

/// The arguments that a format has not used yet.
pub(super) enum Arguments<'w> {
    Words(&'w [Word]),
    /// The address of a `va_list`.
    List(Word),
}

struct Call<'m, 'a, 'w, E>(&'m mut Machine<'a, E>, Arguments<'w>);

impl<'a, E: Library<'a>> Machine<'a, E> {
    pub(super) fn format(&mut self, text: Word, arguments: Arguments<'_>) -> Step<Vec<u8>> {
        let text = self.string(text)?;
        self.format_bytes(&text, arguments)
    }

    pub(super) fn format_bytes(&mut self, text: &[u8], arguments: Arguments<'_>) -> Step<Vec<u8>> {
        let out = format(text, self.pointer_bits(), &mut Call(self, arguments))?;
        self.spend(out.len() as u64).map(|()| out)
    }

    pub(super) fn next_argument(&mut self, arguments: &mut Arguments<'_>, ty: Type) -> Step<Word> {
        let word = match arguments {
            Arguments::Words(words) => words.split_off_first().copied(),
            Arguments::List(list) => {
                let shape = self.shape(ty)?;
                Some(self.next_vararg(*list, &shape)?[0])
            }
        };
        word.map_or_else(|| undefined("a format has more conversions than arguments"), Ok)
    }
}

impl<'a, E: Library<'a>> Call<'_, 'a, '_, E> {
    fn next(&mut self, ty: Type) -> Step<Word> {
        let word = self.0.next_argument(&mut self.1, ty)?;
        self.0.demand(word, "a value that is printed").map(|_| word)
    }
}

impl<'a, E: Library<'a>> Printed for Call<'_, 'a, '_, E> {
    fn number(&mut self, passed: Passed) -> Step<u64> {
        let ty = match passed {
            Passed::Int => Type::I32,
            Passed::Long => Type::I64,
            Passed::Double => Type::DOUBLE,
            Passed::Pointer => Type::PTR,
        };
        self.next(ty).map(|word| word.bits)
    }

    fn string(&mut self, longest: u64) -> Step<Vec<u8>> {
        let pointer = self.next(Type::PTR)?;
        self.0.string_prefix(pointer, longest)
    }
}
