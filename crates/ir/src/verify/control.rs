//! Blocks, phis and dominance.

use passwright_core::Diagnostic;

use super::{Check, Scratch, Verifier, require};
use crate::{Attr, Block, Inst, Op, Type, Use, ValueKind};

impl Verifier<'_> {
    /// What must hold before the graph can be analysed.
    pub(super) fn shape(&self) -> Result<(), Diagnostic> {
        let function = self.function;
        let params = function.params().map(|param| self.type_of(param));
        if !params.eq(self.cx.signature(function.global()).params().iter().copied()) {
            return Err(self.in_function("the body's parameters are not those of the signature"));
        }
        let entry =
            function.blocks().next().ok_or_else(|| self.in_function("a body needs a block"))?;
        for block in function.blocks() {
            let last =
                function.last_inst(block).ok_or_else(|| self.in_function("a block is empty"))?;
            if !function.op(last).is_terminator() {
                return Err(self.locate(last, "a block must end in a terminator"));
            }
            for target in function.successors(block) {
                if target == entry {
                    return Err(self.locate(last, "nothing can branch to the entry block"));
                }
                if !function.has_block(target) {
                    return Err(self.locate(last, "this branches to a block that was removed"));
                }
            }
        }
        let attributes = self.cx.function_attributes(function.global());
        for (index, &set) in attributes.params().iter().enumerate().take(function.params().len()) {
            if self.cx.has_attribute(set, Attr::SwiftError) {
                self.swift_error_uses(function.param(index))
                    .map_err(|fault| self.in_function(&fault))?;
            }
        }
        if function.is_address_taken(entry) {
            return Err(self.in_function("the address of the entry block can't be taken"));
        }
        Ok(())
    }

    #[inline]
    pub(super) fn phis(&mut self, block: Block) -> Result<(), Diagnostic> {
        let function = self.function;
        for (index, phi) in function.phis(block).enumerate() {
            if index == 0 {
                self.scratch.edges.clear();
                self.scratch.edges.extend(function.predecessors(block));
                self.scratch.edges.sort_unstable();
            }
            self.phi(phi).map_err(|fault| self.locate(phi, &fault))?;
        }
        Ok(())
    }

    fn phi(&mut self, phi: Inst) -> Check {
        let function = self.function;
        let ty = function.inst(phi).ty;
        require!(ty != Type::TOKEN && self.is_data(ty), "a phi can't have this type");
        require!(
            function.records_before(phi).next().is_none(),
            "a debug record can't come before a phi"
        );
        let (pairs, odd) = function.operands(phi).as_chunks();
        self.scratch.inputs.clear();
        for &[value, source] in pairs {
            require!(self.type_of(value) == ty, "an input doesn't have the phi's type");
            self.scratch
                .inputs
                .push((source.as_block().ok_or("a phi pairs values with blocks")?, value));
        }
        let Scratch { edges, inputs, .. } = &mut self.scratch;
        inputs.sort_unstable_by_key(|&(source, _)| source);
        require!(
            odd.is_empty() && inputs.iter().map(|(source, _)| source).eq(edges.iter()),
            "a phi needs one input for each edge into its block"
        );
        require!(
            inputs.windows(2).all(|pair| pair[0].0 != pair[1].0 || pair[0].1 == pair[1].1),
            "a phi has two different inputs from one block"
        );
        Ok(())
    }

    #[inline]
    pub(super) fn operands_are_available(&self, inst: Inst) -> Check {
        let function = self.function;
        let op = function.op(inst);
        if matches!(op, Op::Phi) {
            let follows_phi =
                function.prev_inst(inst).is_none_or(|prev| matches!(function.op(prev), Op::Phi));
            require!(follows_phi, "phis must come first in their block");
        } else if op.is_terminator() {
            require!(function.next_inst(inst).is_none(), "a terminator must be last in its block");
        }
        for (index, &operand) in function.operands(inst).iter().enumerate() {
            match operand.kind() {
                ValueKind::Inst(definition)
                    if function.is_earlier_in_block(definition, inst) && !matches!(op, Op::Phi) => {
                }
                ValueKind::Inst(definition) => {
                    require!(!function.is_erased(definition), "operand {index} was erased");
                    require!(
                        function.dominates_use(definition, Use { user: inst, index })
                            || self.is_metadata_argument(inst, index),
                        "`{}` is not defined on every path to this use",
                        function.display_value(self.cx, definition)
                    );
                }
                ValueKind::Block(_) => {
                    require!(
                        matches!(op, Op::Phi) || op.is_terminator(),
                        "only a terminator or a phi can name a block"
                    );
                }
                ValueKind::Constant(constant) if index > 0 || op.call_site().is_none() => {
                    super::globals::constant(self.cx, constant)?;
                }
                ValueKind::Param(_) | ValueKind::Constant(_) => {}
            }
        }
        Ok(())
    }

    /// `metadata i32 %x` describes a value without reading it.
    fn is_metadata_argument(&self, inst: Inst, index: usize) -> bool {
        let call = self.function.call(self.cx, inst);
        call.is_some_and(|call| {
            call.signature().params().get(index.wrapping_sub(1)) == Some(&Type::METADATA)
        })
    }
}
