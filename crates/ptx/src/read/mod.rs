//! Reads PTX text: first every item but the bodies, and then the bodies in parallel.

mod body;
mod declaration;
mod names;
mod number;
mod operands;
mod scan;

use hashbrown::HashMap;
use passwright_core::{Diagnostic, Position};
use rayon::prelude::*;

use crate::isa::Space;
use crate::module::{CalleeData, Item};
use crate::operand::Symbol;
use crate::variable::{Linkage, Variable};
use crate::{Context, Module};
use scan::{Result, Scanner, owned, quoted};

/// How deep scopes and constant expressions may nest.
const MAX_DEPTH: usize = 256;
/// Positions and the slots of operands have 32 bits.
const MAX_BYTES: usize = 1 << 30;

/// The names at the top level.
type Symbols<'a> = HashMap<&'a [u8], Symbol>;

/// Reads and verifies a module. A byte order mark, carriage returns, any bytes in comments and
/// NULs at the end make no difference.
pub fn read(text: &[u8]) -> Result<Module> {
    if text.len() > MAX_BYTES {
        return Err(Diagnostic::new(Position::at(0), "the file is over the limit of 1 GiB"));
    }
    let text = &text[..text.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)];
    let mut reader = Reader {
        scan: first_token(text),
        module: Module { context: Context::default(), functions: Vec::new(), items: Vec::new() },
        symbols: Symbols::new(),
        bodies: Vec::new(),
    };
    reader.header()?;
    let mut outline = Ok(());
    while outline.is_ok() && !reader.scan.rest().is_empty() {
        outline = reader.item();
    }
    let Reader { mut module, symbols, bodies, .. } = reader;
    let (functions, cx) = module.functions_mut();
    // The longest start first, so that all threads end together.
    let mut jobs: Vec<_> = functions.iter_mut().zip(bodies).enumerate().collect();
    jobs.sort_by_key(|(_, (_, (_, length)))| std::cmp::Reverse(*length));
    let fault_of = |(place, (function, scan))| {
        Some((place, body::read_body(scan, function, cx, &symbols).err()?))
    };
    let first = jobs.into_iter().par_bridge().filter_map(fault_of).min_by_key(|fault| fault.0);
    // A stray brace in a body also spoils what follows it, so the body's fault comes first.
    first.map_or(outline, |(_, fault)| Err(fault)).map(|()| module)
}

/// Whether `text` starts as PTX does, with `.version`.
pub(crate) fn is_ptx(text: &[u8]) -> bool {
    first_token(text).peek_dotted() == b"version"
}

fn first_token(text: &[u8]) -> Scanner<'_> {
    Scanner::new(text, if text.starts_with(b"\xEF\xBB\xBF") { 3 } else { 0 })
}

fn starts_item(word: &[u8]) -> bool {
    let is_other = matches!(word, b"entry" | b"func" | b"file" | b"section" | b"alias");
    is_other || Linkage::from_keyword(word).is_some() || Space::from_keyword(word).is_some()
}

fn require_registers_in_range(variable: &Variable) -> Result<()> {
    if variable.count.is_some() && variable.space != Space::Reg {
        let error = Diagnostic::new(variable.position, "only registers can be declared as a range");
        return Err(error.with_help("declare each variable by its name"));
    }
    Ok(())
}

struct Reader<'a> {
    scan: Scanner<'a>,
    module: Module,
    symbols: Symbols<'a>,
    /// Where the body of each function starts, and its length.
    bodies: Vec<(Scanner<'a>, usize)>,
}

