//! The module's block of metadata.

use hashbrown::HashMap;
use passwright_core::Int;
use passwright_ir::{Context, Field, Metadata, Node, NodeData, NodeKind, Symbol, Type};
use rayon::prelude::*;

use super::draft::Draft;
use super::numbering::Numbering;
use super::styles;
use crate::bitstream::BitWriter;
use crate::fault::{Fault, Result, fault};
use crate::format::codes::metadata::*;
use crate::format::nodes::{Coding, IS_LANGUAGE_NAME, Layout, Slot};
use crate::format::{WIDEST_FIELD, wide_fields, words};

/// How many nodes one parallel task writes.
const BATCH: usize = 4096;

/// Writes all that has been numbered, and then the records of `end`.
pub(super) fn write(numbering: &Numbering<'_>, end: &Draft, out: &mut BitWriter) -> Result<()> {
    let cx = numbering.cx;
    let batches = numbering.nodes.items().par_chunks(BATCH).with_max_len(1);
    let write_batch = |writer: &mut NodeWriter<'_>, nodes: &[Node]| {
        let mut out = BitWriter::inside(&styles::METADATA, 16 * nodes.len());
        nodes.iter().try_for_each(|&node| writer.node(node, &mut out)).map(|()| out)
    };
    let strings = numbering.strings.items();
    let (batches, (blob, text_start)): (Vec<Result<BitWriter>>, _) = rayon::join(
        || batches.map_init(|| NodeWriter::new(numbering), write_batch).collect(),
        || string_blob(cx, strings),
    );

    let nodes_size: usize = batches.iter().flatten().map(BitWriter::size).sum();
    out.reserve(
        blob.len() + 8 * numbering.wrapped_constants.items().len() + nodes_size + end.size(),
    );
    let block = out.enter(&styles::METADATA);
    if !strings.is_empty() {
        out.text_record(STRINGS, &[strings.len() as u64, text_start as u64], &blob);
    }
    for &constant in numbering.wrapped_constants.items() {
        out.record(
            VALUE,
            &[numbering.types.id(cx.constant_data(constant).ty), numbering.value(constant)],
        );
    }
    for batch in batches {
        out.append(&batch?);
    }
    end.write(numbering, out);
    out.exit(block);
    Ok(())
}

/// The lengths of `strings` and then their bytes, and where those start.
fn string_blob(cx: &Context, strings: &[Symbol]) -> (Vec<u8>, usize) {
    let texts = strings.iter().map(|&text| cx.text(text));
    let mut lengths = BitWriter::new();
    lengths.reserve(texts.clone().map(|text| text.len() + 4).sum());
    texts.clone().for_each(|text| lengths.vbr6(text.len() as u64));
    let mut blob = lengths.into_bytes();
    let start = blob.len();
    texts.for_each(|text| blob.extend_from_slice(text));
    (blob, start)
}

/// Whether a size or an offset of `data` is not a number. All of them are then written as references.
fn has_reference_sizes(data: &NodeData) -> bool {
    data.operands.iter().any(|operand| {
        matches!(
            operand,
            (
                Some(Field::Size | Field::Offset),
                Metadata::Node(_) | Metadata::Constant(_) | Metadata::String(_)
            )
        )
    })
}

/// What the record of `data` refers to for `field`, whose `value` is a number: a constant or an
/// expression for that number, if the record can't hold it as it is.
pub(super) fn as_reference(
    cx: &Context,
    data: &NodeData,
    field: Field,
    value: Metadata,
) -> Metadata {
    let coding =
        Layout::of_kind(data.kind).and_then(|layout| layout.slot(field)).map(|slot| slot.coding);
    let number = || cx.metadata_integer(value).filter(|_| !matches!(value, Metadata::Constant(_)));
    let constant = |number| Metadata::Constant(cx.int(Type::I64, number as i64));
    let expression = |number| {
        let operands =
            [Metadata::Word(cx.symbol("DW_OP_consts")), cx.metadata_number((number as u64).into())];
        Metadata::Node(
            cx.node(NodeData { kind: NodeKind::Expression, ..NodeData::tuple(operands) }),
        )
    };
    match coding {
        Some(Coding::Bound) => number().map_or(value, constant),
        Some(Coding::Size) if has_reference_sizes(data) => number().map_or(value, constant),
        Some(Coding::ExpressionBound) => number().map_or(value, expression),
        _ => value,
    }
}

