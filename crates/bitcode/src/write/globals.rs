//! The records directly in the module: its settings, and the headers of its globals.

use hashbrown::HashMap;
use passwright_ir::{
    AttributeList, Constant, Context, FunctionHeader, Global, GlobalData, GlobalKind, Module,
    Symbol, Variable,
};

use super::draft::{Draft, Drafter, Tag};
use super::numbering::Numbering;
use crate::fault::{Result, fault};
use crate::format::codes::{metadata, module::*};
use crate::format::enums::{CODE_MODELS, Coded, encode_align};
use crate::format::is_implicitly_local;

pub(super) struct Headers {
    /// In the order of their records.
    pub globals: Vec<Global>,
    pub records: Draft,
    /// The records that end the module's metadata.
    pub metadata: Draft,
    /// The string table.
    pub strings: Vec<u8>,
}

struct HeaderDrafter<'d, 'c> {
    cx: &'c Context,
    numbering: &'d mut Numbering<'c>,
    out: &'d mut Drafter,
    strings: Vec<u8>,
    /// One more than the id of each name, by the code of the records that list such names.
    ids: HashMap<(u64, Symbol), u64>,
    counts: HashMap<u64, u64>,
}

fn code_or_zero(value: Option<impl Coded>) -> u64 {
    value.map_or(0, Coded::code)
}

impl Headers {
    pub fn draft(module: &Module, numbering: &mut Numbering<'_>) -> Result<Self> {
        let cx = numbering.cx;
        let globals: Vec<Global> =
            cx.globals().filter(|&it| !cx.is_spare_debug_intrinsic(it)).collect();
        let (records, strings) = super::draft_table(numbering, |out, numbering| {
            let (strings, ids, counts) = (Vec::new(), HashMap::new(), HashMap::new());
            let mut drafter =
                HeaderDrafter { cx: numbering.cx, numbering, out, strings, ids, counts };
            drafter.module(module, &globals).map(|()| drafter.strings)
        });
        let (metadata, ()) =
            super::draft_table(numbering, |out, _| draft_metadata(module, &globals, out));
        Ok(Self { globals, records, metadata, strings: strings? })
    }
}

/// Named metadata, and the attachments of all that has no body to hold them.
fn draft_metadata(module: &Module, globals: &[Global], out: &mut Drafter) {
    let cx = module.context();
    for (name, nodes) in &module.named_metadata {
        out.text_record(metadata::NAME, cx.text(*name));
        nodes.iter().fold(&mut *out, |out, &node| out.node(node)).record(metadata::NAMED_LIST);
    }
    for &global in globals.iter().filter(|&&global| module.function(global).is_none()) {
        let attachments = cx.global(global).attachments;
        if !cx.attachment_list(attachments).is_empty() {
            out.constant(cx.global_address(global));
            super::body::attachment_pairs(cx, attachments, out).record(metadata::GLOBAL_ATTACHMENT);
        }
    }
}

impl HeaderDrafter<'_, '_> {
    fn module(&mut self, module: &Module, globals: &[Global]) -> Result<()> {
        let cx = self.cx;
        let assembly: Vec<u8> =
            module.assembly.iter().flat_map(|&line| [cx.text(line), b"\n"].concat()).collect();
        let settings = [
            (TRIPLE, Some(cx.triple().as_bytes()).filter(|it| !it.is_empty())),
            (DATA_LAYOUT, cx.stated_layout().map(str::as_bytes)),
            (ASSEMBLY, Some(&assembly[..]).filter(|it| !it.is_empty())),
            (SOURCE_FILENAME, module.source_filename.map(|name| cx.text(name))),
        ];
        for (code, text) in settings {
            text.into_iter().for_each(|text| self.out.text_record(code, text));
        }
        for (id, &(name, selection)) in (1..).zip(&module.comdats) {
            self.ids.insert((COMDAT, name), id);
            self.string(cx.text(name)).number(selection.code()).record(COMDAT);
        }
        let (mut last_name, mut repeats) = (&[][..], 0);
        for &global in globals {
            // Text may call an intrinsic by one name with several signatures. LLVM then renames each.
            let name = cx.global_name(global);
            repeats = if name == last_name && !name.is_empty() { repeats + 1 } else { 0 };
            let suffix = if repeats > 0 { format!(".p{repeats}") } else { String::new() };
            last_name = name;
            self.global(
                &[name, suffix.as_bytes()].concat(),
                cx.global(global),
                module.function(global).is_some(),
            )?;
        }
        Ok(())
    }

    /// Adds `text` to the string table, and its start and length to the record.
    fn string(&mut self, text: &[u8]) -> &mut Drafter {
        let start = if text.is_empty() { 0 } else { self.strings.len() };
        self.strings.extend_from_slice(text);
        self.out.count(start).count(text.len())
    }

