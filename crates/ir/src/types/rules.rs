//! The typing rules that the builder, the reader and the verifier share.

use crate::{CastOp, Constant, ConstantKind, Context, Type, TypeData};

impl Context {
    /// The type of the member at `path`, as `extractvalue` counts it.
    pub fn type_at_path(&self, aggregate: Type, path: &[u32]) -> Option<Type> {
        path.iter().try_fold(aggregate, |ty, &index| {
            self.member_type(ty, index.into()).filter(|_| self.is_aggregate(ty))
        })
    }

    /// The field that `index`, an `i32` or a vector of equal ones, selects in a `getelementptr`.
    pub fn field_index(&self, index: Constant) -> Option<u32> {
        let data = self.constant_data(index);
        if self.scalar_type(data.ty) != Type::I32 {
            return None;
        }
        match &data.kind {
            ConstantKind::Int(number) => number.to_u64().map(|number| number as u32),
            ConstantKind::Zero => Some(0),
            &ConstantKind::Splat(lane) => self.field_index(lane),
            _ => None,
        }
    }

    /// The result type of a `getelementptr`, given the type of each index and its value if it is a
    /// constant, or what is wrong with it.
    #[inline]
    pub fn gep_result_type(
        &self,
        source: Type,
        base: Type,
        indices: impl IntoIterator<Item = (Type, Option<Constant>)>,
    ) -> Result<Type, &'static str> {
        let pointer = self.scalar_type(base);
        self.address_space(pointer).ok_or("the base of a getelementptr must be a pointer")?;
        let mut result = base;
        let mut inside = None;
        for (ty, constant) in indices {
            self.int_width(self.scalar_type(ty))
                .ok_or("a getelementptr index must be an integer")?;
            if self.as_vector(ty).is_some() {
                let wanted = self.with_scalar_type(ty, pointer);
                if result != pointer && result != wanted {
                    return Err("the vector operands of a getelementptr differ in length");
                }
                result = wanted;
            }
            inside = Some(match inside.map(|outer| self.type_data(outer)) {
                None => match self.type_layout(source) {
                    Some(layout) if layout.scalable && self.as_struct(source).is_some() => {
                        return Err("getelementptr can't step over a struct of scalable vectors");
                    }
                    Some(_) => source,
                    None => return Err("getelementptr can't step over a type that has no size"),
                },
                Some(TypeData::Array(element, _)) => *element,
                Some(TypeData::Vector(vector)) => vector.element,
                Some(TypeData::Struct(data)) => *constant
                    .and_then(|index| data.fields().get(self.field_index(index)? as usize))
                    .ok_or("a struct index must be an i32 constant that names a field")?,
                Some(_) => return Err("getelementptr has more indices than its type has levels"),
            });
        }
        Ok(result)
    }

    /// Whether `op` can convert a value of type `from` to `to`.
    pub fn is_valid_cast(&self, op: CastOp, from: Type, to: Type) -> bool {
        use TypeData::{Float, Int, Pointer};
        let lanes = |ty| self.as_vector(ty).map(|vector| (vector.lanes, vector.scalable));
        let scalars =
            (self.type_data(self.scalar_type(from)), self.type_data(self.scalar_type(to)));
        if op == CastOp::Bitcast {
            let size = |ty| self.type_layout(ty).map(|layout| (layout.bits, layout.scalable));
            let count = |ty| lanes(ty).unwrap_or((1, false));
            let plain = |data: &TypeData| matches!(data, Int(_) | Float(_) | TypeData::X86Amx);
            return match scalars {
                (Pointer(from_space), Pointer(to_space)) => {
                    from_space == to_space && count(from) == count(to)
                }
                (TypeData::Target(..), _) => from == to,
                (a, b) => plain(a) && plain(b) && size(from) == size(to),
            };
        }
        lanes(from) == lanes(to)
            && match (op, scalars) {
                (CastOp::Trunc, (Int(from), Int(to))) => from > to,
                (CastOp::ZExt | CastOp::SExt, (Int(from), Int(to))) => from < to,
                (CastOp::FpTrunc, (Float(from), Float(to))) => from.bits() > to.bits(),
                (CastOp::FpExt, (Float(from), Float(to))) => from.bits() < to.bits(),
                (CastOp::FpToUi | CastOp::FpToSi, (Float(_), Int(_)))
                | (CastOp::UiToFp | CastOp::SiToFp, (Int(_), Float(_)))
                | (CastOp::PtrToInt, (Pointer(_), Int(_)))
                | (CastOp::IntToPtr, (Int(_), Pointer(_))) => true,
                (CastOp::PtrToAddr, (&Pointer(space), &Int(width))) => {
                    self.data_layout().index_bits(space) == width
                }
                (CastOp::AddrSpaceCast, (Pointer(from), Pointer(to))) => from != to,
                _ => false,
            }
    }
}
