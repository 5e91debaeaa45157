//! An input that a prover has found, and how the sites of an [`Input`] get their values from it.
//!
//! A witness has addresses of its own. A pointer keeps its place in its object, and its low bits,
//! but the object lies wherever the checker puts it. What a witness leaves out is made up as usual.

use std::collections::BTreeMap;
use std::rc::Rc;

use passwright_core::word;
use passwright_ir::Global;

use super::environment::CheckState;
use super::input::{Input, Pick, Place};
use super::obligation::Side;
use super::world::World;
use crate::choices::mix;
use crate::ssa::machine::Machine;
use crate::ssa::rule::Expectation;
use crate::ssa::shape::Class;
use crate::stop::Step;
use crate::word::{Tag, Word};

/// The alignment that an object keeps when it moves from a witness into a run.
const PAGE: u64 = 4096;

/// All that a function gets from outside in one run.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Witness {
    /// The objects that pointers and memory refer to by their index.
    pub objects: Vec<Extent>,
    /// For each argument, one word for each scalar or lane of up to 64 bits.
    pub arguments: Vec<Vec<Datum>>,
    /// The words of the results of the original's calls, one call after another.
    pub results: Vec<Datum>,
    /// Bytes, by the number of the outside call that left them there, their object and their
    /// address. The number zero stands for the start of the run.
    pub memory: BTreeMap<(u32, usize, u64), Datum>,
}

/// A word or a byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Datum {
    /// A number.
    Bits(u64),
    /// A pointer or a byte of one: its object, and its bits.
    Pointer(usize, u64),
    /// Poison.
    Poison,
}

/// An object of a [`Witness`].
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    /// What the object is.
    pub home: Home,
    /// Its first address.
    pub start: u64,
    /// Its number of bytes.
    pub size: u64,
}

/// What an object of a [`Witness`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Home {
    /// One that the code knows only through pointers.
    Outside,
    /// A global of one version.
    Global(Side, Global),
    /// The stack slot that the original allocates after this many others.
    Stack(usize),
}

/// A witness, with what a machine knows of its objects.
#[derive(Debug)]
pub(super) struct Script {
    witness: Witness,
    /// The address of each object that is a global.
    globals: Vec<Option<Word>>,
    is_big_endian: bool,
}

impl Script {
    /// The address in the witness from which a run counts the offsets in an object.
    fn origin(&self, object: usize) -> u64 {
        let Extent { home, start, .. } = self.witness.objects[object];
        if home == Home::Outside { start & !(PAGE - 1) } else { start }
    }
}

/// The name of the made-up object that stands for `object` of a witness.
fn name_of(object: usize) -> u64 {
    mix(u64::MAX - 1, object as u64)
}

impl<'a> Machine<'a, CheckState<'a>> {
    /// Takes all further inputs from `witness`.
    pub(super) fn adopt(&mut self, witness: &Witness) -> Step {
        let mut globals = Vec::new();
        for object in &witness.objects {
            globals.push(match object.home {
                Home::Global(side, global) => {
                    self.take_side(side as usize);
                    Some(self.address_of(global)?)
                }
                _ => None,
            });
        }
        let is_big_endian = self.memory.is_big_endian();
        let script = Script { witness: witness.clone(), globals, is_big_endian };
        self.env.world.input.script = Some(Rc::new(script));
        Ok(())
    }
}

