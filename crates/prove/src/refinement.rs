//! The ways in which the replacement may fail to refine the original.
//!
//! Each event of one version must meet one of the other with the same clock, and show no less defined
//! operands and memory. Both then get the same answer from the outside world, so by induction the
//! first event at which two real runs part is found.

use hashbrown::{HashMap, HashSet};
use passwright_interp::proof::{Contract, Side};
use passwright_ir::{Inst, TailCall};

use crate::encode::{
    Action, Encoder, Event, Guarded, Lane, Memory, NO_OBJECT, OBJECT_BITS, Order, Place, Shared,
    is_local,
};
use crate::obstacle::Result;
use crate::smt::{FALSE, Part, Sort, Symbol, TRUE, Term, Terms};

/// The most bytes that are compared one by one. More are compared at an unknown address.
const MOST_PROBES: u64 = 4096;

/// Collects the conditions under which the two versions part.
pub(crate) struct Comparison<'c, 'a> {
    pub shared: &'a Shared<'a>,
    pub t: &'a Terms,
    pub old: &'c mut Encoder<'a>,
    pub new: &'c mut Encoder<'a>,
    pub failures: Vec<Guarded>,
}

/// How much of a pointer must stay.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Provenance {
    /// A pointer to no object may become one to any.
    MayGrow,
    /// In memory it is what tells a pointer from a number.
    Exact,
}

impl Comparison<'_, '_> {
    pub fn fails_if(&mut self, guard: Term, condition: Term) {
        let cases = self.t.disjuncts(condition).into_iter().filter(|_| guard != FALSE);
        self.failures.extend(cases.map(|condition| Guarded { guard, condition }));
    }

    pub fn compare_events(&mut self) -> Result {
        let (t, olds, news) =
            (self.t, self.old.trace.events.clone(), self.new.trace.events.clone());
        let mut groups: HashMap<(Order, Option<Term>), Vec<usize>> = HashMap::new();
        let key =
            |event: &Event| (event.order, Some(event.clock).filter(|_| self.shared.mode.lockstep));
        olds.iter()
            .enumerate()
            .for_each(|(index, old)| groups.entry(key(old)).or_default().push(index));
        let candidates: Vec<&[usize]> =
            news.iter().map(|new| groups.get(&key(new)).map_or(&[][..], |it| it)).collect();
        let mut met_by = vec![Vec::new(); olds.len()];
        for (new, candidates) in news.iter().zip(candidates) {
            let mut meets = Vec::new();
            for &index in candidates {
                self.shared.spend()?;
                let (old, is_due) = (&olds[index], t.eq(olds[index].clock, new.clock));
                let together = t.all([old.guard, new.guard, is_due]);
                if together != FALSE {
                    meets.push(t.and(old.guard, is_due));
                    met_by[index].push(t.and(new.guard, is_due));
                    self.compare_event(together, old, new)?;
                }
            }
            self.fails_if(new.guard, t.not(t.any(meets)));
        }
        for (old, meets) in
            olds.iter().zip(met_by).filter(|(old, _)| !matches!(old.order, Order::Reader(_)))
        {
            self.fails_if(old.guard, t.not(t.any(meets)));
        }
        Ok(())
    }

    fn compare_event(&mut self, guard: Term, old: &Event, new: &Event) -> Result {
        let t = self.t;
        let sorts =
            |event: &Event| event.operands.iter().map(|lane| t.sort(lane.bits)).collect::<Vec<_>>();
        let is_alike = sorts(old) == sorts(new)
            && match (old.action, new.action) {
                (Action::Call(first), Action::Call(second)) => {
                    let callees = [old, new].map(|event| t.value(event.operands[0].object));
                    !matches!(&callees, [Some(a), Some(b)] if a != b)
                        && self.are_alike([first, second], new)
                }
                (first, second) => first == second,
            };
        if !is_alike {
            self.fails_if(guard, TRUE);
            return Ok(());
        }
        for (index, (&before, &after)) in old.operands.iter().zip(&new.operands).enumerate() {
            let cases = match (old.action, index) {
                (Action::Call(_), 0) => vec![t.ne(before.bits, after.bits)],
                (Action::Call(_) | Action::Return, _) => {
                    self.ways_to_differ(before, after, Provenance::MayGrow)
                }
                _ => self.ways_to_differ(before, after, Provenance::Exact),
            };
            cases.into_iter().for_each(|case| self.fails_if(guard, case));
        }
        for &(object, is_alive) in &old.lifetimes {
            let still = new.lifetimes.iter().find(|it| it.0 == object).map_or(TRUE, |it| it.1);
            self.fails_if(guard, t.and(is_alive, t.not(still)));
        }
        match old.memory.zip(new.memory) {
            Some((before, after)) if before != after => {
                self.compare_memory(guard, old, [before, after])
            }
            _ => Ok(()),
        }
    }

    /// Whether the call of the replacement, which is `event`, promises no more than the original's.
    fn are_alike(&self, calls: [Inst; 2], event: &Event) -> bool {
        let obligation = self.shared.obligation;
        let [(old, was_tail), (new, is_tail)] = [Side::Original, Side::Replacement].map(|side| {
            let ((cx, function), inst) = (obligation.version(side), calls[side as usize]);
            let tail = function.call(cx, inst).and_then(|call| call.info().tail);
            (Contract::of_call(cx, function, inst), tail == Some(TailCall::May))
        });
        // A `tail` call promises to leave the caller's stack alone.
        let has_stack = !event.lifetimes.is_empty() || self.new.has_stack_arguments();
        obligation.call_difference(calls).is_none()
            && new.promise_beyond(&old).is_none()
            && !(is_tail && !was_tail && has_stack)
    }

