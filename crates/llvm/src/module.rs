//! Puts a module together from its items.

use hashbrown::HashMap;
use passwright_core::{Diagnostic, DiagnosticKind, Position, Reader, name_foreign_file};
use passwright_ir::syntax::{AttrPlaces, VersionEvidence};
use passwright_ir::{
    ComdatSelection, Global, GlobalData, Module, Node, NodeData, NodeKind, Symbol, Type,
};
use rayon::prelude::*;

use crate::body::{self, Body, Lifespan, Locals};
use crate::lexer::{Lexer, Name, Result, error_at};
use crate::names::Names;
use crate::origin::Origin;
use crate::outline::{Bodies, Unread};
use crate::parser::{Deferred, Parser};
use crate::split::{self, Item, ItemKind};
use crate::{limits, old_intrinsics, type_definitions};

/// About how much text one parallel task reads.
const BATCH_BYTES: usize = 128 << 10;
/// About how long the header of a function is.
const HEADER_BYTES: usize = 256;

/// Reads a module. This checks syntax, names, and the types that the text states for each use;
/// [`passwright_ir::verify`] checks the rest, and must pass before the module is rewritten or printed.
///
/// Typed pointers become `ptr`, calls of `llvm.dbg.*` become debug records, and attributes that
/// LLVM has replaced become their replacements. The module gets the
/// [version](passwright_ir::Context::llvm_version) of the LLVM that printed the text. [`limits`] lists
/// what is refused for its size.
pub fn read(text: &[u8]) -> std::result::Result<Module, Diagnostic> {
    let start = start_of(text)?;
    let whole = |items: &[Item]| read_items(text, items, Depth::Whole).map(|(module, _)| module);
    whole(&split::by_lines(text, start)).or_else(|_| {
        let (items, unfinished) = split::by_tokens(text, start);
        whole(&items).map_err(|error| match unfinished {
            // What is missing from a file that was cut short would explain any earlier error.
            Some(start) => Diagnostic::new(
                Position::at(start),
                "the file ends before the `}` that closes this",
            )
            .with_kind(DiagnosticKind::Truncated)
            .with_help("if the file was cut short, make it again"),
            None => *error,
        })
    })
}

/// LLVM IR as text.
#[derive(Clone, Copy, Debug)]
pub struct LlvmText;

impl Reader for LlvmText {
    type Module = Module;

    /// Any item may come first, so this looks for a line that only LLVM's tools print.
    fn recognises(input: &[u8]) -> bool {
        const STARTS: [&str; 4] = ["; ModuleID", "target ", "define ", "declare "];
        const HEAD: usize = 1 << 14;
        let text = input.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(input);
        let mut lines = text[..text.len().min(HEAD)].split(|&byte| byte == b'\n');
        lines.any(|line| STARTS.iter().any(|start| line.starts_with(start.as_bytes())))
    }

    fn read(input: &[u8]) -> std::result::Result<Module, Diagnostic> {
        read(input)
    }
}

/// Where the first item of `text` may start, if it can be LLVM IR at all.
pub(crate) fn start_of(text: &[u8]) -> std::result::Result<usize, Diagnostic> {
    name_foreign_file(text, "").map_or(Ok(()), Err)?;
    if text.starts_with(b"BC\xC0\xDE") || text.starts_with(b"\xDE\xC0\x17\x0B") {
        let fault = Diagnostic::new(Position::at(0), "this is LLVM bitcode, and not text");
        return Err(fault
            .with_kind(DiagnosticKind::ForeignFile)
            .with_help("`passwright-bitcode` reads it"));
    }
    if text.len() > limits::INPUT_BYTES {
        return Err(Diagnostic::new(
            Position::at(0),
            format!("the input is larger than the limit of {} bytes", limits::INPUT_BYTES),
        ));
    }
    Ok(if text.starts_with(b"\xEF\xBB\xBF") { 3 } else { 0 })
}

/// Whether the bodies of functions are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Depth {
    Whole,
    Outline,
}

/// An item that is read in parallel, with what it defines.
#[derive(Clone, Copy)]
enum Task {
    Global(Item, Global),

    Other(Item),
}

impl Task {
    fn item(self) -> Item {
        let (Self::Global(item, _) | Self::Other(item)) = self;
        item
    }
}

