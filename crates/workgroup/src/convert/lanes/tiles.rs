//! The ways to lay the lanes of a vector over a group.

use passwright_ir::{Context, Value};

use super::Setting;
use super::facts::Facts;
use crate::convert::LocalSize;
use crate::convert::pieces::Piece;

/// The most lanes of one vector, which are the bits of one integer.
pub(in crate::convert) const MOST_LANES: u32 = 64;

/// The work-items of one vector: a box whose lanes are numbered with x fastest.
#[derive(Clone, Copy)]
pub(in crate::convert) struct Tile {
    /// Powers of two: along each axis, and then along the linear ids.
    pub extents: [u32; 4],
    /// What is known of the first lane's ids.
    pub(super) firsts: [Facts; 4],
}

impl Tile {
    pub const LINEAR: usize = 3;

    pub fn lanes(&self) -> u32 {
        self.extents.iter().product()
    }

    /// How many of these lie side by side in a group, if that is known.
    pub fn vectors_in_row(&self) -> Option<u32> {
        let width = self.firsts[0].max as u32 + self.extents[0];
        (self.extents[0] > 1 && u64::from(width) < LocalSize::MOST_ITEMS)
            .then(|| width / self.extents[0])
    }

    /// How far `lane` is from the first along `axis`.
    pub fn offset(&self, axis: usize, lane: u32) -> u32 {
        lane / self.extents[..axis].iter().product::<u32>() % self.extents[axis]
    }
}

/// Vectors that follow each other along `axis`.
#[derive(Clone, Copy)]
pub(in crate::convert) struct Tiling {
    pub axis: usize,
    /// An earlier axis that is so short that each vector holds several rows of it.
    pub row: Option<usize>,
}

/// The ids that a piece runs for, along each axis and then the linear ones.
pub(super) struct Space {
    /// Each start and end, if it is a constant.
    bounds: [[Option<u32>; 2]; 4],
    /// No id along each axis is this or higher.
    limits: [u32; 4],
    /// The axis along which it runs for one id at most.
    point: Option<usize>,
}

impl Space {
    pub fn of(setting: &Setting<'_>, piece: &Piece) -> Self {
        let number = |value| constant(setting.cx, value);
        let bounds =
            [0, 1, 2, 3].map(|axis| piece.bounds(setting.cx, setting.form, axis).map(number));
        let size = |axis: usize| number(*setting.form.sizes.get(axis)?);
        let limits = [0, 1, 2, 3]
            .map(|axis| bounds[axis][1].or(size(axis)).unwrap_or(LocalSize::MOST_ITEMS as u32));
        Self { bounds, limits, point: piece.range.filter(|it| it.is_point).map(|it| it.axis) }
    }

    pub fn count(&self, axis: usize) -> Option<u32> {
        let [start, end] = self.bounds[axis];
        if self.point == Some(axis) { Some(1) } else { Some(end?.saturating_sub(start?)) }
    }

    /// The most ids that there may be along `axis`.
    pub fn most(&self, axis: usize) -> u32 {
        self.count(axis).unwrap_or(self.limits[axis])
    }

    /// The tilings worth trying for vectors of `lanes`. If the size is not known, y may be 1.
    pub fn tilings(&self, lanes: u32) -> Vec<Tiling> {
        let mut long = (0..3).filter(|&axis| self.most(axis) > 1);
        let is_likely = |&axis: &usize| axis == 0 || self.most(axis) < LocalSize::MOST_ITEMS as u32;
        let Some(first) = long.next().filter(is_likely) else { return Vec::new() };
        let mut tilings = vec![Tiling { axis: first, row: None }];
        if let Some(axis) = long.next().filter(is_likely) {
            let is_row = |count: u32| {
                count.is_power_of_two() && count < lanes && self.bounds[first][0] == Some(0)
            };
            tilings.extend(
                self.count(first).is_some_and(is_row).then_some(Tiling { axis, row: Some(first) }),
            );
            tilings.push(Tiling { axis, row: None });
        }
        tilings
    }

    /// The tile of `tiling` with `lanes`, or with fewer if the group has no use for them.
    pub fn tile(&self, tiling: Tiling, lanes: u32) -> Tile {
        let mut extents = [1; 4];
        if let Some(row) = tiling.row {
            extents[row] = self.count(row).expect("a row has a known length");
        }
        let useful = if tiling.axis == Tile::LINEAR {
            lanes
        } else {
            self.most(tiling.axis).next_power_of_two()
        };
        extents[tiling.axis] = useful.min(lanes / extents.iter().product::<u32>()).max(1);
        let first = |axis: usize| {
            let is_aligned = self.bounds[axis][0].is_some_and(|it| it % extents[axis] == 0);
            Facts::multiple(
                if is_aligned { extents[axis].into() } else { 1 },
                i64::from(self.limits[axis].max(1)) - 1,
            )
        };
        Tile { extents, firsts: std::array::from_fn(first) }
    }
}

fn constant(cx: &Context, value: Value) -> Option<u32> {
    cx.as_int(value)?.to_u64()?.try_into().ok()
}
