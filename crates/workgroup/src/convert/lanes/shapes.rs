//! Finds how each value of a body differs between the lanes of a vector, and where lanes part.
//!
//! A value is uniform if the lanes that are active agree on it, so a loop inside a bounds test has
//! a uniform counter. The phis of loops start with the shape that they have on entry, and the body
//! is visited again until none has to give that up.

use cranelift_entity::SecondaryMap;
use hashbrown::HashMap;
use passwright_core::{Flags, IntOp, word};
use passwright_ir::{
    Block, CastOp, Context, GepStep, Inst, Intrinsic, MemoryUse, Op, Type, TypeData, Value,
    ValueKind,
};

use super::body::Body;
use super::facts::Facts;
use super::order::Farthest;
use super::patterns::{Offsets, Pattern};
use super::terms::{Node, Term, Terms};
use super::{Refusal, Tile};
use crate::Primitive;
use crate::convert::Id;

/// After this many rounds, all phis of loops are taken to vary, which ends the search.
const MOST_ROUNDS: usize = 12;
/// The most operations that are put off until a value is needed. Emitting recurses through those.
const DEEPEST: u32 = 32;

/// What is computed where an instruction stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Form {
    /// Nothing. The base, the test and the vector are each computed where they are needed.
    Deferred,
    /// The base of a pattern that always holds. For a uniform value, that is the value.
    Scalar,
    /// The base of a pattern, its test, and the vector for when that fails.
    Tracked,
    /// A vector, which is then compared with the pattern that it is likely to have.
    Tested,
    /// A vector of which nothing is known.
    #[default]
    Vector,
}

#[derive(Clone, Default)]
pub(super) struct Shape {
    pub form: Form,
    pub pattern: Option<Pattern>,
    /// The pattern that a scalar or tracked instruction takes its base and its test from, if any.
    pub from: Option<Pattern>,
    /// Whether this is a condition on patterns, on which neighbouring lanes usually agree.
    pub is_coherent: bool,
    /// The deferred operations in the longest chain that ends here.
    depth: u32,
}

/// How far lanes may be apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Parting {
    #[default]
    Never,
    /// By coherent conditions only.
    Seldom,
    Often,
}

/// The lanes of a block that is not directly below its parent, or of a loop.
#[derive(Clone, Copy, Default)]
pub(super) struct Arrival {
    /// Whether lanes may come by different edges, or leave the loop in different turns.
    pub apart: Parting,
    /// Whether some lanes of the parent may come while others don't.
    pub partial: Parting,
}

pub(super) struct Shapes<'a> {
    pub body: &'a Body,
    pub cx: &'a Context,
    pub tile: Tile,
    pub terms: Terms<'a>,
    pub arrivals: SecondaryMap<Block, Arrival>,
    insts: SecondaryMap<Inst, Shape>,
    /// The patterns of the inputs and the constants.
    others: HashMap<Value, Pattern>,
    zeros: Offsets,
}

impl std::ops::Index<Inst> for Shapes<'_> {
    type Output = Shape;

    fn index(&self, inst: Inst) -> &Shape {
        &self.insts[inst]
    }
}

impl<'a> Shapes<'a> {
    pub fn new(body: &'a Body, cx: &'a Context, tile: Tile) -> Result<Self, Refusal> {
        let (insts, arrivals, others) = Default::default();
        let zeros = vec![0; tile.lanes() as usize].into();
        let mut shapes =
            Self { body, cx, tile, terms: Terms::new(cx), arrivals, insts, others, zeros };
        for &operand in body.function.all_insts().flat_map(|inst| body.function.operands(inst)) {
            if let ValueKind::Param(_) | ValueKind::Constant(_) = operand.kind() {
                let pattern = shapes.uniform(operand);
                shapes.others.insert(operand, pattern);
            }
        }
        for round in 0.. {
            shapes.visit_all(round == 0);
            if !shapes.lower_loop_phis(round == MOST_ROUNDS) {
                break;
            }
        }
        match body.function.all_insts().find(|&inst| !shapes.fits_lanes(inst)) {
            Some(inst) => Err(Refusal::Type(body.sources[inst])),
            None => Ok(shapes),
        }
    }

    pub fn pattern(&self, value: Value) -> Option<&Pattern> {
        value.as_inst().map_or_else(|| self.others.get(&value), |it| self[it].pattern.as_ref())
    }

    pub fn is_uniform(&self, value: Value) -> bool {
        self.pattern(value).is_some_and(Pattern::is_uniform)
    }

    /// Whether lanes may part at a branch on `condition`.
    pub fn parting(&self, condition: Value) -> Parting {
        match self.pattern(condition) {
            Some(pattern) if pattern.is_uniform() => Parting::Never,
            None if !condition.as_inst().is_some_and(|it| self[it].is_coherent) => Parting::Often,
            _ => Parting::Seldom,
        }
    }

