//! Attributes. A group is those of one function, result or parameter, and a list names some groups.

use hashbrown::HashMap;
use passwright_core::Int;
use passwright_ir::syntax::{ALLOCATION_KINDS, AttrPayload, AttrPlaces, RetiredAttr};
use passwright_ir::{
    Align, Attr, Attribute, AttributeList, AttributeSet, Captured, Captures, Context,
    MemoryEffects, Symbol, Type, limits,
};

use super::budget::Budget;
use super::module::undefined;
use super::types::Types;
use crate::bitstream::{Fields, Span, Stream, to_signed};
use crate::fault::{Result, fault, require, unknown};
use crate::format::codes::attribute::*;
use crate::format::enums::{ASYNC_TABLES, Coded, SYNC_TABLES, decode_memory};
use crate::format::wide_int;

/// The lists by id, from the blocks of groups and of lists, as the release `major` writes them.
pub(super) fn read_lists(
    cx: &Context,
    stream: &Stream<'_>,
    [group_block, list_block]: [Option<Span>; 2],
    types: &Types,
    major: u32,
    budget: &mut Budget,
) -> Result<Vec<AttributeList>> {
    let (mut groups, mut lists) = (HashMap::new(), vec![AttributeList::default()]);
    let Some((group_block, list_block)) = group_block.zip(list_block) else { return Ok(lists) };
    stream.records(group_block, |record| {
        require!(
            record.code == GROUP,
            "the record {} of an attribute group is unknown",
            record.code
        );
        let mut fields = Fields(&record.fields);
        let (id, index) = (fields.next()?, fields.next()?);
        let set = GroupReader { cx, types, major, fields }.group(index)?;
        require!(
            groups.insert(id, (index, set)).is_none(),
            "attribute group {id} is defined twice"
        );
        Ok(())
    })?;
    stream.records(list_block, |record| {
        require!(record.code == LIST, "the record {} of an attribute list is unknown", record.code);
        let mut list = AttributeList::default();
        for id in &record.fields {
            let &(index, set) = groups.get(id).ok_or_else(|| undefined("attribute group", *id))?;
            let old = match index {
                OF_FUNCTION => std::mem::replace(&mut list.function, set),
                0 => std::mem::replace(&mut list.result, set),
                _ => {
                    // The list has an entry for each parameter up to this one.
                    let added = index.saturating_sub(list.params().len() as u64);
                    budget.spend(added.saturating_mul(16))?;
                    let old = list.param(index as usize - 1);
                    list.set_param(index as usize - 1, set);
                    old
                }
            };
            require!(old == AttributeSet::EMPTY, "a list has two attribute groups for one place");
        }
        lists.push(list);
        Ok(())
    })?;
    Ok(lists)
}

/// The bounds of a range of integers of `width` bits.
pub(super) fn range(fields: &mut Fields<'_>, width: u64) -> Result<[Int; 2]> {
    require!(
        (1..=limits::INTEGER_BITS.into()).contains(&width),
        "a range can't be {width} bits wide"
    );
    let width = width as u32;
    if width <= 64 {
        return Ok([fields.next()?, fields.next()?].map(|it| Int::from_i64(width, to_signed(it))));
    }
    let counts = fields.next()?;
    Ok([fields.take(counts & 0xffff_ffff)?, fields.take(counts >> 32)?]
        .map(|it| wide_int(width, it)))
}

/// A range of offsets, which starts below its end.
pub(super) fn offsets(fields: &mut Fields<'_>, width: u64) -> Result<(i64, i64)> {
    let [start, end] = range(fields, width)?.map(|bound| bound.to_i64());
    start
        .zip(end)
        .filter(|(start, end)| start < end)
        .ok_or_else(|| fault("a range must end after its start"))
}

struct GroupReader<'a> {
    cx: &'a Context,
    types: &'a Types,
    major: u32,
    fields: Fields<'a>,
}

