//! Memory as a stack of writes, and what a read finds in it.
//!
//! A byte is named by its object and its address, so two objects never overlap. It is a [`Lane`], and
//! keeps the provenance of a pointer that it is a part of. A read looks down the stack, skips what is
//! plainly elsewhere, and takes a stored value whole where it can. Otherwise it goes byte by byte,
//! with an `ite` for each write that may be the one. In [lockstep](super::Mode::lockstep) it stops at
//! such a write, since the memory after it is known to be the same in both versions.

use std::collections::BTreeSet;
use std::rc::Rc;

use hashbrown::{HashMap, HashSet};

use super::lane::Reach;
use super::{CLOCK_BITS, Encoder, Lane, NO_OBJECT, Object, Scalar, Shared};
use crate::obstacle::Result;
use crate::smt::{FALSE, Source, Symbol, TRUE, Term, Terms};

/// The most bytes in a constant that a read at a variable offset chooses from.
const LARGEST_TABLE: u64 = 512;

const LONGEST_RUN: u64 = 4096;

/// A state of memory, by its top layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Memory(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub object: Term,
    pub address: Term,
}

impl Place {
    pub fn of(pointer: Lane) -> Self {
        Self { object: pointer.object, address: pointer.bits }
    }

    pub fn offset(self, t: &Terms, bytes: u64) -> Self {
        Self { address: t.offset(self.address, bytes), ..self }
    }
}

/// Writes, one after another, at constant offsets from one place.
pub(crate) struct Run {
    pub base: Place,
    pub offsets: BTreeSet<u64>,
    /// The memory after the last of them.
    pub memory: Memory,
}

impl Run {
    /// Whether it writes the byte at `at`.
    pub fn covers(&self, t: &Terms, at: Place) -> Term {
        let offsets: Vec<u64> = self.offsets.iter().copied().collect();
        let size = |range: &[u64]| t.number(t.width(at.address), range.len() as u64);
        let ranges = offsets.chunk_by(|a, b| a + 1 == *b);
        t.any(ranges.map(|range| covers(t, self.base.offset(t, range[0]), size(range), at)))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Layer {
    /// All of the outside memory, as the event with this clock left it.
    Unknown(Term),
    Uninitialised,
    /// The contents of the constant that is this object.
    Constant(u32),
    /// The first memory where the condition holds, and otherwise the second.
    Either(Term, Memory, Memory),
    /// In lockstep, `event` is the clock of a write to the outside memory.
    Write {
        place: Place,
        size: Term,
        data: Data,
        older: Memory,
        event: Option<Term>,
    },
    /// A call that may write only these objects.
    Clobber {
        objects: Vec<Term>,
        clock: Term,
        older: Memory,
    },
}

/// What a write puts in memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Data {
    Value(Lane, Scalar),
    /// One byte, again and again.
    Fill(Lane),
    Undef,
    /// The bytes of another memory, from this place on.
    Copy(Memory, Place),
}

#[derive(Default)]
pub(super) struct Layers {
    all: Vec<Rc<Layer>>,
    ids: HashMap<Rc<Layer>, Memory>,
}

impl Shared<'_> {
    pub(super) fn layer(&self, layer: Layer) -> Memory {
        let (Layers { all, ids }, layer) = (&mut *self.layers.borrow_mut(), Rc::new(layer));
        *ids.entry(Rc::clone(&layer)).or_insert_with(|| {
            all.push(layer);
            Memory(all.len() - 1)
        })
    }

    fn top(&self, memory: Memory) -> Rc<Layer> {
        Rc::clone(&self.layers.borrow().all[memory.0])
    }

    pub(super) fn either(&self, condition: Term, a: Memory, b: Memory) -> Memory {
        match condition {
            FALSE => b,
            _ if condition == TRUE || a == b => a,
            _ => self.layer(Layer::Either(condition, a, b)),
        }
    }