    /// Whether vectors can hold what `inst` takes and gives, if they have to.
    fn fits_lanes(&self, inst: Inst) -> bool {
        let function = &self.body.function;
        let fits = |value: Value| {
            use TypeData::{Float, Int, Pointer, Void};
            let ty = self.cx.type_data(function.value_type(self.cx, value));
            matches!(ty, Int(_) | Float(_) | Pointer(_) | Void)
        };
        let mut operands = function.operands(inst).iter().filter(|it| it.as_block().is_none());
        self[inst].form < Form::Tracked || fits(inst.into()) && operands.all(|&it| fits(it))
    }

    fn is_integer(&self, ty: Type) -> bool {
        self.cx.int_width(ty).is_some_and(|width| width <= 64)
    }

    /// The pattern of a `value` that is the same in all lanes.
    fn uniform(&mut self, value: Value) -> Pattern {
        let (body, cx) = (self.body, self.cx);
        let known = |other: Value| match other.kind() {
            ValueKind::Param(param) => Some(body.inputs[param.index()].1),
            _ if other == value => None,
            _ => self.pattern(other).map(|it| {
                let base = self.terms[it.base];
                Facts::binary(IntOp::Add, base.width, base.facts, Facts::exactly(it.offsets[0]))
            }),
        };
        let facts = Facts::of(&body.function, cx, value, &known);
        let base =
            self.terms.add(Node::Value(value), body.function.value_type(cx, value), |_| facts);
        self.based(base, self.zeros.clone())
    }

    fn based(&mut self, base: Term, offsets: Offsets) -> Pattern {
        let Some(number) = self.terms.as_constant(base) else {
            return Pattern::exact(base, offsets);
        };
        let offsets = offsets.iter().map(|offset| offset + number).collect();
        Pattern::exact(self.terms.constant(self.terms[base].ty, 0), offsets)
    }

    /// The shape of `inst` if it computes its own base, and its own test if it has one.
    fn own(&mut self, inst: Inst, form: Form, offsets: Offsets, is_guess: bool) -> Shape {
        if form == Form::Vector {
            return Shape::default();
        }
        let base = self.terms.add(Node::Base(inst), self.body.function.inst(inst).ty, Facts::any);
        let holds = match form {
            Form::Scalar => Term::TRUE,
            _ => self.terms.add(Node::Holds(inst), Type::I1, Facts::any),
        };
        Shape {
            form,
            pattern: Some(Pattern { base, offsets, holds, is_guess }),
            ..Shape::default()
        }
    }

    fn visit_all(&mut self, is_first: bool) {
        let Body { function, order, .. } = self.body;
        // Where lanes are together again, of those that part seldom or often and of the latter alone.
        let mut farthest = [Farthest::default(), Farthest::default()];
        for &block in &order.blocks {
            let node = &order[block];
            let [any, often] = farthest.each_mut().map(|it| it.enter(block, node.parent));
            let parting = |position| match () {
                () if often >= position => Parting::Often,
                () if any >= position => Parting::Seldom,
                () => Parting::Never,
            };
            if !node.is_direct && node.parent.is_some() {
                self.arrivals[block] =
                    Arrival { apart: parting(node.position), partial: parting(node.position + 1) };
            }
            for inst in function.insts(block) {
                self.insts[inst] = match function.op(inst) {
                    Op::Phi if node.is_header && !is_first => continue,
                    Op::Phi => {
                        let comes_first =
                            |it: &(Value, Block)| order[it.1].position < node.position;
                        let inputs: Vec<_> =
                            function.phi_inputs(inst).filter(comes_first).map(|it| it.0).collect();
                        self.merge(
                            inst,
                            &inputs,
                            if node.is_header {
                                Parting::Never
                            } else {
                                self.arrivals[block].apart
                            },
                        )
                    }
                    Op::Branch => {
                        let parting = self.parting(function.operand(inst, 0));
                        for (farthest, least) in
                            farthest.iter_mut().zip([Parting::Seldom, Parting::Often])
                        {
                            farthest.note(if parting >= least { node.reconverges } else { 0 });
                        }
                        for header in
                            self.loops_around(block).filter(|&it| order[it].end <= node.reconverges)
                        {
                            self.arrivals[header].apart = parting.max(self.arrivals[header].apart);
                        }
                        continue;
                    }
                    Op::Jump | Op::Ret => continue,
                    _ => self.visit(inst),
                };
            }
        }
    }

