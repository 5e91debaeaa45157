//! `gvn`: global value numbering. Replaces an instruction by an earlier value that equals it.
//!
//! ```text
//! %a = add i32 %x, %y                   %a = add i32 %x, %y
//! store i32 %a, ptr %p                  store i32 %a, ptr %p
//! %b = add i32 %y, %x             =>    %r = mul i32 %a, %a
//! %v = load i32, ptr %p
//! %r = mul i32 %b, %v
//! ```
//!
//! One walk over the dominator tree gives each instruction a *leader*, the first value that is known
//! to equal it (Briggs, Cooper and Simpson, "Value Numbering", 1997). Two operations are equal if
//! the leaders of their operands are. A branch tells the blocks that it guards the value of its
//! condition ([`guards`]), and so of the [`selects`] on it. [`loads`] are numbered through memory SSA, and [`copies`] read from where
//! their bytes first were.
//!
//! The walk only reads. A leader then loses each promise, such as `nsw`, that an instruction which
//! it replaces didn't make.

mod copies;
mod guards;
mod loads;
mod selects;

use hashbrown::HashMap;
use passwright_alias::State;
use passwright_core::{Changed, Remarks};
use passwright_ir::{
    AttachmentKind, Attr, Block, Constant, Context, Function, Inst, Op, Type, Use, Value, ValueKind,
};
use smallvec::SmallVec;

use crate::facts::{code_may_move, is_tied_to_return};
use crate::fold::Folder;
use crate::memory::{Memory, Precision};
use crate::place::Place;
pub(crate) use selects::take_decided_arms;

/// Removes repeated operations, loads of values that are at hand, and stores that change nothing.
/// The control-flow graph stays as it is.
pub fn number_values(function: &mut Function, cx: &Context, remarks: &mut Remarks) -> Changed {
    number_with(function, cx, remarks, Precision::Full)
}

pub(crate) fn number_with(
    function: &mut Function,
    cx: &Context,
    remarks: &mut Remarks,
    precision: Precision,
) -> Changed {
    if !code_may_move(function, cx, remarks) {
        return Changed::No;
    }
    let mut numbering = Numbering {
        function,
        cx,
        remarks,
        leaders: Leaders(vec![None; function.inst_bound()]),
        expressions: HashMap::with_capacity(function.inst_bound().min(1 << 12) / 4),
        guards: guards::Guards::new(function),
        precision,
        memory: None,
        seen: loads::Seen::default(),
        plan: Plan::default(),
    };
    for &block in function.dominators().preorder() {
        numbering.guards.enter(function, cx, &numbering.leaders, block);
        function.insts(block).for_each(|inst| numbering.visit(block, inst));
    }
    let plan = numbering.plan;
    let revision = function.revision();
    plan.apply(function, cx, remarks);
    Changed::from(function.revision() != revision)
}

struct Leaders(Vec<Option<Value>>);

impl Leaders {
    fn of(&self, value: Value) -> Value {
        value.as_inst().and_then(|inst| self.0[inst.index()]).unwrap_or(value)
    }

    fn place(&self, function: &Function, cx: &Context, pointer: Value) -> Place {
        Place::through(function, cx, pointer, |value| self.of(value))
    }
}

#[derive(PartialEq, Eq, Hash)]
struct Expression {
    op: Op,
    ty: Type,
    operands: SmallVec<[Value; 4]>,
    /// For a call that reads memory, what it reads.
    state: State,
}

#[derive(Default)]
struct Plan {
    /// Operands that a guard makes constant.
    operands: Vec<(Use, Constant)>,
    /// Each instruction that comes to stand for another, with that one.
    stand_ins: Vec<(Inst, Inst)>,
    /// Instructions with their leaders.
    repeats: Vec<(Inst, Value)>,
    loads: loads::Plan,
    copies: Vec<copies::Shortcut>,
    has_selects: bool,
}

struct Numbering<'a> {
    function: &'a Function,
    cx: &'a Context,
    remarks: &'a mut Remarks,
    leaders: Leaders,
    /// The latest instruction that computes each. One that doesn't dominate the block at hand
    /// dominates no later one either.
    expressions: HashMap<Expression, Inst>,
    guards: guards::Guards,
    precision: Precision,
    /// Made when the first question needs it.
    memory: Option<Memory<'a>>,
    seen: loads::Seen,
    plan: Plan,
}

