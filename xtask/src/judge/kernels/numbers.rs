//! OpenCL's scalar types: their bits, edge values and distances.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    pub name: &'static str,
    /// `i`, `u` or `f`
    pub kind: char,
    pub bytes: usize,
}

const fn scalar(name: &'static str, kind: char, bytes: usize) -> Scalar {
    Scalar { name, kind, bytes }
}

#[rustfmt::skip]
pub const SCALARS: [Scalar; 11] = [
    scalar("char", 'i', 1), scalar("uchar", 'u', 1), scalar("short", 'i', 2), scalar("ushort", 'u', 2),
    scalar("int", 'i', 4), scalar("uint", 'u', 4), scalar("long", 'i', 8), scalar("ulong", 'u', 8),
    scalar("half", 'f', 2), scalar("float", 'f', 4), scalar("double", 'f', 8),
];

/// The number of edge values of each type.
pub const EDGES: usize = 36;

/// Seeded random bits.
pub fn random(seed: u64) -> impl Iterator<Item = u64> {
    (0..).map(move |index: u64| {
        // SplitMix64
        let mut bits = (seed << 32 | index).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        bits ^ bits >> 31
    })
}

impl Scalar {
    pub fn named(name: &str) -> Option<Self> {
        SCALARS.into_iter().find(|scalar| scalar.name == name)
    }

    /// The type of this `kind` and of `bytes` bytes.
    pub fn of(kind: char, bytes: usize) -> Option<Self> {
        SCALARS.into_iter().find(|scalar| (scalar.kind, scalar.bytes) == (kind, bytes))
    }

    pub fn is_float(self) -> bool {
        self.kind == 'f'
    }

    fn sign(self) -> u64 {
        1 << (8 * self.bytes - 1)
    }

    /// The bits of `value`. A half must be normal, zero or infinite, and is cut off.
    pub fn encode(self, value: f64) -> u64 {
        let single = u64::from((value as f32).to_bits());
        match (self.kind, self.bytes) {
            ('f', 8) => value.to_bits(),
            ('f', 4) => single,
            ('f', _) => {
                let size = ((single & 0x7fff_ffff) >> 13).saturating_sub(112 << 10);
                single >> 31 << 15 | size.min(0x7c00)
            }
            _ => value as i64 as u64,
        }
    }

    pub fn pack(self, values: impl IntoIterator<Item = u64>) -> Vec<u8> {
        values
            .into_iter()
            .flat_map(|bits| bits.to_le_bytes().into_iter().take(self.bytes))
            .collect()
    }

    pub fn unpack(self, bytes: &[u8]) -> impl Iterator<Item = u64> {
        let value = |bytes: &[u8]| bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        bytes.chunks(self.bytes).map(value)
    }

    fn is_nan(self, bits: u64) -> bool {
        self.is_float() && bits & (self.sign() - 1) > self.encode(f64::INFINITY)
    }

    /// `bits`, but with a signalling NaN made quiet, since OpenCL leaves their treatment open.
    pub fn quiet(self, bits: u64) -> u64 {
        if self.is_nan(bits) { bits | self.encode(f64::INFINITY) >> 1 } else { bits }
    }

    /// Whether two values are at most `ulps` apart. Any NaN matches any other; an infinity or the
    /// sign of a zero must be exact.
    pub fn agree(self, a: u64, b: u64, ulps: u64) -> bool {
        if !self.is_float() || self.is_nan(a) || self.is_nan(b) {
            return a == b || (self.is_nan(a) && self.is_nan(b));
        }
        let is_infinite = |bits| bits & (self.sign() - 1) == self.encode(f64::INFINITY);
        a == b || (a.abs_diff(b) <= ulps && !is_infinite(a) && !is_infinite(b))
    }

    /// Values at which functions change their behaviour, with both signs.
    pub fn edges(self) -> Vec<u64> {
        let sign = self.sign();
        let positive: [u64; EDGES / 2] = if self.is_float() {
            let of = |value| self.encode(value);
            let infinity = of(f64::INFINITY);
            let normal = infinity & infinity.wrapping_neg();
            #[rustfmt::skip]
            let edges = [
                0, 1, normal - 1, normal, of(0.5) - 1, of(0.5), of(1.0) - 1, of(1.0), of(1.5), of(2.0),
                of(2.5), of(3.0), of(255.5), of(normal as f64) + 1, of(2f64.powi(63)), infinity - 1,
                infinity, self.quiet(infinity + 1),
            ];
            edges
        } else {
            #[rustfmt::skip]
            let edges = [
                0, 1, 2, 7, 8, 31, 64, 127, 128, 255, 256, 65_535, 65_520, (1 << 24) + 1,
                (1 << 53) + 1, sign / 2, sign - 1, sign,
            ];
            edges
        };
        let negative = |bits: u64| if self.is_float() { bits | sign } else { bits.wrapping_neg() };
        positive.into_iter().chain(positive.map(negative)).collect()
    }
}
