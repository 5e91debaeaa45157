//! The intrinsics that belong to no target.

use passwright_core::{Flags, IntOp};
use passwright_interp::proof::{Lanewise, Rule, reduction_step};
use passwright_ir::{Attr, Inst, Intrinsic};

use super::access::is_block_write;
use super::compute::Operand;
use super::{Encoder, Lane, Scalar};
use crate::obstacle::{Obstacle, Result, uncovered};
use crate::smt::TRUE;

impl Encoder<'_> {
    pub(super) fn intrinsic(
        &mut self,
        inst: Inst,
        which: Intrinsic,
        x: &[Operand],
    ) -> Result<Vec<Lane>> {
        use Intrinsic::*;
        let (t, data) = (self.t, self.function.inst(inst));
        let count = self.members(data.ty)?.len();
        match which {
            DoNothing | SideEffect | NoAliasScopeDecl | Prefetch => {}
            Assume => self.assume(inst, x[0].lanes[0])?,
            LifetimeStart | LifetimeEnd => self.mark_lifetime(inst, which == LifetimeStart, x)?,
            _ if is_block_write(which) => self.write_block(inst, which, x)?,
            Expect | ExpectWithProbability | ThreadLocalAddress => return Ok(x[0].lanes.clone()),
            PtrMask if self.scalar(x[1].ty)?.bits() == self.shared.pointer_bits => {
                return self.each_lane(x, count, |this, x| {
                    this.expose(x[0]);
                    Ok(Lane { bits: t.binary(IntOp::And, x[0].bits, x[1].bits), ..x[0] }
                        .poisoned_if(t, x[1].poison))
                });
            }
            _ if (SAddWithOverflow..=UMulWithOverflow).contains(&which) => {
                let pairs = self.each_lane(x, count / 2, |this, x| {
                    this.with_overflow(which, x).ok_or_else(|| refusal(which))
                })?;
                return Ok((0..2)
                    .flat_map(|part| pairs.iter().map(move |pair| pair[part]))
                    .collect());
            }
            _ => return self.compute_intrinsic(inst, which, x, count),
        }
        Ok(Vec::new())
    }

    /// An intrinsic that only computes its `count` lanes.
    fn compute_intrinsic(
        &mut self,
        inst: Inst,
        which: Intrinsic,
        x: &[Operand],
        count: usize,
    ) -> Result<Vec<Lane>> {
        let (data, Some(first)) = (self.function.inst(inst), x.first()) else {
            return Err(refusal(which));
        };
        if let Some(lanes) = self.rearrange(which, x, count) {
            return self.with_float_flags(inst, lanes);
        }
        if self.cx.is_aggregate(data.ty) || count == 0 || x.iter().any(|it| it.lanes.is_empty()) {
            return Err(refusal(which));
        }
        let scalars = [self.scalar(first.ty)?, self.scalar(data.ty)?];
        if let Some(step) = reduction_step(which) {
            let mut lanes: Vec<Lane> =
                x.iter().flat_map(|operand| operand.lanes.iter().copied()).collect();
            self.make_independent(&mut lanes)?;
            let mut total = lanes[0];
            for &lane in &lanes[1..] {
                total = match step {
                    Lanewise::Op(op) => {
                        self.arithmetic(op, data.flags, scalars[1], &[total, lane])?
                    }
                    Lanewise::Intrinsic(which) => {
                        self.lane_intrinsic(which, data.flags, scalars, &[total, lane])?
                    }
                };
            }
            return self.with_float_flags(inst, vec![total]);
        }
        if x.iter().any(|operand| ![1, count].contains(&operand.lanes.len())) {
            return Err(refusal(which));
        }
        self.each_lane(x, count, |this, x| this.lane_intrinsic(which, data.flags, scalars, x))
    }

    fn lane_intrinsic(
        &mut self,
        which: Intrinsic,
        flags: Flags,
        scalars: [Scalar; 2],
        x: &[Lane],
    ) -> Result<Lane> {
        let lane = match scalars[0] {
            Scalar::Int(_) => self.int_intrinsic(which, x, scalars[1].bits()),
            Scalar::Float(_) => self.float_intrinsic(which, flags, scalars, x)?,
            Scalar::Pointer(_) => None,
        };
        lane.ok_or_else(|| refusal(which))
    }

    /// The `count` lanes of an intrinsic that only moves lanes.
    fn rearrange(&self, which: Intrinsic, x: &[Operand], count: usize) -> Option<Vec<Lane>> {
        use Intrinsic::*;
        let (first, start) =
            (&x[0].lanes, || self.t.small_value(x.last()?.lanes[0].bits)?.try_into().ok());
        let lanes: Vec<Lane> = match which {
            VectorReverse => first.iter().rev().copied().collect(),
            VectorExtract => {
                first.get::<std::ops::RangeFrom<usize>>(start()?..)?.get(..count)?.to_vec()
            }
            VectorInsert => {
                let mut lanes = first.clone();
                lanes
                    .get_mut(start()?..)?
                    .get_mut(..x[1].lanes.len())?
                    .copy_from_slice(&x[1].lanes);
                lanes
            }
            _ if (VectorInterleave2..=VectorInterleave8).contains(&which) => {
                interleave(&x.iter().map(|it| &it.lanes[..]).collect::<Vec<_>>())
            }
            _ if (VectorDeinterleave2..=VectorDeinterleave8).contains(&which) => {
                deinterleave(first, 2 + which as usize - VectorDeinterleave2 as usize)
            }
            _ => return None,
        };
        (lanes.len() == count).then_some(lanes)
    }

    fn assume(&mut self, inst: Inst, condition: Lane) -> Result {
        let (t, condition) = (self.t, self.demand(TRUE, condition));
        self.undefined_if(t.not(t.is_set(condition.bits)));
        for (tag, operands) in
            self.function.call(self.cx, inst).into_iter().flat_map(|call| call.bundles())
        {
            let (mut x, mut rule) = (self.operands(operands)?, Rule::default());
            let number = |index: usize| {
                t.small_value(x.get(index)?.lanes.first()?.bits)
                    .filter(|_| x[index].lanes[0].poison == t.truth(false))
            };
            let is_pointer = x.first().is_some_and(|it| self.cx.address_space(it.ty).is_some());
            match (Attr::from_keyword(tag), x.len(), number(1), number(2)) {
                (Some(kind @ (Attr::NonNull | Attr::NoUndef)), 1, ..) => rule.add(kind, 0),
                (Some(kind @ Attr::Dereferenceable), 2, Some(size), _) if is_pointer => {
                    rule.add(kind, size)
                }
                (Some(kind @ Attr::Align), 2, Some(align), offset)
                | (Some(kind @ Attr::Align), 3, Some(align), offset @ Some(_))
                    if is_pointer && align.is_power_of_two() =>
                {
                    rule.add(kind, align);
                    x[0].lanes[0].bits =
                        t.offset(x[0].lanes[0].bits, offset.unwrap_or(0).wrapping_neg());
                }
                _ if tag == b"ignore" => continue,
                _ if self.is_replacement() => {
                    return uncovered(format!("the assumption {:?}", String::from_utf8_lossy(tag)));
                }
                _ => {
                    self.shared.loosen("an assumption");
                    continue;
                }
            }
            rule.add(Attr::NoUndef, 0);
            let members = self.members(x[0].ty)?;
            self.enforce(&rule, &members, &mut x[0].lanes)?;
        }
        Ok(())
    }
}

fn refusal(which: Intrinsic) -> Obstacle {
    Obstacle::Uncovered(format!("`llvm.{which}`"))
}

/// The first lane of each field, then the second of each, and so on.
pub(super) fn interleave(fields: &[&[Lane]]) -> Vec<Lane> {
    (0..fields[0].len())
        .flat_map(|lane| fields.iter().filter_map(move |field| field.get(lane).copied()))
        .collect()
}

/// The `factor` fields that `lanes` interleave, one after another.
pub(super) fn deinterleave(lanes: &[Lane], factor: usize) -> Vec<Lane> {
    (0..factor).flat_map(|field| lanes.iter().skip(field).step_by(factor).copied()).collect()
}
