//! Global variables, functions, aliases and ifuncs, apart from the bodies of functions.

use std::hash::BuildHasher;
use std::sync::Mutex;

use hashbrown::{DefaultHashBuilder, HashMap, HashTable};
use passwright_core::{AddressSpace, Position, keywords};

use crate::intern::lock;
use crate::{
    Align, Attachments, Attr, AttributeList, AttributeSet, CallingConvention, Constant, Context,
    Global, Intrinsic, Signature, Symbol, Type,
};

keywords! {
    /// How a global is linked.
    #[derive(Default)]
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

    /// Whether the linker may pick another definition, with another meaning.
    pub fn is_interposable(self) -> bool {
        matches!(self, Self::LinkOnce | Self::Weak | Self::Common | Self::ExternWeak)
    }
}

keywords! {
    /// Who outside the linked image can see a global.
    #[derive(Default)]
    pub enum Visibility {
        #[default]
        Default = "default",
        Hidden = "hidden",
        Protected = "protected",
    }
}

keywords! {
    /// Which way a global crosses the boundary of a DLL.
    pub enum DllStorage {
        Import = "dllimport",
        Export = "dllexport",
    }
}

keywords! {
    /// How a thread-local variable is found.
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
}

/// The sorts of global.
#[derive(Clone, Debug)]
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

    /// The contents of a variable that holds them for the whole run, whatever it is linked with.
    pub fn constant_contents(&self) -> Option<Constant> {
        let variable = self.as_variable()?;
        let replaceable = self.linkage.is_interposable() || self.linkage == Linkage::Appending;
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

#[derive(Clone)]
struct Entry {
    name: Option<Box<[u8]>>,
    data: GlobalData,
    /// The intrinsic that the name and the signature make this.
    intrinsic: Option<Intrinsic>,
    state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Ordered,
    /// Declared through `&Context`, so that its id says nothing about its place.
    OnDemand,
    Removed,
}

/// Declarations on demand, by name and signature.
type OnDemand = HashMap<(Box<[u8]>, Type), Global>;

#[derive(Default)]
pub(crate) struct Globals {
    entries: boxcar::Vec<Entry>,
    hasher: DefaultHashBuilder,
    by_name: HashTable<(Global, u64)>,
    on_demand: Mutex<OnDemand>,
}

impl Clone for Globals {
    fn clone(&self) -> Self {
        let on_demand = lock(&self.on_demand);
        Self {
            entries: self.entries.clone(),
            hasher: self.hasher.clone(),
            by_name: self.by_name.clone(),
            on_demand: Mutex::new(on_demand.clone()),
        }
    }
}

impl Context {
    #[inline]
    fn entry(&self, global: Global) -> &Entry {
        &self.globals.entries[global.0 as usize]
    }

    fn entry_mut(&mut self, global: Global) -> &mut Entry {
        self.globals.entries.get_mut(global.0 as usize).expect("a global of this module")
    }

    fn push_global(&self, name: &[u8], data: GlobalData, state: State) -> Global {
        let intrinsic = Intrinsic::recognise(self, name, &data);
        let name = (!name.is_empty()).then(|| name.into());
        Global(self.globals.entries.push(Entry { name, data, intrinsic, state }) as u32)
    }

    /// Adds a global, or returns `None` if the name is taken. An empty name gets a number when the
    /// module is printed.
    pub fn add_global(&mut self, name: impl AsRef<[u8]>, data: GlobalData) -> Option<Global> {
        let name = name.as_ref();
        let on_demand = self.globals.on_demand.get_mut().is_ok_and(|declared| {
            name.starts_with(b"llvm.") && declared.contains_key(&(name.into(), data.value_type))
        });
        if on_demand || self.find_global(name).is_some() {
            return None;
        }
        let global = self.push_global(name, data, State::Ordered);
        if !name.is_empty() {
            let hash = self.globals.hasher.hash_one(name);
            self.globals.by_name.insert_unique(hash, (global, hash), |&(_, hash)| hash);
        }
        Some(global)
    }

    /// The intrinsic called `name`, which is declared if the module doesn't have it yet. Such
    /// declarations are printed last, sorted by name, and [`Context::find_global`] doesn't see them.
    pub fn declare_intrinsic(
        &self,
        name: impl AsRef<[u8]>,
        signature: Type,
        attributes: AttributeList,
    ) -> Global {
        let name = name.as_ref();
        self.find_global(name).unwrap_or_else(|| {
            *lock(&self.globals.on_demand).entry((name.into(), signature)).or_insert_with(|| {
                let header = FunctionHeader { attributes, ..FunctionHeader::default() };
                let mut data = GlobalData::new(GlobalKind::Function(header), signature);
                data.address_space = self.data_layout().program_space();
                self.push_global(name, data, State::OnDemand)
            })
        })
    }

    pub(crate) fn remove_global(&mut self, global: Global) {
        self.entry_mut(global).state = State::Removed;
        let hash = self.globals.hasher.hash_one(self.global_name(global));
        if let Ok(entry) = self.globals.by_name.find_entry(hash, |&(other, _)| other == global) {
            entry.remove();
        } else {
            lock(&self.globals.on_demand).retain(|_, &mut other| other != global);
        }
    }

    pub(crate) fn is_removed(&self, global: Global) -> bool {
        self.entry(global).state == State::Removed
    }

    /// The global called `name`.
    #[inline]
    pub fn find_global(&self, name: impl AsRef<[u8]>) -> Option<Global> {
        let name = name.as_ref();
        let hash = self.globals.hasher.hash_one(name);
        let same =
            |&(global, other): &(Global, u64)| other == hash && self.global_name(global) == name;
        self.globals.by_name.find(hash, same).map(|&(global, _)| global)
    }

    /// All globals, in an order that thread timing doesn't change.
    pub fn globals(&self) -> impl Iterator<Item = Global> {
        let in_state = |state| {
            let entries =
                self.globals.entries.iter().filter(move |(_, entry)| entry.state == state);
            entries.map(|(index, _)| Global(index as u32))
        };
        let mut on_demand: Vec<Global> = in_state(State::OnDemand).collect();
        on_demand.sort_by_key(|&global| {
            (self.global_name(global), self.type_text(self.global(global).value_type))
        });
        in_state(State::Ordered).chain(on_demand)
    }

    /// The name of `global`, which is empty if it only has a number.
    #[inline]
    pub fn global_name(&self, global: Global) -> &[u8] {
        self.entry(global).name.as_deref().unwrap_or_default()
    }

    /// What `global` is.
    #[inline]
    pub fn global(&self, global: Global) -> &GlobalData {
        &self.entry(global).data
    }

    /// Changes `global`.
    pub fn edit_global(&mut self, global: Global, edit: impl FnOnce(&mut GlobalData)) {
        edit(&mut self.entry_mut(global).data);
        let intrinsic = Intrinsic::recognise(self, self.global_name(global), self.global(global));
        self.entry_mut(global).intrinsic = intrinsic;
    }

    /// The intrinsic that `global` declares, if it is one whose meaning we know.
    #[inline]
    pub fn intrinsic(&self, global: Global) -> Option<Intrinsic> {
        self.entry(global).intrinsic
    }

    /// The signature of `function`.
    ///
    /// # Panics
    /// If `function` is another sort of global.
    #[inline]
    pub fn signature(&self, function: Global) -> &Signature {
        self.as_signature(self.global(function).value_type).expect("a function has a signature")
    }

    /// The attributes of `function`, and of its result and parameters.
    ///
    /// # Panics
    /// If `function` is another sort of global.
    #[inline]
    pub fn function_attributes(&self, function: Global) -> &AttributeList {
        &self
            .global(function)
            .as_function()
            .expect("only a function has an attribute list")
            .attributes
    }

    /// Whether `function` itself has the attribute `kind`.
    #[inline]
    pub fn function_has(&self, function: Global, kind: Attr) -> bool {
        self.has_attribute(self.function_attributes(function).function, kind)
    }
}
