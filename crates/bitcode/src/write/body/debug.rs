//! Locations and debug records. Before LLVM 19, a record is the call of an intrinsic.

use passwright_ir::{
    Field, Inst, Metadata, Node, NodeData, NodeKind, RecordData, RecordKind, Value,
};
use smallvec::SmallVec;

use super::Body;
use crate::fault::{Result, fault};
use crate::format::codes::{call, inst, metadata};
use crate::format::enums::Coded;
use crate::write::draft::Tag;

/// An operand of a debug record.
#[derive(Clone, Copy)]
enum Reference {
    Node(Node),
    /// A place among the body's metadata.
    Local(usize),
}

impl Body<'_, '_> {
    /// `inst`, with its location and the records that are before it.
    #[inline]
    pub(super) fn inst_with_debug_info(&mut self, inst: Inst) -> Result<()> {
        let function = self.function;
        let records = || function.records_before(inst).map(|record| function.record(record));
        let (has_records, are_calls) =
            (function.has_records(), !self.cx.llvm_version().has_debug_records());
        if has_records && are_calls {
            records().try_for_each(|record| self.debug_intrinsic(record))?;
        }
        self.inst(inst);
        if let Some(location) = function.inst(inst).location() {
            self.location(location)?;
        }
        if has_records && !are_calls {
            records().for_each(|record| self.debug_record(record));
        }
        Ok(())
    }

    /// The location of the last instruction, which is written in place.
    fn location(&mut self, location: Node) -> Result<()> {
        if self.last_location.replace(location) == Some(location) {
            self.out().record(inst::SAME_LOCATION);
            return Ok(());
        }
        let (cx, data) = (self.cx, self.cx.spelled_node(location));
        let (mut numbers, mut scope, mut inlined_at) = ([0; 5], None, None);
        let mut is_valid = data.kind == NodeKind::Location;
        for &(field, value) in &data.operands {
            let number = || cx.metadata_integer(value).map_or(0, |number| number as u64);
            match (field, value) {
                (Some(Field::Line), Metadata::Number(line)) => numbers[0] = line.into(),
                (Some(Field::Column), Metadata::Number(column)) => numbers[1] = column.into(),
                (Some(Field::Scope), Metadata::Node(node)) => scope = Some(node),
                (Some(Field::InlinedAt), Metadata::Node(_) | Metadata::Null) => {
                    inlined_at = value.as_node()
                }
                (Some(Field::IsImplicitCode), Metadata::Word(word)) => {
                    numbers[2] = (cx.text(word) == b"true").into()
                }
                (Some(Field::AtomGroup), _) => numbers[3] = number(),
                (Some(Field::AtomRank), Metadata::Number(rank @ ..256)) => numbers[4] = rank.into(),
                _ => is_valid = false,
            }
        }
        let Some(scope) = scope.filter(|_| is_valid) else {
            let mut fault = fault("a `!dbg` location must be a `DILocation` with a scope");
            fault.position = cx.node_position(location);
            return Err(fault);
        };
        let [line, column, is_implicit, group, rank] = numbers;
        let out = self.out().number(line).number(column).name(Tag::NodePlusOne, scope);
        match inlined_at {
            Some(node) => out.name(Tag::NodePlusOne, node),
            None => out.number(0u8),
        };
        out.number(is_implicit);
        if group != 0 || rank != 0 {
            out.number(group).number(rank);
        }
        out.record(inst::LOCATION);
        Ok(())
    }

    /// An instruction that has been erased stands for `poison`.
    #[inline]
    fn live(&self, value: Value) -> Value {
        match value.as_inst() {
            Some(inst) if self.function.is_erased(inst) => {
                self.cx.poison(self.type_of(value)).into()
            }
            _ => value,
        }
    }

    /// An empty tuple stands for no value.
    fn described(&mut self, value: Option<Value>) -> Reference {
        match value {
            Some(value) => Reference::Local(self.wrap(self.live(value))),
            None => Reference::Node(self.cx.node(NodeData::tuple([]))),
        }
    }

    fn described_values(&mut self, record: &RecordData) -> Reference {
        if !record.is_list {
            return self.described(record.values().first().copied());
        }
        let places: SmallVec<[usize; 4]> =
            record.values().iter().map(|&it| self.wrap(self.live(it))).collect();
        Reference::Local(self.add_metadata(metadata::ARGUMENT_LIST, |_, out| {
            places.into_iter().for_each(|place| _ = out.item(Tag::LocalMetadata, place));
        }))
    }

    fn reference(&mut self, reference: Reference, [node_tag, local_tag]: [Tag; 2]) {
        match reference {
            Reference::Node(node) => self.out().name(node_tag, node),
            Reference::Local(place) => self.out().item(local_tag, place),
        };
    }

    fn debug_record(&mut self, record: &RecordData) {
        const IDS: [Tag; 2] = [Tag::Node, Tag::LocalMetadata];
        self.out().node(record.location).node(record.subject);
        if let Some(expression) = record.expression {
            self.out().node(expression);
            if let (RecordKind::Value, &[value], false) =
                (record.kind, record.values(), record.is_list)
            {
                let value = self.live(value);
                if value.as_constant().is_some()
                    || self.drafter.locals.value(value) < self.next_value
                {
                    return self.value(value).out().record(inst::SIMPLE_DEBUG_VALUE);
                }
            }
            let values = self.described_values(record);
            self.reference(values, IDS);
        }
        if let Some(assignment) = record.assignment {
            self.out().node(assignment.id).node(assignment.address_expression);
            let address = self.described(assignment.address);
            self.reference(address, IDS);
        }
        self.out().record(record.kind.code());
    }

    fn debug_intrinsic(&mut self, record: &RecordData) -> Result<()> {
        let (cx, callee) = (self.cx, self.cx.debug_intrinsic(record.kind));
        let mut arguments: SmallVec<[Reference; 6]> = SmallVec::new();
        arguments.extend(record.expression.map(|_| self.described_values(record)));
        arguments
            .extend([record.subject].into_iter().chain(record.expression).map(Reference::Node));
        if let Some(assignment) = record.assignment {
            let address = self.described(assignment.address);
            arguments.extend([
                Reference::Node(assignment.id),
                address,
                Reference::Node(assignment.address_expression),
            ]);
        }
        self.number(0u8)
            .number(call::HAS_TYPE)
            .ty(cx.global(callee).value_type)
            .value(cx.global_address(callee).into());
        for argument in arguments {
            self.reference(argument, [Tag::NodeDistance, Tag::LocalMetadataDistance]);
        }
        self.out().record(inst::CALL);
        self.inst_count += 1;
        self.location(record.location)
    }
}
