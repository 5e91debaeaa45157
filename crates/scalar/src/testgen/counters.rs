//! Generators for the passes that look at how a loop counts.

use passwright_core::{Flags, IntOp, IntPredicate};
use passwright_ir::{Access, Align, Block, CastOp, Inst, Module, Op, Type, Value};
use passwright_testgen::Dice;
use passwright_testgen::ssa::Feature::*;
use passwright_testgen::ssa::{Body, Recipe};

use super::memory::{at, object};

fn recipe() -> Recipe {
    Recipe::default().size(3, 2).with(DebugInfo, 25)
}

/// Narrow counters near the places where they wrap around, with right, wrong and missing guards.
pub fn indvars(dice: &mut Dice) -> Module {
    recipe().statement(200, narrow_loop).generate(dice)
}

/// Loops that fill or copy a few elements, or that nearly do.
pub fn loop_idiom(dice: &mut Dice) -> Module {
    recipe().statement(200, transfer_loop).generate(dice)
}

/// A loop that is being built, with a counter.
struct Counted {
    before: Block,
    header: Block,
    exit: Block,
    index: Inst,
}

impl Counted {
    /// Starts a loop that is only entered if `guard` holds.
    fn open(body: &mut Body<'_>, guard: Value, start: Value) -> Self {
        let mut build = body.build();
        let (before, [header, exit]) =
            (build.block(), [(); 2].map(|()| build.function.add_block()));
        build.branch(guard, header, exit);
        let ty = build.function.value_type(build.cx, start);
        let index = build.switch_to(header).phi(ty, &[(start, before)]);
        body.switch_to(header);
        Self { before, header, exit, index }
    }

    /// Goes on with `next` while `tested` has `predicate` to `bound`, which is spelled in any way.
    fn close(
        self,
        body: &mut Body<'_>,
        next: Value,
        predicate: IntPredicate,
        mut sides: [Value; 2],
    ) {
        let (mut predicate, mut targets) = (predicate, [self.header, self.exit]);
        if body.dice.chance(20) {
            (predicate, sides) = (predicate.swapped(), [sides[1], sides[0]]);
        }
        if body.dice.chance(20) {
            (predicate, targets) = (predicate.inverse(), [self.exit, self.header]);
        }
        let mut build = body.build();
        let (more, latch) = (build.icmp(predicate, sides[0], sides[1]), build.block());
        build.branch(more, targets[0], targets[1]);
        build.function.add_phi_input(self.index, next, latch);
        body.switch_to(self.exit);
    }
}

fn narrow_loop(body: &mut Body<'_>) {
    use IntPredicate::*;
    // Every loop on so narrow a type is short, if it ends.
    let (cx, ty) = (body.cx, body.cx.int_type(4));
    let invariant = |body: &mut Body<'_>| match body.dice.chance(35) {
        true => Value::from(cx.int(ty, body.dice.pick(&[0, 0, 1, 2, -1, 7, -8]))),
        false => {
            let wide = body.defined_value(Type::I8);
            body.build().cast(CastOp::Trunc, wide, ty).into()
        }
    };
    let [start, bound, other] = [(); 3].map(|()| invariant(body));
    let step = body.dice.pick(&[1, 1, 1, -1, -1, 2]);
    let predicate = body.dice.pick(if step > 0 {
        &[Slt, Ult, Sle, Ule, Ne]
    } else {
        &[Sgt, Ugt, Sge, Uge, Ne]
    });
    let guarding = if body.dice.chance(65) { predicate } else { body.dice.pick(IntPredicate::ALL) };
    let limit = if body.dice.chance(85) { bound } else { other };
    let guard = body.build().icmp(guarding, start, limit);
    let counted = Counted::open(body, guard.into(), start);
    let first =
        if body.dice.chance(70) { cx.as_int(start).and_then(|it| it.to_i64()) } else { None };
    let behind = Value::from(cx.int(ty, first.unwrap_or(0) - step));
    let follower = body.build().phi(ty, &[(behind, counted.before)]);
    let flags =
        |body: &mut Body<'_>| body.dice.pick(&[Flags::NSW, Flags::NSW, Flags::NUW, Flags::empty()]);
    let own = flags(body);
    let next = Value::from(body.build().with(own).add(counted.index, cx.int(ty, step)));
    let mut values = vec![counted.index.into(), next, follower.into()];
    for _ in 0..body.dice.between(1..=4) {
        let (value, right) = (body.dice.pick(&values), body.dice.pick(&[other, values[0]]));
        let result = match body.dice.below(6) {
            0 | 1 => {
                let op = body.dice.pick(&[IntOp::Add, IntOp::Sub, IntOp::Mul, IntOp::Shl]);
                let flags = if body.dice.chance(70) { own } else { flags(body) };
                values.push(body.build().with(flags).int_op(op, value, right).into());
                values[values.len() - 1]
            }
            2 => {
                let predicate = body.dice.pick(IntPredicate::ALL);
                body.build().icmp(predicate, value, right).into()
            }
            _ => value,
        };
        let (op, flags) = body.dice.pick(&[
            (CastOp::SExt, Flags::empty()),
            (CastOp::ZExt, Flags::empty()),
            (CastOp::ZExt, Flags::NNEG),
        ]);
        let wide = crate::place::index_type(cx, Type::PTR);
        let extended = body.build().with(flags).cast(op, result, wide);
        let shown = if body.dice.chance(80) { extended.into() } else { result };
        body.observe(shown);
    }
    // With another exit, a loop may wrap around and still end.
    if body.dice.chance(40) {
        let mut build = body.build();
        let (leaves, rest) = (build.icmp(Eq, counted.index, other), build.function.add_block());
        build.branch(leaves, counted.exit, rest);
        body.switch_to(rest);
    }
    let latch = body.build().block();
    body.build().function.add_phi_input(follower, counted.index, latch);
    let tested = if body.dice.chance(90) { next } else { values[0] };
    counted.close(body, next, predicate, [tested, bound]);
}

