//! Compiles, links and loads binaries.

use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use passwright_core::Diagnostic;
use passwright_ir::{Function, Linkage, Module, Op};
use passwright_workgroup::{Workgroup, kernels, reached_by};

use super::alignment::is_shared_pointer;
use super::binary::{Binary, BinaryKind, push_section, take_section};
use super::cache::{Cache, Key};
use super::clang::{self, Clang, Passes};
use super::code::KernelCode;
use super::options::Options;
use super::scratch::{Header, Outcome, Output};
use crate::settings::is_checking;

/// Why a build failed, with its log.
#[derive(Debug)]
pub enum Failure {
    Options(String),
    Code(String),
}

impl From<String> for Failure {
    fn from(log: String) -> Self {
        Self::Code(log)
    }
}

pub struct Built {
    pub binary: Arc<Binary>,
    /// Only an executable has these.
    pub kernels: Option<Vec<Arc<KernelCode>>>,
    pub log: String,
}

impl Built {
    fn executable(binary: Arc<Binary>, module: Module, log: String) -> Self {
        Self { kernels: Some(KernelCode::all_of(module, &binary)), binary, log }
    }
}

pub fn executable(source: &[u8], options: &Options) -> Result<Built, Failure> {
    let clang = Clang::find()?;
    let (cache, key) = (Cache::open(), key(&clang, source, options)?);
    let cached = cache.as_ref().and_then(|cache| cache.find(&key)).and_then(|entry| {
        let mut rest = &entry.bytes[..];
        let log = String::from_utf8_lossy(take_section(&mut rest)?).into_owned();
        Some(Output { bytes: rest.into(), log })
    });
    let (module, output) = match cached {
        Some(output) => (read(&output.bytes)?, output),
        None => {
            let (module, output) = compile_whole(&clang, source, options)?;
            let mut entry = Vec::new();
            push_section(&mut entry, output.log.as_bytes());
            entry.extend(&output.bytes);
            cache.inspect(|cache| _ = cache.store(&key, &entry));
            (module, output)
        }
    };
    let binary = binary(BinaryKind::Executable, output.bytes, source);
    Ok(Built::executable(binary, module, output.log))
}

fn compile_whole(clang: &Clang, source: &[u8], options: &Options) -> Outcome<(Module, Output)> {
    // A check must see every access that the source makes.
    let optimises = !options.disables_optimiser && !is_checking();
    let mut output =
        clang.build(source, options, if optimises { Passes::Optimise } else { Passes::None })?;
    let mut module = read(&output.bytes)?;
    if optimises && may_count_on_lockstep(&module) {
        output = clang.build(source, options, Passes::None)?;
        module = read(&output.bytes)?;
    }
    validate(&module).map_err(|refusal| output.log.clone() + &refusal)?;
    Ok((module, output))
}

fn key(clang: &Clang, source: &[u8], options: &Options) -> Outcome<Key> {
    let arguments = clang::language(options);
    let mut parts: Vec<&[u8]> = arguments.iter().map(|argument| argument.as_bytes()).collect();
    parts.push(source);
    let is_closed = !parts.iter().any(|text| may_read_surroundings(text));
    let expanded = if is_closed { Vec::new() } else { clang.preprocess(source, options)?.bytes };
    let optimiser = [u8::from(options.disables_optimiser)];
    parts.extend([&expanded[..], &optimiser]);
    Ok(Key::new("module", clang, &parts))
}

/// Whether `text` might name another file or the time, so that only preprocessing can tell what it
/// means. A line that is joined to the next in mid-word, or by a trigraph, may spell anything.
fn may_read_surroundings(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text);
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let mut joins = text.match_indices('\\').map(|(at, _)| (&text[..at], &text[at + 1..]));
    ["include", "import", "embed", "__DATE", "__TIME", "??/"].iter().any(|word| text.contains(word))
        || joins.any(|(before, after)| {
            before.ends_with(is_word) && after.starts_with(char::is_whitespace)
        })
}

