//! Where each field of debug information is in its record, and how it is encoded there.
//!
//! Field 0 of a record has `distinct` in its lowest bit. New releases add fields at the end, so a
//! record may stop early.

use std::sync::LazyLock;

use passwright_ir::syntax::FieldClass;
use passwright_ir::{Field, NodeKind};

use super::codes::metadata;
use super::words::{self, FlagWords, Words};

#[derive(Clone, Copy)]
pub(crate) enum Coding {
    /// One more than the id of some metadata, or 0 for null.
    Reference,
    /// The id of a node.
    Scope,
    /// A reference to a string. An empty one is written as null.
    Text,
    /// A reference to a string, which is kept even if it is empty.
    ExactText,
    /// A number, unless field 0 has [`Layout::sizes_are_references`]. It is then a `Bound`.
    Size,
    /// A reference. Text shows an `i64` constant here as a number.
    Bound,
    /// A reference. Text may show an expression that is only a constant as a number.
    ExpressionBound,
    /// A number up to this.
    Number(u64),
    Signed,
    /// One more than a number, or 0 for none.
    OptionalNumber,
    /// `true` or `false`, in this bit.
    Bit(u32),
    /// A number in some bits: the lowest, and how many.
    Bits(u32, u32),
    Word(&'static Words),
    Flags(&'static FlagWords),
    /// A language, or with the top bit the name of one. The two share a field.
    Language {
        is_name: bool,
    },
    /// An integer of any width, which takes a varying number of fields at the end.
    Wide,
}

/// The top bit of [`Coding::Language`].
pub(crate) const IS_LANGUAGE_NAME: u64 = 1 << 63;

/// When text shows a field.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shown {
    UnlessDefault,
    Always,
    /// If any of these bits is set in the record's field with this index.
    With(usize, u64),
}

#[derive(Clone, Copy)]
pub(crate) struct Slot {
    pub field: Field,
    pub index: usize,
    pub coding: Coding,
    /// What the record has if text leaves the field out.
    pub default: u64,
    pub shown: Shown,
}

pub(crate) struct Layout {
    pub kind: NodeKind,
    pub code: u64,
    /// The bits of field 0 that tell today's layout from those before LLVM 14.
    pub marks: u64,
    /// The bit of field 0 that says that sizes and offsets are references, or 0.
    pub sizes_are_references: u64,
    /// In the order of LLVM's text.
    pub slots: Vec<Slot>,
    /// The bits that have a meaning, for each field of the longest record.
    pub known_bits: Vec<u64>,
    /// Where each [`Field`] is in `slots`.
    places: [u8; Field::ALL.len()],
}

/// The encoding that a field has unless its row says otherwise.
fn usual_coding(kind: NodeKind, field: Field) -> Coding {
    use Field::*;
    match (field, field.class()) {
        _ if field.holds_string(kind) => Coding::Text,
        (Size | Offset, _) => Coding::Size,
        (Count | LowerBound | UpperBound | Stride, _) if kind == NodeKind::GenericSubrange => {
            Coding::ExpressionBound
        }
        (Count | LowerBound | UpperBound | Stride | Bias | Rank, _) => Coding::Bound,
        (Tag, _) => Coding::Word(&words::TAGS),
        (Encoding, _) => Coding::Word(&words::ENCODINGS),
        (Flags, _) => Coding::Flags(&words::FLAGS),
        (_, FieldClass::Metadata) => Coding::Reference,
        (_, FieldClass::Boolean) => Coding::Bit(0),
        (_, FieldClass::U16) => Coding::Number(u16::MAX.into()),
        (_, FieldClass::U32) => Coding::Number(u32::MAX.into()),
        _ => Coding::Number(u64::MAX),
    }
}

/// A row is `Kind(code, marks, sizes_are_references) { Field index: coding => default, shown; ... }`,
/// where all after the index is optional.
macro_rules! layouts {
    ($($kind:ident($code:expr, $marks:literal, $sizes:literal) {
        $($field:ident $index:literal $(: $coding:expr)? $(=> $default:expr)? $(, $shown:expr)?;)*
    })*) => {
        vec![$(Layout::new(NodeKind::$kind, $code, $marks, $sizes, vec![$(Slot {
            field: Field::$field,
            index: $index,
            coding: [usual_coding(NodeKind::$kind, Field::$field) $(, $coding)?].into_iter().last().expect("there is one"),
            default: 0 $(| $default)?,
            shown: [Shown::UnlessDefault $(, $shown)?].into_iter().last().expect("there is one"),
        }),*])),*]
    };
}

#[allow(clippy::identity_op)]
static LAYOUTS: LazyLock<Vec<Layout>> = LazyLock::new(|| {
    use Coding::*;
    use Shown::{Always, With};
    const SIGNED_POINTER: Shown = With(14, u64::MAX);
    const VIRTUAL: Shown = With(9, 3);
    const BASE_TYPE: u64 = 0x24;
    layouts! {
        Location(metadata::LOCATION, 0, 0) {
            Line 1, Always; Column 2; Scope 3: Scope; InlinedAt 4; IsImplicitCode 5; AtomGroup 6; AtomRank 7;
        }
        Generic(12, 0, 0) { Tag 1; Header 3; Operands 4: Wide; }
        Subrange(13, 4, 0) { Count 1; LowerBound 2; UpperBound 3; Stride 4; }
        Enumerator(14, 4, 0) { Name 2; Value 1: Wide; IsUnsigned 0: Bit(1); }
        BasicType(15, 0, 2) {
            Tag 1 => BASE_TYPE; Name 2; Size 3; Align 4; DataSize 8; Encoding 5; NumExtraInhabitants 7; Flags 6;
        }
        File(16, 0, 0) {
            Filename 1; Directory 2; ChecksumKind 3: Word(&words::CHECKSUMS); Checksum 4; Source 5: ExactText;
        }
        DerivedType(17, 0, 2) {
            Tag 1; Name 2; Scope 5; File 3; Line 4; BaseType 6; Size 7; Align 8; Offset 9; Flags 10;
            ExtraData 11; DwarfAddressSpace 12: OptionalNumber; Annotations 13; PtrAuthKey 14: Bits(0, 4);
            PtrAuthIsAddressDiscriminated 14: Bit(4), SIGNED_POINTER; PtrAuthExtraDiscriminator 14: Bits(5, 16);
            PtrAuthIsaPointer 14: Bit(21), SIGNED_POINTER; PtrAuthAuthenticatesNullValues 14: Bit(22), SIGNED_POINTER;
        }
        CompositeType(18, 2, 4) {
            Tag 1; Name 2; Scope 5; File 3; Line 4; BaseType 6; Size 7; Align 8; Offset 9;
            NumExtraInhabitants 22; Flags 10; Elements 11; RuntimeLang 12: Word(&words::LANGUAGES);
            VtableHolder 13; TemplateParams 14; Identifier 15; Discriminator 16; DataLocation 17;
            Associated 18; Allocated 19; Rank 20; Annotations 21; Specification 23;
            EnumKind 24: Word(&words::ENUM_KINDS) => 0xffff_ffff; BitStride 25;
        }
        SubroutineType(19, 2, 0) { Flags 1; Cc 3: Word(&words::CONVENTIONS); Types 2; }
        CompileUnit(20, 0, 0) {
            Language 1: Language { is_name: false }, Always; SourceLanguageName 1: Language { is_name: true };
            SourceLanguageVersion 22; File 2; Producer 3; IsOptimized 4, Always; Flags 5;
            RuntimeVersion 6, Always; SplitDebugFilename 7; EmissionKind 8: Word(&words::EMISSION_KINDS), Always;
            Enums 9; RetainedTypes 10; Globals 12; Imports 13; Macros 15; DwoId 14; SplitDebugInlining 16 => 1;
            DebugInfoForProfiling 17; NameTableKind 18: Word(&words::NAME_TABLES); RangesBaseAddress 19;
            Sysroot 20; Sdk 21;
        }
        Subprogram(21, 6, 0) {
            Name 2; LinkageName 3; Scope 1, Always; File 4; Line 5; Type 6; ScopeLine 7; ContainingType 8;
            VirtualIndex 10, VIRTUAL; ThisAdjustment 16: Signed; Flags 11; SpFlags 9: Flags(&words::SP_FLAGS), Always;
            Unit 12; TemplateParams 13; Declaration 14; RetainedNodes 15; ThrownTypes 17; Annotations 18;
            TargetFuncName 19; KeyInstructions 20;
        }
        LexicalBlock(22, 0, 0) { Scope 1; File 2; Line 3; Column 4; }
        LexicalBlockFile(23, 0, 0) { Scope 1; File 2; Discriminator 3: Number(u32::MAX.into()); }
        Namespace(24, 0, 0) { Name 2; Scope 1; ExportSymbols 0: Bit(1); }
        TemplateTypeParameter(25, 0, 0) { Name 1; Type 2; Defaulted 3; }
        TemplateValueParameter(26, 0, 0) { Tag 1 => 0x30; Name 2; Type 3; Defaulted 4; Value 5; }
        GlobalVariable(27, 4, 0) {
            Name 2; LinkageName 3; Scope 1, Always; File 4; Line 5; Type 6; IsLocal 7, Always;
            IsDefinition 8 => 1, Always; Declaration 9; TemplateParams 10; Align 11; Annotations 12;
        }
        LocalVariable(28, 2, 0) { Name 2; Arg 6; Scope 1; File 3; Line 4; Type 5; Flags 7; Align 8; Annotations 9; }
        ObjCProperty(30, 0, 0) { Name 1; File 2; Line 3; Setter 4; Getter 5; Attributes 6; Type 7; }
        ImportedEntity(31, 0, 0) { Tag 1; Name 5; Scope 2; Entity 3; File 6; Line 4; Elements 7; }
        Module(32, 0, 0) { Scope 2; Name 3; ConfigMacros 4; IncludePath 5; ApiNotes 6; File 1; Line 7; IsDecl 8; }
        Macro(33, 0, 0) { Type 1: Word(&words::MACRO_KINDS); Line 2; Name 3; Value 4; }
        MacroFile(34, 0, 0) { Type 1: Word(&words::MACRO_KINDS) => 3; Line 2; File 3; Nodes 4; }
        GlobalVariableExpression(37, 0, 0) { Var 1; Expr 2; }
        Label(40, 0, 0) {
            Scope 1; Name 2; File 3; Line 4; Column 5; IsArtificial 0: Bit(1);
            CoroSuspendIdx 6: Number(u32::MAX.into()) => u64::MAX;
        }
        StringType(41, 0, 2) {
            Tag 1 => 0x12; Name 2; StringLength 3; StringLengthExpression 4; StringLocationExpression 5;
            Size 6; Align 7; Encoding 8;
        }
        CommonBlock(44, 0, 0) { Scope 1; Declaration 2, Always; Name 3; File 4; Line 5; }
        GenericSubrange(45, 0, 0) { Count 1; LowerBound 2; UpperBound 3; Stride 4; }
        AssignId(47, 0, 0) {}
        SubrangeType(48, 0, 2) {
            Name 1; Scope 4; File 2; Line 3; Size 5; Align 6; Flags 7; BaseType 8; LowerBound 9;
            UpperBound 10; Stride 11; Bias 12;
        }
        FixedPointType(49, 0, 2) {
            Tag 1 => BASE_TYPE; Name 2; Size 3; Align 4; Encoding 5; Flags 6;
            Kind 7: Word(&words::FIXED_POINT_KINDS), Always; Factor 8: Signed; Numerator 9: Wide; Denominator 9: Wide;
        }
    }
});

/// Where each code and each kind is in [`LAYOUTS`].
static PLACES: LazyLock<[[u8; 64]; 2]> = LazyLock::new(|| {
    let mut places = [[u8::MAX; 64]; 2];
    for (place, layout) in (0..).zip(&*LAYOUTS) {
        (places[0][layout.code as usize], places[1][layout.kind as usize]) = (place, place);
    }
    places
});

impl Layout {
    fn new(kind: NodeKind, code: u64, marks: u64, sizes: u64, mut slots: Vec<Slot>) -> Self {
        let len = slots.iter().map(|slot| slot.index + 1).max().unwrap_or(1);
        let (mut known_bits, mut places) = (vec![0; len], [u8::MAX; Field::ALL.len()]);
        known_bits[0] = 1 | marks | sizes;
        for (place, slot) in (0..).zip(&mut slots) {
            places[slot.field as usize] = place;
            known_bits[slot.index] |= slot.mask();
            if kind.required_fields().contains(&slot.field) {
                slot.shown = Shown::Always;
            }
        }
        Self { kind, code, marks, sizes_are_references: sizes, slots, known_bits, places }
    }

