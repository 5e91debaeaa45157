//! One input of a function: every value that it gets from outside, decided when first needed.
//!
//! A value is decided at a *site*: an argument, some bytes of memory, or the result of a call. A
//! site has a key that doesn't depend on when it is reached, so the two sides of a check see the
//! same input however they order their reads, and a [`Recipe`] can change one site of another.

use std::rc::Rc;

use hashbrown::{HashMap, HashSet};
use passwright_core::{Float, FloatFormat, word};

use super::witness::Script;
use crate::choices::mix;
use crate::memory::{Addresses, Byte, Kind};
use crate::ssa::rule::Expectation;
use crate::ssa::shape::Class;
use crate::stop::Step;
use crate::word::{Tag, Word};

/// The decision at a site.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pick {
    Bits(u64),
    Poison,
    Undef,
    /// A pointer to a new object, this many bytes past a well-aligned address.
    Fresh(u64),
    /// A pointer into the made-up object with this name, which is the key of a site that may come later.
    Into(u64, i64),
    Global(Word),
}

/// Where a site is, for reports.
#[derive(Clone, Copy, Debug)]
pub(super) enum Place {
    /// An argument and a word of it.
    Argument(usize, usize),
    /// An offset in an object, as the outside call with this number left it; zero is the start.
    Memory(Tag, i64, u32),
    /// What this callee returned, with the number of the call if it is an event.
    Result(Word, Option<u32>),
    /// The address of the variadic arguments.
    Varargs,
    /// Whether the outside call with this number throws.
    Throws(u32),
    /// Whether this callee returns the argument with this index.
    Returns(Word, usize),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Site {
    pub key: u64,
    pub place: Place,
    pub want: Expectation,
    pub pick: Pick,
    pub value: Word,
}

/// Determines an input: picks for some sites, and a seed for the rest.
#[derive(Clone, Debug, Default)]
pub(super) struct Recipe {
    pub seed: u64,
    pub picks: HashMap<u64, Pick>,
    /// Whether variables start with their initialisers, and not with arbitrary values.
    pub pristine: bool,
    /// Whether every pointer gets an object of its own, and arguments are valid unless picked.
    pub separate: bool,
    /// Whether the numbers that may bound a loop are small, and pointers may come in pairs that do.
    pub short: bool,
    /// The steps that the original gets, if that is more than usual.
    pub steps: u64,
}

/// Values that the code itself mentions.
#[derive(Clone, Debug, Default)]
pub(super) struct Dictionary {
    pub ints: Vec<u64>,
    pub floats: Vec<f64>,
    pub globals: Vec<Word>,
    /// The bytes by which loops move pointers.
    pub strides: Vec<i64>,
}

/// An object behind a made-up pointer. It is exactly as large as the original needs, so that a
/// replacement that touches one byte more is caught.
#[derive(Clone, Copy, Debug)]
pub(super) struct MadeUp {
    /// The key of the site that made it.
    pub name: u64,
    pub origin: u64,
    pub start: u64,
    pub end: u64,
    /// How far from `origin` it may grow.
    pub reach: u64,
    pub unique: bool,
    /// Whether it is known not to be read-only.
    pub is_writable: bool,
    /// Whether its bounds were given, so that only an access moves them, and no pointer arithmetic.
    pub has_given_bounds: bool,
}

/// How many accesses of a run are remembered.
const MOST_TOUCHED: usize = 48;

#[derive(Debug, Default)]
pub(super) struct Input {
    pub recipe: Recipe,
    /// The input that a prover found, which goes before the recipe.
    pub script: Option<Rc<Script>>,
    pub dictionary: Dictionary,
    pub sites: Vec<Site>,
    by_key: HashMap<u64, usize>,
    pub objects: Vec<MadeUp>,
    pub by_name: HashMap<u64, usize>,
    addresses: Addresses,
    /// Groups of eight bytes, by region and place. The undecided ones are lazy.
    contents: HashMap<(u64, i64), [Byte; 8]>,
    /// Whether some object can be reached from two sites.
    pub aliased: bool,
    /// The internal variables that no pointer from outside can reach.
    pub confined: HashSet<Tag>,
    /// The address and the size of the original's first accesses to memory from outside.
    pub touched: Vec<(Word, u64)>,
    /// Whether the running block is entered for the first time.
    pub is_first_visit: bool,
    /// Whether something could have [happened](Self::happens) in any run so far.
    pub has_chances: bool,
}

impl Input {
    pub fn restart(&mut self, recipe: Recipe) {
        (self.recipe, self.addresses, self.aliased) = (recipe, Addresses::default(), false);
        self.sites.clear();
        self.by_key.clear();
        self.objects.clear();
        self.by_name.clear();
        self.contents.clear();
        self.touched.clear();
    }

