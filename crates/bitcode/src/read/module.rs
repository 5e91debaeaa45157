//! Reads all of a module but its bodies.

use hashbrown::HashMap;
use passwright_ir::{
    AttachmentKind, AttributeList, Context, Global, LlvmVersion, Metadata, Module, Symbol,
    SyncScope, Type,
};

use super::attributes::read_lists;
use super::budget::Budget;
use super::constants::{BlockAddress, ConstantEntry, ConstantReader};
use super::container::Container;
use super::globals::Globals;
use super::types::Types;
use super::{layout, metadata};
use crate::bitstream::{BLOCK_INFO, Entry, Fields, Record, Span, Stream};
use crate::fault::{Locate, Result, fault, require, unknown};
use crate::format::codes::{self, block};

/// What the ids in a body refer to.
pub(super) struct Tables<'a> {
    pub stream: Stream<'a>,
    pub types: Types,
    /// The attributes of functions and calls. The first list is empty.
    pub attribute_lists: Vec<AttributeList>,
    /// The addresses of the globals, and then the module's other constants.
    pub values: Vec<ConstantEntry>,
    /// Whether one of those is an expression that LLVM no longer has.
    pub has_old_expressions: bool,
    pub metadata: Vec<Metadata>,
    pub attachment_kinds: HashMap<u64, AttachmentKind>,
    pub bundle_tags: Vec<Symbol>,
    pub sync_scopes: Vec<SyncScope>,
}

/// The entry `id` of `table`, which holds one `what` for each id.
#[inline(always)]
pub(super) fn look_up<'t, T>(table: &'t [T], id: u64, what: &str) -> Result<&'t T> {
    usize::try_from(id).ok().and_then(|index| table.get(index)).ok_or_else(|| undefined(what, id))
}

#[cold]
pub(super) fn undefined(what: &str, id: u64) -> crate::fault::Fault {
    let kind = passwright_core::DiagnosticKind::UndefinedName;
    Box::new(fault(format!("{what} {id} is not defined")).with_kind(kind))
}

pub(super) struct Outline<'a> {
    /// It has no bodies.
    pub module: Module,
    pub tables: Tables<'a>,
    /// In the order of their globals.
    pub bodies: Vec<(Global, Span)>,
    pub addressed: Vec<BlockAddress>,
}

/// What is directly in the module's block.
#[derive(Default)]
struct Contents<'a> {
    records: Vec<Record<'a>>,
    bodies: Vec<Span>,
    /// The other blocks, by id.
    blocks: HashMap<u64, Span>,
    has_summary: bool,
}

impl<'a> Contents<'a> {
    fn of(stream: &Stream<'a>, module: Span) -> Result<Self> {
        let (mut contents, mut reader, mut record) =
            (Self::default(), stream.open(module), Record::default());
        loop {
            match reader.next(&mut record)? {
                Entry::Record
                    if contents.blocks.contains_key(&block::CONSTANTS)
                        && defines_value(&record) =>
                {
                    return Err(fault("a global comes after the constants")).at(record.offset());
                }
                Entry::Record => contents.records.push(record.clone()),
                Entry::Block(span) => contents.add(span).at(record.offset())?,
                Entry::End => return Ok(contents),
            }
        }
    }

    fn add(&mut self, span: Span) -> Result<()> {
        use block::*;
        match span.id {
            FUNCTION => self.bodies.push(span),
            BLOCK_INFO | TYPES | ATTRIBUTE_GROUPS | ATTRIBUTE_LISTS | CONSTANTS | METADATA
            | ATTACHMENT_KINDS | BUNDLE_TAGS | SYNC_SCOPES => {
                require!(
                    self.blocks.insert(span.id, span).is_none(),
                    "block {} comes twice",
                    span.id
                );
            }
            // These are derived from the rest. The module's names are only where its bodies start.
            NAMES | USE_LISTS | SUMMARY_PATHS => {}
            THIN_SUMMARY | FULL_SUMMARY => self.has_summary = true,
            id => return Err(unknown("the block", id)),
        }
        Ok(())
    }

    fn block(&self, id: u64) -> Option<Span> {
        self.blocks.get(&id).copied()
    }
}

pub(super) fn has_summary(bytes: &[u8]) -> Result<bool> {
    let container = Container::read(bytes)?;
    Ok(Contents::of(&container.stream, container.module)?.has_summary)
}

fn defines_value(record: &Record<'_>) -> bool {
    use codes::module::*;
    matches!(record.code, VARIABLE | FUNCTION | ALIAS | IFUNC)
}

