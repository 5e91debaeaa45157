//! The two encodings of LLVM IR, and the choice between them.

#[cfg(feature = "bitcode")]
use passwright_bitcode::Bitcode;
#[cfg(feature = "bitcode")]
use passwright_core::{Diagnostic, Reader};
use passwright_ir::LlvmVersion;
#[cfg(feature = "bitcode")]
use passwright_llvm::LlvmText;

/// How a module of LLVM IR is stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Encoding {
    /// As in a `.ll` file.
    #[default]
    Text,
    /// As in a `.bc` file.
    #[cfg(feature = "bitcode")]
    Bitcode,
}

#[cfg(feature = "bitcode")]
impl Encoding {
    /// The encoding that the extension of `path` asks for: bitcode for `.bc`, and else text.
    pub fn of_path(path: &std::path::Path) -> Self {
        let is_bitcode = path.extension().is_some_and(|end| end.eq_ignore_ascii_case("bc"));
        if is_bitcode { Self::Bitcode } else { Self::Text }
    }
}

/// What [`Pipeline::stream_as`](crate::Pipeline::stream_as) writes.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct OutputOptions {
    /// Text or bitcode.
    pub encoding: Encoding,
    /// The release of LLVM to write for, if not the one that the input is from.
    pub llvm_version: Option<LlvmVersion>,
}

/// LLVM IR in either encoding, which its first bytes tell apart.
///
/// ```
/// use passwright::TextOrBitcode;
/// use passwright::core::Reader;
///
/// let module = TextOrBitcode::read(b"@g = global i8 7")?;
/// let again = TextOrBitcode::read(&passwright::bitcode::write(&module)?)?;
/// assert_eq!(again.to_string(), "@g = global i8 7\n");
/// # Ok::<(), passwright::core::Diagnostic>(())
/// ```
#[cfg(feature = "bitcode")]
#[derive(Clone, Copy, Debug)]
pub struct TextOrBitcode;

#[cfg(feature = "bitcode")]
impl Reader for TextOrBitcode {
    type Module = passwright_ir::Module;

    fn recognises(input: &[u8]) -> bool {
        Bitcode::recognises(input) || LlvmText::recognises(input)
    }

    fn read(input: &[u8]) -> Result<Self::Module, Diagnostic> {
        if Bitcode::recognises(input) { Bitcode::read(input) } else { LlvmText::read(input) }
    }
}
