//! The globals and the stack slots, and which of them are the same in both versions.
//!
//! An object is a number. Those of globals are small, and a pointer from outside has an unknown one,
//! which may be a global's. A slot is *private* if no callee and no other memory can get its address.
//! Then it has a memory of its own and is never compared. A *public* slot lies in the outside memory,
//! and is one object with the first slot like it in the other version.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};
use passwright_interp::proof::{Home, Side};
use passwright_ir::{Alloca, Constant, Global, GlobalKind, Inst, Intrinsic, Linkage};

use super::memory::{Data, Layer};
use super::{Encoder, Lane, Place};
use crate::obstacle::{Obstacle, Result, uncovered};
use crate::smt::{Sort, Symbol, TRUE, Term, Terms};

pub(crate) const OBJECT_BITS: u32 = 24;
/// The object of null, and of what is no pointer.
pub(crate) const NO_OBJECT: u32 = 0;
/// The globals have lower numbers than this.
pub(crate) const FIRST_UNNAMED: u32 = 1 << 11;
const FIRST_PUBLIC: u32 = 1 << (OBJECT_BITS - 2);
const FIRST_PRIVATE: u32 = 1 << (OBJECT_BITS - 1);
/// The most slots of one version, and the most bytes in one. Together they fit any address space.
const MOST_SLOTS: usize = 1 << 10;
const LARGEST_SLOT: u64 = 1 << 20;

/// Whether `object`, which a pointer from outside may have, is a slot.
pub(crate) fn is_local(t: &Terms, object: Term) -> Term {
    t.ule(t.number(OBJECT_BITS, FIRST_PUBLIC.into()), object)
}

/// A global or a slot.
#[derive(Clone, Debug)]
pub(crate) struct Object {
    pub home: Home,
    pub base: Term,
    pub size: Term,
    pub least_size: u64,
    align: u64,
    /// Whether nothing may write it.
    pub is_constant: bool,
    /// Whether it may share its address with another object.
    pub may_overlap: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Objects {
    pub all: BTreeMap<u32, Object>,
    /// The object of each global, by its identity in both versions.
    globals: HashMap<u64, u32>,
    /// The variables that are constant in each version, with their contents if it knows them.
    constants: HashMap<(Side, u32), Option<Constant>>,
    /// The public slots of the replacement that no slot of the original is paired with.
    unpaired: Vec<u32>,
    replacement_slots: Vec<u32>,
}

impl Objects {
    /// Forgets the slots of an earlier run of `side`.
    pub fn begin(&mut self, side: Side) {
        if side == Side::Replacement {
            self.replacement_slots.clear();
        }
        self.all
            .retain(|object, _| *object < FIRST_PUBLIC || self.replacement_slots.contains(object));
        self.unpaired =
            self.replacement_slots.iter().copied().filter(|&it| it < FIRST_PRIVATE).collect();
    }
}

#[derive(Debug)]
pub(super) struct Slot {
    alloca: Inst,
    pub object: u32,
    /// The private slots whose addresses have been stored in this one.
    pub holds: HashSet<usize>,
}

impl Slot {
    pub fn is_private(&self) -> bool {
        self.object >= FIRST_PRIVATE
    }
}

impl Encoder<'_> {
    fn base(&self, object: u32, align: u64) -> Result<Term> {
        let (t, low, width) = (self.t, align.ilog2(), self.shared.pointer_bits);
        if low > 16 {
            return uncovered("objects that are aligned to over 64 KiB");
        }
        let high = t.symbol(Symbol::Base(object), &[], Sort::Bits(width - low));
        Ok(if low == 0 { high } else { t.concat(&[high, t.number(low, 0)]) })
    }

    fn pointer_to(&self, object: u32) -> Lane {
        let base = self.shared.objects.borrow().all[&object].base;
        Lane { object: self.t.number(OBJECT_BITS, object.into()), ..Lane::plain(self.t, base) }
    }

