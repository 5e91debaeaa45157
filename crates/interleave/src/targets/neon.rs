//! NEON, on AArch64 and on 32-bit ARM.

use passwright_core::Target;
use passwright_ir::{Align, Builder, Inst, Type, Value};

use super::sve::Sve;
use super::{Lowering, Segments, Structured, Table, intrinsic, is_element_aligned, struct_of};
use crate::chain::Unit;
use crate::group::{Direction, Shape};
use crate::matching::Match;
use crate::network::Method;
use crate::refusal::Refusal;

/// For any AArch64 core: the structured access wherever there is one.
#[rustfmt::skip]
const AARCH64: Table = Table([
    "2  2  2  2    2  2  2  2",
    "3  3  3  3    3  3  3  3",
    "4  4  4  4    4  4  4  4",
    "R  R  R  -    Z  R  -  -",
    "3  3  R  -    3  3  Z  -",
    "R  R  R  R    Z  R  -  -",
    "4  4  Z  -    Z  Z  Z  -",
]);

/// For cores with four vector pipes, where zips can beat a structured access. Measured for
/// `neoverse-v2`.
#[rustfmt::skip]
const WIDE_AARCH64: Table = Table([
    "2  2  2  2    2  2  2  Z",
    "3  3  3  3    3  3  3  Z",
    "4  4  4  Z    Z  Z  Z  Z",
    "R  R  R  -    Z  R  -  -",
    "3  3  R  -    3  3  Z  -",
    "R  R  R  R    Z  R  R  -",
    "4  4  Z  -    Z  Z  Z  -",
]);

/// For fields of 64 bits. Measured for `neoverse-v2`.
#[rustfmt::skip]
const AARCH64_HALF: Table = Table([
    "2  2  2  -    2  2  2  -",
    "3  3  3  -    3  3  3  -",
    "4  4  4  -    4  4  4  -",
    "R  R  Z  -    -  -  -  -",
    "3  Z  Z  -    3  Z  -  -",
    "R  R  -  -    -  R  -  -",
    "Z  Z  Z  -    4  Z  -  -",
]);

const WIDE_CORES: &[&str] = &["neoverse-v", "cortex-x", "grace"];

/// Measured for `cortex-a57`. There are no structured accesses of 64-bit elements.
#[rustfmt::skip]
const ARM: Table = Table([
    "2  2  2  -    2  2  2  -",
    "3  3  3  Z    3  3  3  -",
    "4  4  4  Z    4  4  4  -",
    "R  R  Z  Z    -  R  R  -",
    "3  3  Z  Z    3  3  3  -",
    "R  R  Z  Z    R  R  R  -",
    "2  2  2  -    4  4  4  -",
]);

/// For fields of 64 bits.
#[rustfmt::skip]
const ARM_HALF: Table = Table([
    "2  2  2  -    2  2  2  -",
    "3  3  3  -    3  3  3  -",
    "4  4  4  -    4  4  4  -",
    "Z  Z  -  -    Z  Z  Z  -",
    "3  3  Z  -    3  3  3  -",
    "Z  R  -  -    Z  Z  Z  -",
    "2  2  -  -    4  4  4  -",
]);

pub(super) struct Neon {
    is_aarch64: bool,
    table: &'static Table,
    needs_alignment: bool,
    has_dot_product: bool,
    has_sve: bool,
}

impl Neon {
    pub fn of_aarch64(target: Target<'_>) -> Result<Self, Refusal> {
        if target.feature("neon") == Some(false) || target.feature("fp-armv8") == Some(false) {
            return Err(Refusal::NoVectorUnit { unit: "NEON", flag: "-march=armv8-a+simd" });
        }
        let is_wide = WIDE_CORES.iter().any(|family| target.cpu.starts_with(family));
        let table = if is_wide { &WIDE_AARCH64 } else { &AARCH64 };
        Ok(Self {
            is_aarch64: true,
            table,
            has_dot_product: target.feature("dotprod") == Some(true),
            has_sve: target.feature("sve") == Some(true),
            needs_alignment: target.feature("strict-align") == Some(true),
        })
    }

    pub fn of_arm(target: Target<'_>) -> Result<Self, Refusal> {
        // NEON builds on these, so turning one off turns it off too.
        let lacks_base = ["vfp2", "vfp3", "fpregs", "d32", "fp64"]
            .into_iter()
            .any(|feature| target.feature(feature) == Some(false));
        if lacks_base || !target.feature("neon").unwrap_or(target.cpu.starts_with("cortex-a")) {
            return Err(Refusal::NoVectorUnit { unit: "NEON", flag: "-mfpu=neon" });
        }
        Ok(Self {
            is_aarch64: false,
            table: &ARM,
            has_dot_product: false,
            has_sve: false,
            needs_alignment: target.feature("strict-align") == Some(true),
        })
    }
}

