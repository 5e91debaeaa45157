//! Where each state space and each variable lies among generic addresses.

use hashbrown::HashMap;

use super::{Step, unsupported};
use crate::isa::Space;
use crate::variable::Variable;

/// The size of a state space other than the global one.
pub(super) const WINDOW: u64 = 1 << 32;
pub(super) const SHARED: u64 = 1 << 40;
/// Each thread sees its own memory here.
pub(super) const LOCAL: u64 = 2 << 40;
pub(super) const CONST: u64 = 3 << 40;
/// A kernel's parameters. Those of a call are in local memory.
pub(super) const PARAM: u64 = 4 << 40;
/// Where a check puts the results of a device function.
pub(super) const RESULTS: u64 = 5 << 40;
const FUNCTIONS: u64 = 6 << 40;
const VARIABLES: u64 = 1 << 44;
/// Where the local memory of the threads really is, one window after another.
pub(super) const PRIVATE: u64 = 1 << 50;

/// The shared address of the dynamic shared memory, and the most bytes of that.
pub(super) const DYNAMIC: u64 = 1 << 16;
pub(super) const LARGEST_DYNAMIC: u64 = 1 << 24;
/// The least room between two variables, so that running off one is noticed.
const GAP: u64 = 1 << 16;

/// The generic address of address zero of `space`.
pub(super) fn window(space: Space) -> u64 {
    match space {
        Space::Shared | Space::SharedCta | Space::SharedCluster => SHARED,
        Space::Local => LOCAL,
        Space::Const => CONST,
        Space::Param | Space::ParamEntry | Space::ParamFunc => PARAM,
        Space::Global | Space::Reg | Space::Tex => 0,
    }
}

/// The window that holds a generic address, or zero for global memory.
#[inline]
pub(super) fn window_of(address: u64) -> u64 {
    match address & !(WINDOW - 1) {
        found @ (SHARED | LOCAL | CONST | PARAM) => found,
        _ => 0,
    }
}

/// The size of `variable`, if it states one. A size that overflows counts as the largest.
pub(super) fn stated_size(variable: &Variable) -> Option<u64> {
    let is_stated = variable.dimensions.iter().all(Option::is_some);
    variable.bytes().or(is_stated.then_some(u64::MAX))
}

/// Gives each name an address when it is first mentioned. The two sides of a check share one table,
/// so they agree on these.
#[derive(Default)]
pub(super) struct Layout {
    addresses: HashMap<(u64, String), u64>,
    /// The end of what each window holds.
    ends: HashMap<u64, u64>,
}

impl Layout {
    /// The generic address of a variable.
    pub fn variable(&mut self, key: String, space: Space, size: u64, align: u64) -> Step<u64> {
        match window(space) {
            0 => self.take(key, VARIABLES, VARIABLES, size, align),
            base => self.take(key, base + 2 * LARGEST_DYNAMIC, WINDOW / 2, size, align),
        }
    }

    pub fn function(&mut self, name: &str) -> Step<u64> {
        self.take(name.to_owned(), FUNCTIONS, 1 << 40, 0, 1)
    }

    fn take(&mut self, key: String, start: u64, room: u64, size: u64, align: u64) -> Step<u64> {
        let key = (start ^ size.rotate_right(16), key);
        if let Some(&address) = self.addresses.get(&key) {
            return Ok(address);
        }
        let end = self.ends.entry(start).or_default();
        let offset = (*end + GAP).next_multiple_of(align.clamp(1 << 10, 1 << 30));
        if size > room || offset + size > room {
            return unsupported(format!("variables over the limit of {room} bytes in one space"));
        }
        *end = offset + size;
        self.addresses.insert(key, start + offset);
        Ok(start + offset)
    }

    /// The name of the variable that starts last at or before `address`, and its address.
    pub fn before(&self, address: u64) -> Option<(&str, u64)> {
        let near =
            self.addresses.iter().filter(|&(_, &start)| address.wrapping_sub(start) < WINDOW);
        near.max_by_key(|&(_, start)| start).map(|((_, name), &start)| (&name[..], start))
    }
}
