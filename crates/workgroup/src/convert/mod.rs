//! `workgroup`: turns each kernel into a CPU function that runs whole groups.
//!
//! ```text
//! t = a[id]                        for (id = 0; id < size; id++) t[id] = a[id]
//! for (d = n; d; d /= 2) {         for (d = n; d; d /= 2)
//!   barrier()                =>      for (id = 0; id < min(d, size); id++) s[id] += t[id]
//!   if (id < d) s[id] += t
//! }
//! ```
//!
//! Legal for a kernel without data races, as its work-items may then run in any order between two
//! barriers. The method is that of Karrenberg and Hack, "Improving Performance of OpenCL on CPUs"
//! (2012), without its copying of code: uniform control flow around barriers runs once for the
//! group, and only code with a barrier that may be divergent becomes a continuation.
//!
//! The stages, in order: [`symbols`], [`casts`], [`divisions`], [`retarget`] and [`prepare`] give
//! plain code in a normal form, where [`warps`] has made lockstep and spinning explicit; [`cuts`] chooses where
//! work-item loops end, [`counters`] keeps addresses linear across those places, and [`pieces`]
//! cuts there; [`resume`] makes continuations;
//! [`values`] carries values between pieces; [`guards`] narrows loops, and [`loops`] makes them;
//! [`entry`] and [`frame`] add the calling convention and the memory.

mod casts;
mod counters;
mod cpu;
mod cuts;
mod divisions;
mod edit;
mod entry;
mod flatten;
mod frame;
mod fresh;
mod guards;
mod interchange;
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
mod values;
mod warps;

use hashbrown::HashSet;
use passwright_core::{
    Changed, Diagnostic, FunctionOutcome, ModulePass, PassSettings, Position, Remarks, names,
};
use passwright_ir::{Builder, Context, Function, Global, Inst, Module, Type, Value};

pub(crate) use flatten::retype_images;
pub(crate) use reach::closure;
pub use size::LocalSize;
#[cfg(feature = "semantics")]
pub(crate) use symbols::variable_symbol;
use warps::LocalMemory;

use crate::kernel::{Language, kernels};
use crate::{Primitive, Uniformity, builtins};

/// What the name of a work-group function has after the name of its kernel.
pub const SUFFIX: &str = "_workgroups";

/// The pass `workgroup`, with its options.
#[derive(Clone, Debug, Default)]
pub struct Workgroup {
    local_size: Option<LocalSize>,
    kernels: Vec<String>,
    triple: Option<String>,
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
        Self { triple: Some(triple.into()), ..self }
    }

    /// Replaces each kernel `k` of `module` by `k_workgroups`, and drops what those don't need.
    /// Gives each new function with the remarks about it.
    ///
    /// # Errors
    /// If the module is not for `spir64` or `nvptx64`, or a kernel uses what a CPU lacks. The faults
    /// of further kernels are in [`Diagnostic::others`]. The module may then be half rewritten.
    pub fn run(&self, module: &mut Module) -> Result<Vec<(Global, Remarks)>, Diagnostic> {
        let kernels = self.choose_kernels(module)?;
        let cpu = cpu::Cpu::new(self.triple.as_deref())?;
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
            group.add_loops(module, &memory, &mut remarks)?;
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
        let pass = settings.triple.map_or_else(|| self.clone(), |it| self.clone().target(it));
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
    step: Global,
    /// [`Primitive::Yield`]
    give_way: Global,
    malloc: Global,
    free: Global,
    release: resume::Release,
    /// A local variable that stands for the slots of [`Primitive::Exchange`].
    exchange: Global,
}

/// One kernel on its way to a work-group function.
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
}

impl Id {
    fn of(function: &Function, cx: &Context, inst: Inst) -> Option<Self> {
        let (Primitive::LocalId, axis) = query(function, cx, inst)? else { return None };
        Some(if axis < 3 { Self::Axis(axis) } else { Self::Linear })
    }

    fn get(self, build: &mut Builder<'_>, runtime: &Runtime) -> Value {
        let number = if let Self::Axis(axis) = self { axis } else { 3 };
        build.call(runtime.local_id, &[build.cx.int(Type::I32, number as i64).into()]).into()
    }
}

/// The primitive that `inst` calls, with its dimension or 0.
fn query(function: &Function, cx: &Context, inst: Inst) -> Option<(Primitive, usize)> {
    let primitive = Primitive::called_by(function, cx, inst)?;
    let axis = function.operands(inst).get(1).and_then(|&axis| cx.as_int(axis)?.to_u64());
    Some((primitive, axis.map_or(0, |axis| axis.min(3) as usize)))
}

impl Group<'_> {
    /// Makes the body run all work-items of one group.
    fn add_loops(
        &mut self,
        module: &Module,
        memory: &LocalMemory<'_>,
        remarks: &mut Remarks,
    ) -> Result<(), Diagnostic> {
        let cx = module.context();
        let form = prepare::prepare(self, cx, memory, remarks)?;
        let uniformity = Uniformity::of_kernel(&self.function, module);
        let cuts = cuts::choose(&self.function, cx, &uniformity, &form, remarks);
        counters::split(&mut self.function, cx, &uniformity, cuts.blocks.iter());
        let mut pieces = pieces::cut(&mut self.function, cx, self.runtime, &form, cuts);

        let uniformity = Uniformity::of_kernel(&self.function, module);
        let private::Slots { areas, mut shared } = private::place_slots(self, cx, &pieces);
        let mut kinds = values::classify(self, cx, &pieces, &uniformity);
        let mut schedule = None;
        for piece in pieces.list.iter_mut().filter(|piece| !piece.barriers.is_empty()) {
            let schedule = schedule.get_or_insert_with(|| resume::Schedule::new(self, cx));
            schedule.run(self, cx, &form, piece, &mut kinds);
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
        let homes =
            areas.into_iter().map(|(area, home)| (area, home.map(|it| pieces.list[it].blocks[0])));
        fresh::start_turns(&mut self.function, cx, homes, form.items, &mut shared);
        loops::wrap_all(&mut self.function, cx, &form, &pieces, &shared);
        Ok(())
    }
}
