//! What other crates plug in: the meaning of more intrinsics, and observers of a run.

use passwright_ir::{Block, Global, Inst, Op};

use super::code::Code;
use super::machine::Machine;
use super::shape::{Part, Scalar, Shape, Typed, Words};
use crate::memory::Intent;
use crate::stop::{Step, Stop, unsupported};
use crate::word::Word;

/// The meaning of declared functions that the interpreter doesn't know, such as a target's
/// intrinsics.
///
/// Values are lists of [`Word`]s: one for each lane of up to 64 bits, and the members of a struct
/// one after another. Moving a word keeps its poison, its `undef` bits and its provenance.
///
/// ```
/// use passwright_interp::{Checker, IntrinsicCall, Intrinsics, Stop, Word};
///
/// struct Neon;
///
/// impl Intrinsics for Neon {
///     fn knows(&self, name: &str) -> bool {
///         name.starts_with("llvm.aarch64.neon.ld2.")
///     }
///
///     fn call(&self, call: &mut IntrinsicCall<'_, '_>) -> Result<Vec<Word>, Stop> {
///         let (bits, lanes) = call.result_lanes();
///         let loaded = call.load(call.argument(0)[0], bits, lanes, 1)?;
///         let field = |first: usize| loaded[first..].iter().step_by(2).copied();
///         Ok(field(0).chain(field(1)).collect())
///     }
/// }
///
/// let checker = Checker::new().intrinsics(&Neon);
/// ```
pub trait Intrinsics: Sync {
    /// Whether [`call`](Self::call) gives the meaning of the function called `name`.
    fn knows(&self, name: &str) -> bool;

    /// The words of the result, or why execution stops.
    fn call(&self, call: &mut IntrinsicCall<'_, '_>) -> Result<Vec<Word>, Stop>;

    /// What the declared function called `name` does in a [launch](crate::Session::launch).
    #[doc(hidden)]
    fn primitive(&self, _name: &str) -> Option<Primitive> {
        None
    }
}

/// An operation that a launch gives its meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Primitive {
    /// Gives an integer. An argument, if there is one, is the dimension: the constant 0, 1 or 2.
    Query(Query),
    /// Waits for the whole group, which must be at the same call. An argument, if there is one, is
    /// OpenCL's flags: it orders local memory with bit 0, and global memory with bit 1.
    Barrier,
    /// Takes a mask of lanes, waits for those that haven't returned, and gives their mask. Flags
    /// may follow, as for a barrier.
    WarpBarrier,
    /// Takes whether the lane that a shuffle reads has a part in it, and gives zero. If it has none,
    /// it is a fault to use what is computed from that zero.
    RequireLane,
    /// Starts a copy that the whole group makes. It takes the destination and the source, the
    /// stride of each, the number and the size of the elements, and an event or zero. It gives the
    /// event.
    StartCopy,
    /// Takes a number of events and their address, and waits for their copies.
    WaitForCopies,
    /// Gives the address of memory that the group shares, with this many bytes for each work-item.
    /// Accesses to it are not checked for races.
    Scratch(u8),
}

/// What a work-item can ask about its [`Launch`](crate::threads::Launch).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Query {
    /// Its id in its group.
    LocalId,
    /// The id of its group.
    GroupId,
    /// The size of a group.
    GroupSize,
    /// The number of groups.
    GroupCount,
    /// The global offset.
    Offset,
    /// The number of dimensions.
    Dimensions,
    /// The size of a warp.
    WarpSize,
}

/// A call to one of some [`Intrinsics`].
pub struct IntrinsicCall<'c, 'a> {
    machine: &'c mut Machine<'a>,
    name: &'c str,
    arguments: &'c [Typed],
    result: &'c Shape,
}