fn transfer_loop(body: &mut Body<'_>) {
    let (cx, wide) = (body.cx, crate::place::index_type(body.cx, Type::PTR));
    let (ty, size) =
        body.dice.pick(&[(Type::I8, 1), (Type::I16, 2), (Type::I16, 2), (Type::I1, 1)]);
    let base = object(body, 40);
    let [to, from] = [base, if body.dice.chance(50) { base } else { object(body, 40) }];
    let (any, stored) = (body.defined_value(Type::I8), body.value(ty));
    let stored = if body.dice.chance(60) {
        cx.int(ty, body.dice.pick(&[0, -1, 257, 1])).into()
    } else {
        stored
    };
    let few = body.build().and(any, cx.int(Type::I8, 3));
    let counter = if body.dice.chance(70) { wide } else { Type::I16 };
    let count = Value::from(body.build().cast(CastOp::ZExt, few, counter));
    let (zero, goes_down) = (Value::from(cx.int(counter, 0)), body.dice.chance(25));
    let (step, ends) = if goes_down { (-1, [count, zero]) } else { (1, [zero, count]) };
    let guard = body.build().icmp(IntPredicate::Ne, count, zero);

    let counted = Counted::open(body, guard.into(), ends[0]);
    let pointer = body.build().phi(Type::PTR, &[(to, counted.before)]);
    let next = Value::from(body.build().add(counted.index, cx.int(counter, step)));
    let element = |body: &mut Body<'_>, base: Value| {
        let index = body.dice.pick(&[counted.index.into(), counted.index.into(), next]);
        let element = if body.dice.chance(90) { ty } else { Type::I16 };
        let address = match base == to && (goes_down || counter != wide || body.dice.chance(20)) {
            true => pointer,
            false => body.build().gep(element, base, &[index]),
        };
        let offset = body.dice.pick(&[0, 0, 1, 2]);
        at(body, address.into(), offset)
    };
    let mut value = stored;
    if body.dice.chance(55) {
        let address = element(body, from);
        value = body.build().load_aligned(ty, address, Align::ONE).into();
    }
    let address = element(body, to);
    let access = Access::aligned(Align::ONE).with_volatile(body.dice.chance(5));
    body.build().inst(Op::Store(access), Type::VOID, &[value, address]);
    if body.dice.chance(5) {
        body.observe(next);
    }
    let moved = body.build().gep(Type::I8, pointer, &[cx.int(wide, size).into()]);
    body.build().function.add_phi_input(pointer, moved, counted.header);
    let (tested, header) =
        (if body.dice.chance(20) { counted.index.into() } else { next }, counted.header);
    let before = counted.before;
    counted.close(body, next, IntPredicate::Ne, [tested, ends[1]]);
    if body.dice.chance(5) {
        let last = body.build().phi(Type::PTR, &[(to, before), (moved.into(), header)]);
        body.observe(last);
    }
    for slot in [to, from] {
        let bytes = body.build().load_aligned(cx.vector_type(Type::I8, 12), slot, Align::ONE);
        body.observe(bytes);
    }
}