    /// Notes that an object is not read-only, if it is a made-up one.
    pub fn make_writable(&mut self, object: Tag) {
        if let Some(index) = object.as_made_up() {
            self.objects[index].is_writable = true;
        }
    }

    pub fn has_undef(&self) -> bool {
        let mut arguments =
            self.sites.iter().take_while(|site| matches!(site.place, Place::Argument(..)));
        arguments.any(|site| site.value.undef != 0)
    }

    pub fn touch(&mut self, pointer: Word, size: u64) {
        if self.touched.len() < MOST_TOUCHED && !self.touched.contains(&(pointer, size)) {
            self.touched.push((pointer, size));
        }
    }

    /// Whether something rare happens at `key`. That only becomes a site if it does, so that it
    /// doesn't stand between steering and the sites that comparisons depend on.
    pub fn happens(&mut self, key: u64, place: Place) -> bool {
        if self.script.is_some() {
            return false;
        }
        self.has_chances = true;
        let seed = self.recipe.seed;
        let drawn = || mix(seed, 11).is_multiple_of(8) && mix(seed, key).is_multiple_of(3);
        let happens = self.recipe.picks.get(&key).map_or_else(drawn, |&pick| pick == Pick::Bits(1));
        if happens && !self.by_key.contains_key(&key) {
            let want = Expectation::plain(Class::Int, 1);
            self.by_key.insert(key, self.sites.len());
            self.sites.push(Site { key, place, want, pick: Pick::Bits(1), value: Word::new(1) });
        }
        happens
    }

    /// The value at the site `key`.
    pub fn value(&mut self, key: u64, place: Place, want: Expectation) -> Step<Word> {
        if let Some(&site) = self.by_key.get(&key) {
            return Ok(self.sites[site].value.field(0, want.width));
        }
        let is_argument = matches!(place, Place::Argument(..)) && want.class == Class::Pointer;
        let plain = (is_argument && self.recipe.separate).then_some(Pick::Fresh(0));
        let given = self.recipe.picks.get(&key).copied().or(plain);
        let given = given.or_else(|| self.draw_bound(mix(self.recipe.seed, key), want));
        let pick = given.unwrap_or_else(|| self.draw(mix(self.recipe.seed, key), want));
        let value = match self.scripted(key, place, want)? {
            Some(value) => value,
            None => self.realise(key, pick, want)?,
        };
        self.by_key.insert(key, self.sites.len());
        self.sites.push(Site { key, place, want, pick, value });
        Ok(value)
    }

    /// The byte at `offset` of a region of memory, which is lazy if it is still undecided.
    pub fn byte(&self, region: u64, offset: i64) -> Byte {
        self.contents
            .get(&(region, offset >> 3))
            .map_or(Byte::LAZY, |group| group[offset as usize & 7])
    }

    /// Decides the bytes from `offset` on that are still undecided.
    pub fn decide(&mut self, region: u64, offset: i64, bytes: impl Iterator<Item = Byte>) {
        for (at, byte) in (offset..).zip(bytes) {
            let group = self.contents.entry((region, at >> 3)).or_insert([Byte::LAZY; 8]);
            if group[at as usize & 7] == Byte::LAZY {
                group[at as usize & 7] = byte;
            }
        }
    }

