//! The `target datalayout` string.

use std::num::NonZeroU8;

use passwright_core::AddressSpace;

/// An alignment: a power of two from 1 to 2³² bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Align(NonZeroU8);

impl Align {
    /// One byte.
    pub const ONE: Self = Self(NonZeroU8::MIN);

    /// The alignment of `bytes`, if that is a power of two in range.
    #[inline]
    pub fn new(bytes: u64) -> Option<Self> {
        (bytes.is_power_of_two() && bytes <= 1 << 32).then(|| Self::of_log2(bytes.trailing_zeros()))
    }

    fn of_log2(log2: u32) -> Self {
        Self(NonZeroU8::MIN.saturating_add(log2.min(32) as u8))
    }

    /// The least alignment that is at least `bytes`.
    pub(super) fn covering(bytes: u64) -> Self {
        Self::of_log2(bytes.checked_next_power_of_two().map_or(32, u64::trailing_zeros))
    }

    /// The number of bytes.
    #[inline]
    pub fn bytes(self) -> u64 {
        1 << (self.0.get() - 1)
    }

    /// The alignment of an address `offset` bytes after one with this alignment.
    pub fn at_offset(self, offset: u64) -> Self {
        self.min(Self::of_log2(offset.trailing_zeros()))
    }

    pub(super) fn round_up(self, size: u64) -> u64 {
        size.saturating_add(self.bytes() - 1) & !(self.bytes() - 1)
    }
}

/// The required and the preferred alignment of a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Alignments {
    pub abi: Align,
    pub preferred: Align,
}

