//! Reads a function's blocks, and joins them by their edges.

use hashbrown::HashMap;
use passwright_core::{Diagnostic, Position};
use passwright_machine::BlockId;

use super::Result;
use super::inst::{read_block_number, read_inst, read_register};
use super::scan::Span;
use crate::function::{Block, Function, Label, Strings};
use crate::inst::{Inst, Operand};
use crate::opcode::Kind;

pub(super) fn read(mut rest: Span<'_>, function: &mut Function) -> Result<()> {
    let Function { blocks, strings, .. } = function;
    let mut starts = Vec::new();
    let mut open_bundle = None;
    while !rest.is_empty() {
        let (statement, end) = rest.until(b"\n;{}")?;
        let statement = statement.trim();
        let is_inst = !statement.is_empty() && !is_heading(statement);
        if is_inst {
            let inst = read_inst(statement, strings)?;
            let insts = &mut current(blocks, statement)?.insts;
            match insts.last_mut().filter(|_| open_bundle.is_some()) {
                Some(bundle) => bundle.bundled.push(inst),
                None => insts.push(inst),
            }
        } else if open_bundle.is_some() && !statement.is_empty() {
            break;
        } else if let Some(header) = statement.strip_prefix("bb.") {
            blocks.push(Block::new(read_label(header, strings)?));
            starts.push(Position::at(statement.offset));
        } else if !statement.is_empty() {
            read_list(statement, current(blocks, statement)?, strings)?;
        }
        rest = match end.chars().next() {
            None => end,
            Some(';') => end.take_while(|letter| letter != '\n').1,
            Some('{') if !is_inst || open_bundle.replace(end).is_some() => {
                return Err(end.error("`{` must follow the first instruction of a bundle"));
            }
            Some('}') if open_bundle.take().is_none() => {
                return Err(end.error("this `}` has no `{`"));
            }
            Some(_) => end.slice(1..),
        };
    }
    match open_bundle {
        Some(brace) => Err(brace.error("this bundle has no closing `}`")),
        None => link(blocks, &starts),
    }
}

fn is_heading(statement: Span<'_>) -> bool {
    statement.starts_with("bb.") || matches!(statement.word().0.text, "successors" | "liveins")
}

fn current<'a>(blocks: &'a mut [Block], statement: Span<'_>) -> Result<&'a mut Block> {
    blocks.last_mut().ok_or_else(|| statement.error("expected a block, such as `bb.0:`"))
}

fn read_label(header: Span<'_>, strings: &mut Strings) -> Result<Label> {
    let (number, rest) = read_block_number(header)?;
    let (rest, colon) = rest.until(b":")?;
    if colon.text != ":" {
        return Err(colon.error("a block's heading must end in `:`"));
    }
    Ok(Label { number, rest: strings.add(&rest), ..Label::default() })
}

/// Reads `successors: ...` or `liveins: ...`.
fn read_list(statement: Span<'_>, block: &mut Block, strings: &mut Strings) -> Result<()> {
    let (key, rest) = statement.word();
    let items = rest.strip_prefix(":").ok_or_else(|| rest.error("expected `:`"))?;
    if !block.insts.is_empty() {
        return Err(key.error(format!("`{}` must come before the instructions", key.text)));
    }
    if key.text == "liveins" {
        return items.for_items(|item| {
            let (register, lanes) = read_register(item)?;
            if !lanes.is_empty() && !lanes.trim().starts_with(':') {
                return Err(lanes.error("expected `,`"));
            }
            block.live_in |= register.units();
            block.label.live_ins.push((register, strings.add(&lanes)));
            Ok(())
        });
    }
    let successors = block.label.successors.get_or_insert_default();
    items.for_items(|item| {
        let number = item.strip_prefix("%bb.").ok_or_else(|| item.error("expected `%bb.N`"))?;
        let (number, rest) = read_block_number(number)?;
        if rest.contains('%') {
            return Err(rest.error("expected `,`"));
        }
        successors.push((number, strings.add(&rest)));
        Ok(())
    })
}

/// Fills in each block's successors. Where the text lists none, they are the blocks that its
/// instructions name, and the next one if control can fall through.
fn link(blocks: &mut [Block], starts: &[Position]) -> Result<()> {
    let mut ids = HashMap::new();
    for (block, id) in blocks.iter().zip((0..).map(BlockId)) {
        if ids.insert(block.label.number, id).is_some() {
            let message = format!("there is already a block `bb.{}`", block.label.number);
            return Err(Diagnostic::new(starts[id.index()], message));
        }
    }
    let find = |number, position| {
        let missing = || Diagnostic::new(position, format!("there is no block `bb.{number}`"));
        ids.get(&number).copied().ok_or_else(missing)
    };
    for (index, block) in blocks.iter_mut().enumerate() {
        for inst in block.insts.iter().flat_map(Inst::parts) {
            for operand in &inst.operands {
                if let Operand::Block(number, _) = *operand {
                    block.successors.push(find(number, inst.position)?);
                }
            }
        }
        let last = block.insts.iter().rfind(|inst| !inst.is_debug());
        let stops = last.is_some_and(|last| last.parts().any(|part| part.kind == Kind::Barrier));
        if let Some(listed) = &block.label.successors {
            let listed = listed.iter().map(|&(number, _)| find(number, starts[index]));
            block.successors = listed.collect::<Result<_>>()?;
        } else if !stops && index + 1 < starts.len() {
            block.successors.push(BlockId(index as u32 + 1));
        }
    }
    Ok(())
}
