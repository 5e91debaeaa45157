//! Everything that runs the user's `clang`. Modules go in and out as bitcode.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use object::{Object, ObjectSymbol};

use super::options::{Options, Standard};
use super::scratch::{Header, Outcome, Scratch};
use crate::device::{FEATURES, LANGUAGE_EXTENSIONS, SUB_GROUP_EXTENSIONS};
use crate::settings::is_checking;

/// What messages call a program's source.
pub const SOURCE_NAME: &str = "program.cl";

const VARIABLE: &str = "PASSWRIGHT_CLANG";
/// Earlier ones have typed pointers for `spir64`.
const OLDEST: u32 = 16;

/// Vectors are made later, across work-items.
const SPIR: [&str; 4] = ["--target=spir64", "-O2", "-fno-vectorize", "-fno-slp-vectorize"];
const BITCODE: [&str; 2] = ["-c", "-emit-llvm"];
const NO_PASSES: [&str; 2] = ["-Xclang", "-disable-llvm-passes"];

const LANGUAGE: [&str; 9] = [
    "-xcl",
    "-cl-kernel-arg-info",
    "-D__OPENCL_VERSION__=300",
    // With these, headers take every extension to be there.
    "-U__SPIR__",
    "-U__SPIR64__",
    // Other compilers of OpenCL C only warn of these, so working programs have them.
    "-Wno-error=incompatible-pointer-types",
    "-Wno-error=int-conversion",
    "-Wno-error=implicit-int",
    "-fno-color-diagnostics",
];

/// A check shows source lines, and lets integers and addresses wrap as hardware does.
const CHECKED: [&str; 3] =
    ["-gline-tables-only", "-fdebug-compilation-dir=.", "-fno-strict-overflow"];

const NATIVE: &str = if cfg!(target_arch = "x86_64") { "-march=native" } else { "-mcpu=native" };

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passes {
    None,
    Optimise,
}

pub struct Clang(PathBuf);

