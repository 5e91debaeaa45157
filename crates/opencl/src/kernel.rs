//! Kernel objects and their arguments.

use std::sync::{Arc, Mutex, Weak};

use opencl_sys::*;

use crate::device::{MAX_GROUP_SIZE, PREFERRED_MULTIPLE};
use crate::ffi::HostPointer;
use crate::handle::{Handle, Object, find};
use crate::info::Info;
use crate::memory::Memory;
use crate::program::{Attachment, KernelCode, Parameter, ParameterKind};
use crate::sampler::Sampler;
use crate::status::{Result, Status, require};
use crate::sync::lock;

/// An argument. A kernel doesn't keep its memory objects alive, and a launch does.
#[derive(Clone)]
pub enum Argument<M = Arc<Memory>> {
    /// A number, a struct, a sampler, or an address that is null or in shared memory.
    Value(Arc<[u8]>),
    Memory(M),
    /// This many bytes of local memory.
    Local(usize),
}

pub struct Kernel {
    handle: Handle,
    pub attachment: Attachment,
    pub code: Arc<KernelCode>,
    arguments: Mutex<Vec<Option<Argument<Weak<Memory>>>>>,
}

impl Object for Kernel {
    const INVALID: Status = CL_INVALID_KERNEL;

    fn handle(&self) -> &Handle {
        &self.handle
    }
}

impl<M> Argument<M> {
    fn word(word: u64) -> Self {
        Self::Value(word.to_ne_bytes().into())
    }

    fn local_bytes(&self) -> u64 {
        if let Self::Local(bytes) = self { *bytes as u64 } else { 0 }
    }
}

impl Kernel {
    pub fn new(attachment: Attachment, code: Arc<KernelCode>) -> Arc<Self> {
        let arguments = Mutex::new(vec![None; code.signature.parameters.len()]);
        Arc::new(Self { handle: Handle::default(), attachment, code, arguments })
    }

    pub fn duplicate(&self) -> Arc<Self> {
        let copy = Self::new(self.attachment.clone(), Arc::clone(&self.code));
        lock(&copy.arguments).clone_from(&lock(&self.arguments));
        copy
    }

    fn parameter(&self, index: u32) -> Result<&Parameter> {
        self.code.signature.parameters.get(index as usize).ok_or(CL_INVALID_ARG_INDEX)
    }

    pub fn set_argument(&self, index: u32, size: usize, value: Option<HostPointer>) -> Result {
        let parameter = self.parameter(index)?;
        let bytes = |wanted: usize| {
            let value = value.ok_or(CL_INVALID_ARG_VALUE)?;
            require(size == wanted, CL_INVALID_ARG_SIZE).map(|()| value.bytes(size).to_vec())
        };
        let handle =
            || bytes(size_of::<usize>()).map(|it| usize::from_ne_bytes(it.as_chunks().0[0]));
        let argument = match parameter.kind {
            ParameterKind::Value(wanted) => Argument::Value(bytes(wanted)?.into()),
            ParameterKind::Local => {
                require(value.is_none(), CL_INVALID_ARG_VALUE)?;
                require(size > 0, CL_INVALID_ARG_SIZE)?;
                Argument::Local(size)
            }
            ParameterKind::Sampler => Argument::word(find::<Sampler>(handle()?)?.flags()),
            ParameterKind::Buffer if value.is_none() || handle()? == 0 => {
                require(size == size_of::<usize>(), CL_INVALID_ARG_SIZE)?;
                Argument::word(0)
            }
            ParameterKind::Buffer | ParameterKind::Image(_) => {
                let memory = find::<Memory>(handle()?)?;
                let context = &self.attachment.program().context;
                context.require_same(&memory.context).or(Err(CL_INVALID_MEM_OBJECT))?;
                require(parameter.admits(&memory), CL_INVALID_ARG_VALUE)?;
                Argument::Memory(Arc::downgrade(&memory))
            }
        };
        lock(&self.arguments)[index as usize] = Some(argument);
        Ok(())
    }

    /// Sets a pointer to an `address` in shared virtual memory.
    pub fn set_address(&self, index: u32, address: usize) -> Result {
        require(self.parameter(index)?.kind == ParameterKind::Buffer, CL_INVALID_ARG_VALUE)?;
        lock(&self.arguments)[index as usize] = Some(Argument::word(address as u64));
        Ok(())
    }

