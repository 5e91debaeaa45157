//! Accesses for which each lane has an address of its own.
//!
//! A CPU's gather instruction takes about as long for eight lanes as for sixteen, so it pays only
//! with sixteen 32-bit indices. Otherwise each lane makes a plain access, which can also take all
//! members of a group at once. A lane that is not active then repeats the access of one that is.

use passwright_core::Flags;
use passwright_ir::{CastOp, ConstantKind, GepStep, Intrinsic, Op, Type, Value};

use super::super::groups::{Group, Member, WIDEST};
use super::super::intrinsics;
use super::{Emitter, Mask};

/// An offset within a variable of up to this many bytes fits 32 bits.
const SMALL_OBJECT: u64 = 1 << 30;

/// The address of each lane: `base` plus `scale` times its index.
#[derive(Clone, Copy)]
struct Addresses {
    /// Without one, the indices are pointers.
    base: Option<Value>,
    indices: Value,
    scale: i64,
}

impl Emitter<'_, '_> {
    /// Stores `stored`, or else gives what each member loads. Code that `is_cold` is kept short.
    pub(super) fn scattered(
        &mut self,
        group: &Group,
        stored: &[Value],
        mask: Mask,
        is_cold: bool,
    ) -> Vec<Value> {
        let (mut loaded, mut done) = (Vec::new(), 0);
        let is_beside = |a: &Member, b: &Member| {
            let distance = b.bytes.wrapping_sub(a.bytes);
            let is_near = distance % group.size == 0
                && distance.unsigned_abs() < (WIDEST * group.size) as u64;
            !is_cold
                && a.root == b.root
                && if group.is_store { distance == group.size } else { is_near }
        };
        for members in group.members.chunk_by(is_beside) {
            let stored = stored.get(done..done + members.len());
            let origin = members
                .iter()
                .map(|it| it.bytes.wrapping_sub(members[0].bytes))
                .min()
                .unwrap_or(0)
                .wrapping_add(members[0].bytes);
            let addresses = self.addresses(members[0].root, origin);
            let is_narrow = self.type_of(addresses.indices) == self.wide(Type::I32);
            let pays =
                is_narrow && self.lanes() >= 16 || group.is_store || mask.is_some() || is_cold;
            if members.len() == 1 && self.vectors.has_gathers(group.size as u64) && pays {
                loaded.extend(self.by_intrinsic(group, addresses, stored.map(|it| it[0]), mask));
            } else if is_cold {
                loaded.extend(self.by_loop(group, addresses, stored.map(|it| it[0]), mask));
            } else {
                let elements: Vec<_> = members
                    .iter()
                    .map(|it| (it.bytes.wrapping_sub(origin) / group.size) as u32)
                    .collect();
                loaded.extend(self.by_lanes(group, addresses, &elements, stored, mask));
            }
            done += members.len();
        }
        loaded
    }

    fn by_intrinsic(
        &mut self,
        group: &Group,
        addresses: Addresses,
        stored: Option<Value>,
        mask: Mask,
    ) -> Option<Value> {
        let (pointers, mask) = (self.address(addresses, addresses.indices), self.mask_value(mask));
        let types = [self.wide(group.ty), self.wide(Type::PTR)];
        let Some(value) = stored else {
            let args = [pointers, mask, self.build.cx.poison(types[0]).into()];
            return Some(
                intrinsics::call(self.build, Intrinsic::MaskedGather, &types, types[0], &args)
                    .into(),
            );
        };
        intrinsics::call(
            self.build,
            Intrinsic::MaskedScatter,
            &types,
            Type::VOID,
            &[value, pointers, mask],
        );
        None
    }

