//! The labelled fields of debug information.

use passwright_ir::syntax::{DEBUG_FLAGS, FieldClass, SUBPROGRAM_FLAGS, present_word};
use passwright_ir::{Field, Metadata, NodeData, NodeKind};

use crate::lexer::{Result, error_at};
use crate::parser::Parser;
use crate::scan::{Pattern, short_number};

fn is_number(word: &[u8]) -> bool {
    let digits = word.strip_prefix(b"-").unwrap_or(word);
    !digits.is_empty() && digits.iter().all(u8::is_ascii_digit)
}

/// Whether `word` is of the family of names that `field` takes.
fn names_a_value_of(field: Field, word: &[u8]) -> bool {
    let among = |list: &str, word: &[u8]| list.split(' ').any(|known| known.as_bytes() == word);
    let is_flag = |prefix: &[u8], flags: &[(&str, u32)]| {
        word.strip_prefix(prefix).is_some_and(|flag| flags.iter().any(|it| it.0.as_bytes() == flag))
    };
    let prefix = match field {
        Field::Flags => return is_flag(b"DIFlag", DEBUG_FLAGS),
        Field::SpFlags => return is_flag(b"DISPFlag", SUBPROGRAM_FLAGS),
        Field::EmissionKind => {
            return among("NoDebug FullDebug LineTablesOnly DebugDirectivesOnly", word);
        }
        Field::NameTableKind => return among("Default GNU Apple None", word),
        Field::ChecksumKind => return among("CSK_MD5 CSK_SHA1 CSK_SHA256", word),
        Field::Kind => return among("Binary Decimal Rational", word),
        Field::Tag => "DW_TAG_",
        Field::Encoding => "DW_ATE_",
        Field::Cc => "DW_CC_",
        Field::Language | Field::RuntimeLang => "DW_LANG_",
        Field::SourceLanguageName => "DW_LNAME_",
        Field::Virtuality => "DW_VIRTUALITY_",
        Field::Type => "DW_MACINFO_",
        _ => "DW_",
    };
    word.starts_with(prefix.as_bytes())
}

