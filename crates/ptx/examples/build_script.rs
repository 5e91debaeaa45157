//! A `build.rs` that specialises the kernel in `scale.ptx` for blocks of 256 threads.
//!
//! Put `passwright-ptx` in `[build-dependencies]`. The program gets the result with
//! `include_str!(concat!(env!("OUT_DIR"), "/scale.ptx"))`.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use passwright_ptx::Specialize;

const KERNEL: &str = "scale.ptx";

fn rewrite(text: &[u8]) -> Result<String, String> {
    let pass = Specialize::default().kernel("scale").block([256, 1, 1]);
    let module =
        passwright_ptx::read(text).and_then(|module| pass.validate(&module).map(|()| module));
    let mut module = module.map_err(|fault| fault.describe(KERNEL, text))?;
    module.run(&pass);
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

#[test]
fn an_error_has_its_place() {
    let fault = rewrite(b".version 8.0\n.target sm_80\n.entry scale() { mov.u32 %r0, 1; }");
    assert!(fault.as_ref().is_err_and(|text| text.starts_with("scale.ptx:3:26: ")), "{fault:?}");
}
