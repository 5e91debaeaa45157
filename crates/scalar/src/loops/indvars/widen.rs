//! Computes narrow induction variables, and the indices that come from them, in the width of an
//! address.
//!
//! An operation with `nsw` gives poison or its exact result, so the same operation on sign-extended
//! operands refines its extension. The same holds for `nuw` and zero extension. Other users of a
//! narrow value get the low bits of the wide one.

use hashbrown::{HashMap, HashSet};
use passwright_core::{Flags, IntOp, Remarks};
use passwright_flow::Loop;
use passwright_ir::edit::terminator;
use passwright_ir::{
    Block, Builder, CastOp, Context, Function, InsertPoint, Inst, Op, Type, Value,
};

use crate::fold::Folder;
use crate::interval::Reading;
use crate::loops::counter::{Edges, varies};
use crate::place::index_type;

pub(super) fn widen(
    function: &mut Function,
    cx: &Context,
    cycle: Loop<'_, Block>,
    edges: Edges,
    remarks: &mut Remarks,
) {
    for reading in Reading::BOTH {
        let Some(plan) = Plan::new(function, cx, cycle, edges, reading) else { continue };
        for &phi in plan.members.iter().filter(|&&it| function.op(it) == Op::Phi) {
            let position = function.inst(plan.update(function, phi)).position;
            remarks.applied(position, format_args!("widened to `{}`", cx.display_type(plan.wide)));
        }
        plan.apply(function, cx);
    }
}

struct Plan {
    edges: Edges,
    reading: Reading,
    wide: Type,
    /// The narrow values that get wide twins. The phis are first, and each other comes after its operands.
    members: Vec<Inst>,
    /// The extensions of members to the wide type.
    extensions: Vec<Inst>,
    /// The loop's comparisons of members with one another and with invariants.
    comparisons: Vec<Inst>,
}

impl Plan {
    fn new(
        function: &Function,
        cx: &Context,
        cycle: Loop<'_, Block>,
        edges: Edges,
        reading: Reading,
    ) -> Option<Self> {
        let wide = index_type(cx, Type::PTR);
        let is_invariant = |value| !varies(function, cycle, value);
        let is_exact = |inst: Inst| {
            matches!(function.op(inst), Op::Int(IntOp::Add | IntOp::Sub | IntOp::Mul | IntOp::Shl))
                && function.inst(inst).flags.contains(reading.no_wrap())
                && cycle.contains(function.block_of(inst))
        };
        let is_variable = |&phi: &Inst| {
            let update = function.phi_input(phi, edges.latch).and_then(Value::as_inst);
            let steps = |update: Inst| matches!(function.operands(update), &[old, step] if old == phi.into() && is_invariant(step));
            cx.int_width(function.inst(phi).ty).is_some_and(|it| Some(it) < cx.int_width(wide))
                && update.is_some_and(|it| is_exact(it) && steps(it))
        };

        // All that could be widened, and then the part of it that an extension needs.
        let mut members: Vec<Inst> = function.phis(edges.header).filter(is_variable).collect();
        let mut exact: HashSet<Value> = members.iter().map(|&it| it.into()).collect();
        let (mut next, mut extensions) = (0, Vec::new());
        while let Some(&member) = members.get(next) {
            next += 1;
            for user in function.users(member) {
                let is_ready = |&it: &Value| exact.contains(&it) || is_invariant(it);
                if is_exact(user) && function.operands(user).iter().all(is_ready) {
                    members.extend(exact.insert(user.into()).then_some(user));
                } else if function.inst(user).ty == wide && extends(function, user, reading) {
                    extensions.push(user);
                }
            }
        }
        let (mut needed, mut pending) = (HashSet::new(), extensions.clone());
        while let Some(inst) = pending.pop() {
            let operands = function.operands(inst).iter().filter(|&it| exact.contains(it));
            pending.extend(operands.filter(|&&it| needed.insert(it)).filter_map(|it| it.as_inst()));
        }
        members.retain(|&it| needed.contains(&Value::from(it)));

        let keeps_order = |&user: &Inst| match function.op(user) {
            // Sign extension keeps both orders.
            Op::ICmp(it) => reading == Reading::Signed || Reading::of(it) == Reading::Unsigned,
            _ => false,
        };
        let mut seen = HashSet::new();
        let comparisons = (members.iter().flat_map(|&it| function.users(it)))
            .filter(keeps_order)
            .filter(|&it| cycle.contains(function.block_of(it)) && seen.insert(it))
            .filter(|&it| {
                function.operands(it).iter().all(|&it| needed.contains(&it) || is_invariant(it))
            })
            .collect();
        (!members.is_empty()).then_some(Self {
            edges,
            reading,
            wide,
            members,
            extensions,
            comparisons,
        })
    }

