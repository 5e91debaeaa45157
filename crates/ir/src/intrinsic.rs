//! The target-independent intrinsics whose meaning we know.
//!
//! Any other intrinsic is a call like any other: it does whatever its attributes allow.
//!
//! A signature is a list of words, the result first:
//!
//! | Word | Matches |
//! |---|---|
//! | `int`, `float` | Such a scalar or a vector of them. The type gets the next number. |
//! | `ints`, `floats`, `vector`, `ptr`, `any` | Likewise. The first three are vectors. |
//! | `0`, `1` | The type with that number. |
//! | `lane`, `mask`, `overflow` | A lane of type 0, type 0 with `i1` lanes, or the pair of type 0 and that. |
//! | `imm.` before a word | The same, and every call passes a constant. |
//!
//! After `+` comes an older signature that means the same. After `|` comes an older one that LLVM
//! upgrades and we don't interpret.

use std::sync::LazyLock;

use passwright_core::keywords;
use smallvec::SmallVec;

use crate::{
    Context, Global, GlobalData, MemoryEffects, MemoryKind, MemoryUse, Packing, Signature, Type,
    Value,
};

/// What an intrinsic does beside computing its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Behaviour {
    /// Nothing, and no operands make it undefined behaviour.
    Pure,
    /// Nothing, but its answer depends on where it stands.
    Query,
    /// Keeps its place by pretending to write memory that the module can't see.
    Hidden,
    ReadsArguments,
    TouchesArguments,
    /// May touch any memory, and returns.
    Returns,
    /// May stop the program.
    Traps,
}

macro_rules! intrinsics {
    ($($behaviour:ident { $($name:ident = $text:literal $signature:literal,)* })*) => {
        keywords! {
            /// An intrinsic, by its name without `llvm.` and without type suffixes.
            ///
            /// `lifetime.start` and `lifetime.end` have a size before their pointer in older text.
            #[non_exhaustive]
            pub enum Intrinsic { $($($name = $text,)*)* }
        }

        impl Intrinsic {
            #[inline]
            pub(crate) fn behaviour(self) -> Behaviour {
                match self { $($(Self::$name)|* => Behaviour::$behaviour,)* }
            }

            fn signatures(self) -> &'static str {
                match self { $($(Self::$name => $signature,)*)* }
            }
        }
    };
}

