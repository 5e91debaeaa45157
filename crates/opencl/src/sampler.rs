//! Samplers.

use std::sync::Arc;

use opencl_sys::*;

use crate::context::{Context, Properties};
use crate::handle::{Handle, Object};
use crate::info::Info;
use crate::status::{Result, Status, require};

pub struct Sampler {
    handle: Handle,
    context: Arc<Context>,
    is_normalised: bool,
    addressing: cl_addressing_mode,
    filter: cl_filter_mode,
    properties: Properties,
}

impl Object for Sampler {
    const INVALID: Status = CL_INVALID_SAMPLER;

    fn handle(&self) -> &Handle {
        &self.handle
    }
}

impl Sampler {
    /// `settings` are whether coordinates are normalised, the addressing mode and the filter.
    pub fn new(
        context: Arc<Context>,
        settings: [u32; 3],
        properties: Properties,
    ) -> Result<Arc<Self>> {
        let [normalised, addressing, filter] = settings;
        let is_known = normalised <= CL_TRUE
            && (CL_ADDRESS_NONE..=CL_ADDRESS_MIRRORED_REPEAT).contains(&addressing)
            && (CL_FILTER_NEAREST..=CL_FILTER_LINEAR).contains(&filter);
        require(is_known, CL_INVALID_VALUE)?;
        let (handle, is_normalised) = (Handle::default(), normalised == CL_TRUE);
        Ok(Arc::new(Self { handle, context, is_normalised, addressing, filter, properties }))
    }

    pub fn with_properties(context: Arc<Context>, properties: Properties) -> Result<Arc<Self>> {
        let names =
            [CL_SAMPLER_NORMALIZED_COORDS, CL_SAMPLER_ADDRESSING_MODE, CL_SAMPLER_FILTER_MODE];
        let values = properties.values(names.map(u64::from)).ok_or(CL_INVALID_VALUE)?;
        let mut settings = [CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST];
        for (setting, value) in settings.iter_mut().zip(values) {
            *setting = value.map_or(Ok(*setting), u32::try_from).or(Err(CL_INVALID_VALUE))?;
        }
        Self::new(context, settings, properties)
    }

    /// The sampler as a kernel takes it: OpenCL C's `CLK_*` flags, which have the API's order.
    pub fn flags(&self) -> u64 {
        let addressing = (self.addressing - CL_ADDRESS_NONE) << 1;
        let filter = 0x10 << (self.filter - CL_FILTER_NEAREST);
        u64::from(u32::from(self.is_normalised) | addressing | filter)
    }

    pub fn info(&self, name: cl_sampler_info) -> Result<Info> {
        Ok(match name {
            CL_SAMPLER_REFERENCE_COUNT => Info::uint(self.handle.references()),
            CL_SAMPLER_CONTEXT => Info::size(self.context.handle().address()),
            CL_SAMPLER_NORMALIZED_COORDS => Info::bool(self.is_normalised),
            CL_SAMPLER_ADDRESSING_MODE => Info::uint(self.addressing),
            CL_SAMPLER_FILTER_MODE => Info::uint(self.filter),
            CL_SAMPLER_PROPERTIES => self.properties.info(),
            _ => return Err(CL_INVALID_VALUE),
        })
    }
}
