//! Where generated accesses go, and the shuffles around them.

use passwright_core::FloatFormat;
use passwright_ir::{Access, Align, Indices, Op, Type, Value};
use passwright_testgen::ssa::Body;

use super::BUFFER_BYTES;

/// Records at one end of a buffer, so that a stray access shows.
#[derive(Clone, Copy)]
pub(super) struct Records {
    pub element: Type,
    pub size: u32,
    pub factor: u32,
    pub count: u32,
    pub buffer: Value,
    pub at_end: bool,
}

impl Records {
    pub fn pick(body: &mut Body<'_>) -> Self {
        let half = body.cx.float_type(FloatFormat::Half);
        let element = body.dice.pick(&[
            Type::I8,
            Type::I8,
            Type::I16,
            Type::I32,
            Type::I64,
            Type::FLOAT,
            Type::DOUBLE,
            Type::PTR,
            half,
        ]);
        let size = body.cx.alloc_size(element).unwrap_or(1) as u32;
        let bytes = body.dice.weighted(&[
            (6, 16),
            (3, 8),
            (4, 32),
            (2, 64),
            (1, 24),
            (1, 48),
            (1, 4),
            (1, 12),
        ]);
        Self {
            element,
            size,
            factor: body.dice.between(2..=8),
            count: (bytes / size).max(2),
            buffer: body.buffer(),
            at_end: body.dice.chance(70),
        }
    }

    /// An access of `lanes` elements from `first` on, out of `total`. A store has a `value`.
    pub fn access(
        self,
        body: &mut Body<'_>,
        [first, lanes, total]: [u32; 3],
        value: Option<Value>,
    ) -> Value {
        let cx = body.cx;
        let offset =
            self.size * first + if self.at_end { BUFFER_BYTES - self.size * total } else { 0 };
        let address = body
            .build()
            .gep(Type::I8, self.buffer, &[cx.int(Type::I32, offset.into()).into()])
            .into();
        let align = Align::new(body.dice.pick(&[self.size, 16, self.size, 1]).into())
            .map(|align| align.at_offset(offset.into()));
        let access = Access::default().with_align(align).with_volatile(body.dice.below(200) == 199);
        let ty = if lanes == 1 { self.element } else { cx.vector_type(self.element, lanes) };
        match value {
            Some(value) => {
                body.build().inst(Op::Store(access), Type::VOID, &[value, address]).into()
            }
            None => body.build().inst(Op::Load(access), ty, &[address]).into(),
        }
    }

    /// Now and then, an access or a call that narrow accesses must not be moved across.
    pub fn disturb(self, body: &mut Body<'_>, total: u32, odds: u32) {
        if body.dice.between(0..=odds) != odds {
            return;
        }
        let other = Self { buffer: body.buffer(), ..self };
        let (index, value) = (body.dice.between(0..=total - 1), body.constant(self.element).into());
        match body.dice.below(3) {
            0 => _ = other.access(body, [index, 1, total], Some(value)),
            1 => {
                let loaded = other.access(body, [index, 1, total], None);
                body.observe(loaded);
            }
            _ => body.observe(value),
        }
    }
}

/// A shuffle whose mask now and then has undefined lanes, or one wrong lane.
pub(super) fn shuffle(
    body: &mut Body<'_>,
    left: Value,
    right: Option<Value>,
    mask: impl Iterator<Item = u32>,
) -> Value {
    let cx = body.cx;
    let ty = body.build().function.value_type(cx, left);
    let mut mask: Vec<u32> = mask.collect();
    let limit = 2 * cx.member_count(ty).unwrap_or(1) as u32;
    for _ in 0..body.dice.weighted(&[(12, 0), (2, 1), (1, 4)]) {
        let lane = body.dice.below(mask.len());
        mask[lane] = if body.dice.chance(75) {
            Indices::POISON_LANE
        } else {
            body.dice.between(0..=limit - 1)
        };
    }
    let right = right.unwrap_or_else(|| {
        (if body.dice.chance(20) { cx.undef(ty) } else { cx.poison(ty) }).into()
    });
    let mask: Vec<u32> = mask
        .into_iter()
        .map(|lane| if lane < limit { lane } else { Indices::POISON_LANE })
        .collect();
    body.build().shuffle(left, right, &mask).into()
}

pub(super) fn index(body: &Body<'_>, lane: u32) -> Value {
    body.cx.int(Type::I32, lane.into()).into()
}
