//! What the checks of all functions share, and the verdicts on the globals that are no functions.

use hashbrown::HashSet;
use passwright_ir::{Context, Global, Module};

use super::changes::{headers_changed, is_discardable, reaching_changes, twin};
use super::fingerprint::Fingerprints;
use super::survey::Survey;
use super::unmodelled::{header_difference, module_difference};
use crate::check::Report;

/// What is known of the modules around two versions of a function.
#[derive(Default)]
pub(super) struct Surroundings {
    /// Of the original's module, and of the replacement's if that is another.
    pub surveys: [Option<Survey>; 2],
    /// Whether the transform did more than rewrite each body on its own.
    pub headers_changed: bool,
    /// A change to the whole module, which no run can judge.
    pub difference: Option<String>,
    /// Whether the data layouts are too far apart for the two to run on one memory.
    pub layouts_clash: bool,
    reaching_changes: HashSet<Global>,
}

impl Surroundings {
    pub fn within(module: &Module) -> Self {
        Self { surveys: [Some(Survey::of(module)), None], ..Self::default() }
    }

    pub fn between(before: &Module, after: &Module) -> Self {
        Self {
            surveys: [before, after].map(|module| Some(Survey::of(module))),
            headers_changed: headers_changed(before, after),
            difference: module_difference([before, after]),
            layouts_clash: layouts_clash(before.context(), after.context()),
            reaching_changes: reaching_changes(before, after),
        }
    }

    pub fn fingerprints<'a>(
        &'a self,
        sides: [(&'a Context, Option<&'a Module>); 2],
    ) -> [Fingerprints<'a>; 2] {
        let [old, mut new] = sides.map(|(cx, module)| Fingerprints::new(cx, module));
        new.reaching_changes = Some(&self.reaching_changes);
        [old, new]
    }

    /// A report on each variable or alias of `before` that has changed for the code outside.
    pub fn changed_globals(&self, before: &Module, after: &Module) -> Vec<(Global, Report)> {
        let (cx, mut reports) = (before.context(), Vec::new());
        let mut prints =
            self.fingerprints([before, after].map(|module| (module.context(), Some(module))));
        for global in cx.globals() {
            let data = cx.global(global);
            if data.as_function().is_some() || prints[0].is_anonymous(global) {
                continue;
            }
            let is_defined = data.operands().next().is_some();
            let why = match twin(cx, global, after.context()) {
                None => {
                    (is_defined && !is_discardable(cx, global)).then(|| "it was removed".to_owned())
                }
                // The functions that use an internal variable show what became of it.
                Some(twin)
                    if is_defined
                        && !data.linkage.is_local()
                        && prints[0].definition(global) != prints[1].definition(twin) =>
                {
                    Some("its definition changed".to_owned())
                }
                Some(twin) => header_difference(&mut prints, [global, twin], false, |_| false),
            };
            reports.extend(why.map(|why| (global, Report::inconclusive(why))));
        }
        reports
    }
}

/// Tools write out the layout that a triple implies, in more detail than we assume. Such a one only
/// counts as changed for the code whose types it lays out differently.
fn layouts_clash(before: &Context, after: &Context) -> bool {
    let is_implied = |cx: &Context| {
        let mut bare = Module::new();
        bare.context_mut().set_triple(cx.triple());
        bare.context().data_layout() == cx.data_layout()
    };
    let basics = |cx: &Context| {
        (cx.data_layout().is_big_endian(), cx.data_layout().pointer_bits(Default::default()))
    };
    before.data_layout() != after.data_layout()
        && (basics(before) != basics(after) || !(is_implied(before) || is_implied(after)))
}
