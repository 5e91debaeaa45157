//! Loads, stores and atomics.

use passwright_core::word;
use passwright_interp::threads::{
    AccessKind, Agent, Bits, Hazard, Location, SharedAccess, Storage,
};
use passwright_interp::{Stop, mix};
use smallvec::SmallVec;

use super::code::{Access, Action, Code, Op, Role};
use super::layout::{CONST, LOCAL, PARAM, PRIVATE, SHARED, WINDOW, window_of};
use super::machine::Machine;
use super::{Step, compute, undefined};
use crate::isa::{Modifier, Space, Type};

/// Bytes that may be accessed.
#[derive(Clone, Copy)]
pub(super) struct Place {
    /// Generic.
    address: u64,
    size: u64,
    /// Memory that a check makes up has none.
    location: Option<Location>,
}

impl Machine<'_, '_> {
    /// The `size` bytes at a generic address.
    #[inline]
    pub fn reach(&mut self, address: u64, size: u64, writes: bool) -> Step<Place> {
        let real = match window_of(address) {
            LOCAL => PRIVATE + u64::from(self.thread.id) * WINDOW + address % WINDOW,
            SHARED => address,
            CONST | PARAM if writes => return undefined("a write to a constant or a parameter"),
            _ if self.world.is_some() && address < u64::MAX - WINDOW => {
                return Ok(Place { address, size, location: None });
            }
            _ => address,
        };
        let location = match writes {
            true => self.device.writable(real, size)?,
            false => self.device.readable(real, size)?,
        };
        Ok(Place { address, size, location: Some(location) })
    }

    #[inline]
    pub fn get(&mut self, place: Place, offset: u64, size: u64, role: Role) -> Bits {
        match (place.location, &mut self.world) {
            (Some(location), _) => self.device.load(location, offset, size),
            (None, Some(world)) => world.load(place.address + offset, size, role),
            (None, None) => unreachable!("only a check makes memory up"),
        }
    }

    #[inline]
    pub fn put(&mut self, place: Place, offset: u64, size: u64, bits: Bits) -> Step {
        match (place.location, &mut self.world) {
            (Some(location), _) => self.device.store(location, offset, size, bits)?,
            (None, Some(world)) => world.store(place.address + offset, size, bits),
            (None, None) => unreachable!("only a check makes memory up"),
        }
        Ok(())
    }

    /// What an instruction accesses, unless this lane takes no part.
    #[inline]
    fn locate(
        &mut self,
        op: &Op<'_>,
        access: Access,
        count: usize,
        writes: bool,
    ) -> Step<Option<Place>> {
        if self.thread.id % 32 >= access.lanes.into() {
            return Ok(None);
        }
        let width = if access.window == 0 { 64 } else { 32 };
        let base = self.demand(op.from[0], width, "an address")?;
        let address = access.window + (base.wrapping_add_signed(access.offset) & word::mask(width));
        if access.window == 0 && op.inst.space == Some(Space::Global) && window_of(address) != 0 {
            return undefined("a global access to another state space");
        }
        let place = self.reach(address, u64::from(access.size) * count as u64, writes)?;
        // A check makes up strides that may not suit the vectors.
        if !address.is_multiple_of(place.size) && place.location.is_some() {
            let (size, memory) = (place.size, self.name(place));
            self.excuse(Stop::Undefined(format!(
                "a misaligned access of {size} bytes at {memory}"
            )))?;
        }
        if let Some(world) = &mut self.world {
            if writes {
                let is_float = matches!(op.inst.ty(), Some(Type::F32 | Type::F64));
                world.note_type(address, place.size, is_float.then_some(access.size.into()));
            }
            if world.record.order.wants(op.inst) {
                self.note_order(op, address);
            }
        }
        Ok(Some(place))
    }

    /// Tells a check of a fence, or of an access to `address`.
    pub fn note_order(&mut self, op: &Op<'_>, address: u64) {
        if let Some(world) = &mut self.world {
            let thread = (self.scheduler.item(self.thread.id).group, self.thread.id);
            world.record.order.note(thread, op.inst, address);
        }
    }

