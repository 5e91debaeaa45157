//! Constants.

use passwright_core::{Float, FloatFormat, Int};
use passwright_ir::syntax::{FLOAT_KEYWORDS, is_name_byte};
use passwright_ir::{Constant, ConstantKind, Global, Type, TypeData};
use smallvec::SmallVec;

use crate::lexer::{Error, Name, Result, error_at, undefined};
use crate::limits;
use crate::parser::Parser;

pub(crate) type Constants = SmallVec<[Constant; 8]>;

impl Parser<'_> {
    pub fn typed_constant(&mut self) -> Result<Constant> {
        let ty = self.ty()?;
        self.constant(ty)
    }

    pub fn type_of(&self, constant: Constant) -> Type {
        self.cx.constant_data(constant).ty
    }

    #[cold]
    fn mismatch(&self, at: usize, what: &str, ty: Type) -> Error {
        error_at(at, format!("{what} can't have the type `{}`", self.cx.display_type(ty)))
    }

    /// A constant of type `ty`.
    pub fn constant(&mut self, ty: Type) -> Result<Constant> {
        match self.lex.peek() {
            b'0'..=b'9' if let Some(constant) = self.small_int(ty) => Ok(constant),
            b'@' | b'n' | b't' | b'f' | b'-' => self.remembered_constant(ty),
            _ => self.new_constant(ty),
        }
    }

    /// A constant that is often a single word.
    #[inline(never)]
    fn remembered_constant(&mut self, ty: Type) -> Result<Constant> {
        let len = 1 + self.lex.run_after(1).len();
        let (word, mut after) = (&self.lex.rest()[..len], self.lex);
        // With anything else after it, the word could be a label or a part of a float.
        let stands_alone = len > 1 && !matches!(self.lex.peek_at(len), b':' | b'+');
        after.advance(len);
        if let Some((known_ty, constant)) = self.recent.constants.get(word)
            && known_ty == ty
            && stands_alone
        {
            self.lex = after;
            return Ok(constant);
        }
        let constant = self.new_constant(ty)?;
        if stands_alone && self.lex.at == after.at {
            self.recent.constants.insert(word, (ty, constant));
        }
        Ok(constant)
    }

    #[inline(never)]
    fn new_constant(&mut self, ty: Type) -> Result<Constant> {
        let (start, cx) = (self.lex.at, self.cx);
        match (self.lex.peek(), self.lex.peek_at(1)) {
            (b'0'..=b'9' | b'-' | b'+', _) | (b'u' | b's', b'0') => match *cx.type_data(ty) {
                TypeData::Int(width) => Ok(cx.int_constant(self.integer(width)?)),
                TypeData::Float(format) => Ok(cx.float_constant(self.float(format)?)),
                _ => Err(self.mismatch(start, "a number", ty)),
            },
            (b'@', _) => {
                let global = self.global_reference()?;
                self.address(global, ty, start, ConstantKind::Global(global))
            }
            (b'c', b'"') => {
                let bytes = self.lex.string_after(1)?;
                if *cx.type_data(ty) != TypeData::Array(Type::I8, bytes.len() as u64) {
                    return Err(self.mismatch(
                        start,
                        &format!("a string of {} bytes", bytes.len()),
                        ty,
                    ));
                }
                Ok(cx.constant(ty, ConstantKind::Bytes(bytes.into())))
            }
            (b'[' | b'{' | b'<', _) => self.nested(|p| p.aggregate(ty)),
            _ => self.keyword_constant(ty),
        }
    }

    /// The number at the cursor, if it is small and `ty` is one of the common integer types.
    #[inline]
    fn small_int(&mut self, ty: Type) -> Option<Constant> {
        const SLOTS: usize = 512;
        let class = [Type::I32, Type::I64, Type::I8, Type::I16].iter().position(|&it| it == ty)?;
        let (number, len) =
            self.lex.digits_after(0).filter(|&(_, len)| !is_name_byte(self.lex.peek_at(len)))?;
        let number = u32::try_from(number).ok()?;
        self.lex.advance(len);
        if self.recent.ints.is_empty() {
            self.recent.ints.resize(SLOTS, None);
        }
        let slot = &mut self.recent.ints[(number as usize * 5 + class * 127) % SLOTS];
        match *slot {
            Some((known_ty, known, constant)) if (known_ty, known) == (ty, number) => {
                Some(constant)
            }
            _ => Some(slot.insert((ty, number, self.cx.int(ty, number.into()))).2),
        }
    }

    fn keyword_constant(&mut self, ty: Type) -> Result<Constant> {
        let (start, cx, word) = (self.lex.at, self.cx, self.lex.word());
        let has_values = || cx.is_value_type(ty) && ty != Type::LABEL && ty != Type::METADATA;
        let (fits, kind) = match word {
            b"null" => (cx.address_space(ty).is_some(), ConstantKind::Zero),
            b"true" | b"false" => {
                (ty == Type::I1, ConstantKind::Int(Int::from_u64(1, (word == b"true").into())))
            }
            b"none" => (ty == Type::TOKEN, ConstantKind::Zero),
            b"zeroinitializer" => (has_values(), ConstantKind::Zero),
            b"undef" => (has_values(), ConstantKind::Undef),
            b"poison" => (has_values(), ConstantKind::Poison),
            _ => {
                let constant = self.nested(|p| p.compound_constant(Some(ty)))?;
                let found = self.type_of(constant);
                let what = || format!("this constant of type `{}`", cx.display_type(found));
                return if found == ty {
                    Ok(constant)
                } else {
                    Err(self.mismatch(start, &what(), ty))
                };
            }
        };
        if !fits {
            return Err(self.mismatch(start, &format!("`{}`", word.escape_ascii()), ty));
        }
        self.lex.advance(word.len());
        Ok(cx.constant(ty, kind))
    }

    /// An integer, truncated to `width` bits as LLVM does.
    #[inline]
    pub fn integer(&mut self, width: u32) -> Result<Int> {
        let negative = self.lex.peek() == b'-';
        let sign = usize::from(negative);
        if let Some((size, len)) = self.lex.digits_after(sign)
            && let Ok(size) = i64::try_from(size)
            && !is_name_byte(self.lex.peek_at(sign + len))
        {
            self.lex.advance(sign + len);
            return Ok(Int::from_i64(width, if negative { -size } else { size }));
        }
        self.long_integer(width)
    }

    fn long_integer(&mut self, width: u32) -> Result<Int> {
        let word = self.lex.word();
        let (digits, radix) = match word {
            [b'u' | b's', b'0', b'x', digits @ ..] => (digits, 16),
            [b'-', digits @ ..] | digits => (digits, 10),
        };
        if digits.is_empty() || !digits.iter().all(|&digit| char::from(digit).is_digit(radix)) {
            return Err(self.lex.expected("an integer"));
        }
        if digits.len() > limits::INTEGER_DIGITS {
            return Err(self.lex.error(format!(
                "this number has more than the limit of {} digits",
                limits::INTEGER_DIGITS
            )));
        }
        self.lex.advance(word.len());
        // The highest set bit of an `s0x` number is its sign.
        let significant = digits.iter().skip_while(|&&digit| digit == b'0');
        let top = significant.clone().next().and_then(|&digit| char::from(digit).to_digit(16));
        let own_width = top.map(|top| 4 * (significant.count() as u32 - 1) + top.ilog2() + 1);
        Ok(match own_width.filter(|&own| word[0] == b's' && own < width) {
            Some(own) => Int::from_digits(own, false, digits, radix).sext(width),
            None => Int::from_digits(width, word[0] == b'-', digits, radix),
        })
    }

    fn float(&mut self, format: FloatFormat) -> Result<Float> {
        let (start, rest) = (self.lex.at, self.lex.rest());
        let len =
            rest.iter().position(|&byte| !is_name_byte(byte) && byte != b'+').unwrap_or(rest.len());
        let token = std::str::from_utf8(&rest[..len]).unwrap_or_default();
        let hex = |digits: &str| {
            u128::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
        };
        let letter = FLOAT_KEYWORDS.iter().find(|row| row.1 == format).and_then(|row| row.2);
        let of_double =
            |double: f64| Float::from_f64_exact(format, double).filter(|_| format.bits() <= 64);
        let value = match token.strip_prefix("0x") {
            Some(digits) => {
                match letter.and_then(|letter| digits.strip_prefix(char::from(letter))) {
                    Some(digits) if digits.len() > format.bits() as usize / 4 => None,
                    Some(digits) if format.bits() <= 64 => {
                        hex(digits).map(|bits| Float::from_bits(format, bits))
                    }
                    Some(digits) => wide_float_bits(format, digits, hex)
                        .map(|bits| Float::from_bits(format, bits)),
                    None => hex(digits)
                        .and_then(|bits| of_double(f64::from_bits(bits.try_into().ok()?))),
                }
            }
            None if token.contains('.') => token.parse().ok().and_then(|double| match format {
                FloatFormat::Half
                | FloatFormat::BFloat
                | FloatFormat::Single
                | FloatFormat::Double => of_double(double),
                _ => None,
            }),
            None => None,
        };
        self.lex.advance(len);
        let ty = self.cx.float_type(format);
        value.ok_or_else(|| {
            error_at(
                start,
                format!("`{token}` is not exactly a value of `{}`", self.cx.display_type(ty)),
            )
        })
    }

    fn aggregate(&mut self, ty: Type) -> Result<Constant> {
        let (start, cx) = (self.lex.at, self.cx);
        let is_struct = self.at_struct();
        let packed = is_struct && self.lex.eat(b'<');
        let (fits, close) = match (self.lex.peek(), cx.type_data(ty)) {
            (b'{', TypeData::Struct(data)) => (data.is_packed() == packed, b'}'),
            (b'[', TypeData::Array(..)) => (true, b']'),
            (b'<', TypeData::Vector(_)) => (true, b'>'),
            _ => (false, 0),
        };
        if !fits {
            return Err(self.mismatch(start, "a list in these brackets", ty));
        }
        self.lex.advance(1);
        let mut members = Constants::new();
        self.list(close, |p| {
            let (start, member_type) = (p.lex.at, p.ty()?);
            if cx.member_type(ty, members.len() as u64).is_some_and(|wanted| wanted != member_type)
            {
                return Err(p.mismatch(
                    start,
                    &format!("member {} of `{}`", members.len(), cx.display_type(ty)),
                    member_type,
                ));
            }
            p.constant(member_type).map(|member| members.push(member))
        })?;
        if packed {
            self.lex.expect(b'>')?;
        }
        if cx.member_count(ty) != Some(members.len() as u64) {
            return Err(self.mismatch(start, &format!("a list of {}", members.len()), ty));
        }
        // LLVM reads `[]` as an undefined array.
        Ok(if close == b']' && members.is_empty() {
            cx.poison(ty)
        } else {
            cx.aggregate(ty, &members)
        })
    }

    pub fn find_global(&self, name: &Name<'_>) -> Option<Global> {
        match name {
            Name::Number(number) => self.names.numbered_globals.get(number).copied(),
            Name::Text(text) => self.cx.find_global(text),
        }
    }

    fn global_reference(&mut self) -> Result<Global> {
        let (start, name) = (self.lex.at, self.lex.name_after(b'@')?);
        self.find_global(&name).ok_or_else(|| undefined(start, format_args!("`@{name}`")))
    }

    /// A constant that is an address in the address space of `global`, which may not be known yet.
    pub fn address(
        &mut self,
        global: Global,
        ty: Type,
        at: usize,
        kind: ConstantKind,
    ) -> Result<Constant> {
        if self.cx.address_space(ty).is_none() {
            return Err(self.mismatch(at, "an address", ty));
        }
        self.deferred.addresses.push((global, ty, at as u32));
        Ok(self.cx.constant(ty, kind))
    }

    /// A constant that starts with a keyword and has operands. Without `ty`, only an expression.
    pub fn compound_constant(&mut self, ty: Option<Type>) -> Result<Constant> {
        let (start, word) = (self.lex.at, self.lex.word());
        let Some(ty) = ty.filter(|_| {
            matches!(
                word,
                b"splat" | b"blockaddress" | b"dso_local_equivalent" | b"no_cfi" | b"ptrauth"
            )
        }) else {
            return self.expression();
        };
        self.lex.advance(word.len());
        match word {
            b"splat" => {
                let lane = self.in_parentheses(Self::typed_constant)?;
                if self.cx.as_vector(ty).is_none_or(|vector| vector.element != self.type_of(lane)) {
                    return Err(self.mismatch(start, "this splat", ty));
                }
                self.deferred.evidence.note_splat();
                Ok(self.cx.splat(ty, lane))
            }
            b"blockaddress" => self.in_parentheses(|p| {
                let function = p.global_reference()?;
                p.lex.expect(b',')?;
                let label = crate::body::label(p.cx, &p.lex.name_after(b'%')?);
                p.deferred.block_addresses.push((function, label, start));
                p.address(function, ty, start, ConstantKind::BlockAddress(function, label))
            }),
            b"ptrauth" => {
                let operands = self.in_parentheses(Self::constant_list)?;
                let types = || operands.iter().map(|&operand| self.type_of(operand));
                let wanted = [ty, Type::I32, Type::I64, Type::PTR, Type::PTR];
                if operands.len() < 2
                    || !types().eq(wanted.into_iter().take(operands.len()))
                    || self.cx.address_space(ty).is_none()
                {
                    return Err(error_at(
                        start,
                        "`ptrauth` takes a pointer, an i32 key, and perhaps an i64 and two pointers",
                    ));
                }
                Ok(self.cx.constant(ty, ConstantKind::PtrAuth(operands[..].into())))
            }
            _ => {
                let global = self.global_reference()?;
                let kind = if word == b"no_cfi" {
                    ConstantKind::NoCfi(global)
                } else {
                    ConstantKind::DsoLocalEquivalent(global)
                };
                self.address(global, ty, start, kind)
            }
        }
    }

    pub fn constant_list(&mut self) -> Result<Constants> {
        let mut constants = Constants::new();
        loop {
            constants.push(self.typed_constant()?);
            if !self.lex.eat(b',') {
                return Ok(constants);
            }
        }
    }
}

/// The bits of an `x86_fp80`, whose first four digits are the high ones, or of a 128-bit format,
/// whose first sixteen are the low ones. Missing digits are missing from the second part.
fn wide_float_bits(
    format: FloatFormat,
    digits: &str,
    hex: impl Fn(&str) -> Option<u128>,
) -> Option<u128> {
    let part = |digits: &str| if digits.is_empty() { Some(0) } else { hex(digits) };
    if format == FloatFormat::X87 {
        let (high, low) = digits.split_at(digits.len().min(4));
        return Some(hex(high)? << 64 | part(low)?);
    }
    let (low, high) = digits.split_at_checked(16).unwrap_or(("", digits));
    Some(part(high)? << 64 | part(low)?)
}
