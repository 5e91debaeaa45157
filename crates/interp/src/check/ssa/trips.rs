//! Varies how often loops go round.
//!
//! A fault may show at one trip count only, or from the second round of a vector loop on, which
//! takes hundreds of elements. So for each loop we look for its *dial*: a site that, when changed,
//! changes the number of rounds. That is a count, or the end of a pair of pointers. The dial is then
//! turned to every value up to 64, and further until each loop of the replacement has gone round
//! three times.

use std::rc::Rc;

use hashbrown::HashMap;

use super::feedback::{Entered, Outline};
use super::input::{Dictionary, Pick, Recipe, Site, choose};
use super::steer::{Parent, Progress, Random};
use crate::ssa::shape::Class;

/// The rounds that every loop of the replacement should make.
const ENOUGH_ROUNDS: u32 = 3;
/// The most tries at finding the dial of one loop, and of a changed one that has too few rounds.
const MOST_PROBES: [u32; 2] = [24, 400];
/// The values of a dial that come before the rest of those up to 64.
const FIRST_VALUES: [u64; 21] =
    [1, 2, 3, 0, 4, 5, 8, 9, 16, 17, 32, 33, 64, 99, 131, 197, 263, 401, 531, 803, 1601];

#[derive(Clone, Copy, Debug)]
enum Unit {
    Count,
    /// A pointer into the object with this name, which moves from an offset by a stride.
    Stride(u64, i64, i64),
}

#[derive(Clone, Debug)]
struct Dial {
    parent: Rc<Parent>,
    site: usize,
    /// The sites that lead to the loop.
    keep: usize,
    unit: Unit,
    /// How many values have been tried, and the least that was too large.
    turns: usize,
    limit: u64,
}

/// What is known of one loop.
#[derive(Debug)]
struct Loop {
    /// An input that enters it, and how. That input was a good one if it `is_defined`.
    parent: Rc<Parent>,
    entered: Entered,
    is_defined: bool,
    distance: u32,
    probes: u32,
    has_dial: bool,
}

/// What the latest input was for.
#[derive(Debug)]
enum Purpose {
    /// To see whether this is the dial of the loop with this index.
    Probe(usize, Dial),
    /// To turn the dial with this index to this value.
    Turn(usize, u64),
}

#[derive(Debug, Default)]
pub(super) struct Trips {
    loops: Vec<Loop>,
    by_header: HashMap<(usize, u32), usize>,
    dials: Vec<Dial>,
    purpose: Option<Purpose>,
    /// Whether a loop of the replacement that can lead to changed code has too few rounds.
    lacks_rounds: bool,
    /// The work of the inputs that came from here, and of the others.
    work: [u64; 2],
}

impl Dial {
    fn recipe(&self, value: u64, seed: u64) -> Recipe {
        let pick = match self.unit {
            Unit::Count => Pick::Bits(value),
            Unit::Stride(object, start, stride) => {
                Pick::Into(object, start.wrapping_add(stride * value as i64))
            }
        };
        let recipe = self.parent.child(seed, self.keep, Some((self.site, pick)));
        Recipe { steps: recipe.steps + 2000 + 400 * value, ..recipe }
    }
}

impl Trips {
    pub fn learn(
        &mut self,
        entered: &[Entered],
        outlines: &[Outline; 2],
        progress: Progress,
        parent: &mut impl FnMut() -> Rc<Parent>,
    ) {
        let purpose = self.purpose.take();
        self.work[usize::from(purpose.is_none())] += progress.work;
        if let (Some(Purpose::Turn(dial, value)), true) = (&purpose, progress.overlong) {
            self.dials[*dial].limit = self.dials[*dial].limit.min((*value).max(17));
        }
        let mut has_news = false;
        for &entered in entered {
            let is_defined = entered.events < progress.defined_events;
            let distance = outlines[entered.side].distances[entered.header as usize];
            let index =
                *self.by_header.entry((entered.side, entered.header)).or_insert_with(|| {
                    self.loops.push(Loop {
                        parent: parent(),
                        entered,
                        is_defined,
                        distance,
                        probes: 0,
                        has_dial: false,
                    });
                    has_news = true;
                    self.loops.len() - 1
                });
            let known = &mut self.loops[index];
            if !is_defined {
                continue;
            }
            if let Some(Purpose::Probe(probed, dial)) = &purpose
                && *probed == index
                && !progress.overlong
                && (!known.is_defined || entered.rounds > known.entered.rounds)
            {
                known.has_dial = true;
                let key = |dial: &Dial| dial.parent.sites[dial.site].key;
                if self.dials.iter().all(|other| key(other) != key(dial) || other.keep != dial.keep)
                {
                    self.dials.push(dial.clone());
                }
            }
            // A short run is the best one to start from.
            if !known.is_defined
                || (known.entered.rounds < ENOUGH_ROUNDS && entered.rounds > known.entered.rounds)
            {
                (known.parent, known.entered, known.is_defined) = (parent(), entered, true);
                has_news = true;
            }
        }
        let Outline { distances, is_header, .. } = &outlines[1];
        let has_rounds = |header| {
            let known = self.by_header.get(&(1, header as u32)).map(|&index| &self.loops[index]);
            known.is_some_and(|known| known.is_defined && known.entered.rounds >= ENOUGH_ROUNDS)
        };
        if has_news {
            self.lacks_rounds = (0..distances.len())
                .any(|at| is_header[at] && distances[at] != u32::MAX && !has_rounds(at));
        }
    }