    fn name(&self, place: Place) -> String {
        match window_of(place.address) {
            LOCAL => format!("the local address {}", place.address % WINDOW),
            _ => self.device.describe(place.address, true),
        }
    }

    /// Shows an access to the race detector. `is_same` says whether a write would change nothing.
    /// It gives whether the bytes are to be read, and not replaced by what is left over.
    #[inline]
    pub fn record_access(
        &mut self,
        place: Place,
        kind: AccessKind,
        is_same: impl Fn(&mut Self) -> bool,
    ) -> Step<bool> {
        let is_local = match place.location.map(Location::storage) {
            Some(Storage::Local) => true,
            Some(Storage::Global) => false,
            None if window_of(place.address) == 0 => false,
            _ => return Ok(true),
        };
        let (address, size) = (place.address, place.size);
        let shared =
            SharedAccess { address, size, kind, is_local, agent: self.agent, place: self.place() };
        if self.agent == Agent::ThreadCopy {
            self.thread.copies.note_access(shared);
        }
        let fault = match self.scheduler.record_access(shared) {
            Ok(()) if self.limits.steps % 1024 < 16 => return self.charge().map(|()| true),
            Ok(()) => return Ok(true),
            Err(fault) if fault.is_between_writes && is_same(self) => {
                match self
                    .scheduler
                    .record_access(SharedAccess { kind: AccessKind::Rewrite, ..shared })
                {
                    Ok(()) => return Ok(true),
                    Err(fault) => fault,
                }
            }
            Err(fault) => fault,
        };
        let is_race = fault.hazard == Hazard::Race;
        if let Some(world) = &mut self.world {
            let memory = || {
                if is_local {
                    self.device.describe(fault.address, true)
                } else {
                    "global memory".into()
                }
            };
            world.record.flaw.get_or_insert_with(|| fault.describe(&memory()));
            if is_race {
                self.scheduler.ignore_races();
                return Ok(self.scheduler.record_access(shared).is_ok());
            }
            return Ok(false);
        }
        if is_race {
            return Err(Box::new(self.report_fault(fault)));
        }
        // If the run goes on after such faults, the bytes are zeros from here on.
        self.suspect(fault).map(|()| self.warn.is_none())
    }

    /// What uninitialised shared memory holds: zeros, but in a check other values that stay.
    fn leftover(&self, address: u64, size: u64) -> Bits {
        let byte = |at| {
            (mix(address + at, 1) & if (address + at) % 2 == 1 { 0x33 } else { 0xff }) << (8 * at)
        };
        Bits::new(if self.world.is_some() { (0..size).map(byte).sum() } else { 0 })
    }

    pub fn load(&mut self, code: &Code<'_>, op: &Op<'_>, access: Access) -> Step {
        let (results, size) = (code.results(op), u64::from(access.size));
        let Some(place) = self.locate(op, access, results.len(), false)? else { return Ok(()) };
        self.polls += u32::from(access.is_atomic || op.inst.has(Modifier::Volatile));
        let kind = if access.is_atomic { AccessKind::AtomicRead } else { AccessKind::Read };
        // Tracking what a kernel promises not to write would only slow a check down.
        let is_exempt = place.location.is_none() && op.inst.has(Modifier::Nc);
        self.set_agent(op);
        let is_initialised =
            is_exempt || self.is_dropped(code, op) || self.record_access(place, kind, never)?;
        for (offset, &slot) in (0..).step_by(size as usize).zip(results) {
            let bits = match is_initialised {
                true => self.get(place, offset, size, access.role),
                false => self.leftover(place.address + offset, size),
            };
            self.thread.set(slot, extended(bits, access));
        }
        Ok(())
    }

    pub fn store(&mut self, code: &Code<'_>, op: &Op<'_>, access: Access) -> Step {
        let values = code.sources(op)[1..].iter().map(|&slot| self.thread.get(slot));
        let values: SmallVec<[Bits; 4]> = values.collect();
        let Some(place) = self.locate(op, access, values.len(), true)? else { return Ok(()) };
        self.release(op);
        self.set_agent(op);
        let kind = if access.is_atomic { AccessKind::AtomicWrite } else { AccessKind::Write };
        self.write_all(place, kind, access.size.into(), &values)
    }

