//! The kinds of metadata node, and the fields of debug information.

use passwright_core::keywords;

macro_rules! node_kinds {
    ($($name:ident = $text:literal [$($required:ident),*],)*) => {
        keywords! {
            /// A tuple, or a kind of debug information.
            #[non_exhaustive]
            pub enum NodeKind { $($name = $text,)* }
        }

        impl NodeKind {
            /// The fields that every node of this kind has.
            #[inline]
            pub fn required_fields(self) -> &'static [Field] {
                match self { $(Self::$name => &[$(Field::$required),*],)* }
            }
        }
    };
}

node_kinds! {
    Tuple = "{}" [],
    Location = "DILocation" [Scope],
    Expression = "DIExpression" [],
    AssignId = "DIAssignID" [],
    BasicType = "DIBasicType" [],
    CommonBlock = "DICommonBlock" [Scope],
    CompileUnit = "DICompileUnit" [File],
    CompositeType = "DICompositeType" [Tag],
    DerivedType = "DIDerivedType" [Tag, BaseType],
    Enumerator = "DIEnumerator" [Name, Value],
    File = "DIFile" [Filename, Directory],
    FixedPointType = "DIFixedPointType" [],
    GenericSubrange = "DIGenericSubrange" [],
    GlobalVariable = "DIGlobalVariable" [],
    GlobalVariableExpression = "DIGlobalVariableExpression" [Var, Expr],
    ImportedEntity = "DIImportedEntity" [Tag, Scope],
    Label = "DILabel" [Scope, Name, File, Line],
    LexicalBlock = "DILexicalBlock" [Scope],
    LexicalBlockFile = "DILexicalBlockFile" [Scope, Discriminator],
    LocalVariable = "DILocalVariable" [Scope],
    Macro = "DIMacro" [Type, Name],
    MacroFile = "DIMacroFile" [File],
    Module = "DIModule" [Scope, Name],
    Namespace = "DINamespace" [Scope],
    ObjCProperty = "DIObjCProperty" [],
    StringType = "DIStringType" [],
    Subprogram = "DISubprogram" [],
    Subrange = "DISubrange" [],
    SubrangeType = "DISubrangeType" [],
    SubroutineType = "DISubroutineType" [Types],
    TemplateTypeParameter = "DITemplateTypeParameter" [Type],
    TemplateValueParameter = "DITemplateValueParameter" [Value],
    Generic = "GenericDINode" [Tag],
}

impl NodeKind {
    /// Whether this describes a type.
    pub fn is_type(self) -> bool {
        use NodeKind::*;
        matches!(
            self,
            BasicType
                | DerivedType
                | CompositeType
                | SubroutineType
                | StringType
                | SubrangeType
                | FixedPointType
        )
    }

    /// Whether a node of this kind can have `field`.
    #[rustfmt::skip]
    pub fn allows_field(self, field: Field) -> bool {
        use Field::*;
        match self {
            Self::Tuple | Self::Expression | Self::AssignId => false,
            Self::Location => matches!(field, Line | Column | Scope | InlinedAt | IsImplicitCode |
                AtomGroup | AtomRank),
            Self::Generic => matches!(field, Tag | Header | Operands),
            Self::Subrange => matches!(field, Count | LowerBound | UpperBound | Stride),
            Self::Enumerator => matches!(field, Name | Value | IsUnsigned),
            Self::BasicType => matches!(field, Tag | Name | Size | Align | DataSize | Encoding |
                NumExtraInhabitants | Flags),
            Self::File => matches!(field, Filename | Directory | ChecksumKind | Checksum | Source),
            Self::DerivedType => matches!(field, Tag | Name | Scope | File | Line | BaseType | Size
                | Align | Offset | Flags | ExtraData | DwarfAddressSpace | Annotations | PtrAuthKey
                | PtrAuthIsAddressDiscriminated | PtrAuthExtraDiscriminator | PtrAuthIsaPointer |
                PtrAuthAuthenticatesNullValues),
            Self::CompositeType => matches!(field, Tag | Name | Scope | File | Line | BaseType |
                Size | Align | Offset | NumExtraInhabitants | Flags | Elements | RuntimeLang |
                VtableHolder | TemplateParams | Identifier | Discriminator | DataLocation |
                Associated | Allocated | Rank | Annotations | Specification | EnumKind | BitStride),
            Self::SubroutineType => matches!(field, Flags | Cc | Types),
            Self::CompileUnit => matches!(field, Language | SourceLanguageName |
                SourceLanguageVersion | File | Producer | IsOptimized | Flags | RuntimeVersion |
                SplitDebugFilename | EmissionKind | Enums | RetainedTypes | Globals | Imports |
                Macros | DwoId | SplitDebugInlining | DebugInfoForProfiling | NameTableKind |
                RangesBaseAddress | Sysroot | Sdk),
            Self::Subprogram => matches!(field, Name | LinkageName | Scope | File | Line | Type |
                ScopeLine | ContainingType | VirtualIndex | ThisAdjustment | Flags | SpFlags | Unit
                | TemplateParams | Declaration | RetainedNodes | ThrownTypes | Annotations |
                TargetFuncName | KeyInstructions | IsLocal | IsDefinition | IsOptimized |
                Virtuality),
            Self::LexicalBlock => matches!(field, Scope | File | Line | Column),
            Self::LexicalBlockFile => matches!(field, Scope | File | Discriminator),
            Self::Namespace => matches!(field, Name | Scope | ExportSymbols),
            Self::TemplateTypeParameter => matches!(field, Name | Type | Defaulted),
            Self::TemplateValueParameter => matches!(field, Tag | Name | Type | Defaulted | Value),
            Self::GlobalVariable => matches!(field, Name | LinkageName | Scope | File | Line | Type
                | IsLocal | IsDefinition | Declaration | TemplateParams | Align | Annotations),
            Self::LocalVariable => matches!(field, Name | Arg | Scope | File | Line | Type | Flags |
                Align | Annotations),
            Self::ObjCProperty => matches!(field, Name | File | Line | Setter | Getter | Attributes
                | Type),
            Self::ImportedEntity => matches!(field, Tag | Name | Scope | Entity | File | Line |
                Elements),
            Self::Module => matches!(field, Scope | Name | ConfigMacros | IncludePath | ApiNotes |
                File | Line | IsDecl),
            Self::Macro => matches!(field, Type | Line | Name | Value),
            Self::MacroFile => matches!(field, Type | Line | File | Nodes),
            Self::GlobalVariableExpression => matches!(field, Var | Expr),
            Self::Label => matches!(field, Scope | Name | File | Line | Column | IsArtificial |
                CoroSuspendIdx),
            Self::StringType => matches!(field, Tag | Name | StringLength | StringLengthExpression |
                StringLocationExpression | Size | Align | Encoding),
            Self::CommonBlock => matches!(field, Scope | Declaration | Name | File | Line),
            Self::GenericSubrange => matches!(field, Count | LowerBound | UpperBound | Stride),
            Self::SubrangeType => matches!(field, Name | Scope | File | Line | Size | Align | Flags
                | BaseType | LowerBound | UpperBound | Stride | Bias),
            Self::FixedPointType => matches!(field, Tag | Name | Size | Align | Encoding | Flags |
                Kind | Factor | Numerator | Denominator),
        }
    }
}

