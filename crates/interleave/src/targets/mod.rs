//! What each target can do, and which method is fastest on it.

mod neon;
mod riscv;
mod sve;
mod x86;

use passwright_core::Arch;
use passwright_ir::{Align, Attr, Builder, Context, Global, Inst, Packing, Type, Value};

use crate::chain::Unit;
use crate::group::{Direction, Shape};
use crate::matching::{Match, Predicated};
use crate::network::{Method, Reach};
use crate::refusal::Refusal;

pub(crate) trait Lowering {
    /// Refuses an access for a reason other than its shape.
    fn accepts(&self, found: &Match) -> Result<(), Refusal>;

    /// Whether pointers that have `bits` in memory have as many in a vector register.
    fn holds_pointers_of(&self, _bits: u32) -> bool {
        true
    }

    /// Whether unzips beat a structured load of four fields that stops short and uses at most two.
    fn prefers_unzips(&self) -> bool {
        false
    }

    /// The most bits of one field to move at once.
    fn register_bits(&self, shape: &Shape) -> u32;

    /// The fewest.
    fn least_bits(&self) -> u32;

    /// The best way to move `lanes` records, unless `llc` does as well by itself.
    fn method(&self, shape: &Shape, lanes: u32) -> Option<Method>;

    /// The target's structured accesses, if it has any.
    fn structured(&self) -> Option<&dyn Structured> {
        None
    }

    /// Those that take a mask or scalable vectors.
    fn segments(&self) -> Option<&dyn Segments> {
        None
    }

    /// The vector unit to plan whole chains for.
    fn unit(&self) -> Option<Unit> {
        None
    }
}

/// Loads and stores of the records that a mask chooses.
pub(crate) trait Segments {
    fn accepts(&self, cx: &Context, group: &Predicated) -> Result<(), Refusal>;

    /// The names of the load and of the store, without the number of fields.
    fn name(&self) -> [&'static str; 2];

    /// Gives each field.
    fn load(&self, build: &mut Builder<'_>, group: &Predicated, mask: Value) -> Vec<Value>;

    fn store(&self, build: &mut Builder<'_>, group: &Predicated, mask: Value, fields: &[Value]);
}

/// Loads and stores that interleave several registers.
pub(crate) trait Structured {
    /// The instruction's name, without the number of registers.
    fn name(&self, direction: Direction) -> &'static str;

    /// A call that gives a struct of `count` vectors of type `ty`.
    fn load(
        &self,
        build: &mut Builder<'_>,
        ty: Type,
        count: u32,
        address: Value,
        align: Align,
    ) -> Inst;

    fn store(
        &self,
        build: &mut Builder<'_>,
        values: &[Value],
        address: Value,
        align: Align,
    ) -> Inst;
}

pub(crate) fn lowering_for(cx: &Context, function: Global) -> Result<Box<dyn Lowering>, Refusal> {
    let target = cx.target(function);
    let attribute = |key| cx.string_attribute(cx.function_attributes(function).function, key);
    let is_soft =
        attribute("use-soft-float") == Some(b"true") || target.feature("soft-float") == Some(true);
    // NEON instructions trap in SME's streaming mode.
    let may_stream =
        ["aarch64_pstate_sm_enabled", "aarch64_pstate_sm_compatible", "aarch64_pstate_sm_body"]
            .into_iter()
            .any(|key| attribute(key).is_some());
    if is_soft || may_stream || cx.function_has(function, Attr::NoImplicitFloat) {
        return Err(Refusal::VectorsForbidden);
    }
    let text = |key| std::str::from_utf8(attribute(key)?).ok();
    let number = |key| text(key)?.parse().ok();
    Ok(match target.arch() {
        Arch::AArch64 => Box::new(neon::Neon::of_aarch64(target)?),
        Arch::Arm => Box::new(neon::Neon::of_arm(target)?),
        Arch::RiscV if cx.llvm_version().major() < 21 => return Err(Refusal::OldLlvm),
        Arch::RiscV => Box::new(riscv::RiscV::new(target)?),
        Arch::X86 | Arch::X86_64 => Box::new(x86::X86::new(
            target,
            text("tune-cpu").unwrap_or(target.cpu),
            number("min-legal-vector-width"),
            number("prefer-vector-width"),
        )?),
        _ => return Err(Refusal::NoTarget),
    })
}

/// The fastest method for each shape, at one width of field. There is a row for each factor
/// from 2 to 8. It has a word for loads of 8-, 16-, 32- and 64-bit elements, and then one for stores:
///
/// | Word | Method |
/// |---|---|
/// | `2`, `3`, `4` | [`Method::Structured`] |
/// | `Z`, `T`, `R` | [`Method::Zips`], [`Method::Transpose`], [`Method::Rows`], over the whole register |
/// | with `s` after it | the same, with [`Reach::SplitBlocks`] |
/// | with `w` after it | the same, with [`Reach::SwappedBlocks`] |
/// | `-` | none is faster than `llc`'s own code |
///
/// `cargo xtask bench interleave` measures each cell.
struct Table([&'static str; 7]);

impl Table {
    fn method(&self, shape: &Shape) -> Option<Method> {
        let column =
            (shape.bits / 8).ilog2() + if shape.direction == Direction::Store { 4 } else { 0 };
        let word =
            self.0[shape.factor as usize - 2].split_ascii_whitespace().nth(column as usize)?;
        let reach = match &word[1..] {
            "s" => Reach::SplitBlocks,
            "w" => Reach::SwappedBlocks,
            _ => Reach::Register,
        };
        match &word[..1] {
            "Z" => Some(Method::Zips(reach)),
            "T" => Some(Method::Transpose(reach)),
            "R" => Some(Method::Rows(reach)),
            count => count.parse().ok().map(Method::Structured),
        }
    }
}

/// A call of the intrinsic `base`, whose name goes on with the suffixes of `overloads`.
pub(crate) fn intrinsic(
    build: &mut Builder<'_>,
    base: &str,
    overloads: &[Type],
    result: Type,
    args: &[Value],
) -> Inst {
    let name = build.cx.intrinsic_name(base, overloads);
    build.intrinsic(&name, result, args)
}

fn struct_of(cx: &Context, ty: Type, count: u32) -> Type {
    cx.struct_type(&vec![ty; count as usize], Packing::Aligned)
}

fn is_element_aligned(found: &Match) -> bool {
    found.place.align.bytes() >= u64::from(found.shape.bits / 8)
}
