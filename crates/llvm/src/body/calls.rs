//! `call`, `invoke` and `callbr`.

use passwright_core::Flags;
use passwright_ir::syntax::AttrPlaces;
use passwright_ir::{
    AttributeList, Block, CallInfo, ConstantKind, InlineAsm, InstData, Metadata, Op, RecordKind,
    Symbol, TailCall, Type,
};

use super::instructions::flagged;
use super::{BodyParser, PLACEHOLDER};
use crate::lexer::{Name, Result, error_at};
use crate::types::TypeList;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum CallKind {
    Call(Option<TailCall>),
    Invoke,
    CallBr,
}

impl BodyParser<'_, '_> {
    /// A call, or nothing if it became a debug record in `block`.
    pub(super) fn call(&mut self, kind: CallKind, block: Block) -> Result<Option<InstData>> {
        let cx = self.p.cx;
        let mut info = CallInfo::new(Type::VOID);
        let mut flags = Flags::empty();
        if let CallKind::Call(tail) = kind {
            info.tail = tail;
            flags = self.p.flags(Op::Select);
        }
        info.convention = self.p.convention()?;
        info.attributes.result = self.p.value_attributes(AttrPlaces::RESULT)?;
        let pointer =
            cx.pointer_type(self.p.address_space()?.unwrap_or(cx.data_layout().program_space()));
        let (type_at, written) = (self.p.lex.at, self.p.any_type()?);

        let callee_at = self.p.lex.at;
        let mut undeclared = None;
        if self.p.lex.rest().starts_with(b"@llvm.") {
            let mut after = self.p.lex;
            let name = after.name()?;
            if let Name::Text(text) = &name {
                if let (Some(record), CallKind::Call(_)) = (RecordKind::of_intrinsic(text), kind) {
                    self.p.lex = after;
                    return self.debug_intrinsic(record, text, block).map(|()| None);
                }
                // An intrinsic needs no declaration.
                if self.p.find_global(&name).is_none() {
                    self.p.lex = after;
                    undeclared = Some(text.clone());
                }
            }
        }
        if undeclared.is_some() {
            self.locals.operands.push(PLACEHOLDER.into());
        } else if self.p.lex.eat_word("asm") {
            self.inline_asm()?;
        } else {
            self.operand(pointer)?;
        }

        let args = self.arguments(&mut info)?;
        let result = match cx.as_signature(written) {
            Some(signature) => {
                let wraps = |(&written, &wanted): (&Type, &Type)| {
                    (written == Type::METADATA) != (wanted == Type::METADATA)
                };
                if args
                    .iter()
                    .zip(signature.params().iter().chain(std::iter::repeat(&Type::VOID)))
                    .any(wraps)
                {
                    return Err(error_at(
                        callee_at,
                        "the arguments don't have the types of the parameters",
                    ));
                }
                info.signature = written;
                signature.result()
            }
            None => {
                self.p.check_result_type(written, type_at)?;
                info.signature = cx.function_type(written, &args);
                written
            }
        };
        if let Some(name) = undeclared {
            let callee = cx.declare_intrinsic(name, info.signature, AttributeList::default());
            self.locals.operands[0] = cx.global_address(callee).into();
        }
        let attributes_at = self.p.lex.at;
        let (attributes, None) = self.p.function_attributes()? else {
            return Err(error_at(attributes_at, "a call can't have an alignment"));
        };
        info.attributes.function = attributes;
        if self.p.lex.peek() == b'[' {
            info.bundles = self.bundles()?.into();
        }
        let op = self.successors(kind)?(cx.call_site(info));
        Ok(Some(flagged(op, result, flags)))
    }

    /// The arguments, and their types as written.
    fn arguments(&mut self, info: &mut CallInfo) -> Result<TypeList> {
        let mut types = TypeList::new();
        self.list(b'(', b')', |body| {
            // The printer puts this back where it belongs.
            if info.tail == Some(TailCall::Must) && body.p.lex.eat_word("...") {
                return Ok(());
            }
            let (start, ty) = (body.p.lex.at, body.p.ty()?);
            types.push(ty);
            match ty {
                Type::METADATA => body.metadata_argument(),
                Type::LABEL => Err(error_at(start, "a block can't be an argument")),
                _ => {
                    info.attributes
                        .set_param(types.len() - 1, body.p.value_attributes(AttrPlaces::PARAM)?);
                    body.operand(ty)
                }
            }
        })?;
        Ok(types)
    }

    /// What follows `metadata`. A value of the function becomes an operand as it is.
    fn metadata_argument(&mut self) -> Result<()> {
        let metadata = if self.p.lex.peek() == b'!' {
            self.p.metadata()?
        } else {
            let (start, ty) = (self.p.lex.at, self.p.ty()?);
            match (ty, self.p.lex.peek()) {
                (Type::METADATA | Type::LABEL, _) => {
                    return Err(error_at(start, "metadata can't hold a value of this type"));
                }
                (_, b'%') => return self.operand(ty),
                _ => Metadata::Constant(self.p.constant(ty)?),
            }
        };
        self.push_metadata(metadata);
        Ok(())
    }

    pub(super) fn push_metadata(&mut self, metadata: Metadata) {
        self.locals
            .operands
            .push(self.p.cx.constant(Type::METADATA, ConstantKind::Metadata(metadata)).into());
    }

    fn inline_asm(&mut self) -> Result<()> {
        let p = &mut *self.p;
        let keywords =
            ["sideeffect", "alignstack", "inteldialect", "unwind"].map(|word| p.lex.eat_word(word));
        let template = p.symbol()?;
        p.lex.expect(b',')?;
        let mut asm = InlineAsm::new(template, p.symbol()?);
        [asm.side_effect, asm.align_stack, asm.intel_dialect, asm.unwind] = keywords;
        self.locals
            .operands
            .push(p.cx.constant(Type::PTR, ConstantKind::InlineAsm(Box::new(asm))).into());
        Ok(())
    }

    fn bundles(&mut self) -> Result<Vec<(Symbol, u32)>> {
        let (start, mut bundles) = (self.p.lex.at, Vec::new());
        self.list(b'[', b']', |body| {
            let (tag, before) = (body.p.symbol()?, body.locals.operands.len());
            body.list(b'(', b')', |body| match (body.p.lex.at, body.p.ty()?) {
                (_, Type::METADATA) => {
                    body.p.metadata().map(|metadata| body.push_metadata(metadata))
                }
                (start, Type::LABEL) => Err(error_at(start, "a block can't be in a bundle")),
                (_, ty) => body.operand(ty),
            })?;
            bundles.push((tag, (body.locals.operands.len() - before) as u32));
            Ok(())
        })?;
        if bundles.is_empty() {
            Err(error_at(start, "a list of bundles can't be empty"))
        } else {
            Ok(bundles)
        }
    }

    fn successors(&mut self, kind: CallKind) -> Result<fn(passwright_ir::CallSite) -> Op> {
        if let CallKind::Call(_) = kind {
            return Ok(Op::Call);
        }
        self.p.lex.expect_word("to")?;
        self.target()?;
        if kind == CallKind::CallBr {
            self.list(b'[', b']', Self::target)?;
            return Ok(Op::CallBr);
        }
        self.p.lex.expect_word("unwind")?;
        self.target()?;
        Ok(Op::Invoke)
    }
}
