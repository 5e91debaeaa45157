//! The commands that clang would run, as `-###` prints them.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;

use crate::cli::stand_in::os_string;

/// What clang's compiler proper is to make, if that is machine code.
const ACTIONS: [&str; 2] = ["-emit-obj", "-S"];

/// Options whose effects would be lost or doubled if the compilation were cut in two, with why.
const UNSPLITTABLE: [(&str, &str); 6] = [
    ("-flto", "link-time optimisation makes the code later"),
    ("-fthinlto-index", "link-time optimisation makes the code in its own way"),
    ("-fembed-bitcode", "the bitcode is embedded"),
    ("-fembed-offload-object", "it has code for an accelerator"),
    ("-fcuda-is-device", "it has code for an accelerator"),
    ("-fopenmp-is-", "it has code for an accelerator"),
];

/// Options with a value that only the first half may have. The second would link the same code
/// again, or overwrite the file.
const FIRST_HALF_ONLY: [&str; 5] = [
    "-mlink-bitcode-file",
    "-mlink-builtin-bitcode",
    "-opt-record-file",
    "-serialize-diagnostic-file",
    "-dependency-file",
];

/// A program and its arguments.
#[derive(Debug, PartialEq, Eq)]
pub struct Job(Vec<OsString>);

/// What a dry run printed.
#[derive(Debug, Default)]
pub struct Plan {
    pub jobs: Vec<Job>,
    /// The other lines: the compiler's version, and its messages.
    pub lines: Vec<String>,
}

impl Plan {
    /// A job is a line of words in double quotes, each after a space. In one, a backslash escapes
    /// the next byte, and a line feed is itself.
    pub fn read(mut text: &[u8]) -> Self {
        let mut plan = Self::default();
        while !text.is_empty() {
            let mut words = Vec::new();
            while let Some(rest) = text.strip_prefix(b" \"") {
                let (mut bytes, mut word) = (rest.iter(), Vec::new());
                while let Some(&byte) = bytes.next().filter(|&&byte| byte != b'"') {
                    word.extend(if byte == b'\\' { bytes.next().copied() } else { Some(byte) });
                }
                words.push(os_string(&word));
                text = bytes.as_slice();
            }
            let end = text.iter().position(|&byte| byte == b'\n').map_or(text.len(), |at| at + 1);
            match words.is_empty() {
                true => plan.lines.push(String::from_utf8_lossy(&text[..end]).into_owned()),
                false => plan.jobs.push(Job(words)),
            }
            text = &text[end..];
        }
        plan
    }

    /// Whether the lines start as clang's do.
    pub fn is_from_clang(&self) -> bool {
        self.lines.iter().any(|line| line.starts_with("InstalledDir:"))
    }

    /// The lines that report something of this `severity`, such as `warning`.
    pub fn messages(&self, severity: &str) -> impl Iterator<Item = &String> {
        let label = format!("{severity}: ");
        self.lines.iter().filter(move |line| line.contains(&label))
    }
}

impl Job {
    pub fn program(&self) -> &Path {
        Path::new(&self.0[0])
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(self.program());
        command.args(&self.0[1..]);
        command
    }

    pub fn has(&self, word: impl AsRef<OsStr>) -> bool {
        self.0.iter().any(|own| own == word.as_ref())
    }

    fn is_compiler(&self) -> bool {
        self.0.get(1).is_some_and(|word| word == "-cc1")
    }

    pub fn output(&self) -> Option<&Path> {
        self.0.windows(2).rfind(|pair| pair[0] == "-o").map(|pair| Path::new(&pair[1]))
    }

    /// Where `-x LANGUAGE FILE` starts.
    fn input(&self) -> Option<usize> {
        self.0.windows(3).rposition(|words| words[0] == "-x")
    }

    /// The file that a compiler reads.
    pub fn source(&self) -> Option<&Path> {
        self.input().map(|at| Path::new(&self.0[at + 2]))
    }

    /// Whether it is a compiler that ends in machine code. A later `-Xclang -emit-llvm` or the like
    /// overrides the driver's choice.
    pub fn makes_code(&self) -> bool {
        let is_action = |word: &&OsString| {
            let word = word.to_string_lossy();
            word.starts_with("-emit-") && word != "-emit-llvm-uselists"
                || ["-S", "-E", "-fsyntax-only", "-analyze"].contains(&&*word)
                || word.starts_with("-ast-")
        };
        let action = self.0.iter().rfind(is_action);
        self.is_compiler()
            && action.is_some_and(|action| ACTIONS.iter().any(|it| action == it))
            && self.input().is_some()
    }

