//! Affine offsets.

use std::ops::{Add, Mul, RangeInclusive, Sub};

use smallvec::SmallVec;

use crate::interval::Interval;
use crate::{Query, Varies};

/// More variables than this are forgotten, so that a long chain of sums stays cheap.
const MAX_TERMS: usize = 8;
/// A larger constant, scale or stride makes an offset unknown, so that arithmetic can't overflow.
const MAX_NUMBER: u128 = 1 << 100;

/// A number of bytes: a constant plus multiples of variables, each named by a `V`.
///
/// Build one with `+`, `-` and `*`. The arithmetic is that of unbounded integers; only a
/// [`Location`](crate::Location) wraps the result to the width of an address. So give a narrower
/// sum that may wrap, such as a 32-bit `i + 1`, a variable of its own.
///
/// Equal names must mean equal values. In an IR that assigns a register twice, name the definition
/// and not the register.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Offset<V> {
    constant: i128,
    terms: SmallVec<[Term<V>; 1]>,
    /// An unknown multiple of this is added too.
    stride: u128,
    /// Holds the whole sum.
    bounds: Interval,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Term<V> {
    name: V,
    scale: i128,
    /// Holds the variable.
    values: Interval,
    varies: Varies,
}

/// What is known of a number with no names: it is `constant` plus a multiple of `stride`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Spread {
    pub constant: i128,
    pub stride: u128,
    pub bounds: Interval,
}

impl<V: Copy + Eq> Offset<V> {
    /// Exactly `bytes`.
    pub fn constant(bytes: i128) -> Self {
        Self::from(Spread { constant: bytes, stride: 0, bounds: Interval::point(bytes) })
    }

    /// Any number.
    pub fn unknown() -> Self {
        Self { constant: 0, terms: SmallVec::new(), stride: 1, bounds: Interval::ALL }
    }

    /// The variable `name`, which lies in `values`.
    pub fn variable(name: V, values: RangeInclusive<i128>, varies: Varies) -> Self {
        let values = Interval::new(*values.start(), *values.end());
        let terms = SmallVec::from_buf([Term { name, scale: 1, values, varies }]);
        Self { constant: 0, terms, stride: 0, bounds: values }
    }

    /// This offset, known to lie in `values`. `i128::MIN` and `i128::MAX` are no bounds.
    #[must_use]
    pub fn within(mut self, values: RangeInclusive<i128>) -> Self {
        self.bounds = self.bounds.meet(Interval::new(*values.start(), *values.end()));
        if let ([term], 0) = (&mut self.terms[..], self.stride) {
            let scaled = self.bounds + Interval::point(-self.constant);
            term.values = term.values.meet(scaled.divided_by(term.scale));
        }
        self
    }

    /// The values that the offset may have. `i128::MIN` and `i128::MAX` are no bounds.
    pub fn range(&self) -> RangeInclusive<i128> {
        let (min, max) = self.bounds.ends();
        min..=max
    }

    /// An offset that is either this or `other`, as after a phi or a select.
    #[must_use]
    pub fn or(&self, other: &Self) -> Self {
        if self == other {
            return self.clone();
        }
        let (a, b) = (self.spread(), other.spread());
        let stride = gcd(gcd(a.stride, b.stride), a.constant.abs_diff(b.constant));
        Self::from(Spread { constant: a.constant, stride, bounds: a.bounds.hull(b.bounds) })
    }

    /// The sum of any number of steps, none included, that each look like this offset: how far a
    /// pointer has moved in a loop.
    #[must_use]
    pub fn repeated(&self) -> Self {
        let step = self.spread();
        let min = if step.bounds.min < 0 { i128::MIN } else { 0 };
        let max = if step.bounds.max > 0 { i128::MAX } else { 0 };
        let stride = gcd(step.stride, step.constant.unsigned_abs());
        Self::from(Spread { constant: 0, stride, bounds: Interval::new(min, max) })
    }

