//! The options of the PTX passes.

use std::sync::Arc;

use passwright_ptx::{ConstProp, Remat, Specialize};

use super::{AnyPass, Arguments, PassOption};

const fn option(name: &'static str, value: &'static str, summary: &'static str) -> PassOption {
    PassOption { name, value, summary }
}

const KERNEL: PassOption =
    option("kernel", "K", "The kernel, by its name or its demangled name [default: every kernel]");
const PARAM: PassOption = option("param.N", "VALUE", "Fix parameter N, counted from 0");
const NTID: PassOption = option("ntid", "XxYxZ", "Fix the block size");
const ALL: PassOption =
    option("all", "", "Wherever it is legal [default: only to lower the peak of live registers]");
const ABOVE: PassOption = option("above", "N", "Across every point with over N live registers");
const GAP: PassOption = option(
    "gap",
    "N",
    "Let uses share a copy if at most N instructions come between [default: 16]",
);
const VOLATILE: PassOption = option("volatile", "", "Mark the shared loads that stay volatile too");
const SHARED: PassOption =
    option("shared", "", "Repeat shared loads too, together with their addresses");
const PRICE: PassOption = option(
    "price",
    "PERCENT",
    "What an instruction must save, in hundredths of a register [default: 30]",
);

pub(super) const SPECIALIZE: &[PassOption] = &[KERNEL, PARAM, NTID];
pub(super) const REMAT_SHARED: &[PassOption] = &[ALL, ABOVE, GAP, PRICE, VOLATILE];
pub(super) const REMAT: &[PassOption] = &[ALL, ABOVE, GAP, PRICE, VOLATILE, SHARED];

pub(super) fn const_prop(_: &Arguments<'_>) -> Result<AnyPass, String> {
    Ok(AnyPass::Ptx(Arc::new(ConstProp::default())))
}

pub(super) fn specialize(arguments: &Arguments<'_>) -> Result<AnyPass, String> {
    let mut pass = Specialize::default();
    for &(name, value) in &arguments.0 {
        pass = if let Some(index) = name.strip_prefix("param.") {
            pass.param(
                index.parse().map_err(|_| format!("`{name}`: write a number, as in `param.0`"))?,
                value,
            )
        } else if name == NTID.name {
            let sizes: Result<Vec<u32>, _> = value.split('x').map(str::parse).collect();
            let sizes = sizes.ok().filter(|sizes| sizes.len() <= 3);
            let sizes = sizes.ok_or_else(|| {
                format!("`ntid={value}`: write up to three sizes, as in `256x1x1`")
            })?;
            pass.block([0, 1, 2].map(|axis| sizes.get(axis).copied().unwrap_or(1)))
        } else {
            pass.kernel(value)
        };
    }
    Ok(AnyPass::Specialize(pass))
}

pub(super) fn remat_shared(arguments: &Arguments<'_>) -> Result<AnyPass, String> {
    configured(Remat::SHARED, arguments)
}

pub(super) fn remat(arguments: &Arguments<'_>) -> Result<AnyPass, String> {
    configured(if arguments.has(&SHARED) { Remat::BOTH } else { Remat::CHEAP }, arguments)
}

fn configured(mut pass: Remat, arguments: &Arguments<'_>) -> Result<AnyPass, String> {
    pass = match (arguments.has(&ALL), arguments.get(ABOVE.name)?) {
        (true, Some(_)) => return Err("`all` and `above` exclude each other".into()),
        (true, None) => pass.everywhere(),
        (false, above) => above.map_or(pass, |registers| pass.above(registers)),
    };
    pass = arguments.get(GAP.name)?.map_or(pass, |gap| pass.gap(gap));
    pass = arguments.get(PRICE.name)?.map_or(pass, |price| pass.price(price));
    Ok(AnyPass::Ptx(Arc::new(if arguments.has(&VOLATILE) { pass.volatile() } else { pass })))
}

impl Arguments<'_> {
    fn has(&self, flag: &PassOption) -> bool {
        self.0.iter().any(|&(name, _)| name == flag.name)
    }
}
