//! The records directly in the module: its settings, and the headers of its globals.

use passwright_core::Position;
use passwright_ir::{
    CallingConvention, ComdatSelection, Constant, DllStorage, FunctionHeader, Global, GlobalData,
    GlobalKind, Linkage, Module, RecordKind, SanitizerFlag, Symbol, TlsModel, UnnamedAddr,
    Variable, Visibility,
};

use super::budget::{Budget, Extent};
use super::constants::ConstantEntry;
use super::module::{Tables, look_up};
use super::types::address_space;
use crate::bitstream::{Fields, Record};
use crate::fault::{Locate, Result, fault, require, unknown};
use crate::format::codes::{call, module::*};
use crate::format::enums::{CODE_MODELS, Coded, decode_align};

pub(super) struct Globals<'t, 'a> {
    tables: &'t Tables<'a>,
    strings: &'a [u8],
    budget: &'t mut Budget,
    has_version: bool,
    sections: Vec<Symbol>,
    collectors: Vec<Symbol>,
    comdats: hashbrown::HashSet<Symbol>,
    addresses: Vec<ConstantEntry>,
    pending: Vec<PendingOperands>,
    defined: Vec<Global>,
}

/// The constants that a global is defined with, which come later in the file.
pub(super) struct PendingOperands {
    global: Global,
    /// One more than the id of each, or 0. A function has its prologue, prefix and personality.
    ids: [u64; 3],
    offset: usize,
}

/// The entry that `field` names, where 0 is none and 1 the first.
fn optional<T: Copy>(table: &[T], field: u64, what: &str) -> Result<Option<T>> {
    field.checked_sub(1).map(|id| look_up(table, id, what).copied()).transpose()
}

impl<'t, 'a> Globals<'t, 'a> {
    pub fn new(tables: &'t Tables<'a>, strings: &'a [u8], budget: &'t mut Budget) -> Self {
        Self {
            tables,
            strings,
            budget,
            has_version: false,
            sections: Vec::new(),
            collectors: Vec::new(),
            comdats: hashbrown::HashSet::new(),
            addresses: Vec::new(),
            pending: Vec::new(),
            defined: Vec::new(),
        }
    }

    /// The address of each global, their operands, and the functions that have a body.
    pub fn finish(self) -> Result<(Vec<ConstantEntry>, Vec<PendingOperands>, Vec<Global>)> {
        require!(self.has_version, "the module doesn't say which encoding it has");
        Ok((self.addresses, self.pending, self.defined))
    }

    pub fn record(&mut self, module: &mut Module, record: &Record<'_>) -> Result<()> {
        let (cx, mut fields) = (module.context(), Fields(&record.fields));
        let as_string = |text| String::from_utf8(text).map_err(|_| fault("this is not UTF-8"));
        match record.code {
            VERSION => {
                let version = fields.next()?;
                require!(version == PRESENT_VERSION, "the module's encoding {version} is unknown");
                self.has_version = true;
            }
            TRIPLE => module.context_mut().set_triple(&as_string(fields.text()?)?),
            DATA_LAYOUT => module.context_mut().set_data_layout(&as_string(fields.text()?)?)?,
            SOURCE_FILENAME => module.source_filename = Some(cx.symbol(fields.text()?)),
            ASSEMBLY => {
                let text = fields.text()?;
                let lines = text.strip_suffix(b"\n").unwrap_or(&text).split(|&byte| byte == b'\n');
                module.assembly = lines.map(|line| cx.symbol(line)).collect();
            }
            SECTION => self.sections.push(cx.symbol(fields.text()?)),
            COLLECTOR => self.collectors.push(cx.symbol(fields.text()?)),
            COMDAT => {
                let name = cx.symbol(self.string(&mut fields)?);
                require!(self.comdats.insert(name), "this comdat is defined twice");
                module.comdats.push((name, ComdatSelection::decode(fields.next()?)?));
            }
            VARIABLE | FUNCTION | ALIAS | IFUNC => self.global(module, record, &mut fields)?,
            // These describe the file, and not the module.
            NAMES_OFFSET | HASH => return Ok(()),
            code => return Err(unknown("the module record", code)),
        }
        fields.finish("the module record", record.code)
    }

