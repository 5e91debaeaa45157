//! `string.h`.

use super::{Hosted, Library, NULL, Rows, int};
use crate::memory::{Byte, Intent};
use crate::ssa::machine::Machine;
use crate::ssa::shape::{Class, Scalar};
use crate::ssa::value::Role;
use crate::stop::Step;
use crate::word::{Tag, Word};

impl<'a, E: Library<'a>> Machine<'a, E> {
    pub(super) const STRING: Rows<'a, E> = &[
        ("memcpy", "pppl", |m, a| m.copy_apart(a[0], a[1], a[2].bits).map(|()| a[0])),
        ("mempcpy", "pppl", |m, a| {
            m.copy_apart(a[0], a[1], a[2].bits).map(|()| a[0].offset(a[2].bits))
        }),
        ("memmove", "pppl", |m, a| m.copy(a[0], a[1], a[2].bits).map(|()| a[0])),
        ("memset", "ppil", |m, a| m.fill(a[0], a[1], a[2].bits).map(|()| a[0])),
        ("memcmp", "ippl", |m, a| m.compare_memory(a, Tag::SIGN)),
        ("bcmp", "ippl", |m, a| m.compare_memory(a, Tag::NONZERO)),
        ("memchr", "ppil", |m, a| m.find_byte(a[0], a[1].bits as u8, a[2].bits)),
        ("strlen", "lp", |m, a| Ok(Word::new(m.string(a[0])?.len() as u64))),
        ("strnlen", "lpl", |m, a| Ok(Word::new(m.string_prefix(a[0], a[1].bits)?.len() as u64))),
        ("strcmp", "ipp", |m, a| m.compare_strings(a[0], a[1], u64::MAX)),
        ("strncmp", "ippl", |m, a| m.compare_strings(a[0], a[1], a[2].bits)),
        ("strchr", "ppi", |m, a| {
            m.search(a[0], |text| text.iter().position(|&byte| byte == a[1].bits as u8))
        }),
        ("strrchr", "ppi", |m, a| {
            m.search(a[0], |text| text.iter().rposition(|&byte| byte == a[1].bits as u8))
        }),
        ("strpbrk", "ppp", |m, a| {
            let set = m.string(a[1])?;
            m.search(a[0], |text| text.iter().position(|byte| set.contains(byte)))
        }),
        ("strstr", "ppp", |m, a| {
            let wanted = m.string(a[1])?;
            m.search(a[0], |text| (0..text.len()).find(|&start| text[start..].starts_with(&wanted)))
        }),
        ("strspn", "lpp", |m, a| m.span(a, true)),
        ("strcspn", "lpp", |m, a| m.span(a, false)),
        ("strcpy", "ppp", |m, a| m.copy_string(a[0], a[1]).map(|_| a[0])),
        ("stpcpy", "ppp", |m, a| m.copy_string(a[0], a[1])),
        ("strcat", "ppp", |m, a| {
            let end = a[0].offset(m.string(a[0])?.len() as u64);
            m.copy_string(end, a[1]).map(|_| a[0])
        }),
        ("strncpy", "pppl", |m, a| {
            let length = m.string_prefix(a[1], a[2].bits)?.len() as u64;
            m.copy_apart(a[0], a[1], length)?;
            m.fill(a[0].offset(length), NULL, a[2].bits - length).map(|()| a[0])
        }),
    ];
}

impl<'a, E: Hosted<'a>> Machine<'a, E> {
    /// The functions that a check doesn't model.
    pub(super) const MORE_STRING: Rows<'a, E> = &[
        ("strcasecmp", "ipp", |m, a| m.compare_caseless(a[0], a[1], u64::MAX)),
        ("strncasecmp", "ippl", |m, a| m.compare_caseless(a[0], a[1], a[2].bits)),
        ("strncat", "pppl", |m, a| {
            let (end, text) = (m.string(a[0])?.len() as u64, m.string_prefix(a[1], a[2].bits)?);
            m.store_prefix(a[0].offset(end), u64::MAX, &text).map(|()| a[0])
        }),
        ("strndup", "ppl", |m, a| {
            let text = m.string_prefix(a[0], a[1].bits)?;
            m.new_object(&[&text, &b"\0"[..]].concat())
        }),
        ("strtok", "ppp", |m, a| {
            let rest = m.own_object("token", || vec![0; 8])?;
            m.next_token(a[0], a[1], rest)
        }),
        ("strtok_r", "pppp", |m, a| m.next_token(a[0], a[1], a[2])),
    ];

    fn compare_caseless(&mut self, a: Word, b: Word, longest: u64) -> Step<Word> {
        let (a, b) = (self.string_prefix(a, longest)?, self.string_prefix(b, longest)?);
        Ok(int(a.to_ascii_lowercase().cmp(&b.to_ascii_lowercase()) as i64))
    }

    /// `strtok_r`. `rest` holds where the next search starts.
    fn next_token(&mut self, text: Word, delimiters: Word, rest: Word) -> Step<Word> {
        let mut start = if text == NULL { self.pointer_at(rest)? } else { text };
        let delimiters = self.string(delimiters)?;
        while delimiters.contains(&self.byte(start)?) {
            start = start.offset(1);
        }
        let mut end = start;
        while let byte @ 1.. = self.byte(end)? {
            end = end.offset(1);
            if delimiters.contains(&byte) {
                self.store_scalar(end.offset(u64::MAX), 1, NULL)?;
                break;
            }
        }
        self.store_scalar(rest, self.pointer_bytes, end)?;
        Ok(if end == start { NULL } else { start })
    }
}

