//! The size and alignment of a type under the module's data layout.

use super::data_layout::{Align, Alignments, find};
use super::{StructType, TypeData};
use crate::{Context, Symbol, Type};

/// How a type lies in memory. Sizes saturate at the top of `u64`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TypeLayout {
    /// The bits of a value: 1 for `i1`, 80 for `x86_fp80`.
    pub bits: u64,
    /// The bytes that a store may write.
    pub store_size: u64,
    /// The bytes from one element of an array to the next.
    pub alloc_size: u64,
    /// The alignment that the ABI requires.
    pub align: Align,
    /// The alignment that an `alloca` or a global gets by default.
    pub preferred_align: Align,
    /// Whether all the sizes are to be multiplied by `vscale`.
    pub scalable: bool,
    /// The byte offset of each field of a struct.
    pub field_offsets: Box<[u64]>,
}

impl TypeLayout {
    fn new(bits: u64, align: Alignments) -> Self {
        Self::of_bytes(bits, bits.div_ceil(8), align)
    }

    fn of_bytes(bits: u64, store_size: u64, align: Alignments) -> Self {
        Self {
            bits,
            store_size,
            alloc_size: align.abi.round_up(store_size),
            align: align.abi,
            preferred_align: align.preferred,
            scalable: false,
            field_offsets: Box::default(),
        }
    }
}

impl Context {
    /// The layout of `ty`, or `None` if it has no size.
    #[inline]
    pub fn type_layout(&self, ty: Type) -> Option<&TypeLayout> {
        self.types.get(ty.0).layout.get_or_init(|| self.lay_out(ty)).as_ref()
    }

    /// The bytes that a load or store of `ty` touches, if that is a constant.
    #[inline]
    pub fn store_size(&self, ty: Type) -> Option<u64> {
        self.type_layout(ty).filter(|layout| !layout.scalable).map(|layout| layout.store_size)
    }

    /// The bytes that an object of type `ty` takes, if that is a constant.
    #[inline]
    pub fn alloc_size(&self, ty: Type) -> Option<u64> {
        self.type_layout(ty).filter(|layout| !layout.scalable).map(|layout| layout.alloc_size)
    }

    /// Recurses on the nesting of types, which readers limit.
    fn lay_out(&self, ty: Type) -> Option<TypeLayout> {
        let layout = self.data_layout();
        let natural = |bits: u64| Alignments::both(Align::covering(bits.div_ceil(8)));
        Some(match self.type_data(ty) {
            &TypeData::Int(bits) => {
                let wide_enough = layout.ints.iter().find(|&&(width, _)| width >= bits);
                TypeLayout::new(bits.into(), wide_enough.or(layout.ints.last())?.1)
            }
            TypeData::Float(format) => {
                let bits = format.bits();
                let align = find(&layout.floats, bits).unwrap_or(natural(bits.into()));
                TypeLayout::new(bits.into(), align)
            }
            &TypeData::Pointer(space) => {
                TypeLayout::new(layout.pointer(space).bits.into(), layout.pointer(space).align)
            }
            TypeData::Vector(vector) => {
                let bits =
                    self.type_layout(vector.element)?.bits.saturating_mul(vector.lanes.into());
                let stated = u32::try_from(bits).ok().and_then(|bits| find(&layout.vectors, bits));
                let fixed = TypeLayout::new(bits, stated.unwrap_or(natural(bits)));
                TypeLayout { scalable: vector.scalable, ..fixed }
            }
            &TypeData::Array(element, len) => {
                let element = self.type_layout(element)?;
                let size = element.alloc_size.saturating_mul(len);
                let align = Alignments { abi: element.align, preferred: element.preferred_align };
                let fixed = TypeLayout::of_bytes(size.saturating_mul(8), size, align);
                TypeLayout { scalable: element.scalable, ..fixed }
            }
            TypeData::Struct(data) if !data.is_opaque() => self.lay_out_struct(data)?,
            TypeData::X86Amx => TypeLayout::new(8192, natural(512)),
            TypeData::Target(name, types, numbers) => {
                self.lay_out_target_type(*name, types, numbers)?
            }
            _ => return None,
        })
    }

    fn lay_out_struct(&self, data: &StructType) -> Option<TypeLayout> {
        let (mut size, mut align, mut scalable) = (0u64, Align::ONE, false);
        let mut field_offsets = Vec::with_capacity(data.fields().len());
        for &field in data.fields() {
            let field = self.type_layout(field)?;
            let field_align = if data.is_packed() { Align::ONE } else { field.align };
            size = field_align.round_up(size);
            field_offsets.push(size);
            size = size.saturating_add(field.alloc_size);
            align = align.max(field_align);
            scalable |= field.scalable;
        }
        // Scalable fields have offsets only when they are all alike.
        if scalable && data.fields().iter().any(|&field| field != data.fields()[0]) {
            return None;
        }
        size = align.round_up(size);
        let aggregates = self.data_layout().aggregates;
        let abi = if data.is_packed() { Align::ONE } else { align.max(aggregates.abi) };
        let align = Alignments { abi, preferred: align.max(aggregates.preferred) };
        let fixed = TypeLayout::of_bytes(size.saturating_mul(8), size, align);
        Some(TypeLayout { scalable, field_offsets: field_offsets.into(), ..fixed })
    }

    fn lay_out_target_type(
        &self,
        name: Symbol,
        types: &[Type],
        numbers: &[u32],
    ) -> Option<TypeLayout> {
        let scalable = |layout| TypeLayout { scalable: true, ..layout };
        let aligned = |bits, bytes| TypeLayout::new(bits, Alignments::both(Align::covering(bytes)));
        match (self.text(name), types, numbers) {
            (b"aarch64.svcount", ..) => Some(scalable(aligned(16, 2))),
            (b"riscv.vector.tuple", &[part], &[count]) => {
                let bits = self.type_layout(part)?.bits.max(64).saturating_mul(count.into());
                Some(scalable(aligned(bits, bits / 8)))
            }
            (b"amdgcn.named.barrier", ..) => Some(aligned(128, 16)),
            (name, ..) if name.starts_with(b"spirv.") || name.starts_with(b"dx.") => {
                self.type_layout(Type::PTR).cloned()
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::{Module, Packing, Type};

    #[test]
    fn the_triple_moves_fields() {
        let mut module = Module::new();
        let pair =
            module.context().struct_type(&[Type::I8, Type::DOUBLE, Type::I16], Packing::Aligned);
        for (triple, offsets, size) in [("x86_64", [0, 8, 16], 24), ("i686-linux", [0, 4, 12], 16)]
        {
            module.context_mut().set_triple(triple);
            let layout = module.context().type_layout(pair).unwrap();
            assert_eq!((&layout.field_offsets[..], layout.alloc_size), (&offsets[..], size));
        }
    }

    #[test]
    fn odd_widths_are_padded() {
        let module = Module::new();
        let cx = module.context();
        let sizes = |ty| (cx.store_size(ty).unwrap(), cx.alloc_size(ty).unwrap());
        assert_eq!(sizes(cx.int_type(17)), (3, 4));
        assert_eq!(sizes(cx.vector_type(Type::FLOAT, 3)), (12, 16));
        assert_eq!(sizes(cx.vector_type(Type::I1, 12)), (2, 2));
        assert_eq!(cx.store_size(Type::TOKEN), None);
    }
}
