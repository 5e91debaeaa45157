//! The state that a program's C library keeps, and the functions that only reveal it.

use std::collections::VecDeque;
use std::io::{ErrorKind, Read, Write};

use hashbrown::{HashMap, HashSet};
use passwright_ir::Global;

use super::{Hosted, NULL, Rows, int};
use crate::memory::{Allocation, Byte, Kind};
use crate::ssa::machine::{LongJump, Machine};
use crate::stop::{Step, unsupported};
use crate::word::Word;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum InputState {
    Open,
    Ended,
    Failed,
}

pub(crate) struct Host<'a> {
    input: Option<&'a mut dyn Read>,
    pub(super) input_state: InputState,
    /// What has been put back into `stdin`, the next byte last.
    unread: Vec<u8>,
    last_read: Option<u8>,
    streams: Option<[&'a mut dyn Write; 2]>,
    /// The library's own objects, by name.
    objects: HashMap<String, Word>,
    /// The activation and the action of each `setjmp` that may still be jumped to.
    pub(super) jump_points: HashSet<(u64, usize)>,
    /// A `longjmp` that is under way.
    pub jump: Option<LongJump>,
    random: Random,
}

impl<'a> Host<'a> {
    pub fn new(input: Option<&'a mut dyn Read>, streams: Option<[&'a mut dyn Write; 2]>) -> Self {
        Self {
            input,
            input_state: InputState::Open,
            streams,
            objects: HashMap::new(),
            jump_points: HashSet::new(),
            jump: None,
            random: Random::new(1),
            unread: Vec::new(),
            last_read: None,
        }
    }

    /// The next byte of `stdin`.
    pub(super) fn read(&mut self) -> Option<u8> {
        self.last_read = self.unread.pop().or_else(|| self.fetch());
        self.last_read
    }

    pub(super) fn peek(&mut self) -> Option<u8> {
        if self.unread.is_empty() {
            let next = self.fetch();
            self.unread.extend(next);
        }
        self.unread.last().copied()
    }

    pub(super) fn unread(&mut self, byte: u8) {
        self.unread.push(byte);
        if self.input_state == InputState::Ended {
            self.input_state = InputState::Open;
        }
    }

    pub(super) fn unread_last(&mut self) {
        self.last_read.take().into_iter().for_each(|byte| self.unread(byte));
    }

    fn fetch(&mut self) -> Option<u8> {
        let mut byte = [0];
        let input = self.input.as_mut().filter(|_| self.input_state == InputState::Open);
        match input.map(|input| input.read_exact(&mut byte)) {
            Some(Ok(())) => return Some(byte[0]),
            Some(Err(why)) if why.kind() != ErrorKind::UnexpectedEof => {
                self.input_state = InputState::Failed
            }
            _ if self.input_state == InputState::Open => self.input_state = InputState::Ended,
            _ => {}
        }
        None
    }

    /// Writes to `stdout`, which is 0, or to `stderr`. Gives whether that worked.
    pub(super) fn write(&mut self, stream: usize, bytes: &[u8]) -> bool {
        let Some(streams) = &mut self.streams else { return true };
        // What is already printed must come out before an error message does.
        (stream == 0 || streams[0].flush().is_ok()) & streams[stream].write_all(bytes).is_ok()
    }
}

/// The additive generator whose numbers `rand` gives on Linux and the BSDs.
struct Random(VecDeque<u32>);

impl Random {
    fn new(seed: u32) -> Self {
        let next = |&last: &i64| Some((last * 16807).rem_euclid(i32::MAX.into()));
        let first = std::iter::successors(Some((seed.max(1) as i32).into()), next);
        let mut random = Self(first.take(31).map(|value| value as u32).collect());
        random.0.rotate_left(3);
        (0..310).for_each(|_| _ = random.next());
        random
    }

    fn next(&mut self) -> u32 {
        let sum = self.0[0].wrapping_add(self.0[28]);
        self.0[0] = sum;
        self.0.rotate_left(1);
        sum >> 1
    }
}

pub(super) const EPERM: i32 = 1;
pub(super) const EIO: i32 = 5;
pub(super) const EBADF: i32 = 9;
pub(super) const EINVAL: i32 = 22;
pub(super) const ERANGE: i32 = 34;

