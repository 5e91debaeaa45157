//! Debug records, and the calls of `llvm.dbg.*` that older text has in their place.

use passwright_ir::{
    Assignment, Block, InsertPoint, InstData, Node, NodeData, NodeKind, Op, Record, RecordData,
    RecordKind, Type, Value,
};
use smallvec::SmallVec;

use super::{BodyParser, Forward, PLACEHOLDER};
use crate::lexer::{Result, error_at};

/// A value in a record that is defined further down: an index into the values, or the address.
pub(super) type RecordForward<'a> = (Record, Option<usize>, Forward<'a>);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Syntax {
    Record,
    /// Each operand has `metadata` before it, and the location is an attachment.
    Intrinsic,
}

/// A record whose location is still to be read.
struct Draft<'a> {
    data: RecordData,
    forwards: Vec<(Option<usize>, Forward<'a>)>,
}

impl<'a> BodyParser<'_, 'a> {
    /// `#dbg_value(...)` and its kin.
    pub(super) fn debug_record(&mut self, block: Block) -> Result<()> {
        let word = self.p.lex.run_after(1);
        let kind =
            RecordKind::from_keyword(word).ok_or_else(|| self.p.lex.expected("a debug record"))?;
        self.p.lex.advance(1 + word.len());
        self.p.deferred.evidence.note_debug_record();
        let mut draft = self.record_operands(kind, Syntax::Record)?;
        draft.data.location = self.next_node(Syntax::Record)?;
        self.p.lex.expect(b')')?;
        self.add_record(draft, block);
        Ok(())
    }

    /// What follows the callee in a call of the intrinsic `name`.
    pub(super) fn debug_intrinsic(
        &mut self,
        kind: RecordKind,
        name: &[u8],
        block: Block,
    ) -> Result<()> {
        let (cx, start) = (self.p.cx, self.p.lex.at);
        self.p.deferred.evidence.is_old = true;
        let mut draft = self.record_operands(kind, Syntax::Intrinsic)?;
        self.p.lex.expect(b')')?;
        self.p.function_attributes()?;
        let mut call = InstData::new(Op::Unreachable, Type::VOID);
        self.attachments(&mut call)?;
        draft.data.location = call
            .location()
            .ok_or_else(|| error_at(start, "a debug intrinsic needs a `!dbg` location"))?;
        if name.ends_with(b"addr") {
            // The variable is what the address points to. The expression must be known to say so.
            let empty = NodeData { kind: NodeKind::Expression, ..NodeData::tuple([]) };
            if draft.data.expression != Some(cx.node(empty)) {
                return Err(error_at(
                    start,
                    "`llvm.dbg.addr` is only read with an empty expression",
                ));
            }
            draft.data.expression = Some(cx.dereference_expression());
        }
        self.add_record(draft, block);
        Ok(())
    }

    fn add_record(&mut self, draft: Draft<'a>, block: Block) {
        let record = self.function.insert_record(InsertPoint::End(block), draft.data);
        self.locals
            .record_forwards
            .extend(draft.forwards.into_iter().map(|(index, forward)| (record, index, forward)));
    }

    fn start_operand(&mut self, punctuation: u8, syntax: Syntax) -> Result<()> {
        self.p.lex.expect(punctuation)?;
        if syntax == Syntax::Intrinsic { self.p.lex.expect_word("metadata") } else { Ok(()) }
    }

    fn next_node(&mut self, syntax: Syntax) -> Result<Node> {
        self.start_operand(b',', syntax)?;
        self.p.node()
    }

    fn record_operands(&mut self, kind: RecordKind, syntax: Syntax) -> Result<Draft<'a>> {
        let mut forwards = Vec::new();
        self.start_operand(b'(', syntax)?;
        if kind == RecordKind::Label {
            let label = self.p.node()?;
            return Ok(Draft { data: RecordData::new(kind, label, None, label), forwards });
        }

        let mut values = SmallVec::<[Value; 2]>::new();
        let is_list = self.p.lex.eat_word("!DIArgList");
        let mut value = |body: &mut Self| {
            body.described(Some(values.len()), &mut forwards).map(|value| values.extend(value))
        };
        if is_list { self.list(b'(', b')', value) } else { value(self) }?;
        // The oldest form of `llvm.dbg.value` has an offset, which is always zero.
        let mut after = self.p.lex;
        if syntax == Syntax::Intrinsic
            && after.eat(b',')
            && after.eat_word("i64")
            && after.eat_word("0")
        {
            self.p.lex = after;
        }
        let (variable, expression) = (self.next_node(syntax)?, self.next_node(syntax)?);
        let mut data =
            RecordData::new(kind, variable, Some(expression), variable).with_values(&values);
        data.is_list = is_list;
        if kind == RecordKind::Assign {
            let id = self.next_node(syntax)?;
            self.start_operand(b',', syntax)?;
            let address = self.described(None, &mut forwards)?;
            data.assignment = Some(Assignment::new(id, address, self.next_node(syntax)?));
        }
        Ok(Draft { data, forwards })
    }

    /// A typed value, or a node, which stands for no value.
    fn described(
        &mut self,
        index: Option<usize>,
        forwards: &mut Vec<(Option<usize>, Forward<'a>)>,
    ) -> Result<Option<Value>> {
        let start = self.p.lex.at;
        if self.p.lex.peek() == b'!' {
            return self.p.metadata().map(|_| None);
        }
        let ty = self.p.ty()?;
        if ty == Type::LABEL || ty == Type::METADATA {
            return Err(error_at(start, "a variable can't have a value of this type"));
        }
        Ok(Some(self.value(ty)?.unwrap_or_else(|forward| {
            forwards.push((index, forward));
            PLACEHOLDER.into()
        })))
    }

    pub(super) fn resolve_record_forwards(&mut self) -> Result<()> {
        let forwards = std::mem::take(&mut self.locals.record_forwards);
        for of_one_record in forwards.chunk_by(|a, b| a.0 == b.0) {
            let record = of_one_record[0].0;
            let mut data = self.function.record(record).clone();
            let mut values = data.values().to_vec();
            for (_, index, forward) in of_one_record {
                let value = self.resolve(forward)?;
                match (index, &mut data.assignment) {
                    (Some(index), _) => values[*index] = value,
                    (None, assignment) => assignment
                        .iter_mut()
                        .for_each(|assignment| assignment.address = Some(value)),
                }
            }
            self.function.set_record(record, data.with_values(&values));
        }
        Ok(())
    }
}
