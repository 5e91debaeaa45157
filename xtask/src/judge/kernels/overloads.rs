//! Calls every overload that clang's `opencl-c.h` declares for OpenCL C 1.2.

use anyhow::{Result, ensure};

use super::launch::Lab;
use crate::judge::Scope;
use crate::parallel;
use crate::process::Run;
use crate::tools::CLANG;

const EXTENSIONS: &str = "-cl-ext=-all,+cl_khr_fp16,+cl_khr_fp64,+cl_khr_global_int32_base_atomics,\
    +cl_khr_global_int32_extended_atomics,+cl_khr_local_int32_base_atomics,\
    +cl_khr_local_int32_extended_atomics,+cl_khr_int64_base_atomics,+cl_khr_int64_extended_atomics,\
    +cl_khr_3d_image_writes";
const FLAGS: [&str; 3] = ["-cl-std=CL1.2", "-Xclang", EXTENSIONS];
const HALF: &str = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n";
const CALLS_IN_A_MODULE: usize = 500;

/// A statement that calls what `declaration` declares, unless that is no function.
fn call(declaration: &str) -> Option<String> {
    let (result, rest) = declaration.split_once("__attribute__((overloadable))")?;
    let (name, params) = rest.trim().strip_suffix(')')?.rsplit_once('(')?;
    let name = name.rsplit([' ', ')']).find(|word| !word.is_empty())?;
    if result.contains('#') {
        return None;
    }
    let argument = |param: &str| match param.rsplit_once('*') {
        Some((pointee, _)) => format!("({pointee} *)*(global size_t *)p"),
        None if param.contains("sampler_t") => "sampler".to_owned(),
        None if param.contains("image") => param.split_whitespace().take(2).collect(),
        None if param.contains("event_t") => "0".to_owned(),
        None => {
            let ty = param.split_whitespace().find(|&word| word != "const").unwrap_or_default();
            let ty = if ty == "unsigned" {
                param.split_whitespace().take(2).collect::<Vec<_>>().join(" ")
            } else {
                ty.to_owned()
            };
            format!("*(global {ty} *)p")
        }
    };
    let params = params.split(',').filter(|param| !["", "void"].contains(&param.trim()));
    let call = format!("{name}({})", params.map(argument).collect::<Vec<_>>().join(", "));
    Some(match result.trim() {
        "void" | "event_t" => format!("{call};\n"),
        result => format!("*(global volatile {result} *)p = {call};\n"),
    })
}

/// A sampler, and an image of each type and access, which is named after both.
fn image_parameters() -> String {
    let kinds = ["1d", "1d_buffer", "1d_array", "2d", "2d_array", "3d"];
    let images = ["read_only", "write_only"].into_iter().flat_map(|access| {
        kinds.map(|kind| format!(", {access} image{kind}_t {access}image{kind}_t"))
    });
    images.fold("sampler_t sampler".to_owned(), |all, image| all + &image)
}

/// Each overload converts, verifies and links.
pub fn judge(scope: Scope) -> Result<()> {
    let lab = Lab::new()?;
    let mut clang = CLANG.command()?;
    clang.args(["--target=spir64", "-x", "cl", "-E", "-P", "-cl-no-stdinc", "-"]).args(FLAGS);
    let header = String::from_utf8(clang.pipe(b"#include <opencl-c.h>\n")?)?;
    let code: Vec<&str> = header.lines().filter(|line| !line.starts_with('#')).collect();
    let calls: Vec<String> = code.join(" ").split(';').filter_map(call).collect();
    ensure!(calls.len() > 9000, "only {} declarations were understood", calls.len());
    let (calls, images) = (scope.thin(calls, 23), image_parameters());
    let parts: Vec<_> = calls.chunks(CALLS_IN_A_MODULE).enumerate().collect();
    let convert = |&(index, calls): &(usize, &[String])| {
        let source = lab.file(&format!("overloads-{index}.cl"));
        std::fs::write(
            &source,
            format!("{HALF}kernel void k(global void *p, {images}) {{\n{}}}\n", calls.concat()),
        )?;
        lab.library(&lab.compile(&source, &FLAGS)?, &["-O0"]).map(drop)
    };
    parallel::map(&parts, convert).into_iter().collect::<Result<()>>()?;
    println!("{} overloads convert, verify and link", calls.len());
    Ok(())
}