impl Lowering for Neon {
    fn accepts(&self, found: &Match) -> Result<(), Refusal> {
        if self.needs_alignment && !is_element_aligned(found) {
            return Err(Refusal::Misaligned);
        }
        if self.is_aarch64 { beats_llc_on_aarch64(found) } else { Ok(()) }
    }

    fn prefers_unzips(&self) -> bool {
        self.is_aarch64
    }

    /// `arm64_32` widens its pointers as it loads them.
    fn holds_pointers_of(&self, bits: u32) -> bool {
        bits == if self.is_aarch64 { 64 } else { 32 }
    }

    fn register_bits(&self, _: &Shape) -> u32 {
        128
    }

    fn least_bits(&self) -> u32 {
        64
    }

    fn method(&self, shape: &Shape, lanes: u32) -> Option<Method> {
        let half = if self.is_aarch64 { &AARCH64_HALF } else { &ARM_HALF };
        (if lanes * shape.bits == 128 { self.table } else { half }).method(shape)
    }

    fn structured(&self) -> Option<&dyn Structured> {
        Some(self)
    }

    fn segments(&self) -> Option<&dyn Segments> {
        self.has_sve.then_some(&Sve)
    }

    fn unit(&self) -> Option<Unit> {
        let has_dot_product = self.has_dot_product;
        (self.is_aarch64 && !self.needs_alignment).then_some(Unit::Neon { has_dot_product })
    }
}

/// Refuses the accesses for which `llc` has a better way, in `llvm-mca`'s models of real loops.
fn beats_llc_on_aarch64(found: &Match) -> Result<(), Refusal> {
    let shape @ Shape { factor, bits, .. } = found.shape;
    // `llc` widens such fields with masks and shifts.
    if shape.direction == Direction::Load && factor == 4 && found.converted_bits == Some(4 * bits) {
        return Err(Refusal::Converted);
    }
    if found.only_permuted && found.replacements.len() != 1 {
        return Err(Refusal::OnlyPermuted);
    }
    // One `zip2` and a store beat two extractions and `st2`.
    let is_upper_zip = shape.field_bits() == 64
        && matches!(found.fields[..], [Some(first), _] if first.start != 0);
    // A table look-up copies a lane more cheaply than zips of equal fields do.
    let fields =
        || found.fields.iter().flatten().filter(|run| run.left.as_constant().is_none()).enumerate();
    let repeats = fields().any(|(index, run)| fields().take(index).any(|(_, other)| other == run));
    // Look-ups or loads of single lanes pick out one field as well as we can.
    let is_picked =
        shape.used.count_ones() == 1 && shape.missing() > 0 && (bits >= 32 || factor == 3);
    let is_merged = factor > 4
        && (repeats || found.has_neighbours && (bits >= 32 || shape.direction == Direction::Store));
    if is_upper_zip || is_picked || is_merged { Err(Refusal::NoGain) } else { Ok(()) }
}

/// ARM's intrinsics take the alignment, as an `i32` of at most 32.
fn alignment(build: &Builder<'_>, align: Align) -> Value {
    build.cx.int(Type::I32, align.bytes().min(32) as i64).into()
}

impl Structured for Neon {
    fn name(&self, direction: Direction) -> &'static str {
        let name = if direction == Direction::Load { "vld" } else { "vst" };
        &name[usize::from(self.is_aarch64)..]
    }

    fn load(
        &self,
        build: &mut Builder<'_>,
        ty: Type,
        count: u32,
        address: Value,
        align: Align,
    ) -> Inst {
        let pointer = build.function.value_type(build.cx, address);
        let result = struct_of(build.cx, ty, count);
        if self.is_aarch64 {
            return intrinsic(
                build,
                &format!("llvm.aarch64.neon.ld{count}"),
                &[ty, pointer],
                result,
                &[address],
            );
        }
        intrinsic(
            build,
            &format!("llvm.arm.neon.vld{count}"),
            &[ty, pointer],
            result,
            &[address, alignment(build, align)],
        )
    }

    fn store(
        &self,
        build: &mut Builder<'_>,
        values: &[Value],
        address: Value,
        align: Align,
    ) -> Inst {
        let pointer = build.function.value_type(build.cx, address);
        let (ty, count) = (build.function.value_type(build.cx, values[0]), values.len());
        if self.is_aarch64 {
            return intrinsic(
                build,
                &format!("llvm.aarch64.neon.st{count}"),
                &[ty, pointer],
                Type::VOID,
                &[values, &[address]].concat(),
            );
        }
        let args = [&[address], values, &[alignment(build, align)]].concat();
        intrinsic(build, &format!("llvm.arm.neon.vst{count}"), &[pointer, ty], Type::VOID, &args)
    }
}
