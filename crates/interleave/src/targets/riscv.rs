//! The segment loads and stores of RISC-V's vector extension.

use passwright_core::Target;
use passwright_ir::{Align, Builder, CastOp, Context, Inst, Type, TypeData, Value};

use super::{Lowering, Segments, Structured, intrinsic, is_element_aligned, struct_of};
use crate::group::{Direction, Shape};
use crate::matching::{Fields, Length, Match, Predicated};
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

    /// `args` are the address, the mask and the length.
    fn load_fixed(&self, build: &mut Builder<'_>, ty: Type, count: u32, args: [Value; 3]) -> Inst {
        let overloads = [ty, build.function.value_type(build.cx, args[0]), self.length];
        let result = struct_of(build.cx, ty, count);
        intrinsic(build, &format!("llvm.riscv.seg{count}.load.mask"), &overloads, result, &args)
    }

    fn store_fixed(&self, build: &mut Builder<'_>, values: &[Value], args: [Value; 3]) -> Inst {
        let [ty, pointer] = [values[0], args[0]].map(|it| build.function.value_type(build.cx, it));
        let name = format!("llvm.riscv.seg{}.store.mask", values.len());
        intrinsic(build, &name, &[ty, pointer, self.length], Type::VOID, &[values, &args].concat())
    }

    /// The number of records in `group`. All ones stand for as many as a scalable vector holds.
    fn length_of(&self, build: &mut Builder<'_>, group: &Predicated) -> Value {
        let cx = build.cx;
        let known = match (group.length, cx.as_vector(group.ty)) {
            (Some(Length::Variable(length)), _) if self.length == Type::I32 => return length,
            (Some(Length::Variable(length)), _) => {
                return build.cast(CastOp::ZExt, length, self.length).into();
            }
            (Some(Length::Known(length)), _) => length.into(),
            (None, Some(vector)) if !vector.scalable => vector.lanes.into(),
            (None, _) => -1,
        };
        cx.int(self.length, known).into()
    }

    /// For scalable fields, the type that holds them all, and the logarithm of an element's width.
    fn tuple(&self, cx: &Context, group: &Predicated) -> Option<(Type, Value)> {
        let vector = cx.as_vector(group.ty).filter(|vector| vector.scalable)?;
        let size = cx.store_size(vector.element)? as u32;
        let mut bytes = vector;
        (bytes.element, bytes.lanes) = (Type::I8, vector.lanes * size);
        let (name, bytes) =
            (cx.symbol("riscv.vector.tuple"), cx.intern_type(TypeData::Vector(bytes)));
        let tuple = cx.intern_type(TypeData::Target(name, [bytes].into(), [group.factor].into()));
        Some((tuple, cx.int(self.length, (8 * size).ilog2().into()).into()))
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

    fn segments(&self) -> Option<&dyn Segments> {
        Some(self)
    }
}

impl Structured for RiscV {
    fn name(&self, direction: Direction) -> &'static str {
        Segments::name(self)[direction as usize]
    }

    fn load(
        &self,
        build: &mut Builder<'_>,
        ty: Type,
        count: u32,
        address: Value,
        _: Align,
    ) -> Inst {
        let [mask, length] = self.all_lanes(build, ty);
        self.load_fixed(build, ty, count, [address, mask, length])
    }

    fn store(&self, build: &mut Builder<'_>, values: &[Value], address: Value, _: Align) -> Inst {
        let [mask, length] = self.all_lanes(build, build.function.value_type(build.cx, values[0]));
        self.store_fixed(build, values, [address, mask, length])
    }
}

/// The policy that lets a load change the lanes that it skips.
const AGNOSTIC: i64 = 3;