intrinsics! {
    Pure {
        Abs = "abs" "int 0 imm.i1",
        Ctlz = "ctlz" "int 0 imm.i1 | int 0",
        Cttz = "cttz" "int 0 imm.i1 | int 0",
        Ctpop = "ctpop" "int 0",
        Bswap = "bswap" "int 0",
        BitReverse = "bitreverse" "int 0",
        SMax = "smax" "int 0 0",
        SMin = "smin" "int 0 0",
        UMax = "umax" "int 0 0",
        UMin = "umin" "int 0 0",
        SAddSat = "sadd.sat" "int 0 0",
        UAddSat = "uadd.sat" "int 0 0",
        SSubSat = "ssub.sat" "int 0 0",
        USubSat = "usub.sat" "int 0 0",
        SShlSat = "sshl.sat" "int 0 0",
        UShlSat = "ushl.sat" "int 0 0",
        FShl = "fshl" "int 0 0 0",
        FShr = "fshr" "int 0 0 0",
        SCmp = "scmp" "int int 1",
        UCmp = "ucmp" "int int 1",
        SAddWithOverflow = "sadd.with.overflow" "overflow int 0",
        UAddWithOverflow = "uadd.with.overflow" "overflow int 0",
        SSubWithOverflow = "ssub.with.overflow" "overflow int 0",
        USubWithOverflow = "usub.with.overflow" "overflow int 0",
        SMulWithOverflow = "smul.with.overflow" "overflow int 0",
        UMulWithOverflow = "umul.with.overflow" "overflow int 0",
        FAbs = "fabs" "float 0",
        Sqrt = "sqrt" "float 0",
        Floor = "floor" "float 0",
        Ceil = "ceil" "float 0",
        Trunc = "trunc" "float 0",
        Rint = "rint" "float 0",
        NearbyInt = "nearbyint" "float 0",
        Round = "round" "float 0",
        RoundEven = "roundeven" "float 0",
        Canonicalize = "canonicalize" "float 0",
        Sin = "sin" "float 0",
        Cos = "cos" "float 0",
        Tan = "tan" "float 0",
        Asin = "asin" "float 0",
        Acos = "acos" "float 0",
        Atan = "atan" "float 0",
        Sinh = "sinh" "float 0",
        Cosh = "cosh" "float 0",
        Tanh = "tanh" "float 0",
        Exp = "exp" "float 0",
        Exp2 = "exp2" "float 0",
        Exp10 = "exp10" "float 0",
        Log = "log" "float 0",
        Log2 = "log2" "float 0",
        Log10 = "log10" "float 0",
        CopySign = "copysign" "float 0 0",
        MinNum = "minnum" "float 0 0",
        MaxNum = "maxnum" "float 0 0",
        Minimum = "minimum" "float 0 0",
        Maximum = "maximum" "float 0 0",
        MinimumNum = "minimumnum" "float 0 0",
        MaximumNum = "maximumnum" "float 0 0",
        Pow = "pow" "float 0 0",
        Atan2 = "atan2" "float 0 0",
        Fma = "fma" "float 0 0 0",
        FMulAdd = "fmuladd" "float 0 0 0",
        Powi = "powi" "float 0 int",
        Ldexp = "ldexp" "float 0 int",
        Frexp = "frexp" "any float",
        Modf = "modf" "any float",
        FpToSiSat = "fptosi.sat" "int float",
        FpToUiSat = "fptoui.sat" "int float",
        Lrint = "lrint" "int float",
        Llrint = "llrint" "int float",
        Lround = "lround" "int float",
        Llround = "llround" "int float",
        IsFpClass = "is.fpclass" "mask float imm.i32",
        Expect = "expect" "int 0 0",
        ExpectWithProbability = "expect.with.probability" "int 0 0 imm.any",
        PtrMask = "ptrmask" "any 0 int",
        VScale = "vscale" "int",
        ThreadLocalAddress = "threadlocal.address" "ptr 0",
        VectorReduceAdd = "vector.reduce.add" "lane ints",
        VectorReduceMul = "vector.reduce.mul" "lane ints",
        VectorReduceAnd = "vector.reduce.and" "lane ints",
        VectorReduceOr = "vector.reduce.or" "lane ints",
        VectorReduceXor = "vector.reduce.xor" "lane ints",
        VectorReduceSMax = "vector.reduce.smax" "lane ints",
        VectorReduceSMin = "vector.reduce.smin" "lane ints",
        VectorReduceUMax = "vector.reduce.umax" "lane ints",
        VectorReduceUMin = "vector.reduce.umin" "lane ints",
        VectorReduceFMax = "vector.reduce.fmax" "lane floats",
        VectorReduceFMin = "vector.reduce.fmin" "lane floats",
        VectorReduceFMaximum = "vector.reduce.fmaximum" "lane floats",
        VectorReduceFMinimum = "vector.reduce.fminimum" "lane floats",
        VectorReduceFAdd = "vector.reduce.fadd" "lane lane floats",
        VectorReduceFMul = "vector.reduce.fmul" "lane lane floats",
        VectorReverse = "vector.reverse" "vector 0",
        VectorInsert = "vector.insert" "vector 0 vector imm.i64",
        VectorExtract = "vector.extract" "vector vector imm.i64",
        StepVector = "stepvector" "ints",
        GetActiveLaneMask = "get.active.lane.mask" "ints int 1",
        VectorInterleave2 = "vector.interleave2" "vector vector 1",
        VectorInterleave3 = "vector.interleave3" "vector vector 1 1",
        VectorInterleave4 = "vector.interleave4" "vector vector 1 1 1",
        VectorInterleave5 = "vector.interleave5" "vector vector 1 1 1 1",
        VectorInterleave6 = "vector.interleave6" "vector vector 1 1 1 1 1",
        VectorInterleave7 = "vector.interleave7" "vector vector 1 1 1 1 1 1",
        VectorInterleave8 = "vector.interleave8" "vector vector 1 1 1 1 1 1 1",
        VectorDeinterleave2 = "vector.deinterleave2" "any vector",
        VectorDeinterleave3 = "vector.deinterleave3" "any vector",
        VectorDeinterleave4 = "vector.deinterleave4" "any vector",
        VectorDeinterleave5 = "vector.deinterleave5" "any vector",
        VectorDeinterleave6 = "vector.deinterleave6" "any vector",
        VectorDeinterleave7 = "vector.deinterleave7" "any vector",
        VectorDeinterleave8 = "vector.deinterleave8" "any vector",
    }
    Query {
        IsConstant = "is.constant" "i1 any",
        ObjectSize = "objectsize" "int ptr imm.i1 imm.i1 imm.i1 | int ptr i1 | int ptr i1 i1",
        DoNothing = "donothing" "void",
    }
    Hidden {
        Assume = "assume" "void i1",
        SideEffect = "sideeffect" "void",
        NoAliasScopeDecl = "experimental.noalias.scope.decl" "void metadata",
        LaunderInvariantGroup = "launder.invariant.group" "ptr 0",
    }
    ReadsArguments {
        MaskedLoad = "masked.load" "vector ptr mask 0 | vector ptr i32 mask 0",
        LoadRelative = "load.relative" "ptr ptr int",
    }
    TouchesArguments {
        Memcpy = "memcpy" "void ptr ptr int imm.i1 | void ptr ptr int i32 i1",
        Memmove = "memmove" "void ptr ptr int imm.i1 | void ptr ptr int i32 i1",
        MemcpyInline = "memcpy.inline" "void ptr ptr int imm.i1",
        Memset = "memset" "void ptr i8 int imm.i1 | void ptr i8 int i32 i1",
        MemsetInline = "memset.inline" "void ptr i8 int imm.i1",
        LifetimeStart = "lifetime.start" "void ptr + void i64 ptr | void i64",
        LifetimeEnd = "lifetime.end" "void ptr + void i64 ptr | void i64",
        InvariantStart = "invariant.start" "ptr imm.i64 ptr",
        InvariantEnd = "invariant.end" "void ptr imm.i64 ptr",
        MaskedStore = "masked.store" "void vector ptr mask | void vector ptr i32 mask",
    }
    Returns {
        VaStart = "va_start" "void ptr",
        VaEnd = "va_end" "void ptr",
        VaCopy = "va_copy" "void ptr 0",
        StackSave = "stacksave" "ptr",
        StackRestore = "stackrestore" "void ptr",
        Prefetch = "prefetch" "void ptr imm.i32 imm.i32 imm.i32 | void ptr i32 i32",
        MaskedGather = "masked.gather" "vector vector mask 0 | vector vector i32 mask 0",
        MaskedScatter = "masked.scatter" "void vector vector mask | void vector vector i32 mask",
    }
    Traps {
        Trap = "trap" "void",
        DebugTrap = "debugtrap" "void",
        UbsanTrap = "ubsantrap" "void imm.i8",
    }
}

