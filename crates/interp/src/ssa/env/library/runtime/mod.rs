//! What whole programs need beyond the tables: functions that call back, the system calls of a
//! process without files, and the parts of C++'s runtime and of libstdc++ that headers don't hold.
//! There is also a little of Rust's standard library.
//!
//! Functions and variables are known by name, since mangled names have many overloads and a vtable
//! holds functions that the module never declares. Arguments are as the caller passes them, and
//! missing ones are zero.

mod callbacks;
mod containers;
mod exceptions;
mod istream;
mod ostream;
mod rust;
mod streams;
mod string;
mod system;
mod types;

use hashbrown::HashMap;
use passwright_ir::Global;

use self::exceptions::Thrown;
use super::NULL;
use crate::choices::hash_bytes;
use crate::memory::{Allocation, Byte, Kind};
use crate::ssa::env::program::Program;
use crate::ssa::machine::{ExternalCall, Machine};
use crate::ssa::shape::Words;
use crate::stop::{Step, undefined, unsupported};
use crate::word::{Tag, Word};

type Process<'a> = Machine<'a, Program<'a>>;

/// The arguments of a function, and zeros after them.
type Arguments = [Word; 8];

/// The result of a function, unless there is none of that name.
type Answer = Step<Option<Word>>;

/// The room that is kept for a variable of the library, whatever size the module declares.
const VARIABLE_SIZE: u64 = 1024;

#[derive(Default)]
pub(crate) struct Runtime {
    /// What runs when the thread ends and when the process does, each with its argument.
    at_exit: [Vec<(Word, Word)>; 2],
    /// How many calls from the library into the program are in progress.
    callbacks: usize,
    /// C++'s live exceptions, by address.
    thrown: HashMap<u64, Thrown>,
    /// The exceptions whose handlers are running, the innermost last.
    caught: Vec<Word>,
    /// How many have been thrown and not yet caught.
    uncaught: u64,
    /// The exception that is unwinding the stack.
    pub in_flight: Option<Word>,
    /// Its selector at the landing pad that it last entered.
    pub selector: u64,
    /// Whether the program has ended without running its handlers.
    pub has_quit: bool,
    thread_keys: Vec<Word>,
    /// The texts that Rust is formatting, the innermost last.
    printed: Vec<Vec<u8>>,
}

/// A mangled member function.
#[derive(Clone, Copy)]
struct Member<'n> {
    /// An identifier, or two letters such as `C1` for a constructor and `ls` for `<<`.
    name: &'n str,
    /// Its template arguments, if it has any, and its parameters.
    params: &'n str,
}

impl<'n> Member<'n> {
    /// The function `symbol`, if it is a member of the mangled `class`.
    fn of(symbol: &'n str, class: &str) -> Option<Self> {
        let nested = symbol.strip_prefix("_ZN")?;
        let rest = nested.trim_start_matches(['K', 'R', 'O']).strip_prefix(class)?;
        let (name, params) = identifier(rest).or_else(|| rest.split_at_checked(2))?;
        Some(Self { name, params: params.strip_prefix('E').unwrap_or(params) })
    }
}

/// The identifier that `text` starts with, after its length, and the rest.
fn identifier(text: &str) -> Option<(&str, &str)> {
    let rest = text.trim_start_matches(|it: char| it.is_ascii_digit());
    rest.split_at_checked(text[..text.len() - rest.len()].parse().ok()?)
}

fn padded(words: impl IntoIterator<Item = Word>) -> Arguments {
    let mut words = words.into_iter();
    std::array::from_fn(|_| words.next().unwrap_or(NULL))
}

fn boolean(value: bool) -> Word {
    Word::new(value.into())
}

impl<'a> Process<'a> {
    fn runtime(&mut self) -> &mut Runtime {
        &mut self.env.runtime
    }

    /// Runs a call that no row of the tables suits.
    pub(crate) fn call_runtime(&mut self, call: ExternalCall<'_>) -> Step<Words> {
        let name = self.callee_name(call.callee)?;
        let a = padded(call.arguments.iter().flat_map(|argument| argument.words.iter().copied()));
        let results = match Member::of(&name, containers::REHASH_POLICY) {
            Some(Member { name: "_M_need_rehash", .. }) => self.need_rehash(&a)?,
            _ => [self.run_runtime(&name, &a)?, NULL],
        };
        Ok(call.shape.holding(&results))
    }

