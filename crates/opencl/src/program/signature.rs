//! What a kernel takes and needs, from the metadata that clang gives it.

use opencl_sys::*;
use passwright_core::FloatFormat;
use passwright_ir::{
    AttachmentKind, Attr, Attribute, Context, Global, Metadata, Module, NodeData, Op, Type,
    TypeData,
};
use passwright_workgroup::{reached_by, stated_numbers, warp_size};

use crate::info::Info;
use crate::memory::Memory;
use crate::status::Result;

const IMAGE_TYPES: [(&str, cl_mem_object_type); 6] = [
    ("image1d_t", CL_MEM_OBJECT_IMAGE1D),
    ("image1d_buffer_t", CL_MEM_OBJECT_IMAGE1D_BUFFER),
    ("image1d_array_t", CL_MEM_OBJECT_IMAGE1D_ARRAY),
    ("image2d_t", CL_MEM_OBJECT_IMAGE2D),
    ("image2d_array_t", CL_MEM_OBJECT_IMAGE2D_ARRAY),
    ("image3d_t", CL_MEM_OBJECT_IMAGE3D),
];

// The address spaces of `spir64`.
const GLOBAL: u32 = 1;
const CONSTANT: u32 = 2;
const LOCAL: u32 = 3;

pub struct Signature {
    pub name: String,
    pub parameters: Vec<Parameter>,
    /// As `CL_KERNEL_ATTRIBUTES` gives them.
    pub attributes: String,
    pub required_size: Option<[usize; 3]>,
    pub sub_group_size: usize,
    /// The sizes of its variables.
    pub local_bytes: u64,
    pub private_bytes: u64,
    pub prints: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ParameterKind {
    /// A number, a vector or a struct of this many bytes.
    Value(usize),
    Buffer,
    Local,
    Image(cl_mem_object_type),
    Sampler,
}

pub struct Parameter {
    pub kind: ParameterKind,
    name: String,
    type_name: String,
    space: cl_kernel_arg_address_qualifier,
    access: cl_kernel_arg_access_qualifier,
    qualifiers: cl_bitfield,
}

impl Signature {
    pub fn of(module: &Module, kernel: Global) -> Self {
        let (cx, reached) = (module.context(), reached_by(module, kernel));
        let size = |ty| cx.alloc_size(ty).unwrap_or(0);
        let variables = reached.iter().map(|&global| cx.global(global));
        let locals = variables.filter(|data| data.address_space.0 == LOCAL);
        let functions = reached.iter().filter_map(|&global| module.function(global));
        let ops = functions.flat_map(|it| it.all_insts().map(|inst| it.op(inst)));
        let slots = ops.filter_map(|op| if let Op::Alloca(it) = op { Some(it.ty) } else { None });
        let required = stated_numbers(cx, kernel, "reqd_work_group_size");
        let required = required.and_then(|numbers| <[u64; 3]>::try_from(numbers).ok());
        let count = cx.signature(kernel).params().len();
        Self {
            name: String::from_utf8_lossy(cx.global_name(kernel)).into_owned(),
            parameters: (0..count).map(|index| Parameter::of(cx, kernel, index)).collect(),
            attributes: attributes(cx, kernel),
            required_size: required.map(|size| size.map(|it| it as usize)),
            sub_group_size: warp_size(cx, kernel) as usize,
            local_bytes: locals.map(|data| size(data.value_type)).fold(0, u64::saturating_add),
            private_bytes: slots.map(size).fold(0, u64::saturating_add),
            prints: reached.iter().any(|&global| cx.global_name(global) == b"printf"),
        }
    }
}

fn metadata<'c>(cx: &'c Context, kernel: Global, name: &str) -> Option<&'c NodeData> {
    let node = cx.attachment(cx.global(kernel).attachments, AttachmentKind(cx.symbol(name)))?;
    Some(cx.node_data(node))
}

fn attributes(cx: &Context, kernel: Global) -> String {
    let names = ["reqd_work_group_size", "work_group_size_hint", "intel_reqd_sub_group_size"];
    let with_numbers = names.into_iter().filter_map(|name| {
        let numbers: Vec<_> =
            stated_numbers(cx, kernel, name)?.iter().map(u64::to_string).collect();
        Some(format!("{name}({})", numbers.join(",")))
    });
    with_numbers.chain(vector_hint(cx, kernel)).collect::<Vec<_>>().join(" ")
}

