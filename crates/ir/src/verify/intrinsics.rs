//! Calls of intrinsics. Of those that the table doesn't have, only a few rules are known.

use super::{Check, Verifier, require};
use crate::{Attr, Call, ConstantKind, Inst, Intrinsic, Metadata, Op, Type, Value};

/// Intrinsics, by the start of their names, whose pointer argument needs `elementtype`.
#[rustfmt::skip]
const TYPED_POINTERS: &[(&str, usize)] = &[
    ("aarch64.ldxr", 0), ("aarch64.ldaxr", 0), ("aarch64.stxr", 1), ("aarch64.stlxr", 1),
    ("arm.ldrex.", 0), ("arm.ldaex.", 0), ("arm.strex.", 1), ("arm.stlex.", 1),
    ("preserve.array.access.index", 0), ("preserve.struct.access.index", 0), ("experimental.gc.statepoint", 2),
];

impl Verifier<'_> {
    pub(super) fn intrinsic_call(&self, inst: Inst, call: Call<'_>, name: &[u8]) -> Check {
        require!(
            call.direct_callee().is_some(),
            "an intrinsic must be called with the signature that it is declared with"
        );
        let immediates = call.intrinsic().map_or(0, Intrinsic::immediate_arguments);
        for (index, &arg) in call.args().iter().enumerate() {
            let is_immediate = index < 8 && immediates >> index & 1 != 0
                || call.param_attribute(index, Attr::ImmArg).is_some();
            let is_number = || {
                matches!(
                    self.cx.constant_kind(arg),
                    Some(ConstantKind::Int(_) | ConstantKind::Float(_))
                )
            };
            require!(!is_immediate || is_number(), "argument {index} must be a constant number");
        }
        match call.intrinsic() {
            Some(intrinsic) => self.known_intrinsic(inst, call, intrinsic),
            None => self.other_intrinsic(inst, call, &name[b"llvm.".len()..]),
        }
    }

    fn number(&self, value: Value) -> Option<u64> {
        self.cx.as_int(value)?.to_u64()
    }

    fn known_intrinsic(&self, inst: Inst, call: Call<'_>, intrinsic: Intrinsic) -> Check {
        use Intrinsic::*;
        let (cx, args, result) = (self.cx, call.args(), call.signature().result());
        require!(
            matches!(self.function.op(inst), Op::Call(_)) || intrinsic == DoNothing,
            "this intrinsic can't be invoked"
        );
        let shape = |ty| cx.with_scalar_type(ty, Type::I1);
        let valid = match (intrinsic, args) {
            (Assume, _) => return self.assumptions(call),
            (NoAliasScopeDecl, &[scopes]) => match cx.constant_kind(scopes) {
                Some(&ConstantKind::Metadata(Metadata::Node(list)))
                    if cx.node_data(list).operands.len() == 1 =>
                {
                    return super::attachments::scope_list(cx, list);
                }
                _ => false,
            },
            // The older form, with a size, takes any pointer.
            (LifetimeStart | LifetimeEnd, &[slot]) => {
                let is_alloca = |inst| matches!(self.function.op(inst), Op::Alloca(_));
                require!(
                    slot.as_inst().is_some_and(is_alloca)
                        || cx.constant_kind(slot) == Some(&ConstantKind::Poison),
                    "a lifetime marker takes an `alloca` or `poison`"
                );
                true
            }
            (Bswap, _) => cx.int_width(cx.scalar_type(result)).is_some_and(|width| width % 16 == 0),
            (Prefetch, &[_, write, locality, data]) => [(write, 2), (locality, 4), (data, 2)]
                .iter()
                .all(|&(arg, limit)| self.number(arg).is_some_and(|value| value < limit)),
            (IsFpClass, &[_, classes]) => {
                self.number(classes).is_some_and(|classes| classes < 1024)
            }
            (GetActiveLaneMask, _) => result == shape(result),
            (SCmp | UCmp, &[left, _]) => {
                shape(result) == shape(self.type_of(left)) && result != shape(result)
            }
            (FpToSiSat | FpToUiSat | Lrint | Llrint | Lround | Llround, &[value]) => {
                shape(result) == shape(self.type_of(value))
            }
            (PtrMask, &[_, mask]) => {
                cx.address_space(cx.scalar_type(result)).is_some()
                    && shape(result) == shape(self.type_of(mask))
            }
            (StepVector, _) => cx.int_width(cx.scalar_type(result)) >= Some(8),
            (VectorInsert, &[whole, part, index]) => {
                self.holds_at(self.type_of(whole), self.type_of(part), index)
            }
            (VectorExtract, &[whole, index]) => self.holds_at(self.type_of(whole), result, index),
            (Memcpy | Memmove | MemcpyInline | Memset | MemsetInline, _) => {
                cx.as_vector(self.type_of(args[2])).is_none()
            }
            _ if (VectorInterleave2..=VectorInterleave8).contains(&intrinsic) => {
                self.joins(result, &vec![self.type_of(args[0]); args.len()])
            }
            _ if (VectorDeinterleave2..=VectorDeinterleave8).contains(&intrinsic) => {
                let fields = cx.as_struct(result).map_or(&[][..], |fields| fields.fields());
                fields.len() == 2 + intrinsic as usize - VectorDeinterleave2 as usize
                    && self.joins(self.type_of(args[0]), fields)
            }
            _ => true,
        };
        require!(valid, "`llvm.{intrinsic}` can't take these arguments or give this result");
        Ok(())
    }

    /// Whether the vector `part` fits into `whole` at `index`.
    fn holds_at(&self, whole: Type, part: Type, index: Value) -> bool {
        let vectors = self.cx.as_vector(whole).zip(self.cx.as_vector(part));
        vectors.zip(self.number(index)).is_some_and(|((whole, part), index)| {
            let in_range = whole.scalable != part.scalable
                || index.saturating_add(part.lanes.into()) <= whole.lanes.into();
            whole.element == part.element && index % u64::from(part.lanes) == 0 && in_range
        })
    }

    /// Whether the vector `whole` has just the lanes of `parts`, which are all alike.
    fn joins(&self, whole: Type, parts: &[Type]) -> bool {
        self.cx.as_vector(whole).zip(self.cx.as_vector(parts[0])).is_some_and(|(whole, part)| {
            parts.iter().all(|&other| other == parts[0])
                && (whole.element, whole.scalable) == (part.element, part.scalable)
                && whole.lanes as usize == part.lanes as usize * parts.len()
        })
    }

    fn assumptions(&self, call: Call<'_>) -> Check {
        let is_integer = |value: &Value| self.cx.int_width(self.type_of(*value)).is_some();
        for (tag, operands) in call.bundles() {
            let valid = match (tag, operands) {
                (b"ignore", _) => true,
                (b"separate_storage", &[first, second]) => {
                    self.is_pointer(first) && self.is_pointer(second)
                }
                (b"align", [pointer, numbers @ ..]) => {
                    self.is_pointer(*pointer)
                        && matches!(numbers.len(), 1 | 2)
                        && numbers.iter().all(is_integer)
                }
                (b"dereferenceable" | b"dereferenceable_or_null", _) => {
                    matches!(operands, [pointer, size] if self.is_pointer(*pointer) && is_integer(size))
                }
                _ => Attr::from_keyword(tag).is_some_and(|kind| {
                    operands.len()
                        == usize::from(!kind.places().contains(crate::syntax::AttrPlaces::FUNCTION))
                }),
            };
            require!(valid, "`{}` with these operands is not an assumption", tag.escape_ascii());
        }
        Ok(())
    }

    fn other_intrinsic(&self, inst: Inst, call: Call<'_>, name: &[u8]) -> Check {
        let (function, cx) = (self.function, self.cx);
        for &(_, index) in
            TYPED_POINTERS.iter().filter(|(prefix, _)| name.starts_with(prefix.as_bytes()))
        {
            require!(
                call.param_attribute(index, Attr::ElementType).is_some(),
                "argument {index} needs `elementtype`"
            );
        }
        let has_deopt = || call.bundles().any(|(tag, _)| tag == b"deopt");
        if name.starts_with(b"experimental.deoptimize") {
            let returns_it = |ret| {
                function.op(ret) == Op::Ret
                    && function.operands(ret).iter().all(|&value| value == inst.into())
            };
            require!(
                has_deopt() && function.next_inst(inst).is_some_and(returns_it),
                "this needs a `deopt` bundle, and a `ret` of its result"
            );
        } else if name == b"experimental.guard" {
            require!(
                has_deopt() && matches!(function.op(inst), Op::Call(_)),
                "a guard is a `call` with a `deopt` bundle"
            );
        } else if name == b"localescape" {
            let is_slot = |arg: &Value| {
                arg.as_inst()
                    .is_some_and(|slot| matches!(function.op(slot), Op::Alloca(_) | Op::Cast(_)))
                    || cx.is_zero(*arg)
            };
            require!(
                function.block_of(inst) == function.entry() && call.args().iter().all(is_slot),
                "`llvm.localescape` takes allocas, in the entry block"
            );
        } else if name == b"call.preallocated.arg" {
            require!(call.has(Attr::Preallocated), "this call needs the attribute `preallocated`");
        } else if matches!(name, b"gcroot" | b"gcread" | b"gcwrite")
            || name.starts_with(b"experimental.gc.statepoint")
        {
            require!(
                cx.global(function.global())
                    .as_function()
                    .is_some_and(|header| header.collector.is_some()),
                "the function needs a `gc`"
            );
        } else if let Some(width) =
            [&b"memcpy"[..], b"memmove", b"memset"].iter().find_map(|stem| {
                name.strip_prefix(*stem)?.starts_with(b".element.").then(|| call.args().last())
            })
        {
            let size =
                width.and_then(|&width| self.number(width)).filter(|size| size.is_power_of_two());
            let aligned = |index| matches!(call.param_attribute(index, Attr::Align), Some(crate::Attribute::Number(_, align)) if Some(align) >= size);
            let pointers =
                (0..call.args().len()).filter(|&index| self.is_pointer(call.args()[index]));
            require!(
                size.is_some() && pointers.into_iter().all(aligned),
                "the element size is a power of two, and the pointers are aligned to it"
            );
        }
        Ok(())
    }
}
