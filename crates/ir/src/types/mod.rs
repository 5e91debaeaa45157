//! Types, and how to make and inspect them.

mod data_layout;
mod rules;
mod size;

use std::hash::{Hash, Hasher};
use std::sync::OnceLock;

use passwright_core::{AddressSpace, FloatFormat};
use smallvec::SmallVec;

pub use data_layout::{Align, DataLayout};
pub use size::TypeLayout;

use crate::{Context, Symbol, Type};

/// What a [`Type`] is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TypeData {
    /// `void`
    Void,
    /// `label`
    Label,
    /// `metadata`
    Metadata,
    /// `token`
    Token,
    /// `x86_amx`
    X86Amx,
    /// An integer of this many bits.
    Int(u32),
    /// A floating-point number.
    Float(FloatFormat),
    /// `ptr`
    Pointer(AddressSpace),
    /// A fixed or scalable vector.
    Vector(VectorType),
    /// An array of this element type and length.
    Array(Type, u64),
    /// A literal, named or opaque struct.
    Struct(StructType),
    /// The signature of a function.
    Function(Signature),
    /// `target("name", types..., integers...)`
    Target(Symbol, Box<[Type]>, Box<[u32]>),
}

/// The shape of a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct VectorType {
    /// The type of a lane.
    pub element: Type,
    /// The number of lanes, times `vscale` if the vector is scalable.
    pub lanes: u32,
    /// Whether the length is only known at run time.
    pub scalable: bool,
}

/// The result and parameters of a function.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    result: Type,
    params: SmallVec<[Type; 6]>,
    variadic: bool,
}

impl Signature {
    /// The type of the result.
    pub fn result(&self) -> Type {
        self.result
    }

    /// The types of the fixed parameters.
    pub fn params(&self) -> &[Type] {
        &self.params
    }

    /// Whether more arguments may follow.
    pub fn is_variadic(&self) -> bool {
        self.variadic
    }
}

/// What identifies a struct that isn't literal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StructName {
    /// `%name`
    Text(Symbol),
    /// `%7`
    Number(u32),
}

/// Whether a struct's fields are aligned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Packing {
    /// Each field is at a multiple of its alignment.
    Aligned,
    /// There is no padding.
    Packed,
}

type StructBody = (Box<[Type]>, Packing);

/// A struct. Two literal ones are equal when their fields are, and two named ones when their
/// names are.
#[derive(Clone, Debug)]
pub struct StructType {
    name: Option<StructName>,
    body: OnceLock<StructBody>,
}

impl StructType {
    /// The name, unless the struct is literal.
    pub fn name(&self) -> Option<StructName> {
        self.name
    }

    /// The fields. An opaque struct has none.
    pub fn fields(&self) -> &[Type] {
        self.body.get().map_or(&[], |(fields, _)| fields)
    }

    /// Whether there is no padding.
    pub fn is_packed(&self) -> bool {
        matches!(self.body.get(), Some((_, Packing::Packed)))
    }

    /// Whether the fields are unknown.
    pub fn is_opaque(&self) -> bool {
        self.body.get().is_none()
    }

    fn identity(&self) -> (Option<StructName>, Option<&StructBody>) {
        (self.name, self.body.get().filter(|_| self.name.is_none()))
    }
}

