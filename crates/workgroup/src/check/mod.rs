//! Compares a kernel with its work-group function, both in the interpreter.
//!
//! The kernel runs with real work-items and the race detector. A launch in which it is undefined,
//! as with a race, says nothing and is not counted.

mod made_up;

use cranelift_entity::EntitySet;
use passwright_interp::check::{self, Blocks, Budget, Evidence, Outcome, Trial, Trials};
use passwright_interp::threads::{Argument, Launch, Placed};
use passwright_interp::{
    Counterexample, Failure, Interpreter, Limits, Observer, Report, Session, Stop, Word,
};
use passwright_ir::{Block, CastOp, Function, Global, Module, Op, RmwOp};

use crate::convert::variable_symbol;
use crate::{Language, SUFFIX, Semantics, builtins, kernels};

/// The steps that a made-up launch may take.
const STEPS: u64 = 2_000_000;
/// After this many launches have used up their steps, no more are tried.
const MOST_TIMEOUTS: u64 = 3;
/// How many times as many steps the work-group function may take.
const SLACK: u64 = 64;

/// A launch, with what the kernel gets.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LaunchInput {
    /// The shape of the launch.
    pub launch: Launch,
    /// One for each parameter.
    pub arguments: Vec<Argument>,
    /// The variables to set first, by name.
    pub globals: Vec<(String, Argument)>,
    /// The bounds on the kernel's run.
    pub limits: Limits,
    /// How a counterexample describes all this.
    pub description: Vec<String>,
}

impl LaunchInput {
    /// An input with the default limits, which sets no variable.
    pub fn new(launch: Launch, arguments: Vec<Argument>) -> Self {
        Self {
            launch,
            arguments,
            globals: Vec::new(),
            limits: Limits::default(),
            description: Vec::new(),
        }
    }
}

/// A module of kernels, and what `workgroup` made of it.
pub struct Conversion<'a> {
    before: &'a Module,
    after: &'a Module,
}

/// The name and the bytes of each buffer.
type Buffers = Vec<(String, Vec<Option<u8>>)>;

/// What a launch leaves behind.
struct Results {
    buffers: Buffers,
    /// The bytes that it printed, sorted, as work-items print in any order.
    printed: Vec<u8>,
}

impl<'a> Conversion<'a> {
    /// The pair of `before` and `after`.
    pub fn new(before: &'a Module, after: &'a Module) -> Self {
        Self { before, after }
    }

    /// The kernels that have a work-group function.
    pub fn kernels(&self) -> Vec<Global> {
        let mut kernels = kernels(self.before);
        kernels.retain(|&kernel| self.converted(kernel).is_some());
        kernels
    }

    fn converted(&self, kernel: Global) -> Option<&'a Function> {
        self.after
            .find_function([self.before.context().global_name(kernel), SUFFIX.as_bytes()].concat())
    }

    /// Compares the two on up to `runs` launches that are made up from `seed`.
    pub fn check(&self, kernel: Global, runs: u32, seed: u64) -> Report {
        let Some(converted) = self.converted(kernel) else {
            return Report::inconclusive("it was not converted");
        };
        let size = crate::kernel::stated_numbers(
            self.after.context(),
            converted.global(),
            "reqd_work_group_size",
        );
        let inputs = (0..).map(|number| {
            let mut input = made_up::input(self.before, kernel, size.as_deref(), seed, number)?;
            input.limits.steps = STEPS;
            Ok(input)
        });
        // Launches are tried until `runs` have counted, and only those that time out cost work.
        let budget =
            Budget::inputs(runs).extended_until(runs, runs.saturating_mul(4), MOST_TIMEOUTS - 1);
        self.search(kernel, inputs, budget)
    }

    /// Compares the two on one launch.
    pub fn check_on(&self, kernel: Global, input: LaunchInput) -> Report {
        self.search(kernel, [Ok(input)].into_iter(), Budget::inputs(1))
    }

    fn search(
        &self,
        kernel: Global,
        inputs: impl Iterator<Item = Result<LaunchInput, String>>,
        budget: Budget,
    ) -> Report {
        let mut defined = self.before.clone();
        if let Err(refusal) = builtins::define_builtins(&mut defined, &[kernel]) {
            return Report::inconclusive(&refusal.message);
        }
        let (Some(original), Some(converted)) = (defined.function(kernel), self.converted(kernel))
        else {
            return Report::inconclusive("it was not converted");
        };
        check::run(
            &mut Search { before: &defined, original, after: self.after, converted, inputs },
            budget,
        )
    }
}

/// Each trial launches the kernel, whose builtins are defined, and calls its work-group function.
struct Search<'a, I> {
    before: &'a Module,
    original: &'a Function,
    after: &'a Module,
    converted: &'a Function,
    inputs: I,
}

