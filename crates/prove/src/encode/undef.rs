//! `undef`, `freeze`, and the other choices that a function has.
//!
//! A value that depends on `undef` is a set, and each use takes any member of it. Such a value is a
//! term with [`Pick`]s, and its set is all that the term can be. A pick stands for any member of a
//! set that comes from outside, or of `undef` itself, and the symbol under it for one fixed member.
//!
//! | Use | Encoding |
//! |---|---|
//! | `add %x, %x` | The operands get different picks: `x₀ + x₁`. |
//! | `br %x` | The behaviour is undefined if `x₀ ≠ x`, and otherwise the branch is on `x`. |
//! | `freeze %x` | The picks become ones that no later use renames. |
//! | `ret %x` | For any picks of the replacement, the original must match with the same picks. |
//!
//! The original may always take fewer different picks than it could, since that only leaves out some
//! of its behaviours. So it takes one only if the replacement has it too.

use hashbrown::{HashMap, HashSet};

use super::{Encoder, Lane};
use crate::obstacle::Result;
use crate::smt::{FALSE, Memo, Pick, Sort, Source, Symbol, Term};

/// What a choice is between.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Choice {
    /// The values that poison may be frozen to.
    Frozen,
    /// The bits of a NaN.
    Nan,
    /// Two results that an operation on floats may have.
    Either,
}

/// The picks and the choices of the replacement, for the original to copy.
#[derive(Default)]
pub(super) struct Twins {
    picks: HashSet<Term>,
    /// What each `freeze` has made of a pick.
    frozen: HashMap<Term, Vec<Term>>,
    /// The choices of each kind and sort, with the term that each was made for.
    choices: HashMap<(Choice, Sort), Vec<(Term, Term)>>,
    /// The number of each clock, object and base address at which memory is read.
    sites: HashMap<[Term; 3], u32>,
}

/// The choices of one version so far.
#[derive(Default)]
pub(super) struct Choices {
    count: u32,
    /// The choices and the frozen picks of the replacement that the original has copied.
    copied: HashSet<Term>,
}

