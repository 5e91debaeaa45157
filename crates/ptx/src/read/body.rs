//! The statements of a function.

use std::borrow::Cow;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use passwright_core::{Diagnostic, Position};

use super::names::{Scope, Scopes, stem};
use super::scan::{Result, Scanner, owned, quoted};
use super::{MAX_DEPTH, Symbols};
use crate::function::{Inst, Loc, Register, Stmt};
use crate::isa::{Class, Mnemonic, Space};
use crate::operand::Guard;
use crate::operand::{Label, Local, Operand, Reg, Symbol};
use crate::variable::{Linkage, Variable};
use crate::{Context, Function};

pub(super) struct Body<'a, 'f> {
    pub scan: Scanner<'a>,
    pub function: &'f mut Function,
    pub cx: &'f Context,
    pub symbols: &'f Symbols<'a>,
    pub scopes: Scopes<'a>,
    registers: HashMap<Register, Reg>,
    /// What some short names meant lately, with the [`Scopes::version`] at the time.
    pub recent: Vec<(u64, u32, Reg)>,
    mnemonics: HashMap<Cow<'a, [u8]>, Arc<Mnemonic>>,
    /// Names that must turn out to be labels. Until the end, a label operand is an index into this.
    pub references: Vec<(&'a [u8], Scope, Position)>,
    /// The operands of the lists that are being read.
    pub stack: Vec<Operand>,
    pub has_unknown_operand: bool,
    /// Which operands of the instruction are addresses with `+0`.
    pub written_zeros: Vec<usize>,
    has_branched: bool,
}

/// The bytes in a typical line of a body.
const LINE_BYTES: usize = 32;

/// Reads the body of `function`, at whose `{` the scanner stands, and which has `length` bytes.
pub(super) fn read_body<'a>(
    (scan, length): (Scanner<'a>, usize),
    function: &mut Function,
    cx: &Context,
    symbols: &Symbols<'a>,
) -> Result<()> {
    let mut body = Body {
        scan,
        function,
        cx,
        symbols,
        scopes: Scopes::new(),
        registers: HashMap::new(),
        recent: vec![(0, 0, Reg::from_u32(0)); 256],
        mnemonics: HashMap::new(),
        references: Vec::new(),
        stack: Vec::new(),
        has_unknown_operand: false,
        written_zeros: Vec::new(),
        has_branched: false,
    };
    let lines = (length / LINE_BYTES).min(1 << 20);
    body.function.body.reserve(lines);
    body.function.pool.reserve(3 * lines);
    body.registers.reserve(lines / 2);
    for local in body.function.locals.keys() {
        body.bind(local)?;
        if body.function.locals[local].space == Space::Reg {
            body.register(local, None);
        }
    }
    body.statements()?;
    body.resolve_labels()?;
    body.mark_hidden_names();
    function.verify()
}

impl<'a> Body<'a, '_> {
    fn statements(&mut self) -> Result<()> {
        loop {
            let stmt = match self.scan.peek() {
                b'{' if self.scopes.depth() > MAX_DEPTH => {
                    return Err(Diagnostic::new(
                        self.scan.position(),
                        format!("scopes nest over {MAX_DEPTH} deep"),
                    ));
                }
                b'{' => {
                    self.scan.advance(1);
                    self.scopes.open();
                    (self.scopes.depth() > 1).then_some(Stmt::Open)
                }
                b'}' if self.scopes.depth() == 1 => return Ok(()),
                b'}' => {
                    self.scan.advance(1);
                    self.scopes.close();
                    Some(Stmt::Close)
                }
                b';' => {
                    self.scan.advance(1);
                    None
                }
                b'.' => self.directive()?,
                _ => Some(self.label_or_inst()?),
            };
            self.function.body.extend(stmt);
        }
    }

    fn directive(&mut self) -> Result<Option<Stmt>> {
        if self.scan.eat_dotted("loc") {
            return self.loc().map(Some);
        }
        if self.scan.eat_dotted("pragma") {
            return Ok(Some(Stmt::Pragma(self.function.texts.push(self.scan.pragma()?))));
        }
        let linkage = self.scan.dotted(Linkage::from_keyword);
        let specifiers = self.scan.specifiers(linkage)?;
        loop {
            let variable = self.scan.declarator(&specifiers)?;
            self.declare(variable)?;
            if !self.scan.eat(b',') {
                return self.scan.expect(b';').map(|()| None);
            }
        }
    }

    fn declare(&mut self, mut variable: Variable) -> Result<()> {
        super::require_registers_in_range(&variable)?;
        let find = |name: &[u8]| match self.scopes.find(name) {
            Some((local, _)) => {
                (self.function.locals[local].space != Space::Reg).then_some(Symbol::Local(local))
            }
            None => self.symbols.get(name).copied(),
        };
        variable.initializer = self.scan.initializer(variable.ty, find)?;
        variable.is_nameable = self.scopes.depth() == 1 && !self.has_branched;
        let local = self.function.locals.push(variable);
        self.function.body.push(Stmt::Declare(local));
        self.bind(local)
    }

    fn bind(&mut self, local: Local) -> Result<()> {
        let variable = &self.function.locals[local];
        let name = self.scan.spelling(variable);
        if name == b"_" || self.scopes.declare(name, variable.count, local) {
            return Ok(());
        }
        Err(Diagnostic::new(
            variable.position,
            format!("{} is declared twice in this scope", quoted(name)),
        ))
    }

    pub fn register(&mut self, local: Local, number: Option<u32>) -> Reg {
        let register = Register { local, number };
        *self.registers.entry(register).or_insert_with(|| self.function.registers.push(register))
    }