pub(super) fn error_text(number: i32) -> &'static str {
    match number {
        0 => "Success",
        EPERM => "Operation not permitted",
        2 => "No such file or directory",
        EIO => "Input/output error",
        EBADF => "Bad file descriptor",
        12 => "Cannot allocate memory",
        13 => "Permission denied",
        EINVAL => "Invalid argument",
        33 => "Numerical argument out of domain",
        ERANGE => "Numerical result out of range",
        _ => "Unknown error",
    }
}

pub(super) const STREAMS: [&str; 3] = ["stdout", "stderr", "stdin"];

impl<'a, E: Hosted<'a>> Machine<'a, E> {
    pub(super) const HOST: Rows<'a, E> = &[
        ("__errno_location", "p", |m, _| m.errno()),
        ("getenv", "pp", |_, _| Ok(NULL)),
        ("clock", "l", |_, _| Ok(NULL)),
        ("time", "lp", |m, a| {
            if a[0] == NULL { Ok(NULL) } else { m.fill(a[0], NULL, m.pointer_bytes).map(|()| NULL) }
        }),
        ("srand", "vi", |m, a| {
            m.host().random = Random::new(a[0].bits as u32);
            Ok(NULL)
        }),
        ("rand", "i", |m, _| Ok(int(m.host().random.next().into()))),
        ("strerror", "pi", |m, a| m.own_text(error_text(a[0].bits as i32))),
        ("setlocale", "pip", |m, _| m.own_text("C")),
        ("localeconv", "p", |m, _| {
            let (point, locale) = (
                m.own_object("point", || b".\0".to_vec())?,
                m.own_object("locale", || vec![0; 96])?,
            );
            m.store_scalar(locale, m.pointer_bytes, point)?;
            for field in 1..10 {
                m.store_scalar(
                    locale.offset(field * m.pointer_bytes),
                    m.pointer_bytes,
                    point.offset(1),
                )?;
            }
            Ok(locale)
        }),
        ("__ctype_b_loc", "p", |m, _| m.character_table(["classes", "&classes"], 2, classes)),
        ("__ctype_tolower_loc", "p", |m, _| {
            m.character_table(["lower", "&lower"], 4, |c| convert_case(c, u8::to_ascii_lowercase))
        }),
        ("__ctype_toupper_loc", "p", |m, _| {
            m.character_table(["upper", "&upper"], 4, |c| convert_case(c, u8::to_ascii_uppercase))
        }),
        ("tolower", "ii", |_, a| {
            Ok(int(convert_case(a[0].bits as i32, u8::to_ascii_lowercase).into()))
        }),
        ("toupper", "ii", |_, a| {
            Ok(int(convert_case(a[0].bits as i32, u8::to_ascii_uppercase).into()))
        }),
        ("isupper", "ii", |_, a| is(a, 0)),
        ("islower", "ii", |_, a| is(a, 1)),
        ("isalpha", "ii", |_, a| is(a, 2)),
        ("isdigit", "ii", |_, a| is(a, 3)),
        ("isxdigit", "ii", |_, a| is(a, 4)),
        ("isspace", "ii", |_, a| is(a, 5)),
        ("isprint", "ii", |_, a| is(a, 6)),
        ("ispunct", "ii", |_, a| is(a, 10)),
        ("isalnum", "ii", |_, a| is(a, 11)),
    ];
}

fn convert_case(character: i32, convert: fn(&u8) -> u8) -> i32 {
    u8::try_from(character).map_or(character, |byte| convert(&byte).into())
}

/// The classes of a character, in the order of glibc's bits.
fn class_list(character: i32) -> [bool; 12] {
    let c = u8::try_from(character).unwrap_or(0x80);
    let (space, blank) = (c == b' ' || (9..=13).contains(&c), c == b' ' || c == b'\t');
    [
        c.is_ascii_uppercase(),
        c.is_ascii_lowercase(),
        c.is_ascii_alphabetic(),
        c.is_ascii_digit(),
        c.is_ascii_hexdigit(),
        space,
        c.is_ascii_graphic() || c == b' ',
        c.is_ascii_graphic(),
        blank,
        c.is_ascii_control(),
        c.is_ascii_punctuation(),
        c.is_ascii_alphanumeric(),
    ]
}

