//! Brings a data layout up to date, as LLVM 22 does with that of bitcode and never with that of text.
//!
//! The back ends have changed their layouts over the years, and refuse a module that has an old one.

/// The 32- and 64-bit pointers of Microsoft's `__ptr32` and `__ptr64`.
const MIXED_POINTERS: [&str; 3] = ["p270:32:32", "p271:32:32", "p272:64:64"];
const WIDE_INTEGERS: &str = "i128:128";

/// The parts of a layout.
struct Layout<'a>(Vec<&'a str>);

impl Layout<'_> {
    fn has(&self, prefix: &str) -> bool {
        self.0.iter().any(|part| part.starts_with(prefix))
    }

    fn add_unless(&mut self, prefix: &str, part: &'static str) {
        if !self.has(prefix) {
            self.0.push(part);
        }
    }

    /// Replaces `old`, unless it is the first part or the last.
    fn replace(&mut self, old: &str, new: &'static str) {
        let inner = self.0.len().saturating_sub(1);
        if let Some(part) = self.0[..inner].iter_mut().skip(1).find(|part| **part == old) {
            *part = new;
        }
    }

    /// These go after the byte order, the mangling and a 32-bit pointer.
    fn add_mixed_pointers(&mut self) {
        let place = match self.0[..] {
            [_, _, "p:32:32", _, ..] => 3,
            _ => 2,
        };
        if matches!(self.0[..], ["e" | "E", mangling, _, ..] if mangling.starts_with("m:"))
            && !self.has("p270")
        {
            self.0.splice(place..place, MIXED_POINTERS);
        }
    }

    fn upgrade_x86(&mut self, triple: &str) {
        self.add_mixed_pointers();
        // `i128` goes after the mangling, the pointers and the integers, if those all come first.
        let is_early = |part: &&str| part.starts_with(['m', 'p', 'i']);
        let place = 1 + self.0.iter().skip(1).take_while(|part| is_early(part)).count();
        let is_in_order = self.0.first() == Some(&"e") && !self.0[place..].iter().any(is_early);
        if is_in_order && !self.has(WIDE_INTEGERS) && !triple.contains("elfiamcu") {
            self.0.insert(place, WIDE_INTEGERS);
        }
        let is_windows = triple.contains("windows") || triple.contains("win32");
        let is_msvc =
            is_windows && !["gnu", "cygnus", "itanium"].iter().any(|it| triple.contains(it));
        if is_msvc && !triple.starts_with("x86_64") {
            self.replace("f80:32", "f80:128");
        }
    }

    fn upgrade_amd(&mut self, has_buffers: bool) {
        self.add_unless("G", "G1");
        if has_buffers {
            self.add_unless("ni", "ni:7:8:9");
            if let [.., last @ ("ni:7" | "ni:7:8")] = &mut self.0[..] {
                *last = "ni:7:8:9";
            }
            self.add_unless("p7", "p7:160:256:256:32");
            self.add_unless("p8", "p8:128:128:128:48");
            self.replace("p8:128:128", "p8:128:128:128:48");
            self.add_unless("p9", "p9:192:256:256:32");
        }
        if !self.has("m:e") {
            self.0.insert(0, "m:e");
        }
    }
}

/// What becomes of the layout `text`, which is empty if a module for `triple` states none.
pub(super) fn upgrade(text: &str, triple: &str) -> String {
    let mut layout = Layout(text.split('-').filter(|part| !part.is_empty()).collect());
    let arch = triple.split('-').next().unwrap_or_default();
    let is = |prefixes: &[&str]| prefixes.iter().any(|prefix| arch.starts_with(prefix));
    if is(&["x86", "i386", "i486", "i586", "i686", "amd64"]) {
        layout.upgrade_x86(triple);
    } else if is(&["aarch64", "arm64"]) && !text.is_empty() {
        layout.add_unless("Fn32", "Fn32");
        layout.add_mixed_pointers();
    } else if is(&["amdgcn", "r600"]) {
        layout.upgrade_amd(arch == "amdgcn");
    } else if is(&["spir64", "spirv32", "spirv64"]) || arch == "spir" {
        layout.add_unless("G", "G1");
    } else if is(&["riscv64", "loongarch64"]) {
        layout.replace("n64", "n32:64");
    } else if is(&["sparc", "powerpc64", "ppc64", "wasm"]) || is(&["mips64"]) && !layout.has("m:m")
    {
        let place = layout.0.iter().position(|part| *part == "i64:64");
        if let Some(place) = place.filter(|_| !layout.has(WIDE_INTEGERS)) {
            layout.0.insert(place + 1, WIDE_INTEGERS);
        }
    }
    layout.0.join("-")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The results are what `llvm-dis-22` prints.
    #[test]
    fn old_layouts_become_llvms() {
        let cases = [
            (
                "x86_64-linux",
                "e-m:e-i64:64-f80:128-S128",
                "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-S128",
            ),
            ("x86_64", "e-n8-i64:64", "e-n8-i64:64"),
            ("x86_64", "", ""),
            (
                "i686-pc-windows-msvc",
                "e-m:x-p:32:32-f80:32-S32",
                "e-m:x-p:32:32-p270:32:32-p271:32:32-p272:64:64-i128:128-f80:128-S32",
            ),
            ("aarch64", "e-m:e", "e-m:e-p270:32:32-p271:32:32-p272:64:64-Fn32"),
            ("riscv64", "e-n64-S128", "e-n32:64-S128"),
            ("wasm32", "e-i64:64-n32", "e-i64:64-i128:128-n32"),
            ("spir64", "", "G1"),
            (
                "amdgcn",
                "e-G1-ni:7",
                "m:e-e-G1-ni:7:8:9-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32",
            ),
        ];
        for (triple, old, new) in cases {
            assert_eq!(upgrade(old, triple), new);
            assert_eq!(upgrade(new, triple), new);
        }
    }
}