impl Clang {
    pub fn find() -> Outcome<Self> {
        if let Some(named) = std::env::var_os(VARIABLE).filter(|name| !name.is_empty()) {
            let missing = format!("error: {VARIABLE} is {named:?}, which is no program\n");
            return which::which(named).map(Self).or(Err(missing));
        }
        which::which("clang-22").or_else(|_| which::which("clang")).map(Self).map_err(|_| {
            format!(
                "error: OpenCL C is compiled with clang, and neither `clang-22` nor `clang` is on \
                 PATH\nhelp: install clang 22, or set {VARIABLE} to its path\n"
            )
        })
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The source with its includes and macros expanded.
    pub fn preprocess(&self, source: &[u8], options: &Options) -> Outcome {
        self.run(&Scratch::new()?, &named(source), language(options), &["-E"])
    }

    /// The module of a whole program.
    pub fn build(&self, source: &[u8], options: &Options, passes: Passes) -> Outcome {
        // C gives a plain `inline` function no body of its own, and no other file will.
        let flags = [&["-fgnu89-inline"][..], &BITCODE, passes.flags()].concat();
        self.run(&Scratch::new()?, &named(source), language(options), &flags)
    }

    /// The module of one part of a program. It is optimised when it is linked.
    pub fn compile(&self, source: &[u8], options: &Options, headers: &[Header<'_>]) -> Outcome {
        let scratch = Scratch::new()?;
        let mut arguments = vec![OsString::from("-I"), scratch.write_headers(headers)?.into()];
        arguments.extend(language(options));
        self.run(&scratch, &named(source), arguments, &[BITCODE, NO_PASSES].concat())
    }

    /// Clang 16 links bitcode only into what it compiles from source, so that is an empty file.
    pub fn link(&self, modules: &[&[u8]]) -> Outcome {
        let (scratch, mut arguments) = (Scratch::new()?, words(&SPIR));
        for (index, module) in modules.iter().enumerate() {
            let path = scratch.write(format!("{index}.bc"), module)?;
            arguments.extend(words(&["-Xclang", "-mlink-bitcode-file", "-Xclang"]));
            arguments.push(path.into());
        }
        self.run(&scratch, b"", arguments, &[&["-xc"][..], &BITCODE, &NO_PASSES].concat())
    }

    pub fn optimise(&self, ir: &[u8]) -> Outcome {
        self.run(&Scratch::new()?, ir, words(&SPIR), &[&["-xir"][..], &BITCODE].concat())
    }

    /// A shared library for this CPU, from work-group functions.
    pub fn native(&self, ir: &[u8]) -> Outcome {
        let scratch = Scratch::new()?;
        // Among lanes the SLP vectoriser finds nothing, and can take seconds to do so.
        let flags = ["-xir", "-O3", "-fno-slp-vectorize", NATIVE, "-w", "-fPIC", "-c"];
        let object = self.run(&scratch, ir, Vec::new(), &flags)?.bytes;
        // Starting clang again takes as long as compiling a small kernel. Only libraries need it.
        let linker = which::which("ld").ok().filter(|_| !needs_libraries(&object));
        let mut command = Command::new(linker.as_ref().unwrap_or(&self.0));
        command.args(["-shared", "-z", "noexecstack"]).arg(scratch.write("kernel.o", &object)?);
        command.args(if linker.is_some() { &[][..] } else { &["-nostartfiles", "-lm"] });
        scratch.run(command, b"")
    }

    fn run(&self, scratch: &Scratch, input: &[u8], own: Vec<OsString>, flags: &[&str]) -> Outcome {
        let mut command = Command::new(&self.0);
        command.args(own).args(flags).arg("-").env_remove("CCC_OVERRIDE_OPTIONS");
        scratch.run(command, input)
    }
}

/// Whether an object file calls more than the functions that every process has.
fn needs_libraries(object: &[u8]) -> bool {
    const ALWAYS_THERE: [&str; 6] = ["", "free", "malloc", "memcpy", "memmove", "memset"];
    let Ok(file) = object::File::parse(object) else { return true };
    let mut undefined = file.symbols().filter(ObjectSymbol::is_undefined);
    !undefined.all(|symbol| symbol.name().is_ok_and(|name| ALWAYS_THERE.contains(&name)))
}

impl Passes {
    fn flags(self) -> &'static [&'static str] {
        if self == Self::None { &NO_PASSES } else { &[] }
    }
}

fn words(words: &[&str]) -> Vec<OsString> {
    words.iter().map(OsString::from).collect()
}

/// `source` under its name, after a test of clang's version. A byte order mark is allowed only at the very start.
fn named(source: &[u8]) -> Vec<u8> {
    let source = source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source);
    let start = format!(
        "#if __clang_major__ < {OLDEST}\n\
         #error \"this clang is too old: install clang {OLDEST} or later, or set {VARIABLE} to its path\"\n\
         #endif\n\
         #line 1 \"{SOURCE_NAME}\"\n"
    );
    [start.as_bytes(), source].concat()
}

/// The arguments that say what language a source is in, for our device.
pub fn language(options: &Options) -> Vec<OsString> {
    let mut extensions = [&LANGUAGE_EXTENSIONS[..], &SUB_GROUP_EXTENSIONS, &FEATURES].concat();
    let mut arguments = words(&[&SPIR[..], &LANGUAGE].concat());
    match options.standard {
        // Clang has the functions of sub-groups in every version, and their macros only from 2.0.
        Standard::One => {
            arguments.extend(SUB_GROUP_EXTENSIONS.map(|name| format!("-D{name}=1").into()));
        }
        Standard::Two => extensions.push("__opencl_c_generic_address_space"),
        Standard::Three => {}
    }
    arguments.extend(words(&["-Xclang", &format!("-cl-ext=-all,+{}", extensions.join(",+"))]));
    if !is_checking() {
        arguments.extend(words(&options.relaxations));
    } else if options.relaxations.contains(&"-cl-fast-relaxed-math") {
        // The relaxations would make each infinity poison, and hardware computes with those.
        arguments.push("-D__FAST_RELAXED_MATH__=1".into());
    }
    arguments.extend(words(if is_checking() { &CHECKED } else { &[] }));
    arguments.extend(options.arguments.iter().cloned());
    arguments
}