/// The hint holds a constant of the type, and whether that is signed.
fn vector_hint(cx: &Context, kernel: Global) -> Option<String> {
    let hint = metadata(cx, kernel, "vec_type_hint")?;
    let Metadata::Constant(value) = hint.operand(0)? else { return None };
    let ty = cx.constant_data(value).ty;
    let lane = match cx.type_data(cx.scalar_type(ty)) {
        TypeData::Int(8) => "char",
        TypeData::Int(16) => "short",
        TypeData::Int(32) => "int",
        TypeData::Int(_) => "long",
        TypeData::Float(FloatFormat::Half) => "half",
        TypeData::Float(FloatFormat::Single) => "float",
        _ => "double",
    };
    let is_int = cx.int_width(cx.scalar_type(ty)).is_some();
    let sign = if is_int && cx.metadata_integer(hint.operand(1)?)? == 0 { "u" } else { "" };
    let lanes = cx.as_vector(ty).map(|vector| vector.lanes.to_string()).unwrap_or_default();
    Some(format!("vec_type_hint({sign}{lane}{lanes})"))
}

impl Parameter {
    fn of(cx: &Context, kernel: Global, index: usize) -> Self {
        let text = |list| match metadata(cx, kernel, list).and_then(|list| list.operand(index)) {
            Some(Metadata::String(text)) => String::from_utf8_lossy(cx.text(text)).into_owned(),
            _ => String::new(),
        };
        let ty: Type = match cx.attribute(cx.function_attributes(kernel).param(index), Attr::ByVal)
        {
            Some(Attribute::Type(_, copied)) => copied,
            _ => cx.signature(kernel).params()[index],
        };
        let (base, space) = (text("kernel_arg_base_type"), cx.address_space(ty).map(|it| it.0));
        let image = IMAGE_TYPES.into_iter().find(|(name, _)| *name == base);
        let (kind, space) = match (image, space) {
            (Some((_, kind)), _) => (ParameterKind::Image(kind), CL_KERNEL_ARG_ADDRESS_GLOBAL),
            _ if base == "sampler_t" => (ParameterKind::Sampler, CL_KERNEL_ARG_ADDRESS_PRIVATE),
            (_, Some(GLOBAL)) => (ParameterKind::Buffer, CL_KERNEL_ARG_ADDRESS_GLOBAL),
            (_, Some(CONSTANT)) => (ParameterKind::Buffer, CL_KERNEL_ARG_ADDRESS_CONSTANT),
            (_, Some(LOCAL)) => (ParameterKind::Local, CL_KERNEL_ARG_ADDRESS_LOCAL),
            _ => {
                let bytes = cx.alloc_size(ty).unwrap_or(0) as usize;
                (ParameterKind::Value(bytes), CL_KERNEL_ARG_ADDRESS_PRIVATE)
            }
        };
        let access = match text("kernel_arg_access_qual").as_str() {
            "read_only" => CL_KERNEL_ARG_ACCESS_READ_ONLY,
            "write_only" => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
            "read_write" => CL_KERNEL_ARG_ACCESS_READ_WRITE,
            _ => CL_KERNEL_ARG_ACCESS_NONE,
        };
        let qualifier = |word| match word {
            "const" => CL_KERNEL_ARG_TYPE_CONST,
            "restrict" => CL_KERNEL_ARG_TYPE_RESTRICT,
            "volatile" => CL_KERNEL_ARG_TYPE_VOLATILE,
            _ => CL_KERNEL_ARG_TYPE_NONE,
        };
        let words = text("kernel_arg_type_qual");
        let qualifiers = words.split(' ').map(qualifier).map(u64::from).sum();
        let (name, type_name) = (text("kernel_arg_name"), text("kernel_arg_type"));
        Self { kind, name, type_name, space, access, qualifiers }
    }

    /// Whether `memory` is of this parameter's type, and allows its access.
    pub fn admits(&self, memory: &Memory) -> bool {
        let kind =
            if let ParameterKind::Image(kind) = self.kind { kind } else { CL_MEM_OBJECT_BUFFER };
        let forbidden = match self.access {
            CL_KERNEL_ARG_ACCESS_READ_ONLY => CL_MEM_WRITE_ONLY,
            CL_KERNEL_ARG_ACCESS_WRITE_ONLY => CL_MEM_READ_ONLY,
            _ => 0,
        };
        memory.kind() == kind && !memory.flags.has(forbidden)
    }

    pub fn info(&self, name: cl_kernel_arg_info) -> Result<Info> {
        Ok(match name {
            CL_KERNEL_ARG_ADDRESS_QUALIFIER => Info::uint(self.space),
            CL_KERNEL_ARG_ACCESS_QUALIFIER => Info::uint(self.access),
            CL_KERNEL_ARG_TYPE_NAME => Info::text(&self.type_name),
            CL_KERNEL_ARG_TYPE_QUALIFIER => Info::ulong(self.qualifiers),
            CL_KERNEL_ARG_NAME => Info::text(&self.name),
            _ => return Err(CL_INVALID_VALUE),
        })
    }
}
