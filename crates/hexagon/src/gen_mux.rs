//! Merges two opposite conditional transfers into one `mux`.
//!
//! ```text
//! if (p0)  r1 = r2
//! r5 = add(r5, #1)      =>    r5 = add(r5, #1)
//! if (!p0) r1 = r3            r1 = mux(p0, r2, r3)
//! ```
//!
//! Legal when nothing between the two writes the predicate, touches the destination or leaves the
//! block, and one source keeps its value across the gap. Exactly one of the two transfers happens,
//! so a source that is the destination means its value from before both.
//!
//! One walk down the block meets each pair at its later transfer and rewrites it at once. A pair
//! that overlaps it is therefore judged on the code as it has become.

use passwright_core::{Changed, Pass, Remarks};
use passwright_machine::{Accesses, FixedUnits as Units, Instruction, UnitSet};
use smallvec::{SmallVec, smallvec};

use crate::function::{Block, Function, Strings, Text};
use crate::inst::{Flags, Inst, Operand, RegisterOperand};
use crate::kills::mend_kills;
use crate::opcode::{Kind, Known, Meaning, Sense};
use crate::register::{Register, reserved};

/// The pass `gen-mux`.
#[derive(Clone, Copy, Debug)]
pub struct GenMux {
    distance: u32,
}

impl Default for GenMux {
    fn default() -> Self {
        Self::with_distance(4)
    }
}

impl GenMux {
    /// Leaves a pair whose predicate is defined within `distance` instructions before the later
    /// transfer, because that can share a packet with the compare, and a mux can't. The default is
    /// 4, and LLVM's pass uses 0.
    pub fn with_distance(distance: u32) -> Self {
        Self { distance }
    }
}

impl Pass<Function, ()> for GenMux {
    fn run(&self, function: &mut Function, _: &(), remarks: &mut Remarks) -> Changed {
        let mut changed = Changed::No;
        for id in function.block_ids() {
            let live_after = function.live_after(id);
            let Function { blocks, strings, has_call_sites, .. } = function;
            let block = &mut blocks[id.index()];
            if block.insts.iter().filter_map(Transfer::of).nth(1).is_none() {
                continue;
            }
            let mut walk = Walk::new(block, self.distance, *has_call_sites);
            for index in 0..block.insts.len() {
                walk.visit(&mut block.insts, index, strings, remarks);
            }
            if !walk.moved.is_empty() {
                let mut removed = walk.places.iter().map(|place| place.is_removed);
                block.insts.retain(|_| removed.next() == Some(false));
                mend_kills(&mut block.insts, walk.moved, live_after);
                changed = Changed::Yes;
            }
        }
        changed
    }
}

/// `if (predicate) destination = source`, or its opposite.
#[derive(Clone, Copy)]
struct Transfer {
    sense: Sense,
    destination: RegisterOperand,
    predicate: RegisterOperand,
    source: Operand,
}

impl Transfer {
    fn of(inst: &Inst) -> Option<Self> {
        let Kind::Known(&Known { meaning: Meaning::Transfer(sense), .. }) = inst.kind else {
            return None;
        };
        let [destination, predicate, source, ..] = inst.operands[..] else { return None };
        let (destination, predicate) = (destination.register()?, predicate.register()?);
        inst.bundled.is_empty().then_some(Self { sense, destination, predicate, source })
    }

    fn is_opposite_of(self, other: Self) -> bool {
        self.sense != other.sense
            && self.destination.register == other.destination.register
            && self.predicate.register == other.predicate.register
    }
}

/// Two opposite transfers, each with its index in the block.
#[derive(Clone, Copy)]
struct Pair {
    earlier: (usize, Transfer),
    later: (usize, Transfer),
}

/// Why a pair stays.
#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error("{0} is written between the two transfers")]
    Written(Register),
    #[error("{0} is read between the two transfers")]
    Read(Register),
    #[error("control may leave the block between the two transfers")]
    Exit,
    #[error("{0} is defined at distance {1}, near enough for this transfer to use `.new`")]
    NearPredicate(Register, usize),
    #[error("both sources are written between the two transfers")]
    SourcesWritten,
    #[error("with two constants, the one for a false predicate must be a number from -128 to 127")]
    WideConstant,
    #[error("a transfer also makes {0} live, which is used between the two")]
    ImplicitResult(Register),
    #[error("a transfer carries a symbol or another attachment")]
    Attachment,
    #[error("the function's call sites are listed by offset, which a mux would shift")]
    CallSites,
}

