//! Values and their operations. A scalar or a literal beside a vector stands for each lane.

use std::ops;

use passwright_core::{AddressSpace, Flags, FloatOp, FloatPredicate, IntOp, IntPredicate};
use passwright_ir::{Access, Align, CastOp, Op, Ordering, RmwOp, Type, Value};

use super::{BOOL, Code, F32, F64, I32, Kind, Ty, U64};
use crate::builtins::elementary;

#[derive(Clone, Copy)]
pub struct Val<'a> {
    pub code: &'a Code<'a>,
    pub value: Value,
    pub ty: Ty,
}

/// A value, or a literal that takes its type from the value beside it.
pub trait Operand<'a>: Copy {
    fn beside(self, other: Val<'a>) -> Val<'a>;
}

impl<'a> Operand<'a> for Val<'a> {
    fn beside(self, other: Val<'a>) -> Val<'a> {
        self.spread(other.ty.lanes)
    }
}

impl<'a> Operand<'a> for i64 {
    fn beside(self, other: Val<'a>) -> Val<'a> {
        other.code.int(other.ty, self)
    }
}

impl<'a> Operand<'a> for f64 {
    fn beside(self, other: Val<'a>) -> Val<'a> {
        other.code.float(other.ty, self)
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident: $signed:ident $unsigned:ident $float:expr;)*) => {$(
        impl<'a, T: Operand<'a>> ops::$operator<T> for Val<'a> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                let op = match (self.ty.kind, $float) {
                    (Kind::Float, Some(op)) => Op::Float(op),
                    (Kind::Signed, _) => Op::Int(IntOp::$signed),
                    _ => Op::Int(IntOp::$unsigned),
                };
                self.binary(op, Flags::empty(), other)
            }
        }
    )*};
}

operators! {
    Add add: Add Add Some(FloatOp::Add);
    Sub sub: Sub Sub Some(FloatOp::Sub);
    Mul mul: Mul Mul Some(FloatOp::Mul);
    Div div: SDiv UDiv Some(FloatOp::Div);
    Rem rem: SRem URem Some(FloatOp::Rem);
    BitAnd bitand: And And None;
    BitOr bitor: Or Or None;
    BitXor bitxor: Xor Xor None;
    Shl shl: Shl Shl None;
    Shr shr: AShr LShr None;
}

impl ops::Neg for Val<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        if self.ty.is_float() {
            self.code.inst(Op::FNeg, self.ty, &[self])
        } else {
            self.like(0) - self
        }
    }
}

impl ops::Not for Val<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self ^ -1
    }
}

macro_rules! comparisons {
    ($($method:ident: $signed:ident $unsigned:ident $float:ident;)*) => {$(
        pub fn $method(self, other: impl Operand<'a>) -> Self {
            self.compare(other, match self.ty.kind {
                Kind::Float => Op::FCmp(FloatPredicate::$float),
                Kind::Signed => Op::ICmp(IntPredicate::$signed),
                _ => Op::ICmp(IntPredicate::$unsigned),
            })
        }
    )*};
}

/// Arithmetic.
impl<'a> Val<'a> {
    comparisons! {
        eq: Eq Eq Oeq;
        ne: Ne Ne Une;
        lt: Slt Ult Olt;
        le: Sle Ule Ole;
        gt: Sgt Ugt Ogt;
        ge: Sge Uge Oge;
    }

    /// `other` with the type of this value.
    pub fn like(self, other: impl Operand<'a>) -> Self {
        let other = other.beside(self);
        self.code.require(self.code.ir(other.ty) == self.code.ir(self.ty));
        Self { ty: self.ty, ..other }
    }

    fn pair(self, other: impl Operand<'a>) -> [Self; 2] {
        let other = other.beside(self);
        let first = self.spread(other.ty.lanes);
        [first, first.like(other)]
    }

    pub fn binary(self, op: Op, flags: Flags, other: impl Operand<'a>) -> Self {
        let pair = self.pair(other);
        self.code.require(if let Op::Int(_) = op { self.ty.is_int() } else { self.ty.is_float() });
        self.code.flagged(op, flags, pair[0].ty, &pair)
    }

