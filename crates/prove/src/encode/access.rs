//! Loads, stores, copies and the lifetimes of slots.

use passwright_interp::mix;
use passwright_interp::proof::Rule;
use passwright_ir::{AttachmentKind, Inst, Intrinsic, Op, TailCall};

use super::compute::Operand;
use super::memory::{Data, Layer};
use super::{Access, Action, Encoder, Lane, Memory, OBJECT_BITS, Order, Place, Scalar, is_local};
use crate::obstacle::{Result, uncovered};
use crate::smt::{FALSE, Part, Sort, Symbol, TRUE, Term};

/// The memory that has an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Region {
    Outside,
    /// That of the private slot with this index.
    Slot(usize),
    Constant(u32),
}

/// A pointer that has been checked for an access.
pub(super) struct Target {
    pub pointer: Lane,
    /// Where it may point, each with its condition and with what its object then is.
    regions: Vec<(Term, Region, Term)>,
    /// Whether it points into a slot whose lifetime doesn't run.
    is_dormant: Term,
    /// Whether the access is made.
    when: Term,
}

/// What an access needs of its pointer.
#[derive(Clone, Copy)]
pub(super) struct Request {
    pub inst: Inst,
    pub size: Term,
    pub align: u64,
    pub writes: bool,
}

pub(super) fn is_block_write(which: Intrinsic) -> bool {
    use Intrinsic::*;
    matches!(which, Memcpy | MemcpyInline | Memmove | Memset | MemsetInline)
}

