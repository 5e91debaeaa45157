//! Carries values from one piece to another.
//!
//! A uniform value stays as it is, since the last work-item leaves it for all. A cheap function of
//! the ids is computed again. Any other value is stored in an array with an element for each
//! work-item. Computing again is sound because, in SSA form, no operand can have changed between
//! the last run of an instruction and a use of it.

use cranelift_entity::SecondaryMap;
use hashbrown::HashMap;
use passwright_core::Flags;
use passwright_flow::Dominators;
use passwright_ir::edit::terminator;
use passwright_ir::{
    Block, Builder, CastOp, Context, Function, InsertPoint, Inst, Op, Type, Value,
};

use super::frame::{Area, Copies};
use super::pieces::Pieces;
use super::{Group, Id};
use crate::Uniformity;

/// The most operations that are repeated for one use.
const CHEAP: u8 = 24;

/// How a value gets to a use that it can't reach directly.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Kind {
    /// It is the same for all work-items, so it reaches every use.
    #[default]
    Once,
    /// By this many operations.
    Recomputed(u8),
    Stored,
    /// It is the address of a slot in which each work-item starts one such type after the last.
    Slot(Type),
}

pub(super) type Kinds = SecondaryMap<Inst, Kind>;

/// Gives each value its kind, and moves what needs no work-item in front of its piece.
pub(super) fn classify(
    function: &mut Function,
    cx: &Context,
    pieces: &Pieces,
    uniformity: &Uniformity,
    slots: &[(Inst, Type)],
) -> Kinds {
    let mut kinds = Kinds::new();
    slots.iter().for_each(|&(slot, ty)| kinds[slot] = Kind::Slot(ty));
    for block in function.dominators().reverse_postorder().to_vec() {
        let Some(piece) = pieces.holding(block) else {
            for phi in function.phis(block).filter(|&phi| !uniformity.is_uniform(phi)) {
                kinds[phi] = Kind::Stored;
            }
            continue;
        };
        let runs_for_all = uniformity.is_convergent(block) && piece.barriers.is_empty();
        for inst in function.insts(block).collect::<Vec<_>>() {
            let mut operands = function.operands(inst).iter().filter_map(|it| it.as_inst());
            let is_ready = |operand| {
                kinds[operand] == Kind::Once
                    && pieces.number(function.block_of(operand)) != pieces.number(block)
            };
            if function.is_speculatable(cx, inst) && operands.all(is_ready) {
                drop(operands);
                function.move_inst(inst, InsertPoint::Before(terminator(function, piece.head)));
            } else if !(runs_for_all && uniformity.is_uniform(inst)) {
                kinds[inst] =
                    cost(function, cx, &kinds, inst).map_or(Kind::Stored, Kind::Recomputed);
            }
        }
    }
    kinds
}

fn cost(function: &Function, cx: &Context, kinds: &Kinds, inst: Inst) -> Option<u8> {
    if Id::of(function, cx, inst).is_some() {
        return Some(0);
    }
    // A `freeze`, or the bits of a NaN, may come out otherwise the second time.
    let is_exact =
        |value: Value| cx.float_format(cx.scalar_type(function.value_type(cx, value))).is_none();
    let mut values = function.operands(inst).iter().copied().chain([inst.into()]);
    // A division has been made with these operands before, so it can't trap. By a uniform divisor, it
    // is made once for a vector.
    let is_shared = |value: Value| value.as_inst().is_none_or(|it| kinds[it] == Kind::Once);
    let divides = matches!(function.op(inst), Op::Int(op) if op.can_trap());
    if !(function.is_speculatable(cx, inst) || divides && is_shared(function.operand(inst, 1)))
        || function.op(inst) == Op::Freeze
        || !values.all(is_exact)
    {
        return None;
    }
    let own = if divides { 4 } else { 1 };
    let mut operands = function.operands(inst).iter().filter_map(|operand| operand.as_inst());
    operands.try_fold(own, |sum, operand| {
        let more = match kinds[operand] {
            Kind::Once => 0,
            Kind::Recomputed(cost) => cost,
            Kind::Slot(_) => 1,
            Kind::Stored => return None,
        };
        Some(sum + more).filter(|&sum| sum <= CHEAP)
    })
}

