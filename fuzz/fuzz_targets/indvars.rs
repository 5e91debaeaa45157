//! `indvars` refines every generated module.

#![no_main]

passwright_fuzz::transform_target!("indvars");
