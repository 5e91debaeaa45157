//! The scalars that the values of a type are made of.

use std::rc::Rc;

use passwright_core::{AddressSpace, FloatFormat};
use passwright_ir::{Type, TypeData};

use super::Encoder;
use crate::obstacle::{Obstacle, Result, uncovered};

/// The most scalars in a value, and the most bits in a scalar.
const MOST_LANES: u64 = 1024;
const WIDEST: u32 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Scalar {
    Int(u32),
    Float(FloatFormat),
    Pointer(u32),
}

impl Scalar {
    pub fn bits(self) -> u32 {
        match self {
            Self::Int(bits) | Self::Pointer(bits) => bits,
            Self::Float(format) => format.bits(),
        }
    }

    /// The bytes that it takes in memory.
    pub fn size(self) -> u32 {
        self.bits().div_ceil(8)
    }

    pub fn is_pointer(self) -> bool {
        matches!(self, Self::Pointer(_))
    }
}

/// A scalar inside a value.
#[derive(Clone, Copy, Debug)]
pub(super) struct Member {
    pub scalar: Scalar,
    /// Where its bytes start. A lane that shares a byte with another has none of its own.
    pub offset: Option<u64>,
}

impl Encoder<'_> {
    pub(super) fn members(&mut self, ty: Type) -> Result<Rc<[Member]>> {
        if let Some(members) = self.shapes.get(&ty) {
            return Ok(Rc::clone(members));
        }
        let (cx, mut members, mut pending) = (self.cx, Vec::new(), vec![(ty, 0u64)]);
        while let Some((ty, offset)) = pending.pop() {
            self.shared.spend()?;
            let count = cx.member_count(ty).unwrap_or(1);
            if count.saturating_add(members.len() as u64) > MOST_LANES {
                return Err(Obstacle::TooLarge);
            }
            match *cx.type_data(ty) {
                TypeData::Void | TypeData::Metadata => {}
                TypeData::Vector(vector) if vector.scalable => {
                    return uncovered("scalable vectors");
                }
                TypeData::Struct(_) | TypeData::Array(..) => {
                    for index in (0..count).rev() {
                        let (member, start) = self.member_at(ty, index)?;
                        pending.push((member, offset.wrapping_add(start)));
                    }
                }
                TypeData::Vector(vector) => {
                    let scalar = self.scalar(vector.element)?;
                    let start = |lane: u32| offset.wrapping_add((lane * scalar.size()).into());
                    let offset = |lane| scalar.bits().is_multiple_of(8).then(|| start(lane));
                    members.extend(
                        (0..vector.lanes).map(|lane| Member { scalar, offset: offset(lane) }),
                    );
                }
                _ => members.push(Member { scalar: self.scalar(ty)?, offset: Some(offset) }),
            }
        }
        Ok(Rc::clone(self.shapes.entry(ty).or_insert(members.into())))
    }

    /// The type and the offset of a member of a struct or an array.
    pub(super) fn member_at(&self, ty: Type, index: u64) -> Result<(Type, u64)> {
        let member = self.cx.member_type(ty, index).expect("the index names a member");
        let size = self.size_of(member)?;
        let field =
            self.cx.type_layout(ty).and_then(|layout| layout.field_offsets.get(index as usize));
        Ok((member, field.map_or(index.wrapping_mul(size), |&offset| offset)))
    }

    pub(super) fn size_of(&self, ty: Type) -> Result<u64> {
        self.cx.alloc_size(ty).map_or_else(|| uncovered("types without a fixed size"), Ok)
    }

    /// The scalar that `ty` is, or that its lanes are.
    pub(super) fn scalar(&self, ty: Type) -> Result<Scalar> {
        let (ty, layout) = (self.cx.scalar_type(ty), self.cx.data_layout());
        match *self.cx.type_data(ty) {
            TypeData::Int(bits) if bits <= WIDEST => Ok(Scalar::Int(bits)),
            TypeData::Float(format) if format != FloatFormat::DoubleDouble => {
                Ok(Scalar::Float(format))
            }
            TypeData::Pointer(space @ AddressSpace(0)) => match layout.pointer_bits(space) {
                bits @ (32 | 64) if bits == layout.index_bits(space) => Ok(Scalar::Pointer(bits)),
                _ => uncovered("pointers of this data layout"),
            },
            _ => uncovered(format!("values of type {}", self.cx.display_type(ty))),
        }
    }

    /// The index of the first lane of the member that `path` leads to.
    pub(super) fn first_lane(&mut self, mut ty: Type, path: &[u32]) -> Result<usize> {
        let mut start = 0;
        for &index in path {
            for earlier in 0..index {
                start += self.members(self.member_at(ty, earlier.into())?.0)?.len();
            }
            ty = self.member_at(ty, index.into())?.0;
        }
        Ok(start)
    }
}