    /// The layers of `memory`, each after those under it.
    fn layers_of(&self, memory: Memory) -> Vec<(Memory, Rc<Layer>)> {
        let (mut pending, mut seen, mut found) = (vec![memory], HashSet::new(), Vec::new());
        while let Some(memory) = pending.pop() {
            if seen.insert(memory) {
                found.push((memory, self.top(memory)));
                match *self.top(memory) {
                    Layer::Either(_, a, b) => pending.extend([a, b]),
                    Layer::Write { older, .. } | Layer::Clobber { older, .. } => {
                        pending.push(older)
                    }
                    _ => {}
                }
            }
        }
        found.sort_by_key(|layer| layer.0.0);
        found
    }

    /// The place and the size of each write in `memory`, and the layers under them that have no one
    /// place. Two memories with the same one of those can only differ where one has a write.
    pub fn footprint(&self, memory: Memory) -> (Vec<(Place, Term)>, Vec<Memory>) {
        let (mut writes, mut others) = (Vec::new(), Vec::new());
        for (memory, layer) in self.layers_of(memory) {
            match *layer {
                Layer::Write { place, size, .. } => writes.push((place, size)),
                Layer::Either(..) => {}
                _ => others.push(memory),
            }
        }
        (writes, others)
    }

    /// The writes of `memory` as runs, the newest first, and the memory under them.
    pub fn runs(&self, mut memory: Memory) -> (Vec<Run>, Memory) {
        let (t, mut runs) = (&self.terms, Vec::<Run>::new());
        while let Layer::Write { place, size, older, .. } = *self.top(memory) {
            let base = Place { address: t.base_of(place.address), ..place };
            let small = |term| t.small_value(term).filter(|&it| it <= LONGEST_RUN);
            let Some((offset, size)) = small(t.sub(place.address, base.address)).zip(small(size))
            else {
                break;
            };
            if runs.last().is_none_or(|run| run.base != base) {
                runs.push(Run { base, offsets: BTreeSet::new(), memory });
            }
            runs.last_mut().expect("there is a run").offsets.extend(offset..offset + size);
            memory = older;
        }
        (runs, memory)
    }

    /// Whether the function itself has written the byte at `at`, since a callee may have written all.
    pub fn is_written(&self, memory: Memory, at: Place) -> Result<Term> {
        let (t, mut written) = (&self.terms, HashMap::new());
        for (memory, layer) in self.layers_of(memory) {
            self.spend()?;
            let holds = match *layer {
                Layer::Either(condition, a, b) => t.ite(condition, written[&a], written[&b]),
                Layer::Write { place, size, older, .. } => {
                    t.or(covers(t, place, size, at), written[&older])
                }
                Layer::Clobber { older, .. } => written[&older],
                _ => FALSE,
            };
            written.insert(memory, holds);
        }
        Ok(written[&memory])
    }
}

/// Whether the `size` bytes at `place` include the one at `at`.
fn covers(t: &Terms, place: Place, size: Term, at: Place) -> Term {
    match t.eq(place.object, at.object) {
        FALSE => FALSE,
        is_same => t.and(is_same, t.ult(t.sub(at.address, place.address), size)),
    }
}