/// A mux, and where it goes.
struct Plan {
    opcode: &'static Known,
    operands: SmallVec<[Operand; 4]>,
    /// The transfer that becomes the mux.
    replaced: usize,
    removed: usize,
}

/// What the walk remembers of each instruction.
struct Place {
    /// How many instructions of the input come before it, debug instructions aside.
    rank: usize,
    /// The units that hold a value before it.
    defined: Units,
    is_removed: bool,
}

struct Walk {
    distance: usize,
    has_call_sites: bool,
    places: Vec<Place>,
    accesses: Accesses,
    rank: usize,
    defined: Units,
    /// The latest transfer to each general register that is not part of a mux.
    unpaired: [Option<(usize, Transfer)>; 32],
    /// The units that the muxes touch.
    moved: Units,
}

impl Walk {
    fn new(block: &Block, distance: u32, has_call_sites: bool) -> Self {
        Self {
            distance: distance as usize,
            has_call_sites,
            places: Vec::with_capacity(block.insts.len()),
            accesses: Accesses::default(),
            rank: 0,
            defined: block.live_in,
            unpaired: [None; 32],
            moved: Units::NONE,
        }
    }

    fn visit(
        &mut self,
        insts: &mut [Inst],
        index: usize,
        strings: &mut Strings,
        remarks: &mut Remarks,
    ) {
        let (effects, position) = (insts[index].effects(), insts[index].position);
        let defined = self.defined | reserved();
        self.places.push(Place { rank: self.rank, defined, is_removed: false });
        self.rank += usize::from(!insts[index].is_debug());
        effects.step_forward(&mut self.defined);
        match self.match_pair(&insts[index], index).map(|pair| (pair, self.plan(insts, pair))) {
            Some((pair, Ok(plan))) => return self.apply(insts, pair, plan, strings, remarks),
            Some((_, Err(refusal))) => remarks.missed(position, refusal),
            None => {}
        }
        self.accesses.record(index, &effects);
    }

    fn unpaired(&mut self, transfer: Transfer) -> &mut Option<(usize, Transfer)> {
        let unit = transfer.destination.units().units().next();
        &mut self.unpaired[unit.expect("a transfer writes a general register").0 as usize]
    }

    fn match_pair(&mut self, inst: &Inst, index: usize) -> Option<Pair> {
        let later = (index, Transfer::of(inst)?);
        let earlier = self.unpaired(later.1).replace(later)?;
        earlier.1.is_opposite_of(later.1).then_some(Pair { earlier, later })
    }

