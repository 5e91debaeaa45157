//! Prints constants. This recurses on their nesting, which readers limit.

use passwright_core::{Flags, Float, FloatFormat, Int};

use super::Printer;
use super::text::Text;
use super::types::float_spelling;
use crate::op::FLAG_KEYWORDS;
use crate::{
    Constant, ConstantExpr, ConstantKind, Global, Indices, InlineAsm, Op, Symbol, Type, TypeData,
};

impl Printer<'_> {
    pub(super) fn typed_constant(&mut self, constant: Constant) -> &mut Text {
        self.ty(self.cx.constant_data(constant).ty).char(b' ');
        self.constant(constant)
    }

    fn constant_list(&mut self, constants: &[Constant]) -> &mut Text {
        for (index, &constant) in constants.iter().enumerate() {
            self.out.comma(index);
            self.typed_constant(constant);
        }
        &mut self.out
    }

    pub(super) fn constant(&mut self, constant: Constant) -> &mut Text {
        match &self.cx.constant_data(constant).kind {
            ConstantKind::Int(value) => self.out.int(value),
            _ => self.any_constant(constant),
        }
    }

    #[inline(never)]
    fn any_constant(&mut self, constant: Constant) -> &mut Text {
        let data = self.cx.constant_data(constant);
        match &data.kind {
            ConstantKind::Int(value) => self.out.int(value),
            &ConstantKind::Float(value) => self.out.float(value),
            ConstantKind::Zero => match self.cx.type_data(data.ty) {
                TypeData::Pointer(_) => self.out.str("null"),
                TypeData::Token => self.out.str("none"),
                _ => self.out.str("zeroinitializer"),
            },
            ConstantKind::Undef => self.out.str("undef"),
            ConstantKind::Poison => self.out.str("poison"),
            ConstantKind::Bytes(bytes) => self.out.char(b'c').quoted(bytes),
            &ConstantKind::Splat(lane) => self.splat(data.ty, lane),
            ConstantKind::Aggregate(members) => match self.cx.type_data(data.ty) {
                TypeData::Struct(data) if data.is_packed() => self.enclosed("<{ ", members, " }>"),
                TypeData::Struct(_) => self.enclosed("{ ", members, " }"),
                TypeData::Vector(_) => self.enclosed("<", members, ">"),
                _ => self.enclosed("[", members, "]"),
            },
            &ConstantKind::Global(global) => self.global_name(global),
            &ConstantKind::BlockAddress(function, label) => {
                self.block_address(function, label, data.ty)
            }
            &ConstantKind::DsoLocalEquivalent(global) => {
                self.out.str("dso_local_equivalent ");
                self.global_name(global)
            }
            &ConstantKind::NoCfi(global) => {
                self.out.str("no_cfi ");
                self.global_name(global)
            }
            ConstantKind::PtrAuth(operands) => self.enclosed("ptrauth (", operands, ")"),
            ConstantKind::Expr(expr) => self.expression(expr, data.ty),
            ConstantKind::InlineAsm(asm) => self.inline_asm(asm),
            &ConstantKind::Metadata(metadata) => self.metadata(metadata),
        }
    }

    fn splat(&mut self, ty: Type, lane: Constant) -> &mut Text {
        if self.cx.llvm_version.has_splats() {
            return self.enclosed("splat (", &[lane], ")");
        }
        match self.cx.member_count(ty) {
            Some(lanes) => self.enclosed("<", &vec![lane; lanes as usize], ">"),
            None => self.constant(self.cx.splat_expression(ty, lane)),
        }
    }

    fn enclosed(&mut self, open: &str, members: &[Constant], close: &str) -> &mut Text {
        self.out.str(open);
        self.constant_list(members).str(close)
    }

    #[inline]
    pub(super) fn global_name(&mut self, global: Global) -> &mut Text {
        self.out.char(b'@');
        match self.cx.global_name(global) {
            [] => match self.numbering.global(global) {
                Some(number) => self.out.number(number),
                None => self.out.str(&self.cx.display_global(global)),
            },
            name => self.out.name(name),
        }
    }

    fn block_address(&mut self, function: Global, label: Symbol, ty: Type) -> &mut Text {
        let block = self.numbering.label(function, label);
        if block.is_none() && self.numbering.covers_module() {
            self.out.str("inttoptr (i32 1 to ");
            return self.ty(ty).char(b')');
        }
        self.out.str("blockaddress(");
        self.global_name(function).str(", %").bytes(block.unwrap_or(b"<elsewhere>")).char(b')')
    }

    fn expression(&mut self, expr: &ConstantExpr, ty: Type) -> &mut Text {
        let cx = self.cx;
        self.out.str(expr.op.keyword()).flags(cx.spelled_flags(expr.op, ty, expr.flags));
        let mut marked = None;
        match (expr.op, expr.in_range) {
            (Op::ICmp(predicate), _) => _ = self.out.char(b' ').str(predicate.keyword()),
            (Op::FCmp(predicate), _) => _ = self.out.char(b' ').str(predicate.keyword()),
            (_, Some((start, end))) if cx.llvm_version.has_inrange_offsets() => {
                self.out.str(" inrange(").number(start).str(", ").number(end).char(b')');
            }
            _ => marked = cx.index_in_range(expr).map(|index| 1 + index),
        }
        self.out.str(" (");
        if let Op::GetElementPtr(source) = expr.op {
            self.ty(source).str(", ");
        }
        for (index, &operand) in expr.operands.iter().enumerate() {
            self.out.comma(index).when(marked == Some(index), "inrange ");
            self.typed_constant(operand);
        }
        match expr.op {
            Op::Cast(_) => {
                self.out.str(" to ");
                self.ty(ty);
            }
            Op::ShuffleVector(mask) => self.shuffle_mask(mask, ty),
            _ => {}
        }
        self.out.char(b')')
    }

    /// The last operand of a shuffle whose result has the type `result`, with its comma.
    pub(super) fn shuffle_mask(&mut self, mask: Indices, result: Type) {
        let mask = self.cx.index_list(mask);
        self.out.str(", ");
        self.ty(self.cx.with_scalar_type(result, Type::I32)).char(b' ');
        if mask.iter().all(|&lane| lane == 0) {
            self.out.str("zeroinitializer");
        } else if mask.iter().all(|&lane| lane == Indices::POISON_LANE) {
            self.out.str("poison");
        } else {
            self.out.char(b'<');
            for (index, &lane) in mask.iter().enumerate() {
                self.out.comma(index).str("i32 ");
                if lane == Indices::POISON_LANE {
                    self.out.str("poison")
                } else {
                    self.out.number(lane)
                };
            }
            self.out.char(b'>');
        }
    }

    fn inline_asm(&mut self, asm: &InlineAsm) -> &mut Text {
        self.out
            .str("asm ")
            .when(asm.side_effect, "sideeffect ")
            .when(asm.align_stack, "alignstack ");
        self.out.when(asm.intel_dialect, "inteldialect ").when(asm.unwind, "unwind ");
        self.out.quoted(self.cx.text(asm.template)).str(", ").quoted(self.cx.text(asm.constraints))
    }
}

