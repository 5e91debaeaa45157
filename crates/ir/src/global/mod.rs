//! Global variables, functions, aliases and ifuncs, apart from the bodies of functions.

mod table;

use passwright_core::{AddressSpace, Position, keywords};

pub(crate) use table::Globals;

use crate::{
    Align, Attachments, AttributeList, AttributeSet, CallingConvention, Constant, Symbol, Type,
};

keywords! {
    /// How a global is linked.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum Linkage {
        #[default]
        External = "external",
        Private = "private",
        Internal = "internal",
        AvailableExternally = "available_externally",
        LinkOnce = "linkonce",
        LinkOnceOdr = "linkonce_odr",
        Weak = "weak",
        WeakOdr = "weak_odr",
        Common = "common",
        Appending = "appending",
        ExternWeak = "extern_weak",
    }
}

impl Linkage {
    /// Whether other modules can't name the global.
    pub fn is_local(self) -> bool {
        matches!(self, Self::Private | Self::Internal)
    }

    /// Whether this linkage alone lets the linker pick another definition, with another meaning. A
    /// pass asks [`GlobalData::is_interposable`], which knows the module's flags too.
    pub fn is_interposable(self) -> bool {
        matches!(self, Self::LinkOnce | Self::Weak | Self::Common | Self::ExternWeak)
    }
}

keywords! {
    /// Who outside the linked image can see a global.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum Visibility {
        #[default]
        Default = "default",
        Hidden = "hidden",
        Protected = "protected",
    }
}

keywords! {
    /// Which way a global crosses the boundary of a DLL.
    #[non_exhaustive]
    pub enum DllStorage {
        Import = "dllimport",
        Export = "dllexport",
    }
}

keywords! {
    /// How a thread-local variable is found.
    #[non_exhaustive]
    pub enum TlsModel {
        /// The default, which text leaves out.
        GeneralDynamic = "generaldynamic",
        LocalDynamic = "localdynamic",
        InitialExec = "initialexec",
        LocalExec = "localexec",
    }
}

keywords! {
    /// Where a global's address doesn't matter, so that it may be merged with another.
    #[non_exhaustive]
    pub enum UnnamedAddr {
        Everywhere = "unnamed_addr",
        InModule = "local_unnamed_addr",
    }
}

keywords! {
    /// An instruction to a sanitizer about one variable.
    #[non_exhaustive]
    pub enum SanitizerFlag {
        NoAddress = "no_sanitize_address",
        NoHwAddress = "no_sanitize_hwaddress",
        MemTag = "sanitize_memtag",
        DynamicInit = "sanitize_address_dyninit",
    }
}

/// Everything about a global but its name and a function's body.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GlobalData {
    /// What sort of global this is.
    pub kind: GlobalKind,
    /// The type of a variable's contents, or a function's signature.
    pub value_type: Type,
    /// Where it lives.
    pub address_space: AddressSpace,
    /// How it is linked.
    pub linkage: Linkage,
    /// `dso_local`
    pub dso_local: bool,
    /// Who can see it.
    pub visibility: Visibility,
    /// `dllimport` or `dllexport`
    pub dll_storage: Option<DllStorage>,
    /// `thread_local`
    pub thread_local: Option<TlsModel>,
    /// `unnamed_addr` or `local_unnamed_addr`
    pub unnamed_addr: Option<UnnamedAddr>,
    /// `section`
    pub section: Option<Symbol>,
    /// `partition`
    pub partition: Option<Symbol>,
    /// The name of its comdat.
    pub comdat: Option<Symbol>,
    /// The stated alignment.
    pub align: Option<Align>,
    /// Its metadata, `!dbg` included.
    pub attachments: Attachments,
    /// Where it is in the input.
    pub position: Position,
    /// Whether its module has the flag `SemanticInterposition`. The context keeps this current.
    pub(crate) semantic_interposition: bool,
}

