//! What is known of a callee that a check doesn't run.

use passwright_ir::{AttachmentKind, Attr, Attribute, Global, MemoryEffects, MemoryKind, TailCall};

use super::changes::is_recursive;
use super::contract::Contract;
use super::environment::CheckState;
use super::event::{Effects, Usage};
use super::fingerprint::{Fingerprints, plain};
use super::promises::HIDDEN;
use super::unmodelled::{Facts, Holder};
use crate::ssa::env::library::is_library_name;
use crate::ssa::env::program::Program;
use crate::ssa::machine::{CallSite, Machine};
use crate::ssa::rule::Rule;
use crate::ssa::value::Role;

/// What the attributes of one call say about a callee that is made up.
pub(super) struct Opaque {
    pub contract: Contract,
    pub effects: Effects,
    /// What it may do with each argument that is a pointer.
    pub usages: Vec<Usage>,
    /// The arguments whose product is the size of the object that it returns.
    pub size: Option<(usize, Option<usize>)>,
    /// The argument whose object it frees.
    pub freed: Option<usize>,
    pub is_convergent: bool,
    pub is_tail: bool,
    pub has_body: bool,
    /// Whether the two versions call it a different number of times.
    pub is_recounted: bool,
    /// Why a difference after such a call proves nothing.
    pub doubt: Option<&'static str>,
}

impl<'a> Machine<'a, CheckState<'a>> {
    pub(super) fn opaque(&mut self, site: CallSite<'a>) -> Opaque {
        let (cx, CallSite { caller, inst, call, callee, attributes }) = (self.image.cx, site);
        let find = |sets: [_; 2], kind| sets.into_iter().find_map(|set| cx.attribute(set, kind));
        let of_call = |kind| find(attributes.sets(|list| list.function), kind);
        let name = callee.map(|callee| cx.display_global(callee)).unwrap_or_default();
        let is_library = callee.is_some_and(|callee| !cx.global(callee).linkage.is_local())
            && is_library_name::<Program<'_>>(&name);
        let has_body = callee.is_some_and(|callee| self.image.body(callee).is_some());
        let is_trusted =
            is_library || (has_body && callee.is_some_and(|it| !cx.global(it).is_interposable()));
        let contract = self.contract_of(site, is_trusted);

        let (other, through) =
            (contract.memory.on(MemoryKind::Other), contract.memory.on(MemoryKind::Argument));
        let is_pointer = |ty| cx.address_space(cx.scalar_type(ty)).is_some();
        let result = caller.inst(inst).ty;
        let usages: Vec<Usage> = (contract.params.iter().zip(call.args()))
            .map(|(param, &argument)| match caller.value_type(cx, argument) {
                ty if is_pointer(ty) || cx.is_aggregate(ty) => Usage {
                    reads: through.reads() && param.reads,
                    writes: through.writes() && param.writes,
                    keeps: param.keeps,
                    returns: param.may_return
                        && ty == result
                        && !contract.allocates
                        && cx.address_space(ty).is_some(),
                },
                _ => Usage::default(),
            })
            .collect();
        let asm = call.inline_asm();
        let has_side_effect = asm.is_some_and(|asm| asm.side_effect);
        let writes_hidden =
            has_side_effect || HIDDEN.iter().any(|&kind| contract.memory.on(kind).writes());
        let effects = Effects {
            reads_all: other.reads(),
            writes_all: other.writes(),
            reads_hidden: has_side_effect
                || HIDDEN.iter().any(|&kind| contract.memory.on(kind).reads()),
            writes_hidden,
            writes_any: other.writes() || writes_hidden || usages.iter().any(|usage| usage.writes),
            frees: !contract.frees_nothing,
            may_not_return: !contract.will_return && asm.is_none() && !name.starts_with("llvm."),
            never_returns: contract.never_returns,
            may_throw: !contract.never_throws && asm.is_none_or(|asm| asm.unwind),
            is_speculatable: contract.is_speculatable || name.starts_with("llvm."),
            facts: Some(self.facts_of(site, is_trusted)),
            ..Effects::default()
        };

        let is_kind = |kind: &[u8]| matches!(of_call(Attr::AllocKind), Some(Attribute::Text(_, text)) if cx.text(text).split(|&it| it == b',').any(|it| it == kind));
        let is_delete = of_call(Attr::Builtin).is_some()
            && (name.starts_with("_Zdl") || name.starts_with("_Zda"));
        let freed = (0..call.args().len()).find(|&index| {
            (is_delete && index == 0)
                || (is_kind(b"free") && call.param_attribute(index, Attr::AllocPtr).is_some())
        });
        let is_recounted = self.env.recounted.contains(&name);
        let is_annotated = [Attr::NoFree, Attr::Memory, Attr::NoReturn]
            .into_iter()
            .any(|it| of_call(it).is_some());
        let doubt = match callee {
            _ if !call.info().bundles.is_empty() => {
                Some("the meaning of an operand bundle is not modelled")
            }
            _ if freed.is_some() && !is_recounted => None,
            _ if is_kind(b"alloc") || is_kind(b"free") || of_call(Attr::Builtin).is_some() => {
                Some("passes know more about an allocator than its attributes say")
            }
            Some(_) if attributes.0[1].is_none() => Some("a call's types are not its callee's"),
            Some(_) if is_library && (!is_annotated || is_recounted) => {
                Some("passes know the meaning of a library function that the checker doesn't model")
            }
            _ => None,
        };
        let size = match of_call(Attr::AllocSize) {
            Some(Attribute::Pair(_, size, count)) => {
                Some((size as usize, count.map(|count| count as usize)))
            }
            _ => None,
        };
        let is_convergent = of_call(Attr::Convergent).is_some() && !has_body;
        let is_tail = matches!(call.info().tail, Some(TailCall::May | TailCall::Must));
        Opaque {
            contract,
            effects,
            usages,
            size,
            freed,
            is_convergent,
            is_tail,
            has_body,
            is_recounted,
            doubt,
        }
    }

    /// What a call and its callee promise. If the callee `is_trusted`, the original's also keeps what
    /// it promises in the other version: that is checked with its body, or known of the C library.
    fn contract_of(&mut self, site: CallSite<'a>, is_trusted: bool) -> Contract {
        let (cx, count) = (self.image.cx, site.call.args().len());
        let mut contract = Contract::of(cx, &site.call.info().attributes, count);
        if let Some(own) = site.attributes.0[1] {
            contract.add(&Contract::of(cx, own, count));
        }
        contract.result.add_metadata(cx, site.caller.inst(site.inst).attachments);
        // The machine enforces this side's own rules for arguments.
        contract.params.iter_mut().for_each(|param| param.rule = Rule::default());
        let twin = site.callee.filter(|_| {
            is_trusted && self.role() == Role::Original && site.attributes.0[1].is_some()
        });
        if let Some((callee, twin)) =
            twin.and_then(|callee| Some((callee, self.same_signature(callee)?)))
        {
            let other = self.env.other.cx;
            let mut promised = Contract::of(other, other.function_attributes(twin), count);
            // An internal function may rely on its callers, so they must keep its new rules themselves.
            if cx.global(callee).linkage.is_local() {
                promised.params.iter_mut().for_each(|param| param.rule = Rule::default());
            }
            // A function can't be the reason why it returns.
            promised.will_return &=
                self.image.body(callee).is_none_or(|body| !is_recursive(cx, body));
            contract.add(&promised);
        }
        if !site.call.info().bundles.is_empty() {
            contract.memory = site.call.memory_effects();
        }
        contract
    }

    /// The other side's function for `callee`, if it takes and gives the same.
    fn same_signature(&mut self, callee: Global) -> Option<Global> {
        let (side, twin) = (self.image.index, self.twin(callee)?);
        let (cx, other, prints) = (self.image.cx, self.env.other.cx, &mut self.env.fingerprints);
        let is_same = prints[side].ty(cx.global(callee).value_type)
            == prints[1 - side].ty(other.global(twin).value_type);
        (is_same && other.global(twin).as_function().is_some()).then_some(twin)
    }

    /// Adds to the world what else is said of a call, and gives its index there.
    fn facts_of(&mut self, site: CallSite<'a>, is_trusted: bool) -> usize {
        let has_body = site.callee.is_some_and(|callee| self.image.body(callee).is_some());
        let prints = &mut self.env.fingerprints[self.image.index];
        self.env.world.facts.push(call_facts(prints, site, is_trusted, has_body));
        self.env.world.facts.len() - 1
    }
}

