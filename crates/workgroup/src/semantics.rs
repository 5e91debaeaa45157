//! The meaning of the work-item primitives, so that the interpreter can run kernels.

use passwright_interp::threads::Launch;
use passwright_interp::{IntrinsicCall, Intrinsics, Primitive as Meaning, Query, Stop, Word};
use passwright_ir::{Context, Global};

use crate::builtins::Checked;
use crate::kernel::{Language, stated_numbers, warp_size};
use crate::primitive::{EXCHANGE_BYTES, Primitive};

/// Teaches an interpreter the primitives that every builtin is defined over.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Semantics;

impl Semantics {
    /// The one value.
    pub const fn new() -> Self {
        Self
    }

    /// `launch` with the rules of `kernel`: its language's for barriers, and its own warp size.
    /// It is an error if the kernel requires another group size.
    pub fn adapt(cx: &Context, kernel: Global, mut launch: Launch) -> Result<Launch, Stop> {
        launch.allows_early_return = Language::of(cx) == Some(Language::Cuda);
        launch.warp_size = warp_size(cx, kernel);
        match stated_numbers(cx, kernel, "reqd_work_group_size").as_deref() {
            Some(&[x, y, z]) if [x, y, z] != launch.group_size.map(u64::from) => {
                Err(Stop::BadLaunch(format!("the kernel requires groups of {x},{y},{z}")))
            }
            _ => Ok(launch),
        }
    }
}

impl Intrinsics for Semantics {
    fn knows(&self, _name: &str) -> bool {
        false
    }

    fn call(&self, call: &mut IntrinsicCall<'_, '_>) -> Result<Vec<Word>, Stop> {
        Err(call.misuse())
    }

    fn primitive(&self, name: &str) -> Option<Meaning> {
        if let Some(checked) = Checked::from_keyword(name.as_bytes()) {
            return Some(match checked {
                Checked::Barrier => Meaning::Barrier,
                Checked::WarpBarrier => Meaning::WarpBarrier,
                Checked::RequireLane => Meaning::RequireLane,
                Checked::StartCopy => Meaning::StartCopy,
                Checked::WaitForCopies => Meaning::WaitForCopies,
            });
        }
        Some(match Primitive::from_keyword(name.as_bytes())? {
            Primitive::LocalId => Meaning::Query(Query::LocalId),
            Primitive::LocalSize => Meaning::Query(Query::GroupSize),
            Primitive::GroupId => Meaning::Query(Query::GroupId),
            Primitive::NumGroups => Meaning::Query(Query::GroupCount),
            Primitive::GlobalOffset => Meaning::Query(Query::Offset),
            Primitive::WorkDim => Meaning::Query(Query::Dimensions),
            Primitive::WarpSize => Meaning::Query(Query::WarpSize),
            Primitive::Barrier => Meaning::Barrier,
            Primitive::WarpBarrier => Meaning::WarpBarrier,
            Primitive::Step | Primitive::Yield => return None,
            Primitive::Exchange => Meaning::Scratch(EXCHANGE_BYTES as u8),
        })
    }
}
