//! Works out what each instruction does, from its opcode's name and its operands.

use passwright_core::{Flags as WrapFlags, IntPredicate, word};
use passwright_interp::{hash_bytes, mix};
use passwright_machine::{Effects, FixedUnits as Units, Instruction};

use super::arithmetic::{self, Operation, combiner, truth};
use super::state::{Certainty, FRAME_OBJECTS, block_address, object_address, table_address};
use crate::function::{Function, Strings};
use crate::inst::{Flags, Inst, Operand};
use crate::opcode::{Kind, Meaning, Sense};
use crate::register::{GENERAL, PREDICATES};

/// The instructions that run at once: one alone, or the members of a bundle.
pub(super) type Packet<'a> = Vec<Step<'a>>;

pub(super) struct Step<'a> {
    pub inst: &'a Inst,
    pub opcode: &'a str,
    pub action: Action,
    /// The predicate that decides whether it runs.
    pub guard: Option<(Source, Sense)>,
    /// The explicit operands, apart from the guard.
    pub results: Vec<Units>,
    pub sources: Vec<Source>,
    pub effects: Effects<Units>,
    /// A hash of the opcode and of the operands that are not registers.
    pub signature: u64,
    pub promises: Promises,
}

#[derive(Clone, Copy)]
pub(super) enum Source {
    Register(Units, Flags),
    Constant(i64, Certainty),
}

pub(super) enum Action {
    Nothing,
    /// Leaves its results without a value.
    Undefine,
    Copy,
    /// Makes a pair of its two sources, the high one first.
    Combine,
    Mux,
    Compute(Operation),
    Load {
        size: u32,
        is_signed: bool,
        mode: Mode,
    },
    Store {
        size: u32,
        mode: Mode,
    },
    /// Combines memory with the last source.
    Update {
        size: u32,
        with: fn(i64, i64) -> i64,
    },
    AllocateFrame,
    FreeFrame {
        returns: bool,
    },
    /// To its last source, if a test of the others holds. One out of the function is a tail call.
    Jump(Option<(Operation, Sense)>),
    /// These name one of the two hardware loops.
    StartLoop(usize),
    EndLoop(usize),
    Call,
    Return,
    Unknown,
}

/// How the first sources make an address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    /// `Rs + #n`
    Offset,
    /// `Rx++#n`
    Increment,
    /// `Rs + Rt << #n`
    Indexed,
    /// `Rt << #n + #m`
    Scaled,
    /// `#n`
    Absolute,
    /// `Re = #n`
    AbsoluteSet,
}

/// What an access's memory operands tell passes.
#[derive(Clone, Copy, Default)]
pub(super) struct Promises {
    /// It is volatile or atomic.
    pub is_ordered: bool,
    /// It says what it accesses, from which passes may conclude that it overlaps no other.
    pub names_object: bool,
    /// It is to a slot of the frame that only this function knows.
    pub is_slot: bool,
    /// It reads a value that a pass may know.
    pub is_constant: bool,
}

/// The packets of each block.
pub(super) fn decode(function: &Function) -> Vec<Vec<Packet<'_>>> {
    let packet =
        |inst| Inst::working_parts(inst).map(|it| Step::new(it, &function.strings)).collect();
    let blocks = function.blocks.iter().map(|block| &block.insts);
    blocks.map(|insts| insts.iter().filter(|it| !it.is_debug()).map(packet).collect()).collect()
}

impl<'a> Step<'a> {
    fn new(inst: &'a Inst, strings: &'a Strings) -> Self {
        let (opcode, memory) = (&strings[inst.opcode], &strings[inst.memory_operands]);
        let (mut results, mut sources) = (Vec::new(), Vec::new());
        let (mut signature, mut is_scalar) = (hash_bytes(opcode.as_bytes()), true);
        for operand in inst.operands.iter().filter(|operand| !operand.is_implicit()) {
            let (bits, certainty) = match *operand {
                Operand::Register(it) => {
                    is_scalar &=
                        !it.units().is_empty() && (it.units() - GENERAL - PREDICATES).is_empty();
                    match it.is_def() {
                        true => results.push(it.units()),
                        false => sources.push(Source::Register(it.units(), it.flags)),
                    }
                    continue;
                }
                Operand::Number(value, _) if opcode == "CONST64" => (value, Certainty::Known),
                Operand::Number(value, _) => ((value as i32).into(), Certainty::Known),
                Operand::Block(number, _) => (block_address(number).into(), Certainty::Known),
                Operand::Other(text) if !strings[text].starts_with('!') => symbol(&strings[text]),
                Operand::Other(_) | Operand::Mask(..) => continue,
            };
            signature = mix(signature, bits as u64);
            sources.push(Source::Constant(bits, certainty));
        }
        let (action, sense) = match action(inst, opcode) {
            Some((action @ (Action::Nothing | Action::Undefine), _)) => (action, None),
            Some(found) if is_scalar && sources.len() <= 5 && !sources.is_empty() => found,
            Some(found) if opcode.starts_with("PS_") && is_scalar && sources.is_empty() => {
                (found.0, None)
            }
            _ => (Action::Unknown, None),
        };
        let guard = sense.map(|sense| (sources.remove(0), sense));
        let mentions = |words: &[&str]| words.iter().any(|word| memory.contains(word));
        let promises = Promises {
            is_ordered: mentions(&[
                "volatile",
                "monotonic",
                "acquire",
                "release",
                "acq_rel",
                "seq_cst",
            ]),
            names_object: mentions(&[" from ", " into ", " on ", "!"]),
            is_slot: mentions(&["%stack.", "%fixed-stack."]),
            is_constant: mentions(&["invariant", "constant-pool", " got"]),
        };
        let effects = Inst { bundled: Vec::new(), ..inst.clone() }.effects();
        Self { inst, opcode, action, guard, results, sources, effects, signature, promises }
    }

