//! Prints types. The text of each is made once and kept.

use passwright_core::{AddressSpace, FloatFormat};

use super::Printer;
use super::text::{Padded, Text};
use crate::types::COMMON_TYPE_TEXTS;
use crate::{Context, StructName, StructType, Type, TypeData};

/// How each floating-point type is spelled, and the letter that follows `0x` in its constants.
pub const FLOAT_KEYWORDS: &[(&str, FloatFormat, Option<u8>)] = &[
    ("float", FloatFormat::Single, None),
    ("double", FloatFormat::Double, None),
    ("half", FloatFormat::Half, Some(b'H')),
    ("bfloat", FloatFormat::BFloat, Some(b'R')),
    ("x86_fp80", FloatFormat::X87, Some(b'K')),
    ("fp128", FloatFormat::Quad, Some(b'L')),
    ("ppc_fp128", FloatFormat::DoubleDouble, Some(b'M')),
];

pub(super) fn float_spelling(format: FloatFormat) -> (&'static str, Option<u8>) {
    let row = FLOAT_KEYWORDS.iter().find(|row| row.1 == format).expect("every format has a row");
    (row.0, row.2)
}

impl Context {
    #[inline]
    pub(crate) fn type_text(&self, ty: Type) -> &[u8] {
        self.types.get(ty.0).text.get_or_init(|| self.spell_type(ty))
    }

    fn spell_type(&self, ty: Type) -> Box<[u8]> {
        let mut out = Text::default();
        match self.type_data(ty) {
            TypeData::Void => out.str("void"),
            TypeData::Label => out.str("label"),
            TypeData::Metadata => out.str("metadata"),
            TypeData::Token => out.str("token"),
            TypeData::X86Amx => out.str("x86_amx"),
            &TypeData::Int(width) => out.char(b'i').number(width),
            &TypeData::Float(format) => out.str(float_spelling(format).0),
            TypeData::Pointer(AddressSpace(0)) => out.str("ptr"),
            &TypeData::Pointer(space) => out.str("ptr ").address_space(space),
            TypeData::Vector(vector) => {
                out.char(b'<').when(vector.scalable, "vscale x ").number(vector.lanes);
                out.str(" x ").bytes(self.type_text(vector.element)).char(b'>')
            }
            &TypeData::Array(element, len) => {
                out.char(b'[').number(len).str(" x ").bytes(self.type_text(element)).char(b']')
            }
            TypeData::Struct(data) => match data.name() {
                Some(StructName::Text(name)) => out.char(b'%').name(self.text(name)),
                Some(StructName::Number(number)) => out.char(b'%').number(number),
                None => out.struct_body(self, data),
            },
            TypeData::Function(signature) => {
                out.bytes(self.type_text(signature.result()))
                    .str(" (")
                    .types(self, signature.params());
                out.ellipsis(signature.is_variadic(), signature.params().len()).char(b')')
            }
            TypeData::Target(name, types, numbers) => {
                out.str("target(").quoted(self.text(*name)).comma(types.len()).types(self, types);
                numbers
                    .iter()
                    .fold(&mut out, |out, &number| out.str(", ").number(number))
                    .char(b')')
            }
        };
        out.0.into()
    }
}

impl Text {
    fn types(&mut self, cx: &Context, types: &[Type]) -> &mut Self {
        types
            .iter()
            .enumerate()
            .fold(self, |out, (index, &ty)| out.comma(index).bytes(cx.type_text(ty)))
    }

    /// `...` after `count` parameters, if `wanted`.
    pub(super) fn ellipsis(&mut self, wanted: bool, count: usize) -> &mut Self {
        if wanted { self.comma(count).str("...") } else { self }
    }

    pub(super) fn address_space(&mut self, space: AddressSpace) -> &mut Self {
        self.str("addrspace(").number(space.0).char(b')')
    }

    pub(super) fn struct_body(&mut self, cx: &Context, data: &StructType) -> &mut Self {
        if data.is_opaque() {
            return self.str("opaque");
        }
        let padding = if data.fields().is_empty() { "" } else { " " };
        self.when(data.is_packed(), "<").char(b'{').str(padding).types(cx, data.fields());
        self.str(padding).char(b'}').when(data.is_packed(), ">")
    }
}

impl Printer<'_> {
    #[inline(always)]
    pub(super) fn ty(&mut self, ty: Type) -> &mut Text {
        static COMMON: [Padded<8>; COMMON_TYPE_TEXTS.len()] = {
            let (mut table, mut index) = ([Padded::new("", ""); COMMON_TYPE_TEXTS.len()], 0);
            while index < table.len() {
                table[index] = Padded::new(COMMON_TYPE_TEXTS[index], "");
                index += 1;
            }
            table
        };
        match COMMON.get(ty.0 as usize) {
            Some(text) => self.out.padded(text),
            None => self.other_type(ty),
        }
    }

    #[inline(never)]
    fn other_type(&mut self, ty: Type) -> &mut Text {
        self.out.bytes(self.cx.type_text(ty))
    }
}
