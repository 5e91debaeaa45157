//! Generates loops whose induction variables, factors and bounds are near the limits of their types.

use passwright_core::{Flags, IntOp, IntPredicate, word};
use passwright_ir::{Block, CastOp, Context, Inst, Module, Type, Value};
use passwright_testgen::Dice;
use passwright_testgen::ssa::{Body, Feature, Recipe};

/// Loops with one or several entries and updates, nested or not, that compute and show expressions of
/// induction variables of 8 to 64 bits.
pub fn osr(dice: &mut Dice) -> Module {
    // Undefined behaviour anywhere spoils a run, so a function holds little but one nest.
    let plain = Recipe::default().size(1, 2).with(Feature::Floats, 0).with(Feature::Undef, 6);
    plain.statement(400, |body| nest(body, 0, Vec::new())).statement(25, counted).generate(dice)
}

/// A short loop whose test can be replaced, and whose expression has an offset that may be poison.
fn counted(body: &mut Body<'_>) {
    let (cx, ty, count) = (body.cx, Type::I32, body.dice.between(1..=9));
    let (start, factor) = (body.defined_value(ty), body.dice.pick(&[3, 12, -5]));
    let mut build = body.build();
    let offset = build.with(Flags::NSW).add(start, cx.int(ty, i32::MAX.into()));
    let (before, [header, exit]) = (build.block(), [(); 2].map(|()| build.function.add_block()));
    build.jump(header);
    let counter = build.switch_to(header).phi(ty, &[(cx.int(ty, 0).into(), before)]);
    let scaled = build.mul(counter, cx.int(ty, factor));
    let value = build.add(scaled, offset);
    body.switch_to(header);
    body.observe(value);
    let mut build = body.build();
    let next = build.with(Flags::NSW).add(counter, cx.int(ty, 1));
    let more = build.icmp(IntPredicate::Slt, next, cx.int(ty, count.into()));
    build.branch(more, header, exit);
    build.function.add_phi_input(counter, next, header);
    body.switch_to(exit);
}

const TYPES: [(u32, Type); 4] = [(5, Type::I8), (2, Type::I16), (2, Type::I32), (1, Type::I64)];

/// One loop that is being built.
struct Loop<'a, 'b> {
    body: &'a mut Body<'b>,
    cx: &'b Context,
    /// Values that this loop or one around it computed, and that dominate the current block.
    known: Vec<Value>,
    /// The flags that most operations get, so that whole expressions are exact.
    promise: Flags,
    /// Counts iterations, to end the loop and to vary conditions without using its other variable.
    fuel: Value,
}

fn nest(body: &mut Body<'_>, depth: u32, known: Vec<Value>) {
    let cx = body.cx;
    let promise =
        body.dice.pick(&[Flags::NSW, Flags::NUW, Flags::empty(), Flags::NSW | Flags::NUW]);
    let mut this = Loop { cx, known, promise, fuel: cx.int(Type::I16, 0).into(), body };
    let ty = if this.body.dice.chance(8) { Type::PTR } else { this.body.dice.weighted(&TYPES) };
    let [header, exit] = [(); 2].map(|()| this.new_block());
    let (start, other_start) = (this.start(ty), this.start(ty));

    let (before, second_entry) =
        (this.block(), this.body.dice.chance(12).then(|| this.new_block()));
    if let Some(second_entry) = second_entry {
        let condition = this.body.defined_value(Type::I1);
        this.body.build().branch(condition, header, second_entry);
    } else {
        this.body.build().jump(header);
    }
    let (no_fuel, outside) = (this.fuel, this.known.len());
    this.body.switch_to(header);
    let phi = this.body.build().phi(ty, &[(start, before)]);
    let fuel_phi = this.body.build().phi(Type::I16, &[(no_fuel, before)]);
    let mut current: Value = phi.into();
    this.fuel = fuel_phi.into();

    let (mut step, tests_first) = (this.step(ty), this.body.dice.chance(50));
    if tests_first {
        this.test(current, start, step, exit);
    }
    this.expressions(current);
    if let Some(second_entry) = second_entry {
        let last = this.block();
        this.body.build().jump(second_entry);
        this.body.switch_to(second_entry);
        current = this.body.build().phi(ty, &[(current, last), (other_start, before)]).into();
        this.fuel =
            this.body.build().phi(Type::I16, &[(this.fuel, last), (no_fuel, before)]).into();
        this.known.truncate(outside);
        step = this.step(ty);
    }
    if this.body.dice.chance(25) {
        current = this.sometimes(current, |this| {
            this.expressions(current);
            let step = this.step(ty);
            match this.body.dice.below(5) {
                0 | 1 => current,
                2 => this.start(ty),
                _ => this.update(current, step),
            }
        });
    }
    let has_inner = depth < 2 && this.body.dice.chance(25);
    if has_inner {
        let mut known = this.known.clone();
        known.extend([current].into_iter().filter(|_| ty != Type::PTR));
        nest(this.body, depth + 1, known);
    }
    let next = this.update(current, step);
    if this.body.dice.chance(25) {
        this.expressions(next);
    }
    if !tests_first && this.body.dice.chance(12) {
        // A test that some iterations skip.
        this.sometimes(next, |this| {
            this.test(next, start, step, exit);
            next
        });
    } else if !tests_first {
        let tested = this.body.dice.pick(&[next, next, current]);
        this.test(tested, start, step, exit);
    }

    let most = if depth > 0 || has_inner { 5 } else { this.body.dice.pick(&[20, 300, 70]) };
    let (latch, fuel) = (this.block(), this.fuel);
    let mut build = this.body.build();
    let fuel = build.add(fuel, cx.int(Type::I16, 1));
    let more = build.icmp(IntPredicate::Ult, fuel, cx.int(Type::I16, most));
    build.branch(more, header, exit);
    build.function.add_phi_input(phi, next, latch);
    build.function.add_phi_input(fuel_phi, fuel, latch);
    this.body.switch_to(exit);
    if second_entry.is_none() && this.body.dice.chance(10) {
        this.body.observe(phi);
    }
}