/// Gives each use a value that it can reach. Outside the pieces, that is the first work-item's.
pub(super) struct Router<'a, 'r> {
    group: &'a mut Group<'r>,
    cx: &'a Context,
    pieces: &'a Pieces,
    kinds: Kinds,
    dominators: Dominators<Block>,
    arrays: HashMap<Inst, Inst>,
    /// What stands for a value in a block, and the reverse.
    made: HashMap<(Inst, Block), Value>,
    originals: HashMap<Value, Value>,
}

impl<'a, 'r> Router<'a, 'r> {
    pub fn new(
        group: &'a mut Group<'r>,
        cx: &'a Context,
        pieces: &'a Pieces,
        kinds: Kinds,
    ) -> Self {
        let dominators = group.function.dominators().clone();
        let (arrays, made, originals) = Default::default();
        Self { group, cx, pieces, kinds, dominators, arrays, made, originals }
    }

    pub fn route_all(&mut self) {
        let function = &self.group.function;
        let (phis, others): (Vec<_>, Vec<_>) =
            function.all_insts().partition(|&it| function.op(it) == Op::Phi);
        for user in others {
            for index in 0..self.group.function.operands(user).len() {
                let old = self.group.function.operand(user, index);
                let new = self.before(old, user);
                if new != old {
                    self.group.function.set_operand(user, index, new);
                }
            }
        }
        // A piece reads all that it passes to the phis after it before it overwrites any of them.
        let (mut copies, mut gone) = (Vec::new(), Vec::new());
        for phi in phis {
            let function = &self.group.function;
            let is_array = self.kinds[phi] == Kind::Stored
                && self.pieces.number(function.block_of(phi)).is_none();
            for (number, (value, from)) in function.phi_inputs(phi).enumerate().collect::<Vec<_>>()
            {
                if !is_array {
                    let value = self.at_end(value, from);
                    self.group.function.set_operand(phi, 2 * number, value);
                } else if value != phi.into() && !self.cx.is_undef_or_poison(value) {
                    let exit = self.pieces.list[self.pieces.beside(from)].exit;
                    copies.push((phi, self.at_end(value, exit), exit));
                }
            }
            gone.extend(is_array.then_some(phi));
        }
        for (phi, value, exit) in copies {
            if let Some(&array) = self.arrays.get(&phi) {
                self.store(
                    value,
                    array,
                    InsertPoint::Before(terminator(&self.group.function, exit)),
                );
            }
        }
        gone.into_iter().for_each(|phi| self.group.function.truncate_operands(phi, 0));
    }

    pub fn at_end(&mut self, value: Value, block: Block) -> Value {
        self.before(value, terminator(&self.group.function, block))
    }

    /// `value` for use by `user`. Users in one block must be asked about in their order.
    fn before(&mut self, value: Value, user: Inst) -> Value {
        let Some(inst) = value.as_inst().filter(|&inst| self.kinds[inst] != Kind::Once) else {
            return value;
        };
        let function = &self.group.function;
        let (home, block) = (function.block_of(inst), function.block_of(user));
        let is_near =
            self.pieces.number(home).is_some_and(|it| Some(it) == self.pieces.number(block));
        if is_near && self.dominators.dominates(home, block) {
            return value;
        }
        if let Some(&made) = self.made.get(&(inst, block)) {
            return made;
        }
        let (at, data) = (InsertPoint::Before(user), *function.inst(inst));
        let made = match self.kinds[inst] {
            Kind::Slot(ty) => self.element(ty, inst, at).into(),
            Kind::Stored => {
                let array = self.array(inst);
                self.load(data.ty, array, at)
            }
            _ => {
                // These may have been routed already, for their own block.
                let original = |operand| *self.originals.get(operand).unwrap_or(operand);
                let mut operands: Vec<_> = function.operands(inst).iter().map(original).collect();
                operands.iter_mut().for_each(|operand| *operand = self.before(*operand, user));
                self.group.function.insert(at, data, &operands).into()
            }
        };
        self.made.insert((inst, block), made);
        self.originals.insert(made, value);
        made
    }