/// The sorts of global.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum GlobalKind {
    /// A variable or a constant in memory.
    Variable(Variable),
    /// A function, with or without a body.
    Function(FunctionHeader),
    /// Another name for this address.
    Alias(Constant),
    /// A function that this resolver chooses at load time.
    IFunc(Constant),
}

/// What only a variable has.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Variable {
    /// The first contents, unless another module defines the variable.
    pub initializer: Option<Constant>,
    /// Whether nothing ever writes it.
    pub is_constant: bool,
    /// Whether something may write it before the program starts.
    pub externally_initialized: bool,
    /// `code_model`
    pub code_model: Option<Symbol>,
    /// Instructions to sanitizers.
    pub sanitizer_flags: Vec<SanitizerFlag>,
    /// Its attributes.
    pub attributes: AttributeSet,
}

/// What only a function has.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct FunctionHeader {
    /// How it is called.
    pub convention: CallingConvention,
    /// Its attributes, and those of its result and parameters.
    pub attributes: AttributeList,
    /// `gc`
    pub collector: Option<Symbol>,
    /// `prefix`
    pub prefix: Option<Constant>,
    /// `prologue`
    pub prologue: Option<Constant>,
    /// `personality`
    pub personality: Option<Constant>,
}

impl GlobalData {
    /// An external global in address space 0.
    pub fn new(kind: GlobalKind, value_type: Type) -> Self {
        Self {
            kind,
            value_type,
            address_space: AddressSpace(0),
            linkage: Linkage::External,
            dso_local: false,
            visibility: Visibility::Default,
            dll_storage: None,
            thread_local: None,
            unnamed_addr: None,
            section: None,
            partition: None,
            comdat: None,
            align: None,
            attachments: Attachments::NONE,
            position: Position::UNKNOWN,
            semantic_interposition: false,
        }
    }

    /// An external function of type `signature`.
    pub fn function(signature: Type) -> Self {
        Self::new(GlobalKind::Function(FunctionHeader::default()), signature)
    }

    /// An external variable of type `ty`.
    pub fn variable(ty: Type, initializer: Option<Constant>) -> Self {
        Self::new(GlobalKind::Variable(Variable { initializer, ..Variable::default() }), ty)
    }

    /// The function that this is, if it is one.
    #[inline]
    pub fn as_function(&self) -> Option<&FunctionHeader> {
        if let GlobalKind::Function(header) = &self.kind { Some(header) } else { None }
    }

    /// The variable that this is, if it is one.
    #[inline]
    pub fn as_variable(&self) -> Option<&Variable> {
        if let GlobalKind::Variable(variable) = &self.kind { Some(variable) } else { None }
    }

    /// Whether the program may get another definition than this one, with another meaning. The
    /// linkage may allow that. So does the module flag `SemanticInterposition`, for every global
    /// that the dynamic linker can see and that is not `dso_local`.
    pub fn is_interposable(&self) -> bool {
        let binds_locally =
            self.dso_local || self.linkage.is_local() || self.visibility != Visibility::Default;
        self.linkage.is_interposable() || self.semantic_interposition && !binds_locally
    }

    /// The contents of a variable that holds them for the whole run, whatever it is linked with.
    pub fn constant_contents(&self) -> Option<Constant> {
        let variable = self.as_variable()?;
        let replaceable = self.is_interposable() || self.linkage == Linkage::Appending;
        variable
            .initializer
            .filter(|_| variable.is_constant && !variable.externally_initialized && !replaceable)
    }

    /// The constants that this global is defined with.
    pub fn operands(&self) -> impl Iterator<Item = Constant> + use<> {
        let operands = match &self.kind {
            GlobalKind::Variable(variable) => [variable.initializer, None, None],
            GlobalKind::Function(header) => [header.prefix, header.prologue, header.personality],
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => [Some(*target), None, None],
        };
        operands.into_iter().flatten()
    }
}
