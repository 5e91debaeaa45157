//! Runs the groups of a launch as native code, on all cores.
//!
//! Threads take runs of groups in rising order, each run a fraction of what is left. So a group
//! may wait for an earlier one, and the threads end together though groups take unequal times.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use opencl_sys::CL_OUT_OF_RESOURCES;

use super::Launch;
use crate::device::ALIGNMENT;
use crate::ffi::{Bytes, system};
use crate::host::HOST;
use crate::kernel::Argument;
use crate::program::Variant;
use crate::queue::{Length, pool};
use crate::status::Result;
use crate::sync::{lock, wait};

/// A launch that takes less than this gains nothing from other threads.
const SHORT: Duration = Duration::from_micros(40);
/// A short launch runs on the application's thread if that has this much stack left.
const STACK_BYTES: usize = 4 << 20;
/// A run is at most this fraction of a core's share of the groups that are left.
const RUNS_PER_CORE: u64 = 8;

pub struct Plan {
    variant: Arc<Variant>,
    /// A hash of what decides how long the launch takes, apart from the contents of memory.
    likeness: u64,
    /// It is short if the last launch of this code was alike and short.
    pub length: Length,
}

/// An argument, as each thread lays it out.
enum Slot {
    Value(Arc<[u8]>),
    Address(usize),
    /// A pointer to these bytes.
    Descriptor(Vec<u8>),
    /// A pointer to this many bytes that the thread owns.
    Local(usize),
}

/// What the threads of a launch share. It holds no memory object, as a helper may outlast the launch.
struct Shared {
    variant: Arc<Variant>,
    slots: Vec<Slot>,
    range: [u64; 11],
    count: u64,
    next: AtomicU64,
    has_failed: AtomicBool,
    /// The groups that helpers have run.
    helped: Mutex<u64>,
    has_progressed: Condvar,
}

impl Plan {
    pub fn new(launch: &Launch) -> Result<Self> {
        let variant = launch.code.native(launch.range.specialisation()).map_err(|log| {
            let name = &launch.code.signature.name;
            launch.context.report(&format!("the kernel `{name}` can't be compiled:\n{log}"));
            CL_OUT_OF_RESOURCES
        })?;
        let mut hasher = DefaultHasher::new();
        launch.range.hash(&mut hasher);
        for argument in &launch.arguments {
            if let Argument::Value(bytes) = argument {
                bytes.hash(&mut hasher);
            }
        }
        let likeness = hasher.finish() | 1;
        let is_short = variant.short_launch.load(Ordering::Relaxed) == likeness
            && system::stack_left() >= STACK_BYTES;
        Ok(Self { variant, likeness, length: if is_short { Length::Short } else { Length::Long } })
    }

    pub fn run(self, launch: &Launch) -> Result {
        let shared = Arc::new(Shared {
            variant: self.variant,
            slots: launch.arguments.iter().map(Slot::of).collect(),
            range: launch.range.words(),
            count: launch.range.group_count(),
            next: AtomicU64::new(0),
            has_failed: AtomicBool::new(false),
            helped: Mutex::new(0),
            has_progressed: Condvar::new(),
        });
        let (start, mut is_alone) = (Instant::now(), true);
        let own = shared.run_groups(|| {
            if is_alone && (self.length == Length::Long || start.elapsed() > SHORT) {
                is_alone = false;
                shared.call_helpers();
            }
        });
        let mut helped = lock(&shared.helped);
        while own + *helped < shared.count {
            helped = wait(&shared.has_progressed, helped);
        }
        drop(helped);
        let likeness = if start.elapsed() < SHORT { self.likeness } else { 0 };
        shared.variant.short_launch.store(likeness, Ordering::Relaxed);

        let signature = &launch.code.signature;
        if signature.prints {
            system::print(b"");
        }
        if shared.has_failed.load(Ordering::Relaxed) {
            let name = &signature.name;
            launch.context.report(&format!("the kernel `{name}` got no memory for its variables"));
            return Err(CL_OUT_OF_RESOURCES);
        }
        Ok(())
    }
}

impl Shared {
    fn call_helpers(self: &Arc<Self>) {
        let left = self.count - self.next.load(Ordering::Relaxed);
        for _ in 0..left.min(HOST.cores as u64 - 1) {
            let shared = Arc::clone(self);
            pool::spawn(move || {
                let count = shared.run_groups(|| {});
                if count > 0 {
                    *lock(&shared.helped) += count;
                    shared.has_progressed.notify_one();
                }
            });
        }
    }

    fn take_run(&self) -> Option<std::ops::Range<u64>> {
        let runs = if HOST.cores == 1 { 1 } else { RUNS_PER_CORE * HOST.cores as u64 };
        let end = |first: u64| first + (self.count - first).div_ceil(runs);
        let step = |first| (first < self.count).then(|| end(first));
        let first = self.next.fetch_update(Ordering::Relaxed, Ordering::Relaxed, step).ok()?;
        Some(first..end(first))
    }

    /// Runs groups until none is left, and gives how many. `before_run` is called before each run.
    fn run_groups(&self, mut before_run: impl FnMut()) -> u64 {
        let (mut count, mut block) = (0, None);
        let _environment = system::DefaultFloatEnvironment::enter();
        while let Some(groups) = self.take_run() {
            before_run();
            count += groups.end - groups.start;
            let block = block.get_or_insert_with(|| lay_out(&self.slots));
            let call = |block| self.variant.function.call(block, &self.range, groups);
            if !block.as_ref().is_some_and(call) {
                self.has_failed.store(true, Ordering::Relaxed);
            }
        }
        count
    }
}

impl Slot {
    fn of(argument: &Argument) -> Self {
        match argument {
            Argument::Value(bytes) => Self::Value(Arc::clone(bytes)),
            Argument::Local(bytes) => Self::Local(*bytes),
            Argument::Memory(memory) => match memory.descriptor() {
                Some(descriptor) => Self::Descriptor(descriptor.to_bytes()),
                None => Self::Address(memory.bytes.address()),
            },
        }
    }

    /// The bytes that it takes, after a word that may hold a pointer.
    fn room(&self) -> usize {
        match self {
            Self::Value(bytes) => bytes.len(),
            Self::Descriptor(bytes) => bytes.len(),
            Self::Address(_) => 0,
            Self::Local(bytes) => *bytes,
        }
    }
}

/// One thread's arguments: the address of each value, then a word for each that is a pointer, and
/// then the other values and what the pointers lead to.
fn lay_out(slots: &[Slot]) -> Option<Bytes> {
    const WORD: usize = size_of::<usize>();
    let padded = |bytes: usize| bytes.next_multiple_of(ALIGNMENT);
    let mut end = padded(2 * WORD * slots.len());
    let size = end + slots.iter().map(|slot| padded(slot.room())).sum::<usize>();
    let block = Bytes::allocate(size, ALIGNMENT)?;
    let set_word = |index: usize, word: usize| block.write(WORD * index, &word.to_ne_bytes());
    for (index, slot) in slots.iter().enumerate() {
        let (own, pointer) = (block.address() + end, slots.len() + index);
        set_word(index, block.address() + WORD * pointer);
        set_word(pointer, own);
        match slot {
            Slot::Value(bytes) => {
                block.write(end, bytes);
                set_word(index, own);
            }
            Slot::Address(address) => set_word(pointer, *address),
            Slot::Descriptor(bytes) => block.write(end, bytes),
            Slot::Local(_) => {}
        }
        end += padded(slot.room());
    }
    Some(block)
}
