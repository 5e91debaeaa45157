//! Copies blocks inside one function, and mends SSA form afterwards.
//!
//! A value of a copied block then has several definitions. One SSA construction, for all copies that
//! a pass has made, gives each use the definition that ran last.

use hashbrown::{HashMap, HashSet};
use passwright_flow::{Definition, SsaBuilder};
use passwright_ir::edit::{target, terminator};
use passwright_ir::{
    AttachmentKind, Attr, Block, Builder, Call, Context, Function, InsertPoint, Inst, InstData,
    Intrinsic, Op, Record, RecordKind, Type, Use, Value,
};

use crate::mem2reg::add_unreachable_inputs;

/// Whether a second `inst` would mean something else than a second run of the first.
pub(crate) fn is_unique(function: &Function, cx: &Context, inst: Inst) -> bool {
    let is_unique_call = |call: Call<'_>| {
        [Attr::Convergent, Attr::NoDuplicate, Attr::ReturnsTwice].into_iter().any(|it| call.has(it))
            || call.intrinsic() == Some(Intrinsic::NoAliasScopeDecl)
    };
    let InstData { op, ty, .. } = *function.inst(inst);
    [Type::TOKEN, Type::X86_AMX].contains(&ty)
        || op.is_exception_pad()
        || matches!(op, Op::Alloca(_) | Op::Invoke(_) | Op::CallBr(_) | Op::IndirectBr)
        || function.call(cx, inst).is_some_and(is_unique_call)
}

/// The value of each phi of `block` when control comes from `source`.
pub(crate) fn phi_values(function: &Function, block: Block, source: Block) -> Vec<Value> {
    let input = |phi| function.phi_input(phi, source).expect("a phi has an input for each edge");
    function.phis(block).map(input).collect()
}

/// The copies of some blocks and of their values.
pub(crate) struct Copied(HashMap<Value, Value>);

impl Copied {
    pub fn value(&self, original: Value) -> Value {
        self.0.get(&original).copied().unwrap_or(original)
    }

    pub fn block(&self, original: Block) -> Block {
        target(self.value(original.into()))
    }
}

#[derive(Default)]
pub(crate) struct Duplicator {
    /// Each value that was copied, with a copy.
    twins: Vec<(Inst, Inst)>,
    /// The copy of a phi of a first block is one of its inputs. That may need mending itself, so
    /// until then one of these holds it.
    stand_ins: Vec<Inst>,
}

impl Duplicator {
    /// Copies `blocks`, in which each edge leads forward, out, or back to the first. The phis of that
    /// one become `inputs`. Nothing leads to the copy yet, and its edges back lead to the original
    /// first block, whose phis have no inputs for them.
    pub fn copy(
        &mut self,
        function: &mut Function,
        cx: &Context,
        blocks: &[Block],
        inputs: &[Value],
        mut after: Block,
    ) -> Copied {
        let (mut copied, mut inputs) = (Copied(HashMap::new()), inputs.iter());
        for &block in blocks {
            after = function.add_block_after(after);
            copied.0.insert(block.into(), after.into());
        }
        for &block in blocks {
            let (at, mut next) =
                (InsertPoint::End(copied.block(block)), function.first_inst(block));
            while let Some(inst) = next {
                next = function.next_inst(inst);
                let mut data = *function.inst(inst);
                let copy = if data.op == Op::Phi && block == blocks[0] {
                    let input = *inputs.next().expect("each phi has a value");
                    let stand_in = Builder::new(function, cx, at).freeze(input);
                    self.stand_ins.push(stand_in);
                    stand_in
                } else {
                    let own = [
                        AttachmentKind::ASSIGN_ID,
                        AttachmentKind::ACCESS_GROUP,
                        AttachmentKind::LOOP,
                    ];
                    data.attachments =
                        cx.filter_attachments(data.attachments, |kind, _| !own.contains(&kind));
                    let goes_back = |value: Value| data.op != Op::Phi && value == blocks[0].into();
                    let operand =
                        |&value: &Value| if goes_back(value) { value } else { copied.value(value) };
                    let operands: Vec<Value> =
                        function.operands(inst).iter().map(operand).collect();
                    function.insert(at, data, &operands)
                };
                for record in function.records_before(inst).collect::<Vec<_>>() {
                    let mut data = function.record(record).clone();
                    if data.kind == RecordKind::Value {
                        data.map_operands(|value| copied.value(value));
                        function.insert_record(InsertPoint::Before(copy), data);
                    }
                }
                if data.ty != Type::VOID {
                    copied.0.insert(inst.into(), copy.into());
                    self.twins.push((inst, copy));
                }
            }
            let exits: Vec<Block> = function
                .successors(block)
                .filter(|&to| !copied.0.contains_key(&Value::from(to)))
                .collect();
            for exit in exits {
                for (phi, value) in
                    function.phis(exit).zip(phi_values(function, exit, block)).collect::<Vec<_>>()
                {
                    function.add_phi_input(phi, copied.value(value), copied.block(block));
                }
            }
        }
        copied
    }

