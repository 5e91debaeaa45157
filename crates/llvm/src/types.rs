//! Types. A typed pointer becomes `ptr`.

use passwright_ir::syntax::FLOAT_KEYWORDS;
use passwright_ir::{Packing, Type, TypeData, VectorType};
use smallvec::SmallVec;

use crate::lexer::{Result, error_at, may_start_space, undefined};
use crate::limits;
use crate::parser::Parser;

pub(crate) type TypeList = SmallVec<[Type; 8]>;

const START_MASK: u32 = 0xff_ffff;

const fn common_type_slot(start: u32) -> usize {
    ((start & START_MASK).wrapping_mul(0x1132_d8fb) >> 28) as usize
}

/// The types that most operands have, by their first three bytes, with their lengths.
const COMMON_TYPES: [(u32, u8, Type); 16] = {
    #[rustfmt::skip]
    let rows = [
        (b"ptr", 3, Type::PTR), (b"i64", 3, Type::I64), (b"i32", 3, Type::I32),
        (b"i16", 3, Type::I16), (b"i8 ", 2, Type::I8), (b"i8,", 2, Type::I8),
        (b"i1 ", 2, Type::I1), (b"i1,", 2, Type::I1),
    ];
    let (mut table, mut index) = ([(u32::MAX, 0, Type::VOID); 16], 0);
    while index < rows.len() {
        let (&[a, b, c], len, ty) = rows[index];
        let start = u32::from_le_bytes([a, b, c, 0]);
        assert!(table[common_type_slot(start)].1 == 0, "each row needs a slot of its own");
        table[common_type_slot(start)] = (start, len, ty);
        index += 1;
    }
    table
};

/// What may start a space or a suffix, after a type and one space.
const MAY_CONTINUE_TYPE: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < 128 {
        table[byte as usize] = may_start_space(byte) || matches!(byte, b'*' | b'(' | b'a');
        byte += 1;
    }
    table
};