pub fn object(source: &[u8], options: &Options, headers: &[Header<'_>]) -> Result<Built, Failure> {
    let Output { bytes, log } = Clang::find()?.compile(source, options, headers)?;
    let mut module = read(&bytes)?;
    // The body of a plain `inline` function must outlast the optimiser, in case no part defines it.
    let cx = module.context_mut();
    for global in cx.globals().collect::<Vec<_>>() {
        if cx.global(global).linkage == Linkage::AvailableExternally {
            cx.edit_global(global, |data| data.linkage = Linkage::LinkOnceOdr);
        }
    }
    let binary = binary(BinaryKind::Object, encode(module)?, source);
    Ok(Built { binary, kernels: None, log })
}

pub fn link(inputs: &[Arc<Binary>], kind: BinaryKind) -> Result<Built, Failure> {
    let clang = Clang::find()?;
    let modules: Vec<&[u8]> = inputs.iter().map(|input| &input.ir[..]).collect();
    let Output { mut bytes, log } = clang.link(&modules)?;
    // All sources have one name, so a line can be shown only if there is one source.
    let source = if let [only] = inputs { &only.source[..] } else { &[] };
    if kind != BinaryKind::Executable {
        return Ok(Built { binary: binary(kind, bytes, source), kernels: None, log });
    }
    let mut module = read(&bytes)?;
    if !is_checking() && !may_count_on_lockstep(&module) {
        bytes = clang.optimise(&bytes)?.bytes;
        module = read(&bytes)?;
    }
    validate(&module)?;
    Ok(Built::executable(binary(kind, bytes, source), module, log))
}

/// Builds a program that the application has made from a `binary`.
pub fn load(binary: &Arc<Binary>) -> Result<Built, Failure> {
    if binary.kind != BinaryKind::Executable {
        return link(std::slice::from_ref(binary), BinaryKind::Executable);
    }
    // A launch will need it, and has no log in which to say so.
    Clang::find()?;
    Ok(Built::executable(Arc::clone(binary), read(&binary.ir)?, String::new()))
}

fn binary(kind: BinaryKind, ir: Vec<u8>, source: &[u8]) -> Arc<Binary> {
    Arc::new(Binary { kind, ir, source: if is_checking() { source.into() } else { Vec::new() } })
}

fn read(ir: &[u8]) -> Outcome<Module> {
    let verified = |module| passwright_ir::verify(&module).map(|()| module);
    passwright_bitcode::read(ir)
        .and_then(verified)
        .map_err(|fault| format!("error: clang's output can't be read: {}\n", fault.message))
}

/// `module` as bitcode for the clang that it came from.
pub fn encode(mut module: Module) -> Outcome<Vec<u8>> {
    let bitcode = module.fit_to_version().and_then(|_| passwright_bitcode::write(&module));
    bitcode.map_err(|fault| refusal_log(&fault))
}

/// Whether the module has volatile accesses that other work-items can see. Such code may count on
/// its sub-group to run in step, and clang's optimiser would reorder it.
fn may_count_on_lockstep(module: &Module) -> bool {
    let cx = module.context();
    let is_shared_volatile = |function: &Function, inst| {
        let pointer = match function.op(inst) {
            Op::Load(access) if access.volatile => function.operand(inst, 0),
            Op::Store(access) if access.volatile => function.operand(inst, 1),
            _ => return false,
        };
        is_shared_pointer(cx, function.value_type(cx, pointer))
    };
    module.functions().iter().any(|it| it.all_insts().any(|inst| is_shared_volatile(it, inst)))
}

/// Fails unless every kernel can run.
fn validate(module: &Module) -> Outcome<()> {
    let (cx, kernels) = (module.context(), kernels(module));
    for global in kernels.iter().flat_map(|&kernel| reached_by(module, kernel)) {
        let data = cx.global(global);
        let why = match data.as_variable() {
            Some(variable) if variable.initializer.is_none() => "is declared, and never defined",
            // Each kernel and local size has code of its own, and would have its own copy.
            Some(variable) if data.address_space.0 == 1 && !variable.is_constant => {
                "is in global memory, and this device has only `constant` ones at program scope"
            }
            _ => continue,
        };
        return Err(format!("error: the variable `{}` {why}\n", cx.display_global(global)));
    }
    if kernels.is_empty() {
        return Ok(());
    }
    Workgroup::default().run(&mut module.clone()).map(drop).map_err(|fault| refusal_log(&fault))
}

pub fn refusal_log(fault: &Diagnostic) -> String {
    let faults = std::iter::once(fault).chain(&fault.others);
    faults.map(|fault| format!("error: {fault}\n")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_that_may_name_a_file_is_preprocessed() {
        for text in ["#include \"a.h\"", "# inc\\\nlude <a>", "#inc??/\nlude <a>", "-DT=__TIME__"] {
            assert!(may_read_surroundings(text.as_bytes()), "{text}");
        }
        assert!(!may_read_surroundings(
            b"#define A b \\\n c\nkernel void k() { printf(\"a\\n\"); }"
        ));
    }
}