impl<I: Iterator<Item = Result<LaunchInput, String>>> Trials for Search<'_, I> {
    fn blocks(&self) -> Blocks {
        // Every block of a work-group function is new, so none is singled out as changed.
        Blocks::new([self.original, self.converted].map(|it| it.dominators().preorder().len()), [])
    }

    fn next_trial(&mut self, _: &Evidence) -> Option<Trial> {
        let outcome =
            self.inputs.next()?.map_or_else(Outcome::Unjudged, |input| self.outcome(input));
        let work = matches!(outcome, Outcome::Discarded(Stop::Limit(_))).into();
        Some(Trial { outcome, work })
    }
}

impl<I> Search<'_, I> {
    fn outcome(&self, input: LaunchInput) -> Outcome {
        let kernel = self.original.global();
        let mut coverage = [self.original, self.converted].map(Coverage::new);
        let expected = match launch(self.before, self.original, &input, &mut coverage[0]) {
            Ok(expected) => expected,
            Err(stop) => return Outcome::of_original(stop),
        };
        let found = call(self.after, self.converted, &input, &mut coverage[1]);
        let differs = |[before, after]: [String; 2]| {
            Outcome::Differs(Counterexample::new(input.description, before, after))
        };
        let found = match found.map_err(|failure| failure.stop) {
            Ok(Some(found)) => found,
            Ok(None) => return differs(["returns".into(), "stops, refusing the launch".into()]),
            Err(stop @ (Stop::Undefined(_) | Stop::Abort)) => {
                return differs(["returns".into(), format!("stops: {stop}")]);
            }
            Err(Stop::Unsupported(what)) => return Outcome::Unsupported(what),
            Err(stop) => return Outcome::Unjudged(format!("only the kernel can be run: {stop}")),
        };
        if let Some(difference) = difference(&expected, &found) {
            return match has_choices(self.before, kernel) {
                Some(choice) => {
                    Outcome::Unjudged(format!("the results differ, but may depend on {choice}"))
                }
                None => differs(difference),
            };
        }
        Outcome::Matched { blocks: coverage.map(Coverage::numbers), ran_changes: true }
    }
}

/// The blocks of one function that a run enters.
struct Coverage<'a> {
    function: &'a Function,
    blocks: EntitySet<Block>,
}

impl<'a> Coverage<'a> {
    fn new(function: &'a Function) -> Self {
        Self { function, blocks: EntitySet::new() }
    }

    fn numbers(self) -> Vec<usize> {
        let reachable = self.function.dominators().preorder();
        (0..reachable.len()).filter(|&index| self.blocks.contains(reachable[index])).collect()
    }
}

impl Observer for Coverage<'_> {
    fn enter_block(&mut self, _: u64, function: Global, block: Block) {
        if function == self.function.global() {
            self.blocks.insert(block);
        }
    }
}

/// Runs `body` on a fresh copy of the input's memory.
fn with_memory<'m>(
    interpreter: Interpreter<'m>,
    module: &Module,
    input: &LaunchInput,
    body: impl FnOnce(&mut Session<'m>, &[Placed]) -> Result<(), Failure>,
) -> Result<Buffers, Failure> {
    static SEMANTICS: Semantics = Semantics::new();
    let mut session = interpreter.intrinsics(&SEMANTICS).session();
    let arguments =
        input.arguments.iter().map(|it| session.place(it)).collect::<Result<Vec<_>, _>>()?;
    let mut buffers = Vec::new();
    let mut watch = |owner: String, placed: &Placed| {
        let name = |nth| if nth == 0 { owner.clone() } else { format!("{owner}.{nth}") };
        buffers.extend(placed.buffers.iter().enumerate().map(|(nth, &buffer)| (name(nth), buffer)));
    };
    (0..).zip(&arguments).for_each(|(index, placed)| watch(format!("argument {index}"), placed));
    for (name, value) in &input.globals {
        let symbol = if Language::of(module.context()).is_some() {
            name.as_bytes().to_vec()
        } else {
            variable_symbol(name.as_bytes())
        };
        if let Some(global) = module.context().find_global(symbol) {
            watch(format!("@{name}"), &session.set_global(global, value)?);
        }
    }
    body(&mut session, &arguments)?;
    Ok(buffers.into_iter().map(|(name, buffer)| (name, session.read(buffer))).collect())
}

fn launch(
    module: &Module,
    kernel: &Function,
    input: &LaunchInput,
    coverage: &mut Coverage<'_>,
) -> Result<Results, Stop> {
    let mut launch = Semantics::adapt(module.context(), kernel.global(), input.launch)?;
    launch.warps_in_step = true;
    let (mut printed, mut ignored) = (Vec::new(), Vec::new());
    let interpreter = Interpreter::new(module).limits(input.limits).observer(coverage);
    let buffers = with_memory(
        interpreter.output(&mut printed, &mut ignored),
        module,
        input,
        |session, arguments| session.launch(kernel, &launch, arguments),
    );
    let buffers = buffers.map_err(|failure| failure.stop)?;
    printed.sort_unstable();
    Ok(Results { buffers, printed })
}

