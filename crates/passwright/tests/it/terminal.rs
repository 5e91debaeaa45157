//! Colour and progress, which only a terminal gets.

use std::fs::File;
use std::io::Read;
use std::process::{Child, Command};

use rustix::pty::{OpenptFlags, grantpt, ioctl_tiocgptpeer, openpt, ptsname, unlockpt};

use crate::support::{command, passwright};

/// Starts `command` with a new terminal for its output, and gives what the terminal shows.
fn on_terminal(mut command: Command) -> (Child, File) {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let screen = openpt(flags).unwrap();
    grantpt(&screen).and_then(|()| unlockpt(&screen)).unwrap();
    let by_name = |_| {
        let flags = rustix::fs::OFlags::from_bits_retain(flags.bits());
        rustix::fs::open(ptsname(&screen, Vec::new())?, flags, rustix::fs::Mode::empty())
    };
    let terminal = ioctl_tiocgptpeer(&screen, flags).or_else(by_name).unwrap();
    command.env("TERM", "xterm").env_remove("CLICOLOR");
    let child = command.stdout(terminal.try_clone().unwrap()).stderr(terminal).spawn().unwrap();
    (child, screen.into())
}

/// Reads until `wanted` is shown or the command has ended.
fn read_until(screen: &mut File, wanted: &str) -> String {
    let (mut shown, mut part) = (String::new(), [0; 4096]);
    while !shown.contains(wanted)
        && let Ok(length @ 1..) = screen.read(&mut part)
    {
        shown += &String::from_utf8_lossy(&part[..length]);
    }
    shown
}

#[test]
fn colour_needs_a_terminal_and_obeys_no_color() {
    for arguments in [&["demo"][..], &["--help"], &["opt", "no-such-file.ll"]] {
        let has_colour = |no_color| {
            let mut command = command();
            command.args(arguments).env("NO_COLOR", no_color);
            let (mut child, mut screen) = on_terminal(command);
            let shown = read_until(&mut screen, "\0");
            child.wait().unwrap();
            shown.contains('\x1b')
        };
        assert_eq!((has_colour(""), has_colour("1")), (true, false), "{arguments:?}");
        let ran = passwright(arguments, "");
        assert!(!(ran.stdout + &ran.stderr).contains('\x1b'), "{arguments:?}");
    }
}

#[test]
fn long_work_shows_its_progress() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let pair = "define i64 @src(i64 %x, i64 %y) { %z = add i64 %x, %y  ret i64 %z }
                define i64 @tgt(i64 %x, i64 %y) { %z = add i64 %y, %x  ret i64 %z }";
    std::fs::write(&file, pair).unwrap();
    // Each command would go on for far longer than it takes to show a line.
    for (arguments, line) in [
        (["check", "--runs", "50000000"], "\rchecking ("),
        (["reduce", "--test", "while kill -0 $PPID; do sleep 1; done; :"], "\rreducing 4 instruc"),
    ] {
        let mut command = command();
        command.args(arguments).arg(file.path()).env("NO_COLOR", "1");
        command.env("TMPDIR", env!("CARGO_TARGET_TMPDIR"));
        let (mut child, mut screen) = on_terminal(command);
        let shown = read_until(&mut screen, line);
        child.kill().unwrap();
        child.wait().unwrap();
        assert!(shown.contains(line) && !shown.contains('\x1b'), "{shown:?}");
    }
}

#[test]
fn a_pipe_gets_no_progress() {
    let slow_at_first = "f() { grep -q @f \"$1\" && sleep 0.5; }; f";
    let ran =
        passwright(&["reduce", "-", "--test", slow_at_first], "define void @f() { ret void }");
    assert!(ran.status == 0 && !ran.stderr.contains('\r'), "{ran:?}");
}