impl Input {
    /// The value that the script has for a new site, if there is a script and it has one.
    pub fn scripted(&mut self, key: u64, place: Place, want: Expectation) -> Step<Option<Word>> {
        let Some(script) = self.script.clone() else { return Ok(None) };
        let witness = &script.witness;
        let datum = match place {
            Place::Argument(index, word) => {
                witness.arguments.get(index).and_then(|words| words.get(word)).copied()
            }
            Place::Result(..) => {
                let earlier = self.sites.iter().filter(|it| matches!(it.place, Place::Result(..)));
                witness.results.get(earlier.count()).copied()
            }
            Place::Memory(object, offset, call) => {
                self.scripted_memory(&script, (object, offset, call), want)
            }
            _ => None,
        };
        match datum {
            Some(Datum::Bits(bits))
                if bits == 0 || !want.unique || want.class != Class::Pointer =>
            {
                // Memory gives whole bytes, with the padding of a narrower integer.
                let is_memory = matches!(place, Place::Memory(..));
                let width = if is_memory { want.width.next_multiple_of(8) } else { want.width };
                Ok(Some(Word::new(bits & word::mask(width))))
            }
            Some(Datum::Poison) => Ok(Some(Word::POISON)),
            Some(Datum::Pointer(object, address)) if object < witness.objects.len() => {
                self.scripted_pointer(&script, (object, address), key, want)
            }
            _ => Ok(None),
        }
    }

    fn scripted_memory(
        &self,
        script: &Script,
        (tag, offset, call): (Tag, i64, u32),
        want: Expectation,
    ) -> Option<Datum> {
        let is_it = |&object: &usize| match (script.witness.objects[object].home, tag.as_made_up())
        {
            (Home::Outside, Some(index)) => self.objects[index].name == name_of(object),
            (Home::Stack(earlier), _) => tag.is_local() && tag.slot() / 2 - 1 == earlier,
            _ => script.globals[object].is_some_and(|global| global.tag == tag),
        };
        let object = (0..script.globals.len()).find(is_it)?;
        let (first, size) =
            (script.origin(object).wrapping_add_signed(offset), want.width.div_ceil(8));
        let (mut bits, mut target) = (0, None);
        for index in 0..size {
            let address = first.wrapping_add(index.into());
            let byte = match script.witness.memory.get(&(call, object, address)) {
                Some(&Datum::Bits(byte)) => byte,
                Some(&Datum::Pointer(object, byte)) => {
                    target = Some(object);
                    byte
                }
                Some(Datum::Poison) => return Some(Datum::Poison),
                None => 0,
            };
            bits |=
                (byte & 0xff) << (8 * if script.is_big_endian { size - 1 - index } else { index });
        }
        let is_pointer = want.class == Class::Pointer || (want.class == Class::Raw && size == 8);
        Some(target.filter(|_| is_pointer).map_or(Datum::Bits(bits), |it| Datum::Pointer(it, bits)))
    }

    fn scripted_pointer(
        &mut self,
        script: &Script,
        (object, address): (usize, u64),
        key: u64,
        want: Expectation,
    ) -> Step<Option<Word>> {
        let (Extent { home, start, size }, name) =
            (script.witness.objects[object], name_of(object));
        let offset = word::signed(
            want.width,
            address.wrapping_sub(script.origin(object)) & word::mask(want.width),
        );
        if let Some(global) = script.globals[object] {
            return self.realise(key, Pick::Global(global.offset(offset as u64)), want).map(Some);
        }
        let reach = if want.width < 64 { 1 << 16 } else { 1 << 36 };
        if home != Home::Outside || offset.unsigned_abs() > reach || size > reach - PAGE {
            return Ok(None);
        }
        if self.by_name.contains_key(&name) {
            return self.realise(key, Pick::Into(name, offset), want).map(Some);
        }
        let origin = self.make_up(name, 0, want)?;
        let made = self.objects.last_mut().expect("an object was just made");
        made.start = made.origin + start % PAGE;
        (made.end, made.has_given_bounds) = (made.start + size, true);
        Ok(Some(origin.offset(offset as u64)))
    }
}

impl World {
    /// The operands of the original's events, as [`Replay`](super::obligation::Replay) has them.
    pub fn shown_numbers(&self) -> Vec<Vec<Option<Datum>>> {
        let number = |word: Word| match word.is_poison() {
            true => Some(Datum::Poison),
            false => word.is_plain().then_some(Datum::Bits(word.bits)),
        };
        let sure = self.events.iter().take_while(|event| event.doubt.is_none());
        sure.map(|event| event.operands.iter().map(|seen| number(seen.word)).collect()).collect()
    }
}
