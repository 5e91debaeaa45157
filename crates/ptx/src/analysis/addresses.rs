//! The bytes that each load and store touches, for the alias analysis.
//!
//! An address that is a variable's plus a number is taken to stay in that variable, as CUDA C++
//! requires.

use hashbrown::HashMap;
use passwright_alias::{self as alias, Location, Object, ObjectKind, Offset, Varies};
use passwright_core::word;
use passwright_machine::{Origin, User, Value};

use super::Flow;
use crate::Context;
use crate::arith::literal_bits;
use crate::function::Tuning;
use crate::isa::{Class, Modifier, Opcode, Space, Special, Type};
use crate::operand::{Base, Operand, Symbol};

/// How many instructions deep an address is taken apart.
const MAX_DEPTH: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Name {
    Symbol(Symbol),
    /// Address 0 of a state space, or of generic addresses.
    Zero(Option<Space>),
    /// A value as a signed number, less the address of its root if it has one.
    Value(Value),
    /// A value of some width as a wider number, extended by its sign or not.
    Extended(Value, u32, bool),
    Special(Special),
}

/// The variable that a value is an address in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Root {
    Unvisited,
    /// No variable's address went into it.
    None,
    One(Symbol),
    /// Several did, or one by more than adding to it.
    Mixed,
}

impl Root {
    fn either(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unvisited, root) | (root, Self::Unvisited) => root,
            _ if self == other => self,
            _ => Self::Mixed,
        }
    }

    fn sum(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unvisited, _) | (_, Self::Unvisited) => Self::Unvisited,
            (Self::None, root) | (root, Self::None) => root,
            _ => Self::Mixed,
        }
    }

    /// The root of something that is computed from this by other means than a sum.
    fn scrambled(self) -> Self {
        if let Self::One(_) = self { Self::Mixed } else { self }
    }
}

pub(crate) struct Addresses<'a> {
    flow: &'a Flow<'a>,
    cx: &'a Context,
    roots: Vec<Root>,
    /// Each is congruent to its value, less the address of its root, at the value's width.
    offsets: HashMap<Value, Offset<Name>>,
}

impl<'a> Addresses<'a> {
    pub fn new(flow: &'a Flow<'a>, cx: &'a Context) -> Self {
        let defs = &flow.defs;
        let start =
            |value| if defs.origin(value) == Origin::Entry { Root::None } else { Root::Unvisited };
        let mut addresses =
            Self { flow, cx, roots: defs.values().map(start).collect(), offsets: HashMap::new() };
        let mut pending: Vec<_> =
            defs.values().filter(|&value| start(value) == Root::None).collect();
        for inst in flow.in_time_order() {
            addresses.visit(inst, &mut pending);
        }
        while let Some(value) = pending.pop() {
            for &user in defs.users(value) {
                match user {
                    User::Inst(inst) if flow.insts[inst as usize].class != Class::Unknown => {
                        addresses.visit(inst as usize, &mut pending)
                    }
                    User::Inst(_) => {}
                    User::Join(join, _) => {
                        addresses.raise(join, addresses.roots[value.index()], &mut pending)
                    }
                }
            }
        }
        addresses
    }

    fn raise(&mut self, value: Value, root: Root, pending: &mut Vec<Value>) {
        let known = &mut self.roots[value.index()];
        if known.either(root) != *known {
            *known = known.either(root);
            pending.push(value);
        }
    }

    fn root(&self, inst: usize, operand: Operand) -> Root {
        match operand {
            Operand::Symbol(symbol, _) | Operand::Address(Base::Symbol(symbol), _) => {
                Root::One(symbol)
            }
            Operand::Group(_, list) => self.root_of_mixture(inst, &self.flow.function[list]),
            _ => operand
                .register()
                .map_or(Root::None, |reg| self.roots[self.flow.read(inst, reg).index()]),
        }
    }

    fn root_of_mixture(&self, inst: usize, operands: &[Operand]) -> Root {
        operands
            .iter()
            .fold(Root::None, |sum, &operand| sum.sum(self.root(inst, operand).scrambled()))
    }