struct NodeWriter<'n> {
    cx: &'n Context,
    numbering: &'n Numbering<'n>,
    /// By kind: the record of a node that has no fields, as long as the module's version has it.
    blanks: Vec<Vec<u64>>,
    fields: Vec<u64>,
    /// Per-thread cache from a word to its number. An operation has no field.
    words: HashMap<(Option<Field>, Symbol), u64>,
    /// `false` and `true`.
    booleans: [Metadata; 2],
}

impl<'n> NodeWriter<'n> {
    fn new(numbering: &'n Numbering<'n>) -> Self {
        let cx = numbering.cx;
        let blank = |&kind: &NodeKind| {
            let Some(layout) = Layout::of_kind(kind) else { return Vec::new() };
            let mut fields = vec![layout.marks];
            let is_fixed = |slot: &&Slot| {
                slot.field.first_release(kind) <= cx.llvm_version().major()
                    && !matches!(slot.coding, Coding::Wide | Coding::ExactText)
            };
            for slot in layout.slots.iter().filter(is_fixed) {
                fields.resize(fields.len().max(slot.index + 1), 0);
                fields[slot.index] |= slot.default;
            }
            fields
        };
        let booleans = ["false", "true"].map(|word| Metadata::Word(cx.symbol(word)));
        let blanks = NodeKind::ALL.iter().map(blank).collect();
        Self { cx, numbering, blanks, fields: Vec::new(), words: HashMap::new(), booleans }
    }

    fn node(&mut self, node: Node, out: &mut BitWriter) -> Result<()> {
        let data = self.cx.spelled_node(node);
        self.fields.clear();
        let code = match Layout::of_kind(data.kind) {
            Some(layout) => self.labelled(layout, &data).map(|()| layout.code),
            None if data.kind == NodeKind::Expression => {
                self.expression(&data).map(|()| EXPRESSION)
            }
            None => {
                self.fields
                    .extend(data.values().map(|value| self.numbering.metadata_plus_one(value)));
                Ok(if data.distinct { DISTINCT_TUPLE } else { TUPLE })
            }
        };
        code.map(|code| out.record(code, &self.fields)).map_err(|mut fault| {
            fault.position = self.cx.node_position(node);
            Box::new(fault.with_help("LLVM refuses this in text too"))
        })
    }

    fn expression(&mut self, data: &NodeData) -> Result<()> {
        self.fields.push(EXPRESSION_VERSION | u64::from(data.distinct));
        for value in data.values() {
            let lookup = |word: &[u8]| {
                words::OPERATIONS.number(word).or_else(|| words::ENCODINGS.number(word))
            };
            let number = self
                .word(None, value, lookup)
                .ok_or_else(|| self.unfit(data, "an operation", value))?;
            self.fields.push(number);
        }
        Ok(())
    }

    /// The number that `value` is, or that `lookup` finds for it.
    #[inline]
    fn word(
        &mut self,
        field: Option<Field>,
        value: Metadata,
        lookup: impl FnOnce(&[u8]) -> Option<u64>,
    ) -> Option<u64> {
        let Metadata::Word(word) = value else { return self.unsigned(value) };
        if let Some(&number) = self.words.get(&(field, word)) {
            return Some(number);
        }
        let number = lookup(self.cx.text(word)).or_else(|| self.unsigned(value))?;
        self.words.insert((field, word), number);
        Some(number)
    }

