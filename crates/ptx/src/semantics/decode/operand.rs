//! The slots of operands.

use smallvec::{SmallVec, smallvec};

use super::Decoder;
use crate::arith::literal_bits;
use crate::function::Inst;
use crate::isa::{Space, Type};
use crate::operand::{Base, Group, Literal, Local, Operand, Reg, Symbol};
use crate::semantics::code::{Access, Action, Holder, Private, Role, SINK, Slot, ZERO};
use crate::semantics::layout::{self, LOCAL, PARAM, WINDOW, stated_size};
use crate::semantics::program::alignment;
use crate::semantics::{Step, unsupported};

pub(super) type Slots = SmallVec<[Slot; 8]>;

/// The least room between two variables of a frame.
const GAP: u64 = 1 << 10;

pub(super) fn refuse<T>(inst: &Inst) -> Step<T> {
    unsupported(format!("`{}`", inst.mnemonic))
}

pub(super) fn refuse_operands<T>(inst: &Inst) -> Step<T> {
    unsupported(format!("these operands of `{}`", inst.mnemonic))
}

impl<'a> Decoder<'_, 'a> {
    fn slot_count(&self, reg: Reg) -> u32 {
        let variable = self.function.declaration(reg);
        u32::from(variable.lanes) * variable.ty.bits().div_ceil(64)
    }

    pub fn register(&mut self, reg: Reg) -> Slot {
        if self.registers[reg] == SINK {
            self.registers[reg] = self.fresh(self.slot_count(reg) as usize);
        }
        self.registers[reg]
    }

    /// The slots of a destination, which may be a vector or a pair.
    pub fn destination(&mut self, inst: &'a Inst, operand: Operand) -> Step<Slots> {
        Ok(match operand {
            Operand::Reg(reg) => {
                (self.register(reg)..).take(self.slot_count(reg) as usize).collect()
            }
            Operand::Element(reg, lane) => smallvec![self.register(reg) + u32::from(lane)],
            Operand::Sink => smallvec![SINK],
            Operand::Group(Group::Vector | Group::Pair, list) => {
                let mut slots = Slots::new();
                for &part in &self.function[list] {
                    slots.extend(self.destination(inst, part)?);
                }
                slots
            }
            _ => return refuse_operands(inst),
        })
    }

    /// The slots of a source, which may be a vector. A literal in it has type `ty`.
    pub fn source(&mut self, inst: &'a Inst, operand: Operand, ty: Type) -> Step<Slots> {
        Ok(smallvec![match operand {
            Operand::Reg(_) | Operand::Element(..) => return self.destination(inst, operand),
            Operand::Group(Group::Vector, list) => {
                let mut slots = Slots::new();
                for &part in &self.function[list] {
                    slots.extend(self.source(inst, part, ty)?);
                }
                return Ok(slots);
            }
            Operand::Not(reg) => {
                let predicate = self.register(reg);
                self.prepare(inst, Action::Negate, &[predicate])
            }
            Operand::Literal(literal) => match (literal_bits(literal, ty), literal) {
                (Some(bits), _) => self.constant(bits),
                // `ptxas` takes these bits as they are.
                (None, Literal::F32(bits)) if ty.bits() == 64 => self.constant(bits.into()),
                (None, _) => return refuse_operands(inst),
            },
            Operand::Special(special) if special.is_fixed() => {
                let known = self.code.specials.iter().find(|&&(_, other)| other == special);
                known.map(|&(slot, _)| slot).unwrap_or_else(|| {
                    let slot = self.fresh(1);
                    self.code.specials.push((slot, special));
                    slot
                })
            }
            Operand::Special(special) => self.prepare(inst, Action::Sample(special), &[]),
            Operand::Symbol(symbol, offset) => {
                let base = self.symbol(symbol)?.0;
                self.moved(inst, base, offset)
            }
            Operand::Group(Group::Unknown, list) => {
                let [Operand::Text(before), Operand::Reg(reg), Operand::Text(after)] =
                    self.function[list]
                else {
                    return refuse_operands(inst);
                };
                let (texts, base) = (&self.function.texts, self.register(reg));
                match texts[after].strip_prefix('+').and_then(|number| number.parse().ok()) {
                    Some(offset) if texts[before].is_empty() && ty.is_integer() => {
                        self.moved(inst, base, offset)
                    }
                    _ => return refuse_operands(inst),
                }
            }
            Operand::Text(text) => return unsupported(format!("`{}`", self.function.texts[text])),
            _ => return refuse_operands(inst),
        }])
    }

    /// The slot of a source that is no vector.
    pub fn scalar(&mut self, inst: &'a Inst, operand: Operand, ty: Type) -> Step<Slot> {
        match self.source(inst, operand, ty)?[..] {
            [slot] => Ok(slot),
            _ => refuse_operands(inst),
        }
    }

    pub fn moved(&mut self, inst: &'a Inst, base: Slot, offset: i64) -> Slot {
        if offset == 0 {
            return base;
        }
        let offset = self.constant(offset as u64);
        self.prepare(inst, Action::Offset, &[base, offset])
    }

    /// The slot with a symbol's address in its own state space, and the window of that.
    pub fn symbol(&mut self, symbol: Symbol) -> Step<(Slot, u64)> {
        let (function, cx) = (self.function, &self.program.module.context);
        let address = match (symbol, function.variable(symbol, cx)) {
            (Symbol::Callee(callee), _) => self.program.function_address(callee, self.layout)?,
            (Symbol::Local(local), Some(variable))
                if matches!(variable.space, Space::Local | Space::Param | Space::Reg) =>
            {
                let is_outermost = self.is_first && variable.space == Space::Param;
                match is_outermost.then(|| function.params.iter().position(|&p| p == local)) {
                    Some(Some(index)) => PARAM + self.program.params[index].0,
                    _ => return Ok((self.private(local)?, LOCAL)),
                }
            }
            (_, Some(variable)) => {
                self.program.variable_address(variable, function, self.layout)?
            }
            (_, None) => unreachable!("only a callee has no variable"),
        };
        let window = layout::window_of(address);
        Ok((self.constant(address - window), window))
    }

    fn private(&mut self, local: Local) -> Step<Slot> {
        if self.privates[local] != SINK {
            return Ok(self.privates[local]);
        }
        let variable = &self.function.locals[local];
        let (offset, size) = (self.code.frame_bytes, stated_size(variable).unwrap_or(0));
        if size >= WINDOW - offset {
            return unsupported(format!("local variables over the limit of {WINDOW} bytes"));
        }
        if alignment(variable) > GAP {
            return unsupported(format!("the alignment of `{}`", variable.name));
        }
        let (slot, name) = (self.fresh(1), format!("`{}`", variable.name).into());
        self.code.frame_bytes = (offset + size + GAP).next_multiple_of(GAP).min(WINDOW - 1);
        self.code.privates.push(Private { slot, offset, size, name });
        self.privates[local] = slot;
        Ok(slot)
    }

    /// The base of an address in `space`, and an access of elements of `size` bytes there.
    pub fn address(
        &mut self,
        inst: &'a Inst,
        operand: Operand,
        space: Option<Space>,
        size: u32,
    ) -> Step<(Slot, Access)> {
        let (Operand::Address(base, offset), 1..=8) = (operand, size) else {
            return refuse_operands(inst);
        };
        let stated = match space {
            // Only the first function can take the address of a kernel's parameter.
            Some(Space::Param) if !self.is_first => LOCAL,
            _ => space.map_or(0, layout::window),
        };
        let (slot, window) = match base {
            Base::Zero => (ZERO, stated),
            Base::Reg(reg) => (self.register(reg), stated),
            Base::Symbol(symbol) => match self.symbol(symbol)? {
                (slot, own) if matches!(space, None | Some(Space::Param)) => (slot, own),
                (slot, _) => (slot, stated),
            },
        };
        let (size, is_signed) = (size as u8, inst.ty().is_some_and(Type::is_signed));
        let is_atomic = inst.is_strong() && !inst.has(crate::isa::Modifier::Volatile);
        Ok((
            slot,
            Access {
                window,
                offset,
                size,
                is_signed,
                is_atomic,
                lanes: 32,
                role: Role::Data,
                drop_conditions: None,
            },
        ))
    }

    /// Where an argument, a parameter or a result is.
    pub fn holder(&mut self, operand: Operand) -> Step<Holder> {
        let word = |first| Holder::Slots { first, count: 1, size: 8 };
        Ok(match operand {
            Operand::Reg(reg) => Holder::Slots {
                first: self.register(reg),
                count: self.slot_count(reg) as u8,
                size: self.function.declaration(reg).ty.bytes().min(8) as u8,
            },
            Operand::Symbol(Symbol::Local(local), 0)
                if matches!(self.function.locals[local].space, Space::Param | Space::Reg) =>
            {
                let size = self.function.locals[local].bytes().unwrap_or(0);
                Holder::Memory { address: self.private(local)?, size }
            }
            Operand::Literal(Literal::Int(number)) => word(self.constant(number as u64)),
            Operand::Literal(Literal::F32(bits)) => word(self.constant(bits.into())),
            Operand::Literal(Literal::F64(bits)) => word(self.constant(bits)),
            Operand::Sink => word(SINK),
            _ => return unsupported("such an argument of a call"),
        })
    }
}
