//! Records whose fields still name things by the IR's ids.

use cranelift_entity::EntityRef;
use passwright_ir::{CallSite, Constant, ConstantKind, Node, Symbol, Type};

use super::numbering::Numbering;
use super::styles::{DRAFTED, Style};
use crate::bitstream::{BitWriter, from_signed};

macro_rules! tags {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// What an [`Item`] is. A distance is from the id that the next value will get.
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub(super) enum Tag { $($(#[$doc])* $name,)* }

        const TAGS: [Tag; 1 << TAG_BITS] = {
            let mut tags = [Tag::Number; 1 << TAG_BITS];
            $(tags[Tag::$name as usize] = Tag::$name;)*
            tags
        };
    };
}

tags! {
    Number,
    /// The next of the draft's large numbers.
    LargeNumber,
    Type,
    /// The attribute list of a call site.
    Attributes,
    AttachmentKind,
    SyncScope,
    /// The tag of an operand bundle.
    Bundle,
    Constant,
    /// One more than the id of a constant.
    ConstantPlusOne,
    ConstantDistance,
    SignedConstantDistance,
    /// The distance to the id of the metadata that a constant wraps.
    MetadataDistance,
    Node,
    NodePlusOne,
    NodeDistance,
    /// A value by its place among those of the body.
    LocalValue,
    /// Metadata by its place among that of the body.
    LocalMetadata,
    LocalMetadataDistance,
    /// Ends a record with this code.
    Record,
    /// Ends a record that defines a value.
    Definition,
    /// The record that follows ends in this many bytes of the draft's text.
    Text,
    /// A body starts, with this many parameters.
    Parameters,
    Enter,
    Exit,
}

const TAG_BITS: u32 = 5;

/// A tag, and a number that is mostly an id of the IR.
#[derive(Clone, Copy)]
pub(super) struct Item(u32);

impl Item {
    const LIMIT: u64 = 1 << (32 - TAG_BITS);

    #[inline(always)]
    fn new(tag: Tag, index: usize) -> Self {
        assert!((index as u64) < Self::LIMIT, "a table has fewer than 2^27 entries");
        Self((index as u32) << TAG_BITS | tag as u32)
    }

    #[inline(always)]
    pub fn tag(self) -> Tag {
        TAGS[(self.0 % (1 << TAG_BITS)) as usize]
    }

    #[inline(always)]
    fn index(self) -> usize {
        (self.0 >> TAG_BITS) as usize
    }

    #[inline(always)]
    pub fn entity<E: EntityRef>(self) -> E {
        E::new(self.index())
    }
}

#[derive(Default)]
pub(super) struct Draft {
    items: Vec<Item>,
    large_numbers: Vec<u64>,
    text: Vec<u8>,
    /// What the draft names and no earlier one of its thread has, in the order of first use.
    pub uses: Vec<Item>,
}

/// Makes one draft after another.
#[derive(Default)]
pub(super) struct Drafter {
    draft: Draft,
    /// For each tag, a bit for each id that has been among the uses. A thread takes its jobs in
    /// order, so whatever it has met has been numbered by the time its next draft is.
    seen: [Vec<u64>; 1 << TAG_BITS],
}

impl Drafter {
    pub fn take(&mut self) -> Draft {
        let items = Vec::with_capacity(self.draft.items.len());
        let mut draft = std::mem::replace(&mut self.draft, Draft { items, ..Draft::default() });
        draft.items.shrink_to_fit();
        draft
    }

    /// What has been named for the first time since the last call.
    pub fn uses(&mut self) -> &mut Vec<Item> {
        &mut self.draft.uses
    }

    /// Moves the records of `other` to the end of this one's.
    pub fn append(&mut self, other: &mut Self) {
        let (ours, theirs) = (&mut self.draft, &mut other.draft);
        ours.items.append(&mut theirs.items);
        ours.large_numbers.append(&mut theirs.large_numbers);
        ours.text.append(&mut theirs.text);
        ours.uses.append(&mut theirs.uses);
    }

    /// An item that names nothing in the module's tables.
    #[inline(always)]
    pub fn item(&mut self, tag: Tag, index: usize) -> &mut Self {
        self.draft.items.push(Item::new(tag, index));
        self
    }

    /// An item that names `entity`.
    #[inline(always)]
    pub fn name(&mut self, tag: Tag, entity: impl EntityRef) -> &mut Self {
        let index = entity.index();
        if self.seen[tag as usize].get(index / 64).is_none_or(|word| word >> (index % 64) & 1 == 0)
        {
            self.first_use(tag, index);
        }
        self.item(tag, index)
    }

    #[inline(never)]
    fn first_use(&mut self, tag: Tag, index: usize) {
        let seen = &mut self.seen[tag as usize];
        if seen.len() <= index / 64 {
            seen.resize(2 * (index / 64) + 1, 0);
        }
        seen[index / 64] |= 1 << (index % 64);
        self.draft.uses.push(Item::new(tag, index));
    }

    #[inline(always)]
    pub fn number(&mut self, number: impl Into<u64>) -> &mut Self {
        let number = number.into();
        if number < Item::LIMIT {
            return self.item(Tag::Number, number as usize);
        }
        self.draft.large_numbers.push(number);
        self.item(Tag::LargeNumber, 0)
    }

    pub fn numbers<N: Into<u64>>(&mut self, numbers: impl IntoIterator<Item = N>) -> &mut Self {
        numbers.into_iter().fold(self, Self::number)
    }

    #[inline(always)]
    pub fn count(&mut self, count: usize) -> &mut Self {
        self.number(count as u64)
    }

    #[inline(always)]
    pub fn ty(&mut self, ty: Type) -> &mut Self {
        self.name(Tag::Type, ty)
    }

    #[inline(always)]
    pub fn constant(&mut self, constant: Constant) -> &mut Self {
        self.name(Tag::Constant, constant)
    }

    #[inline(always)]
    pub fn node(&mut self, node: Node) -> &mut Self {
        self.name(Tag::Node, node)
    }

    /// Ends a record.
    #[inline(always)]
    pub fn record(&mut self, code: u64) {
        self.item(Tag::Record, code as usize);
    }

    /// Ends a record with `text`.
    pub fn text_record(&mut self, code: u64, text: &[u8]) {
        self.draft.text.extend_from_slice(text);
        for part in text.chunks(Item::LIMIT as usize - 1) {
            self.item(Tag::Text, part.len());
        }
        self.record(code);
    }

    pub fn enter(&mut self, style: Style) {
        self.item(Tag::Enter, style as usize);
    }

    pub fn exit(&mut self) {
        self.item(Tag::Exit, 0);
    }
}

impl Draft {
    /// About how many bytes [`Draft::write`] makes.
    pub fn size(&self) -> usize {
        self.items.len() * 3 / 2 + self.text.len()
    }

    /// Writes the records, now that `numbering` is complete.
    pub fn write(&self, numbering: &Numbering<'_>, out: &mut BitWriter) {
        let (mut fields, mut blocks) = (Vec::new(), Vec::new());
        let (mut large_numbers, mut text, mut text_len) =
            (self.large_numbers.iter(), &self.text[..], 0);
        let mut next_value = numbering.value_count();
        for &item in &self.items {
            let (tag, index) = (item.tag(), item.index() as u64);
            // A distance to a later id wraps at 32 bits.
            let distance = |id: u64| u64::from(next_value.wrapping_sub(id) as u32);
            let field = match tag {
                Tag::Number => index,
                Tag::LargeNumber => *large_numbers.next().expect("each has its item"),
                Tag::Type => numbering.types.id(item.entity::<Type>()),
                Tag::Attributes => numbering.call_attributes(item.entity::<CallSite>()),
                Tag::AttachmentKind => numbering.kinds.id(item.entity::<Symbol>()),
                Tag::SyncScope => numbering.scopes.id(item.entity::<Symbol>()),
                Tag::Bundle => numbering.tags.id(item.entity::<Symbol>()),
                Tag::Constant => numbering.value(item.entity()),
                Tag::ConstantPlusOne => numbering.value(item.entity()) + 1,
                Tag::ConstantDistance => distance(numbering.value(item.entity())),
                Tag::SignedConstantDistance => {
                    from_signed(distance(numbering.value(item.entity())) as i64)
                }
                Tag::MetadataDistance => match numbering.cx.constant_data(item.entity()).kind {
                    ConstantKind::Metadata(metadata) => {
                        distance(numbering.metadata_plus_one(metadata).wrapping_sub(1))
                    }
                    _ => unreachable!("only metadata has the type `metadata`"),
                },
                Tag::Node => numbering.node(item.entity()),
                Tag::NodePlusOne => numbering.node(item.entity()) + 1,
                Tag::NodeDistance => distance(numbering.node(item.entity())),
                Tag::LocalValue => numbering.value_count() + index,
                Tag::LocalMetadata => numbering.metadata_count() + index,
                Tag::LocalMetadataDistance => distance(numbering.metadata_count() + index),
                Tag::Record | Tag::Definition => {
                    match std::mem::take(&mut text_len) {
                        0 => out.record(index, &fields),
                        len => out.text_record(
                            index,
                            &fields,
                            text.split_off(..len).expect("it was counted"),
                        ),
                    }
                    fields.clear();
                    next_value += u64::from(tag == Tag::Definition);
                    continue;
                }
                Tag::Text => {
                    text_len += item.index();
                    continue;
                }
                Tag::Parameters => {
                    next_value = numbering.value_count() + index;
                    continue;
                }
                Tag::Enter => {
                    blocks.push(out.enter(DRAFTED[item.index()]));
                    continue;
                }
                Tag::Exit => {
                    out.exit(blocks.pop().expect("a block is entered first"));
                    continue;
                }
            };
            fields.push(field);
        }
    }
}