impl<'c> IntrinsicCall<'c, '_> {
    /// The callee's full name.
    pub fn name(&self) -> &'c str {
        self.name
    }

    /// The words of an argument, or none if there is no such argument.
    pub fn argument(&self, index: usize) -> &'c [Word] {
        self.arguments.get(index).map_or(&[], |argument| &argument.words)
    }

    /// The width of an argument's first lane, and its number of lanes in all.
    pub fn argument_lanes(&self, index: usize) -> (u32, usize) {
        self.arguments.get(index).map_or((0, 0), |argument| lanes_of(&argument.shape))
    }

    /// The width of the result's first lane, and its number of lanes in all.
    pub fn result_lanes(&self) -> (u32, usize) {
        lanes_of(self.result)
    }

    /// Loads `lanes` adjacent lanes of `bits` each, from an address that is a multiple of `align`.
    pub fn load(
        &mut self,
        pointer: Word,
        bits: u32,
        lanes: usize,
        align: u64,
    ) -> Result<Vec<Word>, Stop> {
        // Memory that the checker makes up should suit the type that the code wants.
        let wanted =
            self.result.parts.first().map(|part| part.lane).filter(|lane| lane.bits == bits);
        let (part, mut words) =
            (Part { offset: 0, lane: wanted.unwrap_or(Scalar::int(bits)), lanes }, Words::new());
        self.permit(pointer, part, align, Intent::Read)?;
        self.machine.load_part(pointer, part, None, &mut words).map_err(|stop| *stop)?;
        Ok(words.into_vec())
    }

    /// Stores adjacent lanes of `bits` each, at an address that is a multiple of `align`.
    pub fn store(
        &mut self,
        pointer: Word,
        bits: u32,
        words: &[Word],
        align: u64,
    ) -> Result<(), Stop> {
        let part = Part {
            offset: 0,
            lane: Scalar::int(bits),
            lanes: words.len() / bits.div_ceil(64).max(1) as usize,
        };
        self.permit(pointer, part, align, Intent::Write)?;
        self.machine.store_part(pointer, part, words).map_err(|stop| *stop)
    }

    fn permit(
        &mut self,
        pointer: Word,
        part: Part,
        align: u64,
        intent: Intent,
    ) -> Result<(), Stop> {
        if part.bits() == 0 || !align.is_power_of_two() {
            return Err(self.misuse());
        }
        self.machine.permit(pointer, part.bits().div_ceil(8), align, intent).map_err(|stop| *stop)
    }

    /// The error for a call whose types don't suit the intrinsic.
    pub fn misuse(&self) -> Stop {
        Stop::Unsupported(format!("these types for @{}", self.name))
    }
}

fn lanes_of(shape: &Shape) -> (u32, usize) {
    (
        shape.parts.first().map_or(0, |part| part.lane.bits),
        shape.parts.iter().map(|part| part.lanes).sum(),
    )
}

/// Is told what a program does as it runs.
///
/// An *activation* numbers one call of one function; no two calls of a run share one.
pub trait Observer {
    /// Control has entered `block`.
    fn enter_block(&mut self, _activation: u64, _function: Global, _block: Block) {}

    /// An instruction is about to access memory.
    fn access(&mut self, _access: ObservedAccess) {}

    /// A call has ended.
    fn leave(&mut self, _activation: u64) {}
}

/// A `load`, `store`, `cmpxchg` or `atomicrmw` that an [`Observer`] is told of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ObservedAccess {
    /// The call that makes it.
    pub activation: u64,
    /// The function that holds the instruction.
    pub function: Global,
    /// The instruction.
    pub inst: Inst,
    /// Names the object. With 64-bit pointers, no two objects of a run share a name.
    pub object: u64,
    /// The offset of the first byte in the object.
    pub offset: u64,
    /// The number of bytes.
    pub size: u64,
    /// Whether it may write.
    pub writes: bool,
}

impl<'a> Machine<'a> {
    pub(super) fn call_extension(
        &mut self,
        index: usize,
        name: &str,
        arguments: &[Typed],
        result: &Shape,
    ) -> Step<Words> {
        let extension = self.extensions[index];
        let words =
            extension.call(&mut IntrinsicCall { machine: self, name, arguments, result })?;
        if words.len() != result.words {
            return unsupported(format!("these types for @{name}"));
        }
        Ok(words
            .into_iter()
            .zip(result.word_kinds())
            .map(|(word, (_, width))| word.field(0, width))
            .collect())
    }

    pub(super) fn report_block(&mut self, code: &Code<'a>, pc: usize, number: u32) {
        if code.is_subject {
            self.outside.enter_block(number);
        }
        let activation = self.frame().activation;
        if let Some(observer) = &mut self.observer {
            observer.enter_block(
                activation,
                code.function.global(),
                code.function.block_of(code.details[pc].inst),
            );
        }
    }

    /// Reports the instruction at `pc` before it runs.
    pub(super) fn watch(&mut self, code: &Code<'a>, pc: usize) -> Step {
        let (inst, operands) = (code.details[pc].inst, code.operands(pc));
        let op = code.function.op(inst);
        let Some(access) = code.function.memory_access(self.side.cx, inst) else {
            self.report_test(code, pc, op);
            return Ok(());
        };
        let pointer = self.words(&operands[usize::from(matches!(op, Op::Store(_)))])[0];
        let (size, writes) = (self.shape(access.ty)?.size, !matches!(op, Op::Load(_)));
        if self.observer.is_none() {
            self.claim(code.function.inst(inst).attachments, pointer, size, writes);
            return Ok(());
        }
        self.locate(pointer, size)?;
        let (activation, function) = (self.frame().activation, code.function.global());
        let object = self
            .memory
            .object(pointer.tag)
            .filter(|object| object.is_live() && object.spans(pointer.bits, size));
        if let (Some(observer), Some(object)) = (&mut self.observer, object) {
            let (object, offset) = (object.base, pointer.bits - object.base);
            observer.access(ObservedAccess {
                activation,
                function,
                inst,
                object,
                offset,
                size,
                writes,
            });
        }
        Ok(())
    }
}