impl Intrinsic {
    /// The intrinsic that a global called `name` would be, whatever its signature.
    pub(crate) fn named(name: &[u8]) -> Option<Self> {
        let name = name.strip_prefix(b"llvm.")?;
        let suffix =
            (0..name.len()).find(|&at| name[at] == b'.' && starts_with_type(&name[at + 1..]));
        Self::from_keyword(&name[..suffix.unwrap_or(name.len())])
    }

    pub(crate) fn recognise(cx: &Context, name: &[u8], global: &GlobalData) -> Option<Self> {
        let intrinsic = Self::named(name)?;
        let signature = global.as_function().and(cx.as_signature(global.value_type))?;
        let interpreted = intrinsic.signatures().split(" | ").next()?;
        interpreted.split(" + ").any(|words| fits(cx, words, signature)).then_some(intrinsic)
    }

    /// Whether LLVM takes a declaration of this intrinsic with `signature`.
    pub(crate) fn accepts(self, cx: &Context, signature: &Signature) -> bool {
        self.signatures().split(['|', '+']).any(|words| fits(cx, words, signature))
    }

    /// One bit for each argument that must be a constant.
    pub(crate) fn immediate_arguments(self) -> u8 {
        static MASKS: LazyLock<Vec<u8>> = LazyLock::new(|| {
            let mask = |intrinsic: &Intrinsic| {
                let current = intrinsic.signatures().split(['|', '+']).next().unwrap_or_default();
                let params = current.split_ascii_whitespace().skip(1).enumerate();
                params.map(|(index, word)| u8::from(word.starts_with("imm.")) << index).sum()
            };
            Intrinsic::ALL.iter().map(mask).collect()
        });
        MASKS[self as usize]
    }

    pub(crate) fn memory_effects(self) -> MemoryEffects {
        let only = |kind, usage| MemoryEffects::NONE.with(kind, usage);
        match self.behaviour() {
            Behaviour::Pure | Behaviour::Query => MemoryEffects::NONE,
            Behaviour::Hidden => only(MemoryKind::Inaccessible, MemoryUse::ReadWrite),
            Behaviour::ReadsArguments => only(MemoryKind::Argument, MemoryUse::Read),
            Behaviour::TouchesArguments => only(MemoryKind::Argument, MemoryUse::ReadWrite),
            Behaviour::Returns | Behaviour::Traps => MemoryEffects::ANY,
        }
    }
}

/// Whether `text` starts with a type as LLVM mangles it into the name of an intrinsic.
fn starts_with_type(text: &[u8]) -> bool {
    let letters = text.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
    matches!(
        (&text[..letters], text.get(letters)),
        (b"i" | b"f" | b"bf" | b"ppcf" | b"p" | b"v" | b"nxv" | b"a", Some(b'0'..=b'9'))
            | (b"s" | b"sl", Some(b'_'))
    )
}

