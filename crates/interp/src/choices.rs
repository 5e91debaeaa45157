//! The choices that a program's meaning leaves open, and a way to try them all.

/// Scrambles two numbers into one. It is the finaliser of SplitMix64.
#[inline]
pub fn mix(a: u64, b: u64) -> u64 {
    let mut x = (a.rotate_left(23) ^ b).wrapping_add(a).wrapping_add(0x9e37_79b9_7f4a_7c15);
    x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}

/// A hash of `bytes` that is the same on every host.
pub fn hash_bytes(bytes: &[u8]) -> u64 {
    let word = |chunk: &[u8]| chunk.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
    bytes.chunks(8).fold(bytes.len() as u64, |hash, chunk| mix(hash, word(chunk)))
}

/// Decides a run's choices, and remembers the small ones so that another run can differ.
#[derive(Clone, Debug, Default)]
pub(crate) struct Choices {
    /// With a seed of zero, every choice that isn't forced is the first.
    seed: u64,
    drawn: u64,
    /// The option taken and the number of options, for each choice of the run.
    path: Vec<(u32, u32)>,
    next: usize,
}

/// How many choices of one run are remembered.
const LONGEST_PATH: usize = 1 << 12;

impl Choices {
    pub fn seeded(seed: u64) -> Self {
        Self { seed, ..Self::default() }
    }

    /// Any bits. The caller must tag them as a choice, because they can't be enumerated.
    pub fn any(&mut self) -> u64 {
        self.drawn += 1;
        if self.seed == 0 { 0 } else { mix(self.seed, self.drawn) }
    }

    /// One of `options`, counted from zero.
    pub fn one_of(&mut self, options: u32) -> u32 {
        self.next += 1;
        if let Some(&(forced, _)) = self.path.get(self.next - 1) {
            return forced % options;
        }
        let taken = (self.any() % u64::from(options)) as u32;
        if self.path.len() < LONGEST_PATH {
            self.path.push((taken, options));
        }
        taken
    }

    /// How many choices the run has made.
    pub fn count(&self) -> u64 {
        self.drawn + self.next as u64
    }

    pub fn none_made(&self) -> bool {
        self.path.is_empty()
    }

    /// The choices for the next run of a depth-first walk that began with `default()`, or `None`
    /// when every combination has been run.
    pub fn successor(mut self) -> Option<Self> {
        loop {
            let (taken, options) = self.path.pop()?;
            if taken + 1 < options {
                self.path.push((taken + 1, options));
                return Some(Self { path: self.path, ..Self::default() });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_walk_visits_every_path_of_an_uneven_tree_once() {
        let (mut next, mut leaves) = (Some(Choices::default()), Vec::new());
        while let Some(mut choices) = next {
            let first = choices.one_of(3);
            leaves.push((first, (first == 1).then(|| choices.one_of(2))));
            next = choices.successor();
        }
        assert_eq!(leaves, [(0, None), (1, Some(0)), (1, Some(1)), (2, None)]);
    }
}