    pub fn compare(self, other: impl Operand<'a>, op: Op) -> Self {
        let pair = self.pair(other);
        self.code.require(if let Op::ICmp(_) = op { self.ty.is_int() } else { self.ty.is_float() });
        self.code.inst(op, BOOL.times(pair[0].ty.lanes), &pair)
    }

    /// `if_true` in the lanes where this truth holds, and `if_false` in the others.
    pub fn pick(self, if_true: Self, if_false: impl Operand<'a>) -> Self {
        let [if_true, if_false] = if_true.spread(self.ty.lanes).pair(if_false);
        self.code.require(self.ty == BOOL || self.ty == BOOL.times(if_true.ty.lanes));
        self.code.inst(Op::Select, if_true.ty, &[self, if_true, if_false])
    }

    /// This value, but `special` where `condition` holds.
    pub fn except(self, condition: Self, special: impl Operand<'a>) -> Self {
        condition.pick(self.like(special), self)
    }

    /// The elementary function or the intrinsic `name`, whose operands and result have one type.
    pub fn apply<const N: usize>(self, name: &str, others: [Self; N]) -> Self {
        let args = [&[self][..], &others.map(|other| self.like(other))].concat();
        elementary::expand(name, &args)
            .unwrap_or_else(|| self.code.intrinsic(name, &[self.ty], self.ty, &args))
    }

    /// This times `factor`, plus `term`, rounded once or twice.
    pub fn mad(self, factor: impl Operand<'a>, term: impl Operand<'a>) -> Self {
        self.apply("fmuladd", [self.like(factor), self.like(term)])
    }

    pub fn is_float_constant(self, number: f64) -> bool {
        self.value == self.like(number).value
    }

    /// `abs`, `ctlz` or `cttz`, with a result for every operand.
    pub fn total(self, name: &str) -> Self {
        self.code.intrinsic(name, &[self.ty], self.ty, &[self, self.code.int(BOOL, 0)])
    }

    /// The one of three intrinsics that suits a signed, an unsigned or a float operand.
    pub fn by_kind(self, [signed, unsigned, float]: [&str; 3], other: impl Operand<'a>) -> Self {
        let name = match self.ty.kind {
            Kind::Signed => signed,
            Kind::Float => float,
            _ => unsigned,
        };
        self.apply(name, [self.like(other)])
    }

    pub fn min(self, other: impl Operand<'a>) -> Self {
        self.by_kind(["smin", "umin", "minnum"], other)
    }

    pub fn max(self, other: impl Operand<'a>) -> Self {
        self.by_kind(["smax", "umax", "maxnum"], other)
    }

    pub fn clamp(self, low: impl Operand<'a>, high: impl Operand<'a>) -> Self {
        self.max(low).min(high)
    }

    pub fn abs(self) -> Self {
        match self.ty.kind {
            Kind::Float => self.apply("fabs", []),
            Kind::Signed => self.total("abs"),
            _ => self,
        }
    }

    pub fn sqrt(self) -> Self {
        self.apply("sqrt", [])
    }

    pub fn recip(self) -> Self {
        self.like(1.0) / self
    }

    pub fn with_sign_of(self, other: Self) -> Self {
        self.apply("copysign", [other])
    }

    pub fn is_nan(self) -> Self {
        self.ne(self)
    }

    pub fn is_infinite(self) -> Self {
        self.abs().eq(f64::INFINITY)
    }

    pub fn is_finite(self) -> Self {
        self.abs().lt(f64::INFINITY)
    }

    /// Whether the highest bit is set.
    pub fn sign_bit(self) -> Self {
        self.bits().signed().lt(0)
    }

    /// The number that this is, if it is a scalar integer constant.
    pub fn constant(self) -> Option<u64> {
        self.code.cx().as_int(self.value)?.to_u64()
    }
}

