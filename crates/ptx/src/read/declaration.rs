//! Declarations of variables, and the signatures of functions.

use passwright_core::Diagnostic;
use smallvec::SmallVec;

use super::scan::{Result, Scanner, owned, quoted};
use crate::Function;
use crate::function::{Directive, Tuning};
use crate::isa::{Kind, Space, Type};
use crate::operand::{Literal, Local, Symbol};
use crate::variable::{Initial, Linkage, Variable};

impl<'a> Scanner<'a> {
    /// All of a declaration that comes before its names.
    pub fn specifiers(&mut self, linkage: Option<Linkage>) -> Result<Variable> {
        let space =
            self.dotted(Space::from_keyword).ok_or_else(|| self.expected("a state space"))?;
        let (mut variable, mut ty) = (Variable::new("", space, Type::B8), None);
        loop {
            if self.eat_dotted("align") {
                variable.align = Some(self.count()?);
            } else if let Some(attribute) = self.attribute()? {
                variable.attribute = Some(attribute);
            } else if self.eat_dotted("ptr") {
                let space = self.dotted(Space::from_keyword).map(|space| format!(" .{space}"));
                let align = if self.eat_dotted("align") {
                    format!(" .align {}", self.count::<u64>()?)
                } else {
                    String::new()
                };
                variable.pointer = Some(format!(".ptr{}{align}", space.unwrap_or_default()).into());
            } else if let [b'v', lanes @ (b'2' | b'4' | b'8')] = self.peek_dotted() {
                self.advance(3);
                variable.lanes = lanes - b'0';
            } else if ty.is_none() {
                ty = Some(self.dotted(Type::from_keyword).ok_or_else(|| self.expected("a type"))?);
            } else {
                return Ok(Variable { linkage, ty: ty.unwrap_or(variable.ty), ..variable });
            }
        }
    }

    fn attribute(&mut self) -> Result<Option<Box<str>>> {
        if !self.eat_dotted("attribute") {
            return Ok(None);
        }
        Ok(Some(format!(".attribute({})", self.bracketed_text(b'(', b')')?).into()))
    }

    /// One name of a declaration, with its count or its dimensions.
    pub fn declarator(&mut self, specifiers: &Variable) -> Result<Variable> {
        let (position, name) = (self.position(), owned(self.name("a name")?));
        let mut variable = Variable { name, position, ..specifiers.clone() };
        if self.eat(b'<') {
            variable.count = Some(self.count()?);
            self.expect(b'>')?;
        }
        while self.eat(b'[') {
            let start = self.clone();
            let length = if self.peek() == b']' { None } else { Some(self.integer()?) };
            let length =
                length.map(u64::try_from).transpose().map_err(|_| start.expected("a length"))?;
            variable.dimensions.push(length);
            self.expect(b']')?;
        }
        Ok(variable)
    }

    /// The name of `variable`, which was read from this text.
    pub fn spelling(&self, variable: &Variable) -> &'a [u8] {
        &self.text[variable.position.offset().unwrap_or_default()..][..variable.name.len()]
    }

    /// What follows `=`, if that stands here.
    pub fn initializer(
        &mut self,
        ty: Type,
        find: impl Fn(&[u8]) -> Option<Symbol>,
    ) -> Result<Vec<Initial>> {
        if !self.eat(b'=') {
            return Ok(Vec::new());
        }
        if ty.kind() == Kind::Handle {
            return Ok(vec![Initial::Text(
                format!("{{{}}}", self.bracketed_text(b'{', b'}')?).into(),
            )]);
        }
        let (mut pieces, mut depth) = (Vec::new(), 0_usize);
        loop {
            while self.eat(b'{') {
                pieces.push(Initial::Open);
                depth += 1;
            }
            if self.peek() != b'}' || pieces.last() != Some(&Initial::Open) {
                pieces.push(self.initial(&find)?);
            }
            while depth > 0 && self.eat(b'}') {
                pieces.push(Initial::Close);
                depth -= 1;
            }
            if depth == 0 {
                return Ok(pieces);
            }
            self.expect(b',')?;
        }
    }

    fn initial(&mut self, find: &impl Fn(&[u8]) -> Option<Symbol>) -> Result<Initial> {
        let is_number = |scanner: &Self| matches!(scanner.peek_name(), b"" | b"WARP_SZ");
        let mut mask = None;
        if is_number(self) {
            match self.literal()? {
                Literal::Int(bits) if bits != 0 && self.eat(b'(') => mask = Some(bits as u64),
                literal => return Ok(Initial::Literal(literal)),
            }
        }
        let piece = if let Some(mask) = mask.filter(|_| is_number(self)) {
            Initial::Literal(Literal::Int(
                ((self.integer()? as u64 & mask) >> mask.trailing_zeros()) as i64,
            ))
        } else {
            let (mut position, mut name) = (self.position(), self.name("a value")?);
            let is_generic = name == b"generic" && self.eat(b'(');
            if is_generic {
                (position, name) = (self.position(), self.name("a variable")?);
                self.expect(b')')?;
            }
            let symbol = find(name).ok_or_else(|| {
                Diagnostic::new(position, format!("{} is not declared", quoted(name)))
            })?;
            Initial::Address { symbol, offset: self.offset()?, is_generic, mask }
        };
        if mask.is_some() {
            self.expect(b')')?;
        }
        Ok(piece)
    }

    /// What follows `.entry` or `.func`, up to the body.
    pub fn signature(&mut self, linkage: Option<Linkage>, is_kernel: bool) -> Result<Function> {
        let mut function =
            Function { linkage, is_kernel, attribute: self.attribute()?, ..Function::default() };
        if !is_kernel {
            function.results = self.parameters(&mut function)?;
        }
        function.position = self.position();
        function.name = owned(self.name("the name of a function")?);
        function.params = self.parameters(&mut function)?;
        while let Some(directive) = self.directive()? {
            function.directives.push(directive);
        }
        Ok(function)
    }

    fn parameters(&mut self, function: &mut Function) -> Result<Vec<Local>> {
        let mut locals = Vec::new();
        if self.eat(b'(') && !self.eat(b')') {
            while locals.is_empty() || self.eat(b',') {
                let specifiers = self.specifiers(None)?;
                locals.push(function.locals.push(self.declarator(&specifiers)?));
            }
            self.expect(b')')?;
        }
        Ok(locals)
    }

    fn directive(&mut self) -> Result<Option<Directive>> {
        if self.eat_dotted("pragma") {
            return Ok(Some(Directive::Text(format!(".pragma {};", self.pragma()?).into())));
        }
        // A declaration needs no semicolon, so the next item may start here.
        let Some(word) = self.dotted(|word| (!super::starts_item(word)).then_some(word)) else {
            return Ok(None);
        };
        let mut numbers = SmallVec::<[u32; 3]>::new();
        while if numbers.is_empty() { self.peek().is_ascii_digit() } else { self.eat(b',') } {
            numbers.push(self.count()?);
        }
        Ok(Some(match Tuning::from_keyword(word) {
            Some(tuning) => Directive::Tuning(tuning, numbers),
            None => {
                let numbers: Vec<_> = numbers.iter().map(|number| format!(" {number}")).collect();
                Directive::Text(format!(".{}{}", owned(word), numbers.join(",")).into())
            }
        }))
    }

    /// The strings after `.pragma`. The semicolon is taken too.
    pub fn pragma(&mut self) -> Result<Box<str>> {
        let mut strings = vec![owned(self.string()?)];
        while self.eat(b',') {
            strings.push(owned(self.string()?));
        }
        self.expect(b';')?;
        Ok(strings.join(", ").into())
    }
}
