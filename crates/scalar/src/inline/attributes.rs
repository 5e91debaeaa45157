//! What inlining does with each function attribute.
//!
//! An inlined body comes under the attributes of its caller. So for each attribute on which the two
//! differ, either that does no harm, or the caller's can be changed to suit both bodies, or the call
//! must stay. An attribute without a row here keeps the call.
//!
//! The rows are those of the LangRef of LLVM 22, and then what clang and rustc add.

use passwright_ir::{Attr, Attribute, AttributeSet, Context};

/// What a difference between the caller and the callee means.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Rule {
    /// Nothing. The attribute is a hint, is about the function's own symbol, entry or frame, or is
    /// a promise that already covers the function's calls.
    Ignored,
    /// The call stays.
    MustMatch,
    /// The call stays, unless it is the caller that has the attribute.
    CallerMustHave,
    /// A restriction on the code: the caller gains it.
    Either,
    /// A permission to assume something of the code: the caller loses it unless the callee has it.
    Both,
    /// The caller gets the smaller number. Without the attribute, it is this one.
    Smallest(u64),
    /// The caller gets the larger number. Without the attribute there is no bound.
    Largest,
    /// The caller gets the stronger stack protector, and the call stays if only one has any.
    Protector,
}

use Rule::*;

/// The bound, in bits, on the vectors that x86 keeps in one register, for passing them too.
const VECTOR_WIDTH: &str = "min-legal-vector-width";

/// Stack protectors, the strongest first.
const PROTECTORS: [Attr; 3] = [Attr::SspReq, Attr::SspStrong, Attr::Ssp];

#[rustfmt::skip]
fn keyword_rule(kind: Attr) -> Option<Rule> {
    use Attr::*;
    Some(match kind {
        // Hints.
        AlwaysInline | Cold | Hot | InlineHint | MinSize | NoInline | NoMerge | OptDebug
        | OptForFuzzing | OptNone | OptSize | SkipProfile
        // The symbol, the entry and the exit.
        | Builtin | FnRetThunkExtern | HybridPatchable | JumpTable | NoBuiltin | NoCfCheck
        | NonLazyBind | UwTable
        // Promises.
        | AllocKind | AllocSize | Convergent | Memory | NoCallback | NoCreateUndefOrPoison
        | NoDivergenceSource | NoFree | NoRecurse | NoReturn | NoSync | NoUnwind | Speculatable
        | WillReturn
        // A callee with these is refused for needing its own frame.
        | NoDuplicate | ReturnsTwice => Ignored,

        MustProgress => Both,
        NoImplicitFloat | NoRedZone | SpeculativeLoadHardening => Either,
        Ssp | SspReq | SspStrong => Protector,
        // The callee may be there to realign the stack for the functions that it calls.
        AlignStack => MustMatch,

        CoroElideSafe | CoroOnlyDestroyWhenComplete | Naked | Preallocated | PresplitCoroutine
        | NullPointerIsValid | StrictFp | VScaleRange
        // Instrumentation is added to a whole function.
        | DisableSanitizerInstrumentation | NoProfile | NoSanitizeBounds | NoSanitizeCoverage
        | SafeStack | SanitizeAddress | SanitizeAllocToken | SanitizeHwAddress | SanitizeMemory
        | SanitizeMemTag | SanitizeNumericalStability | SanitizeRealtime | SanitizeRealtimeBlocking
        | SanitizeThread | SanitizeType | ShadowCallStack => MustMatch,
        _ => return None,
    })
}

