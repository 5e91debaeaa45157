//! What a generated module holds, and how much of each.

use passwright_ir::{Context, Module};

use super::surroundings::Surroundings;
use super::{Body, arithmetic, calls, control, debug, guarded, memory};
use crate::Dice;

macro_rules! features {
    ($($(#[$doc:meta])* $name:ident $weight:literal,)*) => {
        /// Something that generated code can have more or less of.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Feature { $($(#[$doc])* #[doc = concat!("The default is ", $weight, ".")] $name,)* }

        const DEFAULT_WEIGHTS: [u32; [$($weight),*].len()] = [$($weight),*];
    };
}

features! {
    /// The weight of statements with integer arithmetic, comparisons, casts and selects.
    Integers 40,
    /// The weight of statements with floats.
    Floats 8,
    /// The weight of statements that take vectors apart and build them.
    Vectors 6,
    /// The weight of statements that take structs apart and build them.
    Aggregates 2,
    /// The weight of calls of arithmetic intrinsics.
    Intrinsics 5,
    /// The weight of plain loads and stores of whole objects.
    Accesses 20,
    /// The weight of accesses with another type than their object's, `memset` and `memcpy`.
    PartialAccesses 4,
    /// The weight of accesses under a condition, without which their address is not valid. They
    /// need `Accesses` and `Branches` too, and add two blocks.
    GuardedAccesses 3,
    /// The weight of volatile and atomic accesses.
    OrderedAccesses 2,
    /// The weight of statements that compute, compare or publish an address.
    Addresses 4,
    /// The weight of statements that end an alloca's lifetime and start it again.
    Lifetimes 2,
    /// The weight of calls of functions, with and without effects.
    Calls 10,
    /// The weight of statements that control never gets past, such as a `noreturn` call.
    DeadEnds 1,

    /// The weight of two-way branches, where a jump weighs 30.
    Branches 40,
    /// The weight of switches, where a jump weighs 30.
    Switches 8,
    /// The weight of counted edges back to a dominator, where a jump weighs 30.
    Loops 12,
    /// The weight of edges back to any block, which make irreducible flow, where a jump weighs 30.
    Irreducible 4,
    /// The weight of `invoke`, where a jump weighs 30.
    Exceptions 2,
    /// The weight of `indirectbr`, where a jump weighs 30.
    IndirectBranches 1,
    /// The weight of `unreachable`, where a jump weighs 30.
    Unreachable 3,
    /// The weight of edges back that nothing counts, where a jump weighs 30. With these, a
    /// function may not end.
    EndlessLoops 0,

    /// The percentage of blocks that nothing leads to.
    DeadBlocks 3,
    /// The percentage of blocks without statements.
    EmptyBlocks 20,
    /// The percentage of joins with phis.
    Phis 60,
    /// The percentage of conditions and switches that compare one parameter with small constants.
    Equalities 15,
    /// The percentage of terminators with branch weights or loop metadata.
    Hints 8,
    /// The percentage of operands that are constants although a value is at hand.
    Constants 20,
    /// The percentage of operations with flags or metadata that can make poison.
    Flags 15,
    /// The percentage of constants that are `undef` or `poison`.
    Undef 3,
    /// The most allocas at the entry of a function.
    Allocas 3,
    /// The most global variables.
    Globals 3,
    /// The percentage of modules with a second function, which the first calls.
    Callees 10,
    /// The percentage of modules with debug information.
    DebugInfo 15,
}

/// The weights that hold for one module.
#[derive(Clone, Copy, Debug)]
pub(super) struct Weights([u32; DEFAULT_WEIGHTS.len()]);

impl std::ops::Index<Feature> for Weights {
    type Output = u32;

    fn index(&self, feature: Feature) -> &u32 {
        &self.0[feature as usize]
    }
}

pub(super) type Statement = fn(&mut Body<'_>);

/// Describes the modules to generate. Each has a function `@f`, and some a smaller one that it
/// calls.
///
/// ```
/// use passwright_ir::Type;
/// use passwright_testgen::Dice;
/// use passwright_testgen::ssa::{Body, Feature, Recipe};
///
/// /// The shape that the pass under test looks for.
/// fn doubling(body: &mut Body<'_>) {
///     let x = body.value(Type::I32);
///     let sum = body.build().add(x, x);
///     body.define(sum);
/// }
///
/// let recipe = Recipe::default().with(Feature::Floats, 0).statement(50, doubling);
/// let module = recipe.generate(&mut Dice::seeded(1));
/// passwright_ir::verify(&module).unwrap();
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Recipe {
    weights: Weights,
    blocks: u32,
    statements: u32,
    buffer_bytes: u64,
    own: Vec<(u32, Statement)>,
    target: fn(&mut Context, &mut Dice),
}

impl Default for Recipe {
    fn default() -> Self {
        let weights = Weights(DEFAULT_WEIGHTS);
        Self { weights, blocks: 12, statements: 6, buffer_bytes: 32, own: Vec::new(), target }
    }
}

/// No layout, or that of a 64-bit, a big-endian or a 32-bit machine.
fn target(cx: &mut Context, dice: &mut Dice) {
    let layouts = [(4, ""), (2, "e-i64:64-n8:16:32:64"), (1, "E-i64:64"), (1, "e-p:32:32-n32")];
    let layout = dice.weighted(&layouts);
    if !layout.is_empty() {
        cx.set_data_layout(layout).expect("these layouts are valid");
    }
}

impl Recipe {
    /// Sets the number that `feature` describes.
    pub fn with(mut self, feature: Feature, number: u32) -> Self {
        self.weights.0[feature as usize] = number;
        self
    }

    /// Sets the most blocks in a function, from 1 to 64, and the most statements in a block. The
    /// defaults are 12 and 6.
    pub fn size(self, blocks: u32, statements: u32) -> Self {
        Self { blocks: blocks.clamp(1, u64::BITS), statements: statements.max(1), ..self }
    }

    /// Sets the size of the memory behind [`Body::buffer`]. The default and least is 32 bytes.
    pub fn buffer_bytes(self, bytes: u64) -> Self {
        Self { buffer_bytes: bytes.max(32), ..self }
    }

    /// Adds a kind of statement. The built-in kinds weigh about 100 together.
    pub fn statement(mut self, weight: u32, emit: fn(&mut Body<'_>)) -> Self {
        self.own.push((weight, emit));
        self
    }

    /// Replaces what picks the triple and the data layout of each module.
    pub fn target(self, target: fn(&mut Context, &mut Dice)) -> Self {
        Self { target, ..self }
    }

    /// The module that `dice` choose.
    pub fn generate(&self, dice: &mut Dice) -> Module {
        let mut module = Module::new();
        (self.target)(module.context_mut(), dice);
        let with_debug_info = dice.chance(self.weights[Feature::DebugInfo]);
        // Features crowd each other out, so each module leaves some out and doubles others:
        // Groce et al., "Swarm testing" (ISSTA 2012).
        let scale = |weight| weight * dice.weighted(&[(5, 1), (2, 0), (1, 2)]);
        let weights = Weights(self.weights.0.map(scale));
        let mut statements = vec![
            (weights[Feature::Integers], arithmetic::integer as Statement),
            (weights[Feature::Floats], arithmetic::float),
            (weights[Feature::Vectors], arithmetic::vector),
            (weights[Feature::Aggregates], arithmetic::aggregate),
            (weights[Feature::Intrinsics], calls::intrinsic),
            (weights[Feature::Accesses], memory::whole_access),
            (weights[Feature::PartialAccesses], memory::partial_access),
            (weights[Feature::OrderedAccesses], memory::ordered_access),
            (weights[Feature::Addresses], memory::address),
            (weights[Feature::Lifetimes], memory::new_lifetime),
            (weights[Feature::Calls], calls::call),
            (weights[Feature::DeadEnds], calls::dead_end),
        ];
        if self.blocks > 1 && weights[Feature::Accesses] > 0 && weights[Feature::Branches] > 0 {
            statements.push((weights[Feature::GuardedAccesses], guarded::access));
        }
        statements.extend(&self.own);
        let mut around =
            Surroundings::new(&mut module, dice, weights, statements, self.buffer_bytes);
        if weights[Feature::Calls] > 0 && dice.chance(self.weights[Feature::Callees]) {
            let blocks = self.blocks.min(3);
            around.helper = Some(control::function(&mut module, dice, &around, "g", blocks, 3));
        }
        control::function(&mut module, dice, &around, "f", self.blocks, self.statements);
        around.remove_unused(&mut module);
        if with_debug_info {
            debug::add(&mut module, dice);
        }
        module
    }
}
