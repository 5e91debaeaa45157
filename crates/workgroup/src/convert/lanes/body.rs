//! The code of one piece as a function of its own, in the form that the vectoriser takes.
//!
//! Its values are scalars, it branches two ways at most, and it has one return. Each loop has a
//! preheader, one latch that only jumps back, and a block on each edge out of it. A value that is
//! used after its loop goes through a copy, since each lane then needs that of its own last turn.

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use hashbrown::HashMap;
use passwright_core::IntPredicate;
use passwright_flow::Cycles;
use passwright_ir::edit::{cases, edges, funnel, target};
use passwright_ir::{
    AttachmentKind, Block, Builder, CastOp, Context, Function, InsertPoint, Inst, Intrinsic, Node,
    Op, Type, Use, Value,
};

use super::facts::Facts;
use super::order::Order;
use super::split::{Splitter, layout};
use super::{Refusal, Setting};
use crate::Primitive;
use crate::convert::edit::funnel_back_edges;
use crate::convert::pieces::Piece;
use crate::convert::warps::Object;
use crate::convert::{Id, LocalSize, counters, query};

/// The most cases of a switch.
const MOST_CASES: usize = 256;
/// The most loops around one block.
const DEEPEST: usize = 16;

pub(in crate::convert) struct Body {
    pub(super) function: Function,
    pub(super) order: Order,
    /// The value outside the piece that each parameter stands for, and what is known of it.
    pub(super) inputs: Vec<(Value, Facts)>,
    /// The instruction of the piece that each one was made from.
    pub sources: SecondaryMap<Inst, Option<Inst>>,
    /// The copies, each with the header of the outermost loop that its value leaves.
    pub copies: HashMap<Inst, Block>,
    /// The reverse: the copies that leave the loop with each header.
    pub leaving: HashMap<Block, Vec<Inst>>,
    /// The memory that each access touches.
    pub objects: SecondaryMap<Inst, Object>,
    /// The loops' hints such as `unroll`, by header.
    pub hints: HashMap<Block, Node>,
}

impl Body {
    pub fn of(source: &Function, setting: &Setting<'_>, piece: &Piece) -> Result<Self, Refusal> {
        let (cx, mut function) = (setting.cx, Function::with_params(source.global(), &[]));
        let blocks = piece.blocks.iter().map(|&old| (old, function.add_block())).collect();
        let (start, parts) = (function.entry(), HashMap::new());
        let build = Builder::at_end(&mut function, cx, start);
        let splitter = Splitter { source, build, inputs: Vec::new(), parts };
        let mut copier = Copier { splitter, setting, piece, blocks, edges: Vec::new() };
        let sources = copier.copy_blocks()?;
        let size = |value: Value| {
            let is_size = query(source, cx, value.as_inst()?)?.0 == Primitive::LocalSize;
            is_size.then(|| Facts::multiple(1, LocalSize::MOST_ITEMS as i64))
        };
        let with_facts = |value| (value, Facts::of(source, cx, value, &size));
        let inputs = copier.splitter.inputs.into_iter().map(with_facts).collect();

        let cycles = Cycles::new(&function);
        if !cycles.is_reducible() {
            return Err(Refusal::Irreducible);
        }
        if cycles.iter().any(|cycle| cycle.depth() > DEEPEST) {
            return Err(Refusal::TooDeep);
        }
        let hint = |&latch: &Block| {
            source.attachment(cx, sources[function.terminator(latch)?]?, AttachmentKind::LOOP)
        };
        let hints = cycles
            .iter()
            .filter_map(|it| Some((it.header(), it.latches().iter().find_map(hint)?)))
            .collect();
        erase_unused(&mut function, cx);
        shape_loops(&mut function, cx, &cycles);
        split_counters(&mut function, cx);
        let copies = copy_after_loops(&mut function, cx);
        let (mut leaving, mut objects) = (HashMap::<_, Vec<_>>::new(), SecondaryMap::new());
        for inst in function.all_insts() {
            if let Some(&header) = copies.get(&inst) {
                leaving.entry(header).or_default().push(inst);
            }
            if let Some(origin) =
                sources[inst].filter(|_| function.memory_access(cx, inst).is_some())
            {
                objects[inst] = setting.memory.object(source, cx, origin);
            }
        }
        Ok(Self {
            order: Order::new(&function)?,
            function,
            inputs,
            sources,
            copies,
            leaving,
            objects,
            hints,
        })
    }

    /// The id that `inst` gives.
    pub fn id(&self, cx: &Context, inst: Inst) -> Option<Id> {
        Id::of(&self.function, cx, inst)
    }
}

