//! Turns a skeleton into a function: parameters, phis and statements.

use passwright_ir::{
    Attr, Attribute, Block, Global, GlobalKind, Inst, Module, Op, Packing, Type, Value,
};

use super::body::{Entry, Pointee};
use super::skeleton::{Exit, Skeleton};
use super::surroundings::Surroundings;
use super::{Body, Feature, memory};
use crate::Dice;

/// Adds a function of at most `blocks` blocks, each of at most `statements` statements.
pub(super) fn function(
    module: &mut Module,
    dice: &mut Dice,
    around: &Surroundings,
    name: &str,
    blocks: u32,
    statements: u32,
) -> Global {
    let count = dice.between(1..=blocks).max(dice.between(1..=blocks));
    let skeleton = Skeleton::new(dice, around.weights, count as usize);
    let global = header(module, dice, around, name, &skeleton);
    let (function, cx) = module.function_mut(global).expect("the function was just added");
    let blocks: Vec<_> = (0..count).map(|_| function.add_block()).collect();
    let (scope, buffers, marked) = (Vec::new(), Vec::new(), Vec::new());
    let (block, suspect) = (blocks[0], false);
    let body = Body { dice, cx, function, around, block, scope, suspect, buffers, marked };
    let mut filler = Filler { body, skeleton: &skeleton, blocks, filled: Vec::new(), fuel: None };
    filler.prologue();
    (0..count as usize).for_each(|at| filler.fill(at, statements));
    (0..count as usize).for_each(|at| filler.connect(at));
    filler.name_values();
    global
}

fn header(
    module: &mut Module,
    dice: &mut Dice,
    around: &Surroundings,
    name: &str,
    skeleton: &Skeleton,
) -> Global {
    let mut params = around.integers.clone();
    params.extend((0..dice.below(3)).map(|_| dice.weighted(&around.types)));
    params.retain(|&ty| ty != Type::PTR);
    params.extend([Type::PTR; 2]);
    let result = Some(dice.weighted(&around.types)).filter(|&ty| ty != Type::PTR);
    let added = module.add_function(name, result.unwrap_or(Type::I1), &params);
    let global = added.expect("each name is defined once").0.global();
    let cx = module.context_mut();
    let defined = Attribute::Keyword(Attr::NoUndef);
    let size = Attribute::Number(Attr::Dereferenceable, around.buffer_bytes);
    let buffer = cx.attribute_set(&[defined, Attribute::Number(Attr::Align, 16), size]);
    let defined = cx.attribute_set(&[defined]);
    let progress = cx.attribute_set(&[Attribute::Keyword(Attr::MustProgress)]);
    let personality = cx.global_address(around.personality);
    cx.edit_global(global, |data| {
        let GlobalKind::Function(header) = &mut data.kind else { return };
        for (index, &ty) in params.iter().enumerate() {
            if ty == Type::PTR || dice.chance(50) {
                header.attributes.set_param(index, if ty == Type::PTR { buffer } else { defined });
            }
        }
        if dice.chance(30) {
            header.attributes.function = progress;
        }
        header.personality = skeleton.nodes.iter().any(|node| node.is_pad).then_some(personality);
    });
    global
}

pub(super) struct Filler<'a> {
    pub body: Body<'a>,
    pub skeleton: &'a Skeleton,
    pub blocks: Vec<Block>,
    pub filled: Vec<Filled>,
    pub fuel: Option<Value>,
}

/// What is kept of one node of the skeleton until the phis get their inputs.
pub(super) struct Filled {
    /// The block with the terminator. A statement may have added blocks.
    last: Block,
    scope: Vec<Entry>,
    pub phis: Vec<(Inst, Entry)>,
    /// The phi that counts the rounds of the loop that starts here.
    pub counter: Option<Inst>,
    /// The counter's value along the edge back from here.
    pub stepped: Option<Value>,
    /// The result of an `invoke`, which exists only along its first edge.
    pub result: Option<Entry>,
}

