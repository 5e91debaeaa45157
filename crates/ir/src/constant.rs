//! Constants, in one canonical form each, so that equal constants have equal ids.

use passwright_core::{Flags, Float, Int};

use crate::{Constant, Context, Global, Metadata, Op, Symbol, Type, TypeData, Value};

/// A constant and its type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct ConstantData {
    /// The type.
    pub ty: Type,
    /// The value.
    pub kind: ConstantKind,
}

/// What a [`Constant`] is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ConstantKind {
    /// A scalar integer.
    Int(Int),
    /// A scalar float.
    Float(Float),
    /// `null`, `none` or `zeroinitializer`. Never a scalar number.
    Zero,
    /// `undef`
    Undef,
    /// `poison`
    Poison,
    /// An array of `i8` numbers.
    Bytes(Box<[u8]>),
    /// A vector whose lanes are all this constant.
    Splat(Constant),
    /// The members of a struct, array or vector that has none of the forms above.
    Aggregate(Box<[Constant]>),
    /// The address of a global.
    Global(Global),
    /// The address of a block, by a label that survives edits and renumbering.
    /// [`Function::labelled_block`](crate::Function::labelled_block) finds the block.
    BlockAddress(Global, Symbol),
    /// `dso_local_equivalent @f`
    DsoLocalEquivalent(Global),
    /// `no_cfi @f`
    NoCfi(Global),
    /// The operands of `ptrauth (...)`.
    PtrAuth(Box<[Constant]>),
    /// An operation that is left to the linker.
    Expr(Box<ConstantExpr>),
    /// Inline assembly, which can only be called.
    InlineAsm(Box<InlineAsm>),
    /// Metadata as the argument of an intrinsic.
    Metadata(Metadata),
}

/// A constant expression.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct ConstantExpr {
    /// The operation, which means what the instruction means.
    pub op: Op,
    /// Its flags.
    pub flags: Flags,
    /// Its operands.
    pub operands: Box<[Constant]>,
    /// The offsets, from the result of a `getelementptr`, outside which nothing is accessed.
    pub in_range: Option<(i64, i64)>,
}

impl ConstantExpr {
    /// An expression without `inrange`.
    pub fn new(op: Op, flags: Flags, operands: &[Constant]) -> Self {
        Self { op, flags, operands: operands.into(), in_range: None }
    }
}

/// A piece of inline assembly.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct InlineAsm {
    /// The instructions.
    pub template: Symbol,
    /// Where its operands go, and what it clobbers.
    pub constraints: Symbol,
    /// `sideeffect`
    pub side_effect: bool,
    /// `alignstack`
    pub align_stack: bool,
    /// `inteldialect`
    pub intel_dialect: bool,
    /// `unwind`
    pub unwind: bool,
}

impl InlineAsm {
    /// Assembly with none of the keywords.
    pub fn new(template: Symbol, constraints: Symbol) -> Self {
        let (side_effect, align_stack, intel_dialect, unwind) = Default::default();
        Self { template, constraints, side_effect, align_stack, intel_dialect, unwind }
    }
}

impl Constant {
    /// `i1 false`
    pub const FALSE: Self = Self(0);
    /// `i1 true`
    pub const TRUE: Self = Self(1);
}

impl From<bool> for Constant {
    fn from(truth: bool) -> Self {
        if truth { Self::TRUE } else { Self::FALSE }
    }
}

/// Making constants.
impl Context {
    pub(crate) fn intern_common_constants(&self) {
        assert_eq!(self.int(Type::I1, 0), Constant::FALSE);
        assert_eq!(self.int(Type::I1, 1), Constant::TRUE);
    }

    /// The constant `kind` of type `ty`, in its canonical form. The methods beside this one are
    /// shorter for most.
    pub fn constant(&self, ty: Type, kind: ConstantKind) -> Constant {
        match kind {
            ConstantKind::Zero => self.zero(ty),
            ConstantKind::Splat(lane) => self.splat(ty, lane),
            ConstantKind::Aggregate(members) => self.aggregate(ty, &members),
            ConstantKind::Bytes(bytes) if bytes.iter().all(|&byte| byte == 0) => self.zero(ty),
            kind => self.intern_constant(ty, kind),
        }
    }

