//! The names and numbers that a function's values are printed with.

use std::borrow::Cow;

use hashbrown::HashMap;

use super::text::Text;
use crate::{Block, Function, Inst, Param, Type, Value};

const NO_NUMBER: u32 = u32::MAX;

/// What each parameter, block and instruction of a function is called in its text. Values without a
/// name are numbered in order, and a name that is taken gets a suffix.
pub struct LocalNames<'a> {
    function: &'a Function,
    /// For the instructions, then the blocks, then the parameters.
    numbers: Vec<u32>,
    /// Where each kind of value starts in `numbers`.
    starts: [usize; 4],
    renamed: HashMap<Value, Vec<u8>>,
}

impl<'a> LocalNames<'a> {
    /// Works out the names for `function`.
    pub fn new(function: &'a Function) -> Self {
        let count = function.inst_bound() + function.block_bound() + function.params().len();
        let mut starts = [count; 4];
        starts[Value::from(Inst(0)).tag()] = 0;
        starts[Value::from(Block(0)).tag()] = function.inst_bound();
        starts[Value::from(Param(0)).tag()] = function.inst_bound() + function.block_bound();
        let numbers = vec![NO_NUMBER; count];
        let mut names = Self { function, numbers, starts, renamed: HashMap::new() };
        let mut next = 0;
        for_each_value(function, |value| {
            if function.name(value).is_empty() {
                let index = names.index(value);
                names.numbers[index] = next;
                next += 1;
            }
        });
        if function.names_may_clash() {
            names.rename_clashes();
        }
        names
    }

    fn rename_clashes(&mut self) {
        let function = self.function;
        // Each name that is in use, with the last suffix that was tried on it.
        let mut taken: HashMap<Cow<'_, [u8]>, u32> = HashMap::new();
        let mut clashes = Vec::new();
        for_each_value(function, |value| {
            let name = function.name(value);
            if !name.is_empty() && taken.insert(name.into(), 0).is_some() {
                clashes.push(value);
            }
        });
        for value in clashes {
            let name = function.name(value);
            let with_suffix =
                |suffix: u32| [name, b".", itoa::Buffer::new().format(suffix).as_bytes()].concat();
            let mut suffix = taken[name] + 1;
            while taken.contains_key(&with_suffix(suffix)[..]) {
                suffix += 1;
            }
            taken.extend([(name.into(), suffix), (with_suffix(suffix).into(), 0)]);
            self.renamed.insert(value, with_suffix(suffix));
        }
    }

    #[inline]
    fn index(&self, value: Value) -> usize {
        self.starts[value.tag()] + value.index()
    }

    #[inline]
    fn spelling(&self, value: Value) -> Result<u32, &[u8]> {
        match self.numbers.get(self.index(value)) {
            Some(&number) if number != NO_NUMBER => Ok(number),
            _ => Err(self.renamed.get(&value).map_or(self.function.name(value), |name| name)),
        }
    }

    /// The name of `value` without `%` or quotes, or its number. Empty for a constant, and for an
    /// instruction that has no result.
    ///
    /// Different values get different strings: a name that is all digits, that starts with a quote
    /// or that is not UTF-8 is spelled as in the text, with its quotes and escapes.
    pub fn get(&self, value: impl Into<Value>) -> String {
        self.spelling(value.into()).map_or_else(distinct_name, |number| number.to_string())
    }

    /// The name that `value` is printed with, which no other value has. Empty if it has a number.
    #[inline]
    pub fn name(&self, value: impl Into<Value>) -> &[u8] {
        self.spelling(value.into()).err().unwrap_or_default()
    }

    pub(super) fn operand(&self, value: Value) -> String {
        let mut out = Text::default();
        self.write(out.char(b'%'), value);
        out.into_string()
    }

    /// Writes `value` without its `%`.
    #[inline(always)]
    pub(super) fn write<'t>(&self, out: &'t mut Text, value: Value) -> &'t mut Text {
        match self.numbers.get(self.index(value)) {
            Some(&number) if number != NO_NUMBER => out.number(number),
            _ => self.write_name(out, value),
        }
    }

    #[inline(never)]
    fn write_name<'t>(&self, out: &'t mut Text, value: Value) -> &'t mut Text {
        match self.spelling(value) {
            Ok(number) => out.number(number),
            Err([]) => out.str("<erased>"),
            Err(name) => out.name(name),
        }
    }
}

#[inline]
fn for_each_value(function: &Function, mut visit: impl FnMut(Value)) {
    function.params().for_each(|param| visit(param.into()));
    for block in function.blocks() {
        visit(block.into());
        function
            .insts(block)
            .filter(|&inst| function.inst(inst).ty != Type::VOID)
            .for_each(|inst| visit(inst.into()));
    }
}

/// `name` as a string that no other name and no number has.
pub(super) fn distinct_name(name: &[u8]) -> String {
    let is_number = !name.is_empty() && name.iter().all(u8::is_ascii_digit);
    match std::str::from_utf8(name) {
        Ok(text) if !is_number && !text.starts_with('"') => text.to_owned(),
        _ => {
            let mut out = Text::default();
            out.name(name);
            out.into_string()
        }
    }
}
