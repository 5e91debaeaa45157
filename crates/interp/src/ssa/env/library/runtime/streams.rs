//! The objects of libstdc++'s streams: `cin`, `cout`, `cerr`, `clog`, and streams on strings.
//!
//! Code from the headers reads and writes their state, so that is laid out as libstdc++ does it.
//! A buffer's pointers into its text stay null, which sends that code to its virtual functions.

use super::super::scan::Input;
use super::super::{NULL, int};
use super::{Answer, Arguments, Member, Process, boolean, done, identifier};
use crate::stop::{Step, unsupported};
use crate::word::Word;

/// The fields of `basic_ios`.
pub(super) const PRECISION: u64 = 8;
pub(super) const WIDTH: u64 = 16;
pub(super) const FLAGS: u64 = 24;
const STATE: u64 = 32;
const TIE: u64 = 216;
pub(super) const FILL: u64 = 224;
const BUFFER: u64 = 232;
const IOS_SIZE: u64 = 264;

/// The bits of `STATE`.
const BAD: u64 = 1;
pub(super) const END: u64 = 2;
pub(super) const FAIL: u64 = 4;

/// The bits of `FLAGS` that both directions use.
pub(super) const BOOLALPHA: u64 = 1;
const DECIMAL: u64 = 2;
const HEXADECIMAL: u64 = 8;
const OCTAL: u64 = 0x40;
pub(super) const SKIP_SPACES: u64 = 0x1000;

/// The fields of a string's buffer. The two offsets into its text take the place of pointers that
/// the headers don't read.
const READ: u64 = 8;
const WRITTEN: u64 = 32;
const MODE: u64 = 64;
const TEXT: u64 = 72;

const STRING_BUFFER: &str = "St7__cxx1115basic_stringbufIcSt11char_traitsIcESaIcEE";
const CTYPE: &str = "ctype<char>";
/// The symbols of the standard streams' buffers, by descriptor.
const BUFFERS: [&str; 3] = ["buffer of cin", "buffer of cout", "buffer of cerr"];

/// Each class of stream, with the offsets of its `basic_ios` and of its own buffer.
const CLASSES: [(&str, u64, u64); 6] = [
    ("So", 8, 0),
    ("Si", 16, 0),
    ("Sd", 24, 0),
    ("St7__cxx1119basic_ostringstreamIcSt11char_traitsIcESaIcEE", 112, 8),
    ("St7__cxx1119basic_istringstreamIcSt11char_traitsIcESaIcEE", 120, 16),
    ("St7__cxx1118basic_stringstreamIcSt11char_traitsIcESaIcEE", 128, 24),
];

/// The base that `flags` ask for, or 0 if they name none.
pub(super) fn base(flags: u64) -> u32 {
    match flags & (DECIMAL | HEXADECIMAL | OCTAL) {
        0 => 0,
        OCTAL => 8,
        HEXADECIMAL => 16,
        _ => 10,
    }
}

/// The size of a mangled integer type, and whether it is signed.
pub(super) fn integer_type(letter: &str) -> Option<(u32, bool)> {
    let size = match letter {
        "s" | "t" => 2,
        "i" | "j" => 4,
        "l" | "m" | "x" | "y" => 8,
        _ => return None,
    };
    Some((size, "silx".contains(letter)))
}

/// The mangled type that an operator, or the template behind it, works on.
pub(super) fn operand_type(Member { params, .. }: Member<'_>) -> &str {
    params.strip_prefix('I').and_then(|rest| rest.split('E').next()).unwrap_or(params)
}

/// The name of a function template in `std`, and its last parameter or all after its stream.
pub(super) fn free_function(symbol: &str) -> Option<(&str, &str)> {
    let rest = symbol.strip_prefix("_ZSt")?;
    let (name, rest) = identifier(rest).or_else(|| rest.split_at_checked(2))?;
    let (traits, params) = rest.split_once("streamI")?;
    let (_, params) = params.split_once("_ES")?;
    (traits.starts_with("IcSt11char_traitsIcE") || traits.starts_with("ISt11char_traitsIcE"))
        .then_some((name, params.get(2..)?))
}