    fn by_loop(
        &mut self,
        group: &Group,
        addresses: Addresses,
        stored: Option<Value>,
        mask: Mask,
    ) -> Option<Value> {
        self.each_lane(mask, if group.is_store { Type::VOID } else { group.ty }, |this, lane| {
            let index = this.build.extract_element(addresses.indices, lane);
            let address = this.address(addresses, index.into());
            let Some(stored) = stored else {
                return this.build.load_aligned(group.ty, address, group.align);
            };
            let value = this.build.extract_element(stored, lane);
            this.build.store_aligned(value, address, group.align)
        })
    }

    /// One plain access for each lane, of which each member has one of the `elements`.
    fn by_lanes(
        &mut self,
        group: &Group,
        addresses: Addresses,
        elements: &[u32],
        stored: Option<&[Value]>,
        mask: Mask,
    ) -> Vec<Value> {
        let (lanes, len) = (self.lanes(), elements.iter().max().map_or(1, |last| last + 1));
        let ty = if len == 1 { group.ty } else { self.build.cx.vector_type(group.ty, len) };
        let indices = self.fill(addresses.indices, mask);
        let values = stored.map(|stored| {
            let filled = stored.iter().map(|&it| self.fill(it, mask)).collect();
            self.concatenate(filled)
        });
        let mut loaded = Vec::new();
        for lane in 0..lanes {
            let index = self.pick(indices, &[lane]);
            let address = self.address(addresses, index);
            if let Some(values) = values {
                let value = self.pick(
                    values,
                    &(0..len).map(|member| member * lanes + lane).collect::<Vec<_>>(),
                );
                self.build.store_aligned(value, address, group.align);
            } else {
                loaded.push(self.build.load_aligned(ty, address, group.align).into());
            }
        }
        let places =
            elements.iter().flat_map(|element| (0..lanes).map(move |lane| lane * len + element));
        if group.is_store { loaded } else { self.distribute(loaded, &places.collect::<Vec<_>>()) }
    }

    /// `vector`, with the value of an active lane in those that are not.
    fn fill(&mut self, vector: Value, mask: Mask) -> Value {
        let Some(active) = mask else { return vector };
        let lane = self.first_lane(mask);
        let first = self.build.extract_element(vector, lane);
        let firsts = self.splat(first.into());
        self.build.select(active, vector, firsts).into()
    }

    /// The address at `index`, which is one of the indices or all of them.
    fn address(&mut self, addresses: Addresses, index: Value) -> Value {
        let Some(base) = addresses.base else { return index };
        self.build
            .gep(self.build.cx.array_type(Type::I8, addresses.scale as u64), base, &[index])
            .into()
    }

    /// The addresses that are `bytes` after `pointer`, with indices as narrow as they can be.
    fn addresses(&mut self, pointer: Value, bytes: i64) -> Addresses {
        let (shapes, cx) = (self.shapes, self.build.cx);
        let Some((base, mut terms)) = self.sum(pointer) else {
            let (pointers, bytes) = (self.vector(pointer), self.int(Type::I64, bytes));
            return Addresses {
                base: None,
                indices: self.build.gep(Type::I8, pointers, &[bytes]).into(),
                scale: 1,
            };
        };
        terms.push((cx.int(Type::I64, 1).into(), bytes));
        let mut base = self.scalar(base);
        let is_small = self.is_in_small_object(base);
        let (shared, own): (Vec<_>, Vec<_>) =
            terms.into_iter().partition(|it| !is_small && self.is_shared(it.0));
        for (index, size) in shared {
            let index = if index.as_constant().is_some() { index } else { self.scalar(index) };
            let index = self.resize(index, Type::I64);
            let bytes = self.build.mul(index, self.int(Type::I64, size));
            base = self.build.gep(Type::I8, base, &[bytes.into()]).into();
        }
        if let [(index, scale @ 1..)] = own[..] {
            let extends = |inst| match shapes.body.function.op(inst) {
                Op::Cast(CastOp::SExt) => true,
                Op::Cast(CastOp::ZExt) => {
                    shapes.body.function.inst(inst).flags.contains(Flags::NNEG)
                }
                _ => false,
            };
            let narrow = index
                .as_inst()
                .filter(|&it| extends(it))
                .map_or(index, |it| shapes.body.function.operand(it, 0));
            if !is_small && cx.int_width(shapes.body.function.value_type(cx, narrow)) <= Some(32) {
                let indices = self.vector(narrow);
                return Addresses {
                    base: Some(base),
                    indices: self.resize(indices, self.wide(Type::I32)),
                    scale,
                };
            }
        }
        let ty = self.wide(if is_small { Type::I32 } else { Type::I64 });
        let is_divisor = |scale: &i64| own.iter().all(|it| it.1 % scale == 0);
        let (scale, mut indices) =
            ([8, 4, 2].into_iter().find(is_divisor).unwrap_or(1), Value::from(cx.zero(ty)));
        for (index, size) in own {
            let index =
                if index.as_constant().is_some() { self.splat(index) } else { self.vector(index) };
            let index = self.resize(index, ty);
            let product = self.build.mul(index, cx.int(ty, size / scale));
            indices = self.build.add(indices, product).into();
        }
        Addresses { base: Some(base), indices, scale }
    }

