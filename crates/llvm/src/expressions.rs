//! Constant expressions.

use passwright_core::{Flags, IntOp};
use passwright_ir::{
    CastOp, Constant, ConstantExpr, ConstantKind, Indices, Op, Type, TypeData, VectorType,
};
use smallvec::SmallVec;

use crate::constants::Constants;
use crate::lexer::{Result, error_at};
use crate::limits;
use crate::parser::Parser;

/// What stands before the operands of an expression.
struct Head {
    start: usize,
    op: Op,
    flags: Flags,
    in_range: Option<(i64, i64)>,
}

impl Parser<'_> {
    /// The mask that the constant `mask` is.
    pub fn shuffle_mask(&self, mask: Constant, at: usize) -> Result<(Indices, VectorType)> {
        let cx = self.cx;
        let lane = |lane: Constant| match cx.as_int(lane) {
            Some(number) => number
                .to_u64()
                .map(|number| number as u32)
                .filter(|&number| number != Indices::POISON_LANE),
            None => cx.is_undef_or_poison(lane).then_some(Indices::POISON_LANE),
        };
        let is_written_out = matches!(cx.constant_kind(mask), Some(ConstantKind::Aggregate(_)));
        let lanes = cx.as_vector(self.type_of(mask)).map_or(0, |vector| vector.lanes);
        if !is_written_out && lanes > limits::SPLAT_MASK_LANES {
            let limit = limits::SPLAT_MASK_LANES;
            return Err(error_at(
                at,
                format!("this mask repeats one lane more than the limit of {limit} times"),
            ));
        }
        let indices = cx
            .as_vector(self.type_of(mask))
            .filter(|vector| vector.element == Type::I32)
            .and_then(|vector| {
                let lanes: Option<Vec<u32>> = match cx.constant_kind(mask)? {
                    ConstantKind::Aggregate(members) => {
                        members.iter().map(|&member| lane(member)).collect()
                    }
                    _ => Some(vec![lane(cx.constant_member(mask, 0)?)?; vector.lanes as usize]),
                };
                Some((cx.indices(&lanes?), vector))
            });
        indices.ok_or_else(|| error_at(at, "a shuffle mask is a constant vector of `i32`"))
    }

    /// This recurses, so its frame is kept small: an unoptimised build must reach the limit on
    /// nesting within a thread's default stack.
    pub fn expression(&mut self) -> Result<Constant> {
        let head = self.expression_head()?;
        let operands = self.constant_list()?;
        self.finish_expression(head, operands)
    }

    fn expression_head(&mut self) -> Result<Head> {
        use CastOp::{AddrSpaceCast, Bitcast, IntToPtr, PtrToAddr, PtrToInt, Trunc};
        let (start, cx, word) = (self.lex.at, self.cx, self.lex.word());
        let mut op = match (word, CastOp::from_keyword(word), IntOp::from_keyword(word)) {
            (b"getelementptr", ..) => Op::GetElementPtr(Type::VOID),
            (b"extractelement", ..) => Op::ExtractElement,
            (b"insertelement", ..) => Op::InsertElement,
            (b"shufflevector", ..) => Op::ShuffleVector(cx.indices(&[])),
            (
                _,
                Some(cast @ (Trunc | Bitcast | AddrSpaceCast | IntToPtr | PtrToInt | PtrToAddr)),
                _,
            ) => Op::Cast(cast),
            (.., Some(int @ (IntOp::Add | IntOp::Sub | IntOp::Xor))) => Op::Int(int),
            _ if crate::body::is_opcode(word) => {
                let message = format!(
                    "LLVM no longer has `{}` as a constant expression",
                    word.escape_ascii()
                );
                return Err(Box::new(
                    self.lex.error(message).with_help("write it as an instruction"),
                ));
            }
            _ => return Err(self.lex.expected("a value")),
        };
        self.lex.advance(word.len());
        let flags = self.flags(op);
        let in_range = match op {
            Op::GetElementPtr(_) if self.lex.eat_word("inrange") => Some(self.bounds()?),
            _ => None,
        };
        self.lex.expect(b'(')?;
        if let Op::GetElementPtr(source) = &mut op {
            *source = self.ty()?;
            self.lex.expect(b',')?;
        }
        Ok(Head { start, op, flags, in_range })
    }

    fn finish_expression(&mut self, head: Head, mut operands: Constants) -> Result<Constant> {
        let (Head { start, mut op, flags, in_range }, cx) = (head, self.cx);
        let types: SmallVec<[Type; 8]> =
            operands.iter().map(|&operand| self.type_of(operand)).collect();
        let is_index = |ty| cx.int_width(ty).is_some();
        let ty = match (op, &types[..]) {
            (Op::Cast(cast), &[from]) => {
                self.lex.expect_word("to")?;
                Some(self.ty()?).filter(|&to| cx.is_valid_cast(cast, from, to))
            }
            (Op::Int(_), &[left, right]) => {
                Some(left).filter(|_| left == right && is_index(cx.scalar_type(left)))
            }
            (Op::GetElementPtr(source), &[base, ref indices @ ..]) => {
                let indices = indices.iter().copied().zip(operands[1..].iter().copied().map(Some));
                Some(
                    cx.gep_result_type(source, base, indices)
                        .map_err(|why| error_at(start, why))?,
                )
            }
            (Op::ExtractElement, &[vector, index]) if is_index(index) => {
                cx.as_vector(vector).map(|vector| vector.element)
            }
            (Op::InsertElement, &[vector, element, index]) if is_index(index) => {
                cx.as_vector(vector).filter(|vector| vector.element == element).map(|_| vector)
            }
            (Op::ShuffleVector(_), &[left, right, _]) if left == right => {
                let (mask, shape) = self.shuffle_mask(operands.remove(2), start)?;
                op = Op::ShuffleVector(mask);
                let fits = |input: &VectorType| {
                    let in_range =
                        |&lane: &u32| lane == Indices::POISON_LANE || lane / 2 < input.lanes;
                    input.scalable == shape.scalable && cx.index_list(mask).iter().all(in_range)
                };
                cx.as_vector(left).filter(fits).map(|input| {
                    cx.intern_type(TypeData::Vector(VectorType { lanes: shape.lanes, ..input }))
                })
            }
            _ => None,
        };
        let ty = ty.ok_or_else(|| {
            error_at(start, format!("`{}` can't take these operands", op.keyword()))
        })?;
        self.lex.expect(b')')?;
        if let Some(folded) = self.fold(op, ty, &operands) {
            return Ok(folded);
        }
        let mut expression = ConstantExpr::new(op, flags, &operands);
        expression.in_range = in_range;
        Ok(cx.constant(ty, ConstantKind::Expr(Box::new(expression))))
    }

    /// LLVM folds expressions as it reads them, so text may have one where only a number can stand.
    /// Text with typed pointers is also full of casts from one to another.
    fn fold(&self, op: Op, ty: Type, operands: &[Constant]) -> Option<Constant> {
        let cx = self.cx;
        match (op, operands) {
            (Op::Cast(CastOp::Bitcast), &[value]) if self.type_of(value) == ty => Some(value),
            (Op::Cast(CastOp::PtrToInt), &[address]) if cx.is_zero(address) => Some(cx.zero(ty)),
            (Op::Cast(CastOp::Trunc), &[value]) => {
                Some(cx.int_constant(cx.as_int(value)?.trunc(cx.int_width(ty)?)))
            }
            (Op::Int(op), &[left, right]) => {
                let result = cx.as_int(left)?.binary(op, Flags::empty(), cx.as_int(right)?);
                Some(cx.int_constant(result.ok()?))
            }
            _ => None,
        }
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
