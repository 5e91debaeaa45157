//! Finds induction variables: strongly connected components of the SSA graph in which each member
//! is a phi, or adds a region constant to another member.

use cranelift_entity::EntityRef;
use hashbrown::HashSet;
use passwright_core::{IntOp, Remarks};
use passwright_flow::{Cycles, Graph};
use passwright_ir::{Block, Context, Function, GepStep, Inst, Op, Type, Value};

use super::Refusal;
use super::region::{Region, takes_code};
use super::sum::Sum;
use crate::facts::interval_width;
use crate::interval::Reading;

pub(super) struct Variable {
    pub phis: Vec<Inst>,
    /// Each after the update that it builds on.
    pub updates: Vec<Update>,
    pub ty: Type,
}

pub(super) struct Update {
    pub inst: Inst,
    /// The member that it adds to.
    pub from: Inst,
    /// What it adds, in each [`Reading`]. For a pointer these are bytes.
    steps: [Sum; 2],
}

impl Update {
    pub fn step(&self, reading: Reading) -> &Sum {
        &self.steps[reading as usize]
    }
}

impl Variable {
    pub fn members(&self) -> impl Iterator<Item = Inst> {
        self.phis.iter().copied().chain(self.updates.iter().map(|update| update.inst))
    }
}

/// The width in which `ty` is computed, if it is an integer or a pointer that sums can describe.
pub(super) fn width_of(cx: &Context, ty: Type) -> Option<u32> {
    let index_bits =
        || Some(cx.data_layout().index_bits(cx.address_space(ty)?)).filter(|&bits| bits <= 64);
    // A new variable runs past the end of its object, which a collector or a capability may forbid.
    interval_width(cx, ty).or_else(|| index_bits().filter(|_| !cx.is_non_integral(ty)))
}

/// The instructions that could be members, with an edge to each operand that could be one too. The
/// entry, which is the last node, leads to the phis.
struct Candidates<'a> {
    function: &'a Function,
    cycles: &'a Cycles<Block>,
    phis: Vec<Value>,
}

impl Graph for Candidates<'_> {
    type Node = usize;

    fn node_bound(&self) -> usize {
        self.function.inst_bound() + 1
    }

    fn entry(&self) -> usize {
        self.function.inst_bound()
    }

    fn successors(&self, node: usize) -> impl Iterator<Item = usize> {
        let operands =
            if node == self.entry() { &self.phis } else { self.function.operands(Inst::new(node)) };
        let could_be_member = |&inst: &Inst| {
            matches!(
                self.function.op(inst),
                Op::Phi | Op::Int(IntOp::Add | IntOp::Sub) | Op::GetElementPtr(_)
            ) && self.cycles.innermost(self.function.block_of(inst)).is_some()
        };
        operands
            .iter()
            .filter_map(|operand| operand.as_inst())
            .filter(could_be_member)
            .map(Inst::index)
    }
}

/// By [`Loop::index`](passwright_flow::Loop::index), the components whose smallest loop that is.
pub(super) fn components(
    function: &Function,
    cx: &Context,
    cycles: &Cycles<Block>,
) -> Vec<Vec<Vec<Inst>>> {
    let phis =
        cycles.outermost().flat_map(|cycle| cycle.nodes()).flat_map(|&block| function.phis(block));
    let phis = phis
        .filter(|&phi| width_of(cx, function.inst(phi).ty).is_some())
        .map(Value::from)
        .collect();
    let mut by_cycle = vec![Vec::new(); cycles.iter().len()];
    for component in Cycles::new(&Candidates { function, cycles, phis }).outermost() {
        let members: Vec<Inst> = component.nodes().iter().map(|&node| Inst::new(node)).collect();
        let blocks = members.iter().map(|&member| function.block_of(member));
        let shallowest = blocks
            .clone()
            .filter_map(|block| cycles.innermost(block))
            .min_by_key(|cycle| cycle.depth());
        let mut around = std::iter::successors(shallowest, |cycle| cycle.parent());
        if let Some(cycle) = around.find(|cycle| blocks.clone().all(|block| cycle.contains(block)))
        {
            by_cycle[cycle.index()].push(members);
        }
    }
    by_cycle
}

