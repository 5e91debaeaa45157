//! Takes one function after another from text to text, so that few are in memory at once.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};

use passwright_ir::{Module, verify_globals};
use passwright_llvm::Bodies;

use super::{Form, Pipeline, RunOptions};
use crate::registry::AnyPass;

impl Pipeline {
    /// Whether each pass takes one function of LLVM IR at a time.
    #[doc(hidden)]
    pub fn can_stream(&self) -> bool {
        self.require(Form::Llvm).is_ok()
            && self.steps.iter().all(|step| matches!(step.pass, AnyPass::Llvm(_)))
    }

    /// Writes what reading the whole module, [`run`](Self::run) and printing would, and gives the
    /// number of functions that were skipped. On any fault in the module or a pass the error is
    /// `Interrupted`, and those three steps will say what it is.
    #[doc(hidden)]
    pub fn stream(
        &self,
        outline: &Module,
        bodies: &Bodies<'_>,
        options: RunOptions,
        out: &mut (impl io::Write + ?Sized),
    ) -> io::Result<usize> {
        let (cx, skipped) = (outline.context(), AtomicUsize::new(0));
        let verify = || verify_globals(outline).map_err(|_| io::ErrorKind::Interrupted);
        verify()?;
        let declared = cx.globals().count();
        let source = || {
            let (mut read, skipped) = (bodies.reader(cx), &skipped);
            move |global| {
                let mut function = read(global)?;
                let report = self.run_on(&mut function, cx, options).ok()?;
                skipped.fetch_add(report.skipped.into(), Ordering::Relaxed);
                Some(function)
            }
        };
        outline.write_with(out, |global| bodies.lines(global), source)?;
        // A call of an intrinsic declares it.
        if cx.globals().count() != declared {
            verify()?;
        }
        Ok(skipped.into_inner())
    }
}