/// What one batch of tasks made.
#[derive(Default)]
struct Batch<'a> {
    unread: Vec<Unread<'a>>,
    globals: Vec<(Global, GlobalData, Option<Body>)>,
    named_metadata: Vec<(Symbol, Vec<Node>)>,
    summary: Vec<Symbol>,
    deferred: Deferred,
}

pub(crate) fn read_items<'a>(
    text: &'a [u8],
    items: &[Item],
    depth: Depth,
) -> Result<(Module, Bodies<'a>)> {
    let mut module = Module::new();
    let (mut names, mut evidence) = (Names::default(), VersionEvidence::default());
    let nodes = items.iter().map(|item| item.nodes).sum();
    module.context_mut().reserve_input_nodes(nodes);
    let of_kind =
        |kind| items.iter().filter(move |item| item.kind == kind).map(|item| item.lexer(text));

    of_kind(ItemKind::Unknown)
        .try_for_each(|lex| Parser::new(module.context(), &names, lex).end_of_item())?;
    of_kind(ItemKind::Setting).try_for_each(|lex| setting(&mut module, lex))?;
    type_definitions::define_types(module.context_mut(), &mut names, of_kind(ItemKind::Type))?;
    of_kind(ItemKind::Comdat).try_for_each(|lex| comdat(&mut module, &mut names, lex))?;
    of_kind(ItemKind::AttributeGroup)
        .try_for_each(|lex| attribute_group(&module, &mut names, &mut evidence, lex))?;
    let tasks = register(&mut module, &mut names, text, items)?;

    let mut bytes = 0;
    let is_last_of_batch = |task: &Task| {
        let is_skipped = depth == Depth::Outline && task.item().kind == ItemKind::Function;
        bytes += task.item().range().len().min(if is_skipped { HEADER_BYTES } else { usize::MAX });
        bytes >= BATCH_BYTES && std::mem::take(&mut bytes) > 0
    };
    let blanks = rayon::iter::repeat_n((NodeData::tuple([]), Position::UNKNOWN), nodes as usize);
    let mut nodes: Vec<_> = blanks.with_min_len(1 << 14).collect();
    let mut unclaimed = &mut nodes[..];
    let with_nodes = |tasks: &'_ [Task]| {
        let count = tasks.iter().map(|task| task.item().nodes as usize).sum();
        unclaimed.split_off_mut(..count).expect("every node was counted")
    };
    let batches: Vec<&[Task]> = tasks.split_inclusive(is_last_of_batch).collect();
    let shares: Vec<_> = batches.iter().copied().map(with_nodes).collect();
    let batches: Vec<Result<Batch<'a>>> = (batches, shares)
        .into_par_iter()
        .with_max_len(1)
        .map(|(tasks, nodes)| read_batch(&module, &names, text, tasks, nodes, depth))
        .collect();
    module.context_mut().define_input_nodes(nodes);
    let mut batches: Vec<_> = batches.into_iter().collect::<Result<_>>()?;
    if depth == Depth::Outline
        && let Some(&(.., at)) = batches.iter().find_map(|it| it.deferred.block_addresses.first())
    {
        return Err(error_at(at, "this needs the bodies of the functions"));
    }
    let unread = batches.iter_mut().flat_map(|batch| std::mem::take(&mut batch.unread)).collect();
    let summary = assemble(&mut module, &mut batches)?;
    for global in old_intrinsics::with_alignment(module.context()) {
        if depth == Depth::Outline {
            return Err(error_at(0, "this needs the bodies of the functions"));
        }
        old_intrinsics::upgrade(&mut module, global);
    }
    let origin = Origin::settle(&mut module, evidence, batches.iter().map(|it| &it.deferred))?;
    module.set_summary(summary);
    Ok((module, Bodies { names, unread, origin }))
}

fn setting(module: &mut Module, mut lex: Lexer<'_>) -> Result<()> {
    let is_assembly = lex.eat_word("module");
    let key = if is_assembly || lex.eat_word("target") {
        let known = |word| {
            if is_assembly { word == b"asm" } else { word == b"triple" || word == b"datalayout" }
        };
        lex.expect_keyword(
            if is_assembly { "`asm`" } else { "`triple` or `datalayout`" },
            |word| known(word).then_some(word),
        )?
    } else {
        lex.expect_keyword("`source_filename`", Some)?
    };
    if !is_assembly {
        lex.expect(b'=')?;
    }
    let (start, value) = (lex.at, lex.string()?);
    let as_text = || std::str::from_utf8(&value).map_err(|_| error_at(start, "this is not UTF-8"));
    match key {
        b"asm" => module.assembly.push(module.context().symbol(&value)),
        b"triple" => module.context_mut().set_triple(as_text()?),
        b"datalayout" => module
            .context_mut()
            .set_data_layout(as_text()?)
            .map_err(|why| error_at(start, why.message))?,
        _ => module.source_filename = Some(module.context().symbol(&value)),
    }
    Parser::new(module.context(), &Names::default(), lex).end_of_item()
}

