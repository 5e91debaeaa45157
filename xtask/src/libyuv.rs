//! Builds libyuv with its own CMake files, for the judge and the benchmark of `passwright cc`.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::interleave::pixels;
use crate::process::Run;
use crate::tools::{CLANG, CLANG_CXX, CMAKE};
use crate::workspace::passwright;

/// Prepares a release build for AVX2 in `folder`, through `passwright cc` if there is a `pipeline`.
/// Gives the command that builds the tool `yuvconvert` and the static library.
pub fn configure(folder: &Path, pipeline: Option<&str>) -> Result<Command> {
    let mut cmake = CMAKE.command()?;
    cmake
        .args(["-S", pixels("source")?.text()?.trim_end(), "-DCMAKE_BUILD_TYPE=Release", "-B"])
        .arg(folder);
    for (language, compiler) in [("C", CLANG), ("CXX", CLANG_CXX)] {
        cmake.arg(format!("-DCMAKE_{language}_COMPILER={}", compiler.path()?.display()));
        cmake.arg(format!("-DCMAKE_{language}_FLAGS=-march=x86-64-v3"));
        if let Some(pipeline) = pipeline {
            let ours = passwright()?.get_program().display().to_string();
            cmake.arg(format!(
                "-DCMAKE_{language}_COMPILER_LAUNCHER={ours};cc;--passes={pipeline};--"
            ));
        }
    }
    cmake.text()?;
    let mut build = CMAKE.command()?;
    build.arg("--build").arg(folder).args(["--target", "yuvconvert", "--clean-first"]);
    Ok(build)
}