impl<'a, E: Library<'a>> Machine<'a, E> {
    pub(super) fn number_at(&mut self, address: Word, size: u32) -> Step<u64> {
        self.field(address, Scalar::int(8 * size)).map(|word| word.bits)
    }

    pub(super) fn pointer_at(&mut self, address: Word) -> Step<Word> {
        self.field(address, Scalar { class: Class::Pointer, bits: self.pointer_bits() })
    }

    fn field(&mut self, address: Word, scalar: Scalar) -> Step<Word> {
        self.spend(1)?;
        let word = self.load_scalar(address, scalar)?;
        if !word.tag.is_object() {
            self.demand(word, "a field that a library function reads")?;
        }
        Ok(word)
    }

    pub(super) fn bytes(&mut self, start: Word, size: u64) -> Step<Vec<u8>> {
        (0..size).map(|offset| self.byte(start.offset(offset))).collect()
    }

    pub(super) fn store_text(&mut self, to: Word, text: &[u8]) -> Step {
        if text.is_empty() {
            return Ok(());
        }
        self.permit(to, text.len() as u64, 1, Intent::Write)?;
        self.memory.write(to, text.iter().map(|&bits| Byte { bits, ..Byte::ZERO }))
    }

    /// Stores as much of `text` as fits in `size` bytes with a terminator.
    pub(super) fn store_prefix(&mut self, to: Word, size: u64, text: &[u8]) -> Step {
        let Some(room) = size.checked_sub(1) else { return Ok(()) };
        self.store_text(to, &[&text[..room.min(text.len() as u64) as usize], b"\0"].concat())
    }

    fn character(&mut self, pointer: Word) -> Step<Word> {
        self.spend(1)?;
        let fast = self.memory.try_load::<1>(pointer, 1);
        fast.map_or_else(|| self.load_scalar(pointer, Scalar { class: Class::Char, bits: 8 }), Ok)
    }

    pub(super) fn byte(&mut self, pointer: Word) -> Step<u8> {
        let word = self.character(pointer)?;
        Ok(self.demand(word, "a character that a library function reads")? as u8)
    }

    /// The bytes of a C string, without its terminator.
    pub(super) fn string(&mut self, pointer: Word) -> Step<Vec<u8>> {
        self.string_prefix(pointer, u64::MAX)
    }

    pub(super) fn string_prefix(&mut self, pointer: Word, longest: u64) -> Step<Vec<u8>> {
        let mut text = Vec::new();
        while (text.len() as u64) < longest {
            match self.byte(pointer.offset(text.len() as u64))? {
                0 => break,
                byte => text.push(byte),
            }
        }
        Ok(text)
    }

    /// A pointer to the place that `find` picks in a string and its terminator.
    fn search(&mut self, pointer: Word, find: impl FnOnce(&[u8]) -> Option<usize>) -> Step<Word> {
        let mut text = self.string(pointer)?;
        text.push(0);
        Ok(find(&text).map_or(NULL, |at| pointer.offset(at as u64)))
    }

    fn span(&mut self, arguments: &[Word], inside: bool) -> Step<Word> {
        let (text, set) = (self.string(arguments[0])?, self.string(arguments[1])?);
        Ok(Word::new(text.iter().take_while(|byte| set.contains(byte) == inside).count() as u64))
    }

    fn find_byte(&mut self, pointer: Word, wanted: u8, size: u64) -> Step<Word> {
        // Passes assume that the whole array is there, although the search may end early.
        self.locate(pointer, size)?;
        for offset in 0..size {
            if self.byte(pointer.offset(offset))? == wanted {
                return Ok(pointer.offset(offset));
            }
        }
        Ok(NULL)
    }

    /// Copies a string, and gives the address of the copy's terminator.
    fn copy_string(&mut self, to: Word, from: Word) -> Step<Word> {
        let length = self.string(from)?.len() as u64;
        self.copy_apart(to, from, length + 1).map(|()| to.offset(length))
    }

    pub(super) fn compare_strings(&mut self, a: Word, b: Word, longest: u64) -> Step<Word> {
        if self.role() == Role::Original {
            // Both must be whole strings, and passes rely on it.
            self.string_prefix(a, longest)?;
            self.string_prefix(b, longest)?;
        }
        for offset in 0..longest {
            match (self.byte(a.offset(offset))?, self.byte(b.offset(offset))?) {
                (0, 0) => break,
                (x, y) if x != y => {
                    return Ok(Word { tag: Tag::SIGN, ..int(i64::from(x) - i64::from(y)) });
                }
                _ => {}
            }
        }
        Ok(NULL)
    }

    /// `memcmp` or `bcmp`. A difference gets `tag`, which says how much of it is specified.
    fn compare_memory(&mut self, arguments: &[Word], tag: Tag) -> Step<Word> {
        let (a, b, size) = (arguments[0], arguments[1], arguments[2].bits);
        if size > 0 {
            self.permit(a, size, 1, Intent::Read)?;
            self.permit(b, size, 1, Intent::Read)?;
        }
        let mut result = NULL;
        for offset in 0..size {
            // A short comparison may become wide loads, which poison anywhere spoils.
            if result != NULL && (offset >= 64 || self.role() != Role::Original) {
                break;
            }
            let (x, y) = (self.character(a.offset(offset))?, self.character(b.offset(offset))?);
            self.depend_on(Word::tagged(0, x.tag.mix(y.tag)));
            if x.is_poison() || y.is_poison() {
                return Ok(Word::POISON);
            } else if result == NULL && x.undef | y.undef != 0 && self.role() != Role::Replacement {
                result = Word::undef(32);
            } else if result == NULL && x.bits != y.bits {
                result = Word::tagged(x.bits.wrapping_sub(y.bits), tag);
            }
        }
        Ok(result)
    }
}
