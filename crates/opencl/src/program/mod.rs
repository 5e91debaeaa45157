//! Program objects.
//!
//! A build runs clang to a [`Binary`], which holds LLVM IR for `spir64`, and makes sure that every
//! kernel converts. Native code is made when a kernel is launched, since it depends on the local size.

mod alignment;
mod binary;
mod build;
mod cache;
mod clang;
mod code;
mod options;
mod scratch;
mod signature;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use opencl_sys::*;

use self::binary::{Binary, BinaryKind};
use self::build::{Built, Failure};
pub use self::cache::identify_driver;
pub use self::clang::SOURCE_NAME;
pub use self::code::{KernelCode, Variant};
use self::options::Options;
pub use self::scratch::Header;
pub use self::signature::{Parameter, ParameterKind};
use crate::context::Context;
use crate::device::DEVICE;
use crate::handle::{Handle, Object};
use crate::info::Info;
use crate::kernel::Kernel;
use crate::status::{Result, Status, require};
use crate::sync::lock;

pub struct Program {
    handle: Handle,
    pub context: Arc<Context>,
    origin: Origin,
    state: Mutex<State>,
}

enum Origin {
    Source(Vec<u8>),
    Binary(Arc<Binary>),
    Link,
}

struct State {
    status: cl_build_status,
    options: Vec<u8>,
    log: String,
    binary: Option<Arc<Binary>>,
    /// The kernels, once the program is an executable.
    kernels: Option<Vec<Arc<KernelCode>>>,
    attachments: usize,
}

/// A kernel object's hold on its program, which can't be built again meanwhile.
pub struct Attachment(Arc<Program>);

impl Object for Program {
    const INVALID: Status = CL_INVALID_PROGRAM;

    fn handle(&self) -> &Handle {
        &self.handle
    }
}

impl Program {
    fn new(context: Arc<Context>, origin: Origin) -> Arc<Self> {
        let state = Mutex::new(State {
            status: CL_BUILD_NONE,
            options: Vec::new(),
            log: String::new(),
            binary: if let Origin::Binary(it) = &origin { Some(Arc::clone(it)) } else { None },
            kernels: None,
            attachments: 0,
        });
        Arc::new(Self { handle: Handle::default(), context, origin, state })
    }

    pub fn from_source(context: Arc<Context>, source: Vec<u8>) -> Arc<Self> {
        Self::new(context, Origin::Source(source))
    }

    pub fn from_binary(context: Arc<Context>, bytes: &[u8]) -> Result<Arc<Self>> {
        let binary = Binary::from_bytes(bytes).ok_or(CL_INVALID_BINARY)?;
        Ok(Self::new(context, Origin::Binary(Arc::new(binary))))
    }

    pub fn source(&self) -> Option<&[u8]> {
        if let Origin::Source(source) = &self.origin { Some(source) } else { None }
    }

    pub fn build(&self, options: &[u8]) -> Result {
        require(!matches!(self.origin, Origin::Link), CL_INVALID_OPERATION)?;
        self.attempt(options, [CL_INVALID_BUILD_OPTIONS, CL_BUILD_PROGRAM_FAILURE], || {
            let options = Options::of_compiler(options)?;
            match &self.origin {
                Origin::Binary(binary) => build::load(binary),
                _ => build::executable(self.source().unwrap_or_default(), &options),
            }
        })
    }

