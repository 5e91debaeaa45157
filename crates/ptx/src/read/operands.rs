//! The operands of an instruction.

use passwright_core::Diagnostic;

use super::body::Body;
use super::scan::{Result, owned, quoted};
use crate::isa::{Mnemonic, Opcode, Space, Special};
use crate::operand::{Base, Group, Label, List, Literal, Operand, Reg, Symbol};

impl Body<'_, '_> {
    /// The operands, and the semicolon after them.
    pub fn operands(&mut self, mnemonic: &Mnemonic) -> Result<List> {
        match mnemonic.opcode {
            Opcode::Bra => self.list(b';', Self::label_operand),
            Opcode::Call => self.list(b';', |body| match body.scan.peek() {
                b'(' => body.group(Group::Tuple, b')'),
                _ => body.leaf(),
            }),
            Opcode::Ld | Opcode::Ldu | Opcode::St | Opcode::Atom | Opcode::Red => {
                // `array[3]` is an address here, and no other symbol can stand outside brackets.
                self.list(b';', |body| {
                    Ok(match body.operand()? {
                        Operand::Symbol(symbol, offset) => {
                            Operand::Address(Base::Symbol(symbol), offset)
                        }
                        other => other,
                    })
                })
            }
            _ => self.list(b';', Self::operand),
        }
    }

    /// Items with commas between them, and `close` after them.
    pub fn list(
        &mut self,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Result<Operand>,
    ) -> Result<List> {
        let start = self.stack.len();
        while !self.scan.eat(close) {
            if self.stack.len() > start && !self.scan.eat(b',') {
                return Err(self.scan.expected(&format!("`,` or {}", quoted(&[close]))));
            }
            let operand = item(self)?;
            self.stack.push(operand);
        }
        let list = self.function.list(&self.stack[start..]);
        self.stack.truncate(start);
        Ok(list)
    }

    fn group(&mut self, group: Group, close: u8) -> Result<Operand> {
        self.scan.advance(1);
        Ok(Operand::Group(group, self.list(close, Self::leaf)?))
    }

    fn vector_or_leaf(&mut self) -> Result<Operand> {
        if self.scan.peek() == b'{' { self.group(Group::Vector, b'}') } else { self.leaf() }
    }

    fn operand(&mut self) -> Result<Operand> {
        if self.scan.eat(b'[') {
            return self.address();
        }
        let first = self.vector_or_leaf()?;
        if !self.scan.eat(b'|') {
            return Ok(first);
        }
        let pair = [first, self.leaf()?];
        Ok(Operand::Group(Group::Pair, self.function.list(&pair)))
    }

    fn address(&mut self) -> Result<Operand> {
        let start = self.scan.clone();
        let first = self.term()?;
        if self.scan.eat(b',') {
            let rest = self.list(b']', Self::vector_or_leaf)?;
            let all = [&[first], &self.function[rest]].concat();
            self.function.pool.truncate(rest.start as usize);
            return Ok(Operand::Group(Group::Coordinates, self.function.list(&all)));
        }
        let address = match first {
            Operand::Reg(reg) => Operand::Address(Base::Reg(reg), self.scan.offset()?),
            Operand::Symbol(symbol, offset) => Operand::Address(Base::Symbol(symbol), offset),
            Operand::Literal(Literal::Int(offset)) => Operand::Address(Base::Zero, offset),
            Operand::Label(_) => return Err(undeclared(&start)),
            _ => return Err(start.expected("an address")),
        };
        let mut after_base = start.clone();
        after_base.advance(start.peek_name().len());
        if matches!((address, after_base.peek()), (Operand::Address(_, 0), b'+' | b'-')) {
            self.written_zeros.push(self.stack.len());
        }
        self.scan.expect(b']')?;
        if self.scan.eat_dotted("unified") {
            return Ok(self.unknown("", address, ".unified"));
        }
        Ok(address)
    }

    /// An operand that holds no list.
    fn leaf(&mut self) -> Result<Operand> {
        let leaf = self.term()?;
        if matches!(leaf, Operand::Reg(_)) && self.scan.peek() == b'+' {
            let offset = self.scan.offset()?;
            return Ok(self.unknown("", leaf, &format!("+{offset}")));
        }
        Ok(leaf)
    }

