//! What it means that an attribute was added or removed.

use passwright_ir::{Attr, Attribute, AttributeList, CallingConvention, Context};

use crate::check::ssa::fingerprint::{Fingerprints, plain};

/// What has the attributes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::check::ssa) enum Holder {
    /// The function under test.
    Subject,
    /// A call, or the declaration of its callee.
    Call,
    /// A callee whose promises are checked with its own body, or are known of the C library.
    TrustedCallee,
}

/// How a change of an attribute is accounted for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Treatment {
    /// It has no meaning, and only guides the optimiser.
    Hint,
    /// The runs enforce it.
    Enforced,
    /// It may go, but nothing shows that it may come.
    Promise,
    /// It forbids transforms, so it may come, but not go.
    Restriction,
    /// It says how values are passed, so it must stay unless all callers change too.
    Convention,
    /// It must stay.
    Exact,
}

/// Where an attribute stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Place {
    Function,
    Result,
    Param(usize),
}

fn treatment(cx: &Context, attribute: Attribute, place: Place, holder: Holder) -> Treatment {
    use Attr::*;
    let Some(kind) = attribute.kind() else {
        let Attribute::String(key, value) = attribute else { return Treatment::Exact };
        return string_treatment(cx.text(key), cx.text(value));
    };
    match kind {
        AlwaysInline | Cold | Hot | InlineHint | MinSize | NoInline | NoMerge | NonLazyBind
        | OptDebug | OptForFuzzing | OptNone | OptSize => Treatment::Hint,
        Align
        | Dereferenceable
        | DereferenceableOrNull
        | NoFpClass
        | NonNull
        | NoUndef
        | Range
        | Captures
        | Memory
        | ReadNone
        | ReadOnly
        | WriteOnly
        | Returned
        | NoReturn
        | NoUnwind
        | WillReturn => Treatment::Enforced,
        NoFree if place == Place::Function => Treatment::Enforced,
        // The census of loops accounts for `mustprogress`.
        NoFree | NoAlias | Initializes | MustProgress if holder == Holder::Subject => {
            Treatment::Enforced
        }
        NoFree
        | NoAlias
        | Initializes
        | MustProgress
        | AllocAlign
        | AllocKind
        | AllocPtr
        | AllocSize
        | Builtin
        | DeadOnReturn
        | DeadOnUnwind
        | NoCallback
        | NoCreateUndefOrPoison
        | NoDivergenceSource
        | NoRecurse
        | NoSync
        | Speculatable
        | VScaleRange
        | Writable => Treatment::Promise,
        Convergent
        | NoBuiltin
        | NoDuplicate
        | NoImplicitFloat
        | NullPointerIsValid
        | ReturnsTwice
        | SpeculativeLoadHardening
        | StrictFp
        | UwTable => Treatment::Restriction,
        // An inliner raises one of these to another.
        Ssp | SspReq | SspStrong => Treatment::Restriction,
        SignExt | ZeroExt | NoExt | InReg | ByVal | ByRef | InAlloca | Preallocated | StructRet
        | Nest | SwiftAsync | SwiftError | SwiftSelf => Treatment::Convention,
        _ => Treatment::Exact,
    }
}

fn string_treatment(key: &[u8], value: &[u8]) -> Treatment {
    match key {
        b"min-legal-vector-width"
        | b"stack-protector-buffer-size"
        | b"tune-cpu"
        | b"prefer-vector-width"
        | b"vector-function-abi-variant"
        | b"frame-pointer" => Treatment::Hint,
        _ if key.ends_with(b"-fp-math") && value == b"false" => Treatment::Hint,
        _ if key.ends_with(b"-fp-math") && value == b"true" => Treatment::Promise,
        b"less-precise-fpmad" | b"no-trapping-math" | b"alloc-family" | b"alloc-variant-zeroed" => {
            Treatment::Promise
        }
        _ if key.starts_with(b"no-builtin") => Treatment::Restriction,
        b"no-jump-tables" | b"probe-stack" | b"stack-probe-size" => Treatment::Restriction,
        _ => Treatment::Exact,
    }
}

/// Whether `attribute` has no meaning.
pub(in crate::check::ssa) fn is_hint(cx: &Context, attribute: Attribute) -> bool {
    treatment(cx, attribute, Place::Function, Holder::Subject) == Treatment::Hint
}

