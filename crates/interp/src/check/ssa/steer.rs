//! Chooses the next input from what earlier runs did.
//!
//! Every comparison in the code is a goal: its operands should be seen equal, one apart, and far
//! apart, each way. To reach a missing case, an input that got to the comparison is changed at a
//! site that probably fed it: one whose value is an operand, or else one that was read just
//! before. This is the input-to-state idea of Aschermann and others' Redqueen (NDSS 2019).
//!
//! Some inputs instead vary how often [a loop](super::trips) goes round, or move a pointer so that
//! two accesses meet.

use std::rc::Rc;

use hashbrown::HashMap;
use passwright_core::word;

use super::feedback::{EQUAL, GAPS, Made, Outline};
use super::input::{Input, MadeUp, Pick, Place, Recipe, Site, choose};
use super::trips::Trips;
use super::world::World;
use crate::choices::mix;
use crate::ssa::shape::Class;
use crate::word::Word;

/// The steps up to which a run is cheap enough to start from, even if a shorter one is known.
const SHORT_RUN: u64 = 1000;

/// An earlier input.
#[derive(Debug)]
pub(super) struct Parent {
    pub sites: Vec<Site>,
    pub objects: Vec<MadeUp>,
    touched: Vec<(Word, u64)>,
    pristine: bool,
    /// The steps that the original took, if it ended.
    pub steps: u64,
}

impl Parent {
    /// An input like this one in its first `keep` sites, but for one change.
    pub fn child(&self, seed: u64, keep: usize, change: Option<(usize, Pick)>) -> Recipe {
        let mut picks: HashMap<u64, Pick> =
            self.sites.iter().take(keep).map(|site| (site.key, site.pick)).collect();
        picks.extend(change.map(|(site, pick)| (self.sites[site].key, pick)));
        Recipe { seed, picks, pristine: self.pristine, steps: 2 * self.steps, ..Recipe::default() }
    }
}

/// A supply of random numbers.
#[derive(Debug)]
pub(super) struct Random(u64);

impl Random {
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        mix(self.0, 0)
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.next() as usize % bound.max(1)
    }
}

#[derive(Debug)]
struct Goal {
    missing: u8,
    tries: u32,
    /// The edges from its block to changed code.
    distance: u32,
    made: Made,
    parent: Rc<Parent>,
    /// Whether the original was defined on that input.
    is_defined: bool,
    lever: Option<Lever>,
}

/// A site that is known to move the operands of a comparison, and by how much.
#[derive(Clone, Copy, Debug)]
struct Lever {
    key: u64,
    site_moved: i64,
    gap_moved: i64,
}

/// How a run went, for steering.
#[derive(Clone, Copy, Debug)]
pub(super) struct Progress {
    /// The number of events up to which the original was defined.
    pub defined_events: u32,
    /// If the original went wrong, how many sites it had read.
    pub failed_after: Option<usize>,
    /// Whether it went wrong by running too long.
    pub overlong: bool,
    /// The steps that the original took, and the work of the whole trial.
    pub steps: u64,
    pub work: u64,
}

#[derive(Debug)]
pub(super) struct Steering {
    random: Random,
    trips: Trips,
    goals: Vec<Goal>,
    by_point: HashMap<(usize, u32), usize>,
    /// The goal that the last input was for, and the site that was changed.
    pursued: Option<(usize, Site)>,
    /// The goals that lack a case.
    open: Vec<usize>,
    /// Inputs that came nearest to changed code, and the edges that they had left to go.
    fruitful: Vec<Rc<Parent>>,
    nearest: u32,
    /// The same distance over all inputs, whether the original was defined on them or not.
    glimpsed: u32,
    /// The last input, if it broke new ground and then went wrong, and how often it was mended.
    broken: Option<(Rc<Parent>, usize)>,
    repairs: u32,
    /// Above zero while over a quarter of the inputs have run too long.
    overlong_lead: i64,
    /// Whether the last input ran too long.
    overlong: bool,
}

impl Steering {
    pub fn new(seed: u64) -> Self {
        Self {
            random: Random(seed),
            trips: Trips::default(),
            goals: Vec::new(),
            by_point: HashMap::new(),
            pursued: None,
            open: Vec::new(),
            fruitful: Vec::new(),
            nearest: u32::MAX,
            glimpsed: u32::MAX,
            broken: None,
            repairs: 0,
            overlong_lead: 0,
            overlong: false,
        }
    }

