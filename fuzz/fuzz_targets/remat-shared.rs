//! `remat-shared` keeps the meaning of every generated kernel, and adds no race.

#![no_main]

passwright_fuzz::transform_target!(
    "remat-shared<all;gap=0>",
    "remat-shared<all>",
    "remat-shared",
    "remat-shared<above=12;volatile>",
    "const-prop,remat-shared<all;gap=0>"
);
