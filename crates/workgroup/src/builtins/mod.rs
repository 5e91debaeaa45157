//! The builtins of OpenCL C and CUDA.
//!
//! ```text
//!                                                 %1 = call i32 @llvm.umax.i32(i32 %x, i32 %a)
//! %y = call i32 @_Z5clampjjj(i32 %x,        =>    %y = call i32 @llvm.umin.i32(i32 %1, i32 %b)
//!                            i32 %a, i32 %b)
//! ```
//!
//! Each builtin has one definition, over plain IR, target-independent intrinsics, a few scalar
//! functions of libm and the work-item primitives. It is expanded where it is called, so that it sees
//! constant arguments and keeps the position of the call.

mod checked;
mod collective;
mod cuda;
mod elementary;
mod emit;
mod ids;
mod opencl;
mod printf;
mod refusal;
mod rounding;
mod table;
#[cfg(test)]
mod tests;

use passwright_core::{Diagnostic, Position};
use passwright_ir::{Context, Function, Global, Inst, Module, Op, Value};

pub(crate) use self::checked::Checked;
use self::checked::Purpose;
use self::cuda::Assembly;
use self::emit::{Code, Val};
use self::refusal::Refusal;
pub(crate) use self::refusal::demangle;
use crate::convert::{closure, retype_images};
use crate::{Language, Primitive};

/// The functions of libc that a kernel may call.
const LIBC: &str = "free malloc memcmp memcpy memmove memset printf putchar puts";

/// Those of libm, which may also end in `f`.
const LIBM: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp \
    exp2 expm1 fabs fdim floor fma fmax fmin fmod hypot j0 j1 jn ldexp lgamma_r log log10 log1p log2 \
    pow remainder rint round sin sinh sqrt tan tanh tgamma trunc y0 y1 yn";

/// The prefixes of the intrinsics that only one GPU has.
const GPU_INTRINSICS: [&str; 5] = ["nvvm.", "amdgcn.", "r600.", "spv.", "genx."];

/// Replaces each call of a builtin, in `kernels` and in all that they reach, by its definition, so
/// that the interpreter can run them. Barriers, shuffles and asynchronous copies keep what it needs
/// to check them, so convert another copy of the module.
///
/// What stays declared are the work-item primitives, target-independent intrinsics and scalar C
/// functions. Images and samplers get [their hosts' types](crate::image). A second run changes nothing.
///
/// # Errors
/// If a kernel reaches pipes, device-side enqueue, inline PTX that is not understood, or
/// an unknown function. The module is then half rewritten, and must be dropped.
pub fn define_builtins(module: &mut Module, kernels: &[Global]) -> Result<(), Diagnostic> {
    define_for(Purpose::Interpretation, module, kernels)
}

/// As [`define_builtins`], for kernels that are to be converted.
pub(crate) fn define(module: &mut Module, kernels: &[Global]) -> Result<(), Diagnostic> {
    define_for(Purpose::Conversion, module, kernels)
}

fn define_for(purpose: Purpose, module: &mut Module, kernels: &[Global]) -> Result<(), Diagnostic> {
    cuda::define_variables(module.context_mut());
    retype_images(module);
    for global in closure(module, kernels.iter().copied()) {
        expand_calls(module, global, purpose).map_err(|(refusal, position, what)| {
            let reaches =
                |&kernel: &Global| closure(module, [kernel].into_iter()).contains(&global);
            let kernel = kernels.iter().copied().find(reaches).unwrap_or(global);
            refusal.diagnostic(position, module.context().global_name(kernel), &what)
        })?;
    }
    Ok(())
}

/// What a call that needs a definition calls.
enum Callee {
    Named(String),
    Assembly(Assembly),
}

