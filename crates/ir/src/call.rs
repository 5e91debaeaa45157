//! Calls: what they say beside their operands, and a view that puts the pieces together.

use passwright_core::keywords;

use crate::intrinsic::Behaviour;
use crate::{
    Attr, Attribute, AttributeList, AttributeSet, CallSite, CallingConvention, Captures,
    ConstantKind, Context, Function, Global, InlineAsm, Inst, Intrinsic, MemoryEffects, MemoryUse,
    Signature, Symbol, Type, Value,
};

keywords! {
    /// Whether a call may, must or must not reuse its caller's frame.
    #[non_exhaustive]
    pub enum TailCall {
        May = "tail",
        Must = "musttail",
        Never = "notail",
    }
}

/// What a `call`, `invoke` or `callbr` says beside its operands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct CallInfo {
    /// The type that the callee is called with.
    pub signature: Type,
    /// The calling convention.
    pub convention: CallingConvention,
    /// The tail-call marker.
    pub tail: Option<TailCall>,
    /// The attributes of the call itself.
    pub attributes: AttributeList,
    /// The tag of each operand bundle, and how many operands it has.
    pub bundles: Box<[(Symbol, u32)]>,
}

impl CallInfo {
    /// A plain C call.
    pub fn new(signature: Type) -> Self {
        let (convention, attributes) = (CallingConvention::C, AttributeList::default());
        Self { signature, convention, tail: None, attributes, bundles: Box::default() }
    }
}

/// A `call`, `invoke` or `callbr`, with what is known of its callee.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    cx: &'a Context,
    info: &'a CallInfo,
    /// The operands, less the successors.
    operands: &'a [Value],
    direct: Option<Global>,
}

impl Function {
    /// `inst` as a call, if it is a `call`, `invoke` or `callbr`.
    #[inline(always)]
    pub fn call<'a>(&'a self, cx: &'a Context, inst: Inst) -> Option<Call<'a>> {
        self.call_with(cx, inst, self.op(inst).call_site()?)
    }

    fn call_with<'a>(&'a self, cx: &'a Context, inst: Inst, site: CallSite) -> Option<Call<'a>> {
        let info = cx.call_info(site);
        let mut operands = self.operands(inst);
        if self.op(inst).is_terminator() {
            let successors = operands.iter().rev().take_while(|value| value.as_block().is_some());
            operands = &operands[..operands.len() - successors.count()];
        }
        let direct = cx.as_global(*operands.first()?).filter(|&callee| {
            let callee = cx.global(callee);
            callee.as_function().is_some() && callee.value_type == info.signature
        });
        Some(Call { cx, info, operands, direct })
    }

    /// The intrinsic that `inst` calls, if it is one whose meaning we know.
    #[inline]
    pub fn intrinsic(&self, cx: &Context, inst: Inst) -> Option<Intrinsic> {
        self.call(cx, inst)?.intrinsic()
    }
}

