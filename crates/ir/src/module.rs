//! A module: shared tables, and the bodies of functions.

use cranelift_entity::SecondaryMap;
use passwright_core::{Changed, Pass, Remark, gather, keywords, run_with_remarks};
use rayon::prelude::*;

use crate::{Context, Function, Global, GlobalData, Metadata, Node, Symbol, Type, Value};

keywords! {
    /// How the linker chooses among comdats of one name.
    #[non_exhaustive]
    pub enum ComdatSelection {
        Any = "any",
        ExactMatch = "exactmatch",
        Largest = "largest",
        NoDeduplicate = "nodeduplicate",
        SameSize = "samesize",
    }
}

/// One translation unit.
#[derive(Clone)]
pub struct Module {
    context: Context,
    functions: Vec<Function>,
    /// Where the body of each global is in `functions`.
    bodies: SecondaryMap<Global, Option<u32>>,
    /// The ThinLTO summary, and the sum of the functions' revisions that it describes.
    summary: Option<(Vec<Symbol>, u64)>,
    /// `source_filename`
    pub source_filename: Option<Symbol>,
    /// The lines of `module asm`.
    pub assembly: Vec<Symbol>,
    /// The comdats, by name.
    pub comdats: Vec<(Symbol, ComdatSelection)>,
    /// Named metadata, such as `!llvm.module.flags`. The context learns of a changed flag when the
    /// module is next borrowed for editing, or at once through [`Module::set_named_metadata`].
    pub named_metadata: Vec<(Symbol, Vec<Node>)>,
}

impl Default for Module {
    fn default() -> Self {
        Self::new()
    }
}

impl Module {
    /// An empty module with no target.
    pub fn new() -> Self {
        Self {
            context: Context::new(),
            functions: Vec::new(),
            bodies: SecondaryMap::new(),
            summary: None,
            source_filename: None,
            assembly: Vec::new(),
            comdats: Vec::new(),
            named_metadata: Vec::new(),
        }
    }

    /// The tables that the functions share.
    #[inline]
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The tables, for changing the target or a global.
    pub fn context_mut(&mut self) -> &mut Context {
        self.summary = None;
        self.apply_flags();
        &mut self.context
    }

    /// The bodies of the defined functions, in the order in which they were added.
    pub fn functions(&self) -> &[Function] {
        &self.functions
    }

    /// The bodies for editing, and the tables for reading. A body may be replaced by another
    /// body of the same global.
    pub fn functions_mut(&mut self) -> (&mut [Function], &Context) {
        self.apply_flags();
        (&mut self.functions, &self.context)
    }

    /// The body of `global`, if it is a defined function.
    #[inline]
    pub fn function(&self, global: Global) -> Option<&Function> {
        self.bodies[global].map(|index| &self.functions[index as usize])
    }

    /// The body of `global` for editing, and the tables for reading.
    pub fn function_mut(&mut self, global: Global) -> Option<(&mut Function, &Context)> {
        self.apply_flags();
        self.bodies[global].map(|index| (&mut self.functions[index as usize], &self.context))
    }

    /// The body of the function called `name`.
    pub fn find_function(&self, name: impl AsRef<[u8]>) -> Option<&Function> {
        self.function(self.context.find_global(name)?)
    }

    /// Adds an external function with an empty body, or returns `None` if the name is taken.
    pub fn add_function(
        &mut self,
        name: &str,
        result: Type,
        params: &[Type],
    ) -> Option<(&mut Function, &Context)> {
        let global = self.declare_function(name, result, params)?;
        self.define_function(global)
    }

    /// Adds an external function without a body, or returns `None` if the name is taken.
    pub fn declare_function(
        &mut self,
        name: &str,
        result: Type,
        params: &[Type],
    ) -> Option<Global> {
        let signature = self.context.function_type(result, params);
        self.context_mut().add_global(name, GlobalData::function(signature))
    }

    /// Gives the declared function `global` an empty body. Returns `None` if it has a body already,
    /// or is no function.
    pub fn define_function(&mut self, global: Global) -> Option<(&mut Function, &Context)> {
        self.context.global(global).as_function().filter(|_| self.bodies[global].is_none())?;
        self.set_body(Function::new(&self.context, global));
        self.function_mut(global)
    }

