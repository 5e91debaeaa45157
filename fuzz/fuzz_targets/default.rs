//! `default<O1>` refines every generated module.

#![no_main]

passwright_fuzz::transform_target!("default");
