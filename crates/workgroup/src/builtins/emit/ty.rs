//! Types as the source languages see them, where integers have a sign.

use passwright_core::FloatFormat;
use passwright_ir::{Context, Type, TypeData};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Signed,
    Unsigned,
    Float,
    /// Neither a number nor a vector of numbers.
    Other(Type),
}

/// A scalar, which has one lane, or a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ty {
    pub kind: Kind,
    pub bits: u32,
    pub lanes: u32,
}

pub const BOOL: Ty = Ty::scalar(Kind::Unsigned, 1);
pub const I8: Ty = Ty::scalar(Kind::Signed, 8);
pub const I16: Ty = Ty::scalar(Kind::Signed, 16);
pub const I32: Ty = Ty::scalar(Kind::Signed, 32);
pub const I64: Ty = Ty::scalar(Kind::Signed, 64);
pub const U8: Ty = Ty::scalar(Kind::Unsigned, 8);
pub const U16: Ty = Ty::scalar(Kind::Unsigned, 16);
pub const U32: Ty = Ty::scalar(Kind::Unsigned, 32);
pub const U64: Ty = Ty::scalar(Kind::Unsigned, 64);
pub const F16: Ty = Ty::scalar(Kind::Float, 16);
pub const F32: Ty = Ty::scalar(Kind::Float, 32);
pub const F64: Ty = Ty::scalar(Kind::Float, 64);

impl Ty {
    const fn scalar(kind: Kind, bits: u32) -> Self {
        Self { kind, bits, lanes: 1 }
    }

    /// `ty`, whose integers count as signed.
    pub fn of(cx: &Context, ty: Type) -> Self {
        let other = Self::scalar(Kind::Other(ty), 8);
        let lanes = match cx.as_vector(ty) {
            None => 1,
            Some(vector) if !vector.scalable && (2..=16).contains(&vector.lanes) => vector.lanes,
            Some(_) => return other,
        };
        let lane = match *cx.type_data(cx.scalar_type(ty)) {
            TypeData::Int(1) => BOOL,
            TypeData::Int(bits @ (8 | 16 | 32 | 64)) => Self::scalar(Kind::Signed, bits),
            TypeData::Float(FloatFormat::Half) => F16,
            TypeData::Float(FloatFormat::Single) => F32,
            TypeData::Float(FloatFormat::Double) => F64,
            _ => return other,
        };
        lane.times(lanes)
    }

    pub fn ir(self, cx: &Context) -> Type {
        let lane = match self.kind {
            Kind::Signed | Kind::Unsigned => cx.int_type(self.bits),
            Kind::Float => cx.float_type(self.format()),
            Kind::Other(ty) => return ty,
        };
        if self.lanes == 1 { lane } else { cx.vector_type(lane, self.lanes) }
    }

    pub fn format(self) -> FloatFormat {
        match self.bits {
            16 => FloatFormat::Half,
            32 => FloatFormat::Single,
            _ => FloatFormat::Double,
        }
    }

    /// The number of bits that a float stores after its point.
    pub fn fraction_bits(self) -> i64 {
        match self.bits {
            16 => 10,
            32 => 23,
            _ => 52,
        }
    }

    pub fn is_float(self) -> bool {
        self.kind == Kind::Float
    }

    pub fn is_int(self) -> bool {
        matches!(self.kind, Kind::Signed | Kind::Unsigned)
    }

    pub fn is_signed(self) -> bool {
        self.kind == Kind::Signed
    }

    pub fn times(self, lanes: u32) -> Self {
        Self { lanes, ..self }
    }

    pub fn lane(self) -> Self {
        self.times(1)
    }

    pub fn with_kind(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    pub fn with_bits(self, bits: u32) -> Self {
        Self { bits, ..self }
    }

    pub fn bytes(self) -> u64 {
        u64::from(self.bits.div_ceil(8) * self.lanes)
    }

    /// The least and the greatest value of an integer of at most 64 bits.
    pub fn range(self) -> (i128, i128) {
        let count = 1i128 << self.bits.min(64);
        if self.is_signed() { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
    }

    /// The type as the name of an intrinsic spells it.
    pub fn suffix(self) -> String {
        let letter = if self.is_float() { 'f' } else { 'i' };
        match self.lanes {
            1 => format!("{letter}{}", self.bits),
            lanes => format!("v{lanes}{letter}{}", self.bits),
        }
    }
}
