//! Turns a function into [`Code`].

use cranelift_entity::SecondaryMap;
use hashbrown::HashMap;
use passwright_core::{Flags, FloatFormat, IntOp};
use passwright_ir::{
    Block, CastOp, Constant, Context, Function, Inst, Intrinsic, Op, Type, Value, ValueKind,
};

use super::address::Stride;
use super::code::{
    Action, Binary, Code, Convergence, Detail, Edge, Register, Slot, SwitchTable, Transfer,
};
use super::hooks::Primitive;
use super::lockstep;
use super::machine::Machine;
use super::rule::Rule;
use super::shape::size_of_type;
use super::speculation::Speculation;
use crate::check::input::Class;
use crate::check::outside::Role;
use crate::stop::{Limit, Step, exceeded};

/// The most registers in one frame.
const LARGEST_FRAME: usize = 1 << 24;

struct Decoder<'m, 'a> {
    machine: &'m mut Machine<'a>,
    cx: &'a Context,
    function: &'a Function,
    code: Code<'a>,
    results: SecondaryMap<Inst, Register>,
    constants: HashMap<Constant, Register>,
    /// The inputs that phis take along each edge.
    phi_inputs: HashMap<(Block, Block), Vec<(Inst, Value)>>,
    speculation: Speculation,
}

