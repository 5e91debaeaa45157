//! Runs a whole program.

use std::io::{Read, Write};

use passwright_ir::{ConstantKind, Function, Module};

use super::failure::Failure;
use super::library::Host;
use super::observer::Observer;
use super::program::{Program, Warn};
use super::session::Session;
use crate::memory::Memory;
use crate::ssa::machine::{Image, Intrinsics, Machine};
use crate::ssa::shape::{Words, vscale_range};
use crate::stop::{Limits, Step, Stop, unsupported};
use crate::word::Word;

/// Runs a module that verifies. The program can't reach the host's files or processes.
///
/// ```
/// use passwright_interp::{Interpreter, Stop};
/// use passwright_ir::{Builder, Module, Type};
///
/// let mut module = Module::new();
/// let (function, cx) = module.add_function("main", Type::I32, &[]).unwrap();
/// let mut build = Builder::in_new_block(function, cx);
/// let quotient = build.udiv(cx.int(Type::I32, 1), cx.int(Type::I32, 0));
/// build.ret(quotient);
///
/// let failure = Interpreter::new(&module).main(&["demo"]).unwrap_err();
/// assert_eq!(failure.stop, Stop::Undefined("division by zero".into()));
/// ```
pub struct Interpreter<'a> {
    module: &'a Module,
    limits: Limits,
    vscale: Option<u32>,
    extensions: Vec<&'a dyn Intrinsics>,
    observer: Option<&'a mut dyn Observer>,
    input: Option<&'a mut dyn Read>,
    streams: Option<[&'a mut dyn Write; 2]>,
    warn: Option<&'a mut Warn<'a>>,
}

impl<'a> Interpreter<'a> {
    /// An interpreter with the default limits, which discards the program's output.
    pub fn new(module: &'a Module) -> Self {
        Self {
            module,
            limits: Limits::default(),
            vscale: None,
            extensions: Vec::new(),
            observer: None,
            input: None,
            streams: None,
            warn: None,
        }
    }

    /// Sets the bounds on the run.
    #[must_use]
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Sets the length of scalable vectors. Otherwise it is the least that the `vscale_range` of
    /// every function allows.
    ///
    /// # Panics
    /// If `vscale` is not a power of two.
    #[must_use]
    pub fn vscale(self, vscale: u32) -> Self {
        assert!(vscale.is_power_of_two(), "`vscale` is a power of two");
        Self { vscale: Some(vscale), ..self }
    }

    /// Adds the meaning of more intrinsics.
    #[must_use]
    pub fn intrinsics(mut self, intrinsics: &'a dyn Intrinsics) -> Self {
        self.extensions.push(intrinsics);
        self
    }

    /// Tells `observer` of each block and access.
    #[must_use]
    pub fn observer(self, observer: &'a mut dyn Observer) -> Self {
        Self { observer: Some(observer), ..self }
    }

    /// Gives the program `stdin`, which is read one byte at a time. Without this it is empty.
    #[must_use]
    pub fn input(self, stdin: &'a mut dyn Read) -> Self {
        Self { input: Some(stdin), ..self }
    }

    /// Sends the program's `stdout` and `stderr` to these.
    #[must_use]
    pub fn output(self, stdout: &'a mut dyn Write, stderr: &'a mut dyn Write) -> Self {
        Self { streams: Some([stdout, stderr]), ..self }
    }

