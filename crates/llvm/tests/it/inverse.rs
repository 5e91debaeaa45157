//! Printing and reading are inverses, on generated types, constants and names. The facade's tests
//! do the same for generated programs.

use passwright_core::{AddressSpace, Float, FloatFormat, Int};
use passwright_ir::{Builder, Constant, ConstantKind, Context, GlobalData, Module, Packing, Type};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// A constant, apart from any module.
#[derive(Clone, Debug)]
enum Plan {
    Int(u32, u128),
    Float(FloatFormat, u128),
    Null(u32),
    Bytes(Vec<u8>),
    Poison(Box<Plan>),
    Vector(u32, Vec<u8>),
    Array(Box<Plan>, usize),
    Struct(Vec<Plan>, bool),
}

impl Plan {
    fn make(&self, cx: &Context) -> Constant {
        let type_of = |constant| cx.constant_data(constant).ty;
        match self {
            Self::Int(width, bits) => cx.int_constant(Int::from_u128(*width, *bits)),
            Self::Float(format, bits) => {
                cx.float_constant(Float::from_bits(*format, bits >> (128 - format.bits())))
            }
            Self::Null(space) => cx.zero(cx.pointer_type(AddressSpace(*space))),
            Self::Bytes(bytes) => cx.constant(
                cx.array_type(Type::I8, bytes.len() as u64),
                ConstantKind::Bytes(bytes[..].into()),
            ),
            Self::Poison(like) => cx.poison(type_of(like.make(cx))),
            Self::Vector(width, lanes) => {
                let lanes: Vec<_> =
                    lanes.iter().map(|&lane| cx.int(cx.int_type(*width), lane.into())).collect();
                cx.aggregate(cx.vector_type(cx.int_type(*width), lanes.len() as u32), &lanes)
            }
            Self::Array(member, len) => {
                let member = member.make(cx);
                cx.aggregate(cx.array_type(type_of(member), *len as u64), &vec![member; *len])
            }
            Self::Struct(members, packed) => {
                let members: Vec<_> = members.iter().map(|member| member.make(cx)).collect();
                let types: Vec<_> = members.iter().map(|&member| type_of(member)).collect();
                cx.aggregate(
                    cx.struct_type(
                        &types,
                        if *packed { Packing::Packed } else { Packing::Aligned },
                    ),
                    &members,
                )
            }
        }
    }
}

fn plan() -> impl Strategy<Value = Plan> {
    use FloatFormat::*;
    let formats =
        prop::sample::select(&[Half, BFloat, Single, Double, X87, Quad, DoubleDouble][..]);
    // Set exponent bits make infinities and NaNs, and clear low bits make short decimals.
    let bits = (any::<u128>(), any::<bool>(), 0..128u32).prop_map(|(bits, special, low)| {
        (bits >> low << low) | (u128::from(special) * (0x7ff << 116))
    });
    let leaf = prop_oneof![
        (1..200u32, any::<u128>()).prop_map(|(width, bits)| Plan::Int(width, bits)),
        (formats, bits).prop_map(|(format, bits)| Plan::Float(format, bits)),
        (0..3u32).prop_map(Plan::Null),
        vec(any::<u8>(), 0..6).prop_map(Plan::Bytes),
        (1..9u32, vec(0..3u8, 1..4)).prop_map(|(width, lanes)| Plan::Vector(width, lanes)),
    ];
    leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            inner.clone().prop_map(|like| Plan::Poison(Box::new(like))),
            (inner.clone(), 0..3usize).prop_map(|(member, len)| Plan::Array(Box::new(member), len)),
            (vec(inner, 0..4), any::<bool>())
                .prop_map(|(members, packed)| Plan::Struct(members, packed)),
        ]
    })
}

fn name() -> impl Strategy<Value = Vec<u8>> {
    vec(prop_oneof![prop::sample::select(&b"a1.-$\\\" :"[..]), 1..=255u8], 0..4)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn constants_survive(plan in plan(), name in name()) {
        let mut module = Module::new();
        let constant = plan.make(module.context());
        let ty = module.context().constant_data(constant).ty;
        module.context_mut().add_global(&name, GlobalData::variable(ty, Some(constant))).unwrap();

        let read = crate::load(module.to_string()).unwrap();
        let cx = read.context();
        let global = cx.globals().next().unwrap();
        prop_assert_eq!(cx.global_name(global), name);
        prop_assert_eq!(cx.global(global).as_variable().unwrap().initializer, Some(plan.make(cx)));
    }

    #[test]
    fn local_names_survive_or_are_made_unique(names in vec(name(), 1..12)) {
        let mut module = Module::new();
        let (function, cx) = module.add_function("f", Type::I8, &[Type::I8]).unwrap();
        let mut value = function.param(0);
        let mut build = Builder::in_new_block(function, cx);
        for pair in names.chunks(2) {
            value = build.add(value, value).into();
            let next = build.function.add_block();
            build.jump(next);
            build.switch_to(next);
            build.function.set_name(value, &pair[0]);
            build.function.set_name(next, &pair[pair.len() - 1]);
        }
        build.ret(value);

        let text = module.to_string();
        let read = crate::load(&text).unwrap();
        prop_assert_eq!(read.to_string(), text);
        let function = &read.functions()[0];
        prop_assert_eq!(function.name(function.first_inst(function.entry()).unwrap()), &names[0]);
    }
}
