//! The operations of each instruction.

use super::Decoder;
use super::operand::{Slots, refuse, refuse_operands};
use crate::arith::source_type;
use crate::function::Inst;
use crate::isa::{Class, Modifier, Opcode, Space, Type};
use crate::operand::{Group, Operand};
use crate::semantics::code::{Access, Action, CallSite, Exchange, Slot, ZERO};
use crate::semantics::matrix::Product;
use crate::semantics::{Step, compute, fast, layout};

impl<'a> Decoder<'_, 'a> {
    pub fn inst(&mut self, inst: &'a Inst) -> Step {
        use Modifier::{Async, Bulk, CommitGroup, WaitAll, WaitGroup, Warp};
        use Opcode::*;
        let operands = &self.function[inst.operands];
        let action = match (inst.opcode, operands) {
            (Bra, &[Operand::Label(label)]) => Action::Jump(label.as_u32()),
            (Brx, &[index, Operand::Label(list)]) => return self.switch(inst, index, list),
            (Ret, _) => Action::Return,
            (Exit, _) => Action::Exit,
            (Trap, _) => Action::Trap,
            (Call, _) => return self.call(inst, operands),
            (Fence | Membar | Griddepcontrol, _) => Action::Fence,
            _ if inst.class == Class::Hint => Action::Nothing,
            (Createpolicy, &[to, ..]) => {
                let to = self.destination(inst, to)?;
                self.emit(inst, Action::Copy, &to, &[ZERO]);
                return Ok(());
            }
            (Ldmatrix | Stmatrix | Movmatrix | Mma, _) => return self.matrix(inst, operands),
            (Unknown, _) => return self.compute(inst, operands),
            _ if inst.has_unknown_word() || inst.has(Bulk) => return refuse(inst),
            (Cp, []) if inst.has(CommitGroup) => Action::CommitCopies,
            (Cp, &[pending]) if inst.has(WaitGroup) => {
                let pending = self.scalar(inst, pending, Type::U32)?;
                self.emit(inst, Action::WaitForCopies, &[], &[pending]);
                return Ok(());
            }
            (Cp, []) if inst.has(WaitAll) => {
                self.emit(inst, Action::CommitCopies, &[], &[]);
                Action::WaitForCopies
            }
            (Cp, _) if inst.has(Async) => return self.transfer(inst, operands),
            (Bar, _) if inst.has(Warp) => return self.exchange(inst, operands, Exchange::Sync),
            (Bar | Barrier, _) => return self.barrier(inst, operands),
            (Activemask, _) => return self.exchange(inst, operands, Exchange::ActiveMask),
            (Shfl, _) => return self.exchange(inst, operands, Exchange::Shuffle),
            (Vote, _) => return self.exchange(inst, operands, Exchange::Vote),
            (Match, _) => return self.exchange(inst, operands, Exchange::Match),
            (Redux, _) => return self.exchange(inst, operands, Exchange::Reduce),
            (Elect, _) => return self.exchange(inst, operands, Exchange::Elect),
            (Mov, &[to, from]) => return self.copy(inst, to, from),
            (Cvta | Isspacep, &[to, from]) => return self.cast(inst, to, from),
            _ if matches!(inst.class, Class::Load | Class::Store | Class::Atomic) => {
                return self.access(inst, operands);
            }
            _ if matches!(inst.class, Class::Pure | Class::Carry) => {
                return self.compute(inst, operands);
            }
            _ => return refuse(inst),
        };
        self.emit(inst, action, &[], &[]);
        Ok(())
    }

    fn compute(&mut self, inst: &'a Inst, operands: &[Operand]) -> Step {
        let Some((&to, from)) = operands.split_first() else { return refuse(inst) };
        let action = match (inst.opcode, inst.class) {
            (Opcode::Selp, _) => Action::Select,
            (_, Class::Carry) if compute::with_carry(inst, [0; 3], false).is_some() => {
                Action::Carry
            }
            _ => match compute::find(inst, from.len()) {
                Some(general) => {
                    fast::shortcut(inst, from.len()).unwrap_or(Action::Compute(general))
                }
                None => return refuse(inst),
            },
        };
        let mut sources = Slots::new();
        for (index, &operand) in from.iter().enumerate() {
            let ty = source_type(inst, index).map_or_else(|| refuse(inst), Ok)?;
            sources.push(self.scalar(inst, operand, ty)?);
        }
        let results = self.destination(inst, to)?;
        let action = match (action, results.len(), to) {
            (_, 1, _) => action,
            (Action::Compute(_) | Action::Short(..), 2, Operand::Group(Group::Pair, _)) => {
                compute::find(inst, from.len()).map_or(action, Action::Compute)
            }
            _ => return refuse_operands(inst),
        };
        self.emit(inst, action, &results, &sources);
        Ok(())
    }

    /// The slots of a value of the instruction's type and lanes, which may be given in pieces.
    fn pieces(&mut self, inst: &'a Inst, operand: Operand, ty: Type) -> Step<Slots> {
        let piece = match operand {
            Operand::Group(Group::Vector, list) if inst.lanes == 1 && list.len > 1 => {
                Type::untyped(ty.bits() / list.len).unwrap_or(ty)
            }
            _ => ty,
        };
        self.source(inst, operand, piece)
    }

    fn copy(&mut self, inst: &'a Inst, to: Operand, from: Operand) -> Step {
        let Some(ty) = inst.ty() else { return refuse(inst) };
        let (sources, results) = (self.pieces(inst, from, ty)?, self.destination(inst, to)?);
        let bits = ty.bits() * u32::from(inst.lanes);
        let divides = |slots: &Slots| (1..=64).any(|width| width * slots.len() as u32 == bits);
        if !divides(&sources) || !divides(&results) {
            return refuse_operands(inst);
        }
        let is_scalar = sources.len() == 1 && results.len() == 1;
        let action = if is_scalar { Action::Copy } else { Action::Regroup(bits as u16) };
        self.emit(inst, action, &results, &sources);
        Ok(())
    }

    fn cast(&mut self, inst: &'a Inst, to: Operand, from: Operand) -> Step {
        let Some(window) = inst.space.map(layout::window) else { return refuse(inst) };
        let action = match inst.opcode {
            Opcode::Isspacep => Action::IsIn(window),
            _ if inst.has(Modifier::To) => Action::FromGeneric(window),
            _ if inst.ty().is_some_and(|ty| ty.bits() == 64) => Action::ToGeneric(window),
            _ => return refuse(inst),
        };
        let (source, results) = (self.scalar(inst, from, Type::U64)?, self.destination(inst, to)?);
        self.emit(inst, action, &results, &[source]);
        Ok(())
    }

    fn access(&mut self, inst: &'a Inst, operands: &[Operand]) -> Step {
        let (Some(ty), Some(bytes)) = (inst.ty(), inst.access_bytes()) else { return refuse(inst) };
        let (results, rest) = match operands {
            [to, rest @ ..] if self.function.has_destination(inst) => {
                (self.destination(inst, *to)?, rest)
            }
            _ => (Slots::new(), operands),
        };
        // A cache policy may follow the values.
        let wanted = usize::from(inst.class != Class::Load) + usize::from(inst.has(Modifier::Cas));
        let Some([address, values @ ..]) = rest.get(..=wanted) else {
            return refuse_operands(inst);
        };
        let mut sources = Slots::from_slice(&[ZERO]);
        for &value in values {
            sources.extend(self.pieces(inst, value, ty)?);
        }
        let count = (sources.len() - 1).checked_div(wanted).unwrap_or(results.len());
        let fits = count * wanted + 1 == sources.len() && [0, count].contains(&results.len());
        if !fits || !bytes.is_multiple_of(count as u32) || count == 0 {
            return refuse_operands(inst);
        }
        let access;
        (sources[0], access) = self.address(inst, *address, inst.space, bytes / count as u32)?;
        let action = match inst.class {
            Class::Load => Action::Load(access),
            Class::Store => Action::Store(access),
            _ if ty.bits() > 64 || compute::update(inst, 0, 0, 0, false).is_none() => {
                return refuse(inst);
            }
            _ => Action::Atomic(Access { is_atomic: true, ..access }),
        };
        self.emit(inst, action, &results, &sources);
        Ok(())
    }

    fn transfer(&mut self, inst: &'a Inst, operands: &[Operand]) -> Step {
        let has_policy = inst.mnemonic.to_string().contains("cache_hint");
        let [to, from, size, ref rest @ ..] =
            operands[..operands.len().saturating_sub(has_policy.into())]
        else {
            return refuse_operands(inst);
        };
        let mut generic = |operand, space| {
            let (base, access) = self.address(inst, operand, Some(space), 1)?;
            let moved = self.moved(inst, base, access.offset);
            Step::Ok(self.prepare(inst, Action::ToGeneric(access.window), &[moved]))
        };
        let (to, from) = (generic(to, Space::Shared)?, generic(from, Space::Global)?);
        let size = self.scalar(inst, size, Type::U32)?;
        let copied = match rest.first() {
            None => size,
            Some(&operand) => {
                let given = self.scalar(inst, operand, Type::U32)?;
                match operand.register().map(|reg| self.function.declaration(reg).ty) {
                    Some(Type::Pred) => self.prepare(inst, Action::Select, &[ZERO, size, given]),
                    _ => given,
                }
            }
        };
        self.emit(inst, Action::Transfer, &[], &[to, from, size, copied]);
        Ok(())
    }

    /// Its sources are the id, the count of threads or zero, and the predicate of a reduction.
    fn barrier(&mut self, inst: &'a Inst, operands: &[Operand]) -> Step {
        let (results, numbers, predicate) = match (inst.has(Modifier::Red), operands) {
            _ if inst.has(Modifier::Cluster) => return refuse(inst),
            (true, &[to, ref numbers @ .., predicate]) => {
                (self.destination(inst, to)?, numbers, self.scalar(inst, predicate, Type::Pred)?)
            }
            _ => (Slots::new(), operands, ZERO),
        };
        let mut sources = [ZERO, ZERO, predicate];
        if !(1..=2).contains(&numbers.len()) {
            return refuse_operands(inst);
        }
        for (slot, &number) in sources.iter_mut().zip(numbers) {
            *slot = self.scalar(inst, number, Type::U32)?;
        }
        self.emit(inst, Action::Barrier, &results, &sources);
        Ok(())
    }

    fn exchange(&mut self, inst: &'a Inst, operands: &[Operand], kind: Exchange) -> Step {
        let (results, from) = match (kind, operands) {
            (Exchange::Sync, _) => (Slots::new(), operands),
            (_, [to, from @ ..]) => (self.destination(inst, *to)?, from),
            _ => return refuse_operands(inst),
        };
        let (values, has_mask) = match kind {
            Exchange::Shuffle => (3, inst.has(Modifier::Sync)),
            Exchange::Sync | Exchange::Elect | Exchange::ActiveMask => {
                (0, inst.has(Modifier::Sync))
            }
            _ => (1, inst.has(Modifier::Sync)),
        };
        if from.len() != values + usize::from(has_mask) || results.len() > 2 {
            return refuse_operands(inst);
        }
        if matches!(kind, Exchange::Reduce) && compute::update(inst, 0, 0, 0, false).is_none() {
            return refuse(inst);
        }
        let mut sources = Slots::new();
        for (index, &operand) in from.iter().enumerate() {
            let ty = match kind {
                Exchange::Vote if index == 0 => Type::Pred,
                _ => inst.ty().filter(|_| index == 0 && values > 0).unwrap_or(Type::B32),
            };
            sources.push(self.scalar(inst, operand, ty)?);
        }
        self.emit(inst, Action::Exchange(kind, has_mask), &results, &sources);
        Ok(())
    }

    fn matrix(&mut self, inst: &'a Inst, operands: &[Operand]) -> Step {
        let is_plain =
            inst.types[..] == [Type::B16] && inst.mnemonic.to_string().contains(".m8n8.");
        let (all, row) = (self.constant(u32::MAX.into()), self.fresh(4));
        let row: [Slot; 4] = [row, row + 1, row + 2, row + 3];
        let rows = |decoder: &mut Self, address, matrices: usize| {
            if ![1, 2, 4].contains(&matrices) {
                return refuse_operands(inst);
            }
            let (base, access) = decoder.address(inst, address, inst.space, 4)?;
            Ok((base, Access { lanes: 8 * matrices as u8, ..access }))
        };
        let meet = |decoder: &mut Self, kind, results: &[Slot], sources: &[Slot]| {
            decoder.emit(inst, Action::Exchange(kind, true), results, &[sources, &[all]].concat());
        };
        match (inst.opcode, operands) {
            (Opcode::Ldmatrix, &[to, address]) if is_plain => {
                let results = self.destination(inst, to)?;
                let (base, access) = rows(self, address, results.len())?;
                self.emit(inst, Action::Load(access), &row, &[base]);
                meet(self, Exchange::Scatter, &results, &row);
            }
            (Opcode::Stmatrix, &[address, from]) if is_plain => {
                let sources = self.source(inst, from, Type::B32)?;
                let (base, access) = rows(self, address, sources.len())?;
                meet(self, Exchange::Gather, &row, &sources);
                self.emit(inst, Action::Store(access), &[], &[&[base], &row[..]].concat());
            }
            (Opcode::Movmatrix, &[to, from]) if is_plain => {
                let (to, from) = (self.destination(inst, to)?, self.scalar(inst, from, Type::B32)?);
                meet(self, Exchange::Transpose, &to, &[from]);
            }
            (Opcode::Mma, &[d, a, b, c]) => {
                let (d, sum) = (self.destination(inst, d)?, inst.ty().filter(|ty| ty.bits() >= 32));
                let (a, b) = (self.source(inst, a, Type::B32)?, self.source(inst, b, Type::B32)?);
                let c = self.source(inst, c, sum.unwrap_or(Type::B32))?;
                let counts = [&d, &a, &b, &c].map(|slots| slots.len());
                let Some(product) = Product::of(inst, counts) else { return refuse(inst) };
                meet(self, Exchange::Multiply(product), &d, &[&a[..], &b, &c].concat());
            }
            _ => return refuse(inst),
        }
        Ok(())
    }

    fn switch(&mut self, inst: &'a Inst, index: Operand, list: crate::operand::Label) -> Step {
        let Some(&list) = self.targets.get(&list) else { return refuse_operands(inst) };
        let labels = self.function[list].iter().filter_map(|target| match target {
            Operand::Label(label) => Some(label.as_u32()),
            _ => None,
        });
        let index = self.scalar(inst, index, Type::U32)?;
        self.emit(inst, Action::Switch(self.code.tables.len() as u32), &[], &[index]);
        self.code.tables.push(labels.collect());
        Ok(())
    }

    fn call(&mut self, inst: &'a Inst, mut operands: &[Operand]) -> Step {
        let tuple = |decoder: &mut Self, operands: &mut &[Operand]| match operands.first() {
            Some(&Operand::Group(Group::Tuple, list)) => {
                *operands = &operands[1..];
                decoder.function[list].iter().map(|&operand| decoder.holder(operand)).collect()
            }
            _ => Ok(Vec::new()),
        };
        let results = tuple(self, &mut operands)?;
        let Some(&callee) = operands.split_off_first() else { return refuse_operands(inst) };
        let callee = self.scalar(inst, callee, Type::U64)?;
        let arguments = tuple(self, &mut operands)?;
        self.emit(inst, Action::Call(self.code.calls.len() as u32), &[], &[callee]);
        self.code.calls.push(CallSite { callee, results, arguments });
        Ok(())
    }
}
