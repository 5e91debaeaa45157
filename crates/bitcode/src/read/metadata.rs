//! A block of metadata, of the module or of one body.
//!
//! Strings, values and nodes share one range of ids, and a node may refer to later ones. So a block is
//! read twice. The first pass skips the fields of most nodes, and only finds what each id stands for.
//! The second makes the nodes, which for the module it does in parallel.
//!
//! Expressions and locations are made in between, and are shared with equal ones. A body states the
//! locations of its instructions in place, and those must be the nodes that its debug records name.

use passwright_core::Position;
use passwright_ir::{
    AttachmentKind, Attachments, Context, Metadata, Module, Node, NodeData, Symbol,
};
use rayon::prelude::*;
use smallvec::SmallVec;

use super::module::{Tables, look_up, undefined};
use super::nodes::NodeReader;
use crate::bitstream::{BlockReader, Cursor, Fields, Record, Span};
use crate::fault::{Locate, Result, fault, require, unknown};
use crate::format::codes::metadata::*;
use crate::format::nodes::Layout;

/// How many nodes or strings one parallel task makes.
const BATCH: usize = 2048;

/// What an id stands for inside a body.
#[derive(Clone, Copy)]
pub(super) enum Local {
    Metadata(Metadata),
    /// The value with this id, which the body may define later.
    Value(u32),
    /// A `DIArgList`, by where its ids start and end in [`LocalMetadata::lists`].
    List(u32, u32),
}

/// The metadata that one body adds to the module's.
#[derive(Default)]
pub(super) struct LocalMetadata {
    pub entries: Vec<Local>,
    pub lists: Vec<u64>,
}

/// All the metadata that some record can refer to.
#[derive(Clone, Copy)]
pub(super) struct Ids<'t> {
    pub module: &'t [Metadata],
    pub local: &'t [Local],
}

impl Ids<'_> {
    #[inline(always)]
    pub fn get(self, id: u64) -> Result<Local> {
        let index = usize::try_from(id).unwrap_or(usize::MAX);
        match self.module.get(index) {
            Some(&metadata) => Ok(Local::Metadata(metadata)),
            None => self
                .local
                .get(index - self.module.len())
                .copied()
                .ok_or_else(|| undefined("metadata", id)),
        }
    }

    #[inline(always)]
    pub fn metadata(self, id: u64) -> Result<Metadata> {
        match self.get(id)? {
            Local::Metadata(Metadata::Null) => {
                Err(fault(format!("metadata {id} is used before it is defined")))
            }
            Local::Metadata(metadata) => Ok(metadata),
            _ => Err(fault("a node can't hold a value of a function")),
        }
    }

    /// What a field refers to that is 0 for null, and else one more than an id.
    #[inline(always)]
    pub fn or_null(self, field: u64) -> Result<Metadata> {
        field.checked_sub(1).map_or(Ok(Metadata::Null), |id| self.metadata(id))
    }

    #[inline(always)]
    pub fn node(self, id: u64) -> Result<Node> {
        match self.get(id)? {
            Local::Metadata(Metadata::Node(node)) => Ok(node),
            _ => Err(fault(format!("metadata {id} is not a node"))),
        }
    }

    /// Pairs of a kind and a node.
    pub fn attachments(
        self,
        tables: &Tables<'_>,
        pairs: &[u64],
    ) -> Result<SmallVec<[(AttachmentKind, Node); 4]>> {
        let (pairs, []) = pairs.as_chunks() else {
            return Err(fault("a kind of metadata lacks its node"));
        };
        let attachment = |&[kind, node]: &[u64; 2]| {
            let known = tables
                .attachment_kinds
                .get(&kind)
                .ok_or_else(|| undefined("the kind of metadata", kind))?;
            Ok((*known, self.node(node)?))
        };
        pairs.iter().map(attachment).collect()
    }
}

/// The strings of a record, whose blob has their lengths and then their bytes.
fn strings<'a>(record: &Record<'a>) -> Result<Vec<&'a [u8]>> {
    let &[count, start] = &record.fields[..] else {
        return Err(fault("strings have a count and an offset"));
    };
    let parts = usize::try_from(start).ok().and_then(|start| record.blob.split_at_checked(start));
    let (lengths, mut bytes) = parts
        .filter(|(lengths, _)| count <= lengths.len() as u64 * 8 / 6)
        .ok_or_else(|| fault("the strings are outside their blob"))?;
    let mut lengths = Cursor { bytes: lengths, at: 0 };
    let string = |_| {
        let text = usize::try_from(lengths.vbr6()).ok().and_then(|len| bytes.split_off(..len));
        text.filter(|_| !lengths.has_overflowed())
            .ok_or_else(|| fault("a string is outside its blob"))
    };
    (0..count).map(string).collect()
}

