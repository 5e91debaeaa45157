//! Puts inputs, events and values into words.

use passwright_core::{Float, word};

use super::compare::Mismatch;
use super::event::{EventKind, Local, Observed};
use super::input::Place;
use super::world::World;
use crate::check::Counterexample;
use crate::ssa::shape::Class;
use crate::word::{Tag, Word};

impl World {
    /// The current input, on which `mismatch` arose.
    pub(super) fn counterexample(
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
            let seen = Observed {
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
                Place::Throws(call)
                    if self.events.get(call as usize - 1).is_some_and(|it| it.reply.throws) =>
                {
                    format!("call {call} throws")
                }
                Place::Throws(_) => continue,
                Place::Returns(callee, index) => {
                    format!("{} returns its argument {}", self.describe_pointer(callee), index + 1)
                }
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

    pub(super) fn describe_event(&self, act: EventKind, operands: &[Observed]) -> String {
        let list = |operands: &[Observed]| {
            operands
                .iter()
                .map(|operand| self.describe_typed(operand))
                .collect::<Vec<_>>()
                .join(", ")
        };
        match act {
            EventKind::Call => format!(
                "calls {}({})",
                self.describe_pointer(operands[0].word),
                list(&operands[1..])
            ),
            EventKind::VolatileLoad => format!("makes a volatile load ({})", list(operands)),
            EventKind::VolatileStore => format!("makes a volatile store ({})", list(operands)),
            EventKind::Synchronise => format!("synchronises ({})", list(operands)),
            EventKind::Hang => "never ends".to_owned(),
            EventKind::Trap => "traps".to_owned(),
            EventKind::Unwind => format!("unwinds with {}", list(operands)),
            EventKind::Return if operands.is_empty() => "returns".to_owned(),
            EventKind::Return => format!("returns {}", list(operands)),
        }
    }

    pub(super) fn describe_typed(
        &self,
        &Observed { word, class, width, local }: &Observed,
    ) -> String {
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

    pub(super) fn describe_pointer(&self, pointer: Word) -> String {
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