    #[inline]
    fn unsigned(&self, value: Metadata) -> Option<u64> {
        self.cx.metadata_integer(value)?.try_into().ok()
    }

    #[cold]
    fn unfit(&self, data: &NodeData, what: &str, value: Metadata) -> Fault {
        let value = match value {
            Metadata::Word(word) => format!("`{}`", self.cx.text(word).escape_ascii()),
            Metadata::Number(number) => number.to_string(),
            _ => "this".to_owned(),
        };
        fault(format!("{value} can't be {what} of a `{}`", data.kind))
    }

    fn labelled(&mut self, layout: &Layout, data: &NodeData) -> Result<()> {
        self.fields.extend_from_slice(&self.blanks[data.kind as usize]);
        self.fields[0] |= u64::from(data.distinct);
        if layout.sizes_are_references != 0 && has_reference_sizes(data) {
            self.fields[0] |= layout.sizes_are_references;
        }
        for &(field, value) in &data.operands {
            let field =
                field.ok_or_else(|| fault(format!("a field of a `{}` has no label", data.kind)))?;
            let Some(slot) = layout.slot(field) else {
                if data.kind == NodeKind::Subprogram
                    && OLD_SUBPROGRAM_FLAGS.iter().any(|row| row.0 == field)
                {
                    continue;
                }
                return Err(fault(format!("a `{}` has no field `{field}`", data.kind)));
            };
            if matches!(slot.coding, Coding::Wide) {
                continue;
            }
            let encoded =
                self.field(data, slot, value).filter(|encoded| encoded & !slot.mask() == 0);
            let encoded =
                encoded.ok_or_else(|| self.unfit(data, &format!("the `{field}`"), value))?;
            if self.fields.len() <= slot.index {
                self.fields.resize(slot.index + 1, 0);
            }
            self.fields[slot.index] = self.fields[slot.index] & !slot.mask() | encoded;
        }
        match data.kind {
            NodeKind::Subprogram if data.field(Field::SpFlags).is_none() => {
                self.old_subprogram_flags(layout, data)
            }
            _ if layout.has_tail() => self.tail(data),
            _ => Ok(()),
        }
    }

    #[inline]
    fn field(&mut self, data: &NodeData, slot: &Slot, value: Metadata) -> Option<u64> {
        let (cx, numbering, field) = (self.cx, self.numbering, slot.field);
        let reference = |value| match value {
            Metadata::Number(_) | Metadata::Word(_) => None,
            _ => Some(numbering.metadata_plus_one(value)),
        };
        match (slot.coding, value) {
            (Coding::Text, Metadata::String(text)) if cx.text(text).is_empty() => Some(0),
            (Coding::Reference | Coding::Text | Coding::ExactText, _) => reference(value),
            (Coding::Scope, _) => reference(value)?.checked_sub(1),
            (_, Metadata::Null) => Some(slot.default),
            (Coding::Size, _) if !has_reference_sizes(data) => self.unsigned(value),
            (Coding::Size | Coding::Bound | Coding::ExpressionBound, _) => {
                reference(as_reference(cx, data, field, value))
            }
            (Coding::Number(most), _) => self.unsigned(value).filter(|&number| number <= most),
            (Coding::Signed, _) => {
                i64::try_from(cx.metadata_integer(value)?).ok().map(|number| number as u64)
            }
            (Coding::OptionalNumber, _) => self.unsigned(value)?.checked_add(1),
            (Coding::Bit(bit), _) => {
                Some((self.booleans.iter().position(|&it| it == value)? as u64) << bit)
            }
            (Coding::Bits(lowest, _), _) => self.unsigned(value)?.checked_mul(1 << lowest),
            (Coding::Word(family), _) => self.word(Some(field), value, |word| family.number(word)),
            (Coding::Flags(family), _) => self.word(Some(field), value, |word| family.number(word)),
            (Coding::Language { is_name: false }, _) => {
                self.word(Some(field), value, |word| words::LANGUAGES.number(word))
            }
            (Coding::Language { .. }, _) => Some(
                self.word(Some(field), value, |word| words::LANGUAGE_NAMES.number(word))?
                    | IS_LANGUAGE_NAME,
            ),
            (Coding::Wide, _) => None,
        }
    }