    /// One more than the id of the section or collector `name`, or 0. A new one gets its record.
    fn listed(&mut self, code: u64, name: Option<Symbol>) -> u64 {
        let Some(name) = name else { return 0 };
        *self.ids.entry((code, name)).or_insert_with(|| {
            self.out.text_record(code, self.cx.text(name));
            *self.counts.entry(code).and_modify(|count| *count += 1).or_insert(1)
        })
    }

    fn global(&mut self, name: &[u8], data: &GlobalData, has_body: bool) -> Result<()> {
        let section = self.listed(SECTION, data.section);
        let collector =
            self.listed(COLLECTOR, data.as_function().and_then(|header| header.collector));
        let comdat = data.comdat.map_or(Some(0), |name| self.ids.get(&(COMDAT, name)).copied());
        let comdat = comdat.ok_or_else(|| {
            fault(format!("the comdat of `@{}` is not defined", name.escape_ascii()))
        })?;
        let is_local = data.dso_local || is_implicitly_local(data);
        let partition = data.partition.map_or(&[][..], |name| self.cx.text(name));
        let space = u64::from(data.address_space.0);

        self.string(name).ty(data.value_type);
        match &data.kind {
            GlobalKind::Variable(variable) => {
                self.variable(data, variable, [section, comdat]);
                self.out.number(is_local);
                self.string(partition);
                return self.variable_end(variable);
            }
            GlobalKind::Function(header) => {
                self.function(data, header, has_body, [section, collector, comdat]);
                self.out.number(is_local).number(space);
                self.string(partition).record(FUNCTION);
            }
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => {
                let is_alias = matches!(data.kind, GlobalKind::Alias(_));
                self.out
                    .number(space)
                    .constant(*target)
                    .numbers([data.linkage.code(), data.visibility.code()]);
                if is_alias {
                    let codes = [code_or_zero(data.dll_storage), code_or_zero(data.thread_local)];
                    self.out.numbers(codes).number(code_or_zero(data.unnamed_addr));
                }
                self.out.number(is_local);
                self.string(partition).record(if is_alias { ALIAS } else { IFUNC });
            }
            _ => return Err(fault("bitcode has no record for this sort of global")),
        }
        Ok(())
    }

    fn operand(&mut self, constant: Option<Constant>) -> &mut Drafter {
        match constant {
            Some(constant) => self.out.name(Tag::ConstantPlusOne, constant),
            None => self.out.number(0u8),
        }
    }

    fn variable(&mut self, data: &GlobalData, variable: &Variable, [section, comdat]: [u64; 2]) {
        let mut attributes = AttributeList::default();
        attributes.function = variable.attributes;
        let attributes = self.numbering.add_attributes(&attributes);
        let constness = if variable.is_constant { IS_CONSTANT } else { 0 };
        self.out.number(u64::from(data.address_space.0) << 2 | HAS_VALUE_TYPE | constness);
        self.operand(variable.initializer).numbers([
            data.linkage.code(),
            encode_align(data.align),
            section,
            data.visibility.code(),
            code_or_zero(data.thread_local),
            code_or_zero(data.unnamed_addr),
            variable.externally_initialized.into(),
            code_or_zero(data.dll_storage),
            comdat,
            attributes.into(),
        ]);
    }

    fn variable_end(&mut self, variable: &Variable) -> Result<()> {
        self.out.number(
            variable.sanitizer_flags.iter().fold(0u64, |bits, flag| bits | 1 << flag.code()),
        );
        if let Some(model) = variable.code_model.map(|name| self.cx.text(name)) {
            let index = CODE_MODELS.iter().position(|known| known.as_bytes() == model);
            let index = index
                .ok_or_else(|| fault(format!("`{}` is not a code model", model.escape_ascii())))?;
            self.out.count(index + 1);
        }
        self.out.record(VARIABLE);
        Ok(())
    }

    fn function(
        &mut self,
        data: &GlobalData,
        header: &FunctionHeader,
        has_body: bool,
        [section, collector, comdat]: [u64; 3],
    ) {
        let attributes = self.numbering.add_attributes(&header.attributes);
        self.out.numbers([
            header.convention.0.into(),
            (!has_body).into(),
            data.linkage.code(),
            attributes.into(),
            encode_align(data.align),
            section,
            data.visibility.code(),
            collector,
            code_or_zero(data.unnamed_addr),
        ]);
        self.operand(header.prologue).numbers([code_or_zero(data.dll_storage), comdat]);
        self.operand(header.prefix);
        self.operand(header.personality);
    }
}
