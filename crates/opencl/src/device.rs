//! The one device: its limits, and what it says of itself.

use opencl_sys::*;

use crate::handle::Slot;
use crate::host::HOST;
use crate::info::Info;
use crate::platform::{self, OPENCL_VERSION, PLATFORM};
use crate::status::{Result, require};

pub static DEVICE: Slot = Slot::new();

pub const MAX_GROUP_SIZE: usize = 4096;
/// Groups of a multiple of this many work-items fill the vector registers.
pub const PREFERRED_MULTIPLE: usize = 16;
pub const SUB_GROUP_SIZE: usize = 32;
pub const LOCAL_MEMORY_BYTES: u64 = 1 << 20;
/// The alignment of buffers, which is that of the largest type.
pub const ALIGNMENT: usize = 128;
pub const MAX_IMAGE_SIDE: usize = 1 << 15;
/// Each side of a three-dimensional image, and the layers of an array.
pub const MAX_IMAGE_DEPTH: usize = 2048;
pub const MAX_IMAGE_BUFFER_PIXELS: usize = 1 << 27;
pub const QUEUE_PROPERTIES: cl_command_queue_properties =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

/// The extensions of OpenCL C, apart from those for sub-groups.
pub const LANGUAGE_EXTENSIONS: [&str; 10] = [
    "cl_khr_3d_image_writes",
    "cl_khr_byte_addressable_store",
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
];
pub const SUB_GROUP_EXTENSIONS: [&str; 3] =
    ["cl_khr_subgroups", "cl_khr_subgroup_shuffle", "cl_khr_subgroup_shuffle_relative"];

/// The optional features of OpenCL C 3.0.
pub const FEATURES: [&str; 11] = [
    "__opencl_c_3d_image_writes",
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_all_devices",
    "__opencl_c_atomic_scope_device",
    "__opencl_c_fp64",
    "__opencl_c_images",
    "__opencl_c_int64",
    "__opencl_c_read_write_images",
    "__opencl_c_subgroups",
    "__opencl_c_work_group_collective_functions",
];

const FLOATS: cl_device_fp_config = CL_FP_DENORM
    | CL_FP_INF_NAN
    | CL_FP_ROUND_TO_NEAREST
    | CL_FP_ROUND_TO_ZERO
    | CL_FP_ROUND_TO_INF
    | CL_FP_FMA;
const ATOMICS: cl_device_atomic_capabilities = CL_DEVICE_ATOMIC_ORDER_RELAXED
    | CL_DEVICE_ATOMIC_ORDER_ACQ_REL
    | CL_DEVICE_ATOMIC_ORDER_SEQ_CST
    | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP
    | CL_DEVICE_ATOMIC_SCOPE_DEVICE
    | CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES;

pub fn max_allocation() -> usize {
    (HOST.memory_bytes / 2) as usize
}

pub fn validate(device: usize) -> Result {
    require(device == DEVICE.address(), CL_INVALID_DEVICE)
}

/// Fails unless the device is of one of the types that are `wanted`.
pub fn match_type(wanted: cl_device_type) -> Result {
    let ours = CL_DEVICE_TYPE_DEFAULT | CL_DEVICE_TYPE_CPU;
    let known = ours | CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR | CL_DEVICE_TYPE_CUSTOM;
    require(wanted & known != 0, CL_INVALID_DEVICE_TYPE)?;
    require(wanted & ours != 0, CL_DEVICE_NOT_FOUND)
}

pub fn info(name: cl_device_info) -> Result<Info> {
    let mut answers = [identity, limit, capability, absent_feature].into_iter();
    answers.find_map(|answer| answer(name)).ok_or(CL_INVALID_VALUE)
}

fn identity(name: cl_device_info) -> Option<Info> {
    Some(match name {
        CL_DEVICE_TYPE => Info::ulong(CL_DEVICE_TYPE_CPU),
        CL_DEVICE_NAME => Info::text(&HOST.cpu_name),
        CL_DEVICE_VENDOR => Info::text(platform::NAME),
        CL_DEVICE_VENDOR_ID => Info::uint(0),
        CL_DEVICE_PLATFORM => Info::size(PLATFORM.address()),
        CL_DEVICE_PROFILE => Info::text(platform::PROFILE),
        CL_DEVICE_VERSION => Info::text(platform::version()),
        CL_DRIVER_VERSION => Info::text(platform::driver_version()),
        CL_DEVICE_NUMERIC_VERSION => Info::uint(OPENCL_VERSION),
        CL_DEVICE_OPENCL_C_VERSION => Info::text(format!("OpenCL C 1.2 {}", platform::NAME)),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => Info::versions(
            [(1, 0), (1, 1), (1, 2), (3, 0)].map(|(a, b)| ("OpenCL C", make_version(a, b, 0))),
        ),
        // The form of a version, for a device that has never been submitted.
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => Info::text("v0000-01-01-00"),
        CL_DEVICE_REFERENCE_COUNT => Info::uint(1),
        CL_DEVICE_MAX_COMPUTE_UNITS => Info::uint(HOST.cores as u32),
        CL_DEVICE_MAX_CLOCK_FREQUENCY => Info::uint(HOST.megahertz),
        CL_DEVICE_ADDRESS_BITS => Info::uint(64),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => Info::uint(CL_READ_WRITE_CACHE),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => Info::uint(64),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => Info::ulong(HOST.cache_bytes),
        CL_DEVICE_LOCAL_MEM_TYPE => Info::uint(CL_GLOBAL),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => Info::size(1),
        // Work-items become the lanes of vectors, which works best where each computes scalars.
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF => Info::uint(1),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR => lanes(1),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT | CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => lanes(2),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_INT | CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT => lanes(4),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG | CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => lanes(8),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => Info::size(PREFERRED_MULTIPLE),
        _ => return None,
    })
}