impl PartialEq for StructType {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for StructType {}

impl Hash for StructType {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

/// A type with what has been worked out about it.
#[derive(Clone)]
pub(crate) struct TypeEntry {
    data: TypeData,
    layout: OnceLock<Option<TypeLayout>>,
    pub text: OnceLock<Box<[u8]>>,
}

impl TypeEntry {
    pub fn forget_layout(&mut self) {
        self.layout.take();
    }
}

macro_rules! common_types {
    ($($id:literal $name:ident $text:literal $data:expr;)*) => {
        impl Type {
            $(#[doc = concat!("`", $text, "`")] pub const $name: Self = Self($id);)*
        }

        /// What the common types are, and their text. Most questions are about these.
        static COMMON: [TypeData; [$($id),*].len()] = [$($data),*];
        pub(crate) const COMMON_TYPE_TEXTS: &[&str] = &[$($text),*];

        impl Context {
            pub(crate) fn intern_common_types(&self) {
                $(assert_eq!(self.intern_type($data), Type::$name);)*
            }
        }
    };
}

common_types! {
    0 VOID "void" TypeData::Void;
    1 LABEL "label" TypeData::Label;
    2 METADATA "metadata" TypeData::Metadata;
    3 TOKEN "token" TypeData::Token;
    4 X86_AMX "x86_amx" TypeData::X86Amx;
    5 I1 "i1" TypeData::Int(1);
    6 I8 "i8" TypeData::Int(8);
    7 I16 "i16" TypeData::Int(16);
    8 I32 "i32" TypeData::Int(32);
    9 I64 "i64" TypeData::Int(64);
    10 FLOAT "float" TypeData::Float(FloatFormat::Single);
    11 DOUBLE "double" TypeData::Float(FloatFormat::Double);
    12 PTR "ptr" TypeData::Pointer(AddressSpace(0));
}

/// Making types.
impl Context {
    /// Interns a type. The methods beside this one are shorter for most.
    pub fn intern_type(&self, data: TypeData) -> Type {
        let entry = |data| TypeEntry { data, layout: OnceLock::new(), text: OnceLock::new() };
        Type(self.types.intern_with(data, |entry, data| entry.data == *data, entry))
    }

    /// The integer type of `width` bits.
    #[inline]
    pub fn int_type(&self, width: u32) -> Type {
        match width {
            1 => Type::I1,
            8 => Type::I8,
            16 => Type::I16,
            32 => Type::I32,
            64 => Type::I64,
            _ => self.intern_type(TypeData::Int(width)),
        }
    }

    /// The floating-point type of `format`.
    pub fn float_type(&self, format: FloatFormat) -> Type {
        self.intern_type(TypeData::Float(format))
    }

    /// The type of pointers into `space`.
    #[inline]
    pub fn pointer_type(&self, space: AddressSpace) -> Type {
        if space.0 == 0 { Type::PTR } else { self.intern_type(TypeData::Pointer(space)) }
    }

    /// A vector of fixed length.
    pub fn vector_type(&self, element: Type, lanes: u32) -> Type {
        self.intern_type(TypeData::Vector(VectorType { element, lanes, scalable: false }))
    }

    /// An array.
    pub fn array_type(&self, element: Type, len: u64) -> Type {
        self.intern_type(TypeData::Array(element, len))
    }

    /// A literal struct.
    pub fn struct_type(&self, fields: &[Type], packing: Packing) -> Type {
        let body = OnceLock::from((fields.into(), packing));
        self.intern_type(TypeData::Struct(StructType { name: None, body }))
    }

    /// The struct called `name`, which is opaque until [`Context::define_struct`]. Named structs
    /// are printed in the order in which they were first asked for, hence the `&mut`.
    pub fn named_struct(&mut self, name: StructName) -> Type {
        self.intern_type(TypeData::Struct(StructType { name: Some(name), body: OnceLock::new() }))
    }

    /// Gives a named struct its fields, which must not contain the struct itself.
    ///
    /// # Panics
    /// If `ty` is not an opaque struct.
    pub fn define_struct(&self, ty: Type, fields: &[Type], packing: Packing) {
        let named = self.as_struct(ty).expect("only a struct has fields");
        named.body.set((fields.into(), packing)).expect("a struct is defined once");
    }

    /// The type of functions that take exactly `params`.
    pub fn function_type(&self, result: Type, params: &[Type]) -> Type {
        let params = SmallVec::from_slice(params);
        self.intern_type(TypeData::Function(Signature { result, params, variadic: false }))
    }

    /// The type of functions that take `params` and then any further arguments.
    pub fn variadic_function_type(&self, result: Type, params: &[Type]) -> Type {
        let params = SmallVec::from_slice(params);
        self.intern_type(TypeData::Function(Signature { result, params, variadic: true }))
    }

    /// A vector of `scalar` with the lanes of `shape` if that is a vector, and else `scalar`.
    #[inline]
    pub fn with_scalar_type(&self, shape: Type, scalar: Type) -> Type {
        match self.as_vector(shape) {
            Some(vector) => {
                self.intern_type(TypeData::Vector(VectorType { element: scalar, ..vector }))
            }
            None => scalar,
        }
    }
}

/// Inspecting types.
impl Context {
    /// What `ty` is.
    #[inline]
    pub fn type_data(&self, ty: Type) -> &TypeData {
        COMMON.get(ty.0 as usize).unwrap_or_else(|| &self.types.get(ty.0).data)
    }

    /// The width of `ty`, if it is a scalar integer.
    #[inline]
    pub fn int_width(&self, ty: Type) -> Option<u32> {
        if let TypeData::Int(width) = self.type_data(ty) { Some(*width) } else { None }
    }

    /// The format of `ty`, if it is a scalar float.
    #[inline]
    pub fn float_format(&self, ty: Type) -> Option<FloatFormat> {
        if let TypeData::Float(format) = self.type_data(ty) { Some(*format) } else { None }
    }

    /// The address space of `ty`, if it is a scalar pointer.
    #[inline]
    pub fn address_space(&self, ty: Type) -> Option<AddressSpace> {
        if ty == Type::PTR {
            return Some(AddressSpace(0));
        }
        if let TypeData::Pointer(space) = self.type_data(ty) { Some(*space) } else { None }
    }

    /// The shape of `ty`, if it is a vector.
    #[inline]
    pub fn as_vector(&self, ty: Type) -> Option<VectorType> {
        if ty <= Type::PTR {
            return None;
        }
        if let TypeData::Vector(vector) = self.type_data(ty) { Some(*vector) } else { None }
    }

    /// The struct that `ty` is, if it is one.
    #[inline]
    pub fn as_struct(&self, ty: Type) -> Option<&StructType> {
        if let TypeData::Struct(data) = self.type_data(ty) { Some(data) } else { None }
    }

    /// The signature that `ty` is, if it is one.
    #[inline]
    pub fn as_signature(&self, ty: Type) -> Option<&Signature> {
        if let TypeData::Function(signature) = self.type_data(ty) { Some(signature) } else { None }
    }

    /// The type of a lane of `ty` if it is a vector, and else `ty`.
    #[inline]
    pub fn scalar_type(&self, ty: Type) -> Type {
        self.as_vector(ty).map_or(ty, |vector| vector.element)
    }

    /// The number of fields, elements or lanes, if `ty` has a fixed number of them.
    pub fn member_count(&self, ty: Type) -> Option<u64> {
        match self.type_data(ty) {
            TypeData::Vector(vector) if !vector.scalable => Some(vector.lanes.into()),
            TypeData::Array(_, len) => Some(*len),
            TypeData::Struct(data) if !data.is_opaque() => Some(data.fields().len() as u64),
            _ => None,
        }
    }

    /// The type of a field, element or lane, if `index` is in range.
    pub fn member_type(&self, ty: Type, index: u64) -> Option<Type> {
        match self.type_data(ty) {
            TypeData::Vector(vector) => (index < vector.lanes.into()).then_some(vector.element),
            TypeData::Array(element, len) => (index < *len).then_some(*element),
            TypeData::Struct(data) => data.fields().get(usize::try_from(index).ok()?).copied(),
            _ => None,
        }
    }

    /// Whether `ty` is a pointer that is more than a fixed address, or a vector of such.
    pub fn is_non_integral(&self, ty: Type) -> bool {
        let space = self.address_space(self.scalar_type(ty));
        space.is_some_and(|space| self.data_layout().is_non_integral(space))
    }

    /// Whether `ty` is a struct or an array.
    pub fn is_aggregate(&self, ty: Type) -> bool {
        matches!(self.type_data(ty), TypeData::Struct(_) | TypeData::Array(..))
    }

    /// Whether a value can have the type `ty`.
    #[inline]
    pub fn is_value_type(&self, ty: Type) -> bool {
        match self.type_data(ty) {
            TypeData::Void | TypeData::Function(_) => false,
            TypeData::Struct(data) => !data.is_opaque(),
            _ => true,
        }
    }

    /// The named structs, in the order in which they were made.
    pub(crate) fn named_structs(&self) -> impl Iterator<Item = (Type, &StructType)> {
        self.types.iter().filter_map(|(index, entry)| match &entry.data {
            TypeData::Struct(data) if data.name.is_some() => Some((Type(index), data)),
            _ => None,
        })
    }
}
