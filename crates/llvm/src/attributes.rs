//! Attributes. Those that LLVM has replaced become their replacements.

use passwright_ir::syntax::{
    ALLOCATION_KINDS, AttrPayload, AttrPlaces, CAPTURE_KEYWORDS, FLOAT_CLASS_KEYWORDS, RetiredAttr,
};
use passwright_ir::{
    Align, Attr, Attribute, AttributeSet, CallingConvention, Captured, Captures, MemoryEffects,
    MemoryKind, MemoryUse, Type,
};

use crate::lexer::{Result, error_at};
use crate::parser::Parser;

impl Parser<'_> {
    #[inline]
    pub fn convention(&mut self) -> Result<CallingConvention> {
        let word = self.lex.word();
        if let [b'c', b'c', digits @ ..] = word
            && digits.iter().all(u8::is_ascii_digit)
        {
            self.lex.advance(2);
            let (start, number) = (self.lex.at, self.lex.number()?);
            return if number < 1024 {
                Ok(CallingConvention(number))
            } else {
                Err(error_at(start, "a calling convention is below 1024"))
            };
        }
        if self.lex.eat_word("riscv_vls_cc") {
            let (start, bits) = (self.lex.at, self.in_parentheses(|p| p.lex.number::<u32>())?);
            let step = (0..12).find(|step| 32 << step == bits);
            return step
                .map(|step| CallingConvention(112 + step))
                .ok_or_else(|| error_at(start, "the length is a power of two from 32 to 65536"));
        }
        // This is tried on the result type of every call, and those are short.
        let may_be_one = word.len() > 4 && word != b"noundef";
        Ok(may_be_one
            .then(|| self.lex.keyword(CallingConvention::from_keyword))
            .flatten()
            .unwrap_or_default())
    }

    /// The attributes of a parameter or a result.
    #[inline]
    pub fn value_attributes(&mut self, place: AttrPlaces) -> Result<AttributeSet> {
        let may_start_one =
            self.lex.peek().is_ascii_lowercase() && !self.lex.peek_at(1).is_ascii_digit();
        if may_start_one || self.lex.peek() == b'"' {
            self.remembered_attributes(place)
        } else {
            Ok(AttributeSet::EMPTY)
        }
    }

    fn remembered_attributes(&mut self, place: AttrPlaces) -> Result<AttributeSet> {
        const LONGEST: usize = 128;
        let (start, rest) = (self.lex.at, self.lex.rest());
        // Outside a string, the parser looks no further than one of these to see that a set ends.
        let end = memchr::memchr3(b'%', b'@', b',', &rest[..rest.len().min(LONGEST)]);
        let piece = end.map(|end| &rest[..=end]);
        if let Some((known_place, len, set)) = piece.and_then(|it| self.recent.attributes.get(it))
            && known_place == place
        {
            self.lex.at += len as usize;
            return Ok(set);
        }
        let (set, _) = self.attribute_set(place)?;
        let len = self.lex.at - start;
        if let Some(piece) = piece.filter(|piece| len < piece.len() && !piece.contains(&b'"')) {
            self.recent.attributes.insert(piece, (place, len as u32, set));
        }
        Ok(set)
    }

    /// The attributes of a function or a call, and the alignment that can hide among them.
    #[inline]
    pub fn function_attributes(&mut self) -> Result<(AttributeSet, Option<Align>)> {
        let may_start_one = |byte: u8| byte.is_ascii_lowercase() || byte == b'"' || byte == b'#';
        if self.lex.peek() == b'#'
            && let Some((number, len)) = self.lex.digits_after(1)
            && let Some(&set) =
                u32::try_from(number).ok().and_then(|number| self.names.groups.get(&number))
            && !self.cx.has_attribute(set, Attr::Align)
        {
            let mut after = self.lex;
            after.advance(1 + len);
            if !may_start_one(after.peek()) {
                self.lex = after;
                return Ok((set, None));
            }
        }
        if !may_start_one(self.lex.peek()) {
            return Ok((AttributeSet::EMPTY, None));
        }
        let (set, align) = self.attribute_set(AttrPlaces::FUNCTION)?;
        Ok((if align.is_some() { self.cx.without_attribute(set, Attr::Align) } else { set }, align))
    }

    /// Attributes, up to the first token that isn't one. Also gives the alignment among them.
    pub fn attribute_set(&mut self, place: AttrPlaces) -> Result<(AttributeSet, Option<Align>)> {
        let base = self.attribute_stack.len();
        let on_function = place == AttrPlaces::FUNCTION;
        let mut old_memory = MemoryEffects::ANY;
        loop {
            let (start, word) = (self.lex.at, self.lex.word());
            let attribute = if let Some(effects) = RetiredAttr::from_keyword(word)
                .filter(|_| on_function)
                .and_then(RetiredAttr::memory_effects)
            {
                self.lex.advance(word.len());
                old_memory = old_memory & effects;
                self.deferred.evidence.is_old = true;
                continue;
            } else if let Some(kind) = Attr::from_keyword(word) {
                if !(kind.places().contains(place) || on_function && kind == Attr::Align) {
                    return Err(error_at(start, format!("`{kind}` can't stand here")));
                }
                self.lex.advance(word.len());
                self.deferred.evidence.note_attribute(kind);
                self.attribute_payload(kind)?
            } else if place == AttrPlaces::PARAM && self.lex.eat_word("nocapture") {
                self.deferred.evidence.is_old = true;
                Attribute::Captures(Captures::NONE)
            } else if self.lex.peek() == b'"' && self.lex.clone().block_label()?.is_none() {
                let key = self.symbol()?;
                Attribute::String(
                    key,
                    if self.lex.eat(b'=') { self.symbol()? } else { self.cx.symbol("") },
                )
            } else if on_function && self.lex.peek() == b'#' && self.lex.peek_at(1).is_ascii_digit()
            {
                // LLVM takes a group that is never defined to be empty, and its tests rely on that.
                let group = self
                    .names
                    .groups
                    .get(&self.lex.number_after::<u32>(1)?)
                    .copied()
                    .unwrap_or_default();
                self.attribute_stack.extend_from_slice(self.cx.attributes(group));
                continue;
            } else {
                break;
            };
            self.attribute_stack.push(attribute);
        }
        if old_memory != MemoryEffects::ANY {
            self.attribute_stack.push(Attribute::Memory(old_memory));
        }
        let attributes = &self.attribute_stack[base..];
        let align = attributes.iter().rev().find_map(|attribute| match *attribute {
            Attribute::Number(Attr::Align, bytes) => Align::new(bytes),
            _ => None,
        });
        let set = if attributes.is_empty() {
            AttributeSet::EMPTY
        } else {
            self.cx.attribute_set(attributes)
        };
        self.attribute_stack.truncate(base);
        Ok((set, align))
    }

    fn attribute_payload(&mut self, kind: Attr) -> Result<Attribute> {
        let start = self.lex.at;
        Ok(match (kind.payload(), kind) {
            (AttrPayload::None, _) => Attribute::Keyword(kind),
            (AttrPayload::Bytes, Attr::Align | Attr::AlignStack) => {
                self.lex.eat(b'=');
                Attribute::Number(kind, self.alignment()?.bytes())
            }
            (AttrPayload::Bytes, _) => match self.in_parentheses(|p| p.lex.number())? {
                0 => return Err(error_at(start, format!("`{kind}` needs at least one byte"))),
                bytes => Attribute::Number(kind, bytes),
            },
            (AttrPayload::Type, _) => Attribute::Type(kind, self.in_parentheses(Self::ty)?),
            (AttrPayload::Pair, _) => self.in_parentheses(|p| {
                let first = p.lex.number()?;
                Ok(Attribute::Pair(
                    kind,
                    first,
                    p.lex.eat(b',').then(|| p.lex.number()).transpose()?,
                ))
            })?,
            (AttrPayload::Special, Attr::UwTable) if self.lex.peek() != b'(' => {
                Attribute::Keyword(kind)
            }
            (AttrPayload::Special, _) => self.in_parentheses(|p| p.special_attribute(kind))?,
        })
    }

    fn special_attribute(&mut self, kind: Attr) -> Result<Attribute> {
        let (start, cx) = (self.lex.at, self.cx);
        match kind {
            Attr::Memory => self.memory_effects().map(Attribute::Memory),
            Attr::Captures => self.captures().map(Attribute::Captures),
            Attr::UwTable => {
                let word = self.lex.expect_keyword("`sync` or `async`", |word| {
                    matches!(word, b"sync" | b"async").then_some(word)
                })?;
                Ok(Attribute::Text(kind, cx.symbol(word)))
            }
            Attr::AllocKind => {
                let text = self.lex.string()?;
                if !text
                    .split(|&byte| byte == b',')
                    .all(|part| ALLOCATION_KINDS.iter().any(|known| known.as_bytes() == part))
                {
                    return Err(error_at(
                        start,
                        format!("`allockind` lists some of: {}", ALLOCATION_KINDS.join(", ")),
                    ));
                }
                Ok(Attribute::Text(kind, cx.symbol(text)))
            }
            Attr::NoFpClass => {
                let mut classes =
                    if self.lex.peek().is_ascii_digit() { self.lex.number()? } else { 0 };
                while let Some(row) = self.lex.keyword(|word| {
                    FLOAT_CLASS_KEYWORDS.iter().find(|row| row.0.as_bytes() == word)
                }) {
                    classes |= row.1;
                }
                if (1..1024).contains(&classes) {
                    Ok(Attribute::Number(kind, classes))
                } else {
                    Err(error_at(start, "expected classes of floats"))
                }
            }
            Attr::Range => {
                let ty = self.ty()?;
                let width = cx
                    .int_width(ty)
                    .ok_or_else(|| error_at(start, "a range has an integer type"))?;
                let first = self.integer(width)?;
                self.lex.expect(b',')?;
                let end = self.integer(width)?;
                if first == end && !first.is_zero() {
                    return Err(error_at(
                        start,
                        "only the empty range, from 0 to 0, ends where it starts",
                    ));
                }
                Ok(Attribute::Range(cx.int_constant(first), cx.int_constant(end)))
            }
            _ => {
                let mut bounds = Vec::new();
                while bounds.is_empty() || self.lex.eat(b',') {
                    bounds.extend(<[i64; 2]>::from(self.bounds()?));
                }
                if !bounds.is_sorted_by(|earlier, later| earlier < later) {
                    return Err(error_at(
                        start,
                        "the ranges must be in order, with gaps between them",
                    ));
                }
                let bounds: Vec<_> =
                    bounds.into_iter().map(|bound| cx.int(Type::I64, bound)).collect();
                Ok(Attribute::Initializes(
                    cx.aggregate(cx.array_type(Type::I64, bounds.len() as u64), &bounds),
                ))
            }
        }
    }

    fn memory_effects(&mut self) -> Result<MemoryEffects> {
        let (mut effects, mut seen_kind) = (MemoryEffects::NONE, false);
        loop {
            let start = self.lex.at;
            let kind = self.lex.label(|word| {
                MemoryKind::from_keyword(word).filter(|&kind| kind != MemoryKind::Other)
            });
            let usage = self.lex.expect_keyword(
                "`none`, `read`, `write` or `readwrite`",
                MemoryUse::from_keyword,
            )?;
            effects = match kind {
                Some(kind) => effects.with(kind, usage),
                None if seen_kind => {
                    return Err(error_at(start, "the entry without a label comes first"));
                }
                None => MemoryEffects::everywhere(usage),
            };
            seen_kind |= kind.is_some();
            if !self.lex.eat(b',') {
                return Ok(effects);
            }
        }
    }

    fn captures(&mut self) -> Result<Captures> {
        let (mut other, mut result) = (Captured::empty(), None);
        loop {
            if result.is_none() && self.lex.label(|word| (word == b"ret").then_some(())).is_some() {
                result = Some(Captured::empty());
            }
            let component = |word: &[u8]| match word {
                b"none" => Some(Captured::empty()),
                _ => CAPTURE_KEYWORDS.iter().find(|row| row.0.as_bytes() == word).map(|row| row.1),
            };
            *result.as_mut().unwrap_or(&mut other) |=
                self.lex.expect_keyword("what is captured", component)?;
            if !self.lex.eat(b',') {
                let mut captures = Captures::NONE;
                (captures.result, captures.other) = (result.unwrap_or(other), other);
                return Ok(captures);
            }
        }
    }
}
