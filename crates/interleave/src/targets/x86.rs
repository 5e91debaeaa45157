//! AVX, AVX2 and AVX-512. There are no structured accesses, so every method is a shuffle network
//! whose steps `llc` has single instructions for.

use passwright_core::Target;

use super::{Lowering, Table};
use crate::chain::Unit;
use crate::group::{Direction, Shape};
use crate::matching::Match;
use crate::network::{Method, Reach};
use crate::refusal::Refusal;

/// Measured for `znver3`, in the model and on the hardware.
#[rustfmt::skip]
const AVX2: Table = Table([
    "Tw -  -  -    -  -  -  Zs",
    "Zw Zw Zw Zw   Zs Zs Zs Zs",
    "Tw Tw Zs Zw   Zs Zs Zs Zs",
    "Zw Zw Zw Zw   Zs Zs Zs Zs",
    "Ts Rs Rs Zs   Zs Zs Zs Zs",
    "Zw Zw Rs Zw   Zs Zs Zs Zs",
    "Ts Tw Zs Zs   Zs Zs Zs Zs",
]);

/// For fields of 128 bits.
#[rustfmt::skip]
const AVX2_HALF: Table = Table([
    "Z  -  -  -    Z  Z  -  -",
    "Z  -  Z  -    Z  -  Z  Z",
    "Z  R  Z  Z    Z  Z  Z  -",
    "Z  Z  Z  Z    Z  Z  Z  -",
    "Z  R  Z  -    Z  Z  Z  -",
    "Z  Z  Z  Z    Z  Z  Z  -",
    "Z  Z  R  -    Z  Z  Z  -",
]);

/// Measured for `sapphirerapids`, in the model.
#[rustfmt::skip]
const AVX512: Table = Table([
    "-  -  -  -    -  -  -  -",
    "Z  Z  Z  Z    Z  Z  -  -",
    "T  T  Z  Z    Z  Z  Z  Z",
    "Z  Z  Z  Zs   Z  Z  Z  Rs",
    "T  Z  T  Zs   Z  Z  Z  Z",
    "Z  Z  Z  Zs   Z  Z  Rs Z",
    "T  Ts Zs Zs   T  Z  Z  Z",
]);

/// For fields of 256 bits.
#[rustfmt::skip]
const AVX512_HALF: Table = Table([
    "Ts Ts -  -    Zs Zs Zs -",
    "Zs Zs -  Zw   Zs Zs Z  Zs",
    "Ts Ts Ts Zs   Zs Zs Zs Zs",
    "Zs Zs Zw Zw   Zs Z  Zs Zs",
    "Ts Z  Zs Zs   Z  Z  Z  T",
    "Z  Zs Zw Zw   Zs Z  Zs Zs",
    "Ts Ts Ts Z    Zs Zs Zs Zs",
]);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Avx,
    Avx2,
    Avx512,
    /// With 8- and 16-bit lanes.
    Avx512Bw,
    /// With permutes of bytes across the register.
    Avx512Vbmi,
}

/// Each level, with its feature and the CPUs that stop there.
#[rustfmt::skip]
const LEVELS: [(Level, &str, &str); 5] = [
    (Level::Avx, "avx", "sandybridge corei7-avx ivybridge core-avx-i btver2 bdver1 bdver2 bdver3"),
    (Level::Avx2, "avx2", "x86-64-v3 haswell core-avx2 broadwell skylake alderlake raptorlake meteorlake arrowlake \
        arrowlake-s lunarlake pantherlake gracemont sierraforest grandridge clearwaterforest bdver4 znver1 znver2 znver3"),
    (Level::Avx512, "avx512f", "knl knm"),
    (Level::Avx512Bw, "avx512bw", "x86-64-v4 skylake-avx512 skx cascadelake cooperlake"),
    (Level::Avx512Vbmi, "avx512vbmi", "cannonlake icelake-client icelake-server rocketlake tigerlake sapphirerapids \
        emeraldrapids graniterapids graniterapids-d diamondrapids znver4 znver5"),
];

/// Whether `llc` avoids registers of 512 bits when it tunes for `cpu`, as it does for Intel's.
fn prefers_256_bits(cpu: &str) -> bool {
    let with_masks = LEVELS.iter().filter(|(level, ..)| *level >= Level::Avx512Bw);
    !cpu.starts_with("znver")
        && with_masks.flat_map(|(.., cpus)| cpus.split(' ')).any(|it| it == cpu)
}