/// glibc's mask of classes, whose first byte in memory holds the last four.
fn classes(character: i32) -> i32 {
    class_list(character)
        .iter()
        .rev()
        .fold(0u16, |mask, &has| mask << 1 | u16::from(has))
        .swap_bytes()
        .into()
}

fn is(arguments: &[Word], class: usize) -> Step<Word> {
    Ok(Word::new(class_list(arguments[0].bits as i32)[class].into()))
}

impl<'a, E: Hosted<'a>> Machine<'a, E> {
    pub(super) fn host(&mut self) -> &mut Host<'a> {
        self.env.host()
    }

    pub(super) fn errno(&mut self) -> Step<Word> {
        self.own_object("errno", || vec![0; 4])
    }

    /// Sets `errno`, and gives `result`.
    pub(super) fn fail(&mut self, error: i32, result: Word) -> Step<Word> {
        let errno = self.errno()?;
        self.store_scalar(errno, 4, int(error.into())).map(|()| result)
    }

    /// A C string that lives for ever.
    pub(super) fn own_text(&mut self, text: &str) -> Step<Word> {
        let text = format!("{text}\0");
        self.own_object(&text, || text.clone().into_bytes())
    }

    pub(super) fn new_object(&mut self, bytes: &[u8]) -> Step<Word> {
        let what = Allocation { kind: Kind::Heap, size: bytes.len() as u64, fill: Byte::ZERO };
        let pointer = self.memory.allocate(what, self.pointer_bits(), 16)?;
        self.memory
            .write(pointer, bytes.iter().map(|&bits| Byte { bits, ..Byte::ZERO }))
            .map(|()| pointer)
    }

    /// One of the library's own objects, which is made on first use.
    pub(super) fn own_object(
        &mut self,
        name: &str,
        contents: impl FnOnce() -> Vec<u8>,
    ) -> Step<Word> {
        if let Some(&pointer) = self.host().objects.get(name) {
            return Ok(pointer);
        }
        let pointer = self.new_object(&contents())?;
        self.host().objects.insert(name.to_owned(), pointer);
        Ok(pointer)
    }

    /// A pointer to a pointer to entry 0 of a table for the characters from -128 to 255.
    fn character_table(
        &mut self,
        [name, holder]: [&'static str; 2],
        size: usize,
        entry: fn(i32) -> i32,
    ) -> Step<Word> {
        if self.memory.is_big_endian() {
            return unsupported("character tables on a big-endian target");
        }
        let table = self.own_object(name, || {
            (-128..256).flat_map(|c| entry(c).to_le_bytes().into_iter().take(size)).collect()
        })?;
        let holder = self.own_object(holder, || vec![0; 8])?;
        self.store_scalar(holder, self.pointer_bytes, table.offset(128 * size as u64))
            .map(|()| holder)
    }

    /// Makes a variable that the module only declares.
    pub(crate) fn place_host_variable(&mut self, global: Global, start: Word) -> Step {
        let name = self.image.cx.display_global(global);
        let Some(stream) = STREAMS.into_iter().find(|&stream| stream == name) else {
            return unsupported(format!("the external variable @{name}"));
        };
        let (file, size) = (self.own_object(stream, || vec![0])?, self.pointer_bytes);
        self.memory.place(start, Allocation { kind: Kind::Global, size, fill: Byte::ZERO })?;
        self.store_scalar(start, size, file)
    }

    /// `argv`.
    pub(crate) fn argument_vector(&mut self, arguments: &[impl AsRef<[u8]>]) -> Step<Word> {
        self.shape(passwright_ir::Type::PTR)?;
        let size = self.pointer_bytes;
        let vector = self.new_object(&vec![0; (arguments.len() + 1) * size as usize])?;
        for (index, argument) in (0..).zip(arguments) {
            let text = self.new_object(&[argument.as_ref(), b"\0"].concat())?;
            self.store_scalar(vector.offset(index * size), size, text)?;
        }
        Ok(vector)
    }
}