impl Loop<'_, '_> {
    fn block(&mut self) -> Block {
        self.body.build().block()
    }

    fn new_block(&mut self) -> Block {
        self.body.build().function.add_block()
    }

    fn type_of(&mut self, value: Value) -> Type {
        self.body.build().function.value_type(self.cx, value)
    }

    fn flags(&mut self) -> Flags {
        if self.body.dice.chance(15) {
            self.body.dice.pick(&[Flags::empty(), Flags::NSW, Flags::NUW])
        } else {
            self.promise
        }
    }

    /// A small number, or one that is near a limit or a power of two.
    fn number(&mut self, ty: Type) -> Value {
        let width = self.cx.int_width(ty).expect("a number has a width");
        let power = 1i64 << self.body.dice.below(width as usize);
        let near = self.body.dice.weighted(&[(5, 0), (2, 1 << (width - 1)), (2, power)]);
        let small = self.body.dice.pick(&[3, 0, 1, 2, -1, -2, -3, 5, -7, 12]);
        self.cx.int(ty, i64::wrapping_add(near, small)).into()
    }

    /// Mostly a value that the loop doesn't change, which may be computed inside it.
    fn operand(&mut self, ty: Type) -> Value {
        let known: Vec<Value> =
            self.known.clone().into_iter().filter(|&value| self.type_of(value) == ty).collect();
        match self.body.dice.below(12) {
            5 | 6 => self.body.defined_value(ty),
            7 => self.body.value(ty),
            8 | 9 if !known.is_empty() => self.body.dice.pick(&known),
            10 => {
                let op = self.body.dice.weighted(&[
                    (3, IntOp::Add),
                    (3, IntOp::Mul),
                    (3, IntOp::And),
                    (1, IntOp::UDiv),
                    (1, IntOp::SRem),
                ]);
                let (left, right) = (self.body.defined_value(ty), self.operand(ty));
                let flags = self.flags() & passwright_ir::Op::Int(op).allowed_flags();
                self.body.build().with(flags).int_op(op, left, right).into()
            }
            11 if self.body.dice.chance(30) => {
                let value = self.body.value(ty);
                let frozen = self.body.build().freeze(value);
                self.body.observe(frozen);
                frozen.into()
            }
            _ => self.number(ty),
        }
    }

    fn start(&mut self, ty: Type) -> Value {
        if ty == Type::PTR { self.body.buffer() } else { self.operand(ty) }
    }

    fn step(&mut self, ty: Type) -> (IntOp, Value) {
        let ty = if ty == Type::PTR { Type::I32 } else { ty };
        let small = self.body.dice.weighted(&[(6, 1), (2, -1), (1, 2), (1, 3), (1, -4), (3, 0)]);
        let amount = if small == 0 { self.operand(ty) } else { self.cx.int(ty, small).into() };
        (self.body.dice.weighted(&[(3, IntOp::Add), (1, IntOp::Sub)]), amount)
    }

    fn update(&mut self, from: Value, (op, amount): (IntOp, Value)) -> Value {
        if self.type_of(from) == Type::PTR {
            return self.address(from, amount).into();
        }
        let flags = self.flags();
        self.body.build().with(flags).int_op(op, from, amount).into()
    }

    fn address(&mut self, base: Value, index: Value) -> Inst {
        let element = self.body.dice.pick(&[Type::I8, Type::I32, self.cx.array_type(Type::I16, 3)]);
        let flags = if self.body.dice.chance(25) { Flags::INBOUNDS } else { Flags::empty() };
        self.body.build().with(flags).gep(element, base, &[index])
    }

