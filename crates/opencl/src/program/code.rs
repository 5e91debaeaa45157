//! The code of one kernel: native for each local size, and ready for the interpreter.

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, OnceLock};

use passwright_core::Remarks;
use passwright_ir::{Context, Function, Global, Linkage, Module};
use passwright_workgroup::{LocalSize, Workgroup, define_builtins, kernels, reached_by};
use sha2::{Digest, Sha256};

use super::alignment;
use super::binary::Binary;
use super::build::{encode, refusal_log};
use super::cache::{Cache, Key};
use super::clang::Clang;
use super::scratch::{Outcome, Scratch};
use super::signature::Signature;
use crate::ffi::WorkgroupFunction;
use crate::host::HOST;
use crate::sync::lock;

/// A kernel gets code for this many local sizes. Further ones share the code for any size.
const MOST_SIZES: usize = 8;
/// For the interpreter, callees up to this many instructions are inlined, since calls are slow.
const LARGEST_INLINED: usize = 2000;

/// What the kernels of a program share.
struct Executable {
    module: Module,
    binary: Arc<Binary>,
    hash: [u8; 32],
}

pub struct KernelCode {
    pub signature: Signature,
    pub global: Global,
    executable: Arc<Executable>,
    variants: Mutex<Vec<Arc<Variant>>>,
    interpreted: OnceLock<Outcome<Module>>,
}

/// Native code for one local size, or for any.
pub struct Variant {
    size: Option<LocalSize>,
    pub function: WorkgroupFunction,
    /// A hash of the last launch if that was short, and else zero.
    pub short_launch: AtomicU64,
}

impl KernelCode {
    pub(super) fn all_of(module: Module, binary: &Arc<Binary>) -> Vec<Arc<Self>> {
        let (binary, hash) = (Arc::clone(binary), Sha256::digest(&binary.ir).into());
        let executable = Arc::new(Executable { module, binary, hash });
        let code = |global| Self {
            signature: Signature::of(&executable.module, global),
            global,
            executable: Arc::clone(&executable),
            variants: Mutex::default(),
            interpreted: OnceLock::new(),
        };
        kernels(&executable.module).into_iter().map(code).map(Arc::new).collect()
    }

    pub fn source(&self) -> &[u8] {
        &self.executable.binary.source
    }

    /// Code for groups of `size`, or of any size. The first call compiles it.
    pub fn native(&self, size: Option<LocalSize>) -> Outcome<Arc<Variant>> {
        let mut variants = lock(&self.variants);
        let find = |size| variants.iter().find(|variant| variant.size == size).cloned();
        let size = size.filter(|_| variants.len() < MOST_SIZES || find(size).is_some());
        if let Some(variant) = find(size) {
            return Ok(variant);
        }
        let function = self.load(size)?;
        let variant = Arc::new(Variant { size, function, short_launch: AtomicU64::new(0) });
        variants.push(Arc::clone(&variant));
        Ok(variant)
    }

    fn load(&self, size: Option<LocalSize>) -> Outcome<WorkgroupFunction> {
        let (clang, cache) = (Clang::find()?, Cache::open());
        let symbol = format!("{}_workgroups", self.signature.name);
        let facts = format!("{symbol} {size:?} {}", HOST.cpu_identity);
        let key = Key::new("native", &clang, &[&self.executable.hash, facts.as_bytes()]);
        let (path, library) = match cache.as_ref().and_then(|cache| cache.find(&key)) {
            Some(entry) => (Some(entry.path), entry.bytes),
            None => {
                let library = clang.native(&encode(self.convert(size)?)?)?.bytes;
                (cache.and_then(|cache| cache.store(&key, &library)), library)
            }
        };
        // The cache may be missing, or on a file system from which nothing may run.
        if let Some(function) = path.and_then(|path| WorkgroupFunction::load(&path, &symbol).ok()) {
            return Ok(function);
        }
        let scratch = Scratch::new()?;
        WorkgroupFunction::load(&scratch.write("kernel.so", &library)?, &symbol)
            .map_err(|why| format!("error: {why}\n"))
    }

    fn convert(&self, size: Option<LocalSize>) -> Outcome<Module> {
        let mut module = self.executable.module.clone();
        // Otherwise a symbol of the application with the same name would take a variable's place.
        let cx = module.context_mut();
        for global in cx.globals().collect::<Vec<_>>() {
            if cx.global(global).as_variable().is_some_and(|it| it.initializer.is_some()) {
                cx.edit_global(global, |data| data.linkage = Linkage::Internal);
            }
        }
        alignment::relax(&mut module);
        let pass = Workgroup::default().kernel(&self.signature.name);
        let pass = if let Some(size) = size { pass.local_size(size) } else { pass };
        pass.run(&mut module).map_err(|fault| refusal_log(&fault))?;
        Ok(module)
    }

    /// The module with the builtins defined. Its passes move no access, and keep what is undefined.
    pub fn interpreted(&self) -> Outcome<&Module> {
        let prepare = || {
            let mut module = self.executable.module.clone();
            let is_small =
                |callee: &Function, _: &Context| callee.all_insts().count() <= LARGEST_INLINED;
            let promote = |function: &mut Function, cx: &Context| {
                passwright_scalar::promote_allocas(function, cx, &mut Remarks::default());
            };
            self.edit_functions(&mut module, promote);
            passwright_scalar::inline_callees(&mut module, &[self.global], is_small)?;
            self.edit_functions(&mut module, promote);
            define_builtins(&mut module, &[self.global]).map(|()| module)
        };
        let module = self.interpreted.get_or_init(|| prepare().map_err(|it| refusal_log(&it)));
        module.as_ref().map_err(String::clone)
    }

    fn edit_functions(&self, module: &mut Module, edit: impl Fn(&mut Function, &Context)) {
        for global in reached_by(module, self.global) {
            if let Some((function, cx)) = module.function_mut(global) {
                edit(function, cx);
            }
        }
    }
}