/// What a field of debug information can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldClass {
    /// Other metadata. Some kinds of node take a number or a word here instead.
    Metadata,
    /// A string.
    String,
    /// `true` or `false`.
    Boolean,
    /// A number below 2¹⁶.
    U16,
    /// A number below 2³².
    U32,
    /// Any number.
    Integer,
    /// A DWARF constant or another enumerator, by name or by number.
    Word,
    /// Flags joined by `|`. A compile unit has a string here.
    Flags,
}

macro_rules! fields {
    ($($class:ident { $($name:ident = $text:literal,)* })*) => {
        keywords! {
            /// The label of a field of debug information.
            #[non_exhaustive]
            pub enum Field { $($($name = $text,)*)* }
        }

        impl Field {
            /// What this field can hold.
            #[inline]
            pub fn class(self) -> FieldClass {
                match self { $($(Self::$name)|* => FieldClass::$class,)* }
            }
        }
    };
}

fields! {
    Metadata {
        Allocated = "allocated",
        Annotations = "annotations",
        Associated = "associated",
        BaseType = "baseType",
        Bias = "bias",
        BitStride = "bitStride",
        ContainingType = "containingType",
        Count = "count",
        DataLocation = "dataLocation",
        Declaration = "declaration",
        Discriminator = "discriminator",
        Elements = "elements",
        Entity = "entity",
        Enums = "enums",
        Expr = "expr",
        ExtraData = "extraData",
        File = "file",
        Globals = "globals",
        Imports = "imports",
        InlinedAt = "inlinedAt",
        LowerBound = "lowerBound",
        Macros = "macros",
        Nodes = "nodes",
        Offset = "offset",
        Operands = "operands",
        Rank = "rank",
        RetainedNodes = "retainedNodes",
        RetainedTypes = "retainedTypes",
        Scope = "scope",
        Size = "size",
        Specification = "specification",
        Stride = "stride",
        StringLength = "stringLength",
        StringLengthExpression = "stringLengthExpression",
        StringLocationExpression = "stringLocationExpression",
        TemplateParams = "templateParams",
        ThrownTypes = "thrownTypes",
        Type = "type",
        Types = "types",
        Unit = "unit",
        UpperBound = "upperBound",
        Value = "value",
        Var = "var",
        VtableHolder = "vtableHolder",
    }
    String {
        ApiNotes = "apinotes",
        Checksum = "checksum",
        ConfigMacros = "configMacros",
        Directory = "directory",
        Filename = "filename",
        Getter = "getter",
        Header = "header",
        Identifier = "identifier",
        IncludePath = "includePath",
        LinkageName = "linkageName",
        Name = "name",
        Producer = "producer",
        Sdk = "sdk",
        Setter = "setter",
        Source = "source",
        SplitDebugFilename = "splitDebugFilename",
        Sysroot = "sysroot",
        TargetFuncName = "targetFuncName",
    }
    Boolean {
        DebugInfoForProfiling = "debugInfoForProfiling",
        Defaulted = "defaulted",
        ExportSymbols = "exportSymbols",
        IsArtificial = "isArtificial",
        IsDecl = "isDecl",
        IsDefinition = "isDefinition",
        IsImplicitCode = "isImplicitCode",
        IsLocal = "isLocal",
        IsOptimized = "isOptimized",
        IsUnsigned = "isUnsigned",
        KeyInstructions = "keyInstructions",
        PtrAuthAuthenticatesNullValues = "ptrAuthAuthenticatesNullValues",
        PtrAuthIsAddressDiscriminated = "ptrAuthIsAddressDiscriminated",
        PtrAuthIsaPointer = "ptrAuthIsaPointer",
        RangesBaseAddress = "rangesBaseAddress",
        SplitDebugInlining = "splitDebugInlining",
    }
    U16 {
        Arg = "arg",
        Column = "column",
        PtrAuthExtraDiscriminator = "ptrAuthExtraDiscriminator",
    }
    U32 {
        Align = "align",
        AtomRank = "atomRank",
        Attributes = "attributes",
        CoroSuspendIdx = "coroSuspendIdx",
        DataSize = "dataSize",
        DwarfAddressSpace = "dwarfAddressSpace",
        Line = "line",
        NumExtraInhabitants = "num_extra_inhabitants",
        PtrAuthKey = "ptrAuthKey",
        RuntimeVersion = "runtimeVersion",
        ScopeLine = "scopeLine",
        SourceLanguageVersion = "sourceLanguageVersion",
        VirtualIndex = "virtualIndex",
    }
    Integer {
        AtomGroup = "atomGroup",
        Denominator = "denominator",
        DwoId = "dwoId",
        Factor = "factor",
        Numerator = "numerator",
        ThisAdjustment = "thisAdjustment",
    }
    Word {
        Cc = "cc",
        ChecksumKind = "checksumkind",
        EmissionKind = "emissionKind",
        Encoding = "encoding",
        EnumKind = "enumKind",
        Kind = "kind",
        Language = "language",
        NameTableKind = "nameTableKind",
        RuntimeLang = "runtimeLang",
        SourceLanguageName = "sourceLanguageName",
        Tag = "tag",
        Virtuality = "virtuality",
    }
    Flags {
        Flags = "flags",
        SpFlags = "spFlags",
    }
}

