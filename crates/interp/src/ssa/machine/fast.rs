//! The inner loop: the shortcuts, for as long as they apply.

use passwright_core::{Flags, FloatOp, IntOp, word};

use crate::memory::{Intent, Memory};
use crate::ssa::code::{Action, Binary, Code, Register, Transfer};
use crate::ssa::primitive::Query;
use crate::word::{Tag, Word};

/// What a launch adds to the inner loop. `None` hands the action to the general machine.
pub(crate) trait Monitor {
    /// Sees an access before it is made.
    fn allows(
        &mut self,
        memory: &Memory,
        at: Word,
        size: u64,
        intent: Intent,
        pc: usize,
    ) -> Option<()>;

    /// Sees a value before it is stored.
    fn may_store(&self, value: Word) -> Option<()>;

    fn answer(&self, query: Query, axis: u8) -> Option<u64>;
}

/// A single thread, which nobody watches.
pub(crate) struct Unmonitored;

impl Monitor for Unmonitored {
    #[inline(always)]
    fn allows(&mut self, _: &Memory, _: Word, _: u64, _: Intent, _: usize) -> Option<()> {
        Some(())
    }

    #[inline(always)]
    fn may_store(&self, _: Word) -> Option<()> {
        Some(())
    }

    fn answer(&self, _: Query, _: u8) -> Option<u64> {
        None
    }
}

/// Runs from `pc` on, and gives the first action that needs the general machine. That action has
/// had no effect yet.
pub(crate) fn run(
    code: &Code<'_>,
    registers: &mut [Word],
    memory: &mut Memory,
    fuel: &mut u64,
    mut pc: usize,
    monitor: &mut impl Monitor,
) -> usize {
    let mut frame = Registers(registers);
    loop {
        match step(code, &mut frame, memory, fuel, pc, monitor) {
            Some(next) => pc = next,
            None => return pc,
        }
    }
}

struct Registers<'r>(&'r mut [Word]);

impl Registers<'_> {
    #[inline(always)]
    fn get(&self, register: Register) -> Word {
        self.0[register as usize]
    }

    #[inline(always)]
    fn plain(&self, register: Register) -> Option<u64> {
        Some(self.get(register)).filter(|word| word.is_plain()).map(|word| word.bits)
    }

    #[inline(always)]
    fn set(&mut self, register: Register, word: Word) {
        self.0[register as usize] = word;
    }

    #[inline(always)]
    fn int(&mut self, op: IntOp, Binary { to, a, b, width, flags }: Binary) -> Option<()> {
        let bits = word::binary(op, flags, width.into(), self.plain(a)?, self.plain(b)?).ok()?;
        self.set(to, Word::new(bits));
        Some(())
    }

    #[inline(always)]
    fn load<const N: usize>(
        &mut self,
        memory: &Memory,
        transfer: Transfer,
        monitor: &mut impl Monitor,
        pc: usize,
    ) -> Option<()> {
        let pointer = self.get(transfer.pointer);
        let word = memory.try_load::<N>(pointer, transfer.align.into())?;
        monitor.allows(memory, pointer, N as u64, Intent::Read, pc)?;
        self.set(transfer.value, word);
        Some(())
    }

    #[inline(always)]
    fn store<const N: usize>(
        &self,
        memory: &mut Memory,
        transfer: Transfer,
        monitor: &mut impl Monitor,
        pc: usize,
    ) -> Option<()> {
        monitor.may_store(self.get(transfer.value))?;
        monitor.allows(memory, self.get(transfer.pointer), N as u64, Intent::Write, pc)?;
        memory.try_store::<N>(
            self.get(transfer.pointer),
            transfer.align.into(),
            self.get(transfer.value),
        )
    }
}

/// Takes an edge, unless the fuel has run out.
#[inline(always)]
pub(crate) fn follow(
    code: &Code<'_>,
    registers: &mut [Word],
    fuel: &mut u64,
    edge: u32,
) -> Option<usize> {
    let edge = &code.edges[edge as usize];
    *fuel = fuel.checked_sub(edge.cost.into())?;
    for index in edge.moves.clone() {
        let (to, from) = code.moves[index as usize];
        registers[to as usize] = registers[from as usize];
    }
    Some(edge.target as usize)
}

