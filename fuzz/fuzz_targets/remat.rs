//! `remat` keeps the meaning of every generated kernel.

#![no_main]

passwright_fuzz::transform_target!(
    "remat<all;gap=0>",
    "remat<all;shared;gap=0>",
    "remat",
    "remat<shared;above=12;price=0>",
    "const-prop,remat<all;shared>"
);