    fn plan(&self, insts: &[Inst], pair: Pair) -> Result<Plan, Refusal> {
        let Pair { earlier: (start, first), later: (end, mut second) } = pair;
        let is_written = |units: Units| self.accesses.last_write(&units) > Some(start);
        let is_read = |units: Units| self.accesses.last_read(&units) > Some(start);
        let (destination, predicate) = (second.destination, second.predicate);
        if is_written(predicate.units()) {
            return Err(Refusal::Written(predicate.register));
        }
        if is_written(destination.units()) {
            return Err(Refusal::Written(destination.register));
        }
        if is_read(destination.units()) {
            return Err(Refusal::Read(destination.register));
        }
        if self.accesses.last_exit() > Some(start) {
            return Err(Refusal::Exit);
        }
        if let Some(definition) = self.accesses.last_write(&predicate.units()) {
            let gap = self.places[end].rank - self.places[definition].rank;
            if gap <= self.distance {
                return Err(Refusal::NearPredicate(predicate.register, gap));
            }
        }
        if self.has_call_sites {
            return Err(Refusal::CallSites);
        }
        if [start, end].iter().any(|&index| insts[index].has_attachment()) {
            return Err(Refusal::Attachment);
        }
        let (replaced, removed) = if !is_written(first.source.units()) {
            (end, start)
        } else if !is_written(second.source.units()) {
            (start, end)
        } else {
            return Err(Refusal::SourcesWritten);
        };

        let undefined = insts[start].effects().writes - self.places[start].defined;
        // An implicit result may keep alive a destination that is marked dead.
        let is_dead = insts[end].effects().ends.overlaps(destination.units());
        second.destination.flags.set(Flags::DEAD, is_dead);
        let mut operands = explicit_operands(first, second, undefined);
        let fits = |mux: &&Known| operands.iter().zip(mux.slots).all(|(it, &slot)| it.fits(slot));
        let opcode = Known::all().filter(|known| known.meaning == Meaning::Mux).find(fits);
        let opcode = opcode.ok_or(Refusal::WideConstant)?;
        // A transfer's implicit operands only describe liveness. The mux needs none of them, unless
        // one declares a register live that wasn't, such as the other half of a pair.
        for index in [start, end] {
            for result in insts[index].registers().skip(1).filter(|operand| operand.is_def()) {
                let others = result.units() - destination.units();
                if (others - self.places[index].defined).is_empty() {
                    continue;
                }
                if index == removed && (is_written(others) || is_read(others)) {
                    return Err(Refusal::ImplicitResult(result.register));
                }
                operands.push(Operand::Register(RegisterOperand { tied_to: None, ..result }));
            }
        }
        Ok(Plan { opcode, operands, replaced, removed })
    }

    fn apply(
        &mut self,
        insts: &mut [Inst],
        Pair { earlier: (start, _), later: (end, second) }: Pair,
        Plan { opcode, operands, replaced, removed }: Plan,
        strings: &mut Strings,
        remarks: &mut Remarks,
    ) {
        let (destination, name) = (second.destination.register, opcode.name);
        remarks.applied(
            insts[end].position,
            format_args!("merged the two transfers to {destination} into a `{name}`"),
        );
        let modifiers = [start, end].map(|index| &strings[insts[index].modifiers]);
        let mux = &mut insts[replaced];
        if modifiers[0] != modifiers[1] {
            mux.modifiers = Text::default();
        }
        (mux.opcode, mux.kind, mux.operands) = (strings.add(name), Kind::Known(opcode), operands);
        mux.debug_number = Text::default();
        let effects = mux.effects();
        self.moved |= effects.reads | effects.writes;
        self.accesses.record(replaced, &effects);
        self.places[removed].is_removed = true;
        *self.unpaired(second) = None;
        // Between the two, the destination now holds another value on one of the paths.
        for inst in &mut insts[start..end] {
            inst.edit_registers(&mut |kind, operand| {
                if kind == Kind::Debug && operand.units().overlaps(destination.units()) {
                    *operand = RegisterOperand::new(Register::NONE, Flags::empty());
                }
            });
        }
    }
}

/// The destination, the predicate and the two sources of the mux for `first` and `second`, without
/// kill flags. `undefined` is what only `first` makes live.
fn explicit_operands(
    first: Transfer,
    second: Transfer,
    undefined: Units,
) -> SmallVec<[Operand; 4]> {
    let read = |operand: RegisterOperand| {
        RegisterOperand::new(operand.register, operand.flags & (Flags::UNDEF | Flags::RENAMABLE))
    };
    // A register may be renamed only if both transfers allowed it.
    let shared = |mut operand: RegisterOperand, other: RegisterOperand| {
        operand.flags -= Flags::RENAMABLE - other.flags;
        Operand::Register(operand)
    };
    let source = |transfer: Transfer| {
        let Some(mut source) = transfer.source.register().map(read) else { return transfer.source };
        if source.units().overlaps(undefined) {
            source.flags |= Flags::UNDEF;
        }
        Operand::Register(source)
    };
    let mut predicate = read(second.predicate);
    predicate.flags |= first.predicate.flags & Flags::UNDEF;
    let (if_true, if_false) =
        if first.sense == Sense::IfTrue { (first, second) } else { (second, first) };
    smallvec![
        shared(second.destination, first.destination),
        shared(predicate, first.predicate),
        source(if_true),
        source(if_false),
    ]
}
