//! The table of types. A typed pointer becomes `ptr`, so no type needs a later one.

use passwright_core::AddressSpace;
use passwright_ir::{Context, Packing, StructName, Type, TypeData, VectorType, limits};

use super::budget::{Budget, Extent};
use super::module::look_up;
use crate::bitstream::{Fields, Record, Span, Stream};
use crate::fault::{Result, fault, require, unknown};
use crate::format::codes::ty;
use crate::format::enums::{FLOAT_TYPES, PLAIN_TYPES};

#[derive(Default)]
pub(super) struct Types {
    types: Vec<Type>,
    extents: Vec<Extent>,
}

/// About how many bytes a keyword and its punctuation take.
const KEYWORD: usize = 8;

pub(super) fn address_space(field: u64) -> Result<AddressSpace> {
    require!(field < 1 << 24, "an address space is a number below 2^24");
    Ok(AddressSpace(field as u32))
}

impl Types {
    #[inline(always)]
    pub fn get(&self, id: u64) -> Result<Type> {
        look_up(&self.types, id, "type").copied()
    }

    pub fn with_extent(&self, id: u64) -> Result<(Type, Extent)> {
        Ok((self.get(id)?, self.extents[id as usize]))
    }

    pub fn read(
        cx: &mut Context,
        stream: &Stream<'_>,
        span: Option<Span>,
        budget: &mut Budget,
    ) -> Result<Self> {
        let mut reader = TypeReader {
            cx,
            table: Self::default(),
            name: Vec::new(),
            unnamed: 0,
            named: hashbrown::HashSet::new(),
            extent: Extent::leaf(0),
        };
        span.map_or(Ok(()), |span| stream.records(span, |record| reader.record(record, budget)))?;
        Ok(reader.table)
    }
}

struct TypeReader<'c> {
    cx: &'c mut Context,
    table: Types,
    /// The name for the next struct or target type.
    name: Vec<u8>,
    /// How many structs have only a number.
    unnamed: u32,
    named: hashbrown::HashSet<Type>,
    /// That of the type that is being read, so far.
    extent: Extent,
}

