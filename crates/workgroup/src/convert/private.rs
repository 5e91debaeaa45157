//! Gives work-items their own copies of the stack slots that are left.
//!
//! A slot that only one piece uses has a copy for each lane, and any other has one for each
//! work-item. If all accesses of a slot have one size, the copies are interleaved, so that `a[k]` of
//! neighbouring work-items is one vector:
//!
//! ```text
//! a[0] of items 0, 1, 2 ... | a[1] of items 0, 1, 2 ... | ...
//! ```

use cranelift_entity::EntitySet;
use hashbrown::HashSet;
use passwright_core::IntPredicate;
use passwright_flow::Cycles;
use passwright_ir::edit::{reopen, split_before, terminator};
use passwright_ir::{
    Align, Builder, CastOp, Context, Function, GepStep, InsertPoint, Inst, Intrinsic, Op, Type,
    Value,
};

use super::frame::{Area, Copies};
use super::pieces::Pieces;
use super::prepare::Form;
use super::{Group, Id, fresh};

/// The most bytes that are accessed at once in a slot whose copies are interleaved.
const LARGEST_GRAIN: u64 = 16;

/// Where the slots went.
#[derive(Default)]
pub(super) struct Slots {
    /// The number of each area that has a copy for each lane, with that of its piece.
    pub in_lanes: Vec<(usize, usize)>,
    /// The accesses of those. Work-items use them in turn, so they can't run in parallel.
    pub shared: EntitySet<Inst>,
    /// Each slot with a copy for each work-item, and the type that lies between two work-items' starts.
    pub in_group: Vec<(Inst, Type)>,
    /// The bytes of each of those, which are computed at the start of a group.
    sizes: Vec<Inst>,
}

impl Slots {
    /// Starts each group with nothing in its slots. Their addresses must have been routed.
    pub fn forget(&self, function: &mut Function, cx: &Context) {
        for (&(slot, _), &bytes) in self.in_group.iter().zip(&self.sizes) {
            fresh::forget(
                &mut Builder::new(function, cx, InsertPoint::After(bytes)),
                slot,
                bytes.into(),
            );
        }
    }
}

/// Makes an area of each slot.
pub(super) fn place_slots(
    group: &mut Group<'_>,
    cx: &Context,
    form: &Form,
    pieces: &Pieces,
) -> Slots {
    let (function, mut slots) = (&mut group.function, Slots::default());
    let cycles = Cycles::new(&*function);
    for slot in function.insts(function.entry()).collect::<Vec<_>>() {
        let Op::Alloca(alloca) = function.op(slot) else { continue };
        let users = users(function, cx, slot);
        // Nothing in it outlives a work-item's turn if one piece has it, and that runs once.
        let home = users.as_ref().and_then(|users| {
            let mut homes = users.iter().map(|&user| pieces.number(function.block_of(user)));
            let home = homes.next()??;
            let piece = &pieces.list[home];
            (piece.barriers.is_empty()
                && cycles.depth(piece.head) == 0
                && homes.all(|it| it == Some(home)))
            .then_some(home)
        });
        if !function.is_used(slot) {
            function.erase(slot);
            continue;
        }
        let area = Area::new(
            cx,
            slot,
            alloca.ty,
            alloca.align,
            if home.is_some() { Copies::One } else { Copies::PerItem },
        );
        let users = users.unwrap_or_default();
        let grain = grain(function, cx, slot, &users)
            .filter(|_| !users.iter().any(|&it| is_fill(function, cx, it)));
        let step = grain.map_or(area.ty, |bytes| cx.array_type(Type::I8, bytes));
        let (uses, mut count) = (function.uses(slot).collect::<Vec<_>>(), form.items);
        let start = home.map_or(function.entry(), |home| pieces.list[home].blocks[0]);
        let mut build =
            Builder::new(function, cx, InsertPoint::Before(terminator(function, start)));
        if home.is_some() {
            count = Id::Lanes.get(&mut build, group.runtime);
        }
        let bytes = build.mul(count, cx.int(Type::I64, area.bytes as i64));
        if let Some(home) = home {
            slots.shared.insert(fresh::forget(&mut build, slot, bytes.into()));
            let lane = Id::Lane.get(&mut build, group.runtime);
            let own = build.gep(step, slot, &[lane]);
            uses.into_iter().for_each(|used| function.set_operand(used.user, used.index, own));
            slots.in_lanes.push((group.areas.len(), home));
            slots.shared.extend(users.iter().copied());
        } else {
            slots.in_group.push((slot, step));
            slots.sizes.push(bytes);
        }
        users
            .into_iter()
            .filter(|_| grain.is_some())
            .for_each(|user| stretch(function, cx, user, count));
        group.areas.push(area);
    }
    slots
}

/// The instructions that use the address of `slot`, unless it goes where they can't be followed.
fn users(function: &Function, cx: &Context, slot: Inst) -> Option<Vec<Inst>> {
    let (mut pending, mut seen, mut users) = (vec![slot], HashSet::new(), Vec::new());
    while let Some(pointer) = pending.pop() {
        for used in function.uses(pointer) {
            let is_new = seen.insert(used.user);
            match function.op(used.user) {
                Op::GetElementPtr(_) | Op::Phi | Op::Select => {
                    pending.extend(is_new.then_some(used.user))
                }
                Op::Load(_) | Op::ICmp(_) => {}
                Op::Store(_) if used.index == 1 => {}
                _ => match function.intrinsic(cx, used.user)? {
                    Intrinsic::Memcpy | Intrinsic::Memmove | Intrinsic::Memset => {}
                    _ => return None,
                },
            }
            users.extend(is_new.then_some(used.user));
        }
    }
    Some(users)
}

