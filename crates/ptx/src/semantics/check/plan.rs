//! Picks launches and sizes that are cheap to run, and get past a kernel's guards.
//!
//! The first plans give every size the same value, which satisfies most relations between sizes.
//! Later ones vary the best plan so far.

use passwright_interp::mix;
use passwright_interp::threads::Launch;

use crate::Function;
use crate::function::Tuning;
use crate::isa::Special;
use crate::semantics::program::Program;

/// The value of every size in the first plans.
const COMMON: [u64; 8] = [4, 32, 1, 256, 128, 2, 64, 1024];
#[rustfmt::skip]
const VARIED: [u64; 24] = [
    0, 0, 1, 1, 1, 2, 2, 3, 4, 5, 7, 8, 16, 31, 32, 33, 64, 100, 128, 255, 256, 512, 1024, u64::MAX,
];
/// The most dynamic shared memory that a GPU has had.
const DYNAMIC_BYTES: u64 = 228 << 10;

#[derive(Clone, Debug)]
pub(super) struct Plan {
    pub launch: Launch,
    /// Decides the data.
    pub seed: u64,
    /// Whether the data are zeros, extremes and the like, and not modest floats.
    pub has_edge_data: bool,
    common: u64,
    /// The parameters, by address, that don't get the common value. A pointer is null for zero.
    exceptions: Vec<(u64, u64)>,
}

impl Plan {
    fn exception(&self, address: u64) -> Option<u64> {
        self.exceptions.iter().rev().find(|row| row.0 == address).map(|row| row.1)
    }

    /// Whether threads take turns at each store to shared memory, as a warp that runs in step does.
    /// If not, each runs until it must wait. Only code with a race can tell the two apart.
    pub fn interleaves(&self) -> bool {
        self.seed >> 3 & 1 == 1
    }

    pub fn parameter(&self, address: u64) -> u64 {
        self.exception(address).unwrap_or(self.common)
    }

    pub fn is_null(&self, address: u64) -> bool {
        self.exception(address).is_some_and(|value| value < 2)
    }

    /// A size or an index in a buffer.
    pub fn element(&self, address: u64) -> u64 {
        let bound = [2, 4, 4, 64][(self.seed % 4) as usize];
        mix(self.seed, address) % bound + (self.seed >> 2 & 1)
    }
}

pub(super) struct Planner {
    seed: u64,
    made: u64,
    blocks: Vec<[u32; 3]>,
    /// The axes along which the code asks which block it is in.
    axes: Vec<usize>,
    shared_bytes: u64,
    /// The plan that reached the most that was new, and the addresses of its parameters.
    best: Option<(Plan, Vec<u64>)>,
}

impl Planner {
    /// Launches must suit both `sides`, whose first is `program`.
    pub fn new(program: &Program<'_>, sides: [&Function; 2], seed: u64) -> Self {
        let specials = || program.codes.iter().flat_map(|code| &code.specials);
        let reads = |wanted: Special| specials().any(|&(_, special)| special == wanted);
        let stated =
            |directive| sides.into_iter().rev().filter_map(move |side| side.sizes(directive));
        let most =
            stated(Tuning::MaxNTid).map(|most| Launch::new(&[], &most).items_per_group()).min();
        let mut blocks = match reads(Special::TidY) {
            true => vec![[32, 4, 1], [32, 8, 1], [32, 1, 1], [32, 2, 1], [8, 4, 1], [16, 16, 1]],
            false => vec![[32, 1, 1], [64, 1, 1], [128, 1, 1], [256, 1, 1], [37, 1, 1]],
        };
        blocks.extend(reads(Special::TidZ).then_some([4, 4, 4]));
        if let Some(most) = most.map(|most| most.min(1024) as u32) {
            // A kernel with a bound is most often written for that size.
            let is_square = reads(Special::TidY) && most.is_multiple_of(32);
            blocks.retain(|[x, y, z]| x * y * z <= most);
            blocks.splice(..0, [if is_square { [32, most / 32, 1] } else { [most, 1, 1] }; 2]);
        }
        if let Some(required) = stated(Tuning::ReqNTid).next() {
            blocks = vec![required];
        }
        let ids = [Special::CtaidX, Special::CtaidY, Special::CtaidZ];
        let axes = (0..3).filter(|&axis| reads(ids[axis])).collect();
        let shared_bytes = if program.uses_dynamic_shared { DYNAMIC_BYTES } else { 0 };
        Self { seed, made: 0, blocks, axes, shared_bytes, best: None }
    }

    pub fn next(&mut self) -> Plan {
        let (number, seed) = (self.made as usize, mix(self.seed, self.made));
        self.made += 1;
        let mut drawn = 0;
        let mut below = |bound: usize| {
            drawn += 1;
            (mix(seed, drawn) % bound as u64) as usize
        };
        let turn = if number < COMMON.len() { number / 3 } else { below(self.blocks.len()) };
        let mut launch = Launch::new(&[1, 1, 1], &self.blocks[turn % self.blocks.len()]);
        launch.shared_bytes = self.shared_bytes;
        let common = COMMON[if number < COMMON.len() { number } else { below(COMMON.len()) }];
        let has_edge_data = number % 4 == 3;
        let mut plan = Plan { launch, seed, has_edge_data, common, exceptions: Vec::new() };
        // Now and then an early plan is varied too, so that even few runs see unequal sizes.
        let varies = number >= COMMON.len() || number % 3 == 2;
        let Some((best, params)) = self.best.as_ref().filter(|_| varies) else { return plan };
        if number >= COMMON.len() && below(4) > 0 {
            let launch = if below(3) > 0 { best.launch } else { launch };
            plan = Plan { launch, seed, has_edge_data, ..best.clone() };
        }
        for _ in 0..params.len().min(1 + below(2 + params.len() / 2)) {
            plan.exceptions.push((params[below(params.len())], VARIED[below(VARIED.len())]));
        }
        plan.launch.groups = [1; 3];
        if !self.axes.is_empty() && below(2) == 0 {
            let more = if number < 2 * COMMON.len() { 0 } else { below(3) as u32 };
            plan.launch.groups[self.axes[below(self.axes.len())]] = 2 + more;
        }
        plan
    }

    /// Makes `plan`, whose run read the parameters at these addresses, the one to vary.
    pub fn prefer(&mut self, plan: &Plan, params: Vec<u64>) {
        self.best = Some((plan.clone(), params));
    }

    pub fn has_preference(&self) -> bool {
        self.best.is_some()
    }
}
