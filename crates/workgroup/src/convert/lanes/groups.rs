//! Gathers the loads and stores of a block into groups that are made together.
//!
//! `a[2 * id]` and `a[2 * id + 1]` each have gaps, and together they are one plain vector. So are the
//! four parts of a `float4`. The loads of a group are made where the first stands, and the stores
//! where the last does, so nothing between them may touch the same memory.

use hashbrown::{HashMap, HashSet};
use passwright_ir::{Align, GepStep, Inst, MemoryUse, Op, Type, Value};

use super::patterns::Pattern;
use super::shapes::{Form, Shapes};
use super::split::is_word;

/// The most groups that wait for more members.
const MOST_OPEN: usize = 16;
/// The most constant offsets that are taken off one address.
const MOST_STEPS: usize = 32;
/// The most elements from the first member of a group to its last.
pub(super) const WIDEST: i64 = 16;

#[derive(Clone, Copy)]
pub(super) struct Member {
    pub inst: Inst,
    pub address: Value,
    /// The address is this pointer plus these bytes.
    pub root: Value,
    pub bytes: i64,
}

/// Accesses of one size. Either their addresses have patterns with one base, or they have one root.
pub(super) struct Group {
    pub members: Vec<Member>,
    pub is_store: bool,
    /// The type of the first member, and the size and the alignment of each.
    pub ty: Type,
    pub size: i64,
    pub align: Align,
}

#[derive(Default)]
pub(super) struct Groups {
    list: Vec<Group>,
    numbers: HashMap<Inst, usize>,
}

impl Groups {
    pub fn find(shapes: &Shapes<'_>) -> Self {
        let (body, cx, mut groups) = (shapes.body, shapes.cx, Self::default());
        for &block in &body.order.blocks {
            let mut open: Vec<usize> = Vec::new();
            for inst in body.function.insts(block) {
                let Some(new) = Group::of(shapes, inst) else {
                    if body.function.memory_use(cx, inst) != MemoryUse::None
                        || body.function.has_side_effects(cx, inst)
                    {
                        open.clear();
                    }
                    continue;
                };
                let is_wide = shapes[inst].form != Form::Scalar;
                let home = open
                    .iter()
                    .copied()
                    .rfind(|&it| is_wide && groups.list[it].takes(shapes, &new));
                open.retain(|&number| {
                    let other = &groups.list[number];
                    let objects = [inst, other.members[0].inst].map(|it| body.objects[it]);
                    Some(number) == home
                        || !(new.is_store || other.is_store)
                        || objects[0].is_apart(objects[1])
                });
                if let Some(home) = home {
                    let group = &mut groups.list[home];
                    group.align = group.align.min(new.align);
                    group.members.extend(new.members);
                } else if is_wide {
                    open.drain(..open.len().saturating_sub(MOST_OPEN));
                    open.push(groups.list.len());
                    groups.list.push(new);
                } else {
                    continue;
                }
                groups.numbers.insert(inst, home.unwrap_or(groups.list.len() - 1));
            }
        }
        groups
    }

    pub fn of(&self, inst: Inst) -> Option<&Group> {
        self.numbers.get(&inst).map(|&number| &self.list[number])
    }
}

impl Group {
    /// The group of `inst` alone, if that is a plain access of something that fits in vectors.
    fn of(shapes: &Shapes<'_>, inst: Inst) -> Option<Self> {
        let (function, cx) = (&shapes.body.function, shapes.cx);
        let access = function.memory_access(cx, inst)?;
        (access.access.is_simple() && is_word(cx, access.ty)).then_some(())?;
        let (mut root, mut bytes) = (access.address, 0i64);
        for _ in 0..MOST_STEPS {
            let Some((base, more)) = constant_step(shapes, root) else { break };
            (root, bytes) = (base, bytes.wrapping_add(more));
        }
        let (is_store, size) =
            (matches!(function.op(inst), Op::Store(_)), cx.store_size(access.ty)?);
        let members = vec![Member { inst, address: access.address, root, bytes }];
        Some(Self {
            members,
            is_store,
            ty: access.ty,
            size: size as i64,
            align: access.align.at_offset(size),
        })
    }

    /// The member at which all are made.
    pub fn place(&self) -> Inst {
        self.members[if self.is_store { self.members.len() - 1 } else { 0 }].inst
    }

    /// The pattern of each member's address.
    pub fn patterns<'s>(&self, shapes: &'s Shapes<'_>) -> Option<Vec<&'s Pattern>> {
        self.members.iter().map(|member| shapes.pattern(member.address)).collect()
    }

    /// Whether `new`, which has one member, lies between the lanes of this group.
    fn takes(&self, shapes: &Shapes<'_>, new: &Self) -> bool {
        let (first, member) = (self.members[0], new.members[0]);
        let kind = |it: &Self, member: Member| {
            (it.is_store, it.size, it.ty == Type::PTR, shapes.body.objects[member.inst])
        };
        if kind(self, first) != kind(new, member) || self.members.len() >= WIDEST as usize {
            return false;
        }
        let is_near = |distance: i64, room: u64| {
            distance % self.size == 0
                && distance.unsigned_abs() < room.min((WIDEST * self.size) as u64)
        };
        match (self.patterns(shapes), shapes.pattern(member.address)) {
            (Some(patterns), Some(pattern)) => {
                let steps = pattern.offsets.windows(2).map(|it| it[0].abs_diff(it[1]));
                let stride = steps.filter(|&step| step > 0).min().unwrap_or(0);
                let distance = |other: &&Pattern| other.offsets[0].wrapping_sub(pattern.offsets[0]);
                pattern.base == patterns[0].base
                    && shapes.terms.relative(pattern) == shapes.terms.relative(patterns[0])
                    && patterns.iter().all(|other| is_near(distance(other), stride))
                    && (self.is_store || is_ready(shapes, member.address, first.inst))
            }
            (None, None) => {
                member.root == first.root
                    && self
                        .members
                        .iter()
                        .all(|it| is_near(it.bytes.wrapping_sub(member.bytes), u64::MAX))
            }
            _ => false,
        }
    }
}

/// The pointer that `address` is a constant number of bytes from, and that number.
fn constant_step(shapes: &Shapes<'_>, address: Value) -> Option<(Value, i64)> {
    let (function, cx, inst) = (&shapes.body.function, shapes.cx, address.as_inst()?);
    let (Op::GetElementPtr(ty), &[base, ref indices @ ..]) =
        (function.op(inst), function.operands(inst))
    else {
        return None;
    };
    let bytes = cx.gep_steps(ty, indices.iter().copied()).try_fold(0i64, |sum, step| {
        sum.checked_add(match step? {
            GepStep::Elements { index, size } => cx.as_int(index)?.to_i64()?.checked_mul(size)?,
            GepStep::Field(bytes) => bytes,
        })
    })?;
    Some((base, bytes))
}

/// Whether all that `value` needs is computed before `place`.
fn is_ready(shapes: &Shapes<'_>, value: Value, place: Inst) -> bool {
    let (function, mut seen) = (&shapes.body.function, HashSet::new());
    let mut pending: Vec<Inst> = value.as_inst().into_iter().collect();
    while let Some(inst) = pending.pop() {
        if shapes[inst].form == Form::Deferred {
            let operands = function.operands(inst).iter().filter_map(|it| it.as_inst());
            pending.extend(operands.filter(|&it| seen.insert(it)));
        } else if function.block_of(inst) == function.block_of(place)
            && !function.comes_before(inst, place)
        {
            return false;
        }
    }
    true
}