impl Segments for RiscV {
    fn accepts(&self, cx: &Context, group: &Predicated) -> Result<(), Refusal> {
        let vector = cx.as_vector(group.ty).ok_or(Refusal::NoSegments)?;
        let bits = match vector.element {
            Type::I8 => 8,
            Type::I16 => 16,
            Type::I32 | Type::FLOAT => 32,
            Type::I64 | Type::DOUBLE => 64,
            _ => return Err(Refusal::NoSegments),
        };
        // `vscale` counts 64 bits.
        let register = if vector.scalable { 64 } else { self.register_bits };
        let registers = (u64::from(vector.lanes) * bits).div_ceil(register.into());
        let fits = vector.lanes.is_power_of_two() && registers * u64::from(group.factor) <= 8;
        match group {
            _ if !fits || !vector.scalable && vector.lanes == 1 => Err(Refusal::NoSegments),
            Predicated { filler: Some(_), .. } => Err(Refusal::Filler),
            _ if group.align.bytes() < bits / 8 => Err(Refusal::Misaligned),
            // For one field `llc` has a strided access, which moves less.
            Predicated { fields: Fields::Loaded(fields), .. } if fields.len() == 1 => {
                Err(Refusal::NoGain)
            }
            _ => Ok(()),
        }
    }

    fn name(&self) -> [&'static str; 2] {
        ["vlseg", "vsseg"]
    }

    fn load(&self, build: &mut Builder<'_>, group: &Predicated, mask: Value) -> Vec<Value> {
        let (cx, length) = (build.cx, self.length_of(build, group));
        let Some((tuple, width)) = self.tuple(cx, group) else {
            let fields =
                self.load_fixed(build, group.ty, group.factor, [group.address, mask, length]);
            return (0..group.factor)
                .map(|field| build.extract_value(fields, &[field]).into())
                .collect();
        };
        let overloads = [tuple, Type::PTR, build.function.value_type(cx, mask), self.length];
        let args = [
            cx.poison(tuple).into(),
            group.address,
            mask,
            length,
            cx.int(self.length, AGNOSTIC).into(),
            width,
        ];
        let fields = on_tuple(
            build,
            &format!("llvm.riscv.vlseg{}.mask", group.factor),
            &overloads,
            tuple,
            &args,
        );
        let extract = |field: u32| {
            let args = [fields.into(), cx.int(Type::I32, field.into()).into()];
            on_tuple(build, "llvm.riscv.tuple.extract", &[group.ty, tuple], group.ty, &args).into()
        };
        (0..group.factor).map(extract).collect()
    }

    fn store(&self, build: &mut Builder<'_>, group: &Predicated, mask: Value, fields: &[Value]) {
        let (cx, length) = (build.cx, self.length_of(build, group));
        let Some((tuple, width)) = self.tuple(cx, group) else {
            self.store_fixed(build, fields, [group.address, mask, length]);
            return;
        };
        let mut all = cx.poison(tuple).into();
        for (number, &field) in (0..).zip(fields) {
            let args = [all, field, cx.int(Type::I32, number).into()];
            all =
                on_tuple(build, "llvm.riscv.tuple.insert", &[tuple, group.ty], tuple, &args).into();
        }
        let overloads = [tuple, Type::PTR, build.function.value_type(cx, mask), self.length];
        let args = [all, group.address, mask, length, width];
        on_tuple(
            build,
            &format!("llvm.riscv.vsseg{}.mask", group.factor),
            &overloads,
            Type::VOID,
            &args,
        );
    }
}

/// Like [`intrinsic`], where one of `overloads` is a tuple of registers.
fn on_tuple(
    build: &mut Builder<'_>,
    base: &str,
    overloads: &[Type],
    result: Type,
    args: &[Value],
) -> Inst {
    let cx = build.cx;
    let extend = |name: String, &ty: &Type| match cx.type_data(ty) {
        TypeData::Target(_, register, count) => {
            format!(
                "{name}.triscv.vector.tuple_{}_{}t",
                &cx.intrinsic_name("", register)[1..],
                count[0]
            )
        }
        _ => cx.intrinsic_name(&name, &[ty]),
    };
    build.intrinsic(&overloads.iter().fold(base.to_owned(), extend), result, args)
}