/// The rules of string attributes. A key that ends in `*` stands for all that start with the rest.
#[rustfmt::skip]
const STRINGS: &[(Rule, &[&str])] = &[
    (Ignored, &[
        "alloc-family", "alloc-variant-zeroed", "frame-pointer", "modular-format", "nooutline",
        "no-inline-line-tables", "patchable-function", "vector-function-abi-variant", "warn-stack-size",
        // From clang and rustc.
        "tune-cpu", "prefer-vector-width", "disable-tail-calls", "no-frame-pointer-elim*",
        "patchable-function-entry*", "patchable-function-prefix", "wasm-export-name",
        // What marks or bounds a kernel holds for all that it calls.
        "uniform-work-group-size", "nvvm.kernel", "nvvm.maxntid", "nvvm.reqntid", "nvvm.minctasm",
        "nvvm.maxnreg", "nvvm.maxclusterrank", "nvvm.cluster_dim", "amdgpu-flat-work-group-size",
        "amdgpu-waves-per-eu", "amdgpu-no-*", "amdgpu-agpr-alloc",
    ]),
    (MustMatch, &[
        "target-cpu", "target-features", "target-abi", "use-soft-float", "denormal-fp-math",
        "denormal-fp-math-f32", "no-stack-arg-probe", "thunk", "dontcall-error", "dontcall-warn",
        "use-sample-profile", "coroutine.presplit", "gc-leaf-function",
        "branch-target-enforcement", "guarded-control-stack", "sign-return-address*",
        // SME: streaming mode, and who owns the ZA and ZT0 registers.
        "aarch64_*",
    ]),
    (CallerMustHave, &["no-builtins", "no-builtin-*"]),
    (Either, &["indirect-tls-seg-refs", "no-jump-tables", "probe-stack", "profile-sample-accurate"]),
    (Both, &[
        "approx-func-fp-math", "less-precise-fpmad", "no-infs-fp-math", "no-nans-fp-math",
        "no-signed-zeros-fp-math", "no-trapping-math", "unsafe-fp-math",
    ]),
    (Smallest(4096), &["stack-probe-size"]),
    (Smallest(8), &["stack-protector-buffer-size"]),
    (Largest, &[VECTOR_WIDTH]),
];

/// A callee with one of these changes the processor's state in its prologue, whatever its caller has.
const OWN_PROLOGUE: [&str; 3] = ["aarch64_pstate_sm_body", "aarch64_new_za", "aarch64_new_zt0"];

fn rule(cx: &Context, attribute: Attribute) -> Option<Rule> {
    let Attribute::String(key, _) = attribute else { return keyword_rule(attribute.kind()?) };
    let names = |row: &&str| match row.strip_suffix('*') {
        Some(start) => cx.text(key).starts_with(start.as_bytes()),
        None => cx.text(key) == row.as_bytes(),
    };
    STRINGS.iter().find(|(_, keys)| keys.iter().any(names)).map(|&(rule, _)| rule)
}

/// The attribute of `set` with the keyword or the key of `like`. A known flag that is `"false"` is
/// the same as none.
fn find(cx: &Context, set: AttributeSet, like: Attribute) -> Option<Attribute> {
    let found = cx.attributes(set).iter().copied().find(|&other| is_same_key(other, like))?;
    let is_off = matches!(found, Attribute::String(_, value) if cx.text(value) == b"false");
    (!is_off || rule(cx, found).is_none()).then_some(found)
}

fn is_same_key(a: Attribute, b: Attribute) -> bool {
    match (a, b) {
        (Attribute::String(a, _), Attribute::String(b, _)) => a == b,
        _ => a.kind() == b.kind(),
    }
}

fn number(cx: &Context, attribute: Attribute) -> Option<u64> {
    let Attribute::String(_, value) = attribute else { return None };
    std::str::from_utf8(cx.text(value)).ok()?.parse().ok()
}

fn protector(cx: &Context, set: AttributeSet) -> Option<usize> {
    PROTECTORS.iter().position(|&kind| cx.has_attribute(set, kind))
}

/// The keyword or the key of `attribute`.
pub(super) fn name(cx: &Context, attribute: Attribute) -> String {
    match attribute {
        Attribute::String(key, _) => String::from_utf8_lossy(cx.text(key)).into_owned(),
        _ => attribute.kind().map(Attr::keyword).unwrap_or_default().to_owned(),
    }
}

/// Each attribute on which the sets differ, with what each of them has of it.
fn differences(
    cx: &Context,
    caller: AttributeSet,
    callee: AttributeSet,
) -> impl Iterator<Item = (Attribute, Option<Attribute>, Option<Attribute>)> {
    let sets = if caller == callee { [AttributeSet::EMPTY; 2] } else { [callee, caller] };
    let own = move |(one, other)| {
        cx.attributes(one).iter().filter(move |it| !cx.attributes(other).contains(it))
    };
    let all = [(sets[0], sets[1]), (sets[1], sets[0])].into_iter().flat_map(own);
    all.map(move |&it| (it, find(cx, caller, it), find(cx, callee, it)))
        .filter(|(_, here, there)| here != there)
}