    /// The values of its constants.
    pub fn constants(&self) -> impl Iterator<Item = u32> {
        self.sources.iter().filter_map(|source| match *source {
            Source::Constant(bits, _) => Some(bits as u32),
            Source::Register(..) => None,
        })
    }
}

/// The address that `text` names. Most target flags pick a part of it, or one of a table.
fn symbol(text: &str) -> (i64, Certainty) {
    let text = text.trim_start_matches("target-flags(hexagon-const-extended) ");
    let displaced = [" + ", " - "].into_iter().zip([1, -1]).find_map(|(sign, factor)| {
        let (name, offset) = text.rsplit_once(sign)?;
        Some((name, factor * i64::from(offset.parse::<u32>().ok()?)))
    });
    let (name, offset) = displaced.unwrap_or((text, 0));
    let number = |prefix| name.strip_prefix(prefix)?.split('.').next()?.parse::<u16>().ok();
    let start = match (number("%jump-table."), number("%stack.")) {
        (Some(table), _) => table_address(table),
        (_, Some(object)) => FRAME_OBJECTS - 0x400 * (u32::from(object) % 0x400 + 1),
        _ => object_address(hash_bytes(name.as_bytes())) & !0xff,
    };
    let is_address = name.starts_with(['@', '&', '%']);
    (i64::from(start) + offset, if is_address { Certainty::Known } else { Certainty::Open })
}

/// What `inst` does, and the sense of its guard if its first source is one.
fn action(inst: &Inst, opcode: &str) -> Option<(Action, Option<Sense>)> {
    if let Kind::Known(known) = inst.kind {
        return Some(match known.meaning {
            Meaning::Copy => (Action::Copy, None),
            Meaning::Transfer(sense) => (Action::Copy, Some(sense)),
            Meaning::Mux => (Action::Mux, None),
            Meaning::Compare(predicate) => (Action::Compute(comparison(predicate)), None),
        });
    }
    unguarded(opcode)
        .map(|action| (action, None))
        .or_else(|| access(opcode))
        .or_else(|| compare_and_jump(opcode).map(|action| (action, None)))
        .or_else(|| guarded(opcode))
}

fn comparison(predicate: IntPredicate) -> Operation {
    Box::new(move |[a, b, ..]| {
        let [a, b] = [a, b].map(|value| u64::from(value as u32));
        truth(word::compare(predicate, WrapFlags::empty(), 32, a, b) == Ok(true))
    })
}

fn unguarded(opcode: &str) -> Option<Action> {
    Some(match opcode {
        "BUNDLE" | "KILL" | "A2_nop" | "CFI_INSTRUCTION" | "EH_LABEL" | "ADJCALLSTACKDOWN"
        | "ADJCALLSTACKUP" => Action::Nothing,
        "IMPLICIT_DEF" => Action::Undefine,
        "COPY" | "A2_tfr" | "A2_tfrp" | "C2_pxfer_map" => Action::Copy,
        "A2_combinew" | "A2_combineii" | "A4_combineii" | "A4_combineri" | "A4_combineir" => {
            Action::Combine
        }
        "S2_allocframe" => Action::AllocateFrame,
        "L2_deallocframe" => Action::FreeFrame { returns: false },
        "L4_return" => Action::FreeFrame { returns: true },
        "J2_jump" | "J2_jumpr" | "PS_tailcall_i" | "PS_tailcall_r" => Action::Jump(None),
        "J2_loop0i" | "J2_loop0r" | "J2_loop0iext" | "J2_loop0rext" => Action::StartLoop(0),
        "J2_loop1i" | "J2_loop1r" | "J2_loop1iext" | "J2_loop1rext" => Action::StartLoop(1),
        "ENDLOOP0" => Action::EndLoop(0),
        "ENDLOOP1" => Action::EndLoop(1),
        "J2_call" | "J2_callr" | "PS_call_nr" | "PS_callr_nr" => Action::Call,
        "PS_jmpret" => Action::Return,
        _ => Action::Compute(arithmetic::find(opcode)?),
    })
}

