//! Keeps the variables of promoted slots visible to a debugger.
//!
//! A record that says "the variable lives in this slot" becomes one that says "the variable now has
//! this value" at each store and each phi.

use hashbrown::{HashMap, HashSet};
use passwright_ir::{
    Block, Context, Field, Function, InsertPoint, Inst, Metadata, Node, NodeData, NodeKind, Op,
    RecordData, RecordKind, Value,
};

use super::Slot;

/// For each slot, a `#dbg_value` without its value for each variable that lives there.
pub(super) struct Variables(Vec<Vec<RecordData>>);

impl Variables {
    /// Removes the records that place a variable in one of `slots`, and remembers them. Any other
    /// record of a slot's address says that its variable is unavailable, once the slot is erased.
    pub fn take(function: &mut Function, cx: &Context, slots: &[Slot]) -> Self {
        let mut variables = Self(Vec::new());
        if !function.has_records() {
            return variables;
        }
        variables.0.resize(slots.len(), Vec::new());
        for (index, slot) in slots.iter().enumerate() {
            let mut seen = HashSet::new();
            for record in function.records_using(slot.alloca).collect::<Vec<_>>() {
                let old = function.record(record);
                let address = Some(slot.alloca.into());
                let assigned =
                    old.assignment.is_some_and(|assignment| assignment.address == address);
                let declared = old.kind == RecordKind::Declare && !old.is_list;
                let (subject, expression, location) = (old.subject, old.expression, old.location);
                let as_value =
                    |location| RecordData::new(RecordKind::Value, subject, expression, location);
                if declared
                    && expression.is_some_and(|expression| describes_contents(cx, expression))
                {
                    if seen.insert((subject, expression, location)) {
                        variables.0[index].push(as_value(without_line(cx, location)));
                    }
                    function.remove_record(record);
                } else if assigned {
                    // Assignment tracking already has a record with the value after each store.
                    let mut new = as_value(location).with_values(old.values());
                    new.is_list = old.is_list;
                    function.set_record(record, new);
                    if expression
                        .is_some_and(|expression| cx.node_data(expression).operands.is_empty())
                        && seen.insert((
                            subject,
                            expression,
                            inlined_at(cx, location).unwrap_or(subject),
                        ))
                    {
                        variables.0[index].push(as_value(without_line(cx, location)));
                    }
                }
            }
        }
        variables
    }

    /// Says before `inst` that the variables of `slot` now have `value`.
    pub fn describe(&self, function: &mut Function, slot: usize, value: Value, inst: Inst) {
        for variable in self.0.get(slot).into_iter().flatten() {
            function
                .insert_record(InsertPoint::Before(inst), variable.clone().with_values(&[value]));
        }
    }

    /// Says at the top of each phi's block that the variables of its slot have its value.
    pub fn describe_phis(
        &self,
        function: &mut Function,
        phis: impl Iterator<Item = (usize, Inst)>,
    ) {
        let mut tops: HashMap<Block, Option<InsertPoint>> = HashMap::new();
        for (slot, phi) in phis {
            for variable in self.0.get(slot).into_iter().flatten() {
                let block = function.block_of(phi);
                if let Some(top) = *tops.entry(block).or_insert_with(|| top_of(function, block)) {
                    function.insert_record(top, variable.clone().with_values(&[phi.into()]));
                }
            }
        }
    }
}

/// The first place in `block` for a record. A block of `catchswitch` has none.
fn top_of(function: &Function, block: Block) -> Option<InsertPoint> {
    let first = function.first_non_phi(block)?;
    match function.op(first) {
        Op::CatchSwitch { .. } => None,
        op if op.is_exception_pad() => Some(InsertPoint::After(first)),
        _ => function.prev_inst(first).map(InsertPoint::After),
    }
}

/// Whether `expression`, which finds a variable from a slot's address in a `#dbg_declare`, finds the
/// same one from the slot's contents in a `#dbg_value`.
fn describes_contents(cx: &Context, expression: Node) -> bool {
    let is = |operation, word: &str| matches!(operation, Metadata::Word(name) if cx.text(name) == word.as_bytes());
    match cx.node_data(expression).values().collect::<Vec<_>>()[..] {
        [] => true,
        [operation] => is(operation, "DW_OP_deref"),
        [operation, _, _] => is(operation, "DW_OP_LLVM_fragment"),
        _ => false,
    }
}

fn inlined_at(cx: &Context, location: Node) -> Option<Node> {
    cx.node_data(location).field(Field::InlinedAt)?.as_node()
}

/// The scope of `location` without its line, which is that of the declaration and not of a store.
fn without_line(cx: &Context, location: Node) -> Node {
    let old = cx.node_data(location);
    let kept = old
        .operands
        .iter()
        .filter(|(field, _)| matches!(field, Some(Field::Scope | Field::InlinedAt)));
    let operands =
        std::iter::once((Some(Field::Line), Metadata::Number(0))).chain(kept.copied()).collect();
    cx.node(NodeData { kind: NodeKind::Location, distinct: false, operands })
}