struct Copier<'a> {
    splitter: Splitter<'a>,
    setting: &'a Setting<'a>,
    piece: &'a Piece,
    blocks: HashMap<Block, Block>,
    /// Each new block that leads on, with the edge of the piece that this stands for.
    edges: Vec<(Block, [Block; 2])>,
}

impl Copier<'_> {
    fn copy_blocks(&mut self) -> Result<SecondaryMap<Inst, Option<Inst>>, Refusal> {
        let (source, cx, mut sources) =
            (self.splitter.source, self.setting.cx, SecondaryMap::new());
        // A piece lists its blocks breadth first, so each comes after those that dominate it.
        for &block in &self.piece.blocks {
            self.splitter.build.switch_to(self.blocks[&block]);
            for inst in source.insts(block) {
                let first = self.splitter.build.function.inst_bound();
                self.copy(inst)?;
                let new = first..self.splitter.build.function.inst_bound();
                new.for_each(|index| sources[Inst::new(index)] = Some(inst));
            }
        }
        for &(new, [from, to]) in &self.edges {
            for phi in source.phis(to) {
                let input =
                    source.phi_input(phi, from).unwrap_or(cx.poison(source.inst(phi).ty).into());
                for (phi, input) in
                    self.splitter.parts(phi.into()).into_iter().zip(self.splitter.parts(input))
                {
                    self.splitter.build.function.add_phi_input(
                        phi.as_inst().expect("it is a phi"),
                        input,
                        new,
                    );
                }
            }
        }
        Ok(sources)
    }

    fn copy(&mut self, inst: Inst) -> Result<(), Refusal> {
        let (source, cx) = (self.splitter.source, self.setting.cx);
        let mut op = source.op(inst);
        if let Some(id) = Id::of(source, cx, inst) {
            let value = self.id(id);
            self.splitter.parts.insert(inst.into(), vec![value]);
        } else if op == Op::Phi {
            let parts = layout(cx, source.inst(inst).ty).into_iter();
            let phis = parts.map(|(ty, _)| self.splitter.build.phi(ty, &[]).into()).collect();
            self.splitter.parts.insert(inst.into(), phis);
        } else if op.is_terminator() {
            self.terminate(inst)?;
        } else if source
            .call(cx, inst)
            .and_then(|it| it.direct_callee())
            .is_some_and(|it| cx.global_name(it) == b"printf")
        {
            return Err(Refusal::Prints(inst));
        } else if source.intrinsic(cx, inst) != Some(Intrinsic::Assume) {
            // Lanes run in step, and no other thread sees local memory.
            if let Op::Load(access) | Op::Store(access) = &mut op {
                access.volatile =
                    access.volatile && self.setting.memory.may_touch_global(source, cx, inst);
            }
            self.splitter.copy(inst, op);
        }
        Ok(())
    }

    /// Lanes are warps by their linear ids, and otherwise lie along the axes.
    fn id(&mut self, id: Id) -> Value {
        let (cx, runtime, sizes) = (self.setting.cx, self.setting.runtime, self.setting.form.sizes);
        let sizes = sizes.map(|size| self.splitter.whole(size));
        let (build, one) = (&mut self.splitter.build, Value::from(cx.int(Type::I64, 1)));
        match (id, self.piece.barriers.is_empty()) {
            (Id::Linear, true) => {
                let axis = |axis| {
                    if sizes[axis] == one {
                        cx.zero(Type::I64).into()
                    } else {
                        Id::Axis(axis).get(build, runtime)
                    }
                };
                let axes = [0, 1, 2].map(axis);
                crate::convert::loops::linear(build, sizes, axes)
            }
            (Id::Axis(axis), false) => {
                let narrow = |build: &mut Builder<'_>, value: Value| match cx.as_int(value) {
                    Some(number) => Value::from(cx.int_constant(number.trunc(32))),
                    None => build.cast(CastOp::Trunc, value, Type::I32).into(),
                };
                let linear = Id::Linear.get(build, runtime);
                let mut id = narrow(build, linear);
                for &size in sizes[..axis].iter().filter(|&&size| size != one) {
                    let size = narrow(build, size);
                    id = build.udiv(id, size).into();
                }
                if sizes[axis + 1..].iter().any(|&size| size != one) {
                    let size = narrow(build, sizes[axis]);
                    id = build.urem(id, size).into();
                }
                build.cast(CastOp::ZExt, id, Type::I64).into()
            }
            _ => id.get(build, runtime),
        }
    }

    fn terminate(&mut self, inst: Inst) -> Result<(), Refusal> {
        let (source, block) = (self.splitter.source, self.splitter.source.block_of(inst));
        if block == self.piece.exit {
            self.splitter.build.ret_void();
            return Ok(());
        }
        let (condition, yes, no) = match (source.op(inst), source.operands(inst)) {
            (Op::Branch, &[condition, yes, no]) if yes != no => (condition, yes, no),
            (Op::Switch, &[subject, default, ref pairs @ ..]) => {
                if pairs.len() > 2 * MOST_CASES {
                    return Err(Refusal::LargeSwitch);
                }
                let subject = self.splitter.whole(subject);
                for (case, to) in cases(source, inst) {
                    let (to, next) =
                        (self.edge(block, to), self.splitter.build.function.add_block());
                    let is_case = self.splitter.build.icmp(IntPredicate::Eq, subject, case);
                    self.splitter.build.branch(is_case, to, next);
                    self.splitter.build.switch_to(next);
                }
                (subject, default, default)
            }
            (_, operands) => {
                (operands[0], operands[operands.len() - 1], operands[operands.len() - 1])
            }
        };
        let first = self.edge(block, target(yes));
        if yes == no {
            self.splitter.build.jump(first);
        } else {
            let (condition, second) =
                (self.splitter.whole(condition), self.edge(block, target(no)));
            self.splitter.build.branch(condition, first, second);
        }
        Ok(())
    }

    /// Notes that the current block leads on as `from` does to `to`, and gives the copy of that.
    fn edge(&mut self, from: Block, to: Block) -> Block {
        self.edges.push((self.splitter.build.block(), [from, to]));
        self.blocks[&to]
    }
}

