//! Attributes of functions, calls, parameters and results.

mod kind;
mod memory;

use smallvec::SmallVec;

pub(crate) use kind::Describes;
pub use kind::{ALLOCATION_KINDS, Attr, AttrPayload, AttrPlaces, FLOAT_CLASS_KEYWORDS};
pub use memory::{CAPTURE_KEYWORDS, Captured, Captures, MemoryEffects, MemoryKind, MemoryUse};

use crate::{AttributeSet, Constant, Context, Symbol, Type};

/// One attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Attribute {
    /// A keyword alone.
    Keyword(Attr),
    /// A number of bytes, or the `llvm.is.fpclass` mask of `nofpclass`.
    Number(Attr, u64),
    /// Such as `byval(T)`.
    Type(Attr, Type),
    /// `allocsize` or `vscale_range`.
    Pair(Attr, u32, Option<u32>),
    /// `allockind("...")` or `uwtable(...)`.
    Text(Attr, Symbol),
    /// `range`: the first value, and the one after the last. It may wrap around.
    Range(Constant, Constant),
    /// `initializes`: an array of `i64` that holds the start and the end of each range.
    Initializes(Constant),
    /// `memory`
    Memory(MemoryEffects),
    /// `captures`
    Captures(Captures),
    /// `"key"="value"`. A key alone has an empty value.
    String(Symbol, Symbol),
}

impl Attribute {
    /// The keyword, unless this is a string attribute.
    #[inline]
    pub fn kind(self) -> Option<Attr> {
        Some(match self {
            Self::Keyword(kind) | Self::Number(kind, _) | Self::Type(kind, _) => kind,
            Self::Pair(kind, ..) | Self::Text(kind, _) => kind,
            Self::Range(..) => Attr::Range,
            Self::Initializes(_) => Attr::Initializes,
            Self::Memory(_) => Attr::Memory,
            Self::Captures(_) => Attr::Captures,
            Self::String(..) => return None,
        })
    }
}

#[derive(Clone)]
pub(crate) struct AttributeSetData {
    items: Box<[Attribute]>,
    /// One bit for each keyword in `items`.
    kinds: u128,
}

impl AttributeSet {
    /// No attributes.
    pub const EMPTY: Self = Self(0);
}

impl Default for AttributeSet {
    fn default() -> Self {
        Self::EMPTY
    }
}

/// All the attributes of one function or call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AttributeList {
    /// Those of the function or call itself.
    pub function: AttributeSet,
    /// Those of the result.
    pub result: AttributeSet,
    /// Never ends in an empty set, so that equal lists compare equal.
    params: SmallVec<[AttributeSet; 6]>,
}

impl AttributeList {
    /// The attributes of the parameter or argument `index`.
    #[inline]
    pub fn param(&self, index: usize) -> AttributeSet {
        self.params.get(index).copied().unwrap_or_default()
    }

    /// Replaces the attributes of the parameter or argument `index`.
    #[inline]
    pub fn set_param(&mut self, index: usize, attributes: AttributeSet) {
        if attributes == self.param(index) {
            return;
        }
        while self.params.len() <= index {
            self.params.push(AttributeSet::EMPTY);
        }
        self.params[index] = attributes;
        while self.params.last() == Some(&AttributeSet::EMPTY) {
            self.params.pop();
        }
    }

    /// The attributes of the parameters or arguments, up to the last that has any.
    #[inline]
    pub fn params(&self) -> &[AttributeSet] {
        &self.params
    }
}

impl Context {
    /// Interns a set of attributes. They keep their order, and a later one with the same keyword
    /// or key replaces an earlier one.
    #[inline]
    pub fn attribute_set(&self, attributes: &[Attribute]) -> AttributeSet {
        let mut kinds = 0u128;
        let mut may_repeat = false;
        for attribute in attributes {
            let bit = attribute.kind().map_or(0, |kind| 1 << kind as u32);
            may_repeat |= bit == 0 || kinds & bit != 0;
            kinds |= bit;
        }
        let unique;
        let items = if may_repeat {
            unique = without_repeats(attributes);
            &unique
        } else {
            attributes
        };
        let make = |items: &[Attribute]| AttributeSetData { items: items.into(), kinds };
        AttributeSet(self.attribute_sets.intern_with(
            items,
            |set, items| *set.items == **items,
            make,
        ))
    }

    /// The attributes in `set`.
    #[inline]
    pub fn attributes(&self, set: AttributeSet) -> &[Attribute] {
        &self.attribute_sets.get(set.0).items
    }

    /// One bit for each keyword in `set`.
    pub(crate) fn attribute_kinds(&self, set: AttributeSet) -> u128 {
        self.attribute_sets.get(set.0).kinds
    }

    /// Whether `set` has an attribute with the keyword `kind`.
    #[inline]
    pub fn has_attribute(&self, set: AttributeSet, kind: Attr) -> bool {
        set != AttributeSet::EMPTY && self.attribute_sets.get(set.0).kinds >> kind as u32 & 1 != 0
    }

    /// The attribute of `set` with the keyword `kind`.
    #[inline]
    pub fn attribute(&self, set: AttributeSet, kind: Attr) -> Option<Attribute> {
        if !self.has_attribute(set, kind) {
            return None;
        }
        self.attributes(set).iter().copied().find(|attribute| attribute.kind() == Some(kind))
    }

    /// The value of the attribute `"key"` in `set`.
    pub fn string_attribute(&self, set: AttributeSet, key: &str) -> Option<&[u8]> {
        self.attributes(set).iter().find_map(|attribute| match *attribute {
            Attribute::String(name, value) if self.text(name) == key.as_bytes() => {
                Some(self.text(value))
            }
            _ => None,
        })
    }

    /// `set` with `attribute` added, in place of one with the same keyword or key.
    pub fn with_attribute(&self, set: AttributeSet, attribute: Attribute) -> AttributeSet {
        self.attribute_set(&[self.attributes(set), &[attribute]].concat())
    }

    /// `set` without the attribute whose keyword is `kind`.
    pub fn without_attribute(&self, set: AttributeSet, kind: Attr) -> AttributeSet {
        let kept = self.attributes(set).iter().copied().filter(|other| other.kind() != Some(kind));
        self.attribute_set(&kept.collect::<Vec<_>>())
    }
}

fn without_repeats(attributes: &[Attribute]) -> Vec<Attribute> {
    let mut seen = hashbrown::HashSet::new();
    let key = |attribute: Attribute| match attribute {
        Attribute::String(key, _) => Err(key),
        _ => Ok(attribute.kind()),
    };
    let mut unique: Vec<_> =
        attributes.iter().rev().copied().filter(|&a| seen.insert(key(a))).collect();
    unique.reverse();
    unique
}