impl GroupReader<'_> {
    fn group(&mut self, index: u64) -> Result<AttributeSet> {
        let place = match index {
            OF_FUNCTION => AttrPlaces::FUNCTION,
            0 => AttrPlaces::RESULT,
            _ => AttrPlaces::PARAM,
        };
        let (mut attributes, mut old_memory) = (Vec::new(), MemoryEffects::ANY);
        while let Some(tag) = self.fields.optional() {
            if let KEY | KEY_AND_VALUE = tag {
                let key = self.string()?;
                let value = if tag == KEY { self.cx.symbol("") } else { self.string()? };
                attributes.push(Attribute::String(key, value));
                continue;
            }
            let code = self.fields.next()?;
            let retired = RetiredAttr::with_code(code).filter(|_| tag == KEYWORD);
            match (retired.map(RetiredAttr::memory_effects), place) {
                (Some(Some(effects)), AttrPlaces::FUNCTION) => old_memory = old_memory & effects,
                (Some(None), AttrPlaces::PARAM) => {
                    attributes.push(Attribute::Captures(Captures::NONE))
                }
                _ => {
                    let kind = Attr::decode(code)?;
                    require!(kind.places().contains(place), "`{kind}` can't stand here");
                    attributes.push(self.attribute(tag, kind)?);
                }
            }
        }
        attributes
            .extend((old_memory != MemoryEffects::ANY).then_some(Attribute::Memory(old_memory)));
        Ok(self.cx.attribute_set(&attributes))
    }

    /// Bytes up to a zero.
    fn string(&mut self) -> Result<Symbol> {
        let len = self.fields.0.iter().take_while(|&&field| field != 0).count();
        let text = Fields(self.fields.take(len as u64)?).text()?;
        self.fields.next().map(|_| self.cx.symbol(text))
    }

    fn attribute(&mut self, tag: u64, kind: Attr) -> Result<Attribute> {
        let (cx, fields) = (self.cx, &mut self.fields);
        Ok(match (tag, kind.payload(), kind) {
            (KEYWORD, AttrPayload::None, _) | (KEYWORD, _, Attr::UwTable) => {
                Attribute::Keyword(kind)
            }
            (TYPE, AttrPayload::Type, _) => {
                let ty = self.types.get(fields.next()?)?;
                require!(ty != Type::VOID, "`{kind}` can't be of `void`");
                Attribute::Type(kind, ty)
            }
            (RANGE, _, Attr::Range) => {
                let width = fields.next()?;
                let [first, end] = range(fields, width)?;
                require!(
                    first != end || first.is_zero(),
                    "only the empty range, from 0 to 0, ends where it starts"
                );
                Attribute::Range(cx.int_constant(first), cx.int_constant(end))
            }
            (RANGE_LIST, _, Attr::Initializes) => {
                let (count, width, mut bounds) = (fields.next()?, fields.next()?, Vec::new());
                for _ in 0..count {
                    bounds.extend(<[i64; 2]>::from(offsets(fields, width)?));
                }
                let is_ordered =
                    !bounds.is_empty() && bounds.is_sorted_by(|earlier, later| earlier < later);
                require!(is_ordered, "the ranges must be in order, with gaps between them");
                let bounds: Vec<_> =
                    bounds.into_iter().map(|bound| cx.int(Type::I64, bound)).collect();
                Attribute::Initializes(
                    cx.aggregate(cx.array_type(Type::I64, bounds.len() as u64), &bounds),
                )
            }
            (NUMBER, ..) => {
                let number = fields.next()?;
                self.numeric(kind, number)?
                    .ok_or_else(|| fault(format!("`{kind}` can't be {number}")))?
            }
            _ => return Err(unknown(&format!("for `{kind}`, the encoding"), tag)),
        })
    }

    fn numeric(&self, kind: Attr, number: u64) -> Result<Option<Attribute>> {
        let (cx, high, low) = (self.cx, (number >> 32) as u32, number as u32);
        Ok(Some(match kind {
            Attr::Align | Attr::AlignStack if Align::new(number).is_some() => {
                Attribute::Number(kind, number)
            }
            Attr::Dereferenceable | Attr::DereferenceableOrNull if number > 0 => {
                Attribute::Number(kind, number)
            }
            Attr::NoFpClass if (1..1024).contains(&number) => Attribute::Number(kind, number),
            Attr::AllocSize => {
                Attribute::Pair(kind, high, Some(low).filter(|&low| low != NO_COUNT))
            }
            Attr::VScaleRange => Attribute::Pair(kind, high, Some(low)),
            Attr::UwTable if number == SYNC_TABLES => Attribute::Text(kind, cx.symbol("sync")),
            Attr::UwTable if number == ASYNC_TABLES => Attribute::Keyword(kind),
            Attr::AllocKind if (1..1 << ALLOCATION_KINDS.len()).contains(&number) => {
                let kinds = (0..).zip(ALLOCATION_KINDS).filter(|(bit, _)| number >> bit & 1 == 1);
                Attribute::Text(
                    kind,
                    cx.symbol(kinds.map(|(_, &word)| word).collect::<Vec<_>>().join(",")),
                )
            }
            Attr::Memory => Attribute::Memory(decode_memory(number, self.major)?),
            // The higher bit of each pair implies the lower.
            Attr::Captures if number < 256 && (number & 0xaa) >> 1 & !number == 0 => {
                let mut captures = Captures::NONE;
                [captures.other, captures.result] =
                    [low >> 4, low & 15].map(|bits| Captured::from_bits_retain(bits as u8));
                Attribute::Captures(captures)
            }
            _ => return Ok(None),
        }))
    }
}
