//! Launches a kernel on memory that the caller builds.

use std::fmt;
use std::io::Write;

use hashbrown::HashSet;
use passwright_core::Position;
use passwright_interp::threads::{
    Argument, ArgumentKind, Bits, Device, Fault, Launch, Placed, Storage, WorkItem,
};
use passwright_interp::{Limits, Stop, Word};

use super::Step;
use super::layout::{DYNAMIC, LARGEST_DYNAMIC, Layout, PARAM, SHARED};
use super::machine::Machine;
use super::program::Program;
use crate::function::{Stmt, Tuning};
use crate::isa::{Kind, Space};
use crate::{Function, Module};

/// An instruction of a module.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Site {
    /// The name of the function that holds it.
    pub function: String,
    /// Where it is in the text.
    pub position: Position,
    /// `FILE:LINE:COLUMN` in the source, if a `.loc` gives that.
    pub source: Option<String>,
}

/// Why and where a launch stopped.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Failure {
    /// The reason.
    pub stop: Stop,
    /// Whether [`Interpreter::keep_going`] would have gone on.
    pub is_excusable: bool,
    /// The instruction that was running, and then each call that led to it.
    pub stack: Vec<Site>,
    /// The thread that was running.
    pub work_item: Option<WorkItem>,
    /// What the threads did wrong, if the fault is one that only a launch can have.
    pub fault: Option<Box<Fault>>,
    /// The other access of a race, or the barrier that another thread waits at.
    pub other_site: Option<Box<Site>>,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.stop.fmt(f)
    }
}

impl std::error::Error for Failure {}

/// A failure before any thread has run.
impl From<Box<Stop>> for Failure {
    fn from(stop: Box<Stop>) -> Self {
        Self {
            stop: *stop,
            is_excusable: false,
            stack: Vec::new(),
            work_item: None,
            fault: None,
            other_site: None,
        }
    }
}

/// Runs one kernel of a module that verifies. Memory lasts from one launch to the next.
pub struct Interpreter<'a> {
    kernel: &'a Function,
    program: Step<Program<'a>>,
    layout: Layout,
    device: Device,
    limits: Limits,
    /// How many of the program's variables are in memory.
    allocated: usize,
    arguments: usize,
    warn: Option<&'a mut dyn FnMut(&Failure)>,
}

impl<'a> Interpreter<'a> {
    /// An interpreter for `kernel`, which is one of the functions of `module`.
    pub fn new(module: &'a Module, kernel: &'a Function, limits: Limits) -> Self {
        let (mut layout, device) = (Layout::default(), Device::new(limits.memory));
        let program = Program::new(module, kernel, &mut layout);
        Self { kernel, program, layout, device, limits, allocated: 0, arguments: 0, warn: None }
    }

    /// Goes on after the two faults that hardware may forgive: a use of uninitialised bits, which
    /// are then zero, and a misaligned access. `warn` is told once for each instruction.
    #[must_use]
    pub fn keep_going(self, warn: &'a mut dyn FnMut(&Failure)) -> Self {
        Self { warn: Some(warn), ..self }
    }

    /// Puts the next argument's value and its buffers in memory.
    pub fn place(&mut self, argument: &Argument) -> Result<Placed, Failure> {
        self.arguments += 1;
        let name = argument_name(self.kernel, self.arguments - 1);
        Ok(self.device.place(argument, &name).map_err(Box::new)?)
    }

    /// The names of the variables that [`set_global`](Self::set_global) can set.
    pub fn globals(module: &Module) -> impl Iterator<Item = &str> {
        let variables = module.context.globals.values();
        variables
            .filter(|one| matches!(one.space, Space::Global | Space::Const))
            .map(|one| &*one.name)
    }