/// Whether the first pass needs the fields of a record.
fn is_read_at_once(code: u64) -> bool {
    matches!(
        code,
        VALUE
            | STRINGS
            | NAME
            | NAMED_LIST
            | GLOBAL_ATTACHMENT
            | ARGUMENT_LIST
            | LOCATION
            | EXPRESSION
    )
}

/// Whether `record` is a node that is shared with equal ones.
fn is_shared(record: &Record<'_>) -> bool {
    matches!(record.code, LOCATION | EXPRESSION)
        && record.fields.first().is_some_and(|it| it & 1 == 0)
}

fn is_node(code: u64) -> bool {
    matches!(code, TUPLE | DISTINCT_TUPLE | EXPRESSION) || Layout::of_code(code).is_some()
}

/// What the first pass over the module's block finds.
#[derive(Default)]
struct Survey<'a> {
    /// What each id stands for, or null for a node that is shared.
    table: Vec<Metadata>,
    /// The bit at which each other node starts. Its index here is its id in the IR.
    nodes: Vec<u64>,
    /// The id and the start of each shared node.
    shared: Vec<(usize, u64)>,
    /// The records that name nodes or attach them to globals.
    uses: Vec<Record<'a>>,
}

impl<'a> Survey<'a> {
    fn record(&mut self, cx: &Context, tables: &Tables<'_>, record: &Record<'a>) -> Result<()> {
        match (record.code, &record.fields[..]) {
            (STRINGS, _) => {
                let strings = strings(record)?.into_par_iter().with_min_len(BATCH);
                self.table.par_extend(strings.map(|text| Metadata::String(cx.symbol(text))));
            }
            (VALUE, &[_, id]) => self
                .table
                .push(Metadata::Constant(look_up(&tables.values, id, "constant")?.constant)),
            (NAME | NAMED_LIST | GLOBAL_ATTACHMENT, _) => self.uses.push(record.clone()),
            // These say where the nodes are in the file.
            (INDEX_OFFSET | INDEX, _) => {}
            _ if is_shared(record) => {
                self.shared.push((self.table.len(), record.start));
                self.table.push(Metadata::Null);
            }
            (code, _) if is_node(code) => {
                self.table.push(Metadata::Node(Node::from_u32(self.nodes.len() as u32)));
                self.nodes.push(record.start);
            }
            (code, _) => return Err(unknown("the metadata record", code)),
        }
        Ok(())
    }
}

/// Reads the module's block, and gives what each id stands for.
pub(super) fn read_module(
    module: &mut Module,
    tables: &Tables<'_>,
    span: Span,
) -> Result<Vec<Metadata>> {
    let (mut block, mut record, mut survey) =
        (tables.stream.open(span), Record::default(), Survey::default());
    while block.next_record(&mut record, is_read_at_once)? {
        survey.record(module.context(), tables, &record).at(record.offset())?;
    }
    let Survey { mut table, nodes: starts, shared, uses } = survey;
    module.context_mut().reserve_input_nodes(starts.len() as u32);

    let cx = module.context();
    let mut reader = NodeReader::new(cx);
    for (id, start) in shared {
        table[id] = Metadata::Node(cx.node(reader.node_at(
            &block,
            start,
            Ids { module: &table, local: &[] },
        )?));
    }
    let ids = Ids { module: &table, local: &[] };
    let blanks = rayon::iter::repeat_n((NodeData::tuple([]), Position::UNKNOWN), starts.len());
    let mut nodes: Vec<_> = blanks.with_min_len(1 << 14).collect();
    let batches = nodes.par_chunks_mut(BATCH).zip(starts.par_chunks(BATCH)).with_max_len(1);
    let read_batch = |(nodes, starts): (&mut [_], &[u64])| {
        let mut reader = NodeReader::new(cx);
        for (node, &start) in nodes.iter_mut().zip(starts) {
            *node = (reader.node_at(&block, start, ids)?, Position::at((start / 8) as usize));
        }
        Ok(())
    };
    batches.map(read_batch).collect::<Vec<Result<()>>>().into_iter().collect::<Result<()>>()?;
    module.context_mut().define_input_nodes(nodes);

    let (mut named, mut name) = (Vec::new(), None);
    for record in &uses {
        use_nodes(module, tables, ids, record, &mut name, &mut named).at(record.offset())?;
    }
    module.set_named_metadata(named);
    Ok(table)
}