    /// Whether lanes may leave, in different turns, the loops that `copy` takes its value out of.
    pub fn left_apart(&self, copy: Inst) -> Parting {
        let Body { function, order, copies, .. } = self.body;
        let value = function.operand(copy, 0).as_inst().expect("a loop has computed it");
        let is_left = |&header: &Block| order[header].position >= order[copies[&copy]].position;
        let left = self.loops_around(function.block_of(value)).take_while(is_left);
        left.map(|header| self.arrivals[header].apart).max().unwrap_or_default()
    }

    /// The headers, from the innermost.
    pub fn loops_around(&self, block: Block) -> impl Iterator<Item = Block> + use<'a> {
        let innermost = self.body.function.loops().innermost(block);
        std::iter::successors(innermost, |it| it.parent()).map(|it| it.header())
    }

    /// Lets each phi of a loop take in what comes round. Gives whether any has changed.
    fn lower_loop_phis(&mut self, gives_up: bool) -> bool {
        let (function, mut has_changed) = (&self.body.function, false);
        for phi in function.loops().iter().flat_map(|it| function.phis(it.header())) {
            let Shape { form, pattern: Some(old), .. } = self[phi].clone() else { continue };
            let inputs: Vec<_> = function.phi_inputs(phi).map(|it| it.0).collect();
            let new = self.merge(phi, &inputs, Parting::Never);
            let is_kept =
                |it: &Pattern| it.offsets == old.offsets && new.form < Form::Tested && !gives_up;
            let (lowered, is_guess) = match new.pattern.as_ref().filter(|it| is_kept(it)) {
                Some(pattern) => (form.max(new.form), old.is_guess || pattern.is_guess),
                None => (Form::Vector, false),
            };
            has_changed |= (lowered, is_guess) != (form, old.is_guess);
            self.insts[phi] = self.own(phi, lowered, old.offsets, is_guess);
        }
        has_changed
    }

    /// The shape of `inst`, which is one of `inputs`. Lanes may choose `apart`.
    fn merge(&mut self, inst: Inst, inputs: &[Value], apart: Parting) -> Shape {
        let defined = inputs.iter().filter(|&&it| !self.cx.is_undef_or_poison(it));
        let patterns: Option<Vec<Pattern>> = defined.map(|&it| self.pattern(it).cloned()).collect();
        let Some(patterns) = patterns else { return Shape::default() };
        let offsets: Vec<Offsets> = patterns.iter().map(|it| self.terms.relative(it)).collect();
        if apart == Parting::Never && offsets.iter().all(|it| *it == offsets[0]) {
            let form =
                if patterns.iter().all(Pattern::is_exact) { Form::Scalar } else { Form::Tracked };
            let offsets = offsets.first().unwrap_or(&self.zeros).clone();
            return self.own(inst, form, offsets, patterns.iter().any(|it| it.is_guess));
        }
        // An index that is clamped or reflected at an edge rises with the id everywhere else.
        let rising = offsets.into_iter().find(|it| it[it.len() - 1] > 0);
        let ty = self.body.function.inst(inst).ty;
        match rising.filter(|_| apart != Parting::Often && (ty == Type::I32 || ty == Type::I64)) {
            Some(offsets) => self.own(inst, Form::Tested, offsets, true),
            None => Shape::default(),
        }
    }

    fn visit(&mut self, inst: Inst) -> Shape {
        let (function, cx) = (&self.body.function, self.cx);
        let operands = function.operands(inst);
        if self.body.copies.contains_key(&inst) {
            return self.merge(inst, operands, self.left_apart(inst));
        }
        if let Some(id) = self.body.id(cx, inst) {
            return Shape { form: Form::Deferred, pattern: Some(self.id(id)), ..Shape::default() };
        }
        if operands.iter().all(|&it| self.is_uniform(it)) && self.runs_once(inst) {
            return Shape {
                form: Form::Scalar,
                pattern: Some(self.uniform(inst.into())),
                ..Shape::default()
            };
        }
        let depth =
            operands.iter().filter_map(|it| Some(self[it.as_inst()?].depth)).max().unwrap_or(0) + 1;
        match self.derive(inst) {
            Some(from) if function.op(inst) == Op::Freeze && !from.is_exact() => {
                self.own(inst, Form::Tested, self.terms.relative(&from), from.is_guess)
            }
            Some(from) if function.op(inst) == Op::Freeze || depth > DEEPEST => {
                let form = if from.is_exact() { Form::Scalar } else { Form::Tracked };
                let shape = self.own(inst, form, self.terms.relative(&from), from.is_guess);
                Shape { from: Some(from), ..shape }
            }
            Some(pattern) => {
                Shape { form: Form::Deferred, pattern: Some(pattern), depth, ..Shape::default() }
            }
            None => self.without_pattern(inst),
        }
    }

    /// Whether `inst` has the same result and effect if one lane runs it as if all do.
    fn runs_once(&self, inst: Inst) -> bool {
        let (function, cx) = (&self.body.function, self.cx);
        match function.op(inst) {
            Op::Load(access) | Op::Store(access) => access.is_simple(),
            Op::Fence(_) => true,
            Op::Call(_) => {
                function.intrinsic(cx, inst) == Some(Intrinsic::Memset)
                    && function.always_continues(cx, inst)
                    || Primitive::called_by(function, cx, inst).is_some()
                    || function.memory_use(cx, inst) == MemoryUse::None
                        && !function.has_side_effects(cx, inst)
            }
            _ => function.memory_use(cx, inst) == MemoryUse::None,
        }
    }

    fn id(&mut self, id: Id) -> Pattern {
        let (tile, zero) = (self.tile, self.terms.constant(Type::I64, 0));
        let offsets = |offset: &dyn Fn(u32) -> u32| {
            (0..tile.lanes()).map(|lane| offset(lane).into()).collect()
        };
        let axis = match id {
            Id::Lane => return Pattern::exact(zero, offsets(&|lane| lane)),
            Id::Lanes => return Pattern::exact(zero, offsets(&|_| tile.lanes())),
            Id::Axis(axis) => axis,
            Id::Linear => Tile::LINEAR,
        };
        let base = self.terms.add(Node::Id(axis), Type::I64, |_| tile.firsts[axis]);
        self.based(base, offsets(&|lane| tile.offset(axis, lane)))
    }

    /// The pattern that follows from those of the operands.
    fn derive(&mut self, inst: Inst) -> Option<Pattern> {
        let (function, cx) = (&self.body.function, self.cx);
        let (data, operands) = (function.inst(inst), function.operands(inst));
        let fits = |&value: &Value| {
            let ty = function.value_type(cx, value);
            self.is_integer(ty) || ty == Type::PTR
        };
        (operands.iter().all(fits) && fits(&inst.into())).then_some(())?;
        let patterns =
            operands.iter().map(|&it| self.pattern(it).cloned()).collect::<Option<Vec<_>>>()?;
        match (data.op, &patterns[..]) {
            (Op::Int(IntOp::Or), [a, b]) if data.flags.contains(Flags::DISJOINT) => {
                self.terms.arithmetic(IntOp::Add, a, b)
            }
            (Op::Int(op), [a, b]) => self.terms.arithmetic(op, a, b),
            (Op::Cast(CastOp::ZExt), [a]) if data.flags.contains(Flags::NNEG) => {
                self.terms.convert(CastOp::SExt, a, data.ty)
            }
            (Op::Cast(op), [a]) => self.terms.convert(op, a, data.ty),
            (Op::ICmp(predicate), [a, b]) => self.terms.fold([a, b], Type::I1, |width, a, b| {
                word::compare(predicate, Flags::empty(), width, a, b).ok().map(u64::from)
            }),
            (Op::Select, [condition, a, b]) => self.terms.choose(condition, a, b),
            (Op::Freeze, [a]) => Some(a.clone()),
            (Op::GetElementPtr(ty), [base, indices @ ..]) => {
                let steps = cx.gep_steps(ty, operands[1..].iter().copied()).zip(indices);
                steps.into_iter().try_fold(base.clone(), |pointer, (step, index)| match step? {
                    GepStep::Elements { size, .. } => self.terms.index(&pointer, index, size),
                    GepStep::Field(bytes) => {
                        let offsets =
                            pointer.offsets.iter().map(|it| it.wrapping_add(bytes)).collect();
                        Some(Pattern { offsets, ..pointer })
                    }
                })
            }
            _ => None,
        }
    }

    fn without_pattern(&mut self, inst: Inst) -> Shape {
        use Intrinsic::{Abs, SMax, SMin, UMax, UMin};
        let function = &self.body.function;
        let (data, operands) = (function.inst(inst), function.operands(inst));
        let is_coherent = match (data.op, function.intrinsic(self.cx, inst)) {
            (Op::Select, _) if data.ty != Type::I1 => {
                return self.merge(
                    inst,
                    &operands[1..],
                    self.parting(operands[0]).max(Parting::Seldom),
                );
            }
            (_, Some(SMin | SMax | UMin | UMax | Abs)) => {
                return self.merge(inst, &operands[1..], Parting::Seldom);
            }
            (Op::ICmp(_), _) => operands.iter().all(|&it| self.pattern(it).is_some()),
            (Op::Int(_) | Op::Select | Op::Freeze, _) => {
                data.ty == Type::I1 && operands.iter().all(|&it| self.parting(it) != Parting::Often)
            }
            _ => false,
        };
        Shape { is_coherent, ..Shape::default() }
    }
}