    /// Older text has some of `spFlags` as fields of their own.
    fn old_subprogram_flags(&mut self, layout: &Layout, data: &NodeData) -> Result<()> {
        let index = layout.slot(Field::SpFlags).expect("a subprogram has flags").index;
        for (field, lowest, default) in OLD_SUBPROGRAM_FLAGS {
            let Some(value) = data.field(field) else {
                self.fields[index] |= default << lowest;
                continue;
            };
            let truth = self.booleans.iter().position(|&it| it == value).map(|it| it as u64);
            let number = truth
                .or_else(|| self.word(Some(field), value, |word| words::VIRTUALITIES.number(word)));
            self.fields[index] |= number
                .filter(|&it| it < 3)
                .ok_or_else(|| self.unfit(data, &format!("the `{field}`"), value))?
                << lowest;
        }
        Ok(())
    }

    /// The fields at the end of a record, whose number varies.
    fn tail(&mut self, data: &NodeData) -> Result<()> {
        let cx = self.cx;
        let integer = |field, is_unsigned| {
            let value = data.field(field).unwrap_or(Metadata::Number(0));
            wide_integer(cx, value, is_unsigned)
                .ok_or_else(|| self.unfit(data, &format!("the `{field}`"), value))
        };
        match data.kind {
            NodeKind::Enumerator => {
                let value =
                    integer(Field::Value, data.field(Field::IsUnsigned) == Some(self.booleans[1]))?;
                self.fields[1] = value.width().into();
                self.fields.extend(wide_fields(&value));
            }
            NodeKind::FixedPointType => {
                for value in
                    [integer(Field::Numerator, false)?, integer(Field::Denominator, false)?]
                {
                    let words = wide_fields(&value);
                    self.fields.push((words.len() as u64) << 32 | u64::from(value.width()));
                    self.fields.extend(words);
                }
            }
            _ => {
                let list = data.field(Field::Operands).and_then(Metadata::as_node);
                let operands = list.into_iter().flat_map(|list| cx.node_data(list).values());
                self.fields.extend(operands.map(|value| self.numbering.metadata_plus_one(value)));
            }
        }
        Ok(())
    }
}

/// Each with its lowest bit in `spFlags`, and its default.
const OLD_SUBPROGRAM_FLAGS: [(Field, u32, u64); 4] = [
    (Field::Virtuality, 0, 0),
    (Field::IsLocal, 2, 0),
    (Field::IsDefinition, 3, 1),
    (Field::IsOptimized, 4, 0),
];

/// The number `value`, in as few words of 64 bits as hold it.
fn wide_integer(cx: &Context, value: Metadata, is_unsigned: bool) -> Option<Int> {
    let text = match value {
        Metadata::Number(number) => return Some(Int::from_u64(64, number.into())),
        Metadata::Word(word) => cx.text(word),
        _ => return None,
    };
    let digits = text.strip_prefix(b"-").unwrap_or(text);
    let is_negative = digits.len() < text.len();
    if is_negative && is_unsigned
        || !digits.iter().all(u8::is_ascii_digit)
        || digits.len() > WIDEST_FIELD as usize / 3
    {
        return None;
    }
    let exact = Int::from_digits(2 * WIDEST_FIELD, is_negative, digits, 10);
    let mut narrowed = (64..=WIDEST_FIELD).step_by(64).map(|width| exact.trunc(width));
    narrowed.find(|it| {
        exact == if is_unsigned { it.zext(exact.width()) } else { it.sext(exact.width()) }
    })
}
