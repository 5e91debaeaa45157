//! Takes one function after another from text to text, so that few are in memory at once.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};

use passwright_core::Target;
use passwright_ir::{Module, verify_globals};
use passwright_llvm::{Bodies, read_outline};

use super::run::run_on_function;
use super::{Pipeline, RunOptions};

/// What [`Pipeline::stream`] did. It owns the module's tables, so a program that is about to exit
/// can save time by forgetting it.
pub struct Streamed<'a> {
    /// The number of functions with a body.
    pub functions: usize,
    /// How many of them the optimisations left alone, because they are `optnone`.
    pub skipped: usize,
    _tables: (Module, Bodies<'a>),
}

impl Pipeline {
    /// Reads the LLVM IR in `text`, [applies `target`](Module::apply_target), runs the passes and
    /// writes the result to `out`, one function at a time. That gives the same bytes as doing each
    /// step on the whole module, in less time and a fraction of the memory.
    ///
    /// It gives `None` if the job needs the whole module: for a module pass, a precondition, a
    /// `blockaddress`, or to report any fault. Discard what has been written then, and use
    /// [`read`](passwright_llvm::read) and [`run`](Self::run). The error is that of `out`.
    ///
    /// ```
    /// # #[cfg(feature = "scalar")] {
    /// use passwright::core::Target;
    /// use passwright::{Pipeline, RunOptions};
    ///
    /// let (text, mut out) = (b"define i8 @f() {\n  %x = add i8 3, 4\n  ret i8 %x\n}\n", Vec::new());
    /// let pipeline: Pipeline = "sccp".parse()?;
    /// assert!(pipeline.stream(text, Target::default(), RunOptions::default(), &mut out)?.is_some());
    /// assert_eq!(out, b"define i8 @f() {\n  ret i8 7\n}\n");
    /// # }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn stream<'a>(
        &self,
        text: &'a [u8],
        target: Target<'_>,
        options: RunOptions,
        out: &mut dyn io::Write,
    ) -> io::Result<Option<Streamed<'a>>> {
        let is_local = |step: &super::Step| {
            step.function_pass::<Module>().is_some()
                && !step.info.has_precondition
                && !step.info.changes_target
        };
        let outline = self.steps.iter().all(is_local).then(|| read_outline(text)).flatten();
        let Some((mut outline, bodies)) = outline else { return Ok(None) };
        outline.apply_target(target);
        if verify_globals(&outline).is_err() {
            return Ok(None);
        }
        let (cx, skipped) = (outline.context(), AtomicUsize::new(0));
        let declared = cx.globals().count();
        let source = || {
            let (mut read, skipped) = (bodies.reader(cx), &skipped);
            move |global| {
                let mut body = read(global)?;
                let report =
                    run_on_function::<Module>(&self.steps, &mut body, 0, cx, options).ok()?;
                skipped.fetch_add(report.skipped.into(), Ordering::Relaxed);
                Some(body)
            }
        };
        match outline.write_with(out, |global| bodies.lines(global), source) {
            Err(why) if why.kind() == io::ErrorKind::Interrupted => return Ok(None),
            written => written?,
        }
        // A call of an intrinsic declares it.
        if cx.globals().count() != declared && verify_globals(&outline).is_err() {
            return Ok(None);
        }
        let (functions, skipped) = (outline.functions().len(), skipped.into_inner());
        Ok(Some(Streamed { functions, skipped, _tables: (outline, bodies) }))
    }
}