impl Filler<'_> {
    /// Whether the edge back from `at` goes to a dominator.
    pub fn closes_loop(&self, at: usize) -> bool {
        let node = &self.skeleton.nodes[at];
        node.exit == Exit::Repeat && self.skeleton.dominates(node.targets[0], at)
    }

    fn prologue(&mut self) {
        let repeats = |at: usize| self.skeleton.nodes[at].exit == Exit::Repeat;
        let needs_fuel = (0..self.blocks.len()).any(|at| repeats(at) && !self.closes_loop(at));
        let body = &mut self.body;
        for &global in &body.around.variables {
            let data = body.cx.global(global);
            let writable = data.as_variable().is_some_and(|variable| !variable.is_constant);
            let pointee = data.align.map(|align| Pointee { ty: data.value_type, align, writable });
            body.define_entry(body.cx.global_address(global).into(), pointee);
        }
        for param in body.function.params().map(Value::from) {
            let is_buffer = body.function.value_type(body.cx, param) == Type::PTR;
            body.buffers.extend(is_buffer.then_some(param));
            body.define_entry(param, is_buffer.then(|| memory::buffer(body)));
        }
        if needs_fuel {
            let (fuel, supply) = (body.build().alloca(Type::I8), body.int(Type::I8, 6));
            body.build().store(supply, fuel);
            self.fuel = Some(fuel.into());
        }
        let most = body.around.weights[Feature::Allocas];
        for _ in 0..body.dice.between(most / 3..=most) {
            memory::alloca(body);
        }
    }

    fn fill(&mut self, at: usize, statements: u32) {
        let node = &self.skeleton.nodes[at];
        if at > 0 {
            let parent = self.skeleton.parent(at);
            let follows_parent = node.sources == [parent] && !node.is_pad;
            self.body.scope = self.filled[parent].scope.clone();
            self.body.scope.extend(self.filled[parent].result.filter(|_| follows_parent));
            self.body.block = self.blocks[at];
        }
        let phis = self.phis(at);
        let is_latch = |&source: &usize| {
            self.closes_loop(source) && self.skeleton.nodes[source].targets[0] == at
        };
        let counter = node.sources.iter().any(is_latch).then(|| {
            let ty = self.body.integer_type();
            self.body.build().phi(ty, &[])
        });
        let body = &mut self.body;
        body.suspect = false;
        counter.into_iter().for_each(|counter| body.define(counter));
        let exception = node.is_pad.then(|| {
            let ty = body.cx.struct_type(&[Type::PTR, Type::I32], Packing::Aligned);
            body.build().inst(Op::LandingPad { cleanup: true }, ty, &[])
        });
        let is_bare = (node.exit == Exit::Unreachable || node.is_pad) && body.dice.chance(50);
        if !is_bare && !body.has(Feature::EmptyBlocks) {
            (0..body.dice.between(1..=statements)).for_each(|_| body.statement());
        }
        body.suspect = false;
        let (last, scope) = (body.block, Vec::new());
        self.filled.push(Filled { last, scope, phis, counter, stepped: None, result: None });
        self.terminate(at, exception);
        self.filled[at].scope = std::mem::take(&mut self.body.scope);
    }

    fn phis(&mut self, at: usize) -> Vec<(Inst, Entry)> {
        let (body, edges) = (&mut self.body, self.skeleton.nodes[at].sources.len());
        if edges == 0 || !body.has(Feature::Phis) || (edges == 1 && !body.dice.chance(15)) {
            return Vec::new();
        }
        let (mut phis, known) = (Vec::new(), body.scope.len());
        for _ in 0..body.dice.between(1..=3) {
            let ty = if body.dice.chance(15) { Type::I1 } else { body.any_type() };
            // An object from the entry block is at hand on every edge, even one that never runs.
            let objects = &self.filled[0].scope;
            let pointee = (ty == Type::PTR).then(|| body.dice.pick(objects).pointee).flatten();
            let phi = body.build().phi(ty, &[]);
            body.suspect = pointee.is_none() && body.dice.chance(30);
            if body.suspect {
                body.add_flags(phi);
            }
            body.define_entry(phi.into(), pointee);
            phis.push((phi, body.scope[known + phis.len()]));
        }
        phis
    }

    /// Gives the phis of a block their inputs.
    fn connect(&mut self, at: usize) {
        let (body, skeleton) = (&mut self.body, self.skeleton);
        let mut sources = skeleton.nodes[at].sources.clone();
        sources.dedup();
        for source in sources {
            let (from, node) = (&self.filled[source], &skeleton.nodes[source]);
            body.scope.clone_from(&from.scope);
            body.scope.extend(from.result.filter(|_| node.targets[0] == at));
            let mut inputs = Vec::new();
            for &(phi, entry) in &self.filled[at].phis {
                let pointer = entry.pointee.and_then(|pointee| memory::pointer_like(body, pointee));
                inputs
                    .push((phi, pointer.unwrap_or_else(|| body.operand(entry.ty, entry.suspect))));
            }
            if let Some(counter) = self.filled[at].counter {
                let start = body.int(body.function.inst(counter).ty, 0);
                let held = if skeleton.dominates(at, source) { counter.into() } else { start };
                inputs.push((
                    counter,
                    from.stepped.filter(|_| node.targets[0] == at).unwrap_or(held),
                ));
            }
            for _ in node.targets.iter().filter(|&&target| target == at) {
                for &(phi, input) in &inputs {
                    body.function.add_phi_input(phi, input, from.last);
                }
            }
        }
    }

    /// Sometimes gives out names that clash with one another and with those that passes derive.
    fn name_values(&mut self) {
        let Body { dice, function, .. } = &mut self.body;
        if !dice.chance(10) {
            return;
        }
        let results = function.all_insts().filter(|&inst| function.inst(inst).ty != Type::VOID);
        let values: Vec<_> =
            results.map(Value::from).chain(function.blocks().map(Value::from)).collect();
        for value in values {
            function.set_name(value, dice.pick(&["", "x", "x.0", "x1", "x.1", "1", "a \"b\""]));
        }
    }
}
