//! Constants, as operands and as the contents of globals.

use passwright_core::Int;
use passwright_ir::{Constant, ConstantKind, Value};

use super::{Encoder, Lane, Scalar};
use crate::obstacle::{Result, uncovered};

impl Encoder<'_> {
    pub(super) fn constant(&mut self, constant: Constant) -> Result<Vec<Lane>> {
        self.nested(|this| this.lanes_of(constant))
    }

    fn lanes_of(&mut self, constant: Constant) -> Result<Vec<Lane>> {
        let (t, data) = (self.t, self.cx.constant_data(constant));
        let members = self.members(data.ty)?;
        let widths = members.iter().map(|member| member.scalar.bits());
        let number = |value: Int| Lane::plain(t, t.int(value));
        Ok(match &data.kind {
            _ if members.is_empty() => Vec::new(),
            ConstantKind::Int(value) => vec![number(value.clone())],
            ConstantKind::Float(value) => {
                vec![number(Int::from_u128(value.format().bits(), value.to_bits()))]
            }
            ConstantKind::Zero => widths.map(|width| number(Int::from_u64(width, 0))).collect(),
            ConstantKind::Undef => widths.map(|width| self.undef(width)).collect(),
            ConstantKind::Poison => widths.map(|width| Lane::poison(t, width)).collect(),
            ConstantKind::Bytes(bytes) => {
                bytes.iter().map(|&byte| number(Int::from_u64(8, byte.into()))).collect()
            }
            ConstantKind::Splat(lane) => self.constant(*lane)?.repeat(members.len()),
            ConstantKind::Aggregate(members) => members
                .iter()
                .map(|&member| self.constant(member))
                .collect::<Result<Vec<_>>>()?
                .concat(),
            ConstantKind::Global(global) => vec![self.address_of(*global)?],
            ConstantKind::Expr(expr) if expr.in_range.is_none() => {
                let operands: Vec<Value> =
                    expr.operands.iter().map(|&operand| operand.into()).collect();
                self.compute(expr.op, expr.flags, &operands, data.ty)?
            }
            ConstantKind::Expr(_) => return uncovered("`inrange`"),
            ConstantKind::InlineAsm(_) => return uncovered("inline assembly"),
            ConstantKind::BlockAddress(..) => return uncovered("`blockaddress`"),
            _ => return uncovered("this kind of constant"),
        })
    }

    /// The scalar of `contents` that has the byte at `offset`, and where it starts. Padding is zero.
    pub(super) fn scalar_at(
        &mut self,
        mut contents: Constant,
        offset: u64,
    ) -> Result<(Lane, Scalar, u64)> {
        let (cx, t, mut start) = (self.cx, self.t, 0);
        let byte = |lane| Ok((lane, Scalar::Int(8), offset));
        loop {
            self.shared.spend()?;
            let (data, rest) = (cx.constant_data(contents), offset - start);
            let ty = data.ty;
            if cx.store_size(ty).is_none_or(|size| rest >= size) {
                return byte(Lane::plain(t, t.number(8, 0)));
            }
            if !cx.is_aggregate(ty) {
                let (scalar, lanes) = (self.members(ty)?[0].scalar, self.constant(contents)?);
                if !scalar.bits().is_multiple_of(8) {
                    return byte(self.packed_byte(lanes, rest)?);
                }
                let size = u64::from(scalar.size());
                return Ok((lanes[(rest / size) as usize], scalar, offset - rest % size));
            }
            let index = match (&data.kind, cx.as_struct(ty).and(cx.type_layout(ty))) {
                // These have no defined byte, even in their padding.
                (ConstantKind::Undef, _) => return byte(self.undef(8)),
                (ConstantKind::Poison, _) => return byte(Lane::poison(t, 8)),
                (_, Some(layout)) => {
                    layout.field_offsets.partition_point(|&at| at <= rest) as u64 - 1
                }
                (_, None) => rest / self.size_of(self.member_at(ty, 0)?.0)?,
            };
            let Some(member) = cx.constant_member(contents, index) else {
                return uncovered("this kind of constant");
            };
            (contents, start) = (member, start + self.member_at(ty, index)?.1);
        }
    }

    /// The byte at `offset` of `lanes` that are no whole bytes. They lie in memory as one integer.
    fn packed_byte(&mut self, mut lanes: Vec<Lane>, offset: u64) -> Result<Lane> {
        let (t, width) = (self.t, self.t.width(lanes[0].bits));
        let size = (width * lanes.len() as u32).div_ceil(8);
        let mut low = 8 * offset as u32;
        if self.shared.is_big_endian {
            lanes.reverse();
            low = 8 * (size - 1) - low;
        }
        let mut lanes: Vec<Lane> = lanes
            .into_iter()
            .take((low + 8).div_ceil(width) as usize)
            .skip((low / width) as usize)
            .collect();
        self.make_independent(&mut lanes)?;
        let joined = t.concat(&lanes.iter().rev().map(|lane| lane.bits).collect::<Vec<_>>());
        let bits = t.extract(t.zext(joined, t.width(joined) + 8), low % width, 8);
        Ok(Lane::new(t, bits, t.any(lanes.iter().map(|lane| lane.poison))))
    }
}
