//! Numbers, and constant expressions with the operators of C.

use passwright_core::Diagnostic;

use super::MAX_DEPTH;
use super::scan::{Result, Scanner, is_name_byte, quoted};
use crate::operand::Literal;

#[derive(Clone, Copy)]
struct Constant {
    literal: Literal,
    is_unsigned: bool,
}

/// Each operator with its precedence. One that starts another comes after it.
#[rustfmt::skip]
const OPERATORS: [(&str, u8); 18] = [
    ("||", 1), ("&&", 2), ("|", 3), ("^", 4), ("&", 5), ("==", 6), ("!=", 6), ("<<", 8), (">>", 8),
    ("<=", 7), (">=", 7), ("<", 7), (">", 7), ("+", 9), ("-", 9), ("*", 10), ("/", 10), ("%", 10),
];

impl Constant {
    fn int(value: i64, is_unsigned: bool) -> Self {
        Self { literal: Literal::Int(value), is_unsigned }
    }

    fn float(value: f64) -> Self {
        Self { literal: Literal::F64(value.to_bits()), is_unsigned: false }
    }

    fn binary(self, operator: &str, other: Self) -> Option<Self> {
        let unsigned = self.is_unsigned || other.is_unsigned;
        let (a, b) = match (self.literal, other.literal) {
            (Literal::Int(a), Literal::Int(b)) => (a, b),
            (Literal::F64(a), Literal::F64(b)) => {
                let (a, b) = (f64::from_bits(a), f64::from_bits(b));
                let results = [("+", a + b), ("-", a - b), ("*", a * b), ("/", a / b)];
                return results.iter().find(|row| row.0 == operator).map(|row| Self::float(row.1));
            }
            _ => return None,
        };
        let order = if unsigned { (a as u64).cmp(&(b as u64)) } else { a.cmp(&b) };
        let truth = |holds: bool| Self::int(holds.into(), false);
        let count = u32::try_from(b).ok();
        Some(match operator {
            "||" => truth(a != 0 || b != 0),
            "&&" => truth(a != 0 && b != 0),
            "==" => truth(order.is_eq()),
            "!=" => truth(order.is_ne()),
            "<" => truth(order.is_lt()),
            ">" => truth(order.is_gt()),
            "<=" => truth(order.is_le()),
            ">=" => truth(order.is_ge()),
            "|" => Self::int(a | b, unsigned),
            "^" => Self::int(a ^ b, unsigned),
            "&" => Self::int(a & b, unsigned),
            "+" => Self::int(a.wrapping_add(b), unsigned),
            "-" => Self::int(a.wrapping_sub(b), unsigned),
            "*" => Self::int(a.wrapping_mul(b), unsigned),
            "/" if unsigned => Self::int((a as u64).checked_div(b as u64)? as i64, true),
            "/" => Self::int(a.checked_div(b)?, false),
            "%" => Self::int((a as u64).checked_rem(b as u64)? as i64, true),
            "<<" => Self::int(a.checked_shl(count?)?, self.is_unsigned),
            _ if self.is_unsigned => Self::int((a as u64).checked_shr(count?)? as i64, true),
            _ => Self::int(a.checked_shr(count?)?, false),
        })
    }

    fn parse(word: &str) -> Option<Self> {
        let hex = |digits: &str, length| {
            u64::from_str_radix(digits, 16).ok().filter(|_| digits.len() == length)
        };
        let literal = |literal| Some(Self { literal, is_unsigned: false });
        let digits = word.strip_suffix('U').unwrap_or(word);
        let (digits, radix) = match digits.as_bytes() {
            [b'0', b'f' | b'F', ..] => return literal(Literal::F32(hex(&word[2..], 8)? as u32)),
            [b'0', b'd' | b'D', ..] => return literal(Literal::F64(hex(&word[2..], 16)?)),
            [b'0', b'x' | b'X', ..] => (&digits[2..], 16),
            [b'0', b'b' | b'B', ..] => (&digits[2..], 2),
            _ if word.contains(['.', 'e', 'E']) => return word.parse().ok().map(Self::float),
            [b'0', ..] => (digits, 8),
            _ => (digits, 10),
        };
        let value = u64::from_str_radix(digits, radix).ok()? as i64;
        Some(Self::int(value, value < 0 || word.ends_with('U')))
    }
}

