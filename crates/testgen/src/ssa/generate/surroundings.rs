//! What the functions of one module share: types, variables and declarations.

use passwright_core::FloatFormat;
use passwright_ir::{
    Align, Attr, Attribute, Context, Global, GlobalData, GlobalKind, Linkage, MemoryEffects,
    MemoryKind, MemoryUse, Module, Packing, Type, Variable,
};

use super::constants::constant;
use super::recipe::{Feature, Statement, Weights};
use crate::Dice;
use crate::ssa::unused_globals;

pub(super) struct Surroundings {
    pub weights: Weights,
    pub statements: Vec<(u32, Statement)>,
    pub buffer_bytes: u64,
    /// The integer types in use. They are few, so that values meet.
    pub integers: Vec<Type>,
    pub floats: Vec<Type>,
    pub vectors: Vec<Type>,
    pub aggregate: Type,
    /// The types of parameters, phis and objects, with their weights.
    pub types: Vec<(u32, Type)>,
    pub variables: Vec<Global>,
    /// `void (...)`, whose only effect is to be seen.
    pub see: Global,
    /// `void (ptr)`, which may do anything.
    pub escape: Global,
    /// `void ()`, which doesn't return.
    pub stop: Global,
    /// Functions from one integer to one, with every mix of promises.
    pub callees: Vec<Global>,
    pub personality: Global,
    pub helper: Option<Global>,
}

impl Surroundings {
    pub fn new(
        module: &mut Module,
        dice: &mut Dice,
        weights: Weights,
        statements: Vec<(u32, Statement)>,
        buffer_bytes: u64,
    ) -> Self {
        let cx = module.context_mut();
        let widths = [(8, 32), (8, 8), (4, 64), (4, 16), (1, 3), (1, 33), (1, 128)];
        let integers: Vec<_> =
            (0..dice.between(1..=3)).map(|_| cx.int_type(dice.weighted(&widths))).collect();
        let formats = [(4, FloatFormat::Single), (4, FloatFormat::Double), (1, FloatFormat::Half)];
        let floats: Vec<_> = (0..2).map(|_| cx.float_type(dice.weighted(&formats))).collect();
        let lanes = dice.pick(&[2, 4, 3]);
        let mut vectors = vec![cx.vector_type(dice.pick(&integers), lanes)];
        if weights[Feature::Floats] > 0 {
            vectors.push(cx.vector_type(floats[0], lanes));
        }
        let pair = cx.array_type(dice.pick(&integers), 2);
        let aggregate = cx.struct_type(&[dice.pick(&integers), pair], Packing::Aligned);

        let mut types: Vec<_> =
            integers.iter().map(|&ty| (40 / integers.len() as u32, ty)).collect();
        types.extend([(6, Type::I1), (weights[Feature::Aggregates], aggregate)]);
        types.push((weights[Feature::Addresses] / 2, Type::PTR));
        types.extend(floats.iter().map(|&ty| (weights[Feature::Floats] / 2, ty)));
        types.extend(vectors.iter().map(|&ty| (weights[Feature::Vectors] / 2, ty)));
        let variables = (0..dice.between(0..=weights[Feature::Globals]))
            .map(|number| variable(cx, dice, &format!("v{number}"), &types, weights))
            .collect();

        let [nounwind, willreturn] = [Attr::NoUnwind, Attr::WillReturn].map(Attribute::Keyword);
        let hidden = MemoryEffects::NONE.with(MemoryKind::Inaccessible, MemoryUse::ReadWrite);
        let sink = cx.variadic_function_type(Type::VOID, &[]);
        let see = declare(cx, "see", sink, &[nounwind, willreturn, Attribute::Memory(hidden)]);
        let escape = declare(cx, "escape", cx.function_type(Type::VOID, &[Type::PTR]), &[]);
        let never_returns = [Attribute::Keyword(Attr::NoReturn)];
        let stop = declare(cx, "stop", cx.function_type(Type::VOID, &[]), &never_returns);
        let no_memory = Attribute::Memory(MemoryEffects::NONE);
        let reads = Attribute::Memory(MemoryEffects::everywhere(MemoryUse::Read));
        let promises: [(&str, &[Attribute]); 6] = [
            ("unknown", &[]),
            ("pure", &[nounwind, willreturn, no_memory]),
            ("reads", &[nounwind, willreturn, reads]),
            ("writes", &[nounwind, willreturn]),
            ("may_throw", &[willreturn, no_memory]),
            ("may_hang", &[nounwind, no_memory]),
        ];
        let signature = cx.function_type(integers[0], &integers[..1]);
        let callees =
            promises.map(|(name, promises)| declare(cx, name, signature, promises)).into();
        let signature = cx.variadic_function_type(Type::I32, &[]);
        let personality = declare(cx, "__gxx_personality_v0", signature, &[]);
        Self {
            weights,
            statements,
            buffer_bytes,
            integers,
            floats,
            vectors,
            aggregate,
            types,
            variables,
            see,
            escape,
            stop,
            callees,
            personality,
            helper: None,
        }
    }

    pub fn remove_unused(&self, module: &mut Module) {
        let mut unused = unused_globals(module);
        unused.retain(|&global| module.function(global).is_none());
        module.remove_globals(&unused);
    }
}

fn declare(cx: &mut Context, name: &str, signature: Type, promises: &[Attribute]) -> Global {
    let mut data = GlobalData::function(signature);
    if let GlobalKind::Function(header) = &mut data.kind {
        header.attributes.function = cx.attribute_set(promises);
    }
    cx.add_global(name, data).expect("each name is declared once")
}

/// A variable or a constant. Some constants only look as if their contents were known.
fn variable(
    cx: &mut Context,
    dice: &mut Dice,
    name: &str,
    types: &[(u32, Type)],
    weights: Weights,
) -> Global {
    let element = dice.weighted(types);
    let ty = if dice.chance(40) { cx.array_type(element, 4) } else { element };
    let mut variable = Variable::default();
    variable.initializer = Some(constant(cx, dice, ty, weights[Feature::Undef]));
    variable.is_constant = dice.chance(50);
    variable.externally_initialized = dice.chance(6);
    let mut data = GlobalData::new(GlobalKind::Variable(variable), ty);
    data.linkage =
        dice.weighted(&[(6, Linkage::External), (2, Linkage::Internal), (1, Linkage::Weak)]);
    data.align = Align::new(32);
    cx.add_global(name, data).expect("each name is declared once")
}