    /// Goes on after the two faults that hardware forgives: a use of uninitialised bits, which are
    /// then zero, and a misaligned access. `warn` is told once for each instruction.
    #[must_use]
    pub fn keep_going(self, warn: &'a mut (dyn FnMut(&Failure) + 'a)) -> Self {
        Self { warn: Some(warn), ..self }
    }

    /// Runs the constructors, `main`, the exit handlers and the destructors, and gives the exit status. The first of
    /// `arguments` is the program's name.
    pub fn main(self, arguments: &[impl AsRef<[u8]>]) -> Result<i32, Failure> {
        let module = self.module;
        self.drive(|machine| {
            let Some(main) = module.find_function("main") else {
                return unsupported("a module without `main`");
            };
            let vector = machine.argument_vector(arguments)?;
            let empty = vector.offset(arguments.len() as u64 * machine.pointer_bytes);
            let words = [Word::new(arguments.len() as u64), vector, empty];
            let started = machine
                .run_init_arrays(&words)
                .and_then(|()| machine.run_list("llvm.global_ctors", false));
            let arguments = &words[..main.params().len().min(3)];
            let status = match started.and_then(|()| machine.run_function(main, arguments)) {
                Ok(result) => result
                    .first()
                    .map_or(Ok(0), |&word| machine.demand(word, "the result of `main`"))?
                    as i32,
                Err(stop) => {
                    if let Stop::Exit(status) = *stop {
                        status
                    } else {
                        return Err(stop);
                    }
                }
            };
            if machine.env.runtime.has_quit {
                return Ok(status);
            }
            machine.thread.frames.clear();
            let ended = machine
                .run_exit_handlers()
                .and_then(|()| machine.run_list("llvm.global_dtors", true));
            match ended.map_err(|stop| *stop) {
                Ok(()) => Ok(status),
                Err(Stop::Exit(status)) => Ok(status),
                Err(stop) => Err(Box::new(stop)),
            }
        })
    }

    /// Calls one function of the module, and gives the words of its result. `arguments` are the
    /// words of all its parameters: one for each scalar or lane of up to 64 bits, cut to its width.
    pub fn call(self, function: &'a Function, arguments: &[Word]) -> Result<Vec<Word>, Failure> {
        self.drive(|machine| Ok(machine.run_function(function, arguments)?.into_vec()))
    }

    /// Keeps memory between calls, so that a caller can fill it, launch kernels and read it back.
    pub fn session(self) -> Session<'a> {
        Session::new(self.machine(Memory::for_kernels))
    }

    fn drive<T>(
        self,
        body: impl FnOnce(&mut Machine<'a, Program<'a>>) -> Step<T>,
    ) -> Result<T, Failure> {
        let mut machine = self.machine(Memory::for_program);
        body(&mut machine).map_err(|stop| machine.failure(*stop))
    }

    fn machine(self, memory: fn(bool, u64) -> Memory) -> Machine<'a, Program<'a>> {
        let cx = self.module.context();
        let memory = memory(cx.data_layout().is_big_endian(), self.limits.memory);
        let program = Program::new(Host::new(self.input, self.streams), self.observer, self.warn);
        let least = |function: &Function| *vscale_range(cx, function.global()).start();
        let vscale = self.vscale.or_else(|| self.module.functions().iter().map(least).max());
        Machine::new(
            program,
            Image::new(0, cx, Some(self.module)).with_vscale(vscale.unwrap_or(1)),
            memory,
            self.limits,
            self.extensions,
        )
    }
}

impl<'a> Machine<'a, Program<'a>> {
    pub(super) fn run_function(
        &mut self,
        function: &'a Function,
        arguments: &[Word],
    ) -> Step<Words> {
        let index = self.code_of(function)?;
        let code = self.image.codes[index].clone();
        let widths: Vec<u32> = code
            .params
            .iter()
            .flat_map(|param| param.shape.word_kinds())
            .map(|(_, width)| width)
            .collect();
        if widths.len() != arguments.len() {
            return unsupported(format!(
                "these parameters for @{}",
                self.image.cx.display_global(function.global())
            ));
        }
        self.push_frame(index, None)?;
        let base = self.frame().base;
        for ((register, word), width) in
            self.thread.registers[base..].iter_mut().zip(arguments).zip(widths)
        {
            *register = word.field(0, width);
        }
        self.execute()
    }

    /// Runs the functions that variables in the `.init_array` sections hold, by priority.
    fn run_init_arrays(&mut self, arguments: &[Word]) -> Step {
        let cx = self.image.cx;
        let entry = |global| {
            let priority = cx.text(cx.global(global).section?).strip_prefix(b".init_array")?;
            Some(((priority.is_empty(), priority), cx.global(global).as_variable()?.initializer?))
        };
        let mut entries: Vec<_> = cx.globals().filter_map(entry).collect();
        entries.sort_by_key(|&(priority, _)| priority);
        for (_, functions) in entries {
            for function in self.constant(functions)?.words {
                self.call_pointer(function, arguments)?;
            }
        }
        Ok(())
    }

    /// Runs the functions in `llvm.global_ctors` or `llvm.global_dtors`, by priority.
    fn run_list(&mut self, name: &str, reversed: bool) -> Step {
        let cx = self.image.cx;
        let list = cx.find_global(name).and_then(|list| cx.global(list).as_variable()?.initializer);
        let Some(ConstantKind::Aggregate(entries)) = list.and_then(|list| cx.constant_kind(list))
        else {
            return Ok(());
        };
        let entry = |&entry| {
            let priority = cx.as_int(cx.constant_member(entry, 0)?)?.to_u64()?;
            Some((priority, self.image.body(cx.as_global(cx.constant_member(entry, 1)?)?)?))
        };
        let mut entries: Vec<_> = entries.iter().filter_map(entry).collect();
        entries.sort_by_key(|&(priority, _)| priority);
        if reversed {
            entries.reverse();
        }
        entries
            .into_iter()
            .try_for_each(|(_, function)| self.run_function(function, &[]).map(|_| ()))
    }
}
