//! The output buffer, and the spelling of names and strings.

#[derive(Default)]
pub(super) struct Text(pub Vec<u8>);

/// Whether `byte` can be part of a name that has no quotes.
#[inline]
pub const fn is_name_byte(byte: u8) -> bool {
    const TABLE: [bool; 256] = {
        let mut table = [false; 256];
        let mut byte = 0u8;
        while byte < 128 {
            table[byte as usize] =
                byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'$' | b'.' | b'_');
            byte += 1;
        }
        table
    };
    TABLE[byte as usize]
}

const HEX_DIGITS: &[u8; 16] = b"0123456789ABCDEF";

/// A short text that is copied whole, padding and all, which needs no call of `memcpy`.
#[derive(Clone, Copy)]
pub(super) struct Padded<const N: usize>([u8; N], u8);

impl<const N: usize> Padded<N> {
    pub const fn new(text: &str, suffix: &str) -> Self {
        let mut bytes = [0; N];
        let (start, rest) = bytes.split_at_mut(text.len());
        start.copy_from_slice(text.as_bytes());
        rest.split_at_mut(suffix.len()).0.copy_from_slice(suffix.as_bytes());
        Self(bytes, (text.len() + suffix.len()) as u8)
    }
}

/// Whether each byte of `text` is `plain`, which is tested on 16 at once if it has no branches.
#[inline(always)]
fn all(text: &[u8], plain: impl Fn(u8) -> bool) -> bool {
    let run = |bytes: &[u8; 16]| bytes.iter().fold(true, |all, &byte| all & plain(byte));
    match text.last_chunk() {
        Some(last) => run(last) && text.as_chunks().0.iter().all(run),
        None => text.iter().all(|&byte| plain(byte)),
    }
}

impl Text {
    #[inline(always)]
    pub fn padded<const N: usize>(&mut self, text: &Padded<N>) -> &mut Self {
        let len = self.0.len();
        self.0.extend_from_slice(&text.0);
        self.0.truncate(len + usize::from(text.1));
        self
    }

    pub fn into_string(self) -> String {
        String::from_utf8_lossy(&self.0).into_owned()
    }

    #[inline]
    pub fn char(&mut self, byte: u8) -> &mut Self {
        self.0.push(byte);
        self
    }

    #[inline]
    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }

    #[inline]
    pub fn str(&mut self, text: &str) -> &mut Self {
        self.bytes(text.as_bytes())
    }

    /// `text`, if `wanted`.
    #[inline]
    pub fn when(&mut self, wanted: bool, text: &str) -> &mut Self {
        if wanted { self.str(text) } else { self }
    }

    /// A comma, unless `index` is that of a list's first item.
    #[inline]
    pub fn comma(&mut self, index: usize) -> &mut Self {
        self.when(index > 0, ", ")
    }

    #[inline(always)]
    pub fn number(&mut self, number: impl itoa::Integer + TryInto<u32>) -> &mut Self {
        match number.try_into() {
            Ok(short @ ..100_000_000) => self.padded(&decimal(short)),
            _ => self.long_number(number),
        }
    }

    #[inline(never)]
    fn long_number(&mut self, number: impl itoa::Integer) -> &mut Self {
        self.str(itoa::Buffer::new().format(number))
    }

    pub fn hex(&mut self, number: u128, digits: u32) -> &mut Self {
        let digit = |place: u32| HEX_DIGITS[(number >> (4 * place)) as usize & 15];
        self.0.extend((0..digits).rev().map(digit));
        self
    }

    fn escaped(&mut self, text: &[u8], is_plain: impl Fn(u8) -> bool) -> &mut Self {
        for &byte in text {
            let digit = |bits: u8| HEX_DIGITS[usize::from(bits)];
            match is_plain(byte) {
                true => self.char(byte),
                false => self.bytes(&[b'\\', digit(byte >> 4), digit(byte & 15)]),
            };
        }
        self
    }

    pub fn quoted(&mut self, text: &[u8]) -> &mut Self {
        let is_plain = |byte| matches!(byte, b' '..=b'~') & (byte != b'"') & (byte != b'\\');
        self.char(b'"');
        if all(text, is_plain) { self.bytes(text) } else { self.escaped(text, is_plain) }.char(b'"')
    }

    /// The name of a value, type or comdat, in quotes if it needs them.
    #[inline]
    pub fn name(&mut self, name: &[u8]) -> &mut Self {
        let is_plain = |byte: u8| {
            let is_letter = (byte | 0x20).is_ascii_lowercase();
            is_letter | byte.is_ascii_digit() | matches!(byte, b'-' | b'.') | (byte == b'_')
        };
        let plain =
            name.first().is_some_and(|first| !first.is_ascii_digit()) && all(name, is_plain);
        if plain { self.bytes(name) } else { self.quoted(name) }
    }

    /// `!name`, which has escapes and never quotes.
    #[inline]
    pub fn metadata_name(&mut self, name: &[u8]) -> &mut Self {
        let (first, rest) = name.split_at(name.len().min(1));
        self.char(b'!')
            .escaped(first, |byte| is_name_byte(byte) && !byte.is_ascii_digit())
            .escaped(rest, is_name_byte)
    }
}

/// The digits of a number below 100,000,000, with no branch on how many there are.
#[inline(always)]
fn decimal(number: u32) -> Padded<8> {
    // Each step splits all parts at once, dividing by a multiplication and a shift.
    let fours = u64::from(number / 10_000) | u64::from(number % 10_000) << 32;
    let high = ((fours * 10_486) >> 20) & 0x7f_0000_007f;
    let twos = high | (fours - 100 * high) << 16;
    let high = ((twos * 103) >> 10) & 0x000f_000f_000f_000f;
    let digits = high | (twos - 10 * high) << 8;
    let zeros = (digits | 1 << 56).trailing_zeros() / 8;
    Padded(((digits | 0x3030_3030_3030_3030) >> (8 * zeros)).to_le_bytes(), 8 - zeros as u8)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_decimal() {
        let halves = (0..10_000).flat_map(|half| [half, half * 10_000 + 9_999 - half]);
        for number in halves.chain([-1, 99_999_999, 100_000_000, i64::MAX]) {
            assert_eq!(Text::default().number(number).0, number.to_string().as_bytes());
        }
    }

    #[test]
    fn long_and_short_names_need_quotes_for_the_same_bytes() {
        for byte in 0..=255 {
            let is_quoted = |name: &[u8]| Text::default().name(name).0[0] == b'"';
            let needs_quotes = !is_name_byte(byte) || byte == b'$';
            assert_eq!(is_quoted(&[b'a', byte]), needs_quotes);
            assert_eq!(is_quoted(&[&[b'a'; 40][..], &[byte]].concat()), needs_quotes);
        }
    }
}
