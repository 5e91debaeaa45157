//! `mem2reg` refines every generated module.

#![no_main]

passwright_fuzz::transform_target!("mem2reg");