    /// The same range and stride, with all that is unknown folded into the new variable `name`.
    /// Two offsets that are built on the result cancel it, which they can't do with what
    /// [`or`](Self::or) and [`repeated`](Self::repeated) add.
    #[must_use]
    pub fn named(&self, name: V, varies: Varies) -> Self {
        match self.spread() {
            Spread { stride: 0, constant, .. } => Self::constant(constant),
            Spread { stride, constant, .. } => {
                let steps = Self::variable(name, i128::MIN..=i128::MAX, varies);
                (steps * stride as i128 + constant).within(self.range())
            }
        }
    }

    /// The same range and stride, for a value whose variables have changed since.
    pub(crate) fn unnamed(&self) -> Self {
        Self::from(self.spread())
    }

    /// Whether some unknown part has no name, so that the offset does not cancel against itself.
    #[cfg(feature = "ir")]
    pub(crate) fn is_vague(&self) -> bool {
        self.stride != 0
    }

    /// What is left when the names are forgotten.
    pub(crate) fn spread(&self) -> Spread {
        let scales = self.terms.iter().map(|term| term.scale.unsigned_abs());
        Spread {
            constant: self.constant,
            stride: scales.fold(self.stride, gcd),
            bounds: self.bounds,
        }
    }

    /// `self - other`, where `query` says which variables have one value on both sides.
    pub(crate) fn distance_from(&self, other: &Self, query: Query) -> Spread {
        let mut distance = Spread {
            constant: self.constant - other.constant,
            stride: gcd(self.stride, other.stride),
            bounds: self.bounds + other.bounds * -1,
        };
        let is_complete = distance.stride == 0;
        let mut sum = Interval::point(distance.constant);
        let mut add = |scale: i128, values: Interval| {
            distance.stride = gcd(distance.stride, scale.unsigned_abs());
            sum = sum + values * scale;
        };
        let cancel = |a: &Term<V>, b: &Term<V>| {
            a.name == b.name && query.fixes(a.varies) && query.fixes(b.varies)
        };
        for term in &self.terms {
            match other.terms.iter().find(|twin| cancel(term, twin)) {
                Some(twin) => add(term.scale - twin.scale, term.values.meet(twin.values)),
                None => add(term.scale, term.values),
            }
        }
        for term in &other.terms {
            if !self.terms.iter().any(|twin| cancel(twin, term)) {
                add(-term.scale, term.values);
            }
        }
        if is_complete {
            distance.bounds = distance.bounds.meet(sum);
        }
        distance
    }

    fn within_limits(self) -> Self {
        let scales = self.terms.iter().map(|term| term.scale.unsigned_abs());
        if scales.chain([self.constant.unsigned_abs(), self.stride]).any(|n| n > MAX_NUMBER) {
            Self::unknown()
        } else if self.terms.len() > MAX_TERMS {
            self.unnamed()
        } else {
            self
        }
    }

    fn from(Spread { constant, stride, bounds }: Spread) -> Self {
        Self { constant, terms: SmallVec::new(), stride, bounds }.within_limits()
    }
}

impl<V: Copy + Eq> Add for Offset<V> {
    type Output = Self;

    fn add(mut self, other: Self) -> Self {
        self.constant += other.constant;
        self.stride = gcd(self.stride, other.stride);
        self.bounds = self.bounds + other.bounds;
        for term in other.terms {
            match self.terms.iter_mut().find(|twin| twin.name == term.name) {
                Some(twin) => twin.scale += term.scale,
                None => self.terms.push(term),
            }
        }
        self.terms.retain(|term| term.scale != 0);
        self.within_limits()
    }
}

impl<V: Copy + Eq> Add<i128> for Offset<V> {
    type Output = Self;

    fn add(self, bytes: i128) -> Self {
        self + Self::constant(bytes)
    }
}

impl<V: Copy + Eq> Sub for Offset<V> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + other * -1
    }
}

impl<V: Copy + Eq> Mul<i128> for Offset<V> {
    type Output = Self;

    fn mul(mut self, factor: i128) -> Self {
        self.constant = self.constant.saturating_mul(factor);
        self.stride = self.stride.saturating_mul(factor.unsigned_abs());
        self.bounds = self.bounds * factor;
        self.terms.retain(|term| {
            term.scale = term.scale.saturating_mul(factor);
            term.scale != 0
        });
        self.within_limits()
    }
}

pub(crate) fn gcd(mut a: u128, mut b: u128) -> u128 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}