    fn is_shared(&self, index: Value) -> bool {
        index.as_constant().is_some() || self.shapes.is_uniform(index)
    }

    /// `pointer` as a uniform one plus each index times its size.
    fn sum(&self, mut pointer: Value) -> Option<(Value, Vec<(Value, i64)>)> {
        let (function, cx, mut terms) = (&self.shapes.body.function, self.build.cx, Vec::new());
        while !self.shapes.is_uniform(pointer) {
            let inst = pointer.as_inst().filter(|_| terms.len() < WIDEST as usize)?;
            let Op::GetElementPtr(ty) = function.op(inst) else { return None };
            for step in cx.gep_steps(ty, function.operands(inst)[1..].iter().copied()) {
                terms.push(match step? {
                    GepStep::Elements { index, size } => (index, size),
                    GepStep::Field(bytes) => (cx.int(Type::I64, 1).into(), bytes),
                });
            }
            pointer = function.operand(inst, 0);
        }
        Some((pointer, terms))
    }

    /// Whether the emitted `pointer` is within a variable so small that 32 bits reach all of it.
    fn is_in_small_object(&self, mut pointer: Value) -> bool {
        let (function, cx) = (&*self.build.function, self.build.cx);
        loop {
            let (op, flags, base) = match (pointer.as_inst(), cx.constant_kind(pointer)) {
                (Some(inst), _) => (
                    function.op(inst),
                    function.inst(inst).flags,
                    function.operands(inst).first().copied(),
                ),
                (_, Some(ConstantKind::Expr(it))) => {
                    (it.op, it.flags, it.operands.first().map(|&it| it.into()))
                }
                _ => break,
            };
            match base
                .filter(|_| matches!(op, Op::GetElementPtr(_)) && flags.contains(Flags::INBOUNDS))
            {
                Some(base) => pointer = base,
                None => return false,
            }
        }
        let is_defined = |it: &&passwright_ir::GlobalData| {
            it.as_variable().is_some_and(|it| it.initializer.is_some())
        };
        let variable = cx.as_global(pointer).map(|it| cx.global(it)).filter(is_defined);
        variable
            .and_then(|it| cx.alloc_size(it.value_type))
            .is_some_and(|size| size <= SMALL_OBJECT)
    }

    /// Truncates or sign-extends `value` to `ty`.
    fn resize(&mut self, value: Value, ty: Type) -> Value {
        let cx = self.build.cx;
        let [from, to] = [self.type_of(value), ty].map(|it| cx.int_width(cx.scalar_type(it)));
        match from.cmp(&to) {
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Less => self.build.cast(CastOp::SExt, value, ty).into(),
            std::cmp::Ordering::Greater => self.build.cast(CastOp::Trunc, value, ty).into(),
        }
    }
}