fn comdat<'a>(module: &mut Module, names: &mut Names<'a>, mut lex: Lexer<'a>) -> Result<()> {
    let (start, name) = (lex.at, lex.comdat_name()?);
    lex.expect(b'=')?;
    lex.expect_word("comdat")?;
    let selection = lex.expect_keyword("a kind of comdat", ComdatSelection::from_keyword)?;
    module.comdats.push((module.context().symbol(&name), selection));
    if !names.comdats.insert(name) {
        return Err(error_at(start, "this comdat is defined twice"));
    }
    Parser::new(module.context(), names, lex).end_of_item()
}

fn attribute_group(
    module: &Module,
    names: &mut Names<'_>,
    evidence: &mut VersionEvidence,
    mut lex: Lexer<'_>,
) -> Result<()> {
    let cx = module.context();
    lex.expect_word("attributes")?;
    if lex.peek() != b'#' {
        return Err(lex.expected("`#` and a number"));
    }
    let number = lex.number_after(1)?;
    lex.expect(b'=')?;
    lex.expect(b'{')?;
    let mut parser = Parser::new(cx, names, lex);
    let (set, _) = parser.attribute_set(AttrPlaces::FUNCTION)?;
    if cx.attributes(set).is_empty() || !parser.lex.eat(b'}') {
        return Err(parser.lex.expected("an attribute"));
    }
    parser.end_of_item()?;
    *evidence = evidence.and(parser.deferred.evidence);
    // A group that is defined again grows.
    let group = names.groups.entry(number).or_default();
    *group = cx.attribute_set(&[cx.attributes(*group), cx.attributes(set)].concat());
    Ok(())
}

/// Gives each global and each numbered node its id, so that any item can refer to any other.
fn register(
    module: &mut Module,
    names: &mut Names<'_>,
    text: &[u8],
    items: &[Item],
) -> Result<Vec<Task>> {
    let cx = module.context_mut();
    let mut tasks = Vec::with_capacity(items.len());
    let (mut next_number, mut next_node) = (0, 0);
    for &item in items {
        let mut lex = item.lexer(text);
        tasks.push(match item.kind {
            ItemKind::Nodes => {
                let start = lex.at;
                lex.number_after::<u32>(1)?;
                for number in (0..item.nodes).map(|index| item.first_node + index) {
                    if names.nodes.get(number).is_some() {
                        return Err(error_at(start, format!("`!{number}` is defined twice")));
                    }
                    names.nodes.insert(number, Node::from_u32(next_node));
                    next_node += 1;
                }
                Task::Other(item)
            }
            ItemKind::Variable | ItemKind::Function => {
                while lex.peek() != b'@' && !lex.is_done() {
                    lex.skip_token();
                }
                if lex.is_done() {
                    return Err(error_at(item.range().start, "a function needs a name with `@`"));
                }
                let (start, name) = (lex.at, lex.name()?);
                let (spelling, number) = match &name {
                    Name::Text(text) => (&text[..], next_number),
                    Name::Number(number) => (&[][..], u64::from(*number)),
                };
                let global = cx
                    .add_global(spelling, GlobalData::variable(Type::VOID, None))
                    .filter(|_| number >= next_number);
                let global = global.ok_or_else(|| {
                    error_at(start, format!("`@{name}` is defined twice, or out of order"))
                })?;
                if spelling.is_empty() {
                    names.numbered_globals.insert(number as u32, global);
                    next_number = number + 1;
                }
                Task::Global(item, global)
            }
            ItemKind::NamedMetadata | ItemKind::Summary | ItemKind::UseListOrder => {
                Task::Other(item)
            }
            _ => continue,
        });
    }
    Ok(tasks)
}

