//! The segment loads and stores of RISC-V's vector extension.

use passwright_core::Target;
use passwright_ir::{Align, Builder, Inst, Type, Value};

use super::{Lowering, Structured, intrinsic, is_element_aligned, struct_of};
use crate::group::{Direction, Shape};
use crate::matching::Match;
use crate::network::Method;
use crate::refusal::Refusal;

pub(super) struct RiscV {
    /// The least `VLEN` that the features promise.
    register_bits: u32,
    /// The type of a vector length.
    length: Type,
}

impl RiscV {
    pub fn new(target: Target<'_>) -> Result<Self, Refusal> {
        if target.feature("v") != Some(true) {
            return Err(Refusal::NoVectorUnit { unit: "the V extension", flag: "-march=rv64gcv" });
        }
        let promised = (7..=16)
            .map(|log2| 1 << log2)
            .rfind(|bits| target.feature(&format!("zvl{bits}b")) == Some(true));
        let length = if target.triple.starts_with("riscv32") { Type::I32 } else { Type::I64 };
        Ok(Self { register_bits: promised.unwrap_or(128), length })
    }

    /// A mask of all lanes, and their number.
    fn all_lanes(&self, build: &Builder<'_>, ty: Type) -> [Value; 2] {
        let cx = build.cx;
        let lanes = cx.member_count(ty).expect("a field is a fixed vector");
        [cx.int(cx.with_scalar_type(ty, Type::I1), 1), cx.int(self.length, lanes as i64)]
            .map(Value::from)
    }
}

impl Lowering for RiscV {
    fn accepts(&self, found: &Match) -> Result<(), Refusal> {
        if !is_element_aligned(found) {
            return Err(Refusal::Misaligned);
        }
        // For one field `llc` has a strided access, which moves less.
        let fields = match found.shape.direction {
            Direction::Load => found.shape.used.count_ones() as usize,
            Direction::Store => found.fields.iter().flatten().count(),
        };
        if fields == 1 { Err(Refusal::NoGain) } else { Ok(()) }
    }

    /// All fields together may take eight registers, and each a power of two of them.
    fn register_bits(&self, shape: &Shape) -> u32 {
        self.register_bits << (8 / shape.factor).ilog2()
    }

    fn least_bits(&self) -> u32 {
        16
    }

    fn method(&self, shape: &Shape, _: u32) -> Option<Method> {
        Some(Method::Structured(shape.factor))
    }

    fn structured(&self) -> Option<&dyn Structured> {
        Some(self)
    }
}

impl Structured for RiscV {
    fn name(&self, direction: Direction) -> &'static str {
        if direction == Direction::Load { "vlseg" } else { "vsseg" }
    }

    fn load(
        &self,
        build: &mut Builder<'_>,
        ty: Type,
        count: u32,
        address: Value,
        _: Align,
    ) -> Inst {
        let pointer = build.function.value_type(build.cx, address);
        let ([mask, length], result) = (self.all_lanes(build, ty), struct_of(build.cx, ty, count));
        intrinsic(
            build,
            &format!("llvm.riscv.seg{count}.load.mask"),
            &[ty, pointer, self.length],
            result,
            &[address, mask, length],
        )
    }

    fn store(&self, build: &mut Builder<'_>, values: &[Value], address: Value, _: Align) -> Inst {
        let pointer = build.function.value_type(build.cx, address);
        let ty = build.function.value_type(build.cx, values[0]);
        let args = [values, &[address], &self.all_lanes(build, ty)].concat();
        intrinsic(
            build,
            &format!("llvm.riscv.seg{}.store.mask", values.len()),
            &[ty, pointer, self.length],
            Type::VOID,
            &args,
        )
    }
}
