//! Finds all accesses to each slot.

use passwright_ir::{CastOp, Context, Function, Inst, Op, Type, TypeData, Value};
use smallvec::SmallVec;

use super::Refusal;
use crate::facts::starts_lifetime;
use crate::marks::Marks;
use crate::mem2reg::{check_unpinned, is_lifetime_marker};
use crate::place::{Source, Transfer, constant_offset, slot_extent};

/// A load or a store of an aggregate may have this many members, at all levels.
const MOST_MEMBERS: usize = 128;

pub(super) struct Slot {
    pub alloca: Inst,
    pub size: u64,
    /// The addresses in the slot, each after the one that it is computed from.
    pub pointers: Vec<Inst>,
    pub refusal: Option<Refusal>,
}

/// An address in the slot with this number.
#[derive(Clone, Copy)]
pub(super) struct At {
    pub slot: usize,
    pub offset: u64,
}

impl At {
    pub fn plus(self, bytes: u64) -> Self {
        Self { offset: self.offset + bytes, ..self }
    }
}

/// What an instruction does to slots that are not refused.
#[derive(Clone, Copy)]
pub(super) enum Access {
    Load(At, Type),
    Store(At, Type),
    Fill {
        to: At,
        size: u64,
        is_zero: bool,
    },
    /// An end that is `None` is in other memory.
    Copy {
        to: Option<At>,
        from: Option<At>,
        size: u64,
    },
    Start(usize),
    End(usize),
}

pub(super) struct Slots {
    pub all: Vec<Slot>,
    /// The instructions that access the slots, in the order of the text.
    pub accessors: Vec<Inst>,
    /// The phis and selects that take the address of a slot.
    pub choices: Vec<Inst>,
    addresses: hashbrown::HashMap<Inst, (usize, i64)>,
}

impl Slots {
    pub fn find(function: &Function, cx: &Context, allocas: &[Inst]) -> Self {
        let (all, addresses) = (Vec::with_capacity(allocas.len()), hashbrown::HashMap::new());
        let mut slots = Self { all, accessors: Vec::new(), choices: Vec::new(), addresses };
        let mut accessors = Marks::new(function.inst_bound());
        for &alloca in allocas {
            let mut slot = Slot { alloca, size: 0, pointers: vec![alloca], refusal: None };
            slot.refusal = slots.follow(function, cx, &mut slot, &mut accessors).err();
            slots.all.push(slot);
        }
        if slots.all.iter().any(|slot| slot.refusal.is_none()) {
            slots.accessors.extend(function.all_insts().filter(|&inst| accessors.contains(inst)));
        }
        slots
    }

    fn follow(
        &mut self,
        function: &Function,
        cx: &Context,
        slot: &mut Slot,
        accessors: &mut Marks<Inst>,
    ) -> Result<(), Refusal> {
        check_unpinned(function, cx, slot.alloca)?;
        slot.size = slot_extent(function, cx, slot.alloca).ok_or(Refusal::Unsized)?.0;
        let (mut offsets, mut next, mut chosen) = (SmallVec::<[i64; 8]>::from_elem(0, 1), 0, None);
        let mut choices = SmallVec::<[Inst; 2]>::new();
        while let Some(&pointer) = slot.pointers.get(next) {
            let offset = offsets[next];
            next += 1;
            for used in function.uses(pointer) {
                let (user, op) = (used.user, function.op(used.user));
                let size = match op {
                    Op::GetElementPtr(_) | Op::Cast(CastOp::Bitcast | CastOp::AddrSpaceCast) => {
                        let step = match op {
                            Op::Cast(_) => cx.address_space(function.inst(user).ty).map(|_| 0),
                            _ => constant_offset(function, cx, user),
                        };
                        offsets.push(
                            step.and_then(|it| offset.checked_add(it)).ok_or(Refusal::Variable)?,
                        );
                        slot.pointers.push(user);
                        continue;
                    }
                    Op::Phi | Op::Select => {
                        choices.push(user);
                        chosen = Some(Refusal::Escapes(op.keyword()));
                        continue;
                    }
                    Op::Load(access) | Op::Store(access) if !access.is_simple() => {
                        return Err(Refusal::Ordered);
                    }
                    Op::Store(_) if used.index == 0 => return Err(Refusal::Stored),
                    Op::Load(_) | Op::Store(_) => {
                        let ty = accessed_type(function, cx, user);
                        leaves(cx, ty).ok_or(Refusal::TooManyPieces)?;
                        cx.store_size(ty).ok_or(Refusal::Unsized)?
                    }
                    _ if is_lifetime_marker(function, cx, user) && offset == 0 => 0,
                    _ => match Transfer::of(function, cx, user).filter(|_| used.index > 0) {
                        Some(transfer) => transfer.size.ok_or(Refusal::Variable)?,
                        None => return Err(Refusal::Escapes(op.keyword())),
                    },
                };
                let end = u64::try_from(offset).ok().and_then(|start| start.checked_add(size));
                end.filter(|&end| end <= slot.size).ok_or(Refusal::Outside)?;
                accessors.insert(user);
            }
        }
        self.choices.extend(choices);
        chosen.map_or(Ok(()), Err)?;
        let number = self.all.len();
        self.addresses
            .extend(slot.pointers.iter().zip(offsets).map(|(&it, at)| (it, (number, at))));
        Ok(())
    }