impl<'a> Numbering<'a> {
    fn memory(&mut self) -> &mut Memory<'a> {
        self.memory.get_or_insert_with(|| Memory::new(self.function, self.cx, self.precision))
    }

    fn visit(&mut self, block: Block, inst: Inst) {
        let (function, op) = (self.function, self.function.op(inst));
        let leader = if op == Op::Phi {
            let inputs = function.phi_inputs(inst).map(|(value, _)| self.leaders.of(value));
            let mut others = inputs.filter(|&value| value != inst.into());
            others.next().filter(|&first| others.all(|other| other == first))
        } else {
            let mut operands = SmallVec::new();
            for (index, &operand) in function.operands(inst).iter().enumerate() {
                let leader = self.leaders.of(operand);
                let known = self.guards.constant(function, leader, block);
                self.plan.operands.extend(known.map(|it| (Use { user: inst, index }, it)));
                operands.push(known.map_or(leader, Value::from));
            }
            self.plan.has_selects |= op == Op::Select;
            match op {
                Op::Load(_) => self.fold(inst, &operands).or_else(|| self.visit_load(inst)),
                Op::Store(_) => return self.visit_store(inst, operands[0]),
                Op::Call(_) => self.visit_call(block, inst, operands),
                // A division that repeats an earlier one can't trap.
                _ if matches!(op, Op::Int(_)) || function.is_speculatable(self.cx, inst) => self
                    .fold(inst, &operands)
                    .or_else(|| self.number(block, inst, operands, State::ENTRY)),
                _ => None,
            }
        };
        if let Some(leader) = leader {
            self.leaders.0[inst.index()] = Some(leader);
            self.plan.repeats.push((inst, leader));
        }
    }

    fn fold(&self, inst: Inst, operands: &[Value]) -> Option<Value> {
        let constants: Option<SmallVec<[_; 4]>> =
            operands.iter().map(|it| it.as_constant()).collect();
        Folder { function: self.function, cx: self.cx }.fold(inst, &constants?).map(Value::from)
    }

    fn visit_call(
        &mut self,
        block: Block,
        inst: Inst,
        operands: SmallVec<[Value; 4]>,
    ) -> Option<Value> {
        let (function, cx) = (self.function, self.cx);
        let call = function.call(cx, inst)?;
        self.visit_copy(inst, call);
        let usage = call.memory_effects().overall();
        let is_repeatable = !usage.writes()
            && ![Type::VOID, Type::TOKEN].contains(&function.inst(inst).ty)
            && call.info().bundles.is_empty()
            && call.inline_asm().is_none()
            && call.result_attribute(Attr::NoAlias).is_none()
            && ![Attr::Convergent, Attr::NoMerge, Attr::ReturnsTwice]
                .into_iter()
                .any(|it| call.has(it))
            && !is_tied_to_return(function, cx, inst);
        if !is_repeatable {
            return None;
        }
        // A `byval` argument is read whatever the callee says.
        let reads = usage.reads() || call.intrinsic().is_none();
        let state = if reads { self.memory().ssa.state_before(inst) } else { None };
        self.number(block, inst, operands, state.unwrap_or(State::ENTRY))
    }

    fn number(
        &mut self,
        block: Block,
        inst: Inst,
        mut operands: SmallVec<[Value; 4]>,
        state: State,
    ) -> Option<Value> {
        let function = self.function;
        let (mut op, ty) = (function.op(inst), function.inst(inst).ty);
        // Any order would do, as it doesn't reach the output.
        let rank = |value: Value| match value.kind() {
            ValueKind::Inst(inst) => 2 * inst.index(),
            ValueKind::Param(param) => 2 * param.index() + 1,
            _ => usize::MAX,
        };
        match op {
            Op::Int(it) if it.is_commutative() && rank(operands[0]) > rank(operands[1]) => {
                operands.swap(0, 1)
            }
            Op::ICmp(predicate) if rank(operands[0]) > rank(operands[1]) => {
                operands.swap(0, 1);
                op = Op::ICmp(predicate.swapped());
            }
            _ => {}
        }
        if let Op::ICmp(predicate) = op {
            let opposite = Expression {
                op: Op::ICmp(predicate.inverse()),
                ty,
                operands: operands.clone(),
                state,
            };
            let known = self
                .expressions
                .get(&opposite)
                .and_then(|&it| self.guards.constant(function, it.into(), block));
            if let Some(known) = known {
                return Some(Constant::from(known == Constant::FALSE).into());
            }
        }
        let latest = self.expressions.entry(Expression { op, ty, operands, state }).or_insert(inst);
        if *latest != inst && function.dominators().dominates(function.block_of(*latest), block) {
            self.plan.stand_ins.push((*latest, inst));
            return Some((*latest).into());
        }
        *latest = inst;
        None
    }
}

impl Plan {
    fn apply(self, function: &mut Function, cx: &Context, remarks: &mut Remarks) {
        for (used, constant) in self.operands {
            function.set_operand(used.user, used.index, constant);
        }
        self.stand_ins.into_iter().for_each(|(leader, inst)| weaken(function, cx, leader, inst));
        self.copies.into_iter().for_each(|shortcut| shortcut.apply(function, cx, remarks));
        for (inst, leader) in self.repeats {
            let data = function.inst(inst);
            remarks.applied(
                data.position,
                format_args!("this `{}` repeats a known value", data.op.keyword()),
            );
            function.replace_inst(inst, leader);
        }
        self.loads.apply(function, cx, remarks);
        if self.has_selects {
            take_decided_arms(function);
        }
    }
}

/// Takes from `leader` each promise about its result that `inst` doesn't make.
fn weaken(function: &mut Function, cx: &Context, leader: Inst, inst: Inst) {
    use AttachmentKind as Kind;
    let (own, other) = (*function.inst(leader), *function.inst(inst));
    // With `!noundef`, a broken promise is undefined behaviour and never a value.
    let is_defined = cx.attachment(own.attachments, Kind::NOUNDEF).is_some();
    let keeps = |kind, node| {
        let about_memory = [
            Kind::TBAA,
            Kind::ALIAS_SCOPE,
            Kind::NOALIAS,
            Kind::ACCESS_GROUP,
            Kind::INVARIANT_LOAD,
        ];
        is_defined
            || about_memory.contains(&kind)
            || cx.attachment(other.attachments, kind) == Some(node)
    };
    let (flags, attachments) =
        (own.flags & other.flags, cx.filter_attachments(own.attachments, keeps));
    if (flags, attachments) != (own.flags, own.attachments) {
        function.edit_inst(leader, |data| (data.flags, data.attachments) = (flags, attachments));
    }
}
