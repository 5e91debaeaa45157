//! Works out which release of LLVM a text is from.

use super::{LlvmVersion, since};
use crate::{Attr, Context, Field, Intrinsic, Metadata, Module};

/// The first release of rustc with each release of LLVM, by their minor and major numbers.
const RUSTC: [(u32, u32); 9] =
    [(0, 14), (65, 15), (70, 16), (73, 17), (78, 18), (82, 19), (87, 20), (91, 21), (95, 22)];

/// The first release of Apple's clang with each release of LLVM, by their major numbers.
const APPLE_CLANG: [(u32, u32); 5] = [(0, 14), (15, 16), (16, 17), (17, 19), (21, 21)];

/// What the spelling of a text says about the release that printed it. The IR keeps no trace of
/// this, so a reader gathers it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct VersionEvidence {
    /// The major number of the oldest release that reads every spelling, or 0.
    at_least: u32,
    /// Whether something is spelled as the latest release would not print it.
    pub is_old: bool,
    /// Whether a pointer has a type, as before LLVM 15.
    pub has_typed_pointers: bool,
}

impl VersionEvidence {
    /// Notes a debug record.
    #[inline]
    pub fn note_debug_record(&mut self) {
        self.note_since(since::DEBUG_RECORDS);
    }

    /// Notes `splat (...)`.
    pub fn note_splat(&mut self) {
        self.note_since(since::SPLATS);
    }

    /// Notes `inrange` with offsets.
    pub fn note_inrange_offsets(&mut self) {
        self.note_since(since::INRANGE_OFFSETS);
    }

    /// Notes an attribute by its present name.
    pub fn note_attribute(&mut self, kind: Attr) {
        self.note_since(since::attribute(kind).major);
    }

    #[inline]
    fn note_since(&mut self, major: u32) {
        self.at_least = self.at_least.max(major);
    }

    /// The evidence of two parts of a text together.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        Self {
            at_least: self.at_least.max(other.at_least),
            is_old: self.is_old || other.is_old,
            has_typed_pointers: self.has_typed_pointers || other.has_typed_pointers,
        }
    }

    /// The oldest release that the text can be from, if its producer has the major number
    /// `producer`. What the module holds may raise that: see [`Module::oldest_version`].
    ///
    /// Text that shows no age, or that is from before [`LlvmVersion::OLDEST`], is for the latest.
    pub fn least_version(self, producer: Option<u32>) -> LlvmVersion {
        let by_spelling = (self.is_old && !self.has_typed_pointers).then_some(LlvmVersion::OLDEST);
        let least = producer.map_or(by_spelling, LlvmVersion::new).unwrap_or_default();
        least.max(LlvmVersion::new(self.at_least).unwrap_or(LlvmVersion::OLDEST))
    }
}

/// The release of LLVM behind a producer such as `Debian clang version 16.0.6`.
fn release_of(producer: &[u8]) -> Option<u32> {
    let producer = std::str::from_utf8(producer).ok()?;
    let number_after = |prefix: &str| {
        let (_, rest) = producer.split_once(prefix)?;
        rest.split(|it: char| !it.is_ascii_digit()).next()?.parse::<u32>().ok()
    };
    let look_up = |table: &[(u32, u32)], own| Some(table.iter().rfind(|row| row.0 <= own)?.1);
    if let Some(minor) = number_after("rustc version 1.") {
        look_up(&RUSTC, minor)
    } else if let Some(major) = number_after("Apple clang version ") {
        look_up(&APPLE_CLANG, major)
    } else {
        number_after("clang version ").or_else(|| number_after("flang version "))
    }
}

impl Module {
    /// Sets the version of a module that has just been read. The declarations of `llvm.dbg.value`
    /// and its kin stay in their places only if that release calls them.
    pub fn set_input_version(&mut self, version: LlvmVersion) {
        self.context_mut().set_llvm_version(version);
        let cx = self.context();
        let is_spare = |&it: &_| cx.is_spare_debug_intrinsic(it) && self.function(it).is_none();
        let spare: Vec<_> = cx.globals().filter(is_spare).collect();
        self.remove_globals(&spare);
    }

    /// The major number of the newest LLVM that `!llvm.ident` or a compile unit names as a producer.
    pub fn producer_release(&self) -> Option<u32> {
        let cx = self.context();
        let lists = self.named_metadata.iter();
        let lists =
            lists.filter(|(name, _)| matches!(cx.text(*name), b"llvm.ident" | b"llvm.dbg.cu"));
        let release = |&node| {
            let data = cx.node_data(node);
            match data.field(Field::Producer).or(data.operand(0))? {
                Metadata::String(producer) => release_of(cx.text(producer)),
                _ => None,
            }
        };
        lists.flat_map(|(_, nodes)| nodes).filter_map(release).max()
    }
}

impl Context {
    /// Whether a lifetime marker is declared with a size, as it was before LLVM 22.
    pub fn has_sized_lifetimes(&self) -> bool {
        self.globals().any(|global| {
            matches!(
                self.intrinsic(global),
                Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd)
            ) && self.signature(global).params().len() == 2
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn producers_name_their_llvm() {
        let cases = [
            ("Debian clang version 16.0.6 (15~deb12u1)", Some(16)),
            ("clang version 19.0.0git", Some(19)),
            ("clang LLVM (rustc version 1.81.0 (eeb90cda1 2024-09-04))", Some(18)),
            ("rustc version 1.95.0", Some(22)),
            ("Apple clang version 16.0.0 (clang-1600.0.26.6)", Some(17)),
            ("ldc version 1.30.0", None),
        ];
        for (producer, release) in cases {
            assert_eq!(release_of(producer.as_bytes()), release, "{producer}");
        }
    }
}
