//! Runs kernels and functions on memory that the caller builds.

use passwright_ir::{Function, Global, Op};

use super::failure::Failure;
use super::launch::WorkGroup;
use super::program::Program;
use crate::memory::{Allocation, Byte, Kind};
use crate::ssa::decode::LOCAL;
use crate::ssa::machine::{Machine, Site, Thread};
use crate::ssa::shape::Scalar;
use crate::stop::{Step, Stop, bad_launch};
use crate::threads::{Argument, Launch, Placed, Scheduler};
use crate::word::Word;

/// An interpreter whose memory lasts from one call or launch to the next.
///
/// ```
/// use passwright_interp::Interpreter;
/// use passwright_interp::threads::{Argument, Launch};
/// use passwright_ir::{Builder, Module, Type};
///
/// let mut module = Module::new();
/// let (kernel, cx) = module.add_function("set", Type::VOID, &[Type::PTR, Type::I8]).unwrap();
/// let (buffer, value) = (kernel.param(0), kernel.param(1));
/// let mut build = Builder::in_new_block(kernel, cx);
/// build.store(value, buffer);
/// build.ret_void();
///
/// let mut session = Interpreter::new(&module).session();
/// let arguments = ["u8[2]=zero", "u8=7"]
///     .map(|text| session.place(&Argument::parse(text, 0).unwrap()).unwrap());
/// session.launch(&module.functions()[0], &Launch::new(&[1], &[1]), &arguments).unwrap();
/// assert_eq!(session.read(arguments[0].buffers[0]), [Some(7), Some(0)]);
/// ```
pub struct Session<'a> {
    /// Missing only while a launch has it.
    machine: Option<Machine<'a, Program<'a>>>,
}

impl<'a> Session<'a> {
    pub(super) fn new(machine: Machine<'a, Program<'a>>) -> Self {
        Self { machine: Some(machine) }
    }

    /// Puts an argument's value and its buffers in memory.
    pub fn place(&mut self, argument: &Argument) -> Result<Placed, Failure> {
        self.attempt(|machine| argument.place(&mut machine.memory))
    }

    /// Makes a buffer that holds `bytes`, at the `address` that they have in the host's own memory,
    /// so that the host's pointers to them are valid. No two such buffers may overlap. Where two
    /// touch, the address between them belongs to the one that was made first.
    pub fn mirror(&mut self, address: u64, bytes: &[u8]) -> Result<Word, Failure> {
        // The interpreter's own objects lie above this.
        const HOST_ADDRESSES: u64 = 1 << 55;
        self.attempt(|Machine { memory, .. }| {
            let size = bytes.len() as u64;
            if address.saturating_add(size) >= HOST_ADDRESSES {
                return bad_launch(format!("the address {address:#x} is too high for a buffer"));
            }
            let what = Allocation { kind: Kind::Global, size, fill: Byte::ZERO };
            let buffer = memory.allocate_at(address, what)?;
            memory.write_over_zeros(buffer, bytes).map(|()| buffer)
        })
    }

    /// Makes the 64-bit word `offset` bytes after `start` a pointer, if it holds an address inside
    /// an object. A plain number gives no access to memory.
    pub fn make_pointer(&mut self, start: Word, offset: u64) -> Result<(), Failure> {
        self.attempt(|machine| {
            let at = start.offset(offset);
            let number = machine.load_scalar(at, Scalar::int(64))?;
            let pointer = machine.resolve(number)?;
            machine.store_scalar(at, 8, pointer)
        })
    }

    /// Makes an array of 64-bit words, which may be pointers, and gives its address.
    pub fn place_words(&mut self, words: &[Word]) -> Result<Word, Failure> {
        self.attempt(|Machine { memory, .. }| {
            let size = 8 * words.len() as u64;
            let what = Allocation { kind: Kind::Global, size, fill: Byte::ZERO };
            let array = memory.allocate_shared(what, 8)?;
            for (offset, &word) in (0..).step_by(8).zip(words) {
                memory.write(array.offset(offset), memory.scatter(word, 8))?;
            }
            Ok(array)
        })
    }

