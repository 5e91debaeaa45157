//! What the top-level names of a module stand for.

use std::borrow::Cow;

use hashbrown::{HashMap, HashSet};
use passwright_ir::{AttributeSet, Global, Node, Type};

use crate::lexer::Name;

/// Filled before the parallel part of reading, which only looks things up. Named globals are in the
/// context.
#[derive(Default)]
pub(crate) struct Names<'a> {
    pub types: HashMap<Name<'a>, Type>,
    /// Whether a struct that is opaque now may yet get its fields.
    pub types_are_pending: bool,
    pub comdats: HashSet<Cow<'a, [u8]>>,
    pub groups: HashMap<u32, AttributeSet>,
    pub numbered_globals: HashMap<u32, Global>,
    pub nodes: Numbered<Node>,
}

/// A map from numbers that are nearly always dense, and that costs little when they aren't.
pub(crate) struct Numbered<T> {
    dense: Vec<Option<T>>,
    sparse: HashMap<u32, T>,
    count: usize,
}

impl<T> Default for Numbered<T> {
    fn default() -> Self {
        Self { dense: Vec::new(), sparse: HashMap::new(), count: 0 }
    }
}

impl<T: Copy> Numbered<T> {
    /// What `get` finds, nearly always.
    #[inline(always)]
    pub fn get_quickly(&self, number: u32) -> Option<T> {
        *self.dense.get(number as usize)?
    }

    #[inline(always)]
    pub fn get(&self, number: u32) -> Option<T> {
        match self.get_quickly(number) {
            None if !self.sparse.is_empty() => self.get_sparse(number),
            found => found,
        }
    }

    #[cold]
    fn get_sparse(&self, number: u32) -> Option<T> {
        self.sparse.get(&number).copied()
    }

    /// Sets `number`, which `get` must not find yet.
    #[inline(always)]
    pub fn insert(&mut self, number: u32, value: T) {
        self.count += 1;
        match self.dense.get_mut(number as usize) {
            Some(slot) => *slot = Some(value),
            None => self.insert_beyond(number, value),
        }
    }

    #[inline(never)]
    fn insert_beyond(&mut self, number: u32, value: T) {
        let index = number as usize;
        if index < self.dense.len() + 4096 && index < 64 * self.count + 4096 {
            self.dense.resize(index + 32 + self.count / 8, None);
            self.dense[index] = Some(value);
        } else {
            self.sparse.insert(number, value);
        }
    }

    pub fn clear(&mut self) {
        self.dense.clear();
        self.sparse = HashMap::new();
        self.count = 0;
    }
}