    /// Mends the uses of all that was copied. The graph must be final.
    pub fn finish(mut self, function: &mut Function, cx: &Context) {
        self.twins.sort_unstable();
        let families: Vec<&[(Inst, Inst)]> = self.twins.chunk_by(|a, b| a.0 == b.0).collect();
        let (mut builder, mut reads, homes) =
            (SsaBuilder::new(), Vec::new(), homes_of_records(function));
        for (variable, family) in families.iter().enumerate() {
            for (block, _, event) in events(function, family, &homes) {
                match event {
                    Event::Write(inst) => builder.write(block, variable, inst),
                    Event::Use(_) => reads.push((event, variable, builder.read(block, variable))),
                    Event::Record(_) => {
                        reads.push((event, variable, builder.peek(block, variable)))
                    }
                }
            }
        }
        let ssa = builder.finish(function, function.dominators());

        let make_phi = |planned: passwright_flow::Phi<'_, Block, Inst>| {
            let original = families[planned.variable][0].0;
            let (old, name) = (*function.inst(original), function.name(original).to_vec());
            let mut data = InstData::new(Op::Phi, old.ty);
            data.position = old.position;
            let phi = function.insert(InsertPoint::Start(planned.node), data, &[]);
            function.set_name(phi, name);
            phi
        };
        let phis: Vec<Inst> = ssa.phis().map(make_phi).collect();
        let value_of = |function: &Function, variable: usize, definition| match definition {
            Definition::Write(inst) => Value::from(inst),
            Definition::Phi(number) => phis[number].into(),
            Definition::Undefined => cx.poison(function.inst(families[variable][0].0).ty).into(),
        };
        for (planned, &phi) in ssa.phis().zip(&phis) {
            for &(source, definition) in planned.inputs {
                function.add_phi_input(
                    phi,
                    value_of(function, planned.variable, definition),
                    source,
                );
            }
            add_unreachable_inputs(function, cx, phi);
            let is_direct = |&(source, definition): &(Block, Definition<Inst>)| matches!(definition, Definition::Write(inst) if function.block_of(inst) == source);
            if function.has_records() && planned.inputs.iter().all(is_direct) {
                carry_variables(function, families[planned.variable][0].0, phi, &homes);
            }
        }
        for (event, variable, read) in reads {
            let (old, new) = (
                families[variable][0].0.into(),
                value_of(function, variable, ssa.definition(read)),
            );
            match event {
                Event::Use(used) => function.set_operand(used.user, used.index, new),
                Event::Record(record) => {
                    let mut data = function.record(record).clone();
                    data.map_operands(|value| if value == old { new } else { value });
                    function.set_record(record, data);
                }
                Event::Write(_) => {}
            }
        }
        for stand_in in self.stand_ins {
            function.replace_inst(stand_in, function.operand(stand_in, 0));
        }
    }
}

#[derive(Clone, Copy)]
enum Event {
    Write(Inst),
    Use(Use),
    Record(Record),
}

/// When in its block an event is. A copy has its own value, so a use there is of an earlier one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Moment {
    Start,
    Middle,
    End,
}

/// What happens to the original of `family`, block by block. Nothing, if only its own block uses it.
fn events(
    function: &Function,
    family: &[(Inst, Inst)],
    homes: &HashMap<Record, Block>,
) -> Vec<(Block, Moment, Event)> {
    let original = family[0].0;
    let of_use = |used: Use| match function.op(used.user) {
        Op::Phi => {
            (target(function.operand(used.user, used.index + 1)), Moment::End, Event::Use(used))
        }
        _ => (function.block_of(used.user), Moment::Start, Event::Use(used)),
    };
    let of_record = |record| Some((*homes.get(&record)?, Moment::Start, Event::Record(record)));
    let all = function
        .uses(original)
        .map(of_use)
        .chain(function.records_using(original).filter_map(of_record));
    let mut events: Vec<_> = all.filter(|event| event.0 != function.block_of(original)).collect();
    if !events.is_empty() {
        let definitions = family.iter().map(|twin| twin.1).chain([original]);
        events.extend(
            definitions.map(|inst| (function.block_of(inst), Moment::Middle, Event::Write(inst))),
        );
        events.sort_by_key(|&(block, moment, _)| (block, moment));
    }
    events
}

/// Says that `phi`, which joins `original` and its copies straight after their blocks, holds each
/// source variable that `original` holds at the end of its own.
fn carry_variables(
    function: &mut Function,
    original: Inst,
    phi: Inst,
    homes: &HashMap<Record, Block>,
) {
    let home = function.block_of(original);
    if !function.records_using(original).any(|record| homes.get(&record) == Some(&home)) {
        return;
    }
    let records: Vec<_> = function.insts(home).flat_map(|it| function.records_before(it)).collect();
    let top = InsertPoint::After(function.phis(function.block_of(phi)).last().unwrap_or(phi));
    let mut settled = HashSet::new();
    for record in records.into_iter().rev() {
        let data = function.record(record);
        let is_last = settled.insert(data.subject);
        if is_last && data.kind == RecordKind::Value && data.values() == [original.into()] {
            function.insert_record(top, data.clone().with_values(&[phi.into()]));
        }
    }
}

fn homes_of_records(function: &Function) -> HashMap<Record, Block> {
    let blocks = function.blocks().take_while(|_| function.has_records());
    let records = |block| {
        function
            .insts(block)
            .flat_map(|inst| function.records_before(inst))
            .map(move |it| (it, block))
    };
    blocks.flat_map(records).collect()
}

/// Makes `block`, which ends in a jump, jump to `to`. Phis are left as they are.
pub(crate) fn retarget(function: &mut Function, block: Block, to: Block) {
    function.set_operand(terminator(function, block), 0, to);
}