/// Runs the groups in two calls, as two threads would. `None` if the function refuses.
fn call(
    module: &Module,
    function: &Function,
    input: &LaunchInput,
    coverage: &mut Coverage<'_>,
) -> Result<Option<Results>, Failure> {
    let (mut printed, mut ignored, mut limits) = (Vec::new(), Vec::new(), input.limits);
    limits.steps = limits.steps.saturating_mul(SLACK);
    let interpreter = Interpreter::new(module)
        .limits(limits)
        .observer(coverage)
        .output(&mut printed, &mut ignored);
    let (launch, mut accepts) = (&input.launch, true);
    let buffers = with_memory(interpreter, module, input, |session, arguments| {
        let args =
            session.place_words(&arguments.iter().map(|it| it.address).collect::<Vec<_>>())?;
        let shared = session.place(&Argument::buffer(vec![0; launch.shared_bytes as usize]))?;
        let sizes = launch.groups.into_iter().chain(launch.group_size).map(u64::from);
        let numbers = [launch.dimensions.into()].into_iter().chain(sizes).chain(launch.offset);
        let range = session
            .place_words(&numbers.map(Word::new).chain(shared.buffers).collect::<Vec<_>>())?;
        let count = launch.group_count();
        for [first, end] in [[0, count / 3], [count / 3, count]] {
            let status =
                session.call(function, &[args, range, Word::new(first), Word::new(end)])?;
            accepts &= status == [Word::new(0)];
        }
        Ok(())
    })?;
    printed.sort_unstable();
    Ok(accepts.then_some(Results { buffers, printed }))
}

/// What each of the two does, if they leave different results.
fn difference(expected: &Results, found: &Results) -> Option<[String; 2]> {
    if expected.printed != found.printed {
        return Some(["prints some text".into(), "prints other text".into()]);
    }
    for (name, old) in &expected.buffers {
        // A variable that the kernel doesn't use is gone.
        let Some((_, new)) = found.buffers.iter().find(|(other, _)| other == name) else {
            continue;
        };
        let is_wrong =
            |&at: &usize| old[at].is_some() && old[at] != new[at] && !both_nan(old, new, at);
        if let Some(at) = (0..old.len().min(new.len())).find(is_wrong) {
            let leaves = |byte: Option<u8>| match byte {
                Some(byte) => format!("leaves {byte:#04x} at byte {at} of {name}"),
                None => format!("leaves no defined value at byte {at} of {name}"),
            };
            return Some([leaves(old[at]), leaves(new[at])]);
        }
    }
    None
}

/// Whether the byte `at` may be part of a `float` or `double` NaN on both sides.
fn both_nan(old: &[Option<u8>], new: &[Option<u8>], at: usize) -> bool {
    let is_nan = |bytes: &[Option<u8>], size: usize| {
        let word = bytes.get(at - at % size..)?.get(..size)?;
        let bits =
            word.iter().rev().try_fold(0, |bits: u64, &byte| Some(bits << 8 | u64::from(byte?)))?;
        Some(if size == 4 {
            f32::from_bits(bits as u32).is_nan()
        } else {
            f64::from_bits(bits).is_nan()
        })
    };
    [4, 8]
        .into_iter()
        .any(|size| is_nan(old, size) == Some(true) && is_nan(new, size) == Some(true))
}

/// What lets `kernel` have several right results, if anything may.
fn has_choices(module: &Module, kernel: Global) -> Option<&'static str> {
    let cx = module.context();
    let functions = crate::convert::closure(module, [kernel].into_iter());
    let mut insts = functions
        .iter()
        .filter_map(|&it| module.function(it))
        .flat_map(|function| function.all_insts().map(move |inst| (function, inst)));
    let mut only_operation = None;
    insts.find_map(|(function, inst)| match function.op(inst) {
        Op::AtomicRmw(op, _) => {
            let commutes = matches!(
                op,
                RmwOp::Add
                    | RmwOp::And
                    | RmwOp::Or
                    | RmwOp::Xor
                    | RmwOp::Max
                    | RmwOp::Min
                    | RmwOp::UMax
                    | RmwOp::UMin
            );
            let is_free =
                !commutes || function.is_used(inst) || *only_operation.get_or_insert(op) != op;
            is_free.then_some("the order of atomics")
        }
        Op::CmpXchg { .. } => Some("the order of atomics"),
        Op::Load(access) | Op::Store(access) if access.ordering.is_some() => {
            Some("the order of atomics")
        }
        Op::Cast(CastOp::PtrToInt) => Some("addresses"),
        Op::Store(_) => {
            let [value, address] = [0, 1].map(|index| function.operand(inst, index));
            let is_slot =
                address.as_inst().is_some_and(|it| matches!(function.op(it), Op::Alloca(_)));
            (cx.address_space(function.value_type(cx, value)).is_some() && !is_slot)
                .then_some("addresses")
        }
        _ => None,
    })
}