impl<'a> Call<'a> {
    /// What the call says beside its operands.
    pub fn info(&self) -> &'a CallInfo {
        self.info
    }

    /// The signature that the callee is called with.
    pub fn signature(&self) -> &'a Signature {
        self.cx.as_signature(self.info.signature).expect("a call has a function type")
    }

    /// The address that is called.
    pub fn callee(&self) -> Value {
        self.operands[0]
    }

    /// The callee, if it is a function with the signature of the call.
    pub fn direct_callee(&self) -> Option<Global> {
        self.direct
    }

    /// The callee, if it is an intrinsic whose meaning we know.
    #[inline]
    pub fn intrinsic(&self) -> Option<Intrinsic> {
        self.cx.intrinsic(self.direct?)
    }

    /// The callee, if it is inline assembly.
    pub fn inline_asm(&self) -> Option<&'a InlineAsm> {
        if let ConstantKind::InlineAsm(asm) = self.cx.constant_kind(self.callee())? {
            Some(asm)
        } else {
            None
        }
    }

    /// The arguments. Argument `i` is operand `i + 1`.
    #[inline]
    pub fn args(&self) -> &'a [Value] {
        let bundled: usize = self.info.bundles.iter().map(|&(_, count)| count as usize).sum();
        &self.operands[1..self.operands.len().saturating_sub(bundled).max(1)]
    }

    /// The tag and the operands of each bundle.
    pub fn bundles(&self) -> impl Iterator<Item = (&'a [u8], &'a [Value])> + use<'a> {
        let (cx, mut rest) = (self.cx, &self.operands[1 + self.args().len()..]);
        let bundles = self.info.bundles.iter();
        bundles.map(move |&(tag, count)| {
            (cx.text(tag), rest.split_off(..count as usize).unwrap_or_default())
        })
    }

    /// An attribute of the call, or else of its callee, in the set that `pick` chooses.
    #[inline]
    fn find(&self, kind: Attr, pick: impl Fn(&AttributeList) -> AttributeSet) -> Option<Attribute> {
        let of = |list| self.cx.attribute(pick(list), kind);
        of(&self.info.attributes).or_else(|| of(self.cx.function_attributes(self.direct?)))
    }

    /// Whether the call or its callee has the function attribute `kind`.
    #[inline]
    pub fn has(&self, kind: Attr) -> bool {
        self.cx.has_attribute(self.info.attributes.function, kind)
            || self.direct.is_some_and(|callee| self.cx.function_has(callee, kind))
    }

    /// An attribute of argument `index`, from the call or else from its callee.
    #[inline]
    pub fn param_attribute(&self, index: usize, kind: Attr) -> Option<Attribute> {
        self.find(kind, |list| list.param(index))
    }

    /// An attribute of the result, from the call or else from its callee.
    pub fn result_attribute(&self, kind: Attr) -> Option<Attribute> {
        self.find(kind, |list| list.result)
    }

    /// What the callee may keep of the pointer argument `index`, by its attributes.
    pub fn captures(&self, index: usize) -> Captures {
        match self.param_attribute(index, Attr::Captures) {
            Some(Attribute::Captures(captures)) => captures,
            _ => Captures::ALL,
        }
    }

    /// What the call may do to memory. Copying a `byval` argument is not counted.
    pub fn memory_effects(&self) -> MemoryEffects {
        let stated = |list: &AttributeList| match self.cx.attribute(list.function, Attr::Memory) {
            Some(Attribute::Memory(effects)) => effects,
            _ => MemoryEffects::ANY,
        };
        let Some(callee) = self.direct else { return stated(&self.info.attributes) };
        let known = self.intrinsic().map_or(MemoryEffects::ANY, Intrinsic::memory_effects);
        let of_callee = stated(self.cx.function_attributes(callee)) & known;
        stated(&self.info.attributes) & (of_callee | self.bundle_effects())
    }

    /// Bundles add effects that the callee's own attributes know nothing of.
    fn bundle_effects(&self) -> MemoryEffects {
        if self.intrinsic() == Some(Intrinsic::Assume) {
            return MemoryEffects::NONE;
        }
        self.bundles().fold(MemoryEffects::NONE, |effects, (tag, _)| match tag {
            b"ptrauth" | b"kcfi" | b"convergencectrl" => effects,
            b"deopt" | b"funclet" => effects | MemoryEffects::everywhere(MemoryUse::Read),
            _ => MemoryEffects::ANY,
        })
    }

    /// Whether the call accesses memory as a volatile load or store does.
    pub fn is_volatile(&self) -> bool {
        use Intrinsic::{Memcpy, MemcpyInline, Memmove, Memset, MemsetInline};
        matches!(self.intrinsic(), Some(Memcpy | MemcpyInline | Memmove | Memset | MemsetInline))
            && self.args().get(3) != Some(&crate::Constant::FALSE.into())
    }

    /// Whether the callee may throw an exception.
    pub fn may_unwind(&self) -> bool {
        self.intrinsic().is_none() && !self.has(Attr::NoUnwind)
    }

    /// Whether the callee always returns or throws.
    pub fn will_return(&self) -> bool {
        match self.intrinsic() {
            Some(intrinsic) => intrinsic.behaviour() != Behaviour::Traps && !self.is_volatile(),
            None => self.has(Attr::WillReturn),
        }
    }

    /// Whether the call may run where it didn't before.
    pub(crate) fn is_speculatable(&self) -> bool {
        let pure = match self.intrinsic() {
            Some(intrinsic) => intrinsic.behaviour() == Behaviour::Pure,
            None => {
                self.direct.is_some_and(|callee| self.cx.function_has(callee, Attr::Speculatable))
            }
        };
        // These attributes turn a value that the guard kept out into undefined behaviour.
        let traps = |set: &AttributeSet| {
            let kinds = [Attr::NoUndef, Attr::Dereferenceable, Attr::DereferenceableOrNull];
            kinds.iter().any(|&kind| self.cx.has_attribute(*set, kind))
        };
        let list_traps =
            |list: &AttributeList| traps(&list.result) || list.params().iter().any(traps);
        pure && self.info.bundles.is_empty()
            && self.info.tail != Some(TailCall::Must)
            && !self.has(Attr::Convergent)
            && !self.has(Attr::NoReturn)
            && !list_traps(&self.info.attributes)
            && !self.direct.is_some_and(|callee| list_traps(self.cx.function_attributes(callee)))
    }
}
