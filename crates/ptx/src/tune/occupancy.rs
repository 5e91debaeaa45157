//! How many blocks of a kernel fit on a multiprocessor.
//!
//! The rules and the limits are those of the CUDA toolkit's `cuda_occupancy.h`. That takes the
//! number of warps as an input, which is from the toolkit's `cuda::arch_traits`. The judge
//! `ptx-occupancy` compares with both.

use super::Usage;

/// The limits of one multiprocessor. Each has 65,536 registers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Multiprocessor {
    /// The compute capability, such as 86.
    capability: u32,
    pub warps: u32,
    blocks: u32,
    shared_kib: u32,
    /// The barriers that all resident blocks may use, where those can run out.
    barriers: Option<u32>,
}

const fn row(
    capability: u32,
    warps: u32,
    blocks: u32,
    shared_kib: u32,
    barriers: Option<u32>,
) -> Multiprocessor {
    Multiprocessor { capability, warps, blocks, shared_kib, barriers }
}

#[rustfmt::skip]
const MULTIPROCESSORS: &[Multiprocessor] = &[
    //  sm  warps blocks KiB  barriers
    row(50,  64,   32,   64,  None),
    row(52,  64,   32,   96,  None),
    row(53,  64,   32,   64,  None),
    row(60,  64,   32,   64,  None),
    row(61,  64,   32,   96,  None),
    row(62,  64,   32,   64,  None),
    row(70,  64,   32,   96,  None),
    row(72,  64,   32,   96,  None),
    row(75,  32,   16,   64,  None),
    row(80,  64,   32,   164, None),
    row(86,  48,   16,   100, None),
    row(87,  48,   16,   164, None),
    row(88,  48,   16,   100, None),
    row(89,  48,   24,   100, None),
    row(90,  64,   32,   228, Some(64)),
    row(100, 64,   32,   228, Some(64)),
    row(101, 48,   24,   228, Some(24)),
    row(103, 64,   32,   228, Some(32)),
    row(107, 32,   16,   328, Some(16)),
    row(110, 48,   24,   228, Some(24)),
    row(120, 48,   24,   100, Some(24)),
    row(121, 48,   24,   100, Some(24)),
];

impl Multiprocessor {
    /// That of an architecture such as `sm_90a`, if the table has it.
    pub fn of(architecture: &str) -> Option<Self> {
        let name = architecture.strip_suffix(['a', 'f']).unwrap_or(architecture);
        MULTIPROCESSORS.iter().copied().find(|row| format!("sm_{}", row.capability) == name)
    }

    /// How many blocks of `threads` can be resident, if they use no dynamic shared memory.
    pub fn resident_blocks(self, usage: Usage, threads: u32) -> u32 {
        let warps = threads.div_ceil(32).max(1);
        // Each partition of the register file serves whole warps, in steps of 8 registers a thread.
        let partitions = if self.capability == 60 { 2 } else { 4 };
        let per_thread = 8 * usage.registers.max(1).div_ceil(8).min(1024);
        let by_registers = partitions * (2048 / partitions / per_thread) / warps;
        // Since Ampere the driver keeps some shared memory for each block.
        let (reserved, step) = if self.capability >= 80 { (1024, 128) } else { (0, 256) };
        let steps = usage.shared_bytes.saturating_add(reserved).div_ceil(step);
        let by_shared = (self.shared_kib * 1024 / step).checked_div(steps);
        let by_barriers = self.barriers.and_then(|all| all.checked_div(usage.barriers));
        let always = self.blocks.min(self.warps / warps).min(by_registers);
        [by_shared, by_barriers].into_iter().flatten().fold(always, u32::min)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn blocks(architecture: &str, registers: u32, shared_bytes: u32, threads: u32) -> u32 {
        let usage = Usage { registers, shared_bytes, barriers: 1, ..Usage::default() };
        Multiprocessor::of(architecture).unwrap().resident_blocks(usage, threads)
    }

    #[test]
    fn the_scarcest_resource_decides() {
        assert_eq!([64, 65, 255].map(|registers| blocks("sm_80", registers, 0, 128)), [8, 7, 2]);
        assert_eq!(
            [19_968, 19_969, 49_152].map(|bytes| blocks("sm_80", 64, bytes, 128)),
            [8, 7, 3]
        );
        assert_eq!([blocks("sm_90a", 16, 0, 32), blocks("sm_86", 16, 0, 1024)], [32, 1]);
        let usage = Usage { barriers: 16, ..Usage::default() };
        assert_eq!(Multiprocessor::of("sm_90").unwrap().resident_blocks(usage, 32), 4);
    }

    #[test]
    fn no_architecture_takes_the_row_of_its_neighbour() {
        assert_eq!(["sm_87", "sm_88"].map(|sm| blocks(sm, 32, 20_000, 128)), [7, 4]);
        assert_eq!(["sm_103", "sm_107f"].map(|sm| blocks(sm, 16, 0, 32)), [32, 16]);
        for unknown in ["sm_91", "sm_130", "sm_080", "sm_90b", "compute_80", "80", ""] {
            assert!(Multiprocessor::of(unknown).is_none(), "{unknown}");
        }
    }
}
