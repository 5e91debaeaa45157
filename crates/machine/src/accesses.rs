//! The latest read and write of each unit, during a walk down a block.

use crate::{Effects, UnitSet};

/// Answers "has anything touched this register since that instruction?" without a second walk.
#[derive(Clone, Debug, Default)]
pub struct Accesses {
    reads: Latest,
    writes: Latest,
    exit: Option<usize>,
}

/// An instruction's index for each unit.
#[derive(Clone, Debug, Default)]
struct Latest(Vec<Option<usize>>);

impl Latest {
    fn raise(&mut self, units: &impl UnitSet, index: usize) {
        for unit in units.units().map(|unit| unit.0 as usize) {
            self.0.resize(self.0.len().max(unit + 1), None);
            self.0[unit] = self.0[unit].max(Some(index));
        }
    }

    fn of(&self, units: &impl UnitSet) -> Option<usize> {
        units.units().filter_map(|unit| *self.0.get(unit.0 as usize)?).max()
    }
}

impl Accesses {
    /// Notes the instruction at `index`. It may lie before some that are already noted.
    pub fn record(&mut self, index: usize, effects: &Effects<impl UnitSet>) {
        self.reads.raise(&effects.reads, index);
        self.writes.raise(&effects.writes, index);
        self.exit = self.exit.max(effects.may_leave.then_some(index));
    }

    /// The last instruction that reads one of `units`.
    pub fn last_read(&self, units: &impl UnitSet) -> Option<usize> {
        self.reads.of(units)
    }

    /// The last instruction that may write one of `units`.
    pub fn last_write(&self, units: &impl UnitSet) -> Option<usize> {
        self.writes.of(units)
    }

    /// The last instruction at which control may leave the block.
    pub fn last_exit(&self) -> Option<usize> {
        self.exit
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{FixedUnits, Unit};

    #[test]
    fn an_instruction_that_moves_up_hides_no_later_one() {
        let reads = FixedUnits::of(Unit(9));
        let mut accesses = Accesses::default();
        accesses.record(5, &Effects { reads, may_leave: true, ..Effects::default() });
        accesses.record(2, &Effects { reads, ..Effects::default() });
        assert_eq!((accesses.last_read(&reads), accesses.last_exit()), (Some(5), Some(5)));
        assert_eq!(accesses.last_write(&FixedUnits::ALL), None);
    }
}
