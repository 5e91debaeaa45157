//! Instructions. Each parser pushes its operands, and works out the type of its result.

use passwright_core::{Flags, FloatOp, FloatPredicate, IntOp, IntPredicate, keywords};
use passwright_ir::{Block, CastOp, InstData, Op, TailCall, Type, TypeData, VectorType};
use smallvec::SmallVec;

use super::BodyParser;
use super::calls::CallKind;
use crate::lexer::{Result, error_at};

keywords! {
    /// The rarer opcodes that have a syntax of their own.
    enum Opcode {

        Br = "br",

        Call = "call",
        ICmp = "icmp",
        FCmp = "fcmp",
        Alloca = "alloca",
        Phi = "phi",
        Ret = "ret",
        Select = "select",
        Switch = "switch",
        FNeg = "fneg",
        Freeze = "freeze",
        Fence = "fence",
        CmpXchg = "cmpxchg",
        AtomicRmw = "atomicrmw",
        ExtractElement = "extractelement",
        InsertElement = "insertelement",
        ShuffleVector = "shufflevector",
        ExtractValue = "extractvalue",
        InsertValue = "insertvalue",
        VaArg = "va_arg",
        Unreachable = "unreachable",
        IndirectBr = "indirectbr",
        Invoke = "invoke",
        CallBr = "callbr",
        Resume = "resume",
        LandingPad = "landingpad",
        CatchSwitch = "catchswitch",
        CatchPad = "catchpad",
        CleanupPad = "cleanuppad",
        CatchRet = "catchret",
        CleanupRet = "cleanupret",
    }
}

pub(crate) fn is_opcode(word: &[u8]) -> bool {
    matches!(word, b"load" | b"store" | b"getelementptr")
        || Opcode::from_keyword(word).is_some()
        || regular_op(word).is_some()
}

/// The operations that come in families with one syntax.
#[inline]
fn regular_op(word: &[u8]) -> Option<Op> {
    let int = IntOp::from_keyword(word).map(Op::Int);
    int.or_else(|| CastOp::from_keyword(word).map(Op::Cast))
        .or_else(|| FloatOp::from_keyword(word).map(Op::Float))
}

#[inline]
pub(super) fn flagged(op: Op, ty: Type, flags: Flags) -> InstData {
    let mut data = InstData::new(op, ty);
    data.flags = flags;
    data
}

impl BodyParser<'_, '_> {
    /// An instruction from its opcode to its attachments, or nothing for a call that became a debug
    /// record in `block`.
    #[inline]
    pub(super) fn instruction(&mut self, block: Block) -> Result<Option<InstData>> {
        let lex = &mut self.p.lex;
        // Four opcodes make most of any function.
        match lex.peek() {
            b'l' if lex.eat_word("load") => return self.load().map(Some),
            b's' if lex.eat_word("store") => return self.store().map(Some),
            b'g' if lex.eat_word("getelementptr") => return self.get_element_ptr().map(Some),
            b'b' if lex.eat_word("br") => {
                return Ok(Some(InstData::new(self.terminator(Opcode::Br)?, Type::VOID)));
            }
            _ => {}
        }
        let word = self.p.lex.word();
        let Some(opcode) = Opcode::from_keyword(word) else {
            if let Some(tail) = self.p.lex.keyword(TailCall::from_keyword) {
                self.p.lex.expect_word("call")?;
                return self.call(CallKind::Call(Some(tail)), block);
            }
            let op = self.p.lex.expect_keyword("an instruction", regular_op)?;
            return self.regular(op).map(Some);
        };
        self.p.lex.advance(word.len());
        Ok(Some(match opcode {
            Opcode::Alloca => self.alloca()?,
            Opcode::Fence => self.fence()?,
            Opcode::CmpXchg => self.compare_exchange()?,
            Opcode::AtomicRmw => self.atomic_rmw()?,
            Opcode::Call => return self.call(CallKind::Call(None), block),
            Opcode::Invoke => return self.call(CallKind::Invoke, block),
            Opcode::CallBr => return self.call(CallKind::CallBr, block),
            Opcode::ICmp => {
                let flags = self.p.flags(Op::ICmp(IntPredicate::Eq));
                let predicate =
                    self.p.lex.expect_keyword("a predicate", IntPredicate::from_keyword)?;
                self.compare(Op::ICmp(predicate), flags)?
            }
            Opcode::FCmp => {
                let flags = self.p.flags(Op::FCmp(FloatPredicate::Oeq));
                let predicate =
                    self.p.lex.expect_keyword("a predicate", FloatPredicate::from_keyword)?;
                self.compare(Op::FCmp(predicate), flags)?
            }
            Opcode::FNeg | Opcode::Freeze => {
                let op = if opcode == Opcode::FNeg { Op::FNeg } else { Op::Freeze };
                let flags = self.p.flags(op);
                flagged(op, self.typed_operand()?, flags)
            }
            Opcode::Select => {
                let flags = self.p.flags(Op::Select);
                self.typed_operand()?;
                self.next_typed_operand()?;
                flagged(Op::Select, self.next_typed_operand()?, flags)
            }
            Opcode::Phi => self.phi()?,
            Opcode::VaArg => {
                self.typed_operand()?;
                self.p.lex.expect(b',')?;
                InstData::new(Op::VaArg, self.p.ty()?)
            }
            Opcode::ExtractElement | Opcode::InsertElement | Opcode::ShuffleVector => {
                self.vector_operation(opcode)?
            }
            Opcode::ExtractValue | Opcode::InsertValue => self.aggregate_operation(opcode)?,
            Opcode::LandingPad => self.landing_pad()?,
            Opcode::CatchSwitch | Opcode::CatchPad | Opcode::CleanupPad => {
                InstData::new(self.funclet(opcode)?, Type::TOKEN)
            }
            _ => InstData::new(self.terminator(opcode)?, Type::VOID),
        }))
    }

