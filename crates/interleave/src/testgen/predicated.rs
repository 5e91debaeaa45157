//! Groups under a mask or a length: scalable ones for SVE, and fixed ones for the other targets.

use passwright_core::{Arch, Flags, IntPredicate, Target};
use passwright_ir::{Align, Attr, Attribute, CallInfo, Op, Packing, Type, TypeData, Value};
use passwright_testgen::ssa::Body;

#[derive(Clone, Copy)]
struct Group {
    element: Type,
    lanes: u32,
    factor: u32,
    is_scalable: bool,
}

impl Group {
    fn vector(self, body: &Body<'_>, element: Type, fields: u32) -> Type {
        let cx = body.cx;
        let mut vector =
            cx.as_vector(cx.vector_type(element, fields * self.lanes)).expect("it is a vector");
        vector.scalable = self.is_scalable;
        cx.intern_type(TypeData::Vector(vector))
    }

    /// A field from memory.
    fn input(self, body: &mut Body<'_>) -> Value {
        let (ty, buffer, offset) =
            (self.vector(body, self.element, 1), body.buffer(), body.dice.between(0..=7));
        let offset = body.cx.int(Type::I32, (64 * offset).into());
        let address = body.build().gep(Type::I8, buffer, &[offset.into()]);
        body.build().load_aligned(ty, address, Align::ONE).into()
    }

    fn interleave(self, body: &mut Body<'_>, element: Type, fields: &[Value]) -> Value {
        let ty = self.vector(body, element, self.factor);
        let name = body.cx.intrinsic_name(&format!("llvm.vector.interleave{}", self.factor), &[ty]);
        body.build().intrinsic(&name, ty, fields).into()
    }

    /// Mostly a mask that is the same for all fields of a record.
    fn mask(self, body: &mut Body<'_>) -> Value {
        let cx = body.cx;
        let choose = |body: &mut Body<'_>| -> Value {
            let field = self.input(body);
            let (ty, frozen) = (self.vector(body, self.element, 1), body.build().freeze(field));
            body.build().icmp(IntPredicate::Sgt, frozen, cx.zero(ty)).into()
        };
        let (mut masks, ty) =
            (vec![choose(body); self.factor as usize], self.vector(body, Type::I1, self.factor));
        let is_split = body.dice.chance(20);
        match body.dice.below(3) {
            0 if self.is_scalable => return cx.int(ty, 1).into(),
            0 => {
                let bit =
                    |lane: u32| (lane / if is_split { 1 } else { self.factor } % 3 != 1).into();
                return cx
                    .aggregate(ty, &(0..self.factor * self.lanes).map(bit).collect::<Vec<_>>())
                    .into();
            }
            1 if !self.is_scalable => {
                let lanes = (0..self.factor * self.lanes)
                    .map(|lane| (lane + u32::from(is_split)) / self.factor);
                return body.build().shuffle(masks[0], masks[0], &lanes.collect::<Vec<_>>()).into();
            }
            _ if is_split => masks[1] = choose(body),
            _ => {}
        }
        self.interleave(body, Type::I1, &masks)
    }

    /// Mostly a whole number of records.
    fn length(self, body: &mut Body<'_>) -> Value {
        let int = |body: &Body<'_>, number: u32| Value::from(body.cx.int(Type::I32, number.into()));
        let multiplier = self.factor - u32::from(body.dice.chance(20));
        if body.dice.chance(30) {
            return int(body, multiplier * (self.lanes - 1));
        }
        let (any, limit, multiplier) =
            (body.defined_value(Type::I32), int(body, self.lanes - 1), int(body, multiplier));
        let records = body.build().and(any, limit);
        body.build().with(Flags::NUW).mul(records, multiplier).into()
    }
}

pub(super) fn access(body: &mut Body<'_>) {
    let cx = body.cx;
    let (element, size) =
        body.dice.pick(&[(Type::I8, 1), (Type::I16, 2), (Type::I32, 4), (Type::I64, 8)]);
    let is_scalable = Target::new(cx.triple()).arch() == Arch::AArch64;
    let group = Group { element, lanes: 16 / size, factor: body.dice.between(2..=4), is_scalable };
    let (wide, field) = (group.vector(body, element, group.factor), group.vector(body, element, 1));
    let (address, mask, is_store) = (body.buffer(), group.mask(body), body.dice.chance(40));
    let length = (!is_scalable && body.dice.chance(50)).then(|| group.length(body));

    let mut args = vec![address, mask];
    if is_store {
        let fields: Vec<Value> = (0..group.factor).map(|_| group.input(body)).collect();
        args.insert(0, group.interleave(body, element, &fields));
    }
    let filler =
        body.dice.pick(&[cx.poison(wide), cx.poison(wide), cx.zero(wide), cx.int(wide, 7)]);
    args.extend(length.or((!is_store).then_some(filler.into())));
    let base = format!(
        "llvm.{}.{}",
        if length.is_some() { "vp" } else { "masked" },
        if is_store { "store" } else { "load" }
    );
    let name = cx.intrinsic_name(&base, &[wide, Type::PTR]);
    let call = body.build().intrinsic(&name, if is_store { Type::VOID } else { wide }, &args);
    body.build().function.edit_inst(call, |data| {
        let Op::Call(site) = &mut data.op else { return };
        let mut info: CallInfo = cx.call_info(*site).clone();
        info.attributes.set_param(
            is_store.into(),
            cx.attribute_set(&[Attribute::Number(Attr::Align, size.into())]),
        );
        *site = cx.call_site(info);
    });
    if is_store {
        return;
    }

    let name = cx.intrinsic_name(&format!("llvm.vector.deinterleave{}", group.factor), &[wide]);
    let all = cx.struct_type(&vec![field; group.factor as usize], Packing::Aligned);
    let parts = (is_scalable || body.dice.chance(50))
        .then(|| body.build().intrinsic(&name, all, &[call.into()]));
    for number in 0..group.factor {
        let lanes: Vec<u32> =
            (0..group.lanes).map(|record| record * group.factor + number).collect();
        let value = match parts {
            Some(parts) => body.build().extract_value(parts, &[number]),
            None => body.build().shuffle(call, cx.poison(wide), &lanes),
        };
        body.observe(value);
    }
}
