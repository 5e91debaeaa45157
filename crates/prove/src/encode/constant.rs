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

    /// The scalar of `contents` that has the byte at `offset`, and where it starts. Padding has none.
    pub(super) fn scalar_at(
        &mut self,
        mut contents: Constant,
        offset: u64,
    ) -> Result<Option<(Lane, Scalar, u64)>> {
        let (cx, mut start) = (self.cx, 0);
        loop {
            self.shared.spend()?;
            let ty = cx.constant_data(contents).ty;
            if !cx.is_aggregate(ty) {
                let members = self.members(ty)?;
                let starts =
                    members.iter().zip(self.constant(contents)?).filter_map(|(member, lane)| {
                        Some((lane, member.scalar, start + member.offset?))
                    });
                let is_whole = |scalar: Scalar| scalar.bits().is_multiple_of(8);
                let mut found = starts.filter(|&(_, scalar, _)| is_whole(scalar));
                return Ok(found.find(|&(_, scalar, at)| {
                    (at..at + u64::from(scalar.size())).contains(&offset)
                }));
            }
            let index = match (cx.as_struct(ty), cx.type_layout(ty), cx.member_type(ty, 0)) {
                (Some(_), Some(layout), _) => layout
                    .field_offsets
                    .iter()
                    .rposition(|&at| at <= offset - start)
                    .map(|it| it as u64),
                (_, _, Some(element)) => (offset - start).checked_div(self.size_of(element)?),
                _ => None,
            };
            let Some((index, member)) =
                index.and_then(|it| Some((it, cx.constant_member(contents, it)?)))
            else {
                return Ok(None);
            };
            (contents, start) = (member, start + self.member_at(ty, index)?.1);
        }
    }
}