    #[inline]
    fn intern_constant(&self, ty: Type, kind: ConstantKind) -> Constant {
        Constant(self.constants.intern(ConstantData { ty, kind }))
    }

    /// The integer `value`, truncated or sign-extended to `ty`, in every lane if `ty` is a vector.
    ///
    /// # Panics
    /// If `ty` is neither an integer type nor a vector of one.
    #[inline]
    pub fn int(&self, ty: Type, value: i64) -> Constant {
        let scalar = self.scalar_type(ty);
        let width = self.int_width(scalar).expect("an integer constant needs an integer type");
        let lane = self.intern_constant(scalar, ConstantKind::Int(Int::from_i64(width, value)));
        if scalar == ty { lane } else { self.splat(ty, lane) }
    }

    /// The integer `value`, with the type of its width.
    #[inline]
    pub fn int_constant(&self, value: Int) -> Constant {
        self.intern_constant(self.int_type(value.width()), ConstantKind::Int(value))
    }

    /// The float `value`, with the type of its format.
    pub fn float_constant(&self, value: Float) -> Constant {
        self.intern_constant(self.float_type(value.format()), ConstantKind::Float(value))
    }

    /// The value of `ty` whose bits are all zero.
    pub fn zero(&self, ty: Type) -> Constant {
        match *self.type_data(ty) {
            TypeData::Int(_) => self.int(ty, 0),
            TypeData::Float(format) => self.float_constant(Float::from_bits(format, 0)),
            _ => self.intern_constant(ty, ConstantKind::Zero),
        }
    }

    /// `undef`
    pub fn undef(&self, ty: Type) -> Constant {
        self.intern_constant(ty, ConstantKind::Undef)
    }

    /// `poison`
    pub fn poison(&self, ty: Type) -> Constant {
        self.intern_constant(ty, ConstantKind::Poison)
    }

    /// The vector of type `ty` with `lane` in every lane.
    pub fn splat(&self, ty: Type, lane: Constant) -> Constant {
        let kind = self.filler(lane).unwrap_or(ConstantKind::Splat(lane));
        self.intern_constant(ty, kind)
    }

    /// The struct, array or vector of type `ty` that holds `members`.
    pub fn aggregate(&self, ty: Type, members: &[Constant]) -> Constant {
        let fits =
            |(index, &member)| self.member_type(ty, index) == Some(self.constant_data(member).ty);
        let count = self.as_vector(ty).map(|it| it.lanes.into()).or_else(|| self.member_count(ty));
        if count != Some(members.len() as u64) || !(0..).zip(members).all(fits) {
            // A shorter form would hide the mistake from the verifier.
            return self.intern_constant(ty, ConstantKind::Aggregate(members.into()));
        }
        let Some(&first) = members.first() else { return self.zero(ty) };
        if let Some(filler) = self.filler(first)
            && members.iter().all(|&member| self.filler(member).as_ref() == Some(&filler))
        {
            return self.intern_constant(ty, filler);
        }
        let byte = |&member: &Constant| Some(self.as_int(member)?.to_u64()? as u8);
        let kind = match self.type_data(ty) {
            TypeData::Vector(_) if members.iter().all(|&lane| lane == first) => {
                Some(ConstantKind::Splat(first))
            }
            TypeData::Array(Type::I8, _) => {
                members.iter().map(byte).collect::<Option<_>>().map(ConstantKind::Bytes)
            }
            _ => None,
        };
        self.intern_constant(ty, kind.unwrap_or_else(|| ConstantKind::Aggregate(members.into())))
    }

    /// What an aggregate that holds nothing but `member` collapses to.
    fn filler(&self, member: Constant) -> Option<ConstantKind> {
        match &self.constant_data(member).kind {
            ConstantKind::Int(value) if value.is_zero() => Some(ConstantKind::Zero),
            ConstantKind::Float(value) if value.to_bits() == 0 => Some(ConstantKind::Zero),
            kind @ (ConstantKind::Zero | ConstantKind::Undef | ConstantKind::Poison) => {
                Some(kind.clone())
            }
            _ => None,
        }
    }

    /// The address of `global`.
    pub fn global_address(&self, global: Global) -> Constant {
        let ty = self.pointer_type(self.global(global).address_space);
        self.intern_constant(ty, ConstantKind::Global(global))
    }
}