impl Text {
    /// Each flag, after a space.
    #[inline]
    pub(super) fn flags(&mut self, mut flags: Flags) -> &mut Self {
        for &(word, set) in FLAG_KEYWORDS {
            if flags.is_empty() {
                break;
            }
            if flags.contains(set) {
                self.char(b' ').str(word);
                flags -= set;
            }
        }
        self
    }

    #[inline]
    pub(super) fn int(&mut self, value: &Int) -> &mut Self {
        match value.to_i64() {
            Some(small) if value.width() == 1 => {
                self.str(if small == 0 { "false" } else { "true" })
            }
            Some(small) => self.number(small),
            None => self.str(&value.to_string()),
        }
    }

    fn float(&mut self, value: Float) -> &mut Self {
        let (format, bits) = (value.format(), value.to_bits());
        if let Some(letter) = float_spelling(format).1 {
            // The two 128-bit formats are written with their low half first.
            let bits = if format.bits() == 128 { bits.rotate_left(64) } else { bits };
            return self.str("0x").char(letter).hex(bits, format.bits() / 4);
        }
        debug_assert!(matches!(format, FloatFormat::Single | FloatFormat::Double));
        let double = value.to_f64_exact().expect("a float or double is exactly a double");
        let decimal = format!("{double:.6e}");
        match decimal.split_once('e') {
            Some((digits, exponent)) if decimal.parse() == Ok(double) => {
                let (sign, size) =
                    exponent.strip_prefix('-').map_or((b'+', exponent), |size| (b'-', size));
                self.str(digits).char(b'e').char(sign).when(size.len() < 2, "0").str(size)
            }
            _ => self.str("0x").hex(double.to_bits().into(), 16),
        }
    }
}