    fn at(&self, pointer: Value) -> Option<At> {
        let &(slot, offset) = self.addresses.get(&pointer.as_inst()?)?;
        self.all[slot].refusal.is_none().then_some(At { slot, offset: offset as u64 })
    }

    /// What the accessor `inst` does, unless its slots are refused.
    pub fn access(&self, function: &Function, cx: &Context, inst: Inst) -> Option<Access> {
        let last = || self.at(*function.operands(inst).last()?);
        Some(match (function.op(inst), Transfer::of(function, cx, inst)) {
            (Op::Load(_), _) => Access::Load(last()?, accessed_type(function, cx, inst)),
            (Op::Store(_), _) => Access::Store(last()?, accessed_type(function, cx, inst)),
            (_, Some(Transfer { to, source: Source::Byte(byte), size })) => {
                Access::Fill { to: self.at(to)?, size: size?, is_zero: cx.is_zero(byte) }
            }
            (_, Some(Transfer { to, source: Source::Memory(from), size })) => {
                let (to, from) = (self.at(to), self.at(from));
                to.or(from)?;
                Access::Copy { to, from, size: size? }
            }
            _ if starts_lifetime(function, cx, inst) => Access::Start(last()?.slot),
            _ => Access::End(last()?.slot),
        })
    }

    /// Each access, in the order of the text.
    pub fn accesses(&self, function: &Function, cx: &Context) -> Vec<(Inst, Access)> {
        let access = |&inst| Some((inst, self.access(function, cx, inst)?));
        self.accessors.iter().filter_map(access).collect()
    }
}

fn accessed_type(function: &Function, cx: &Context, inst: Inst) -> Type {
    match function.op(inst) {
        Op::Store(_) => function.value_type(cx, function.operand(inst, 0)),
        _ => function.inst(inst).ty,
    }
}

/// A member of an aggregate that is no aggregate itself.
pub(super) struct Leaf {
    pub ty: Type,
    pub offset: u64,
    pub path: SmallVec<[u32; 2]>,
}

/// The leaves of `ty` in order, unless it has too many members. Any other type is its own leaf.
pub(super) fn leaves(cx: &Context, ty: Type) -> Option<SmallVec<[Leaf; 2]>> {
    let mut pending: SmallVec<[Leaf; 2]> =
        smallvec::smallvec![Leaf { ty, offset: 0, path: SmallVec::new() }];
    let (mut leaves, mut room) = (SmallVec::new(), MOST_MEMBERS as u64);
    while let Some(outer) = pending.pop() {
        if !cx.is_aggregate(outer.ty) {
            leaves.push(outer);
            continue;
        }
        let count = cx.member_count(outer.ty)?;
        room = room.checked_sub(count)?;
        for index in (0..count).rev() {
            let offset = match *cx.type_data(outer.ty) {
                TypeData::Array(element, _) => index.checked_mul(cx.alloc_size(element)?)?,
                _ => cx.type_layout(outer.ty)?.field_offsets[index as usize],
            };
            let path = outer.path.iter().copied().chain([index as u32]).collect();
            pending.push(Leaf {
                ty: cx.member_type(outer.ty, index)?,
                offset: outer.offset.checked_add(offset)?,
                path,
            });
        }
    }
    Some(leaves)
}
