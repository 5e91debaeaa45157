//! Takes one action after another, and gives terminators their meaning.

use std::rc::Rc;

use passwright_ir::{Intrinsic, Op};
use smallvec::{SmallVec, smallvec};

use super::{Environment, Machine, Owner, fast};
use crate::ssa::code::{Action, Code, Slot};
use crate::ssa::decode::starts_dead;
use crate::ssa::shape::{Typed, Words, alloca_align};
use crate::stop::{Limit, Step, exceeded, undefined, unsupported};
use crate::word::Word;

impl<'a, E: Environment<'a>> Machine<'a, E> {
    /// Runs until the first frame returns, and gives its result.
    pub fn execute(&mut self) -> Step<Words> {
        loop {
            let frame = self.thread.frames.last_mut().expect("a function is running");
            let code = Rc::clone(&frame.code);
            let registers = &mut self.thread.registers[frame.base..];
            frame.pc = fast::run(
                &code,
                registers,
                &mut self.memory,
                &mut self.fuel,
                frame.pc,
                &mut fast::Unmonitored,
            );
            let pc = frame.pc;
            self.slow_actions += 1;
            if let Some(result) = self.act(&code, pc)? {
                return Ok(result);
            }
        }
    }

    /// Takes one action in full.
    #[inline]
    pub fn act(&mut self, code: &Code<'a>, pc: usize) -> Step<Option<Words>> {
        match code.actions[pc] {
            Action::Alloca { to, size, align, pointer_bits, starts_dead } => {
                let pointer =
                    self.allocate_stack(size.into(), align.into(), pointer_bits.into())?;
                if starts_dead {
                    self.memory.set_live(pointer.tag, false);
                }
                let register = self.frame().base + to as usize;
                self.thread.registers[register] = pointer;
            }
            Action::Call(index) => return self.call(code, pc, index as usize).map(|()| None),
            Action::Hook(hook) => return E::run_hook(self, code, pc, hook).map(|()| None),
            Action::MulAddSingle { .. } => self.multiply_and_add(code, pc)?,
            Action::Guard(rule) => {
                let mut value = self.read(code.result(pc));
                self.enforce(
                    &code.rules[rule as usize],
                    &value.shape,
                    &mut value.words,
                    "the loaded value",
                )?;
                self.write(code.result(pc), &value.words);
            }
            Action::Refuse(index) => return Err(Box::new(code.refusals[index as usize].clone())),
            _ => {
                let op = code.function.op(code.details[pc].inst);
                if op.is_terminator() {
                    return self.terminate(code, pc, op);
                }
                self.instruction(code, pc)?;
            }
        }
        self.advance();
        Ok(None)
    }

    /// Runs the instruction at `pc`, which is no call or terminator, and stays there.
    pub fn instruction(&mut self, code: &Code<'a>, pc: usize) -> Step {
        let (cx, inst, slot) = (self.image.cx, code.details[pc].inst, code.result(pc));
        let data = code.function.inst(inst);
        let operands: SmallVec<[Typed; 3]> =
            code.operands(pc).iter().map(|slot| self.read(slot)).collect();
        self.spend(
            operands.iter().map(|operand| operand.words.len()).fold(slot.shape.words, usize::max)
                as u64
                / 4,
        )?;
        let mut result = match (data.op, code.function.memory_access(cx, inst)) {
            (op, Some(access)) => {
                self.access(op, access, &operands, &slot.shape, code.rule_after(pc))?
            }
            (Op::Alloca(alloca), _) => {
                let count = operands
                    .first()
                    .map_or(Ok(1), |count| self.demand_size(count, "the count of an alloca"))?;
                let size = self.image.shapes.size_of(cx, alloca.ty)?.saturating_mul(count);
                let pointer = self.allocate_stack(
                    size,
                    alloca_align(cx, alloca.ty, alloca.align),
                    slot.shape.lane().bits,
                )?;
                self.memory.set_live(pointer.tag, !starts_dead(cx, code.function, inst));
                smallvec![pointer]
            }
            (Op::Fence(access), _) => {
                access.ordering.into_iter().try_for_each(|ordering| E::fence(self, ordering))?;
                Words::new()
            }
            (Op::VaArg, _) => self.next_vararg(operands[0].words[0], &slot.shape)?,
            (Op::LandingPad { .. }, _) => E::caught_exception(self, &slot.shape)?,
            (Op::GetElementPtr(ty), _) => {
                let indices = code.function.operands(inst)[1..].iter().copied();
                self.element_pointer(ty, data.flags, indices, &operands, &slot.shape)?
            }
            (op, _) => self.compute(op, data.flags, &operands, &slot.shape)?,
        };
        if !matches!(data.op, Op::Load(_)) {
            self.trace_poison(&mut result, &operands);
        }
        self.write(slot, &result);
        Ok(())
    }

    /// `llvm.fmuladd`, when its shortcut has given up.
    fn multiply_and_add(&mut self, code: &Code<'a>, pc: usize) -> Step {
        let operands = [1, 2, 3].map(|index| self.read(&code.operands(pc)[index]));
        let (which, flags, slot) = (Intrinsic::FMulAdd, Default::default(), code.result(pc));
        let result = self.compute_intrinsic(which, flags, &operands, &slot.shape)?;
        self.write(slot, &result);
        Ok(())
    }

    fn terminate(&mut self, code: &Code<'a>, pc: usize, op: Op) -> Step<Option<Words>> {
        let (operands, first) = (code.operands(pc), code.details[pc].edge);
        let value =
            operands.first().map_or_else(Words::new, |slot| Words::from_slice(self.words(slot)));
        let edge = match op {
            Op::Ret => return self.return_value(value),
            Op::Resume => return self.unwind(&value).map(|()| None),
            Op::Unreachable => return undefined("control reached `unreachable`"),
            Op::Jump => 0,
            Op::Branch => 1 - self.demand(value[0], "the condition of a branch")? as usize,
            Op::Switch => {
                for &word in &value {
                    self.demand(word, "the value of a switch")?;
                }
                let matches = |case: &Slot| {
                    self.words(case)
                        .iter()
                        .map(|word| word.bits)
                        .eq(value.iter().map(|word| word.bits))
                };
                operands[1..].iter().position(matches).map_or(0, |case| case + 1)
            }
            Op::IndirectBr => self.indirect_edge(code, pc, value[0])?,
            other => return unsupported(format!("`{}`", other.keyword())),
        };
        self.take_edge(code, first + edge as u32).map(|()| None)
    }

    pub fn take_edge(&mut self, code: &Code<'a>, edge: u32) -> Step {
        let frame = self.thread.frames.last_mut().expect("a function is running");
        match fast::follow(code, &mut self.thread.registers[frame.base..], &mut self.fuel, edge) {
            Some(target) => frame.pc = target,
            None => return exceeded(Limit::Steps),
        }
        Ok(())
    }

    fn indirect_edge(&mut self, code: &Code<'a>, pc: usize, address: Word) -> Step<usize> {
        self.demand(address, "the address of an indirect branch")?;
        let count = code.function.operands(code.details[pc].inst).len() - 1;
        let edges = &code.edges[code.details[pc].edge as usize..][..count];
        let block = match self.owner(address.tag) {
            Some(Owner::Label(label)) => code.function.labelled_block(label),
            None if self.env.symbols().is_label(address.tag) => {
                return unsupported("labels in variables");
            }
            _ => None,
        };
        let edge = edges.iter().position(|edge| Some(edge.block) == block);
        edge.map_or_else(
            || undefined("an indirect branch goes to an address that it doesn't list"),
            Ok,
        )
    }
}