/// What is said of a call, beside its [`Contract`].
pub(super) fn call_facts(
    prints: &mut Fingerprints<'_>,
    CallSite { caller, inst, call, callee, attributes }: CallSite<'_>,
    is_trusted: bool,
    has_body: bool,
) -> Facts {
    let (cx, count, mut facts) = (prints.cx, call.args().len(), Facts::default());
    facts.add_attributes(prints, (&call.info().attributes, count), Holder::Call);
    if is_trusted {
        // A call may repeat what its callee says.
        facts.forget_attributes(|kind| callee.is_some_and(|callee| cx.function_has(callee, kind)));
    }
    if let Some(own) = attributes.0[1] {
        facts.add_attributes(
            prints,
            (own, count),
            if is_trusted { Holder::TrustedCallee } else { Holder::Call },
        );
    }
    facts.forget_attributes(|kind| match kind {
        Attr::MustProgress => call.has(Attr::WillReturn),
        Attr::NoSync => call.memory_effects() == MemoryEffects::NONE && !call.has(Attr::Convergent),
        _ => false,
    });
    // The machine checks that a call to a body has the body's convention.
    if !has_body {
        facts.add_convention(call.info().convention);
    }
    if call.info().tail == Some(TailCall::Must) {
        facts.add_restriction("`musttail`", 0);
    }
    for (tag, operands) in call.bundles() {
        facts.add_exact(
            format!("the bundle {:?}", String::from_utf8_lossy(tag)),
            plain(operands.len()),
        );
    }
    for kind in [AttachmentKind::TBAA, AttachmentKind::ALIAS_SCOPE, AttachmentKind::NOALIAS] {
        if caller.attachment(cx, inst, kind).is_some() {
            facts.add_promise(format!("`!{}`", String::from_utf8_lossy(cx.text(kind.0))), 0);
        }
    }
    facts
}
