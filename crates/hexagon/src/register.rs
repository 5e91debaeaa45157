//! The registers, each as the set of units that it covers.
//!
//! | Units | Hold |
//! |---|---|
//! | 0-31 | `r0`-`r31` |
//! | 32-35 | `p0`-`p3` |
//! | 36-67 | `c0`-`c31`; `c4` is the predicates, so its unit holds the overflow bit of `usr` |
//! | 68-99, 100-103, 104 | `v0`-`v31`, `q0`-`q3`, `vtmp` |
//! | 105, 106 | all guest registers, all system registers |

use std::fmt;
use std::sync::LazyLock;

use hashbrown::HashMap;
use passwright_machine::{FixedUnits as Units, Unit, UnitSet};

const PREDICATE: u32 = 32;
const CONTROL: u32 = 36;
const VECTOR: u32 = 68;
const VECTOR_PREDICATE: u32 = 100;
const VECTOR_TEMPORARY: u32 = 104;
const GUEST: u32 = 105;
const SYSTEM: u32 = 106;

const fn run(first: u32, count: u32) -> Units {
    Units::run(Unit(first), count)
}

pub(crate) const GENERAL: Units = run(0, 32);
pub(crate) const PREDICATES: Units = run(PREDICATE, 4);
pub(crate) const PC: Units = run(CONTROL + 9, 1);
/// The start address and the counter of each hardware loop.
#[cfg(feature = "semantics")]
pub(crate) const LOOPS: [Units; 2] = [run(CONTROL, 2), run(CONTROL + 2, 2)];
/// What a call with the mask `hexagoncsr` preserves: `r16`-`r27`.
pub(crate) const CALLEE_SAVED: Units = run(16, 12);

/// The units that the allocator leaves alone, and whose liveness MIR doesn't track.
pub(crate) fn reserved() -> Units {
    run(29, 3) | run(CONTROL, 32) | run(VECTOR_TEMPORARY, 128 - VECTOR_TEMPORARY)
}

/// Control registers with a name: the name, the first number, and how many it covers.
#[rustfmt::skip]
const CONTROL_NAMES: &[(&str, u32, u32)] = &[
    ("sa0", 0, 1), ("lc0", 1, 1), ("sa1", 2, 1), ("lc1", 3, 1), ("p3_0", 4, 1), ("c5", 5, 1),
    ("m0", 6, 1), ("m1", 7, 1), ("usr", 8, 1), ("c8", 8, 1), ("pc", 9, 1), ("ugp", 10, 1),
    ("gp", 11, 1), ("cs0", 12, 1), ("cs1", 13, 1), ("upcyclelo", 14, 1), ("upcyclehi", 15, 1),
    ("framelimit", 16, 1), ("framekey", 17, 1), ("pktcountlo", 18, 1), ("pktcounthi", 19, 1),
    ("utimerlo", 30, 1), ("utimerhi", 31, 1),
    ("c1_0", 0, 2), ("c3_2", 2, 2), ("c5_4", 4, 2), ("c7_6", 6, 2), ("c9_8", 8, 2),
    ("c11_10", 10, 2), ("cs", 12, 2), ("upcycle", 14, 2), ("c17_16", 16, 2), ("pktcount", 18, 2),
    ("utimer", 30, 2),
];

const GUEST_NAMES: &str = "gelr gsr gosp gpcyclelo gpcyclehi gpmucnt0 gpmucnt1 gpmucnt2 gpmucnt3 \
    gpmucnt4 gpmucnt5 gpmucnt6 gpmucnt7";
const SYSTEM_NAMES: &str = "sgp0 sgp1 sgp1_0 stid elr badva0 badva1 ssr ccr htid badva imask evb \
    modectl syscfg vid cfgbase diag rev pcyclelo pcyclehi isdbst isdbcfg0 isdbcfg1 brkptpc0 \
    brkptcfg0 brkptpc1 brkptcfg1 isdbmbxin isdbmbxout isdben isdbgpr pmucnt0 pmucnt1 pmucnt2 \
    pmucnt3 pmuevtcfg pmucfg";

