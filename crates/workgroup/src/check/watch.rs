//! What a run does on the way to its results: the blocks that it enters, the types that it stores,
//! its atomics, and the pieces that it prints.

use std::io::{self, Write};

use cranelift_entity::EntitySet;
use hashbrown::HashMap;
use passwright_core::FloatFormat;
use passwright_interp::{ObservedAccess, Observer};
use passwright_ir::{Access, Block, CastOp, Function, Global, Module, Op, Ordering};

/// An object, and an offset in it.
pub(super) type Place = (u64, u64);

/// What the last store to a place wrote.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stored {
    Float(FloatFormat),
    /// A value that was computed as an integer.
    Integer,
    /// Bits that were loaded or cast, and may be a float's.
    Moved,
}

pub(super) struct Watch<'a> {
    module: &'a Module,
    function: &'a Function,
    blocks: EntitySet<Block>,
    /// What starts at each place.
    pub stored: HashMap<Place, Stored>,
    /// What the atomic and volatile accesses to each place guarantee.
    pub guarantees: HashMap<Place, Guarantees>,
}

/// One bit for each of: atomic, acquire, release, sequentially consistent and volatile, for reads
/// and then for writes.
#[derive(Clone, Copy, Default)]
pub(super) struct Guarantees(u16);

impl Guarantees {
    pub fn of(access: Access, writes: bool) -> Self {
        use Ordering::{AcqRel, Acquire, Monotonic, Release, SeqCst};
        let order = match access.ordering {
            Some(SeqCst) => 0b1111,
            Some(AcqRel) => 0b0111,
            Some(Release) => 0b0101,
            Some(Acquire) => 0b0011,
            Some(Monotonic) => 0b0001,
            _ => 0,
        };
        Self((order | u16::from(access.volatile) << 4) << (5 * u32::from(writes)))
    }

    pub fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn include(self, other: Self) -> bool {
        other.0 & !self.0 == 0
    }
}

impl<'a> Watch<'a> {
    pub fn new(module: &'a Module, function: &'a Function) -> Self {
        let (stored, guarantees) = (HashMap::new(), HashMap::new());
        Self { module, function, blocks: EntitySet::new(), stored, guarantees }
    }

    /// The numbers of the function's reachable blocks that were entered.
    pub fn entered(&self) -> Vec<usize> {
        let reachable = self.function.dominators().preorder();
        (0..reachable.len()).filter(|&index| self.blocks.contains(reachable[index])).collect()
    }
}

impl Observer for Watch<'_> {
    fn enter_block(&mut self, _: u64, function: Global, block: Block) {
        if function == self.function.global() {
            self.blocks.insert(block);
        }
    }

    fn access(&mut self, seen: ObservedAccess) {
        let (cx, Some(function)) = (self.module.context(), self.module.function(seen.function))
        else {
            return;
        };
        let Some(access) = function.memory_access(cx, seen.inst) else { return };
        if !access.access.is_simple() {
            let so_far = self.guarantees.entry((seen.object, seen.offset)).or_default();
            *so_far = so_far.and(Guarantees::of(access.access, seen.writes));
        }
        // Nothing is compared in a stack slot, and most stores are to one.
        if !seen.writes
            || access.address.as_inst().is_some_and(|it| matches!(function.op(it), Op::Alloca(_)))
        {
            return;
        }
        let lane = cx.scalar_type(access.ty);
        let source = function.operand(seen.inst, 0).as_inst().map(|it| function.op(it));
        let stored = match (cx.float_format(lane), source) {
            (Some(format), _) => Stored::Float(format),
            (_, None | Some(Op::Int(_))) if cx.int_width(lane).is_some() => Stored::Integer,
            (_, Some(Op::Cast(cast))) if cast != CastOp::Bitcast => Stored::Integer,
            _ => Stored::Moved,
        };
        let size = cx.store_size(lane).unwrap_or(seen.size).max(1);
        let starts = (seen.offset..seen.offset + seen.size).step_by(size as usize);
        self.stored.extend(starts.map(|offset| ((seen.object, offset), stored)));
    }
}

/// The text of each call of `printf`, in order.
#[derive(Default)]
pub(super) struct Pieces(pub Vec<Vec<u8>>);

impl Write for Pieces {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.push(bytes.to_vec());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
