//! The variables that count the iterations of a loop which tests at its bottom.

use passwright_core::{IntOp, IntPredicate};
use passwright_flow::Loop;
use passwright_ir::edit::terminator;
use passwright_ir::{Block, Context, Function, Inst, Op, Value};

use crate::place::constant_offset;

/// The two blocks that lead to the header of a loop.
#[derive(Clone, Copy)]
pub(super) struct Edges {
    pub header: Block,
    /// It ends in a jump.
    pub preheader: Block,
    pub latch: Block,
}

impl Edges {
    pub fn of(function: &Function, cycle: Loop<'_, Block>) -> Option<Self> {
        let (header, preheader, &[latch]) = (cycle.header(), cycle.preheader()?, cycle.latches())
        else {
            return None;
        };
        let is_plain = function.op(terminator(function, preheader)) == Op::Jump
            && function.uses(header).count() == 2;
        is_plain.then_some(Self { header, preheader, latch })
    }

    /// What the header's `phi` is in the first iteration.
    pub fn start(self, function: &Function, phi: Inst) -> Value {
        function.phi_input(phi, self.preheader).expect("a phi has an input for each edge")
    }
}

/// Whether `cycle` computes `value`.
pub(super) fn varies(function: &Function, cycle: Loop<'_, Block>, value: Value) -> bool {
    value.as_inst().is_some_and(|inst| cycle.contains(function.block_of(inst)))
}

/// An integer or a pointer to which each iteration adds a constant.
#[derive(Clone, Copy)]
pub(super) struct Variable {
    pub phi: Inst,
    /// `phi + step`
    pub update: Inst,
    /// For a pointer, in bytes.
    pub step: i64,
    pub bits: u32,
}

impl Variable {
    pub fn of(function: &Function, cx: &Context, edges: Edges, phi: Inst) -> Option<Self> {
        (function.op(phi) == Op::Phi && function.block_of(phi) == edges.header).then_some(())?;
        let (update, ty) =
            (function.phi_input(phi, edges.latch)?.as_inst()?, function.inst(phi).ty);
        let (step, bits) = match function.op(update) {
            Op::Int(IntOp::Add) => {
                (cx.as_int(function.operand(update, 1))?.to_i64()?, cx.int_width(ty)?)
            }
            _ => {
                let (layout, space) =
                    (cx.data_layout(), cx.address_space(ty).filter(|_| !cx.is_non_integral(ty))?);
                let bits = Some(layout.index_bits(space))
                    .filter(|&it| it == layout.pointer_bits(space))?;
                (constant_offset(function, cx, update)?, bits)
            }
        };
        let is_small = (1..1 << 24).contains(&step.unsigned_abs()) && bits <= 64;
        (function.operand(update, 0) == phi.into() && is_small).then_some(Self {
            phi,
            update,
            step,
            bits,
        })
    }
}

/// The latch goes on while the variable's update has `predicate` to `bound`, which it approaches.
#[derive(Clone, Copy)]
pub(super) struct Counter {
    pub variable: Variable,
    pub predicate: IntPredicate,
    pub bound: Value,
    /// Whether the phi is compared in place of the update, as in `while (n--)`. Only `!=` may do that.
    pub lags: bool,
}

impl Counter {
    pub fn of(
        function: &Function,
        cx: &Context,
        cycle: Loop<'_, Block>,
        edges: Edges,
    ) -> Option<Self> {
        use IntPredicate::*;
        let test = Some(terminator(function, edges.latch))
            .filter(|&it| function.op(it) == Op::Branch)
            .filter(|_| function.successors(edges.latch).any(|to| !cycle.contains(to)))?;
        let compare = function.operand(test, 0).as_inst()?;
        let (Op::ICmp(mut predicate), &[mut tested, mut bound]) =
            (function.op(compare), function.operands(compare))
        else {
            return None;
        };
        if function.operand(test, 1) != edges.header.into() {
            predicate = predicate.inverse();
        }
        if varies(function, cycle, bound) {
            (tested, bound, predicate) = (bound, tested, predicate.swapped());
        }
        let tested = tested.as_inst().filter(|_| !varies(function, cycle, bound))?;
        let lags = function.op(tested) == Op::Phi;
        let phi = if lags { tested } else { function.operands(tested).first()?.as_inst()? };
        let variable = Variable::of(function, cx, edges, phi)?;
        let approaches = match predicate {
            Ne => true,
            _ if lags => false,
            Slt | Ult | Sle | Ule => variable.step > 0,
            Sgt | Ugt | Sge | Uge => variable.step < 0,
            Eq => false,
        };
        (approaches && (lags || variable.update == tested)).then_some(Self {
            variable,
            predicate,
            bound,
            lags,
        })
    }
}
