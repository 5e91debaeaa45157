//! `specialize` keeps the meaning of every generated kernel, on the launches that it is for.

#![no_main]

passwright_fuzz::transform_target!(
    "specialize<ntid=4;param.2=2;param.3=0>",
    "specialize<ntid=3x2;param.2=-1;param.4=1.5;param.7=0x8001>",
    "specialize<ntid=2x1x2;param.3=1024;param.5=0x100000003;param.6=0x0102030405060708f1f2f3f4f5f6f7f8>",
    "specialize<param.2=3>",
    "specialize"
);