    fn run_runtime(&mut self, name: &str, a: &Arguments) -> Step<Word> {
        let parts: &[fn(&mut Self, &str, &Arguments) -> Answer] = if self.has_cxx_layouts() {
            &[
                Self::call_rust,
                Self::call_system,
                Self::call_with_callback,
                Self::call_exceptions,
                Self::call_types,
                Self::call_containers,
                Self::call_string,
                Self::call_ostream,
                Self::call_istream,
                Self::call_streams,
            ]
        } else {
            &[Self::call_with_callback]
        };
        for part in parts {
            if let Some(result) = part(self, name, a)? {
                return Ok(result);
            }
        }
        unsupported(format!("the function @{name}"))
    }

    /// Whether structures are laid out as on x86-64 and AArch64 Linux, which offsets here assume.
    fn has_cxx_layouts(&self) -> bool {
        self.pointer_bytes == 8 && !self.memory.is_big_endian()
    }

    /// The name of the global that `pointer` points into.
    fn name_at(&self, pointer: Word) -> &str {
        self.env.symbols.get(pointer.tag).and_then(|(name, _)| name.get(1..)).unwrap_or("")
    }

    fn callee_name(&self, callee: Word) -> Step<String> {
        match self.env.symbols.get(callee.tag) {
            Some((_, start)) if start == callee => Ok(self.name_at(callee).to_owned()),
            _ => undefined("a call to an address that is no function's"),
        }
    }

    /// The address of a global, whether or not the module declares it.
    fn symbol(&mut self, name: &str) -> Step<Word> {
        match self.image.cx.find_global(name) {
            Some(global) => self.address_of(global),
            None => self.reserve(hash_bytes(name.as_bytes()), name),
        }
    }

    fn reserve(&mut self, identity: u64, name: &str) -> Step<Word> {
        let bits = self.pointer_bits();
        self.env.symbols.intern(identity, &format!("@{name}"), bits, VARIABLE_SIZE, 16)
    }

    /// What makes `global` one object. A variable of C++'s library gets more room than it declares.
    pub(crate) fn identify_in_program(&mut self, global: Global) -> Step<u64> {
        let (cx, identity) = (self.image.cx, global.index() as u64);
        let is_declared =
            cx.global(global).as_variable().is_some_and(|it| it.initializer.is_none());
        if is_declared && cx.global_name(global).starts_with(b"_Z") && self.has_cxx_layouts() {
            self.reserve(identity, &String::from_utf8_lossy(cx.global_name(global)))?;
        }
        Ok(identity)
    }

    /// Makes a variable of the library if `tag` is the tag of one, and gives whether it is.
    pub(crate) fn place_runtime_variable(&mut self, tag: Tag) -> Step<bool> {
        let Some((_, start)) = self.env.symbols.get(tag).filter(|_| self.has_cxx_layouts()) else {
            return Ok(false);
        };
        let name = self.name_at(start).to_owned();
        let words = match &*name {
            "__libc_single_threaded" => Some(vec![boolean(true)]),
            rust::COLLECTOR => {
                let methods = ["write_str", "write_char", "write_fmt"]
                    .map(|it| self.symbol(&format!("_R.{it}")));
                Some(
                    [NULL, NULL, Word::new(1)]
                        .map(Ok)
                        .into_iter()
                        .chain(methods)
                        .collect::<Step<_>>()?,
                )
            }
            "__dso_handle" | "_ZSt7nothrow" => Some(vec![NULL]),
            _ => self
                .type_variable(&name)?
                .map_or_else(|| self.stream_variable(&name), |it| Ok(Some(it)))?,
        };
        let Some(words) = words else { return Ok(false) };
        let size = 8 * words.len() as u64;
        self.memory.place(start, Allocation { kind: Kind::Global, size, fill: Byte::ZERO })?;
        self.set_fields(start, &words).map(|()| true)
    }

    /// Stores consecutive fields of eight bytes.
    fn set_fields(&mut self, address: Word, words: &[Word]) -> Step {
        (0..)
            .zip(words)
            .try_for_each(|(at, &word)| self.store_scalar(address.offset(8 * at), 8, word))
    }
}

/// The answer of a function without a result.
fn done(step: Step) -> Answer {
    step.map(|()| Some(NULL))
}
