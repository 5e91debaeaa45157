//! Calls: their arguments, bundles and tail-call guarantees.

use super::attributes::attribute_list;
use super::{Check, Fault, Verifier, require};
use crate::{
    Attr, AttributeList, Call, CallingConvention, CastOp, Inst, Op, TailCall, Type, Value,
    ValueKind,
};

/// The attributes that change how an argument is passed.
#[rustfmt::skip]
const ABI_ATTRIBUTES: [Attr; 10] = [
    Attr::StructRet, Attr::ByVal, Attr::SwiftSelf, Attr::SwiftAsync, Attr::AlignStack,
    Attr::InAlloca, Attr::InReg, Attr::SwiftError, Attr::Preallocated, Attr::ByRef,
];

impl Verifier<'_> {
    /// Checks a call, and gives the type that its result must have.
    #[inline(never)]
    pub(super) fn call(&self, inst: Inst) -> Result<Type, Fault> {
        let (function, cx) = (self.function, self.cx);
        let call = function.call(cx, inst).ok_or("a call needs a callee")?;
        let (info, signature, args) = (call.info(), call.signature(), call.args());
        require!(self.is_pointer(call.callee()), "the callee must be a pointer");
        let params = signature.params();
        require!(
            args.len() == params.len() || signature.is_variadic() && args.len() > params.len(),
            "the call has {} arguments for {} parameters",
            args.len(),
            params.len()
        );
        for (index, (&arg, &ty)) in args.iter().zip(params).enumerate() {
            require!(
                ty == Type::METADATA || self.type_of(arg) == ty,
                "argument {index} must have the type `{}`",
                cx.display_type(ty)
            );
        }
        // Many calls share a site, and the types of their arguments if the signature gives them all.
        let is_fixed = args.len() == params.len() && !params.contains(&Type::METADATA);
        let site = function.op(inst).call_site().filter(|_| is_fixed);
        let checked = site.map(|site| &cx.call_sites.get(site.0).1);
        if checked.is_none_or(|checked| checked.get().is_none()) {
            attribute_list(
                cx,
                &info.attributes,
                signature,
                args.iter().map(|&arg| self.type_of(arg)),
            )?;
            checked.map(|checked| checked.set(()));
        }
        require!(
            is_callable(info.convention),
            "a function with this calling convention can't be called"
        );

        let callee = cx.as_global(call.callee());
        require!(callee.is_none_or(|callee| !cx.is_removed(callee)), "the callee was removed");
        let name = callee.map_or(&[][..], |callee| cx.global_name(callee));
        if name.starts_with(b"llvm.") {
            self.intrinsic_call(inst, call, name)?;
        } else {
            self.ordinary_call(call)?;
        }
        self.special_arguments(call)?;
        self.bundles(call)?;
        if info.tail == Some(TailCall::Must) {
            self.must_tail(inst, call)?;
        }
        let successors =
            function.operands(inst).iter().filter(|operand| operand.as_block().is_some()).count();
        match (function.op(inst), function.operands(inst)) {
            (Op::Invoke(_), [.., _, unwind]) if successors == 2 => self.unwinds_to_pad(*unwind)?,
            (Op::CallBr(_), _) if successors > 0 => {
                require!(
                    call.inline_asm().is_some() || name.starts_with(b"llvm."),
                    "`callbr` calls inline assembly"
                );
            }
            (op, _) => require!(!op.is_terminator(), "the call has the wrong number of successors"),
        }
        if let Some(asm) = call.inline_asm() {
            self.inline_asm(
                call,
                asm,
                matches!(function.op(inst), Op::CallBr(_)).then(|| successors - 1),
            )?;
        }
        Ok(signature.result())
    }

    fn ordinary_call(&self, call: Call<'_>) -> Check {
        let (cx, signature, attributes) = (self.cx, call.signature(), &call.info().attributes);
        let is_magic = |ty: &Type| matches!(*ty, Type::METADATA | Type::TOKEN);
        require!(
            !signature.params().iter().any(is_magic),
            "only an intrinsic takes metadata or a token"
        );
        require!(
            !matches!(signature.result(), Type::TOKEN | Type::X86_AMX),
            "only an intrinsic returns a token or `x86_amx`"
        );
        for &set in attributes.params() {
            require!(
                !cx.has_attribute(set, Attr::ImmArg),
                "only an intrinsic has `immarg` arguments"
            );
            require!(
                !cx.has_attribute(set, Attr::ElementType) || call.inline_asm().is_some(),
                "only intrinsics and inline assembly take `elementtype`"
            );
        }
        require!(
            !cx.has_attribute(attributes.function, Attr::Speculatable)
                || call
                    .direct_callee()
                    .is_some_and(|callee| cx.function_has(callee, Attr::Speculatable)),
            "a call is only `speculatable` if its callee is"
        );
        require!(
            !cx.has_attribute(attributes.function, Attr::Preallocated),
            "only `llvm.call.preallocated.arg` is `preallocated`"
        );
        Ok(())
    }

    /// Arguments that must be a particular kind of stack slot.
    fn special_arguments(&self, call: Call<'_>) -> Check {
        let has_bundle = || call.bundles().any(|(tag, _)| tag == b"preallocated");
        for (index, (&set, &arg)) in
            call.info().attributes.params().iter().zip(call.args()).enumerate()
        {
            let kinds = self.cx.attribute_kinds(set);
            let has = |kind| kinds >> kind as u32 & 1 != 0;
            require!(
                !has(Attr::SwiftError) || self.is_swift_error(arg),
                "a `swifterror` argument comes from such an alloca or parameter"
            );
            let is_plain_slot = || matches!(arg.as_inst().map(|inst| self.function.op(inst)), Some(Op::Alloca(alloca)) if !alloca.in_alloca);
            require!(
                !(has(Attr::InAlloca) && is_plain_slot()),
                "an `inalloca` argument comes from such an alloca"
            );
            require!(
                !has(Attr::StructRet) || index < call.signature().params().len(),
                "a variadic argument can't be `sret`"
            );
            require!(
                !has(Attr::Preallocated)
                    || has_bundle() != (call.info().tail == Some(TailCall::Must)),
                "a `preallocated` argument needs either its bundle or `musttail`"
            );
        }
        Ok(())
    }

    fn is_swift_error(&self, value: Value) -> bool {
        match value.kind() {
            ValueKind::Inst(inst) => {
                matches!(self.function.op(inst), Op::Alloca(alloca) if alloca.swift_error)
            }
            ValueKind::Param(param) => {
                let set =
                    self.cx.function_attributes(self.function.global()).param(param.0 as usize);
                self.cx.has_attribute(set, Attr::SwiftError)
            }
            _ => false,
        }
    }

    /// A `swifterror` slot becomes a register, so its address can't be used.
    pub(super) fn swift_error_uses(&self, slot: Value) -> Check {
        for at in self.function.uses(slot) {
            let allowed = match self.function.call(self.cx, at.user) {
                Some(call) => {
                    at.index > 0 && call.param_attribute(at.index - 1, Attr::SwiftError).is_some()
                }
                None => matches!(
                    (self.function.op(at.user), at.index),
                    (Op::Load(_), _) | (Op::Store(_), 1)
                ),
            };
            require!(
                allowed,
                "a `swifterror` value can only be loaded from, stored to, or passed as one"
            );
        }
        Ok(())
    }

    fn bundles(&self, call: Call<'_>) -> Check {
        let mut seen = Vec::new();
        for (tag, operands) in call.bundles() {
            let is_number =
                |value: Value, ty| self.cx.as_int(value).is_some() && self.type_of(value) == ty;
            let is_indirect = self.cx.as_global(call.callee()).is_none();
            let valid = match (tag, operands) {
                (b"deopt" | b"gc-transition" | b"gc-live", _) | (b"cfguardtarget", [_]) => true,
                (b"funclet", &[pad]) => pad.as_inst().is_some_and(|pad| {
                    matches!(self.function.op(pad), Op::CatchPad | Op::CleanupPad)
                }),
                (b"ptrauth", &[key, discriminator]) => {
                    is_indirect
                        && is_number(key, Type::I32)
                        && self.type_of(discriminator) == Type::I64
                }
                (b"kcfi", &[id]) => is_number(id, Type::I32),
                (b"preallocated", &[token]) => {
                    self.called_name(token) == b"llvm.call.preallocated.setup"
                }
                (b"clang.arc.attachedcall", _) => {
                    let result = call.signature().result();
                    operands.len() < 2
                        && (self.cx.address_space(result).is_some()
                            || result == Type::VOID && call.has(Attr::NoReturn))
                }
                (b"cfguardtarget" | b"funclet" | b"ptrauth" | b"kcfi" | b"preallocated", _) => {
                    false
                }
                _ => continue,
            };
            require!(valid, "the bundle `{}` has the wrong operands", tag.escape_ascii());
            require!(
                !seen.contains(&tag),
                "a call has at most one `{}` bundle",
                tag.escape_ascii()
            );
            seen.push(tag);
        }
        Ok(())
    }

    /// The name of the function whose call gave `value`, or nothing.
    pub(super) fn called_name(&self, value: Value) -> &[u8] {
        let callee =
            value.as_inst().and_then(|inst| self.function.call(self.cx, inst)?.direct_callee());
        callee.map_or(&[], |callee| self.cx.global_name(callee))
    }

    fn must_tail(&self, inst: Inst, call: Call<'_>) -> Check {
        let (function, cx) = (self.function, self.cx);
        let (mut result, mut next) = (Value::from(inst), function.next_inst(inst));
        if let Some(cast) = next.filter(|&next| {
            function.op(next) == Op::Cast(CastOp::Bitcast) && function.operands(next) == [result]
        }) {
            (result, next) = (cast.into(), function.next_inst(cast));
        }
        let returns_it = |ret| {
            function.op(ret) == Op::Ret
                && function
                    .operands(ret)
                    .iter()
                    .all(|&value| value == result || cx.is_undef_or_poison(value))
        };
        require!(
            next.is_some_and(returns_it),
            "a `musttail` call must be followed by a `ret` of its result"
        );

        let caller =
            cx.global(function.global()).as_function().ok_or("the caller is no function")?;
        let (own, called) = (cx.signature(function.global()), call.signature());
        require!(call.inline_asm().is_none(), "inline assembly can't be `musttail`");
        require!(
            caller.convention == call.info().convention
                && own.result() == called.result()
                && own.is_variadic() == called.is_variadic(),
            "a `musttail` call needs the caller's convention and result type"
        );
        let abi = |list: &AttributeList, index| {
            ABI_ATTRIBUTES.map(|kind| cx.attribute(list.param(index), kind))
        };
        let lists = [&caller.attributes, &call.info().attributes];
        if matches!(caller.convention.keyword(), Some("tailcc" | "swifttailcc")) {
            let is_plain = |list: &&AttributeList| {
                (0..list.params().len())
                    .all(|index| abi(list, index)[5..].iter().all(Option::is_none))
            };
            require!(
                lists.iter().all(is_plain) && !own.is_variadic(),
                "this convention can't make a tail call with these parameters"
            );
        } else {
            require!(
                own.params() == called.params()
                    || self.called_name(inst.into()).starts_with(b"llvm."),
                "a `musttail` call needs the caller's parameter types"
            );
            require!(
                (0..own.params().len()).all(|index| abi(lists[0], index) == abi(lists[1], index)),
                "a `musttail` call passes arguments as its caller got them"
            );
        }
        Ok(())
    }
}

/// Kernels and shaders are only started from outside.
fn is_callable(convention: CallingConvention) -> bool {
    convention == CallingConvention::C
        || convention.keyword().is_none_or(|name| {
            name != "spir_kernel" && (!name.starts_with("amdgpu_") || name == "amdgpu_gfx")
        })
}