    fn regular(&mut self, op: Op) -> Result<InstData> {
        let flags = self.p.flags(op);
        if let Op::Cast(_) = op {
            self.typed_operand()?;
            self.p.lex.expect_word("to")?;
            return Ok(flagged(op, self.p.ty()?, flags));
        }
        Ok(flagged(op, self.pair()?, flags))
    }

    /// Two operands of one type.
    #[inline]
    fn pair(&mut self) -> Result<Type> {
        let ty = self.typed_operand()?;
        self.p.lex.expect(b',')?;
        self.operand(ty)?;
        Ok(ty)
    }

    fn compare(&mut self, op: Op, flags: Flags) -> Result<InstData> {
        let compared = self.pair()?;
        Ok(flagged(op, self.p.cx.with_scalar_type(compared, Type::I1), flags))
    }

    fn phi(&mut self) -> Result<InstData> {
        let flags = self.p.flags(Op::Phi);
        let ty = self.p.ty()?;
        let mut more = self.p.lex.peek() == b'[';
        while more {
            self.p.lex.expect(b'[')?;
            self.operand(ty)?;
            self.p.lex.expect(b',')?;
            self.operand(Type::LABEL)?;
            self.p.lex.expect(b']')?;
            more = self.more();
        }
        Ok(flagged(Op::Phi, ty, flags))
    }

    fn vector_operation(&mut self, opcode: Opcode) -> Result<InstData> {
        let (cx, start) = (self.p.cx, self.p.lex.at);
        let ty = self.typed_operand()?;
        let vector = cx
            .as_vector(ty)
            .ok_or_else(|| error_at(start, format!("`{opcode}` needs a vector")))?;
        self.next_typed_operand()?;
        Ok(match opcode {
            Opcode::ExtractElement => InstData::new(Op::ExtractElement, vector.element),
            Opcode::InsertElement => {
                self.next_typed_operand()?;
                InstData::new(Op::InsertElement, ty)
            }
            _ => {
                self.p.lex.expect(b',')?;
                let (start, mask) = (self.p.lex.at, self.p.typed_constant()?);
                let (mask, shape) =
                    self.p.cx.shuffle_mask(mask).map_err(|why| error_at(start, why))?;
                InstData::new(
                    Op::ShuffleVector(mask),
                    cx.intern_type(TypeData::Vector(VectorType {
                        element: vector.element,
                        ..shape
                    })),
                )
            }
        })
    }