impl Encoder<'_> {
    /// The `scalar` at `at`.
    pub(super) fn read(&mut self, memory: Memory, at: Place, scalar: Scalar) -> Result<Lane> {
        self.remembered((memory, at, Some(scalar)), |this| this.read_whole(memory, at, scalar))
    }

    /// The byte at `at`, with its provenance.
    pub fn read_byte(&mut self, memory: Memory, at: Place) -> Result<Lane> {
        self.remembered((memory, at, None), |this| this.find_byte(memory, at))
    }

    fn remembered(
        &mut self,
        key: (Memory, Place, Option<Scalar>),
        read: impl FnOnce(&mut Self) -> Result<Lane>,
    ) -> Result<Lane> {
        if let Some(&lane) = self.reads.get(&key) {
            return Ok(lane);
        }
        let lane = self.nested(read)?;
        self.reads.insert(key, lane);
        Ok(lane)
    }

    /// The first layer from `memory` down that may have one of the `count` bytes at `at`.
    fn skip_others(
        &self,
        mut memory: Memory,
        at: Place,
        count: u32,
    ) -> Result<(Memory, Rc<Layer>)> {
        let t = self.t;
        loop {
            self.shared.spend()?;
            let layer = self.shared.top(memory);
            memory = match *layer {
                Layer::Write { place, size, older, .. } => {
                    let distance =
                        || t.value(t.sub(at.address, place.address))?.to_i64().map(i128::from);
                    let is_apart = |(distance, size): (i128, u64)| {
                        distance >= size.into() || distance <= -i128::from(count)
                    };
                    let size = || t.small_value(size).filter(|&size| size < 1 << 30);
                    if t.eq(place.object, at.object) != FALSE
                        && !distance().zip(size()).is_some_and(is_apart)
                    {
                        return Ok((memory, layer));
                    }
                    older
                }
                Layer::Clobber { ref objects, older, .. }
                    if objects.iter().all(|&it| t.eq(it, at.object) == FALSE) =>
                {
                    older
                }
                _ => return Ok((memory, layer)),
            };
        }
    }

    fn read_whole(&mut self, memory: Memory, at: Place, scalar: Scalar) -> Result<Lane> {
        let (t, count, is_lockstep) = (self.t, u64::from(scalar.size()), self.shared.mode.lockstep);
        let (memory, layer) = self.skip_others(memory, at, scalar.size())?;
        let unknown = match *layer {
            Layer::Unknown(clock) | Layer::Clobber { clock, .. } if is_lockstep => Some(clock),
            Layer::Uninitialised => return Ok(self.undef(scalar.bits())),
            Layer::Either(condition, a, b) => {
                return Ok(Lane::choose(
                    t,
                    condition,
                    self.read(a, at, scalar)?,
                    self.read(b, at, scalar)?,
                ));
            }
            Layer::Constant(object) => match self.constant_scalar(object, at)? {
                Some((lane, stored, offset)) if offset + count <= stored.size().into() => {
                    return self.reinterpret(lane, stored, offset, scalar);
                }
                None if is_lockstep => Some(t.number(CLOCK_BITS, 0)),
                _ => None,
            },
            Layer::Write { place, size, ref data, event, .. } => {
                let offset = t
                    .small_value(t.sub(at.address, place.address))
                    .filter(|_| at.object == place.object);
                let is_inside = |&offset: &u64| {
                    t.small_value(size).is_some_and(|size| offset.saturating_add(count) <= size)
                };
                match (offset.filter(is_inside), data) {
                    (Some(offset), &Data::Value(lane, stored)) => {
                        return self.reinterpret(lane, stored, offset, scalar);
                    }
                    (Some(offset), &Data::Copy(from, start)) => {
                        return self.read(from, start.offset(t, offset), scalar);
                    }
                    (Some(_), Data::Undef) => return Ok(self.undef(scalar.bits())),
                    (Some(_), Data::Fill(_)) => None,
                    (None, _) => event,
                }
            }
            _ => None,
        };
        if let Some(clock) = unknown {
            let reach = if scalar.is_pointer() { self.reach_after(clock) } else { Reach::Nothing };
            let lane = self.unknown(clock, at, scalar.size(), reach);
            return self.without_padding(lane, scalar);
        }
        let bytes = (0..count)
            .map(|index| self.read_byte(memory, at.offset(t, index)))
            .collect::<Result<_>>()?;
        self.assemble(bytes, scalar)
    }

    fn find_byte(&mut self, memory: Memory, at: Place) -> Result<Lane> {
        let (t, (_, layer)) = (self.t, self.skip_others(memory, at, 1)?);
        let (condition, newer, older) = match *layer {
            Layer::Unknown(clock) => {
                return Ok(self.unknown(clock, at, 1, self.reach_after(clock)));
            }
            Layer::Uninitialised => return Ok(self.undef(8)),
            Layer::Constant(object) => return self.constant_byte(object, at),
            Layer::Either(condition, a, b) => (condition, self.read_byte(a, at)?, b),
            Layer::Clobber { ref objects, clock, older } => {
                let is_hit = t.any(objects.iter().map(|&object| t.eq(object, at.object)));
                (
                    t.or(is_hit, t.truth(self.shared.mode.lockstep)),
                    self.unknown(clock, at, 1, Reach::Public),
                    older,
                )
            }
            Layer::Write { place, size, ref data, older, event } => {
                match (covers(t, place, size, at), event) {
                    (is_hit, Some(clock)) if is_hit != TRUE => {
                        return Ok(self.unknown(clock, at, 1, Reach::Public));
                    }
                    (is_hit, _) => {
                        (is_hit, self.byte_of(data, t.sub(at.address, place.address))?, older)
                    }
                }
            }
        };
        if condition == TRUE {
            return Ok(newer);
        }
        Ok(Lane::choose(t, condition, newer, self.read_byte(older, at)?))
    }

    fn reach_after(&self, clock: Term) -> Reach {
        if self.t.small_value(clock) == Some(0) { Reach::Older } else { Reach::Public }
    }

    fn unknown(&mut self, clock: Term, at: Place, count: u32, reach: Reach) -> Lane {
        self.input(Source::Memory(count), &[clock, at.object, at.address], 8 * count, reach, false)
    }

    /// The byte of `data` at `offset`, which is inside it.
    pub(super) fn byte_of(&mut self, data: &Data, offset: Term) -> Result<Lane> {
        let t = self.t;
        match *data {
            Data::Fill(byte) => Ok(byte),
            Data::Undef => Ok(self.undef(8)),
            Data::Copy(from, start) => {
                self.read_byte(from, Place { address: t.add(start.address, offset), ..start })
            }
            Data::Value(lane, scalar) => {
                let (lane, count) = (self.with_padding(lane, scalar)?, u64::from(scalar.size()));
                let index_bits = (count.next_power_of_two().ilog2()).max(1);
                let (index, byte) =
                    (t.extract(offset, 0, index_bits), |index| self.bytes_of(lane.bits, index, 1));
                let bits = match t.small_value(index) {
                    Some(index) => byte(index.min(count - 1)),
                    None => (1..count).fold(byte(0), |other, own| {
                        t.ite(t.eq(index, t.number(index_bits, own)), byte(own), other)
                    }),
                };
                Ok(Lane { bits, ..lane })
            }
        }
    }

    /// The `count` bytes of `bits` that lie from `offset` on in memory.
    fn bytes_of(&self, bits: Term, offset: u64, count: u32) -> Term {
        let (low, width) = (8 * offset as u32, 8 * count);
        self.t.extract(
            bits,
            if self.shared.is_big_endian { self.t.width(bits) - low - width } else { low },
            width,
        )
    }

    /// The `scalar` that starts at `offset` in a `stored` one.
    fn reinterpret(
        &mut self,
        lane: Lane,
        stored: Scalar,
        offset: u64,
        scalar: Scalar,
    ) -> Result<Lane> {
        if stored == scalar {
            return Ok(lane);
        }
        let (t, lane) = (self.t, self.with_padding(lane, stored)?);
        self.expose(lane);
        let number = Lane::new(t, self.bytes_of(lane.bits, offset, scalar.size()), lane.poison);
        Ok(if scalar.is_pointer() {
            self.guess_provenance(number, Symbol::Punned)
        } else {
            self.without_padding(number, scalar)?
        })
    }

    /// The `scalar` that `bytes`, in order of address, stand for.
    fn assemble(&mut self, mut bytes: Vec<Lane>, scalar: Scalar) -> Result<Lane> {
        let t = self.t;
        self.make_independent(&mut bytes)?;
        if !self.shared.is_big_endian {
            bytes.reverse();
        }
        let bits: Vec<Term> = bytes.iter().map(|byte| byte.bits).collect();
        let (number, first) =
            (Lane::new(t, t.concat(&bits), t.any(bytes.iter().map(|it| it.poison))), bytes[0]);
        let is_uniform = match scalar {
            Scalar::Pointer(_) => t.all(
                bytes
                    .iter()
                    .flat_map(|it| [t.eq(it.object, first.object), t.eq(it.basis, first.basis)]),
            ),
            _ => FALSE,
        };
        let no_object = t.number(super::OBJECT_BITS, NO_OBJECT.into());
        if is_uniform != TRUE {
            let has_address = t.any(bytes.iter().map(|byte| t.ne(byte.object, no_object)));
            self.trace.puns.push(t.and(has_address, t.not(is_uniform)));
            bytes.into_iter().for_each(|byte| self.publish(self.private_slots(byte)));
        }
        if !scalar.is_pointer() {
            return self.without_padding(number, scalar);
        }
        let is_pointer = t.and(is_uniform, t.ne(first.object, no_object));
        let pointer = Lane { object: first.object, basis: first.basis, ..number };
        Ok(Lane::choose(t, is_pointer, pointer, self.guess_provenance(number, Symbol::Punned)))
    }

    /// An integer with the `undef` bits that fill its last byte.
    fn with_padding(&mut self, lane: Lane, scalar: Scalar) -> Result<Lane> {
        let padding = 8 * scalar.size() - scalar.bits();
        if padding == 0 {
            return Ok(lane);
        }
        let mut parts = [self.undef(padding), lane];
        self.make_independent(&mut parts)?;
        Ok(Lane { bits: self.t.concat(&parts.map(|part| part.bits)), ..parts[1] })
    }

    /// An integer without those bits. If one is set, a store of another type wrote it, and the
    /// integer is `undef`.
    fn without_padding(&mut self, lane: Lane, scalar: Scalar) -> Result<Lane> {
        let (t, width) = (self.t, scalar.bits());
        if width.is_multiple_of(8) {
            return Ok(lane);
        }
        let is_clear = |bits| t.is_zero(t.extract(bits, width, 8 * scalar.size() - width));
        if is_clear(lane.bits) == TRUE {
            return Ok(Lane { bits: t.extract(lane.bits, 0, width), ..lane });
        }
        let mut parts = [lane, self.undef(width)];
        self.make_independent(&mut parts)?;
        let [lane, other] = parts;
        let bits = t.ite(is_clear(lane.bits), t.extract(lane.bits, 0, width), other.bits);
        Ok(Lane { bits, ..lane })
    }

    /// The scalar of a constant that has the byte at `at`, and the offset of that byte in it.
    fn constant_scalar(&mut self, object: u32, at: Place) -> Result<Option<(Lane, Scalar, u64)>> {
        let Object { base, least_size, .. } = self.shared.objects.borrow().all[&object];
        let offset = self.t.small_value(self.t.sub(at.address, base)).filter(|&it| it < least_size);
        let Some((contents, offset)) = self.contents_of(object).zip(offset) else {
            return Ok(None);
        };
        let (lane, scalar, start) = self.scalar_at(contents, offset)?;
        Ok(Some((lane, scalar, offset - start)))
    }

    fn constant_byte(&mut self, object: u32, at: Place) -> Result<Lane> {
        let (t, known) = (self.t, self.shared.objects.borrow().all[&object].clone());
        if let Some((lane, _, offset)) = self.constant_scalar(object, at)? {
            return Ok(Lane { bits: self.bytes_of(lane.bits, offset, 1), ..lane });
        }
        let (offset, is_known) =
            (t.sub(at.address, known.base), self.contents_of(object).is_some());
        if !is_known
            || t.value(offset).is_some()
            || self.shared.mode.lockstep
            || !(1..=LARGEST_TABLE).contains(&known.least_size)
        {
            if is_known {
                self.shared.loosen("the bytes of a constant");
            }
            return Ok(self.unknown(t.number(CLOCK_BITS, 0), at, 1, Reach::Older));
        }
        let start = Place { address: known.base, ..at };
        let bytes =
            (0..known.least_size).map(|index| self.constant_byte(object, start.offset(t, index)));
        let (mut table, mut bit) = (bytes.collect::<Result<Vec<_>>>()?, 0);
        while table.len() > 1 {
            let is_odd = t.is_set(t.extract(offset, bit, 1));
            table = table
                .chunks(2)
                .map(|pair| Lane::choose(t, is_odd, pair[pair.len() - 1], pair[0]))
                .collect();
            bit += 1;
        }
        Ok(table[0])
    }
}
