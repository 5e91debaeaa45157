//! The table of types.

use passwright_ir::{StructName, Type, TypeData};

use super::numbering::Numbering;
use super::styles;
use crate::bitstream::BitWriter;
use crate::format::codes::ty;
use crate::format::enums::{FLOAT_TYPES, PLAIN_TYPES};

pub(super) fn write(numbering: &Numbering<'_>, out: &mut BitWriter) {
    let block = out.enter(&styles::TYPES);
    out.record(ty::COUNT, &[numbering.types.items().len() as u64]);
    for &ty in numbering.types.items() {
        let (code, fields) = record(numbering, ty, out);
        out.record(code, &fields);
    }
    out.exit(block);
}

/// The record of `ty`. Its name, if it has one, is written to `out`.
fn record(numbering: &Numbering<'_>, ty: Type, out: &mut BitWriter) -> (u64, Vec<u64>) {
    let (cx, id) = (numbering.cx, |ty: &Type| numbering.types.id(*ty));
    let with_types = |first: &[u64], types: &[Type]| -> Vec<u64> {
        first.iter().copied().chain(types.iter().map(id)).collect()
    };
    match cx.type_data(ty) {
        TypeData::Int(width) => (ty::INTEGER, vec![(*width).into()]),
        TypeData::Pointer(space) => (ty::POINTER, vec![space.0.into()]),
        TypeData::Array(element, len) => (ty::ARRAY, vec![*len, id(element)]),
        TypeData::Vector(vector) => {
            let fields = [vector.lanes.into(), id(&vector.element)].into_iter();
            (ty::VECTOR, fields.chain(vector.scalable.then_some(1)).collect())
        }
        TypeData::Struct(data) => {
            if let Some(StructName::Text(name)) = data.name() {
                out.text_record(ty::NAME, &[], cx.text(name));
            }
            let code = match data.name() {
                None => ty::LITERAL_STRUCT,
                Some(_) if data.is_opaque() => ty::OPAQUE,
                Some(_) => ty::NAMED_STRUCT,
            };
            (code, with_types(&[data.is_packed().into()], data.fields()))
        }
        TypeData::Function(signature) => {
            let first = [signature.is_variadic().into(), id(&signature.result())];
            (ty::FUNCTION, with_types(&first, signature.params()))
        }
        TypeData::Target(name, types, numbers) => {
            out.text_record(ty::NAME, &[], cx.text(*name));
            let mut fields = with_types(&[types.len() as u64], types);
            fields.extend(numbers.iter().map(|&number| u64::from(number)));
            (ty::TARGET, fields)
        }
        _ => {
            let plain = PLAIN_TYPES.iter().find(|row| row.1 == ty).map(|row| row.0);
            let float =
                FLOAT_TYPES.iter().find(|row| Some(row.1) == cx.float_format(ty)).map(|row| row.0);
            (plain.or(float).expect("every type has a record"), Vec::new())
        }
    }
}