impl TypeReader<'_> {
    fn record(&mut self, record: &Record<'_>, budget: &mut Budget) -> Result<()> {
        let mut fields = Fields(&record.fields);
        match record.code {
            ty::COUNT => return Ok(()),
            ty::NAME => return fields.text_into(&mut self.name),
            _ => self.extent = Extent::leaf(KEYWORD + self.name.len()),
        }
        let name_size = self.extent.size;
        let ty = self.ty(record.code, &mut fields)?;
        fields.finish("the type record", record.code)?;
        budget.spend(self.extent.size)?;
        let limit = limits::TYPE_DEPTH;
        require!(
            self.extent.depth <= limit,
            "types are nested deeper than the limit of {limit} levels"
        );
        if matches!(record.code, ty::NAMED_STRUCT) {
            self.extent.size = name_size;
        }
        self.table.types.push(ty);
        self.table.extents.push(self.extent);
        Ok(())
    }

    fn ty(&mut self, code: u64, fields: &mut Fields<'_>) -> Result<Type> {
        Ok(match code {
            ty::INTEGER => {
                let (width, limit) = (fields.next()?, limits::INTEGER_BITS);
                require!(
                    (1..=limit.into()).contains(&width),
                    "the width of an integer is limited to 1 to {limit} bits"
                );
                self.cx.int_type(width as u32)
            }
            ty::POINTER => self.cx.pointer_type(address_space(fields.next()?)?),
            ty::TYPED_POINTER => {
                let _pointee = fields.next()?;
                self.cx.pointer_type(address_space(fields.or_zero())?)
            }
            ty::ARRAY => {
                let (len, element) = (fields.next()?, self.member(fields.next()?)?);
                require!(element != Type::X86_AMX, "an array can't hold `x86_amx`");
                self.cx.array_type(element, len)
            }
            ty::VECTOR => self.vector(fields)?,
            ty::LITERAL_STRUCT => {
                let (members, packing) = self.struct_body(fields)?;
                self.cx.struct_type(&members, packing)
            }
            ty::NAMED_STRUCT => {
                let ((members, packing), named) = (self.struct_body(fields)?, self.named_struct()?);
                self.cx.define_struct(named, &members, packing);
                named
            }
            ty::OPAQUE => fields.flag().and_then(|_| self.named_struct())?,
            ty::FUNCTION => self.function(fields)?,
            ty::TARGET => {
                let count = fields.next()?;
                let types =
                    fields.take(count)?.iter().map(|&id| self.part(id)).collect::<Result<_>>()?;
                let numbers =
                    (0..fields.0.len()).map(|_| fields.narrow()).collect::<Result<_>>()?;
                let name = self.cx.symbol(std::mem::take(&mut self.name));
                self.cx.intern_type(TypeData::Target(name, types, numbers))
            }
            ty::X86_MMX => {
                let gone = fault("LLVM no longer has the type `x86_mmx`");
                return Err(Box::new(gone.with_help("`opt` of LLVM 20 or later upgrades it")));
            }
            _ => {
                let plain = PLAIN_TYPES.iter().find(|row| row.0 == code).map(|row| row.1);
                let float = FLOAT_TYPES
                    .iter()
                    .find(|row| row.0 == code)
                    .map(|row| self.cx.float_type(row.1));
                plain.or(float).ok_or_else(|| unknown("the type record", code))?
            }
        })
    }

    /// The type `id`, as a part of the one that is being read.
    fn part(&mut self, id: u64) -> Result<Type> {
        let (ty, extent) = self.table.with_extent(id)?;
        self.extent = self.extent.holding(extent);
        Ok(ty)
    }

    /// A part of an array or a struct.
    fn member(&mut self, id: u64) -> Result<Type> {
        let ty = self.part(id)?;
        let is_special = matches!(ty, Type::VOID | Type::LABEL | Type::METADATA | Type::TOKEN);
        require!(
            !is_special && self.cx.as_signature(ty).is_none(),
            "an array or struct can't hold `{}`",
            self.cx.display_type(ty)
        );
        Ok(ty)
    }

    fn vector(&mut self, fields: &mut Fields<'_>) -> Result<Type> {
        let (lanes, element, scalable) =
            (fields.narrow()?, self.part(fields.next()?)?, fields.flag()?);
        let limit = limits::VECTOR_LANES;
        require!(
            (1..=limit).contains(&lanes),
            "the length of a vector is limited to 1 to {limit} lanes"
        );
        require!(
            matches!(
                self.cx.type_data(element),
                TypeData::Int(_) | TypeData::Float(_) | TypeData::Pointer(_) | TypeData::Target(..)
            ),
            "a vector holds integers, floats or pointers"
        );
        Ok(self.cx.intern_type(TypeData::Vector(VectorType { element, lanes, scalable })))
    }

    fn struct_body(&mut self, fields: &mut Fields<'_>) -> Result<(Vec<Type>, Packing)> {
        let packing = if fields.flag()? { Packing::Packed } else { Packing::Aligned };
        Ok((fields.rest().iter().map(|&id| self.member(id)).collect::<Result<_>>()?, packing))
    }

    fn named_struct(&mut self) -> Result<Type> {
        let name = match &std::mem::take(&mut self.name)[..] {
            [] => {
                self.unnamed += 1;
                StructName::Number(self.unnamed - 1)
            }
            name => StructName::Text(self.cx.symbol(name)),
        };
        let ty = self.cx.named_struct(name);
        require!(self.named.insert(ty), "`{}` is defined twice", self.cx.display_type(ty));
        Ok(ty)
    }

    fn function(&mut self, fields: &mut Fields<'_>) -> Result<Type> {
        let (is_variadic, result) = (fields.flag()?, self.part(fields.next()?)?);
        let params: Vec<Type> =
            fields.rest().iter().map(|&id| self.part(id)).collect::<Result<_>>()?;
        let cx = &*self.cx;
        let is_special = |ty: Type| ty == Type::LABEL || cx.as_signature(ty).is_some();
        require!(
            !is_special(result) && result != Type::METADATA,
            "a function can't return `{}`",
            cx.display_type(result)
        );
        for &ty in &params {
            require!(
                !is_special(ty) && ty != Type::VOID,
                "a parameter can't have the type `{}`",
                cx.display_type(ty)
            );
        }
        Ok(match is_variadic {
            true => cx.variadic_function_type(result, &params),
            false => cx.function_type(result, &params),
        })
    }
}
