//! The addresses of globals.

use hashbrown::{HashMap, HashSet};

use crate::memory::{Addresses, Kind};
use crate::stop::Step;
use crate::word::{Tag, Word};

/// Gives each global a tag and an address when it is first mentioned. The two sides of a check
/// share one table, so they agree on these.
#[derive(Debug, Default)]
pub(crate) struct Symbols {
    by_identity: HashMap<u64, usize>,
    symbols: Vec<(String, Word)>,
    labels: HashSet<Tag>,
    addresses: Addresses,
}

impl Symbols {
    /// The address of the global that `identity` stands for.
    pub fn intern(
        &mut self,
        identity: u64,
        name: &str,
        pointer_bits: u32,
        size: u64,
        align: u64,
    ) -> Step<Word> {
        if let Some(&index) = self.by_identity.get(&identity) {
            return Ok(self.symbols[index].1);
        }
        let base = self.addresses.take(Kind::Global, pointer_bits, size, align)?;
        let address = Word::tagged(base, Tag::global(self.symbols.len()));
        self.by_identity.insert(identity, self.symbols.len());
        self.symbols.push((name.to_owned(), address));
        Ok(address)
    }

    /// The name and the address of the global with this tag.
    pub fn get(&self, tag: Tag) -> Option<(&str, Word)> {
        self.symbols.get(tag.as_global()?).map(|(name, address)| (name.as_str(), *address))
    }

    /// Whether this is the tag of a block's address.
    pub fn is_label(&self, tag: Tag) -> bool {
        self.labels.contains(&tag)
    }

    pub fn mark_label(&mut self, tag: Tag) {
        self.labels.insert(tag);
    }

    /// The last global that starts at or before `address`.
    pub fn before(&self, address: u64) -> Option<Word> {
        let starts = self.symbols.iter().map(|&(_, start)| start);
        starts.filter(|start| start.bits <= address).max_by_key(|start| start.bits)
    }
}
