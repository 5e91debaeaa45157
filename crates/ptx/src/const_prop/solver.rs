//! Finds the values that are constant and the blocks that can run.

use std::ops::Range;

use hashbrown::HashSet;
use passwright_core::word;
use passwright_flow::Graph;
use passwright_machine::{BlockId, Origin, User, Value};
use smallvec::SmallVec;

use super::Assumptions;
use crate::Context;
use crate::analysis::Flow;
use crate::arith;
use crate::function::Inst;
use crate::isa::{Class, Modifier, Opcode, Space, Special, Type};
use crate::operand::{Base, Group, Literal, Local, Operand, Reg, Symbol};

/// What is known of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fact {
    /// Nothing that can run has made it so far.
    Unset,
    /// The bits of the whole register.
    Bits(u64),
    /// A variable's address plus bytes, in its own state space or as a generic one.
    Address {
        symbol: Symbol,
        offset: i32,
        is_generic: bool,
    },
    Varies,
}

impl Fact {
    fn meet(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unset, fact) | (fact, Self::Unset) => fact,
            _ if self == other => self,
            _ => Self::Varies,
        }
    }

    pub fn bits(self) -> Option<u64> {
        if let Self::Bits(bits) = self { Some(bits) } else { None }
    }

    /// This address, `bytes` further on.
    pub fn moved(self, bytes: i64) -> Option<Self> {
        let Self::Address { symbol, offset, is_generic } = self else { return None };
        Some(Self::Address {
            symbol,
            offset: bytes.checked_add(offset.into())?.try_into().ok()?,
            is_generic,
        })
    }
}

/// What an instruction puts into each of its destinations, sinks included.
type Results = SmallVec<[Fact; 4]>;

pub(super) struct Solver<'a> {
    pub flow: &'a Flow<'a>,
    pub cx: &'a Context,
    assumptions: &'a Assumptions,
    pub facts: Vec<Fact>,
    pub runs: Vec<bool>,
    pub edges: HashSet<(BlockId, BlockId)>,
    /// By instruction: whether it has been visited, and may still tell something new.
    is_open: Vec<bool>,
    changed: Vec<Value>,
    /// Edges that are newly known to run.
    entered: Vec<(BlockId, BlockId)>,
}

impl<'a> Solver<'a> {
    pub fn solve(flow: &'a Flow<'a>, cx: &'a Context, assumptions: &'a Assumptions) -> Self {
        let defs = &flow.defs;
        let start =
            |value| if defs.origin(value) == Origin::Entry { Fact::Varies } else { Fact::Unset };
        let mut solver = Self {
            flow,
            cx,
            assumptions,
            facts: defs.values().map(start).collect(),
            runs: vec![false; defs.listing().node_bound()],
            edges: HashSet::new(),
            is_open: vec![false; flow.insts.len()],
            changed: Vec::new(),
            entered: Vec::new(),
        };
        solver.run_block(defs.listing().entry());
        loop {
            if let Some(value) = solver.changed.pop() {
                solver.tell_users(value);
            } else if let Some((from, to)) = solver.entered.pop() {
                solver.enter(from, to);
            } else {
                return solver;
            }
        }
    }

    fn tell_users(&mut self, value: Value) {
        for &user in self.flow.defs.users(value) {
            match user {
                User::Inst(inst) if self.is_open[inst as usize] => self.visit(inst as usize),
                User::Join(join, from)
                    if self.facts[join.index()] != Fact::Varies && self.takes(join, from) =>
                {
                    self.lower(join, self.facts[value.index()])
                }
                _ => {}
            }
        }
    }

    /// Whether control can come to `join` from the block `from`.
    pub fn takes(&self, join: Value, from: BlockId) -> bool {
        matches!(self.flow.defs.origin(join), Origin::Join(to) if self.edges.contains(&(from, to)))
    }

