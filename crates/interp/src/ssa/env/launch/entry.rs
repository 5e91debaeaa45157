//! Matches a launch's arguments with the kernel's parameters, and starts work-items with them.

use passwright_ir::{Attr, Attribute, Function};

use super::WorkGroup;
use super::signature::Signature;
use crate::memory::{Allocation, Byte, Kind};
use crate::ssa::decode::LOCAL;
use crate::ssa::machine::Machine;
use crate::ssa::shape::{Class, Words, alloca_align, size_of_type};
use crate::stop::{Step, Stop, bad_launch, unsupported};
use crate::threads::{ArgumentKind, Placed};

/// What each work-item starts with.
pub(super) struct Entry {
    code: usize,
    words: Words,
    /// The register, the size and the alignment of each argument that is copied.
    copies: Vec<(usize, u64, u64)>,
}

impl<'a> Machine<'a, WorkGroup<'a>> {
    pub(super) fn prepare_entry(
        &mut self,
        kernel: &'a Function,
        arguments: &[Placed],
    ) -> Step<Entry> {
        let signature = &Signature::of(self.image.cx, kernel);
        let names = arguments.iter().enumerate().flat_map(|(index, argument)| {
            let first = self.memory.try_load::<8>(argument.address, 1);
            let local = first.filter(|_| argument.kind == ArgumentKind::Local);
            let is_one = argument.buffers.len() <= 1;
            argument.buffers.iter().copied().chain(local).enumerate().map(move |(nth, buffer)| {
                (buffer.tag, signature.argument(index, (!is_one).then_some(nth)))
            })
        });
        self.env.names = names.collect();
        self.place_dynamic_memory(self.env.scheduler.launch().shared_bytes)?;
        self.entry(kernel, signature, arguments).map_err(|stop| match *stop {
            Stop::BadLaunch(why) => {
                Box::new(Stop::BadLaunch(format!("{why}: the kernel is `{signature}`")))
            }
            _ => stop,
        })
    }

    fn place_dynamic_memory(&mut self, size: u64) -> Step {
        let (cx, what) = (self.image.cx, Allocation { kind: Kind::Local, size, fill: Byte::UNDEF });
        let memory = self.memory.allocate_shared(what, 1 << 10)?;
        self.env.names.push((memory.tag, "the dynamic shared memory".to_owned()));
        for global in cx.globals().filter(|&global| cx.global(global).address_space == LOCAL) {
            if cx.global(global).as_variable().is_some_and(|data| data.initializer.is_none()) {
                self.image.addresses.insert(global, memory);
            }
        }
        Ok(())
    }

    /// Matches the arguments with the kernel's parameters.
    fn entry(
        &mut self,
        kernel: &'a Function,
        signature: &Signature,
        arguments: &[Placed],
    ) -> Step<Entry> {
        let (cx, code) = (self.image.cx, self.code_of(kernel)?);
        let params = self.image.codes[code].params.clone();
        if params.len() != arguments.len() {
            let (name, wanted) = (cx.display_global(kernel.global()), params.len());
            return bad_launch(format!(
                "@{name} takes {wanted} arguments, not {}",
                arguments.len()
            ));
        }
        if self.memory.is_big_endian() || self.pointer_bits() != 64 {
            return unsupported("kernels for big-endian or 32-bit targets");
        }
        let mut entry = Entry { code, words: Words::new(), copies: Vec::new() };
        for (index, (param, argument)) in params.iter().zip(arguments).enumerate() {
            let attribute =
                |kind| cx.attribute(cx.function_attributes(kernel.global()).param(index), kind);
            let copied = match attribute(Attr::ByVal).or_else(|| attribute(Attr::ByRef)) {
                Some(Attribute::Type(_, ty)) => Some(ty),
                _ => None,
            };
            let (ty, shape) = (copied.unwrap_or(param.shape.ty), &param.shape);
            let size = size_of_type(cx, ty)?;
            let wanted = match shape.parts.first().map(|part| part.lane.class) {
                _ if copied.is_some() || shape.is_aggregate => None,
                Some(Class::Pointer) if cx.address_space(ty) == Some(LOCAL) => {
                    Some((ArgumentKind::Local, "local memory, such as `local[256]`"))
                }
                Some(Class::Pointer) => {
                    Some((ArgumentKind::Buffer, "a buffer, such as `f32[8]=0`"))
                }
                Some(Class::Float(_)) => Some((ArgumentKind::Float, "floating-point")),
                _ => Some((ArgumentKind::Int, "an integer")),
            };
            // An integer stands for a pointer that isn't used, such as null.
            let suits = |kind| {
                [kind, ArgumentKind::Bytes].contains(&argument.kind)
                    || (kind, argument.kind, argument.size)
                        == (ArgumentKind::Buffer, ArgumentKind::Int, 8)
            };
            let name = signature.argument(index, None);
            if let Some((_, what)) = wanted.filter(|&(kind, _)| !suits(kind)) {
                return bad_launch(format!("{name} must be {what}"));
            }
            if argument.size != size {
                let given = argument.size;
                return bad_launch(format!("{name} must have {size} bytes, not {given}"));
            }
            if copied.is_some() {
                let stated = match attribute(Attr::Align) {
                    Some(Attribute::Number(_, bytes)) => passwright_ir::Align::new(bytes),
                    _ => None,
                };
                entry.copies.push((entry.words.len(), size, alloca_align(cx, ty, stated)));
                entry.words.push(argument.address);
            } else {
                entry.words.extend(self.load(argument.address, shape, 1, None)?);
            }
        }
        Ok(entry)
    }

    /// Starts the running thread.
    pub(super) fn enter(&mut self, entry: &Entry) -> Step {
        self.push_frame(entry.code, None)?;
        self.thread.registers[..entry.words.len()].copy_from_slice(&entry.words);
        for &(register, size, align) in &entry.copies {
            let copy = self.allocate_stack(size, align, 64)?;
            self.env.is_recorded = true;
            self.copy(copy, entry.words[register], size)?;
            self.thread.registers[register] = copy;
        }
        Ok(())
    }
}