fn is_fill(function: &Function, cx: &Context, inst: Inst) -> bool {
    function.intrinsic(cx, inst) == Some(Intrinsic::Memset)
}

/// The size of each access of `slot`, if they are alike and aligned, and fills cover whole ones.
fn grain(function: &Function, cx: &Context, slot: Inst, users: &[Inst]) -> Option<u64> {
    let accesses = || users.iter().filter_map(|&user| function.memory_access(cx, user));
    let grain = cx
        .store_size(accesses().next()?.ty)
        .filter(|it| it.is_power_of_two() && *it <= LARGEST_GRAIN)?;
    let Op::Alloca(alloca) = function.op(slot) else { return None };
    let own: HashSet<Value> = users.iter().chain([&slot]).map(|&it| it.into()).collect();
    let is_understood = |&user: &Inst| match (function.op(user), function.operands(user)) {
        (Op::Load(_) | Op::Store(_), _) => true,
        (Op::GetElementPtr(ty), [_, indices @ ..]) => {
            function.inst(user).ty == Type::PTR
                && cx.gep_steps(ty, indices.iter().copied()).all(|it| it.is_some())
        }
        (Op::Phi, _) => function.phi_inputs(user).all(|input| own.contains(&input.0)),
        (Op::Select, [_, pointers @ ..]) | (Op::ICmp(_), pointers) => {
            pointers.iter().all(|it| own.contains(it))
        }
        (_, &[_, to, _, bytes, ..]) if is_fill(function, cx, user) => {
            to == slot.into()
                && cx
                    .as_int(bytes)
                    .and_then(|it| it.to_u64())
                    .is_some_and(|it| it > 0 && it % grain == 0)
        }
        _ => false,
    };
    let is_aligned = |align: Option<Align>| align >= Align::new(grain);
    let is_alike =
        accesses().all(|it| cx.store_size(it.ty) == Some(grain) && is_aligned(Some(it.align)));
    (is_alike && is_aligned(alloca.align) && users.iter().all(is_understood)).then_some(grain)
}

/// Multiplies the offset of `user`, if it adds one, by the `count` of interleaved copies.
fn stretch(function: &mut Function, cx: &Context, user: Inst, count: Value) {
    if let Some(access) = function.memory_access(cx, user) {
        let align = cx.store_size(access.ty).and_then(Align::new);
        function.edit_inst(user, |data| {
            if let Op::Load(access) | Op::Store(access) = &mut data.op {
                access.align = align;
            }
        });
    }
    let Op::GetElementPtr(ty) = function.op(user) else { return };
    let (operands, mut build) =
        (function.operands(user).to_vec(), Builder::new(function, cx, InsertPoint::Before(user)));
    let mut pointer = operands[0];
    for step in cx.gep_steps(ty, operands[1..].iter().copied()).flatten() {
        let (mut index, size) = match step {
            GepStep::Elements { index, size } => (index, size),
            GepStep::Field(bytes) => (cx.int(Type::I64, 1).into(), bytes),
        };
        match cx.int_width(build.function.value_type(cx, index)) {
            _ if size == 0 || cx.is_zero(index) => continue,
            Some(64) | None => {}
            Some(..=63) => index = build.cast(CastOp::SExt, index, Type::I64).into(),
            Some(_) => index = build.cast(CastOp::Trunc, index, Type::I64).into(),
        }
        let stretched = build.mul(index, count);
        pointer =
            build.gep(cx.array_type(Type::I8, size as u64), pointer, &[stretched.into()]).into();
    }
    function.replace_inst(user, pointer);
}

/// Makes a loop of stores of each `memset` that would keep a slot's copies from being interleaved.
pub(super) fn expand_fills(function: &mut Function, cx: &Context) {
    for slot in function.insts(function.entry()).collect::<Vec<_>>() {
        let users =
            matches!(function.op(slot), Op::Alloca(_)).then(|| users(function, cx, slot)).flatten();
        let Some((grain, users)) =
            users.and_then(|users| Some((grain(function, cx, slot, &users)?, users)))
        else {
            continue;
        };
        for fill in users.into_iter().filter(|&it| is_fill(function, cx, it)).collect::<Vec<_>>() {
            let (before, byte, bytes) =
                (function.block_of(fill), function.operand(fill, 2), function.operand(fill, 3));
            let turn = split_before(function, cx, fill);
            let after = split_before(function, cx, fill);
            let (mut build, word) = (reopen(function, cx, turn), cx.int_type(8 * grain as u32));
            let index = build.function.value_type(cx, bytes);
            let offset = build.phi(index, &[(cx.zero(index).into(), before)]);
            let value: Value = match () {
                () if cx.is_undef_or_poison(byte) => cx.undef(word).into(),
                () if grain == 1 => byte,
                () => {
                    let wide = build.cast(CastOp::ZExt, byte, word);
                    build
                        .mul(
                            wide,
                            cx.int_constant(passwright_core::Int::from_le_bytes(
                                8 * grain as u32,
                                &vec![1; grain as usize],
                            )),
                        )
                        .into()
                }
            };
            let address = build.gep(Type::I8, slot, &[offset.into()]);
            build.store_aligned(value, address, Align::new(grain).expect("it is a power of two"));
            let next = build.add(offset, cx.int(index, grain as i64));
            let is_more = build.icmp(IntPredicate::Ult, next, bytes);
            build.branch(is_more, turn, after);
            function.add_phi_input(offset, next, turn);
            function.erase(fill);
        }
    }
}