    pub fn write_all(
        &mut self,
        place: Place,
        kind: AccessKind,
        size: u64,
        values: &[Bits],
    ) -> Step {
        let mask = word::mask(8 * size as u32);
        let cut = |bits: &Bits| Bits { value: bits.value & mask, undef: bits.undef & mask };
        let pieces = || (0..).step_by(size as usize).zip(values.iter().map(cut));
        self.record_access(place, kind, |machine: &mut Self| {
            pieces().all(|(offset, bits)| machine.get(place, offset, size, Role::Data) == bits)
        })?;
        if window_of(place.address) == 0 && values.iter().any(|bits| bits.undef & mask != 0) {
            self.report_suspicion()?;
        }
        self.thread.events += u64::from(window_of(place.address) == 0);
        pieces().try_for_each(|(offset, bits)| self.put(place, offset, size, bits))
    }

    /// Says who makes the accesses of a load or a store.
    fn set_agent(&mut self, op: &Op<'_>) {
        let may_need_lockstep = op.inst.has(Modifier::Volatile) && self.world.is_none();
        self.agent = if may_need_lockstep { Agent::Lane } else { Agent::Thread };
    }

    /// Whether `op` is a load whose value only goes to selections that will drop it.
    fn is_dropped(&self, code: &Code<'_>, op: &Op<'_>) -> bool {
        let Action::Load(Access { drop_conditions: Some(index), .. }) = op.action else {
            return false;
        };
        code.drop_conditions[index as usize].iter().all(|&(predicate, drops)| {
            let Bits { value, undef } = self.thread.get(predicate);
            undef & 1 == 0 && (value & 1 != 0) == drops
        })
    }

    fn release(&mut self, op: &Op<'_>) {
        if op.inst.has_any(&[Modifier::Release, Modifier::AcqRel]) {
            self.scheduler.fence();
        }
    }

    pub fn atomic(&mut self, code: &Code<'_>, op: &Op<'_>, access: Access) -> Step {
        let values: SmallVec<[Bits; 4]> =
            code.sources(op)[1..].iter().map(|&slot| self.thread.get(slot)).collect();
        let (size, count) =
            (u64::from(access.size), values.len() >> u32::from(op.inst.has(Modifier::Cas)));
        let Some(place) = self.locate(op, access, count, true)? else { return Ok(()) };
        let (mask, is_global) = (word::mask(8 * size as u32), window_of(place.address) == 0);
        // A compare-and-swap that finds another value writes nothing.
        let fails = op.inst.has(Modifier::Cas) && count == 1 && {
            let found = self.get(place, 0, size, Role::Data);
            found.undef & mask == 0 && (found.value ^ values[0].value) & mask != 0
        };
        if !fails {
            self.release(op);
        }
        if is_global && values.iter().any(|bits| bits.undef & mask != 0) {
            self.report_suspicion()?;
        }
        (self.polls, self.agent) = (self.polls + 1, Agent::Thread);
        let kind = if fails { AccessKind::AtomicRead } else { AccessKind::AtomicUpdate };
        let is_initialised = self.record_access(place, kind, never)?;
        for index in 0..count {
            let offset = index as u64 * size;
            let old = match is_initialised {
                true => self.get(place, offset, size, Role::Data),
                false => self.leftover(place.address + offset, size),
            };
            let (value, second) =
                (values[index], *values.get(count + index).unwrap_or(&values[index]));
            let is_known = (old.undef | value.undef | second.undef) & mask == 0;
            let new = compute::update(op.inst, old.value, value.value, second.value, is_global);
            let new = new.filter(|_| is_known).map_or(Bits::UNDEF, Bits::new);
            self.put(place, offset, size, if op.inst.has(Modifier::Exch) { value } else { new })?;
            code.results(op).get(index).into_iter().for_each(|&slot| self.thread.set(slot, old));
        }
        Ok(())
    }
}

pub(super) fn never(_: &mut Machine<'_, '_>) -> bool {
    false
}

fn extended(bits: Bits, access: Access) -> Bits {
    if !access.is_signed {
        return bits;
    }
    let extend = |bits| word::signed(8 * u32::from(access.size), bits) as u64;
    Bits { value: extend(bits.value), undef: extend(bits.undef) }
}
