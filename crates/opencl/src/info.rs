//! The answers of the `clGet*Info` functions.

use opencl_sys::{CL_NAME_VERSION_MAX_NAME_SIZE, cl_version};

/// The bytes of an answer. Each constructor is named after a C type; a handle is a `size`.
pub struct Info(pub Vec<u8>);

impl Info {
    pub const EMPTY: Self = Self(Vec::new());

    pub fn int(number: i32) -> Self {
        Self(number.to_ne_bytes().into())
    }

    pub fn uint(number: u32) -> Self {
        Self(number.to_ne_bytes().into())
    }

    pub fn uints(numbers: &[u32]) -> Self {
        Self(numbers.iter().flat_map(|number| number.to_ne_bytes()).collect())
    }

    pub fn bool(truth: bool) -> Self {
        Self::uint(truth.into())
    }

    pub fn ulong(number: u64) -> Self {
        Self::ulongs(&[number])
    }

    pub fn ulongs(numbers: &[u64]) -> Self {
        Self(numbers.iter().flat_map(|number| number.to_ne_bytes()).collect())
    }

    pub fn size(number: usize) -> Self {
        Self::sizes(&[number])
    }

    pub fn sizes(numbers: &[usize]) -> Self {
        Self(numbers.iter().flat_map(|number| number.to_ne_bytes()).collect())
    }

    pub fn text(text: impl AsRef<[u8]>) -> Self {
        Self([text.as_ref(), &[0]].concat())
    }

    /// An array of `cl_name_version`.
    pub fn versions<'n>(rows: impl IntoIterator<Item = (&'n str, cl_version)>) -> Self {
        let row = |(name, version): (&str, cl_version)| {
            let mut bytes = [&version.to_ne_bytes(), name.as_bytes()].concat();
            bytes.resize(size_of::<cl_version>() + CL_NAME_VERSION_MAX_NAME_SIZE, 0);
            bytes
        };
        Self(rows.into_iter().flat_map(row).collect())
    }
}
