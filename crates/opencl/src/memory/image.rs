//! Images. An array's layer is one more coordinate, so each is a box of pixels.

use std::sync::Arc;

use opencl_sys::*;
use passwright_workgroup::image::{Descriptor, Format};

use super::{Creation, Flags, Memory, Region, Shape};
use crate::device::{self, MAX_IMAGE_BUFFER_PIXELS, MAX_IMAGE_DEPTH, MAX_IMAGE_SIDE};
use crate::ffi::HostPointer;
use crate::handle::find;
use crate::info::Info;
use crate::queue::Work;
use crate::status::{Result, require};

pub struct Image {
    pub(super) kind: cl_mem_object_type,
    pub(super) format: Format,
    /// The pixels along each coordinate.
    size: [usize; 3],
    shape: Shape,
}

/// A `cl_image_desc`, and the format.
pub struct ImageDescription {
    pub format: Option<cl_image_format>,
    pub fields: Option<cl_image_desc>,
}

pub fn supported_formats(
    flags: cl_mem_flags,
    kind: cl_mem_object_type,
) -> Result<Vec<cl_image_format>> {
    Flags::new(flags & !CL_MEM_KERNEL_READ_AND_WRITE)?;
    require(
        (CL_MEM_OBJECT_IMAGE2D..=CL_MEM_OBJECT_IMAGE1D_BUFFER).contains(&kind),
        CL_INVALID_VALUE,
    )?;
    let spell = |format: Format| cl_image_format {
        image_channel_order: format.order(),
        image_channel_data_type: format.channel_type(),
    };
    Ok(Format::all().map(spell).collect())
}

#[allow(non_upper_case_globals, reason = "these are the names of the C API")]
fn parse_format(format: Option<cl_image_format>) -> Result<Format> {
    let format = format.ok_or(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)?;
    let (order, ty) = (format.image_channel_order, format.image_channel_data_type);
    let is_unsupported = match (order, ty) {
        (CL_RGB | CL_RGBx, CL_UNORM_SHORT_565..=CL_UNORM_INT_101010) => true,
        (CL_RGBA, CL_UNORM_INT_101010_2) => true,
        (CL_Rx | CL_RGx | CL_DEPTH..=CL_ABGR, _) => Format::new(CL_R, ty).is_some(),
        _ => false,
    };
    require(!is_unsupported, CL_IMAGE_FORMAT_NOT_SUPPORTED)?;
    Format::new(order, ty).ok_or(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)
}

/// The pixels along each coordinate.
fn parse_size(fields: &cl_image_desc) -> Result<[usize; 3]> {
    let (width, height, layers) =
        (fields.image_width, fields.image_height, fields.image_array_size);
    let (side, depth) = (MAX_IMAGE_SIDE, MAX_IMAGE_DEPTH);
    let (size, limits) = match fields.image_type {
        CL_MEM_OBJECT_IMAGE1D => ([width, 1, 1], [side, 1, 1]),
        CL_MEM_OBJECT_IMAGE1D_BUFFER => ([width, 1, 1], [MAX_IMAGE_BUFFER_PIXELS, 1, 1]),
        CL_MEM_OBJECT_IMAGE1D_ARRAY => ([width, layers, 1], [side, depth, 1]),
        CL_MEM_OBJECT_IMAGE2D => ([width, height, 1], [side, side, 1]),
        CL_MEM_OBJECT_IMAGE2D_ARRAY => ([width, height, layers], [side, side, depth]),
        CL_MEM_OBJECT_IMAGE3D => ([width, height, fields.image_depth], [depth; 3]),
        _ => return Err(CL_INVALID_IMAGE_DESCRIPTOR),
    };
    require(fields.num_mip_levels == 0 && fields.num_samples == 0, CL_INVALID_IMAGE_DESCRIPTOR)?;
    let fits = (0..3).all(|axis| (1..=limits[axis]).contains(&size[axis]));
    require(fits, CL_INVALID_IMAGE_SIZE).map(|()| size)
}

/// The shape of a box of `size` bytes, rows and slices, which the application describes by the row
/// and slice pitches of an image of this `kind`.
fn host_shape(
    kind: cl_mem_object_type,
    size: [usize; 3],
    [row, slice]: [usize; 2],
) -> Result<Shape> {
    match kind {
        CL_MEM_OBJECT_IMAGE3D | CL_MEM_OBJECT_IMAGE2D_ARRAY => Shape::new(size, [row, slice]),
        CL_MEM_OBJECT_IMAGE1D_ARRAY => Shape::new(size, [row.max(slice), 0]),
        _ => Shape::new(size, [row, 0]),
    }
}

