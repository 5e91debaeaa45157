//! Hands a function to a prover once the runs have found no difference.
//!
//! The checker keeps two duties. It doesn't ask for a proof where something changed that is
//! [`unmodelled`](super::unmodelled), and it only says `differs` of an input that it has run.

use std::cell::RefCell;

use passwright_ir::{AttachmentKind, Attr, Context, Function, Global, Inst, Metadata, Node};

use super::Version;
use super::callee::call_facts;
use super::environment::CheckState;
use super::fingerprint::plain;
use super::pair::{PairChecker, Versions};
use super::unmodelled::is_hint_metadata;
use super::witness::{Datum, Witness};
use crate::check::{Counterexample, Outcome, Proof, Report, Verdict};
use crate::choices::mix;
use crate::ssa::env::library;
use crate::ssa::machine::{Attributes, CallSite};

/// Shows that a replacement refines its original on all inputs, or finds an input on which it doesn't.
pub trait Prover: Sync {
    /// Works on one function. It may be called on several threads at once.
    fn prove(&self, obligation: &Obligation<'_>) -> Proof;
}

/// One of the two versions of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    /// The function before the transform.
    Original,
    /// The function after it.
    Replacement,
}

/// Two versions of a function with one signature, which may have a context each.
pub struct Obligation<'a> {
    pairs: PairChecker<'a>,
    versions: Versions<'a>,
    found: RefCell<Option<Counterexample>>,
}

/// What the run of a [`Witness`] showed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Replay {
    /// How the two versions compare.
    pub outcome: Outcome,
    /// The words that the original gave to each callee, after the callee's address, and last those
    /// that it returned. One that is an address, `undef` or a wide choice is `None`. Of each small
    /// choice it takes the first option.
    pub shown: Vec<Vec<Option<Datum>>>,
    /// Whether `shown` goes to the end of the run. It stops where the run is only one of several.
    pub shows_all: bool,
}

impl<'a> Obligation<'a> {
    /// The context and the body of one version.
    pub fn version(&self, side: Side) -> (&'a Context, &'a Function) {
        let Version { cx, function, .. } = self.versions[side as usize];
        (cx, function)
    }

    /// A hash that two globals share if they have one name, and as variables one definition.
    pub fn global_identity(&self, side: Side, global: Global) -> u64 {
        let prints = &mut self.pairs.fingerprints(self.versions)[side as usize];
        let is_function = prints.cx.global(global).as_function().is_some();
        mix(prints.name(global), if is_function { 0 } else { prints.definition(global) })
    }

    /// A hash that two metadata nodes share if they have the same contents.
    pub fn node_identity(&self, side: Side, node: Node) -> u64 {
        self.pairs.fingerprints(self.versions)[side as usize].contents(Metadata::Node(node))
    }

    /// Whether metadata of this kind on an instruction has no meaning in a run that ends.
    pub fn is_hint(&self, side: Side, kind: AttachmentKind) -> bool {
        is_hint_metadata(self.version(side).0, kind)
    }

    /// Whether the call `inst` runs the checker's model of a library function, and no made-up callee.
    pub fn runs_model(&self, side: Side, inst: Inst) -> bool {
        let Version { cx, module, function } = self.versions[side as usize];
        function.call(cx, inst).is_some_and(|call| {
            let is_declared =
                |&it: &Global| module.and_then(|module| module.function(it)).is_none();
            let name = call.direct_callee().filter(is_declared).map(|it| cx.display_global(it));
            !call.has(Attr::NoBuiltin)
                && name
                    .is_some_and(|name| library::find::<CheckState<'a>>(cx, &name, call).is_some())
        })
    }

    /// Names a difference between a call of the original and one of the replacement that is not
    /// known to be harmless, apart from their operands and their [`Contract`](super::contract::Contract)s.
    ///
    /// # Panics
    /// If one of the two is no call.
    pub fn call_difference(&self, calls: [Inst; 2]) -> Option<String> {
        let mut prints = self.pairs.fingerprints(self.versions);
        let [old, new] = [0, 1].map(|side| {
            let (Version { cx, function, .. }, inst) = (self.versions[side], calls[side]);
            let call = function.call(cx, inst).expect("the instruction is a call");
            let (callee, info, prints) = (call.direct_callee(), call.info(), &mut prints[side]);
            let own = callee.map(|callee| cx.function_attributes(callee));
            let attributes = Attributes([Some(&info.attributes), own]);
            let site = CallSite { caller: function, inst, call, callee, attributes };
            let mut facts = call_facts(prints, site, false, false);
            let types = call.args().iter().map(|&argument| function.value_type(cx, argument));
            let types: Vec<u64> = types.chain([info.signature]).map(|ty| prints.ty(ty)).collect();
            facts.add_exact("the type of a call", plain(types));
            let expected =
                callee.and_then(|callee| Some(cx.global(callee).as_function()?.convention));
            facts.add_exact("the callee's convention", plain(expected.unwrap_or(info.convention)));
            facts
        });
        old.difference(&new)
    }

    /// Runs both versions on `witness`. If they differ, that becomes the verdict.
    pub fn replay(&self, witness: &Witness) -> Replay {
        let replay = self.pairs.replay(self.versions, witness);
        if let Outcome::Differs(found) = &replay.outcome {
            self.found.replace(Some(found.clone()));
        }
        replay
    }
}

/// The `report` of the runs, with what the checker's prover can add to it.
pub(super) fn discharge<'a>(
    pairs: PairChecker<'a>,
    versions: Versions<'a>,
    report: Report,
) -> Report {
    let Some(prover) = pairs.checker.prover else { return report };
    if !pairs.have_one_signature(versions) {
        return Report { proof: Some(Proof::Open("the signature changed".into())), ..report };
    }
    let obligation = Obligation { pairs, versions, found: RefCell::new(None) };
    let (verdict, proof) = match (prover.prove(&obligation), obligation.found.take()) {
        (_, Some(found)) => (Verdict::Differs(found), Proof::Refuted),
        (Proof::Complete, None) => (Verdict::Agrees, Proof::Complete),
        (Proof::Refuted, None) => (report.verdict, Proof::NotReplayed("no run differed".into())),
        (proof, None) => (report.verdict, proof),
    };
    Report { verdict, proof: Some(proof), ..report }
}
