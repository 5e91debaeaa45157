//! Types and state spaces.

/// How the bits of a [`Type`] are meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// True or false.
    Predicate,
    /// Untyped bits.
    Bits,
    /// An unsigned integer.
    Unsigned,
    /// A two's-complement integer.
    Signed,
    /// A floating-point number.
    Float,
    /// Several numbers in one register.
    Packed,
    /// A texture, a sampler or a surface.
    Handle,
}

macro_rules! types {
    ($($variant:ident $text:literal $kind:ident $bits:literal,)*) => {
        passwright_core::keywords! {
            /// The type of a variable or of an instruction.
            #[non_exhaustive]
            pub enum Type { $($variant = $text,)* }
        }

        impl Type {
            /// How its bits are meant.
            pub fn kind(self) -> Kind {
                match self { $(Self::$variant => Kind::$kind,)* }
            }

            /// Its width.
            pub fn bits(self) -> u32 {
                match self { $(Self::$variant => $bits,)* }
            }
        }
    };
}

types! {
    Pred "pred" Predicate 1,
    B8 "b8" Bits 8,
    B16 "b16" Bits 16,
    B32 "b32" Bits 32,
    B64 "b64" Bits 64,
    U8 "u8" Unsigned 8,
    U16 "u16" Unsigned 16,
    U32 "u32" Unsigned 32,
    U64 "u64" Unsigned 64,
    S8 "s8" Signed 8,
    S16 "s16" Signed 16,
    S32 "s32" Signed 32,
    S64 "s64" Signed 64,
    B128 "b128" Bits 128,
    F16 "f16" Float 16,
    Bf16 "bf16" Float 16,
    Tf32 "tf32" Float 32,
    F32 "f32" Float 32,
    F64 "f64" Float 64,
    F16x2 "f16x2" Packed 32,
    Bf16x2 "bf16x2" Packed 32,
    F32x2 "f32x2" Packed 64,
    U16x2 "u16x2" Packed 32,
    S16x2 "s16x2" Packed 32,
    E4m3x2 "e4m3x2" Packed 16,
    E5m2x2 "e5m2x2" Packed 16,
    Texref "texref" Handle 64,
    Samplerref "samplerref" Handle 64,
    Surfref "surfref" Handle 64,
}

impl Type {
    /// Its size in memory.
    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// Whether it is a signed or an unsigned integer, or untyped bits.
    pub fn is_integer(self) -> bool {
        matches!(self.kind(), Kind::Bits | Kind::Unsigned | Kind::Signed)
    }

    /// Whether it is a signed integer.
    pub fn is_signed(self) -> bool {
        self.kind() == Kind::Signed
    }

    /// The type of this kind and twice the width, as in `mul.wide`.
    pub fn doubled(self) -> Option<Self> {
        let is_double = |wide: &&Self| wide.kind() == self.kind() && wide.bits() == 2 * self.bits();
        Self::ALL.iter().find(is_double).copied()
    }

    /// The untyped bits of this width.
    pub fn untyped(bits: u32) -> Option<Self> {
        [Self::Pred, Self::B8, Self::B16, Self::B32, Self::B64]
            .into_iter()
            .find(|ty| ty.bits() == bits)
    }
}

passwright_core::keywords! {
    /// A state space, as it is spelled.
    #[non_exhaustive]
    pub enum Space {
        Reg = "reg",
        Global = "global",
        Local = "local",
        Const = "const",
        Shared = "shared",
        SharedCta = "shared::cta",
        SharedCluster = "shared::cluster",
        Param = "param",
        ParamEntry = "param::entry",
        ParamFunc = "param::func",
        Tex = "tex",
    }
}

impl Space {
    /// The usual spelling of this space. `shared::cluster` is more than `shared`, and stays.
    pub fn plain(self) -> Self {
        match self {
            Self::SharedCta => Self::Shared,
            Self::ParamEntry | Self::ParamFunc => Self::Param,
            other => other,
        }
    }
}
