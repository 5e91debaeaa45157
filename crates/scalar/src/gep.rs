//! The byte offsets that the indices of a `getelementptr` stand for.

use passwright_ir::{Context, Type, TypeData, Value};

/// What one index adds to the address.
pub(crate) enum Step {
    /// This many bytes.
    Field(i64),
    /// `index`, read as signed, times `size` bytes.
    Elements { index: Value, size: i64 },
}

/// A step for each of `indices` into `source`, or `None` for one whose size is not a constant.
pub(crate) fn steps(
    cx: &Context,
    source: Type,
    indices: impl Iterator<Item = Value>,
) -> impl Iterator<Item = Option<Step>> {
    let mut outer = None;
    indices.map(move |index| {
        let element = match outer.map(|outer| (outer, cx.type_data(outer))) {
            None => source,
            Some((_, &TypeData::Array(element, _))) => element,
            Some((ty, TypeData::Struct(fields))) => {
                let field = cx.as_int(index)?.to_u64()? as usize;
                outer = Some(*fields.fields().get(field)?);
                let layout = cx.type_layout(ty).filter(|layout| !layout.scalable)?;
                return Some(Step::Field(i64::try_from(layout.field_offsets[field]).ok()?));
            }
            // The lanes of a vector need not lie as the elements of an array do.
            Some(_) => return None,
        };
        outer = Some(element);
        Some(Step::Elements { index, size: i64::try_from(cx.alloc_size(element)?).ok()? })
    })
}
