//! Debug records. They hang off the instruction that follows them and are in no use list, so code
//! that doesn't ask for them can't be influenced by them.

use std::iter::successors;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use hashbrown::HashMap;
use passwright_core::keywords;
use smallvec::SmallVec;

use super::{Function, InsertPoint};
use crate::{Block, Inst, Node, Op, Record, Value};

keywords! {
    /// What a debug record says.
    #[non_exhaustive]
    pub enum RecordKind {
        /// From here on, the variable has this value.
        Value = "dbg_value",
        /// The variable lives at this address.
        Declare = "dbg_declare",
        /// The variable always has this value.
        DeclareValue = "dbg_declare_value",
        /// The store with the same `!DIAssignID` gave the variable this value.
        Assign = "dbg_assign",
        /// A source label is here.
        Label = "dbg_label",
    }
}

/// A debug record.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RecordData {
    /// What it says.
    pub kind: RecordKind,
    /// The variable or the label.
    pub subject: Node,
    /// The `DIExpression` to apply to the values. A label has none.
    pub expression: Option<Node>,
    /// The `DILocation`.
    pub location: Node,
    /// The rest of a `dbg_assign`.
    pub assignment: Option<Assignment>,
    /// Whether the values are a `DIArgList`.
    pub is_list: bool,
    values: SmallVec<[Value; 2]>,
}

/// What only a `dbg_assign` has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Assignment {
    /// The `DIAssignID` that links it to stores.
    pub id: Node,
    /// Where the variable lives, if anywhere.
    pub address: Option<Value>,
    /// The `DIExpression` to apply to the address.
    pub address_expression: Node,
}

impl Assignment {
    /// The link `id` to the stores of a variable at `address`.
    pub fn new(id: Node, address: Option<Value>, address_expression: Node) -> Self {
        Self { id, address, address_expression }
    }
}

impl RecordData {
    /// A record about `subject` that has no values.
    pub fn new(kind: RecordKind, subject: Node, expression: Option<Node>, location: Node) -> Self {
        Self {
            kind,
            subject,
            expression,
            location,
            assignment: None,
            is_list: false,
            values: SmallVec::new(),
        }
    }

    /// This record with other values. More than one make a list.
    #[must_use]
    pub fn with_values(self, values: &[Value]) -> Self {
        Self {
            values: SmallVec::from_slice(values),
            is_list: self.is_list || values.len() > 1,
            ..self
        }
    }

    /// The values. An erased instruction among them stands for `poison`.
    pub fn values(&self) -> &[Value] {
        &self.values
    }

    /// The values, and the address of an assignment.
    pub(crate) fn operands(&self) -> impl Iterator<Item = Value> {
        self.values.iter().copied().chain(self.assignment.and_then(|assignment| assignment.address))
    }

    /// Replaces each of the values, and the address of an assignment.
    pub fn map_operands(&mut self, mut new: impl FnMut(Value) -> Value) {
        let address = self.assignment.as_mut().and_then(|assignment| assignment.address.as_mut());
        self.values.iter_mut().chain(address).for_each(|value| *value = new(*value));
    }

    /// The nodes, in the order of the text.
    pub(crate) fn nodes(&self) -> impl Iterator<Item = Node> + use<> {
        let assignment =
            self.assignment.into_iter().flat_map(|more| [more.id, more.address_expression]);
        std::iter::once(self.subject)
            .chain(self.expression)
            .chain(assignment)
            .chain([self.location])
    }
}

#[derive(Clone)]
struct RecordNode {
    data: RecordData,
    next: PackedOption<Record>,
    /// A removed record stays in its list, so that records need not know which list that is.
    removed: bool,
}

/// A list of records. Two can be joined in constant time, which erasing an instruction needs.
#[derive(Clone, Copy, Default)]
struct List {
    first: PackedOption<Record>,
    last: PackedOption<Record>,
}

#[derive(Clone, Default)]
pub(super) struct Records {
    nodes: PrimaryMap<Record, RecordNode>,
    before: SecondaryMap<Inst, List>,
    /// Records at the end of a block that has no terminator for the moment.
    trailing: HashMap<Block, List>,
    /// The records that name each instruction or parameter.
    users: HashMap<Value, SmallVec<[Record; 4]>>,
}

impl Records {
    fn join(&mut self, front: List, back: List) -> List {
        match (front.last.expand(), back.first.expand()) {
            (None, _) => back,
            (_, None) => front,
            (Some(last), Some(first)) => {
                self.nodes[last].next = first.into();
                List { first: front.first, last: back.last }
            }
        }
    }

