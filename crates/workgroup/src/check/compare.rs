//! Compares what a kernel and its work-group function have left.

use passwright_core::{Flags, Float, FloatFormat};
use passwright_ir::{Attr, CastOp, Function, Global, Inst, Module, Op, RmwOp};

use super::watch::{Guarantees, Pieces, Stored, Watch};

/// A buffer or a variable after a run.
pub(super) struct Buffer {
    pub name: String,
    /// The number of its object in a [`Watch`].
    pub object: u64,
    pub bytes: Vec<Option<u8>>,
    /// Whether a host can read it.
    pub is_visible: bool,
}

/// What a launch leaves behind.
pub(super) struct Results {
    pub buffers: Vec<Buffer>,
    pub printed: Pieces,
}

pub(super) enum Difference {
    /// What each of the two does.
    Certain([String; 2]),
    /// Why it proves nothing.
    Doubtful(String),
}

/// The buffers that both have. A variable that the function doesn't use is gone.
fn pairs([old, new]: [&Results; 2]) -> impl Iterator<Item = (&Buffer, &Buffer)> {
    old.buffers
        .iter()
        .filter_map(|old| Some((old, new.buffers.iter().find(|it| it.name == old.name)?)))
}

/// `is_serial` says that one work-item ran, so that its text has one order.
pub(super) fn difference(
    results: [&Results; 2],
    watches: &[Watch<'_>; 2],
    is_serial: bool,
) -> Option<Difference> {
    let texts = results.map(|it| it.printed.0.concat());
    if texts[0] != texts[1] && (is_serial || !is_reordering(results, &texts)) {
        let show = |text: &[u8]| {
            format!("prints {:?}", String::from_utf8_lossy(&text[..text.len().min(200)]))
        };
        return Some(Difference::Certain(texts.map(|text| show(&text))));
    }
    let mut doubt = None;
    for (old, new) in pairs(results) {
        let unlike = (0..old.bytes.len())
            .filter(|&at| old.bytes[at].is_some() && new.bytes.get(at) != Some(&old.bytes[at]));
        for at in unlike {
            match nan_type(old, new, at, &watches[0]) {
                Some(Stored::Float(_)) => {}
                Some(Stored::Moved) => {
                    doubt = Some(format!("byte {at} of {} differs, but may be a NaN's", old.name))
                }
                _ if !old.is_visible => {
                    doubt = Some(format!("the variable {} holds other bytes", old.name))
                }
                _ => return Some(Difference::Certain([old, new].map(|it| leaves(it, at)))),
            }
        }
    }
    doubt.or_else(|| weakened_access(results, watches)).map(Difference::Doubtful)
}

fn leaves(buffer: &Buffer, at: usize) -> String {
    match buffer.bytes.get(at).copied().flatten() {
        Some(byte) => format!("leaves {byte:#04x} at byte {at} of {}", buffer.name),
        None => format!("leaves no defined value at byte {at} of {}", buffer.name),
    }
}

/// Whether the two print the same lines, or the same pieces, as work-items may in any order.
fn is_reordering(results: [&Results; 2], texts: &[Vec<u8>; 2]) -> bool {
    fn sorted<'t>(parts: impl Iterator<Item = &'t [u8]>) -> Vec<&'t [u8]> {
        let mut parts: Vec<_> = parts.collect();
        parts.sort_unstable();
        parts
    }
    let [old_lines, new_lines] =
        texts.each_ref().map(|it| sorted(it.split_inclusive(|&byte| byte == b'\n')));
    let [old, new] = results.map(|it| sorted(it.printed.0.iter().map(Vec::as_slice)));
    old_lines == new_lines || old == new
}

/// If the byte `at` is part of a NaN on both sides, what the kernel stored there.
fn nan_type(old: &Buffer, new: &Buffer, at: usize, kernel: &Watch<'_>) -> Option<Stored> {
    use FloatFormat::{BFloat, Double, Half, Single};
    [Single, Double, Half, BFloat].into_iter().find_map(|format| {
        let size = format.bits() as usize / 8;
        let is_nan = |buffer: &Buffer| {
            let bytes = buffer.bytes.get(at - at % size..)?.get(..size)?.iter().rev();
            let bits =
                bytes.copied().try_fold(0, |bits, byte| Some(bits << 8 | u128::from(byte?)))?;
            Float::from_bits(format, bits).is_nan().then_some(())
        };
        is_nan(old).and(is_nan(new))?;
        // A copy is not watched.
        match kernel.stored.get(&(old.object, (at - at % size) as u64)) {
            Some(&Stored::Float(stored)) if stored != format => None,
            None | Some(Stored::Moved) if size == 2 => None,
            stored => {
                Some(stored.copied().unwrap_or(Stored::Moved)).filter(|it| *it != Stored::Integer)
            }
        }
    })
}