    pub(super) fn address_of(&mut self, global: Global) -> Result<Lane> {
        if let Some(&pointer) = self.globals.get(&global) {
            return Ok(pointer);
        }
        let (cx, t, data, width) =
            (self.cx, self.t, self.cx.global(global), self.shared.pointer_bits);
        let is_absolute = cx
            .attachment_list(data.attachments)
            .iter()
            .any(|it| cx.text(it.0.0) == b"absolute_symbol");
        let variable = match &data.kind {
            _ if data.linkage == Linkage::ExternWeak || is_absolute => {
                return uncovered("globals that may be null");
            }
            GlobalKind::Variable(variable) => Some(variable),
            GlobalKind::Function(_) => None,
            _ => return uncovered("aliases and ifuncs"),
        };
        let layout = cx.type_layout(data.value_type).filter(|_| variable.is_some());
        let least_size = layout.map_or(0, |layout| layout.alloc_size);
        // The address of a function may have a mode in its low bits.
        let align = data
            .align
            .filter(|_| variable.is_some())
            .or(layout.map(|it| it.align))
            .map_or(1, |it| it.bytes());
        let is_defined_here = variable.is_some_and(|it| it.initializer.is_some())
            && !data.is_interposable()
            && !matches!(data.linkage, Linkage::Appending | Linkage::AvailableExternally);
        let identity = self.shared.obligation.global_identity(self.side, global);
        let mut objects = self.shared.objects.borrow_mut();
        let next = objects.globals.len() as u32 + 1;
        let object = *objects.globals.entry(identity).or_insert(next);
        if object >= FIRST_UNNAMED || least_size >> (width - 2) != 0 {
            return Err(Obstacle::TooLarge);
        }
        let size = match is_defined_here {
            true => t.number(width, least_size),
            false => t.symbol(Symbol::Extent(object), &[], Sort::Bits(width)),
        };
        let own = Object {
            home: Home::Global(self.side, global),
            base: self.base(object, align)?,
            size,
            least_size,
            align,
            is_constant: variable.is_none_or(|variable| variable.is_constant),
            may_overlap: data.unnamed_addr.is_some() && variable.is_none_or(|it| it.is_constant)
                || !is_defined_here,
        };
        // The original may lie where the replacement does, if it is the one that decides that.
        let known = objects.all.entry(object).or_insert(own);
        if known.size != size || (known.align != align && (known.align < align || !is_defined_here))
        {
            return uncovered("a global whose linkage or alignment changed");
        }
        if variable.is_some_and(|variable| variable.is_constant) {
            objects.constants.insert((self.side, object), data.constant_contents());
        }
        drop(objects);
        self.globals.insert(global, self.pointer_to(object));
        Ok(self.pointer_to(object))
    }

    /// The contents of `object`, if it is a constant that this version knows them of.
    pub(super) fn contents_of(&self, object: u32) -> Option<Constant> {
        self.shared.objects.borrow().constants.get(&(self.side, object)).copied().flatten()
    }

    pub(super) fn is_constant_variable(&self, object: u32) -> bool {
        self.shared.objects.borrow().constants.contains_key(&(self.side, object))
    }

