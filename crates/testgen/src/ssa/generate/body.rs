//! The function that is being generated, and the values that a statement may use.

use passwright_core::Flags;
use passwright_ir::{
    Align, Block, Builder, Constant, Context, Function, InsertPoint, Inst, Op, Type, Value,
};

use super::constants::constant;
use super::recipe::Feature;
use super::surroundings::Surroundings;
use crate::Dice;

/// The place in a generated function where a statement goes.
pub struct Body<'a> {
    /// The source of the statement's choices.
    pub dice: &'a mut Dice,
    /// The tables of the module.
    pub cx: &'a Context,
    pub(super) function: &'a mut Function,
    pub(super) around: &'a Surroundings,
    pub(super) block: Block,
    /// The values that dominate this place, oldest first.
    pub(super) scope: Vec<Entry>,
    /// Whether what the statement has built so far may be `undef` or poison.
    pub(super) suspect: bool,
    pub(super) buffers: Vec<Value>,
    /// The allocas that have lifetime markers.
    pub(super) marked: Vec<Pointer>,
}

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub value: Value,
    pub ty: Type,
    pub suspect: bool,
    /// What may be accessed through the value, if it is known to point at something.
    pub pointee: Option<Pointee>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Pointee {
    pub ty: Type,
    pub align: Align,
    pub writable: bool,
}

pub(super) type Pointer = (Value, Pointee);

/// How often, in 100, a value that may be poison goes where poison is undefined behaviour.
const RISK: u32 = 10;

impl<'a> Body<'a> {
    /// A builder at the end of the current block.
    pub fn build(&mut self) -> Builder<'_> {
        Builder::new(self.function, self.cx, InsertPoint::End(self.block))
    }

    /// Goes on at the end of `block`. A statement may add blocks of its own. It must leave off in
    /// one without a terminator, which every value that it [defines](Self::define) dominates.
    pub fn switch_to(&mut self, block: Block) {
        self.block = block;
    }

    /// A constant of `ty` or an earlier value, most often a recent one. It may be poison.
    pub fn value(&mut self, ty: Type) -> Value {
        self.operand(ty, true)
    }

    /// Like [`Body::value`], but seldom `undef` or poison: for a condition, an index or a divisor.
    pub fn defined_value(&mut self, ty: Type) -> Value {
        let risky = self.dice.chance(RISK);
        self.operand(ty, risky)
    }

    /// A constant of `ty` that is neither `undef` nor poison, often small or at a limit.
    pub fn constant(&mut self, ty: Type) -> Constant {
        constant(self.cx, self.dice, ty, 0)
    }

    /// One of the two pointer parameters, which may be the same. Each points at
    /// [`Recipe::buffer_bytes`](super::Recipe::buffer_bytes) writable bytes, aligned to 16.
    pub fn buffer(&mut self) -> Value {
        self.dice.pick(&self.buffers)
    }

    /// Lets later statements use `value`.
    pub fn define(&mut self, value: impl Into<Value>) {
        self.define_entry(value.into(), None);
    }

    /// Passes `value` to a call that the checker sees, so that it isn't dead.
    pub fn observe(&mut self, value: impl Into<Value>) {
        let see = self.around.see;
        self.build().call(see, &[value.into()]);
    }

    pub(super) fn define_entry(&mut self, value: Value, pointee: Option<Pointee>) {
        let ty = self.function.value_type(self.cx, value);
        self.scope.push(Entry { value, ty, suspect: self.suspect, pointee });
    }

    pub(super) fn has(&mut self, feature: Feature) -> bool {
        self.dice.chance(self.around.weights[feature].min(95))
    }

    pub(super) fn any_type(&mut self) -> Type {
        self.dice.weighted(&self.around.types)
    }

    pub(super) fn integer_type(&mut self) -> Type {
        self.dice.pick(&self.around.integers)
    }

    pub(super) fn int(&self, ty: Type, value: i64) -> Value {
        self.cx.int(ty, value).into()
    }

    pub(super) fn operand(&mut self, ty: Type, may_be_suspect: bool) -> Value {
        if !self.has(Feature::Constants)
            && let Some(entry) = self.recent(|at| at.ty == ty && (may_be_suspect || !at.suspect))
        {
            self.suspect |= entry.suspect;
            return entry.value;
        }
        let undef = may_be_suspect && self.has(Feature::Undef);
        self.suspect |= undef;
        let share = if self.cx.member_count(ty).is_some() { 40 } else { 100 };
        constant(self.cx, self.dice, ty, if undef { share } else { 0 }).into()
    }

    /// An entry that is `wanted`, most often one of the latest.
    pub(super) fn recent(&mut self, wanted: impl Fn(&Entry) -> bool) -> Option<Entry> {
        let mut entries = self.scope.iter().rev().filter(|entry| wanted(entry));
        let count = entries.clone().count();
        let reach = if self.dice.chance(50) { count } else { count.min(2) };
        entries.nth(self.dice.below(reach)).copied()
    }

    /// Sometimes gives `inst` some of the flags that it can carry.
    pub(super) fn add_flags(&mut self, inst: Inst) {
        if !self.has(Feature::Flags) {
            return;
        }
        let data = self.function.inst(inst);
        // The other fast-math flags allow results that no interpreter can list.
        let mut allowed = data.op.allowed_flags() - Flags::FAST;
        let is_float = self.cx.float_format(self.cx.scalar_type(data.ty)).is_some();
        if is_float || matches!(data.op, Op::FCmp(_)) {
            allowed |= data.op.allowed_flags() & (Flags::NNAN | Flags::NINF | Flags::NSZ);
        }
        let flags: Flags = allowed.iter().filter(|_| self.dice.chance(60)).collect();
        self.suspect |= !flags.is_empty();
        self.function.edit_inst(inst, |data| data.flags = flags);
    }

    /// Builds one instruction, perhaps with flags, for later statements to use.
    pub(super) fn emit(&mut self, make: impl FnOnce(&mut Builder<'_>) -> Inst) -> Value {
        let inst = make(&mut self.build());
        self.add_flags(inst);
        self.define(inst);
        inst.into()
    }

    pub(super) fn statement(&mut self) {
        self.suspect = false;
        self.dice.weighted(&self.around.statements)(self);
    }
}
