//! Takes one function after another from the input to the output, so that few are in memory at once.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};

use passwright_core::Target;
use passwright_ir::{Context, Function, Global, Module, verify_globals};

use super::run::run_on_function;
use super::{Encoding, OutputOptions, Pipeline, RunOptions};

/// The bodies that an outline lacks.
enum Bodies<'a> {
    Text(Box<passwright_llvm::Bodies<'a>>),
    #[cfg(feature = "bitcode")]
    Bitcode(Box<passwright_bitcode::Bodies<'a>>),
}

type BodyReader<'r> = Box<dyn FnMut(Global) -> Option<Function> + 'r>;

impl<'a> Bodies<'a> {
    fn with_outline(input: &'a [u8]) -> Option<(Module, Self)> {
        #[cfg(feature = "bitcode")]
        if <passwright_bitcode::Bitcode as passwright_core::Reader>::recognises(input) {
            let (outline, bodies) = passwright_bitcode::read_outline(input)?;
            return Some((outline, Self::Bitcode(Box::new(bodies))));
        }
        let (outline, bodies) = passwright_llvm::read_outline(input)?;
        Some((outline, Self::Text(Box::new(bodies))))
    }

    fn lines(&self, global: Global) -> usize {
        match self {
            Self::Text(bodies) => bodies.lines(global),
            #[cfg(feature = "bitcode")]
            Self::Bitcode(bodies) => bodies.lines(global),
        }
    }

    fn reader<'r>(&'r self, cx: &'r Context) -> BodyReader<'r> {
        match self {
            Self::Text(bodies) => Box::new(bodies.reader(cx)),
            #[cfg(feature = "bitcode")]
            Self::Bitcode(bodies) => Box::new(bodies.reader(cx)),
        }
    }
}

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
        self.stream_as(text, target, options, OutputOptions::default(), out)
    }

    /// Like [`stream`](Self::stream), with a choice of what is written. With the feature `bitcode`,
    /// both also read bitcode.
    ///
    /// Writing for an older release than the input's needs the whole module, and so does anything
    /// for which [`Module::fit_to_version`] has work.
    pub fn stream_as<'a>(
        &self,
        input: &'a [u8],
        target: Target<'_>,
        options: RunOptions,
        output: OutputOptions,
        out: &mut dyn io::Write,
    ) -> io::Result<Option<Streamed<'a>>> {
        let is_local = |step: &super::Step| {
            step.function_pass::<Module>().is_some()
                && !step.info.has_precondition
                && !step.info.changes_target
        };
        let outline =
            self.steps.iter().all(is_local).then(|| Bodies::with_outline(input)).flatten();
        let Some((mut outline, bodies)) = outline else { return Ok(None) };
        match output.llvm_version {
            Some(version) if version < outline.context().llvm_version() => return Ok(None),
            Some(version) => outline.context_mut().set_llvm_version(version),
            None => {}
        }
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
                body.check_version(cx).is_ok().then_some(body)
            }
        };
        let lines = |global| bodies.lines(global);
        match output.encoding {
            Encoding::Text => match outline.write_with(out, lines, source) {
                Err(why) if why.kind() == io::ErrorKind::Interrupted => return Ok(None),
                written => written?,
            },
            #[cfg(feature = "bitcode")]
            Encoding::Bitcode => match passwright_bitcode::write_with(&outline, lines, source) {
                Ok(Some(encoded)) => encoded.write_to(out)?,
                _ => return Ok(None),
            },
        }
        // A call of an intrinsic declares it.
        if cx.globals().count() != declared && verify_globals(&outline).is_err() {
            return Ok(None);
        }
        // What a body of a text holds may show that the text is newer than its outline looked.
        if !outline.check_version().is_ok_and(|hints| hints.is_empty()) {
            return Ok(None);
        }
        let (functions, skipped) = (outline.functions().len(), skipped.into_inner());
        Ok(Some(Streamed { functions, skipped, _tables: (outline, bodies) }))
    }
}
