//! `workgroup`: turns each kernel into a CPU function that runs whole groups.
//!
//! ```text
//! t = a[id]                        for (id = 0; id < size; id += 16) t[id ..] = a[id ..]
//! for (d = n; d; d /= 2) {         for (d = n; d; d /= 2)
//!   barrier()                =>      for (id = 0; id < min(d, size); id += 16) s[id ..] += t[id ..]
//!   if (id < d) s[id] += t
//! }
//! ```
//!
//! Legal for a kernel without data races, as its work-items may then run in any order between two
//! barriers. The method is that of Karrenberg and Hack, "Improving Performance of OpenCL on CPUs"
//! (2012): uniform control flow around barriers runs once for the group, and only code with a barrier
//! that turns out to be divergent runs as a continuation.
//!
//! The stages, in order: [`symbols`], [`casts`], [`divisions`], [`retarget`] and [`prepare`] give
//! plain code in a normal form, where [`warps`] has made lockstep and spinning explicit; [`votes`]
//! makes branches around barriers uniform; [`cuts`] chooses where work-item loops end, [`counters`]
//! keeps addresses linear across those places, and [`pieces`] cuts there; [`private`] gives each
//! work-item its slots, and [`resume`] makes continuations; [`values`] carries values between pieces;
//! [`guards`] narrows loops, and [`loops`] makes them, of [`lanes`] where that pays; [`entry`] and
//! [`frame`] add the calling convention and the memory.

mod atomics;
mod casts;
mod copy;
mod counters;
mod cpu;
mod cuts;
mod divisions;
mod edit;
mod entry;
mod flatten;
mod frame;
mod freezes;
mod fresh;
mod guards;
mod lanes;
mod loops;
mod pieces;
mod prepare;
mod private;
mod reach;
mod refusals;
mod resume;
mod retarget;
mod size;
mod symbols;
mod unroll;
mod values;
mod votes;
mod warps;

use hashbrown::HashSet;
use passwright_core::{
    Changed, Diagnostic, FunctionOutcome, ModulePass, PassSettings, Position, Remarks, Target,
    names,
};
use passwright_ir::{Builder, Context, Function, Global, Inst, Module, Type, Value};

pub(crate) use flatten::retype_images;
use prepare::Form;
pub(crate) use reach::closure;
pub use size::{Lanes, LocalSize};
#[cfg(feature = "semantics")]
pub(crate) use symbols::variable_symbol;
use warps::LocalMemory;

use crate::kernel::{Language, kernels};
use crate::{Primitive, Uniformity, Variation, builtins};

/// What the name of a work-group function has after the name of its kernel.
pub const SUFFIX: &str = "_workgroups";

/// The pass `workgroup`, with its options.
#[derive(Clone, Debug, Default)]
pub struct Workgroup {
    local_size: Option<LocalSize>,
    kernels: Vec<String>,
    triple: String,
    cpu: String,
    features: String,
    lanes: Option<Lanes>,
}

impl Workgroup {
    /// Makes code for groups of this size only, which is faster.
    #[must_use]
    pub fn local_size(self, size: LocalSize) -> Self {
        Self { local_size: Some(size), ..self }
    }

    /// Adds the kernels that [`names::find`] gives for `name` to those to convert. Once any are
    /// named, the others are dropped.
    #[must_use]
    pub fn kernel(mut self, name: &str) -> Self {
        self.kernels.push(name.into());
        self
    }

    /// Makes code for the CPU with this triple, and not for the host.
    #[must_use]
    pub fn target(self, triple: &str) -> Self {
        Self { triple: triple.into(), ..self }
    }

    /// Shapes vectors for the CPU with this name and these features, as LLVM spells them. Either may
    /// be empty. The code is right on any CPU of its triple.
    #[must_use]
    pub fn cpu(self, name: &str, features: &str) -> Self {
        Self { cpu: name.into(), features: features.into(), ..self }
    }

