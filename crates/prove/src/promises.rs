//! What the replacement's attributes and `!tbaa` promise about its accesses.
//!
//! These promises are not encoded. The replacement keeps one if the original makes it too, and has
//! each access that the replacement has: to the same bytes, in the same direction, through a pointer
//! that is based on the same argument, and with the same type. A run that breaks the promise in the
//! replacement then breaks it in the original.

use crate::encode::{Access, NO_OBJECT, is_local};
use crate::obstacle::{Result, uncovered};
use crate::refinement::Comparison;
use crate::smt::{Part, Sort, Symbol, Term};
use crate::spans::Spans;

impl Comparison<'_, '_> {
    pub fn keep_promises(&mut self) -> Result {
        let (t, trace) = (self.t, &self.new.trace);
        let is_pure = !trace.uses_addresses
            && !trace.touches_outside()
            && trace.events.iter().all(|event| {
                let is_number = |object| t.small_value(object) == Some(NO_OBJECT.into());
                event.operands.iter().all(|lane| is_number(lane.object))
            });
        let (old, new) = (&self.old.contract, &self.new.contract);
        // Whether a pointer is null is one of the things that `captures` speaks of.
        let is_harmless = |name| {
            is_pure && name != "initializes" && (name != "captures" || !trace.compares_pointers)
        };
        if let Some(name) = new.promise_beyond(old).filter(|&name| !is_harmless(name)) {
            return uncovered(format!("a new `{name}` on the function"));
        }
        if new.initialises() && !self.shared.mode.lockstep {
            return uncovered("`initializes` on a function whose stores changed");
        }
        let (accesses, spans) = (trace.accesses.clone(), Spans::new(t, &self.old.trace.accesses));
        for (index, access) in accesses.iter().enumerate() {
            self.shared.spend()?;
            if !access.is_private {
                self.cover(access, &spans)?;
            } else if access.tag.is_some() {
                self.keep_types_apart(access, &accesses[..index])?;
            }
        }
        Ok(())
    }

    /// Requires that the original has an access like `new`.
    fn cover(&mut self, new: &Access, spans: &Spans<'_>) -> Result {
        let t = self.t;
        let matters = match new.tag {
            Some(_) => t.truth(true),
            None if self.shared.tracks_basis => t.not(is_local(t, new.pointer.object)),
            None => return Ok(()),
        };
        let keeps_order = self.new.contract.initialises();
        let is_like = |old: &&Access| {
            !old.is_private
                && old.writes == new.writes
                && (new.tag.is_none() || old.tag == new.tag)
                && (!keeps_order || old.clock == new.clock)
        };
        let like: Vec<&Access> = self.old.trace.accesses.iter().filter(is_like).collect();
        let same: Vec<Term> = like
            .iter()
            .filter(|old| (old.pointer, old.size) == (new.pointer, new.size))
            .map(|it| it.guard)
            .collect();
        if same.contains(&new.guard)
            || spans.contain(new, |old| is_like(&old) && old.pointer.basis == new.pointer.basis)
        {
            return Ok(());
        }
        let offset = t.symbol(Symbol::Probe(Part::Bits), &[], Sort::Bits(self.shared.pointer_bits));
        let mut covers = Vec::new();
        for old in like {
            self.shared.spend()?;
            let (a, b) = (old.pointer, new.pointer);
            let is_inside = t.ult(t.sub(t.add(b.bits, offset), a.bits), old.size);
            covers.push(t.all([
                old.guard,
                t.eq(a.object, b.object),
                t.eq(a.basis, b.basis),
                is_inside,
            ]));
        }
        self.shared.loosen("what is promised about an access");
        self.fails_if(new.guard, t.all([matters, t.ult(offset, new.size), t.not(t.any(covers))]));
        Ok(())
    }

    /// Requires that no `earlier` access to the private slot of `access` overlaps it with another type.
    fn keep_types_apart(&mut self, access: &Access, earlier: &[Access]) -> Result {
        let t = self.t;
        let may_clash = |other: &&Access| {
            other.pointer.object == access.pointer.object
                && other.tag.is_some_and(|tag| Some(tag) != access.tag)
                && (other.writes || access.writes)
        };
        for other in earlier.iter().filter(may_clash) {
            self.shared.spend()?;
            let starts_in =
                |a: &Access, b: &Access| t.ult(t.sub(a.pointer.bits, b.pointer.bits), b.size);
            self.fails_if(
                t.and(access.guard, other.guard),
                t.or(starts_in(access, other), starts_in(other, access)),
            );
        }
        Ok(())
    }
}