    /// Whether the replacement has entered a changed loop that has never gone round twice.
    pub fn has_short_changed_loop(&self) -> bool {
        self.loops
            .iter()
            .any(|it| it.distance == 0 && it.entered.side == 1 && it.entered.rounds < 2)
    }

    /// The next input, unless it is the turn of another kind. These get up to half of the work.
    pub fn next(&mut self, random: &mut Random, dictionary: &Dictionary) -> Option<Recipe> {
        if self.work[0] > self.work[1] + 300_000 || random.below(3) == 0 {
            return None;
        }
        if random.below(2) == 0
            && let Some(recipe) = self.probe(random, dictionary)
        {
            return Some(recipe);
        }
        self.turn(random).or_else(|| self.probe(random, dictionary))
    }

    fn turn(&mut self, random: &mut Random) -> Option<Recipe> {
        let values =
            || FIRST_VALUES.into_iter().chain((0..64).filter(|it| !FIRST_VALUES.contains(it)));
        loop {
            let (index, dial) =
                self.dials.iter_mut().enumerate().min_by_key(|(_, dial)| dial.turns)?;
            let value = values().nth(dial.turns)?;
            dial.turns += 1;
            if value < dial.limit && (value <= 64 || self.lacks_rounds) {
                self.purpose = Some(Purpose::Turn(index, value));
                return Some(dial.recipe(value, random.next()));
            }
        }
    }

    /// Changes one site that a loop without a dial may depend on.
    fn probe(&mut self, random: &mut Random, dictionary: &Dictionary) -> Option<Recipe> {
        // The loop that takes the last few elements has the same dial as the vector loop before it.
        let wants_any = self.lacks_rounds;
        let is_open = |known: &Loop| {
            let lacks_rounds = known.entered.side == 1 && known.entered.rounds < ENOUGH_ROUNDS;
            known.probes < MOST_PROBES[usize::from(lacks_rounds && known.distance == 0)]
                && (!known.has_dial || lacks_rounds)
                && (known.distance != u32::MAX || lacks_rounds || wants_any)
        };
        let open = self.loops.iter_mut().enumerate().filter(|(_, known)| is_open(known));
        let (index, known) =
            open.min_by_key(|(_, known)| (known.probes + 1) * (1 + known.distance.min(8)))?;
        known.probes += 1;
        let (parent, keep) = (Rc::clone(&known.parent), known.entered.sites);
        let is_candidate = |site: &Site| match site.want.class {
            Class::Int => site.want.width >= 16 || (site.want.width == 8 && keep < 8),
            class => class == Class::Pointer && !site.want.unique && !dictionary.strides.is_empty(),
        };
        let mut candidates: Vec<usize> =
            (0..keep).filter(|&site| is_candidate(&parent.sites[site])).collect();
        if random.below(3) != 0
            && candidates.iter().any(|&site| parent.sites[site].want.class == Class::Int)
        {
            candidates.retain(|&site| parent.sites[site].want.class == Class::Int);
        }
        // A bound is most often an argument, or was read just before the loop.
        if candidates.len() > 8 && random.below(2) == 0 {
            candidates.drain(3..candidates.len() - 5);
        }
        let site = choose(&candidates, random.next())?;
        let old = parent.sites[site].value.bits;
        let (unit, value) = if parent.sites[site].want.class == Class::Int {
            let more = [2, old.min(600) + 3, 2 * old.min(600) + 4, 70, 200][random.below(5)];
            let is_raised = known.is_defined && old < 600;
            (Unit::Count, if is_raised { old + more } else { more + 1 })
        } else {
            let is_begin = |&other: &usize| {
                let pointer = parent.sites[other];
                other != site
                    && pointer.want.class == Class::Pointer
                    && pointer.value.tag.as_made_up().is_some()
            };
            let near: Vec<usize> =
                (site.saturating_sub(3)..keep.min(site + 3)).filter(is_begin).collect();
            let begin = parent.sites[choose(&near, random.next())?].value;
            let object = parent.objects[begin.tag.as_made_up()?];
            let stride = choose(&dictionary.strides, random.next())?;
            let rounds = if known.is_defined { known.entered.rounds.min(60) } else { 1 };
            (
                Unit::Stride(object.name, begin.bits.wrapping_sub(object.origin) as i64, stride),
                u64::from(rounds) + 2,
            )
        };
        let dial = Dial { parent, site, keep, unit, turns: 0, limit: u64::MAX };
        let recipe = dial.recipe(value, random.next());
        self.purpose = Some(Purpose::Probe(index, dial));
        Some(recipe)
    }
}
