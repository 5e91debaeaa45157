//! `loop-rotate`: moves the test of a loop from its top to its bottom.
//!
//! ```text
//! while (test) { body }    =>    if (test) { do { body } while (test) }
//! ```
//!
//! The header is copied into the preheader, and what is left of it becomes the latch. That saves a
//! jump in each iteration, and the body is now certain to run, so `licm` can hoist more out of it.
//!
//! Legal when the header may be copied: it has no convergent call, and makes no token. Each of its
//! values then has two definitions, and one SSA construction for all loops mends the uses.

use hashbrown::HashMap;
use passwright_core::{Changed, Remarks};
use passwright_flow::{Definition, Loop, SsaBuilder};
use passwright_ir::edit::{target, terminator};
use passwright_ir::{
    AttachmentKind, Attr, Block, Builder, Context, Function, InsertPoint, Inst, InstData,
    Intrinsic, Op, Record, Type, Use, Value,
};

use super::simplify_loops;
use crate::facts::code_may_move;
use crate::loop_ids::loop_id;
use crate::mem2reg::add_unreachable_inputs;

/// A header with more instructions than this, beside its phis, is not worth a copy.
const LARGEST_HEADER: usize = 20;

#[derive(Clone, Copy, Debug, thiserror::Error)]
enum Refusal {
    #[error("it has no preheader or several latches")]
    Shape,
    #[error("its header doesn't end in a test that leaves it")]
    NoTest,
    #[error("its header has more than {LARGEST_HEADER} instructions")]
    TooLarge,
    #[error("the `{0}` in its header can't be copied")]
    Unique(&'static str),
}

/// Rotates each loop that tests at its top and not at its bottom. It runs [`simplify_loops`] first.
pub fn rotate_loops(function: &mut Function, cx: &Context, remarks: &mut Remarks) -> Changed {
    if function.loops().iter().len() == 0 || !code_may_move(function, cx, remarks) {
        return Changed::No;
    }
    let changed = simplify_loops(function, cx, &mut Remarks::default());
    let mut rotations = Vec::new();
    for cycle in function.loops().iter() {
        let position = function.inst(terminator(function, cycle.header())).position;
        match plan(function, cx, cycle) {
            Ok(None) => {}
            Ok(Some(rotation)) => {
                remarks.applied(position, "moved the test to the bottom of the loop");
                rotations.push(rotation);
            }
            Err(reason) => {
                remarks.missed(position, format_args!("the loop is not rotated: {reason}"))
            }
        }
    }
    if rotations.is_empty() {
        return changed;
    }
    let (mut twins, mut stand_ins) = (Vec::new(), Vec::new());
    for rotation in &rotations {
        rotation.copy_header(function, cx, &mut twins, &mut stand_ins);
    }
    mend_uses(function, cx, &twins);
    for stand_in in stand_ins {
        function.replace_inst(stand_in, function.operand(stand_in, 0));
    }
    for Rotation { header, latch, .. } in rotations {
        function.place_block(header, Some(latch));
    }
    Changed::Yes
}

struct Rotation {
    preheader: Block,
    header: Block,
    latch: Block,
}

/// Gives `None` for a loop that tests at its bottom already.
fn plan(
    function: &Function,
    cx: &Context,
    cycle: Loop<'_, Block>,
) -> Result<Option<Rotation>, Refusal> {
    let header = cycle.header();
    let ends_in = |block, op| function.op(terminator(function, block)) == op;
    let (Some(preheader), &[latch]) = (cycle.preheader(), cycle.latches()) else {
        return Err(Refusal::Shape);
    };
    if function.successors(latch).any(|to| !cycle.contains(to)) {
        return Ok(None);
    }
    let is_own = function.loops().innermost(latch).is_some_and(|it| it.index() == cycle.index());
    if !is_own
        || !ends_in(preheader, Op::Jump)
        || function.uses(header).count() != 2
        || function.is_address_taken(header)
    {
        return Err(Refusal::Shape);
    }
    // An edge that closed an outer loop would give that a second latch.
    let is_exit = |to| !cycle.contains(to) && !function.dominators().dominates(to, header);
    if !ends_in(header, Op::Branch) || !function.successors(header).any(is_exit) {
        return Err(Refusal::NoTest);
    }
    let mut size = 0;
    for inst in function.insts(header).filter(|&inst| function.op(inst) != Op::Phi) {
        let data = function.inst(inst);
        let is_unique = |call: passwright_ir::Call<'_>| {
            [Attr::Convergent, Attr::NoDuplicate, Attr::ReturnsTwice]
                .into_iter()
                .any(|it| call.has(it))
                || call.intrinsic() == Some(Intrinsic::NoAliasScopeDecl)
        };
        if [Type::TOKEN, Type::X86_AMX].contains(&data.ty)
            || matches!(data.op, Op::Alloca(_))
            || function.call(cx, inst).is_some_and(is_unique)
        {
            return Err(Refusal::Unique(data.op.keyword()));
        }
        size += 1;
        if size > LARGEST_HEADER {
            return Err(Refusal::TooLarge);
        }
    }
    Ok(Some(Rotation { preheader, header, latch }))
}

/// A value of a header, and its copy in the preheader.
type Twin = (Inst, Inst);

