//! Constant addresses: a global plus a number of bytes.

use passwright_core::{Flags, IntPredicate, word};
use passwright_ir::{
    Constant, ConstantExpr, ConstantKind, Context, GepStep, Global, GlobalKind, Linkage, Op, Type,
};

use super::Folder;
use crate::facts::null_is_invalid;

/// An address that the linker can work out.
#[derive(Clone, Copy)]
pub(crate) struct Address {
    pub global: Global,
    pub offset: i64,
    /// Whether every step from the global promised to stay inside it.
    in_bounds: bool,
}

impl Address {
    /// The address that `constant` is, if it is a global or a `getelementptr` on one.
    pub fn of(cx: &Context, mut constant: Constant) -> Option<Self> {
        let (mut offset, mut in_bounds) = (0i64, true);
        let bits = index_bits(cx, constant)?;
        loop {
            match &cx.constant_data(constant).kind {
                &ConstantKind::Global(global) => {
                    return Some(Self {
                        global,
                        offset: word::signed(bits, offset as u64),
                        in_bounds,
                    });
                }
                ConstantKind::Expr(expr) if let Op::GetElementPtr(source) = expr.op => {
                    offset = offset.wrapping_add(byte_offset(cx, source, &expr.operands[1..])?);
                    in_bounds &= expr.flags.contains(Flags::INBOUNDS);
                    constant = expr.operands[0];
                }
                _ => return None,
            }
        }
    }

    /// Whether the address is that of a byte of its variable.
    fn is_inside(self, cx: &Context) -> bool {
        let data = cx.global(self.global);
        let size = data.as_variable().and_then(|_| cx.alloc_size(data.value_type));
        u64::try_from(self.offset).is_ok_and(|offset| Some(offset) < size)
    }

    /// Whether no other global can have this address.
    fn is_unique(self, cx: &Context) -> bool {
        let data = cx.global(self.global);
        let defined = data.as_variable().is_some_and(|variable| variable.initializer.is_some());
        defined && self.is_inside(cx) && !data.is_interposable() && data.unnamed_addr.is_none()
    }
}

impl Folder<'_> {
    /// A `getelementptr` on a global, as one step in bytes, so that a chain of them doesn't nest.
    pub(super) fn offset_address(
        self,
        source: Type,
        flags: Flags,
        base: Constant,
        indices: &[Constant],
    ) -> Option<Constant> {
        let cx = self.cx;
        let bits = index_bits(cx, base)?;
        let step = byte_offset(cx, source, indices)?;
        if step == 0 {
            return Some(base);
        }
        let base = Address::of(cx, base)?;
        let offset = word::signed(bits, base.offset.wrapping_add(step) as u64);
        let start = cx.global_address(base.global);
        if offset == 0 {
            return Some(start);
        }
        let in_bounds = base.in_bounds && flags.contains(Flags::INBOUNDS);
        let flags = if in_bounds { Flags::INBOUNDS | Flags::NUSW } else { Flags::empty() };
        let operands = [start, cx.int(cx.int_type(bits), offset)];
        let expr = ConstantExpr::new(Op::GetElementPtr(Type::I8), flags, &operands);
        Some(cx.constant(cx.constant_data(start).ty, ConstantKind::Expr(expr.into())))
    }

    /// Whether `constant` is an address that can't be null.
    pub fn is_non_null(self, constant: Constant) -> bool {
        let cx = self.cx;
        let non_null = |address: Address| {
            let data = cx.global(address.global);
            matches!(data.kind, GlobalKind::Variable(_) | GlobalKind::Function(_))
                && data.linkage != Linkage::ExternWeak
                && !is_absolute(cx, address.global)
                && (address.in_bounds || address.offset == 0 || address.is_inside(cx))
        };
        null_is_invalid(self.function, cx, cx.constant_data(constant).ty)
            && Address::of(cx, constant).is_some_and(non_null)
    }

    pub(super) fn compare_addresses(
        self,
        predicate: IntPredicate,
        left: Constant,
        right: Constant,
    ) -> Option<bool> {
        let cx = self.cx;
        let equal = match (cx.is_zero(left), cx.is_zero(right)) {
            (true, true) => {
                return Some(predicate.holds(std::cmp::Ordering::Equal, std::cmp::Ordering::Equal));
            }
            (true, false) => self.is_non_null(right).then_some(false)?,
            (false, true) => self.is_non_null(left).then_some(false)?,
            (false, false) => match (Address::of(cx, left)?, Address::of(cx, right)?) {
                (left, right) if left.global == right.global => left.offset == right.offset,
                (left, right) => (left.is_unique(cx) && right.is_unique(cx)).then_some(false)?,
            },
        };
        matches!(predicate, IntPredicate::Eq | IntPredicate::Ne)
            .then_some(equal == (predicate == IntPredicate::Eq))
    }
}

/// Whether the linker gives `global` a number for its address, which may be zero.
fn is_absolute(cx: &Context, global: Global) -> bool {
    let attachments = cx.attachment_list(cx.global(global).attachments);
    attachments.iter().any(|&(kind, _)| cx.text(kind.0) == b"absolute_symbol")
}

fn index_bits(cx: &Context, pointer: Constant) -> Option<u32> {
    let space = cx.address_space(cx.constant_data(pointer).ty)?;
    Some(cx.data_layout().index_bits(space)).filter(|&bits| bits <= 64)
}

/// How far a `getelementptr` over `source` steps, modulo two to the 64.
fn byte_offset(cx: &Context, source: Type, indices: &[Constant]) -> Option<i64> {
    let mut offset = 0i64;
    for step in cx.gep_steps(source, indices.iter().map(|&index| index.into())) {
        let bytes = match step? {
            GepStep::Field(bytes) => bytes,
            GepStep::Elements { index, size } => cx.as_int(index)?.to_i64()?.wrapping_mul(size),
        };
        offset = offset.wrapping_add(bytes);
    }
    Some(offset)
}