    pub(super) fn allocate(&mut self, inst: Inst, alloca: Alloca) -> Result<Lane> {
        let (t, function, width) =
            (self.t, self.function, self.scalar(self.function.inst(inst).ty)?.bits());
        let count =
            function.operands(inst).first().map_or(Some(1), |&it| self.cx.as_int(it)?.to_u64());
        let Some(count) = count.filter(|_| !alloca.in_alloca && !alloca.swift_error) else {
            return uncovered("an `alloca` of a variable size, or of a special kind");
        };
        let (size, index) = (self.size_of(alloca.ty)?.saturating_mul(count), self.slots.len());
        if size > LARGEST_SLOT || index == MOST_SLOTS {
            return Err(Obstacle::TooLarge);
        }
        let preferred = self.cx.type_layout(alloca.ty).map(|layout| layout.preferred_align);
        let align = alloca.align.or(preferred).map_or(1, |align| align.bytes());
        let has_marker = |which| {
            function.users(inst).any(|user| function.intrinsic(self.cx, user) == Some(which))
        };
        let starts_dead = has_marker(Intrinsic::LifetimeStart);
        let may_overlap = starts_dead || has_marker(Intrinsic::LifetimeEnd);

        let is_public = self.public.contains(&inst);
        let mut objects = self.shared.objects.borrow_mut();
        let fits = |object: &u32| {
            let other = &objects.all[object];
            is_public
                && other.least_size == size
                && other.align >= align
                && (may_overlap || !other.may_overlap)
        };
        let object = match objects.unpaired.iter().position(fits) {
            Some(place) => objects.unpaired.remove(place),
            None => {
                let first = if is_public { FIRST_PUBLIC } else { FIRST_PRIVATE };
                let object = first + (self.side as usize * MOST_SLOTS + index) as u32;
                let (home, base, is_constant) =
                    (Home::Stack(index), self.base(object, align)?, false);
                let own = Object {
                    home,
                    base,
                    size: t.number(width, size),
                    least_size: size,
                    align,
                    is_constant,
                    may_overlap,
                };
                objects.all.insert(object, own);
                object
            }
        };
        objects.all.get_mut(&object).expect("the object is known").home = Home::Stack(index);
        if self.is_replacement() {
            objects.replacement_slots.push(object);
        }
        drop(objects);
        self.slots.push(Slot { alloca: inst, object, holds: HashSet::new() });
        let (pointer, fresh) = (self.pointer_to(object), self.shared.layer(Layer::Uninitialised));
        self.state.slots.resize(index, (fresh, TRUE));
        self.state.slots.push((fresh, t.truth(!starts_dead)));
        // In lockstep a public slot starts with unknown bytes, the same in both versions.
        if is_public && !self.shared.mode.lockstep {
            let (place, size) = (Place::of(pointer), t.number(width, size));
            let (data, older) = (Data::Undef, self.state.outside);
            self.state.outside =
                self.shared.layer(Layer::Write { place, size, data, older, event: None });
            self.shared.loosen("a stack slot whose address escapes");
        }
        Ok(pointer)
    }

    /// The globals and the slots that `object` is plainly one of.
    pub(super) fn named_objects(&self, object: Term) -> Vec<u32> {
        let numbers =
            self.t.branches(object).1.into_iter().filter_map(|leaf| self.t.small_value(leaf));
        numbers.map(|number| number as u32).filter(|&number| number != NO_OBJECT).collect()
    }

    /// The index of the private slot `object`, if it is one.
    pub(super) fn private_slot(&self, object: u32) -> Option<usize> {
        Some(object.checked_sub(FIRST_PRIVATE)? as usize % MOST_SLOTS)
    }

    pub(super) fn private_slots(&self, lane: Lane) -> Vec<usize> {
        self.named_objects(lane.object)
            .into_iter()
            .filter_map(|object| self.private_slot(object))
            .collect()
    }

    /// Notes that these slots are not private after all. The run is then done again.
    pub(super) fn publish(&mut self, slots: impl IntoIterator<Item = usize>) {
        self.escaped.extend(slots.into_iter().map(|slot| self.slots[slot].alloca));
    }

    /// Whether `object` is a slot whose lifetime doesn't run.
    pub(super) fn is_dormant(&self, object: Term) -> Term {
        let (t, slots) = (self.t, self.slots.iter().zip(&self.state.slots));
        let is_it = |slot: &Slot| {
            let number = t.number(OBJECT_BITS, slot.object.into());
            t.map_leaves(object, |leaf| t.eq(leaf, number))
        };
        t.any(
            slots
                .filter(|(_, state)| state.1 != TRUE)
                .map(|(slot, state)| t.and(is_it(slot), t.not(state.1))),
        )
    }
}
