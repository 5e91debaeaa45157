//! Describes pointers to the core.

use passwright_core::AddressSpace;
use passwright_ir::{
    Attr, Attribute, CastOp, ConstantKind, Global, GlobalKind, Inst, Op, Type, Value,
};

use super::escape::{escaped_pointers, passes_pointer_on};
use super::pointers::Pointer;
use super::{AliasAnalysis, Body, Name};
use crate::{Location, Object, ObjectKind, Offset, Size, Space, Varies};

impl AliasAnalysis<'_> {
    /// `size` bytes at `extra` from `value`.
    pub(super) fn resolve(&self, value: Value, extra: Offset<Name>, size: Size) -> Location<Name> {
        let locate = |pointer: &Pointer| {
            let location = Location::new(self.object(pointer.base), pointer.offset.clone(), size);
            if pointer.in_bounds { location.in_bounds() } else { location }
        };
        let mut pointer = self.pointers.get(&self.body, value);
        pointer.offset = pointer.offset + extra;
        let mut location = locate(&pointer);
        for choice in self.pointers.choices(pointer.base) {
            let add = if choice.is_earlier {
                Location::with_earlier_choice
            } else {
                Location::with_choice
            };
            location = add(location, locate(&choice.pointer));
        }
        location.in_space(self.body.space(value)).with_address_bits(self.body.index_bits(value))
    }

    pub(super) fn size_of(&self, ty: Type) -> Size {
        let layout = self.body.cx.type_layout(ty).filter(|layout| !layout.scalable);
        layout.map_or(Size::Unknown, |layout| Size::Exactly(layout.store_size))
    }

    fn object(&self, base: Value) -> Object<Name> {
        let body = &self.body;
        let mut varies = body.varies(base);
        let (kind, size) = match (base.as_inst(), body.cx.constant_kind(base)) {
            (Some(inst), _) => body.result_object(inst),
            (_, Some(&ConstantKind::Global(global))) => {
                varies.by_thread = body.cx.global(global).thread_local.is_some();
                body.global_object(global)
            }
            _ if body.is_invalid_null(base) => (ObjectKind::Null, None),
            (_, Some(ConstantKind::Expr(expr))) if expr.op == Op::Cast(CastOp::IntToPtr) => {
                (ObjectKind::Escaped, None)
            }
            (_, Some(_)) => (ObjectKind::Unknown, None),
            _ => match body.param_attribute(base, Attr::ByVal) {
                Some(Attribute::Type(_, ty)) => {
                    varies = Varies::BY_THREAD;
                    (ObjectKind::Local, body.fixed_size(ty))
                }
                _ if body.param_attribute(base, Attr::NoAlias).is_some() => {
                    (ObjectKind::NoAliasArgument, None)
                }
                _ => (ObjectKind::Argument, None),
            },
        };
        let escapes = !matches!(kind, ObjectKind::Local | ObjectKind::NoAliasArgument)
            || self.escaped.get_or_init(|| escaped_pointers(body)).contains(&base);
        Object { name: Name::Object(base), kind, varies, space: body.space(base), size, escapes }
    }
}

impl Body<'_> {
    fn address_space(&self, pointer: Value) -> Option<AddressSpace> {
        self.cx.address_space(self.function.value_type(self.cx, pointer))
    }

    fn space(&self, pointer: Value) -> Space {
        self.address_space(pointer).map_or(Space::ANY, |space| Space::of(self.arch, space))
    }

    pub fn is_invalid_null(&self, pointer: Value) -> bool {
        self.cx.is_zero(pointer)
            && self.address_space(pointer) == Some(AddressSpace(0))
            && !self.cx.function_has(self.function.global(), Attr::NullPointerIsValid)
    }

    fn fixed_size(&self, ty: Type) -> Option<u64> {
        Some(self.cx.type_layout(ty).filter(|layout| !layout.scalable)?.alloc_size)
    }

    fn result_object(&self, inst: Inst) -> (ObjectKind, Option<u64>) {
        let Self { function, cx, .. } = *self;
        let is_fresh = || {
            function
                .call(cx, inst)
                .is_some_and(|call| call.result_attribute(Attr::NoAlias).is_some())
        };
        match function.op(inst) {
            Op::Alloca(alloca) => {
                let count = function
                    .operands(inst)
                    .first()
                    .map_or(Some(1), |&count| cx.as_int(count)?.to_u64());
                (
                    ObjectKind::Local,
                    count.and_then(|count| self.fixed_size(alloca.ty)?.checked_mul(count)),
                )
            }
            _ if passes_pointer_on(self, inst) => (ObjectKind::Unknown, None),
            _ if is_fresh() => (ObjectKind::Local, None),
            _ => (ObjectKind::Escaped, None),
        }
    }

    fn global_object(&self, global: Global) -> (ObjectKind, Option<u64>) {
        let data = self.cx.global(global);
        match &data.kind {
            GlobalKind::Variable(variable) => {
                let is_shared = Space::of(self.arch, data.address_space) == Space::SHARED;
                let kind = match variable.initializer {
                    None if is_shared => ObjectKind::Overlay,
                    _ if variable.is_constant => ObjectKind::Constant,
                    _ => ObjectKind::Global,
                };
                // Another module may define it with another size.
                let is_final = variable.initializer.is_some() && !data.is_interposable();
                (kind, self.fixed_size(data.value_type).filter(|_| is_final))
            }
            GlobalKind::Function(_) => (ObjectKind::Global, None),
            _ => (ObjectKind::Unknown, None),
        }
    }
}