    #[inline]
    pub fn of_code(code: u64) -> Option<&'static Self> {
        LAYOUTS.get(usize::from(*PLACES[0].get(usize::try_from(code).ok()?)?))
    }

    /// The layout of any kind but a tuple and an expression.
    #[inline]
    pub fn of_kind(kind: NodeKind) -> Option<&'static Self> {
        LAYOUTS.get(usize::from(PLACES[1][kind as usize]))
    }

    #[inline]
    pub fn slot(&self, field: Field) -> Option<&Slot> {
        self.slots.get(usize::from(self.places[field as usize]))
    }

    /// Whether the record ends in a varying number of fields.
    pub fn has_tail(&self) -> bool {
        matches!(self.kind, NodeKind::Generic | NodeKind::Enumerator | NodeKind::FixedPointType)
    }
}

impl Slot {
    /// The bits of its field that are this slot's.
    #[inline]
    pub fn mask(&self) -> u64 {
        match self.coding {
            Coding::Bit(bit) => 1 << bit,
            Coding::Bits(lowest, count) => ((1 << count) - 1) << lowest,
            _ => u64::MAX,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_and_every_field_has_its_place() {
        for &kind in NodeKind::ALL {
            let is_list = matches!(kind, NodeKind::Tuple | NodeKind::Expression);
            assert_eq!(Layout::of_kind(kind).is_none(), is_list, "{kind}");
        }
        // Older text has `virtuality`, which is now a part of `spFlags`.
        for &field in Field::ALL.iter().filter(|&&field| field != Field::Virtuality) {
            assert!(LAYOUTS.iter().any(|layout| layout.slot(field).is_some()), "{field}");
        }
    }
}