    /// The array of `inst`, which is filled where that is computed.
    fn array(&mut self, inst: Inst) -> Inst {
        if let Some(&array) = self.arrays.get(&inst) {
            return array;
        }
        let function = &self.group.function;
        let (block, name) = (function.block_of(inst), function.name(inst).to_vec());
        let array = self.group.add_array(self.cx, in_memory(function.inst(inst).ty));
        if !name.is_empty() {
            self.group.function.set_name(array, [&name[..], b".all"].concat());
        }
        self.arrays.insert(inst, array);
        if self.pieces.number(block).is_some() {
            let function = &self.group.function;
            let at = match function.op(inst) {
                Op::Phi => {
                    InsertPoint::Before(function.first_non_phi(block).expect("a block has an end"))
                }
                _ => InsertPoint::After(inst),
            };
            self.store(inst.into(), array, at);
        }
        array
    }

    fn element(&mut self, ty: Type, array: Inst, at: InsertPoint) -> Inst {
        let mut build = Builder::new(&mut self.group.function, self.cx, at);
        element(&mut build, self.group.runtime, ty, array)
    }

    fn load(&mut self, ty: Type, array: Inst, at: InsertPoint) -> Value {
        let address = self.element(in_memory(ty), array, at);
        let mut build =
            Builder::new(&mut self.group.function, self.cx, InsertPoint::After(address));
        let value = build.load(in_memory(ty), address);
        if ty == in_memory(ty) { value } else { build.cast(CastOp::Trunc, value, ty) }.into()
    }

    fn store(&mut self, value: Value, array: Inst, at: InsertPoint) {
        let ty = self.group.function.value_type(self.cx, value);
        let address = self.element(in_memory(ty), array, at);
        let mut build =
            Builder::new(&mut self.group.function, self.cx, InsertPoint::After(address));
        let value = if ty == in_memory(ty) {
            value
        } else {
            build.cast(CastOp::ZExt, value, Type::I8).into()
        };
        build.store(value, address);
    }
}

/// The address of the running work-item's element of `array`.
pub(super) fn element(
    build: &mut Builder<'_>,
    runtime: &super::Runtime,
    ty: Type,
    array: Inst,
) -> Inst {
    let id = Id::Linear.get(build, runtime);
    build.with(Flags::INBOUNDS | Flags::NUW).gep(ty, array, &[id])
}

/// A vectoriser can't load or store bits.
fn in_memory(ty: Type) -> Type {
    if ty == Type::I1 { Type::I8 } else { ty }
}

impl Group<'_> {
    /// Adds memory with one `ty` for each work-item.
    pub(super) fn add_array(&mut self, cx: &Context, ty: Type) -> Inst {
        self.add_area(cx, ty, Copies::PerItem)
    }

    pub(super) fn add_area(&mut self, cx: &Context, ty: Type, copies: Copies) -> Inst {
        let at = InsertPoint::Start(self.function.entry());
        let slot = Builder::new(&mut self.function, cx, at).alloca(ty);
        self.areas.push(Area::new(cx, slot, ty, None, copies));
        slot
    }
}

/// Erases the phis that became arrays, and what has no effect and no use in the pieces.
pub(super) fn erase_unused(function: &mut Function, cx: &Context, pieces: &Pieces) {
    let mut pending: Vec<Inst> = function.all_insts().collect();
    while let Some(inst) = pending.pop() {
        if !function.is_erased(inst)
            && !function.is_used(inst)
            && (function.op(inst) == Op::Phi || pieces.number(function.block_of(inst)).is_some())
            && !function.has_side_effects(cx, inst)
        {
            pending.extend(function.operands(inst).iter().filter_map(|operand| operand.as_inst()));
            function.erase(inst);
        }
    }
}
