//! Chooses the next input from what earlier runs did.
//!
//! Every comparison in the code is a goal: its operands should be seen equal, one apart, and far
//! apart, each way. To reach a missing case, an input that got to the comparison is changed at a
//! site that probably fed it: one whose value is an operand, or else one that was read just
//! before. This is the input-to-state idea of Aschermann and others' Redqueen (NDSS 2019).

use std::rc::Rc;

use hashbrown::HashMap;
use passwright_core::word;

use super::input::{Input, MadeUp, Pick, Recipe, Site, choose};
use super::world::World;
use crate::choices::mix;
use crate::ssa::shape::Class;
use crate::ssa::value::Role;
use crate::word::Word;

/// How the first operand of a comparison relates to the second: the difference that gives each
/// case. A set of cases is a mask of their indices.
const GAPS: [i64; 5] = [0, 1, -1, 9, -9];
pub(super) const EQUAL: u8 = 0b1;
pub(super) const EQUAL_OR_NOT: u8 = 0b1001;
pub(super) const ALL_CASES: u8 = 0b11111;

/// A comparison that a run made.
#[derive(Clone, Copy, Debug)]
pub(super) struct Test {
    /// Names the comparison within its side.
    pub point: u32,
    pub operands: [Word; 2],
    pub width: u32,
    /// The cases that are worth seeing.
    pub cases: u8,
}

/// A test, and how far its run had come.
#[derive(Clone, Copy, Debug)]
struct Made {
    test: Test,
    side: usize,
    block: u32,
    sites: usize,
    events: u32,
}

/// What the latest run of each side did in the function under test.
#[derive(Debug, Default)]
pub(super) struct Feedback {
    side: usize,
    block: u32,
    /// How the latest comparisons in the block came out.
    context: u8,
    /// Each block that was entered, with the number of events before it first was.
    pub(super) blocks: [Vec<(u32, u32)>; 2],
    entered: Vec<bool>,
    tests: Vec<Made>,
    /// The cases that this run has already reported, by point.
    reported: HashMap<u32, u8>,
}

impl Feedback {
    pub(super) fn begin(&mut self, role: Role) {
        self.side = usize::from(role == Role::Replacement);
        self.entered.clear();
        self.reported.clear();
        self.blocks[1].clear();
        if role == Role::Original {
            self.blocks[0].clear();
            self.tests.clear();
        }
    }

    pub(super) fn enter(&mut self, block: u32, events: u32) {
        (self.block, self.context) = (block, 0);
        if self.entered.len() <= block as usize {
            self.entered.resize(block as usize + 1, false);
        }
        if !std::mem::replace(&mut self.entered[block as usize], true) {
            self.blocks[self.side].push((block, events));
        }
    }
}

impl Test {
    fn case(&self) -> u8 {
        let [a, b] = self.operands;
        match word::signed(self.width, a.bits.wrapping_sub(b.bits)) {
            0 => 1,
            _ if self.cases != ALL_CASES => 1 << 3,
            1 => 1 << 1,
            -1 => 1 << 2,
            gap => {
                if gap > 0 {
                    1 << 3
                } else {
                    1 << 4
                }
            }
        }
    }
}

impl World {
    /// Notes a comparison in the function under test.
    pub fn test(&mut self, mut test: Test) {
        let feedback = &mut self.feedback;
        // Comparisons in one block often feed one branch, so each combination is a goal.
        if test.cases != EQUAL {
            test.point ^= u32::from(feedback.context & 0x3f) << 26;
            let order = match test.case() {
                1 => 1,
                2 | 8 => 2,
                _ => 3,
            };
            feedback.context = feedback.context << 2 | order;
        }
        let (reported, case) = (feedback.reported.entry(test.point).or_default(), test.case());
        if *reported & case == 0 {
            *reported |= case;
            let (sites, events) = (self.input.sites.len(), self.run.events);
            feedback.tests.push(Made {
                test,
                side: feedback.side,
                block: feedback.block,
                sites,
                events,
            });
        }
    }
}

/// An earlier input.
#[derive(Debug)]
struct Parent {
    sites: Vec<Site>,
    objects: Vec<MadeUp>,
    pristine: bool,
}

#[derive(Debug)]
struct Goal {
    missing: u8,
    tries: u32,
    /// The edges from its block to changed code.
    distance: u32,
    made: Made,
    parent: Rc<Parent>,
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
    pub reached_changes: bool,
}

#[derive(Debug)]
pub(super) struct Steering {
    random: u64,
    goals: Vec<Goal>,
    by_point: HashMap<(usize, u32), usize>,
    /// The goals that lack a case.
    open: Vec<usize>,
    /// Inputs that reached changed code.
    fruitful: Vec<Rc<Parent>>,
    /// The last input, if it broke new ground and then went wrong, and how often it was mended.
    broken: Option<(Rc<Parent>, usize)>,
    repairs: u32,
    /// Whether that input ran too long.
    overlong: bool,
}

impl Steering {
    pub fn new(seed: u64) -> Self {
        Self {
            random: seed,
            goals: Vec::new(),
            by_point: HashMap::new(),
            open: Vec::new(),
            fruitful: Vec::new(),
            broken: None,
            repairs: 0,
            overlong: false,
        }
    }

    pub fn random(&mut self) -> u64 {
        self.random = self.random.wrapping_add(0x9e37_79b9_7f4a_7c15);
        mix(self.random, 0)
    }