impl Scanner<'_> {
    /// A constant expression.
    pub fn literal(&mut self) -> Result<Literal> {
        Ok(self.conditional(0)?.literal)
    }

    /// A constant expression that is an integer.
    pub fn integer(&mut self) -> Result<i64> {
        let start = self.clone();
        match self.literal()? {
            Literal::Int(value) => Ok(value),
            _ => Err(start.expected("an integer")),
        }
    }

    /// One number, with no sign or operator, that fits `T`.
    pub fn count<T: TryFrom<u64>>(&mut self) -> Result<T> {
        let position = self.position();
        match self.number()?.literal {
            Literal::Int(value) if let Ok(count) = T::try_from(value as u64) => Ok(count),
            _ => Err(Diagnostic::new(
                position,
                format!("expected an integer of at most {} bits", 8 * size_of::<T>()),
            )),
        }
    }

    /// `+ N` or `- N`, if that stands here.
    pub fn offset(&mut self) -> Result<i64> {
        if matches!(self.peek(), b'+' | b'-') { self.integer() } else { Ok(0) }
    }

    fn number(&mut self) -> Result<Constant> {
        if !matches!(self.rest(), [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..]) {
            return Err(self.expected("a number"));
        }
        let mut end = self.run(1, |byte| is_name_byte(byte) || byte == b'.');
        let (word, after) = self.rest().split_at(end);
        if let ([decimal @ .., b'e' | b'E'], [b'+' | b'-', ..]) = (word, after)
            && !decimal.iter().any(u8::is_ascii_alphabetic)
        {
            end = self.run(end + 1, is_name_byte);
        }
        let (position, word) = (self.position(), self.advance(end));
        let constant = str::from_utf8(word).ok().and_then(Constant::parse);
        constant.ok_or_else(|| {
            Diagnostic::new(position, format!("{} is not a number that fits 64 bits", quoted(word)))
        })
    }

    fn conditional(&mut self, depth: usize) -> Result<Constant> {
        let condition = self.operations(1, depth)?;
        if !self.eat(b'?') {
            return Ok(condition);
        }
        let yes = self.conditional(depth + 1)?;
        self.expect(b':')?;
        let no = self.conditional(depth + 1)?;
        let chosen = if condition.literal == Literal::Int(0) { no } else { yes };
        Ok(Constant { is_unsigned: yes.is_unsigned || no.is_unsigned, ..chosen })
    }

    fn operations(&mut self, weakest: u8, depth: usize) -> Result<Constant> {
        let mut left = self.unary(depth)?;
        while !matches!(self.peek(), b',' | b';' | b']' | b'}')
            && let Some(&(operator, strength)) =
                OPERATORS.iter().find(|row| self.rest().starts_with(row.0.as_bytes()))
            && strength >= weakest
        {
            let position = self.position();
            self.advance(operator.len());
            let right = self.operations(strength + 1, depth + 1)?;
            let undefined = || {
                Diagnostic::new(position, format!("`{operator}` has no value for these operands"))
            };
            left = left.binary(operator, right).ok_or_else(undefined)?;
        }
        Ok(left)
    }

    fn unary(&mut self, depth: usize) -> Result<Constant> {
        let (position, operator) = (self.position(), self.peek());
        if depth > MAX_DEPTH {
            return Err(Diagnostic::new(
                position,
                format!("an expression nests over {MAX_DEPTH} deep"),
            ));
        }
        if self.peek_name() == b"WARP_SZ" {
            self.advance(7);
            return Ok(Constant::int(32, false));
        }
        if !matches!(operator, b'(' | b'+' | b'-' | b'!' | b'~') {
            return self.number();
        }
        self.advance(1);
        if operator == b'(' {
            let cast =
                self.dotted(|word| matches!(word, b"s64" | b"u64").then_some(word == b"u64"));
            let Some(is_unsigned) = cast else {
                let inner = self.conditional(depth + 1)?;
                return self.expect(b')').map(|()| inner);
            };
            self.expect(b')')?;
            return Ok(Constant { is_unsigned, ..self.unary(depth + 1)? });
        }
        let inner = self.unary(depth + 1)?;
        Ok(match (operator, inner.literal) {
            (b'+', _) => inner,
            (b'-', Literal::Int(value)) => Constant::int(value.wrapping_neg(), inner.is_unsigned),
            (b'-', Literal::F32(bits)) => {
                Constant { literal: Literal::F32(bits ^ 1 << 31), ..inner }
            }
            (b'-', Literal::F64(bits)) => {
                Constant { literal: Literal::F64(bits ^ 1 << 63), ..inner }
            }
            (b'!', Literal::Int(value)) => Constant::int((value == 0).into(), false),
            (_, Literal::Int(value)) => Constant::int(!value, true),
            _ => return Err(Diagnostic::new(position, "this operator needs an integer")),
        })
    }
}