    fn visit(&mut self, index: usize, pending: &mut Vec<Value>) {
        let (flow, inst) = (self.flow, self.flow.insts[index]);
        let of = |operand| self.root(index, operand);
        let is_plain = inst.class == Class::Pure
            && inst.types.iter().all(|ty| ty.is_integer() && ty.bits() >= 32)
            && !inst.has(Modifier::Sat);
        let root = match (inst.opcode, flow.operands(index)) {
            (Opcode::Mov | Opcode::Cvta, &[Operand::Reg(_), a]) if is_plain => of(a),
            (Opcode::Cvt, &[Operand::Reg(_), a]) if is_plain => match of(a) {
                Root::One(symbol) if self.space(symbol) != Space::Global => of(a),
                root => root.scrambled(),
            },
            (Opcode::Add, &[_, a, b]) if is_plain => of(a).sum(of(b)),
            (Opcode::Sub, &[_, a, b]) if is_plain => of(a).sum(of(b).scrambled()),
            (Opcode::Mad, &[_, a, b, c]) if is_plain => {
                of(c).sum(self.root_of_mixture(index, &[a, b]))
            }
            (Opcode::Selp, &[_, a, b, _]) => of(a).either(of(b)),
            (Opcode::Setp, _) => Root::None,
            (_, [_, sources @ ..])
                if matches!(inst.class, Class::Pure | Class::Carry | Class::Exchange) =>
            {
                self.root_of_mixture(index, sources)
            }
            (Opcode::Ld | Opcode::Ldu | Opcode::Atom, _) if inst.class != Class::Unknown => {
                Root::None
            }
            _ => Root::Mixed,
        };
        for value in flow.defs.writes(index) {
            let Some(reg) = flow.register(value) else { continue };
            let old =
                inst.guard.map_or(Root::Unvisited, |_| self.roots[flow.read(index, reg).index()]);
            let is_vector = flow.function.declaration(reg).lanes > 1;
            self.raise(value, if is_vector { Root::Mixed } else { root.either(old) }, pending);
        }
    }

    fn space(&self, symbol: Symbol) -> Space {
        self.flow
            .function
            .variable(symbol, self.cx)
            .map_or(Space::Global, |variable| variable.space)
    }

    /// What the load or store `index` touches.
    pub fn location(&mut self, index: usize) -> Location<Name> {
        let inst = self.flow.insts[index];
        let memory = |space| match space {
            Some(Space::Global) => alias::Space::GLOBAL,
            Some(Space::Shared | Space::SharedCluster) => alias::Space::SHARED,
            Some(Space::Const) => alias::Space::CONSTANT,
            Some(Space::Local | Space::Param) => alias::Space::PRIVATE,
            _ => alias::Space::ANY,
        };
        let zero = Object::new(Name::Zero(inst.space), ObjectKind::Unknown).varying(Varies::NEVER);
        let size = inst
            .access_bytes()
            .map_or(alias::Size::Unknown, |bytes| alias::Size::Exactly(bytes.into()));
        let anywhere = Location::new(zero, Offset::unknown(), size).in_space(memory(inst.space));
        if !self.flow.defs.dominators().is_reachable(self.flow.block(index)) {
            return anywhere;
        }
        let is_address = |operand: &&Operand| matches!(operand, Operand::Address(..));
        let Some(&address @ Operand::Address(base, offset)) =
            self.flow.operands(index).iter().find(is_address)
        else {
            return anywhere;
        };
        let (mut bits, mut offset) = (self.cx.address_bits(), Offset::constant(offset.into()));
        if let Base::Reg(reg) = base {
            bits = bits.min(self.flow.function.declaration(reg).ty.bits());
            offset = offset + self.offset(self.flow.read(index, reg), 0);
        }
        let object = match self.root(index, address) {
            Root::One(symbol) => {
                let (space, variable) =
                    (self.space(symbol), self.flow.function.variable(symbol, self.cx));
                if inst.space.is_some_and(|named| named != space) {
                    return anywhere;
                }
                // The other spaces are small, and their addresses may have been cut to 32 bits.
                bits = if space == Space::Global { bits } else { bits.min(32) };
                let is_overlay = variable.is_some_and(|variable| variable.is_dynamic_shared());
                Object::new(
                    Name::Symbol(symbol),
                    if is_overlay { ObjectKind::Overlay } else { ObjectKind::Global },
                )
                .in_space(memory(Some(space)))
            }
            _ => zero,
        };
        bits = if memory(inst.space) == alias::Space::SHARED { bits.min(32) } else { bits };
        Location::new(object, offset, size).in_space(memory(inst.space)).with_address_bits(bits)
    }

    fn offset(&mut self, value: Value, depth: usize) -> Offset<Name> {
        if let Some(known) = self.offsets.get(&value) {
            return known.clone();
        }
        let bits = self
            .flow
            .register(value)
            .map_or(64, |reg| self.flow.function.declaration(reg).ty.bits().min(64));
        let writer = self.flow.writer(value).filter(|_| depth < MAX_DEPTH);
        let offset = writer.and_then(|inst| self.computed(value, inst, bits, depth + 1));
        let offset = offset.unwrap_or_else(|| {
            Offset::variable(Name::Value(value), range(bits, true), Varies::ALWAYS)
        });
        self.offsets.insert(value, offset.clone());
        offset
    }

