//! The tests of the public API. They share one binary, to link once.

mod images;
mod lanes;
mod modules;
mod passes;
mod results;
