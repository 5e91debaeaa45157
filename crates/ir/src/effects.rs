//! What an instruction does beside computing its result.

use passwright_core::IntOp;

use crate::{
    Access, Align, Attr, ConstantKind, Context, Function, Inst, MemoryUse, Op, Type, Value,
};

/// The memory that a `load`, `store`, `cmpxchg` or `atomicrmw` touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryAccess {
    /// The address.
    pub address: Value,
    /// The type of what is loaded or stored.
    pub ty: Type,
    /// The alignment, stated or implied.
    pub align: Align,
    /// Whether it is volatile or atomic.
    pub access: Access,
}

impl Function {
    /// The memory that `inst` touches, if it is a `load`, `store`, `cmpxchg` or `atomicrmw`.
    #[inline]
    pub fn memory_access(&self, cx: &Context, inst: Inst) -> Option<MemoryAccess> {
        let op = self.op(inst);
        let (access, address, value) = match (op, self.operands(inst)) {
            (Op::Load(access), &[address]) => (access, address, inst.into()),
            (Op::Store(access), &[value, address])
            | (Op::CmpXchg { access, .. }, &[address, value, _])
            | (Op::AtomicRmw(_, access), &[address, value]) => (access, address, value),
            _ => return None,
        };
        let ty = self.value_type(cx, value);
        let implied = || match op {
            Op::Load(_) | Op::Store(_) => Some(cx.type_layout(ty)?.align),
            _ => Align::new(cx.store_size(ty)?),
        };
        Some(MemoryAccess {
            address,
            ty,
            align: access.align.or_else(implied).unwrap_or(Align::ONE),
            access,
        })
    }

    /// Whether `inst` may read or write memory. An access that orders others counts as both.
    #[inline]
    pub fn memory_use(&self, cx: &Context, inst: Inst) -> MemoryUse {
        match self.op(inst) {
            Op::Load(access) if !access.is_ordered() => MemoryUse::Read,
            Op::Store(access) if !access.is_ordered() => MemoryUse::Write,
            Op::Load(_) | Op::Store(_) | Op::Fence(_) | Op::CmpXchg { .. } | Op::AtomicRmw(..) => {
                MemoryUse::ReadWrite
            }
            Op::VaArg | Op::CatchPad | Op::CatchRet => MemoryUse::ReadWrite,
            _ => {
                self.call(cx, inst).map_or(MemoryUse::None, |call| call.memory_effects().overall())
            }
        }
    }

    /// Whether control always goes on from `inst`, which is not a terminator, to the next
    /// instruction: it can't throw, trap on purpose or run forever.
    #[inline]
    pub fn always_continues(&self, cx: &Context, inst: Inst) -> bool {
        match self.op(inst) {
            Op::Load(access)
            | Op::Store(access)
            | Op::CmpXchg { access, .. }
            | Op::AtomicRmw(_, access) => !access.volatile,
            Op::CatchPad => false,
            op if op.is_terminator() => false,
            _ => self.call(cx, inst).is_none_or(|call| call.will_return() && !call.may_unwind()),
        }
    }

    /// Whether `inst` must stay even when nothing uses its result.
    #[inline(always)]
    pub fn has_side_effects(&self, cx: &Context, inst: Inst) -> bool {
        match self.op(inst) {
            Op::Int(_) | Op::Cast(_) | Op::ICmp(_) | Op::GetElementPtr(_) | Op::Phi => false,
            Op::Load(access) if !access.volatile && !access.is_ordered() => false,
            Op::Store(_) => true,
            _ => self.other_has_side_effects(cx, inst),
        }
    }

    fn other_has_side_effects(&self, cx: &Context, inst: Inst) -> bool {
        let kept_asm = || {
            self.call(cx, inst)
                .and_then(|call| call.inline_asm())
                .is_some_and(|asm| asm.side_effect)
        };
        self.op(inst).is_exception_pad()
            || self.memory_use(cx, inst).writes()
            || !self.always_continues(cx, inst)
            || kept_asm()
    }

    /// Whether `inst` may run where it didn't before, whatever values its variable operands have.
    /// Its result may then be poison.
    pub fn is_speculatable(&self, cx: &Context, inst: Inst) -> bool {
        match self.op(inst) {
            Op::Int(op) if op.can_trap() => {
                let divisor = match cx.constant_kind(self.operand(inst, 1)) {
                    Some(&ConstantKind::Splat(lane)) => cx.as_int(lane),
                    _ => cx.as_int(self.operand(inst, 1)),
                };
                let signed = matches!(op, IntOp::SDiv | IntOp::SRem);
                divisor
                    .is_some_and(|divisor| !(divisor.is_zero() || signed && divisor.is_all_ones()))
            }
            Op::Cast(_) => !self.touches_pointer_bits(cx, inst),
            Op::Int(_) | Op::Float(_) | Op::FNeg | Op::ICmp(_) | Op::FCmp(_) => true,
            Op::Select | Op::Freeze | Op::GetElementPtr(_) => true,
            Op::ExtractElement | Op::InsertElement | Op::ShuffleVector(_) => true,
            Op::ExtractValue(_) | Op::InsertValue(_) => true,
            Op::Call(_) => {
                self.call(cx, inst).is_some_and(|call| call.is_speculatable())
                    && !self.touches_pointer_bits(cx, inst)
            }
            _ => false,
        }
    }

    /// Whether the cast or call `inst` takes or gives a non-integral pointer. A garbage collector
    /// may change the bits of one at any time, so it matters where they are looked at.
    fn touches_pointer_bits(&self, cx: &Context, inst: Inst) -> bool {
        let mut values = self.operands(inst).iter().copied().chain([inst.into()]);
        values.any(|value| cx.is_non_integral(self.value_type(cx, value)))
    }

    /// Whether this is a coroutine that LLVM has yet to split. Code must not move across one of its
    /// suspension points, nor to just after one: the frame may be freed there, and the thread may
    /// be another.
    pub fn is_unsplit_coroutine(&self, cx: &Context) -> bool {
        /// Some front ends leave it to LLVM to add the attribute, for a call of one of these.
        const IDS: [&str; 4] = [
            "llvm.coro.id",
            "llvm.coro.id.retcon",
            "llvm.coro.id.retcon.once",
            "llvm.coro.id.async",
        ];
        let calls = |id| {
            let callee = |inst| self.call(cx, inst)?.direct_callee();
            self.all_insts().any(|inst| callee(inst) == Some(id))
        };
        cx.function_has(self.global(), Attr::PresplitCoroutine)
            || IDS.into_iter().filter_map(|name| cx.find_global(name)).any(calls)
    }
}
