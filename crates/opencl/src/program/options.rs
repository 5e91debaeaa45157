//! The options of builds and links. Only those that are listed here reach clang.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

use super::binary::BinaryKind;
use super::build::Failure;

/// Options that clang has by the same name.
#[rustfmt::skip]
const PASSED_ON: [&str; 4] = [
    "-w", "-Werror", "-cl-single-precision-constant", "-cl-fp32-correctly-rounded-divide-sqrt",
];
/// Those that let the compiler assume something of floats. Links take them too.
#[rustfmt::skip]
const RELAXATIONS: [&str; 5] = [
    "-cl-mad-enable", "-cl-no-signed-zeros", "-cl-unsafe-math-optimizations",
    "-cl-finite-math-only", "-cl-fast-relaxed-math",
];
/// Those that allow something, or ask for what we always do.
#[rustfmt::skip]
const WITHOUT_EFFECT: [&str; 9] = [
    "-cl-denorms-are-zero", "-cl-no-subgroup-ifp", "-cl-strict-aliasing",
    "-cl-uniform-work-group-size", "-g", "-O1", "-O2", "-O3", "-cl-no-signed-zeroes",
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Standard {
    /// 1.2, or one before it.
    #[default]
    One,
    Two,
    Three,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// For clang. Each starts with `-`, so none can name an input or a file of more options.
    pub arguments: Vec<OsString>,
    pub relaxations: Vec<&'static str>,
    pub standard: Standard,
    pub disables_optimiser: bool,
    pub describes_arguments: bool,
}

impl Options {
    pub fn of_compiler(text: &[u8]) -> Result<Self, Failure> {
        let refuse = |why: String| Failure::Options(format!("error: {why}\n"));
        let words =
            split(text).ok_or_else(|| refuse("a quote in the options isn't closed".into()))?;
        let (mut options, mut words) = (Self::default(), words.into_iter());
        while let Some(mut word) = words.next() {
            let name = String::from_utf8_lossy(&word).into_owned();
            if let Some(&known) = RELAXATIONS.iter().find(|&&known| known == name) {
                options.relaxations.push(known);
                continue;
            }
            match name.as_str() {
                "-D" | "-U" | "-I" => {
                    let value = words.next().filter(|value| !value.is_empty());
                    word.extend(value.ok_or_else(|| refuse(format!("`{name}` needs a value")))?);
                }
                "-cl-std=CL1.0" | "-cl-std=CL1.1" | "-cl-std=CL1.2" => {
                    options.standard = Standard::One;
                }
                "-cl-std=CL2.0" => options.standard = Standard::Two,
                "-cl-std=CL3.0" => options.standard = Standard::Three,
                "-cl-kernel-arg-info" => {
                    options.describes_arguments = true;
                    continue;
                }
                "-cl-opt-disable" | "-O0" => {
                    options.disables_optimiser = true;
                    continue;
                }
                _ if WITHOUT_EFFECT.contains(&name.as_str()) => continue,
                _ if PASSED_ON.contains(&name.as_str()) || is_warning(&name) => {}
                _ if ["-D", "-U", "-I"].iter().any(|prefix| name.starts_with(prefix)) => {}
                _ if name.starts_with("-cl-std=") => {
                    let why = format!("error: `{name}` is no version of OpenCL C that we have\n");
                    return Err(Failure::Code(why));
                }
                _ => return Err(refuse(format!("`{name}` is not a build option of OpenCL"))),
            }
            options.arguments.push(OsString::from_vec(word));
        }
        Ok(options)
    }
}

/// `-Wl,` and its like hand options to other tools.
fn is_warning(option: &str) -> bool {
    option.starts_with("-W") && !option.contains(',')
}

/// What a link makes, unless an option is wrong.
pub fn of_linker(text: &[u8]) -> Option<BinaryKind> {
    let words = split(text)?;
    let has = |option: &str| words.iter().any(|word| word == option.as_bytes());
    let (library, enable) = ("-create-library", "-enable-link-options");
    let known =
        [&[library, enable, "-cl-kernel-arg-info"][..], &RELAXATIONS, &WITHOUT_EFFECT].concat();
    let are_known = words.iter().all(|word| known.iter().any(|it| word == it.as_bytes()));
    let kind = if has(library) { BinaryKind::Library } else { BinaryKind::Executable };
    (are_known && (has(library) || !has(enable))).then_some(kind)
}

/// The words of `text`. Double quotes hold a word together, and so do single ones at its start,
/// where they can't be a character constant. A backslash escapes a quote or a space.
fn split(text: &[u8]) -> Option<Vec<Vec<u8>>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    let mut bytes = text.iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => {
                let escaped = bytes.next_if(|next| b"\"' ".contains(next));
                word.get_or_insert_default().push(escaped.unwrap_or(byte));
            }
            _ if quote == Some(byte) => quote = None,
            b'"' | b'\'' if quote.is_none() && (byte == b'"' || word.is_none()) => {
                word.get_or_insert_default();
                quote = Some(byte);
            }
            _ if quote.is_none() && byte.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.extend(word);
    quote.is_none().then_some(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn arguments(text: &str) -> Option<Vec<OsString>> {
        Options::of_compiler(text.as_bytes()).ok().map(|options| options.arguments)
    }

    #[test]
    fn values_stay_text_and_are_joined_to_their_options() {
        let text = "-D A=$(x);y\n-I \"a b\" -I '@c d' -DC='x' -DS=\\\"s\\\" -cl-mad-enable -g";
        let expected = ["-DA=$(x);y", "-Ia b", "-I@c d", "-DC='x'", "-DS=\"s\""];
        assert_eq!(arguments(text).unwrap(), expected);
    }

    #[test]
    fn options_that_opencl_lacks_are_refused() {
        for text in ["-o x", "-Xclang -load", "@file", "a.c", "-Wl,x", "-D", "-I \"\"", "-D \"a"] {
            assert_eq!(arguments(text), None, "{text}");
        }
        assert_eq!(of_linker(b"-enable-link-options"), None);
        assert_eq!(of_linker(b"-create-library -enable-link-options"), Some(BinaryKind::Library));
    }
}