#[inline(always)]
fn step(
    code: &Code<'_>,
    frame: &mut Registers<'_>,
    memory: &mut Memory,
    fuel: &mut u64,
    pc: usize,
    monitor: &mut impl Monitor,
) -> Option<usize> {
    match code.actions[pc] {
        Action::Add(operands) => frame.int(IntOp::Add, operands)?,
        Action::Sub(operands) => frame.int(IntOp::Sub, operands)?,
        Action::Mul(operands) => frame.int(IntOp::Mul, operands)?,
        Action::UDiv(operands) => frame.int(IntOp::UDiv, operands)?,
        Action::SDiv(operands) => frame.int(IntOp::SDiv, operands)?,
        Action::URem(operands) => frame.int(IntOp::URem, operands)?,
        Action::SRem(operands) => frame.int(IntOp::SRem, operands)?,
        Action::Shl(operands) => frame.int(IntOp::Shl, operands)?,
        Action::LShr(operands) => frame.int(IntOp::LShr, operands)?,
        Action::AShr(operands) => frame.int(IntOp::AShr, operands)?,
        Action::And(operands) => frame.int(IntOp::And, operands)?,
        Action::Or(operands) => frame.int(IntOp::Or, operands)?,
        Action::Xor(operands) => frame.int(IntOp::Xor, operands)?,
        Action::Compare(predicate, Binary { to, a, b, width, flags }) => {
            let (a, b) = (frame.get(a), frame.get(b));
            let plain = a.is_plain() && b.is_plain();
            if !(plain
                || (a.tag.is_object() && (a.tag == b.tag || b == Word::new(0)) && a.bits != 0))
            {
                return None;
            }
            let holds = word::compare(predicate, flags, width.into(), a.bits, b.bits).ok()?;
            frame.set(to, Word::new(holds.into()));
        }
        Action::Single(op, Binary { to, a, b, .. }) => {
            let [a, b] = [frame.plain(a)?, frame.plain(b)?].map(|bits| f32::from_bits(bits as u32));
            frame.set(to, Word::new(word::binary_f32(op, a, b)?.to_bits().into()));
        }
        Action::Double(op, Binary { to, a, b, .. }) => {
            let [a, b] = [frame.plain(a)?, frame.plain(b)?].map(f64::from_bits);
            frame.set(to, Word::new(word::binary_f64(op, a, b)?.to_bits()));
        }
        Action::CompareSingle(predicate, Binary { to, a, b, .. }) => {
            let [a, b] = [frame.plain(a)?, frame.plain(b)?].map(|bits| f32::from_bits(bits as u32));
            frame.set(to, Word::new(predicate.holds(a.partial_cmp(&b)).into()));
        }
        Action::MulAddSingle { to, operands: [a, b, c] } => {
            let single = |register| Some(f32::from_bits(frame.plain(register)? as u32));
            let product = word::binary_f32(FloatOp::Mul, single(a)?, single(b)?)?;
            let sum = word::binary_f32(FloatOp::Add, product, single(c)?)?;
            frame.set(to, Word::new(sum.to_bits().into()));
        }
        Action::Query { to, query, axis } => frame.set(to, Word::new(monitor.answer(query, axis)?)),
        Action::Trunc(Binary { to, a, b: narrow, width, flags }) => {
            frame.set(
                to,
                Word::new(word::trunc(flags, width.into(), narrow, frame.plain(a)?).ok()?),
            );
        }
        Action::ZExt(Binary { to, a, width, flags, .. }) => {
            let bits = frame
                .plain(a)
                .filter(|bits| !flags.contains(Flags::NNEG) || bits >> (width - 1) == 0)?;
            frame.set(to, Word::new(bits));
        }
        Action::SExt(Binary { to, a, b: wide, width, .. }) => {
            frame.set(
                to,
                Word::new(word::signed(width.into(), frame.plain(a)?) as u64 & word::mask(wide)),
            );
        }
        Action::Keep { to, from } => {
            frame.set(
                to,
                Some(frame.get(from)).filter(|word| word.is_defined() && word.tag != Tag::VAGUE)?,
            );
        }
        Action::Select { to, condition, a, b } => {
            frame.set(to, frame.get(if frame.plain(condition)? != 0 { a } else { b }));
        }
        Action::Offset { to, base, bytes } => {
            let base = frame.get(base);
            let (object, address) =
                (memory.object(base.tag)?, base.bits.wrapping_add_signed(bytes.into()));
            (object.spans(base.bits, 0) && object.spans(address, 0)).then_some(())?;
            frame.set(to, Word::tagged(address, base.tag));
        }
        Action::Index { to, base, index, width, unsigned, scale, then } => {
            let (base, index) = (frame.get(base), word::signed(width.into(), frame.plain(index)?));
            let (object, address) = (
                memory.object(base.tag)?,
                base.bits.checked_add_signed(index.checked_mul(scale.into())?)?,
            );
            (object.spans(base.bits, 0)
                && object.spans(address, then.into())
                && !(unsigned && index < 0))
                .then_some(())?;
            frame.set(to, Word::tagged(address + u64::from(then), base.tag));
        }
        Action::Load1(transfer) => frame.load::<1>(memory, transfer, monitor, pc)?,
        Action::Load2(transfer) => frame.load::<2>(memory, transfer, monitor, pc)?,
        Action::Load4(transfer) => frame.load::<4>(memory, transfer, monitor, pc)?,
        Action::Load8(transfer) => frame.load::<8>(memory, transfer, monitor, pc)?,
        Action::Store1(transfer) => frame.store::<1>(memory, transfer, monitor, pc)?,
        Action::Store2(transfer) => frame.store::<2>(memory, transfer, monitor, pc)?,
        Action::Store4(transfer) => frame.store::<4>(memory, transfer, monitor, pc)?,
        Action::Store8(transfer) => frame.store::<8>(memory, transfer, monitor, pc)?,
        Action::Jump(edge) => return follow(code, frame.0, fuel, edge),
        Action::Branch { condition, edge } => {
            // Two calls, so that the host predicts this as the branch that it is.
            return match frame.plain(condition)? {
                0 => follow(code, frame.0, fuel, edge + 1),
                _ => follow(code, frame.0, fuel, edge),
            };
        }
        Action::Switch { value, table } => {
            let (value, table) = (frame.plain(value)?, &code.switches[table as usize]);
            let case = table.cases.binary_search_by_key(&value, |&(case, _)| case);
            return follow(
                code,
                frame.0,
                fuel,
                case.map_or(table.default, |case| table.cases[case].1),
            );
        }
        Action::Alloca { .. } | Action::Call(_) | Action::General => return None,
        Action::Guard(_) | Action::Refuse(_) | Action::Hook(_) => return None,
    }
    Some(pc + 1)
}
