//! Reads constants as memory: loads of constant globals, and bitcasts.

use passwright_core::{Float, FloatFormat, Int};
use passwright_ir::{Constant, ConstantKind, Type, TypeData};

use super::address::Address;
use super::{Folder, MOST_MEMBERS};

impl Folder<'_> {
    pub(super) fn load(self, address: Constant, ty: Type) -> Option<Constant> {
        let address = Address::of(self.cx, address)?;
        let contents = self.cx.global(address.global).constant_contents()?;
        self.reinterpret(contents, u64::try_from(address.offset).ok()?, ty)
    }

    /// The value of type `ty` that lies `offset` bytes into `whole`.
    pub fn reinterpret(self, whole: Constant, offset: u64, ty: Type) -> Option<Constant> {
        let cx = self.cx;
        let size = cx.store_size(ty)?;
        let (part, offset) = self.innermost(whole, offset, size, Some(ty))?;
        let data = cx.constant_data(part);
        if data.ty == ty && offset == 0 {
            return Some(part);
        }
        match *cx.type_data(ty) {
            TypeData::Pointer(_) => {
                (ty == Type::PTR && self.bits(part, offset, size)?.is_zero()).then(|| cx.zero(ty))
            }
            TypeData::Vector(vector) => {
                let stride = self.whole_bytes(vector.element)?;
                self.build(ty, |lane| {
                    self.reinterpret(part, offset + lane * stride, vector.element)
                })
            }
            TypeData::Int(_) => {
                Some(cx.int_constant(self.bits(part, offset, self.whole_bytes(ty)?)?))
            }
            TypeData::Float(format) => {
                let bits = self.bits(part, offset, self.whole_bytes(ty)?)?;
                Some(cx.float_constant(Float::from_bits(format, bits.to_u128()?)))
            }
            _ => None,
        }
    }

    /// The integer in `size` bytes at `offset` of `whole`, unless one is padding or part of an address.
    fn bits(self, whole: Constant, offset: u64, size: u64) -> Option<Int> {
        let big_endian = self.cx.data_layout().is_big_endian();
        let byte = |index| {
            let (scalar, at) = self.innermost(whole, offset + index, 1, None)?;
            let data = self.cx.constant_data(scalar);
            let bytes = match &data.kind {
                ConstantKind::Zero if data.ty == Type::PTR => return Some(0),
                ConstantKind::Int(value) => value.to_le_bytes(),
                ConstantKind::Float(value) => value.to_bits().to_le_bytes().to_vec(),
                _ => return None,
            };
            let size = self.whole_bytes(data.ty)?;
            bytes.get(if big_endian { size - 1 - at } else { at } as usize).copied()
        };
        let mut bytes =
            (size <= MOST_MEMBERS).then(|| (0..size).map(byte).collect::<Option<Vec<u8>>>())??;
        if big_endian {
            bytes.reverse();
        }
        Some(Int::from_le_bytes(8 * size as u32, &bytes))
    }

    /// The smallest member of `whole` that holds `size` bytes at `offset`, or the first that has the
    /// type `wanted`, and the offset into that.
    fn innermost(
        self,
        whole: Constant,
        offset: u64,
        size: u64,
        wanted: Option<Type>,
    ) -> Option<(Constant, u64)> {
        let cx = self.cx;
        let holds = |&(part, offset): &(Constant, u64)| {
            let room = cx.store_size(cx.constant_data(part).ty);
            offset.checked_add(size).is_some_and(|end| Some(end) <= room)
        };
        let mut found = Some((whole, offset)).filter(holds)?;
        while Some(cx.constant_data(found.0).ty) != wanted
            && let Some(inner) = self.member_at(found.0, found.1).filter(holds)
        {
            found = inner;
        }
        Some(found)
    }

    /// The last member of `whole` that starts at or before `offset`, and the offset into that.
    fn member_at(self, whole: Constant, offset: u64) -> Option<(Constant, u64)> {
        let cx = self.cx;
        let ty = cx.constant_data(whole).ty;
        let every = |stride: u64| Some((offset.checked_div(stride)?, offset % stride));
        let (index, inside) = match *cx.type_data(ty) {
            TypeData::Array(element, _) => every(cx.alloc_size(element)?)?,
            TypeData::Vector(vector) => every(self.whole_bytes(vector.element)?)?,
            TypeData::Struct(_) => {
                let starts = &cx.type_layout(ty)?.field_offsets;
                let index = starts.partition_point(|&start| start <= offset).checked_sub(1)?;
                (index as u64, offset - starts[index])
            }
            _ => return None,
        };
        Some((cx.constant_member(whole, index)?, inside))
    }

    /// The size of the scalar `ty`, if its bits fill whole bytes in the target's byte order.
    fn whole_bytes(self, ty: Type) -> Option<u64> {
        let bits = self.cx.type_layout(ty)?.bits;
        let irregular =
            matches!(self.cx.float_format(ty), Some(FloatFormat::X87 | FloatFormat::DoubleDouble));
        (bits % 8 == 0 && !irregular).then_some(bits / 8)
    }
}
