//! Compares a kernel with its work-group function, both in the interpreter.
//!
//! The kernel runs with real work-items and the race detector. A launch in which it is undefined,
//! as with a race, says nothing and is not counted.

mod compare;
mod made_up;
mod watch;

use passwright_interp::check::{self, Blocks, Budget, Evidence, Outcome, Trial, Trials};
use passwright_interp::threads::{Argument, Launch, Placed};
use passwright_interp::{
    Counterexample, Failure, Interpreter, Limits, Report, Session, Stop, Verdict, Word,
};
use passwright_ir::{Context, Function, Global, Module, Type};

use self::compare::{Buffer, Difference, Results, difference, has_choices, unchecked_promise};
use self::watch::{Pieces, Watch};
use crate::convert::variable_symbol;
use crate::kernel::LOCAL;
use crate::{Language, SUFFIX, Semantics, builtins, kernels};

/// The steps that a made-up launch may take.
const STEPS: u64 = 2_000_000;
/// After this many launches have used up their steps, no more are tried.
const MOST_TIMEOUTS: u64 = 3;
/// How many times as many steps the work-group function may take.
const SLACK: u64 = 64;
/// The bytes of the largest variable that is compared without being asked for.
const LARGEST_VARIABLE: u64 = 1 << 16;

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
        let variables = compared_variables(&defined, kernel);
        let mut search =
            Search { before: &defined, original, after: self.after, converted, variables, inputs };
        let mut report = check::run(&mut search, budget);
        if report.verdict == Verdict::Agrees
            && let Some(why) = unchecked_promise([&defined, self.after], kernel, converted.global())
        {
            report.verdict = Verdict::Inconclusive(why);
        }
        report
    }
}

/// The names of the variables in global or constant memory that `kernel` reaches. Addresses differ
/// between the two runs, so those that hold one are left out.
fn compared_variables(module: &Module, kernel: Global) -> Vec<String> {
    fn has_pointer(cx: &Context, ty: Type) -> bool {
        match (cx.as_struct(ty), cx.member_type(ty, 0)) {
            (Some(data), _) => data.fields().iter().any(|&field| has_pointer(cx, field)),
            (_, Some(element)) => has_pointer(cx, element),
            _ => cx.address_space(ty).is_some(),
        }
    }
    let cx = module.context();
    let is_compared = |&global: &Global| {
        let data = cx.global(global);
        data.as_variable().is_some_and(|variable| variable.initializer.is_some())
            && data.address_space != LOCAL
            && cx.alloc_size(data.value_type).is_some_and(|size| size <= LARGEST_VARIABLE)
            && !has_pointer(cx, data.value_type)
    };
    let reached = crate::convert::closure(module, [kernel].into_iter()).into_iter();
    reached
        .filter(is_compared)
        .filter_map(|it| String::from_utf8(cx.global_name(it).into()).ok())
        .collect()
}