    pub fn compile(&self, options: &[u8], headers: &[Header<'_>]) -> Result {
        let source = self.source().ok_or(CL_INVALID_OPERATION)?;
        self.attempt(options, [CL_INVALID_COMPILER_OPTIONS, CL_COMPILE_PROGRAM_FAILURE], || {
            build::object(source, &Options::of_compiler(options)?, headers)
        })
    }

    /// A new program, and how the link ended. After a failure, the program holds the log.
    pub fn link(
        context: Arc<Context>,
        options: &[u8],
        inputs: &[Arc<Self>],
    ) -> Result<(Arc<Self>, Result)> {
        let kind = options::of_linker(options).ok_or(CL_INVALID_LINKER_OPTIONS)?;
        let binary = |input: &Arc<Self>| {
            lock(&input.state).binary.clone().filter(|it| it.kind != BinaryKind::Executable)
        };
        let binaries: Vec<_> =
            inputs.iter().map(binary).collect::<Option<_>>().ok_or(CL_INVALID_OPERATION)?;
        let program = Self::new(context, Origin::Link);
        let errors = [CL_INVALID_LINKER_OPTIONS, CL_LINK_PROGRAM_FAILURE];
        let outcome = program.attempt(options, errors, || build::link(&binaries, kind));
        Ok((program, outcome))
    }

    /// Runs a build, and keeps what came of it. `errors` are those for bad options and bad code.
    fn attempt(
        &self,
        options: &[u8],
        errors: [Status; 2],
        build: impl FnOnce() -> std::result::Result<Built, Failure>,
    ) -> Result {
        let mut state = lock(&self.state);
        require(
            state.attachments == 0 && state.status != CL_BUILD_IN_PROGRESS,
            CL_INVALID_OPERATION,
        )?;
        (state.status, state.options) = (CL_BUILD_IN_PROGRESS, options.into());
        (state.binary, state.kernels) = (None, None);
        drop(state);

        let crash =
            |_| Err(Failure::Code("error: the compiler has crashed, which is our bug".into()));
        let outcome = catch_unwind(AssertUnwindSafe(build)).unwrap_or_else(crash);
        let mut state = lock(&self.state);
        let (status, log) = match outcome {
            Ok(Built { binary, kernels, log }) => {
                (state.binary, state.kernels) = (Some(binary), kernels);
                (CL_SUCCESS, log)
            }
            Err(Failure::Options(log)) => (errors[0], log),
            Err(Failure::Code(log)) => (errors[1], log),
        };
        state.status = if status == CL_SUCCESS { CL_BUILD_SUCCESS } else { CL_BUILD_ERROR };
        state.log = log;
        require(status == CL_SUCCESS, status)
    }

    /// New objects for the kernels whose names are `wanted`.
    pub fn kernels(self: &Arc<Self>, wanted: impl Fn(&str) -> bool) -> Result<Vec<Arc<Kernel>>> {
        let mut state = lock(&self.state);
        let all = state.kernels.as_ref().ok_or(CL_INVALID_PROGRAM_EXECUTABLE)?;
        let codes: Vec<_> = all.iter().filter(|it| wanted(&it.signature.name)).cloned().collect();
        state.attachments += codes.len();
        Ok(codes.into_iter().map(|code| Kernel::new(Attachment(Arc::clone(self)), code)).collect())
    }

    /// Fails if the program was built from source without `-cl-kernel-arg-info`.
    pub fn require_argument_info(&self) -> Result {
        let options = Options::of_compiler(&lock(&self.state).options);
        let is_left_out =
            self.source().is_some() && options.is_ok_and(|it| !it.describes_arguments);
        require(!is_left_out, CL_KERNEL_ARG_INFO_NOT_AVAILABLE)
    }

    pub fn binary(&self) -> Vec<u8> {
        lock(&self.state).binary.as_ref().map(|binary| binary.to_bytes()).unwrap_or_default()
    }

    pub fn info(&self, name: cl_program_info) -> Result<Info> {
        let names = || {
            let kernels = lock(&self.state).kernels.clone().ok_or(CL_INVALID_PROGRAM_EXECUTABLE)?;
            Ok::<Vec<_>, Status>(kernels.iter().map(|code| code.signature.name.clone()).collect())
        };
        Ok(match name {
            CL_PROGRAM_REFERENCE_COUNT => Info::uint(self.handle.references()),
            CL_PROGRAM_CONTEXT => Info::size(self.context.handle().address()),
            CL_PROGRAM_NUM_DEVICES => Info::uint(1),
            CL_PROGRAM_DEVICES => Info::size(DEVICE.address()),
            CL_PROGRAM_SOURCE => Info::text(self.source().unwrap_or_default()),
            CL_PROGRAM_IL => Info::EMPTY,
            CL_PROGRAM_BINARY_SIZES => Info::size(self.binary().len()),
            CL_PROGRAM_NUM_KERNELS => Info::size(names()?.len()),
            CL_PROGRAM_KERNEL_NAMES => Info::text(names()?.join(";")),
            CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => {
                Info::bool(false)
            }
            _ => return Err(CL_INVALID_VALUE),
        })
    }

    pub fn build_info(&self, name: cl_program_build_info) -> Result<Info> {
        let state = lock(&self.state);
        Ok(match name {
            CL_PROGRAM_BUILD_STATUS => Info::int(state.status),
            CL_PROGRAM_BUILD_OPTIONS => Info::text(&state.options),
            CL_PROGRAM_BUILD_LOG => Info::text(&state.log),
            CL_PROGRAM_BINARY_TYPE => Info::uint(
                state.binary.as_ref().map_or(CL_PROGRAM_BINARY_TYPE_NONE, |it| it.kind as u32),
            ),
            CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => Info::size(0),
            _ => return Err(CL_INVALID_VALUE),
        })
    }
}

impl Attachment {
    pub fn program(&self) -> &Program {
        &self.0
    }
}

impl Clone for Attachment {
    fn clone(&self) -> Self {
        lock(&self.0.state).attachments += 1;
        Self(Arc::clone(&self.0))
    }
}

impl Drop for Attachment {
    fn drop(&mut self) {
        lock(&self.0.state).attachments -= 1;
    }
}