impl<'a> Machine<'a> {
    /// Decodes the reachable blocks of `function`. An instruction that isn't supported only stops
    /// the runs that reach it.
    pub(super) fn decode(&mut self, function: &'a Function, is_subject: bool) -> Step<Code<'a>> {
        let (cx, blocks) = (self.side.cx, function.dominators().reverse_postorder());
        let (mut next, mut params, mut results) = (0, Vec::new(), SecondaryMap::new());
        for param in function.params() {
            let shape = self.shape(function.value_type(cx, param))?;
            params.push(Slot { start: next as Register, shape: shape.clone() });
            next += shape.words;
        }
        let mut phi_inputs: HashMap<_, Vec<(Inst, Value)>> = HashMap::new();
        for &block in blocks {
            for inst in function.insts(block) {
                results[inst] = next as Register;
                let words = self.shape(function.inst(inst).ty).map_or(0, |shape| shape.words);
                // A phi has a second set of registers, for when phis read each other.
                next += if function.op(inst) == Op::Phi { 2 * words } else { words };
                if next > LARGEST_FRAME {
                    return exceeded(Limit::Memory);
                }
            }
            for phi in function.phis(block) {
                for (value, from) in function.phi_inputs(phi) {
                    let inputs = phi_inputs.entry((from, block)).or_default();
                    if inputs.last().is_none_or(|&(last, _)| last != phi) {
                        inputs.push((phi, value));
                    }
                }
            }
        }
        let code = Code {
            function,
            actions: Vec::new(),
            details: Vec::new(),
            slots: Vec::new(),
            edges: Vec::new(),
            moves: Vec::new(),
            switches: Vec::new(),
            calls: Vec::new(),
            rules: Vec::new(),
            block_starts: SecondaryMap::new(),
            refusals: Vec::new(),
            params,
            constants: Vec::new(),
            first_constant: next as Register,
            entry_cost: 0,
            is_subject,
            first_place: 0,
        };
        let decoder = Decoder {
            speculation: if self.team.is_some() {
                Speculation::of(cx, function)
            } else {
                Speculation::default()
            },
            machine: self,
            cx,
            function,
            code,
            results,
            constants: HashMap::new(),
            phi_inputs,
        };
        Ok(decoder.run(blocks))
    }
}

impl<'a> Decoder<'_, 'a> {
    fn run(mut self, blocks: &[Block]) -> Code<'a> {
        let mut costs: SecondaryMap<Block, u32> = SecondaryMap::new();
        let in_step = self.machine.team.as_ref().is_some_and(|team| team.runs_in_step);
        for (number, &block) in (0..).zip(blocks) {
            self.code.block_starts[block] = self.code.actions.len() as u32;
            let first = self.function.first_inst(block).expect("a verified block has a terminator");
            if self.code.is_subject || self.machine.observer.is_some() {
                self.push(Action::Enter(number), first, 0..0, 0);
            }
            if in_step && lockstep::is_loop_header(self.function, block) {
                self.push(Action::Converge(Convergence::Iteration), first, 0..0, 0);
            }
            for inst in self.function.insts(block) {
                costs[block] = costs[block].saturating_add(1);
                let converges = in_step && lockstep::keeps_in_step(self.cx, self.function, inst);
                if converges {
                    self.push(Action::Converge(Convergence::Access), inst, 0..0, 0);
                }
                if let Err(stop) = self.inst(inst) {
                    self.push(Action::Refuse(self.code.refusals.len() as u32), inst, 0..0, 0);
                    self.code.refusals.push(*stop);
                }
                if converges {
                    self.push(Action::Converge(Convergence::Access), inst, 0..0, 0);
                }
            }
        }
        for edge in &mut self.code.edges {
            let copies = edge.moves.len() as u32;
            (edge.target, edge.cost) =
                (self.code.block_starts[edge.block], costs[edge.block].saturating_add(copies / 8));
        }
        self.code.entry_cost =
            costs[blocks[0]].saturating_add(self.code.constants.len() as u32 / 16);
        self.code
    }

    fn push(&mut self, action: Action, inst: Inst, operands: std::ops::Range<u32>, edge: u32) {
        self.code.actions.push(action);
        self.code.details.push(Detail { inst, operands, edge });
    }

    fn slot(&mut self, value: Value) -> Step<Slot> {
        let shape = self.machine.shape(self.function.value_type(self.cx, value))?;
        let start = match value.kind() {
            ValueKind::Inst(inst) => self.results[inst],
            ValueKind::Param(param) => self.code.params[param.index()].start,
            ValueKind::Constant(constant) => self.constant(constant)?,
            ValueKind::Block(_) => unreachable!("blocks become edges"),
        };
        Ok(Slot { start, shape })
    }

    fn constant(&mut self, constant: Constant) -> Step<Register> {
        if let Some(&register) = self.constants.get(&constant) {
            return Ok(register);
        }
        let register = self.code.frame_size();
        if register > LARGEST_FRAME {
            return exceeded(Limit::Memory);
        }
        self.code.constants.extend(self.machine.constant(constant)?.words);
        self.constants.insert(constant, register as Register);
        Ok(register as Register)
    }

    fn inst(&mut self, inst: Inst) -> Step {
        let data = self.function.inst(inst);
        let result = self.slot(inst.into())?;
        let start = self.code.slots.len() as u32;
        if data.op == Op::Phi {
            // The edges have done the copying. Only fast-math flags are left to apply.
            if !data.flags.is_empty() {
                self.code.slots.extend([result.clone(), result]);
                self.push(Action::General, inst, start..start + 1, 0);
            }
            return Ok(());
        }
        let edge = self.code.edges.len() as u32;
        for &operand in self.function.operands(inst) {
            match operand.as_block() {
                Some(target) => self.edge(self.function.block_of(inst), target)?,
                None => {
                    let slot = self.slot(operand)?;
                    self.code.slots.push(slot);
                }
            }
        }
        let operands = start..self.code.slots.len() as u32;
        self.code.slots.push(result);
        for (load, picks) in self.speculation.consumers.remove(&inst).unwrap_or_default() {
            let register = |(condition, value)| Step::Ok((self.slot(condition)?.start, value));
            let condition = picks.map(register).transpose()?;
            self.push(Action::Consume { load, condition }, inst, operands.clone(), edge);
        }
        if self.is_watched(inst) {
            self.push(Action::Watch, inst, operands.clone(), edge);
        }
        let action = match data.op {
            Op::Call(_) | Op::Invoke(_) => {
                self.code.calls.push(Default::default());
                let general = Action::Call(self.code.calls.len() as u32 - 1);
                self.call_shortcut(inst, start as usize).unwrap_or(general)
            }
            Op::Load(_) if self.speculation.loads.contains(&inst) => Action::SpeculatedLoad,
            _ => self.shortcut(inst, start as usize, edge).unwrap_or(Action::General),
        };
        self.push(action, inst, operands.clone(), edge);
        if let (Op::Load(_), Some(rule)) = (data.op, Rule::of_metadata(self.cx, data.attachments)) {
            self.push(Action::Guard(self.code.rules.len() as u32), inst, operands, edge);
            self.code.rules.push(rule);
        }
        Ok(())
    }

    fn is_watched(&self, inst: Inst) -> bool {
        let data = self.function.inst(inst);
        match data.op {
            Op::ICmp(_) | Op::Switch | Op::Branch => self.code.is_subject,
            Op::Load(_) | Op::Store(_) | Op::CmpXchg { .. } | Op::AtomicRmw(..) => {
                let has_metadata = !self.cx.attachment_list(data.attachments).is_empty();
                self.machine.observer.is_some()
                    || (self.machine.outside.role == Role::Original && has_metadata)
            }
            _ => false,
        }
    }

    fn edge(&mut self, from: Block, block: Block) -> Step {
        let inputs = self.phi_inputs.get(&(from, block)).cloned().unwrap_or_default();
        let is_sibling = |value: Value| {
            value.as_inst().is_some_and(|inst| {
                self.function.op(inst) == Op::Phi && self.function.block_of(inst) == block
            })
        };
        let staged = inputs.iter().any(|&(_, value)| is_sibling(value));
        let (start, mut afterwards) = (self.code.moves.len() as u32, Vec::new());
        for (phi, value) in inputs {
            let source = self.slot(value)?;
            let (to, words) = (self.results[phi], source.shape.words as u32);
            let first = if staged { to + words } else { to };
            self.code.moves.extend((0..words).map(|word| (first + word, source.start + word)));
            afterwards.extend((0..words).filter(|_| staged).map(|word| (to + word, first + word)));
        }
        self.code.moves.extend(afterwards);
        self.code.edges.push(Edge {
            block,
            target: 0,
            cost: 0,
            moves: start..self.code.moves.len() as u32,
        });
        Ok(())
    }

    /// The shortcut for a call in a launch, whose slots are the last ones, from `first` on.
    fn call_shortcut(&self, inst: Inst, first: usize) -> Option<Action> {
        let (cx, data) = (self.cx, self.function.inst(inst));
        let call = self.function.call(cx, inst).filter(|_| self.machine.team.is_some())?;
        let (result, operands) = self.code.slots[first..].split_last()?;
        let (to, callee) = (result.start, call.direct_callee()?);
        if matches!(data.op, Op::Invoke(_)) || self.machine.side.body(callee).is_some() {
            return None;
        }
        if call.intrinsic() == Some(Intrinsic::FMulAdd) {
            let operands = [1, 2, 3].map(|index| operands[index].start);
            let is_plain = data.ty == Type::FLOAT && data.flags.is_empty();
            return is_plain.then_some(Action::MulAddSingle { to, operands });
        }
        let name = String::from_utf8_lossy(cx.global_name(callee));
        let primitive = self.machine.extensions.iter().find_map(|more| more.primitive(&name))?;
        let is_word = |slot: &Slot| slot.shape.small().is_some();
        let (bits, count) = (result.shape.small().map(|lane| lane.bits), call.args().len());
        let suits = match primitive {
            Primitive::Query(query) if bits? >= 32 => {
                match call.args().first().map_or(Some(0), |&axis| cx.as_int(axis)?.to_u64()) {
                    Some(axis @ 0..3) => {
                        return Some(Action::Query { to, query, axis: axis as u8 });
                    }
                    _ => true,
                }
            }
            Primitive::Query(_) => false,
            Primitive::Barrier => count <= 1 && result.shape.words == 0,
            Primitive::WarpBarrier => (1..=2).contains(&count) && is_word(result),
            Primitive::Scratch(_) => count == 0 && bits == Some(64),
            Primitive::RequireLane => count == 1 && is_word(result),
            Primitive::StartCopy => count == 7 && is_word(result),
            Primitive::WaitForCopies => count == 2 && result.shape.words == 0,
        };
        (suits && operands.iter().all(is_word)).then_some(Action::Primitive(primitive))
    }

    /// The shortcut for `inst`, whose slots are the last ones, from `first` on.
    fn shortcut(&mut self, inst: Inst, first: usize, edge: u32) -> Option<Action> {
        let (cx, data) = (self.cx, self.function.inst(inst));
        let (result, operands) = self.code.slots[first..].split_last()?;
        let (to, flags) = (result.start, data.flags);
        if operands.iter().any(|slot| slot.shape.small().is_none()) || result.shape.words > 1 {
            return None;
        }
        let register = |index: usize| operands[index].start;
        let lane = operands.first().map(|slot| slot.shape.lane());
        let binary = |b| Some(Binary { to, a: register(0), b, width: lane?.bits as u8, flags });
        let cast = || binary(result.shape.small()?.bits);
        Some(match data.op {
            Op::Int(op) => int_shortcut(op)(binary(register(1))?),
            Op::ICmp(predicate) => Action::Compare(predicate, binary(register(1))?),
            Op::Float(op) if flags.is_empty() && self.machine.outside.role == Role::Program => {
                match lane?.class {
                    Class::Float(FloatFormat::Single) => Action::Single(op, binary(register(1))?),
                    Class::Float(FloatFormat::Double) => Action::Double(op, binary(register(1))?),
                    _ => return None,
                }
            }
            Op::FCmp(predicate)
                if flags.is_empty()
                    && self.machine.outside.role == Role::Program
                    && lane?.class == Class::Float(FloatFormat::Single) =>
            {
                Action::CompareSingle(predicate, binary(register(1))?)
            }
            Op::Cast(CastOp::Trunc) => Action::Trunc(cast()?),
            Op::Cast(CastOp::ZExt) => Action::ZExt(cast()?),
            Op::Cast(CastOp::SExt) => Action::SExt(cast()?),
            Op::Cast(CastOp::Bitcast | CastOp::PtrToInt | CastOp::AddrSpaceCast) | Op::Freeze
                if result.shape.small()?.bits == lane?.bits =>
            {
                Action::Keep { to, from: register(0) }
            }
            Op::Select if flags.is_empty() => {
                Action::Select { to, condition: register(0), a: register(1), b: register(2) }
            }
            Op::GetElementPtr(_) => return self.address_shortcut(inst, operands, to),
            Op::Load(access) | Op::Store(access)
                if (!access.volatile || self.machine.outside.role == Role::Program)
                    && (access.is_simple() || self.machine.team.is_none()) =>
            {
                let align = self.function.memory_access(cx, inst)?.align.bytes().try_into().ok()?;
                let is_load = operands.len() == 1;
                let (value, pointer) =
                    if is_load { (result, register(0)) } else { (&operands[0], register(1)) };
                let bits = value.shape.small().filter(|_| value.shape.lanes() == 1)?.bits;
                let choices: [fn(Transfer) -> Action; 2] = match bits {
                    8 => [Action::Store1, Action::Load1],
                    16 => [Action::Store2, Action::Load2],
                    32 => [Action::Store4, Action::Load4],
                    64 => [Action::Store8, Action::Load8],
                    _ => return None,
                };
                choices[usize::from(is_load)](Transfer { value: value.start, pointer, align })
            }
            Op::Alloca(alloca) if operands.is_empty() => Action::Alloca {
                to,
                size: size_of_type(cx, alloca.ty).ok()?.try_into().ok()?,
                align: alloca_align(cx, alloca.ty, alloca.align).try_into().ok()?,
                pointer_bits: result.shape.lane().bits as u8,
                starts_dead: starts_dead(cx, self.function, inst),
            },
            Op::Jump => Action::Jump(edge),
            Op::Branch => Action::Branch { condition: register(0), edge },
            Op::Switch => {
                let case = |slot: &Slot| {
                    self.code.constants[(slot.start - self.code.first_constant) as usize].bits
                };
                let mut cases: Vec<_> = operands[1..].iter().map(case).zip(edge + 1..).collect();
                cases.sort_unstable();
                let value = register(0);
                self.code.switches.push(SwitchTable { cases, default: edge });
                Action::Switch { value, table: self.code.switches.len() as u32 - 1 }
            }
            _ => return None,
        })
    }

    /// Both shortcuts check that the address stays inside its object, and then no flag can matter
    /// but `nuw` with a negative step.
    fn address_shortcut(&self, inst: Inst, operands: &[Slot], to: Register) -> Option<Action> {
        let (cx, data) = (self.cx, self.function.inst(inst));
        let Op::GetElementPtr(ty) = data.op else { return None };
        let (base, bits) = (operands[0].start, operands[0].shape.lane().bits);
        let space = cx.address_space(data.ty)?;
        if cx.data_layout().index_bits(space) != bits
            || operands.iter().any(|slot| slot.shape.lane().bits > bits)
        {
            return None;
        }
        let (mut stride, mut offset, mut variable) = (Stride::new(ty), 0i64, None);
        let unsigned = data.flags.contains(Flags::NUW);
        for (slot, &index) in operands[1..].iter().zip(&self.function.operands(inst)[1..]) {
            let known = cx.as_int(index).and_then(|index| index.to_i64());
            let (scale, fixed) = stride.step(cx, known.unwrap_or(0) as u64).ok()?;
            let Some(index) = known else {
                if variable.is_some() || offset != 0 {
                    return None;
                }
                variable = Some((slot, u32::try_from(scale).ok()?));
                continue;
            };
            let step =
                index.checked_mul(scale.try_into().ok()?)?.checked_add(fixed.try_into().ok()?)?;
            if (index < 0 && (unsigned || offset > 0 || variable.is_some()))
                || (step > 0 && offset < 0)
            {
                return None;
            }
            offset = offset.checked_add(step)?;
        }
        Some(match variable {
            None => Action::Offset { to, base, bytes: offset.try_into().ok()? },
            Some((slot, scale)) => {
                let width = slot.shape.lane().bits as u8;
                Action::Index {
                    to,
                    base,
                    index: slot.start,
                    width,
                    unsigned,
                    scale,
                    then: offset.try_into().ok()?,
                }
            }
        })
    }
}

