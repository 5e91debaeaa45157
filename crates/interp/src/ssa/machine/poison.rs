//! Remembers which instruction made each poison value, for reports.

use super::Machine;
use super::environment::Environment;
use super::state::Site;
use crate::ssa::shape::Typed;
use crate::ssa::value::Role;
use crate::word::{Tag, Word};

/// In a program, the low byte of a poison word is its source's place in the list, counted from 1.
#[derive(Default)]
pub(super) struct PoisonSources {
    sites: Vec<Site>,
    /// The source of the poison whose use was last reported.
    culprit: Option<Site>,
}

impl<'a, E: Environment<'a>> Machine<'a, E> {
    /// Names `word` as the cause of the fault that is about to be reported.
    pub fn blame(&mut self, word: Word) {
        self.poison.culprit = self.poison_source(word);
    }

    pub fn culprit(&self) -> Option<Site> {
        self.poison.culprit
    }

    /// The instruction that made `word` poison, if that is known.
    pub fn poison_source(&self, word: Word) -> Option<Site> {
        let index = (word.bits as u8 as usize).checked_sub(1).filter(|_| word.is_poison())?;
        self.poison.sites.get(index).copied()
    }

    /// Marks new poison in `result` with where it came from: an operand, or else this instruction.
    pub(super) fn trace_poison(&mut self, result: &mut [Word], operands: &[Typed]) {
        if self.role() != Role::Program || !result.contains(&Word::POISON) {
            return;
        }
        let inherited =
            operands.iter().flat_map(|operand| &operand.words).find(|word| word.is_poison());
        let marked = inherited.copied().unwrap_or_else(|| {
            let (here, sites) = (self.frame().site(), &mut self.poison.sites);
            if !sites.contains(&here) && sites.len() < usize::from(u8::MAX) {
                sites.push(here);
            }
            let number = sites.iter().position(|&site| site == here).map_or(0, |index| index + 1);
            Word::tagged(number as u64, Tag::POISON)
        });
        result.iter_mut().filter(|word| **word == Word::POISON).for_each(|word| *word = marked);
    }
}
