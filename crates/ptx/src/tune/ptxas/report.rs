//! Reads what `ptxas -v` prints. A figure that is missing is never taken for zero, unless `ptxas`
//! is known to leave it out then.
//!
//! ```text
//! ptxas info    : Compiling entry function 'k' for 'sm_80'
//! ptxas info    : Function properties for k
//!     24 bytes stack frame, 28 bytes spill stores, 30 bytes spill loads
//! ptxas info    : Used 64 registers, used 1 barriers, 1536 bytes smem
//! ```

use hashbrown::HashMap;

use crate::tune::Usage;

/// What a line says after its label.
fn message(line: &str) -> &str {
    line.split_once(" : ").map_or(line, |(_, message)| message).trim()
}

/// The first error in the log of a run that failed, or else its last line.
pub(super) fn complaint(log: &str) -> Option<&str> {
    let is_error = |line: &&str| {
        line.split_once(" : ").is_some_and(|(label, _)| {
            ["error", "fatal"].iter().any(|it| label.trim().ends_with(it))
        })
    };
    log.lines().find(is_error).or(log.trim().lines().next_back()).map(message)
}

/// The two lines of figures of each kernel.
pub(super) struct Report<'a>(HashMap<&'a str, [Option<&'a str>; 2]>);

impl<'a> Report<'a> {
    pub fn new(log: &'a str) -> Self {
        let mut figures = HashMap::<_, [_; 2]>::new();
        let (mut lines, mut kernel) = (log.lines().map(message).peekable(), None);
        while let Some(line) = lines.next() {
            if let Some(rest) = line.strip_prefix("Compiling entry function '") {
                kernel = rest.split('\'').next();
            } else if let Some(function) = line.strip_prefix("Function properties for ") {
                figures.entry(function).or_default()[0] =
                    lines.next_if(|next| next.starts_with(|first: char| first.is_ascii_digit()));
            } else if let Some(used) = line.strip_prefix("Used ")
                && let Some(kernel) = kernel.take()
            {
                figures.entry(kernel).or_default()[1] = Some(used);
            }
        }
        Self(figures)
    }

    /// Sets all of `usage` but the instructions.
    pub fn fill(&self, kernel: &str, usage: &mut Usage) -> Result<(), String> {
        let lines = self.0.get(kernel).into_iter().flatten().flatten();
        let mut figures = HashMap::new();
        for item in lines.flat_map(|line| line.split(", ")) {
            let parts = item.trim_start_matches("used ").split_once(' ');
            let figure = parts.and_then(|(number, unit)| Some((unit, number.parse::<u32>().ok()?)));
            let (unit, number) = figure
                .filter(|&(unit, _)| UNITS.contains(&unit) || unit.starts_with("bytes cmem["))
                .ok_or_else(|| format!("the report on `{kernel}` says `{item}`"))?;
            figures.insert(unit, number);
        }
        let optional = |unit| figures.get(unit).copied().unwrap_or(0);
        let required = |unit| {
            figures
                .get(unit)
                .copied()
                .ok_or_else(|| format!("no `{unit}` is reported for `{kernel}`"))
        };
        usage.registers = required("registers")?;
        usage.spill_bytes =
            required("bytes spill stores")?.saturating_add(required("bytes spill loads")?);
        usage.stack_bytes =
            required("bytes stack frame")?.max(optional("bytes cumulative stack size"));
        (usage.shared_bytes, usage.barriers) = (optional("bytes smem"), optional("barriers"));
        Ok(())
    }
}

#[rustfmt::skip]
const UNITS: &[&str] = &[
    "bytes stack frame", "bytes spill stores", "bytes spill loads", "registers", "barriers",
    "bytes cumulative stack size", "bytes smem", "bytes lmem", "textures", "surfaces", "samplers",
];

#[cfg(test)]
mod tests {
    use super::*;

    const LOG: &str = "ptxas info    : Compiling entry function 'k' for 'sm_80'
ptxas info    : Function properties for k
    24 bytes stack frame, 28 bytes spill stores, 30 bytes spill loads
ptxas info    : Used 64 registers, used 3 barriers, 40 bytes cumulative stack size, 1536 bytes smem, 8 bytes cmem[0]
ptxas info    : Function properties for callee
    16 bytes stack frame, 4 bytes spill stores, 4 bytes spill loads";

    fn read(log: &str) -> Result<[u32; 5], String> {
        let mut it = Usage::default();
        Report::new(log).fill("k", &mut it)?;
        Ok([it.registers, it.spill_bytes, it.stack_bytes, it.shared_bytes, it.barriers])
    }

    #[test]
    fn a_kernel_has_its_own_spills_and_its_callees_stack() {
        assert_eq!(read(LOG), Ok([64, 58, 40, 1536, 3]));
        assert_eq!(read(&LOG.replace('\n', "\r\n")), read(LOG));
    }

    #[test]
    fn a_missing_or_strange_figure_is_an_error() {
        for line in LOG.lines().take(4) {
            assert!(read(&LOG.replace(&format!("{line}\n"), "")).is_err(), "without {line}");
        }
        for (old, new) in [("bytes smem", "B shared"), ("1536", "1,536"), ("28", "4294967296")] {
            assert!(read(&LOG.replace(old, new)).is_err(), "with {new}");
        }
    }

    #[test]
    fn the_first_error_is_the_complaint() {
        let log = "ptxas info    : Compiling entry function 'error'
ptxas in.ptx, line 9; error   : Unknown symbol 'x'
ptxas fatal   : Ptx assembly aborted due to errors";
        assert_eq!([complaint(log), complaint("\n")], [Some("Unknown symbol 'x'"), None]);
    }
}