/// An attribute that keeps a callee out of a caller.
pub(super) fn conflict(
    cx: &Context,
    caller: AttributeSet,
    callee: AttributeSet,
) -> Option<Attribute> {
    let mut differences = differences(cx, caller, callee);
    let found = differences.find(|&(attribute, here, there)| match rule(cx, attribute) {
        Some(Ignored | Either | Both) => false,
        Some(CallerMustHave) => there.is_some(),
        Some(Protector) => protector(cx, caller).is_some() != protector(cx, callee).is_some(),
        Some(Smallest(_) | Largest) => {
            here.into_iter().chain(there).any(|it| number(cx, it).is_none())
        }
        Some(MustMatch) | None => true,
    });
    found.map(|(attribute, ..)| attribute)
}

/// An attribute of a call that says more than its caller and its callee do, and would be lost.
pub(super) fn lost_with_call(
    cx: &Context,
    call: AttributeSet,
    [caller, callee]: [AttributeSet; 2],
) -> Option<Attribute> {
    cx.attributes(call).iter().copied().find(|&attribute| {
        let is_repeat = |set| find(cx, set, attribute) == find(cx, call, attribute);
        match rule(cx, attribute) {
            // A promise about this one call, which is safe to forget.
            Some(Ignored | Both) => false,
            // Clang repeats these options of the caller on each of its calls.
            Some(CallerMustHave) => !is_repeat(caller) && !is_repeat(callee),
            _ => !is_repeat(callee),
        }
    })
}

/// Whether a function with `set` does more in its prologue than make a frame.
pub(super) fn has_own_prologue(cx: &Context, set: AttributeSet) -> bool {
    cx.has_attribute(set, Attr::Naked)
        || OWN_PROLOGUE.iter().any(|key| cx.string_attribute(set, key).is_some())
}

/// Up to how many bits a function with `set` passes a vector as any other function does.
pub(super) fn agreed_vector_bits(cx: &Context, set: AttributeSet) -> u64 {
    /// Only registers wider than this depend on the attribute.
    const ALWAYS: u64 = 256;
    let stated = cx.string_attribute(set, VECTOR_WIDTH);
    stated.map_or(u64::MAX, |text| {
        std::str::from_utf8(text).ok().and_then(|it| it.parse().ok()).unwrap_or(0).max(ALWAYS)
    })
}

/// The attributes of a caller, once the body of a callee is in it.
pub(super) fn merge(cx: &Context, caller: AttributeSet, callee: AttributeSet) -> AttributeSet {
    let mut merged = cx.attributes(caller).to_vec();
    for (attribute, here, there) in differences(cx, caller, callee) {
        let size =
            |it: Option<Attribute>, default| it.and_then(|it| number(cx, it)).unwrap_or(default);
        let wanted = match rule(cx, attribute) {
            Some(Either) => here.or(there),
            Some(Both) => None,
            Some(Smallest(default)) if size(there, default) < size(here, default) => there,
            Some(Largest) if size(there, u64::MAX) > size(here, u64::MAX) => there,
            Some(Protector) => match protector(cx, caller).zip(protector(cx, callee)) {
                Some((a, b)) => {
                    Some(attribute).filter(|it| it.kind() == Some(PROTECTORS[a.min(b)]))
                }
                None => here,
            },
            _ => here,
        };
        if wanted != here {
            merged.retain(|&other| !is_same_key(other, attribute));
            merged.extend(wanted);
        }
    }
    if merged == cx.attributes(caller) { caller } else { cx.attribute_set(&merged) }
}

#[cfg(test)]
mod tests {
    use passwright_ir::syntax::AttrPlaces;

    use super::*;

    #[test]
    fn every_function_attribute_with_a_keyword_has_a_row() {
        for &kind in Attr::ALL {
            let is_for_functions = kind.places().contains(AttrPlaces::FUNCTION);
            assert_eq!(keyword_rule(kind).is_some(), is_for_functions, "{kind}");
        }
    }
}