/// Erases the parts that nothing needs, such as the fourth of a `float3`.
fn erase_unused(function: &mut Function, cx: &Context) {
    for inst in function.all_insts().collect::<Vec<_>>() {
        passwright_ir::edit::erase_if_unused(function, cx, inst);
    }
}

fn shape_loops(function: &mut Function, cx: &Context, cycles: &Cycles<Block>) {
    for cycle in cycles.iter() {
        let is_entry = |edge: &Use| {
            function.op(edge.user).is_terminator() && !cycle.contains(function.block_of(edge.user))
        };
        let entries: Vec<Use> = function.uses(cycle.header()).filter(is_entry).collect();
        funnel_back_edges(function, cx, cycle);
        funnel(function, cx, &entries, cycle.header());
    }
    let loops = function.loops();
    let leaves = |&(edge, to): &(Use, Block)| {
        loops.innermost(function.block_of(edge.user)).is_some_and(|it| !it.contains(to))
    };
    let exits: Vec<_> =
        function.blocks().flat_map(|block| edges(function, block)).filter(leaves).collect();
    for (edge, to) in exits {
        funnel(function, cx, &[edge], to);
    }
}

/// Splits each counter that starts at an id and moves by an amount that depends on none.
fn split_counters(function: &mut Function, cx: &Context) {
    let mut from_ids = EntitySet::<Inst>::new();
    let order = function.dominators().reverse_postorder();
    for inst in order.iter().flat_map(|&block| function.insts(block)) {
        let mut operands = function.operands(inst).iter().filter_map(|it| it.as_inst());
        if Id::of(function, cx, inst).is_some() || operands.any(|it| from_ids.contains(it)) {
            from_ids.insert(inst);
        }
    }
    let is_from_id = |value: Value| value.as_inst().is_some_and(|it| from_ids.contains(it));
    let headers: Vec<_> = function.loops().iter().map(|it| it.header()).collect();
    counters::split(function, cx, headers, |_, it| is_from_id(it.start) && !is_from_id(it.amount));
}

fn copy_after_loops(function: &mut Function, cx: &Context) -> HashMap<Inst, Block> {
    let (loops, mut late) = (function.loops(), Vec::new());
    for inst in function.all_insts() {
        let Some(home) = loops.innermost(function.block_of(inst)) else { continue };
        for used in function.uses(inst) {
            let place = match function.op(used.user) {
                Op::Phi => target(function.operand(used.user, used.index + 1)),
                _ => function.block_of(used.user),
            };
            let left = std::iter::successors(Some(home), |it| it.parent())
                .take_while(|it| !it.contains(place));
            late.extend(left.last().map(|left| (inst, used, place, left.header())));
        }
    }
    let (mut made, mut copies) = (HashMap::new(), HashMap::new());
    for (inst, used, place, header) in late {
        let copy = *made.entry((inst, place)).or_insert_with(|| {
            let (at, ty) = (
                function.first_non_phi(place).expect("a block has an end"),
                function.inst(inst).ty,
            );
            Builder::new(function, cx, InsertPoint::Before(at)).inst(
                Op::Cast(CastOp::Bitcast),
                ty,
                &[inst.into()],
            )
        });
        function.set_operand(used.user, used.index, copy);
        copies.insert(copy, header);
    }
    copies
}