impl Parser<'_> {
    /// A type that a value can have.
    #[inline(always)]
    pub fn ty(&mut self) -> Result<Type> {
        self.common_type().map_or_else(|| self.other_type(), Ok)
    }

    /// The type at the cursor, if it is one of [`COMMON_TYPES`] and no suffix can follow.
    #[inline(always)]
    fn common_type(&mut self) -> Option<Type> {
        let window = self.lex.window(0);
        let (start, len, ty) = COMMON_TYPES[common_type_slot(window as u32)];
        let [after, next, ..] = (window >> (8 * len)).to_le_bytes();
        let ends = after == b',' || after == b' ' && !MAY_CONTINUE_TYPE[usize::from(next)];
        if window as u32 & START_MASK != start || !ends {
            return None;
        }
        self.lex.at += usize::from(len) + usize::from(after == b' ');
        Some(ty)
    }

    #[inline(never)]
    fn other_type(&mut self) -> Result<Type> {
        let start = self.lex.at;
        match self.any_type()? {
            Type::VOID => Err(error_at(start, "only a function's result can be `void`")),
            ty => Ok(ty),
        }
    }

    /// A type, which may be `void`.
    pub fn any_type(&mut self) -> Result<Type> {
        if let Some(ty) = self.common_type() {
            return Ok(ty);
        }
        let ty = self.base_type()?;
        let has_suffix = matches!(self.lex.peek(), b'*' | b'(') || self.lex.is_word("addrspace");
        if has_suffix { self.type_suffixes(ty) } else { Ok(ty) }
    }

    fn base_type(&mut self) -> Result<Type> {
        let start = self.lex.at;
        match self.lex.peek() {
            b'%' => {
                let name = self.lex.name()?;
                let found = self.names.types.get(&name).copied();
                found.ok_or_else(|| undefined(start, format_args!("the type `%{name}`")))
            }
            b'<' if !self.at_struct() => self.nested(Self::vector_type),
            b'{' | b'<' => {
                let (fields, packing) = self.nested(Self::struct_body)?;
                Ok(self.cx.struct_type(&fields, packing))
            }
            b'[' => self.nested(Self::array_type),
            b'i' if self.lex.peek_at(1).is_ascii_digit() => match self.lex.number_after(1)? {
                width @ 1..=limits::INTEGER_BITS => Ok(self.cx.int_type(width)),
                _ => Err(error_at(
                    start,
                    format!(
                        "the width of an integer is limited to 1 to {} bits",
                        limits::INTEGER_BITS
                    ),
                )),
            },
            _ if self.lex.eat_word("ptr") => {
                let space = self.address_space()?.unwrap_or_default();
                if self.lex.peek() == b'*' || self.lex.is_word("addrspace") {
                    return Err(error_at(start, "`ptr` is already a pointer; drop the `*`"));
                }
                Ok(self.cx.pointer_type(space))
            }
            _ if self.lex.eat_word("target") => {
                self.nested(|p| p.in_parentheses(Self::target_type))
            }
            _ => self.lex.expect_keyword("a type", |word| match word {
                b"void" => Some(Type::VOID),
                b"label" => Some(Type::LABEL),
                b"metadata" => Some(Type::METADATA),
                b"token" => Some(Type::TOKEN),
                b"x86_amx" => Some(Type::X86_AMX),
                _ => FLOAT_KEYWORDS
                    .iter()
                    .find(|row| row.0.as_bytes() == word)
                    .map(|row| self.cx.float_type(row.1)),
            }),
        }
    }

    fn type_suffixes(&mut self, mut ty: Type) -> Result<Type> {
        loop {
            let start = self.lex.at;
            if self.lex.peek() == b'(' {
                ty = self.nested(|p| p.function_type(ty))?;
            } else if self.lex.peek() == b'*' || self.lex.is_word("addrspace") {
                let space = self.address_space()?.unwrap_or_default();
                self.lex.expect(b'*')?;
                if matches!(
                    ty,
                    Type::VOID | Type::LABEL | Type::METADATA | Type::TOKEN | Type::X86_AMX
                ) {
                    return Err(error_at(
                        start,
                        format!("nothing points to `{}`; write `ptr`", self.cx.display_type(ty)),
                    ));
                }
                self.deferred.evidence.has_typed_pointers = true;
                ty = self.cx.pointer_type(space);
            } else {
                return Ok(ty);
            }
        }
    }

    pub fn at_struct(&self) -> bool {
        let mut ahead = self.lex;
        ahead.eat(b'<');
        ahead.peek() == b'{'
    }

    /// A type that can be inside an array or a struct.
    fn member_type(&mut self) -> Result<Type> {
        let (start, ty) = (self.lex.at, self.ty()?);
        if matches!(ty, Type::LABEL | Type::METADATA | Type::TOKEN)
            || self.cx.as_signature(ty).is_some()
        {
            return Err(error_at(
                start,
                format!("an array or struct can't hold `{}`", self.cx.display_type(ty)),
            ));
        }
        Ok(ty)
    }

    pub fn struct_body(&mut self) -> Result<(TypeList, Packing)> {
        let packing = if self.lex.eat(b'<') { Packing::Packed } else { Packing::Aligned };
        self.lex.expect(b'{')?;
        let mut fields = TypeList::new();
        self.list(b'}', |p| p.member_type().map(|field| fields.push(field)))?;
        if packing == Packing::Packed {
            self.lex.expect(b'>')?;
        }
        Ok((fields, packing))
    }

    /// The `x` after a length, which needs no space after it.
    fn times(&mut self) -> Result<()> {
        self.lex.expect(b'x')
    }

    fn array_type(&mut self) -> Result<Type> {
        self.lex.expect(b'[')?;
        let len = self.lex.number()?;
        self.times()?;
        let (start, element) = (self.lex.at, self.member_type()?);
        if element == Type::X86_AMX {
            return Err(error_at(start, "an array can't hold `x86_amx`"));
        }
        self.lex.expect(b']')?;
        Ok(self.cx.array_type(element, len))
    }

    fn vector_type(&mut self) -> Result<Type> {
        self.lex.expect(b'<')?;
        let scalable = self.lex.eat_word("vscale");
        if scalable {
            self.times()?;
        }
        let (start, lanes) = (self.lex.at, self.lex.number()?);
        if !(1..=limits::VECTOR_LANES).contains(&lanes) {
            return Err(error_at(
                start,
                format!("the length of a vector is limited to 1 to {} lanes", limits::VECTOR_LANES),
            ));
        }
        self.times()?;
        let (start, element) = (self.lex.at, self.ty()?);
        if !matches!(
            self.cx.type_data(element),
            TypeData::Int(_) | TypeData::Float(_) | TypeData::Pointer(_) | TypeData::Target(..)
        ) {
            return Err(error_at(start, "a vector holds integers, floats or pointers"));
        }
        self.lex.expect(b'>')?;
        Ok(self.cx.intern_type(TypeData::Vector(VectorType { element, lanes, scalable })))
    }

    fn target_type(&mut self) -> Result<Type> {
        let name = self.symbol()?;
        let (mut types, mut numbers) = (Vec::new(), Vec::new());
        while self.lex.eat(b',') {
            if numbers.is_empty() && !self.lex.peek().is_ascii_digit() {
                types.push(self.any_type()?);
            } else {
                numbers.push(self.lex.number()?);
            }
        }
        Ok(self.cx.intern_type(TypeData::Target(name, types.into(), numbers.into())))
    }

    fn function_type(&mut self, result: Type) -> Result<Type> {
        self.check_result_type(result, self.lex.at)?;
        let mut params = TypeList::new();
        let variadic = self.parameters(|p| p.parameter_type().map(|ty| params.push(ty)))?;
        Ok(self.signature(result, &params, variadic))
    }

    pub fn signature(&self, result: Type, params: &[Type], variadic: bool) -> Type {
        if variadic {
            self.cx.variadic_function_type(result, params)
        } else {
            self.cx.function_type(result, params)
        }
    }

    pub fn check_result_type(&self, ty: Type, at: usize) -> Result<()> {
        if matches!(ty, Type::LABEL | Type::METADATA) || self.cx.as_signature(ty).is_some() {
            return Err(error_at(
                at,
                format!("a function can't return `{}`", self.cx.display_type(ty)),
            ));
        }
        Ok(())
    }

    pub fn parameter_type(&mut self) -> Result<Type> {
        let (start, ty) = (self.lex.at, self.ty()?);
        if ty == Type::LABEL || !self.cx.is_value_type(ty) && !self.names.types_are_pending {
            return Err(error_at(
                start,
                format!("a parameter can't have the type `{}`", self.cx.display_type(ty)),
            ));
        }
        Ok(ty)
    }

    /// A list in parentheses that may end in `...`. Says whether it did.
    #[inline]
    pub fn parameters(
        &mut self,
        mut parameter: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<bool> {
        self.lex.expect(b'(')?;
        let mut variadic = false;
        self.list(b')', |p| {
            variadic = p.lex.eat_word("...");
            match (variadic, p.lex.peek()) {
                (false, _) => parameter(p),
                (true, b')') => Ok(()),
                (true, _) => Err(p.lex.expected("`)`")),
            }
        })?;
        Ok(variadic)
    }
}
