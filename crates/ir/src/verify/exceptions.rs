//! Landing pads and funclets.

use super::{Check, Fault, Verifier, require};
use crate::{Block, Inst, Op, Type, TypeData, Value};

impl Verifier<'_> {
    fn op_of(&self, value: Value) -> Option<Op> {
        value.as_inst().map(|inst| self.function.op(inst))
    }

    /// The operation that `target` starts with, after its phis.
    fn pad_of(&self, target: Value) -> Option<Op> {
        Some(self.function.op(self.function.first_non_phi(target.as_block()?)?))
    }

    fn has_personality(&self) -> Check {
        let header = self.cx.global(self.function.global()).as_function();
        require!(
            header.is_some_and(|header| header.personality.is_some()),
            "the function needs a `personality`"
        );
        Ok(())
    }

    /// Checks an exception pad, and gives the type that its result must have.
    pub(super) fn exception_pad(&self, inst: Inst) -> Result<Type, Fault> {
        let (function, cx) = (self.function, self.cx);
        let (block, operands) = (function.block_of(inst), function.operands(inst));
        self.has_personality()?;
        require!(
            function.first_non_phi(block) == Some(inst),
            "only phis can come before an exception pad"
        );
        require!(block != function.entry(), "an exception pad can't be in the entry block");
        self.only_unwinding_enters(inst, block)?;

        let is_parent = |parent| {
            cx.is_zero(parent) || matches!(self.op_of(parent), Some(Op::CatchPad | Op::CleanupPad))
        };
        match (function.op(inst), operands) {
            (Op::LandingPad { cleanup }, clauses) => {
                require!(
                    cleanup || !clauses.is_empty(),
                    "a landing pad needs a clause or `cleanup`"
                );
                for &clause in clauses {
                    let is_filter =
                        matches!(cx.type_data(self.type_of(clause)), TypeData::Array(..));
                    require!(
                        clause.as_constant().is_some() && (is_filter || self.is_pointer(clause)),
                        "a clause is a constant pointer or array"
                    );
                }
                return Ok(function.inst(inst).ty);
            }
            (Op::CatchPad, &[parent, ..]) => {
                require!(
                    matches!(self.op_of(parent), Some(Op::CatchSwitch { .. })),
                    "a `catchpad` is within a `catchswitch`"
                );
            }
            (Op::CleanupPad, &[parent, ..]) if is_parent(parent) => {}
            (Op::CatchSwitch { unwinds }, &[parent, ref targets @ ..]) if is_parent(parent) => {
                let (handlers, unwind) =
                    targets.split_at(targets.len().saturating_sub(unwinds.into()));
                require!(
                    !handlers.is_empty()
                        && handlers
                            .iter()
                            .all(|&handler| self.pad_of(handler) == Some(Op::CatchPad)),
                    "a `catchswitch` needs handlers that start with `catchpad`"
                );
                self.unwinds_to_funclet(unwind)?;
            }
            _ => return Err("the parent of a pad is `none`, a `catchpad` or a `cleanuppad`".into()),
        }
        Ok(Type::TOKEN)
    }

    fn only_unwinding_enters(&self, pad: Inst, block: Block) -> Check {
        let function = self.function;
        for edge in function.uses(block) {
            let is_last = edge.index + 1 == function.operands(edge.user).len();
            let allowed = match (function.op(pad), function.op(edge.user)) {
                (Op::CatchPad, Op::CatchSwitch { unwinds }) => {
                    function.operands(pad).first() == Some(&edge.user.into())
                        && !(unwinds && is_last)
                }
                (Op::CatchPad, _) => false,
                (_, Op::Invoke(_)) => is_last,
                (Op::LandingPad { .. }, _) => false,
                (_, from) => {
                    is_last && matches!(from, Op::CleanupRet | Op::CatchSwitch { unwinds: true })
                }
            };
            require!(allowed, "only unwinding can enter this block");
            let leaves_itself = function.op(pad) != Op::CatchPad
                && (edge.user == pad
                    || function.op(edge.user) == Op::CleanupRet
                        && function.operand(edge.user, 0) == pad.into());
            require!(!leaves_itself, "a pad can't handle its own exceptions");
        }
        Ok(())
    }

    fn unwinds_to_funclet(&self, targets: &[Value]) -> Check {
        let is_funclet = |&target: &Value| {
            matches!(self.pad_of(target), Some(Op::CleanupPad | Op::CatchSwitch { .. }))
        };
        require!(
            targets.len() <= 1 && targets.iter().all(is_funclet),
            "this must unwind to a `cleanuppad` or `catchswitch`"
        );
        Ok(())
    }

    /// Checks a `resume`, `catchret` or `cleanupret`.
    pub(super) fn exception_exit(&self, inst: Inst) -> Check {
        self.has_personality()?;
        let operands = self.function.operands(inst);
        match (self.function.op(inst), self.op_of(operands[0]), &operands[1..]) {
            (Op::Resume, _, []) if operands[0].as_block().is_none() => Ok(()),
            (Op::CatchRet, Some(Op::CatchPad), [target]) if target.as_block().is_some() => Ok(()),
            (Op::CleanupRet, Some(Op::CleanupPad), unwind) => self.unwinds_to_funclet(unwind),
            (op, ..) => {
                Err(format!("`{}` must name the kind of pad that it leaves", op.keyword()).into())
            }
        }
    }

    pub(super) fn unwinds_to_pad(&self, target: Value) -> Check {
        require!(
            self.pad_of(target).is_some_and(Op::is_exception_pad),
            "an `invoke` must unwind to an exception pad"
        );
        Ok(())
    }
}