fn lanes(bytes: u32) -> Info {
    Info::uint((HOST.vector_bytes / bytes).min(16))
}

fn limit(name: cl_device_info) -> Option<Info> {
    Some(match name {
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => Info::uint(3),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => Info::sizes(&[MAX_GROUP_SIZE; 3]),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => Info::size(MAX_GROUP_SIZE),
        CL_DEVICE_MAX_NUM_SUB_GROUPS => Info::uint((MAX_GROUP_SIZE / SUB_GROUP_SIZE) as u32),
        CL_DEVICE_GLOBAL_MEM_SIZE => Info::ulong(HOST.memory_bytes),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => Info::ulong(max_allocation() as u64),
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => Info::ulong(max_allocation().min(1 << 27) as u64),
        CL_DEVICE_LOCAL_MEM_SIZE => Info::ulong(LOCAL_MEMORY_BYTES),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => Info::uint(8 * ALIGNMENT as u32),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => Info::uint(ALIGNMENT as u32),
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => Info::uint(0),
        CL_DEVICE_MAX_PARAMETER_SIZE => Info::size(4096),
        CL_DEVICE_MAX_CONSTANT_ARGS
        | CL_DEVICE_MAX_SAMPLERS
        | CL_DEVICE_MAX_READ_IMAGE_ARGS
        | CL_DEVICE_MAX_WRITE_IMAGE_ARGS
        | CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => Info::uint(128),
        CL_DEVICE_IMAGE2D_MAX_WIDTH | CL_DEVICE_IMAGE2D_MAX_HEIGHT => Info::size(MAX_IMAGE_SIDE),
        CL_DEVICE_IMAGE3D_MAX_WIDTH
        | CL_DEVICE_IMAGE3D_MAX_HEIGHT
        | CL_DEVICE_IMAGE3D_MAX_DEPTH
        | CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => Info::size(MAX_IMAGE_DEPTH),
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => Info::size(MAX_IMAGE_BUFFER_PIXELS),
        CL_DEVICE_PRINTF_BUFFER_SIZE => Info::size(16 << 20),
        _ => return None,
    })
}

fn capability(name: cl_device_info) -> Option<Info> {
    let extensions = || [&["cl_khr_icd"][..], &LANGUAGE_EXTENSIONS, &SUB_GROUP_EXTENSIONS].concat();
    Some(match name {
        CL_DEVICE_AVAILABLE
        | CL_DEVICE_COMPILER_AVAILABLE
        | CL_DEVICE_LINKER_AVAILABLE
        | CL_DEVICE_ENDIAN_LITTLE
        | CL_DEVICE_HOST_UNIFIED_MEMORY
        | CL_DEVICE_IMAGE_SUPPORT
        | CL_DEVICE_PREFERRED_INTEROP_USER_SYNC
        | CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS
        | CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => Info::bool(true),
        CL_DEVICE_EXTENSIONS => Info::text(extensions().join(" ")),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => {
            Info::versions(extensions().into_iter().map(|name| (name, make_version(1, 0, 0))))
        }
        CL_DEVICE_OPENCL_C_FEATURES => Info::versions(FEATURES.map(|name| (name, OPENCL_VERSION))),
        CL_DEVICE_SINGLE_FP_CONFIG => Info::ulong(FLOATS | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT),
        CL_DEVICE_DOUBLE_FP_CONFIG | CL_DEVICE_HALF_FP_CONFIG => Info::ulong(FLOATS),
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => Info::ulong(ATOMICS),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => {
            Info::ulong(ATOMICS | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM)
        }
        CL_DEVICE_EXECUTION_CAPABILITIES => Info::ulong(CL_EXEC_KERNEL),
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => Info::ulong(QUEUE_PROPERTIES),
        CL_DEVICE_SVM_CAPABILITIES => {
            Info::ulong(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | CL_DEVICE_SVM_FINE_GRAIN_BUFFER)
        }
        _ => return None,
    })
}

/// The answers that the specification asks for where an optional feature is missing.
fn absent_feature(name: cl_device_info) -> Option<Info> {
    Some(match name {
        CL_DEVICE_ERROR_CORRECTION_SUPPORT
        | CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT
        | CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT
        | CL_DEVICE_PIPE_SUPPORT => Info::bool(false),
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES
        | CL_DEVICE_IMAGE_PITCH_ALIGNMENT
        | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT
        | CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE
        | CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE
        | CL_DEVICE_MAX_ON_DEVICE_QUEUES
        | CL_DEVICE_MAX_ON_DEVICE_EVENTS
        | CL_DEVICE_MAX_PIPE_ARGS
        | CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS
        | CL_DEVICE_PIPE_MAX_PACKET_SIZE => Info::uint(0),
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN
        | CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES
        | CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => Info::ulong(0),
        CL_DEVICE_PARENT_DEVICE
        | CL_DEVICE_PARTITION_PROPERTIES
        | CL_DEVICE_PARTITION_TYPE
        | CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE
        | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => Info::size(0),
        CL_DEVICE_BUILT_IN_KERNELS | CL_DEVICE_IL_VERSION => Info::text(""),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION | CL_DEVICE_ILS_WITH_VERSION => Info::EMPTY,
        _ => return None,
    })
}
