//! Prints attributes and their groups.

use super::Printer;
use super::text::Text;
use crate::attributes::{CAPTURE_KEYWORDS, FLOAT_CLASS_KEYWORDS};
use crate::version::SpelledAttribute;
use crate::{
    Attr, Attribute, AttributeSet, Captured, Captures, LlvmVersion, MemoryEffects, MemoryKind,
    MemoryUse,
};

impl Printer<'_> {
    /// Each attribute of a parameter or result, after a space.
    #[inline]
    pub(super) fn attributes(&mut self, set: AttributeSet) {
        if set == AttributeSet::EMPTY {
            return;
        }
        self.attribute_list(set, Self::attribute);
    }

    /// Each attribute that the module's version has, after a space.
    #[inline]
    fn attribute_list(&mut self, set: AttributeSet, print: impl Fn(&mut Self, Attribute)) {
        let one = |printer: &mut Self, spelled| {
            printer.out.char(b' ');
            match spelled {
                SpelledAttribute::Current(attribute) => print(printer, attribute),
                SpelledAttribute::Retired(retired) => _ = printer.out.str(retired.keyword()),
            }
        };
        let cx = self.cx;
        if cx.llvm_version == LlvmVersion::LATEST {
            cx.attributes(set).iter().for_each(|&it| one(self, SpelledAttribute::Current(it)));
        } else {
            cx.spelled_attributes(set).into_iter().for_each(|it| one(self, it));
        }
    }

    /// ` #N`, unless `set` is empty.
    #[inline]
    pub(super) fn group_reference(&mut self, set: AttributeSet) {
        let is_older = self.cx.llvm_version != LlvmVersion::LATEST;
        if set == AttributeSet::EMPTY || is_older && self.cx.spelled_attributes(set).is_empty() {
            return;
        }
        if let Some(holes) = &mut self.holes {
            holes.push((self.out.0.len(), super::Hole::Group(set)));
        } else if let Some(number) = self.numbering.group(set) {
            self.out.str(" #").number(number);
        }
    }

    pub(super) fn attribute_groups(&mut self) {
        for (number, &set) in self.numbering.groups().iter().enumerate() {
            self.out.when(number == 0, "\n").str("attributes #").number(number).str(" = {");
            self.attribute_list(set, |printer, attribute| match attribute {
                Attribute::Number(kind @ (Attr::Align | Attr::AlignStack), bytes) => {
                    printer.out.str(kind.keyword()).char(b'=').number(bytes);
                }
                _ => printer.attribute(attribute),
            });
            self.out.str(" }\n");
        }
    }

    fn attribute(&mut self, attribute: Attribute) {
        let cx = self.cx;
        if let Some(kind) = attribute.kind() {
            self.out.str(kind.keyword());
        }
        match attribute {
            Attribute::Keyword(_) => &mut self.out,
            Attribute::Number(Attr::Align, bytes) => self.out.char(b' ').number(bytes),
            Attribute::Number(Attr::NoFpClass, classes) => self.out.float_classes(classes),
            Attribute::Number(_, bytes) => self.out.char(b'(').number(bytes).char(b')'),
            Attribute::Type(_, ty) => self.out.char(b'(').bytes(cx.type_text(ty)).char(b')'),
            Attribute::Pair(_, first, None) => self.out.char(b'(').number(first).char(b')'),
            Attribute::Pair(_, first, Some(second)) => {
                self.out.char(b'(').number(first).char(b',').number(second).char(b')')
            }
            Attribute::Text(Attr::UwTable, word) => {
                self.out.char(b'(').bytes(cx.text(word)).char(b')')
            }
            Attribute::Text(_, text) => self.out.char(b'(').quoted(cx.text(text)).char(b')'),
            Attribute::Range(start, end) => {
                // The bounds are numbers even for `i1`.
                let bound = |bound| cx.as_int(bound).map(ToString::to_string).unwrap_or_default();
                self.out.char(b'(').bytes(cx.type_text(cx.constant_data(start).ty)).char(b' ');
                self.out.str(&bound(start)).str(", ").str(&bound(end)).char(b')')
            }
            Attribute::Initializes(bounds) => {
                for (index, bound) in
                    (0..).map_while(|index| Some((index, cx.constant_member(bounds, index)?)))
                {
                    self.out.str(
                        ["((", ", ", "), ("][if index == 0 { 0 } else { 2 - index as usize % 2 }],
                    );
                    self.constant(bound);
                }
                self.out.str("))")
            }
            Attribute::Memory(effects) => self.out.memory_effects(effects),
            Attribute::Captures(captures) => self.out.captures(captures),
            Attribute::String(key, value) => match cx.text(value) {
                [] => self.out.quoted(cx.text(key)),
                value => self.out.quoted(cx.text(key)).char(b'=').quoted(value),
            },
        };
    }
}

impl Text {
    fn float_classes(&mut self, mut classes: u64) -> &mut Self {
        let mut separator = b'(';
        for &(word, set) in FLOAT_CLASS_KEYWORDS {
            if classes & set == set {
                self.char(std::mem::replace(&mut separator, b' ')).str(word);
                classes &= !set;
            }
        }
        self.char(b')')
    }

    fn memory_effects(&mut self, effects: MemoryEffects) -> &mut Self {
        let default = effects.on(MemoryKind::Other);
        let show_default = default != MemoryUse::None || effects == MemoryEffects::NONE;
        self.char(b'(').when(show_default, default.keyword());
        let exceptions = MemoryKind::ALL.iter().filter(|&&kind| effects.on(kind) != default);
        for (index, &kind) in exceptions.enumerate() {
            self.comma(index + usize::from(show_default))
                .str(kind.keyword())
                .str(": ")
                .str(effects.on(kind).keyword());
        }
        self.char(b')')
    }

    fn captures(&mut self, Captures { result, other }: Captures) -> &mut Self {
        let show_other = !other.is_empty() || result == other;
        self.char(b'(');
        if show_other {
            self.captured(other);
        }
        if result != other {
            self.when(show_other, ", ").str("ret: ").captured(result);
        }
        self.char(b')')
    }

    fn captured(&mut self, all: Captured) {
        let mut left = all;
        for &(word, set) in CAPTURE_KEYWORDS {
            if left.contains(set) {
                self.when(left != all, ", ").str(word);
                left -= set;
            }
        }
        self.when(all.is_empty(), "none");
    }
}
