//! Lets the group vote on each branch that decides about a barrier and that may be divergent.
//!
//! ```text
//!                          if (all(i >= n)) return
//! if (i >= n) return       if (any(i >= n)) a copy of the rest, from that test on
//! A; barrier; B      =>    A; barrier; B
//! ```
//!
//! Most groups agree on such a test, and the kernel goes on as if it were uniform. The others finish
//! in a copy that becomes a continuation, which is right whatever the work-items do. All of them are
//! together at a vote, because each earlier branch that could have parted them has had one too.

use cranelift_entity::EntitySet;
use hashbrown::{HashMap, HashSet};
use passwright_core::{IntPredicate, Remarks};
use passwright_flow::{Cycles, Frontiers};
use passwright_ir::edit::{funnel, reopen, terminator};
use passwright_ir::{Block, Builder, CastOp, Context, Function, Inst, Op, Type, Use, Value};
use passwright_scalar::promote_allocas;

use super::copy::{Copies, Variable, place_of_use};
use super::prepare::Form;
use super::{Id, Runtime};
use crate::Primitive;
use crate::uniformity::{Uniformity, may_synchronise};

/// The most steps, for each instruction, in finding what is live at the votes.
const EFFORT: usize = 200;

/// Gives whether there are any votes. The normal form must then be made again.
pub(super) fn add(
    function: &mut Function,
    cx: &Context,
    runtime: &Runtime,
    form: &Form,
    uniformity: &Uniformity,
    remarks: &mut Remarks,
) -> bool {
    let Some(branches) = branches(function, cx, form, uniformity) else { return false };
    let mut rest = EntitySet::new();
    let mut pending = branches.clone();
    while let Some(block) = pending.pop() {
        if block != form.exit && rest.insert(block) {
            pending.extend(function.successors(block));
        }
    }
    let Some(live) = live_values(function, &rest, &branches) else { return false };

    let blocks: Vec<_> = function.blocks().filter(|&it| rest.contains(it)).collect();
    let copies = Copies::make(function, &blocks);
    let in_copy: HashSet<_> = blocks.iter().map(|&it| copies.block(it)).collect();
    let dispatch = function.add_block();
    let number = Builder::at_end(function, cx, dispatch).phi(Type::I64, &[]);
    let (mut cases, mut dissents) = (Vec::new(), HashMap::new());
    for (index, &block) in (0..).zip(&branches) {
        let position = function.inst(terminator(function, block)).position;
        remarks.applied(position, "took this branch once for the group if its work-items agree");
        let (dissent, case) = (vote(function, cx, runtime, block), cx.int(Type::I64, index));
        function.add_phi_input(number, case, dissent);
        cases.push((case, copies.block(block)));
        dissents.insert(block, dissent);
    }
    let mut build = Builder::at_end(function, cx, dispatch);
    // A switch that seems to depend on the id keeps the whole copy in one piece.
    let id = Id::Linear.get(&mut build, runtime);
    let nothing = build.and(id, cx.zero(Type::I64));
    let subject = build.or(number, nothing);
    build.switch(subject, form.exit, &cases);

    for (inst, places) in live {
        let (variable, copy) =
            (Variable::new(function, cx, function.inst(inst).ty), copies.of(inst.into()));
        let is_in_copy =
            |&used: &Use| in_copy.contains(&function.block_of(place_of_use(function, used)));
        variable.serve(function, cx, function.uses(copy).filter(is_in_copy).collect());
        copy.as_inst()
            .filter(|&it| it != inst)
            .inspect(|&copy| variable.follow(function, cx, copy));
        places.iter().for_each(|place| {
            variable.set(&mut Builder::at_end(function, cx, dissents[place]), inst)
        });
    }
    branches
        .iter()
        .for_each(|block| _ = Builder::at_end(function, cx, dissents[block]).jump(dispatch));
    promote_allocas(function, cx, &mut Remarks::default());
    true
}

