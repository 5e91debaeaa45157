//! Many short lists in two allocations.

use std::ops::Range;

#[derive(Clone, Debug)]
pub(crate) struct Rows<T> {
    /// Where each row starts, and where the last ends.
    starts: Vec<u32>,
    pub items: Vec<T>,
}

impl<T> Default for Rows<T> {
    fn default() -> Self {
        Self { starts: vec![0], items: Vec::new() }
    }
}

impl<T: Copy> Rows<T> {
    /// `count` rows, from items that each name their row. Within a row, their order stays.
    pub fn grouped(count: usize, pairs: &[(u32, T)]) -> Self {
        let mut starts = vec![0; count + 2];
        pairs.iter().for_each(|&(row, _)| starts[row as usize + 2] += 1);
        (2..count + 2).for_each(|row| starts[row] += starts[row - 1]);
        let mut items = pairs.first().map_or(Vec::new(), |pair| vec![pair.1; pairs.len()]);
        for &(row, item) in pairs {
            let next = &mut starts[row as usize + 1];
            items[*next as usize] = item;
            *next += 1;
        }
        starts.pop();
        Self { starts, items }
    }

    pub fn reserve(&mut self, rows: usize, items: usize) {
        self.starts.reserve(rows);
        self.items.reserve(items);
    }

    #[inline]
    pub fn push(&mut self, row: &[T]) {
        // Rows are so short that a call of `memcpy` would cost more.
        row.iter().for_each(|&item| self.items.push(item));
        self.starts.push(self.items.len() as u32);
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub fn range(&self, row: usize) -> Range<usize> {
        self.starts[row] as usize..self.starts[row + 1] as usize
    }

    #[inline]
    pub fn row(&self, row: usize) -> &[T] {
        &self.items[self.range(row)]
    }
}