impl Rotation {
    /// The copy of a phi is its first value. That may belong to another header, and so need mending
    /// itself: until then, an instruction of `stand_ins` holds it.
    fn copy_header(
        &self,
        function: &mut Function,
        cx: &Context,
        twins: &mut Vec<Twin>,
        stand_ins: &mut Vec<Inst>,
    ) {
        let Self { preheader, header, latch } = *self;
        let jump = terminator(function, preheader);
        let (test, back) = (terminator(function, header), terminator(function, latch));
        let id = loop_id(function, cx, back);
        function.set_attachment(cx, back, AttachmentKind::LOOP, None);
        function.set_attachment(cx, test, AttachmentKind::LOOP, None);

        let mut copies: HashMap<Value, Value> = HashMap::new();
        function.erase(jump);
        for inst in function.insts(header).collect::<Vec<_>>() {
            let copy_of = |value: Value| copies.get(&value).copied().unwrap_or(value);
            let mut data = *function.inst(inst);
            let copy = if data.op == Op::Phi {
                let first =
                    function.phi_input(inst, preheader).expect("a phi has an input for each edge");
                let stand_in = Builder::at_end(function, cx, preheader).freeze(first);
                stand_ins.push(stand_in);
                stand_in
            } else {
                let kept = |kind, _| {
                    kind != AttachmentKind::ASSIGN_ID && kind != AttachmentKind::ACCESS_GROUP
                };
                data.attachments = cx.filter_attachments(data.attachments, kept);
                let operands: Vec<Value> =
                    function.operands(inst).iter().copied().map(copy_of).collect();
                function.insert(InsertPoint::End(preheader), data, &operands)
            };
            for record in function.records_before(inst).collect::<Vec<_>>() {
                let mut data = function.record(record).clone();
                data.map_operands(copy_of);
                if data.kind == passwright_ir::RecordKind::Value {
                    function.insert_record(InsertPoint::Before(copy), data);
                }
            }
            if data.ty != Type::VOID {
                copies.insert(inst.into(), copy.into());
                twins.push((inst, copy));
            }
        }
        function.remove_phi_edge(preheader, header);
        for side in [1, 2] {
            for phi in function.phis(target(function.operand(test, side))).collect::<Vec<_>>() {
                let value =
                    function.phi_input(phi, header).expect("a phi has an input for each edge");
                function.add_phi_input(
                    phi,
                    copies.get(&value).copied().unwrap_or(value),
                    preheader,
                );
            }
        }
        function.set_attachment(cx, test, AttachmentKind::LOOP, id);
    }
}

/// Gives each use of an original the one of its twins that ran last, by way of new phis.
fn mend_uses(function: &mut Function, cx: &Context, twins: &[Twin]) {
    let mut blocks_of_records: HashMap<Record, Block> = HashMap::new();
    if function.has_records() {
        let records = |inst| function.records_before(inst).map(move |it| (it, inst));
        blocks_of_records.extend(
            function.all_insts().flat_map(records).map(|(it, inst)| (it, function.block_of(inst))),
        );
    }
    let (mut builder, mut uses, mut records) = (SsaBuilder::new(), Vec::new(), Vec::new());
    for (variable, &(original, copy)) in twins.iter().enumerate() {
        let header = function.block_of(original);
        let block_of_use = |used: Use| match function.op(used.user) {
            Op::Phi => target(function.operand(used.user, used.index + 1)),
            _ => function.block_of(used.user),
        };
        builder.write(function.block_of(copy), variable, copy);
        builder.write(header, variable, original);
        for used in function.uses(original).filter(|&used| block_of_use(used) != header) {
            uses.push((used, variable, builder.read(block_of_use(used), variable)));
        }
        for record in function.records_using(original) {
            if let Some(&block) = blocks_of_records.get(&record).filter(|&&block| block != header) {
                records.push((record, variable, builder.peek(block, variable)));
            }
        }
    }
    let ssa = builder.finish(function, function.dominators());
    let make_phi = |planned: passwright_flow::Phi<'_, Block, Inst>| {
        let original = twins[planned.variable].0;
        let mut data = InstData::new(Op::Phi, function.inst(original).ty);
        data.position = function.inst(original).position;
        let (phi, name) = (
            function.insert(InsertPoint::Start(planned.node), data, &[]),
            function.name(original).to_vec(),
        );
        function.set_name(phi, name);
        phi
    };
    let phis: Vec<Inst> = ssa.phis().map(make_phi).collect();
    let value_of = |function: &Function, variable: usize, definition| match definition {
        Definition::Write(inst) => Value::from(inst),
        Definition::Phi(number) => phis[number].into(),
        Definition::Undefined => cx.poison(function.inst(twins[variable].0).ty).into(),
    };
    for (planned, &phi) in ssa.phis().zip(&phis) {
        for &(source, definition) in planned.inputs {
            function.add_phi_input(phi, value_of(function, planned.variable, definition), source);
        }
        add_unreachable_inputs(function, cx, phi);
    }
    for (used, variable, read) in uses {
        function.set_operand(
            used.user,
            used.index,
            value_of(function, variable, ssa.definition(read)),
        );
    }
    for (record, variable, read) in records {
        let (mut data, new) =
            (function.record(record).clone(), value_of(function, variable, ssa.definition(read)));
        data.map_operands(|value| if value == twins[variable].0.into() { new } else { value });
        function.set_record(record, data);
    }
}