impl Alignments {
    pub fn both(align: Align) -> Self {
        Self { abi: align, preferred: align }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct PointerSpec {
    pub bits: u32,
    pub index_bits: u32,
    pub align: Alignments,
}

/// Rows of a table, sorted by bit width or by address space.
type Specs<T> = Vec<(u32, T)>;

fn set<T>(specs: &mut Specs<T>, key: u32, value: T) {
    match specs.binary_search_by_key(&key, |&(key, _)| key) {
        Ok(at) => specs[at].1 = value,
        Err(at) => specs.insert(at, (key, value)),
    }
}

pub(super) fn find<T: Copy>(specs: &Specs<T>, key: u32) -> Option<T> {
    specs.binary_search_by_key(&key, |&(key, _)| key).ok().map(|at| specs[at].1)
}

/// Byte order, pointer widths and alignments. [`Context::type_layout`](crate::Context::type_layout)
/// applies them to a type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DataLayout {
    big_endian: bool,
    program_space: AddressSpace,
    global_space: AddressSpace,
    alloca_space: AddressSpace,
    non_integral: Vec<u32>,
    pointers: Specs<PointerSpec>,
    pub(super) ints: Specs<Alignments>,
    pub(super) floats: Specs<Alignments>,
    pub(super) vectors: Specs<Alignments>,
    pub(super) aggregates: Alignments,
}

impl Default for DataLayout {
    fn default() -> Self {
        let natural = |bits: u32| (bits, Alignments::both(Align::covering(u64::from(bits) / 8)));
        let eight = Align::covering(8);
        let i64 = (64, Alignments { abi: Align::covering(4), preferred: eight });
        Self {
            big_endian: false,
            program_space: AddressSpace(0),
            global_space: AddressSpace(0),
            alloca_space: AddressSpace(0),
            non_integral: Vec::new(),
            pointers: vec![(
                0,
                PointerSpec { bits: 64, index_bits: 64, align: Alignments::both(eight) },
            )],
            ints: vec![natural(8), natural(16), natural(32), i64],
            floats: [16, 32, 64, 128].map(natural).into(),
            vectors: [64, 128].map(natural).into(),
            aggregates: Alignments { abi: Align::ONE, preferred: eight },
        }
    }
}

const GPU_VECTORS: &str = "i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-n32:64-G1";

/// What LLVM 22 assumes for a module that has a triple and no layout, less the parts that change no
/// size or alignment. A row applies when the triple starts with one of its first words and holds
/// one of its second words; the first such row wins.
#[rustfmt::skip]
const TRIPLE_LAYOUTS: &[(&str, &str, &[&str])] = &[
    ("x86_64 amd64", "", &["p270:32:32-p271:32:32-i64:64-i128:128-f80:128-n8:16:32:64"]),
    ("i386 i486 i586 i686", "windows-gnu mingw cygwin", &["p:32:32-i64:64-i128:128-f80:32-n8:16:32-a:0:32"]),
    ("i386 i486 i586 i686", "windows win32", &["p:32:32-i64:64-i128:128-f80:128-n8:16:32-a:0:32"]),
    ("i386 i486 i586 i686", "apple darwin", &["p:32:32-i128:128-f64:32:64-f80:128-n8:16:32"]),
    ("i386 i486 i586 i686", "", &["p:32:32-i128:128-f64:32:64-f80:32-n8:16:32"]),
    ("arm64_32 aarch64_32", "", &["p:32:32-i64:64-i128:128-n32:64"]),
    ("aarch64_be", "", &["E-i8:8:32-i16:16:32-i64:64-i128:128-n32:64"]),
    ("aarch64 arm64", "apple windows", &["i64:64-i128:128-n32:64"]),
    ("aarch64 arm64", "", &["i8:8:32-i16:16:32-i64:64-i128:128-n32:64"]),
    ("armeb thumbeb", "", &["E-p:32:32-i64:64-v128:64:128-a:0:32-n32"]),
    ("arm thumb", "ios darwin", &["p:32:32-f64:32:64-v64:32:64-v128:32:128-a:0:32-n32"]),
    ("arm thumb", "", &["p:32:32-i64:64-v128:64:128-a:0:32-n32"]),
    ("riscv32 loongarch32 powerpcle", "", &["p:32:32-i64:64-n32"]),
    ("riscv64 loongarch64 wasm64 powerpc64le ppc64le", "", &["i64:64-i128:128-n32:64"]),
    ("powerpc64 ppc64 sparcv9 sparc64 bpfeb", "", &["E-i64:64-i128:128-n32:64"]),
    ("bpf", "", &["i64:64-i128:128-n32:64"]),
    ("powerpc ppc", "", &["E-p:32:32-i64:64-n32"]),
    ("wasm32", "", &["p:32:32-i64:64-i128:128-n32:64"]),
    ("mips64el", "", &["i8:8:32-i16:16:32-i64:64-i128:128-n32:64"]),
    ("mips64", "", &["E-i8:8:32-i16:16:32-i64:64-i128:128-n32:64"]),
    ("mipsel", "", &["p:32:32-i8:8:32-i16:16:32-i64:64-n32"]),
    ("mips", "", &["E-p:32:32-i8:8:32-i16:16:32-i64:64-n32"]),
    ("s390x systemz", "", &["E-i1:8:16-i8:8:16-i64:64-f128:64-v128:64-a:8:16-n32:64"]),
    ("sparc", "", &["E-p:32:32-i64:64-i128:128-f128:64-n32"]),
    ("hexagon", "", &["p:32:32-a:0-n16:32-i64:64"]),
    ("avr", "", &["P1-p:16:8-i16:8-i32:8-i64:8-f32:8-f64:8-n8:16-a:8"]),
    ("msp430", "", &["p:16:16-i32:16-i64:16-f32:16-f64:16-a:8-n8:16"]),
    ("nvptx64", "", &["p6:32:32-i64:64-i128:128-i256:256-n16:32:64"]),
    ("nvptx", "", &["p:32:32-i64:64-i128:128-i256:256-n16:32:64"]),
    ("amdgcn", "", &[GPU_VECTORS, "p2:32:32-p3:32:32-p5:32:32-p6:32:32-p7:160:256:256:32",
                     "p8:128:128:128:48-p9:192:256:256:32-A5-ni:7:8:9"]),
    ("spir", "", &[GPU_VECTORS]),
];

impl DataLayout {
    pub(crate) fn of_triple(triple: &str) -> Self {
        let row = TRIPLE_LAYOUTS.iter().find(|(arches, systems, _)| {
            arches.split(' ').any(|arch| triple.starts_with(arch))
                && systems.split(' ').any(|system| triple.contains(system))
        });
        let text = row.map(|(.., parts)| parts.join("-")).unwrap_or_default();
        Self::parse(&text).expect("the table holds valid layouts")
    }

    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let mut layout = Self::default();
        for part in text.split('-').filter(|_| !text.is_empty()) {
            layout.apply(part).map_err(|why| format!("bad data layout entry `{part}`: {why}"))?;
        }
        Ok(layout)
    }

