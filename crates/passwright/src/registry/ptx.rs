//! The passes on PTX.

use passwright_core::Diagnostic;
#[cfg(feature = "testgen")]
use passwright_ptx::testgen;
use passwright_ptx::{ConstProp, Context, Function, Module, Remat, Specialize};

use crate::{PassArguments, PassOption, Precondition, Registry};

type Definition = crate::PassDefinition<Module>;

#[rustfmt::skip]
pub(super) fn add_passes(registry: &mut Registry) {
    registry
        .add(fuzzed!(Definition::new("const-prop", "Propagate constants and addresses, and remove what dies, in PTX", ConstProp::default()), generator(testgen::const_prop)))
        // The kernels of the other generators allow only one block size.
        .add(fuzzed!(Definition::with_options("specialize", "Fix arguments and the block size of a kernel, then propagate, in PTX", SPECIALIZE, specialize).precondition(specialize), exclusive_generator(testgen::specialize)))
        .add(fuzzed!(Definition::with_options("remat-shared", "Load a value from shared memory again just before its use, in PTX", REMAT_SHARED, remat_shared), generator(testgen::remat_shared)))
        .add(fuzzed!(Definition::with_options("remat", "Repeat parameter loads and cheap arithmetic just before their use, in PTX", REMAT, remat), generator(testgen::remat)));
}

const KERNEL: PassOption = PassOption::new(
    "kernel",
    "K",
    "The kernel, by its name or its demangled name [default: every kernel]",
);
const PARAM: PassOption = PassOption::new("param.N", "VALUE", "Fix parameter N, counted from 0");
const NTID: PassOption = PassOption::new("ntid", "XxYxZ", "Fix the block size");
const ALL: PassOption = PassOption::new(
    "all",
    "",
    "Wherever it is legal [default: only to lower the peak of live registers]",
);
const ABOVE: PassOption =
    PassOption::new("above", "N", "Across every point with over N live registers");
const GAP: PassOption = PassOption::new(
    "gap",
    "N",
    "Let uses share a copy if at most N instructions come between [default: 16]",
);
const VOLATILE: PassOption =
    PassOption::new("volatile", "", "Mark the shared loads that stay volatile too");
const SHARED: PassOption =
    PassOption::new("shared", "", "Repeat shared loads too, together with their addresses");
const PRICE: PassOption = PassOption::new(
    "price",
    "PERCENT",
    "What an instruction must save, in hundredths of a register [default: 30]",
);

const SPECIALIZE: &[PassOption] = &[KERNEL, PARAM, NTID];
const REMAT_SHARED: &[PassOption] = &[ALL, ABOVE, GAP, PRICE, VOLATILE];
const REMAT: &[PassOption] = &[ALL, ABOVE, GAP, PRICE, VOLATILE, SHARED];

fn specialize(arguments: &PassArguments<'_>) -> Result<Specialize, String> {
    let mut pass = Specialize::default();
    for (_, name) in arguments.all(&KERNEL) {
        pass = pass.kernel(name);
    }
    for (name, value) in arguments.all(&PARAM) {
        let index = name.strip_prefix("param.").and_then(|index| index.parse().ok());
        let index = index.ok_or_else(|| format!("`{name}`: write a number, as in `param.0`"))?;
        pass = pass.param(index, value);
    }
    for (_, value) in arguments.all(&NTID) {
        let sizes: Result<Vec<u32>, _> = value.split('x').map(str::parse).collect();
        let sizes = sizes.ok().filter(|sizes| sizes.len() <= 3);
        let sizes = sizes
            .ok_or_else(|| format!("`ntid={value}`: write up to three sizes, as in `256x1x1`"))?;
        pass = pass.block([0, 1, 2].map(|axis| sizes.get(axis).copied().unwrap_or(1)));
    }
    Ok(pass)
}

impl Precondition<Module> for Specialize {
    fn validate(&self, module: &Module) -> Result<(), Diagnostic> {
        self.validate(module)
    }

    fn fixed_params(&self, function: &Function, cx: &Context) -> Vec<(usize, Vec<u8>)> {
        self.fixed_params(function, cx)
    }

    fn warning(&self, module: &Module) -> Option<String> {
        self.warning(module)
    }
}

fn remat_shared(arguments: &PassArguments<'_>) -> Result<Remat, String> {
    configured(Remat::SHARED, arguments)
}

fn remat(arguments: &PassArguments<'_>) -> Result<Remat, String> {
    configured(if arguments.has(&SHARED) { Remat::BOTH } else { Remat::CHEAP }, arguments)
}

fn configured(mut pass: Remat, arguments: &PassArguments<'_>) -> Result<Remat, String> {
    pass = match (arguments.has(&ALL), arguments.get(&ABOVE)?) {
        (true, Some(_)) => return Err("`all` and `above` exclude each other".into()),
        (true, None) => pass.everywhere(),
        (false, above) => above.map_or(pass, |registers| pass.above(registers)),
    };
    pass = arguments.get(&GAP)?.map_or(pass, |gap| pass.gap(gap));
    pass = arguments.get(&PRICE)?.map_or(pass, |price| pass.price(price));
    Ok(if arguments.has(&VOLATILE) { pass.volatile() } else { pass })
}
