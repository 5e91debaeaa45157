//! The intrinsics of x86 and NEON that shuffle lanes, or interleave them in memory.

use passwright_ir::Inst;

use super::access::Request;
use super::compute::Operand;
use super::intrinsic::{deinterleave, interleave};
use super::{Encoder, Lane};
use crate::obstacle::{Result, uncovered};

impl Encoder<'_> {
    /// A call to the intrinsic `name`, which the IR treats as a plain call.
    pub(super) fn target_intrinsic(
        &mut self,
        inst: Inst,
        name: &str,
        x: &[Operand],
    ) -> Result<Vec<Lane>> {
        let words: Vec<&str> = name.split('.').collect();
        let lanes = match words[1..] {
            ["aarch64", "neon", "tbl1", ..] => {
                self.shuffle_bytes(x, |_, pick| (pick < 16).then_some(pick))
            }
            ["aarch64", "neon", operation, ..] => self.structured(inst, operation, x)?,
            ["arm", "neon", operation, ..] => {
                self.structured(inst, operation.strip_prefix('v').unwrap_or(""), x)?
            }
            ["x86", "ssse3", "pshuf", "b", "128"] | ["x86", "avx2", "pshuf", "b"] => {
                self.shuffle_bytes(x, |index, pick| (pick < 128).then_some(index & !15 | pick & 15))
            }
            _ => None,
        };
        let members = self.members(self.function.inst(inst).ty)?;
        let widths = members.iter().map(|member| member.scalar.bits());
        match lanes.filter(|lanes| lanes.iter().map(|lane| self.t.width(lane.bits)).eq(widths)) {
            Some(lanes) => self.with_float_flags(inst, lanes),
            None => uncovered(format!("the intrinsic @{name}")),
        }
    }

    /// A shuffle with a constant mask. `source` says which byte a lane takes for its entry in the mask,
    /// if it isn't zero.
    fn shuffle_bytes(
        &self,
        x: &[Operand],
        source: fn(usize, usize) -> Option<usize>,
    ) -> Option<Vec<Lane>> {
        let (t, [bytes, mask]) = (self.t, x) else { return None };
        let lane = |(index, pick): (usize, &Lane)| {
            let number =
                t.small_value(pick.bits).filter(|_| pick.poison == t.truth(false))? as usize;
            source(index, number)
                .map_or(Some(Lane::plain(t, t.number(8, 0))), |it| bytes.lanes.get(it).copied())
        };
        mask.lanes.iter().enumerate().map(lane).collect()
    }

    /// `ld2` to `ld4` and `st2` to `st4`. On 32-bit ARM the pointer comes first, and an alignment last.
    fn structured(
        &mut self,
        inst: Inst,
        operation: &str,
        x: &[Operand],
    ) -> Result<Option<Vec<Lane>>> {
        let (cx, t, result) = (self.cx, self.t, self.function.inst(inst).ty);
        let (writes, factor) = match operation.as_bytes() {
            [b'l', b'd', digit @ b'2'..=b'4'] => (false, usize::from(digit - b'0')),
            [b's', b't', digit @ b'2'..=b'4'] => (true, usize::from(digit - b'0')),
            _ => return Ok(None),
        };
        let registers: Vec<&Operand> =
            x.iter().filter(|it| cx.as_vector(it.ty).is_some()).collect();
        let types: Vec<_> = match writes {
            true => registers.iter().map(|register| register.ty).collect(),
            false => cx.as_struct(result).map_or(Vec::new(), |it| it.fields().to_vec()),
        };
        let align = x
            .iter()
            .find(|it| cx.int_width(it.ty).is_some())
            .map_or(Some(1), |it| t.small_value(it.lanes[0].bits));
        let (Some(pointer), Some(vector), Some(align)) = (
            x.iter().find(|it| cx.address_space(it.ty).is_some()),
            types.first().and_then(|&it| cx.as_vector(it)),
            align,
        ) else {
            return Ok(None);
        };
        let (scalar, count) =
            (self.scalar(vector.element)?, factor as u64 * u64::from(vector.lanes));
        if types != vec![types[0]; factor]
            || !scalar.bits().is_multiple_of(8)
            || !align.max(1).is_power_of_two()
        {
            return Ok(None);
        }
        let step = u64::from(scalar.size());
        let size = t.number(self.shared.pointer_bits, count * step);
        let target = self.permit(pointer.lanes[0], Request { inst, size, align, writes });
        if self.is_replacement()
            && self.function.call(cx, inst).is_some_and(|call| call.info().tail.is_some())
        {
            self.undefined_if(
                t.map_leaves(target.pointer.object, |object| super::is_local(t, object)),
            );
        }
        if !writes {
            let lanes = (0..count).map(|index| self.load(&target, index * step, scalar));
            return Ok(Some(deinterleave(&lanes.collect::<Result<Vec<_>>>()?, factor)));
        }
        let fields: Vec<&[Lane]> = registers.iter().map(|register| &register.lanes[..]).collect();
        for (index, lane) in (0..).zip(interleave(&fields)) {
            self.store(&target, index * step, scalar, lane)?;
        }
        Ok(Some(Vec::new()))
    }
}
