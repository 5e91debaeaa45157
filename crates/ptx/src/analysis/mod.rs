//! What the passes know of a function, and what users of the crate may ask about it.

mod addresses;
mod flow;
mod liveness;
mod uniformity;

use passwright_alias::{Answer, Location, Query};
use passwright_core::Position;
use passwright_flow::Graph;
use passwright_machine::{Listing, Origin, Value};

pub(crate) use addresses::{Addresses, Name};
pub(crate) use flow::{Flow, unit};
pub use liveness::{LiveRegisters, Liveness};
pub use uniformity::Uniformity;

use crate::function::Stmt;
use crate::isa::Class;
use crate::operand::Reg;
use crate::{Context, Function, Instruction};

/// The blocks of a function, and analyses of its registers and addresses. Instructions are
/// known by
/// their [number](Instruction::number). Where control can run off the end of the body, one more
/// number stands for the return there.
pub struct Analysis<'a> {
    flow: Flow<'a>,
    cx: &'a Context,
    /// By instruction: the file and the line of the last `.loc`.
    sources: Vec<Option<(u32, u32)>>,
}

/// The point of a function at which the most registers are live.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Peak {
    /// The instruction after which they are.
    pub inst: usize,
    /// How many, counted in 32 bits. Predicates are not counted.
    pub registers: u32,
    /// What they hold, in the order of the text.
    pub values: Vec<LiveValue>,
}

/// A value that is live at a [`Peak`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LiveValue {
    /// The name of its register.
    pub name: String,
    /// How many 32-bit registers it fills.
    pub registers: u32,
    /// An instruction that makes it, unless it is a parameter.
    pub writer: Option<usize>,
}

/// A load or a store.
#[derive(Clone, Debug)]
pub struct Access {
    inst: usize,
    is_store: bool,
    location: Location<Name>,
}

impl Access {
    /// The instruction.
    pub fn inst(&self) -> usize {
        self.inst
    }

    /// Whether it is an `st`.
    pub fn is_store(&self) -> bool {
        self.is_store
    }

    /// How this overlaps `other`.
    pub fn alias(&self, other: &Self, query: Query) -> Answer {
        self.location.alias(&other.location, query)
    }
}

impl<'a> Analysis<'a> {
    /// Analyses `function`, which belongs to the module of `cx`.
    pub fn new(function: &'a Function, cx: &'a Context) -> Self {
        let (mut sources, mut source) = (Vec::new(), None);
        for stmt in &function.body {
            match stmt {
                Stmt::Loc(loc) => source = (loc.line > 0).then_some((loc.file, loc.line)),
                Stmt::Inst(_) => sources.push(source),
                _ => {}
            }
        }
        sources.push(source);
        Self { flow: Flow::new(function), cx, sources }
    }

    /// The control-flow graph, for the analyses of `passwright-flow`.
    pub fn graph(&self) -> &Listing {
        self.flow.defs.listing()
    }

    /// The label of each block, or else its number. Inner scopes may repeat a label, and then it
    /// gets the number after a dot.
    pub fn block_names(&self) -> Vec<String> {
        let mut seen = hashbrown::HashSet::new();
        let name = |(number, label): (usize, &Option<_>)| match label
            .map(|label| &self.flow.function.labels[label])
        {
            Some(label) if seen.insert(label) => label.to_string(),
            Some(label) => format!("{label}.{number}"),
            None => number.to_string(),
        };
        self.flow.labels.iter().enumerate().map(name).collect()
    }

    /// An instruction as it is printed.
    pub fn text(&self, inst: usize) -> String {
        self.flow.function.inst_text(self.flow.insts[inst], self.cx)
    }

    /// Where an instruction is in the PTX.
    pub fn position(&self, inst: usize) -> Position {
        self.flow.insts[inst].position
    }

    /// The path and the line that an instruction was compiled from, if a `.loc` says so.
    pub fn source(&self, inst: usize) -> Option<(&'a str, u32)> {
        let (file, line) = self.sources[inst]?;
        self.cx.files.iter().find(|entry| entry.0 == file).map(|entry| (&entry.1[..], line))
    }