impl Reader<'_> {
    fn header(&mut self) -> Result<()> {
        let (scan, cx) = (&mut self.scan, &mut self.module.context);
        if !scan.eat_dotted("version") {
            return Err(scan.expected("`.version`"));
        }
        let length = scan.run(0, |byte| byte.is_ascii_digit() || byte == b'.');
        let version = owned(&scan.rest()[..length]);
        let version = version.split_once('.').and_then(|(a, b)| a.parse().ok().zip(b.parse().ok()));
        cx.version = version.ok_or_else(|| scan.expected("a version such as `8.0`"))?;
        scan.advance(length);
        if !scan.eat_dotted("target") {
            return Err(scan.expected("`.target`"));
        }
        while cx.target.is_empty() || scan.eat(b',') {
            cx.target.push(owned(scan.name("a target such as `sm_80`")?));
        }
        if scan.eat_dotted("address_size") {
            let start = scan.clone();
            let bits = Some(scan.count()?).filter(|bits| matches!(bits, 32 | 64));
            cx.address_size = Some(bits.ok_or_else(|| start.expected("32 or 64"))?);
        }
        Ok(())
    }

    fn item(&mut self) -> Result<()> {
        let scan = &mut self.scan;
        let text = if scan.eat_dotted("file") {
            let (number, path) = (scan.count()?, owned(scan.string()?));
            let mut text = format!(".file {number} {path}");
            while scan.eat(b',') {
                text += &format!(", {}", scan.count::<u64>()?);
            }
            self.module.context.files.push((number, path.trim_matches('"').into()));
            text
        } else if scan.eat_dotted("section") {
            let name = scan.text_until("`{`", |byte| byte == b'{')?;
            format!(".section {name}\n{{\n{}\n}}", scan.bracketed_text(b'{', b'}')?)
        } else if scan.eat_dotted("pragma") {
            format!(".pragma {};", scan.pragma()?)
        } else if scan.peek_dotted() == b"alias" {
            format!("{};", scan.statement_text()?)
        } else if starts_item(scan.peek_dotted()) {
            let linkage = scan.dotted(Linkage::from_keyword);
            return match scan
                .dotted(|word| matches!(word, b"entry" | b"func").then_some(word == b"entry"))
            {
                Some(is_kernel) => self.function(linkage, is_kernel),
                None => self.variables(linkage),
            };
        } else {
            return Err(scan.expected("a function, a variable or a directive"));
        };
        self.module.items.push(Item::Text(text.into()));
        Ok(())
    }

    fn function(&mut self, linkage: Option<Linkage>, is_kernel: bool) -> Result<()> {
        let function = self.scan.signature(linkage, is_kernel)?;
        function.locals.values().try_for_each(require_registers_in_range)?;
        let name = &self.scan.text[function.position.offset().unwrap_or_default()..]
            [..function.name.len()];
        let callees = &mut self.module.context.callees;
        let new = || {
            Symbol::Callee(callees.push(CalleeData {
                name: function.name.clone(),
                is_kernel: function.is_kernel,
                definition: None,
            }))
        };
        let has_body = self.scan.peek() == b'{';
        let callee = match *self.symbols.entry(name).or_insert_with(new) {
            Symbol::Callee(callee) if !has_body || callees[callee].definition.is_none() => callee,
            _ => return Err(defined_twice(name, function.position)),
        };
        if has_body {
            let index = self.module.functions.len();
            callees[callee].definition = Some(index);
            self.module.functions.push(function);
            self.module.items.push(Item::Definition(index));
            let start = self.scan.clone();
            self.scan.skip_braces();
            let length = self.scan.at - start.at;
            self.bodies.push((start, length));
        } else if self.scan.eat(b';') || starts_item(self.scan.peek_dotted()) {
            self.module.items.push(Item::Declaration(Box::new(function)));
        } else {
            return Err(self.scan.expected("`{` or `;`"));
        }
        Ok(())
    }

    fn variables(&mut self, linkage: Option<Linkage>) -> Result<()> {
        let start = self.scan.position();
        let specifiers = self.scan.specifiers(linkage)?;
        if specifiers.space == Space::Reg {
            return Err(Diagnostic::new(start, "a register must be declared in a function"));
        }
        let globals = &mut self.module.context.globals;
        loop {
            let variable = self.scan.declarator(&specifiers)?;
            require_registers_in_range(&variable)?;
            let name = self.scan.spelling(&variable);
            let is_extern = |variable: &Variable| variable.linkage == Some(Linkage::Extern);
            match self.symbols.get(name) {
                Some(Symbol::Global(_)) if is_extern(&variable) => {}
                Some(&Symbol::Global(earlier)) if !is_extern(&globals[earlier]) => {
                    return Err(defined_twice(name, variable.position));
                }
                Some(Symbol::Callee(_)) => return Err(defined_twice(name, variable.position)),
                _ => _ = self.symbols.insert(name, Symbol::Global(globals.next_key())),
            }
            // Bodies are read even after a fault here, so each symbol must have its variable by now.
            let (ty, global) = (variable.ty, globals.push(variable));
            globals[global].initializer =
                self.scan.initializer(ty, |name| self.symbols.get(name).copied())?;
            self.module.items.push(Item::Global(global));
            if !self.scan.eat(b',') {
                return self.scan.expect(b';');
            }
        }
    }
}

fn defined_twice(name: &[u8], position: Position) -> Diagnostic {
    Diagnostic::new(position, format!("{} is defined twice", quoted(name)))
}