pub(super) struct X86 {
    level: Level,
    /// Whether `llc` will use 512-bit registers.
    is_wide: bool,
    /// Whether the function asks for registers of less than 256 bits.
    is_narrow: bool,
    /// Whether one fast instruction permutes the bytes of two registers, as on Zen 4 and 5.
    has_fast_permutes: bool,
}

impl X86 {
    pub fn new(
        target: Target<'_>,
        tuned_for: &str,
        least_legal_bits: Option<u32>,
        preferred_bits: Option<u32>,
    ) -> Result<Self, Refusal> {
        // Turning a feature on turns on those below it, and turning one off turns off those above.
        let lacks_base = ["sse", "sse2", "sse3", "ssse3", "sse4.1", "sse4.2"]
            .into_iter()
            .any(|feature| target.feature(feature) == Some(false));
        let allowed = LEVELS
            .iter()
            .take_while(|(_, feature, _)| !lacks_base && target.feature(feature) != Some(false))
            .last();
        let has = |(_, feature, cpus): &&(Level, &str, &str)| {
            target.feature(feature) == Some(true) || cpus.split(' ').any(|cpu| cpu == target.cpu)
        };
        let level = LEVELS
            .iter()
            .rfind(has)
            .zip(allowed)
            .map(|(present, allowed)| present.0.min(allowed.0));
        let level = level.ok_or(Refusal::NoVectorUnit {
            unit: "AVX, and SSE's shuffles are left to llc",
            flag: "-mavx2",
        })?;
        let prefers_wide = preferred_bits.map_or(!prefers_256_bits(tuned_for), |bits| bits >= 512);
        let is_wide = level >= Level::Avx512
            && (least_legal_bits.is_none_or(|bits| bits > 256) || prefers_wide);
        Ok(Self {
            level,
            is_wide,
            is_narrow: preferred_bits.is_some_and(|bits| bits < 256),
            has_fast_permutes: level == Level::Avx512Vbmi && tuned_for.starts_with("znver"),
        })
    }
}

impl Lowering for X86 {
    fn accepts(&self, found: &Match) -> Result<(), Refusal> {
        match found {
            Match { only_permuted: true, .. } => Err(Refusal::OnlyPermuted),
            _ if self.has_fast_permutes => Err(Refusal::NoGain),
            Match { accesses, .. } if accesses.len() > 1 => Ok(()),
            Match { converted_bits: Some(_), .. } => Err(Refusal::Converted),
            Match { has_neighbours: true, .. } => Err(Refusal::NoGain),
            // In real loops, `llc` wins as often as not by merging these into the code around them.
            Match { shape: Shape { factor: ..=4, .. }, .. } => Err(Refusal::NoGain),
            _ => Ok(()),
        }
    }

    fn unit(&self) -> Option<Unit> {
        match self.level {
            _ if self.is_narrow => None,
            Level::Avx | Level::Avx512 => None,
            Level::Avx2 => Some(Unit::Avx2),
            level => {
                Some(Unit::Avx512 { has_vbmi: level == Level::Avx512Vbmi, is_wide: self.is_wide })
            }
        }
    }

    fn register_bits(&self, shape: &Shape) -> u32 {
        match self.level {
            Level::Avx if shape.bits < 32 => 128,
            level if self.is_wide && (level >= Level::Avx512Bw || shape.bits >= 32) => 512,
            _ => 256,
        }
    }

    fn least_bits(&self) -> u32 {
        64
    }

    fn method(&self, shape: &Shape, lanes: u32) -> Option<Method> {
        let bits = lanes * shape.bits;
        if bits < 128 {
            let is_zip =
                shape.direction == Direction::Store && (shape.factor, shape.bits) == (4, 8);
            return is_zip.then_some(Method::Zips(Reach::Register));
        }
        let table = match bits {
            512 => &AVX512,
            256 if self.level >= Level::Avx512Bw => &AVX512_HALF,
            256 => &AVX2,
            _ => &AVX2_HALF,
        };
        let method = table.method(shape)?;
        let crosses_blocks = match shape.bits {
            8 => self.level >= Level::Avx512Vbmi,
            16 => self.level >= Level::Avx512Bw,
            _ => self.level >= Level::Avx2,
        };
        Some(match method {
            Method::Zips(Reach::Register)
                if !crosses_blocks && shape.direction == Direction::Store =>
            {
                Method::Zips(Reach::SplitBlocks)
            }
            Method::Zips(Reach::Register) | Method::Transpose(Reach::Register)
                if !crosses_blocks =>
            {
                Method::Transpose(Reach::SplitBlocks)
            }
            method => method,
        })
    }
}
