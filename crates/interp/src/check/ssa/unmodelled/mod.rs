//! Accounts for the differences that no run can show.
//!
//! Whatever differs between two versions is one of three things. Runs exercise it, or it is a known
//! weakening such as a dropped promise, or it is found here and makes the verdict `inconclusive` by
//! name. The lists are of what is understood, so a new attribute or kind of metadata is the third.

mod attributes;
mod body;
mod module;

pub(super) use self::attributes::{Facts, Holder, is_hint};
pub(super) use self::body::{is_hint_metadata, loop_promises, must_progress};
pub(super) use self::module::{header_difference, module_difference};
use super::Version;
use super::fingerprint::Fingerprints;
use super::survey::Survey;

/// The first such difference between two versions of a function, which is in their headers if they
/// `have_one_body`. `inlined` has the bodies that the original calls and the replacement may have
/// taken in, and `survey` is of the replacement's module.
pub(super) fn function_difference<'a>(
    versions: [Version<'a>; 2],
    prints: &mut [Fingerprints<'a>; 2],
    have_one_body: bool,
    inlined: &[Version<'a>],
    survey: Option<&Survey>,
) -> Option<String> {
    let globals = versions.map(|version| version.function.global());
    let is_confined = survey.is_some_and(|survey| survey.is_confined(versions[1].cx, globals[1]));
    header_difference(prints, globals, is_confined, |attribute| {
        body::justifies(versions[1], attribute, survey)
    })
    .or_else(|| (!have_one_body).then(|| body::difference(versions, prints, inlined))?)
}
