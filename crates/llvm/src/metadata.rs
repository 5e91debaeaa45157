//! Metadata nodes and attachments.

use passwright_ir::{AttachmentKind, Attachments, Metadata, Node, NodeData, NodeKind, Type};

use crate::lexer::{Result, error_at, undefined};
use crate::parser::Parser;

impl Parser<'_> {
    /// `!N = ...`, where N must be `number`.
    pub fn node_definition(&mut self, number: u32) -> Result<NodeData> {
        if self.lex.peek() != b'!' || self.lex.number_after::<u32>(1)? != number {
            return Err(self.lex.expected("a definition or a declaration"));
        }
        self.lex.expect(b'=')?;
        let distinct = self.lex.eat_word("distinct");
        if self.lex.peek() != b'!' || self.lex.peek_at(1).is_ascii_digit() {
            return Err(self.lex.expected("`!{` or a kind of debug information"));
        }
        self.node_body(distinct)
    }

    /// `!N`, or a node written in place.
    #[inline(always)]
    pub fn node(&mut self) -> Result<Node> {
        if let Some((number, len)) = self.lex.short_number_after(b'!')
            && let Some(node) = self.names.nodes.get_quickly(number)
        {
            self.lex.advance(len);
            return Ok(node);
        }
        self.other_node()
    }

    /// An expression is written out at each use, and holds no other brackets.
    fn expression_node(&mut self) -> Result<Node> {
        let (start, rest) = (self.lex.at, self.lex.rest());
        let piece = memchr::memchr(b')', rest).map_or(rest, |end| &rest[..=end]);
        if let Some(node) = self.recent.expressions.get(piece) {
            self.lex.advance(piece.len());
            return Ok(node);
        }
        let node = self.cx.node(self.node_body(false)?);
        // A comment could have hidden the first `)`.
        if self.lex.since(start).trim_ascii_end() == piece {
            self.recent.expressions.insert(piece, node);
        }
        Ok(node)
    }

    #[inline(never)]
    fn other_node(&mut self) -> Result<Node> {
        let start = self.lex.at;
        if self.lex.rest().starts_with(b"!DIExpression(") {
            return self.expression_node();
        }
        if self.lex.peek() != b'!' {
            return Err(self.lex.expected("metadata"));
        }
        if !self.lex.peek_at(1).is_ascii_digit() {
            return self.nested(|p| p.node_body(false)).map(|data| self.cx.node(data));
        }
        let number = self.lex.number_after(1)?;
        self.names.nodes.get(number).ok_or_else(|| undefined(start, format_args!("`!{number}`")))
    }

    /// `!kind !N`
    #[inline(always)]
    pub fn attachment(&mut self) -> Result<(AttachmentKind, Node)> {
        let kind = if self.lex.eat_word("!dbg") {
            AttachmentKind::DBG
        } else if self.lex.eat_word("!tbaa") {
            AttachmentKind::TBAA
        } else if self.lex.eat_word("!DIAssignID") {
            AttachmentKind::ASSIGN_ID
        } else if self.lex.is_metadata_name() {
            AttachmentKind(self.cx.symbol(self.lex.metadata_name()))
        } else {
            return Err(self.lex.expected("the name of a kind of metadata"));
        };
        Ok((kind, self.node()?))
    }

    /// The list that holds nothing but `node`.
    #[inline]
    pub fn only_attachment(&mut self, kind: AttachmentKind, node: Node) -> Attachments {
        const SLOTS: usize = 512;
        if self.recent.attachments.is_empty() {
            self.recent.attachments.resize(SLOTS, None);
        }
        match &mut self.recent.attachments[node.as_u32() as usize % SLOTS] {
            &mut Some((its_kind, its_node, list)) if (its_kind, its_node) == (kind, node) => list,
            slot => slot.insert((kind, node, self.cx.attachments(&[(kind, node)]))).2,
        }
    }

    /// A node, a string or a typed constant.
    #[inline(always)]
    pub fn metadata(&mut self) -> Result<Metadata> {
        match self.lex.rest() {
            [b'!', b'0'..=b'9', ..] => self.node().map(Metadata::Node),
            _ => self.other_metadata(),
        }
    }

    fn other_metadata(&mut self) -> Result<Metadata> {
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

    pub fn metadata_or_null(&mut self) -> Result<Metadata> {
        if self.lex.eat_word("null") { Ok(Metadata::Null) } else { self.metadata() }
    }

    fn node_body(&mut self, distinct: bool) -> Result<NodeData> {
        let (start, base) = (self.lex.at, self.operand_stack.len());
        let (word, kind) = match self.lex.rest() {
            [_, b'{', ..] => (&[][..], Some(NodeKind::Tuple)),
            rest if rest.starts_with(b"!DILocation(") => (&rest[1..11], Some(NodeKind::Location)),
            _ => match self.lex.run_after(1) {
                [] => (&[][..], Some(NodeKind::Tuple)),
                word => (word, NodeKind::from_keyword(word)),
            },
        };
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

    pub fn tuple_operands(&mut self) -> Result<()> {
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
}