fn read_batch<'a>(
    module: &Module,
    names: &Names<'_>,
    text: &'a [u8],
    tasks: &[Task],
    nodes: &mut [(NodeData, Position)],
    depth: Depth,
) -> Result<Batch<'a>> {
    let cx = module.context();
    let mut parser = Parser::new(cx, names, Lexer::new(&[], 0));
    let mut locals = Locals::default();
    let (mut batch, mut nodes) = (Batch::default(), nodes.iter_mut());
    for &task in tasks {
        parser.lex = task.item().lexer(text);
        match (task, task.item().kind) {
            (_, ItemKind::Nodes) => {
                for (index, node) in (0..task.item().nodes).zip(&mut nodes) {
                    let position = parser.lex.position();
                    *node = (parser.node_definition(task.item().first_node + index)?, position);
                }
            }
            (Task::Global(_, global), ItemKind::Function) => {
                let (data, param_names) = parser.function_header(global)?;
                let params = cx.as_signature(data.value_type).map_or(&[][..], |it| it.params());
                let body = match param_names {
                    Some(names) if depth == Depth::Whole => {
                        Some(parser.body(global, params, names, &mut locals, Lifespan::Long)?)
                    }
                    Some(names) => {
                        let lex = Lexer::new(&text[..task.item().range().end], parser.lex.at);
                        // Read again, as these must outlive the parser.
                        let again = |(name, at): (Option<Name<'_>>, usize)| {
                            (name.and_then(|_| Lexer::new(text, at).name().ok()), at)
                        };
                        batch.unread.push(Unread {
                            global,
                            lex,
                            param_names: names.into_iter().map(again).collect(),
                        });
                        parser.lex = Lexer::new(&[], 0);
                        Some(Body::empty(global))
                    }
                    None => None,
                };
                batch.globals.push((global, data, body));
            }
            (Task::Global(_, global), _) => {
                batch.globals.push((global, parser.variable_or_alias(global)?, None))
            }
            (_, ItemKind::NamedMetadata) => batch.named_metadata.push(named_metadata(&mut parser)?),
            (_, ItemKind::Summary) => batch.summary.push(parser.summary_entry()?),
            _ if parser.lex.eat_word("uselistorder") => {
                parser.typed_constant()?;
                parser.use_list_order()?;
            }
            _ => return Err(parser.refuse_block_order()),
        }
        parser.end_of_item()?;
    }
    Ok(Batch { deferred: parser.deferred, ..batch })
}

fn named_metadata(parser: &mut Parser<'_>) -> Result<(Symbol, Vec<Node>)> {
    if !parser.lex.is_metadata_name() {
        return Err(parser.lex.expected("a definition or a declaration"));
    }
    let name = parser.cx.symbol(parser.lex.metadata_name());
    b"=!{".iter().try_for_each(|&punctuation| parser.lex.expect(punctuation))?;
    let mut nodes = Vec::new();
    parser.list(b'}', |p| {
        let is_number = p.lex.peek_at(1).is_ascii_digit();
        if !is_number && p.lex.run_after(1) != NodeKind::Expression.keyword().as_bytes() {
            return Err(p.lex.expected("the number of a node"));
        }
        p.node().map(|node| nodes.push(node))
    })?;
    Ok((name, nodes))
}

/// Moves all that `batches` hold into `module`, but for the summary, which it gives.
fn assemble(module: &mut Module, batches: &mut [Batch<'_>]) -> Result<Vec<Symbol>> {
    let mut bodies = Vec::new();
    for (global, data, body) in batches.iter_mut().flat_map(|batch| batch.globals.drain(..)) {
        module.context_mut().edit_global(global, |slot| *slot = data);
        bodies.extend(body);
    }

    let cx = module.context();
    batches.iter().try_for_each(|batch| batch.deferred.check_addresses(cx))?;
    body::bind_labels(
        cx,
        &mut bodies,
        batches.iter().flat_map(|batch| &batch.deferred.block_addresses),
    )?;
    bodies.into_iter().for_each(|body| module.set_body(body.function));

    // A name that is defined again gets more nodes.
    let (mut index_of, mut named) = (HashMap::new(), Vec::new());
    for (name, nodes) in batches.iter_mut().flat_map(|batch| batch.named_metadata.drain(..)) {
        let index = *index_of.entry(name).or_insert_with(|| {
            named.push((name, Vec::new()));
            named.len() - 1
        });
        named[index].1.extend(nodes);
    }
    module.set_named_metadata(named);
    Ok(batches.iter_mut().flat_map(|batch| batch.summary.drain(..)).collect())
}