    /// Sets the first bytes of a variable in `.global` or `.const` to the contents of a buffer or
    /// to any other argument's value. The variable itself is the first of the result's buffers.
    pub fn set_global(&mut self, name: &str, value: &Argument) -> Result<Placed, Failure> {
        let program = self.program.as_mut().map_err(|stop| stop.clone())?;
        let found = program.module.context.globals.values().find(|one| &*one.name == name);
        let Some(variable) = found.filter(|one| matches!(one.space, Space::Global | Space::Const))
        else {
            return Ok(bad_launch(format!("`{name}` is not a variable that a host can set"))?);
        };
        let address = program.variable_address(variable, self.kernel, &mut self.layout)?;
        program.complete(&mut self.layout)?;
        self.allocate()?;
        Ok(self.device.set(address, value).map_err(Box::new)?)
    }

    /// The bytes of one of the buffers of a [`Placed`], with `None` for uninitialised ones.
    pub fn read(&self, buffer: Word) -> Vec<Option<u8>> {
        self.device.read(buffer)
    }

    fn allocate(&mut self) -> Step {
        let program = self.program.as_ref().map_err(Clone::clone)?;
        let first = std::mem::replace(&mut self.allocated, program.statics.len());
        program.allocate(&mut self.device, first, |_| true)
    }

    /// Runs the kernel once for each thread of `launch`, by CUDA's rules. `printf` writes to
    /// `output`.
    pub fn launch(
        &mut self,
        launch: &Launch,
        arguments: &[Placed],
        output: &mut dyn Write,
    ) -> Result<(), Failure> {
        self.allocate()?;
        suits(self.kernel, launch)?;
        let shared =
            self.pass_arguments(arguments, launch.shared_bytes).map_err(|stop| match *stop {
                Stop::BadLaunch(why) => Box::new(Stop::BadLaunch(format!(
                    "{why}: the kernel is `{}`",
                    signature(self.kernel)
                ))),
                _ => stop,
            })?;
        self.device.free(SHARED + DYNAMIC);
        allocate_dynamic(&mut self.device, shared)?;
        let program = self.program.as_ref().map_err(Clone::clone)?;
        let (mut seen, is_lenient) = (HashSet::new(), self.warn.is_some());
        let mut warn = |machine: &Machine<'_, '_>, stop| {
            if let Some(warn) = self.warn.as_mut().filter(|_| seen.insert(machine.place())) {
                warn(&machine.failure(stop));
            }
        };
        let mut machine = Machine::new(program, &mut self.device, launch, self.limits, output)?;
        machine.warn = is_lenient.then_some(&mut warn);
        machine.run().map_err(|stop| machine.failure(*stop))
    }

    /// Fills the kernel's parameters. Those for local memory get room after the `shared` bytes of
    /// dynamic shared memory, whose whole size is the result.
    fn pass_arguments(&mut self, arguments: &[Placed], mut shared: u64) -> Step<u64> {
        let (kernel, params) = (self.kernel, &self.program.as_ref().map_err(Clone::clone)?.params);
        if params.len() != arguments.len() {
            let (name, wanted, given) = (&kernel.name, params.len(), arguments.len());
            return bad_launch(format!("`{name}` takes {wanted} arguments, not {given}"));
        }
        let total = params.last().map_or(0, |(offset, size)| offset + size);
        self.device.free(PARAM);
        self.device.allocate(PARAM, total, Storage::Constant, "the parameters".into())?;
        for (index, (&(offset, size), argument)) in params.iter().zip(arguments).enumerate() {
            let is_real = kernel.locals[kernel.params[index]].ty.kind() == Kind::Float;
            let name = argument_name(kernel, index);
            if argument.size != size {
                let given = argument.size;
                return bad_launch(format!("{name} must have {size} bytes, not {given}"));
            } else if is_real && argument.kind == ArgumentKind::Int {
                return bad_launch(format!("{name} must be floating-point"));
            }
            let to = self.device.readable(PARAM + offset, size)?;
            if argument.kind == ArgumentKind::Local {
                shared = shared.min(LARGEST_DYNAMIC + 1).next_multiple_of(128);
                self.device.store(to, 0, 8, Bits::new(DYNAMIC + shared))?;
                shared = shared.saturating_add(argument.local_bytes);
                continue;
            }
            let from = self.device.readable(argument.address.bits().unwrap_or(0), size)?;
            for at in 0..size {
                self.device.store(to, at, 1, self.device.load(from, at, 1))?;
            }
        }
        Ok(shared)
    }
}

