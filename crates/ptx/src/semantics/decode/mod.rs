//! Turns a function into [`Code`]. An instruction that isn't supported only stops the runs that
//! reach it.

mod inst;
mod operand;
mod roles;
mod speculation;

use cranelift_entity::SecondaryMap;
use hashbrown::HashMap;
use passwright_interp::threads::Bits;

use super::Step;
use super::code::{Action, Code, Holder, Op, SINK, Slot, ZERO};
use super::layout::Layout;
use super::program::Program;
use crate::Function;
use crate::function::{Inst, Stmt};
use crate::isa::Space;
use crate::operand::{Label, List, Local, Operand, Reg, Symbol};

struct Decoder<'p, 'a> {
    program: &'p mut Program<'a>,
    layout: &'p mut Layout,
    function: &'a Function,
    code: Code<'a>,
    /// The first slot of each register, or the sink if it has none yet.
    registers: SecondaryMap<Reg, Slot>,
    privates: SecondaryMap<Local, Slot>,
    constants: HashMap<u64, Slot>,
    targets: HashMap<Label, List>,
    /// Whether threads start in this function.
    is_first: bool,
}

pub(super) fn decode<'a>(
    program: &mut Program<'a>,
    layout: &mut Layout,
    function: &'a Function,
) -> Step<Code<'a>> {
    let code = Code {
        function,
        ops: Vec::new(),
        slots: Vec::new(),
        template: vec![Bits::UNDEF, Bits::new(0)],
        specials: Vec::new(),
        privates: Vec::new(),
        frame_bytes: 0,
        params: Vec::new(),
        results: Vec::new(),
        tables: Vec::new(),
        calls: Vec::new(),
        drop_conditions: Vec::new(),
        refusals: Vec::new(),
        first_place: 0,
    };
    let lists = function.body.iter().filter_map(|stmt| match *stmt {
        Stmt::Targets(label, list) => Some((label, list)),
        _ => None,
    });
    let decoder = Decoder {
        is_first: program.codes.is_empty(),
        program,
        layout,
        function,
        code,
        registers: SecondaryMap::new(),
        privates: SecondaryMap::new(),
        constants: HashMap::from([(0, ZERO)]),
        targets: lists.collect(),
    };
    decoder.run()
}

impl<'a> Decoder<'_, 'a> {
    fn run(mut self) -> Step<Code<'a>> {
        let function = self.function;
        let mut named: SecondaryMap<Local, Option<Reg>> = SecondaryMap::new();
        function.registers.iter().for_each(|(reg, data)| named[data.local] = Some(reg));
        let holder = |decoder: &mut Self, local| {
            decoder
                .holder(named[local].map_or(Operand::Symbol(Symbol::Local(local), 0), Operand::Reg))
        };
        for &param in &function.params {
            let is_elsewhere = self.is_first && function.locals[param].space != Space::Reg;
            let kept = (!is_elsewhere).then(|| holder(&mut self, param)).transpose()?;
            self.code.params.push(kept);
        }
        let results = function.results.iter().map(|&result| holder(&mut self, result));
        self.code.results = results.collect::<Step<Vec<Holder>>>()?;

        let mut places: SecondaryMap<Label, u32> = SecondaryMap::new();
        for stmt in &function.body {
            match stmt {
                Stmt::Label(label) => places[*label] = self.code.ops.len() as u32,
                Stmt::Inst(inst) => {
                    if let Err(stop) = self.inst(inst) {
                        self.emit(inst, Action::Refuse(self.code.refusals.len() as u32), &[], &[]);
                        self.code.refusals.push(*stop);
                    }
                }
                _ => {}
            }
        }
        let jumps = self.code.ops.iter_mut().filter_map(|op| match &mut op.action {
            Action::Jump(target) => Some(target),
            _ => None,
        });
        for target in jumps.chain(self.code.tables.iter_mut().flatten()) {
            *target = places[Label::from_u32(*target)];
        }
        roles::assign(&mut self.code);
        speculation::assign(&mut self.code);
        Ok(self.code)
    }

    /// Adds an operation under the guard of `inst`.
    fn emit(&mut self, inst: &'a Inst, action: Action, results: &[Slot], sources: &[Slot]) {
        let (guard, skips_on) = match inst.guard {
            Some(guard) => (self.register(guard.predicate), guard.is_negated),
            None => (ZERO, true),
        };
        let mut list = |slots: &[Slot]| {
            let start = self.code.slots.len() as u32;
            self.code.slots.extend_from_slice(slots);
            start..self.code.slots.len() as u32
        };
        let op = Op {
            action,
            guard,
            skips_on,
            to: *results.first().unwrap_or(&SINK),
            from: std::array::from_fn(|index| *sources.get(index).unwrap_or(&ZERO)),
            results: list(results),
            sources: list(sources),
            inst,
        };
        self.code.ops.push(op);
    }

    /// Adds an operation whose result is a new temporary.
    fn prepare(&mut self, inst: &'a Inst, action: Action, sources: &[Slot]) -> Slot {
        let temporary = self.fresh(1);
        self.emit(inst, action, &[temporary], sources);
        temporary
    }

    /// The first of `count` new slots.
    fn fresh(&mut self, count: usize) -> Slot {
        self.code.template.extend(std::iter::repeat_n(Bits::UNDEF, count));
        (self.code.template.len() - count) as Slot
    }

    fn constant(&mut self, value: u64) -> Slot {
        *self.constants.entry(value).or_insert_with(|| {
            self.code.template.push(Bits::new(value));
            self.code.template.len() as Slot - 1
        })
    }
}
