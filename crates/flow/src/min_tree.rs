//! Finds the small keys in a range without looking at the others.

use alloc::{vec, vec::Vec};
use core::ops::Range;

use crate::NONE;

/// A segment tree of minima over a list of keys.
#[derive(Clone, Debug, Default)]
pub(crate) struct MinTree {
    /// Cell `i` covers cells `2i` and `2i + 1`. The second half holds the keys.
    cells: Vec<u32>,
}

impl MinTree {
    pub fn new(keys: impl ExactSizeIterator<Item = u32>) -> Self {
        if keys.len() == 0 {
            return Self::default();
        }
        let width = keys.len().next_power_of_two();
        let mut cells = vec![NONE; 2 * width];
        for (cell, key) in cells[width..].iter_mut().zip(keys) {
            *cell = key;
        }
        for cell in (1..width).rev() {
            cells[cell] = cells[2 * cell].min(cells[2 * cell + 1]);
        }
        Self { cells }
    }

    pub fn get(&self, index: usize) -> u32 {
        self.cells[self.cells.len() / 2 + index]
    }

    pub fn set(&mut self, index: usize, key: u32) {
        let mut cell = self.cells.len() / 2 + index;
        let mut least = key;
        while cell > 0 && self.cells[cell] != least {
            self.cells[cell] = least;
            least = least.min(self.cells[cell ^ 1]);
            cell /= 2;
        }
    }

    /// The first index in `range` whose key is below `limit`, in logarithmic time.
    pub fn first_below(&self, range: Range<usize>, limit: u32) -> Option<usize> {
        if range.is_empty() {
            return None;
        }
        let width = self.cells.len() / 2;
        let (mut cell, mut height) = (width + range.start, 0);
        while self.cells[cell] >= limit {
            cell += 1;
            if cell << height >= width + range.end {
                return None;
            }
            height += cell.trailing_zeros();
            cell >>= cell.trailing_zeros();
        }
        while cell < width {
            cell = 2 * cell + usize::from(self.cells[2 * cell] >= limit);
        }
        Some(cell - width).filter(|&index| index < range.end)
    }

    /// All indices in `range` whose keys are below `limit`.
    pub fn all_below(&self, mut range: Range<usize>, limit: u32) -> impl Iterator<Item = usize> {
        core::iter::from_fn(move || {
            let index = self.first_below(range.clone(), limit)?;
            range.start = index + 1;
            Some(index)
        })
    }
}
