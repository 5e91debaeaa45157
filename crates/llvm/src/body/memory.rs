//! Instructions that allocate, address or access memory.

use passwright_ir::{Access, Alloca, InstData, Op, Ordering, Packing, RmwOp, SyncScope, Type};

use super::BodyParser;
use super::instructions::flagged;
use crate::lexer::{Result, error_at};

impl BodyParser<'_, '_> {
    pub(super) fn alloca(&mut self) -> Result<InstData> {
        let (in_alloca, swift_error) =
            (self.p.lex.eat_word("inalloca"), self.p.lex.eat_word("swifterror"));
        let mut alloca = Alloca::new(self.p.ty()?, None);
        (alloca.in_alloca, alloca.swift_error) = (in_alloca, swift_error);
        let mut more = self.more();
        if more && !self.p.lex.is_word("align") && !self.p.lex.is_word("addrspace") {
            self.typed_operand()?;
            // One object is written without a count.
            if self.locals.operands[0] == self.p.cx.int(Type::I32, 1).into() {
                self.locals.operands.clear();
            }
            more = self.more();
        }
        if more && self.p.lex.eat_word("align") {
            alloca.align = Some(self.p.alignment()?);
            more = self.more();
        }
        let space = match more {
            true => self
                .p
                .address_space()?
                .ok_or_else(|| self.p.lex.expected("`align` or `addrspace`"))?,
            false => Default::default(),
        };
        Ok(InstData::new(Op::Alloca(alloca), self.p.cx.pointer_type(space)))
    }

    pub(super) fn get_element_ptr(&mut self) -> Result<InstData> {
        let flags = self.p.flags(Op::GetElementPtr(Type::VOID));
        let (start, source) = (self.p.lex.at, self.p.ty()?);
        let base = self.next_typed_operand()?;
        // Only vectors make the result differ from the base. The verifier checks the indices.
        let (cx, mut shape) = (self.p.cx, None);
        while self.more() {
            let index = self.typed_operand()?;
            shape = shape.or(cx.as_vector(index).map(|_| index));
        }
        let pointer = cx.scalar_type(base);
        cx.address_space(pointer)
            .ok_or_else(|| error_at(start, "the base of a getelementptr must be a pointer"))?;
        Ok(flagged(
            Op::GetElementPtr(source),
            shape.map_or(base, |shape| cx.with_scalar_type(shape, pointer)),
            flags,
        ))
    }

    #[inline]
    pub(super) fn load(&mut self) -> Result<InstData> {
        let (atomic, mut access) = self.access_prefix();
        let ty = self.p.ty()?;
        self.next_typed_operand()?;
        self.access_suffix(atomic, &mut access)?;
        Ok(InstData::new(Op::Load(access), ty))
    }

    #[inline]
    pub(super) fn store(&mut self) -> Result<InstData> {
        let (atomic, mut access) = self.access_prefix();
        self.typed_operand()?;
        self.next_typed_operand()?;
        self.access_suffix(atomic, &mut access)?;
        Ok(InstData::new(Op::Store(access), Type::VOID))
    }

    pub(super) fn fence(&mut self) -> Result<InstData> {
        let mut access = Access::default();
        self.scope_and_ordering(&mut access)?;
        Ok(InstData::new(Op::Fence(access), Type::VOID))
    }

    pub(super) fn compare_exchange(&mut self) -> Result<InstData> {
        let weak = self.p.lex.eat_word("weak");
        let mut access = Access::default().with_volatile(self.p.lex.eat_word("volatile"));
        self.typed_operand()?;
        let compared = self.next_typed_operand()?;
        self.next_typed_operand()?;
        self.scope_and_ordering(&mut access)?;
        let failure = self.ordering()?;
        self.access_suffix(false, &mut access)?;
        let ty = self.p.cx.struct_type(&[compared, Type::I1], Packing::Aligned);
        Ok(InstData::new(Op::CmpXchg { access, failure, weak }, ty))
    }

    pub(super) fn atomic_rmw(&mut self) -> Result<InstData> {
        let mut access = Access::default().with_volatile(self.p.lex.eat_word("volatile"));
        let op = self.p.lex.expect_keyword("an atomic operation", RmwOp::from_keyword)?;
        self.typed_operand()?;
        let ty = self.next_typed_operand()?;
        self.scope_and_ordering(&mut access)?;
        self.access_suffix(false, &mut access)?;
        Ok(InstData::new(Op::AtomicRmw(op, access), ty))
    }

    /// Whether a load or store is `atomic`, and its access so far.
    #[inline(always)]
    fn access_prefix(&mut self) -> (bool, Access) {
        if !matches!(self.p.lex.peek(), b'a' | b'v') {
            return (false, Access::default());
        }
        let atomic = self.p.lex.eat_word("atomic");
        (atomic, Access::default().with_volatile(self.p.lex.eat_word("volatile")))
    }

    /// The ordering if the word `atomic` promised one, and the alignment.
    #[inline]
    fn access_suffix(&mut self, atomic: bool, access: &mut Access) -> Result<()> {
        if atomic {
            self.scope_and_ordering(access)?;
        }
        if self.p.lex.window(0) == u64::from_le_bytes(*b", align ") {
            self.p.lex.advance(", align".len());
            access.align = Some(self.p.alignment()?);
        } else if self.more() {
            self.p.lex.expect_word("align")?;
            access.align = Some(self.p.alignment()?);
        } else if atomic {
            return Err(self.p.lex.expected("`, align`, which an atomic load or store needs"));
        }
        Ok(())
    }

    fn scope_and_ordering(&mut self, access: &mut Access) -> Result<()> {
        if self.p.lex.eat_word("syncscope") {
            let name = self.p.in_parentheses(|p| p.symbol())?;
            if !self.p.cx.text(name).is_empty() {
                access.scope = SyncScope::named(name);
            }
        }
        access.ordering = Some(self.ordering()?);
        Ok(())
    }

    fn ordering(&mut self) -> Result<Ordering> {
        self.p.lex.expect_keyword("an ordering", Ordering::from_keyword)
    }
}