/// The components of `region` that are induction variables.
pub(super) fn recognise(
    function: &Function,
    cx: &Context,
    region: &mut Region<'_>,
    components: &[Vec<Inst>],
    remarks: &mut Remarks,
) -> Vec<Variable> {
    // The reduction of an inner loop may have replaced a member.
    let intact = components
        .iter()
        .filter(|members| members.iter().all(|&member| !function.is_erased(member)));
    let mut variables = Vec::new();
    for members in intact {
        match variable(function, cx, region, members) {
            Ok(variable) => variables.push(variable),
            Err(reason) => {
                let users = members.iter().flat_map(|&member| function.users(member));
                for user in users
                    .filter(|&user| matches!(function.op(user), Op::Int(IntOp::Mul | IntOp::Shl)))
                {
                    let reason =
                        if reason == Refusal::Varies { Refusal::NotInduction } else { reason };
                    remarks.missed(function.inst(user).position, reason);
                }
            }
        }
    }
    variables
}

fn variable(
    function: &Function,
    cx: &Context,
    region: &mut Region<'_>,
    members: &[Inst],
) -> Result<Variable, Refusal> {
    let set: HashSet<Inst> = members.iter().copied().collect();
    let member = |value: Value| value.as_inst().filter(|inst| set.contains(inst));
    let dominators = function.dominators();
    let mut ordered = members.to_vec();
    ordered.sort_by(|&a, &b| {
        let [first, second] = [a, b].map(|inst| dominators.preorder_index(function.block_of(inst)));
        first
            .cmp(&second)
            .then_with(|| function.comes_before(b, a).cmp(&function.comes_before(a, b)))
    });

    let mut variable =
        Variable { phis: Vec::new(), updates: Vec::new(), ty: function.inst(members[0]).ty };
    width_of(cx, variable.ty).ok_or(Refusal::TooLarge)?;
    for inst in ordered {
        let (from, steps) = match (function.op(inst), function.operands(inst)) {
            (Op::Phi, _) => {
                for (start, source) in
                    function.phi_inputs(inst).filter(|&(input, _)| member(input).is_none())
                {
                    if region.cycle.contains(source) {
                        region.invariant(function, cx, start)?;
                    } else if !takes_code(function, source)
                        && !function.dominates(start, region.anchor)
                    {
                        return Err(Refusal::NoAnchor);
                    }
                }
                variable.phis.push(inst);
                continue;
            }
            (Op::GetElementPtr(source), &[base, ref indices @ ..]) => {
                let bytes = invariant_bytes(function, cx, region, source, indices)?;
                (base, [bytes.clone(), bytes])
            }
            (Op::Int(op), &[left, right]) => {
                let (from, step) = if op == IntOp::Add && member(left).is_none() {
                    (right, left)
                } else {
                    (left, right)
                };
                let step = region.invariant(function, cx, step)?;
                let sign = Sum::constant(if op == IntOp::Sub { -1 } else { 1 });
                (from, Reading::BOTH.map(|reading| region.sum(cx, step, reading).times(&sign)))
            }
            _ => unreachable!("no other instruction is a candidate"),
        };
        variable.updates.push(Update { inst, from: member(from).ok_or(Refusal::Varies)?, steps });
    }
    if variable.updates.is_empty() { Err(Refusal::Varies) } else { Ok(variable) }
}

fn invariant_bytes(
    function: &Function,
    cx: &Context,
    region: &mut Region<'_>,
    source: Type,
    indices: &[Value],
) -> Result<Sum, Refusal> {
    cx.gep_steps(source, indices.iter().copied()).try_fold(Sum::default(), |total, step| {
        Ok(total.plus(&match step.ok_or(Refusal::TooLarge)? {
            GepStep::Field(bytes) => Sum::constant(bytes),
            GepStep::Elements { index, size } => {
                let index = region.invariant(function, cx, index)?;
                region.sum(cx, index, Reading::Signed).times(&Sum::constant(size))
            }
        }))
    })
}