fn fits(cx: &Context, words: &str, signature: &Signature) -> bool {
    let words = || words.split_ascii_whitespace().map(|word| word.trim_start_matches("imm."));
    let types = || std::iter::once(signature.result()).chain(signature.params().iter().copied());
    let binds =
        |word: &str| matches!(word, "int" | "float" | "ints" | "floats" | "vector" | "ptr" | "any");
    let bound: SmallVec<[Type; 4]> =
        words().zip(types()).filter(|(word, _)| binds(word)).map(|(_, ty)| ty).collect();
    let mask = || cx.with_scalar_type(bound[0], Type::I1);
    let is_int = |ty| cx.int_width(cx.scalar_type(ty)).is_some();
    let is_float = |ty| cx.float_format(cx.scalar_type(ty)).is_some();
    let matches = |(word, ty): (&str, Type)| match word {
        "any" => true,
        "int" => is_int(ty),
        "float" => is_float(ty),
        "ints" => is_int(ty) && cx.as_vector(ty).is_some(),
        "floats" => is_float(ty) && cx.as_vector(ty).is_some(),
        "vector" => cx.as_vector(ty).is_some(),
        "ptr" => cx.address_space(ty).is_some(),
        "0" => ty == bound[0],
        "1" => ty == bound[1],
        "lane" => ty == cx.scalar_type(bound[0]),
        "mask" => ty == mask(),
        "overflow" => ty == cx.struct_type(&[bound[0], mask()], Packing::Aligned),
        exact => cx.type_text(ty) == exact.as_bytes(),
    };
    !signature.is_variadic()
        && words().count() == types().count()
        && words().zip(types()).all(matches)
}

impl Context {
    /// Today's `args` of the intrinsic `callee`, as its declaration takes them, if that is older.
    pub(crate) fn older_arguments(&self, callee: Global, args: &[Value]) -> Option<Vec<Value>> {
        use Intrinsic::*;
        let count = self.as_signature(self.global(callee).value_type)?.params().len();
        if count == args.len() {
            return None;
        }
        let with = |place: usize, ty, number| {
            let (before, after) = args.split_at_checked(place)?;
            Some([before, &[self.int(ty, number).into()], after].concat())
        };
        match Intrinsic::named(self.global_name(callee))? {
            // The size -1 means the whole slot.
            LifetimeStart | LifetimeEnd => with(0, Type::I64, -1),
            // These took an alignment.
            MaskedLoad | MaskedGather => with(1, Type::I32, 1),
            MaskedStore | MaskedScatter => with(2, Type::I32, 1),
            Memcpy | Memmove | Memset => with(3, Type::I32, 1),
            // The later arguments only allow more.
            Ctlz | Cttz | Prefetch | ObjectSize => args.get(..count).map(<[Value]>::to_vec),
            _ => None,
        }
    }

    /// The full name of an overloaded intrinsic: `base`, then a suffix for each of `types`.
    ///
    /// # Panics
    /// If one of `types` is not a number, a pointer or a vector.
    pub fn intrinsic_name(&self, base: &str, types: &[Type]) -> String {
        use crate::TypeData::{Float, Int, Pointer};
        use passwright_core::FloatFormat;
        let mut name = base.to_owned();
        for &ty in types {
            name.push('.');
            if let Some(vector) = self.as_vector(ty) {
                name += &format!("{}v{}", if vector.scalable { "nx" } else { "" }, vector.lanes);
            }
            name += &match self.type_data(self.scalar_type(ty)) {
                Int(width) => format!("i{width}"),
                Float(FloatFormat::BFloat) => "bf16".to_owned(),
                Float(FloatFormat::DoubleDouble) => "ppcf128".to_owned(),
                Float(format) => format!("f{}", format.bits()),
                Pointer(space) => format!("p{}", space.0),
                other => panic!("no suffix for {other:?}"),
            };
        }
        name
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_type_suffixes_are_ignored() {
        let named = |name: &str| Intrinsic::named(name.as_bytes());
        assert_eq!(named("llvm.memcpy.p0i8.p0i8.i64"), Some(Intrinsic::Memcpy));
        assert_eq!(named("llvm.memcpy.inline.p0.p0.i64"), Some(Intrinsic::MemcpyInline));
        assert_eq!(named("llvm.memcpy.element.unordered.atomic.p0.p0.i64"), None);
        assert_eq!(named("llvm.exp2.nxv2f64"), Some(Intrinsic::Exp2));
        assert_eq!(named("llvm.trap"), Some(Intrinsic::Trap));
        assert_eq!(named("trap"), None);
    }
}
