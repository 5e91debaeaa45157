//! Runs a launch in the interpreter, which goes on after each fault, and reports those.
//!
//! The launch's memory is copied in at its own addresses, and what has changed is copied back.

use passwright_interp::threads::{self, Placed};
use passwright_interp::{Failure, Interpreter, Limits, Session, Stop, Word};
use passwright_ir::{AttachmentKind, Module};
use passwright_workgroup::Semantics;

use super::{Launch, native, report};
use crate::ffi::{Bytes, system};
use crate::host::HOST;
use crate::kernel::Argument;
use crate::status::Result;

/// Bytes of the host, as one object of the interpreter.
struct Mirror {
    /// The allocations that overlap to make it up, from the lowest.
    parts: Vec<Bytes>,
    before: Vec<u8>,
    object: Word,
}

pub fn run(launch: &Launch) -> Result {
    let _environment = system::DefaultFloatEnvironment::enter();
    let outcome = launch.code.interpreted().and_then(|module| {
        let mut findings = Vec::new();
        let outcome = interpret(launch, module, &mut findings);
        report::findings(launch, module, &findings);
        outcome.map_err(|stop| stop.to_string())
    });
    outcome.or_else(|why| {
        report::unchecked(launch, &why);
        native::Plan::new(launch)?.run(launch)
    })
}

/// An error means that the launch couldn't be checked, and has had no effect.
fn interpret(
    launch: &Launch,
    module: &Module,
    findings: &mut Vec<Failure>,
) -> std::result::Result<(), Stop> {
    let mut limits = Limits::default();
    (limits.steps, limits.memory) = (u64::MAX, HOST.memory_bytes / 2);
    let (semantics, mut printed, mut errors) = (Semantics::new(), Vec::new(), std::io::sink());
    let mut note = |finding: &Failure| findings.push(finding.clone());
    let interpreter = Interpreter::new(module).limits(limits).intrinsics(&semantics);
    let mut session = interpreter.output(&mut printed, &mut errors).keep_going(&mut note).session();

    let (cx, global) = (module.context(), launch.code.global);
    let mut shape = Semantics::adapt(cx, global, shape(launch)?)?;
    // A binary without source lines was built for native launches, and so has been optimised.
    let has_lines = cx.attachment(cx.global(global).attachments, AttachmentKind::DBG).is_some();
    (shape.recovers, shape.finds_uninitialised_stores) = (true, has_lines);
    let mirrors = mirror(launch, &mut session).map_err(|failure| failure.stop)?;
    let arguments = launch.arguments.iter().map(|it| place(it, &mirrors, &mut session));
    let arguments: Vec<_> =
        arguments.collect::<std::result::Result<_, _>>().map_err(|failure| failure.stop)?;
    let kernel = module.function(global).expect("a kernel has a body");
    let last = match session.launch(kernel, &shape, &arguments) {
        Ok(()) => None,
        Err(failure) if matches!(failure.stop, Stop::Undefined(_) | Stop::Abort) => Some(failure),
        Err(failure) => return Err(failure.stop),
    };
    mirrors.iter().for_each(|mirror| mirror.copy_back(&session));
    drop(session);
    findings.extend(last);
    if !printed.is_empty() {
        system::print(&printed);
    }
    Ok(())
}

fn shape(launch: &Launch) -> std::result::Result<threads::Launch, Stop> {
    let range = &launch.range;
    let too_many = || Stop::BadLaunch(format!("it has over {} groups", u32::MAX));
    u32::try_from(range.group_count()).map_err(|_| too_many())?;
    let [groups, local] = [range.groups, range.local].map(|sizes| sizes.map(|it| it as u32));
    let mut shape = threads::Launch::new(&groups, &local);
    (shape.dimensions, shape.offset) = (range.dimensions, range.offset.map(|it| it as u64));
    Ok(shape)
}

