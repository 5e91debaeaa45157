//! A set of blocks or instructions, for the inner loops of passes.

use std::marker::PhantomData;

use cranelift_entity::EntityRef;

/// One byte for each entity. Unlike an `EntitySet`, it makes no call on each insertion.
pub(crate) struct Marks<E>(Vec<bool>, PhantomData<E>);

impl<E: EntityRef> Marks<E> {
    /// An empty set, with room for the indices below `bound`. It grows for any other.
    pub fn new(bound: usize) -> Self {
        Self(vec![false; bound], PhantomData)
    }

    #[inline]
    pub fn contains(&self, entity: E) -> bool {
        self.0.get(entity.index()).is_some_and(|&marked| marked)
    }

    /// Gives whether `entity` is new to the set.
    #[inline]
    pub fn insert(&mut self, entity: E) -> bool {
        if entity.index() >= self.0.len() {
            self.grow(entity);
        }
        !std::mem::replace(&mut self.0[entity.index()], true)
    }

    #[cold]
    fn grow(&mut self, entity: E) {
        self.0.resize(entity.index() + 1, false);
    }

    pub fn clear(&mut self) {
        self.0.fill(false);
    }

    /// Gives whether `entity` was in the set.
    #[inline]
    pub fn remove(&mut self, entity: E) -> bool {
        self.0.get_mut(entity.index()).is_some_and(std::mem::take)
    }
}
