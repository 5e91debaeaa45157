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

impl Text {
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

    #[inline]
    pub fn number(&mut self, number: impl itoa::Integer) -> &mut Self {
        // Numbers are short, and a loop beats a call of memcpy.
        self.0.extend(itoa::Buffer::new().format(number).bytes());
        self
    }

    pub fn hex(&mut self, number: u128, digits: u32) -> &mut Self {
        let digit = |place: u32| b"0123456789ABCDEF"[(number >> (4 * place)) as usize & 15];
        self.0.extend((0..digits).rev().map(digit));
        self
    }

    fn escaped(&mut self, text: &[u8], is_plain: impl Fn(u8) -> bool) -> &mut Self {
        for run in text.split_inclusive(|&byte| !is_plain(byte)) {
            match run {
                [plain @ .., last] if !is_plain(*last) => {
                    self.bytes(plain).char(b'\\').hex((*last).into(), 2)
                }
                _ => self.bytes(run),
            };
        }
        self
    }

    pub fn quoted(&mut self, text: &[u8]) -> &mut Self {
        self.char(b'"')
            .escaped(text, |byte| matches!(byte, b' '..=b'~') && byte != b'"' && byte != b'\\')
            .char(b'"')
    }

    /// The name of a value, type or comdat, in quotes if it needs them.
    #[inline]
    pub fn name(&mut self, name: &[u8]) -> &mut Self {
        let plain = name.first().is_some_and(|first| !first.is_ascii_digit())
            && name.iter().all(|&byte| is_name_byte(byte) && byte != b'$');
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
