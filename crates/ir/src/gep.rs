//! The byte offsets that the indices of a `getelementptr` stand for.

use crate::{Context, Type, TypeData, Value};

/// What one index of a `getelementptr` adds to the address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GepStep {
    /// This many bytes, to a field of a struct.
    Field(i64),
    /// `index` times `size` bytes. The index is signed, and extended or cut to the index width.
    Elements {
        /// The index, which may be a vector.
        index: Value,
        /// The bytes from one element to the next.
        size: i64,
    },
}

impl Context {
    /// A step for each of `indices` into `source`. A step is `None` if its size is no fixed number
    /// of bytes, as with a scalable type or the lanes of `<8 x i1>`. Later steps then mean nothing.
    ///
    /// ```
    /// use passwright_ir::{GepStep, Module, Packing, Type};
    ///
    /// let module = Module::new();
    /// let cx = module.context();
    /// let pair = cx.struct_type(&[Type::I8, Type::I32], Packing::Aligned);
    /// let one = cx.int(Type::I32, 1).into();
    /// let steps: Option<Vec<_>> = cx.gep_steps(pair, [one, one]).collect();
    /// assert_eq!(steps.unwrap(), [GepStep::Elements { index: one, size: 8 }, GepStep::Field(4)]);
    /// ```
    pub fn gep_steps(
        &self,
        source: Type,
        indices: impl IntoIterator<Item = Value>,
    ) -> impl Iterator<Item = Option<GepStep>> {
        let mut outer = None;
        indices.into_iter().map(move |index| {
            let (element, size) = match outer.map(|outer| (outer, self.type_data(outer))) {
                None => (source, self.alloc_size(source)?),
                Some((_, &TypeData::Array(element, _))) => (element, self.alloc_size(element)?),
                // Unlike the elements of an array, lanes are packed: those of `i24` are 3 bytes apart.
                Some((_, TypeData::Vector(vector))) => {
                    let bits = self.type_layout(vector.element)?.bits;
                    (vector.element, (bits % 8 == 0).then_some(bits / 8)?)
                }
                Some((ty, TypeData::Struct(fields))) => {
                    let field = self.field_index(index.as_constant()?)? as usize;
                    outer = Some(*fields.fields().get(field)?);
                    let layout = self.type_layout(ty).filter(|layout| !layout.scalable)?;
                    return Some(GepStep::Field(i64::try_from(layout.field_offsets[field]).ok()?));
                }
                Some(_) => return None,
            };
            outer = Some(element);
            Some(GepStep::Elements { index, size: i64::try_from(size).ok()? })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Module;

    #[test]
    fn lanes_are_packed_and_array_elements_are_not() {
        let module = Module::new();
        let cx = module.context();
        let (index, i24) = (cx.int(Type::I32, 1).into(), cx.int_type(24));
        let inner = |ty| cx.gep_steps(ty, [index, index]).last().flatten();
        assert_eq!(inner(cx.vector_type(i24, 4)), Some(GepStep::Elements { index, size: 3 }));
        assert_eq!(inner(cx.array_type(i24, 4)), Some(GepStep::Elements { index, size: 4 }));
        assert_eq!(inner(cx.vector_type(Type::I1, 8)), None);
    }
}