    /// Runs this many work-items at a time wherever that is possible, whatever it costs.
    #[must_use]
    pub fn lanes(self, lanes: Lanes) -> Self {
        Self { lanes: Some(lanes), ..self }
    }

    /// Replaces each kernel `k` of `module` by `k_workgroups`, and drops what those don't need.
    /// Gives each new function with the remarks about it.
    ///
    /// # Errors
    /// If the module is not for `spir64` or `nvptx64`, or a kernel uses what a CPU lacks. The faults
    /// of further kernels are in [`Diagnostic::others`]. The module may then be half rewritten.
    pub fn run(&self, module: &mut Module) -> Result<Vec<(Global, Remarks)>, Diagnostic> {
        let kernels = self.choose_kernels(module)?;
        let mut target = Target::new(&self.triple);
        (target.cpu, target.features) = (&self.cpu, &self.features);
        let cpu = cpu::Cpu::new(target)?;
        let original = (kernels.len() > 1).then(|| module.clone());
        self.convert(module, &kernels, &cpu).map_err(|fault| match original {
            Some(original) => refusals::list(original, &kernels, fault, |module, kernels| {
                self.convert(module, kernels, &cpu).map(drop)
            }),
            None => fault,
        })
    }

    fn convert(
        &self,
        module: &mut Module,
        kernels: &[Global],
        cpu: &cpu::Cpu,
    ) -> Result<Vec<(Global, Remarks)>, Diagnostic> {
        let cx = module.context();
        let language = Language::of(cx).expect("kernels were chosen from it");
        let facts = |&kernel: &Global| {
            let name = [cx.global_name(kernel), SUFFIX.as_bytes()].concat();
            let size = LocalSize::of_kernel(cx, kernel, self.local_size)?;
            Ok((kernel, name, size, LocalMemory::parameters(cx, kernel)))
        };
        let facts = kernels.iter().map(facts).collect::<Result<Vec<_>, Diagnostic>>()?;
        // A kernel keeps its name for the messages, unless a builtin may need that.
        let keeps_name = |&it: &Global| !builtins::is_c_function(&cx.display_global(it));
        let named: HashSet<Global> = kernels.iter().copied().filter(keeps_name).collect();
        symbols::rename_clashes(module, |global| !named.contains(&global))?;

        for global in closure(module, kernels.iter().copied()) {
            if let Some((function, cx)) = module.function_mut(global) {
                casts::saturate(function, cx);
                divisions::make_total(function, cx);
            }
        }
        builtins::define(module, kernels)?;
        let runtime = Runtime::declare(module)?;
        let locals = retarget::retarget(module, kernels, &runtime, cpu)?;

        let mut converted = Vec::new();
        for (kernel, name, size, parameters) in facts {
            let mut remarks = Remarks::enabled();
            let body = module.function(kernel).expect("a kernel is defined").clone();
            let mut group = Group { function: body, runtime: &runtime, size, areas: Vec::new() };
            let memory = LocalMemory::new(&locals, &parameters, runtime.exchange);
            let form = prepare::prepare(&mut group, module.context(), &memory, &mut remarks)?;
            let setting = lanes::Setting {
                cx: module.context(),
                form: &form,
                runtime: &runtime,
                memory: &memory,
                vectors: cpu.vectors.unwrap_or(cpu::Vectors::NEON),
                lanes: self.lanes.map(Lanes::get).or(cpu.vectors.is_none().then_some(1)),
            };
            group.add_loops(module, language, &setting, &mut remarks);
            converted.push((entry::export(group, &name, module, &locals)?, remarks));
        }
        let exported: Vec<_> = converted.iter().map(|&(global, _)| global).collect();
        retarget::finish(module, &exported, &locals)?;
        Ok(converted)
    }

