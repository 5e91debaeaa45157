//! Converts between colours and the pixels of each format.

use super::Image;
use crate::builtins::emit::{F16, F32, I32, Kind, Ty, U8, U16, U32, U64, Val};
use crate::builtins::rounding::{Mode, saturate};
use crate::image::{ABSENT, Encoding, Member, ORDERS, TYPES, sources};

/// The numbers that a kernel reads or writes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Colour {
    Float,
    Signed,
    Unsigned,
}

impl Colour {
    /// By the suffix of `read_image` or `write_image`.
    pub fn named(suffix: &str) -> Option<Self> {
        match suffix {
            "f" | "h" => Some(Self::Float),
            "i" => Some(Self::Signed),
            "ui" => Some(Self::Unsigned),
            _ => None,
        }
    }

    pub fn ty(self) -> Ty {
        match self {
            Self::Float => F32.times(4),
            Self::Signed => I32.times(4),
            Self::Unsigned => U32.times(4),
        }
    }
}

/// An image's format, as the kernel finds it.
#[derive(Clone, Copy)]
struct Format<'a> {
    order: Val<'a>,
    channel_type: Val<'a>,
}

/// The number, below 16, that `rows` give for `key`. Keys differ in their last hexadecimal digit,
/// so the table is one constant with a digit for each.
fn look_up<'a>(key: Val<'a>, rows: impl IntoIterator<Item = (u32, usize)>) -> Val<'a> {
    let digits = rows.into_iter().map(|(key, number)| (number as i64) << (key % 16 * 4));
    (key.code.int(U64, digits.sum()) >> ((key & 15) * 4)) & 15
}

impl<'a> Format<'a> {
    fn of(image: Image<'a>) -> Self {
        let [order, channel_type] =
            [Member::Order, Member::ChannelType].map(|member| image.member(member, 0));
        Self { order, channel_type }
    }

    fn by_order(self, number: impl Fn([u8; 4]) -> usize) -> Val<'a> {
        look_up(self.order, ORDERS.map(|(order, positions)| (order, number(positions))))
    }

    fn channels(self) -> Val<'a> {
        self.by_order(|positions| sources(positions).count())
    }

    /// Emits `access` for each size of channel, under the condition that the format has it.
    fn for_each_size(self, access: impl Fn(Ty)) {
        let bytes = look_up(self.channel_type, TYPES.map(|(ty, _, bytes)| (ty, bytes.into())));
        for channel in [U8, U16, U32] {
            bytes.code.when(bytes.eq(channel.bytes() as i64), || access(channel));
        }
    }

    fn has(self, encoding: Encoding) -> Val<'a> {
        let rows = TYPES.map(|(ty, own, _)| (ty, usize::from(own == encoding)));
        look_up(self.channel_type, rows).ne(0)
    }

    /// The colour that four channels hold.
    fn decode(self, channels: Val<'a>, colour: Colour) -> Val<'a> {
        let max = channels.ty.range().1 as i64;
        match (colour, channels.ty.bits) {
            (Colour::Signed, _) => channels.signed().to(I32),
            (Colour::Unsigned, _) => channels.to(U32),
            (Colour::Float, 32) => channels.view(colour.ty()),
            (Colour::Float, bits) => {
                let is_signed = self.has(Encoding::SignedNormalised);
                let whole = is_signed.pick(channels.signed().to(F32), channels.to(F32));
                let fraction = (whole / is_signed.pick(whole.like(max / 2), max)).max(-1.0);
                if bits == 8 {
                    return fraction;
                }
                self.has(Encoding::Float).pick(channels.view(F16.times(4)).to(F32), fraction)
            }
        }
    }

    /// Four channels of the unsigned type `channel` that hold `value`.
    fn encode(self, value: Val<'a>, colour: Colour, channel: Ty) -> Val<'a> {
        let (signed, max) = (channel.with_kind(Kind::Signed), channel.range().1 as i64);
        match (colour, channel.bits) {
            (_, 32) => value.bits(),
            (Colour::Signed, _) => saturate(value, signed).bits(),
            (Colour::Unsigned, _) => saturate(value, channel),
            (Colour::Float, bits) => {
                let fraction = self.has(Encoding::SignedNormalised).pick(
                    Mode::Nearest.convert(value * (max / 2), signed).bits(),
                    Mode::Nearest.convert(value * max, channel),
                );
                if bits == 8 {
                    return fraction;
                }
                self.has(Encoding::Float).pick(value.to(F16).bits(), fraction)
            }
        }
    }
}

impl<'a> Image<'a> {
    /// The colour of a pixel, or the border's unless `is_pixel`. The border is a pixel of zeros.
    pub(super) fn load(self, indices: &[Val<'a>], is_pixel: Val<'a>, colour: Colour) -> Val<'a> {
        let (code, format, ty) = (is_pixel.code, Format::of(self), colour.ty());
        let positions = [0, 1, 2, 3].map(|part| format.by_order(|all| all[part].into()));
        let found = code.variable(ty);
        found.store(code.int(ty, 0));
        code.when(is_pixel, || {
            format.for_each_size(|channel| {
                let pixel = self.address(indices, format.channels() * channel.bytes() as i64);
                // An absent part reads the first channel, and is replaced below.
                let load = |at: Val<'a>| pixel.offset(at & 3, channel.bytes()).load(channel);
                found.store(format.decode(code.vector(&positions.map(load)), colour));
            });
        });
        let defaults = code.vector(&[0, 0, 0, 1].map(|number| code.int(ty.lane(), number)));
        code.vector(&positions).eq(i64::from(ABSENT)).pick(defaults, found.load(ty))
    }

    pub(super) fn store(self, indices: &[Val<'a>], value: Val<'a>, colour: Colour) {
        let (code, format) = (value.code, Format::of(self));
        let channels = format.channels();
        format.for_each_size(|channel| {
            let pixel = self.address(indices, channels * channel.bytes() as i64);
            let encoded = format.encode(value, colour, channel);
            for index in 0..4 {
                let source = format.by_order(|all| sources(all).nth(index).unwrap_or(0));
                let index = code.int(U64, index as i64);
                code.when(index.lt(channels), || {
                    pixel.offset(index, channel.bytes()).store(encoded.lane_at(source));
                });
            }
        });
    }
}
