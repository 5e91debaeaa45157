//! The intrinsics that touch memory or affect control.

use passwright_core::word;
use passwright_ir::{Attr, Function, Inst, Intrinsic};
use smallvec::smallvec;

use super::Machine;
use super::environment::Environment;
use crate::memory::{Byte, Intent, Kind};
use crate::ssa::rule::Rule;
use crate::ssa::shape::{Scalar, Shape, Typed, Words};
use crate::stop::{Step, undefined, unsupported};
use crate::word::{Tag, Word};

impl<'a, E: Environment<'a>> Machine<'a, E> {
    /// A call to an intrinsic. The operands of its bundles follow its `arguments`.
    pub fn intrinsic(
        &mut self,
        which: Intrinsic,
        function: &Function,
        inst: Inst,
        arguments: &[Typed],
        result: &Shape,
    ) -> Step<Words> {
        use Intrinsic::*;
        let word = |index: usize| arguments[index].words[0];
        match which {
            Memcpy | MemcpyInline | Memmove | Memset | MemsetInline => {
                let size = self.demand_size(&arguments[2], "the size of a copy")?;
                if word(3).bits != 0 && size != 0 {
                    if !matches!(which, Memset | MemsetInline) {
                        E::volatile(self, word(1), size, None)?;
                    }
                    E::volatile(self, word(0), size, Some(&arguments[2]))?;
                }
                match which {
                    Memmove => self.copy(word(0), word(1), size)?,
                    Memset | MemsetInline => self.fill(word(0), word(1), size)?,
                    _ => self.copy_apart(word(0), word(1), size)?,
                }
            }
            LifetimeStart | LifetimeEnd => {
                self.mark_lifetime(word(arguments.len() - 1), which == LifetimeStart)
            }
            Assume => self.assume(function, inst, arguments)?,
            VaStart => self.start_varargs(word(0))?,
            VaCopy => self.copy_varargs(word(0), word(1))?,
            VaEnd | DoNothing | SideEffect | NoAliasScopeDecl | Prefetch | InvariantEnd => {}
            InvariantStart => {
                self.doubt("memory that is promised to stay the same may have been changed");
                return Ok(smallvec![Word::new(0)]);
            }
            // The answers that lowering gives when it knows nothing. A pass may know more.
            IsConstant => return Ok(smallvec![Word::tagged(0, self.result_tag(Tag::CHOSEN))]),
            ObjectSize => {
                let tag = self.result_tag(Tag::CHOSEN);
                return Ok(result.filled(|width| {
                    Word::tagged(if word(1).bits == 0 { word::mask(width) } else { 0 }, tag)
                }));
            }
            StackSave => return Ok(smallvec![Word::new(self.thread.stack.len() as u64 + 1)]),
            StackRestore => {
                let objects = (self.demand(word(0), "a saved stack")? as usize).wrapping_sub(1);
                if !(self.frame().stack_mark.0..=self.thread.stack.len()).contains(&objects) {
                    return unsupported("restoring a stack that another function saved");
                }
                let low_stack = self.stack_mark().1;
                self.release_stack((objects, low_stack));
            }
            LoadRelative => {
                let offset = word::signed(
                    arguments[1].shape.lane().bits.min(64),
                    self.demand(word(1), "an offset")?,
                );
                let distance = self.load_scalar(word(0).offset(offset as u64), Scalar::int(32))?;
                let distance = word::signed(32, self.demand(distance, "a relative pointer")?);
                let address =
                    word(0).bits.wrapping_add_signed(distance) & word::mask(result.lane().bits);
                return Ok(smallvec![self.resolve(Word::new(address))?]);
            }
            MaskedLoad | MaskedGather => {
                return self.masked(&arguments[0], &arguments[1], &arguments[2], Intent::Read);
            }
            MaskedStore | MaskedScatter => {
                drop(self.masked(&arguments[1], &arguments[2], &arguments[0], Intent::Write)?)
            }
            Trap | DebugTrap | UbsanTrap => E::trap(self, which == DebugTrap)?,
            _ => {
                let count = function.call(self.image.cx, inst).map_or(0, |call| call.args().len());
                return self.compute_intrinsic(
                    which,
                    function.inst(inst).flags,
                    &arguments[..count],
                    result,
                );
            }
        }
        Ok(Words::new())
    }

    fn mark_lifetime(&mut self, pointer: Word, starts: bool) {
        let is_alloca = |object: &crate::memory::Object| {
            object.kind == Kind::Stack && object.base == pointer.bits
        };
        if !self.memory.object(pointer.tag).is_some_and(is_alloca) {
            if !pointer.is_poison() {
                self.doubt("a lifetime marker is not on an `alloca`");
            }
            return;
        }
        if starts {
            self.memory.refill(pointer.tag, Byte::UNDEF);
        }
        self.memory.set_live(pointer.tag, starts);
    }

    fn assume(&mut self, function: &Function, inst: Inst, arguments: &[Typed]) -> Step {
        if self.demand(arguments[0].words[0], "an assumption")? == 0 {
            return undefined("an assumption is false");
        }
        let mut rest = &arguments[1..];
        for (tag, operands) in
            function.call(self.image.cx, inst).into_iter().flat_map(|call| call.bundles())
        {
            let operands = rest.split_off(..operands.len()).expect("every operand has a slot");
            let (mut rule, Some(mut value)) = (Rule::default(), operands.first().cloned()) else {
                continue;
            };
            match (Attr::from_keyword(tag), operands) {
                (Some(kind @ (Attr::NonNull | Attr::NoUndef)), _) => rule.add(kind, 0),
                (Some(kind @ (Attr::Align | Attr::Dereferenceable)), [_, number, offset @ ..])
                    if value.words.len() == 1 =>
                {
                    rule.add(kind, self.demand_size(number, "an assumed size")?);
                    if let Some(offset) = offset.first() {
                        value.words[0] = value.words[0]
                            .offset(self.demand_size(offset, "an assumed offset")?.wrapping_neg());
                    }
                }
                _ if tag == b"ignore" => continue,
                _ => {
                    self.doubt("an assumption of a kind that is not modelled may be false");
                    continue;
                }
            }
            rule.no_undef = true;
            self.enforce(&rule, &value.shape, &mut value.words, "an assumed value")?;
        }
        Ok(())
    }
}
