//! SVE's structured accesses, which are scalable and have a predicate.

use passwright_core::FloatFormat;
use passwright_ir::{Builder, Context, Value};

use super::{Segments, intrinsic, struct_of};
use crate::matching::Predicated;
use crate::refusal::Refusal;

pub(super) struct Sve;

impl Segments for Sve {
    fn accepts(&self, cx: &Context, group: &Predicated) -> Result<(), Refusal> {
        let vector =
            cx.as_vector(group.ty).filter(|vector| vector.scalable && group.length.is_none());
        let vector = vector.ok_or(Refusal::NoSegments)?;
        let float = cx.float_format(vector.element).filter(|&format| format != FloatFormat::BFloat);
        let bits = cx.int_width(vector.element).or(float.map(FloatFormat::bits));
        let bits =
            bits.filter(|bits| matches!(bits, 8 | 16 | 32 | 64)).ok_or(Refusal::ElementWidth)?;
        // The lanes that a load skips become zero.
        if group.filler.is_some_and(|filler| !cx.is_zero(filler) && !cx.is_undef_or_poison(filler))
        {
            return Err(Refusal::Filler);
        }
        if group.factor <= 4 && vector.lanes == 128 / bits {
            Ok(())
        } else {
            Err(Refusal::NoSegments)
        }
    }

    fn name(&self) -> [&'static str; 2] {
        ["ld", "st"]
    }

    fn load(&self, build: &mut Builder<'_>, group: &Predicated, mask: Value) -> Vec<Value> {
        let (name, result) = (
            format!("llvm.aarch64.sve.ld{}.sret", group.factor),
            struct_of(build.cx, group.ty, group.factor),
        );
        let fields = intrinsic(build, &name, &[group.ty], result, &[mask, group.address]);
        (0..group.factor).map(|field| build.extract_value(fields, &[field]).into()).collect()
    }

    fn store(&self, build: &mut Builder<'_>, group: &Predicated, mask: Value, fields: &[Value]) {
        let (name, args) = (
            format!("llvm.aarch64.sve.st{}", group.factor),
            [fields, &[mask, group.address]].concat(),
        );
        intrinsic(build, &name, &[group.ty], passwright_ir::Type::VOID, &args);
    }
}
