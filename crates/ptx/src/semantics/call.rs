//! Frames, calls, and the functions that the driver supplies.

use passwright_interp::format::{Passed, Printed, format};
use passwright_interp::threads::{Bits, Pause, Storage};
use passwright_interp::{Limit, Stop};

use super::code::{Action, CallSite, Holder, Role};
use super::layout::{LOCAL, PARAM, PRIVATE, RESULTS, WINDOW};
use super::machine::{Frame, Machine};
use super::program::Target;
use super::{Step, undefined, unsupported};

/// A value that is passed, with one byte in each.
type Bytes = Vec<Bits>;

impl Machine<'_, '_> {
    /// Starts the running thread.
    pub fn start(&mut self) -> Step {
        self.push_frame(0)?;
        // Only a device function that a check calls has parameters in registers.
        for (param, &(offset, _)) in self.program.codes[0].params.iter().zip(&self.program.params) {
            let Some(Holder::Slots { first, count, size }) = *param else { continue };
            let (size, role) =
                (u64::from(size), if size == 8 { Role::Pointer } else { Role::Count });
            let place = self.reach(PARAM + offset, size * u64::from(count), false)?;
            for (index, slot) in (0..count.into()).zip(first..) {
                let bits = self.get(place, index * size, size, role);
                self.thread.set(slot, bits);
            }
        }
        Ok(())
    }

    fn private(&self, local_address: u64) -> u64 {
        PRIVATE + u64::from(self.thread.id) * WINDOW + local_address
    }

    fn push_frame(&mut self, index: usize) -> Step {
        let codes = &self.program.codes;
        let end = |frame: &Frame| frame.local + codes[frame.code].frame_bytes;
        let (code, local) = (&codes[index], self.thread.frames.last().map_or(0, end));
        self.spend(1 + code.template.len() as u64 / 4 + 16 * code.privates.len() as u64)?;
        if self.thread.frames.len() >= self.limits.depth || local + code.frame_bytes >= WINDOW {
            return Err(Box::new(Stop::Limit(Limit::Depth)));
        }
        let (base, room) = (self.thread.slots.len(), self.thread.slots.capacity());
        self.thread.slots.extend_from_slice(&code.template);
        self.thread_bytes += ((self.thread.slots.capacity() - room) * size_of::<Bits>()) as u64;
        self.thread.frames.push(Frame { code: index, pc: 0, base, local });
        self.thread.base = base;
        for &(slot, special) in &code.specials {
            self.thread.set(slot, Bits::new(self.special(special)));
        }
        for private in &code.privates {
            self.spend(private.size / 256)?;
            let address = self.private(local + private.offset);
            self.device.allocate(address, private.size, Storage::Private, private.name.clone())?;
            self.thread.set(private.slot, Bits::new(local + private.offset));
        }
        self.charge()
    }

    pub fn pop_frame(&mut self) {
        let frame = self.thread.frames.pop().expect("a function is running");
        for private in &self.program.codes[frame.code].privates {
            self.device.free(self.private(frame.local + private.offset));
        }
        self.thread.slots.truncate(frame.base);
        self.thread.base = self.thread.frames.last().map_or(0, |frame| frame.base);
    }

    fn fetch(&mut self, holder: Holder) -> Step<Bytes> {
        match holder {
            Holder::Slots { first, count, size } => {
                let bytes = |slot| bytes_of(self.thread.get(slot)).take(size.into());
                Ok((first..first + u32::from(count)).flat_map(bytes).collect())
            }
            Holder::Memory { address, size } => {
                self.spend(size)?;
                let place = self.reach(LOCAL + self.thread.get(address).value, size, false)?;
                Ok((0..size).map(|offset| self.get(place, offset, 1, Role::Data)).collect())
            }
        }
    }

    fn deliver(&mut self, holder: Holder, bytes: &[Bits]) -> Step {
        match holder {
            Holder::Slots { first, count, size } => {
                let words = bytes.chunks(size.into()).take(count.into());
                (first..).zip(words).for_each(|(slot, word)| self.thread.set(slot, joined(word)));
                Ok(())
            }
            Holder::Memory { address, size } => {
                let place = self.reach(LOCAL + self.thread.get(address).value, size, true)?;
                (0..size)
                    .zip(bytes)
                    .try_for_each(|(offset, &byte)| self.put(place, offset, 1, byte))
            }
        }
    }

    fn fetch_all(&mut self, holders: &[Holder]) -> Step<Vec<Bytes>> {
        holders.iter().map(|&holder| self.fetch(holder)).collect()
    }

