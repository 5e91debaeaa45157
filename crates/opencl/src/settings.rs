//! What the variable `PASSWRIGHT_OPENCL` asks for.

use std::io::Write;
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Native,
    Check(OnFinding),
}

/// What a finding does to the process, besides being reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnFinding {
    GoOn,
    FailAtExit,
    Halt,
}

/// The mode, unless the variable names none. There is then no platform, so that a misspelt `check`
/// can't pass for a run without findings.
pub fn mode() -> Option<Mode> {
    static MODE: LazyLock<Option<Mode>> = LazyLock::new(|| {
        let value = std::env::var_os("PASSWRIGHT_OPENCL").unwrap_or_default();
        Some(match value.as_encoded_bytes() {
            b"" => Mode::Native,
            b"check" => Mode::Check(OnFinding::GoOn),
            b"check,fail" => Mode::Check(OnFinding::FailAtExit),
            b"check,halt" => Mode::Check(OnFinding::Halt),
            _ => {
                let choices = "`check`, `check,fail`, `check,halt` or empty";
                say(&format!("error: PASSWRIGHT_OPENCL is {value:?}, and must be {choices}"));
                return None;
            }
        })
    });
    *MODE
}

pub fn is_checking() -> bool {
    matches!(mode(), Some(Mode::Check(_)))
}

/// Writes `message` to standard error, in one piece.
pub fn say(message: &str) {
    let _ = std::io::stderr().write_all(format!("passwright: {message}\n").as_bytes());
}