    /// A part of the string table, by its start and its length. A missing one is empty.
    fn string(&mut self, fields: &mut Fields<'_>) -> Result<&'a [u8]> {
        let (start, len) = (fields.or_zero(), fields.or_zero());
        if len == 0 {
            return Ok(&[]);
        }
        let fits = start.checked_add(len).is_some_and(|end| end <= self.strings.len() as u64);
        require!(fits, "a name is outside the string table");
        let text = &self.strings[start as usize..][..len as usize];
        require!(!text.contains(&0), "a name can't hold a NUL byte");
        self.budget.spend(len).map(|()| text)
    }

    fn global(
        &mut self,
        module: &mut Module,
        record: &Record<'_>,
        fields: &mut Fields<'_>,
    ) -> Result<()> {
        let name = self.string(fields)?;
        let (ty, extent) = self.tables.types.with_extent(fields.next()?)?;
        self.budget.spend(extent.size)?;
        let (mut data, mut ids, mut is_defined) = (GlobalData::variable(ty, None), [0; 3], false);
        data.position = Position::at(record.offset());
        match record.code {
            VARIABLE => ids[0] = self.variable(module, &mut data, fields)?,
            FUNCTION => (ids, is_defined) = self.function(module, &mut data, fields)?,
            code => ids[0] = self.alias(module, &mut data, fields, code)?,
        }
        require!(
            !is_defined || RecordKind::of_intrinsic(name).is_none(),
            "an intrinsic can't have a body"
        );
        // Text leaves `dso_local` out where it follows from the rest.
        data.dso_local &= !crate::format::is_implicitly_local(&data);

        let cx = module.context_mut();
        let global = cx.add_global(name, data);
        let global =
            global.ok_or_else(|| fault(format!("`@{}` is defined twice", name.escape_ascii())))?;
        let constant = cx.global_address(global);
        let (ty, extent) = (cx.constant_data(constant).ty, Extent::leaf(name.len() + 8));
        self.addresses.push(ConstantEntry { constant, ty, extent });
        self.defined.extend(is_defined.then_some(global));
        if ids != [0; 3] {
            self.pending.push(PendingOperands { global, ids, offset: record.offset() });
        }
        Ok(())
    }

    fn comdat(module: &Module, fields: &mut Fields<'_>) -> Result<Option<Symbol>> {
        Ok(optional(&module.comdats, fields.or_zero(), "comdat")?.map(|(name, _)| name))
    }

    fn partition(&mut self, module: &Module, fields: &mut Fields<'_>) -> Result<Option<Symbol>> {
        Ok(Some(self.string(fields)?)
            .filter(|name| !name.is_empty())
            .map(|it| module.context().symbol(it)))
    }

    /// Gives the initializer.
    fn variable(
        &mut self,
        module: &Module,
        data: &mut GlobalData,
        fields: &mut Fields<'_>,
    ) -> Result<u64> {
        let (mut variable, bits, initializer) =
            (Variable::default(), fields.next()?, fields.next()?);
        require!(bits & HAS_VALUE_TYPE != 0, "a variable doesn't state the type of its contents");
        variable.is_constant = bits & IS_CONSTANT != 0;
        data.address_space = address_space(bits >> 2)?;
        data.linkage = Linkage::decode(fields.next()?)?;
        data.align = decode_align(fields.next()?)?;
        data.section = optional(&self.sections, fields.next()?, "section")?;
        data.visibility = Visibility::decode(fields.or_zero())?;
        data.thread_local = TlsModel::decode_optional(fields.or_zero())?;
        data.unnamed_addr = UnnamedAddr::decode_optional(fields.or_zero())?;
        variable.externally_initialized = fields.flag()?;
        data.dll_storage = DllStorage::decode_optional(fields.or_zero())?;
        data.comdat = Self::comdat(module, fields)?;
        let attributes = look_up(&self.tables.attribute_lists, fields.or_zero(), "attribute list")?;
        variable.attributes = attributes.function;
        data.dso_local = fields.flag()?;
        data.partition = self.partition(module, fields)?;
        let sanitizer_bits = fields.or_zero();
        let flags = (0..64).filter(|bit| sanitizer_bits >> bit & 1 == 1).map(SanitizerFlag::decode);
        variable.sanitizer_flags = flags.collect::<Result<_>>()?;
        let code_model = optional(&CODE_MODELS, fields.or_zero(), "code model")?;
        variable.code_model = code_model.map(|name| module.context().symbol(name));
        data.kind = GlobalKind::Variable(variable);
        Ok(initializer)
    }

    /// Gives the operands, and whether there is a body.
    fn function(
        &mut self,
        module: &Module,
        data: &mut GlobalData,
        fields: &mut Fields<'_>,
    ) -> Result<([u64; 3], bool)> {
        let cx = module.context();
        require!(cx.as_signature(data.value_type).is_some(), "a function needs a function type");
        let (mut header, convention) = (FunctionHeader::default(), fields.next()?);
        require!(convention <= call::CONVENTION, "a calling convention is below 1024");
        header.convention = CallingConvention(convention as u16);
        let is_declaration = fields.flag()?;
        data.linkage = Linkage::decode(fields.next()?)?;
        header.attributes = self.tables.attributes(fields.next()?, cx, data.value_type, 0)?.clone();
        data.align = decode_align(fields.next()?)?;
        data.section = optional(&self.sections, fields.next()?, "section")?;
        data.visibility = Visibility::decode(fields.next()?)?;
        header.collector = optional(&self.collectors, fields.or_zero(), "garbage collector")?;
        data.unnamed_addr = UnnamedAddr::decode_optional(fields.or_zero())?;
        let prologue = fields.or_zero();
        data.dll_storage = DllStorage::decode_optional(fields.or_zero())?;
        data.comdat = Self::comdat(module, fields)?;
        let (prefix, personality) = (fields.or_zero(), fields.or_zero());
        data.dso_local = fields.flag()?;
        data.address_space =
            fields.optional().map_or(Ok(cx.data_layout().program_space()), address_space)?;
        data.partition = self.partition(module, fields)?;
        data.kind = GlobalKind::Function(header);
        Ok(([prologue, prefix, personality], !is_declaration))
    }

    /// An alias or an ifunc. Gives one more than the id of its target.
    fn alias(
        &mut self,
        module: &Module,
        data: &mut GlobalData,
        fields: &mut Fields<'_>,
        code: u64,
    ) -> Result<u64> {
        data.address_space = address_space(fields.next()?)?;
        let target = fields.next()?.saturating_add(1);
        data.linkage = Linkage::decode(fields.next()?)?;
        data.visibility = Visibility::decode(fields.or_zero())?;
        data.kind = GlobalKind::IFunc(Constant::FALSE);
        if code == ALIAS {
            data.kind = GlobalKind::Alias(Constant::FALSE);
            data.dll_storage = DllStorage::decode_optional(fields.or_zero())?;
            data.thread_local = TlsModel::decode_optional(fields.or_zero())?;
            data.unnamed_addr = UnnamedAddr::decode_optional(fields.or_zero())?;
        }
        data.dso_local = fields.flag()?;
        data.partition = self.partition(module, fields)?;
        Ok(target)
    }
}

impl PendingOperands {
    pub fn resolve(self, module: &mut Module, values: &[ConstantEntry]) -> Result<()> {
        let [first, second, third] =
            self.ids.map(|id| optional(values, id, "value").at(self.offset));
        let (cx, first) = (module.context_mut(), first?);
        let operands = [first, second?, third?].map(|entry| entry.map(|it| it.constant));
        let data = cx.global(self.global);
        if let (GlobalKind::Alias(_) | GlobalKind::IFunc(_), Some(target)) = (&data.kind, first)
            && cx.address_space(target.ty) != Some(data.address_space)
        {
            return Err(fault("an alias or ifunc names an address in its own space"))
                .at(self.offset);
        }
        cx.edit_global(self.global, |data| match &mut data.kind {
            GlobalKind::Variable(variable) => variable.initializer = operands[0],
            GlobalKind::Function(header) => {
                [header.prologue, header.prefix, header.personality] = operands
            }
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => {
                *target = operands[0].unwrap_or(*target)
            }
            _ => unreachable!("the reader makes no other sort of global"),
        });
        Ok(())
    }
}
