//! Reads one instruction: `RESULTS = MODIFIERS OPCODE OPERANDS, ATTACHMENTS :: MEMORY OPERANDS`.

use passwright_core::{Diagnostic, Position};
use passwright_machine::FixedUnits as Units;
use smallvec::SmallVec;

use super::Result;
use super::scan::Span;
use crate::function::Strings;
use crate::inst::{Flags, Inst, Operand, RegisterOperand};
use crate::opcode::{Kind, Slot};
use crate::register::{CALLEE_SAVED, PC, Register};

const ATTACHMENTS: &[&str] = &[
    "pre-instr-symbol",
    "post-instr-symbol",
    "heap-alloc-marker",
    "pcsections",
    "mmra",
    "cfi-type",
    "deactivation-symbol",
];

/// What may follow `%`, where anything else is a virtual register.
const PLACES: &[&str] =
    &["const.", "fixed-stack.", "ir-block.", "jump-table.", "stack.", "subreg."];

pub(super) fn read_inst(statement: Span<'_>, strings: &mut Strings) -> Result<Inst> {
    let (code, memory) = statement.until(b":")?;
    let memory = match memory.strip_prefix("::").map(Span::trim) {
        Some(list) if list.starts_with('(') => list,
        _ if memory.is_empty() => memory,
        // A virtual register's class follows one colon.
        _ if code.trim().starts_with('%') => return Err(virtual_register(code.trim())),
        _ => return Err(memory.error("expected `::` and a memory operand")),
    };
    let mut operands = SmallVec::new();
    let (results, rest) = code.until(b"=")?;
    let code = match rest.strip_prefix("=") {
        None => code,
        Some(rest) => {
            results.for_items(|item| {
                let result = read_register_operand(item)?;
                let mut result = result.ok_or_else(|| item.error("expected a register"))?;
                result.flags |= Flags::DEF;
                operands.push(Operand::Register(result));
                Ok(())
            })?;
            rest.trim()
        }
    };
    // Opcodes have a capital, and modifiers have none.
    let (mut opcode, mut rest) = code.word();
    while !opcode.is_empty() && !opcode.contains(|letter: char| letter.is_ascii_uppercase()) {
        (opcode, rest) = rest.word();
    }
    if !opcode.starts_with(|letter: char| letter.is_ascii_alphabetic()) {
        return Err(code.error("expected an opcode"));
    }
    let modifiers = code.slice(..opcode.offset - code.offset).trim();
    let is_keyword = |word| matches!(word, "liveins" | "successors") || flag(word).is_some();
    if modifiers.split_ascii_whitespace().any(is_keyword) {
        return Err(modifiers.error("expected an opcode"));
    }
    let mut inst = Inst {
        position: Position::at(statement.offset),
        modifiers: strings.add(&modifiers),
        operands,
        memory_operands: strings.add(&memory),
        ..Inst::new(&opcode, strings)
    };
    read_operands(rest, &mut inst, opcode.text == "CFI_INSTRUCTION", strings)?;
    refine(&mut inst, &opcode, &memory);
    Ok(inst)
}

fn read_operands(
    list: Span<'_>,
    inst: &mut Inst,
    is_directive: bool,
    strings: &mut Strings,
) -> Result<()> {
    let mut attachments = Vec::new();
    list.for_items(|item| {
        if !item.until(b"=")?.1.is_empty() {
            return Err(item.error("an operand can't hold `=`"));
        }
        match item.word().0.text {
            "debug-location" => inst.location = strings.add(&item),
            "debug-instr-number" => inst.debug_number = strings.add(&item),
            word if ATTACHMENTS.contains(&word) => attachments.push(item.text),
            // A directive names registers, but doesn't touch them.
            _ if is_directive => inst.operands.push(Operand::Other(strings.add(&item))),
            _ => inst.operands.push(read_operand(item, strings)?),
        }
        Ok(())
    })?;
    inst.attachments = strings.add(&attachments.join(", "));
    Ok(())
}

/// Settles what depends on the operands as well as the opcode.
pub(crate) fn refine(inst: &mut Inst, opcode: &str, memory: &str) {
    match inst.kind {
        // We know these opcodes for one control register only.
        Kind::Known(known)
            if known.slots.contains(&Slot::AllPredicates) && !inst.has_shape(known.slots) =>
        {
            inst.kind = Kind::Other;
        }
        Kind::Arithmetic if !memory.is_empty() => inst.kind = Kind::Other,
        Kind::Other if opcode.contains("load") || opcode.contains("vL32") => {
            let ordered = ["store", "volatile", "monotonic", "acquire", "seq_cst"];
            if !memory.is_empty() && !ordered.iter().any(|word| memory.contains(word)) {
                inst.kind = Kind::Load;
            }
        }
        _ => {}
    }
    // `llc` turns a tail call into a jump without giving it the jump's implicit operand.
    if opcode.starts_with("J2_jump") && !inst.registers().any(|it| it.is_def() && it.units() == PC)
    {
        let pc = Register::named("pc").expect("the table has `pc`");
        let flags = Flags::IMPLICIT | Flags::DEF;
        inst.operands.push(Operand::Register(RegisterOperand::new(pc, flags)));
    }
}