/// Conversions and lanes.
impl<'a> Val<'a> {
    fn with_sign(self, kind: Kind) -> Self {
        if self.code.require(self.ty.is_int()) {
            Self { ty: self.ty.with_kind(kind), ..self }
        } else {
            self
        }
    }

    pub fn signed(self) -> Self {
        self.with_sign(Kind::Signed)
    }

    pub fn unsigned(self) -> Self {
        self.with_sign(Kind::Unsigned)
    }

    pub fn cast(self, op: CastOp, ty: Ty) -> Self {
        let (from, to) = (self.code.ir(self.ty), self.code.ir(ty));
        if from == to {
            return Self { ty, ..self };
        }
        self.code.require(self.code.cx().is_valid_cast(op, from, to));
        self.code.inst(Op::Cast(op), ty, &[self])
    }

    /// C's conversion of each lane to the lane type of `ty`. A float saturates on its way to an
    /// integer, and NaN becomes 0.
    pub fn to(self, ty: Ty) -> Self {
        let (from, to) = (self.ty, ty.times(self.ty.lanes));
        let op = match (from.kind, to.kind) {
            (Kind::Float, Kind::Float) if to.bits > from.bits => CastOp::FpExt,
            (Kind::Float, Kind::Float) => CastOp::FpTrunc,
            (Kind::Float, Kind::Signed | Kind::Unsigned) => return self.truncate(to),
            (Kind::Signed, Kind::Float) => CastOp::SiToFp,
            (_, Kind::Float) => CastOp::UiToFp,
            _ if to.bits < from.bits => CastOp::Trunc,
            (Kind::Signed, _) => CastOp::SExt,
            _ => CastOp::ZExt,
        };
        self.cast(op, to)
    }

    /// What `llvm.fptosi.sat` does, in operations that x86 has for vectors too.
    fn truncate(self, to: Ty) -> Self {
        let x = if self.ty.bits == 16 { self.to(F32) } else { self };
        let (least, greatest) = to.range();
        let whole = x.cast(if to.is_signed() { CastOp::FpToSi } else { CastOp::FpToUi }, to);
        let whole = x.ge(least as f64).pick(whole, whole.like(least as i64).except(x.is_nan(), 0));
        whole.except(x.ge((greatest + 1) as f64), greatest as i64)
    }

    /// The same bits as another type.
    pub fn view(self, ty: Ty) -> Self {
        self.cast(CastOp::Bitcast, ty)
    }

    /// The bits of each lane, as an unsigned integer.
    pub fn bits(self) -> Self {
        self.view(self.ty.with_kind(Kind::Unsigned))
    }

    /// An integer with twice the bits.
    pub fn doubled(self) -> Self {
        self.to(self.ty.with_bits(self.ty.bits * 2))
    }

    /// Applies `compute` in single precision at least.
    pub fn in_float(self, compute: impl FnOnce(Self) -> Self) -> Self {
        compute(if self.ty.bits == 16 { self.to(F32) } else { self }).to(self.ty)
    }

    /// Applies `compute` in double precision.
    pub fn in_double(self, compute: impl FnOnce(Self) -> Self) -> Self {
        compute(self.to(F64)).to(self.ty)
    }

    /// A scalar in each of `lanes` lanes. A vector stays as it is.
    pub fn spread(self, lanes: u32) -> Self {
        if self.ty.lanes > 1 || lanes == 1 {
            return self;
        }
        let (code, ty) = (self.code, self.ty.times(lanes));
        code.require(self.ty.is_int() || self.ty.is_float());
        let first = code.inst(Op::InsertElement, ty, &[code.poison(ty), self, code.int(I32, 0)]);
        let mask = code.cx().indices(&vec![0; lanes as usize]);
        code.inst(Op::ShuffleVector(mask), ty, &[first, code.poison(ty)])
    }

    pub fn lane_at(self, index: Self) -> Self {
        if self.ty.lanes == 1 {
            return self;
        }
        self.code.inst(Op::ExtractElement, self.ty.lane(), &[self, index])
    }

    pub fn lane(self, index: u32) -> Self {
        self.code.require(index < self.ty.lanes);
        self.lane_at(self.code.int(I32, index.into()))
    }