    fn live(&self, list: List) -> impl Iterator<Item = Record> + use<'_> {
        successors(list.first.expand(), |&record| self.nodes[record].next.expand())
            .filter(|&record| !self.nodes[record].removed)
    }

    fn add_user(&mut self, value: Value, record: Record) {
        if value.as_constant().is_none() {
            let users = self.users.entry(value).or_default();
            if users.last() != Some(&record) {
                users.push(record);
            }
        }
    }
}

impl Function {
    /// Whether the function has ever had a debug record.
    #[inline]
    pub fn has_records(&self) -> bool {
        !self.debug.nodes.is_empty()
    }

    /// The debug records just before `inst`, in order.
    #[inline]
    pub fn records_before(&self, inst: Inst) -> impl Iterator<Item = Record> + use<'_> {
        self.debug.live(self.debug.before[inst])
    }

    /// The debug records that name an instruction or parameter.
    pub fn records_using(&self, value: impl Into<Value>) -> impl Iterator<Item = Record> {
        let value = value.into();
        let users = self.debug.users.get(&value).into_iter().flatten().copied();
        users.filter(move |&record| {
            !self.debug.nodes[record].removed
                && self.record(record).operands().any(|named| named == value)
        })
    }

    /// What `record` is.
    #[inline]
    pub fn record(&self, record: Record) -> &RecordData {
        &self.debug.nodes[record].data
    }

    /// Adds a debug record. `Before` puts it after the records that the instruction has, and
    /// `After` and `Start` put it before them. It must not end up before a phi.
    pub fn insert_record(&mut self, at: InsertPoint, data: RecordData) -> Record {
        let (block, _, next) = self.neighbours(at);
        self.revision += 1;
        let debug = &mut self.debug;
        let record = debug.nodes.next_key();
        data.operands().for_each(|value| debug.add_user(value, record));
        debug.nodes.push(RecordNode { data, next: None.into(), removed: false });

        let new = List { first: record.into(), last: record.into() };
        let old = next.map_or_else(
            || debug.trailing.remove(&block).unwrap_or_default(),
            |next| debug.before[next],
        );
        let joined = match at {
            InsertPoint::Before(_) | InsertPoint::End(_) => debug.join(old, new),
            InsertPoint::After(_) | InsertPoint::Start(_) => debug.join(new, old),
        };
        match next {
            Some(next) => debug.before[next] = joined,
            None => _ = debug.trailing.insert(block, joined),
        }
        record
    }

    /// Replaces what `record` says, in its place.
    pub fn set_record(&mut self, record: Record, data: RecordData) {
        let old = std::mem::replace(&mut self.debug.nodes[record].data, data.clone());
        for value in data.operands().filter(|&value| old.operands().all(|named| named != value)) {
            self.debug.add_user(value, record);
        }
        self.revision += 1;
    }

    /// Removes `record`.
    pub fn remove_record(&mut self, record: Record) {
        self.debug.nodes[record].removed = true;
        self.revision += 1;
    }

    #[inline]
    pub(super) fn replace_debug_uses(&mut self, old: Value, new: Value) {
        if !self.has_records() {
            return;
        }
        for record in self.debug.users.remove(&old).unwrap_or_default() {
            let data = &mut self.debug.nodes[record].data;
            let listed = data.operands().any(|value| value == new);
            data.map_operands(|value| if value == old { new } else { value });
            if !listed {
                self.debug.add_user(new, record);
            }
            self.revision += 1;
        }
    }

    /// Hands the records before `inst`, which is about to leave its place, to what follows it.
    #[inline]
    pub(super) fn pass_on_records(&mut self, inst: Inst) {
        if self.debug.before[inst].first.is_none() {
            return;
        }
        let list = std::mem::take(&mut self.debug.before[inst]);
        if let Some(next) = self.next_inst(inst) {
            self.debug.before[next] = self.debug.join(list, self.debug.before[next]);
        } else {
            let block = self.block_of(inst);
            let later = self.debug.trailing.remove(&block).unwrap_or_default();
            let joined = self.debug.join(list, later);
            self.debug.trailing.insert(block, joined);
        }
    }

    #[inline]
    pub(super) fn adopt_trailing_records(&mut self, block: Block, last: Inst) {
        if !self.debug.trailing.is_empty()
            && !matches!(self.op(last), Op::Phi)
            && let Some(list) = self.debug.trailing.remove(&block)
        {
            self.debug.before[last] = self.debug.join(list, self.debug.before[last]);
        }
    }

    pub(super) fn discard_trailing_records(&mut self, block: Block) {
        let mut next = self.debug.trailing.remove(&block).and_then(|list| list.first.expand());
        while let Some(record) = next {
            self.remove_record(record);
            next = self.debug.nodes[record].next.expand();
        }
    }
}
