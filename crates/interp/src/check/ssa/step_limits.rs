//! How many steps each run gets. Most get few, because made-up data often loops for ever.

/// The most steps that one run is ever given.
const LONGEST_RUN: u64 = 1 << 22;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Length {
    Usual,
    /// Eight times as long, to see whether the usual length is too short.
    Long,
    /// Long enough for the state of a small loop with an `i8` counter to repeat.
    Cycling,
    /// The code as a whole program: from its initial state, and each time with more steps.
    Growing,
}

#[derive(Debug)]
pub(super) struct StepLimits {
    usual: u64,
    growing: u64,
    /// The work that growing runs may still take.
    growing_work: u64,
    /// Rises when a longer run ends only because it is longer, and falls otherwise.
    need: u32,
}

impl StepLimits {
    pub fn new(usual: u64, growing_work: u64) -> Self {
        Self { usual, growing: 8 * usual, growing_work, need: 0 }
    }

    /// The length for input number `attempt`, after `useful` runs through changed code.
    pub fn length(&self, attempt: u32, useful: u32) -> Length {
        match attempt {
            _ if useful == 0 && self.growing_work > 0 && attempt.is_multiple_of(4) => {
                Length::Growing
            }
            ..256 if attempt % 32 == 3 => Length::Cycling,
            ..64 if attempt % 4 == 1 => Length::Long,
            _ if attempt % 32 == 1 => Length::Long,
            _ => Length::Usual,
        }
    }

    pub fn steps(&self, length: Length) -> u64 {
        match length {
            Length::Usual => self.usual,
            Length::Long => 8 * self.usual,
            Length::Cycling => self.usual.max(16_000),
            Length::Growing => self.growing,
        }
    }

    /// Learns from a run that took `work`, and `ended` after some steps or was `overlong`.
    pub fn learn(&mut self, length: Length, ended: Option<u64>, overlong: bool, work: u64) {
        if length == Length::Growing {
            self.growing_work = self.growing_work.saturating_sub(work);
            self.growing = (self.growing * if overlong { 4 } else { 1 }).min(LONGEST_RUN);
        }
        match ended {
            _ if matches!(length, Length::Usual | Length::Cycling) => {}
            Some(steps) if steps > self.usual && self.need >= 2 => {
                (self.usual, self.need) = (2 * steps.min(LONGEST_RUN), 0)
            }
            Some(steps) if steps > self.usual => self.need += 1,
            _ => self.need = self.need.saturating_sub(1),
        }
    }
}
