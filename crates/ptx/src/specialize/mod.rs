//! Fixes arguments and the block size of a kernel, and propagates them.
//!
//! ```text
//! .entry k(.param .u32 n)            .entry k(.param .u32 n) .reqntid 256, 1, 1
//! ld.param.u32 %r1, [n];             ld.param.u32 %r9, [n];
//! mov.u32 %r2, %ntid.x;        =>    setp.ne.b32 %p9, %r9, 1024;
//! div.u32 %r3, %r1, %r2;             @%p9 trap;
//!                                    mov.u32 %r3, 4;
//! ```
//!
//! No other launch can run the result: the driver refuses another block size, and the kernel traps
//! on other arguments.

mod guard;

use passwright_core::{Changed, Diagnostic, Float, Pass, Remarks, names};

use crate::const_prop::{Assumptions, propagate};
use crate::function::{Directive, Tuning};
use crate::isa::{Kind, Type};
use crate::variable::Variable;
use crate::{Context, Function, Module};

/// The most threads in a block, in all and along each axis, on every GPU that CUDA supports.
const MAX_THREADS: u64 = 1024;
const MAX_SIZES: [u32; 3] = [1024, 1024, 64];

/// The pass `specialize`. Call [`validate`](Self::validate) first: on a kernel that doesn't fit
/// the values, the pass only leaves a remark.
#[derive(Clone, Debug, Default)]
pub struct Specialize {
    kernel: Option<String>,
    params: Vec<(usize, String)>,
    block: Option<[u32; 3]>,
}

impl Specialize {
    /// Changes only the kernels that [`names::find`] gives for this symbol or demangled name. The
    /// default is every kernel.
    #[must_use]
    pub fn kernel(self, name: &str) -> Self {
        Self { kernel: Some(name.into()), ..self }
    }

    /// Fixes a parameter, counted from 0, at an integer or a float such as `-3`, `0xff`, `1.5`
    /// or `0f3F800000`.
    #[must_use]
    pub fn param(mut self, index: usize, value: &str) -> Self {
        self.params.retain(|fixed| fixed.0 != index);
        self.params.push((index, value.into()));
        self
    }

    /// Fixes the number of threads of a block along x, y and z.
    #[must_use]
    pub fn block(self, sizes: [u32; 3]) -> Self {
        Self { block: Some(sizes), ..self }
    }

    /// Says which kernels are fixed, if that is several of those of `module`.
    pub fn warning(&self, module: &Module) -> Option<String> {
        let names: Vec<_> = self.chosen(module).map(Function::name).collect();
        let fixes_any = !self.params.is_empty() || self.block.is_some();
        (fixes_any && names.len() > 1).then(|| {
            let (count, names) = (names.len(), names.join("`, `"));
            format!("`specialize` fixed {count} kernels: `{names}`; choose one with `kernel=`")
        })
    }

    /// Whether the kernel exists, and the values fit it.
    pub fn validate(&self, module: &Module) -> Result<(), Diagnostic> {
        let mut chosen = self.chosen(module).peekable();
        if let (None, Some(name)) = (chosen.peek(), &self.kernel) {
            let kernels = module.functions.iter().filter(|function| function.is_kernel);
            let symbols: Vec<_> = kernels.map(Function::name).collect();
            return Err(names::unknown(&symbols, name, "kernel"));
        }
        chosen.try_for_each(|function| self.assumptions(function).map(drop))
    }

    /// The index and the little-endian bytes of each parameter of `function` that is fixed. Only
    /// launches with those can show whether the result is right.
    pub fn fixed_params(&self, function: &Function, cx: &Context) -> Vec<(usize, Vec<u8>)> {
        let assumptions = self.assumptions(function).ok().filter(|_| self.applies_to(function, cx));
        let fixed = self.params.iter().zip(assumptions.unwrap_or_default().params);
        fixed.map(|(given, fixed)| (given.0, fixed.1)).collect()
    }