    fn computed(
        &mut self,
        value: Value,
        index: usize,
        bits: u32,
        depth: usize,
    ) -> Option<Offset<Name>> {
        let inst = self.flow.insts[index];
        let (ty, result) = (inst.ty()?, crate::arith::result_type(inst)?);
        let is_plain = inst.class == Class::Pure
            && inst.guard.is_none()
            && inst.has_only(&[Modifier::Lo, Modifier::Wide, Modifier::To]);
        let [Operand::Reg(_), sources @ ..] = self.flow.operands(index) else { return None };
        let has_root = |root| matches!(root, Root::One(_));
        // An offset from a root means nothing in a value that has lost that root.
        let is_rooted = has_root(self.roots[value.index()]);
        let loses_root =
            !is_rooted && sources.iter().any(|&source| has_root(self.root(index, source)));
        if !is_plain
            || loses_root
            || inst.lanes > 1
            || !ty.is_integer()
            || !result.is_integer()
            || result.bits() != bits
            || ty.bits() > 64
        {
            return None;
        }
        let is_signed = ty.is_signed() || !inst.has(Modifier::Wide);
        let constant = |operand| match operand {
            Operand::Literal(literal) => literal_bits(literal, ty).map(|number| {
                if is_signed { word::signed(ty.bits(), number).into() } else { i128::from(number) }
            }),
            _ => None,
        };
        let mut term =
            |operand, widens: bool| self.term(index, operand, widens.then_some(ty), depth);
        let bounded = |most: i128| Offset::variable(Name::Value(value), 0..=most, Varies::ALWAYS);
        Some(match (inst.opcode, sources) {
            (Opcode::Mov, &[a]) => term(a, false)?,
            (Opcode::Cvta, &[a]) if is_rooted => term(a, false)?,
            (Opcode::Cvt, &[a]) => term(a, !is_rooted && ty.bits() < bits)?,
            (Opcode::Add, &[a, b]) => term(a, false)? + term(b, false)?,
            (Opcode::Sub, &[a, b]) => term(a, false)? - term(b, false)?,
            (Opcode::Mul | Opcode::Mad, &[a, b, ref rest @ ..]) => {
                let (factor, other) = constant(b).map(|b| (b, a)).or(constant(a).map(|a| (a, b)))?;
                let product = term(other, inst.has(Modifier::Wide))? * factor;
                if let &[c] = rest { product + term(c, false)? } else { product }
            }
            (Opcode::Shl, &[a, b]) => {
                term(a, false)?
                    * (1 << constant(b).filter(|count| {
                        (0..i128::from(bits).min(32)).contains(count) && bits > 16
                    })?)
            }
            (Opcode::And, &[_, b]) => bounded(constant(b).filter(|&mask| mask >= 0)?),
            (Opcode::Rem, &[_, b]) if !ty.is_signed() => {
                bounded(constant(b).filter(|&divisor| divisor > 0)? - 1)
            }
            _ => return None,
        })
    }

    /// An operand as a sum. With `extended`, it is exactly the number that it is in that type.
    fn term(
        &mut self,
        inst: usize,
        operand: Operand,
        extended: Option<Type>,
        depth: usize,
    ) -> Option<Offset<Name>> {
        let sum = match operand {
            Operand::Literal(crate::operand::Literal::Int(number)) | Operand::Symbol(_, number) => {
                Offset::constant(number.into())
            }
            Operand::Special(special) if special.is_fixed() => {
                let axis = Special::TID.iter().position(|&tid| tid == special);
                let required = axis
                    .zip(self.flow.function.tuning(Tuning::ReqNTid))
                    .map(|(axis, sizes)| sizes.get(axis).copied().unwrap_or(1));
                let values = axis.map_or(range(64, true), |_| {
                    0..=i128::from(required.unwrap_or(1024).max(1)) - 1
                });
                Offset::variable(Name::Special(special), values, Varies::BY_THREAD)
            }
            Operand::Reg(reg) if self.flow.function.declaration(reg).lanes == 1 => {
                self.offset(self.flow.read(inst, reg), depth)
            }
            _ => return None,
        };
        let Some(ty) = extended else { return Some(sum) };
        let (holds, has) = (range(ty.bits(), ty.is_signed()), sum.range());
        if holds.contains(has.start()) && holds.contains(has.end()) {
            return Some(sum);
        }
        let name =
            Name::Extended(self.flow.read(inst, operand.register()?), ty.bits(), ty.is_signed());
        Some(Offset::variable(name, holds, Varies::ALWAYS))
    }
}

fn range(bits: u32, is_signed: bool) -> std::ops::RangeInclusive<i128> {
    let least = if is_signed { -1 << (bits - 1) } else { 0 };
    least..=least + (1 << bits) - 1
}
