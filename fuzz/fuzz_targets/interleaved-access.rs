//! `interleaved-access` refines every generated module, on each target.

#![no_main]

passwright_fuzz::transform_target!("interleaved-access");
