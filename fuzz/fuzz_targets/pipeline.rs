//! Passes in a row refine every generated module, so each copes with what the others leave.

#![no_main]

passwright_fuzz::transform_target!(
    "mem2reg,sccp,adce,simplifycfg",
    "mem2reg,sccp,osr,adce,simplifycfg",
    "osr<max-ivs=1>,simplifycfg,osr<max-ivs=0>,sccp",
    "simplifycfg,mem2reg,simplifycfg,sccp,simplifycfg,adce",
    "sroa,instsimplify,loop-rotate,licm,gvn,dse,instsimplify",
    "sroa,jump-threading,tailcallelim,loop-rotate,loop-unroll,simplifycfg",
    "function-attrs,gvn,licm,dse,sroa,osr"
);
