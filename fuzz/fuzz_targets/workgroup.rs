//! A work-group function does what its generated kernel does.

#![no_main]

passwright_fuzz::transform_target!(
    "workgroup",
    "workgroup",
    "workgroup<lanes=16>",
    "workgroup<lanes=4>",
    "isolate-regions,workgroup"
);
