//! Reads an argument from the text that `--arg` takes.

use passwright_core::{Diagnostic, Float, FloatFormat, Position, word};

use super::{Argument, ArgumentKind, Pointee};
use crate::choices::mix;

/// The most bytes that the text of one argument may stand for.
const LARGEST: usize = 1 << 28;
/// The deepest nesting of structs.
const DEEPEST: usize = 32;

impl Argument {
    /// Reads the text that `passwright run --arg` takes, and any file that it names. `seed` decides
    /// what `random` gives.
    ///
    /// | Text | Meaning |
    /// |---|---|
    /// | `i32=5`, `f16=0.5` | A scalar |
    /// | `f32x4=1,2,3,4` | A vector |
    /// | `f32[1024]=zero`, `=iota`, `=random`, `=1,2,3`, `=@raw.bin` | A buffer |
    /// | `local[256]` | Local memory |
    /// | `{i32=5;f32[8]=iota}` | A struct with C's layout, here with a pointer in it |
    /// | `{i32=5;f32=1}[8]` | A buffer of structs |
    /// | `u8*24=@raw.bin` | An array, by value |
    pub fn parse(text: &str, seed: u64) -> Result<Self, Diagnostic> {
        let parsed = Parser { state: mix(seed, 1), left: LARGEST }.argument(text, 0);
        parsed.map_err(|why| Diagnostic::new(Position::UNKNOWN, why))
    }
}

#[derive(Clone, Copy)]
enum Lane {
    Int(u32),
    Float(FloatFormat),
}

impl Lane {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "i8" | "u8" => Self::Int(8),
            "i16" | "u16" => Self::Int(16),
            "i32" | "u32" => Self::Int(32),
            "i64" | "u64" => Self::Int(64),
            "f16" => Self::Float(FloatFormat::Half),
            "bf16" => Self::Float(FloatFormat::BFloat),
            "f32" => Self::Float(FloatFormat::Single),
            "f64" => Self::Float(FloatFormat::Double),
            _ => return None,
        })
    }

    fn bits(self) -> u32 {
        match self {
            Self::Int(bits) => bits,
            Self::Float(format) => format.bits(),
        }
    }

    /// The bits of the nearest value to `number`.
    fn of(self, number: f64) -> u64 {
        match self {
            Self::Int(_) => number as u64,
            Self::Float(FloatFormat::Single) => (number as f32).to_bits().into(),
            Self::Float(format) => Float::from_f64(format, number).to_bits() as u64,
        }
    }

    /// Any integer, or a float from 0 up to but not including 1.
    fn random(self, bits: u64) -> u64 {
        let precision = match self {
            Self::Int(_) => return bits,
            Self::Float(FloatFormat::BFloat) => 8,
            Self::Float(FloatFormat::Half) => 11,
            Self::Float(FloatFormat::Single) => 24,
            Self::Float(_) => 53,
        };
        self.of((bits >> (64 - precision)) as f64 / (1u64 << precision) as f64)
    }

    fn parse(self, text: &str) -> Result<u64, String> {
        let (text, bits) = (text.trim(), self.bits());
        let whole = match (text.strip_prefix("0x"), self) {
            (Some(digits), _) => u64::from_str_radix(digits, 16).ok().map(i128::from),
            (None, Self::Int(_)) => text.parse().ok(),
            (None, Self::Float(FloatFormat::Single)) => {
                text.parse::<f32>().ok().map(|number| number.to_bits().into())
            }
            (None, Self::Float(_)) => text.parse().ok().map(|number| self.of(number).into()),
        };
        match whole {
            Some(number) if (-1 << (bits - 1)..1 << bits).contains(&number) => {
                Ok(number as u64 & word::mask(bits))
            }
            Some(_) => Err(format!("`{text}` doesn't fit in {bits} bits")),
            None if matches!(self, Self::Int(_)) => Err(format!("`{text}` is not an integer")),
            None => Err(format!("`{text}` is not a number")),
        }
    }
}

struct Parser {
    state: u64,
    /// The bytes that may still be made.
    left: usize,
}

fn count(text: &str) -> Result<usize, String> {
    text.trim().parse().map_err(|_| format!("`{text}` is not a count"))
}

impl Parser {
    fn reserve(&mut self, bytes: usize) -> Result<(), String> {
        let too_large = || format!("it is over the limit of {} bytes", LARGEST);
        self.left = self.left.checked_sub(bytes).ok_or_else(too_large)?;
        Ok(())
    }

    fn argument(&mut self, text: &str, depth: usize) -> Result<Argument, String> {
        let text = text.trim();
        self.reserve(size_of::<Argument>() + text.len())?;
        if let Some(size) = text.strip_prefix("local[").and_then(|rest| rest.strip_suffix(']')) {
            return Ok(Argument::local(count(size)? as u64));
        }
        let buffer = |contents| Argument::pointer(ArgumentKind::Buffer, Pointee::Buffer(contents));
        if let Some(rest) = text.strip_prefix('{') {
            let (fields, after) = rest.rsplit_once('}').ok_or("a `{` has no `}`")?;
            if after.is_empty() {
                return self.structure(fields, depth);
            }
            let before = self.left;
            let length = after.strip_prefix('[').and_then(|after| after.strip_suffix(']'));
            let length = count(length.ok_or_else(|| format!("`{after}` follows a struct"))?)?;
            let mut all = Argument::value(Vec::new());
            for done in 0..length {
                if done == 1 {
                    // The others cost as much as the first, so too many are refused at once.
                    let rest = (before - self.left).saturating_mul(length - 1);
                    self.reserve(rest)?;
                    self.left += rest;
                }
                all.push(self.structure(fields, depth)?);
            }
            return Ok(buffer(all));
        }
        let (ty, values) = text.split_once('=').ok_or("there is no `=` after the type")?;
        if let Some((element, length)) = ty.strip_suffix(']').and_then(|ty| ty.split_once('[')) {
            return self.elements(element, count(length)?, values).map(buffer);
        }
        match ty.split_once('*') {
            Some((element, length)) => self
                .elements(element, count(length)?, values)
                .map(|array| Argument { kind: ArgumentKind::Bytes, ..array }),
            None => self.elements(ty, 1, values),
        }
    }