    pub fn realise(&mut self, key: u64, pick: Pick, want: Expectation) -> Step<Word> {
        let may_point = want.may_point();
        let fits = |address: u64| {
            may_point
                && !want.unique
                && !self.recipe.separate
                && address.is_multiple_of(want.align)
                && address <= word::mask(want.width)
        };
        Ok(match pick {
            Pick::Poison if want.may_be_poison => Word::POISON,
            Pick::Undef if want.may_be_poison => Word::undef(want.width),
            Pick::Global(global) if fits(global.bits) && !self.confined.contains(&global.tag) => {
                self.aliased = true;
                global
            }
            Pick::Into(name, offset) if fits(offset as u64 & 0xffff) => {
                let Some(&index) = self.by_name.get(&name) else {
                    return Ok(self.make_up(name, 0, want)?.offset(offset as u64));
                };
                let address = self.objects[index].origin.wrapping_add_signed(offset);
                if self.objects[index].unique || !fits(address) {
                    return self.make_up(key, 0, want);
                }
                self.aliased = true;
                Word::tagged(address, Tag::made_up(index))
            }
            // An earlier site has already pointed into this one's object.
            Pick::Fresh(_) if fits(0) && self.by_name.contains_key(&key) => {
                return self.realise(key, Pick::Into(key, 0), want);
            }
            Pick::Bits(bits) if want.class != Class::Pointer => {
                let (bits, mask) = (bits & word::mask(want.width), word::mask(want.width));
                let within = |(low, end): (u64, u64)| {
                    let span = (end.wrapping_sub(low) & mask).max(1);
                    low.wrapping_add((bits.wrapping_sub(low) & mask) % span) & mask
                };
                Word::new(want.range.map_or(bits, within))
            }
            Pick::Bits(0) if !want.non_null => Word::new(0),
            _ if !may_point => Word::new(1),
            Pick::Fresh(skew) => self.make_up(key, skew & !(want.align - 1), want)?,
            _ => self.make_up(key, 0, want)?,
        })
    }

    pub fn make_up(&mut self, name: u64, skew: u64, want: Expectation) -> Step<Word> {
        let reach: u64 = if want.width < 64 { 1 << 17 } else { 1 << 38 };
        let start = self.addresses.take(Kind::MadeUp, want.width, 2 * reach + 4096, 4096)?;
        let origin = (start + reach).next_multiple_of(want.align.min(reach)) + skew;
        let (unique, is_taken) = (want.unique, self.by_name.contains_key(&name));
        let name = if is_taken { mix(name, self.objects.len() as u64) } else { name };
        self.by_name.insert(name, self.objects.len());
        self.objects.push(MadeUp {
            name,
            origin,
            start: origin,
            end: origin,
            reach: reach / 2,
            unique,
            is_writable: false,
            has_given_bounds: false,
        });
        Ok(Word::tagged(origin, Tag::made_up(self.objects.len() - 1)))
    }

    /// In a [short](Recipe::short) input, a pick that makes a loop which depends on it end soon.
    fn draw_bound(&self, random: u64, want: Expectation) -> Option<Pick> {
        if !self.recipe.short || !self.is_first_visit {
            return None;
        }
        let count = 1 + (random >> 8) % 5;
        match (want.class, self.sites.last().map(|site| (site.key, site.pick))) {
            (Class::Int, _) if want.width >= 16 => {
                Some(Pick::Bits(if (random >> 24).is_multiple_of(6) { 0 } else { count }))
            }
            (Class::Pointer, Some((begin, Pick::Fresh(_)))) if random.is_multiple_of(2) => {
                let stride = choose(&self.dictionary.strides, random >> 16)?;
                Some(Pick::Into(begin, count as i64 * stride))
            }
            (Class::Pointer, _) => Some(Pick::Fresh(0)),
            _ => None,
        }
    }

    /// A pick for a site, from the number `random`.
    pub fn draw(&self, random: u64, want: Expectation) -> Pick {
        // The seed also sets the temper of a whole input, so that rare kinds of value meet.
        let temper = mix(self.recipe.seed, 0) % 16;
        let (roll, random) = (random % 100, mix(random, 1));
        let wild = want.may_be_poison && temper == 0;
        match want.class {
            _ if wild && roll < 25 => Pick::Poison,
            _ if wild && roll < 35 => Pick::Undef,
            Class::Pointer => self.draw_pointer(temper, roll, random),
            Class::Raw if want.width == 64 && mix(random, 2).is_multiple_of(2) => Pick::Fresh(0),
            Class::Float(format) => Pick::Bits(self.draw_float(format, roll, random)),
            // Runs of one byte get through code that looks for matches.
            Class::Int if want.width == 8 && temper == 13 && roll < 95 => {
                Pick::Bits(mix(self.recipe.seed, 1))
            }
            Class::Char if roll < 20 => Pick::Bits(0),
            Class::Char if roll < 60 => Pick::Bits(u64::from(b'a') + random % 2),
            Class::Char if roll < 75 => Pick::Bits(32 + random % 95),
            _ => Pick::Bits(self.draw_int(want.width, temper, roll, random)),
        }
    }

