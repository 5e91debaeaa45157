//! The changes that no run shows: those to the YAML, to the module's variables, and to what the code
//! tells later passes.

use hashbrown::{HashMap, HashSet};

use crate::function::{Function, Module};
use crate::inst::{Inst, Operand};

/// The keys and fields of the YAML that only restate the code, describe the source, or are run.
const HARMLESS: &str = "name alignment legalized regBankSelected selected failedISel noPhis isSSA \
    noVRegs hasFakeUses isOutlined debugInstrRef failsVerification tracksDebugUserValues registers \
    liveins tracksRegLiveness entry_values callSites calledGlobals debugValueSubstitutions jumpTable \
    hasCalls adjustsStack hasTailCall maxCallFrameSize maxAlignment debug-info-variable \
    debug-info-expression debug-info-location";
/// What a field that is left out has.
const DEFAULTS: [&str; 6] = ["", "false", "0", "''", "default", "4294967295"];
/// The words with which an instruction promises something to later passes.
const PROMISES: [&str; 10] = [
    "invariant",
    "dereferenceable",
    "!tbaa",
    "!noalias",
    "!range",
    "nsw",
    "nuw",
    "exact",
    "disjoint",
    "nofpexcept",
];

impl Function {
    fn entry(&self, key: &str) -> &str {
        self.header.iter().find(|entry| entry.0 == key).map_or("", |entry| &entry.1)
    }

    /// Whether the YAML says that the callee-saved registers are still to be saved.
    pub(super) fn lacks_prologue(&self) -> bool {
        self.entry("frameInfo").contains("isCalleeSavedInfoValid: false")
    }

    fn parts(&self) -> impl Iterator<Item = &Inst> {
        self.blocks.iter().flat_map(|block| &block.insts).flat_map(Inst::working_parts)
    }
}

/// The numbers of the blocks in each jump table.
pub(super) fn jump_tables(function: &Function) -> Vec<Vec<u32>> {
    let number = |text: &str| text.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok();
    let tables = function.entry("jumpTable").split("id:").skip(1);
    tables.map(|table| table.split("%bb.").skip(1).filter_map(number).collect()).collect()
}

/// `after` with the block numbers of `before`, if the two have one graph in one layout. `llc`
/// numbers blocks anew whenever it reads them.
pub(super) fn renumbered(before: &Function, after: &Function) -> Option<Function> {
    let pairs = || before.blocks.iter().zip(&after.blocks);
    let is_renumbered = before.blocks.len() == after.blocks.len()
        && pairs().all(|(old, new)| old.successors == new.successors)
        && pairs().any(|(old, new)| old.label.number != new.label.number);
    if !is_renumbered {
        return None;
    }
    let numbers: HashMap<_, _> =
        pairs().map(|(old, new)| (new.label.number, old.label.number)).collect();
    let renumber = |number: u32| numbers.get(&number).copied().unwrap_or(number);
    let rename = |operands: &mut [Operand]| {
        for operand in operands {
            if let Operand::Block(number, _) = operand {
                *number = renumber(*number);
            }
        }
    };
    let mut copy = after.clone();
    for block in &mut copy.blocks {
        block.label.number = renumber(block.label.number);
        for inst in &mut block.insts {
            rename(&mut inst.operands);
            inst.bundled.iter_mut().for_each(|member| rename(&mut member.operands));
        }
    }
    let table = |table: Vec<u32>| {
        table.into_iter().fold("id:".to_owned(), |text, it| format!("{text} %bb.{}", renumber(it)))
    };
    copy.header
        .insert(0, ("jumpTable".into(), jump_tables(after).into_iter().map(table).collect()));
    Some(copy)
}

/// The fields of a value of the YAML that are neither harmless nor at their default.
fn fields<'t>(key: &'t str, value: &'t str) -> Vec<(&'t str, &'t str)> {
    let lines = value.lines().map(|line| line.split(" #").next().unwrap_or(line));
    let pieces = lines.flat_map(|line| line.split([',', '{', '}', '[', ']']));
    let pairs = pieces.map(|piece| piece.split_once(':').unwrap_or((key, piece)));
    let pairs = pairs
        .map(|(name, value)| (name.trim_matches([' ', '-']), value.trim().trim_end_matches('-')));
    let matters = |name: &str| !HARMLESS.split(' ').any(|it| it == name);
    pairs
        .filter(|&(name, value)| matters(key) && matters(name) && !DEFAULTS.contains(&value))
        .collect()
}

