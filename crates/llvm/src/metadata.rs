//! Metadata nodes, debug information and attachments.

use passwright_ir::syntax::FieldClass;
use passwright_ir::{AttachmentKind, Field, Metadata, Node, NodeData, NodeKind, Type};

use crate::lexer::{Result, error_at};
use crate::parser::Parser;

/// The flags of `flags:` after `DIFlag`, and of `spFlags:` after `DISPFlag`.
const FLAGS: &str = "Zero Private Protected Public FwdDecl AppleBlock ReservedBit4 Virtual Artificial \
    Explicit Prototyped ObjcClassComplete ObjectPointer Vector StaticMember LValueReference \
    RValueReference ExportSymbols SingleInheritance MultipleInheritance VirtualInheritance \
    IntroducedVirtual BitField NoReturn TypePassByValue TypePassByReference EnumClass Thunk NonTrivial \
    BigEndian LittleEndian AllCallsDescribed NameIsSimplified IndirectVirtualBase";
const SUBPROGRAM_FLAGS: &str = "Zero Virtual PureVirtual LocalToUnit Definition Optimized Pure Elemental Recursive MainSubprogram Deleted ObjCDirect";

fn is_number(word: &[u8]) -> bool {
    let digits = word.strip_prefix(b"-").unwrap_or(word);
    !digits.is_empty() && digits.iter().all(u8::is_ascii_digit)
}

/// Whether `word` is of the family of names that `field` takes.
fn names_a_value_of(field: Field, word: &[u8]) -> bool {
    let among = |list: &str, word: &[u8]| list.split(' ').any(|known| known.as_bytes() == word);
    let prefix = match field {
        Field::Flags => return word.strip_prefix(b"DIFlag").is_some_and(|flag| among(FLAGS, flag)),
        Field::SpFlags => {
            return word
                .strip_prefix(b"DISPFlag")
                .is_some_and(|flag| among(SUBPROGRAM_FLAGS, flag));
        }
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
    /// What follows `!N =`.
    pub fn node_definition(&mut self) -> Result<NodeData> {
        let distinct = self.lex.eat_word("distinct");
        if self.lex.peek() != b'!' || self.lex.peek_at(1).is_ascii_digit() {
            return Err(self.lex.expected("`!{` or a kind of debug information"));
        }
        self.node_body(distinct)
    }

    /// `!N`, or a node written in place.
    #[inline]
    pub fn node(&mut self) -> Result<Node> {
        let start = self.lex.at;
        if self.lex.peek() != b'!' {
            return Err(self.lex.expected("metadata"));
        }
        if !self.lex.peek_at(1).is_ascii_digit() {
            return self.nested(|p| p.node_body(false)).map(|data| self.cx.node(data));
        }
        let number = self.lex.number_after(1)?;
        self.names
            .nodes
            .get(number)
            .ok_or_else(|| error_at(start, format!("`!{number}` is not defined")))
    }

    /// `!kind !N`
    #[inline]
    pub fn attachment(&mut self) -> Result<(AttachmentKind, Node)> {
        let kind = if self.lex.eat_word("!dbg") {
            AttachmentKind::DBG
        } else if self.lex.eat_word("!tbaa") {
            AttachmentKind::TBAA
        } else if self.lex.is_metadata_name() {
            AttachmentKind(self.cx.symbol(self.lex.metadata_name()))
        } else {
            return Err(self.lex.expected("the name of a kind of metadata"));
        };
        Ok((kind, self.node()?))
    }

    /// A node, a string or a typed constant.
    #[inline]
    pub fn metadata(&mut self) -> Result<Metadata> {
        let start = self.lex.at;
        match (self.lex.peek(), self.lex.peek_at(1)) {
            (b'!', b'"') => Ok(Metadata::String(self.cx.symbol(self.lex.string_after(1)?))),
            (b'!', _) => self.node().map(Metadata::Node),
            _ => match self.ty()? {
                Type::METADATA => {
                    Err(error_at(start, "metadata needs no `metadata` before it here"))
                }
                ty => self.constant(ty).map(Metadata::Constant),
            },
        }
    }

    fn metadata_or_null(&mut self) -> Result<Metadata> {
        if self.lex.eat_word("null") { Ok(Metadata::Null) } else { self.metadata() }
    }

    fn node_body(&mut self, distinct: bool) -> Result<NodeData> {
        let (start, base) = (self.lex.at, self.operand_stack.len());
        let word = self.lex.run_after(1);
        let kind =
            if word.is_empty() { Some(NodeKind::Tuple) } else { NodeKind::from_keyword(word) };
        let kind = kind.ok_or_else(|| self.lex.expected("a known kind of metadata"))?;
        self.lex.advance(1 + word.len());
        match kind {
            NodeKind::Tuple => self.tuple_operands()?,
            NodeKind::Expression => self.expression_operands()?,
            _ => self.fields(kind, start)?,
        }
        if !distinct && matches!(kind, NodeKind::CompileUnit | NodeKind::AssignId) {
            return Err(error_at(start, format!("a `{kind}` must be `distinct`")));
        }
        let operands = self.operand_stack[base..].into();
        self.operand_stack.truncate(base);
        Ok(NodeData { kind, distinct, operands })
    }

    fn tuple_operands(&mut self) -> Result<()> {
        self.lex.expect(b'{')?;
        self.list(b'}', |p| p.metadata_or_null().map(|value| p.operand_stack.push((None, value))))
    }

    fn expression_operands(&mut self) -> Result<()> {
        self.lex.expect(b'(')?;
        self.list(b')', |p| {
            let is_name = |word: &[u8]| word.starts_with(b"DW_OP_") || word.starts_with(b"DW_ATE_");
            let value = match p.lex.keyword(|word| is_name(word).then_some(word)) {
                Some(word) => Metadata::Word(p.cx.symbol(word)),
                None => p.cx.metadata_number(p.lex.number::<u64>()?.into()),
            };
            p.operand_stack.push((None, value));
            Ok(())
        })
    }

    fn fields(&mut self, kind: NodeKind, start: usize) -> Result<()> {
        self.lex.expect(b'(')?;
        let mut seen = 0u128;
        self.list(b')', |p| {
            let (start, word) = (p.lex.at, p.lex.run_after(0));
            let field = Field::from_keyword(word).filter(|_| p.lex.peek_at(word.len()) == b':');
            let field = field.ok_or_else(|| p.lex.expected(&format!("a field of `{kind}`")))?;
            p.lex.advance(word.len() + 1);
            if seen >> field as u32 & 1 != 0 {
                return Err(error_at(start, format!("`{field}` is given twice")));
            }
            seen |= 1 << field as u32;
            let value = p.field_value(kind, field)?;
            p.operand_stack.push((Some(field), value));
            Ok(())
        })?;
        match kind.required_fields().iter().find(|&&field| seen >> field as u32 & 1 == 0) {
            Some(field) => Err(error_at(start, format!("a `{kind}` needs the field `{field}`"))),
            None => Ok(()),
        }
    }

    #[inline]
    fn field_value(&mut self, kind: NodeKind, field: Field) -> Result<Metadata> {
        let cx = self.cx;
        if field.holds_string(kind) {
            return self.symbol().map(Metadata::String);
        }
        match field.class() {
            FieldClass::U16 => {
                self.lex.number::<u16>().map(|number| Metadata::Number(number.into()))
            }
            FieldClass::U32 => self.lex.number().map(Metadata::Number),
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
            FieldClass::Metadata if self.lex.peek() == b'!' => self.metadata(),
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
                Ok(small.map_or_else(|| Metadata::Word(cx.symbol(word)), Metadata::Number))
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
