//! Chooses and weighs the pixels of a read, after "Image Addressing and Filtering" in the OpenCL C
//! specification. Where that leaves a read outside the image undefined, it gives the nearest edge.

use super::Image;
use super::pixels::Colour;
use crate::builtins::emit::{BOOL, F32, I32, Val};
use crate::builtins::rounding::Mode;

// The fields of a sampler, with the values of OpenCL C's `CLK_*` macros.
const NORMALISED: i64 = 0x1;
const ADDRESSING: i64 = 0xe;
const CLAMP_TO_BORDER: i64 = 0x4;
const REPEAT: i64 = 0x6;
const MIRRORED_REPEAT: i64 = 0x8;
const LINEAR: i64 = 0x20;

impl<'a> Image<'a> {
    pub(super) fn read(self, sampler: Val<'a>, at: Val<'a>, colour: Colour) -> Val<'a> {
        let code = at.code;
        let layer = self.is_array.then(|| Mode::Nearest.convert(at.lane(self.axes), I32));
        let fetch = |indices| self.fetch(sampler, indices, layer, colour);
        if at.ty.is_int() {
            return fetch((0..self.axes).map(|axis| at.lane(axis).to(I32)).collect());
        }
        let places: Vec<_> =
            (0..self.axes).map(|axis| self.in_pixels(sampler, axis, at.lane(axis))).collect();
        let below = |place: Val<'a>| Mode::Down.convert(place, I32);
        let is_nearest = sampler.constant().is_some_and(|flags| flags as i64 & LINEAR == 0);
        if is_nearest || colour != Colour::Float {
            return fetch(places.into_iter().map(below).collect());
        }

        // One loop serves both filters, so that a read holds one copy of the code for the formats.
        let is_linear = (sampler & LINEAR).ne(0);
        let corners = is_linear.pick(code.int(I32, 1 << self.axes), 1);
        let [_, sum] = code.repeat(
            [code.int(I32, 0), code.float(colour.ty(), 0.0)],
            |[corner, _]| corner.lt(corners),
            |[corner, sum]| {
                let (mut indices, mut weight) = (Vec::new(), code.float(F32, 1.0));
                for (axis, &place) in (0i64..).zip(&places) {
                    let (start, step) = (is_linear.pick(place - 0.5, place), (corner >> axis) & 1);
                    let fraction = start - Mode::Down.whole(start);
                    weight = weight * step.ne(0).pick(fraction, -fraction + 1.0);
                    indices.push(below(start).min(i64::from(i32::MAX - 1)) + step);
                }
                let pixel = fetch(indices);
                [corner + 1, is_linear.pick(sum + pixel * weight, pixel)]
            },
        );
        sum
    }

    /// A coordinate in units of pixels, inside the image if the sampler repeats it.
    fn in_pixels(self, sampler: Val<'a>, axis: u32, coordinate: Val<'a>) -> Val<'a> {
        let (x, addressing) = (coordinate.to(F32), sampler & ADDRESSING);
        let repeated = x - Mode::Down.whole(x);
        let mirrored = (x - Mode::Nearest.whole(x * 0.5) * 2.0).abs();
        let folded = x.except(addressing.eq(REPEAT), repeated);
        let folded = folded.except(addressing.eq(MIRRORED_REPEAT), mirrored);
        (sampler & NORMALISED).ne(0).pick(folded * self.size(axis).to(F32), x)
    }

    /// The colour at `indices`, which may lie outside the image.
    fn fetch(
        self,
        sampler: Val<'a>,
        mut indices: Vec<Val<'a>>,
        layer: Option<Val<'a>>,
        colour: Colour,
    ) -> Val<'a> {
        let addressing = sampler & ADDRESSING;
        let mut inside = sampler.code.int(BOOL, 1);
        for (axis, index) in (0..).zip(&mut indices) {
            let size = self.size(axis);
            let wrapped = index.except(index.lt(0), *index + size).except(index.ge(size), 0);
            inside = inside & self.contains(axis, *index);
            *index = index.except(addressing.eq(REPEAT), wrapped).clamp(0, size - 1);
        }
        indices.extend(layer.map(|layer| layer.clamp(0, self.size(self.axes) - 1)));
        self.load(&indices, inside | addressing.ne(CLAMP_TO_BORDER), colour)
    }
}