/// The blocks whose branches need a vote, if there are any and all can have one.
fn branches(
    function: &Function,
    cx: &Context,
    form: &Form,
    uniformity: &Uniformity,
) -> Option<Vec<Block>> {
    let is_for_group =
        |&it: &Inst| Primitive::called_by(function, cx, it) == Some(Primitive::Barrier);
    let barriers =
        form.barriers.iter().copied().filter(is_for_group).map(|it| function.block_of(it));
    let divergent: Vec<_> = barriers.filter(|&block| !uniformity.is_convergent(block)).collect();
    // A vote is a barrier, at which a work-item might wait while another waits for it.
    let may_wait = || may_synchronise(function, cx, &Cycles::new(function));
    (!divergent.is_empty() && function.post_dominators().exits() == [form.exit] && !may_wait())
        .then_some(())?;
    let controls = Frontiers::control_dependence(function, function.post_dominators());
    let mut branches = controls.search().iterated(divergent).to_vec();
    branches.retain(|&block| !uniformity.is_uniform(terminator(function, block)));
    branches.sort_unstable();
    let is_two_way = |&block: &Block| function.op(terminator(function, block)) == Op::Branch;
    (!branches.is_empty() && branches.iter().all(is_two_way)).then_some(branches)
}

/// Each value that `rest` needs from before some of the `branches`, with those.
fn live_values(
    function: &Function,
    rest: &EntitySet<Block>,
    branches: &[Block],
) -> Option<Vec<(Inst, Vec<Block>)>> {
    let (mut effort, mut live) = (EFFORT * function.all_insts().count(), Vec::new());
    for inst in function.all_insts().filter(|&it| function.block_of(it) != function.entry()) {
        let (mut seen, mut places) =
            (HashSet::<Block>::from_iter([function.block_of(inst)]), Vec::new());
        let mut pending: Vec<_> =
            function.uses(inst).map(|it| function.block_of(place_of_use(function, it))).collect();
        while let Some(block) = pending.pop() {
            if rest.contains(block) && seen.insert(block) {
                effort = effort.checked_sub(1)?;
                places.extend(branches.binary_search(&block).is_ok().then_some(block));
                pending.extend(function.predecessors(block));
            }
        }
        live.extend((!places.is_empty()).then_some((inst, places)));
    }
    Some(live)
}

/// Puts a vote before `block`, which holds only a branch. Gives the block for a group that is split.
fn vote(function: &mut Function, cx: &Context, runtime: &Runtime, block: Block) -> Block {
    let branch = terminator(function, block);
    let (condition, ways_in) = (
        function.operand(branch, 0),
        function.uses(block).filter(|it| function.op(it.user).is_terminator()),
    );
    let start = funnel(function, cx, &ways_in.collect::<Vec<_>>(), block);
    let [yes, no, count, dissent] = [(); 4].map(|()| function.add_block());
    let mut build = reopen(function, cx, start);
    let ballots = runtime.ballots.map(|it| Value::from(cx.global_address(it)));
    ballots.iter().for_each(|&ballot| _ = build.store(cx.zero(Type::I8), ballot));
    build.call(runtime.barrier, &[]);
    build.branch(condition, yes, no);
    for (arm, ballot) in [yes, no].into_iter().zip(ballots) {
        build.switch_to(arm).store(cx.int(Type::I8, 1), ballot);
        build.jump(count);
    }
    build.switch_to(count).call(runtime.barrier, &[]);
    let [any_yes, any_no] = ballots.map(|ballot| build.load(Type::I8, ballot));
    let (is_split, outcome) = (
        build.icmp(IntPredicate::Eq, any_yes, any_no),
        build.cast(CastOp::Trunc, any_yes, Type::I1),
    );
    build.call(runtime.barrier, &[]);
    build.branch(is_split, dissent, block);
    function.set_operand(branch, 0, outcome);
    dissent
}
