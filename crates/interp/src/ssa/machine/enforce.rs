//! Applies a [`Rule`] to a value.

use super::Machine;
use super::environment::Environment;
use crate::memory::Intent;
use crate::ssa::rule::Rule;
use crate::ssa::shape::Shape;
use crate::ssa::value::{Lane, Role};
use crate::stop::{Step, Stop, undefined};
use crate::word::{Tag, Word};

impl<'a, E: Environment<'a>> Machine<'a, E> {
    /// Applies `rule` to a value, which is `what`.
    pub fn enforce(&mut self, rule: &Rule, shape: &Shape, words: &mut [Word], what: &str) -> Step {
        if rule.plainly_allows(words) {
            return Ok(());
        }
        let mut rest = &mut *words;
        for lane in shape.parts.iter().flat_map(|part| std::iter::repeat_n(part.lane, part.lanes)) {
            let own = rest.split_off_mut(..lane.words()).expect("a shape counts its words");
            for word in own.iter_mut().filter(|word| rule.no_undef && !word.is_defined()) {
                *word =
                    Word::new(self.demand(*word, &format!("{what}, which must be well defined,"))?);
            }
            if own[0].tag.is_taint() {
                continue;
            }
            if own[0].tag == Tag::VAGUE || (rule.narrows && !own[0].tag.is_object()) {
                self.depend_on(own[0]);
            }
            if !rule.narrows || own[0].is_poison() {
                continue;
            }
            let value = Lane::of(own, lane.bits);
            let broken = match self.role() {
                _ if value.undef.is_zero() => rule.broken_by(lane, &value.bits),
                Role::Original => Some("undef"),
                _ => None,
            };
            match broken {
                Some(name) if rule.no_undef => {
                    return undefined(format!("{what} breaks its `{name}` attribute"));
                }
                Some(_) => own.fill(Word::POISON),
                None => {}
            }
        }
        let size = words.first().map_or(0, |pointer| rule.dereferenceable_bytes(pointer.bits));
        if size > 0 && shape.small().is_some() {
            return self.reach(words[0], size, 1, Intent::Refer).map_err(|stop| match *stop {
                Stop::Undefined(cause) => Box::new(Stop::Undefined(format!(
                    "{what} is not dereferenceable: it would be {cause}"
                ))),
                _ => stop,
            });
        }
        Ok(())
    }
}