fn int_shortcut(op: IntOp) -> fn(Binary) -> Action {
    match op {
        IntOp::Add => Action::Add,
        IntOp::Sub => Action::Sub,
        IntOp::Mul => Action::Mul,
        IntOp::UDiv => Action::UDiv,
        IntOp::SDiv => Action::SDiv,
        IntOp::URem => Action::URem,
        IntOp::SRem => Action::SRem,
        IntOp::Shl => Action::Shl,
        IntOp::LShr => Action::LShr,
        IntOp::AShr => Action::AShr,
        IntOp::And => Action::And,
        IntOp::Or => Action::Or,
        IntOp::Xor => Action::Xor,
    }
}

/// The alignment of an `alloca` or a global of type `ty`.
pub(super) fn alloca_align(cx: &Context, ty: Type, stated: Option<passwright_ir::Align>) -> u64 {
    stated.or_else(|| Some(cx.type_layout(ty)?.preferred_align)).map_or(1, |align| align.bytes())
}

/// Whether an `alloca` waits for a `lifetime.start`.
pub(super) fn starts_dead(cx: &Context, function: &Function, alloca: Inst) -> bool {
    function
        .users(alloca)
        .any(|user| function.intrinsic(cx, user) == Some(Intrinsic::LifetimeStart))
}