impl Encoder<'_> {
    fn regions(&self, pointer: Lane, when: Term) -> Vec<(Term, Region, Term)> {
        let (t, mut regions) = (self.t, Vec::new());
        for object in self.named_objects(pointer.object) {
            let region = match self.private_slot(object) {
                Some(slot) => Region::Slot(slot),
                None if self.is_constant_variable(object) => Region::Constant(object),
                None => continue,
            };
            let number = t.number(OBJECT_BITS, object.into());
            regions.push((
                t.map_leaves(pointer.object, |leaf| t.truth(leaf == number)),
                region,
                number,
            ));
        }
        let is_outside =
            t.map_leaves(pointer.object, |leaf| t.truth(regions.iter().all(|it| it.2 != leaf)));
        regions.extend((is_outside != FALSE).then_some((
            is_outside,
            Region::Outside,
            pointer.object,
        )));
        regions.iter_mut().for_each(|region| region.0 = t.and(region.0, when));
        regions
    }

    fn memory(&self, region: Region) -> Memory {
        match region {
            Region::Outside => self.state.outside,
            Region::Slot(slot) => self.state.slots[slot].0,
            Region::Constant(object) => self.shared.layer(Layer::Constant(object)),
        }
    }

    /// Notes all that makes an access undefined. One of no bytes needs nothing of its pointer.
    pub(super) fn permit(
        &mut self,
        pointer: Lane,
        Request { inst, size, align, writes }: Request,
    ) -> Target {
        let (t, when) = (self.t, self.t.not(self.t.is_zero(size)));
        let pointer = self.demand(when, pointer);
        let (regions, is_dormant) = (self.regions(pointer, when), self.is_dormant(pointer.object));
        let is_missing = t.and(when, t.not(self.exists(pointer, size)));
        let is_misaligned = t.and(when, self.is_misaligned(pointer.bits, align));
        self.undefined_if(is_missing);
        self.undefined_if(is_misaligned);
        if writes {
            self.undefined_if(t.and(when, is_dormant));
        }
        let tags = [AttachmentKind::TBAA, AttachmentKind::TBAA_STRUCT].map(|kind| {
            let node = self.function.attachment(self.cx, inst, kind)?;
            Some(self.shared.obligation.node_identity(self.side, node))
        });
        let tag = tags.into_iter().flatten().reduce(mix);
        for &(condition, region, object) in &regions {
            if let Region::Constant(_) = region {
                self.undefined_if(t.and(t.truth(writes), condition));
                continue;
            }
            let (guard, clock, pointer) =
                (t.and(self.state.guard, condition), self.state.clock, Lane { object, ..pointer });
            let is_private = region != Region::Outside;
            self.trace.accesses.push(Access {
                guard,
                clock,
                pointer,
                size,
                align: align.max(1),
                writes,
                epoch: self.state.epoch,
                is_missing,
                is_misaligned,
                tag,
                is_private,
            });
        }
        Target { pointer, regions, is_dormant, when }
    }

    pub(super) fn load_or_store(&mut self, inst: Inst) -> Result<Vec<Lane>> {
        let (t, function) = (self.t, self.function);
        let access =
            function.memory_access(self.cx, inst).expect("the instruction accesses memory");
        if !access.access.is_simple() {
            return uncovered("volatile and atomic accesses");
        }
        let (members, mut places) = (self.members(access.ty)?, Vec::new());
        for member in members.iter() {
            let is_open = self.shared.is_big_endian && !member.scalar.bits().is_multiple_of(8);
            let Some(offset) = member.offset.filter(|_| !is_open) else {
                return uncovered("values in memory whose padding has no fixed place");
            };
            places.push((offset, member.scalar));
        }
        let (bytes, writes) =
            (self.cx.store_size(access.ty).unwrap_or(0), matches!(function.op(inst), Op::Store(_)));
        let (pointer, size) =
            (self.value(access.address)?[0], t.number(self.shared.pointer_bits, bytes));
        let target =
            self.permit(pointer, Request { inst, size, align: access.align.bytes(), writes });
        if !writes {
            let loads =
                places.into_iter().map(|(offset, scalar)| self.load(&target, offset, scalar));
            let mut lanes = loads.collect::<Result<Vec<_>>>()?;
            if let Some(rule) = Rule::of_metadata(self.cx, function.inst(inst).attachments) {
                self.enforce(&rule, &members, &mut lanes)?;
            }
            return Ok(lanes);
        }
        if places.iter().map(|place| u64::from(place.1.size())).sum::<u64>() < bytes {
            self.write(&target, 0, size, &Data::Undef)?;
        }
        for (lane, (offset, scalar)) in
            self.value(function.operand(inst, 0))?.into_iter().zip(places)
        {
            self.store(&target, offset, scalar, lane)?;
        }
        Ok(Vec::new())
    }

    /// The `scalar` that lies `offset` bytes after `target`.
    pub(super) fn load(&mut self, target: &Target, offset: u64, scalar: Scalar) -> Result<Lane> {
        let (t, mut result) = (self.t, None);
        for &(condition, region, object) in target.regions.iter().rev() {
            let place = Place { object, address: t.offset(target.pointer.bits, offset) };
            let lane = self.read(self.memory(region), place, scalar)?;
            result = Some(result.map_or(lane, |other| Lane::choose(t, condition, lane, other)));
        }
        let lane = result.expect("a pointer has a region").poisoned_if(t, target.is_dormant);
        if scalar.is_pointer() {
            self.trace.pointers.push((self.state.guard, lane));
        }
        Ok(lane)
    }

    pub(super) fn store(
        &mut self,
        target: &Target,
        offset: u64,
        scalar: Scalar,
        lane: Lane,
    ) -> Result {
        let size = self.t.number(self.shared.pointer_bits, scalar.size().into());
        self.write(target, offset, size, &Data::Value(lane, scalar))
    }

    fn write(&mut self, target: &Target, offset: u64, size: Term, data: &Data) -> Result {
        let (t, shared) = (self.t, self.shared);
        let pointer = Lane { bits: t.offset(target.pointer.bits, offset), ..target.pointer };
        let slots =
            if let Data::Value(lane, _) = *data { self.private_slots(lane) } else { Vec::new() };
        for &(condition, region, object) in &target.regions {
            let (older, place, mut event) =
                (self.memory(region), Place { object, ..Place::of(pointer) }, None);
            if region == Region::Outside && shared.mode.lockstep {
                event = Some(self.record_write(condition, pointer, size, data)?);
            }
            let newer =
                shared.layer(Layer::Write { place, size, data: data.clone(), older, event });
            // A write of no bytes leaves all as it was, but in lockstep it is no event.
            let is_plain = condition == target.when && event.is_none();
            let memory = if is_plain { newer } else { shared.either(condition, newer, older) };
            match region {
                Region::Outside => {
                    self.state.outside = memory;
                    self.publish(slots.iter().copied());
                }
                Region::Slot(slot) => {
                    self.state.slots[slot].0 = memory;
                    self.slots[slot].holds.extend(&slots);
                }
                Region::Constant(_) => {}
            }
        }
        Ok(())
    }

    /// Makes a write an event, and gives its clock.
    fn record_write(&mut self, when: Term, pointer: Lane, size: Term, data: &Data) -> Result<Term> {
        let t = self.t;
        let (action, operands) = match *data {
            Data::Value(lane, _) => (Action::Store, vec![pointer, lane]),
            _ => {
                let offset =
                    t.symbol(Symbol::Probe(Part::Bits), &[], Sort::Bits(self.shared.pointer_bits));
                let byte = self.byte_of(data, offset)?.poisoned_if(t, t.ule(size, offset));
                (Action::Write, vec![pointer, Lane::plain(t, size), byte])
            }
        };
        self.tick()?;
        self.record(when, Order::Sequence, action, operands, false);
        Ok(self.state.clock)
    }

    /// `memcpy`, `memmove` or `memset`.
    pub(super) fn write_block(&mut self, inst: Inst, which: Intrinsic, x: &[Operand]) -> Result {
        let (t, width) = (self.t, self.shared.pointer_bits);
        let call = self.function.call(self.cx, inst).expect("the instruction is a call");
        if call.is_volatile() {
            return uncovered("volatile and atomic accesses");
        }
        let length = self.demand(TRUE, x[2].lanes[0]).bits;
        let size = t.zext(length, width);
        self.undefined_if(t.ne(t.zext(size, t.width(length)), length));
        let target = self.permit(x[0].lanes[0], Request { inst, size, align: 1, writes: true });
        let mut objects = vec![target.pointer.object];
        let data = if matches!(which, Intrinsic::Memset | Intrinsic::MemsetInline) {
            Data::Fill(x[1].lanes[0])
        } else {
            let source =
                self.permit(x[1].lanes[0], Request { inst, size, align: 1, writes: false });
            self.undefined_if(t.and(source.when, source.is_dormant));
            let [to, from] = [target.pointer, source.pointer];
            if which != Intrinsic::Memmove {
                let is_near = t.any(
                    [t.sub(to.bits, from.bits), t.sub(from.bits, to.bits)]
                        .map(|it| t.ult(it, size)),
                );
                self.undefined_if(t.all([
                    t.eq(to.object, from.object),
                    t.ne(to.bits, from.bits),
                    is_near,
                ]));
            }
            objects.push(from.object);
            self.source_of_copy(&source)
        };
        if call.info().tail == Some(TailCall::May) {
            let is_own =
                t.any(objects.into_iter().map(|object| t.map_leaves(object, |it| is_local(t, it))));
            self.undefined_if(t.and(target.when, is_own));
        }
        self.write(&target, 0, size, &data)
    }

    fn source_of_copy(&mut self, source: &Target) -> Data {
        let mut memory = None;
        for &(condition, region, _) in source.regions.iter().rev() {
            if let Region::Slot(slot) = region {
                self.publish(self.slots[slot].holds.clone());
            }
            let own = self.memory(region);
            memory = Some(memory.map_or(own, |other| self.shared.either(condition, own, other)));
        }
        Data::Copy(memory.expect("a pointer has a region"), Place::of(source.pointer))
    }

    /// `llvm.lifetime.start` or `llvm.lifetime.end`.
    pub(super) fn mark_lifetime(&mut self, inst: Inst, starts: bool, x: &[Operand]) -> Result {
        let (t, function, pointer) = (self.t, self.function, x[x.len() - 1].lanes[0]);
        if pointer.poison == TRUE {
            return Ok(());
        }
        let alloca = function
            .operand(inst, x.len())
            .as_inst()
            .filter(|&it| matches!(function.op(it), Op::Alloca(_)));
        let object = alloca.and_then(|_| t.small_value(pointer.object));
        let Some(slot) = self.slots.iter().position(|slot| Some(slot.object.into()) == object)
        else {
            return uncovered("a lifetime marker that is not on an `alloca`");
        };
        let known = self.shared.objects.borrow().all[&self.slots[slot].object].clone();
        if x.len() == 2
            && t.small_value(x[0].lanes[0].bits).is_none_or(|size| size < known.least_size)
        {
            return uncovered("a lifetime marker on a part of an `alloca`");
        }
        self.state.slots[slot].1 = t.truth(starts);
        if starts && self.slots[slot].is_private() {
            self.state.slots[slot].0 = self.shared.layer(Layer::Uninitialised);
        } else if starts {
            let target = Target {
                pointer,
                regions: self.regions(pointer, TRUE),
                is_dormant: FALSE,
                when: TRUE,
            };
            self.write(&target, 0, known.size, &Data::Undef)?;
        }
        Ok(())
    }
}