/// What `key` says of `function`. `llc` numbers the objects of a frame anew whenever it reads them,
/// and once the prologue is made no instruction uses those numbers.
fn contents<'f>(function: &'f Function, key: &'f str) -> Vec<Vec<(&'f str, &'f str)>> {
    if !matches!(key, "stack" | "fixedStack") || function.lacks_prologue() {
        return vec![fields(key, function.entry(key))];
    }
    let objects = function.entry(key).split('{').map(|object| fields(key, object));
    let mut objects: Vec<Vec<_>> =
        objects.map(|object| object.into_iter().filter(|it| it.0 != "id").collect()).collect();
    objects.retain(|object| !object.is_empty());
    objects.sort();
    objects
}

/// What unwinders, linkers and the assembler need, apart from the instructions.
fn annotations(function: &Function) -> Vec<String> {
    let mut found = Vec::new();
    for inst in function.parts() {
        if matches!(&function[inst.opcode], "CFI_INSTRUCTION" | "EH_LABEL") {
            let text = function.inst_text(inst);
            found.extend(text.split(", debug-location").next().map(String::from));
        }
        found.extend(inst.has_attachment().then(|| function[inst.attachments].to_owned()));
    }
    for block in &function.blocks {
        let attributes = function[block.label.rest].split(['(', ',', ')']).skip(1).map(str::trim);
        let is_hint =
            |it: &str| it.is_empty() || it.starts_with(['%', 'a']) || it.starts_with("bb_id");
        found.extend(attributes.filter(|it| !is_hint(it)).map(String::from));
    }
    found.sort();
    found
}

/// A change between two versions of a function that the runs would not show.
pub(super) fn unmodelled(sides: [&Function; 2]) -> Option<String> {
    let keys = sides.iter().flat_map(|side| &side.header).map(|entry| &entry.0[..]);
    let mut changed = keys.filter(|key| contents(sides[0], key) != contents(sides[1], key));
    if let Some(key) = changed.next() {
        return Some(format!("`{key}` changed in the function's YAML, which is not run"));
    }
    let [old, new] = sides.map(annotations);
    if old != new {
        let lone = |a: &[String], b: &[String]| a.iter().find(|it| !b.contains(it)).cloned();
        let example =
            lone(&old, &new).or_else(|| lone(&new, &old)).unwrap_or_else(|| old[0].clone());
        return Some(format!("`{example}` was added or removed, which no run shows"));
    }
    None
}

/// A word that promises something, if the replacement has it where the original lacked it.
pub(super) fn new_promise(sides: [&Function; 2]) -> Option<String> {
    let count = |side: &Function, word: &str| {
        let has = |inst: &&Inst| {
            [inst.modifiers, inst.memory_operands].iter().any(|&text| side[text].contains(word))
        };
        let with = side.parts().filter(has).count();
        (with, side.parts().count() - with)
    };
    // A copy of an instruction has its promises too, and takes none away from another.
    let is_new = |word: &&str| {
        let [(with, without), (now_with, now_without)] = sides.map(|side| count(side, word));
        now_with > with && (with == 0 || now_without < without)
    };
    let word = PROMISES.into_iter().find(is_new)?;
    Some(format!("an instruction is now marked `{word}`, which no run checks"))
}

/// The line of the LLVM IR that defines each variable, without its debug information.
pub(super) fn variables(module: &Module) -> HashMap<&str, &str> {
    let lines = module.surroundings.iter().flat_map(|text| text.lines()).map(str::trim);
    let definitions =
        lines.filter(|line| line.starts_with('@')).filter_map(|it| it.split_once(" = "));
    definitions.map(|(name, text)| (name, text.split(", !dbg").next().unwrap_or(text))).collect()
}

/// A variable that `function` reaches, through initialisers too, and that has changed.
pub(super) fn changed_variable(
    function: &Function,
    [old, new]: &[HashMap<&str, &str>; 2],
) -> Option<String> {
    let operands = function.parts().flat_map(|inst| &inst.operands);
    let symbols = operands
        .filter_map(|it| if let Operand::Other(text) = *it { Some(&function[text]) } else { None });
    let (mut pending, mut seen): (Vec<&str>, _) = (symbols.collect(), HashSet::new());
    while let Some(text) = pending.pop() {
        let names = text.split([' ', ',', '(', ')', ']', '}']).filter(|word| word.starts_with('@'));
        for name in names.filter(|&name| seen.insert(name)) {
            if old.get(name) != new.get(name) {
                return Some(format!("the variable {name} changed, and its contents are not run"));
            }
            pending.extend(old.get(name));
        }
    }
    None
}