    fn enter(&mut self, from: BlockId, to: BlockId) {
        let defs = &self.flow.defs;
        let order = |block| defs.dominators().preorder_index(block);
        for &join in defs.joins(to) {
            let inputs = defs.inputs(join);
            let (_, input) = inputs[inputs.partition_point(|input| order(input.0) < order(from))];
            self.lower(join, self.facts[input.index()]);
        }
        if !self.runs[to.index()] {
            self.run_block(to);
        }
    }

    fn run_block(&mut self, block: BlockId) {
        self.runs[block.index()] = true;
        let insts = self.flow.defs.listing().insts(block);
        if insts.is_empty() {
            self.take(block, BlockId(block.0 + 1));
        }
        for inst in insts {
            self.is_open[inst] = true;
            self.visit(inst);
        }
    }

    fn take(&mut self, from: BlockId, to: BlockId) {
        if self.edges.insert((from, to)) {
            self.entered.push((from, to));
        }
    }

    fn lower(&mut self, value: Value, fact: Fact) {
        let known = &mut self.facts[value.index()];
        if known.meet(fact) != *known {
            *known = known.meet(fact);
            self.changed.push(value);
        }
    }

    /// Whether the guard of an instruction holds.
    pub fn guard(&self, index: usize) -> Fact {
        let Some(guard) = self.flow.insts[index].guard else { return Fact::Bits(1) };
        self.fact(
            index,
            if guard.is_negated {
                Operand::Not(guard.predicate)
            } else {
                Operand::Reg(guard.predicate)
            },
            Type::Pred,
        )
    }

    fn visit(&mut self, index: usize) {
        let (flow, guard) = (self.flow, self.guard(index));
        if guard == Fact::Unset {
            return;
        }
        let results = if guard == Fact::Bits(0) { None } else { self.results(index) };
        let registers =
            destinations(flow, index).iter().map(|operand| operand.register().is_some());
        let mut facts =
            results.iter().flatten().zip(registers).filter(|pair| pair.1).map(|pair| *pair.0);
        let mut is_settled = true;
        for value in flow.defs.writes(index) {
            let new = facts.next().unwrap_or(Fact::Varies);
            let old = || {
                flow.register(value)
                    .map_or(Fact::Varies, |reg| self.facts[flow.read(index, reg).index()])
            };
            let fact = match guard {
                Fact::Bits(0) => old(),
                Fact::Bits(_) => new,
                _ => new.meet(old()),
            };
            self.lower(value, fact);
            is_settled &= self.facts[value.index()] == Fact::Varies;
        }
        let block = flow.block(index);
        if index + 1 == flow.defs.listing().insts(block).end {
            self.leave(block, index, guard);
            is_settled &= flow.insts[index].class != Class::Control;
        }
        self.is_open[index] = !is_settled;
    }

    fn leave(&mut self, block: BlockId, index: usize, guard: Fact) {
        let (flow, inst) = (self.flow, self.flow.insts[index]);
        let next = BlockId(block.0 + 1);
        if inst.class != Class::Control {
            return flow.defs.listing().successors(block).for_each(|to| self.take(block, to));
        }
        if guard != Fact::Bits(1) {
            self.take(block, next);
        }
        let targets = match *flow.operands(index) {
            _ if guard == Fact::Bits(0) => &[],
            [choice, _] if self.fact(index, choice, Type::U32) == Fact::Unset => &[],
            [_, Operand::Label(table)] => self
                .chosen_target(index)
                .map_or(&flow.function[flow.tables[table]], std::slice::from_ref),
            _ => flow.operands(index),
        };
        for target in targets {
            if let Operand::Label(label) = *target
                && let Some(to) = flow.targets[label]
            {
                self.take(block, to);
            }
        }
    }