struct Table {
    rows: Vec<(String, Units)>,
    by_name: HashMap<String, Register>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut rows = vec![("noreg".to_owned(), Units::NONE)];
    // The prefix, how many there are, the first unit, and the units in each. `vf` and `vfr` are
    // placeholders of LLVM's that hold no data.
    #[rustfmt::skip]
    let files = [
        ("r", 32, 0, 1), ("d", 16, 0, 2), ("p", 4, PREDICATE, 1),
        ("v", 32, VECTOR, 1), ("w", 16, VECTOR, 2), ("wr", 16, VECTOR, 2), ("vq", 8, VECTOR, 4),
        ("q", 4, VECTOR_PREDICATE, 1), ("vf", 32, 0, 0), ("vfr", 32, 0, 0),
    ];
    for (prefix, count, first, width) in files {
        rows.extend((0..count).map(|n| (format!("{prefix}{n}"), run(first + n * width, width))));
    }
    let overflow = run(CONTROL + 4, 1);
    let control = |number| match number {
        4 => PREDICATES,
        8 => run(CONTROL + 8, 1) | overflow,
        _ => run(CONTROL + number, 1),
    };
    for &(name, first, count) in CONTROL_NAMES {
        rows.push((name.into(), control(first) | control(first + count - 1)));
    }
    rows.extend([("usr_ovf".into(), overflow), ("vtmp".into(), run(VECTOR_TEMPORARY, 1))]);
    for (prefix, count, names, unit) in
        [("g", 32, GUEST_NAMES, GUEST), ("s", 81, SYSTEM_NAMES, SYSTEM)]
    {
        let singles = (0..count).map(|n| format!("{prefix}{n}"));
        let pairs = (1..count).step_by(2).map(|n| format!("{prefix}{n}_{}", n - 1));
        let all = names.split(' ').map(String::from).chain(singles).chain(pairs);
        rows.extend(all.map(|name| (name, run(unit, 1))));
    }
    let by_name = rows.iter().zip(0..).map(|((name, _), row)| (name.clone(), Register(row)));
    Table { by_name: by_name.collect(), rows }
});

/// A physical register. It displays with its `$`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register(u16);

impl Register {
    /// `$noreg`
    pub const NONE: Self = Self(0);

    /// The register called `name`, without its `$`.
    pub fn named(name: &str) -> Option<Self> {
        TABLE.by_name.get(name).copied()
    }

    /// The first register that is `unit` alone, or else the first that covers it.
    pub(crate) fn of_unit(unit: Unit) -> Self {
        let rows = || TABLE.rows.iter().map(|&(_, units)| units);
        let row = rows().position(|units| units == Units::of(unit));
        let row = row.or_else(|| rows().position(|units| units.overlaps(Units::of(unit))));
        Self(row.unwrap_or(0) as u16)
    }

    /// The units that it covers. Two registers overlap exactly when they share one.
    pub fn units(self) -> Units {
        TABLE.rows[usize::from(self.0)].1
    }

    /// Whether this is one whole unit of `file`.
    pub(crate) fn is_one_of(self, file: Units) -> bool {
        self.units().overlaps(file) && self.units().units().count() == 1
    }
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "${}", TABLE.rows[usize::from(self.0)].0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn units(names: &str) -> Units {
        let each = names.split(' ').map(|name| Register::named(name).unwrap().units());
        each.fold(Units::NONE, |all, one| all | one)
    }

    #[test]
    fn a_wide_register_is_exactly_its_parts() {
        for (whole, parts) in [
            ("d0", "r0 r1"),
            ("d15", "r30 r31"),
            ("p3_0", "p0 p1 p2 p3"),
            ("c5_4", "p3_0 c5"),
            ("c9_8", "usr usr_ovf pc"),
            ("c1_0", "sa0 lc0"),
            ("w15", "v30 v31"),
            ("wr1", "w1"),
            ("vq7", "w14 w15"),
        ] {
            assert_eq!(units(whole), units(parts), "{whole}");
        }
        assert_eq!(units("d8 d9 d10 d11 d12 d13"), CALLEE_SAVED);
        assert!(!units("p3_0").overlaps(units("usr q0 d15 v0")));
        assert_eq!(Register::named("r32"), None);
    }
}
