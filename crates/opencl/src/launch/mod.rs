//! Launches of kernels.

mod check;
mod native;
mod range;
mod report;

use std::sync::Arc;

use opencl_sys::*;

pub use self::range::{Range, Sizes};
use crate::context::Context;
use crate::device::LOCAL_MEMORY_BYTES;
use crate::kernel::{Argument, Kernel};
use crate::program::KernelCode;
use crate::queue::{Length, Work};
use crate::settings::is_checking;
use crate::status::{Result, require};

/// A kernel with the arguments that it had when it was enqueued.
struct Launch {
    context: Arc<Context>,
    code: Arc<KernelCode>,
    arguments: Vec<Argument>,
    range: Range,
}

/// The work of launching `kernel` on a queue of `context`.
pub fn prepare(context: &Arc<Context>, kernel: &Kernel, sizes: &Sizes) -> Result<Work> {
    context.require_same(&kernel.attachment.program().context)?;
    let arguments = kernel.arguments()?;
    let Some(range) = Range::new(sizes, kernel.code.signature.required_size)? else {
        return Ok(Work::holding(arguments));
    };
    require(kernel.local_bytes() <= LOCAL_MEMORY_BYTES, CL_OUT_OF_RESOURCES)?;
    let (context, code) = (Arc::clone(context), Arc::clone(&kernel.code));
    let launch = Launch { context, code, arguments, range };
    if is_checking() {
        return Ok(Work::new(Length::Long, move || check::run(&launch)));
    }
    let plan = native::Plan::new(&launch)?;
    Ok(Work::new(plan.length, move || plan.run(&launch)))
}