/// Expands the calls in `function`, if it has a body. An error has the place of the first call that
/// is refused, and what that calls.
fn expand_calls(
    module: &mut Module,
    function: Global,
    purpose: Purpose,
) -> Result<(), (Refusal, Position, String)> {
    let Some((body, cx)) = module.function_mut(function) else { return Ok(()) };
    if purpose == Purpose::Conversion {
        opencl::drop_events(body, cx);
    }
    let body = module.function(function).expect("a call is in a body");
    let mut calls: Vec<_> = body
        .all_insts()
        .filter_map(|inst| {
            Some((inst, callee(module, body, inst, purpose)?, body.inst(inst).position))
        })
        .collect();
    // Samplers are expanded before the reads, which are shorter for a constant one.
    calls.sort_by_key(|(_, it, _)| matches!(it, Callee::Named(name) if name == opencl::SAMPLER));
    let mut first_error = None;
    // From the last to the first, so that no instruction moves to a new block twice.
    for (call, callee, position) in calls.into_iter().rev() {
        let Err(refusal) = expand(module, function, call, &callee, purpose) else { continue };
        let what = match callee {
            Callee::Named(name) => format!("`{}`", demangle(name.as_bytes())),
            Callee::Assembly(assembly) => {
                let words: Vec<&str> = assembly.template.split_whitespace().collect();
                format!("the inline assembly `{}`", words.join(" "))
            }
        };
        first_error = Some((refusal, position, what));
    }
    first_error.map_or(Ok(()), Err)
}

fn callee(module: &Module, body: &Function, inst: Inst, purpose: Purpose) -> Option<Callee> {
    let cx = module.context();
    let call = body.call(cx, inst)?;
    if let Some(asm) = call.inline_asm() {
        return Some(Callee::Assembly(Assembly::of(cx, asm)));
    }
    let global = cx.as_global(call.callee())?;
    let is_declared =
        cx.global(global).as_function().is_some() && module.function(global).is_none();
    let is_checked = purpose == Purpose::Interpretation
        && Checked::from_keyword(cx.global_name(global)).is_some();
    if !is_declared || is_checked || Primitive::of(cx, global).is_some() {
        return None;
    }
    let name = String::from_utf8_lossy(cx.global_name(global)).into_owned();
    let stays = match name.strip_prefix("llvm.") {
        Some(rest) => !GPU_INTRINSICS.iter().any(|prefix| rest.starts_with(prefix)),
        None => is_c_function(&name) && is_c_call(cx, call),
    };
    (!stays).then_some(Callee::Named(name))
}

pub(crate) fn is_c_function(name: &str) -> bool {
    LIBC.split(' ').any(|known| known == name)
        || LIBM.split(' ').any(|known| matches!(name.strip_prefix(known), Some("" | "f")))
}

/// Whether `call` is as C makes it, and not as OpenCL makes one of `printf`.
fn is_c_call(cx: &Context, call: passwright_ir::Call<'_>) -> bool {
    let is_flat = |&ty| cx.address_space(ty).is_none_or(|space| space.0 == 0);
    call.info().convention == Default::default() && call.signature().params().iter().all(is_flat)
}

fn expand(
    module: &mut Module,
    function: Global,
    call: Inst,
    callee: &Callee,
    purpose: Purpose,
) -> Result<(), Refusal> {
    let body = module.function(function).expect("a call is in a body");
    let args: Vec<Value> = match (body.op(call), body.call(module.context(), call)) {
        (Op::Call(_), Some(call)) => call.args().to_vec(),
        _ => return Err(Refusal::Because("a builtin can't be invoked or branch")),
    };
    let is_unused = !body.is_used(call);
    let code = &Code::new(module, function, call, purpose);
    let args: Vec<Val<'_>> = args.into_iter().map(|arg| code.value(arg)).collect();
    let result = match callee {
        // Clang keeps such a call, because it takes all assembly in a kernel to be convergent.
        Callee::Assembly(assembly) if assembly.is_pure() && is_unused => {
            Ok(code.poison(code.result))
        }
        Callee::Assembly(assembly) => assembly.expand(code, &args),
        Callee::Named(name) => cuda::expand(code, name, &args)
            .or_else(|| opencl::expand(code, name, &args))
            .ok_or_else(|| unknown(code, name)),
    };
    code.finish(result?)
}

/// Why the function `name`, which is no builtin, is refused.
fn unknown(code: &Code<'_>, name: &str) -> Refusal {
    // C gives a plain `inline` function no body of its own. Builtins start with an underscore.
    let may_be_inline =
        Language::of(&code.cx()) == Some(Language::OpenCl) && !name.starts_with('_');
    if may_be_inline && !name.contains('.') { Refusal::NoBody } else { Refusal::Unknown }
}
