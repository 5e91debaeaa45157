//! Compares two modules of any form, with the checker that suits it.

use passwright_core::Form;
use passwright_interp::proof::Prover;
use passwright_interp::{Checker, Report};
use passwright_ir as ir;

use super::Pipeline;

/// What to compare, and how hard to look.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct CheckRequest<'a> {
    /// The most inputs to try on each function that changed.
    pub runs: u32,
    /// The inputs follow from this.
    pub seed: u64,
    /// Compare only the function at this place in the first module's `functions()`.
    pub only: Option<usize>,
    /// Try only the arguments that meet the [preconditions](super::Precondition) of these passes.
    pub assuming: Option<&'a Pipeline>,
    /// Is called, on any thread, as the work on each function begins.
    pub progress: &'a (dyn Fn() + Sync),
    /// Is given each function of the SSA form in which the runs find no difference.
    pub prover: Option<&'a dyn Prover>,
}

impl Default for CheckRequest<'_> {
    fn default() -> Self {
        Self {
            runs: Checker::DEFAULT_RUNS,
            seed: 0,
            only: None,
            assuming: None,
            progress: &|| {},
            prover: None,
        }
    }
}

/// A form of code that has a checker.
///
/// ```
/// # #[cfg(feature = "llvm")] {
/// use passwright::interp::Verdict;
/// use passwright::{CheckRequest, Checkable};
///
/// let before = passwright::llvm::read(b"define i8 @f(i8 %x) { %y = sdiv i8 %x, 2  ret i8 %y }")?;
/// let after = passwright::llvm::read(b"define i8 @f(i8 %x) { %y = ashr i8 %x, 1  ret i8 %y }")?;
/// let reports = before.check(&after, &CheckRequest::default());
/// assert!(matches!(reports[0].1.verdict, Verdict::Differs(_)));
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Checkable: Form {
    /// Looks for an input on which a function of `after` does what its namesake here can't. Gives
    /// the name of each function with its report, and of each changed variable. Both modules must verify.
    fn check(&self, after: &Self, request: &CheckRequest<'_>) -> Vec<(String, Report)>;

    /// The same for two functions of this one module.
    fn check_pair(
        &self,
        source: &Self::Function,
        target: &Self::Function,
        request: &CheckRequest<'_>,
    ) -> Report;
}

/// A kernel that `workgroup` has converted is compared with its work-group function.
impl Checkable for ir::Module {
    fn check(&self, after: &Self, request: &CheckRequest<'_>) -> Vec<(String, Report)> {
        let only = request.only.map(|place| self.functions()[place].global());
        let wanted = |function| {
            let is_wanted = only.is_none_or(|only| only == function);
            is_wanted.then(request.progress).is_some()
        };
        let reports = check_kernels(self, after, request, wanted).unwrap_or_else(|| {
            ssa_checker(request).modules_where(self, after, |function| wanted(function.global()))
        });
        let name = |(global, report)| (self.context().display_global(global), report);
        reports.into_iter().map(name).collect()
    }

    fn check_pair(
        &self,
        source: &ir::Function,
        target: &ir::Function,
        request: &CheckRequest<'_>,
    ) -> Report {
        ssa_checker(request).functions(self, source, target)
    }
}

fn ssa_checker<'a>(request: &CheckRequest<'a>) -> Checker<'a> {
    let checker = crate::checker().runs(request.runs).seed(request.seed);
    let checker = request.prover.into_iter().fold(checker, Checker::prover);
    if request.only.is_some() { checker.whole_budgets() } else { checker }
}

/// The report on each `wanted` kernel that `after` has as a work-group function, if it has any.
#[cfg_attr(not(feature = "workgroup"), expect(unused_variables))]
fn check_kernels(
    before: &ir::Module,
    after: &ir::Module,
    request: &CheckRequest<'_>,
    wanted: impl Fn(ir::Global) -> bool + Sync,
) -> Option<Vec<(ir::Global, Report)>> {
    #[cfg(feature = "workgroup")]
    {
        use rayon::prelude::*;
        /// A launch runs many work-items, so it counts as this many inputs.
        const PER_LAUNCH: u32 = 32;
        let conversion = passwright_workgroup::Conversion::new(before, after);
        let (kernels, launches) = (conversion.kernels(), request.runs.div_ceil(PER_LAUNCH));
        if !kernels.is_empty() {
            let check = |kernel| (kernel, conversion.check(kernel, launches, request.seed));
            return Some(kernels.into_par_iter().filter(|&it| wanted(it)).map(check).collect());
        }
    }
    None
}

#[cfg(feature = "ptx")]
mod ptx {
    use passwright_interp::Report;
    use passwright_ptx::semantics::Checker;
    use passwright_ptx::{Function, Module};

    use super::{CheckRequest, Checkable};

    impl Checkable for Module {
        fn check(&self, after: &Self, request: &CheckRequest<'_>) -> Vec<(String, Report)> {
            let only = request.only.map(|place| &self.functions()[place]);
            let twin = |old: &Function| after.functions().iter().find(|it| it.name() == old.name());
            with_checker(self, request, |checker| match only.zip(only.and_then(twin)) {
                Some((old, new)) => {
                    vec![(old.name().into(), checker.functions((self, old), (after, new)))]
                }
                None => super::named(self, checker.modules(self, after), request),
            })
        }

        fn check_pair(&self, old: &Function, new: &Function, request: &CheckRequest<'_>) -> Report {
            with_checker(self, request, |checker| checker.functions((self, old), (self, new)))
        }
    }

    fn with_checker<T>(
        before: &Module,
        request: &CheckRequest<'_>,
        job: impl FnOnce(Checker<'_>) -> T,
    ) -> T {
        let fixed = |function: &Function| {
            (request.progress)();
            request.assuming.map(|passes| passes.fixed_params(before, function)).unwrap_or_default()
        };
        job(Checker::default().runs(request.runs).seed(request.seed).assuming(&fixed))
    }
}

#[cfg(feature = "hexagon")]
mod hexagon {
    use passwright_hexagon::{Checker, Function, Module};
    use passwright_interp::Report;

    use super::{CheckRequest, Checkable};

    impl Checkable for Module {
        fn check(&self, after: &Self, request: &CheckRequest<'_>) -> Vec<(String, Report)> {
            super::named(self, checker(request).modules(self, after), request)
        }

        fn check_pair(&self, old: &Function, new: &Function, request: &CheckRequest<'_>) -> Report {
            checker(request).functions(old, new)
        }
    }

    fn checker(request: &CheckRequest<'_>) -> Checker {
        Checker::default().runs(request.runs).seed(request.seed)
    }
}

/// Those that `request` asks for among the `reports` on all functions of `module`, with their names.
#[cfg(any(feature = "ptx", feature = "hexagon"))]
fn named<M: Form>(
    module: &M,
    reports: Vec<Report>,
    request: &CheckRequest<'_>,
) -> Vec<(String, Report)> {
    let names = module.functions().iter().map(|it| M::function_name(it, module.shared()));
    let is_wanted = |&(place, _): &(usize, _)| request.only.is_none_or(|only| only == place);
    names.zip(reports).enumerate().filter(is_wanted).map(|(_, named)| named).collect()
}
