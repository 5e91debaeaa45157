//! An opcode with its modifiers, such as `ld.shared.v2.f32`.

use std::fmt;

use smallvec::SmallVec;

use super::{Class, Modifier, Opcode, Space, Type};

#[rustfmt::skip]
const CACHE_POLICIES: &[&str] = &[
    "L1::evict_normal", "L1::evict_unchanged", "L1::evict_first", "L1::evict_last", "L1::no_allocate",
    "L2::evict_normal", "L2::evict_unchanged", "L2::evict_first", "L2::evict_last",
    "L2::cache_hint", "L2::64B", "L2::128B", "L2::256B",
];

/// The words of matrix, texture and prefetch instructions that describe their data. No pass
/// needs their meaning: only that they add no effect.
#[rustfmt::skip]
const DESCRIPTIONS: &[&str] = &[
    "a", "b", "c", "d", "sp", "sp::ordered_metadata", "b1", "s4", "u4", "e4m3", "e5m2",
    "1d", "2d", "3d", "a1d", "a2d", "cube", "acube", "2dms", "a2dms", "base", "level", "grad", "g",
    "trap", "zero", "L1", "L2", "fractional", "range", "tensormap", "mask",
];

/// What follows a dot.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Word {
    Type(Type),
    Space(Space),
    Vector(u8),
    Modifier(Modifier),
    /// A cache policy, which changes no value.
    Hint(Box<str>),
    Unknown(Box<str>),
}

/// An opcode with its modifiers, such as `ld.shared.v2.f32`. It displays as its text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mnemonic {
    pub(crate) opcode: Opcode,
    pub(crate) class: Class,
    pub(crate) types: SmallVec<[Type; 4]>,
    pub(crate) space: Option<Space>,
    pub(crate) lanes: u8,
    modifiers: [u128; 2],
    /// An unknown opcode is the first of these.
    words: Vec<Word>,
}

impl Word {
    fn new(text: &str) -> Self {
        let bytes = text.as_bytes();
        let known = Type::from_keyword(bytes)
            .map(Self::Type)
            .or_else(|| Space::from_keyword(bytes).map(Self::Space))
            .or_else(|| Modifier::from_keyword(bytes).map(Self::Modifier));
        known.unwrap_or_else(|| match bytes {
            [b'v', lanes @ (b'2' | b'4' | b'8')] => Self::Vector(lanes - b'0'),
            _ if CACHE_POLICIES.contains(&text) => Self::Hint(text.into()),
            _ => Self::Unknown(text.into()),
        })
    }

    /// Whether the word may give an instruction an effect that its opcode doesn't have.
    fn may_add_effect(&self) -> bool {
        let Self::Unknown(text) = self else { return false };
        let letters = text.bytes().filter(|byte| !byte.is_ascii_digit());
        let is_matrix_shape = letters.clone().eq(*b"mn") || letters.eq(*b"mnk");
        !is_matrix_shape && !DESCRIPTIONS.contains(&&text[..])
    }
}

impl Mnemonic {
    /// The mnemonic that `text` spells.
    pub fn new(text: &str) -> Self {
        let mut parts = text.split('.');
        let first = parts.next().unwrap_or_default();
        let opcode = Opcode::from_keyword(first.as_bytes()).unwrap_or(Opcode::Unknown);
        let name = (opcode == Opcode::Unknown).then(|| Word::Unknown(first.into()));
        Self::of_words(opcode, name.into_iter().chain(parts.map(Word::new)).collect())
    }

    fn of_words(opcode: Opcode, words: Vec<Word>) -> Self {
        let (mut types, mut space, mut lanes, mut modifiers) = (SmallVec::new(), None, 1, [0; 2]);
        for word in &words {
            match *word {
                Word::Type(ty) => types.push(ty),
                Word::Space(named) => space = space.or(Some(named.plain())),
                Word::Vector(count) => lanes = count,
                Word::Modifier(m) => modifiers[m as usize / 128] |= 1 << (m as usize % 128),
                Word::Hint(_) | Word::Unknown(_) => {}
            }
        }
        let mut mnemonic =
            Self { opcode, class: opcode.class(), types, space, lanes, modifiers, words };
        mnemonic.class = mnemonic.classify();
        mnemonic
    }

    fn classify(&self) -> Class {
        use Class::*;
        let is_unusual = self.has_unknown_word() || self.types.is_empty();
        let may_add_effect = || self.words.iter().any(Word::may_add_effect);
        match self.opcode.class() {
            Pure | Carry | Load | Store | Atomic | Exchange if is_unusual => Unknown,
            Pure if self.has(Modifier::Cc) => Carry,
            Store | Atomic if self.has_any(&[Modifier::Async, Modifier::Bulk]) => Ordered,
            Query | Hint if may_add_effect() => Unknown,
            Ordered if self.opcode == Opcode::Wmma && may_add_effect() => Unknown,
            Ordered if self.opcode == Opcode::Wmma && !self.has(Modifier::Store) => Query,
            class => class,
        }
    }

