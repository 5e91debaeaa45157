//! A work-group function does what its generated kernel does.

#![no_main]

passwright_fuzz::transform_target!("workgroup", "workgroup", "isolate-regions,workgroup");