    pub fn random(&mut self) -> u64 {
        self.random.next()
    }

    fn below(&mut self, bound: usize) -> usize {
        self.random.below(bound)
    }

    pub fn has_short_changed_loop(&self) -> bool {
        self.trips.has_short_changed_loop()
    }

    /// Learns from the runs on the current input.
    pub fn learn(&mut self, world: &World, outlines: &[Outline; 2], progress: Progress) {
        let input = &world.input;
        let mut shared = None;
        let mut parent = || {
            let (sites, objects) = (&input.sites, &input.objects);
            let copy = || {
                Rc::new(Parent {
                    sites: sites.clone(),
                    objects: objects.clone(),
                    touched: input.touched.clone(),
                    pristine: input.recipe.pristine,
                    steps: if progress.overlong { 0 } else { progress.steps },
                })
            };
            Rc::clone(shared.get_or_insert_with(copy))
        };
        self.trips.learn(&world.feedback.loops, outlines, progress, &mut parent);
        let distance_before = |end: u32| {
            let sides = world.feedback.blocks.iter().zip(outlines);
            let each = sides.flat_map(|(blocks, outline)| {
                let entered = blocks.iter().filter(move |&&(_, events)| events < end);
                entered.map(|&(block, _)| outline.distances[block as usize])
            });
            each.min().unwrap_or(u32::MAX)
        };
        let (came_to, glimpsed) =
            (distance_before(progress.defined_events), distance_before(u32::MAX));
        self.glimpsed = self.glimpsed.min(glimpsed);
        let is_ahead = glimpsed < self.nearest || (glimpsed == 0 && self.fruitful.len() < 4);
        let mut lost_ground = is_ahead;
        self.learn_lever(world);
        for &made in &world.feedback.tests {
            let distance = outlines[made.side].distances[made.block as usize];
            // Unchanged comparisons of the replacement repeat the original's.
            if made.side == 1 && distance > 0 {
                continue;
            }
            let index = *self.by_point.entry((made.side, made.test.point)).or_insert_with(|| {
                self.open.push(self.goals.len());
                self.goals.push(Goal {
                    missing: made.test.cases,
                    tries: 0,
                    distance,
                    made,
                    parent: parent(),
                    is_defined: false,
                    lever: None,
                });
                self.goals.len() - 1
            });
            let (is_defined, roll) = (made.events < progress.defined_events, self.below(8));
            let goal = &mut self.goals[index];
            // An input that is good and short is the best one to start from.
            let adopt = match (goal.is_defined, is_defined) {
                (false, true) => true,
                (true, false) => false,
                _ if progress.steps < goal.parent.steps / 2 && goal.parent.steps > SHORT_RUN => {
                    true
                }
                _ => roll == 0 && progress.steps <= goal.parent.steps.max(SHORT_RUN),
            };
            if is_defined {
                goal.missing &= !made.test.case();
            } else {
                lost_ground |= goal.missing & made.test.case() != 0;
            }
            if adopt && goal.missing != 0 {
                (goal.made, goal.parent, goal.is_defined) = (made, parent(), is_defined);
            }
        }
        self.open.retain(|&index| self.goals[index].missing != 0);
        if came_to < self.nearest {
            self.fruitful.clear();
            self.nearest = came_to;
        }
        if came_to == self.nearest && came_to != u32::MAX {
            match self.below(64) {
                _ if self.fruitful.len() < 16 => self.fruitful.push(parent()),
                slot @ ..16 if came_to == 0 => self.fruitful[slot] = parent(),
                slot if came_to > 0
                    && progress.steps <= self.fruitful[slot % 16].steps.max(SHORT_RUN) =>
                {
                    self.fruitful[slot % 16] = parent()
                }
                _ => {}
            }
        }
        self.overlong = progress.overlong;
        self.overlong_lead += if progress.overlong { 3 } else { -1 };
        self.broken = progress
            .failed_after
            .filter(|_| lost_ground && self.repairs < if is_ahead { 12 } else { 4 })
            .map(|sites| (parent(), sites));
    }

    /// Notes if the site that was changed for a goal has moved its operands.
    fn learn_lever(&mut self, world: &World) {
        if let Some((index, site)) = self.pursued.take() {
            let goal = &mut self.goals[index];
            goal.lever = Self::lever(goal, site, world).or(goal.lever);
        }
    }