    fn structure(&mut self, fields: &str, depth: usize) -> Result<Argument, String> {
        if depth == DEEPEST {
            return Err(format!("structs may be nested at most {DEEPEST} deep"));
        }
        let (mut all, mut nesting) = (Argument::value(Vec::new()), 0);
        let ends_field = |character| {
            nesting += i32::from(character == '{') - i32::from(character == '}');
            nesting == 0 && character == ';'
        };
        for field in fields.split(ends_field) {
            all.push(self.argument(field, depth + 1)?);
        }
        all.bytes.resize(all.bytes.len().next_multiple_of(all.align), 0);
        Ok(all)
    }

    /// `length` scalars or vectors of the type `ty`.
    fn elements(&mut self, ty: &str, length: usize, values: &str) -> Result<Argument, String> {
        let (name, lanes) = ty.split_once('x').unwrap_or((ty, "1"));
        let (Some(lane), Ok(lanes @ 1..=1024)) = (Lane::named(name), count(lanes)) else {
            return Err(format!("`{ty}` is not a type such as i8, u32, f16, bf16, f64 or f32x4"));
        };
        // A vector of three takes the room of four.
        let size = lane.bits() as usize / 8;
        let (stride, total) = (size * lanes.next_power_of_two(), length.saturating_mul(lanes));
        self.reserve(length.saturating_mul(stride))?;
        let mut bytes = vec![0; length * stride];
        if let Some(path) = values.strip_prefix('@') {
            read_file(path, &mut bytes)?;
        } else if values != "zero" {
            let listed: Vec<u64> = match values {
                "iota" | "random" => Vec::new(),
                _ => values.split(',').map(|text| lane.parse(text)).collect::<Result<_, _>>()?,
            };
            if listed.len() > total {
                return Err(format!("there are {} values for {total} places", listed.len()));
            }
            let places = bytes.chunks_mut(stride).flat_map(|all| all.chunks_mut(size).take(lanes));
            let is_random = values == "random";
            for (index, place) in places.enumerate() {
                let bits = match listed.len() {
                    0 if is_random => lane.random(mix(self.state, index as u64)),
                    0 => lane.of(index as f64),
                    count => listed[index % count],
                };
                place.copy_from_slice(&bits.to_le_bytes()[..size]);
            }
            self.state = mix(self.state, u64::MAX);
        }
        let is_int = matches!(lane, Lane::Int(_));
        let kind = if is_int { ArgumentKind::Int } else { ArgumentKind::Float };
        Ok(Argument { kind, bytes, align: stride, pointers: Vec::new() })
    }
}

/// Fills `bytes` from a file of exactly that size.
fn read_file(path: &str, bytes: &mut Vec<u8>) -> Result<(), String> {
    use std::io::Read;
    let wanted = bytes.len();
    bytes.clear();
    let read = std::fs::File::open(path)
        .and_then(|file| file.take(wanted as u64 + 1).read_to_end(bytes))
        .map_err(|why| format!("can't read `{path}`: {why}"))?;
    match read {
        _ if read == wanted => Ok(()),
        _ if read < wanted => Err(format!("`{path}` has {read} bytes, and {wanted} are needed")),
        _ => Err(format!("`{path}` has more than the {wanted} bytes that are needed")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bytes(text: &str) -> Vec<u8> {
        Argument::parse(text, 0).unwrap().contents().bytes.clone()
    }

    #[test]
    fn values_have_the_layout_of_c() {
        assert_eq!(bytes("i16=-2"), [0xfe, 0xff]);
        assert_eq!(bytes("f16=1.5"), [0, 0x3e]);
        assert_eq!(bytes("u8x3[2]=iota"), [0, 1, 2, 0, 3, 4, 5, 0]);
        assert_eq!(bytes("u8[5]=1,2"), [1, 2, 1, 2, 1]);
        assert_eq!(bytes("{u8=1;{u16=2;u8=3};u8*2=4,5}"), [1, 0, 2, 0, 3, 0, 4, 5]);
        assert_eq!(bytes("{u16=1;u8=2}[2]"), [1, 0, 2, 0, 1, 0, 2, 0]);
        let with_pointer = Argument::parse("{i32=1;f32[2]=zero;u8=1}", 0).unwrap();
        assert_eq!((with_pointer.size(), with_pointer.pointers[0].0), (24, 8));
    }

    #[test]
    fn random_floats_are_below_one_and_depend_on_the_seed() {
        let halves = bytes("f16[9999]=random");
        assert!(halves.chunks(2).all(|half| half[1] < 0x3c));
        assert_ne!(Argument::parse("u8[9]=random", 1), Argument::parse("u8[9]=random", 2));
    }

    #[test]
    fn bad_text_is_refused() {
        let deep = "{".repeat(99) + &"}".repeat(99);
        for text in [
            "",
            "i32",
            "i7=1",
            "i8=256",
            "i8=-129",
            "i32=1.5",
            "i32=1,2",
            "f32[x]=1",
            "{i32=1",
            "{}",
            "i8x0=1",
            "f64[99999999999999]=zero",
            "{i8=1}[99999999999]",
            "u8[1]=@",
            &deep,
        ] {
            assert!(Argument::parse(text, 0).is_err(), "{text}");
        }
    }
}