    fn loc(&mut self) -> Result<Stmt> {
        let scan = &mut self.scan;
        let (file, line, column) = (scan.count()?, scan.count()?, scan.count()?);
        let mut inlined = String::new();
        while scan.eat(b',') {
            let start = scan.clone();
            inlined += &match scan.name("`function_name` or `inlined_at`")? {
                b"function_name" => {
                    let name = match scan.dotted(Some) {
                        Some(section) => format!(".{}", owned(section)),
                        None => owned(scan.name("a label")?).into(),
                    };
                    let offset = if scan.eat(b'+') {
                        format!("+{}", scan.count::<u64>()?)
                    } else {
                        String::new()
                    };
                    format!(", function_name {name}{offset}")
                }
                b"inlined_at" => {
                    let [file, line, column]: [u32; 3] =
                        [scan.count()?, scan.count()?, scan.count()?];
                    format!(", inlined_at {file} {line} {column}")
                }
                _ => return Err(start.expected("`function_name` or `inlined_at`")),
            };
        }
        let inlined = (!inlined.is_empty()).then(|| self.function.texts.push(inlined.into()));
        Ok(Stmt::Loc(Loc { file, line, column, inlined }))
    }

    fn label_or_inst(&mut self) -> Result<Stmt> {
        let position = self.scan.position();
        let guard = if self.scan.eat(b'@') {
            let is_negated = self.scan.eat(b'!');
            Some(Guard { is_negated, predicate: self.named_register()? })
        } else {
            None
        };
        let mut end = self.scan.peek_name().len();
        if end == 0 {
            return Err(self.scan.expected(if guard.is_some() {
                "an instruction"
            } else {
                "an instruction or `}`"
            }));
        }
        while let Some(later) = self.scan.dotted_end(end) {
            end = later;
        }
        let mut word = Cow::Borrowed(self.scan.advance(end));
        if let (Cow::Borrowed(name), None) = (&word, guard)
            && !name.contains(&b'.')
            && self.scan.eat(b':')
        {
            return self.label(name, position);
        }
        while !matches!(self.scan.rest(), [b'.', b'0'..=b'9', ..])
            && let Some(end) = self.scan.dotted_end(0)
        {
            word.to_mut().extend_from_slice(self.scan.advance(end));
        }
        let parse = |word: &Cow<'_, [u8]>| Arc::new(Mnemonic::new(&owned(word)));
        let mut mnemonic = self.mnemonics.entry(word).or_insert_with_key(parse).clone();
        self.has_branched |= mnemonic.class == Class::Control;
        let operands = self.operands(&mnemonic)?;
        let zeros = self.written_zeros.drain(..).map(|place| operands.slots().start + place);
        self.function.written_zeros.extend(zeros);
        if std::mem::take(&mut self.has_unknown_operand) && mnemonic.class != Class::Control {
            Arc::make_mut(&mut mnemonic).class = Class::Unknown;
        }
        Ok(Stmt::Inst(Inst { mnemonic, guard, operands, position }))
    }

    fn label(&mut self, name: &'a [u8], position: Position) -> Result<Stmt> {
        let label = self.function.labels.push(owned(name));
        if !self.scopes.define_label(name, label) {
            return Err(Diagnostic::new(
                position,
                format!("the label {} is defined twice", quoted(name)),
            ));
        }
        if self.scan.eat_dotted("branchtargets") {
            return Ok(Stmt::Targets(label, self.list(b';', Self::label_operand)?));
        }
        if matches!(self.scan.peek_dotted(), b"callprototype" | b"calltargets") {
            return Ok(Stmt::Prototype(
                label,
                self.function.texts.push(self.scan.statement_text()?),
            ));
        }
        Ok(Stmt::Label(label))
    }

    fn resolve_labels(&mut self) -> Result<()> {
        let find = |&(name, scope, position): &(&[u8], Scope, Position)| {
            let missing = || Diagnostic::new(position, format!("{} is not declared", quoted(name)));
            self.scopes.find_label(scope, name).ok_or_else(missing)
        };
        let labels: Vec<Label> = self.references.iter().map(find).collect::<Result<_>>()?;
        for operand in &mut self.function.pool {
            if let Operand::Label(label) = operand {
                *label = labels[label.as_u32() as usize];
            }
        }
        Ok(())
    }

    /// Finds the declarations that another may hide somewhere in the body.
    fn mark_hidden_names(&mut self) {
        let mut singles = HashMap::<&[u8], usize>::new();
        let mut ranges = HashMap::<&[u8], usize>::new();
        let mut numbered = HashSet::new();
        for variable in self.function.locals.values() {
            let name = self.scan.spelling(variable);
            match variable.count {
                Some(_) => *ranges.entry(stem(name)).or_default() += 1,
                None => *singles.entry(name).or_default() += 1,
            }
            if variable.count.is_none() && stem(name) != name {
                numbered.insert(stem(name));
            }
        }
        for variable in self.function.locals.values_mut() {
            let name = self.scan.spelling(variable);
            variable.is_nameable &= match variable.count {
                Some(_) => ranges[stem(name)] == 1 && !numbered.contains(stem(name)),
                None => {
                    singles[name] == 1 && (stem(name) == name || !ranges.contains_key(stem(name)))
                }
            };
        }
        let hides = |name: &[u8]| {
            singles.contains_key(name) || stem(name) != name && ranges.contains_key(stem(name))
        };
        let mut hidden = HashSet::new();
        for symbol in self.function.pool.iter().filter_map(|operand| operand.symbol()) {
            let name = match symbol {
                Symbol::Local(_) => continue,
                Symbol::Global(global) => &self.cx.globals[global].name,
                Symbol::Callee(callee) => &self.cx.callees[callee].name,
            };
            hidden.extend(hides(name.as_bytes()).then_some(symbol));
        }
        self.function.hidden = hidden;
    }
}