    fn choose_kernels(&self, module: &Module) -> Result<Vec<Global>, Diagnostic> {
        let (cx, all) = (module.context(), kernels(module));
        let place = all.first().map_or(Position::UNKNOWN, |&first| cx.global(first).position);
        if Language::of(cx).is_none() {
            let message = match cx.triple() {
                "" => "the module has no target triple, so it holds no GPU kernels".into(),
                triple => format!("code for `{triple}` has no 64-bit GPU address spaces"),
            };
            let help = "compile OpenCL with `--target=spir64`, and CUDA with `--cuda-device-only`";
            return Err(Diagnostic::new(place, message).with_help(help));
        }
        if all.is_empty() {
            return Err(Diagnostic::new(place, "the module defines no kernel"));
        }
        let symbols: Vec<_> = all.iter().map(|&kernel| cx.display_global(kernel)).collect();
        let mut is_chosen = vec![self.kernels.is_empty(); all.len()];
        for wanted in &self.kernels {
            let found = names::find(&symbols, wanted);
            if found.is_empty() {
                return Err(names::unknown(&symbols, wanted, "kernel"));
            }
            found.into_iter().for_each(|index| is_chosen[index] = true);
        }
        Ok(all.into_iter().zip(is_chosen).filter_map(|(it, chosen)| chosen.then_some(it)).collect())
    }
}

impl ModulePass<Module> for Workgroup {
    fn run_on_module(
        &self,
        module: &mut Module,
        settings: &PassSettings<'_>,
    ) -> Result<Vec<FunctionOutcome>, Diagnostic> {
        let mut pass = settings.triple.map_or_else(|| self.clone(), |it| self.clone().target(it));
        if !(settings.cpu.is_empty() && settings.features.is_empty()) {
            pass = pass.cpu(settings.cpu, settings.features);
        }
        let outcome = |(function, remarks): (Global, _)| FunctionOutcome {
            function: function.index(),
            changed: Changed::Yes,
            remarks,
        };
        Ok(pass.run(module)?.into_iter().map(outcome).collect())
    }
}

/// The functions that the stages call.
struct Runtime {
    local_id: Global,
    local_size: Global,
    barrier: Global,
    step: Global,
    /// [`Primitive::Yield`]
    give_way: Global,
    malloc: Global,
    free: Global,
    release: resume::Release,
    /// A local variable that stands for the slots of [`Primitive::Exchange`].
    exchange: Global,
    /// Local variables: whether any work-item has voted yes, and whether any has voted no.
    ballots: [Global; 2],
}

/// One kernel on its way to a work-group function.
#[derive(Clone)]
struct Group<'a> {
    function: Function,
    runtime: &'a Runtime,
    size: Option<LocalSize>,
    /// The slots that [`frame`] has yet to give their size and place.
    areas: Vec<frame::Area>,
}

/// An id of a work-item. Until the loops are made, each use is a call of [`Primitive::LocalId`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Id {
    /// In the dimension 0, 1 or 2.
    Axis(usize),
    /// Across the group, with x fastest.
    Linear,
    /// Among those that run together, and the number of those.
    Lane,
    Lanes,
}

impl Id {
    fn of(function: &Function, cx: &Context, inst: Inst) -> Option<Self> {
        let (Primitive::LocalId, axis) = query(function, cx, inst)? else { return None };
        Some(match axis {
            3 => Self::Linear,
            4 => Self::Lane,
            5 => Self::Lanes,
            _ => Self::Axis(axis),
        })
    }

    fn get(self, build: &mut Builder<'_>, runtime: &Runtime) -> Value {
        let number = match self {
            Self::Axis(axis) => axis,
            Self::Linear => 3,
            Self::Lane => 4,
            Self::Lanes => 5,
        };
        build.call(runtime.local_id, &[build.cx.int(Type::I32, number as i64).into()]).into()
    }
}