    fn update(&self, function: &Function, phi: Inst) -> Inst {
        let update = function.phi_input(phi, self.edges.latch).and_then(Value::as_inst);
        update.expect("a variable has an update")
    }

    fn apply(&self, function: &mut Function, cx: &Context) {
        let (mut twins, Edges { header, preheader, latch }) = (HashMap::new(), self.edges);
        for &member in &self.members {
            let twin = if function.op(member) == Op::Phi {
                let start = self.twin(function, cx, &mut twins, self.edges.start(function, member));
                let mut build = Builder::new(function, cx, InsertPoint::Before(member));
                build.phi(self.wide, &[(start, preheader)])
            } else {
                self.copy(function, cx, &mut twins, member, self.reading.no_wrap(), self.wide)
            };
            twins.insert(member.into(), twin.into());
        }
        let twin_of = |twins: &HashMap<Value, Value>, inst: Inst| twins[&Value::from(inst)];
        for &member in &self.members {
            if let (Op::Phi, Some(phi)) = (function.op(member), twin_of(&twins, member).as_inst()) {
                function.add_phi_input(phi, twin_of(&twins, self.update(function, member)), latch);
            }
        }
        for &old in &self.comparisons {
            let new = self.copy(function, cx, &mut twins, old, Flags::empty(), Type::I1);
            function.replace_inst(old, new);
        }
        for &extension in &self.extensions {
            function.replace_inst(extension, twins[&function.operand(extension, 0)]);
        }
        // The phis come first, so this is still there when they need it.
        let first = function.first_non_phi(header);
        let is_member: HashSet<Inst> = self.members.iter().copied().collect();
        for &member in &self.members {
            let twin = twin_of(&twins, member);
            let others: Vec<_> =
                function.uses(member).filter(|it| !is_member.contains(&it.user)).collect();
            if !others.is_empty() {
                let ty = function.inst(member).ty;
                let before = first.filter(|_| function.op(member) == Op::Phi).unwrap_or(member);
                let low = Builder::new(function, cx, InsertPoint::Before(before)).cast(
                    CastOp::Trunc,
                    twin,
                    ty,
                );
                others
                    .into_iter()
                    .for_each(|used| function.set_operand(used.user, used.index, low));
            }
            // A debugger reads the low bits of the twin.
            function.replace_inst(member, twin);
        }
    }

    /// A copy of the binary `inst` on wide operands.
    fn copy(
        &self,
        function: &mut Function,
        cx: &Context,
        twins: &mut HashMap<Value, Value>,
        inst: Inst,
        flags: Flags,
        ty: Type,
    ) -> Inst {
        let op = function.op(inst);
        let operands =
            [0, 1].map(|side| self.twin(function, cx, twins, function.operand(inst, side)));
        Builder::new(function, cx, InsertPoint::Before(inst)).with(flags).inst(op, ty, &operands)
    }

    /// The wide value for a member, or for an invariant, which is extended before the loop.
    fn twin(
        &self,
        function: &mut Function,
        cx: &Context,
        twins: &mut HashMap<Value, Value>,
        narrow: Value,
    ) -> Value {
        *twins.entry(narrow).or_insert_with(|| {
            let op = if self.reading == Reading::Signed { CastOp::SExt } else { CastOp::ZExt };
            let end = terminator(function, self.edges.preheader);
            let cast =
                Builder::new(function, cx, InsertPoint::Before(end)).cast(op, narrow, self.wide);
            let folded =
                narrow.as_constant().and_then(|it| Folder { function, cx }.fold(cast, &[it]));
            folded.map_or(cast.into(), |constant| {
                function.erase(cast);
                constant.into()
            })
        })
    }
}

/// Whether `inst` gives the number that its operand is in `reading`, or poison.
fn extends(function: &Function, inst: Inst, reading: Reading) -> bool {
    match (function.op(inst), reading) {
        (Op::Cast(CastOp::SExt), Reading::Signed) | (Op::Cast(CastOp::ZExt), Reading::Unsigned) => {
            true
        }
        (Op::Cast(CastOp::ZExt), _) => function.inst(inst).flags.contains(Flags::NNEG),
        _ => false,
    }
}
