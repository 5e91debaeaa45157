//! What LLVM's semantics leave open, and how one run settles it.

use crate::choices::Choices;
use crate::word::{Tag, Word};

/// What a run is for. Where the meaning of code is open, an original must cover all that it might
/// do, and a replacement must do only what it really can: then a mismatch is a proof.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Role {
    /// A whole program, with nothing made up.
    #[default]
    Program,
    Original,
    Replacement,
}

impl Role {
    /// `tag`, without a note of a choice unless the original is running.
    pub fn result_tag(self, tag: Tag) -> Tag {
        if tag.is_choice() && !tag.is_object() && self != Self::Original { Tag::NONE } else { tag }
    }
}

/// Why a difference between an original and its replacement would prove nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Doubt {
    /// The input breaks what the original promises, such as about aliasing. This says nothing about the
    /// transform, so the input is only discarded.
    BrokenPromise,
    /// The run made a choice that can't be enumerated, or met something that is only approximated.
    Approximation(&'static str),
    /// The run met something that no number of other runs makes up for, so one difference after it
    /// leaves the whole check inconclusive.
    Unmodelled(&'static str),
}

/// The choices of one run, and what has come to depend on them.
#[derive(Debug, Default)]
pub(crate) struct Nondeterminism {
    pub role: Role,
    pub choices: Choices,
    /// The first doubt of the run.
    pub doubt: Option<Doubt>,
    /// The [taint](Tag::taint) of a value that the running instruction has used.
    pub used_taint: Option<Tag>,
    /// The width of each [frozen](Tag::frozen) value.
    pub frozen: Vec<u32>,
    /// Whether every value of a frozen byte is a choice to enumerate, and not only of four bits.
    pub enumerates_bytes: bool,
}

impl Nondeterminism {
    pub fn new(role: Role, choices: Choices) -> Self {
        Self { role, choices, ..Self::default() }
    }

    /// Notes a [`Doubt::Approximation`].
    pub fn doubt(&mut self, why: &'static str) {
        self.doubt.get_or_insert(Doubt::Approximation(why));
    }

    /// Whether `width` bits under `tag` are all of the result of one `freeze`.
    pub fn is_whole_freeze(&self, tag: Tag, width: u32) -> bool {
        tag.as_frozen().is_some_and(|index| self.frozen.get(index) == Some(&width))
    }

    /// Notes that control, or an address, now depends on `word`.
    #[inline]
    pub fn depend_on(&mut self, word: Word) {
        if word.tag == Tag::NONE {
            return;
        }
        if word.tag.is_taint() {
            self.used_taint = Some(word.tag);
        } else if self.role == Role::Original && word.tag.is_choice() {
            self.doubt(
                "the original depends on a choice of address or value that can't be enumerated",
            );
        }
    }
}
