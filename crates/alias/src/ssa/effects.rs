//! What each instruction does to memory.

use passwright_ir::{
    Attr, Attribute, Block, Call, Context, Function, Inst, Intrinsic, MemoryKind, MemoryUse, Op,
    Ordering, Value,
};

use super::{AliasAnalysis, Body, Name};
use crate::{Effect, Location, MemorySsa, ModRef, Object, ObjectKind, Offset, Size};

fn mod_ref(usage: MemoryUse) -> ModRef {
    ModRef::new(usage.reads(), usage.writes())
}

/// The memory SSA of `function`. It needs no [`AliasAnalysis`] until a clobber is looked for.
pub fn memory_ssa(function: &Function, cx: &Context) -> MemorySsa<Block, Inst> {
    MemorySsa::new(function, function.dominators(), |block| {
        function.insts(block).map(|inst| (inst, usage(function, cx, inst)))
    })
}

/// At least what all the effects of `inst` add up to.
fn usage(function: &Function, cx: &Context, inst: Inst) -> ModRef {
    if let Op::Int(_)
    | Op::ICmp(_)
    | Op::Cast(_)
    | Op::GetElementPtr(_)
    | Op::Phi
    | Op::Jump
    | Op::Branch = function.op(inst)
    {
        return ModRef::None;
    }
    let Some(call) = function.call(cx, inst) else { return mod_ref(function.memory_use(cx, inst)) };
    let stated = mod_ref(call.memory_effects().overall());
    if stated == ModRef::ModRef
        || call.has(Attr::ReturnsTwice)
        || call.result_attribute(Attr::NoAlias).is_some()
        || may_synchronise(cx, call)
    {
        return ModRef::ModRef;
    }
    let is_copied = |index| call.param_attribute(index, Attr::ByVal).is_some();
    stated | ModRef::new((0..call.args().len()).any(is_copied), false)
}

impl AliasAnalysis<'_> {
    pub(super) fn for_each_effect(&self, inst: Inst, mut each: impl FnMut(Effect<Name>)) {
        let Body { function, cx, .. } = self.body;
        if let Some(call) = function.call(cx, inst) {
            return self.call_effects(inst, call, &mut each);
        }
        let op = function.op(inst);
        if let Some(access) = function.memory_access(cx, inst) {
            let usage = ModRef::new(!matches!(op, Op::Store(_)), !matches!(op, Op::Load(_)));
            each(self.access(usage, access.address, Some(self.size_of(access.ty))));
            let on_failure =
                if let Op::CmpXchg { failure, .. } = op { Some(failure) } else { None };
            if access.access.ordering.max(on_failure) > Some(Ordering::Monotonic) {
                each(Effect::Synchronise);
            }
            return;
        }
        match op {
            Op::Fence(_) => each(Effect::Synchronise),
            Op::VaArg => {
                each(self.access(ModRef::ModRef, function.operand(inst, 0), None));
                each(Effect::Escaped(ModRef::ModRef));
            }
            _ if function.memory_use(cx, inst) != MemoryUse::None => each(anything(inst)),
            _ => {}
        }
    }

    /// Without a size, the access is anywhere in the pointer's object.
    fn access(&self, usage: ModRef, pointer: Value, size: Option<Size>) -> Effect<Name> {
        let extra = if size.is_some() { Offset::constant(0) } else { Offset::unknown() };
        Effect::Access(usage, self.resolve(pointer, extra, size.unwrap_or(Size::Unknown)))
    }

    fn call_effects(&self, inst: Inst, call: Call<'_>, each: &mut impl FnMut(Effect<Name>)) {
        let Body { function, cx, .. } = self.body;
        // These end the life of stack slots, or return after any of them has changed.
        if call.intrinsic() == Some(Intrinsic::StackRestore) || call.has(Attr::ReturnsTwice) {
            return each(anything(inst));
        }
        let effects = call.memory_effects();
        let through_arguments = mod_ref(effects.on(MemoryKind::Argument));
        let mut elsewhere =
            mod_ref(effects.on(MemoryKind::Other)) | mod_ref(effects.on(MemoryKind::Errno));
        for (index, &argument) in call.args().iter().enumerate() {
            let ty = function.value_type(cx, argument);
            if let Some(Attribute::Type(_, copied)) = call.param_attribute(index, Attr::ByVal) {
                each(self.access(ModRef::Ref, argument, Some(self.size_of(copied))));
            } else if self.body.is_pointer(argument) {
                let (usage, size) = self.argument_use(inst, call, index);
                if usage & through_arguments != ModRef::None {
                    each(self.access(usage & through_arguments, argument, size));
                }
            } else if cx.is_aggregate(ty) || cx.address_space(cx.scalar_type(ty)).is_some() {
                elsewhere = elsewhere | through_arguments;
            }
        }
        // An allocator may fill what it returns, whatever it says of memory that existed before.
        if call.result_attribute(Attr::NoAlias).is_some() && self.body.is_pointer(inst.into()) {
            each(self.access(ModRef::Mod, inst.into(), None));
        }
        if elsewhere != ModRef::None {
            each(Effect::Escaped(elsewhere));
        }
        if may_synchronise(cx, call) {
            each(Effect::Synchronise);
        }
    }

    fn argument_use(&self, inst: Inst, call: Call<'_>, index: usize) -> (ModRef, Option<Size>) {
        use Intrinsic::*;
        let Body { function, cx, .. } = self.body;
        let some_lanes = |vector: Value| match self.size_of(function.value_type(cx, vector)) {
            Size::Exactly(bytes) => Size::AtMost(bytes),
            size => size,
        };
        match call.intrinsic() {
            Some(Memcpy | MemcpyInline | Memmove | Memset | MemsetInline) => {
                let length = cx.as_int(call.args()[2]).and_then(|length| length.to_u64());
                (
                    ModRef::new(index > 0, index == 0),
                    Some(length.map_or(Size::Unknown, Size::Exactly)),
                )
            }
            Some(MaskedLoad) => (ModRef::Ref, Some(some_lanes(inst.into()))),
            Some(MaskedStore) => (ModRef::Mod, Some(some_lanes(call.args()[0]))),
            _ => {
                let lacks = |kind| call.param_attribute(index, kind).is_none();
                let touches = lacks(Attr::ReadNone);
                (
                    ModRef::new(
                        touches && lacks(Attr::WriteOnly),
                        touches && lacks(Attr::ReadOnly),
                    ),
                    None,
                )
            }
        }
    }
}

/// Whether the callee may hold a barrier, a fence, an acquire or a release.
fn may_synchronise(cx: &Context, call: Call<'_>) -> bool {
    if call.intrinsic().is_some() || call.has(Attr::NoSync) {
        return false;
    }
    // An ordered atomic access counts as both a read and a write.
    let effects = call.memory_effects();
    let may_be_atomic = [MemoryKind::Argument, MemoryKind::Other].map(|kind| effects.on(kind));
    // Some targets declare their barriers as touching no memory that the program can see.
    let name = call.direct_callee().map_or(&[][..], |callee| cx.global_name(callee));
    let is_barrier =
        effects.overall() != MemoryUse::None || name.windows(7).any(|word| word == b"barrier");
    may_be_atomic.contains(&MemoryUse::ReadWrite) || call.has(Attr::Convergent) && is_barrier
}

/// Reads and writes all memory, whether it has escaped or not.
fn anything(inst: Inst) -> Effect<Name> {
    let object = Object::new(Name::Distance(inst.into()), ObjectKind::Unknown);
    Effect::Access(ModRef::ModRef, Location::new(object, Offset::unknown(), Size::Unknown))
}
