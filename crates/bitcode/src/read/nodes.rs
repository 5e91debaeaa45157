//! Makes one node of metadata from its record, with the fields that LLVM's text would show.

use hashbrown::HashMap;
use passwright_core::Int;
use passwright_ir::{Context, Field, Metadata, NodeData, NodeKind, NodeOperand};

use super::metadata::Ids;
use crate::bitstream::{BlockReader, Fields, Record};
use crate::fault::{Locate, Result, fault, require, unknown};
use crate::format::codes::metadata::{DISTINCT_TUPLE, EXPRESSION, EXPRESSION_VERSION, TUPLE};
use crate::format::nodes::{Coding, IS_LANGUAGE_NAME, Layout, Shown, Slot};
use crate::format::words::{self, Words};
use crate::format::{WIDEST_FIELD, wide_int};

pub(super) struct NodeReader<'c, 'a> {
    pub cx: &'c Context,
    record: Record<'a>,
    operands: Vec<NodeOperand>,
    /// Per-thread cache from a field's number to its word. An operation has no field.
    words: HashMap<(Option<Field>, u64), Metadata>,
    /// `false` and `true`.
    booleans: [Metadata; 2],
}

impl<'c, 'a> NodeReader<'c, 'a> {
    pub fn new(cx: &'c Context) -> Self {
        let booleans = ["false", "true"].map(|word| Metadata::Word(cx.symbol(word)));
        Self {
            cx,
            record: Record::default(),
            operands: Vec::new(),
            words: HashMap::new(),
            booleans,
        }
    }

    /// The node whose record starts at the bit `start` of `block`.
    pub fn node_at(
        &mut self,
        block: &BlockReader<'_, 'a>,
        start: u64,
        ids: Ids<'_>,
    ) -> Result<NodeData> {
        let mut record = std::mem::take(&mut self.record);
        let data = block
            .record_at(start, &mut record)
            .and_then(|()| self.node(&record, ids))
            .at(record.offset());
        self.record = record;
        data
    }

    pub fn node(&mut self, record: &Record<'_>, ids: Ids<'_>) -> Result<NodeData> {
        self.operands.clear();
        let fields = &record.fields[..];
        let first = fields.first().copied().unwrap_or_default();
        let (kind, distinct) = match record.code {
            TUPLE | DISTINCT_TUPLE => {
                for &field in fields {
                    self.operands.push((None, ids.or_null(field)?));
                }
                (NodeKind::Tuple, record.code == DISTINCT_TUPLE)
            }
            EXPRESSION => {
                require!(
                    first & !1 == EXPRESSION_VERSION,
                    "version {} of `DIExpression` is unknown",
                    first >> 1
                );
                self.expression(&fields[1..]);
                (NodeKind::Expression, first & 1 == 1)
            }
            code => {
                let layout =
                    Layout::of_code(code).ok_or_else(|| unknown("the metadata record", code))?;
                self.labelled(layout, fields, ids)?;
                (layout.kind, first & 1 == 1)
            }
        };
        let is_unique = matches!(kind, NodeKind::CompileUnit | NodeKind::AssignId);
        require!(distinct || !is_unique, "a `{kind}` must be `distinct`");
        Ok(NodeData { kind, distinct, operands: self.operands[..].into() })
    }

