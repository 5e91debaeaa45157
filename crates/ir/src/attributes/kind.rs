//! The table of attributes that have a keyword.

use passwright_core::keywords;

/// What follows an attribute's keyword.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttrPayload {
    /// Nothing.
    None,
    /// A number of bytes.
    Bytes,
    /// A type.
    Type,
    /// One or two numbers.
    Pair,
    /// A syntax of its own.
    Special,
}

/// The values that a parameter or result attribute can describe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Describes {
    Any,
    Integers,
    Pointers,
    Floats,
}

bitflags::bitflags! {
    /// Where an attribute can stand.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct AttrPlaces: u8 {
        /// On a function or a call.
        const FUNCTION = 1;
        /// On a parameter or an argument.
        const PARAM = 2;
        /// On a result.
        const RESULT = 4;
    }
}

macro_rules! attributes {
    ($($($place:ident)|+, $payload:ident, $describes:ident { $($name:ident = $text:literal,)* })*) => {
        keywords! {
            /// The keyword of an attribute.
            #[non_exhaustive]
            pub enum Attr { $($($name = $text,)*)* }
        }

        impl Attr {
            /// Where this can stand.
            #[inline]
            pub fn places(self) -> AttrPlaces {
                match self { $($(Self::$name)|* => $(AttrPlaces::$place)|+,)* }
            }

            /// What follows the keyword.
            #[inline]
            pub fn payload(self) -> AttrPayload {
                match self { $($(Self::$name)|* => AttrPayload::$payload,)* }
            }

            pub(crate) fn describes(self) -> Describes {
                match self { $($(Self::$name)|* => Describes::$describes,)* }
            }
        }
    };
}

attributes! {
    PARAM | RESULT, None, Any { NoUndef = "noundef", InReg = "inreg", }
    PARAM | RESULT, None, Integers { SignExt = "signext", ZeroExt = "zeroext", NoExt = "noext", }
    PARAM | RESULT, None, Pointers { NoAlias = "noalias", NonNull = "nonnull", }
    PARAM | RESULT, Bytes, Pointers {
        Align = "align",
        Dereferenceable = "dereferenceable",
        DereferenceableOrNull = "dereferenceable_or_null",
    }
    PARAM | RESULT, Special, Integers { Range = "range", }
    PARAM | RESULT, Special, Floats { NoFpClass = "nofpclass", }
    PARAM, None, Any {
        ImmArg = "immarg",
        Returned = "returned",
        SwiftAsync = "swiftasync",
        SwiftSelf = "swiftself",
    }
    PARAM, None, Integers { AllocAlign = "allocalign", }
    PARAM, None, Pointers {
        AllocPtr = "allocptr",
        DeadOnReturn = "dead_on_return",
        DeadOnUnwind = "dead_on_unwind",
        Nest = "nest",
        ReadNone = "readnone",
        ReadOnly = "readonly",
        SwiftError = "swifterror",
        Writable = "writable",
        WriteOnly = "writeonly",
    }
    PARAM, Type, Pointers {
        ByRef = "byref",
        ByVal = "byval",
        ElementType = "elementtype",
        InAlloca = "inalloca",
        StructRet = "sret",
    }
    PARAM, Special, Pointers { Captures = "captures", Initializes = "initializes", }
    FUNCTION | PARAM, None, Any { NoFree = "nofree", }
    FUNCTION | PARAM, Type, Pointers { Preallocated = "preallocated", }
    FUNCTION | PARAM | RESULT, Bytes, Any { AlignStack = "alignstack", }
    FUNCTION, Pair, Any { AllocSize = "allocsize", VScaleRange = "vscale_range", }
    FUNCTION, Special, Any { AllocKind = "allockind", Memory = "memory", UwTable = "uwtable", }
    FUNCTION, None, Any {
        AlwaysInline = "alwaysinline",
        Builtin = "builtin",
        Cold = "cold",
        Convergent = "convergent",
        CoroElideSafe = "coro_elide_safe",
        CoroOnlyDestroyWhenComplete = "coro_only_destroy_when_complete",
        DisableSanitizerInstrumentation = "disable_sanitizer_instrumentation",
        FnRetThunkExtern = "fn_ret_thunk_extern",
        Hot = "hot",
        HybridPatchable = "hybrid_patchable",
        InlineHint = "inlinehint",
        JumpTable = "jumptable",
        MinSize = "minsize",
        MustProgress = "mustprogress",
        Naked = "naked",
        NoBuiltin = "nobuiltin",
        NoCallback = "nocallback",
        NoCfCheck = "nocf_check",
        NoCreateUndefOrPoison = "nocreateundeforpoison",
        NoDivergenceSource = "nodivergencesource",
        NoDuplicate = "noduplicate",
        NoImplicitFloat = "noimplicitfloat",
        NoInline = "noinline",
        NoMerge = "nomerge",
        NonLazyBind = "nonlazybind",
        NoProfile = "noprofile",
        NoRecurse = "norecurse",
        NoRedZone = "noredzone",
        NoReturn = "noreturn",
        NoSanitizeBounds = "nosanitize_bounds",
        NoSanitizeCoverage = "nosanitize_coverage",
        NoSync = "nosync",
        NoUnwind = "nounwind",
        NullPointerIsValid = "null_pointer_is_valid",
        OptDebug = "optdebug",
        OptForFuzzing = "optforfuzzing",
        OptNone = "optnone",
        OptSize = "optsize",
        PresplitCoroutine = "presplitcoroutine",
        ReturnsTwice = "returns_twice",
        SafeStack = "safestack",
        SanitizeAddress = "sanitize_address",
        SanitizeAllocToken = "sanitize_alloc_token",
        SanitizeHwAddress = "sanitize_hwaddress",
        SanitizeMemory = "sanitize_memory",
        SanitizeMemTag = "sanitize_memtag",
        SanitizeNumericalStability = "sanitize_numerical_stability",
        SanitizeRealtime = "sanitize_realtime",
        SanitizeRealtimeBlocking = "sanitize_realtime_blocking",
        SanitizeThread = "sanitize_thread",
        SanitizeType = "sanitize_type",
        ShadowCallStack = "shadowcallstack",
        SkipProfile = "skipprofile",
        Speculatable = "speculatable",
        SpeculativeLoadHardening = "speculative_load_hardening",
        Ssp = "ssp",
        SspReq = "sspreq",
        SspStrong = "sspstrong",
        StrictFp = "strictfp",
        WillReturn = "willreturn",
    }
}

// A set keeps one bit for each.
const _: () = assert!(Attr::ALL.len() <= 128);

/// How `nofpclass` spells the bits of `llvm.is.fpclass`, wider sets first.
pub const FLOAT_CLASS_KEYWORDS: &[(&str, u64)] = &[
    ("all", 0x3ff),
    ("nan", 0x003),
    ("snan", 0x001),
    ("qnan", 0x002),
    ("inf", 0x204),
    ("ninf", 0x004),
    ("pinf", 0x200),
    ("zero", 0x060),
    ("nzero", 0x020),
    ("pzero", 0x040),
    ("sub", 0x090),
    ("nsub", 0x010),
    ("psub", 0x080),
    ("norm", 0x108),
    ("nnorm", 0x008),
    ("pnorm", 0x100),
];

/// What `allockind` can list, in the order of LLVM's bits for them.
pub const ALLOCATION_KINDS: &[&str] =
    &["alloc", "realloc", "free", "uninitialized", "zeroed", "aligned"];
