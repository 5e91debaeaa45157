//! What `CL_PROGRAM_BINARIES` gives. It holds no machine code, so it suits any CPU.
//!
//! The bytes are [`MAGIC`], the kind as one byte, the IR and the source with a 64-bit little-endian
//! length in front of each, and the SHA-256 hash of all that.

use opencl_sys::*;
use sha2::{Digest, Sha256};

const MAGIC: &[u8] = b"passwright-opencl binary 2\n";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum BinaryKind {
    Object = CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
    Library = CL_PROGRAM_BINARY_TYPE_LIBRARY,
    Executable = CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Binary {
    pub kind: BinaryKind,
    /// LLVM IR for `spir64`, as bitcode.
    pub ir: Vec<u8>,
    /// What the IR's source lines refer to, for the reports of a check. Otherwise it is empty.
    pub source: Vec<u8>,
}

impl Binary {
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = [MAGIC, &[self.kind as u8]].concat();
        push_section(&mut bytes, &self.ir);
        push_section(&mut bytes, &self.source);
        let hash = Sha256::digest(&bytes);
        bytes.extend(hash);
        bytes
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (body, hash) = bytes.split_last_chunk::<32>()?;
        let (&kind, mut rest) = body.strip_prefix(MAGIC)?.split_first()?;
        let kinds = [BinaryKind::Object, BinaryKind::Library, BinaryKind::Executable];
        let kind = kinds.into_iter().find(|&known| known as u8 == kind)?;
        let (ir, source) = (take_section(&mut rest)?.into(), take_section(&mut rest)?.into());
        (Sha256::digest(body)[..] == hash[..]).then_some(Self { kind, ir, source })
    }
}

pub fn push_section(bytes: &mut Vec<u8>, section: &[u8]) {
    bytes.extend((section.len() as u64).to_le_bytes());
    bytes.extend(section);
}

pub fn take_section<'b>(rest: &mut &'b [u8]) -> Option<&'b [u8]> {
    let len = u64::from_le_bytes(*rest.split_off(..8)?.first_chunk()?);
    rest.split_off(..len.try_into().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_binary_is_refused() {
        let binary = Binary { kind: BinaryKind::Library, ir: b"ir".into(), source: b"text".into() };
        let bytes = binary.to_bytes();
        assert_eq!(Binary::from_bytes(&bytes), Some(binary));
        for index in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[index] ^= 3;
            assert_eq!(Binary::from_bytes(&changed), None, "byte {index}");
            assert_eq!(Binary::from_bytes(&bytes[..index]), None, "{index} bytes");
        }
    }
}