    /// The function that is analysed.
    pub fn function(&self) -> &'a Function {
        self.flow.function
    }

    /// The instruction with this number, unless it is a return that is not written.
    pub fn instruction(&self, inst: usize) -> Option<Instruction<'a>> {
        let is_written = (*self.flow.stmts.get(inst)? as usize) < self.flow.function.body.len();
        is_written.then(|| self.flow.instruction(inst))
    }

    /// The registers that a reachable instruction reads. One that it may leave as it is, in whole
    /// or in part, is read too.
    pub fn reads(&self, inst: usize) -> impl Iterator<Item = Reg> {
        self.flow.defs.reads(inst).iter().filter_map(|&value| self.flow.register(value))
    }

    /// The registers that an instruction may write.
    pub fn writes(&self, inst: usize) -> impl Iterator<Item = Reg> {
        self.flow.defs.writes(inst).filter_map(|value| self.flow.register(value))
    }

    /// The last instruction that may write `reg`, if that is the same one on every path to `inst`.
    /// It may have a guard.
    pub fn definition(&self, inst: usize, reg: Reg) -> Option<Instruction<'a>> {
        let defs = &self.flow.defs;
        let is_reachable = defs.dominators().is_reachable(self.flow.block(inst));
        let value = is_reachable.then(|| defs.before(inst, unit(reg)))??;
        self.instruction(self.flow.writer(value)?)
    }

    /// The registers that are live at each point, and how many of the GPU's they fill.
    pub fn liveness(&self) -> Liveness<'_> {
        Liveness::new(&self.flow)
    }

    /// Where threads may differ. The arguments of a kernel are uniform, and those of another
    /// function are not.
    pub fn uniformity(&self) -> Uniformity {
        Uniformity::new(&self.flow)
    }

    /// By block of the [graph](Self::graph): the most 32-bit registers that are live in it.
    pub fn block_pressures(&self) -> Vec<u32> {
        let pressure = self.flow.pressure();
        let most =
            |block| self.graph().insts(block).map(|inst| pressure.after(inst)).max().unwrap_or(0);
        self.graph().nodes().map(most).collect()
    }

    /// The first point with the most live registers, in the order that the text gives the code.
    /// `ptxas` moves instructions, so its count differs.
    pub fn peak(&self) -> Peak {
        let (flow, pressure) = (&self.flow, self.flow.pressure());
        let (inst, registers) = pressure.peak().unwrap_or_default();
        let writers = self.writers();
        let describe = |value: Value| {
            let name = flow.function.register_name(flow.register(value)?);
            Some(LiveValue { name, registers: flow.width(value), writer: writers[value.index()] })
        };
        let mut values: Vec<_> =
            pressure.live_after(&flow.defs, inst).into_iter().filter_map(describe).collect();
        values.sort_by_key(|value| value.writer);
        Peak { inst, registers, values }
    }

    /// For each value, the last instruction in the text that may have made it.
    fn writers(&self) -> Vec<Option<usize>> {
        let defs = &self.flow.defs;
        let mut writers = vec![None; defs.count()];
        for value in defs.values().rev() {
            let Origin::Write(inst) = defs.origin(value) else { continue };
            let mut pending = vec![value];
            while let Some(value) = pending.pop() {
                if writers[value.index()].is_none() {
                    writers[value.index()] = Some(inst as usize);
                    pending.extend(defs.users(value).iter().filter_map(|user| match *user {
                        passwright_machine::User::Join(join, _) => Some(join),
                        passwright_machine::User::Inst(_) => None,
                    }));
                }
            }
        }
        writers
    }

    /// The loads and stores, in the order of the text.
    pub fn accesses(&self) -> Vec<Access> {
        let mut addresses = Addresses::new(&self.flow, self.cx);
        let insts = self
            .flow
            .insts
            .iter()
            .enumerate()
            .filter(|(_, inst)| matches!(inst.class, Class::Load | Class::Store));
        insts
            .map(|(inst, op)| Access {
                inst,
                is_store: op.class == Class::Store,
                location: addresses.location(inst),
            })
            .collect()
    }
}