    /// The location that a body states in place. It has no first field, and its scope is a reference.
    #[inline]
    pub fn location(&mut self, mut fields: Fields<'_>, ids: Ids<'_>) -> Result<NodeData> {
        let (line, column) = (fields.narrow()?, fields.narrow::<u16>()?);
        let scope = Metadata::Node(ids.node(fields.next()?.wrapping_sub(1))?);
        let inlined_at = fields.next()?.checked_sub(1).map(|id| ids.node(id)).transpose()?;
        let (is_implicit, group, rank) = (fields.flag()?, fields.or_zero(), fields.or_zero());
        require!(rank < 256 && fields.is_empty(), "a location has unknown fields at its end");

        self.operands.clear();
        let mut push = |field, value| self.operands.push((Some(field), value));
        push(Field::Line, Metadata::Number(line));
        if column != 0 {
            push(Field::Column, Metadata::Number(column.into()));
        }
        push(Field::Scope, scope);
        if let Some(location) = inlined_at {
            push(Field::InlinedAt, Metadata::Node(location));
        }
        if is_implicit {
            push(Field::IsImplicitCode, self.booleans[1]);
        }
        for (field, number) in [(Field::AtomGroup, group), (Field::AtomRank, rank)] {
            if number != 0 {
                push(field, self.cx.metadata_number(number.into()));
            }
        }
        Ok(NodeData {
            kind: NodeKind::Location,
            distinct: false,
            operands: self.operands[..].into(),
        })
    }

    fn expression(&mut self, mut numbers: &[u64]) {
        while let Some(&operation) = numbers.split_off_first() {
            let word = self.word(None, &words::OPERATIONS, operation);
            self.operands.push((None, word));
            let operands = numbers.split_off(..words::operand_count(operation).min(numbers.len()));
            for (index, &number) in operands.unwrap_or_default().iter().enumerate() {
                let value = match (operation, index) {
                    (words::CONVERT, 1) => {
                        self.word(Some(Field::Encoding), &words::ENCODINGS, number)
                    }
                    _ => self.cx.metadata_number(number.into()),
                };
                self.operands.push((None, value));
            }
        }
    }

    /// The word for `number`, or else the number.
    fn word(&mut self, field: Option<Field>, family: &Words, number: u64) -> Metadata {
        let cx = self.cx;
        *self.words.entry((field, number)).or_insert_with(|| match family.name(number) {
            Some(name) => Metadata::Word(cx.symbol(name)),
            None => cx.metadata_number(number.into()),
        })
    }

    fn labelled(&mut self, layout: &Layout, fields: &[u64], ids: Ids<'_>) -> Result<()> {
        let kind = layout.kind;
        let is_present = fields.first().is_some_and(|first| first & layout.marks == layout.marks);
        require!(is_present, "this `{kind}` has a layout from before LLVM 14");
        let unknown_bits = fields
            .iter()
            .zip(&layout.known_bits)
            .fold(0, |all, (field, known)| all | field & !known);
        if unknown_bits != 0 || fields.len() > layout.known_bits.len() && !layout.has_tail() {
            let is_known = |(field, known): &(&u64, &u64)| *field & !*known == 0;
            let index = fields.iter().zip(&layout.known_bits).take_while(is_known).count();
            return Err(fault(format!("field {index} of a `{kind}` is unknown")));
        }
        let sizes_are_references = fields[0] & layout.sizes_are_references != 0;
        for slot in &layout.slots {
            let field = fields.get(slot.index).map_or(slot.default, |field| field & slot.mask());
            let is_shown = field != slot.default
                || match slot.shown {
                    Shown::UnlessDefault => matches!(slot.coding, Coding::Wide),
                    Shown::Always => true,
                    Shown::With(index, bits) => {
                        fields.get(index).is_some_and(|field| field & bits != 0)
                    }
                };
            if !is_shown {
                continue;
            }
            let value = match slot.coding {
                Coding::Wide => self.wide(slot.field, fields, ids)?,
                Coding::Size if sizes_are_references => {
                    Some(self.bound(ids.or_null(field)?, Int::to_u64))
                        .filter(|&size| size != Metadata::Number(0))
                }
                _ => self.value(slot, field, ids)?,
            };
            self.operands.extend(value.map(|value| (Some(slot.field), value)));
        }
        Ok(())
    }

