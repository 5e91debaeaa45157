//! `gen-mux` keeps the meaning and the liveness of every generated block.

#![no_main]

passwright_fuzz::transform_target!(
    "gen-mux<distance=0>",
    "gen-mux<distance=1>",
    "gen-mux",
    "gen-mux<distance=0>,gen-mux<distance=0>"
);