/// One thing that is said of a function or a call, and that the runs don't enforce.
#[derive(Clone, Debug)]
struct Fact {
    /// Of what is said, and where.
    hash: u64,
    name: String,
    kind: Option<Attr>,
    treatment: Treatment,
}

/// All such things about one function or call.
#[derive(Clone, Debug, Default)]
pub(in crate::check::ssa) struct Facts(Vec<Fact>);

impl Facts {
    /// Adds those among the attributes of `list`, which has `count` parameters.
    pub fn add_attributes(
        &mut self,
        prints: &mut Fingerprints<'_>,
        (list, count): (&AttributeList, usize),
        holder: Holder,
    ) {
        let cx = prints.cx;
        let params = (0..count).map(|index| (Place::Param(index), list.param(index)));
        for (place, set) in [(Place::Function, list.function), (Place::Result, list.result)]
            .into_iter()
            .chain(params)
        {
            for &attribute in cx.attributes(set) {
                let treatment = treatment(cx, attribute, place, holder);
                let is_kept = match treatment {
                    Treatment::Hint | Treatment::Enforced => false,
                    Treatment::Convention => true,
                    _ => holder != Holder::TrustedCallee,
                };
                let name = match (attribute.kind(), attribute) {
                    _ if !is_kept => continue,
                    (Some(kind), _) => format!("`{kind}`"),
                    (_, Attribute::String(key, _)) => {
                        format!("{:?}", String::from_utf8_lossy(cx.text(key)))
                    }
                    _ => "an attribute".to_owned(),
                };
                let hash = plain((place, prints.attribute(attribute)));
                self.0.push(Fact { hash, name, kind: attribute.kind(), treatment });
            }
        }
    }

    pub fn add_convention(&mut self, convention: CallingConvention) {
        self.add("the calling convention", plain(convention), Treatment::Convention);
    }

    /// Adds something that must stay as it is.
    pub fn add_exact(&mut self, name: impl Into<String>, hash: u64) {
        self.add(name, hash, Treatment::Exact);
    }

    /// Adds something that may go, but not come.
    pub fn add_promise(&mut self, name: impl Into<String>, hash: u64) {
        self.add(name, hash, Treatment::Promise);
    }

    /// Adds something that may come, but not go.
    pub fn add_restriction(&mut self, name: impl Into<String>, hash: u64) {
        self.add(name, hash, Treatment::Restriction);
    }

    fn add(&mut self, name: impl Into<String>, hash: u64, treatment: Treatment) {
        let name = name.into();
        self.0.push(Fact { hash: plain((&name, hash)), name, kind: None, treatment });
    }

    /// Forgets how values are passed, which is free to change when all callers are known.
    pub fn forget_conventions(&mut self) {
        self.0.retain(|fact| fact.treatment != Treatment::Convention);
    }

    /// Forgets the promises, or the restrictions, that `is_justified` accepts a change of.
    pub fn forget_attributes(&mut self, is_justified: impl Fn(Attr) -> bool) {
        self.0.retain(|fact| !fact.kind.is_some_and(&is_justified));
    }

    /// Names the first change from these to `new` that isn't known to be harmless.
    pub fn difference(&self, new: &Self) -> Option<String> {
        let has = |facts: &Self, fact: &Fact| facts.0.iter().any(|other| other.hash == fact.hash);
        let protects = |fact: &Fact| matches!(fact.kind, Some(Attr::SspReq | Attr::SspStrong));
        let is_raised = |fact: &Fact| {
            matches!(fact.kind, Some(Attr::Ssp | Attr::SspStrong)) && new.0.iter().any(protects)
        };
        let removed = self.0.iter().find(|fact| {
            fact.treatment != Treatment::Promise && !has(new, fact) && !is_raised(fact)
        });
        let added =
            new.0.iter().find(|fact| fact.treatment != Treatment::Restriction && !has(self, fact));
        let is_in = |facts: &Self, fact: &Fact| facts.0.iter().any(|other| other.name == fact.name);
        match (removed, added) {
            (Some(fact), _) if is_in(new, fact) => Some(format!("{} changed", fact.name)),
            (Some(fact), _) => Some(format!("{} was removed", fact.name)),
            (None, Some(fact)) => Some(format!("{} was added", fact.name)),
            (None, None) => None,
        }
    }
}