    fn lever(goal: &Goal, old: Site, world: &World) -> Option<Lever> {
        let is_its =
            |made: &&Made| (made.side, made.test.point) == (goal.made.side, goal.made.test.point);
        let gap_moved =
            world.feedback.tests.iter().find(is_its)?.test.gap().wrapping_sub(goal.made.test.gap());
        let new =
            world.input.sites.iter().find(|site| site.key == old.key && site.value.is_plain())?;
        let site_moved = word::signed(old.want.width, new.value.bits.wrapping_sub(old.value.bits));
        (gap_moved != 0 && site_moved != 0).then_some(Lever { key: old.key, site_moved, gap_moved })
    }

    /// The recipe of the next input. `input` only lends its dictionary.
    pub fn next(&mut self, input: &Input) -> Recipe {
        if let Some((parent, read)) = self.broken.take() {
            self.repairs += 1;
            if self.overlong {
                return self.shorten(input, &parent);
            }
            let site = self.recent(read);
            let pick = parent.sites.get(site).map(|site| self.redraw(input, &parent, site));
            return self.child(&parent, read, pick.map(|pick| (site, pick)));
        }
        self.repairs = 0;
        if self.nearest > 0 && !self.open.is_empty() && self.below(3) != 0 {
            return self.pursue(input);
        }
        if let Some(recipe) = self.trips.next(&mut self.random, &input.dictionary) {
            return recipe;
        }
        if self.below(8) == 0
            && let Some(recipe) = self.aim()
        {
            return recipe;
        }
        if self.below(16) == 0
            && let Some(recipe) = self.spoil()
        {
            return recipe;
        }
        match self.below(10) {
            0..5 if !self.open.is_empty() => self.pursue(input),
            0..8 if !self.fruitful.is_empty() => {
                let index = self.below(self.fruitful.len());
                let parent = Rc::clone(&self.fruitful[index]);
                let (site, other) =
                    (self.below(parent.sites.len()), self.below(parent.sites.len()));
                let pick = parent.sites.get(site).map(|site| self.redraw(input, &parent, site));
                self.child(&parent, site.max(other) + 1, pick.map(|pick| (site, pick)))
            }
            0..8 if !self.open.is_empty() => self.pursue(input),
            _ => {
                let pristine = self.below(8) == 0;
                let short = self.below(4) < if self.overlong_lead > 0 { 3 } else { 1 };
                Recipe { seed: self.random(), pristine, short, ..Recipe::default() }
            }
        }
    }

    /// An input in which one argument is poison or `undef`, and another may be zero, so that the
    /// original doesn't look at the first.
    fn spoil(&mut self) -> Option<Recipe> {
        let index = self.below(self.fruitful.len());
        let parent = Rc::clone(self.fruitful.get(index)?);
        let is_argument = |site: &&Site| matches!(site.place, Place::Argument(..));
        let arguments = parent.sites.iter().take_while(is_argument).count();
        let (spoilt, zeroed) = (self.below(arguments), self.below(2 * arguments));
        parent.sites.get(spoilt).filter(|site| site.want.may_be_poison)?;
        let mut recipe = parent.child(
            self.random(),
            usize::MAX,
            (zeroed < arguments).then_some((zeroed, Pick::Bits(0))),
        );
        let pick = if self.below(3) == 0 { Pick::Undef } else { Pick::Poison };
        recipe.picks.insert(parent.sites[spoilt].key, pick);
        Some(recipe)
    }

    /// An input in which an access through one pointer falls on or beside another access.
    fn aim(&mut self) -> Option<Recipe> {
        let index = self.below(self.fruitful.len());
        let parent = Rc::clone(self.fruitful.get(index)?);
        let ((moved, size), (target, _)) = (0..4).find_map(|_| {
            let pair =
                (choose(&parent.touched, self.random())?, choose(&parent.touched, self.random())?);
            (pair.0.0.tag.as_made_up().is_some() && pair.0.0.tag != pair.1.0.tag).then_some(pair)
        })?;
        let site = parent.sites.iter().position(|site| site.value.tag == moved.tag)?;
        let beside = [0, 0, 0, 0, size, size.wrapping_neg(), 1, u64::MAX][self.below(8)];
        let distance = target.bits.wrapping_sub(moved.bits).wrapping_add(beside);
        let address = parent.sites[site].value.bits.wrapping_add(distance);
        let pick = match target.tag.as_made_up().map(|index| parent.objects[index]) {
            Some(object) => Pick::Into(object.name, address.wrapping_sub(object.origin) as i64),
            None => Pick::Global(Word::tagged(address, target.tag)),
        };
        Some(parent.child(self.random(), usize::MAX, Some((site, pick))))
    }

