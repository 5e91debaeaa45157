//! Prints the header of a function, its blocks and its debug records.

use passwright_core::AddressSpace;

use super::Printer;
use super::names::LocalNames;
use super::text::Text;
use crate::{CallingConvention, Function, Global, RecordData, Value};

/// A printer inside one function.
pub(super) struct BodyPrinter<'p, 'a> {
    pub printer: &'p mut Printer<'a>,
    pub function: &'p Function,
    pub names: &'p LocalNames<'p>,
}

impl<'a> Printer<'a> {
    pub(super) fn in_body<'p>(
        &'p mut self,
        function: &'p Function,
        names: &'p LocalNames<'p>,
    ) -> BodyPrinter<'p, 'a> {
        BodyPrinter { printer: self, function, names }
    }

    pub(super) fn function(&mut self, global: Global, body: Option<&Function>) {
        let data = self.cx.global(global);
        let header = data.as_function().expect("only a function has a header");
        let signature = self.cx.signature(global);
        let body = body.map(|function| (function, LocalNames::new(function)));

        self.out.str(if body.is_some() { "define" } else { "declare" });
        if body.is_none() {
            self.attachments(data.attachments, " ");
        }
        self.linkage(data);
        self.convention(header.convention);
        self.attributes(header.attributes.result);
        self.out.char(b' ');
        self.ty(signature.result()).char(b' ');
        self.global_name(global).char(b'(');
        for (index, &ty) in signature.params().iter().enumerate() {
            self.out.comma(index);
            self.ty(ty);
            self.attributes(header.attributes.param(index));
            if let Some((function, names)) = &body {
                names.write(self.out.str(" %"), function.param(index));
            }
        }
        self.out.ellipsis(signature.is_variadic(), signature.params().len()).char(b')');
        self.storage(data);
        self.code_space(data.address_space);
        self.group_reference(header.attributes.function);
        self.placement(global, data, " ");
        self.string_option(" ", "gc ", header.collector);
        for (keyword, constant) in [
            (" prefix ", header.prefix),
            (" prologue ", header.prologue),
            (" personality ", header.personality),
        ] {
            if let Some(constant) = constant {
                self.out.str(keyword);
                self.typed_constant(constant);
            }
        }
        if let Some((function, names)) = &body {
            self.attachments(data.attachments, " ");
            self.in_body(function, names).body();
        }
        self.out.char(b'\n');
    }

    #[inline]
    pub(super) fn convention(&mut self, convention: CallingConvention) {
        if convention != CallingConvention::C {
            match convention.keyword() {
                Some(keyword) => self.out.char(b' ').str(keyword),
                None => self.out.str(" cc ").number(convention.0),
            };
        }
    }

    /// The address space of a function or callee, unless it goes without saying.
    #[inline]
    pub(super) fn code_space(&mut self, space: AddressSpace) {
        if space != AddressSpace(0) || self.cx.data_layout().program_space() != AddressSpace(0) {
            self.out.char(b' ').address_space(space);
        }
    }
}

impl BodyPrinter<'_, '_> {
    #[inline]
    pub fn out(&mut self) -> &mut Text {
        &mut self.printer.out
    }

    fn body(&mut self) {
        let function = self.function;
        self.out().str(" {\n");
        for (index, block) in function.blocks().enumerate() {
            if index > 0 || !function.name(block).is_empty() {
                self.names.write(self.printer.out.when(index > 0, "\n"), block.into()).str(":\n");
            }
            for inst in function.insts(block) {
                for record in function.records_before(inst) {
                    self.record(function.record(record));
                }
                self.out().str("  ");
                self.inst(inst);
                self.out().char(b'\n');
            }
        }
        self.out().char(b'}');
    }

    #[inline]
    pub fn value(&mut self, value: Value) -> &mut Text {
        match value.as_constant() {
            Some(constant) => self.printer.constant(constant),
            None => self.names.write(self.printer.out.char(b'%'), value),
        }
    }

    #[inline(never)]
    pub fn typed(&mut self, value: Value) -> &mut Text {
        self.printer.ty(self.function.value_type(self.printer.cx, value)).char(b' ');
        self.value(value)
    }

    /// A debug record, or for an older release the call that stands for it.
    fn record(&mut self, record: &RecordData) {
        let cx = self.printer.cx;
        let is_call = !cx.llvm_version.has_debug_records();
        if is_call {
            self.out().str("  call void ");
            self.printer.global_name(cx.debug_intrinsic(record.kind)).str("(metadata ");
        } else {
            self.out().str("    #").str(record.kind.keyword()).char(b'(');
        }
        let next = |out: &mut Text| _ = out.str(", ").when(is_call, "metadata ");
        if let Some(expression) = record.expression {
            if record.is_list {
                self.out().str("!DIArgList(");
                for (index, &value) in record.values().iter().enumerate() {
                    self.out().comma(index);
                    self.described(Some(value));
                }
                next(self.out().char(b')'));
            } else {
                next(self.described(record.values().first().copied()));
            }
            next(self.printer.node(record.subject));
            self.printer.expression_node(expression);
        } else {
            self.printer.node(record.subject);
        }
        if let Some(assignment) = record.assignment {
            next(self.out());
            next(self.printer.node(assignment.id));
            next(self.described(assignment.address));
            self.printer.expression_node(assignment.address_expression);
        }
        self.out().when(is_call, ")").str(", ").when(is_call, "!dbg ");
        self.printer.node(record.location).when(!is_call, ")").char(b'\n');
    }

    /// A value in a debug record.
    fn described(&mut self, value: Option<Value>) -> &mut Text {
        let Some(value) = value else { return self.out().str("!{}") };
        match value.as_inst() {
            Some(inst) if self.function.is_erased(inst) => {
                self.printer.ty(self.function.inst(inst).ty).str(" poison")
            }
            _ => self.typed(value),
        }
    }
}