    fn apply(&mut self, part: &str) -> Result<(), &'static str> {
        if let Some(spaces) = part.strip_prefix("ni:") {
            for space in spaces.split(':') {
                self.non_integral.push(nonzero(space)?);
            }
            return Ok(());
        }
        let (letter, rest) = part.split_at_checked(1).ok_or("it is empty")?;
        let fields: Vec<&str> = rest.split(':').collect();
        match (letter, &fields[..]) {
            ("e", [""]) => self.big_endian = false,
            ("E", [""]) => self.big_endian = true,
            ("P", [space]) => self.program_space = AddressSpace(number(space)?),
            ("G", [space]) => self.global_space = AddressSpace(number(space)?),
            ("A", [space]) => self.alloca_space = AddressSpace(number(space)?),
            ("S", [bits]) => _ = alignment(bits)?,
            ("F", [spec]) => {
                _ = alignment(spec.strip_prefix(['i', 'n']).ok_or("expected `i` or `n`")?)?
            }
            ("m", ["", "e" | "l" | "o" | "m" | "x" | "w" | "a"]) | ("s", _) => {}
            ("n", widths) => widths.iter().try_for_each(|width| nonzero(width).map(drop))?,
            ("a", ["" | "0", "0"]) => self.aggregates = Alignments::both(Align::ONE),
            ("a", ["" | "0", "0", preferred]) => self.aggregates = alignments(&["8", preferred])?,
            ("a", ["" | "0", aligns @ ..]) => self.aggregates = alignments(aligns)?,
            ("i", [bits, aligns @ ..]) => {
                let (bits, align) = (nonzero(bits)?, alignments(aligns)?);
                if bits == 8 && align.abi != Align::ONE {
                    return Err("i8 must be aligned to one byte");
                }
                set(&mut self.ints, bits, align);
            }
            ("f", [bits, aligns @ ..]) => {
                set(&mut self.floats, nonzero(bits)?, alignments(aligns)?)
            }
            ("v", [bits, aligns @ ..]) => {
                set(&mut self.vectors, nonzero(bits)?, alignments(aligns)?)
            }
            ("p", [space, bits, rest @ ..]) if rest.len() <= 3 => {
                self.apply_pointer(space, bits, rest)?
            }
            _ => return Err("LLVM has no such entry"),
        }
        Ok(())
    }

    fn apply_pointer(
        &mut self,
        space: &str,
        bits: &str,
        rest: &[&str],
    ) -> Result<(), &'static str> {
        // `u` and `e` mark pointers with an unstable representation or with external state.
        let digits = space.trim_start_matches(['u', 'e']);
        let number = if digits.is_empty() { 0 } else { number(digits)? };
        if digits.len() < space.len() {
            self.non_integral.push(number);
        }
        let bits = nonzero(bits)?;
        let index_bits = rest.get(2).map_or(Ok(bits), |bits| nonzero(bits))?;
        if index_bits > bits {
            return Err("an index can't be wider than its pointer");
        }
        let align = alignments(&rest[..rest.len().min(2)])?;
        set(&mut self.pointers, number, PointerSpec { bits, index_bits, align });
        Ok(())
    }

    pub(super) fn pointer(&self, space: AddressSpace) -> PointerSpec {
        find(&self.pointers, space.0).unwrap_or(self.pointers[0].1)
    }

    /// Whether the most significant byte comes first in memory.
    pub fn is_big_endian(&self) -> bool {
        self.big_endian
    }

    /// The width of a pointer into `space`.
    pub fn pointer_bits(&self, space: AddressSpace) -> u32 {
        self.pointer(space).bits
    }

    /// The width in which `getelementptr` computes offsets in `space`.
    pub fn index_bits(&self, space: AddressSpace) -> u32 {
        self.pointer(space).index_bits
    }

    /// Whether pointers into `space` have no stable integer value.
    pub fn is_non_integral(&self, space: AddressSpace) -> bool {
        self.non_integral.contains(&space.0)
    }

    /// Where functions are, unless they say otherwise.
    pub fn program_space(&self) -> AddressSpace {
        self.program_space
    }

    /// Where new global variables belong.
    pub fn global_space(&self) -> AddressSpace {
        self.global_space
    }

    /// Where the stack is.
    pub fn alloca_space(&self) -> AddressSpace {
        self.alloca_space
    }
}

fn number(text: &str) -> Result<u32, &'static str> {
    text.parse().ok().filter(|&n| n < 1 << 24).ok_or("expected a number below 2^24")
}

fn nonzero(text: &str) -> Result<u32, &'static str> {
    Some(number(text)?).filter(|&n| n != 0).ok_or("expected a number above 0")
}

fn alignment(text: &str) -> Result<Align, &'static str> {
    let bits = number(text)?;
    Align::new((bits / 8).into())
        .filter(|_| bits % 8 == 0 && bits < 1 << 16)
        .ok_or("an alignment is 8 times a power of two, below 2^16")
}

fn alignments(fields: &[&str]) -> Result<Alignments, &'static str> {
    let (abi, preferred) = match fields {
        [abi] => (alignment(abi)?, alignment(abi)?),
        [abi, preferred] => (alignment(abi)?, alignment(preferred)?),
        _ => return Err("expected one or two alignments"),
    };
    if preferred < abi {
        return Err("the preferred alignment is less than the required one");
    }
    Ok(Alignments { abi, preferred })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_triple_implies_a_layout() {
        for (arches, systems, _) in TRIPLE_LAYOUTS {
            let first = |words: &'static str| words.split(' ').next().unwrap();
            let layout = DataLayout::of_triple(&format!("{}-{}", first(arches), first(systems)));
            assert_ne!(layout, DataLayout::default(), "{arches}");
        }
        assert!(DataLayout::of_triple("powerpc64-linux").is_big_endian());
        assert!(!DataLayout::of_triple("powerpc64le-linux").is_big_endian());
        assert_eq!(DataLayout::of_triple("armv7-linux").pointer_bits(AddressSpace(0)), 32);
    }

    #[test]
    fn malformed_entries_are_refused() {
        for text in
            ["e-", "p:32", "p:32:32:32:64", "i8:16", "i32:24", "i32:64:32", "m:q", "ni:0", "é"]
        {
            assert!(DataLayout::parse(text).is_err(), "{text}");
        }
    }
}
