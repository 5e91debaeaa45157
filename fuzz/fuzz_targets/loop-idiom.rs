//! `loop-idiom` refines every generated module.

#![no_main]

passwright_fuzz::transform_target!("loop-idiom");