    fn draw_pointer(&self, temper: u64, roll: u64, random: u64) -> Pick {
        let (null, alias) = match temper {
            1..=3 => (10, 50),
            4..=7 => (25, 30),
            8..=11 => (8, 12),
            _ => (0, 0),
        };
        if roll < null {
            return Pick::Bits(0);
        }
        if roll < alias {
            let recent = &self.objects[self.objects.len().saturating_sub(6)..];
            let offset = [0, 0, 0, 0, 8, -8, 16, -16, 4, 1, 32, 48][(random >> 32) as usize % 12];
            match (choose(&self.dictionary.globals, random >> 8), choose(recent, random >> 8)) {
                (Some(global), None) => return Pick::Global(global),
                (Some(global), _) if random.is_multiple_of(3) => return Pick::Global(global),
                (_, Some(object)) => return Pick::Into(object.name, offset),
                (None, None) => {}
            }
        }
        let skew = if random.is_multiple_of(2) {
            1 << ((random >> 8) % 6)
        } else {
            (random >> 8) % 16 * 4
        };
        Pick::Fresh(if temper >= 14 && roll < 70 { skew } else { 0 })
    }

    fn draw_int(&self, width: u32, temper: u64, roll: u64, random: u64) -> u64 {
        // Where each kind of value ends: tiny, small, the code's own, boundary, repeated.
        let [tiny, small, own, boundary, repeated] = match temper % 4 {
            0 => [30, 45, 65, 80, 88],
            1 => [55, 80, 95, 97, 100],
            2 => [10, 35, 50, 55, 60],
            _ => [5, 10, 15, 40, 45],
        };
        let nudge = [0, 0, 0, 1, u64::MAX][(random >> 40) as usize % 5];
        match roll {
            _ if width == 1 => random,
            _ if roll < tiny => random % 4,
            _ if roll < small => random % 40,
            _ if roll < own => {
                choose(&self.dictionary.ints, random).unwrap_or(random % 256).wrapping_add(nudge)
            }
            _ if roll < boundary => {
                let top: u64 = 1 << (width - 1);
                let power = 1 << ((random >> 8) % u64::from(width));
                [0, u64::MAX, top, top - 1, power, power.wrapping_neg()][random as usize % 6]
                    .wrapping_add(nudge)
            }
            _ if roll < repeated => {
                let earlier = choose(&self.sites, random).filter(|site| site.value.is_plain());
                earlier.map_or(0, |site| site.value.bits).wrapping_add(nudge)
            }
            _ if random.is_multiple_of(3) => {
                mix(random, 3) >> ((random >> 8) % u64::from(width) + 64 - u64::from(width))
            }
            _ => mix(random, 3),
        }
    }

    fn draw_float(&self, format: FloatFormat, roll: u64, random: u64) -> u64 {
        const SPECIAL: [f64; 10] = [
            0.0,
            0.0,
            0.0,
            1.0,
            0.5,
            f64::INFINITY,
            2147483648.0,
            9.223372036854776e18,
            1e300,
            1e-42,
        ];
        let magnitude = match roll {
            0..30 => (random % 8) as f64,
            30..45 => (random % 4000) as f64 / 10.0,
            45..60 => choose(&self.dictionary.floats, random).unwrap_or(2.0),
            60..80 => SPECIAL[random as usize % SPECIAL.len()],
            80..85 => f64::from_bits(0x7ff8 << 48),
            _ => return mix(random, 3),
        };
        let value = if (random >> 32).is_multiple_of(3) { -magnitude } else { magnitude };
        Float::from_f64(format, value).to_bits() as u64
    }
}

pub(super) fn choose<T: Copy>(items: &[T], random: u64) -> Option<T> {
    items.get(random as usize % items.len().max(1)).copied()
}