    /// The conditions under which `new` is no refinement of `old`.
    fn ways_to_differ(&self, old: Lane, new: Lane, provenance: Provenance) -> Vec<Term> {
        let t = self.t;
        let lacks_object = |lane: Lane| t.eq(lane.object, t.number(OBJECT_BITS, NO_OBJECT.into()));
        let is_free = t.and(self.old.is_undef(old.bits), lacks_object(old));
        let old = self.old.imitate(old, new);
        let is_same_pointer = t.and(t.eq(old.object, new.object), t.eq(old.basis, new.basis));
        let may_grow = match provenance {
            Provenance::MayGrow => lacks_object(old),
            Provenance::Exact => FALSE,
        };
        let (is_defined, is_fixed) = (t.not(old.poison), t.not(is_free));
        let mut cases: Vec<Term> =
            t.disjuncts(new.poison).into_iter().map(|it| t.and(is_defined, it)).collect();
        cases.push(t.all([
            is_defined,
            is_fixed,
            t.ne(t.unless(old.poison, old.bits), t.unless(old.poison, new.bits)),
        ]));
        cases.push(t.all([is_defined, is_fixed, t.not(may_grow), t.not(is_same_pointer)]));
        // Even in place of poison, a pointer could break what the attributes promise about it.
        if self.shared.tracks_basis {
            cases.push(t.not(t.any([new.poison, lacks_object(new), is_same_pointer])));
        }
        cases
    }

    /// Whether the outside world can't see the byte at `at` in the event `old`.
    fn is_hidden(&self, old: &Event, at: Place) -> Term {
        let t = self.t;
        let is_dead = |&(object, is_alive): &(u32, Term)| {
            t.and(t.eq(at.object, t.number(OBJECT_BITS, object.into())), t.not(is_alive))
        };
        match old.action {
            Action::Return => is_local(t, at.object),
            _ => t.any(old.lifetimes.iter().map(is_dead)),
        }
    }

    /// Compares two memories run by run, if they write the same bytes through the same pointers in the
    /// same order. Then it doesn't matter which pointers overlap. Gives whether they do.
    fn compare_runs(&mut self, guard: Term, old: &Event, memories: [Memory; 2]) -> Result<bool> {
        let (t, [(olds, under), (news, under_new)]) =
            (self.t, memories.map(|it| self.shared.runs(it)));
        let are_alike = olds
            .iter()
            .map(|it| (it.base, &it.offsets))
            .eq(news.iter().map(|it| (it.base, &it.offsets)));
        if under != under_new || !are_alike {
            return Ok(false);
        }
        for (index, (first, second)) in olds.iter().zip(&news).enumerate() {
            for at in first.offsets.iter().map(|&offset| first.base.offset(t, offset)) {
                let (before, after) =
                    (self.old.read_byte(first.memory, at)?, self.new.read_byte(second.memory, at)?);
                let differs = t.any(self.ways_to_differ(before, after, Provenance::Exact));
                if differs != FALSE {
                    let is_overwritten =
                        t.any(olds[..index].iter().map(|later| later.covers(t, at)));
                    self.fails_if(
                        t.all([guard, t.not(self.is_hidden(old, at)), t.not(is_overwritten)]),
                        differs,
                    );
                }
            }
        }
        Ok(true)
    }

    fn compare_memory(&mut self, guard: Term, old: &Event, memories: [Memory; 2]) -> Result {
        let t = self.t;
        if self.compare_runs(guard, old, memories)? {
            return Ok(());
        }
        for at in self.probes(memories) {
            let guard = t.and(guard, t.not(self.is_hidden(old, at)));
            let (before, after) =
                (self.old.read_byte(memories[0], at)?, self.new.read_byte(memories[1], at)?);
            self.ways_to_differ(before, after, Provenance::Exact)
                .into_iter()
                .for_each(|case| self.fails_if(guard, case));
            // A new store may fault, or undo that of another thread, even if it changes nothing.
            let [was_written, is_written] = [
                self.shared.is_written(memories[0], at)?,
                self.shared.is_written(memories[1], at)?,
            ];
            self.fails_if(
                guard,
                t.all([is_written, t.not(was_written), t.not(is_local(t, at.object))]),
            );
        }
        Ok(())
    }

    /// Places that between them stand for every byte in which two memories may differ.
    fn probes(&self, memories: [Memory; 2]) -> Vec<Place> {
        let (t, [(mut writes, under), (more, under_new)]) =
            (self.t, memories.map(|it| self.shared.footprint(it)));
        writes.extend(more);
        let bases: HashSet<[Term; 2]> =
            writes.iter().map(|(place, _)| [place.object, t.base_of(place.address)]).collect();
        let sizes: Option<Vec<u64>> = writes
            .iter()
            .map(|write| t.small_value(write.1).filter(|&it| it <= MOST_PROBES))
            .collect();
        match sizes {
            Some(sizes)
                if under.len() == 1
                    && under == under_new
                    && bases.len() == 1
                    && sizes.iter().sum::<u64>() <= MOST_PROBES =>
            {
                let bytes = writes
                    .iter()
                    .zip(sizes)
                    .flat_map(|(write, size)| (0..size).map(|it| write.0.offset(t, it)));
                let mut seen = HashSet::new();
                bytes.filter(|&place| seen.insert(place)).collect()
            }
            _ => {
                let object =
                    t.symbol(Symbol::Probe(Part::Object), &[], Sort::Bits(OBJECT_BITS - 1));
                let address = t.symbol(
                    Symbol::Probe(Part::Address),
                    &[],
                    Sort::Bits(self.shared.pointer_bits),
                );
                vec![Place { object: t.zext(object, OBJECT_BITS), address }]
            }
        }
    }
}