    fn aggregate_operation(&mut self, opcode: Opcode) -> Result<InstData> {
        let cx = self.p.cx;
        let aggregate = self.typed_operand()?;
        if opcode == Opcode::InsertValue {
            self.next_typed_operand()?;
        }
        self.p.lex.expect(b',')?;
        let start = self.p.lex.at;
        let mut path = SmallVec::<[u32; 4]>::new();
        while path.is_empty() || self.more() {
            path.push(self.p.lex.number()?);
        }
        let member = cx.type_at_path(aggregate, &path);
        let member = member.ok_or_else(|| {
            error_at(start, format!("`{}` has no such member", cx.display_type(aggregate)))
        })?;
        Ok(match opcode {
            Opcode::InsertValue => InstData::new(Op::InsertValue(cx.indices(&path)), aggregate),
            _ => InstData::new(Op::ExtractValue(cx.indices(&path)), member),
        })
    }

    fn landing_pad(&mut self) -> Result<InstData> {
        let ty = self.p.ty()?;
        let cleanup = self.p.lex.eat_word("cleanup");
        while let Some(word) =
            self.p.lex.keyword(|word| matches!(word, b"catch" | b"filter").then_some(word))
        {
            let (start, clause) = (self.p.lex.at, self.typed_operand()?);
            if matches!(self.p.cx.type_data(clause), TypeData::Array(..)) != (word == b"filter") {
                return Err(error_at(start, "a `filter` is an array, and a `catch` is not"));
            }
        }
        Ok(InstData::new(Op::LandingPad { cleanup }, ty))
    }

    fn funclet(&mut self, opcode: Opcode) -> Result<Op> {
        self.p.lex.expect_word("within")?;
        self.operand(Type::TOKEN)?;
        if opcode == Opcode::CatchSwitch {
            self.list(b'[', b']', Self::target)?;
            return Ok(Op::CatchSwitch { unwinds: self.unwind()? });
        }
        self.list(b'[', b']', |body| match body.p.ty()? {
            Type::METADATA => body.p.metadata().map(|metadata| body.push_metadata(metadata)),
            ty => body.operand(ty),
        })?;
        Ok(if opcode == Opcode::CatchPad { Op::CatchPad } else { Op::CleanupPad })
    }

    /// `unwind to caller` or `unwind label %name`. Says whether there was a label.
    fn unwind(&mut self) -> Result<bool> {
        self.p.lex.expect_word("unwind")?;
        if self.p.lex.eat_word("to") {
            self.p.lex.expect_word("caller").map(|()| false)
        } else {
            self.target().map(|()| true)
        }
    }

    fn next_target(&mut self) -> Result<()> {
        self.p.lex.expect(b',')?;
        self.target()
    }

    fn terminator(&mut self, opcode: Opcode) -> Result<Op> {
        Ok(match opcode {
            Opcode::Br if self.p.lex.is_word("label") => self.target().map(|()| Op::Jump)?,
            Opcode::Br => {
                self.typed_operand()?;
                self.next_target()?;
                self.next_target().map(|()| Op::Branch)?
            }
            Opcode::Ret => match self.p.any_type()? {
                Type::VOID => Op::Ret,
                ty => self.operand(ty).map(|()| Op::Ret)?,
            },
            Opcode::Switch => {
                self.typed_operand()?;
                self.next_target()?;
                self.p.lex.expect(b'[')?;
                while !self.p.lex.eat(b']') {
                    self.typed_operand()?;
                    self.next_target()?;
                }
                Op::Switch
            }
            Opcode::IndirectBr => {
                self.typed_operand()?;
                self.p.lex.expect(b',')?;
                self.list(b'[', b']', Self::target).map(|()| Op::IndirectBr)?
            }
            Opcode::Resume => self.typed_operand().map(|_| Op::Resume)?,
            Opcode::CatchRet | Opcode::CleanupRet => {
                self.p.lex.expect_word("from")?;
                self.operand(Type::TOKEN)?;
                if opcode == Opcode::CleanupRet {
                    return self.unwind().map(|_| Op::CleanupRet);
                }
                self.p.lex.expect_word("to")?;
                self.target().map(|()| Op::CatchRet)?
            }
            _ => Op::Unreachable,
        })
    }
}
