//! Locations and debug records. Both come after the instruction that they belong to. Before LLVM 19,
//! a record is a call of an intrinsic instead, whose location comes after it in the same way.

use passwright_ir::{
    Assignment, InsertPoint, Inst, Metadata, Node, Record, RecordData, RecordKind, Value,
};
use smallvec::SmallVec;

use super::{Builder, Operand, PLACEHOLDER};
use crate::bitstream::Fields;
use crate::fault::{Result, fault, require, unknown};
use crate::format::codes::inst;
use crate::format::enums::Coded;
use crate::read::metadata::{Ids, Local};

/// A record, and its values, of which some may be defined later.
pub(super) struct PendingRecord {
    data: RecordData,
    values: SmallVec<[Operand; 2]>,
    address: Option<Operand>,
}

/// A record that has placeholders until the body ends.
pub(super) type LaterRecord = (Record, PendingRecord);

impl PendingRecord {
    #[inline]
    fn new(data: RecordData) -> Self {
        Self { data, values: SmallVec::new(), address: None }
    }

    /// The record, with the values that `value_of` gives.
    #[inline]
    fn complete(&self, value_of: impl Fn(Operand) -> Result<Value>) -> Result<RecordData> {
        let values: SmallVec<[Value; 2]> =
            self.values.iter().map(|&it| value_of(it)).collect::<Result<_>>()?;
        let mut data = self.data.clone().with_values(&values);
        if let Some(assignment) = &mut data.assignment {
            assignment.address = self.address.map(value_of).transpose()?;
        }
        Ok(data)
    }
}

impl Builder<'_, '_, '_> {
    fn last_inst(&self) -> Result<Inst> {
        self.locals
            .insts
            .last()
            .copied()
            .flatten()
            .ok_or_else(|| fault("debug information follows no instruction"))
    }

    pub(super) fn location(&mut self, fields: Fields<'_>) -> Result<()> {
        let local = &self.read_ahead.unwrap_or(&self.locals.metadata).entries;
        let data =
            self.nodes.nodes.location(fields, Ids { module: &self.tables.metadata, local })?;
        self.locate(self.cx.node(data))
    }

    /// Gives the last instruction its location.
    pub(super) fn locate(&mut self, location: Node) -> Result<()> {
        self.last_location = Some(location);
        if let Some(mut record) = self.pending_record.take() {
            record.data.location = location;
            return self.add_record(InsertPoint::End(self.current_block()?), record);
        }
        let inst = self.last_inst()?;
        self.function.edit_inst(inst, |data| data.set_location(Some(location)));
        Ok(())
    }

    pub(super) fn debug_record(&mut self, code: u64, fields: &mut Fields<'_>) -> Result<()> {
        let is_simple = code == inst::SIMPLE_DEBUG_VALUE;
        let kind = if is_simple { Some(RecordKind::Value) } else { RecordKind::with_code(code) };
        let (kind, ids) =
            (kind.ok_or_else(|| unknown("the instruction record", code))?, self.ids());
        let (location, subject) = (ids.node(fields.next()?)?, ids.node(fields.next()?)?);
        let mut record = PendingRecord::new(RecordData::new(kind, subject, None, location));
        if kind != RecordKind::Label {
            record.data.expression = Some(ids.node(fields.next()?)?);
            match is_simple {
                true => record.values.push(self.typed(fields)?.0),
                false => self.described_values(fields.next()?, &mut record)?,
            }
        }
        if kind == RecordKind::Assign {
            let (id, expression) = (ids.node(fields.next()?)?, ids.node(fields.next()?)?);
            record.data.assignment = Some(Assignment::new(id, None, expression));
            record.address = self.described(fields.next()?)?;
        }
        self.add_record(InsertPoint::Before(self.last_inst()?), record)
    }

    /// The arguments of a call of the intrinsic `name`.
    pub(super) fn debug_intrinsic(
        &mut self,
        kind: RecordKind,
        name: &[u8],
        fields: &mut Fields<'_>,
    ) -> Result<()> {
        self.current_block()?;
        let ids = self.ids();
        let mut next = || fields.next().map(|distance| self.metadata_id(distance));
        let first = next()?;
        let subject = ids.node(if kind == RecordKind::Label { first } else { next()? })?;
        let mut record = PendingRecord::new(RecordData::new(kind, subject, None, subject));
        if kind != RecordKind::Label {
            self.described_values(first, &mut record)?;
            let mut expression = ids.node(next()?)?;
            if name.ends_with(b"addr") {
                // The variable is what the address points to.
                require!(
                    self.cx.node_data(expression).operands.is_empty(),
                    "`llvm.dbg.addr` is only read with an empty expression"
                );
                expression = self.cx.dereference_expression();
            }
            record.data.expression = Some(expression);
        }
        if kind == RecordKind::Assign {
            let id = ids.node(next()?)?;
            record.address = self.described(next()?)?;
            record.data.assignment = Some(Assignment::new(id, None, ids.node(next()?)?));
        }
        self.pending_record = Some(record);
        self.locals.insts.push(None);
        Ok(())
    }

    /// The value that the metadata `id` wraps. A node stands for no value.
    fn described(&self, id: u64) -> Result<Option<Operand>> {
        Ok(match self.ids().get(id)? {
            Local::Value(id) => Some(self.operand_with_id(id)),
            Local::Metadata(Metadata::Constant(constant)) => Some(Operand::Known(constant.into())),
            Local::Metadata(_) => None,
            Local::List(..) => return Err(fault("a `DIArgList` can't stand here")),
        })
    }

    fn described_values(&self, id: u64, record: &mut PendingRecord) -> Result<()> {
        let ids = match self.ids().get(id)? {
            Local::List(start, end) => {
                record.data.is_list = true;
                &self.metadata().lists[start as usize..end as usize]
            }
            _ => &[id],
        };
        ids.iter().try_for_each(|&id| self.described(id).map(|value| record.values.extend(value)))
    }

    #[inline]
    fn add_record(&mut self, at: InsertPoint, record: PendingRecord) -> Result<()> {
        let data = record.complete(|operand| match operand {
            Operand::Known(value) => Ok(value),
            Operand::Later(_) => Ok(PLACEHOLDER.into()),
        })?;
        let inserted = self.function.insert_record(at, data);
        if record.values.iter().chain(&record.address).any(|it| matches!(it, Operand::Later(_))) {
            self.locals.later_records.push((inserted, record));
        }
        Ok(())
    }

    pub(super) fn resolve_later_records(&mut self) -> Result<()> {
        while let Some((inserted, record)) = self.locals.later_records.pop() {
            let data = record.complete(|operand| match operand {
                Operand::Known(value) => Ok(value),
                Operand::Later(id) => self.defined(id),
            })?;
            self.function.set_record(inserted, data);
        }
        Ok(())
    }
}
