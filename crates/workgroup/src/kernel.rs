//! Finds the kernels of a module, and what they state about their launch.

use passwright_core::AddressSpace;
use passwright_ir::{AttachmentKind, Context, Global, Metadata, Module};

/// OpenCL's `local` and CUDA's `__shared__` memory.
pub const LOCAL: AddressSpace = AddressSpace(3);

/// What a module of kernels was compiled from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    /// OpenCL C, for `spir64`.
    OpenCl,
    /// CUDA, for `nvptx64`.
    Cuda,
}

impl Language {
    /// The language that the module's triple stands for.
    pub fn of(cx: &Context) -> Option<Self> {
        match cx.triple().split('-').next()? {
            "spir64" | "spirv64" => Some(Self::OpenCl),
            "nvptx64" => Some(Self::Cuda),
            _ => None,
        }
    }
}

/// The kernels that `module` defines, in order.
pub fn kernels(module: &Module) -> Vec<Global> {
    let cx = module.context();
    let annotated: hashbrown::HashSet<Global> = annotated_kernels(module).collect();
    let is_kernel = |&global: &Global| {
        let convention = cx.global(global).as_function().and_then(|f| f.convention.keyword());
        matches!(convention, Some("spir_kernel" | "ptx_kernel")) || annotated.contains(&global)
    };
    module.functions().iter().map(|function| function.global()).filter(is_kernel).collect()
}

/// Before LLVM 20, a CUDA kernel was a plain function with an entry in `!nvvm.annotations`.
fn annotated_kernels(module: &Module) -> impl Iterator<Item = Global> {
    let cx = module.context();
    let lists =
        module.named_metadata.iter().filter(|(name, _)| cx.text(*name) == b"nvvm.annotations");
    lists.flat_map(|(_, nodes)| nodes).filter_map(|&node| {
        let node = cx.node_data(node);
        let Metadata::Constant(subject) = node.operand(0)? else { return None };
        let is_kernel = node.values().any(|value| value == Metadata::String(cx.symbol("kernel")));
        cx.as_global(subject).filter(|_| is_kernel)
    })
}

/// `kernel`, and the functions and variables that it uses at any depth.
pub fn reached_by(module: &Module, kernel: Global) -> Vec<Global> {
    crate::convert::closure(module, std::iter::once(kernel))
}

/// The numbers in the metadata `!name` of `kernel`, such as `reqd_work_group_size`.
pub fn stated_numbers(cx: &Context, kernel: Global, name: &str) -> Option<Vec<u64>> {
    let node = cx.attachment(cx.global(kernel).attachments, AttachmentKind(cx.symbol(name)))?;
    cx.node_data(node).values().map(|value| cx.metadata_integer(value)?.try_into().ok()).collect()
}

/// The number of work-items in a warp or sub-group of `kernel`, from 1 to 64.
pub fn warp_size(cx: &Context, kernel: Global) -> u32 {
    match stated_numbers(cx, kernel, "intel_reqd_sub_group_size").as_deref() {
        Some(&[size @ 1..=64]) => size as u32,
        _ => 32,
    }
}
