//! The globals of a module, by id and by name.

use std::hash::BuildHasher;
use std::sync::Mutex;

use hashbrown::{DefaultHashBuilder, HashMap, HashTable};

use super::{FunctionHeader, GlobalData, GlobalKind};
use crate::intern::lock;
use crate::{Attr, AttributeList, Constant, Context, Global, Intrinsic, Signature, Type};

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
    /// The module flag `SemanticInterposition`, of which each global has a copy.
    semantic_interposition: bool,
}

impl Clone for Globals {
    fn clone(&self) -> Self {
        let on_demand = lock(&self.on_demand);
        Self {
            entries: self.entries.clone(),
            hasher: self.hasher.clone(),
            by_name: self.by_name.clone(),
            on_demand: Mutex::new(on_demand.clone()),
            semantic_interposition: self.semantic_interposition,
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

    fn push_global(&self, name: &[u8], mut data: GlobalData, state: State) -> Global {
        data.semantic_interposition = self.globals.semantic_interposition;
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

    /// Gives `global` another name, or returns `None` if that is taken. An intrinsic can't be
    /// renamed, and nothing else can become one.
    pub fn rename_global(&mut self, global: Global, name: impl AsRef<[u8]>) -> Option<()> {
        let name = name.as_ref();
        let is_reserved =
            [name, self.global_name(global)].iter().any(|it| it.starts_with(b"llvm."));
        if name.is_empty() || is_reserved || self.find_global(name).is_some() {
            return None;
        }
        self.remove_global(global);
        let entry = self.entry_mut(global);
        (entry.name, entry.state) = (Some(name.into()), State::Ordered);
        let hash = self.globals.hasher.hash_one(name);
        self.globals.by_name.insert_unique(hash, (global, hash), |&(_, hash)| hash);
        Some(())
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

    /// Whether [`Context::declare_intrinsic`] added `global`.
    pub fn is_declared_on_demand(&self, global: Global) -> bool {
        self.entry(global).state == State::OnDemand
    }

    pub(crate) fn is_removed(&self, global: Global) -> bool {
        self.entry(global).state == State::Removed
    }

    /// Whether `constant` names a removed global. Recurses on its nesting, which readers limit.
    pub(crate) fn names_removed_global(&self, constant: Constant) -> bool {
        let kind = &self.constant_data(constant).kind;
        kind.global().is_some_and(|global| self.is_removed(global))
            || kind.operands().iter().any(|&operand| self.names_removed_global(operand))
    }

    /// A number above the index of every global, for sizing side tables.
    pub fn global_bound(&self) -> usize {
        self.globals.entries.count()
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
        self.entry_mut(global).data.semantic_interposition = self.globals.semantic_interposition;
        let intrinsic = Intrinsic::recognise(self, self.global_name(global), self.global(global));
        self.entry_mut(global).intrinsic = intrinsic;
    }

    pub(crate) fn set_semantic_interposition(&mut self, is_on: bool) {
        if std::mem::replace(&mut self.globals.semantic_interposition, is_on) != is_on {
            for index in 0..self.globals.entries.count() {
                self.entry_mut(Global(index as u32)).data.semantic_interposition = is_on;
            }
        }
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
