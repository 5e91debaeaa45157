//! What a compiled kernel uses, and how many of its blocks fit on a multiprocessor.

/// What `ptxas` made of a kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// For each thread.
    pub registers: u32,
    /// The bytes of spill stores and spill loads together.
    pub spill_bytes: u32,
    /// The stack frame, with those of its callees.
    pub stack_bytes: u32,
    /// Static shared memory, with what spills take of it.
    pub shared_bytes: u32,
    /// SASS instructions, without NOPs.
    pub instructions: u32,
}

/// The limits of one multiprocessor, from the CUDA Programming Guide's table of compute
/// capabilities. Each has 65,536 registers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Multiprocessor {
    pub warps: u32,
    blocks: u32,
    shared_bytes: u32,
    /// What the driver keeps for each block.
    reserved_bytes: u32,
}

/// The first compute capability of each row, its warps, its blocks and its KiB of shared memory.
#[rustfmt::skip]
const LIMITS: [(u32, u32, u32, u32); 14] = [
    (0, 64, 32, 64), (52, 64, 32, 96), (53, 64, 32, 64), (61, 64, 32, 96), (62, 64, 32, 64),
    (70, 64, 32, 96), (75, 32, 16, 64), (80, 64, 32, 164), (86, 48, 16, 100), (87, 48, 16, 164),
    (89, 48, 24, 100), (90, 64, 32, 228), (110, 48, 24, 228), (120, 48, 24, 100),
];

impl Multiprocessor {
    /// That of an architecture such as `sm_90a`.
    pub fn of(architecture: &str) -> Self {
        let capability =
            architecture.trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap_or(0);
        let (_, warps, blocks, kib) = LIMITS[LIMITS.partition_point(|row| row.0 <= capability) - 1];
        Self {
            warps,
            blocks,
            shared_bytes: kib << 10,
            reserved_bytes: if capability >= 80 { 1024 } else { 0 },
        }
    }

    /// How many blocks of `threads` can be resident, if they use no dynamic shared memory.
    pub fn resident_blocks(self, usage: Usage, threads: u32) -> u32 {
        let warps = threads.div_ceil(32).max(1);
        // Each quarter of the register file serves whole warps, in steps of 8 registers a thread.
        let by_registers = 4 * (512 / usage.registers.max(1).next_multiple_of(8)) / warps;
        let step = if self.reserved_bytes > 0 { 128 } else { 256 };
        let shared = (usage.shared_bytes + self.reserved_bytes).next_multiple_of(step);
        let by_shared = self.shared_bytes.checked_div(shared).unwrap_or(u32::MAX);
        self.blocks.min(self.warps / warps).min(by_registers).min(by_shared)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scarcest_resource_decides() {
        let blocks = |architecture, registers, shared_bytes, threads| {
            let usage = Usage { registers, shared_bytes, ..Usage::default() };
            Multiprocessor::of(architecture).resident_blocks(usage, threads)
        };
        assert_eq!([64, 65, 255].map(|registers| blocks("sm_80", registers, 0, 128)), [8, 7, 2]);
        assert_eq!(
            [19_968, 19_969, 49_152].map(|bytes| blocks("sm_80", 64, bytes, 128)),
            [8, 7, 3]
        );
        assert_eq!([blocks("sm_90a", 16, 0, 32), blocks("sm_86", 16, 0, 1024)], [32, 1]);
    }
}
