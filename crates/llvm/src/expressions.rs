//! Constant expressions.

use passwright_core::{Flags, FloatOp, FloatPredicate, IntOp, IntPredicate};
use passwright_ir::{CastOp, Constant, ConstantExpr, Op, Type};

use crate::constants::Constants;
use crate::lexer::{Result, error_at};
use crate::parser::Parser;

/// What stands before the operands of an expression.
struct Head {
    start: usize,
    op: Op,
    flags: Flags,
    in_range: Option<(i64, i64)>,
}

impl Parser<'_> {
    /// This recurses, so its frame is kept small: an unoptimised build must reach the limit on
    /// nesting within a thread's default stack.
    pub fn expression(&mut self) -> Result<Constant> {
        let head = self.expression_head()?;
        let (mut operands, mut marked) = (Constants::new(), None);
        while operands.is_empty() || self.lex.eat(b',') {
            // Before LLVM 19, `inrange` marks an index.
            if !operands.is_empty() && self.lex.eat_word("inrange") {
                marked = Some(operands.len() - 1);
            }
            operands.push(self.typed_constant()?);
        }
        self.finish_expression(head, &operands, marked)
    }

    fn expression_operation(&mut self) -> Result<Op> {
        let word = self.lex.word();
        let op = match word {
            b"getelementptr" => Some(Op::GetElementPtr(Type::VOID)),
            b"extractelement" => Some(Op::ExtractElement),
            b"insertelement" => Some(Op::InsertElement),
            b"shufflevector" => Some(Op::ShuffleVector(self.cx.indices(&[]))),
            b"icmp" => Some(Op::ICmp(IntPredicate::Eq)),
            b"fcmp" => Some(Op::FCmp(FloatPredicate::Oeq)),
            b"select" => Some(Op::Select),
            b"fneg" => Some(Op::FNeg),
            _ => CastOp::from_keyword(word)
                .map(Op::Cast)
                .or(IntOp::from_keyword(word).filter(|op| !op.can_trap()).map(Op::Int))
                .or(FloatOp::from_keyword(word).map(Op::Float)),
        };
        let Some(op) = op else {
            if !crate::body::is_opcode(word) {
                return Err(self.lex.expected("a value"));
            }
            let message =
                format!("LLVM no longer has `{}` as a constant expression", word.escape_ascii());
            return Err(Box::new(self.lex.error(message).with_help("write it as an instruction")));
        };
        if !op.is_constant_expression() {
            self.deferred.old_expression.get_or_insert((op, self.lex.at));
            self.deferred.old_expression_count += 1;
        }
        self.lex.advance(word.len());
        Ok(match op {
            Op::ICmp(_) => {
                Op::ICmp(self.lex.expect_keyword("a predicate", IntPredicate::from_keyword)?)
            }
            Op::FCmp(_) => {
                Op::FCmp(self.lex.expect_keyword("a predicate", FloatPredicate::from_keyword)?)
            }
            op => op,
        })
    }

    fn expression_head(&mut self) -> Result<Head> {
        let (start, mut op) = (self.lex.at, self.expression_operation()?);
        let flags = self.flags(op);
        let in_range = match op {
            Op::GetElementPtr(_) if self.lex.eat_word("inrange") => {
                self.deferred.evidence.note_inrange_offsets();
                Some(self.bounds()?)
            }
            _ => None,
        };
        self.lex.expect(b'(')?;
        if let Op::GetElementPtr(source) = &mut op {
            *source = self.ty()?;
            self.lex.expect(b',')?;
        }
        Ok(Head { start, op, flags, in_range })
    }

    fn finish_expression(
        &mut self,
        Head { start, op, flags, in_range }: Head,
        operands: &[Constant],
        marked: Option<usize>,
    ) -> Result<Constant> {
        let mut expr = ConstantExpr::new(op, flags, operands);
        expr.in_range = match (op, marked) {
            (_, None) => in_range,
            (Op::GetElementPtr(source), Some(index)) => {
                self.deferred.evidence.is_old = true;
                self.cx.range_of_index(source, &operands[1..], index)
            }
            _ => return Err(error_at(start, "only a `getelementptr` has `inrange`")),
        };
        let cast_to = match (op, operands) {
            (Op::Cast(_), [_]) => self.lex.expect_word("to").and_then(|()| self.ty())?,
            _ => Type::VOID,
        };
        let constant = self.cx.expression(expr, cast_to).map_err(|why| error_at(start, why))?;
        self.lex.expect(b')').map(|()| constant)
    }

    /// `(start, end)`, where the start is the lower.
    pub fn bounds(&mut self) -> Result<(i64, i64)> {
        let at = self.lex.at;
        let (start, end) = self.in_parentheses(|p| {
            let start = p.lex.signed_number()?;
            p.lex.expect(b',')?;
            Ok((start, p.lex.signed_number()?))
        })?;
        if start < end {
            Ok((start, end))
        } else {
            Err(error_at(at, "a range must end after its start"))
        }
    }
}
