//! The image functions of OpenCL C 1.2.
//!
//! An image points to a [`Descriptor`](crate::image::Descriptor), so its format is known only when
//! the kernel runs. [`sampling`] chooses pixels, and [`pixels`] converts them.

mod pixels;
mod sampling;

use passwright_ir::CastOp;

use self::pixels::Colour;
use super::mangling;
use crate::builtins::checked::Purpose;
use crate::builtins::emit::{Code, F32, I32, U64, Val};
use crate::image::Member;

/// What clang calls to make a sampler from a constant.
pub const SAMPLER: &str = "__translate_sampler_initializer";

#[derive(Clone, Copy)]
struct Image<'a> {
    descriptor: Val<'a>,
    /// The coordinates that a sampler applies to.
    axes: u32,
    /// Whether one more coordinate chooses a layer.
    is_array: bool,
}

/// The sampler that has these `flags`.
pub(super) fn constant_sampler(flags: Val<'_>) -> Val<'_> {
    let code = flags.code;
    let word = flags.constant().map_or_else(|| flags.to(U64), |it| code.int(U64, it as i64));
    // Before LLVM 17, a sampler was a pointer.
    if code.result.is_int() { word } else { word.cast(CastOp::IntToPtr, code.result) }
}

/// Emits the image function `name`, whose parameters are `mangled`.
pub(super) fn expand<'a>(
    code: &'a Code<'a>,
    name: &str,
    mut mangled: &str,
    args: &[Val<'a>],
) -> Option<Val<'a>> {
    let ty = mangling::identifier(&mut mangled)?.strip_prefix("ocl_image")?;
    let (axes, is_array) = match ty.rsplit_once('_')?.0 {
        "1d" | "1d_buffer" => (1, false),
        "1d_array" => (1, true),
        "2d" => (2, false),
        "2d_array" => (2, true),
        "3d" => (3, false),
        _ => return None,
    };
    let (&descriptor, args) = args.split_first().filter(|(first, _)| first.is_pointer())?;
    let image = Image { descriptor, axes, is_array };
    let colour = |prefix| name.strip_prefix(prefix).and_then(Colour::named);
    let is_position = |at: Val<'a>| at.ty.lanes == image.coordinates().next_power_of_two();
    Some(match (name, args) {
        ("get_image_width", []) => image.size(0),
        ("get_image_height", []) => image.size(1),
        ("get_image_depth", []) => image.size(2),
        ("get_image_array_size", []) if is_array => image.size(axes).to(U64),
        ("get_image_channel_order", []) => image.member(Member::Order, 0).to(I32),
        ("get_image_channel_data_type", []) => image.member(Member::ChannelType, 0).to(I32),
        ("get_image_dim", []) => {
            let size = |axis| if axis < axes { image.size(axis) } else { code.int(I32, 0) };
            code.vector(&(0..axes.next_power_of_two()).map(size).collect::<Vec<_>>())
        }
        (_, &[at, value]) if is_position(at) && at.ty.is_int() && value.ty.lanes == 4 => {
            image.write(at, value, colour("write_image")?)
        }
        (_, &[at]) if is_position(at) && code.result.lanes == 4 => {
            image.read(code.int(U64, 0), at, colour("read_image")?).to(code.result)
        }
        (_, &[sampler, at]) if is_position(at) && code.result.lanes == 4 => {
            let is_pointer = sampler.is_pointer();
            let sampler = if is_pointer { sampler.cast(CastOp::PtrToInt, U64) } else { sampler };
            image.read(sampler.view(U64), at, colour("read_image")?).to(code.result)
        }
        _ => return None,
    })
}

impl<'a> Image<'a> {
    fn coordinates(self) -> u32 {
        self.axes + u32::from(self.is_array)
    }

    fn member_address(self, member: Member, index: u32) -> Val<'a> {
        let word = self.descriptor.code.int(U64, member as i64 + i64::from(index));
        self.descriptor.offset(word, 8)
    }

    fn member(self, member: Member, index: u32) -> Val<'a> {
        self.member_address(member, index).load(U64)
    }

    fn size(self, axis: u32) -> Val<'a> {
        self.member(Member::Size, axis).to(I32)
    }

    fn contains(self, axis: u32, index: Val<'a>) -> Val<'a> {
        index.unsigned().lt(self.size(axis).unsigned())
    }

    /// The address of the pixel with these indices.
    fn address(self, indices: &[Val<'a>], pixel_bytes: Val<'a>) -> Val<'a> {
        let at = self.member_address(Member::Pixels, 0);
        let first = at.load_with(at.access(U64, None), self.descriptor.ty);
        (0..).zip(indices).fold(first, |address, (axis, index)| {
            let step = if axis == 0 { pixel_bytes } else { self.member(Member::Pitches, axis - 1) };
            address.offset(index.to(U64) * step, 1)
        })
    }

    /// A write outside the image is undefined. A CPU drops it, as GPUs do. In the interpreter it
    /// goes just in front of the pixels, so that it is reported.
    fn write(self, at: Val<'a>, value: Val<'a>, colour: Colour) -> Val<'a> {
        let code = at.code;
        let value = if colour == Colour::Float { value.to(F32) } else { value };
        let value = value.view(colour.ty());
        let mut indices: Vec<_> = (0..self.coordinates()).map(|it| at.lane(it).to(I32)).collect();
        let inside = (0..).zip(&indices).map(|(axis, &index)| self.contains(axis, index));
        let inside = inside.reduce(|all, next| all & next).expect("an image has a coordinate");
        if code.purpose == Purpose::Interpretation {
            for (axis, index) in indices.iter_mut().enumerate() {
                *index = inside.pick(*index, -i64::from(axis == 0));
            }
            self.store(&indices, value, colour);
        } else {
            code.when(inside, || self.store(&indices, value, colour));
        }
        code.nothing()
    }
}