/// Each trial launches the kernel, whose builtins are defined, and calls its work-group function.
struct Search<'a, I> {
    before: &'a Module,
    original: &'a Function,
    after: &'a Module,
    converted: &'a Function,
    /// The variables that are compared, beside those that an input sets.
    variables: Vec<String>,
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
        let mut watches =
            [Watch::new(self.before, self.original), Watch::new(self.after, self.converted)];
        let expected = match self.launch(&input, &mut watches[0]) {
            Ok(expected) => expected,
            Err(stop) => return Outcome::of_original(stop),
        };
        let found = self.call(&input, &mut watches[1]);
        let is_serial = input.launch.group_count() * input.launch.items_per_group() == 1;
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
        match difference([&expected, &found], &watches, is_serial) {
            Some(Difference::Certain(texts)) => match has_choices(self.before, kernel) {
                Some(choice) => {
                    Outcome::Unjudged(format!("the results differ, but may depend on {choice}"))
                }
                None => differs(texts),
            },
            Some(Difference::Doubtful(why)) => Outcome::Unjudged(why),
            None => {
                let blocks = watches.each_ref().map(Watch::entered);
                // A launch may leave at a guard, as when its size is zero.
                let is_output = |object| expected.buffers.iter().any(|it| it.object == object);
                let ran_changes = blocks[0].len() == self.original.dominators().preorder().len()
                    || !expected.printed.0.is_empty()
                    || watches[0].stored.keys().any(|&(object, _)| is_output(object))
                    || self.passes_pointers();
                Outcome::Matched { blocks, ran_changes }
            }
        }
    }

    /// Whether the kernel passes a pointer to a call, which may store without being watched.
    fn passes_pointers(&self) -> bool {
        compare::reached_insts(self.before, self.original.global()).any(|(function, inst)| {
            let call = function.call(self.before.context(), inst);
            call.is_some_and(|it| {
                it.signature()
                    .params()
                    .iter()
                    .any(|&ty| self.before.context().address_space(ty).is_some())
            })
        })
    }

    /// Runs `body` on a fresh copy of the input's memory.
    fn with_memory<'m>(
        &self,
        interpreter: Interpreter<'m>,
        module: &Module,
        input: &LaunchInput,
        body: impl FnOnce(&mut Session<'m>, &[Placed]) -> Result<(), Failure>,
    ) -> Result<Vec<Buffer>, Failure> {
        static SEMANTICS: Semantics = Semantics::new();
        let (cx, mut session) = (module.context(), interpreter.intrinsics(&SEMANTICS).session());
        let arguments =
            input.arguments.iter().map(|it| session.place(it)).collect::<Result<Vec<_>, _>>()?;
        let mut buffers = Vec::new();
        let mut watch = |owner: String, placed: &Placed, is_visible: bool| {
            let name = |nth| if nth == 0 { owner.clone() } else { format!("{owner}.{nth}") };
            buffers.extend(
                placed.buffers.iter().enumerate().map(|(nth, &it)| (name(nth), it, is_visible)),
            );
        };
        (0..).zip(&arguments).for_each(|(index, it)| watch(format!("argument {index}"), it, true));
        let nothing = Argument::value(Vec::new());
        let unset =
            self.variables.iter().filter(|&name| input.globals.iter().all(|it| it.0 != *name));
        let set = input.globals.iter().map(|(name, value)| (name, value, true));
        for (name, value, is_set) in set.chain(unset.map(|name| (name, &nothing, false))) {
            let symbol = if Language::of(cx).is_some() {
                name.as_bytes().to_vec()
            } else {
                variable_symbol(name.as_bytes())
            };
            if let Some(global) = cx.find_global(symbol) {
                let is_visible = is_set || !cx.global(global).linkage.is_local();
                watch(format!("@{name}"), &session.set_global(global, value)?, is_visible);
            }
        }
        body(&mut session, &arguments)?;
        let read = |(name, start, is_visible): (String, Word, bool)| Buffer {
            name,
            object: start.bits().unwrap_or(0),
            bytes: session.read(start),
            is_visible,
        };
        Ok(buffers.into_iter().map(read).collect())
    }

    fn launch(&self, input: &LaunchInput, watch: &mut Watch<'_>) -> Result<Results, Stop> {
        let (module, kernel) = (self.before, self.original);
        let mut launch = Semantics::adapt(module.context(), kernel.global(), input.launch)?;
        launch.warps_in_step = true;
        let (mut printed, mut ignored) = (Pieces::default(), std::io::sink());
        let interpreter = Interpreter::new(module).limits(input.limits).observer(watch);
        let buffers = self.with_memory(
            interpreter.output(&mut printed, &mut ignored),
            module,
            input,
            |session, arguments| session.launch(kernel, &launch, arguments),
        );
        Ok(Results { buffers: buffers.map_err(|failure| failure.stop)?, printed })
    }

    /// Runs the groups in two calls, as two threads would. `None` if the function refuses.
    fn call(&self, input: &LaunchInput, watch: &mut Watch<'_>) -> Result<Option<Results>, Failure> {
        let (module, function) = (self.after, self.converted);
        let (mut printed, mut ignored, mut limits) =
            (Pieces::default(), std::io::sink(), input.limits);
        limits.steps = limits.steps.saturating_mul(SLACK);
        let interpreter = Interpreter::new(module)
            .limits(limits)
            .observer(watch)
            .output(&mut printed, &mut ignored);
        let (launch, mut accepts) = (&input.launch, true);
        let buffers = self.with_memory(interpreter, module, input, |session, arguments| {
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
        Ok(accepts.then_some(Results { buffers, printed }))
    }
}