    /// The arguments for a launch. Each must be set, and not have been released since.
    pub fn arguments(&self) -> Result<Vec<Argument>> {
        let bind = |argument: &Option<Argument<Weak<Memory>>>| {
            Some(match argument.as_ref()? {
                Argument::Value(bytes) => Argument::Value(Arc::clone(bytes)),
                Argument::Memory(memory) => Argument::Memory(memory.upgrade()?),
                Argument::Local(bytes) => Argument::Local(*bytes),
            })
        };
        lock(&self.arguments).iter().map(bind).collect::<Option<_>>().ok_or(CL_INVALID_KERNEL_ARGS)
    }

    /// The local memory of its variables, and of the arguments so far.
    pub fn local_bytes(&self) -> u64 {
        let arguments = lock(&self.arguments);
        let sizes = arguments.iter().flatten().map(Argument::local_bytes);
        sizes.fold(self.code.signature.local_bytes, u64::saturating_add)
    }

    pub fn info(&self, name: cl_kernel_info) -> Result<Info> {
        let (signature, program) = (&self.code.signature, self.attachment.program());
        Ok(match name {
            CL_KERNEL_FUNCTION_NAME => Info::text(&signature.name),
            CL_KERNEL_NUM_ARGS => Info::uint(signature.parameters.len() as u32),
            CL_KERNEL_REFERENCE_COUNT => Info::uint(self.handle.references()),
            CL_KERNEL_CONTEXT => Info::size(program.context.handle().address()),
            CL_KERNEL_PROGRAM => Info::size(program.handle().address()),
            CL_KERNEL_ATTRIBUTES => Info::text(&signature.attributes),
            _ => return Err(CL_INVALID_VALUE),
        })
    }

    pub fn argument_info(&self, index: u32, name: cl_kernel_arg_info) -> Result<Info> {
        let info = self.parameter(index)?.info(name)?;
        self.attachment.program().require_argument_info().map(|()| info)
    }

    fn max_group_size(&self) -> usize {
        let required = self.code.signature.required_size;
        required.map_or(MAX_GROUP_SIZE, |size| size.iter().product::<usize>().min(MAX_GROUP_SIZE))
    }

    pub fn work_group_info(&self, name: cl_kernel_work_group_info) -> Result<Info> {
        let signature = &self.code.signature;
        Ok(match name {
            CL_KERNEL_WORK_GROUP_SIZE => Info::size(self.max_group_size()),
            CL_KERNEL_COMPILE_WORK_GROUP_SIZE => {
                Info::sizes(&signature.required_size.unwrap_or_default())
            }
            CL_KERNEL_LOCAL_MEM_SIZE => Info::ulong(self.local_bytes()),
            CL_KERNEL_PRIVATE_MEM_SIZE => Info::ulong(signature.private_bytes),
            CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => Info::size(PREFERRED_MULTIPLE),
            _ => return Err(CL_INVALID_VALUE),
        })
    }

    /// `input` is a local size or a number of sub-groups, and the answer has `room` bytes.
    pub fn sub_group_info(
        &self,
        name: cl_kernel_sub_group_info,
        input: &[usize],
        room: usize,
    ) -> Result<Info> {
        let (lanes, most) = (self.code.signature.sub_group_size, self.max_group_size());
        let items = input.iter().copied().fold(1, usize::saturating_mul);
        Ok(match (name, input.len(), room / size_of::<usize>()) {
            (CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, 1..=3, _) => Info::size(lanes),
            (CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, 1..=3, _) => Info::size(items.div_ceil(lanes)),
            (CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, 1, dimensions) => {
                let required = self.code.signature.required_size;
                let size = required.unwrap_or([items.saturating_mul(lanes), 1, 1]);
                let total = size.into_iter().fold(1, usize::saturating_mul);
                let fits = (1..=most).contains(&total) && total.div_ceil(lanes) == items;
                Info::sizes(&if fits { size } else { [0; 3] }[..dimensions.clamp(1, 3)])
            }
            (CL_KERNEL_MAX_NUM_SUB_GROUPS, ..) => Info::size(most.div_ceil(lanes)),
            (CL_KERNEL_COMPILE_NUM_SUB_GROUPS, ..) => Info::size(0),
            _ => return Err(CL_INVALID_VALUE),
        })
    }
}
