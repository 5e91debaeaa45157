//! Prints MIR in the layout that `llc` uses.

use std::fmt::{self, Display, Formatter};

use crate::function::{Block, Function, Module, Strings};
use crate::inst::{Flags, Inst, Operand, RegisterOperand};

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (index, text) in self.surroundings.iter().enumerate() {
            f.write_str(text)?;
            if let Some(function) = self.functions.get(index) {
                write!(f, "body:             |\n{function}")?;
            }
        }
        Ok(())
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (index, block) in self.blocks.iter().enumerate() {
            f.write_str(if index == 0 { "" } else { "\n" })?;
            write_block(f, block, &self.strings)?;
        }
        Ok(())
    }
}

/// What goes before the item at `index` of a list.
fn separator(index: usize) -> &'static str {
    if index == 0 { " " } else { ", " }
}

fn write_block(f: &mut Formatter<'_>, block: &Block, strings: &Strings) -> fmt::Result {
    let label = &block.label;
    writeln!(f, "  bb.{}{}:", label.number, &strings[label.rest])?;
    if let Some(successors) = &label.successors {
        f.write_str("    successors:")?;
        for (index, &(number, rest)) in successors.iter().enumerate() {
            write!(f, "{}%bb.{number}{}", separator(index), &strings[rest])?;
        }
        writeln!(f)?;
    }
    if !label.live_ins.is_empty() {
        f.write_str("    liveins:")?;
        for (index, &(register, lanes)) in label.live_ins.iter().enumerate() {
            write!(f, "{}{register}{}", separator(index), &strings[lanes])?;
        }
        writeln!(f)?;
    }
    if (label.successors.is_some() || !label.live_ins.is_empty()) && !block.insts.is_empty() {
        writeln!(f)?;
    }
    for inst in &block.insts {
        write!(f, "    {}", inst.display(strings))?;
        if !inst.bundled.is_empty() {
            writeln!(f, " {{")?;
            for member in &inst.bundled {
                writeln!(f, "      {}", member.display(strings))?;
            }
            f.write_str("    }")?;
        }
        writeln!(f)?;
    }
    Ok(())
}

impl Inst {
    /// The instruction's line, without its bundle.
    pub(crate) fn display<'a>(&'a self, strings: &'a Strings) -> impl Display + 'a {
        fmt::from_fn(move |f| write_inst(f, self, strings))
    }
}

fn write_inst(f: &mut Formatter<'_>, inst: &Inst, strings: &Strings) -> fmt::Result {
    let results = inst.operands.iter().map_while(Operand::register);
    let mut count = 0;
    for result in results.take_while(|def| def.is_def() && !def.flags.contains(Flags::IMPLICIT)) {
        f.write_str(if count == 0 { "" } else { ", " })?;
        write_register(f, RegisterOperand { flags: result.flags - Flags::DEF, ..result })?;
        count += 1;
    }
    f.write_str(if count == 0 { "" } else { " = " })?;
    if !inst.modifiers.is_empty() {
        write!(f, "{} ", &strings[inst.modifiers])?;
    }
    f.write_str(&strings[inst.opcode])?;
    let inputs = &inst.operands[count..];
    for (index, operand) in inputs.iter().enumerate() {
        f.write_str(separator(index))?;
        match *operand {
            Operand::Register(register) => write_register(f, register)?,
            Operand::Number(value, comment) => write!(f, "{value}{}", &strings[comment])?,
            Operand::Block(number, name) => write!(f, "%bb.{number}{}", &strings[name])?,
            Operand::Mask(_, text) | Operand::Other(text) => f.write_str(&strings[text])?,
        }
    }
    let trailers = [inst.attachments, inst.debug_number, inst.location];
    for (index, text) in trailers.into_iter().filter(|text| !text.is_empty()).enumerate() {
        write!(f, "{}{}", separator(inputs.len() + index), &strings[text])?;
    }
    if !inst.memory_operands.is_empty() {
        write!(f, " :: {}", &strings[inst.memory_operands])?;
    }
    Ok(())
}

fn write_register(f: &mut Formatter<'_>, operand: RegisterOperand) -> fmt::Result {
    let mut left = operand.flags;
    for &(word, flags) in Flags::WORDS {
        if left.contains(flags) {
            left -= flags;
            write!(f, "{word} ")?;
        }
    }
    write!(f, "{}", operand.register)?;
    operand.tied_to.map_or(Ok(()), |index| write!(f, "(tied-def {index})"))
}