    /// Makes `body` the body of its global.
    pub fn set_body(&mut self, body: Function) {
        self.summary = None;
        match self.bodies[body.global()] {
            Some(index) => self.functions[index as usize] = body,
            None => {
                self.bodies[body.global()] = Some(self.functions.len() as u32);
                self.functions.push(body);
            }
        }
    }

    /// Turns the functions that `keep` rejects into declarations. Their linkage, comdat,
    /// personality and `!dbg` are the caller's to mend.
    pub fn retain_bodies(&mut self, keep: impl FnMut(&Function) -> bool) {
        self.summary = None;
        self.functions.retain(keep);
        self.bodies.clear();
        for (index, function) in (0..).zip(&self.functions) {
            self.bodies[function.global()] = Some(index);
        }
    }

    /// Removes `globals` and their bodies. No code or global that stays may refer to them.
    /// Metadata that does has `null` in their place, and a debug record has `poison`.
    pub fn remove_globals(&mut self, globals: &[Global]) {
        let mut removed = SecondaryMap::new();
        for &global in globals {
            self.context.remove_global(global);
            removed[global] = true;
        }
        self.retain_bodies(|function| !removed[function.global()]);
        self.context.forget_removed_globals();
        let cx = &self.context;
        let is_gone =
            |value: Value| value.as_constant().is_some_and(|it| cx.names_removed_global(it));
        self.functions.par_iter_mut().filter(|it| it.has_records()).for_each(|function| {
            let records = function.all_insts().flat_map(|inst| function.records_before(inst));
            let stale = records.filter(|&record| function.record(record).operands().any(is_gone));
            for record in stale.collect::<Vec<_>>() {
                let mut data = function.record(record).clone();
                let poison = |value| cx.poison(function.value_type(cx, value)).into();
                data.map_operands(|value| if is_gone(value) { poison(value) } else { value });
                function.set_record(record, data);
            }
        });
    }

    /// Runs `pass` on every function, in parallel. The remarks come in the order of the functions.
    pub fn run(
        &mut self,
        pass: &(impl Pass<Function, Context> + ?Sized),
    ) -> (Changed, Vec<Remark>) {
        let (functions, cx) = self.functions_mut();
        gather(functions.par_iter_mut().map(|it| run_with_remarks(pass, it, cx)).collect())
    }

    /// Replaces all named metadata.
    pub fn set_named_metadata(&mut self, named: Vec<(Symbol, Vec<Node>)>) {
        self.named_metadata = named;
        self.apply_flags();
    }

    /// The value of the flag `name` in `!llvm.module.flags`.
    pub fn flag(&self, name: &str) -> Option<Metadata> {
        let cx = &self.context;
        let is_flags = |(list, _): &&(Symbol, _)| cx.text(*list) == b"llvm.module.flags";
        let mut flags = self.named_metadata.iter().filter(is_flags).flat_map(|(_, nodes)| nodes);
        flags.find_map(|&flag| match cx.node_data(flag).operands[..] {
            [_, (_, Metadata::String(key)), (_, value)] if cx.text(key) == name.as_bytes() => {
                Some(value)
            }
            _ => None,
        })
    }

    /// Tells the context of the flags that a pass over one function must honour.
    fn apply_flags(&mut self) {
        let value = self.flag("SemanticInterposition");
        let is_on = value.is_some_and(|value| self.context.metadata_integer(value) != Some(0));
        self.context.set_semantic_interposition(is_on);
    }

    /// Keeps the entries of a ThinLTO summary, which are printed only until the module changes.
    pub fn set_summary(&mut self, entries: Vec<Symbol>) {
        self.summary = Some((entries, self.revision()));
    }

    pub(crate) fn summary(&self) -> &[Symbol] {
        self.summary
            .as_ref()
            .filter(|(_, revision)| *revision == self.revision())
            .map_or(&[], |(entries, _)| entries)
    }

    fn revision(&self) -> u64 {
        self.functions.iter().map(Function::revision).sum()
    }
}
