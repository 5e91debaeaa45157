//! `call`, `invoke` and `callbr`, and the operand bundles that come before them.

use passwright_ir::{
    CallInfo, CallSite, CallingConvention, ConstantKind, InstData, Metadata, Op, RecordKind,
    TailCall, Type, Value,
};

use super::{Builder, Operand};
use crate::bitstream::Fields;
use crate::fault::{Result, fault, require};
use crate::format::codes::{call, inst};
use crate::format::enums::decode_flags;
use crate::read::metadata::Local;
use crate::read::module::look_up;

impl Builder<'_, '_, '_> {
    /// A call, or nothing if it becomes a debug record.
    pub(super) fn call(&mut self, code: u64, fields: &mut Fields<'_>) -> Result<Option<InstData>> {
        let (cx, attributes, mut bits) = (self.cx, fields.next()?, fields.next()?);
        let (mut flags, mut targets) = (0, [&[][..]; 2]);
        match code {
            inst::CALL if bits & call::HAS_FLAGS != 0 => {
                (flags, bits) = (fields.next()?, bits ^ call::HAS_FLAGS)
            }
            inst::CALL => {}
            inst::INVOKE => {
                require!(
                    bits & !call::CONVENTION == call::INVOKE_HAS_TYPE,
                    "the flags {bits:#x} of `invoke` are unknown"
                );
                (targets[0], bits) =
                    (fields.take(2)?, (bits & call::CONVENTION) << 1 | call::HAS_TYPE);
            }
            _ => {
                require!(
                    bits & !(call::CONVENTION << 1) == call::HAS_TYPE,
                    "the flags {bits:#x} of `callbr` are unknown"
                );
                let (fallthrough, count) = (fields.take(1)?, fields.next()?);
                targets = [fallthrough, fields.take(count)?];
            }
        }
        let type_id = fields.next()?;
        let ty = self.tables.types.get(type_id)?;
        let signature = cx.as_signature(ty).ok_or_else(|| fault("a call needs a function type"))?;
        let (callee, _) = self.typed(fields)?;
        if let (Some(&Type::METADATA), Operand::Known(callee), inst::CALL) =
            (signature.params().first(), callee, code)
            && let Some(name) = cx.as_global(callee).map(|global| cx.global_name(global))
            && let Some(kind) = RecordKind::of_intrinsic(name)
        {
            return self.debug_intrinsic(kind, name, fields).map(|()| None);
        }

        self.push(callee);
        for &param in signature.params() {
            match param {
                Type::METADATA => self.push(self.metadata_argument(fields.next()?)?),
                _ => self.operand(fields)?,
            }
        }
        while signature.is_variadic() && !fields.is_empty() {
            self.typed_operand(fields)?;
        }
        let mut site = self.call_site([attributes, bits, type_id], ty)?;
        if code == inst::CALL_BR {
            site = self.upgrade_labels(site, targets[1].len()).unwrap_or(site);
        }
        for index in 0..self.locals.bundle_operands.len() {
            self.push(self.locals.bundle_operands[index]);
        }
        self.locals.bundle_operands.clear();
        targets.into_iter().flatten().try_for_each(|&id| self.push_block(id))?;

        let op = match code {
            inst::CALL => Op::Call(site),
            inst::INVOKE => Op::Invoke(site),
            _ => Op::CallBr(site),
        };
        let mut data = InstData::new(op, signature.result());
        data.flags = decode_flags(op, flags)?;
        Ok(Some(data))
    }

    /// What the call says beside its operands, of which the callee and the arguments are in the buffer.
    #[inline]
    fn call_site(&mut self, key: [u64; 3], signature: Type) -> Result<CallSite> {
        let (arguments, is_plain) =
            (self.locals.operands.len() - 1, self.locals.bundles.is_empty());
        match self.caches.call_sites.get(&key) {
            Some(&(site, described)) if is_plain && described <= arguments => return Ok(site),
            _ => {}
        }
        let [attributes, bits, _] = key;
        let mut info = CallInfo::new(signature);
        info.attributes =
            self.tables.attributes(attributes, self.cx, signature, arguments)?.clone();
        info.convention = CallingConvention((bits >> 1 & call::CONVENTION) as u16);
        const MUST_AND_MAY: u64 = call::MUST_TAIL | call::TAIL;
        info.tail = match (bits & !(call::CONVENTION << 1)) ^ call::HAS_TYPE {
            0 => None,
            call::TAIL => Some(TailCall::May),
            call::MUST_TAIL | MUST_AND_MAY => Some(TailCall::Must),
            call::NO_TAIL => Some(TailCall::Never),
            _ => return Err(fault(format!("the flags {bits:#x} of `call` are unknown"))),
        };
        info.bundles = self.locals.bundles.drain(..).collect();
        let described = info.attributes.params().len();
        let site = self.cx.call_site(info);
        if is_plain {
            self.caches.call_sites.insert(key, (site, described));
        }
        Ok(site)
    }

    /// In LLVM 14, `asm goto` also takes the address of each of its `labels` as a last argument.
    /// This drops those from the buffer, marks their constraints with `!`, and gives the new site.
    fn upgrade_labels(&mut self, site: CallSite, labels: usize) -> Option<CallSite> {
        let (cx, operands) = (self.cx, &mut self.locals.operands);
        let ConstantKind::InlineAsm(asm) = cx.constant_kind(operands[0])? else { return None };
        let mut info = cx.call_info(site).clone();
        let (signature, constraints) = (cx.as_signature(info.signature)?, cx.text(asm.constraints));
        let kept = signature.params().len().checked_sub(labels).filter(|_| labels > 0)?;
        let is_address =
            |&it: &Value| matches!(cx.constant_kind(it), Some(ConstantKind::BlockAddress(..)));
        if constraints.contains(&b'!')
            || signature.is_variadic()
            || !operands[1 + kept..].iter().all(is_address)
        {
            return None;
        }
        let mut arguments = 0;
        let marked = constraints.split(|&byte| byte == b',').map(|constraint| {
            let has_argument =
                !matches!(constraint, [b'~' | b'=', ..]) || constraint.starts_with(b"=*");
            arguments += usize::from(has_argument);
            [if has_argument && arguments > kept { &b"!"[..] } else { b"" }, constraint].concat()
        });
        let mut asm = asm.clone();
        asm.constraints = cx.symbol(marked.collect::<Vec<_>>().join(&b','));
        operands.truncate(1 + kept);
        operands[0] = cx.constant(Type::PTR, ConstantKind::InlineAsm(asm)).into();
        info.signature = cx.function_type(signature.result(), &signature.params()[..kept]);
        (kept..kept + labels)
            .for_each(|index| info.attributes.set_param(index, Default::default()));
        Some(cx.call_site(info))
    }

    /// The id of metadata that is an argument. It is written as if it were that of a value.
    pub(super) fn metadata_id(&self, distance: u64) -> u64 {
        self.id_at(distance).into()
    }

    fn metadata_constant(&self, metadata: Metadata) -> Value {
        self.cx.constant(Type::METADATA, ConstantKind::Metadata(metadata)).into()
    }

    /// A value of the function becomes an operand as it is.
    fn metadata_argument(&self, distance: u64) -> Result<Operand> {
        Ok(match self.ids().get(self.metadata_id(distance))? {
            Local::Metadata(metadata) => Operand::Known(self.metadata_constant(metadata)),
            Local::Value(id) => match self.known(id).and_then(|(value, _)| value.as_constant()) {
                Some(constant) => {
                    Operand::Known(self.metadata_constant(Metadata::Constant(constant)))
                }
                None => self.operand_with_id(id),
            },
            Local::List(..) => return Err(fault("only a debug record takes a `DIArgList`")),
        })
    }

    pub(super) fn bundle(&mut self, fields: &mut Fields<'_>) -> Result<()> {
        let (tag, mut count) =
            (*look_up(&self.tables.bundle_tags, fields.next()?, "bundle tag")?, 0);
        while let [first, rest @ ..] = fields.0 {
            let operand = if *first == inst::METADATA_IN_BUNDLE {
                fields.0 = rest;
                Operand::Known(
                    self.metadata_constant(self.ids().metadata(self.metadata_id(fields.next()?))?),
                )
            } else {
                self.typed(fields)?.0
            };
            self.locals.bundle_operands.push(operand);
            count += 1;
        }
        self.locals.bundles.push((tag, count));
        Ok(())
    }
}