impl Field {
    /// Whether this field is a plain string in a node of `kind`, and not a `!"string"`.
    #[inline]
    pub fn holds_string(self, kind: NodeKind) -> bool {
        self.class() == FieldClass::String
            || matches!(
                (kind, self),
                (NodeKind::CompileUnit, Self::Flags) | (NodeKind::Macro, Self::Value)
            )
    }
}

/// The flags of `flags:` after `DIFlag`, with their bits, in the order of printing. A flag whose
/// bits an earlier one has taken is left out.
#[rustfmt::skip]
pub const DEBUG_FLAGS: &[(&str, u32)] = &[
    ("Public", 3), ("Private", 1), ("Protected", 2), ("VirtualInheritance", 3 << 16),
    ("SingleInheritance", 1 << 16), ("MultipleInheritance", 2 << 16),
    ("IndirectVirtualBase", 1 << 2 | 1 << 5), ("FwdDecl", 1 << 2), ("AppleBlock", 1 << 3),
    ("ReservedBit4", 1 << 4), ("Virtual", 1 << 5), ("Artificial", 1 << 6), ("Explicit", 1 << 7),
    ("Prototyped", 1 << 8), ("ObjcClassComplete", 1 << 9), ("ObjectPointer", 1 << 10),
    ("Vector", 1 << 11), ("StaticMember", 1 << 12), ("LValueReference", 1 << 13),
    ("RValueReference", 1 << 14), ("ExportSymbols", 1 << 15), ("IntroducedVirtual", 1 << 18),
    ("BitField", 1 << 19), ("NoReturn", 1 << 20), ("TypePassByValue", 1 << 22),
    ("TypePassByReference", 1 << 23), ("EnumClass", 1 << 24), ("Thunk", 1 << 25),
    ("NonTrivial", 1 << 26), ("BigEndian", 1 << 27), ("LittleEndian", 1 << 28),
    ("AllCallsDescribed", 1 << 29), ("NameIsSimplified", 1 << 30), ("Zero", 0),
];

/// Like [`DEBUG_FLAGS`], for those of `spFlags:` after `DISPFlag`.
#[rustfmt::skip]
pub const SUBPROGRAM_FLAGS: &[(&str, u32)] = &[
    ("Virtual", 1), ("PureVirtual", 2), ("LocalToUnit", 1 << 2), ("Definition", 1 << 3),
    ("Optimized", 1 << 4), ("Pure", 1 << 5), ("Elemental", 1 << 6), ("Recursive", 1 << 7),
    ("MainSubprogram", 1 << 8), ("Deleted", 1 << 9), ("ObjCDirect", 1 << 11), ("Zero", 0),
];