    fn below(&mut self, bound: usize) -> usize {
        self.random() as usize % bound.max(1)
    }

    /// Learns from the runs on the current input.
    pub fn learn(&mut self, world: &World, distances: &[Vec<u32>; 2], progress: Progress) {
        let input = &world.input;
        let mut shared = None;
        let mut parent = || {
            let (sites, objects) = (&input.sites, &input.objects);
            let copy = || {
                Rc::new(Parent {
                    sites: sites.clone(),
                    objects: objects.clone(),
                    pristine: input.recipe.pristine,
                })
            };
            Rc::clone(shared.get_or_insert_with(copy))
        };
        let mut lost_ground = progress.reached_changes && self.fruitful.len() < 4;
        for &made in &world.feedback.tests {
            let distance = distances[made.side][made.block as usize];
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
                });
                self.goals.len() - 1
            });
            let adopt = self.goals[index].missing != 0 && self.below(8) == 0;
            let goal = &mut self.goals[index];
            if made.events < progress.defined_events {
                goal.missing &= !made.test.case();
            } else {
                lost_ground |= goal.missing & made.test.case() != 0;
            }
            if adopt {
                (goal.made, goal.parent) = (made, parent());
            }
        }
        self.open.retain(|&index| self.goals[index].missing != 0);
        if progress.reached_changes && progress.defined_events > 0 {
            match self.below(64) {
                _ if self.fruitful.len() < 16 => self.fruitful.push(parent()),
                slot @ ..16 => self.fruitful[slot] = parent(),
                _ => {}
            }
        }
        self.overlong = progress.overlong;
        self.broken = progress
            .failed_after
            .filter(|_| lost_ground && self.repairs < 4)
            .map(|sites| (parent(), sites));
    }

    /// The recipe of the next input. `input` only lends its dictionary.
    pub fn next(&mut self, input: &Input) -> Recipe {
        if let Some((parent, read)) = self.broken.take() {
            self.repairs += 1;
            if self.overlong {
                return self.shorten(&parent);
            }
            let site = self.recent(read);
            let pick = parent.sites.get(site).map(|site| self.redraw(input, &parent, site));
            return self.child(&parent, read, pick.map(|pick| (site, pick)));
        }
        self.repairs = 0;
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
            _ => Recipe { seed: self.random(), pristine: self.below(8) == 0, ..Recipe::default() },
        }
    }

    /// An input like `parent` in its first `keep` sites or in all, but for one change.
    fn child(&mut self, parent: &Parent, keep: usize, change: Option<(usize, Pick)>) -> Recipe {
        let keep = if self.below(3) == 0 { usize::MAX } else { keep };
        let mut picks: HashMap<u64, Pick> =
            parent.sites.iter().take(keep).map(|site| (site.key, site.pick)).collect();
        picks.extend(change.map(|(site, pick)| (parent.sites[site].key, pick)));
        Recipe { seed: self.random(), picks, pristine: parent.pristine, separate: false }
    }

    /// An input like `parent`, with a small number in place of an early large one that may bound a loop.
    fn shorten(&mut self, parent: &Parent) -> Recipe {
        let is_large = |site: &Site| {
            site.want.class == Class::Int
                && site.want.width >= 16
                && !(1..=40).contains(&site.value.bits)
        };
        let large: Vec<usize> =
            (0..parent.sites.len().min(40)).filter(|&site| is_large(&parent.sites[site])).collect();
        let change =
            choose(&large, self.random()).map(|site| (site, Pick::Bits(1 + self.random() % 12)));
        self.child(parent, 40, change)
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
        let candidates = [(); 12].map(|()| self.below(self.open.len()));
        let cost = |goal: &Goal| {
            // A goal that has seen its operands equal and unequal lacks only its boundaries.
            let urgent = goal.missing & EQUAL != 0 || goal.missing | EQUAL == goal.made.test.cases;
            let remoteness =
                if goal.distance == u32::MAX { 100 } else { 2 + u64::from(goal.distance.min(10)) };
            u64::from(goal.tries + 1)
                * remoteness
                * if urgent || goal.distance == 0 { 1 } else { 3 }
        };
        let index = candidates
            .map(|slot| self.open[slot])
            .into_iter()
            .min_by_key(|&index| cost(&self.goals[index]));
        let goal = &mut self.goals[index.expect("there are candidates")];
        goal.tries += 1;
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
        let wanted = to.bits.wrapping_add_signed(gap);

        let holds_operand = |site: &Site| {
            (site.value.bits ^ from.bits) & word::mask(site.want.width.min(test.width)) == 0
        };
        let skip = [0, 0, 0, 1, 2][self.below(5)];
        let source = (0..read).rev().filter(|&site| holds_operand(&parent.sites[site])).nth(skip);
        let change = match source.filter(|_| self.below(4) != 0) {
            Some(site) => (
                site,
                match to.tag.as_made_up().and_then(|index| parent.objects.get(index)) {
                    Some(object) => Pick::Into(
                        object.name,
                        (to.bits.wrapping_sub(object.origin) as i64).wrapping_add(gap * 16),
                    ),
                    None if to.tag.as_global().is_some() && gap == 0 => Pick::Global(to),
                    None => Pick::Bits(wanted),
                },
            ),
            None => {
                let site = self.recent(read);
                (site, self.nudge(input, &parent, &parent.sites[site], from.bits, wanted))
            }
        };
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