    /// An input like `parent` in its first `keep` sites or in all, but for one change.
    fn child(&mut self, parent: &Parent, keep: usize, change: Option<(usize, Pick)>) -> Recipe {
        let keep = if self.below(3) == 0 { usize::MAX } else { keep };
        let short = self.overlong_lead > 0 && self.below(2) == 0;
        Recipe { short, ..parent.child(self.random(), keep, change) }
    }

    /// An input like `parent`, with a small number in place of an early large one that may bound a loop.
    fn shorten(&mut self, input: &Input, parent: &Parent) -> Recipe {
        let is_number = |site: &Site| site.want.class == Class::Int && site.want.width >= 16;
        let mut numbers: Vec<usize> = (0..parent.sites.len().min(40))
            .filter(|&site| is_number(&parent.sites[site]))
            .collect();
        // A small number makes a long loop too, once the code has taken a larger one from it.
        let mut base = choose(&input.dictionary.ints, self.random())
            .map_or(0, |it| (it as i64).unsigned_abs());
        if self.below(3) != 0 || base > 1024 {
            numbers.retain(|&site| !(1..=40).contains(&parent.sites[site].value.bits));
            base = 0;
        }
        let change = choose(&numbers, self.random())
            .map(|site| (site, Pick::Bits(base + 1 + self.random() % 12)));
        Recipe { steps: 0, ..self.child(parent, 40, change) }
    }

    /// One of the first `count` sites, most often one of the last.
    fn recent(&mut self, count: usize) -> usize {
        let window = [1, 1, 2, 3, 4, 8, count][self.below(7)].min(count);
        count.saturating_sub(1 + self.below(window))
    }

    fn redraw(&mut self, input: &Input, parent: &Parent, site: &Site) -> Pick {
        let could_point = site.want.may_point() && site.want.class != Class::Int;
        match (site.pick, self.below(4)) {
            (Pick::Bits(_) | Pick::Into(..) | Pick::Global(_), 0 | 1) if could_point => {
                Pick::Fresh(0)
            }
            (Pick::Bits(_), 0) if site.want.width == 64 && self.below(3) == 0 => Pick::Fresh(0),
            (Pick::Fresh(_), 0) => Pick::Bits(0),
            (Pick::Fresh(_) | Pick::Into(..), 1 | 2) => {
                let offset = (self.below(9) as i64 - 4) << [0, 3, 4, 4][self.below(4)];
                choose(&parent.objects, self.random())
                    .map_or(Pick::Fresh(0), |object| Pick::Into(object.name, offset))
            }
            (Pick::Bits(bits), 1) => Pick::Bits(bits ^ 1 << self.below(site.want.width as usize)),
            _ => input.draw(self.random(), site.want),
        }
    }

