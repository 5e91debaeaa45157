//! libstdc++'s `std::string`: a pointer, a length, and either a capacity or a short text in place.

use super::super::{NULL, int};
use super::{Answer, Arguments, Member, Process, boolean, done};
use crate::stop::Step;
use crate::word::Word;

const CLASS: &str = "St7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE";
const LOCAL: u64 = 16;
const LOCAL_CAPACITY: u64 = 15;
const MAX_SIZE: u64 = (1 << 62) - 1;

/// A string as it is at one moment.
#[derive(Clone, Copy)]
pub(super) struct Text {
    pub data: Word,
    pub length: u64,
    capacity: u64,
    is_local: bool,
}

impl Process<'_> {
    pub(super) fn call_string(&mut self, name: &str, a: &Arguments) -> Answer {
        if let Some(Member { name: "C1" | "C2" | "D1" | "D2", .. }) = Member::of(name, "SaIcE") {
            return Ok(Some(NULL));
        }
        let Some(member) = Member::of(name, CLASS) else { return Ok(None) };
        let parts =
            [Self::build_string, Self::read_string, Self::change_string, Self::search_string];
        parts.into_iter().find_map(|part| part(self, member, a).transpose()).transpose()
    }

    pub(super) fn text_of(&mut self, string: Word) -> Step<Text> {
        let (data, length) = (self.pointer_at(string)?, self.number_at(string.offset(8), 8)?);
        let is_local = data.bits == string.offset(LOCAL).bits;
        let capacity =
            if is_local { LOCAL_CAPACITY } else { self.number_at(string.offset(LOCAL), 8)? };
        Ok(Text { data, length, capacity, is_local })
    }

    pub(super) fn contents(&mut self, string: Word) -> Step<Vec<u8>> {
        self.substring("", string, 0, u64::MAX)
    }

    fn substring(&mut self, caller: &str, string: Word, start: u64, most: u64) -> Step<Vec<u8>> {
        let text = self.text_of(string)?;
        self.check_position(caller, start, text.length)?;
        self.bytes(text.data.offset(start), most.min(text.length - start))
    }

    fn check_position(&mut self, caller: &str, position: u64, length: u64) -> Step {
        if position <= length {
            return Ok(());
        }
        let message = format!(
            "basic_string::{caller}: __pos (which is {position}) > this->size() (which is {length})"
        );
        self.throw_standard("out_of_range", message.as_bytes())
    }

    /// The characters that the last parameters of a function stand for.
    fn operand(&mut self, params: &str, a: &[Word]) -> Step<Option<Vec<u8>>> {
        Ok(Some(match params.strip_suffix("RKS3_").unwrap_or(params) {
            "" | "v" => Vec::new(),
            "RKS4_" => self.contents(a[0])?,
            "RKS4_m" => self.substring("basic_string", a[0], a[1].bits, u64::MAX)?,
            "RKS4_mm" => self.substring("basic_string", a[0], a[1].bits, a[2].bits)?,
            "PKc" => self.string(a[0])?,
            "PKcm" | "St16initializer_listIcE" => self.bytes(a[0], a[1].bits)?,
            "c" => vec![a[0].bits as u8],
            "mc" => self.repeated(a[1].bits as u8, a[0].bits)?,
            _ => return Ok(None),
        }))
    }

    pub(super) fn repeated(&mut self, byte: u8, count: u64) -> Step<Vec<u8>> {
        self.check_length(count)?;
        self.memory.afford(count)?;
        self.spend(count / 8).map(|()| vec![byte; count as usize])
    }

    fn check_length(&mut self, length: u64) -> Step {
        if length <= MAX_SIZE {
            Ok(())
        } else {
            self.throw_standard("length_error", b"basic_string::_M_create")
        }
    }

    /// Room for at least `wanted` characters in place of room for `old`, and its capacity.
    fn create(&mut self, wanted: u64, old: u64) -> Step<[Word; 2]> {
        self.check_length(wanted)?;
        let capacity = if wanted > old { wanted.max(2 * old.min(MAX_SIZE / 2)) } else { wanted };
        Ok([self.call_named("_Znwm", &[Word::new(capacity + 1)])?, Word::new(capacity)])
    }

    pub(super) fn dispose(&mut self, string: Word) -> Step {
        let data = self.pointer_at(string)?;
        if data.bits != string.offset(LOCAL).bits {
            self.call_named("_ZdlPv", &[data])?;
        }
        Ok(())
    }

    fn set_length(&mut self, string: Word, length: u64) -> Step {
        let data = self.pointer_at(string)?;
        self.set_fields(string.offset(8), &[Word::new(length)])?;
        self.store_scalar(data.offset(length), 1, NULL)
    }

    pub(super) fn construct_string(&mut self, string: Word, text: &[u8]) -> Step {
        self.set_fields(string, &[string.offset(LOCAL), NULL])?;
        if text.len() as u64 > LOCAL_CAPACITY {
            self.relocate(string, [0; 3], [text.len() as u64, 0])?;
        }
        self.splice(string, 0, 0, text)
    }

    /// Moves a string to new room, with a gap of `added` characters in place of `removed`.
    fn relocate(
        &mut self,
        string: Word,
        [at, removed, added]: [u64; 3],
        [wanted, old]: [u64; 2],
    ) -> Step {
        let (text, [data, capacity]) = (self.text_of(string)?, self.create(wanted, old)?);
        let (from, to) = (at.wrapping_add(removed), at.wrapping_add(added));
        self.copy(data, text.data, at)?;
        self.copy(data.offset(to), text.data.offset(from), text.length.wrapping_sub(from))?;
        self.dispose(string)?;
        self.set_fields(string, &[data, Word::new(text.length), capacity])
    }

    /// Replaces up to `most` characters from `at`.
    pub(super) fn splice(&mut self, string: Word, at: u64, most: u64, new: &[u8]) -> Step {
        let Text { data, length, capacity, .. } = self.text_of(string)?;
        self.check_position("replace", at, length)?;
        let (removed, added) = (most.min(length - at), new.len() as u64);
        let total = (length - removed).saturating_add(added);
        if total > capacity {
            self.relocate(string, [at, removed, added], [total, capacity])?;
        } else if removed != added {
            self.copy(data.offset(at + added), data.offset(at + removed), length - at - removed)?;
        }
        let data = self.pointer_at(string)?;
        self.store_text(data.offset(at), new)?;
        self.set_length(string, total)
    }

    fn swap_strings(&mut self, a: Word, b: Word) -> Step {
        let mut taken = Vec::new();
        for (from, to) in [(a, b), (b, a)] {
            let text = self.text_of(from)?;
            taken.push((to, text, if text.is_local { self.contents(from)? } else { Vec::new() }));
        }
        taken.into_iter().try_for_each(|(to, text, local)| {
            if text.is_local {
                return self.construct_string(to, &local);
            }
            self.set_fields(to, &[text.data, Word::new(text.length), Word::new(text.capacity)])
        })
    }

    /// The members that work on a string that may not be whole yet.
    fn build_string(&mut self, Member { name, params }: Member<'_>, a: &Arguments) -> Answer {
        let this = a[0];
        done(match (name, params) {
            ("C1" | "C2", "OS4_" | "OS4_RKS3_") => {
                self.construct_string(this, b"")?;
                self.swap_strings(this, a[1])
            }
            ("C1" | "C2", _) | ("_M_construct", "mc") => {
                let Some(text) = self.operand(params, &a[1..])? else { return Ok(None) };
                self.construct_string(this, &text)
            }
            ("substr", _) => {
                let text = self.substring(name, a[1], a[2].bits, a[3].bits)?;
                self.construct_string(this, &text)
            }
            ("D1" | "D2" | "_M_dispose", _) => self.dispose(this),
            ("_M_destroy", _) => {
                let data = self.pointer_at(this)?;
                return self.call_named("_ZdlPv", &[data]).map(Some);
            }
            ("_M_create", _) => {
                let wanted = self.number_at(a[1], 8)?;
                let [data, capacity] = self.create(wanted, a[2].bits)?;
                return self.set_fields(a[1], &[capacity]).map(|()| Some(data));
            }
            ("_Alloc_hider", _) | ("_M_data", "Pc") => self.set_fields(this, &[a[1]]),
            ("_M_length", _) => self.set_fields(this.offset(8), &[a[1]]),
            ("_M_capacity", _) => self.set_fields(this.offset(LOCAL), &[a[1]]),
            ("_M_set_length", _) => self.set_length(this, a[1].bits),
            ("_S_copy" | "_S_move", _) => self.copy(a[0], a[1], a[2].bits),
            ("_S_copy_chars", _) => self.copy(a[0], a[1], a[2].bits.wrapping_sub(a[1].bits)),
            ("_S_assign", _) => self.fill(a[0], a[2], a[1].bits),
            ("get_allocator", _) => Ok(()),
            ("_M_get_allocator", _) => return Ok(Some(this)),
            ("_M_local_data", _) => return Ok(Some(this.offset(LOCAL))),
            ("_M_data" | "data" | "c_str" | "begin" | "cbegin" | "front", _) => {
                return self.pointer_at(this).map(Some);
            }
            ("rbegin" | "crbegin" | "rend" | "crend", _) => {
                let text = self.text_of(a[1])?;
                self.set_fields(
                    this,
                    &[text.data.offset(if name.ends_with("end") { 0 } else { text.length })],
                )
            }
            _ => return Ok(None),
        })
    }

    fn read_string(&mut self, Member { name, params }: Member<'_>, a: &Arguments) -> Answer {
        let Text { data, length, capacity, is_local } = self.text_of(a[0])?;
        Ok(Some(match name {
            "size" | "length" => Word::new(length),
            "capacity" => Word::new(capacity),
            "max_size" => Word::new(MAX_SIZE),
            "empty" => boolean(length == 0),
            "_M_is_local" => boolean(is_local),
            "end" | "cend" => data.offset(length),
            "back" => data.offset(length.wrapping_sub(1)),
            "at" if a[1].bits >= length => {
                let message = format!(
                    "basic_string::at: __n (which is {}) >= this->size() (which is {length})",
                    a[1].bits
                );
                return self.throw_standard("out_of_range", message.as_bytes());
            }
            "at" | "ix" => data.offset(a[1].bits),
            "compare" => {
                let (own, params, rest) = match params.strip_prefix("mm") {
                    Some(params) => {
                        (self.substring(name, a[0], a[1].bits, a[2].bits)?, params, &a[3..])
                    }
                    None => (self.contents(a[0])?, params, &a[1..]),
                };
                let Some(other) = self.operand(params, rest)? else { return Ok(None) };
                int(own.cmp(&other) as i64)
            }
            "copy" => {
                let text = self.substring(name, a[0], a[3].bits, a[2].bits)?;
                self.store_text(a[1], &text).map(|()| Word::new(text.len() as u64))?
            }
            _ => return Ok(None),
        }))
    }

    fn change_string(&mut self, Member { name, params }: Member<'_>, a: &Arguments) -> Answer {
        const ITERATOR: &str = "N9__gnu_cxx17__normal_iteratorIPKcS4_EE";
        let (this, Text { data, length, capacity, .. }) = (a[0], self.text_of(a[0])?);
        let (first, second, offset) = (a[1].bits, a[2].bits, a[1].bits.wrapping_sub(data.bits));
        let after = |prefix| params.strip_prefix(prefix).unwrap_or("?");
        // Where the change starts, how much goes, and the parameters and arguments of what comes.
        let (at, removed, params, rest) = match (name, params) {
            ("swap", _) => return done(self.swap_strings(this, a[1])),
            ("aS" | "assign", "OS4_") => {
                self.swap_strings(this, a[1])?;
                return self.set_length(a[1], 0).map(|()| Some(this));
            }
            ("reserve", "m") if first > capacity => {
                self.relocate(this, [length, 0, 0], [first, capacity])?;
                return done(self.set_length(this, length));
            }
            ("reserve" | "shrink_to_fit", _) => return Ok(Some(NULL)),
            ("_M_mutate", _) => {
                let total = length.wrapping_sub(second).wrapping_add(a[4].bits);
                let text = self.bytes(a[3], if a[3] == NULL { 0 } else { a[4].bits })?;
                self.relocate(this, [first, second, a[4].bits], [total, capacity])?;
                let data = self.pointer_at(this)?;
                return done(self.store_text(data.offset(first), &text));
            }
            ("resize", _) => {
                let added = self.repeated(second as u8, first.saturating_sub(length))?;
                return done(self.splice(this, first.min(length), u64::MAX, &added));
            }
            ("aS" | "assign" | "_M_assign" | "clear", _) => (0, length, params, 1),
            ("pL" | "append" | "_M_append" | "push_back", _) => (length, 0, params, 1),
            ("pop_back", _) => (length.wrapping_sub(1), 1, "", 1),
            ("erase" | "insert", _) if params.starts_with(ITERATOR) => {
                let (removed, params) = match (name, after(ITERATOR)) {
                    ("erase", "") => (1, ""),
                    ("erase", _) => (second.wrapping_sub(first), ""),
                    (_, params) => (0, params),
                };
                let Some(text) = self.operand(params, &a[2..])? else { return Ok(None) };
                self.splice(this, offset, removed, &text)?;
                return Ok(Some(self.pointer_at(this)?.offset(offset)));
            }
            ("insert", _) => (first, 0, after("m"), 2),
            ("erase" | "_M_erase" | "replace" | "_M_replace" | "_M_replace_aux", _) => {
                (first, second, after("mm"), 3)
            }
            _ => return Ok(None),
        };
        let Some(text) = self.operand(params, &a[rest..])? else { return Ok(None) };
        self.check_position(name, at, length)?;
        self.splice(this, at, removed, &text).map(|()| Some(this))
    }

    fn search_string(&mut self, Member { name, params }: Member<'_>, a: &Arguments) -> Answer {
        let wanted = match params {
            _ if !name.contains("find") => None,
            "PKcmm" => self.operand("PKcm", &[a[1], a[3]])?,
            _ => self.operand(params.strip_suffix('m').unwrap_or("?"), &a[1..])?,
        };
        let Some(wanted) = wanted else { return Ok(None) };
        let (Text { data, length, .. }, start) = (self.text_of(a[0])?, a[2].bits);
        let is_set = name.ends_with("_of");
        let needed = if is_set { 1 } else { wanted.len() as u64 };
        let Some(last) = length.checked_sub(needed) else { return Ok(Some(int(-1))) };
        let is_backward = name == "rfind" || name.contains("last");
        let mut places = if is_backward { 0..=start.min(last) } else { start..=last };
        while let Some(at) = if is_backward { places.next_back() } else { places.next() } {
            let here = self.bytes(data.offset(at), needed)?;
            if if is_set {
                wanted.contains(&here[0]) != name.contains("not")
            } else {
                here == wanted
            } {
                return Ok(Some(Word::new(at)));
            }
        }
        Ok(Some(int(-1)))
    }
}
