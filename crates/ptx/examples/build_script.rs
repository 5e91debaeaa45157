//! A `build.rs` that specialises the kernel in `scale.ptx` for blocks of 256 threads.
//!
//! Put `passwright-ptx` in `[build-dependencies]`. The program gets the result with
//! `include_str!(concat!(env!("OUT_DIR"), "/scale.ptx"))`.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use passwright_core::{Pass, Remarks};
use passwright_ptx::Specialize;

const KERNEL: &str = "scale.ptx";

fn rewrite(text: &[u8]) -> Result<String, Box<dyn Error>> {
    let mut module = passwright_ptx::read(text)?;
    let pass = Specialize::default().kernel("scale").block([256, 1, 1]);
    pass.validate(&module)?;
    let (functions, cx) = module.functions_mut();
    for function in functions {
        pass.run(function, cx, &mut Remarks::default());
    }
    Ok(module.to_string())
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={KERNEL}");
    let folder = env::var_os("OUT_DIR").ok_or("this must run as a build script")?;
    Ok(fs::write(Path::new(&folder).join(KERNEL), rewrite(&fs::read(KERNEL)?)?)?)
}

#[test]
fn the_block_size_becomes_a_constant() {
    let text = rewrite(include_bytes!("scale.ptx")).unwrap();
    assert!(text.contains(".reqntid 256") && !text.contains("%ntid"), "{text}");
}