    fn pursue(&mut self, input: &Input) -> Recipe {
        // Until changed code has run, the comparisons nearest to it get most of the tries.
        let is_directed = self.nearest > 0 && self.below(4) != 0;
        let candidates: Vec<usize> = match is_directed {
            true => (0..self.open.len()).collect(),
            false => (0..12).map(|_| self.below(self.open.len())).collect(),
        };
        let nearest = self.glimpsed;
        let cost = |goal: &Goal| {
            // A goal that has seen its operands equal and unequal lacks only its boundaries.
            let urgent = goal.missing & EQUAL != 0 || goal.missing | EQUAL == goal.made.test.cases;
            let remoteness = match goal.distance {
                u32::MAX => 100,
                distance if is_directed => {
                    1 + u64::from(distance.saturating_sub(nearest).min(9)).pow(2)
                }
                distance => 2 + u64::from(distance.min(10)),
            };
            u64::from(goal.tries + 1)
                * remoteness
                * if urgent || goal.distance == 0 { 1 } else { 3 }
        };
        let index = candidates
            .into_iter()
            .map(|slot| self.open[slot])
            .min_by_key(|&index| cost(&self.goals[index]));
        let index = index.expect("there are candidates");
        let goal = &mut self.goals[index];
        goal.tries += 1;
        let lever = goal.lever;
        let (Made { test, sites: read, .. }, missing, parent) =
            (goal.made, goal.missing, Rc::clone(&goal.parent));
        if read == 0 {
            return self.child(&parent, 0, None);
        }
        let first = if self.below(2) == 0 { 0 } else { self.below(GAPS.len()) };
        let case = (first..first + GAPS.len())
            .map(|case| case % GAPS.len())
            .find(|case| missing >> case & 1 != 0);
        let gap = GAPS[case.expect("an open goal lacks a case")];
        let [a, b] = test.operands;
        // The operand that was read last is the one that earlier comparisons don't depend on.
        let latest =
            |operand: Word| parent.sites[..read].iter().rposition(|site| site.value == operand);
        let second_is_later = latest(a).is_some() && latest(b) > latest(a);
        let flipped = second_is_later != (self.below(4) == 0);
        let (from, to, gap) = if flipped { (b, a, -gap) } else { (a, b, gap) };
        // Far apart is sometimes very far, as a later comparison may want a larger number still.
        let gap = if gap.abs() > 1 && self.below(2) == 0 { gap << self.below(6) } else { gap };
        let wanted = to.bits.wrapping_add_signed(gap);

        let holds_operand = |site: &Site| {
            (site.value.bits ^ from.bits) & word::mask(site.want.width.min(test.width)) == 0
        };
        let skip = [0, 0, 0, 1, 2][self.below(5)];
        let source = (0..read).rev().filter(|&site| holds_operand(&parent.sites[site])).nth(skip);
        // A lever is taken to work in proportion, as in the secant method.
        let pulled = lever.filter(|_| self.below(2) == 0).and_then(
            |Lever { key, site_moved, gap_moved }| {
                let site = parent.sites[..read].iter().position(|site| site.key == key)?;
                let to_go = i128::from(if flipped { -gap } else { gap }) - i128::from(test.gap());
                let step = to_go.checked_mul(site_moved.into())? / i128::from(gap_moved);
                Some((site, Pick::Bits(parent.sites[site].value.bits.wrapping_add(step as u64))))
            },
        );
        let change = match source.filter(|_| self.below(4) != 0) {
            Some(site) => (
                site,
                match to.tag.as_made_up().and_then(|index| parent.objects.get(index)) {
                    Some(object) => Pick::Into(
                        object.name,
                        (to.bits.wrapping_sub(object.origin) as i64).wrapping_add(gap * 16),
                    ),
                    None if to.tag.as_global().is_some() => {
                        Pick::Global(to.offset((gap * 4) as u64))
                    }
                    None => Pick::Bits(wanted),
                },
            ),
            None => {
                let site = if self.below(4) == 0 { self.below(read) } else { self.recent(read) };
                (site, self.nudge(input, &parent, &parent.sites[site], from.bits, wanted))
            }
        };
        let change = pulled.unwrap_or(change);
        self.pursued = Some((index, parent.sites[change.0]));
        self.child(&parent, read, Some(change))
    }

    /// A pick for a site that might turn a value computed from it from `actual` into `wanted`.
    fn nudge(
        &mut self,
        input: &Input,
        parent: &Parent,
        site: &Site,
        actual: u64,
        wanted: u64,
    ) -> Pick {
        let (Pick::Bits(_), bits, Class::Int | Class::Char | Class::Raw) =
            (site.pick, site.value.bits, site.want.class)
        else {
            return self.redraw(input, parent, site);
        };
        let shift =
            choose(&input.dictionary.ints, self.random()).filter(|&shift| shift < 64).unwrap_or(0);
        Pick::Bits(match self.below(8) {
            0 | 1 => bits.wrapping_add(wanted.wrapping_sub(actual)),
            2 => bits.wrapping_sub(wanted.wrapping_sub(actual)),
            3 => bits ^ actual ^ wanted,
            4 => bits ^ (actual ^ wanted) << shift,
            5 => bits ^ choose(&input.dictionary.ints, self.random()).unwrap_or(u64::MAX),
            _ => return self.redraw(input, parent, site),
        })
    }
}
