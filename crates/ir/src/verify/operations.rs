//! The number and the types of each operation's operands.

use passwright_core::Flags;

use super::{Check, Fault, Verifier, require};
use crate::{
    Access, Indices, Inst, InstData, Op, Ordering, Packing, RmwOp, Type, TypeData, Value,
    VectorType,
};

impl Verifier<'_> {
    /// Whether `ty` is one that ordinary values have.
    #[inline]
    pub(super) fn is_data(&self, ty: Type) -> bool {
        ty != Type::LABEL && ty != Type::METADATA && self.cx.is_value_type(ty)
    }

    #[inline]
    fn is_int(&self, ty: Type) -> bool {
        self.cx.int_width(self.cx.scalar_type(ty)).is_some()
    }

    #[inline]
    fn is_float(&self, ty: Type) -> bool {
        self.cx.float_format(self.cx.scalar_type(ty)).is_some()
    }

    #[inline]
    pub(super) fn is_pointer(&self, value: Value) -> bool {
        self.cx.address_space(self.type_of(value)).is_some()
    }

    #[inline]
    pub(super) fn operation(&mut self, inst: Inst) -> Check {
        let data = self.function.inst(inst);
        let operands = self.function.operands(inst);
        if !data.flags.is_empty() {
            self.flags(data)?;
        }
        let ty = self.result_type(inst, data, operands)?;
        require!(ty == data.ty, "the result must have the type `{}`", self.cx.display_type(ty));
        Ok(())
    }

    fn flags(&self, data: &InstData) -> Check {
        require!(
            data.op.allowed_flags().contains(data.flags),
            "`{}` can't have these flags",
            data.op.keyword()
        );
        require!(
            !data.flags.contains(Flags::INBOUNDS) || data.flags.contains(Flags::NUSW),
            "`inbounds` needs `nusw`"
        );
        if data.flags.intersects(Flags::FAST) && !matches!(data.op, Op::FCmp(_)) {
            require!(
                self.is_float(super::innermost_member(self.cx, data.ty)),
                "fast-math flags need a floating-point result"
            );
        }
        Ok(())
    }

    /// Checks the operands, and gives the type that the result must have.
    #[inline(always)]
    fn result_type(
        &mut self,
        inst: Inst,
        data: &InstData,
        operands: &[Value],
    ) -> Result<Type, Fault> {
        let (cx, ty) = (self.cx, data.ty);
        Ok(match (data.op, operands) {
            (Op::Load(access), &[address]) => {
                self.access(access, address, ty, [Ordering::Release, Ordering::AcqRel])?;
                ty
            }
            (Op::Store(access), &[value, address]) => {
                self.access(
                    access,
                    address,
                    self.type_of(value),
                    [Ordering::Acquire, Ordering::AcqRel],
                )?;
                Type::VOID
            }
            (Op::GetElementPtr(source), &[base, ref indices @ ..]) => {
                let typed = indices.iter().map(|&index| (self.type_of(index), index.as_constant()));
                cx.gep_result_type(source, self.type_of(base), typed)?
            }
            (Op::Int(op), &[left, right]) => {
                require!(self.is_int(ty), "`{op}` needs integers");
                self.same_type(left, right)?
            }
            (Op::Float(op), &[left, right]) => {
                require!(self.is_float(ty), "`{op}` needs floats");
                self.same_type(left, right)?
            }
            (Op::FNeg, &[value]) => {
                require!(self.is_float(ty), "`fneg` needs a float");
                self.type_of(value)
            }
            (Op::Cast(op), &[value]) => {
                let from = self.type_of(value);
                require!(
                    cx.is_valid_cast(op, from, ty),
                    "`{op}` can't make `{}` from `{}`",
                    cx.display_type(ty),
                    cx.display_type(from)
                );
                ty
            }
            (Op::ICmp(_), &[left, right]) => {
                let compared = self.same_type(left, right)?;
                let is_pointer = || cx.address_space(cx.scalar_type(compared)).is_some();
                require!(
                    self.is_int(compared) || is_pointer(),
                    "`icmp` needs integers or pointers"
                );
                cx.with_scalar_type(compared, Type::I1)
            }
            (Op::FCmp(_), &[left, right]) => {
                require!(self.is_float(self.type_of(left)), "`fcmp` needs floats");
                cx.with_scalar_type(self.same_type(left, right)?, Type::I1)
            }
            (Op::Select, &[condition, if_true, if_false]) => {
                let condition = self.type_of(condition);
                require!(
                    condition == Type::I1 || condition == cx.with_scalar_type(ty, Type::I1),
                    "the condition of a `select` is an `i1`, or one for each lane"
                );
                require!(
                    ty != Type::TOKEN && self.is_data(ty),
                    "`select` can't choose values of this type"
                );
                self.same_type(if_true, if_false)?
            }
            (Op::Freeze, &[value]) => {
                require!(self.is_data(ty), "a value of this type can't be frozen");
                self.type_of(value)
            }
            (Op::Phi, _) => ty,
            (Op::Alloca(alloca), [] | [_]) => {
                require!(
                    cx.type_layout(alloca.ty).is_some(),
                    "`alloca` needs a type that has a size"
                );
                require!(
                    operands.iter().all(|&count| cx.int_width(self.type_of(count)).is_some()),
                    "the count must be an integer"
                );
                require!(
                    !alloca.swift_error || cx.address_space(alloca.ty).is_some(),
                    "a `swifterror` slot holds a pointer"
                );
                if alloca.swift_error {
                    self.swift_error_uses(inst.into())?;
                }
                require!(self.is_pointer(inst.into()), "`alloca` gives a pointer");
                ty
            }
            (Op::Fence(access), []) => {
                require!(
                    access.ordering >= Some(Ordering::Acquire),
                    "a fence must acquire or release"
                );
                Type::VOID
            }
            (Op::CmpXchg { access, failure, .. }, &[address, expected, new]) => {
                let compared = self.same_type(expected, new)?;
                require!(
                    cx.int_width(compared).is_some() || self.is_pointer(new),
                    "`cmpxchg` needs integers or pointers"
                );
                require!(access.ordering.is_some(), "`cmpxchg` needs an ordering");
                require!(
                    matches!(failure, Ordering::Monotonic | Ordering::Acquire | Ordering::SeqCst),
                    "a failed `cmpxchg` can't be `{failure}`"
                );
                self.access(access, address, compared, [Ordering::Unordered])?;
                cx.struct_type(&[compared, Type::I1], Packing::Aligned)
            }
            (Op::AtomicRmw(op, access), &[address, value]) => {
                let fits = match op {
                    RmwOp::Xchg => cx.as_vector(ty).is_none(),
                    _ if op.is_float() => self.is_float(ty),
                    _ => cx.int_width(ty).is_some(),
                };
                require!(fits, "`atomicrmw {op}` can't work on `{}`", cx.display_type(ty));
                require!(access.ordering.is_some(), "`atomicrmw` needs an ordering");
                self.access(access, address, ty, [Ordering::Unordered])?;
                self.type_of(value)
            }
            (Op::VaArg, &[list]) => {
                require!(
                    self.is_pointer(list) && self.is_data(ty),
                    "`va_arg` takes a pointer and gives a value"
                );
                ty
            }
            (Op::ExtractElement | Op::InsertElement | Op::ShuffleVector(_), _) => {
                self.vector_operation(data.op, operands)?
            }
            (Op::ExtractValue(path), &[aggregate]) => self.member(aggregate, path)?,
            (Op::InsertValue(path), &[aggregate, member]) => {
                require!(
                    self.member(aggregate, path)? == self.type_of(member),
                    "the new member has the wrong type"
                );
                self.type_of(aggregate)
            }
            (Op::Call(_) | Op::Invoke(_) | Op::CallBr(_), [_, ..]) => self.call(inst)?,
            (op, _) if op.is_exception_pad() => self.exception_pad(inst)?,
            (op, _) => {
                self.terminator(inst, op, operands)?;
                Type::VOID
            }
        })
    }

    #[inline(always)]
    fn same_type(&self, left: Value, right: Value) -> Result<Type, Fault> {
        require!(self.type_of(left) == self.type_of(right), "the operands must have one type");
        Ok(self.type_of(left))
    }

    #[inline(always)]
    fn access<const N: usize>(
        &self,
        access: Access,
        address: Value,
        ty: Type,
        forbidden: [Ordering; N],
    ) -> Check {
        require!(self.is_pointer(address), "the address must be a pointer");
        if access.ordering.is_none() && (Type::I1..=Type::PTR).contains(&ty) {
            return Ok(());
        }
        self.other_access(access, ty, &forbidden)
    }

    fn other_access(&self, access: Access, ty: Type, forbidden: &[Ordering]) -> Check {
        let layout =
            self.cx.type_layout(ty).ok_or("only a type that has a size can be loaded or stored")?;
        if let Some(ordering) = access.ordering {
            require!(!forbidden.contains(&ordering), "this access can't be `{ordering}`");
            let scalar = self.cx.type_data(self.cx.scalar_type(ty));
            require!(
                matches!(scalar, TypeData::Int(_) | TypeData::Float(_) | TypeData::Pointer(_))
                    && !layout.scalable,
                "an atomic access needs integers, floats or pointers"
            );
            require!(
                layout.bits >= 8 && layout.bits.is_power_of_two(),
                "an atomic access is a power of two bytes wide"
            );
        }
        Ok(())
    }

    #[inline(never)]
    fn vector_operation(&self, op: Op, operands: &[Value]) -> Result<Type, Fault> {
        let cx = self.cx;
        let vector = operands.first().and_then(|&first| cx.as_vector(self.type_of(first)));
        let vector = vector.ok_or("the first operand must be a vector")?;
        let is_index = |index| cx.int_width(self.type_of(index)).is_some();
        match (op, operands) {
            (Op::ExtractElement, &[_, index]) if is_index(index) => Ok(vector.element),
            (Op::InsertElement, &[into, element, index]) if is_index(index) => {
                require!(
                    self.type_of(element) == vector.element,
                    "the new lane has the wrong type"
                );
                Ok(self.type_of(into))
            }
            (Op::ShuffleVector(mask), &[left, right]) => {
                self.same_type(left, right)?;
                let mask = cx.index_list(mask);
                let in_range =
                    |&lane: &u32| lane == Indices::POISON_LANE || lane / 2 < vector.lanes;
                require!(
                    !mask.is_empty() && mask.iter().all(in_range),
                    "the mask names a lane that the operands lack"
                );
                let is_splat = || {
                    mask.iter().all(|&lane| lane == mask[0])
                        && matches!(mask[0], 0 | Indices::POISON_LANE)
                };
                require!(
                    !vector.scalable || is_splat(),
                    "a scalable mask is `zeroinitializer` or `poison`"
                );
                Ok(cx.intern_type(TypeData::Vector(VectorType {
                    lanes: mask.len() as u32,
                    ..vector
                })))
            }
            _ => Err("a lane is chosen by one scalar integer".into()),
        }
    }

    fn member(&self, aggregate: Value, path: Indices) -> Result<Type, Fault> {
        let path = self.cx.index_list(path);
        let member =
            self.cx.type_at_path(self.type_of(aggregate), path).filter(|_| !path.is_empty());
        Ok(member.ok_or("the indices name no member of a struct or array")?)
    }

    #[inline]
    fn terminator(&mut self, inst: Inst, op: Op, operands: &[Value]) -> Check {
        let are_blocks =
            |targets: &[Value]| targets.iter().all(|target| target.as_block().is_some());
        match (op, operands) {
            (Op::Ret, [] | [_]) => {
                let result = self.cx.signature(self.function.global()).result();
                let returned = operands.first().map_or(Type::VOID, |&value| self.type_of(value));
                require!(
                    returned == result,
                    "the function must return `{}`",
                    self.cx.display_type(result)
                );
            }
            (Op::Jump, [_]) if are_blocks(operands) => {}
            (Op::Branch, [condition, targets @ ..])
                if targets.len() == 2 && are_blocks(targets) =>
            {
                require!(
                    self.type_of(*condition) == Type::I1,
                    "a branch condition must be an `i1`"
                );
            }
            (Op::Switch, &[value, default, ref cases @ ..])
                if are_blocks(&[default]) && cases.len() % 2 == 0 =>
            {
                let ty = self.type_of(value);
                require!(self.cx.int_width(ty).is_some(), "`switch` needs an integer");
                self.scratch.cases.clear();
                for &[case, target] in cases.as_chunks().0 {
                    let is_number = self.cx.as_int(case).is_some() && self.type_of(case) == ty;
                    require!(
                        is_number && are_blocks(&[target]),
                        "a case is a number of the condition's type, and a block"
                    );
                    self.scratch.cases.extend(case.as_constant());
                }
                self.scratch.cases.sort_unstable();
                require!(
                    self.scratch.cases.windows(2).all(|pair| pair[0] != pair[1]),
                    "two cases have the same value"
                );
            }
            (Op::IndirectBr, [address, targets @ ..]) if are_blocks(targets) => {
                require!(self.is_pointer(*address), "`indirectbr` needs a pointer");
            }
            (Op::Unreachable, []) => {}
            (Op::Resume | Op::CatchRet | Op::CleanupRet, [_, ..]) => self.exception_exit(inst)?,
            _ => return Err(format!("`{}` has the wrong operands", op.keyword()).into()),
        }
        Ok(())
    }
}
