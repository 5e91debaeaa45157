//! What nvcc would do, from its dry run.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::step::Tool;
use crate::cli::report::{Error, Result};
use crate::cli::shell;
use crate::cli::stand_in::{os_string, unrunnable};

/// A dry run starts the host compiler once, to learn its version.
const TIME_LIMIT: Duration = Duration::from_secs(300);

/// How tuned PTX gets into the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// By standing in for these tools.
    Through(&'static [Tool]),
    /// It can't, for this reason.
    Closed(&'static str),
    /// No device code is compiled.
    Nothing,
}

#[derive(Default)]
pub struct Plan {
    /// What nvcc's profile sets, in order.
    variables: Vec<(String, OsString)>,
    /// The words of each command. There is no list if the dry run failed.
    steps: Option<Vec<Vec<String>>>,
}

impl Plan {
    /// Asks `nvcc`, which leaves empty files in `scratch`.
    pub fn of(nvcc: &Path, arguments: &[OsString], scratch: &Path) -> Result<Self> {
        let mut dry_run = Command::new(nvcc);
        dry_run.arg("--dryrun").args(arguments).env("TMPDIR", scratch);
        // The last such option counts, so the user's own file gets no rows of the dry run.
        dry_run.arg("--time").arg(scratch.join("times.csv"));
        let ran = shell::capture(&dry_run, TIME_LIMIT).map_err(|why| unrunnable(nvcc, &why))?;
        if ran.was_stopped() {
            return Err(Error::new(format!("`nvcc --dryrun` was stopped: {}", ran.ending())));
        }
        Ok(if ran.succeeded() { Self::read(&ran.stdout) } else { Self::default() })
    }

    fn read(text: &[u8]) -> Self {
        let (mut variables, mut steps) = (Vec::new(), Vec::new());
        for line in text.split(|&byte| byte == b'\n').filter_map(|it| it.strip_prefix(b"#$ ")) {
            let is_name = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
            let (name, rest) = line.split_at(line.iter().take_while(is_name).count());
            if name.starts_with(b"NVCC_") {
                // These come from the environment, and are shown in quotes.
            } else if let Some(value) = rest.strip_prefix(b"=") {
                variables.push((String::from_utf8_lossy(name).into_owned(), os_string(value)));
            } else {
                let line = String::from_utf8_lossy(line);
                // Only a tool's name and options are read, so a stray quote in a path is no harm.
                let plain = || line.split(' ').map(|word| word.replace('"', "")).collect();
                steps.push(shlex::split(&line).unwrap_or_else(plain));
            }
        }
        Self { variables, steps: Some(steps) }
    }

    pub fn variables(&self) -> impl DoubleEndedIterator<Item = (&str, &OsStr)> {
        self.variables.iter().map(|(name, value)| (&name[..], &value[..]))
    }

    /// The value of a variable in nvcc's steps.
    pub fn variable(&self, name: &str) -> Option<OsString> {
        let set = self.variables().rfind(|variable| variable.0 == name);
        set.map(|(_, value)| value.to_owned()).or_else(|| std::env::var_os(name))
    }

    /// The lines with which `nvcc --verbose` starts.
    pub fn profile(&self) -> String {
        self.variables().map(|(name, value)| format!("#$ {name}={}\n", value.display())).collect()
    }

    /// The arguments of each run of `program`.
    fn runs(&self, program: &str) -> impl Iterator<Item = &[String]> {
        let steps = self.steps.iter().flatten().filter_map(|words| words.split_first());
        steps
            .filter(move |(first, _)| Path::new(first).file_name() == Some(program.as_ref()))
            .map(|(_, arguments)| arguments)
    }

    pub fn route(&self) -> Route {
        let passes = |program, test: &dyn Fn(&str) -> bool| {
            self.runs(program).flatten().any(|word| test(word))
        };
        if self.steps.is_none() {
            Route::Closed("the compiler has no dry run")
        } else if passes("cicc", &|word| matches!(word, "-olto" | "-lto"))
            || passes("nvlink", &|word| word == "-dlto")
        {
            Route::Closed("link-time optimisation makes the kernels from other code than PTX")
        } else if passes("cicc", &|word| word == "--emit-optix-ir") {
            Route::Closed("OptiX IR is not PTX")
        } else if self.runs("ptxas").next().is_some()
            || passes("fatbinary", &|word| super::step::embedded_ptx(word).is_some())
        {
            Route::Through(&[Tool::Ptxas, Tool::Fatbinary])
        } else if self.runs("cicc").next().is_some() {
            Route::Through(&[Tool::Cicc])
        } else if self.runs("tileiras").next().is_some() {
            Route::Closed("tile code is not PTX")
        } else {
            Route::Nothing
        }
    }

    /// Whether the build makes code from several files, or for several GPUs.
    pub fn has_several_parts(&self) -> bool {
        ["cicc", "ptxas"].iter().any(|program| self.runs(program).nth(1).is_some())
    }

    /// Whether the last step runs the program that the one before it has made, as with `--run`.
    pub fn runs_result(&self) -> bool {
        let Some([.., link, last]) = self.steps.as_deref() else { return false };
        let made = link.iter().skip_while(|word| *word != "-o").nth(1);
        made.zip(last.first()).is_some_and(|(made, program)| Path::new(program).ends_with(made))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(steps: &[&str]) -> Plan {
        Plan::read(steps.iter().map(|step| format!("#$ {step}\n")).collect::<String>().as_bytes())
    }

    #[test]
    fn the_route_follows_from_the_steps() {
        let (cicc, ptxas) = (r#""$CICC_PATH/cicc" "a b.ii" -o "k.ptx""#, r#"ptxas "k.ptx" > log"#);
        let embeds = r#"fatbinary "--image3=kind=ptx,sm=80,file=k.ptx""#;
        let links = r#"fatbinary -link "--image3=kind=elf,sm=80,file=k.cubin""#;
        let both = Route::Through(&[Tool::Ptxas, Tool::Fatbinary]);
        assert_eq!([plan(&[cicc, ptxas]).route(), plan(&[cicc, embeds]).route()], [both; 2]);
        assert_eq!(plan(&[cicc]).route(), Route::Through(&[Tool::Cicc]));
        assert_eq!(plan(&["nvlink k.o", links, "g++ k.o"]).route(), Route::Nothing);
        for closed in [plan(&[&format!("{cicc} -olto k.ltoir"), embeds]), plan(&["nvlink -dlto"])] {
            assert!(matches!(closed.route(), Route::Closed(_)));
        }
    }

    #[test]
    fn variables_keep_their_quotes_and_their_last_value() {
        let plan =
            plan(&["SIZE=", r#"INCLUDES="-I/a b" "#, "SIZE=64", r#"NVCC_APPEND_FLAGS="-g""#]);
        assert_eq!(plan.variable("INCLUDES").unwrap(), r#""-I/a b" "#);
        assert_eq!((plan.variable("SIZE").unwrap(), plan.variables().count()), ("64".into(), 3));
    }

    #[test]
    fn a_step_may_run_the_result() {
        assert!(plan(&[r#"g++ k.o -o "a.out""#, r#""./a.out" 3"#]).runs_result());
        assert!(!plan(&[r#"gcc -c k.c -o "k.o""#, "g++ k.o -o a.out"]).runs_result());
    }
}