    /// Leaves for `exit` on a comparison of `tested` that mostly fits the direction of `step`.
    fn test(&mut self, tested: Value, start: Value, (op, amount): (IntOp, Value), exit: Block) {
        use IntPredicate::*;
        let (cx, ty) = (self.cx, self.type_of(tested));
        let Some(width) = cx.int_width(ty) else { return };
        let goes_down =
            cx.as_int(amount).is_some_and(|amount| amount.is_negative()) != (op == IntOp::Sub);
        let mut predicate = self.body.dice.pick(&[Slt, Ult, Ne, Sle, Ule]);
        if goes_down != self.body.dice.chance(8) {
            predicate = predicate.swapped();
        }
        let bound = match cx.as_int(start).and_then(|start| start.to_u64()) {
            Some(start) if self.body.dice.chance(50) => {
                let distance = self.body.dice.pick(&[4, 0, 1, 9, 15, 16, 17, 31, 32, 33, 64, 65]);
                cx.int(
                    ty,
                    word::signed(width, start).wrapping_add(if goes_down {
                        -distance
                    } else {
                        distance
                    }),
                )
                .into()
            }
            _ => self.operand(ty),
        };
        let (mut operands, mut targets) = ([tested, bound], [self.new_block(), exit]);
        let stay = targets[0];
        if self.body.dice.chance(25) {
            (predicate, operands) = (predicate.swapped(), [bound, tested]);
        }
        if self.body.dice.chance(25) {
            (predicate, targets) = (predicate.inverse(), [exit, stay]);
        }
        let compare = self.body.build().icmp(predicate, operands[0], operands[1]);
        self.body.build().branch(compare, targets[0], targets[1]);
        self.body.switch_to(stay);
    }

    /// Runs `then` in some iterations. The result is what it returns there, and `otherwise` in others.
    fn sometimes(&mut self, otherwise: Value, then: impl FnOnce(&mut Self) -> Value) -> Value {
        let (head, arm, join, outside) =
            (self.block(), self.new_block(), self.new_block(), self.known.len());
        let (cx, fuel, mask) = (self.cx, self.fuel, self.body.dice.pick(&[1, 2, 6, 0]));
        let mut build = self.body.build();
        let bits = build.int_op(IntOp::And, fuel, cx.int(Type::I16, mask));
        let taken = build.icmp(IntPredicate::Ne, bits, cx.int(Type::I16, 0));
        build.branch(taken, arm, join);
        self.body.switch_to(arm);
        let (value, last) = (then(self), self.block());
        self.body.build().jump(join);
        self.body.switch_to(join);
        self.known.truncate(outside);
        let ty = self.type_of(value);
        if value == otherwise {
            value
        } else {
            self.body.build().phi(ty, &[(otherwise, head), (value, last)]).into()
        }
    }

    /// Shows a few chains of operations on `member`.
    fn expressions(&mut self, member: Value) {
        for _ in 0..self.body.dice.pick(&[1, 1, 2, 0, 3]) {
            let mut value = member;
            for _ in 0..self.body.dice.between(1..=4) {
                value = self.operation(value).into();
                self.known.push(value);
            }
            self.body.observe(value);
        }
    }

    fn operation(&mut self, value: Value) -> Inst {
        let (ty, flags) = (self.type_of(value), self.flags());
        let Some(width) = self.cx.int_width(ty) else {
            let index_type = self.body.dice.weighted(&TYPES);
            let index = self.operand(index_type);
            return self.address(value, index);
        };
        let other = self.body.dice.weighted(&TYPES);
        match self.body.dice.below(12) {
            7 | 8 if self.cx.int_width(other) > Some(width) => {
                let signed = (CastOp::SExt, Flags::empty());
                let (op, flags) = self.body.dice.pick(&[
                    signed,
                    signed,
                    (CastOp::ZExt, Flags::empty()),
                    (CastOp::ZExt, Flags::NNEG),
                ]);
                self.body.build().with(flags).cast(op, value, other)
            }
            7 if other != ty => self.body.build().with(flags).cast(CastOp::Trunc, value, other),
            9 => {
                let base = if self.body.dice.chance(15) {
                    self.body.value(Type::PTR)
                } else {
                    self.body.buffer()
                };
                self.address(base, value)
            }
            10 => {
                let amount = self.cx.int(ty, self.body.dice.below(width as usize + 1) as i64);
                self.body.build().with(flags).shl(value, amount)
            }
            11 => {
                let (operand, flags) =
                    (self.operand(ty), self.body.dice.pick(&[Flags::DISJOINT, Flags::empty()]));
                self.body.build().with(flags).int_op(IntOp::Or, value, operand)
            }
            _ => {
                let op =
                    self.body.dice.weighted(&[(4, IntOp::Mul), (2, IntOp::Add), (1, IntOp::Sub)]);
                let operand = self.operand(ty);
                let (left, right) = self.body.dice.pick(&[(value, operand), (operand, value)]);
                self.body.build().with(flags).int_op(op, left, right)
            }
        }
    }
}
