//! What a check found, in words.

use std::fmt;

use passwright_core::{Float, word};

use super::compare::Mismatch;
use super::event::{Act, Local, Seen};
use super::input::{Class, Place};
use super::outside::Outside;
use crate::word::{Tag, Word};

/// The result of checking one function.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// What was found.
    pub verdict: Verdict,
    /// The number of inputs on which the original was defined and the replacement matched it.
    pub runs: u32,
    /// The share of the original's reachable blocks that those runs entered, from 0 to 1.
    pub coverage: f64,
}

/// Whether a function's replacement refines it. There will be no fifth verdict.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The code did not change.
    Identical,
    /// No input showed a difference, and some ran through changed code. This is evidence, not proof.
    Agrees,
    /// The replacement does something that the original can't.
    Differs(Counterexample),
    /// Nothing can be said, for this reason.
    Inconclusive(String),
}

impl Verdict {
    /// `identical`, `agrees`, `differs` or `inconclusive`.
    pub fn keyword(&self) -> &'static str {
        match self {
            Self::Identical => "identical",
            Self::Agrees => "agrees",
            Self::Differs(_) => "differs",
            Self::Inconclusive(_) => "inconclusive",
        }
    }
}

impl Report {
    /// A report from the checker of another form of code.
    #[doc(hidden)]
    pub fn new(verdict: Verdict, runs: u32, coverage: f64) -> Self {
        Self { verdict, runs, coverage }
    }

    /// A report that nothing can be said, and why.
    #[doc(hidden)]
    pub fn inconclusive(why: impl Into<String>) -> Self {
        Self::without_runs(Verdict::Inconclusive(why.into()))
    }

    pub(crate) fn without_runs(verdict: Verdict) -> Self {
        Self { verdict, runs: 0, coverage: 0.0 }
    }
}

/// An input on which the two sides part.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counterexample {
    /// One line for each argument, piece of memory and call result that the runs used.
    pub inputs: Vec<String>,
    /// How many outside calls and volatile accesses the two sides had in common first.
    pub common_events: u32,
    /// What the original does next.
    pub before: String,
    /// What the replacement does instead.
    pub after: String,
}

impl Counterexample {
    /// A counterexample from the checker of another form of code, with no event in common.
    pub fn new(inputs: Vec<String>, before: String, after: String) -> Self {
        Self { inputs, common_events: 0, before, after }
    }
}

impl fmt::Display for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, input) in self.inputs.iter().enumerate() {
            writeln!(f, "{:8}{input}", if index == 0 { "input:" } else { "" })?;
        }
        match self.common_events {
            0 => {}
            1 => writeln!(f, "both:   make the same first call or volatile access")?,
            count => writeln!(f, "both:   make the same first {count} calls or volatile accesses")?,
        }
        write!(f, "before: {}\nafter:  {}", self.before, self.after)
    }
}

impl Outside {
    /// The current input, on which `mismatch` arose.
    pub(crate) fn counterexample(
        &self,
        mismatch: Mismatch,
        parameters: &[String],
    ) -> Counterexample {
        let mut inputs = Vec::new();
        if self.input.recipe.pristine && self.initialised {
            inputs.push("variables hold their initial values".to_owned());
        }
        let has_parts = |index| {
            self.input
                .sites
                .iter()
                .any(|site| matches!(site.place, Place::Argument(other, 1) if other == index))
        };
        for site in &self.input.sites {
            let seen = Seen {
                word: site.value,
                class: site.want.class,
                width: site.want.width,
                local: Local::No,
            };
            let value = self.describe_typed(&seen);
            let parameter = |index: usize| {
                parameters.get(index).cloned().unwrap_or_else(|| format!("argument {index}"))
            };
            inputs.push(match site.place {
                Place::Argument(index, part) if has_parts(index) => {
                    format!("{}[{part}] = {value}", parameter(index))
                }
                Place::Argument(index, _) => format!("{} = {value}", parameter(index)),
                Place::Memory(.., call) | Place::Result(_, Some(call)) | Place::Throws(call)
                    if call > self.run.events =>
                {
                    continue;
                }
                Place::Memory(object, offset, 0) => {
                    format!("{} holds {value}", self.describe_place(object, offset))
                }
                Place::Memory(object, offset, call) => {
                    format!("call {call} leaves {value} at {}", self.describe_place(object, offset))
                }
                Place::Result(callee, Some(call)) => {
                    format!("call {call}, to {}, returns {value}", self.describe_pointer(callee))
                }
                Place::Result(callee, None) => {
                    format!("{} returns {value}", self.describe_pointer(callee))
                }
                Place::Throws(call) if self.events[call as usize - 1].reply.throws => {
                    format!("call {call} throws")
                }
                Place::Throws(_) => continue,
                Place::Varargs => format!("the variadic arguments are at {value}"),
            });
        }
        Counterexample {
            inputs,
            common_events: self.run.events,
            before: mismatch.original,
            after: mismatch.replacement,
        }
    }