    #[inline]
    fn value(&mut self, slot: &Slot, field: u64, ids: Ids<'_>) -> Result<Option<Metadata>> {
        let (cx, label) = (self.cx, slot.field);
        Ok(Some(match slot.coding {
            Coding::Reference | Coding::ExpressionBound => ids.or_null(field)?,
            Coding::Scope => Metadata::Node(ids.node(field)?),
            Coding::Text | Coding::ExactText => match ids.or_null(field)? {
                Metadata::Null => Metadata::String(cx.symbol("")),
                text @ Metadata::String(_) => text,
                _ => return Err(fault(format!("`{label}` must be a string"))),
            },
            Coding::Bound => self.bound(ids.or_null(field)?, Int::to_i64),
            Coding::Size | Coding::Wide => cx.metadata_number(field.into()),
            Coding::Number(most) => {
                require!(field <= most, "`{label}` can't be {field}");
                cx.metadata_number(field.into())
            }
            Coding::Signed => cx.metadata_number((field as i64).into()),
            Coding::OptionalNumber => Metadata::Number(
                (field - 1).try_into().map_err(|_| fault(format!("`{label}` is too large")))?,
            ),
            Coding::Bit(_) => self.booleans[usize::from(field != 0)],
            Coding::Bits(lowest, _) => Metadata::Number((field >> lowest) as u32),
            Coding::Word(family) => self.word(Some(label), family, field),
            Coding::Flags(family) => {
                require!(field <= u32::MAX.into(), "`{label}` can't be {field}");
                *self
                    .words
                    .entry((Some(label), field))
                    .or_insert_with(|| Metadata::Word(cx.symbol(family.name(field))))
            }
            Coding::Language { is_name } if is_name != (field & IS_LANGUAGE_NAME != 0) => {
                return Ok(None);
            }
            Coding::Language { is_name } => {
                let family = if is_name { &words::LANGUAGE_NAMES } else { &words::LANGUAGES };
                self.word(Some(label), family, field & !IS_LANGUAGE_NAME)
            }
        }))
    }

    /// `value`, or the number that `to_number` makes of it if it is an integer.
    #[inline]
    fn bound<N: Into<i128>>(
        &self,
        value: Metadata,
        to_number: impl Fn(&Int) -> Option<N>,
    ) -> Metadata {
        let Metadata::Constant(constant) = value else { return value };
        self.cx
            .as_int(constant)
            .and_then(to_number)
            .map_or(value, |it| self.cx.metadata_number(it.into()))
    }

    /// A field that is in the tail of its record.
    fn wide(&self, field: Field, fields: &[u64], ids: Ids<'_>) -> Result<Option<Metadata>> {
        let cx = self.cx;
        let tail = |start| Fields(fields.get(start..).unwrap_or_default());
        let integer = |width: u64, words: &[u64], is_unsigned: bool| {
            require!(
                (1..=WIDEST_FIELD.into()).contains(&width),
                "`{field}` is limited to 1 to {WIDEST_FIELD} bits"
            );
            let number = wide_int(width as u32, words);
            let number = if is_unsigned { number.zext(width as u32 + 1) } else { number };
            Ok(match number.to_i64() {
                Some(small) => cx.metadata_number(small.into()),
                None => Metadata::Word(cx.symbol(number.to_string())),
            })
        };
        match field {
            Field::Operands => {
                let operands: Vec<_> =
                    tail(4).0.iter().map(|&it| ids.or_null(it)).collect::<Result<_>>()?;
                Ok((!operands.is_empty())
                    .then(|| Metadata::Node(cx.node(NodeData::tuple(operands)))))
            }
            Field::Value => integer(tail(1).next()?, tail(3).0, fields[0] & 2 != 0).map(Some),
            // Each has its count of words and its width in one field, and then the words.
            _ => {
                let mut tail = tail(9);
                let mut next = || {
                    let sizes = tail.next()?;
                    integer(sizes & 0xffff_ffff, tail.take(sizes >> 32)?, false)
                };
                let (numerator, denominator) = (next()?, next()?);
                tail.finish("the fixed-point type with the code", 49)?;
                let value = if field == Field::Numerator { numerator } else { denominator };
                Ok(Some(value).filter(|&value| value != Metadata::Number(0)))
            }
        }
    }
}
