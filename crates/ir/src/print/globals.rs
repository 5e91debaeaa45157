//! Prints the top of a module, variables and aliases.

use passwright_core::AddressSpace;

use super::Printer;
use crate::{
    Function, Global, GlobalData, GlobalKind, Linkage, Module, Symbol, TlsModel, Variable,
    Visibility,
};

impl Printer<'_> {
    pub(super) fn preamble(&mut self, module: &Module) {
        let cx = self.cx;
        let settings = [
            ("source_filename = ", module.source_filename.map(|name| cx.text(name))),
            ("target datalayout = ", cx.stated_layout().map(str::as_bytes)),
            ("target triple = ", Some(cx.triple().as_bytes()).filter(|triple| !triple.is_empty())),
        ];
        for (setting, value) in settings {
            if let Some(value) = value {
                self.out.str(setting).quoted(value).char(b'\n');
            }
        }
        for (index, &line) in module.assembly.iter().enumerate() {
            self.out.when(index == 0, "\n").str("module asm ").quoted(cx.text(line)).char(b'\n');
        }
        for (index, (ty, data)) in cx.named_structs().enumerate() {
            self.out
                .when(index == 0, "\n")
                .bytes(cx.type_text(ty))
                .str(" = type ")
                .struct_body(cx, data)
                .char(b'\n');
        }
        for (index, &(name, selection)) in module.comdats.iter().enumerate() {
            self.out.when(index == 0, "\n").char(b'$').name(cx.text(name));
            self.out.str(" = comdat ").str(selection.keyword()).char(b'\n');
        }
        self.out.when(cx.globals().any(|global| cx.global(global).as_function().is_none()), "\n");
    }

    pub(super) fn global(&mut self, global: Global, body: Option<&Function>) {
        let data = self.cx.global(global);
        let (keyword, target) = match &data.kind {
            GlobalKind::Function(_) => {
                self.out.char(b'\n');
                return self.function(global, body);
            }
            GlobalKind::Variable(variable) => return self.variable(global, data, variable),
            GlobalKind::Alias(target) => (" alias ", *target),
            GlobalKind::IFunc(resolver) => (" ifunc ", *resolver),
        };
        self.global_name(global).str(" =");
        self.linkage(data);
        self.storage(data);
        self.out.str(keyword);
        self.ty(data.value_type).str(", ");
        // LLVM reads these expressions without a type before them.
        let untyped = matches!(self.cx.constant_kind(target), Some(crate::ConstantKind::Expr(_)));
        if untyped {
            self.constant(target)
        } else {
            self.typed_constant(target)
        };
        self.placement(global, data, ", ");
        self.attachments(data.attachments, ", ");
        self.out.char(b'\n');
    }

    fn variable(&mut self, global: Global, data: &GlobalData, variable: &Variable) {
        self.global_name(global).str(" =");
        self.out
            .when(variable.initializer.is_none() && data.linkage == Linkage::External, " external");
        self.linkage(data);
        self.storage(data);
        if data.address_space != AddressSpace(0) {
            self.out.char(b' ').address_space(data.address_space);
        }
        self.out.when(variable.externally_initialized, " externally_initialized");
        self.out.str(if variable.is_constant { " constant " } else { " global " });
        match variable.initializer {
            Some(initializer) => self.typed_constant(initializer),
            None => self.ty(data.value_type),
        };
        self.string_option(", ", "code_model ", variable.code_model);
        for flag in &variable.sanitizer_flags {
            self.out.str(", ").str(flag.keyword());
        }
        self.placement(global, data, ", ");
        self.attachments(data.attachments, ", ");
        self.group_reference(variable.attributes);
        self.out.char(b'\n');
    }

    /// Who can see the global. Each word comes after a space.
    pub(super) fn linkage(&mut self, data: &GlobalData) {
        let words = [
            (data.linkage != Linkage::External).then(|| data.linkage.keyword()),
            data.dso_local.then_some("dso_local"),
            (data.visibility != Visibility::Default).then(|| data.visibility.keyword()),
            data.dll_storage.map(|storage| storage.keyword()),
        ];
        for word in words.into_iter().flatten() {
            self.out.char(b' ').str(word);
        }
    }

    pub(super) fn storage(&mut self, data: &GlobalData) {
        match data.thread_local {
            None => {}
            Some(TlsModel::GeneralDynamic) => _ = self.out.str(" thread_local"),
            Some(model) => _ = self.out.str(" thread_local(").str(model.keyword()).char(b')'),
        }
        if let Some(unnamed) = data.unnamed_addr {
            self.out.char(b' ').str(unnamed.keyword());
        }
    }

    /// Where the linker puts the global. Each part comes after `separator`.
    pub(super) fn placement(&mut self, global: Global, data: &GlobalData, separator: &str) {
        self.string_option(separator, "section ", data.section);
        self.string_option(separator, "partition ", data.partition);
        if let Some(comdat) = data.comdat.map(|name| self.cx.text(name)) {
            self.out.str(separator).str("comdat");
            if comdat != self.cx.global_name(global) {
                self.out.str("($").name(comdat).char(b')');
            }
        }
        if let Some(align) = data.align {
            self.out.str(separator).str("align ").number(align.bytes());
        }
    }

    pub(super) fn string_option(&mut self, separator: &str, keyword: &str, value: Option<Symbol>) {
        if let Some(value) = value {
            self.out.str(separator).str(keyword).quoted(self.cx.text(value));
        }
    }
}
