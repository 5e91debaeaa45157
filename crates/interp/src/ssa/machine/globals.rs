//! Constants, and the objects of globals, which are made when they are first touched.

use passwright_ir::{Constant, ConstantKind, Global, GlobalKind, Op, Symbol, Type};
use smallvec::smallvec;

use super::Machine;
use super::environment::Environment;
use crate::choices::{hash_bytes, mix};
use crate::memory::{Allocation, Byte, Kind};
use crate::ssa::shape::{DEEPEST, Typed, Words, alloca_align, member_at, size_of_type};
use crate::ssa::value::Lane;
use crate::stop::{Step, unsupported};
use crate::word::{Tag, Word};

/// What has a global's tag.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Owner {
    Global(Global),
    Label(Symbol),
    /// Inline assembly, which is called like a function.
    Assembly,
}

/// The size that is assumed for an external variable whose type gives none.
const UNKNOWN_SIZE: u64 = 1 << 16;
impl<'a, E: Environment<'a>> Machine<'a, E> {
    /// What `tag` stands for in the running image.
    pub fn owner(&self, tag: Tag) -> Option<Owner> {
        *self.image.owners.get(tag.as_global()?)?
    }

    fn own(&mut self, address: Word, owner: Owner) -> Word {
        let index = address.tag.as_global().expect("a symbol has a global's tag");
        if self.image.owners.len() <= index {
            self.image.owners.resize(index + 1, None);
        }
        self.image.owners[index] = Some(owner);
        address
    }

    pub fn size_of_global(&self, global: Global) -> u64 {
        let data = self.image.cx.global(global);
        match (data.as_variable(), self.image.cx.alloc_size(data.value_type)) {
            (None, _) => 0,
            (Some(variable), None | Some(0)) if variable.initializer.is_none() => UNKNOWN_SIZE,
            (_, size) => size.unwrap_or(0),
        }
    }

    pub fn address_of(&mut self, global: Global) -> Step<Word> {
        if let Some(&address) = self.image.addresses.get(&global) {
            return Ok(address);
        }
        let (cx, data) = (self.image.cx, self.image.cx.global(global));
        let mut align = alloca_align(cx, data.value_type, data.align);
        let identity = E::identify(self, global, &mut align)?;
        let bits = self.shape(cx.pointer_type(data.address_space))?.lane().bits;
        let (name, size) = (format!("@{}", cx.display_global(global)), self.size_of_global(global));
        let address = self.env.symbols_mut().intern(identity, &name, bits, size, align)?;
        self.image.addresses.insert(global, address);
        Ok(self.own(address, Owner::Global(global)))
    }

    /// The address of something that is not a global, by a description that both sides share.
    fn address_of_code(&mut self, name: &str, ty: Type, owner: Owner) -> Step<Word> {
        let bits = self.shape(ty)?.lane().bits;
        // A label means nothing on the other side of a check.
        let side = if matches!(owner, Owner::Label(..)) { self.image.index } else { 0 };
        let address = self.env.symbols_mut().intern(
            mix(hash_bytes(name.as_bytes()), side as u64),
            name,
            bits,
            0,
            1,
        )?;
        if let Owner::Label(_) = owner {
            self.env.symbols_mut().mark_label(address.tag);
        }
        Ok(self.own(address, owner))
    }

    pub fn constant(&mut self, constant: Constant) -> Step<Typed> {
        self.nested_constant(constant, 0)
    }

    fn nested_constant(&mut self, constant: Constant, depth: u32) -> Step<Typed> {
        let cx = self.image.cx;
        let data = cx.constant_data(constant);
        let shape = self.shape(data.ty)?;
        let text = |symbol| String::from_utf8_lossy(cx.text(symbol));
        let words: Words = match &data.kind {
            _ if depth > DEEPEST => {
                return unsupported(format!("constants of over {DEEPEST} levels"));
            }
            _ if shape.words == 0 => Words::new(),
            ConstantKind::Int(value) => Lane::known(value.clone()).words(),
            ConstantKind::Float(value) => Lane::of_float(*value).words(),
            ConstantKind::Zero => shape.filled(|_| Word::new(0)),
            ConstantKind::Undef => shape.filled(Word::undef),
            ConstantKind::Poison => shape.filled(|_| Word::POISON),
            ConstantKind::Bytes(bytes) => {
                bytes.iter().map(|&byte| Word::new(byte.into())).collect()
            }
            ConstantKind::Splat(lane) => {
                self.nested_constant(*lane, depth + 1)?.words.repeat(shape.lanes()).into()
            }
            ConstantKind::Aggregate(members) => {
                let mut words = Words::new();
                for &member in members {
                    words.extend(self.nested_constant(member, depth + 1)?.words);
                }
                words
            }
            ConstantKind::Global(global)
            | ConstantKind::DsoLocalEquivalent(global)
            | ConstantKind::NoCfi(global) => match cx.global(*global).kind {
                GlobalKind::Alias(target) => self.nested_constant(target, depth + 1)?.words,
                _ => smallvec![self.address_of(*global)?],
            },
            &ConstantKind::BlockAddress(function, label) => {
                let name =
                    format!("blockaddress(@{}, %{})", cx.display_global(function), text(label));
                smallvec![self.address_of_code(&name, data.ty, Owner::Label(label))?]
            }
            ConstantKind::InlineAsm(asm) => {
                let keywords = [
                    (asm.side_effect, "sideeffect "),
                    (asm.align_stack, "alignstack "),
                    (asm.intel_dialect, "inteldialect "),
                    (asm.unwind, "unwind "),
                ];
                let keywords: String =
                    keywords.iter().filter_map(|&(is_set, word)| is_set.then_some(word)).collect();
                let name =
                    format!("asm {keywords}{:?}, {:?}", text(asm.template), text(asm.constraints));
                smallvec![self.address_of_code(&name, data.ty, Owner::Assembly)?]
            }
            ConstantKind::Expr(expr) => {
                let operands =
                    expr.operands.iter().map(|&operand| self.nested_constant(operand, depth + 1));
                let operands = operands.collect::<Step<Vec<_>>>()?;
                match expr.op {
                    Op::GetElementPtr(ty) => {
                        let indices = expr.operands[1..].iter().map(|&index| index.into());
                        self.element_pointer(ty, expr.flags, indices, &operands, &shape)?
                    }
                    op => self.compute(op, expr.flags, &operands, &shape)?,
                }
            }
            _ => return unsupported("signed pointers"),
        };
        Ok(Typed { words, shape })
    }

    /// Makes sure that the object of a global's tag is in memory.
    pub fn materialise(&mut self, tag: Tag) -> Step {
        let Some((_, start)) = self.env.symbols().get(tag) else { return Ok(()) };
        if self.memory.object(tag).is_some() {
            return Ok(());
        }
        let global = match self.owner(tag) {
            Some(Owner::Global(global)) if self.image.cx.global(global).as_variable().is_some() => {
                global
            }
            Some(_) => {
                return self
                    .memory
                    .place(start, Allocation { kind: Kind::Code, size: 0, fill: Byte::UNDEF });
            }
            None => return E::materialise_foreign(self, tag),
        };
        if E::place_variable(self, global, start)? {
            return Ok(());
        }
        let variable = self.image.cx.global(global).as_variable().expect("matched above");
        let contents = variable.initializer.expect("the environment places external variables");
        let kind = if variable.is_constant { Kind::Constant } else { Kind::Global };
        let size = self.size_of_global(global);
        let is_undef = matches!(self.image.cx.constant_data(contents).kind, ConstantKind::Undef);
        self.memory.place(
            start,
            Allocation { kind, size, fill: if is_undef { Byte::UNDEF } else { Byte::ZERO } },
        )?;
        if is_undef {
            return Ok(());
        }
        let written = self.lay_out(contents, &mut |machine, offset, bytes| {
            machine.memory.write(start.offset(offset), bytes.iter().copied())
        });
        // A half-made constant must not be found by a later run.
        written.inspect_err(|_| self.memory.forget(tag))
    }

    /// Gives `put` each stretch of `contents` that isn't zero, with its offset. Padding stays zero.
    pub fn lay_out(
        &mut self,
        contents: Constant,
        put: &mut dyn FnMut(&mut Self, u64, &[Byte]) -> Step,
    ) -> Step {
        let cx = self.image.cx;
        let mut pending = vec![(contents, 0)];
        while let Some((constant, offset)) = pending.pop() {
            let data = cx.constant_data(constant);
            match &data.kind {
                ConstantKind::Zero => {}
                ConstantKind::Bytes(bytes) => {
                    put(
                        self,
                        offset,
                        &bytes.iter().map(|&bits| Byte { bits, ..Byte::ZERO }).collect::<Vec<_>>(),
                    )?;
                }
                ConstantKind::Aggregate(members) if cx.is_aggregate(data.ty) => {
                    for (index, &member) in (0..).zip(members) {
                        pending.push((member, offset + member_at(cx, data.ty, index)?.1));
                    }
                }
                kind @ (ConstantKind::Undef | ConstantKind::Poison) if cx.is_aggregate(data.ty) => {
                    let byte = if *kind == ConstantKind::Undef {
                        Byte::UNDEF
                    } else {
                        Byte::of(Word::POISON, 0)
                    };
                    let size = size_of_type(cx, data.ty)?;
                    self.memory.afford(size)?;
                    for start in (0..size).step_by(256) {
                        put(
                            self,
                            offset + start,
                            &[byte; 256][..(size - start).min(256) as usize],
                        )?;
                    }
                }
                _ => {
                    let value = self.constant(constant)?;
                    let bytes = self.encode(value.shape.parts[0], &value.words, Word::new(0));
                    put(self, offset, &bytes)?;
                }
            }
        }
        Ok(())
    }
}
