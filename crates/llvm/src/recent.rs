//! Remembers what pieces of text stood for. Tools print the same few pieces again and again, and
//! each would otherwise cost a parse and a visit to a table that all threads share.

use crate::scan::window;

const SLOTS: usize = 1024;

/// A direct-mapped cache. Only what depends on nothing but the piece and the module belongs here.
pub(crate) struct Recent<'a, T>(Vec<Option<(&'a [u8], T)>>);

impl<T> Default for Recent<'_, T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

#[inline]
fn slot(piece: &[u8]) -> usize {
    let ends = window(piece, 0) ^ window(piece, piece.len().saturating_sub(8)).rotate_left(29);
    let hash = ends.wrapping_add(piece.len() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (hash >> (64 - SLOTS.ilog2())) as usize
}

impl<'a, T: Copy> Recent<'a, T> {
    #[inline]
    pub fn get(&self, piece: &[u8]) -> Option<T> {
        let &(known, value) = self.0.get(slot(piece))?.as_ref()?;
        (known == piece).then_some(value)
    }

    pub fn insert(&mut self, piece: &'a [u8], value: T) {
        self.0.resize(SLOTS, None);
        self.0[slot(piece)] = Some((piece, value));
    }
}
