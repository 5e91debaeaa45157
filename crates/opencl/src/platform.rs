//! The one platform.

use opencl_sys::*;

use crate::handle::Slot;
use crate::info::Info;
use crate::settings::is_checking;
use crate::status::{Result, require};

pub static PLATFORM: Slot = Slot::new();

pub const NAME: &str = "passwright";
pub const PROFILE: &str = "FULL_PROFILE";
pub const OPENCL_VERSION: cl_version = make_version(3, 0, 0);

/// Applications key their caches of binaries by this, and a check needs binaries with source lines.
pub fn driver_version() -> String {
    format!("{}{}", env!("CARGO_PKG_VERSION"), if is_checking() { "-check" } else { "" })
}

pub fn version() -> String {
    format!("OpenCL 3.0 {NAME} {}", driver_version())
}

/// A null platform stands for ours.
pub fn validate(platform: usize) -> Result {
    require(platform == 0 || platform == PLATFORM.address(), CL_INVALID_PLATFORM)
}

pub fn info(name: cl_platform_info) -> Result<Info> {
    Ok(match name {
        CL_PLATFORM_PROFILE => Info::text(PROFILE),
        CL_PLATFORM_VERSION => Info::text(version()),
        CL_PLATFORM_NUMERIC_VERSION => Info::uint(OPENCL_VERSION),
        CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => Info::text(NAME),
        CL_PLATFORM_EXTENSIONS => Info::text("cl_khr_icd"),
        CL_PLATFORM_EXTENSIONS_WITH_VERSION => {
            Info::versions([("cl_khr_icd", make_version(1, 0, 0))])
        }
        CL_PLATFORM_HOST_TIMER_RESOLUTION => Info::ulong(1),
        CL_PLATFORM_ICD_SUFFIX_KHR => Info::text("PW"),
        _ => return Err(CL_INVALID_VALUE),
    })
}