    /// Sets the first bytes of a variable, even a constant, to the contents of a buffer or to any
    /// other argument's value. The variable itself is the first of the result's buffers.
    pub fn set_global(&mut self, global: Global, value: &Argument) -> Result<Placed, Failure> {
        self.attempt(|machine| {
            let (cx, value) = (machine.image.cx, value.contents());
            let (data, name) = (cx.global(global), cx.display_global(global));
            let Some(variable) = data.as_variable().filter(|_| data.address_space != LOCAL) else {
                return bad_launch(format!("@{name} is not a variable that a host can set"));
            };
            let (address, size) = (machine.address_of(global)?, machine.size_of_global(global));
            if value.size() > size {
                return bad_launch(format!("@{name} has {size} bytes, not {}", value.size()));
            }
            if variable.initializer.is_none() {
                let what = Allocation { kind: Kind::Global, size, fill: Byte::ZERO };
                machine.memory.place(address, what)?;
            }
            machine.materialise(address.tag)?;
            let mut placed = value.write_at(&mut machine.memory, address)?;
            placed.buffers.insert(0, address);
            Ok(placed)
        })
    }

    /// Runs `kernel` once for each work-item of `launch`. Variables in address space 3 are local to
    /// a group, and those that are only declared all name its dynamic shared memory.
    pub fn launch(
        &mut self,
        kernel: &'a Function,
        launch: &Launch,
        arguments: &[Placed],
    ) -> Result<(), Failure> {
        let scheduler = self.attempt(|_| Ok(Scheduler::new(launch)?))?;
        let machine = self.machine.take().expect("no launch is running");
        let mut machine = machine.with_environment(|program| WorkGroup::new(program, scheduler));
        let outcome = machine.launch(kernel, arguments).map_err(|stop| machine.failure(*stop));
        self.machine = Some(machine.end_launch());
        outcome
    }

    /// Calls a function on one thread, as [`Interpreter::call`](crate::Interpreter::call) does.
    pub fn call(
        &mut self,
        function: &'a Function,
        arguments: &[Word],
    ) -> Result<Vec<Word>, Failure> {
        self.attempt(|machine| Ok(machine.run_function(function, arguments)?.into_vec()))
    }

    /// The bytes of the object that `pointer` is in, with `None` for `undef` and poison.
    pub fn read(&self, pointer: Word) -> Vec<Option<u8>> {
        self.machine.as_ref().expect("no launch is running").memory.contents(pointer.tag)
    }

    /// Fails if the object that `pointer` is in holds poison that arithmetic made, as a signed
    /// overflow does. A GPU would have left some number there, which the interpreter doesn't know.
    /// With [`keep_going`](crate::Interpreter::keep_going) this is only a warning.
    pub fn require_no_poison(&mut self, pointer: Word) -> Result<(), Failure> {
        self.attempt(|machine| {
            let Some(object) = machine.memory.object(pointer.tag) else { return Ok(()) };
            let is_computed = |site: &Site| {
                let op = machine.image.body(site.function).map(|body| body.op(site.inst));
                matches!(op, Some(Op::Int(_) | Op::Float(_) | Op::Cast(_) | Op::Call(_)))
            };
            let mut bytes =
                (0..object.size).map(|offset| (offset, object.get(object.base + offset).word()));
            let found = bytes
                .find(|&(_, byte)| machine.poison_source(byte).as_ref().is_some_and(is_computed));
            let Some((offset, byte)) = found else { return Ok(()) };
            machine.blame(byte);
            machine.warn_or_stop(Stop::Undefined(format!("byte {offset} of a result is poison")))
        })
    }

    fn attempt<T>(
        &mut self,
        body: impl FnOnce(&mut Machine<'a, Program<'a>>) -> Step<T>,
    ) -> Result<T, Failure> {
        let machine = self.machine.as_mut().expect("no launch is running");
        machine.thread = Thread::default();
        body(machine).map_err(|stop| machine.failure(*stop))
    }
}
