//! `const-prop` keeps the meaning of every generated kernel.

#![no_main]

passwright_fuzz::transform_target!("const-prop", "const-prop", "const-prop,const-prop");