fn sense(letter: &str) -> Option<Sense> {
    match letter {
        "t" => Some(Sense::IfTrue),
        "f" => Some(Sense::IfFalse),
        _ => None,
    }
}

/// The predicated forms end in `t` or `f`. `new` and the hints for prediction change no meaning.
fn guarded(opcode: &str) -> Option<(Action, Option<Sense>)> {
    let plain = opcode.replace("new", "");
    let plain = plain.trim_end_matches("_pnt").trim_end_matches("_pt");
    let plain = plain.strip_suffix("pt").filter(|it| it.ends_with(['t', 'f'])).unwrap_or(plain);
    let (name, letter) = plain.split_at_checked(plain.len().checked_sub(1)?)?;
    let action = match name {
        "C2_cmovei" => Action::Copy,
        "C2_ccombinew" => Action::Combine,
        "A2_tfr" | "A2_tfrp" | "J2_jump" | "J2_jumpr" | "J2_call" | "J2_callr" | "PS_jmpret"
        | "L4_return_" => unguarded(name.trim_end_matches('_'))?,
        _ => {
            let name = name.strip_prefix("A2_p").or(name.strip_prefix("A4_p"))?;
            Action::Compute(arithmetic::find(&format!("A2_{name}"))?)
        }
    };
    Some((action, Some(sense(letter)?)))
}

/// A new-value jump, such as `J4_cmpeqi_t_jumpnv_nt`.
fn compare_and_jump(opcode: &str) -> Option<Action> {
    let ["J4", test, letter, "jumpnv", _] = opcode.split('_').collect::<Vec<_>>()[..] else {
        return None;
    };
    let test = match test {
        "cmpeq" | "cmpeqi" | "cmpeqn1" => comparison(IntPredicate::Eq),
        // `lt` only says that the new value is the second.
        "cmpgt" | "cmpgti" | "cmpgtn1" | "cmplt" => comparison(IntPredicate::Sgt),
        "cmpgtu" | "cmpgtui" | "cmpltu" => comparison(IntPredicate::Ugt),
        "tstbit0" => Box::new(|[a, ..]: [i64; 4]| a),
        _ => return None,
    };
    Some(Action::Jump(Some((test, sense(letter)?))))
}

/// A load, a store or an update, such as `L2_ploadrubtnew_io` or `L4_add_memopw_io`.
fn access(opcode: &str) -> Option<(Action, Option<Sense>)> {
    if let ["L4", operation, kind, "io"] = opcode.split('_').collect::<Vec<_>>()[..] {
        let size = 1 << ["memopb", "memoph", "memopw"].iter().position(|&it| it == kind)?;
        let with: fn(i64, i64) -> i64 = match operation {
            "iand" => |old, bit| old & !(1 << (bit & 31)),
            "ior" => |old, bit| old | 1 << (bit & 31),
            _ => combiner(operation.trim_start_matches('i'))?,
        };
        return Some((Action::Update { size, with }, None));
    }
    let (family, name) = opcode.split_once('_')?;
    let name = name.replace("new", "");
    let name = name.strip_prefix('p').unwrap_or(&name);
    let is_load = name.starts_with("load");
    let rest = ["loadr", "storer", "storeir"].iter().find_map(|it| name.strip_prefix(it))?;
    let sizes = [("ub", 1), ("uh", 2), ("b", 1), ("h", 2), ("i", 4), ("d", 8)];
    let (letters, size) = sizes.into_iter().find(|(letters, _)| rest.starts_with(letters))?;
    let rest = &rest[letters.len()..];
    let sense = rest.get(..1).and_then(sense);
    let mode = match rest[sense.iter().len()..].trim_start_matches('_') {
        "io" => Mode::Offset,
        "pi" => Mode::Increment,
        "rr" => Mode::Indexed,
        "ur" => Mode::Scaled,
        "abs" | "gp" => Mode::Absolute,
        "ap" => Mode::AbsoluteSet,
        _ => return None,
    };
    let action = match is_load {
        true => Action::Load { size, is_signed: !letters.starts_with('u'), mode },
        false => Action::Store { size, mode },
    };
    matches!(family, "L2" | "L4" | "S2" | "S4" | "PS").then_some((action, sense))
}
