//! Splits an address into a variable part and a constant offset, so that accesses can be sorted
//! into adjacent ones.

use passwright_core::{Flags, IntOp};
use passwright_ir::{Context, Function, GepStep, Op, Value};
use smallvec::SmallVec;

/// How many instructions one address is followed through.
const STEPS: u32 = 32;

/// `pointer + Σ value × scale`, in the width of an index. Two addresses with equal bases differ by
/// exactly the difference of their offsets.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Base {
    pointer: Value,
    terms: SmallVec<[(Value, i64); 2]>,
}

struct Splitter<'a> {
    function: &'a Function,
    cx: &'a Context,
    index_bits: u32,
    steps: u32,
    terms: SmallVec<[(Value, i64); 2]>,
    offset: i64,
}

pub(crate) fn split_address(
    function: &Function,
    cx: &Context,
    address: Value,
) -> Option<(Base, i64)> {
    let index_bits =
        cx.data_layout().index_bits(cx.address_space(function.value_type(cx, address))?);
    let unused_bits = 64u32.checked_sub(index_bits)?;
    let mut splitter =
        Splitter { function, cx, index_bits, steps: 0, terms: SmallVec::new(), offset: 0 };
    let mut pointer = address;
    while let Some(inner) = splitter.step_over_gep(pointer) {
        pointer = inner;
    }
    let Splitter { terms, offset, .. } = splitter;
    Some((Base { pointer, terms }, offset << unused_bits >> unused_bits))
}

impl Splitter<'_> {
    /// Adds the offset of `pointer` from its base, if it is a `getelementptr`, and gives that base.
    fn step_over_gep(&mut self, pointer: Value) -> Option<Value> {
        let (function, cx) = (self.function, self.cx);
        let gep = pointer.as_inst().filter(|_| self.steps < STEPS)?;
        let (Op::GetElementPtr(source), &[base, ref indices @ ..]) =
            (function.op(gep), function.operands(gep))
        else {
            return (function.op(gep) == Op::Cast(passwright_ir::CastOp::Bitcast))
                .then(|| {
                    self.steps += 1;
                    function.operand(gep, 0)
                })
                .filter(|&inner| function.value_type(cx, inner) == function.inst(gep).ty);
        };
        let parts: SmallVec<[GepStep; 4]> =
            cx.gep_steps(source, indices.iter().copied()).collect::<Option<_>>()?;
        self.steps += 1;
        for part in parts {
            match part {
                GepStep::Elements { index, size } => self.add(index, size),
                GepStep::Field(bytes) => self.offset = self.offset.wrapping_add(bytes),
            }
        }
        Some(base)
    }

    /// Adds `value × scale`. Recurses at most [`STEPS`] times.
    fn add(&mut self, value: Value, scale: i64) {
        let (function, cx) = (self.function, self.cx);
        let constant = |value| cx.as_int(value).and_then(|number| number.to_i64());
        if let Some(number) = constant(value) {
            self.offset = self.offset.wrapping_add(number.wrapping_mul(scale));
            return;
        }
        // Narrower arithmetic wraps before it is extended.
        let is_open = self.steps < STEPS
            && cx.int_width(function.value_type(cx, value)) == Some(self.index_bits);
        if let Some(inst) = value.as_inst().filter(|_| is_open)
            && let (Op::Int(op), &[left, right]) = (function.op(inst), function.operands(inst))
        {
            self.steps += 1;
            let adds = op == IntOp::Add || function.inst(inst).flags.contains(Flags::DISJOINT);
            match (op, constant(right)) {
                _ if adds => {
                    return [left, right].into_iter().for_each(|part| self.add(part, scale));
                }
                (IntOp::Mul, Some(factor)) => return self.add(left, scale.wrapping_mul(factor)),
                (IntOp::Shl, Some(shift @ 0..64)) => return self.add(left, scale << shift),
                _ => {}
            }
        }
        self.terms.push((value, scale));
    }
}
