//! PTX's float instructions and conversions, which intrinsics, libdevice and inline PTX all name.

use crate::builtins::emit::{F16, F32, F64, Ty, U16, Val};
use crate::builtins::rounding::{Mode, from_bfloat};

/// What an operand's bits stand for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Format {
    /// For a bfloat16, the integer that holds it.
    pub ty: Ty,
    pub is_bfloat: bool,
}

impl From<Ty> for Format {
    fn from(ty: Ty) -> Self {
        Self::of(ty)
    }
}

impl Format {
    pub const BFLOAT: Self = Self { ty: U16, is_bfloat: true };

    pub const fn of(ty: Ty) -> Self {
        Self { ty, is_bfloat: false }
    }

    /// Two of these in one register.
    pub const fn pair(self) -> Self {
        Self { ty: Ty { lanes: 2, ..self.ty }, ..self }
    }

    pub fn is_float(self) -> bool {
        self.is_bfloat || self.ty.is_float()
    }

    /// The number that `stored` stands for, in single precision at least.
    pub fn widen(self, stored: Val<'_>) -> Val<'_> {
        match self.ty.lane() {
            _ if self.is_bfloat => from_bfloat(stored),
            F16 => stored.to(F32),
            _ => stored,
        }
    }
}

/// The words between an instruction's name and its types.
#[derive(Clone, Copy, Default)]
pub(super) struct Modifiers {
    mode: Option<Mode>,
    /// Whether the mode rounds to a whole number.
    whole: bool,
    flush: bool,
    saturate: bool,
    rectify: bool,
    keep_nan: bool,
}

impl Modifiers {
    pub fn parse(words: &[&str]) -> Option<Self> {
        let mut all = Self::default();
        for &word in words {
            match word {
                "approx" | "full" | "ieee" | "noftz" => {}
                "ftz" => all.flush = true,
                "sat" => all.saturate = true,
                "relu" => all.rectify = true,
                "NaN" | "nan" => all.keep_nan = true,
                _ => {
                    all.mode = Some(Mode::named(word.trim_end_matches('i'))?);
                    all.whole = word.ends_with('i');
                }
            }
        }
        Some(all)
    }

    fn mode(self) -> Mode {
        self.mode.unwrap_or(Mode::Nearest)
    }

    /// The modifiers for one side of a `cvt`, whose `.ftz` applies to single precision alone.
    pub fn flushing_singles_only(self, format: Format) -> Self {
        Self { flush: self.flush && format.ty == F32, ..self }
    }

    /// Turns a subnormal number into a zero, if that is asked for.
    fn flushed(self, stored: Val<'_>, format: Format) -> Val<'_> {
        if !self.flush || !format.is_float() {
            return stored;
        }
        let fraction_bits = if format.is_bfloat { 7 } else { format.ty.fraction_bits() };
        let (bits, sign) = (stored.bits(), 1 << (format.ty.bits - 1));
        let is_tiny = ((bits & !sign) >> fraction_bits).eq(0);
        stored.except(is_tiny, (bits & sign).view(stored.ty))
    }

    pub fn operand(self, stored: Val<'_>, format: Format) -> Val<'_> {
        format.widen(self.flushed(stored, format))
    }

    /// Rounds a result to the float `format`.
    fn finish(self, mut x: Val<'_>, format: Format) -> Val<'_> {
        if self.saturate {
            x = x.gt(0).pick(x.min(1), 0);
        } else if self.rectify {
            x = x.except(x.le(0), 0);
        }
        let mode = self.mode();
        self.flushed(
            if format.is_bfloat { mode.to_bfloat(x) } else { mode.convert(x, format.ty) },
            format,
        )
    }

    /// `cvt`, of what [`Modifiers::operand`] gave.
    pub fn convert(self, x: Val<'_>, to: Format) -> Val<'_> {
        if to.is_float() {
            return self.finish(if self.whole { self.mode().whole(x) } else { x }, to);
        }
        let number = self.mode().convert(x, to.ty);
        if x.ty.is_float() && (x.ty.bits == 64 || to.ty.bits == 64) {
            return number.except(x.is_nan(), 1 << (to.ty.bits - 1));
        }
        number
    }

    /// The float instruction `name`, on operands that are stored in `format`.
    pub fn compute<'a>(self, name: &str, format: Format, stored: &[Val<'a>]) -> Option<Val<'a>> {
        let (mode, is_directed) = (self.mode(), self.mode() != Mode::Nearest);
        if !format.is_float() || (is_directed && format.ty.bits == 64) {
            return None;
        }
        // A double holds a product of floats, and tells a quotient or a root from any float.
        let widen = |&stored: &Val<'a>| {
            let x = self.operand(stored, format);
            if is_directed { x.to(F64) } else { x }
        };
        let extreme = |a: Val<'a>, b, [number, nan]: [&str; 2]| {
            a.apply(if self.keep_nan { nan } else { number }, [b])
        };
        let result = match (name, &stored.iter().map(widen).collect::<Vec<_>>()[..]) {
            ("add", &[a, b]) if is_directed => mode.sum(a, b),
            ("sub", &[a, b]) if is_directed => mode.sum(a, -b),
            ("fma", &[a, b, c]) if is_directed || format.ty.bits == 16 => mode.fused(a, b, c),
            ("add", &[a, b]) => a + b,
            ("sub", &[a, b]) => a - b,
            ("mul", &[a, b]) => a * b,
            ("div", &[a, b]) => a / b,
            ("fma", &[a, b, c]) => a.apply("fma", [b, c]),
            ("min" | "fmin", &[a, b]) => extreme(a, b, ["minimumnum", "minimum"]),
            ("max" | "fmax", &[a, b]) => extreme(a, b, ["maximumnum", "maximum"]),
            ("neg", &[a]) => -a,
            ("abs" | "fabs", &[a]) => a.abs(),
            ("rcp", &[a]) => a.recip(),
            ("rsqrt", &[a]) => a.in_double(|a| a.sqrt().recip()),
            ("ex2", &[a]) => a.apply("exp2", []),
            ("lg2", &[a]) => a.apply("log2", []),
            ("saturate", &[a]) => return Some(Self { saturate: true, ..self }.finish(a, format)),
            ("sqrt" | "sin" | "cos" | "tanh" | "floor" | "ceil" | "trunc", &[a]) => {
                a.apply(name, [])
            }
            _ => return None,
        };
        Some(self.finish(result, format))
    }
}