fn read_operand(item: Span<'_>, strings: &mut Strings) -> Result<Operand> {
    if let Some(register) = read_register_operand(item)? {
        return Ok(Operand::Register(register));
    }
    // A register that we overlooked would be one that a pass doesn't see.
    let (before, dollar) = item.until(b"$")?;
    if !dollar.is_empty() && before.ends_with(char::is_whitespace) {
        return Err(dollar.error("expected `,` before this register"));
    }
    if let Some(number) = item.strip_prefix("%bb.") {
        let (number, name) = read_block_number(number)?;
        return Ok(Operand::Block(number, strings.add(&name)));
    }
    let (word, rest) = item.word();
    if item.starts_with(|letter: char| letter == '-' || letter.is_ascii_digit()) {
        let value = word.parse().map_err(|_| word.error("expected an integer of 64 bits"))?;
        let is_comment = rest.starts_with("/*") && rest.find("*/") == Some(rest.len() - 2);
        if !rest.is_empty() && !is_comment {
            return Err(rest.error("expected `,`"));
        }
        return Ok(Operand::Number(value, strings.add(&item.slice(word.len()..))));
    }
    let text = strings.add(&item);
    Ok(match word.text {
        "" if !item.starts_with(['@', '&', '%', '!', '<']) => {
            return Err(item.error("expected an operand"));
        }
        "hexagoncsr" => Operand::Mask(CALLEE_SAVED, text),
        "CustomRegMask" => Operand::Mask(read_preserved(rest)?, text),
        // A mask that we don't know preserves nothing.
        _ if rest.is_empty() => Operand::Mask(Units::NONE, text),
        _ => Operand::Other(text),
    })
}

fn read_preserved(list: Span<'_>) -> Result<Units> {
    let inside = list.strip_prefix("(").filter(|inside| inside.ends_with(')'));
    let inside = inside.ok_or_else(|| list.error("expected registers in parentheses"))?;
    let mut preserved = Units::NONE;
    inside.slice(..inside.len() - 1).for_items(|item| {
        preserved |= read_register(item)?.0.units();
        Ok(())
    })?;
    Ok(preserved)
}

fn virtual_register(item: Span<'_>) -> Diagnostic {
    item.error("this is a virtual register")
        .with_help("stop `llc` after register allocation, with `-stop-before=hexagon-gen-mux`")
}

fn flag(word: &str) -> Option<Flags> {
    Flags::WORDS.iter().find(|&&(other, _)| other == word).map(|&(_, flags)| flags)
}

/// The register that `item` is, with its flags, or nothing if it is another kind of operand.
fn read_register_operand(mut item: Span<'_>) -> Result<Option<RegisterOperand>> {
    let mut flags = Flags::empty();
    while let Some(more) = flag(&item.word().0) {
        (flags, item) = (flags | more, item.word().1);
    }
    if let Some(name) = item.strip_prefix("%")
        && !name.starts_with("bb.")
        && !PLACES.iter().any(|place| name.starts_with(place))
    {
        return Err(virtual_register(item));
    }
    if item.text == "_" {
        return Ok(Some(RegisterOperand::new(Register::NONE, flags)));
    }
    if flags.is_empty() && !item.starts_with('$') {
        return Ok(None);
    }
    let (register, rest) = read_register(item)?;
    let index = rest.trim().strip_prefix("(tied-def ");
    let tied_to = index.and_then(|index| index.strip_suffix(')')?.parse().ok());
    if tied_to.is_none() && !rest.is_empty() {
        return Err(rest.trim().error("expected `,`"));
    }
    Ok(Some(RegisterOperand { register, flags, tied_to }))
}

/// The register at the start of `text`, and the rest.
pub(super) fn read_register(text: Span<'_>) -> Result<(Register, Span<'_>)> {
    let name = text.strip_prefix("$").ok_or_else(|| text.error("expected a register"))?;
    let (name, rest) = name.take_while(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    let unknown = || text.error(format!("Hexagon has no register `${}`", name.text));
    Ok((Register::named(&name).ok_or_else(unknown)?, rest))
}

/// The number at the start of `text`, and the rest.
pub(super) fn read_block_number(text: Span<'_>) -> Result<(u32, Span<'_>)> {
    let (digits, rest) = text.take_while(|letter| letter.is_ascii_digit());
    Ok((digits.parse().map_err(|_| text.error("expected a block's number"))?, rest))
}
