//! Modules, functions and blocks.

use std::ops::Index;

use passwright_core::{Changed, Pass, Remark, gather, run_with_remarks};
use passwright_flow::Graph;
use passwright_machine::{BlockId, FixedUnits as Units, live_out};

use crate::inst::Inst;
use crate::register::{CALLEE_SAVED, Register, reserved};

/// A MIR file. It displays as its text.
#[derive(Clone, Debug)]
pub struct Module {
    pub(crate) functions: Vec<Function>,
    /// The YAML, with the LLVM IR in it, before each function's body and after the last.
    pub(crate) surroundings: Vec<String>,
}

impl Module {
    /// The functions that have a body, in the order of the text.
    pub fn functions(&self) -> &[Function] {
        &self.functions
    }

    /// The same, for passes.
    pub fn functions_mut(&mut self) -> &mut [Function] {
        &mut self.functions
    }

    /// Runs `pass` on every function. The remarks come in the order of the functions.
    pub fn run(&mut self, pass: &(impl Pass<Function, ()> + ?Sized)) -> (Changed, Vec<Remark>) {
        gather(self.functions.iter_mut().map(|it| run_with_remarks(pass, it, &())).collect())
    }
}

/// A machine function. It displays as its blocks, and is the [`Graph`] of them.
#[derive(Clone, Debug, Default)]
pub struct Function {
    pub(crate) name: String,
    pub(crate) is_optnone: bool,
    /// Whether each block's `liveins` are complete.
    pub(crate) tracks_liveness: bool,
    /// Whether the YAML names instructions by their offset in a block.
    pub(crate) has_call_sites: bool,
    /// Each key of its YAML but `body`, with its value.
    #[cfg(feature = "semantics")]
    pub(crate) header: Vec<(String, String)>,
    pub(crate) blocks: Vec<Block>,
    pub(crate) strings: Strings,
}

impl Function {
    /// The function's symbol.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the LLVM IR in the file marks it `optnone`.
    pub fn is_optnone(&self) -> bool {
        self.is_optnone
    }

    /// The number of instructions.
    pub fn instruction_count(&self) -> usize {
        self.blocks.iter().map(|block| block.insts.len()).sum()
    }

    /// The `N` of a block's `bb.N`.
    pub fn block_number(&self, block: BlockId) -> u32 {
        self.blocks[block.index()].label.number
    }

    /// The instructions of a block.
    pub fn insts(&self, block: BlockId) -> &[Inst] {
        &self.blocks[block.index()].insts
    }

    /// An instruction of this function as it is printed, without the members of its bundle.
    pub fn inst_text(&self, inst: &Inst) -> String {
        inst.display(&self.strings).to_string()
    }

    /// The blocks, in the order of the text.
    pub fn block_ids(&self) -> impl Iterator<Item = BlockId> + use<> {
        (0..self.blocks.len() as u32).map(BlockId)
    }

    /// The units whose values may matter after `block`.
    pub(crate) fn live_after(&self, block: BlockId) -> Units {
        if !self.tracks_liveness {
            return Units::ALL;
        }
        // A return doesn't list the callee-saved registers that the function never saved.
        let returns = self.blocks[block.index()].successors.is_empty();
        live_out(&self.blocks, block)
            | reserved()
            | if returns { CALLEE_SAVED } else { Units::NONE }
    }
}

impl Graph for Function {
    type Node = BlockId;

    fn node_bound(&self) -> usize {
        self.blocks.len()
    }

    fn entry(&self) -> BlockId {
        BlockId(0)
    }

    fn successors(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        self.blocks[block.index()].successors.iter().copied()
    }
}

impl Index<Text> for Function {
    type Output = str;

    fn index(&self, text: Text) -> &str {
        &self.strings[text]
    }
}

pub(crate) type Block = passwright_machine::Block<Inst, Label>;

/// What stands before a block's instructions.
#[derive(Clone, Debug, Default)]
pub(crate) struct Label {
    /// `N` of `bb.N`.
    pub number: u32,
    /// The name and the attributes, between the number and the colon.
    pub rest: Text,
    /// Each successor's number, with its name and probability. Without the list, `llc` infers it.
    pub successors: Option<Vec<(u32, Text)>>,
    /// Each live register, with its lane mask.
    pub live_ins: Vec<(Register, Text)>,
}

/// A piece of text that a function keeps: index that function with it. The default is empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct Text {
    start: u32,
    end: u32,
}

impl Text {
    pub(crate) fn is_empty(self) -> bool {
        self.start == self.end
    }
}

/// The names in one function, stored end to end.
#[derive(Clone, Debug, Default)]
pub(crate) struct Strings(String);

impl Strings {
    pub fn add(&mut self, text: &str) -> Text {
        let start = self.0.len() as u32;
        self.0.push_str(text);
        Text { start, end: self.0.len() as u32 }
    }
}

impl Index<Text> for Strings {
    type Output = str;

    fn index(&self, text: Text) -> &str {
        &self.0[text.start as usize..text.end as usize]
    }
}