    pub(super) fn describe_event(&self, act: Act, operands: &[Seen]) -> String {
        let list = |operands: &[Seen]| {
            operands
                .iter()
                .map(|operand| self.describe_typed(operand))
                .collect::<Vec<_>>()
                .join(", ")
        };
        match act {
            Act::Call => format!(
                "calls {}({})",
                self.describe_pointer(operands[0].word),
                list(&operands[1..])
            ),
            Act::VolatileLoad => format!("makes a volatile load ({})", list(operands)),
            Act::VolatileStore => format!("makes a volatile store ({})", list(operands)),
            Act::Trap => "traps".to_owned(),
            Act::Unwind => "unwinds".to_owned(),
            Act::Return if operands.is_empty() => "returns".to_owned(),
            Act::Return => format!("returns {}", list(operands)),
        }
    }

    pub(super) fn describe_typed(&self, &Seen { word, class, width, local }: &Seen) -> String {
        let whole = u64::from(width) == 8 * self.pointer_bytes;
        let is_pointer = class == Class::Pointer || (word.tag.is_object() && whole);
        let value = match (class, local) {
            _ if word.is_poison() => "poison".to_owned(),
            _ if word.undef == word::mask(width) => "undef".to_owned(),
            _ if word.undef != 0 => {
                format!("{:#x} with the bits {:#x} undef", word.bits, word.undef)
            }
            (_, Local::At(offset, _)) if is_pointer => self.describe_place(word.tag, offset as i64),
            _ if is_pointer => self.describe_pointer(word),
            (Class::Float(format), _) => {
                format!(
                    "{:?} ({:#x})",
                    Float::from_bits(format, word.bits.into()).to_f64(),
                    word.bits
                )
            }
            _ if width == 1 => (word.bits == 1).to_string(),
            _ => word::signed(width, word.bits).to_string(),
        };
        match class {
            _ if is_pointer => format!("ptr {value}"),
            Class::Float(_) => format!("f{width} {value}"),
            _ => format!("i{width} {value}"),
        }
    }

    fn describe_pointer(&self, pointer: Word) -> String {
        let origin = match (pointer.tag.as_made_up(), self.symbols.get(pointer.tag)) {
            (Some(index), _) => self.input.objects[index].origin,
            (_, Some((_, address))) => address.bits,
            _ if pointer.tag.is_local() => pointer.bits,
            _ if pointer.bits == 0 => return "null".to_owned(),
            _ => return format!("{:#x}", pointer.bits),
        };
        self.describe_place(pointer.tag, pointer.bits.wrapping_sub(origin) as i64)
    }

    pub(super) fn describe_place(&self, object: Tag, offset: i64) -> String {
        let name = match (object.as_made_up(), self.symbols.get(object)) {
            (Some(index), _) => format!("object{}", index + 1),
            (_, Some((name, _))) => name.to_owned(),
            _ => format!("local{}", object.slot() / 2),
        };
        if offset == 0 { name } else { format!("{name}{offset:+}") }
    }
}
