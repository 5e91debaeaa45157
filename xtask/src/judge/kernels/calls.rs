//! The calls with which OpenCL's functions of numbers are judged.

/// Functions, a call in which `@` stands for each, its type, and the error bound in ulps.
///
/// `x`, `y` and `z` are any values of the type `T`, `a`, `b` and `c` are eighths up to 4, and `n` is
/// an `int`. `S` is a lane of `T`, and `I` and `U` are the integers of its size. `t` and `i` are
/// variables. The type `R` is that of a comparison.
pub type Row = (&'static str, &'static str, &'static str, u64);

#[rustfmt::skip]
pub const FLOATS: &[Row] = &[
    ("ceil fabs floor logb rint round trunc sign", "@(x)", "T", 0),
    ("cbrt log1p rsqrt degrees radians", "@(x)", "T", 2),
    ("exp exp2 exp10 expm1 log log2 log10 sqrt", "@(x)", "T", 3),
    ("acos acosh asin asinh cos cosh sin sinh", "@(x)", "T", 4),
    ("acospi asinpi atan atanh atanpi tan tanh", "@(x)", "T", 5),
    // Both peers give these three and `fract` zeros of the wrong sign, which `edges.cl` checks.
    ("cospi sinpi", "@(x) + (S)0", "T", 4),
    ("tanpi", "@(x + x == rint(x + x) ? (T)0 : x)", "T", 6),
    ("erf erfc tgamma", "@(x)", "T", 16),
    ("lgamma", "@(a + (S)3)", "T", 16),
    ("lgamma_r", "(@(-a * (S)1.0625, &i), i)", "int", 0),
    ("copysign fdim fmod remainder step", "@(x, y)", "T", 0),
    ("fmax fmin maxmag minmag", "@(x, y) + (S)0", "T", 0),
    ("hypot", "@(x, y)", "T", 4),
    ("atan2 atan2pi", "@(x, y)", "T", 6),
    ("pow powr", "@(x, y)", "T", 16),
    ("pown rootn", "@(x, n)", "T", 16),
    ("ldexp", "@(x, n)", "T", 0),
    ("ilogb", "@(x)", "int", 0),
    ("frexp", "@(x, &i)", "T", 0),
    ("frexp", "(@(x, &i), i)", "int", 0),
    ("modf", "@(x, &t)", "T", 0),
    ("modf fract", "(@(x, &t), t)", "T", 0),
    ("sincos", "@(x, &t)", "T", 4),
    ("sincos", "(@(x, &t), t)", "T", 4),
    ("remquo", "@(x, y, &i)", "T", 0),
    ("remquo", "(@(x, y, &i), i)", "int", 0),
    ("mad fma", "@(a, b, c)", "T", 0),
    ("max min fmax fmin", "@(a, (S)1.5)", "T", 0),
    ("clamp", "@(a, min(b, c), max(b, c)) + @(a, (S)1, (S)2)", "T", 0),
    ("mix", "@(a, b, c / (S)4) + @(a, b, (S)0.25)", "T", 1),
    ("step", "@((S)2, a)", "T", 0),
    ("smoothstep", "@(b, b + (S)2, a) + @((S)1, (S)3, a)", "T", 2),
];

/// What peers without halves can't imitate with floats.
#[rustfmt::skip]
pub const WIDE_FLOATS: &[Row] = &[
    ("fract", "@(x, &t) + (S)0", "T", 0),
    ("nextafter", "@(x, y)", "T", 0),
    ("fma", "@(x, y, z)", "T", 0),
    ("nan", "@(AS(U, x))", "T", 0),
    ("isfinite isinf isnan isnormal signbit", "@(x)", "R", 0),
    ("isequal isnotequal isgreater isgreaterequal isless islessequal islessgreater isordered isunordered", "@(x, y)", "R", 0),
];

#[rustfmt::skip]
pub const SINGLES: &[Row] = &[
    ("half_cos half_exp half_exp2 half_exp10 half_log half_log2 half_log10 half_recip half_rsqrt half_sin half_sqrt half_tan \
      native_cos native_exp native_exp2 native_exp10 native_log native_log2 native_log10 native_recip native_rsqrt native_sin \
      native_sqrt native_tan", "@(a)", "T", 8192),
    ("half_divide half_powr native_divide native_powr", "@(a, b)", "T", 8192),
];

#[rustfmt::skip]
pub const GEOMETRY: &[Row] = &[
    ("dot", "(T)@(a, b)", "T", 0),
    ("length", "(T)@(x)", "T", 4),
    ("distance", "(T)@(a, b)", "T", 4),
    ("normalize", "@(x)", "T", 5),
];

pub const CROSS: &[Row] = &[("cross", "@(a, b)", "T", 0)];

#[rustfmt::skip]
pub const FAST_GEOMETRY: &[Row] = &[
    ("fast_length fast_normalize", "(T)@(a)", "T", 8192),
    ("fast_distance", "(T)@(a, b)", "T", 8192),
];

#[rustfmt::skip]
pub const INTEGERS: &[Row] = &[
    ("abs", "@(x)", "U", 0),
    ("abs_diff", "@(x, y)", "U", 0),
    ("clz popcount", "@(x)", "T", 0),
    ("add_sat sub_sat hadd rhadd max min mul_hi rotate", "@(x, y)", "T", 0),
    ("mad_hi mad_sat", "@(x, y, z)", "T", 0),
    ("max min", "@(x, (S)7)", "T", 0),
    ("clamp", "@(x, min(y, z), max(y, z))", "T", 0),
    ("any all", "(T)(S)@(AS(I, x))", "T", 0),
];

pub const NARROW: &[Row] = &[("upsample", "@(x, AS(U, y))", "W", 0)];
pub const WORDS: &[Row] =
    &[("mul24", "@(x >> 8, y >> 8)", "T", 0), ("mad24", "@(x >> 8, y >> 8, z)", "T", 0)];

#[rustfmt::skip]
pub const PICKS: &[Row] = &[
    ("bitselect", "AS(U, @(x, y, z))", "U", 0),
    ("select", "@(x, y, AS(I, z))", "T", 0),
    ("select", "@(x, y, AS(U, z))", "T", 0),
];

pub const SHUFFLES: &[Row] =
    &[("shuffle", "@(x, AS(U, z))", "T", 0), ("shuffle2", "@(x, y, AS(U, z))", "T", 0)];