    /// The label that a `brx.idx` is known to take.
    pub fn chosen_target(&self, index: usize) -> Option<&'a Operand> {
        let (Opcode::Brx, &[choice, Operand::Label(table)]) =
            (self.flow.insts[index].opcode, self.flow.operands(index))
        else {
            return None;
        };
        self.flow.function[self.flow.tables[table]]
            .get(self.fact(index, choice, Type::U32).bits()? as usize)
    }

    /// What is known of a source of type `ty`.
    pub fn fact(&self, index: usize, operand: Operand, ty: Type) -> Fact {
        let of = |reg| self.facts[self.flow.read(index, reg).index()];
        match operand {
            Operand::Reg(reg) => of(reg),
            Operand::Not(reg) => of(reg).bits().map_or(of(reg), |bits| Fact::Bits(bits ^ 1)),
            Operand::Literal(literal) => {
                arith::literal_bits(literal, ty).map_or(Fact::Varies, Fact::Bits)
            }
            Operand::Special(special) => self.special(special).map_or(Fact::Varies, Fact::Bits),
            Operand::Symbol(symbol, offset) | Operand::Address(Base::Symbol(symbol), offset)
                if self.fits(symbol, ty) =>
            {
                Fact::Address { symbol, offset: 0, is_generic: false }
                    .moved(offset)
                    .unwrap_or(Fact::Varies)
            }
            Operand::Address(Base::Reg(reg), offset) => match of(reg) {
                Fact::Unset => Fact::Unset,
                fact => fact.moved(offset).unwrap_or(Fact::Varies),
            },
            _ => Fact::Varies,
        }
    }

    fn special(&self, special: Special) -> Option<u64> {
        let sizes = self.assumptions.block?;
        let size = |axes: [Special; 3]| {
            axes.iter().position(|&axis| axis == special).map(|axis| sizes[axis])
        };
        size(Special::NTID)
            .map(u64::from)
            .or(size(Special::TID).filter(|&size| size == 1).map(|_| 0))
    }

    pub fn space(&self, symbol: Symbol) -> Option<Space> {
        self.flow.function.symbol_space(symbol, self.cx)
    }

    /// Whether the address of `symbol` is one in its own space that `ty` can hold. That of a device
    /// function's parameter is the address of a copy.
    fn fits(&self, symbol: Symbol, ty: Type) -> bool {
        let least = match self.space(symbol) {
            Some(Space::Global) => self.cx.address_bits(),
            Some(Space::Shared | Space::Local | Space::Const) => 32,
            Some(Space::Param) if self.flow.function.is_kernel_parameter(symbol) => 32,
            _ => return false,
        };
        ty.is_integer() && (least..=64).contains(&ty.bits())
    }

    /// The width of a register whose value is tracked.
    pub fn width(&self, reg: Reg) -> Option<u32> {
        let variable = self.flow.function.declaration(reg);
        Some(variable.ty.bits()).filter(|&bits| bits <= 64 && variable.lanes == 1)
    }

    /// What an instruction writes when it runs, unless nothing is known.
    pub fn results(&self, index: usize) -> Option<Results> {
        let inst = self.flow.insts[index];
        let [_, sources @ ..] = self.flow.operands(index) else { return None };
        let destinations = destinations(self.flow, index);
        let (mut results, ty) = match (inst.class, sources) {
            (Class::Load, &[address]) if inst.space == Some(Space::Param) => {
                (self.load(index, address, destinations.len())?, inst.ty()?)
            }
            (Class::Pure, _)
                if inst.opcode == Opcode::Mov
                    && (destinations.len() > 1 || matches!(sources, [Operand::Group(..)])) =>
            {
                self.repack(index, sources[0], destinations.len())?
            }
            (Class::Pure, _) => {
                (self.compute(index, inst, sources, destinations.len())?, arith::result_type(inst)?)
            }
            _ => return None,
        };
        for (fact, destination) in results.iter_mut().zip(destinations) {
            let width = if let Operand::Reg(reg) = *destination { self.width(reg) } else { None };
            *fact = match (*fact, width) {
                (fact, Some(width)) if width == ty.bits() => fact,
                (Fact::Bits(bits), Some(width)) if ty.is_integer() && width > ty.bits() => {
                    Fact::Bits(arith::extend(bits, ty, width))
                }
                (Fact::Unset, _) => Fact::Unset,
                _ => Fact::Varies,
            };
        }
        Some(results)
    }

    /// The parameter and the bytes of it that an instruction loads, if they are fixed.
    pub fn fixed_bytes_read_by(&self, index: usize) -> Option<(Local, Range<usize>)> {
        let inst = self.flow.insts[index];
        let (Class::Load, Some(Space::Param), &[_, address]) =
            (inst.class, inst.space, self.flow.operands(index))
        else {
            return None;
        };
        let Fact::Address { symbol: Symbol::Local(param), offset, is_generic: false } =
            self.fact(index, address, Type::U64)
        else {
            return None;
        };
        let start = usize::try_from(offset).ok()?;
        let range = start..start + inst.access_bytes()? as usize;
        self.fixed(param)?.get(range.clone()).map(|_| (param, range))
    }

    fn fixed(&self, param: Local) -> Option<&[u8]> {
        self.assumptions.params.iter().find(|fixed| fixed.0 == param).map(|fixed| &fixed.1[..])
    }

    fn load(&self, index: usize, address: Operand, lanes: usize) -> Option<Results> {
        let inst = self.flow.insts[index];
        let size = inst.ty()?.bytes() as usize;
        if size > 8 || self.assumptions.params.is_empty() || lanes != usize::from(inst.lanes) {
            return None;
        }
        if self.fact(index, address, Type::U64) == Fact::Unset {
            return Some(Results::from_elem(Fact::Unset, lanes));
        }
        let (param, range) = self.fixed_bytes_read_by(index)?;
        let little_endian = |bytes: &[u8]| {
            Fact::Bits(bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)))
        };
        Some(self.fixed(param)?[range].chunks(size).map(little_endian).collect())
    }

    /// A `mov` with a vector on either side, and the type of each result.
    fn repack(&self, index: usize, source: Operand, lanes: usize) -> Option<(Results, Type)> {
        let inst = self.flow.insts[index];
        let ty = inst.ty().filter(|ty| ty.bits() <= 64)?;
        let parts = if let Operand::Group(Group::Vector, list) = source {
            &self.flow.function[list]
        } else {
            std::slice::from_ref(&source)
        };
        if inst.lanes > 1 {
            return (parts.len() == lanes)
                .then(|| (parts.iter().map(|&part| self.fact(index, part, ty)).collect(), ty));
        }
        let share = |count: usize| {
            Type::untyped(ty.bits().checked_div(u32::try_from(count).ok()?)?)
                .filter(|_| count.is_power_of_two())
        };
        let (from, to) = (share(parts.len())?, share(lanes)?);
        let mut whole = 0;
        for (part, shift) in parts.iter().zip((0..).step_by(from.bits() as usize)) {
            match self.fact(index, *part, from) {
                Fact::Bits(bits) => whole |= arith::truncate(bits, from) << shift,
                Fact::Unset => return Some((Results::from_elem(Fact::Unset, lanes), to)),
                _ => return None,
            }
        }
        Some((
            (0..lanes as u32)
                .map(|lane| Fact::Bits(arith::truncate(whole >> (lane * to.bits()), to)))
                .collect(),
            to,
        ))
    }

    fn compute(
        &self,
        index: usize,
        inst: &Inst,
        sources: &[Operand],
        count: usize,
    ) -> Option<Results> {
        let mut facts = SmallVec::<[Fact; 4]>::new();
        for (place, &source) in sources.iter().enumerate() {
            facts.push(self.fact(index, source, arith::source_type(inst, place)?));
        }
        if facts.iter().all(|&fact| fact == Fact::Varies) || inst.lanes > 1 {
            return None;
        }
        if facts.contains(&Fact::Unset) {
            return Some(Results::from_elem(Fact::Unset, count));
        }
        if let Some(bits) =
            facts.iter().map(|fact| fact.bits()).collect::<Option<SmallVec<[u64; 4]>>>()
        {
            let outcome = arith::evaluate(inst, &bits).filter(|outcome| outcome.is_exact)?;
            let both = [outcome.bits, outcome.second.into()].map(Fact::Bits);
            return (count == 1 || count == 2 && inst.opcode == Opcode::Setp)
                .then(|| both[..count].into());
        }
        (count == 1)
            .then(|| self.partly_known(inst, &facts))
            .flatten()
            .map(|fact| Results::from_elem(fact, 1))
    }

    /// The result of an instruction with a source that is no known number.
    fn partly_known(&self, inst: &Inst, facts: &[Fact]) -> Option<Fact> {
        use Fact::{Address, Bits};
        let ty = inst.ty()?;
        let is_integer =
            inst.types.iter().all(|&ty| ty.is_integer() || ty == Type::Pred) && ty.bits() <= 64;
        let fact = match (inst.opcode, facts) {
            (Opcode::Selp, &[a, b, Bits(choice)]) => {
                if choice != 0 {
                    a
                } else {
                    b
                }
            }
            (Opcode::Selp, &[a, b, _]) => a.meet(b),
            _ if !is_integer || inst.has(Modifier::Sat) => return None,
            (Opcode::Mov, &[a]) => a,
            (Opcode::And | Opcode::Mul, &[Bits(0), _] | &[_, Bits(0)])
            | (Opcode::Shl | Opcode::Shr, &[Bits(0), _]) => Bits(0),
            (Opcode::Mad, &[Bits(0), _, c] | &[_, Bits(0), c]) => c,
            (Opcode::Or, &[Bits(ones), _] | &[_, Bits(ones)]) if ones == word::mask(ty.bits()) => {
                Bits(ones)
            }
            (Opcode::Add, &[a, Bits(b)] | &[Bits(b), a]) => a.moved(word::signed(ty.bits(), b))?,
            (Opcode::Sub, &[a, Bits(b)]) => a.moved(word::signed(ty.bits(), b).checked_neg()?)?,
            (Opcode::Mad, &[Bits(a), Bits(b), c]) => {
                let product = arith::evaluate(inst, &[a, b, 0])?.bits;
                c.moved(word::signed(arith::result_type(inst)?.bits(), product))?
            }
            // Below its variable, an address may have wrapped around.
            (Opcode::Cvt, &[a @ Address { symbol, offset: 0..=0xff_ffff, is_generic: false }])
                if inst.types.iter().all(|&ty| self.fits(symbol, ty)) =>
            {
                a
            }
            (Opcode::Cvta, &[Address { symbol, offset: offset @ 0..=0xff_ffff, is_generic }])
                if inst.space == self.space(symbol)
                    && is_generic == inst.has(Modifier::To)
                    && ty.bits() == self.cx.address_bits() =>
            {
                Address { symbol, offset, is_generic: !is_generic }
            }
            _ => return None,
        };
        Some(fact)
    }
}

/// The registers and sinks that a known instruction writes.
pub(super) fn destinations<'f>(flow: &Flow<'f>, index: usize) -> &'f [Operand] {
    match flow.operands(index) {
        [Operand::Group(_, list), ..] => &flow.function[*list],
        operands => &operands[..operands.len().min(1)],
    }
}

/// `bits` as an operand of type `ty`, if PTX has a way to write it.
pub(super) fn literal(bits: u64, ty: Type) -> Option<Literal> {
    match ty {
        Type::F32 => Some(Literal::F32(bits as u32)),
        Type::F64 => Some(Literal::F64(bits)),
        _ if ty == Type::Pred || ty.is_integer() && ty.bits() <= 64 => {
            Some(Literal::Int(arith::extend(bits, ty, 64) as i64))
        }
        _ => None,
    }
}
