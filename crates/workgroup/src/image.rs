//! OpenCL's images, as a host gives them to a kernel.
//!
//! An image argument is a pointer to a [`Descriptor`]. A sampler is a 64-bit integer that holds
//! OpenCL C's `CLK_*` flags.

use passwright_core::{Float, FloatFormat};

/// In the place of a channel's position: the pixel doesn't store this part of a colour.
pub(crate) const ABSENT: u8 = 4;

/// Each `cl_channel_order`, and the positions of red, green, blue and alpha in its pixels.
pub(crate) const ORDERS: [(u32, [u8; 4]); 9] = [
    (0x10B0, [0, ABSENT, ABSENT, ABSENT]), // CL_R
    (0x10B1, [ABSENT, ABSENT, ABSENT, 0]), // CL_A
    (0x10B2, [0, 1, ABSENT, ABSENT]),      // CL_RG
    (0x10B3, [0, ABSENT, ABSENT, 1]),      // CL_RA
    (0x10B5, [0, 1, 2, 3]),                // CL_RGBA
    (0x10B6, [2, 1, 0, 3]),                // CL_BGRA
    (0x10B7, [1, 2, 3, 0]),                // CL_ARGB
    (0x10B8, [0, 0, 0, 0]),                // CL_INTENSITY
    (0x10B9, [0, 0, 0, ABSENT]),           // CL_LUMINANCE
];

/// How the bits of a channel stand for a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    SignedNormalised,
    UnsignedNormalised,
    Signed,
    Unsigned,
    Float,
}

/// Each `cl_channel_type`, with its encoding and its bytes.
pub(crate) const TYPES: [(u32, Encoding, u8); 12] = [
    (0x10D0, Encoding::SignedNormalised, 1),
    (0x10D1, Encoding::SignedNormalised, 2),
    (0x10D2, Encoding::UnsignedNormalised, 1),
    (0x10D3, Encoding::UnsignedNormalised, 2),
    (0x10D7, Encoding::Signed, 1),
    (0x10D8, Encoding::Signed, 2),
    (0x10D9, Encoding::Signed, 4),
    (0x10DA, Encoding::Unsigned, 1),
    (0x10DB, Encoding::Unsigned, 2),
    (0x10DC, Encoding::Unsigned, 4),
    (0x10DD, Encoding::Float, 2),
    (0x10DE, Encoding::Float, 4),
];

/// For each channel of a pixel with these `positions`, the part of a colour that is written to it.
pub(crate) fn sources(positions: [u8; 4]) -> impl Iterator<Item = usize> {
    (0..ABSENT).map_while(move |channel| positions.iter().position(|&at| at == channel))
}

/// A format of pixels that kernels can read and write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    order: u32,
    channel_type: u32,
    positions: [u8; 4],
    encoding: Encoding,
    channel_bytes: u8,
}

impl Format {
    /// The format with this `cl_channel_order` and `cl_channel_type`, if it is supported.
    pub fn new(order: u32, channel_type: u32) -> Option<Self> {
        let (_, positions) = ORDERS.into_iter().find(|row| row.0 == order)?;
        let (_, encoding, channel_bytes) = TYPES.into_iter().find(|row| row.0 == channel_type)?;
        let is_allowed = match positions {
            // OpenCL has grey pixels only as fractions, and reordered channels only as bytes.
            [0, 0, ..] => !matches!(encoding, Encoding::Signed | Encoding::Unsigned),
            [1 | 2, ..] => channel_bytes == 1,
            _ => true,
        };
        is_allowed.then_some(Self { order, channel_type, positions, encoding, channel_bytes })
    }

    /// Every supported format.
    pub fn all() -> impl Iterator<Item = Self> {
        let of_order = |order| TYPES.into_iter().filter_map(move |row| Self::new(order, row.0));
        ORDERS.into_iter().flat_map(move |(order, _)| of_order(order))
    }

    /// The `cl_channel_order`.
    pub fn order(self) -> u32 {
        self.order
    }

    /// The `cl_channel_type`.
    pub fn channel_type(self) -> u32 {
        self.channel_type
    }

    /// The size of a pixel.
    pub fn pixel_bytes(self) -> usize {
        sources(self.positions).count() * usize::from(self.channel_bytes)
    }

    /// The pixel that a kernel would write for a `colour`: the bits of four integers if the
    /// channels are integers, and else of four floats.
    pub fn encode(self, colour: [u32; 4]) -> Vec<u8> {
        let bytes = usize::from(self.channel_bytes);
        let channel = |source: usize| self.encode_channel(colour[source]).to_le_bytes();
        sources(self.positions).flat_map(|source| channel(source).into_iter().take(bytes)).collect()
    }

    fn encode_channel(self, bits: u32) -> i64 {
        let unsigned_max = (1i64 << (8 * self.channel_bytes)) - 1;
        let signed_max = unsigned_max / 2;
        let scaled = |max: i64| (f32::from_bits(bits) * max as f32).round_ties_even() as i64;
        match self.encoding {
            Encoding::SignedNormalised => scaled(signed_max).clamp(!signed_max, signed_max),
            Encoding::UnsignedNormalised => scaled(unsigned_max).clamp(0, unsigned_max),
            Encoding::Signed => i64::from(bits.cast_signed()).clamp(!signed_max, signed_max),
            Encoding::Unsigned => i64::from(bits).min(unsigned_max),
            Encoding::Float if self.channel_bytes == 2 => {
                Float::from_f64(FloatFormat::Half, f32::from_bits(bits).into()).to_bits() as i64
            }
            Encoding::Float => bits.into(),
        }
    }
}

/// Where an image's pixels are: `struct passwright_image` of `passwright.h`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Descriptor {
    /// The address of the first pixel, aligned like a channel.
    pub pixels: u64,
    /// The pixels along each coordinate, or 1. The layer of an array is its last coordinate.
    pub size: [u64; 3],
    /// The bytes between neighbours along the second and the third coordinate.
    pub pitches: [u64; 2],
    /// The format of the pixels.
    pub format: Format,
}

/// The first 64-bit word of each member of `struct passwright_image`.
#[derive(Clone, Copy)]
pub(crate) enum Member {
    Pixels = 0,
    Size = 1,
    Pitches = 4,
    Order = 6,
    ChannelType = 7,
}

impl Descriptor {
    /// The struct as a kernel reads it.
    pub fn to_bytes(self) -> Vec<u8> {
        let format = [self.format.order, self.format.channel_type].map(u64::from);
        let words = [&[self.pixels][..], &self.size, &self.pitches, &format].concat();
        words.into_iter().flat_map(u64::to_le_bytes).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colours_are_reordered_rounded_and_saturated() {
        let encode = |order, ty, colour| Format::new(order, ty).unwrap().encode(colour);
        let floats = [0.5, -1.0, 2.0, f32::NAN].map(f32::to_bits);
        assert_eq!(encode(0x10B6, 0x10D2, floats), [255, 0, 128, 0]);
        assert_eq!(encode(0x10B5, 0x10D0, floats), [64, 0x81, 127, 0]);
        assert_eq!(encode(0x10B9, 0x10DD, floats), [0x00, 0x38]);
        assert_eq!(encode(0x10B3, 0x10D7, [200, 0, 0, -200i32 as u32]), [127, 0x80]);
        assert_eq!(Format::new(0x10B6, 0x10DE), None);
    }
}