impl Creation {
    pub fn image(self, description: &ImageDescription) -> Result<Arc<Memory>> {
        let flags = self.validate()?;
        let format = parse_format(description.format)?;
        let fields = description.fields.as_ref().ok_or(CL_INVALID_IMAGE_DESCRIPTOR)?;
        let (kind, size, pixel) = (fields.image_type, parse_size(fields)?, format.pixel_bytes());
        let pitches = [fields.image_row_pitch, fields.image_slice_pitch];
        let is_on_buffer = kind == CL_MEM_OBJECT_IMAGE1D_BUFFER;
        let is_sound = (self.host.is_some() || pitches == [0, 0])
            && pitches[0].is_multiple_of(pixel)
            && is_on_buffer != fields.buffer.is_null();
        let given = host_shape(kind, [size[0] * pixel, size[1], size[2]], pitches);
        let given = given.ok().filter(|_| is_sound).ok_or(CL_INVALID_IMAGE_DESCRIPTOR)?;
        let shape = if flags.has(CL_MEM_USE_HOST_PTR) { given } else { given.packed() };
        let (image, len) = (Some(Image { kind, format, size, shape }), shape.padded_bytes());

        if is_on_buffer {
            let buffer = find::<Memory>(fields.buffer.addr()).ok().filter(|it| it.image.is_none());
            let buffer = buffer.ok_or(CL_INVALID_IMAGE_DESCRIPTOR)?;
            self.context.require_same(&buffer.context)?;
            let flags = buffer.flags.narrow(self.flags)?;
            let bytes = buffer.bytes.slice(0, len).ok_or(CL_INVALID_IMAGE_SIZE)?;
            return Ok(Arc::new(Memory {
                image,
                parent: Some(buffer),
                ..self.finish(flags, bytes)
            }));
        }
        require(len <= device::max_allocation(), CL_MEM_OBJECT_ALLOCATION_FAILURE)?;
        let (host, bytes) = (self.host, self.storage(len)?);
        let memory = Arc::new(Memory { image, ..self.finish(flags, bytes) });
        if flags.has(CL_MEM_COPY_HOST_PTR) {
            memory.pixels([0; 3], size)?.copy_now(&Region::of_host(host, [0; 3], given)?);
        }
        Ok(memory)
    }
}

impl Image {
    /// The pitches of rows and of slices, as the API gives them.
    pub fn pitches(&self) -> [usize; 2] {
        let [row, slice] = self.shape.pitches();
        match self.kind {
            CL_MEM_OBJECT_IMAGE3D | CL_MEM_OBJECT_IMAGE2D_ARRAY => [row, slice],
            CL_MEM_OBJECT_IMAGE1D_ARRAY => [row, row],
            _ => [row, 0],
        }
    }

    /// The shape of the application's side of a read or a write of `region`.
    pub fn host_shape(&self, region: &Region, pitches: [usize; 2]) -> Result<Shape> {
        host_shape(self.kind, region.shape.size(), pitches)
    }
}

impl Memory {
    pub fn as_image(&self) -> Result<&Image> {
        self.image.as_ref().ok_or(CL_INVALID_MEM_OBJECT)
    }

    /// A box of an image, in pixels.
    pub fn pixels(self: &Arc<Self>, origin: [usize; 3], size: [usize; 3]) -> Result<Region> {
        let image = self.as_image()?;
        let fits = |axis: usize| origin[axis].saturating_add(size[axis]) <= image.size[axis];
        require((0..3).all(fits), CL_INVALID_VALUE)?;
        let in_bytes = |[x, y, z]: [usize; 3]| [x * image.format.pixel_bytes(), y, z];
        Region::of_memory(
            self,
            in_bytes(origin),
            Shape::new(in_bytes(size), image.shape.pitches())?,
        )
    }

    /// A fill of `region`, which is a part of this image, with the four numbers at `colour`.
    pub fn fill_pixels(&self, region: Region, colour: Option<HostPointer>) -> Result<Work> {
        let colour = colour.ok_or(CL_INVALID_VALUE)?.bytes(16).to_vec();
        let colour = std::array::from_fn(|part| u32::from_ne_bytes(colour.as_chunks().0[part]));
        Ok(region.fill(self.as_image()?.format.encode(colour)))
    }

    /// What a kernel is given for an image.
    pub fn descriptor(&self) -> Option<Descriptor> {
        self.image.as_ref().map(|image| Descriptor {
            pixels: self.bytes.address() as u64,
            size: image.size.map(|count| count as u64),
            pitches: image.shape.pitches().map(|bytes| bytes as u64),
            format: image.format,
        })
    }

    pub fn image_info(&self, name: cl_image_info) -> Result<Info> {
        let image @ &Image { kind, format, size: [x, y, z], .. } = self.as_image()?;
        let [height, depth, layers] = match kind {
            CL_MEM_OBJECT_IMAGE1D_ARRAY => [0, 0, y],
            CL_MEM_OBJECT_IMAGE2D => [y, 0, 0],
            CL_MEM_OBJECT_IMAGE2D_ARRAY => [y, 0, z],
            CL_MEM_OBJECT_IMAGE3D => [y, z, 0],
            _ => [0; 3],
        };
        Ok(match name {
            CL_IMAGE_FORMAT => Info::uints(&[format.order(), format.channel_type()]),
            CL_IMAGE_ELEMENT_SIZE => Info::size(format.pixel_bytes()),
            CL_IMAGE_ROW_PITCH => Info::size(image.pitches()[0]),
            CL_IMAGE_SLICE_PITCH => Info::size(image.pitches()[1]),
            CL_IMAGE_WIDTH => Info::size(x),
            CL_IMAGE_HEIGHT => Info::size(height),
            CL_IMAGE_DEPTH => Info::size(depth),
            CL_IMAGE_ARRAY_SIZE => Info::size(layers),
            CL_IMAGE_BUFFER => return self.info(CL_MEM_ASSOCIATED_MEMOBJECT),
            CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => Info::uint(0),
            _ => return Err(CL_INVALID_VALUE),
        })
    }
}