    /// Why a pipeline can't run between this compiler's optimiser and its code generator.
    pub fn obstacle(&self) -> Option<&'static str> {
        let has_prefix = |prefix: &str| {
            self.0.iter().any(|it| it.as_encoded_bytes().starts_with(prefix.as_bytes()))
        };
        UNSPLITTABLE
            .into_iter()
            .find(|(prefix, _)| self.is_compiler() && has_prefix(prefix))
            .map(|it| it.1)
    }

    /// The same compiler, stopping after its optimiser with the result in `bitcode`. Of two actions
    /// or outputs, the last counts.
    pub fn first_half(&self, bitcode: &Path) -> Self {
        // The order of a value's uses can change the code, so it is kept.
        let more = [
            "-emit-llvm-bc".as_ref(),
            "-emit-llvm-uselists".as_ref(),
            "-o".as_ref(),
            bitcode.as_os_str(),
        ];
        let words = self.0.iter().filter(|&word| ACTIONS.iter().all(|action| word != action));
        Self(words.cloned().chain(more.map(OsStr::to_owned)).collect())
    }

    /// The same compiler, going on from the bitcode on its standard input without optimising it again.
    pub fn second_half(&self) -> Self {
        let mut words = self.0.clone();
        if let Some(at) = self.input() {
            words.splice(at + 1..at + 3, ["ir".into(), "-".into()]);
        }
        while let Some(at) =
            words.windows(2).position(|it| FIRST_HALF_ONLY.iter().any(|option| it[0] == *option))
        {
            words.drain(at..at + 2);
        }
        words.retain(|word| !word.as_encoded_bytes().starts_with(b"-ftime-trace="));
        // The first half has warned of these.
        let quiet = ["-Wno-unknown-warning-option", "-Wno-override-module"];
        words.extend(["-disable-llvm-passes"].into_iter().chain(quiet).map(OsString::from));
        Self(words)
    }
}

impl std::fmt::Display for Job {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.iter().try_for_each(|word| {
            write!(out, " {}", crate::cli::shell::quoted(&word.to_string_lossy()))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn job(line: &str) -> Job {
        Job(line.split(' ').map(OsString::from).collect())
    }

    #[test]
    fn words_keep_their_quotes_dollars_and_line_feeds() {
        let plan = Plan::read(b"InstalledDir: /bin\nclang: warning: odd\n \"cc\" \"-DA=\\\"\\$b\n \\\"\" \"\"\n \"ld\"");
        let first = Job(["cc", "-DA=\"$b\n \"", ""].map(OsString::from).into());
        assert_eq!(plan.jobs, [first, job("ld")]);
        assert!(plan.is_from_clang());
        assert_eq!(plan.messages("warning").collect::<Vec<_>>(), ["clang: warning: odd\n"]);
    }

    #[test]
    fn only_compilers_of_machine_code_are_cut_in_two() {
        assert!(job("clang -cc1 -S -o a.s -x c a.c").makes_code());
        for other in [
            "clang -cc1 -E -x c a.c",
            "clang -cc1 -emit-obj -emit-llvm -x c a.c",
            "ld -S -x a.o b.o",
        ] {
            assert!(!job(other).makes_code(), "{other}");
        }
        assert!(job("clang -cc1 -emit-llvm-bc -flto=thin -x c a.c").obstacle().is_some());
    }

    #[test]
    fn the_second_half_neither_optimises_nor_writes_dependencies() {
        let whole = job("clang -cc1 -emit-obj -dependency-file a.d -o a.o -x c a.c");
        let (first, second) = (whole.first_half("t.bc".as_ref()), whole.second_half());
        assert_eq!((first.output(), first.makes_code()), (Some("t.bc".as_ref()), false));
        assert_eq!((second.source(), second.output()), (Some("-".as_ref()), Some("a.o".as_ref())));
        assert!(first.has("a.d") && !second.has("a.d") && second.has("-disable-llvm-passes"));
    }
}
