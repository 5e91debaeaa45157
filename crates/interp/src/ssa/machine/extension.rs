//! Lets other crates give the meaning of more intrinsics.

use super::Machine;
use super::environment::Environment;
use crate::memory::Intent;
use crate::ssa::primitive::Primitive;
use crate::ssa::shape::{Part, Scalar, Shape, Typed, Words};
use crate::stop::{Step, Stop, unsupported};
use crate::word::Word;

/// The meaning of declared functions, such as a target's intrinsics. It goes before any that the
/// interpreter has itself.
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
    fn primitive(&self, _name: &str) -> Option<Primitive> {
        None
    }
}

/// The memory of a machine in any environment.
trait Lanes {
    fn load_lanes(&mut self, pointer: Word, part: Part, align: u64) -> Step<Words>;

    fn store_lanes(&mut self, pointer: Word, part: Part, align: u64, words: &[Word]) -> Step;
}

impl<'a, E: Environment<'a>> Lanes for Machine<'a, E> {
    fn load_lanes(&mut self, pointer: Word, part: Part, align: u64) -> Step<Words> {
        let mut words = Words::new();
        self.permit(pointer, part.bits().div_ceil(8), align, Intent::Read)?;
        self.load_part(pointer, part, None, &mut words).map(|()| words)
    }

    fn store_lanes(&mut self, pointer: Word, part: Part, align: u64, words: &[Word]) -> Step {
        self.permit(pointer, part.bits().div_ceil(8), align, Intent::Write)?;
        self.store_part(pointer, part, words)
    }
}

/// A call to one of some [`Intrinsics`].
pub struct IntrinsicCall<'c, 'a> {
    memory: &'c mut (dyn Lanes + 'a),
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
        let part = Part { offset: 0, lane: wanted.unwrap_or(Scalar::int(bits)), lanes };
        self.validate(part, align)?;
        self.memory.load_lanes(pointer, part, align).map(Words::into_vec).map_err(|stop| *stop)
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
        self.validate(part, align)?;
        self.memory.store_lanes(pointer, part, align, words).map_err(|stop| *stop)
    }

    fn validate(&self, part: Part, align: u64) -> Result<(), Stop> {
        if part.bits() == 0 || !align.is_power_of_two() { Err(self.misuse()) } else { Ok(()) }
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

impl<'a, E: Environment<'a>> Machine<'a, E> {
    pub fn call_extension(
        &mut self,
        index: usize,
        name: &str,
        arguments: &[Typed],
        result: &Shape,
    ) -> Step<Words> {
        let extension = self.extensions[index];
        let words = extension.call(&mut IntrinsicCall { memory: self, name, arguments, result })?;
        if words.len() != result.words {
            return unsupported(format!("these types for @{name}"));
        }
        Ok(words
            .into_iter()
            .zip(result.word_kinds())
            .map(|(word, (_, width))| word.field(0, width))
            .collect())
    }
}
