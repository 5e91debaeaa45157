//! Passes in a row refine every generated module, so each copes with what the others leave.

#![no_main]

passwright_fuzz::transform_target!(
    "mem2reg,sccp,adce,simplifycfg",
    "simplifycfg,mem2reg,simplifycfg,sccp,simplifycfg,adce"
);
