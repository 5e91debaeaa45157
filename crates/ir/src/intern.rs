//! An append-only set that many threads can add to through a shared reference.

use std::hash::{BuildHasher, Hash};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use hashbrown::{DefaultHashBuilder, HashTable};

const SHARDS: usize = 64;
const RECENT: usize = 2048;

/// Index and hash of each item. Keeping the hash lets a table grow without visiting items.
type Table = HashTable<(u32, u32)>;

/// It fills a cache line, so that threads which use different shards don't slow each other.
#[derive(Default)]
#[repr(align(64))]
struct Shard(Mutex<Table>);

/// Gives equal items one index. Which index depends on thread timing, so no output may depend on
/// the order of indices.
pub(crate) struct Interner<T> {
    items: boxcar::Vec<T>,
    hasher: DefaultHashBuilder,
    shards: Box<[Shard]>,
    /// A direct-mapped cache of hashes and indices, which answers most requests without a lock.
    recent: Box<[AtomicU64]>,
}

/// Nothing that holds these locks leaves their data half-written.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl<T> Interner<T> {
    pub fn new() -> Self {
        Self {
            items: boxcar::Vec::new(),
            hasher: DefaultHashBuilder::default(),
            shards: (0..SHARDS).map(|_| Shard::default()).collect(),
            recent: empty_cache(),
        }
    }

    #[inline]
    pub fn get(&self, index: u32) -> &T {
        &self.items[index as usize]
    }

    pub fn len(&self) -> usize {
        self.items.count()
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, &T)> {
        self.items.iter().map(|(index, item)| (index as u32, item))
    }

    /// Edits every item in a way that changes neither its hash nor what it equals.
    pub fn for_each_mut(&mut self, mut edit: impl FnMut(&mut T)) {
        for index in 0..self.len() {
            self.items.get_mut(index).map(&mut edit);
        }
    }

    /// An item for editing. Requests find it only while it equals what it was.
    pub fn get_mut(&mut self, index: u32) -> &mut T {
        self.items.get_mut(index as usize).expect("an index of this table")
    }

    /// Adds an item that no later request will find.
    pub fn push_distinct(&self, item: T) -> u32 {
        self.items.push(item) as u32
    }

    /// Finds the item that `matches` `key`, or adds the one that `make` builds from it.
    #[inline]
    pub fn intern_with<K: Hash>(
        &self,
        key: K,
        matches: impl Fn(&T, &K) -> bool,
        make: impl FnOnce(K) -> T,
    ) -> u32 {
        let hash = self.hasher.hash_one(&key);
        let slot = &self.recent[(hash >> 40) as usize % RECENT];
        let recent = slot.load(Ordering::Acquire);
        if (recent >> 32) as u32 == hash as u32
            && self.items.get(recent as u32 as usize).is_some_and(|item| matches(item, &key))
        {
            return recent as u32;
        }
        let index = self.intern_in_shard((hash >> 32) as usize, hash as u32, key, matches, make);
        slot.store(hash << 32 | u64::from(index), Ordering::Release);
        index
    }

    /// Like [`Self::intern_with`], for an item that is seldom asked for twice. `place` must follow
    /// from `key`. A thread that keeps to a few places finds their tables in its own cache.
    #[inline]
    pub fn intern_at<K: Hash>(
        &self,
        place: usize,
        key: K,
        matches: impl Fn(&T, &K) -> bool,
        make: impl FnOnce(K) -> T,
    ) -> u32 {
        self.intern_in_shard(place, self.hasher.hash_one(&key) as u32, key, matches, make)
    }

    #[inline]
    fn intern_in_shard<K>(
        &self,
        shard: usize,
        hash: u32,
        key: K,
        matches: impl Fn(&T, &K) -> bool,
        make: impl FnOnce(K) -> T,
    ) -> u32 {
        let mut table = lock(&self.shards[shard % SHARDS].0);
        let same = |&(index, other): &(u32, u32)| other == hash && matches(self.get(index), &key);
        if let Some(&(index, _)) = table.find(widen(hash), same) {
            return index;
        }
        let index = self.push_distinct(make(key));
        table.insert_unique(widen(hash), (index, hash), |&(_, hash)| widen(hash));
        index
    }
}

impl<T: Hash + Eq> Interner<T> {
    #[inline]
    pub fn intern(&self, item: T) -> u32 {
        self.intern_with(item, T::eq, |item| item)
    }
}

impl<T: Hash + Eq + Copy> Interner<Box<[T]>> {
    #[inline]
    pub fn intern_slice(&self, items: &[T]) -> u32 {
        self.intern_with(items, |stored, items| **stored == **items, Box::from)
    }
}

impl<T: Clone> Clone for Interner<T> {
    fn clone(&self) -> Self {
        // With every shard locked, no table can name an item that the copy lacks.
        let shards: Vec<_> = self.shards.iter().map(|shard| lock(&shard.0)).collect();
        Self {
            items: self.items.clone(),
            hasher: self.hasher.clone(),
            shards: shards.iter().map(|table| Shard(Mutex::new(Table::clone(table)))).collect(),
            recent: empty_cache(),
        }
    }
}

fn empty_cache() -> Box<[AtomicU64]> {
    (0..RECENT).map(|_| AtomicU64::new(u64::MAX)).collect()
}

#[cfg(test)]
mod tests {
    use rayon::prelude::*;

    use super::*;

    #[test]
    fn threads_agree_on_indices() {
        let interner = Interner::new();
        let indices: Vec<u32> =
            (0..40_000u32).into_par_iter().map(|n| interner.intern(n % 5000)).collect();
        assert_eq!(interner.len(), 5000);
        let copy = interner.clone();
        for (n, index) in (0..).zip(indices) {
            assert_eq!(*interner.get(index), n % 5000);
            assert_eq!(copy.intern(n % 5000), index);
        }
    }
}