impl Process<'_> {
    pub(super) fn call_streams(&mut self, name: &str, a: &Arguments) -> Answer {
        let of = |class| Member::of(name, class);
        if let Some(member) = of("St9basic_iosIcSt11char_traitsIcEE").or_else(|| of("St8ios_base"))
        {
            return self.call_ios(member, a);
        }
        if let Some(member) =
            of(STRING_BUFFER).or_else(|| of("St15basic_streambufIcSt11char_traitsIcEE"))
        {
            return self.call_buffer(member, a);
        }
        if let Some(Member { name: "C1" | "D1" | "aS", params: "v" | "RKS_" }) = of("St6locale") {
            return Ok(Some(a[0]));
        }
        if name.starts_with("_ZSt21__copy_streambufs_eofIc") {
            let text = self.drain(a[0])?;
            self.write_buffer(a[1], &text)?;
            return self
                .store_scalar(a[2], 1, boolean(true))
                .map(|()| Some(int(text.len() as i64)));
        }
        // There is only the "C" locale.
        if name == "_ZSt9use_facetISt5ctypeIcEERKT_RKSt6locale" {
            return self.symbol(CTYPE).map(Some);
        }
        if let Some(("ls" | "rs", params)) = free_function(name) {
            return self.manipulate(params, a[0], a[1]);
        }
        let found = CLASSES[3..]
            .iter()
            .find_map(|&(class, ios, buffer)| Some((of(class)?, class, ios, buffer)));
        let Some((member, class, ios, buffer)) = found else { return Ok(None) };
        match (member.name, member.params) {
            ("C1", params) if !params.starts_with("OS") => {
                let has_text = params.starts_with(['R', 'O']);
                let (vtable, own) = (self.vtable(class)?, a[0].offset(buffer));
                self.fill(a[0], NULL, ios + IOS_SIZE)?;
                self.set_fields(a[0], &[vtable.offset(24)])?;
                if buffer > 16 {
                    self.set_fields(a[0].offset(16), &[vtable.offset(64)])?;
                }
                let fields = self.new_ios(own)?;
                self.set_fields(a[0].offset(ios), &fields)?;
                let vtable = self.vtable(STRING_BUFFER)?.offset(16);
                self.set_fields(own, &[vtable])?;
                self.store_scalar(own.offset(MODE), 4, a[1 + usize::from(has_text)])?;
                self.construct_string(own.offset(TEXT), b"")?;
                done(if has_text { self.set_text(own, a[1]) } else { Ok(()) })
            }
            ("D1", _) => done(self.dispose(a[0].offset(buffer + TEXT))),
            ("D0", _) => {
                self.dispose(a[0].offset(buffer + TEXT))?;
                self.call_named("_ZdlPv", &[a[0]]).map(Some)
            }
            ("rdbuf", _) => Ok(Some(a[0].offset(buffer))),
            ("str", "v") => self.call_buffer(member, &super::padded([a[0], a[1].offset(buffer)])),
            ("str", _) => done(self.set_text(a[0].offset(buffer), a[1])),
            _ => Ok(None),
        }
    }

    fn call_ios(&mut self, Member { name, params }: Member<'_>, a: &Arguments) -> Answer {
        let ios = a[0];
        let mut exchange = |field, size: u32| {
            let at = ios.offset(field);
            let old =
                if size == 8 { self.pointer_at(at)? } else { Word::new(self.number_at(at, size)?) };
            if params != "v" {
                self.store_scalar(at, size.into(), a[1])?;
            }
            Ok(Some(old))
        };
        match name {
            "Init" | "D2" => Ok(Some(NULL)),
            "C2" if params == "v" => Ok(Some(NULL)),
            "sync_with_stdio" => Ok(Some(boolean(true))),
            "widen" => Ok(Some(a[1])),
            "tie" => exchange(TIE, 8),
            "rdbuf" => exchange(BUFFER, 8),
            "fill" => exchange(FILL, 1),
            "rdstate" => exchange(STATE, 4),
            "clear" => done(self.store_scalar(ios.offset(STATE), 4, a[1])),
            "setstate" => done(self.add_state(ios, a[1].bits)),
            "init" => {
                let fields = self.new_ios(a[1])?;
                done(self.set_fields(ios.offset(8), &fields[1..]))
            }
            _ => {
                let (bits, wanted) = match name {
                    "good" => (BAD | END | FAIL, false),
                    "cv" => (BAD | FAIL, false),
                    "fail" | "nt" => (BAD | FAIL, true),
                    "bad" => (BAD, true),
                    "eof" => (END, true),
                    _ => return Ok(None),
                };
                Ok(Some(boolean((self.number_at(ios.offset(STATE), 4)? & bits != 0) == wanted)))
            }
        }
    }

    fn call_buffer(&mut self, Member { name, params }: Member<'_>, a: &Arguments) -> Answer {
        let character = |byte: Option<u8>| Some(int(byte.map_or(-1, i64::from)));
        match (name, params) {
            ("str", "v") => {
                let text = self.contents(a[1].offset(TEXT))?;
                done(self.construct_string(a[0], &text))
            }
            ("str", _) => done(self.set_text(a[0], a[1])),
            ("_M_stringbuf_init", _) => {
                self.store_scalar(a[0].offset(MODE), 4, a[1])?;
                done(self.set_text(a[0], a[0].offset(TEXT)))
            }
            ("_M_sync", _) => done(self.rewind(a[0], a[3])),
            ("underflow" | "sgetc", _) => self.read_buffer(a[0], Self::peek).map(character),
            ("uflow" | "sbumpc", _) => {
                let text = self.read_buffer(a[0], |it, input| it.take(input, 1, |_| true))?;
                Ok(character(text.first().copied()))
            }
            ("overflow" | "sputc", _) => {
                self.write_buffer(a[0], &[a[1].bits as u8]).map(|_| Some(a[1]))
            }
            ("xsputn" | "sputn", _) => {
                let text = self.bytes(a[1], a[2].bits)?;
                self.write_buffer(a[0], &text).map(|_| Some(a[2]))
            }
            _ => Ok(None),
        }
    }

    /// Applies a manipulator of `<iomanip>`.
    fn manipulate(&mut self, params: &str, stream: Word, value: Word) -> Answer {
        let ios = self.ios_of(stream)?;
        let (flags, number) = (self.number_at(ios.offset(FLAGS), 4)?, i64::from(value.bits as i32));
        let base_flag = [(8, OCTAL), (10, DECIMAL), (16, HEXADECIMAL)]
            .iter()
            .find(|it| it.0 == number)
            .map_or(0, |it| it.1);
        let (field, size, new) = match params.strip_prefix("St").and_then(identifier) {
            Some(("_Setw", _)) => (WIDTH, 8, number as u64),
            Some(("_Setprecision", _)) => (PRECISION, 8, number as u64),
            Some(("_Setfill", _)) => (FILL, 1, value.bits),
            Some(("_Setiosflags", _)) => (FLAGS, 4, flags | value.bits),
            Some(("_Resetiosflags", _)) => (FLAGS, 4, flags & !value.bits),
            Some(("_Setbase", _)) => {
                (FLAGS, 4, flags & !(DECIMAL | HEXADECIMAL | OCTAL) | base_flag)
            }
            _ => return Ok(None),
        };
        self.store_scalar(ios.offset(field), size, Word::new(new)).map(|()| Some(stream))
    }

    /// Calls a manipulator such as `std::endl` or `std::hex`, whose mangled type is `ty`.
    pub(super) fn call_manipulator(&mut self, ty: &str, stream: Word, function: Word) -> Answer {
        let target = if ty.contains("ios") { self.ios_of(stream)? } else { stream };
        self.call_pointer(function, &[target]).map(|_| Some(stream))
    }

    /// The fields of a `basic_ios` that has just been made.
    fn new_ios(&mut self, buffer: Word) -> Step<Vec<Word>> {
        const FILL_IS_SET: u64 = 0x100;
        let mut fields = vec![NULL; IOS_SIZE as usize / 8];
        for (field, value) in [
            (PRECISION, int(6)),
            (FLAGS, Word::new(SKIP_SPACES | DECIMAL)),
            (FILL, Word::new(FILL_IS_SET | u64::from(b' '))),
            (BUFFER, buffer),
            (BUFFER + 8, self.symbol(CTYPE)?),
        ] {
            fields[field as usize / 8] = value;
        }
        Ok(fields)
    }

    /// The fields of a standard stream, or of what streams point to.
    pub(super) fn stream_variable(&mut self, name: &str) -> Step<Option<Vec<Word>>> {
        let (kind, class) = name.split_at_checked(4).unwrap_or_default();
        let class = class.strip_prefix('N').and_then(|it| it.strip_suffix('E')).unwrap_or(class);
        let ios = CLASSES.iter().find(|it| it.0 == class).map(|it| it.1);
        Ok(Some(match (name, kind, ios) {
            ("_ZSt3cin" | "_ZSt4cout" | "_ZSt4cerr" | "_ZSt4clog", ..) => {
                let descriptor =
                    ["_ZSt3cin", "_ZSt4cout"].iter().position(|&it| it == name).unwrap_or(2);
                let mut fields = match descriptor {
                    0 => vec![self.symbol("_ZTVSi")?.offset(24), NULL],
                    _ => vec![self.symbol("_ZTVSo")?.offset(24)],
                };
                let buffer = self.symbol(BUFFERS[descriptor])?;
                fields.extend(self.new_ios(buffer)?);
                fields
            }
            // The offset of the `basic_ios` from the stream, and from its part that writes.
            (_, "_ZTV", Some(ios)) => {
                let ty = self.symbol(&name.replacen("_ZTV", "_ZTI", 1))?;
                let complete = self.symbol(&format!("_ZN{class}D1Ev"))?;
                let deleting = self.symbol(&format!("_ZN{class}D0Ev"))?;
                let through_base = self.symbol("a stream's destructor, through a later base")?;
                let later = |offset| [Word::new(offset), NULL, ty, through_base, through_base];
                [
                    [Word::new(ios), NULL, ty, complete, deleting],
                    later(ios.wrapping_sub(16)),
                    later(0),
                ]
                .concat()
            }
            (_, "_ZTT", Some(_)) => {
                let vtable = self.vtable(class)?;
                (0..10)
                    .map(|entry| vtable.offset(if matches!(entry, 4 | 7 | 9) { 64 } else { 24 }))
                    .collect()
            }
            (_, "_ZTV", _) if class == STRING_BUFFER => {
                let slots = "D1 D0 imbue setbuf seekoff seekpos sync showmanyc xsgetn underflow uflow pbackfail xsputn overflow";
                let entry =
                    |slot: &str| self.symbol(&format!("_ZN{STRING_BUFFER}{}{slot}Ev", slot.len()));
                [Ok(NULL), Ok(NULL)]
                    .into_iter()
                    .chain(slots.split(' ').map(entry))
                    .collect::<Step<_>>()?
            }
            _ if BUFFERS.contains(&name) => {
                [vec![self.vtable(STRING_BUFFER)?.offset(16)], vec![NULL; 7]].concat()
            }
            (CTYPE, ..) => {
                let holder = self.call_named("__ctype_b_loc", &[])?;
                let mut fields = vec![NULL; 7];
                (fields[0], fields[6]) =
                    (self.symbol("_ZTVSt5ctypeIcE")?, self.pointer_at(holder)?);
                // A flag, the table that widens characters, and an empty one that narrows them.
                let bytes: Vec<u8> = [1].into_iter().chain(0..=255).chain([0; 263]).collect();
                fields.extend(
                    bytes.as_chunks().0.iter().map(|&it| Word::new(u64::from_le_bytes(it))),
                );
                fields
            }
            _ => return Ok(None),
        }))
    }

    fn vtable(&mut self, class: &str) -> Step<Word> {
        self.symbol(&if class.len() > 2 {
            format!("_ZTVN{class}E")
        } else {
            format!("_ZTV{class}")
        })
    }

    pub(super) fn ios_of(&mut self, stream: Word) -> Step<Word> {
        let vtable = self.pointer_at(stream)?;
        Ok(stream.offset(self.number_at(vtable.offset(-24i64 as u64), 8)?))
    }

    pub(super) fn add_state(&mut self, ios: Word, bits: u64) -> Step {
        let state = self.number_at(ios.offset(STATE), 4)?;
        self.store_scalar(ios.offset(STATE), 4, Word::new(state | bits))
    }

    /// The buffer of a stream whose state is good.
    pub(super) fn working_buffer(&mut self, ios: Word) -> Step<Option<Word>> {
        let buffer = self.pointer_at(ios.offset(BUFFER))?;
        Ok((self.number_at(ios.offset(STATE), 4)? == 0 && buffer != NULL).then_some(buffer))
    }

    /// The descriptor of a standard stream's buffer. Any other must be a string's.
    fn descriptor(&mut self, buffer: Word) -> Step<Option<usize>> {
        let vtable = self.pointer_at(buffer)?;
        if !self.name_at(vtable).contains(STRING_BUFFER) {
            return unsupported("a stream buffer of the program's own");
        }
        Ok(BUFFERS.iter().position(|&name| name == self.name_at(buffer)))
    }

    fn set_text(&mut self, buffer: Word, string: Word) -> Step {
        const AT_END: u64 = 3;
        let text = self.contents(string)?;
        self.splice(buffer.offset(TEXT), 0, u64::MAX, &text)?;
        let is_at_end = self.number_at(buffer.offset(MODE), 4)? & AT_END != 0;
        self.rewind(buffer, Word::new(if is_at_end { text.len() as u64 } else { 0 }))
    }

    fn rewind(&mut self, buffer: Word, written: Word) -> Step {
        self.set_fields(buffer.offset(READ), &[NULL])?;
        self.set_fields(buffer.offset(WRITTEN), &[written])
    }

    /// Gives whether that worked.
    pub(super) fn write_buffer(&mut self, buffer: Word, text: &[u8]) -> Step<bool> {
        if let Some(descriptor) = self.descriptor(buffer)? {
            return Ok(descriptor > 0 && self.host().write(descriptor - 1, text));
        }
        let (at, length) = (self.number_at(buffer.offset(WRITTEN), 8)?, text.len() as u64);
        self.splice(buffer.offset(TEXT), at, length, text)?;
        self.set_fields(buffer.offset(WRITTEN), &[Word::new(at + length)]).map(|()| true)
    }

    pub(super) fn read_buffer<T>(
        &mut self,
        buffer: Word,
        read: impl FnOnce(&mut Self, &mut Input) -> Step<T>,
    ) -> Step<T> {
        match self.descriptor(buffer)? {
            Some(0) => return read(self, &mut { Input::STDIN }),
            Some(_) => return read(self, &mut Input::text(NULL, 0)),
            None => {}
        }
        let (text, at) =
            (self.text_of(buffer.offset(TEXT))?, self.number_at(buffer.offset(READ), 8)?);
        let mut input = Input::text(text.data.offset(at), text.length.saturating_sub(at));
        let result = read(self, &mut input)?;
        self.set_fields(buffer.offset(READ), &[Word::new(at + input.used)]).map(|()| result)
    }

    /// All that a buffer has left.
    pub(super) fn drain(&mut self, buffer: Word) -> Step<Vec<u8>> {
        self.read_buffer(buffer, |it, input| it.take(input, usize::MAX, |_| true))
    }

    /// Puts back the character that was last read.
    pub(super) fn unread(&mut self, buffer: Word) -> Step {
        if self.descriptor(buffer)?.is_some() {
            self.host().unread_last();
            return Ok(());
        }
        let at = self.number_at(buffer.offset(READ), 8)?;
        self.set_fields(buffer.offset(READ), &[Word::new(at.saturating_sub(1))])
    }
}
