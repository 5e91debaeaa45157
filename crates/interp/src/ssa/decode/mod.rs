//! Turns a function into [`Code`].
//!
//! The result depends only on the function, on the [`Options`] and on what a [`Linker`] says.

mod convergence;
mod shortcut;
mod speculation;

use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use hashbrown::HashMap;
use passwright_ir::{
    AttachmentKind, Attachments, Block, Constant, Context, Function, Global, Inst, Intrinsic, Op,
    Type, Value, ValueKind,
};

pub(crate) use self::convergence::{LOCAL, needs_lockstep};
use self::speculation::Speculation;
use super::code::{Action, Code, Convergence, Detail, Edge, Hook, Register, Slot};
use super::primitive::Primitive;
use super::rule::Rule;
use super::shape::{Shape, Words};
use super::value::Role;
use crate::stop::{Limit, Step, exceeded};

/// The most registers in one frame.
const LARGEST_FRAME: usize = 1 << 24;

/// What an environment wants of the code. Each [`Hook`] is only emitted if one of these asks for it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Options {
    pub role: Role,
    /// Whether this is the function under test, whose blocks and comparisons are reported.
    pub is_subject: bool,
    /// Whether every block and access is reported.
    pub is_observed: bool,
    /// Whether the code runs in a launch.
    pub is_kernel: bool,
    /// Whether the lanes of a warp meet at volatile accesses.
    pub runs_in_step: bool,
}

/// Gives the meaning of what a function refers to.
pub(crate) trait Linker {
    fn shape(&mut self, ty: Type) -> Step<Rc<Shape>>;

    fn constant(&mut self, constant: Constant) -> Step<Words>;

    /// The primitive that a function without a body stands for.
    fn primitive(&self, callee: Global) -> Option<Primitive>;
}

struct Decoder<'l, 'a> {
    linker: &'l mut dyn Linker,
    options: Options,
    cx: &'a Context,
    function: &'a Function,
    code: Code<'a>,
    results: SecondaryMap<Inst, Register>,
    constants: HashMap<Constant, Register>,
    /// The inputs that phis take along each edge.
    phi_inputs: HashMap<(Block, Block), Vec<(Inst, Value)>>,
    speculation: Speculation,
}

/// Decodes the reachable blocks of `function`. An instruction that isn't supported only stops the
/// runs that reach it.
pub(crate) fn decode<'a>(
    cx: &'a Context,
    function: &'a Function,
    options: Options,
    linker: &mut dyn Linker,
) -> Step<Code<'a>> {
    let blocks = function.dominators().reverse_postorder();
    let (mut next, mut params, mut results) = (0, Vec::new(), SecondaryMap::new());
    for param in function.params() {
        let shape = linker.shape(function.value_type(cx, param))?;
        params.push(Slot { start: next as Register, shape: shape.clone() });
        next += shape.words;
    }
    let mut phi_inputs: HashMap<_, Vec<(Inst, Value)>> = HashMap::new();
    for &block in blocks {
        for inst in function.insts(block) {
            results[inst] = next as Register;
            let words = linker.shape(function.inst(inst).ty).map_or(0, |shape| shape.words);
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
        is_subject: options.is_subject,
        flushes_denormals: flushes_denormals(cx, function),
        first_place: 0,
    };
    let decoder = Decoder {
        speculation: if options.is_kernel {
            Speculation::of(cx, function)
        } else {
            Speculation::default()
        },
        linker,
        options,
        cx,
        function,
        code,
        results,
        constants: HashMap::new(),
        phi_inputs,
    };
    Ok(decoder.run(blocks))
}

fn flushes_denormals(cx: &Context, function: &Function) -> bool {
    let set = cx.function_attributes(function.global()).function;
    let flushes = |key| {
        cx.string_attribute(set, key).is_some_and(|mode| mode != b"ieee" && mode != b"ieee,ieee")
    };
    flushes("denormal-fp-math") || flushes("denormal-fp-math-f32")
}

impl<'a> Decoder<'_, 'a> {
    fn run(mut self, blocks: &[Block]) -> Code<'a> {
        let mut costs: SecondaryMap<Block, u32> = SecondaryMap::new();
        let in_step = self.options.runs_in_step;
        for (number, &block) in (0..).zip(blocks) {
            self.code.block_starts[block] = self.code.actions.len() as u32;
            let first = self.function.first_inst(block).expect("a verified block has a terminator");
            if self.code.is_subject || self.options.is_observed {
                self.push(Action::Hook(Hook::Enter(number)), first, 0..0, 0);
            }
            if in_step && let Some(why) = convergence::at_start(self.function, block) {
                self.push(Action::Hook(Hook::Converge(why)), first, 0..0, 0);
            }
            for inst in self.function.insts(block) {
                costs[block] = costs[block].saturating_add(1);
                let converges = in_step && convergence::keeps_in_step(self.cx, self.function, inst);
                if converges {
                    self.push(Action::Hook(Hook::Converge(Convergence::Access)), inst, 0..0, 0);
                }
                if let Err(stop) = self.inst(inst) {
                    self.push(Action::Refuse(self.code.refusals.len() as u32), inst, 0..0, 0);
                    self.code.refusals.push(*stop);
                }
                if converges {
                    self.push(Action::Hook(Hook::Converge(Convergence::Access)), inst, 0..0, 0);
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
        let shape = self.linker.shape(self.function.value_type(self.cx, value))?;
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
        self.code.constants.extend(self.linker.constant(constant)?);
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
            self.push(
                Action::Hook(Hook::Consume { load, condition }),
                inst,
                operands.clone(),
                edge,
            );
        }
        if self.is_watched(inst) {
            self.push(Action::Hook(Hook::Watch), inst, operands.clone(), edge);
        }
        let action = match data.op {
            Op::Call(_) | Op::Invoke(_) => {
                self.code.calls.push(Default::default());
                let general = Action::Call(self.code.calls.len() as u32 - 1);
                self.call_shortcut(inst, start as usize).unwrap_or(general)
            }
            Op::Load(_) if self.speculation.loads.contains(&inst) => {
                Action::Hook(Hook::SpeculatedLoad)
            }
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
                let is_checked = self.options.role != Role::Program;
                self.options.is_observed
                    || (is_checked && has_alias_metadata(self.cx, data.attachments))
            }
            Op::Resume => self.options.role != Role::Program,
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
}

/// Whether metadata says something of what else an access may overlap.
pub(crate) fn has_alias_metadata(cx: &Context, attachments: Attachments) -> bool {
    use AttachmentKind as Kind;
    cx.attachment_list(attachments).iter().any(|&(kind, _)| {
        [Kind::TBAA, Kind::TBAA_STRUCT, Kind::ALIAS_SCOPE, Kind::NOALIAS].contains(&kind)
            || cx.text(kind.0).starts_with(b"invariant.")
    })
}

/// Whether an `alloca` waits for a `lifetime.start`.
pub(crate) fn starts_dead(cx: &Context, function: &Function, alloca: Inst) -> bool {
    function
        .users(alloca)
        .any(|user| function.intrinsic(cx, user) == Some(Intrinsic::LifetimeStart))
}