/// A name, the list that it names, or the attachments of a global.
fn use_nodes(
    module: &mut Module,
    tables: &Tables<'_>,
    ids: Ids<'_>,
    record: &Record<'_>,
    name: &mut Option<Symbol>,
    named: &mut Vec<(Symbol, Vec<Node>)>,
) -> Result<()> {
    let (cx, mut fields) = (module.context(), Fields(&record.fields));
    match (record.code, name.take()) {
        (NAME, None) if !fields.is_empty() => *name = Some(cx.symbol(fields.text()?)),
        (NAMED_LIST, Some(name)) => {
            named.push((name, fields.rest().iter().map(|&id| ids.node(id)).collect::<Result<_>>()?))
        }
        (GLOBAL_ATTACHMENT, None) => {
            let global = cx.as_global(look_up(&tables.values, fields.next()?, "global")?.constant);
            let global =
                global.filter(|&global| cx.global(global).attachments == Attachments::NONE);
            let global =
                global.ok_or_else(|| fault("only a global gets metadata here, and only once"))?;
            let attachments = cx.attachments(&ids.attachments(tables, fields.rest())?);
            module.context_mut().edit_global(global, |data| data.attachments = attachments);
        }
        _ => return Err(fault("named metadata is a name and then a list")),
    }
    Ok(())
}

/// Reads the blocks of bodies.
pub(super) struct LocalReader<'c, 'a> {
    pub nodes: NodeReader<'c, 'a>,
    record: Record<'a>,
    /// Where each node starts, and its place in the body's entries.
    waiting: Vec<(u64, usize)>,
}

impl<'c, 'a> LocalReader<'c, 'a> {
    pub fn new(cx: &'c Context) -> Self {
        Self { nodes: NodeReader::new(cx), record: Record::default(), waiting: Vec::new() }
    }

    /// Adds the block `span` to `local`.
    pub fn read(
        &mut self,
        tables: &Tables<'a>,
        span: Span,
        local: &mut LocalMetadata,
    ) -> Result<()> {
        let mut block = tables.stream.open(span);
        self.waiting.clear();
        let mut outcome = self.first_pass(tables, &mut block, local);
        let (cx, ids) = (self.nodes.cx, Ids { module: &tables.metadata, local: &local.entries });
        for &(start, index) in &self.waiting {
            // After a fault the nodes are still defined, so that the context stays whole.
            let read = outcome.and_then(|()| self.nodes.node_at(&block, start, ids));
            let data;
            (data, outcome) =
                read.map_or_else(|fault| (NodeData::tuple([]), Err(fault)), |data| (data, Ok(())));
            if let Local::Metadata(Metadata::Node(node)) = local.entries[index] {
                cx.define_node(node, data);
            }
        }
        outcome
    }

    fn first_pass(
        &mut self,
        tables: &Tables<'a>,
        block: &mut BlockReader<'_, 'a>,
        local: &mut LocalMetadata,
    ) -> Result<()> {
        while block.next_record(&mut self.record, is_read_at_once)? {
            self.entry(tables, local).at(self.record.offset())?;
        }
        Ok(())
    }

    #[inline]
    fn entry(&mut self, tables: &Tables<'_>, local: &mut LocalMetadata) -> Result<()> {
        let (cx, record) = (self.nodes.cx, &self.record);
        let entry = match (record.code, &record.fields[..]) {
            (STRINGS, _) => {
                let strings = strings(record)?.into_iter();
                local
                    .entries
                    .extend(strings.map(|text| Local::Metadata(Metadata::String(cx.symbol(text)))));
                return Ok(());
            }
            (VALUE, &[_, id]) => {
                match usize::try_from(id).ok().and_then(|id| tables.values.get(id)) {
                    Some(entry) => Local::Metadata(Metadata::Constant(entry.constant)),
                    None => Local::Value(id.try_into().map_err(|_| undefined("value", id))?),
                }
            }
            (ARGUMENT_LIST, ids) => {
                require!(
                    ids.len() <= MOST_LISTED,
                    "a `DIArgList` has more than the limit of {MOST_LISTED} values"
                );
                let start = local.lists.len() as u32;
                local.lists.extend(ids);
                Local::List(start, local.lists.len() as u32)
            }
            _ if is_shared(record) => {
                let data = self
                    .nodes
                    .node(record, Ids { module: &tables.metadata, local: &local.entries })?;
                Local::Metadata(Metadata::Node(cx.node(data)))
            }
            (code, _) if is_node(code) => {
                self.waiting.push((record.start, local.entries.len()));
                Local::Metadata(Metadata::Node(cx.reserve_node()))
            }
            (code, _) => return Err(unknown("in a function, the metadata record", code)),
        };
        local.entries.push(entry);
        Ok(())
    }
}

/// Each debug record copies its list, so a long one would cost memory at every use. LLVM's own
/// passes stop at 16.
const MOST_LISTED: usize = 256;