    fn chosen<'m>(&self, module: &'m Module) -> impl Iterator<Item = &'m Function> {
        module.functions.iter().filter(|function| self.applies_to(function, &module.context))
    }

    fn applies_to(&self, function: &Function, cx: &Context) -> bool {
        let Some(wanted) = self.kernel.as_deref().filter(|_| function.is_kernel) else {
            return function.is_kernel;
        };
        let kernels = cx.callees.values().filter(|callee| callee.is_kernel);
        let symbols: Vec<_> = kernels.map(|kernel| &kernel.name[..]).collect();
        // Demangling is slow, so all symbols are looked at only for a kernel that fits by itself.
        (symbols.contains(&wanted) || !names::find(&[function.name()], wanted).is_empty())
            && names::find(&symbols, wanted).iter().any(|&it| symbols[it] == function.name())
    }

    fn assumptions(&self, function: &Function) -> Result<Assumptions, Diagnostic> {
        let error = |message: String| Diagnostic::new(function.position, message);
        let mut assumptions =
            Assumptions { params: Vec::new(), block: function.sizes(Tuning::ReqNTid) };
        for (index, value) in &self.params {
            let missing = || {
                error(format!(
                    "there is no `param.{index}`: the kernel has {} parameters, counted from 0",
                    function.params.len()
                ))
            };
            let local = *function.params.get(*index).ok_or_else(missing)?;
            let variable = &function.locals[local];
            let misfit = || {
                Diagnostic::new(
                    variable.position,
                    format!("`param.{index}={value}` is no value of this parameter's type"),
                )
            };
            assumptions.params.push((local, bytes_of(value, variable).ok_or_else(misfit)?));
        }
        let Some(sizes @ [x, y, z]) = self.block else { return Ok(assumptions) };
        let bound =
            function.launch_bound().map_or(MAX_THREADS, |bound| MAX_THREADS.min(bound.into()));
        if sizes.iter().zip(MAX_SIZES).any(|(size, most)| !(1..=most).contains(size)) {
            return Err(error(format!("`ntid={x}x{y}x{z}` is not between 1x1x1 and 1024x1024x64")));
        }
        if assumptions.block.replace(sizes).is_some_and(|required| required != sizes) {
            return Err(error(format!("`ntid={x}x{y}x{z}` contradicts this kernel's `.reqntid`")));
        }
        if u64::from(x * y * z) > bound {
            return Err(error(format!(
                "`ntid={x}x{y}x{z}` is over this kernel's limit of {bound} threads"
            )));
        }
        Ok(assumptions)
    }
}

/// The bytes of the number `text` as the argument for `param`.
fn bytes_of(text: &str, param: &Variable) -> Option<Vec<u8>> {
    let size = param.bytes().filter(|size| (1..=16).contains(size))? as u32;
    let (is_negative, digits) =
        text.strip_prefix('-').map_or((false, text), |digits| (true, digits));
    let hex = |prefix: &str| {
        u128::from_str_radix(digits.to_ascii_lowercase().strip_prefix(prefix)?, 16).ok()
    };
    let integer = hex("0x").or(digits.parse().ok()).filter(|_| param.ty.kind() != Kind::Float);
    let bits = if let Some(magnitude) = integer {
        let most = u128::MAX >> (128 - 8 * size);
        let fits = magnitude <= if is_negative { most / 2 + 1 } else { most };
        fits.then(|| if is_negative { magnitude.wrapping_neg() } else { magnitude })?
    } else {
        // LLVM declares a float parameter as `.b32` or `.b64`.
        let ty = match (param.ty, size) {
            (Type::B32 | Type::B8, 4) => Type::F32,
            (Type::B64 | Type::B8, 8) => Type::F64,
            (ty, _) => ty,
        };
        match ty {
            _ if ty.bytes() != size => return None,
            Type::F32
                if text.len() == 10
                    && !is_negative
                    && let Some(bits) = hex("0f") =>
            {
                bits
            }
            Type::F64
                if text.len() == 18
                    && !is_negative
                    && let Some(bits) = hex("0d") =>
            {
                bits
            }
            Type::F32 => text.parse::<f32>().ok()?.to_bits().into(),
            _ => Float::from_f64(crate::arith::float_format(ty)?, text.parse().ok()?).to_bits(),
        }
    };
    Some(bits.to_le_bytes()[..size as usize].to_vec())
}

impl Pass<Function, Context> for Specialize {
    fn run(&self, function: &mut Function, cx: &Context, remarks: &mut Remarks) -> Changed {
        if !self.applies_to(function, cx) {
            return Changed::No;
        }
        let assumptions = match self.assumptions(function) {
            Ok(assumptions) => assumptions,
            Err(error) => {
                remarks.missed(error.position, error.message);
                return Changed::No;
            }
        };
        let mut changed = Changed::No;
        if let Some(sizes) = self.block.filter(|_| function.tuning(Tuning::ReqNTid).is_none()) {
            function.remove_tuning(Tuning::MaxNTid);
            function.directives.insert(0, Directive::Tuning(Tuning::ReqNTid, sizes.into()));
            changed = Changed::Yes;
        }
        let propagated = propagate(function, cx, &assumptions, remarks);
        let guarded = guard::insert(function, cx, &assumptions, &propagated.folded);
        if guarded == Changed::Yes {
            remarks.applied(function.position, "the kernel now traps on other arguments");
        }
        changed | propagated.changed | guarded
    }
}

impl Function {
    /// The three sizes of `.reqntid` or `.maxntid`.
    pub(crate) fn sizes(&self, tuning: Tuning) -> Option<[u32; 3]> {
        self.tuning(tuning).map(|sizes| [0, 1, 2].map(|axis| sizes.get(axis).copied().unwrap_or(1)))
    }

    /// The most threads in a block, if `.reqntid` or `.maxntid` says so.
    pub(crate) fn launch_bound(&self) -> Option<u32> {
        let sizes = self.sizes(Tuning::ReqNTid).or(self.sizes(Tuning::MaxNTid))?;
        Some(sizes.into_iter().fold(1, u32::saturating_mul))
    }

    pub(crate) fn remove_tuning(&mut self, tuning: Tuning) {
        self.directives.retain(
            |directive| !matches!(directive, Directive::Tuning(other, _) if *other == tuning),
        );
    }
}