/// Inspecting constants.
impl Context {
    /// What `constant` is.
    #[inline]
    pub fn constant_data(&self, constant: Constant) -> &ConstantData {
        self.constants.get(constant.0)
    }

    /// What `value` is, if it is a constant.
    #[inline]
    pub fn constant_kind(&self, value: impl Into<Value>) -> Option<&ConstantKind> {
        Some(&self.constant_data(value.into().as_constant()?).kind)
    }

    /// The number that `value` is, if it is a scalar integer constant.
    #[inline]
    pub fn as_int(&self, value: impl Into<Value>) -> Option<&Int> {
        if let ConstantKind::Int(number) = self.constant_kind(value)? { Some(number) } else { None }
    }

    /// The global whose address `value` is, if it is one.
    #[inline]
    pub fn as_global(&self, value: impl Into<Value>) -> Option<Global> {
        if let ConstantKind::Global(global) = self.constant_kind(value)? {
            Some(*global)
        } else {
            None
        }
    }

    /// Whether `value` is the constant whose bits are all zero.
    pub fn is_zero(&self, value: impl Into<Value>) -> bool {
        value.into().as_constant().and_then(|constant| self.filler(constant))
            == Some(ConstantKind::Zero)
    }

    /// Whether the whole of `value` is `undef` or `poison`.
    #[inline]
    pub fn is_undef_or_poison(&self, value: impl Into<Value>) -> bool {
        matches!(self.constant_kind(value), Some(ConstantKind::Undef | ConstantKind::Poison))
    }

    /// A field, element or lane of `aggregate`, unless `index` is out of range or the aggregate is
    /// an expression.
    pub fn constant_member(&self, aggregate: Constant, index: u64) -> Option<Constant> {
        let data = self.constant_data(aggregate);
        let ty = self.member_type(data.ty, index)?;
        match &data.kind {
            ConstantKind::Zero => Some(self.zero(ty)),
            ConstantKind::Undef => Some(self.undef(ty)),
            ConstantKind::Poison => Some(self.poison(ty)),
            ConstantKind::Splat(lane) => Some(*lane),
            ConstantKind::Bytes(bytes) => Some(self.int(ty, (*bytes.get(index as usize)?).into())),
            ConstantKind::Aggregate(members) => members.get(index as usize).copied(),
            _ => None,
        }
    }
}

impl ConstantKind {
    /// The global that this constant names itself, and not through its operands.
    pub fn global(&self) -> Option<Global> {
        match *self {
            Self::Global(global)
            | Self::BlockAddress(global, _)
            | Self::DsoLocalEquivalent(global)
            | Self::NoCfi(global) => Some(global),
            _ => None,
        }
    }

    /// The constants that this one is made of.
    pub fn operands(&self) -> &[Constant] {
        match self {
            Self::Splat(lane) => std::slice::from_ref(lane),
            Self::Aggregate(members) | Self::PtrAuth(members) => members,
            Self::Expr(expr) => &expr.operands,
            _ => &[],
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::{ConstantKind, Module, Packing, Type};

    #[test]
    fn each_constant_has_one_form() {
        let module = Module::new();
        let cx = module.context();
        let (vector, array) = (cx.vector_type(Type::I8, 2), cx.array_type(Type::I8, 2));
        let [zero, seven] = [0, 7].map(|n| cx.int(Type::I8, n));
        assert_eq!(cx.aggregate(vector, &[seven, seven]), cx.int(vector, 263));
        assert_eq!(
            cx.aggregate(array, &[zero, seven]),
            cx.constant(array, ConstantKind::Bytes([0, 7].into()))
        );
        assert_eq!(cx.constant(array, ConstantKind::Bytes([0, 0].into())), cx.zero(array));

        let pair = cx.struct_type(&[Type::I8, Type::PTR], Packing::Aligned);
        assert_eq!(cx.aggregate(pair, &[zero, cx.zero(Type::PTR)]), cx.zero(pair));
        let mixed = cx.aggregate(pair, &[cx.undef(Type::I8), cx.poison(Type::PTR)]);
        assert!(!cx.is_undef_or_poison(mixed));
        assert_eq!(cx.constant_member(mixed, 1), Some(cx.poison(Type::PTR)));
    }
}