/// Copies in the memory objects of the arguments, and all shared memory, which pointers may reach.
fn mirror(launch: &Launch, session: &mut Session<'_>) -> std::result::Result<Vec<Mirror>, Failure> {
    let shared = launch.context.shared_memory.allocations();
    let objects = launch.arguments.iter().filter_map(|argument| match argument {
        Argument::Memory(memory) => Some(memory.bytes.clone()),
        _ => None,
    });
    let mut all: Vec<Bytes> = objects.chain(shared.iter().cloned()).collect();
    all.sort_by_key(Bytes::address);
    let mut mirrors: Vec<Mirror> = Vec::new();
    for part in all {
        if mirrors.last().is_none_or(|last| last.end() <= part.address()) {
            let before = part.to_vec();
            mirrors.push(Mirror { parts: vec![part], before, object: Word::POISON });
        } else if let Some(last) = mirrors.last_mut() {
            let known = (last.end() - part.address()).min(part.len());
            last.before.extend(&part.to_vec()[known..]);
            last.parts.push(part);
        }
    }
    // From the highest, so that an address between two that touch belongs to the one that it starts.
    for mirror in mirrors.iter_mut().rev() {
        mirror.object = session.mirror(mirror.start() as u64, &mirror.before)?;
    }
    for mirror in mirrors.iter().filter(|it| launch.context.shared_memory.contains(it.start())) {
        make_pointers(session, mirror.object, &mirror.before, &shared)?;
    }
    Ok(mirrors)
}

/// Makes pointers of the words among `bytes`, which are at `start`, that lead into `targets`.
fn make_pointers(
    session: &mut Session<'_>,
    start: Word,
    bytes: &[u8],
    targets: &[Bytes],
) -> std::result::Result<(), Failure> {
    for (offset, &word) in (0..).step_by(8).zip(bytes.as_chunks().0) {
        let address = usize::from_ne_bytes(word);
        if targets.iter().any(|it| (it.address()..=it.address() + it.len()).contains(&address)) {
            session.make_pointer(start, offset)?;
        }
    }
    Ok(())
}

fn place(
    argument: &Argument,
    mirrors: &[Mirror],
    session: &mut Session<'_>,
) -> std::result::Result<Placed, Failure> {
    let memory = match argument {
        Argument::Local(bytes) => return session.place(&threads::Argument::local(*bytes as u64)),
        Argument::Value(bytes) => {
            let placed = session.place(&threads::Argument::value(bytes.to_vec()))?;
            let targets: Vec<Bytes> = mirrors.iter().flat_map(|it| it.parts.clone()).collect();
            return make_pointers(session, placed.address, bytes, &targets).map(|()| placed);
        }
        Argument::Memory(memory) => memory,
    };
    let address = memory.bytes.address();
    let mut placed = if let Some(descriptor) = memory.descriptor() {
        let placed = session.place(&threads::Argument::buffer(descriptor.to_bytes()))?;
        session.make_pointer(placed.buffers[0], 0).map(|()| placed)?
    } else {
        session.place(&threads::Argument::value(address.to_ne_bytes().into()))?
    };
    // Reports name these after the argument.
    let holds = |mirror: &&Mirror| (mirror.start()..mirror.end()).contains(&address);
    placed.buffers = mirrors.iter().filter(holds).map(|mirror| mirror.object).collect();
    Ok(placed)
}

impl Mirror {
    fn start(&self) -> usize {
        self.parts[0].address()
    }

    fn end(&self) -> usize {
        self.start() + self.before.len()
    }

    /// Writes only what has changed, since the host or another queue may be using the rest.
    fn copy_back(&self, session: &Session<'_>) {
        let after = session.read(self.object);
        for part in &self.parts {
            let skipped = part.address() - self.start();
            let pairs = after[skipped..][..part.len()].iter().zip(&self.before[skipped..]);
            for (offset, (&new, &old)) in pairs.enumerate() {
                if let Some(byte) = new.filter(|&new| new != old) {
                    part.write(offset, &[byte]);
                }
            }
        }
    }
}