fn argument_name(kernel: &Function, index: usize) -> String {
    match kernel.params.get(index) {
        Some(&param) => format!("argument {index} (`{}`)", kernel.locals[param].name),
        None => format!("argument {index}"),
    }
}

fn signature(kernel: &Function) -> String {
    let show = |&param| {
        let variable = &kernel.locals[param];
        let lengths = variable.dimensions.iter().flatten().map(|length| format!("[{length}]"));
        format!(".{} {}{}", variable.ty, variable.name, lengths.collect::<String>())
    };
    format!("{}({})", kernel.name, kernel.params.iter().map(show).collect::<Vec<_>>().join(", "))
}

fn bad_launch<T>(why: String) -> Step<T> {
    Err(Box::new(Stop::BadLaunch(why)))
}

pub(super) fn allocate_dynamic(device: &mut Device, size: u64) -> Step {
    if size > LARGEST_DYNAMIC {
        return bad_launch(format!(
            "dynamic shared memory may have at most {LARGEST_DYNAMIC} bytes"
        ));
    }
    Ok(device.allocate(
        SHARED + DYNAMIC,
        size,
        Storage::Local,
        "the dynamic shared memory".into(),
    )?)
}

/// Whether the driver would accept `launch` for `kernel`.
fn suits(kernel: &Function, launch: &Launch) -> Step {
    let most = kernel.sizes(Tuning::MaxNTid).map(|most| Launch::new(&[], &most).items_per_group());
    match (kernel.sizes(Tuning::ReqNTid), most) {
        _ if !kernel.is_kernel => bad_launch(format!("`{}` is not a kernel", kernel.name)),
        _ if launch.offset != [0; 3] => bad_launch("PTX has no global offset".into()),
        (Some([x, y, z]), _) if [x, y, z] != launch.group_size => {
            bad_launch(format!("the kernel requires blocks of {x},{y},{z}"))
        }
        (_, Some(most)) if launch.items_per_group() > most => {
            bad_launch(format!("the kernel allows at most {most} threads in a block"))
        }
        _ => Ok(()),
    }
}

impl Machine<'_, '_> {
    fn site(&self, place: u32) -> Option<Site> {
        let (code, op) = self.program.op_at(place)?;
        let is_later = |stmt: &&Stmt| stmt.inst().is_none_or(|inst| !std::ptr::eq(inst, op.inst));
        let locs = code.function.body.iter().take_while(is_later).filter_map(|stmt| match stmt {
            Stmt::Loc(loc) => Some(loc),
            _ => None,
        });
        let source = locs.last().and_then(|loc| {
            let files = &self.program.module.context.files;
            let (_, path) = files.iter().find(|(number, _)| *number == loc.file)?;
            Some(format!("{}:{}:{}", path.trim_matches('"'), loc.line, loc.column))
        });
        Some(Site { function: code.function.name.to_string(), position: op.inst.position, source })
    }

    pub(super) fn failure(&self, stop: Stop) -> Failure {
        /// Finding a site takes time in the size of its function.
        const MOST_CALLS: usize = 1 << 10;
        let (frames, codes) = (&self.thread.frames, &self.program.codes);
        let running = frames.iter().rev().filter(|frame| frame.pc < codes[frame.code].ops.len());
        let places = running.map(|frame| codes[frame.code].first_place + frame.pc as u32);
        let other = self.fault.as_ref().and_then(|fault| self.site(fault.other?.place?));
        Failure {
            stop,
            is_excusable: self.is_excusable,
            stack: places.take(MOST_CALLS).filter_map(|place| self.site(place)).collect(),
            work_item: frames.first().map(|_| self.scheduler.item(self.thread.id)),
            fault: self.fault.clone(),
            other_site: other.map(Box::new),
        }
    }
}