impl<'a> Outline<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self> {
        let Container { mut stream, module: span, strings, release } = Container::read(bytes)?;
        let contents = Contents::of(&stream, span)?;
        contents.block(BLOCK_INFO).map_or(Ok(()), |info| stream.read_block_info(info))?;
        let (mut module, mut budget) = (Module::new(), Budget::of_module(bytes.len()));

        let types =
            Types::read(module.context_mut(), &stream, contents.block(block::TYPES), &mut budget)?;
        let cx = module.context();
        let attributes =
            [block::ATTRIBUTE_GROUPS, block::ATTRIBUTE_LISTS].map(|id| contents.block(id));
        let major = release.unwrap_or(LlvmVersion::LATEST.major());
        let scope = |name| {
            if cx.text(name).is_empty() { SyncScope::default() } else { SyncScope::named(name) }
        };
        let mut tables = Tables {
            attribute_lists: read_lists(cx, &stream, attributes, &types, major, &mut budget)?,
            values: Vec::new(),
            has_old_expressions: false,
            metadata: Vec::new(),
            attachment_kinds: attachment_kinds(
                cx,
                &stream,
                contents.block(block::ATTACHMENT_KINDS),
            )?,
            bundle_tags: names(cx, &stream, contents.block(block::BUNDLE_TAGS))?,
            sync_scopes: names(cx, &stream, contents.block(block::SYNC_SCOPES))?
                .into_iter()
                .map(scope)
                .collect(),
            types,
            stream,
        };

        let mut globals = Globals::new(&tables, strings, &mut budget);
        for record in &contents.records {
            globals.record(&mut module, record).at(record.offset())?;
        }
        let (mut values, pending, defined) = globals.finish().at(span.offset())?;
        let mut constants = ConstantReader::default();
        if let Some(span) = contents.block(block::CONSTANTS) {
            constants.read(module.context(), &tables, &values, values.len(), span, &mut budget)?;
            values.extend(constants.entries());
        }
        (tables.values, tables.has_old_expressions) = (values, constants.has_old_expressions);
        pending.into_iter().try_for_each(|it| it.resolve(&mut module, &tables.values))?;
        if let Some(span) = contents.block(block::METADATA) {
            tables.metadata = metadata::read_module(&mut module, &tables, span)?;
        }

        if defined.len() != contents.bodies.len() {
            let (functions, bodies) = (defined.len(), contents.bodies.len());
            return Err(fault(format!(
                "there are {bodies} bodies for {functions} defined functions"
            )))
            .at(span.offset());
        }
        let version = release.or_else(|| module.producer_release()).and_then(LlvmVersion::new);
        module.set_input_version(version.unwrap_or_default());
        if module.context().llvm_version() == LlvmVersion::LATEST {
            let cx = module.context_mut();
            let layout = layout::upgrade(cx.stated_layout().unwrap_or_default(), cx.triple());
            cx.set_data_layout(&layout).map_err(Box::new).at(span.offset())?;
        }
        let bodies = defined.into_iter().zip(contents.bodies).collect();
        Ok(Self { module, tables, bodies, addressed: constants.addressed })
    }
}

/// A block that is a list of names.
fn names(cx: &Context, stream: &Stream<'_>, span: Option<Span>) -> Result<Vec<Symbol>> {
    let mut names = Vec::new();
    let Some(span) = span else { return Ok(names) };
    stream.records(span, |record| {
        require!(
            record.code == codes::TEXT,
            "record {} of block {} is unknown",
            record.code,
            span.id
        );
        Fields(&record.fields).text().map(|name| names.push(cx.symbol(name)))
    })?;
    Ok(names)
}

fn attachment_kinds(
    cx: &Context,
    stream: &Stream<'_>,
    span: Option<Span>,
) -> Result<HashMap<u64, AttachmentKind>> {
    let mut kinds = HashMap::new();
    let Some(span) = span else { return Ok(kinds) };
    stream.records(span, |record| {
        require!(
            record.code == codes::metadata::KIND,
            "record {} of block {} is unknown",
            record.code,
            span.id
        );
        let mut fields = Fields(&record.fields);
        let (id, name) = (fields.next()?, fields.text()?);
        let is_new =
            !name.is_empty() && kinds.insert(id, AttachmentKind(cx.symbol(name))).is_none();
        require!(is_new, "the kind of metadata {id} has no name, or two");
        Ok(())
    })?;
    Ok(kinds)
}

impl Tables<'_> {
    /// The attribute list `id`, for a function of type `signature` or a call with so many `arguments`.
    pub fn attributes(
        &self,
        id: u64,
        cx: &Context,
        signature: Type,
        arguments: usize,
    ) -> Result<&AttributeList> {
        let list = look_up(&self.attribute_lists, id, "attribute list")?;
        let params = cx.as_signature(signature).map_or(0, |signature| signature.params().len());
        require!(
            list.params().len() <= params.max(arguments),
            "an attribute belongs to no parameter"
        );
        Ok(list)
    }
}