impl Encoder<'_> {
    fn next_number(&mut self) -> u32 {
        self.choices.count += 1;
        self.choices.count
    }

    fn seeks_choices(&self) -> bool {
        !self.is_replacement() && self.shared.mode.seeks_choices
    }

    pub(super) fn undef(&mut self, width: u32) -> Lane {
        self.shared.loosen("`undef`");
        self.trace.has_guessed = true;
        let symbol = if self.seeks_choices() {
            Symbol::ChosenUndef(self.next_number())
        } else {
            Symbol::Undef
        };
        Lane::plain(
            self.t,
            self.t.pick(Pick::default(), self.t.symbol(symbol, &[], Sort::Bits(width))),
        )
    }

    fn is_undef_symbol(&self, symbol: Term) -> bool {
        matches!(self.t.as_symbol(symbol), Some(Symbol::Undef | Symbol::ChosenUndef(_)))
    }

    /// Where `bits` is plain `undef`.
    pub fn is_undef(&self, bits: Term) -> Term {
        let t = self.t;
        let is_undef = |&leaf: &Term| {
            t.has_picks(leaf) && t.as_pick(leaf).is_some_and(|it| self.is_undef_symbol(it.1))
        };
        if !t.has_picks(bits) {
            return FALSE;
        }
        let (forks, leaves) = t.branches(bits);
        if !leaves.iter().any(is_undef) {
            return FALSE;
        }
        // In `umax(undef, 5)`, the pick that decides which arm counts is the one in that arm.
        let deciding = t.picks(forks.into_iter().filter_map(|fork| Some(t.as_ite(fork)?[0])));
        t.map_leaves(bits, |leaf| t.truth(is_undef(&leaf) && !deciding.contains(&leaf)))
    }

    /// One member of the set that `lane` is, the same each time.
    pub fn settle(&mut self, lane: Lane) -> Lane {
        let t = self.t;
        lane.map(|term| t.replace_picks(term, &mut self.settled, |pick| t.node(pick).args[0]))
    }

    /// The one value of `lane`, which must be neither poison nor `undef` where `when` holds.
    pub(super) fn demand(&mut self, when: Term, lane: Lane) -> Lane {
        let (t, settled) = (self.t, self.settle(lane));
        let mut members = vec![lane];
        if !self.is_replacement() && lane.has_picks(t) {
            // The replacement may freeze first, and must then be known to get this value.
            let (twins, mut memo) = (self.shared.twins.borrow(), Memo::new());
            let frozen = |pick| twins.frozen.get(&pick).map_or(pick, |frozen| frozen[0]);
            members.push(lane.map(|term| t.replace_picks(term, &mut memo, frozen)));
            members.dedup();
        }
        let mut cases = vec![self.is_undef(lane.bits)];
        for member in members {
            cases.extend([
                member.poison,
                t.ne(member.bits, settled.bits),
                t.ne(member.object, settled.object),
            ]);
        }
        cases.into_iter().for_each(|case| self.undefined_if(t.and(when, case)));
        Lane { poison: FALSE, ..settled }
    }

    /// Gives `lanes` picks that are apart from one another's, so that they can be combined.
    pub(super) fn make_independent(&mut self, lanes: &mut [Lane]) -> Result {
        let mut groups: Vec<&mut [Lane]> = lanes.chunks_mut(1).collect();
        // In this order `a + b` and `b + a` get the same picks.
        groups.sort_by_key(|group| group[0].bits);
        self.separate(groups)
    }

    /// The same for groups of lanes. Within a group only one lane counts, as in the arms of a `select`.
    pub(super) fn separate(&mut self, mut groups: Vec<&mut [Lane]>) -> Result {
        let t = self.t;
        groups.retain(|group| group.iter().any(|lane| lane.has_picks(t)));
        if groups.len() < 2 {
            return Ok(());
        }
        let picks: Vec<Vec<Term>> =
            groups.iter().map(|group| t.picks(group.iter().flat_map(|it| it.terms()))).collect();
        let sites: HashSet<u32> =
            picks.iter().flatten().filter_map(|&pick| self.site_of(pick)).collect();
        let mut used = HashSet::new();
        for (group, picks) in groups.into_iter().zip(picks) {
            let mut renamed = Memo::new();
            for old in picks {
                let (mut pick, symbol) = t.as_pick(old).expect("these are picks");
                pick.site = self.site_of(old).filter(|_| sites.len() > 1).unwrap_or(pick.site);
                while !used.insert(t.pick(pick, symbol)) {
                    self.shared.spend()?;
                    pick.occurrence += 1;
                }
                let (new, twins) =
                    (t.pick(pick, symbol), &mut self.shared.twins.borrow_mut().picks);
                if self.is_replacement() {
                    twins.insert(new);
                }
                if new != old && (twins.contains(&new) || t.node(new).has_chosen) {
                    renamed.insert(old, new);
                }
            }
            if !renamed.is_empty() {
                let (mut memo, rename) =
                    (Memo::new(), |pick| renamed.get(&pick).copied().unwrap_or(pick));
                group
                    .iter_mut()
                    .for_each(|lane| *lane = lane.map(|it| t.replace_picks(it, &mut memo, rename)));
            }
            self.shared.spend()?;
        }
        Ok(())
    }

    /// The [site](Pick::site) of a pick from memory.
    fn site_of(&self, pick: Term) -> Option<u32> {
        let (t, symbol) = (self.t, self.t.as_pick(pick)?.1);
        let Symbol::Input(Source::Memory(_), _) = t.as_symbol(symbol)? else { return None };
        let (args, sites) = (&t.node(symbol).args, &mut self.shared.twins.borrow_mut().sites);
        let next = sites.len() as u32 + 1;
        Some(*sites.entry([args[0], args[1], t.base_of(args[2])]).or_insert(next))
    }

    /// `lane` of the original, with the picks that `other` of the replacement takes from the same sets.
    pub fn imitate(&self, lane: Lane, other: Lane) -> Lane {
        let t = self.t;
        if !lane.has_picks(t) || lane.bits == other.bits {
            return lane;
        }
        let open = t.picks(other.terms());
        let mut models: HashMap<Term, Term> = HashMap::new();
        if !self.shared.twins.borrow().frozen.is_empty() {
            let all = t.reachable(other.terms(), |_| true).into_iter();
            models.extend(all.filter_map(|term| Some((t.as_pick(term)?.1, term))));
        }
        models.extend(open.iter().rev().map(|&pick| (t.node(pick).args[0], pick)));
        let replace = |pick: Term| match open.binary_search(&pick) {
            Ok(_) => pick,
            Err(_) => models.get(&t.node(pick).args[0]).copied().unwrap_or(pick),
        };
        let mut memo = Memo::new();
        lane.map(|term| t.replace_picks(term, &mut memo, replace))
    }

    pub(super) fn freeze(&mut self, lane: Lane) -> Lane {
        let (t, number, mut memo) = (self.t, self.next_number(), Memo::new());
        let fixed = lane
            .map(|term| t.replace_picks(term, &mut memo, |pick| self.freeze_pick(pick, number)));
        if fixed.poison == FALSE {
            return fixed;
        }
        let any = self.choose(Choice::Frozen, lane.bits, t.sort(lane.bits));
        Lane { poison: FALSE, ..Lane::choose(t, fixed.poison, Lane::plain(t, any), fixed) }
    }

    fn freeze_pick(&mut self, term: Term, number: u32) -> Term {
        let (t, shared) = (self.t, self.shared);
        let (pick, symbol) = t.as_pick(term).expect("only picks are frozen");
        if self.is_replacement() {
            let frozen = t.pick(Pick { freeze: Some(number), ..pick }, symbol);
            shared.twins.borrow_mut().frozen.entry(term).or_default().push(frozen);
            return frozen;
        }
        let twins = shared.twins.borrow().frozen.get(&term).cloned().unwrap_or_default();
        match twins.iter().find(|&&twin| self.choices.copied.insert(twin)).or(twins.last()) {
            Some(&twin) => twin,
            None if self.is_undef_symbol(symbol) => self.choose(Choice::Frozen, term, t.sort(term)),
            None => symbol,
        }
    }

    /// A value of `sort` that the running version is free to choose, for the term `subject`.
    pub(super) fn choose(&mut self, kind: Choice, subject: Term, sort: Sort) -> Term {
        self.shared.loosen("a choice that the code leaves open");
        self.trace.has_guessed = true;
        if self.seeks_choices() {
            return self.t.symbol(Symbol::Chosen(self.next_number()), &[], sort);
        }
        self.twin_choice(kind, subject, sort).unwrap_or_else(|| match sort {
            Sort::Bits(width) => self.t.number(width, 0),
            _ => FALSE,
        })
    }

    /// A new choice of the replacement. The original gets the one that fits best, if any is left.
    pub(super) fn twin_choice(&mut self, kind: Choice, subject: Term, sort: Sort) -> Option<Term> {
        let twins = &mut self.shared.twins.borrow_mut().choices;
        let twins = twins.entry((kind, sort)).or_default();
        if self.is_replacement() {
            let choice = self.t.symbol(Symbol::Choice(self.next_number()), &[], sort);
            twins.push((subject, choice));
            return Some(choice);
        }
        let is_free = |twin: &&(Term, Term)| !self.choices.copied.contains(&twin.1);
        let mut same = twins.iter().filter(|twin| twin.0 == subject);
        let &(_, choice) = match same.clone().find(is_free).or_else(|| same.next_back()) {
            Some(twin) => twin,
            // Only the NaN of the last operation in a chain can be seen, so that one stays free.
            None if kind == Choice::Nan => return twins.iter().rfind(is_free).map(|twin| twin.1),
            None => twins.iter().find(is_free)?,
        };
        self.choices.copied.insert(choice);
        Some(choice)
    }
}
