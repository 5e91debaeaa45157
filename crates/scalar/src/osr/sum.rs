//! Polynomials in values that a loop doesn't change.
//!
//! A sum has no width. Its coefficients are exact modulo two to the 64, so it can be computed in any
//! width up to that.

use passwright_core::word;
use smallvec::{SmallVec, smallvec};

use crate::interval::Reading;

/// The number that an invariant value stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Atom {
    /// Which value, by the order in which its region met it. The id of a constant would depend on
    /// the timing of threads.
    pub index: u32,
    pub reading: Reading,
}

/// A product of atoms, sorted.
pub(super) type Product = SmallVec<[Atom; 2]>;

/// Products with their coefficients: sorted, without repeats, and none with the coefficient 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Sum(SmallVec<[(Product, i64); 1]>);

impl Sum {
    pub fn constant(value: i64) -> Self {
        Self::of([(Product::new(), value)])
    }

    pub fn atom(atom: Atom) -> Self {
        Self::of([(smallvec![atom], 1)])
    }

    fn of(terms: impl IntoIterator<Item = (Product, i64)>) -> Self {
        let mut terms: SmallVec<[(Product, i64); 1]> = terms.into_iter().collect();
        terms.sort_unstable();
        terms.dedup_by(|later, first| {
            let same = later.0 == first.0;
            if same {
                first.1 = first.1.wrapping_add(later.1);
            }
            same
        });
        terms.retain(|term| term.1 != 0);
        Self(terms)
    }

    pub fn terms(&self) -> &[(Product, i64)] {
        &self.0
    }

    pub fn atoms(&self) -> impl Iterator<Item = Atom> {
        self.0.iter().flat_map(|(product, _)| product.iter().copied())
    }

    pub fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    pub fn as_constant(&self) -> Option<i64> {
        let (constant, rest) = self.split_constant();
        rest.is_zero().then_some(constant)
    }

    /// The constant term, and the others.
    pub fn split_constant(&self) -> (i64, Self) {
        match &self.0[..] {
            [(product, constant), rest @ ..] if product.is_empty() => {
                (*constant, Self(rest.into()))
            }
            _ => (0, self.clone()),
        }
    }

    pub fn plus(&self, other: &Self) -> Self {
        Self::of(self.0.iter().chain(&other.0).cloned())
    }

    pub fn times(&self, other: &Self) -> Self {
        Self::of(self.0.iter().flat_map(|(left, a)| {
            other.0.iter().map(move |(right, b)| {
                let mut product: Product = left.iter().chain(right).copied().collect();
                product.sort_unstable();
                (product, a.wrapping_mul(*b))
            })
        }))
    }

    /// The one spelling of all sums that are equal in `width` bits.
    pub fn wrapped(&self, width: u32) -> Self {
        Self::of(self.0.iter().map(|(product, coefficient)| {
            (product.clone(), word::signed(width, *coefficient as u64))
        }))
    }
}