impl Parser<'_> {
    /// `(name: value, ...)`, onto the stack of operands.
    pub fn fields(&mut self, kind: NodeKind, start: usize) -> Result<()> {
        self.lex.expect(b'(')?;
        let mut seen = [false; Field::ALL.len()];
        self.list(b')', |p| {
            let (start, field) = (p.lex.at, p.field_label(kind)?);
            if std::mem::replace(&mut seen[field as usize], true) {
                return Err(error_at(start, format!("`{field}` is given twice")));
            }
            let value = p.field_value(kind, field)?;
            p.operand_stack.push((Some(field), value));
            Ok(())
        })?;
        match kind.required_fields().iter().find(|&&field| !seen[field as usize]) {
            Some(field) => Err(error_at(start, format!("a `{kind}` needs the field `{field}`"))),
            None => Ok(()),
        }
    }

    /// `name:`
    #[inline(always)]
    fn field_label(&mut self, kind: NodeKind) -> Result<Field> {
        let window = self.lex.window(0);
        let slot = ((window << 24).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as usize;
        match self.recent.labels.get(slot) {
            Some(&(label, field)) if label.matches(window, || self.lex.window(8)) => {
                self.lex.advance(label.len);
                Ok(field)
            }
            _ => self.new_field_label(kind, slot),
        }
    }

    #[inline(never)]
    fn new_field_label(&mut self, kind: NodeKind, slot: usize) -> Result<Field> {
        let word = self.lex.run_after(0);
        let field = Field::from_keyword(word).filter(|_| self.lex.peek_at(word.len()) == b':');
        let field = field.ok_or_else(|| self.lex.expected(&format!("a field of `{kind}`")))?;
        if word.len() < 16 {
            self.recent.labels.resize(256, (Pattern::NEVER, field));
            self.recent.labels[slot] = (Pattern::new(&self.lex.rest()[..=word.len()]), field);
        }
        self.lex.advance(word.len() + 1);
        Ok(field)
    }

    #[inline(always)]
    fn field_value(&mut self, kind: NodeKind, field: Field) -> Result<Metadata> {
        if field.holds_string(kind) {
            return self.symbol().map(Metadata::String);
        }
        match field.class() {
            FieldClass::U16 => {
                self.lex.number::<u16>().map(|number| Metadata::Number(number.into()))
            }
            FieldClass::U32 => self.lex.number().map(Metadata::Number),
            FieldClass::Metadata if field != Field::Operands && self.lex.peek() == b'!' => {
                self.metadata()
            }
            _ => self.remembered_value(kind, field),
        }
    }

    /// A value that is often a short number, a word or flags.
    #[inline(never)]
    fn remembered_value(&mut self, kind: NodeKind, field: Field) -> Result<Metadata> {
        let (start, rest) = (self.lex.at, self.lex.rest());
        if matches!(field.class(), FieldClass::Integer | FieldClass::Metadata)
            && field != Field::Operands
            && let Some((number, len)) = short_number(self.lex.window(0))
            && matches!(self.lex.peek_at(len), b',' | b')')
        {
            self.lex.at += len;
            return Ok(Metadata::Number(number));
        }
        let is_word = matches!(self.lex.peek(), b'D' | b't' | b'f');
        let end = is_word.then(|| memchr::memchr2(b',', b')', rest)).flatten();
        let Some(piece) = end.map(|end| &rest[..end]) else { return self.new_value(kind, field) };
        if let Some((known_field, word)) = self.recent.words.get(piece)
            && known_field == field
            && field.class() != FieldClass::Metadata
        {
            self.lex.at += piece.len();
            return Ok(Metadata::Word(word));
        }
        let value = self.new_value(kind, field)?;
        if let Metadata::Word(word) = value
            && self.lex.at - start == piece.len()
        {
            self.recent.words.insert(piece, (field, word));
        }
        Ok(value)
    }

    fn new_value(&mut self, kind: NodeKind, field: Field) -> Result<Metadata> {
        let cx = self.cx;
        match field.class() {
            FieldClass::Boolean => {
                let word = self.lex.expect_keyword("`true` or `false`", |word| {
                    matches!(word, b"true" | b"false").then_some(word)
                })?;
                Ok(Metadata::Word(cx.symbol(word)))
            }
            FieldClass::Metadata if field == Field::Operands => {
                let base = self.operand_stack.len();
                self.nested(Self::tuple_operands)?;
                Ok(Metadata::Node(cx.node(NodeData::tuple(
                    self.operand_stack.drain(base..).map(|(_, value)| value),
                ))))
            }
            FieldClass::Metadata
                if !is_number(self.lex.word())
                    && !matches!(kind, NodeKind::Macro | NodeKind::MacroFile) =>
            {
                let (start, value) = (self.lex.at, self.metadata_or_null()?);
                let never_null = kind.required_fields().contains(&field)
                    && field == Field::Scope
                    && matches!(
                        kind,
                        NodeKind::Location
                            | NodeKind::LocalVariable
                            | NodeKind::LexicalBlock
                            | NodeKind::LexicalBlockFile
                    );
                if never_null && value == Metadata::Null {
                    Err(error_at(start, format!("`{field}` can't be null")))
                } else {
                    Ok(value)
                }
            }
            FieldClass::Flags => {
                let mut text = self.field_word(field)?.to_vec();
                while self.lex.eat(b'|') {
                    text.extend_from_slice(b" | ");
                    text.extend_from_slice(self.field_word(field)?);
                }
                Ok(Metadata::Word(cx.symbol(text)))
            }
            _ if self.lex.eat_word("null") => Ok(Metadata::Null),
            _ => {
                let small =
                    self.lex.digits_after(0).and_then(|(number, _)| u32::try_from(number).ok());
                let word = self.field_word(field)?;
                Ok(small.map_or_else(
                    || Metadata::Word(cx.symbol(present_word(word))),
                    Metadata::Number,
                ))
            }
        }
    }

    fn field_word(&mut self, field: Field) -> Result<&[u8]> {
        let word = self
            .lex
            .keyword(|word| (is_number(word) || names_a_value_of(field, word)).then_some(word));
        word.ok_or_else(|| self.lex.expected(&format!("a value for `{field}`")))
    }
}