    fn term(&mut self) -> Result<Operand> {
        let prefix = self.scan.peek();
        if matches!(prefix, b'!' | b'-') {
            let mut ahead = self.scan.clone();
            ahead.advance(1);
            if !matches!(ahead.peek_name(), b"" | b"WARP_SZ") {
                self.scan = ahead;
                let reg = self.named_register()?;
                if prefix == b'!' {
                    return Ok(Operand::Not(reg));
                }
                let selector = self.scan.dotted(Some).map(|word| format!(".{}", owned(word)));
                return Ok(self.unknown("-", Operand::Reg(reg), &selector.unwrap_or_default()));
            }
        }
        match self.scan.peek_name() {
            b"" if !matches!(prefix, b'0'..=b'9' | b'.' | b'(' | b'+' | b'-' | b'!' | b'~') => {
                Err(self.scan.expected("an operand"))
            }
            b"" | b"WARP_SZ" => self.scan.literal().map(Operand::Literal),
            b"_" => {
                self.scan.advance(1);
                Ok(Operand::Sink)
            }
            name => self.named(name),
        }
    }

    fn named(&mut self, name: &[u8]) -> Result<Operand> {
        // Most registers are read soon after they are written.
        let packed = || name.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
        let key = if name.len() <= 8 { packed() } else { 0 };
        let slot = (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as usize;
        let (known, version, reg) = self.recent[slot];
        if key != 0 && (known, version) == (key, self.scopes.version) {
            self.scan.advance(name.len());
            return Ok(self.selected(reg));
        }
        let symbol = match self.scopes.find(name) {
            Some((local, number)) if self.function.locals[local].space == Space::Reg => {
                self.scan.advance(name.len());
                let reg = self.register(local, number);
                self.recent[slot] = (key, self.scopes.version, reg);
                return Ok(self.selected(reg));
            }
            Some((local, _)) => Some(Symbol::Local(local)),
            None => self.symbols.get(name).copied(),
        };
        if let Some(symbol) = symbol {
            self.scan.advance(name.len());
            return self.indexed(symbol);
        }
        let end = self.scan.dotted_end(name.len()).unwrap_or(name.len());
        if let Some(special) = Special::from_keyword(&self.scan.rest()[..end]) {
            self.scan.advance(end);
            return Ok(Operand::Special(special));
        }
        if Special::is_other(name) {
            return Ok(Operand::Text(self.function.texts.push(owned(self.scan.advance(end)))));
        }
        self.label_operand()
    }

    /// `reg` with what selects a part of it.
    fn selected(&mut self, reg: Reg) -> Operand {
        let Some(word) = self.scan.dotted(Some) else { return Operand::Reg(reg) };
        let lane = [b"xr", b"yg", b"zb", b"wa"]
            .iter()
            .position(|names| names.chunks(1).any(|name| name == word));
        match lane.map(|lane| lane as u8) {
            Some(lane) if self.function.declaration(reg).lanes > lane.max(1) => {
                Operand::Element(reg, lane)
            }
            _ => self.unknown("", Operand::Reg(reg), &format!(".{}", owned(word))),
        }
    }

    /// `symbol` with its offset in bytes, or its index in elements.
    fn indexed(&mut self, symbol: Symbol) -> Result<Operand> {
        if !self.scan.eat(b'[') {
            return Ok(Operand::Symbol(symbol, self.scan.offset()?));
        }
        let operand = if matches!(self.scan.peek_name(), b"" | b"WARP_SZ") {
            let size =
                self.function.variable(symbol, self.cx).map_or(1, |array| array.element_bytes());
            Operand::Symbol(symbol, self.scan.integer()?.wrapping_mul(size as i64))
        } else {
            self.has_unknown_operand = true;
            let index = Operand::Reg(self.named_register()?);
            let close = format!("+{}]", self.scan.offset()?);
            let [open, close] =
                ["[", &close].map(|text| Operand::Text(self.function.texts.push(text.into())));
            Operand::Group(
                Group::Unknown,
                self.function.list(&[Operand::Symbol(symbol, 0), open, index, close]),
            )
        };
        self.scan.expect(b']').map(|()| operand)
    }

    fn unknown(&mut self, before: &str, inner: Operand, after: &str) -> Operand {
        self.has_unknown_operand = true;
        let [before, after] =
            [before, after].map(|text| Operand::Text(self.function.texts.push(text.into())));
        Operand::Group(Group::Unknown, self.function.list(&[before, inner, after]))
    }

    pub fn named_register(&mut self) -> Result<Reg> {
        let start = self.scan.clone();
        match self.scopes.find(self.scan.name("a register")?) {
            Some((local, number)) if self.function.locals[local].space == Space::Reg => {
                Ok(self.register(local, number))
            }
            Some(_) => Err(start.expected("a register")),
            None => Err(undeclared(&start)),
        }
    }

    pub fn label_operand(&mut self) -> Result<Operand> {
        let position = self.scan.position();
        self.references.push((self.scan.name("a label")?, self.scopes.current(), position));
        Ok(Operand::Label(Label::from_u32(self.references.len() as u32 - 1)))
    }
}

fn undeclared(at: &super::scan::Scanner<'_>) -> Diagnostic {
    Diagnostic::new(at.position(), format!("{} is not declared", quoted(at.peek_name())))
}