/// The primitive that `inst` calls, with its dimension or 0.
fn query(function: &Function, cx: &Context, inst: Inst) -> Option<(Primitive, usize)> {
    let primitive = Primitive::called_by(function, cx, inst)?;
    let axis = function.operands(inst).get(1).and_then(|&axis| cx.as_int(axis)?.to_u64());
    Some((primitive, axis.map_or(0, |axis| axis.min(5) as usize)))
}

impl Group<'_> {
    /// Makes the body, which is in normal form, run all work-items of one group.
    fn add_loops(
        &mut self,
        module: &Module,
        language: Language,
        setting: &lanes::Setting<'_>,
        remarks: &mut Remarks,
    ) {
        let uniformity = Uniformity::of_kernel(&self.function, module);
        if setting.lanes != Some(1)
            && warps::fit_vectors(&self.function, setting.cx, setting.form, language, &uniformity)
        {
            let (mut attempt, mut notes) = (self.clone(), remarks.clone());
            let form = Form { has_vector_warps: true, ..setting.form.clone() };
            if attempt.cut_and_wrap(module, setting, form, uniformity.clone(), &mut notes).is_ok() {
                (*self, *remarks) = (attempt, notes);
                return;
            }
        }
        let outcome = self.cut_and_wrap(module, setting, setting.form.clone(), uniformity, remarks);
        outcome.expect("only a warp must be a vector");
    }

    fn cut_and_wrap(
        &mut self,
        module: &Module,
        setting: &lanes::Setting<'_>,
        mut form: Form,
        mut uniformity: Uniformity,
        remarks: &mut Remarks,
    ) -> Result<(), lanes::Refusal> {
        let (cx, function) = (module.context(), &mut self.function);
        if votes::add(function, cx, self.runtime, &form, &uniformity, remarks) {
            form.barriers = prepare::isolate_barriers_and_branches(function, cx);
            uniformity = Uniformity::of_kernel(function, module);
        }
        if cuts::unshare(function, cx, &uniformity, &form) {
            form.barriers = prepare::isolate_barriers_and_branches(function, cx);
            uniformity = Uniformity::of_kernel(function, module);
        }
        let cuts = cuts::choose(function, cx, &uniformity, &form, remarks);
        counters::split(function, cx, cuts.blocks.iter(), |function, counter| {
            matches!(uniformity.variation(counter.start), Variation::Linear(_))
                && uniformity.is_fixed(function, counter.amount)
                && uniformity.is_convergent(function.block_of(counter.step.0))
        });
        let mut pieces = pieces::cut(function, cx, self.runtime, &form, cuts);

        let slots = private::place_slots(self, cx, &form, &pieces);
        let uniformity = Uniformity::of_kernel(&self.function, module);
        let mut kinds =
            values::classify(&mut self.function, cx, &pieces, &uniformity, &slots.in_group);
        let mut schedule = None;
        for piece in &mut pieces.list {
            let needs_no_code =
                |&it: &Inst| form.has_vector_warps && warps::is_within_warp(&self.function, cx, it);
            if !piece.barriers.iter().all(needs_no_code) {
                let schedule = schedule.get_or_insert_with(|| resume::Schedule::new(self, cx));
                schedule.run(self, cx, &form, piece, &mut kinds);
            }
        }
        pieces.index();
        let mut router = values::Router::new(self, cx, &pieces, kinds);
        router.route_all();
        let tests: Vec<_> =
            pieces.guards.iter().map(|guard| guard.for_group(&mut router)).collect();
        for guard in tests {
            guard.narrow(&mut self.function, cx, &form, &mut pieces);
        }
        values::erase_unused(&mut self.function, cx, &pieces);
        slots.forget(&mut self.function, cx);

        let lanes = loops::wrap_all(&mut self.function, setting, &pieces, &slots.shared, remarks)?;
        for (area, piece) in slots.in_lanes {
            self.areas[area] = self.areas[area].for_lanes(cx, lanes[piece]);
        }
        atomics::lower(&mut self.function, cx);
        Ok(())
    }
}