/// Groups run on many threads, so what is atomic in the kernel must stay so.
fn weakened_access(results: [&Results; 2], watches: &[Watch<'_>; 2]) -> Option<String> {
    pairs(results).find_map(|(old, new)| {
        let is_weaker = |&(&(object, offset), &wanted): &(&(u64, u64), &Guarantees)| {
            let given = watches[1].guarantees.get(&(new.object, offset)).copied().unwrap_or_default();
            object == old.object && !given.include(wanted)
        };
        let offset = watches[0].guarantees.iter().filter(is_weaker).map(|(place, _)| place.1).min()?;
        Some(format!(
            "an atomic or volatile access to byte {offset} of {} is weaker or gone, which one thread can't judge",
            old.name
        ))
    })
}

/// The instructions of `root` and of all that it reaches.
pub(super) fn reached_insts(
    module: &Module,
    root: Global,
) -> impl Iterator<Item = (&Function, Inst)> {
    let functions = crate::convert::closure(module, [root].into_iter()).into_iter();
    let functions = functions.filter_map(|it| module.function(it));
    functions.flat_map(|function| function.all_insts().map(move |inst| (function, inst)))
}

/// What the function promises beyond the kernel, where no run would show that it is false.
pub(super) fn unchecked_promise(
    [before, after]: [&Module; 2],
    kernel: Global,
    function: Global,
) -> Option<String> {
    let cx = after.context();
    let promised = [Attr::Memory, Attr::Speculatable, Attr::NoReturn, Attr::NoSync];
    if let Some(kind) = promised.into_iter().find(|&kind| cx.function_has(function, kind)) {
        return Some(format!("the work-group function is marked `{kind}`, which no run checks"));
    }
    let flags = |module, root| {
        reached_insts(module, root)
            .fold(Flags::empty(), |all, (function, inst)| all | function.inst(inst).flags)
    };
    let rewrites = Flags::REASSOC
        | Flags::ARCP
        | Flags::CONTRACT
        | Flags::AFN
        | Flags::NSZ
        | Flags::NNAN
        | Flags::NINF;
    (flags(after, function) - flags(before, kernel))
        .intersects(rewrites)
        .then(|| "the work-group function has fast-math flags that the kernel lacks".into())
        .or_else(|| {
            let [old, new] = [(before, kernel), (after, function)].map(|(module, root)| {
                let accesses = reached_insts(module, root).filter_map(|(function, inst)| {
                    match function.op(inst) {
                        Op::Fence(access) => Some(Guarantees::of(access, false)),
                        _ => None,
                    }
                });
                accesses.fold(Guarantees::default(), Guarantees::and)
            });
            (!new.include(old))
                .then(|| "a fence is weaker or gone, which one thread can't judge".into())
        })
}

/// What lets `kernel` have several right results, if anything may.
pub(super) fn has_choices(module: &Module, kernel: Global) -> Option<&'static str> {
    let cx = module.context();
    let mut only_operation = None;
    reached_insts(module, kernel).find_map(|(function, inst)| match function.op(inst) {
        Op::AtomicRmw(op, _) => {
            let commutes = matches!(
                op,
                RmwOp::Add
                    | RmwOp::And
                    | RmwOp::Or
                    | RmwOp::Xor
                    | RmwOp::Max
                    | RmwOp::Min
                    | RmwOp::UMax
                    | RmwOp::UMin
            );
            let is_free =
                !commutes || function.is_used(inst) || *only_operation.get_or_insert(op) != op;
            is_free.then_some("the order of atomics")
        }
        Op::CmpXchg { .. } => Some("the order of atomics"),
        Op::Load(access) | Op::Store(access) if access.ordering.is_some() => {
            Some("the order of atomics")
        }
        Op::Cast(CastOp::PtrToInt) => Some("addresses"),
        Op::Store(_) => {
            let [value, address] = [0, 1].map(|index| function.operand(inst, index));
            let is_slot =
                address.as_inst().is_some_and(|it| matches!(function.op(it), Op::Alloca(_)));
            (cx.address_space(function.value_type(cx, value)).is_some() && !is_slot)
                .then_some("addresses")
        }
        _ => None,
    })
}