    pub fn call(&mut self, site: &CallSite) -> Step {
        let address = self.demand(site.callee, 64, "the address that is called")?;
        let (program, arguments) = (self.program, self.fetch_all(&site.arguments)?);
        match program.targets.get(&address) {
            Some(&Target::Body(index)) => {
                let code = &program.codes[index];
                if code.params.len() != arguments.len() || code.function.is_kernel {
                    return undefined(format!("a call does not suit `{}`", code.function.name));
                }
                self.push_frame(index)?;
                let mut pairs = code.params.iter().flatten().zip(&arguments);
                pairs.try_for_each(|(&param, bytes)| self.deliver(param, bytes))
            }
            Some(&Target::Declared(name)) => {
                let words: Vec<u64> = arguments.iter().map(|bytes| joined(bytes).value).collect();
                let result = self.call_driver(name, &words)?;
                self.finish_call(site, &[bytes_of(Bits::new(result)).collect()])
            }
            None => undefined("a call to an address that is no function's"),
        }
    }

    fn finish_call(&mut self, site: &CallSite, results: &[Bytes]) -> Step {
        site.results.iter().zip(results).try_for_each(|(&to, bytes)| self.deliver(to, bytes))?;
        self.thread.frame_mut().pc += 1;
        Ok(())
    }

    /// `ret`. It says so if the thread has ended.
    pub fn leave(&mut self) -> Step<Option<Pause>> {
        let codes = &self.program.codes;
        let results = self.fetch_all(&codes[self.thread.frame().code].results)?;
        self.pop_frame();
        let Some(frame) = self.thread.frames.last() else {
            if let Some(world) = &mut self.world {
                let first = RESULTS + (u64::from(self.thread.id) << 16);
                (first..).zip(results.concat()).for_each(|(at, byte)| world.store(at, 1, byte));
            }
            return Ok(Some(Pause::Returned));
        };
        let Action::Call(site) = codes[frame.code].ops[frame.pc].action else {
            unreachable!("a caller waits at its call")
        };
        self.finish_call(&codes[frame.code].calls[site as usize], &results).map(|()| None)
    }

    fn call_driver(&mut self, name: &str, arguments: &[u64]) -> Step<u64> {
        match (name, arguments) {
            ("vprintf", &[text, next]) => {
                let text = self.string(text, u64::MAX)?;
                let mut buffer = Buffer { machine: self, next, count: 0 };
                let (printed, count) = (format(&text, 64, &mut buffer)?, buffer.count);
                self.spend(printed.len() as u64)?;
                if let Some(world) = &mut self.world {
                    let thread = (self.scheduler.item(self.thread.id).group, self.thread.id);
                    world.record.printed.entry(thread).or_default().extend(&printed);
                }
                Ok(self.output.write_all(&printed).map_or(u64::MAX, |()| count))
            }
            ("__assertfail", _) => Err(Box::new(Stop::Abort)),
            _ => unsupported(format!("the function `{name}`")),
        }
    }

    fn number(&mut self, address: u64, size: u64) -> Step<u64> {
        let place = self.reach(address, size, false)?;
        match self.get(place, 0, size, Role::Count) {
            Bits { value, undef: 0 } => Ok(value),
            _ => undefined("a value that is printed is uninitialised"),
        }
    }

    fn string(&mut self, start: u64, longest: u64) -> Step<Vec<u8>> {
        let mut text = Vec::new();
        while (text.len() as u64) < longest {
            self.spend(1)?;
            match self.number(start.wrapping_add(text.len() as u64), 1)? {
                0 => break,
                byte => text.push(byte as u8),
            }
        }
        Ok(text)
    }
}

fn bytes_of(bits: Bits) -> impl Iterator<Item = Bits> {
    let byte =
        move |at: u32| Bits { value: bits.value >> at & 0xff, undef: bits.undef >> at & 0xff };
    (0..64).step_by(8).map(byte)
}

/// The first eight of `bytes`.
fn joined(bytes: &[Bits]) -> Bits {
    let add = |all: Bits, byte: &Bits| Bits {
        value: all.value << 8 | byte.value,
        undef: all.undef << 8 | byte.undef,
    };
    bytes.iter().take(8).rev().fold(Bits::new(0), add)
}

/// The arguments of `vprintf`, each aligned to its size.
struct Buffer<'m, 'p, 'a> {
    machine: &'m mut Machine<'p, 'a>,
    next: u64,
    count: u64,
}

impl Printed for Buffer<'_, '_, '_> {
    fn number(&mut self, passed: Passed) -> Step<u64> {
        let size = if passed == Passed::Int { 4 } else { 8 };
        let address = self.next.wrapping_add(size - 1) & !(size - 1);
        (self.next, self.count) = (address.wrapping_add(size), self.count + 1);
        self.machine.number(address, size)
    }

    fn string(&mut self, longest: u64) -> Step<Vec<u8>> {
        let start = self.number(Passed::Pointer)?;
        self.machine.string(start, longest)
    }
}