    pub fn lanes(self) -> impl Iterator<Item = Self> {
        (0..self.ty.lanes).map(move |index| self.lane(index))
    }

    /// The vector of what `compute` gives for the index of each lane.
    pub fn per_lane(self, compute: impl FnMut(u32) -> Self) -> Self {
        self.code.vector(&(0..self.ty.lanes).map(compute).collect::<Vec<_>>())
    }

    /// Combines the lanes, from the first to the last.
    pub fn fold(self, combine: impl FnMut(Self, Self) -> Self) -> Self {
        self.lanes().reduce(combine).expect("a value has a lane")
    }
}

/// Memory, through a value that is a pointer.
impl<'a> Val<'a> {
    pub fn is_pointer(self) -> bool {
        self.code.cx().address_space(self.code.ir(self.ty)).is_some()
    }

    /// The pointer in the address space that C functions take.
    pub fn flat(self) -> Self {
        self.in_space(AddressSpace(0))
    }

    pub fn in_space(self, space: AddressSpace) -> Self {
        let pointer = self.code.cx().pointer_type(space);
        let ty = Ty::of(&self.code.cx(), pointer);
        self.cast(CastOp::AddrSpaceCast, ty)
    }

    /// The address `count` times `bytes` further on.
    pub fn offset(self, count: Self, bytes: u64) -> Self {
        let element = self.code.cx().array_type(Type::I8, bytes);
        self.code.require(self.is_pointer() && count.ty.lanes == 1);
        self.code.inst(Op::GetElementPtr(element), self.ty, &[self, count.to(U64)])
    }

    /// An access that is aligned like one lane of `ty`.
    pub fn access(self, ty: Ty, ordering: Option<Ordering>) -> Access {
        let is_number = ty.is_int() || ty.is_float();
        let is_word = ty.lanes == 1 && ty.bits >= 8;
        self.code.require(self.is_pointer() && is_number && (ordering.is_none() || is_word));
        Access::default().with_align(Align::new(ty.lane().bytes())).with_ordering(ordering)
    }

    pub fn load(self, ty: Ty) -> Self {
        self.load_ordered(ty, None)
    }

    pub fn load_ordered(self, ty: Ty, ordering: Option<Ordering>) -> Self {
        self.load_with(self.access(ty, ordering), ty)
    }

    pub fn load_with(self, access: Access, ty: Ty) -> Self {
        self.code.inst(Op::Load(access), ty, &[self])
    }

    pub fn store(self, value: Self) -> Self {
        self.store_ordered(value, None)
    }

    pub fn store_ordered(self, value: Self, ordering: Option<Ordering>) -> Self {
        self.store_with(self.access(value.ty, ordering), value)
    }

    pub fn store_with(self, access: Access, value: Self) -> Self {
        self.code.inst(Op::Store(access), self.code.nothing().ty, &[value, self])
    }

    /// `atomicrmw`
    pub fn update(self, op: RmwOp, value: Self, ordering: Ordering) -> Self {
        self.code.require(op == RmwOp::Xchg || op.is_float() == value.ty.is_float());
        let op = Op::AtomicRmw(op, self.access(value.ty, Some(ordering)));
        self.code.inst(op, value.ty, &[self, value])
    }

    /// `cmpxchg`: the old value, and whether it was `expected`.
    pub fn exchange_if(self, expected: Self, new: Self, ordering: Ordering) -> (Self, Self) {
        let failure = match ordering {
            Ordering::Release | Ordering::AcqRel => Ordering::Acquire,
            other => other,
        };
        let op = Op::CmpXchg { access: self.access(new.ty, Some(ordering)), failure, weak: false };
        let (old, new) = (expected.bits().value, expected.like(new).bits().value);
        let [old, equal] = self.code.build(|build| {
            let pair = build.compare_exchange(op, self.value, old, new);
            [0, 1].map(|index| build.extract_value(pair, &[index]))
        });
        (self.code.value(old).view(expected.ty), self.code.value(equal))
    }
}