    /// The first word.
    pub fn opcode(&self) -> Opcode {
        self.opcode
    }

    /// What it does besides reading and writing registers. A pass should decide by this, because a
    /// known opcode with an unknown modifier is [`Class::Unknown`].
    pub fn class(&self) -> Class {
        self.class
    }

    /// Its types in the order of the text, so a conversion has the destination's first.
    pub fn types(&self) -> &[Type] {
        &self.types
    }

    /// The first state space, in its [plain](Space::plain) spelling. A generic access has none.
    pub fn space(&self) -> Option<Space> {
        self.space
    }

    /// `N` of `.vN`, or 1.
    pub fn lanes(&self) -> u8 {
        self.lanes
    }

    /// Whether a word is in none of the tables, as the shape of a matrix is.
    pub fn has_unknown_word(&self) -> bool {
        self.words.iter().any(|word| matches!(word, Word::Unknown(_)))
    }

    /// Whether it has `modifier`.
    pub fn has(&self, modifier: Modifier) -> bool {
        self.modifiers[modifier as usize / 128] >> (modifier as usize % 128) & 1 != 0
    }

    /// Whether it has one of `modifiers`.
    pub fn has_any(&self, modifiers: &[Modifier]) -> bool {
        modifiers.iter().any(|&modifier| self.has(modifier))
    }

    /// Whether it has no modifier but these, and no cache policy.
    pub fn has_only(&self, allowed: &[Modifier]) -> bool {
        self.words.iter().all(|word| match word {
            Word::Modifier(modifier) => allowed.contains(modifier),
            Word::Hint(_) | Word::Unknown(_) => false,
            Word::Type(_) | Word::Space(_) | Word::Vector(_) => true,
        })
    }

    /// The known modifiers, in the order of the text.
    pub fn modifiers(&self) -> impl Iterator<Item = Modifier> {
        self.words.iter().filter_map(|word| match *word {
            Word::Modifier(modifier) => Some(modifier),
            _ => None,
        })
    }

    /// The last type, which is that of the sources.
    pub fn ty(&self) -> Option<Type> {
        self.types.last().copied()
    }

    /// How many bytes a load, a store or an atomic touches.
    pub fn access_bytes(&self) -> Option<u32> {
        Some(self.ty()?.bytes() * u32::from(self.lanes))
    }

    /// Whether an access is volatile, or takes part in the memory order.
    pub fn is_strong(&self) -> bool {
        use Modifier::*;
        self.has_any(&[Volatile, Relaxed, Acquire, Release, AcqRel, Sc, Mmio])
    }

    /// This load as a volatile one, which takes no cache operator.
    pub(crate) fn volatile(&self) -> Self {
        let kept = self
            .words
            .iter()
            .filter(|word| matches!(word, Word::Type(_) | Word::Space(_) | Word::Vector(_)));
        let words = [Word::Modifier(Modifier::Volatile)].into_iter().chain(kept.cloned());
        Self::of_words(self.opcode, words.collect())
    }

    /// This vector access with fewer lanes.
    pub(crate) fn with_lanes(&self, lanes: u8) -> Self {
        let words = self.words.iter().filter_map(|word| match word {
            Word::Vector(_) => (lanes > 1).then_some(Word::Vector(lanes)),
            other => Some(other.clone()),
        });
        Self::of_words(self.opcode, words.collect())
    }

    /// Writes the text.
    pub(crate) fn spell(&self, mut put: impl FnMut(&str)) {
        put(self.opcode.keyword());
        for (index, word) in self.words.iter().enumerate() {
            if index > 0 || self.opcode != Opcode::Unknown {
                put(".");
            }
            put(match word {
                Word::Type(ty) => ty.keyword(),
                Word::Space(space) => space.keyword(),
                Word::Vector(2) => "v2",
                Word::Vector(4) => "v4",
                Word::Vector(_) => "v8",
                Word::Modifier(modifier) => modifier.keyword(),
                Word::Hint(text) | Word::Unknown(text) => text,
            });
        }
    }
}

impl fmt::Display for Mnemonic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        self.spell(|piece| text.push_str(piece));
        f.write_str(&text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_that_no_table_names_makes_the_effects_unknown() {
        for (known, class) in [
            ("ld.global.L2::128B.u32", Class::Load),
            ("mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32", Class::Query),
            ("wmma.load.a.sync.aligned.row.m16n16k16.shared.f16", Class::Query),
            ("tex.2d.v4.f32.s32", Class::Query),
            ("prefetch.global.L2", Class::Hint),
        ] {
            assert_eq!(Mnemonic::new(known).class, class, "{known}");
            for word in ["writeback", "L2::discard"] {
                let text = format!("{known}.{word}");
                assert_eq!(Mnemonic::new(&text).class, Class::Unknown, "{text}");
            }
        }
    }
}
