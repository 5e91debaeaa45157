//! The contract of `passwright opt`: inputs, outputs, diagnostics and exit statuses.

use std::fs;
use std::process::Stdio;

use crate::support::{command, passwright};

const PLAIN: &str = "define i32 @f(i32 %x) {\n  ret i32 %x\n}\n";

#[test]
fn bad_input_is_shown_in_its_line_and_the_old_output_stays() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out.ll");
    fs::write(&out, "old").unwrap();
    let unparsable = "define i32 @f() {\n  %x = frob i32 1\n}\n";
    let invalid = "define i32 @f() {\n  %x = add i32 %x, 1\n  ret i32 %x\n}\n";
    for text in [unparsable, invalid] {
        let ran = passwright(&["opt", "-", "-o", out.to_str().unwrap()], text);
        assert_eq!((ran.status, &*ran.stdout), (2, ""));
        let lines: Vec<_> = ran.stderr.lines().collect();
        let column = lines[2].find('^').unwrap() + 1;
        assert!(lines[0].starts_with(&format!("<stdin>:2:{column}: error: ")), "{ran:?}");
        assert_eq!(Some(lines[1]), text.lines().nth(1));
        assert_eq!(fs::read_to_string(&out).unwrap(), "old");
    }
}

#[test]
fn a_huge_line_is_cut_around_the_fault() {
    let blanks = " ".repeat(1 << 20);
    let ran = passwright(&["opt", "-"], format!("@g = global{blanks}frob{blanks}0"));
    assert!(ran.stderr.len() < 600, "{}", ran.stderr.len());
    let lines: Vec<_> = ran.stderr.lines().collect();
    assert_eq!(lines[1].find("frob"), lines[2].find('^'));
}

#[test]
fn a_file_that_cannot_be_read_or_written_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, missing) = (folder.path().to_str().unwrap(), folder.path().join("no/such.ll"));
    let missing = missing.to_str().unwrap();
    for (arguments, cause) in [
        (&["opt", folder][..], "is a folder"),
        (&["opt", missing], "can't read"),
        (&["opt", "-", "-o", missing], "can't write"),
    ] {
        let ran = passwright(arguments, PLAIN);
        assert_eq!(ran.status, 2);
        assert!(ran.stderr.contains(cause) && ran.stderr.contains(folder), "{ran:?}");
    }
}

#[cfg(unix)]
#[test]
fn replacing_a_file_keeps_its_permissions_and_the_links_to_it() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let (file, link) = (folder.path().join("é f.ll"), folder.path().join("link.ll"));
    fs::write(&file, "define i32 @f(i32 %x) { ret i32 %x }").unwrap();
    fs::set_permissions(&file, PermissionsExt::from_mode(0o640)).unwrap();
    symlink("é f.ll", &link).unwrap();
    let link_name = link.to_str().unwrap();
    assert_eq!(passwright(&["opt", link_name, "-o", link_name], "").status, 0);
    assert!(link.is_symlink() && fs::read_to_string(&file).unwrap().contains(PLAIN));
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[cfg(unix)]
#[test]
fn a_full_disk_or_a_signal_leaves_the_old_output_whole() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out.ll");
    fs::write(&out, "old").unwrap();
    let large = format!("@g = global [99999 x i8] c\"{}\"", "x".repeat(99999));
    let arguments = ["opt", "-", "-o", out.to_str().unwrap()];
    // A cap on the size of files fails a write half-way, or with its signal ends the process there.
    let ran = crate::support::passwright_after("trap '' XFSZ; ulimit -f 8", &arguments, &large);
    assert!(ran.status == 2 && ran.stderr.contains("can't write"), "{ran:?}");
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    let killed = "ulimit -f 8; ulimit -c 0; \"$@\"; exit $?";
    let ran = crate::support::passwright_after(killed, &arguments, &large);
    assert!(ran.status > 128, "{ran:?}");
    assert_eq!(fs::read_to_string(&out).unwrap(), "old");
    assert_eq!(passwright(&arguments, PLAIN).status, 0);
    assert!(fs::read_to_string(&out).unwrap().contains(PLAIN));
}

#[test]
fn every_command_has_examples() {
    let help = passwright(&["--help"], "").stdout;
    let list = help.split_once("Commands:\n").unwrap().1.split("\n\n").next().unwrap();
    let names = list.lines().filter_map(|line| line.split_whitespace().next());
    let names: Vec<_> = names.filter(|&name| name != "help").collect();
    assert!(names.len() >= 11, "{help}");
    for name in names {
        let help = passwright(&[name, "--help"], "").stdout;
        let examples = help.split_once("Examples:\n").unwrap_or_default().1;
        assert!(examples.contains(&format!("passwright {name}")), "{help}");
    }
}

#[test]
fn completions_name_the_commands_and_their_options() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = passwright(&["completions", shell], "").stdout;
        assert!(script.contains("analyze") && script.contains("ignore-optnone"), "{shell}");
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, PLAIN).unwrap();
    let with_closed_pipe = |line: &str| {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let words = line.split(' ').map(|word| word.replace('$', file.path().to_str().unwrap()));
        let output = command().args(words).stdout(Stdio::from(writer)).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stderr), "", "{line}");
        output.status.code()
    };
    for line in ["opt $", "analyze $ --show dom", "demo", "passes", "completions bash", "--help"] {
        assert_eq!(with_closed_pipe(line), Some(0), "{line}");
    }
    let endless = "declare i32 @putchar(i32)
        define i32 @main() { br label %l  l: call i32 @putchar(i32 121)  br label %l }";
    fs::write(&file, endless).unwrap();
    assert_eq!(with_closed_pipe("run $"), Some(141));
}

#[test]
fn the_target_options_write_what_llvm_writes() {
    let text = r#"define void @f() "target-cpu"="own" "target-features"="+sse2" { ret void }
        declare void @g()"#;
    let llvm = ["opt", "-", "-S", "-mtriple=x86_64-linux-gnu", "-mcpu=haswell", "-mattr=AVX,-fma"];
    let ours =
        ["opt", "-", "--target", "x86_64-linux-gnu", "--cpu", "haswell", "--features", "+avx,-fma"];
    let output = passwright(&llvm, text).stdout;
    assert_eq!(output, passwright(&ours, text).stdout);
    assert!(output.contains(r#"target triple = "x86_64-linux-gnu""#), "{output}");
    assert!(output.contains(r#""target-cpu"="own" "target-features"="+sse2,+avx,-fma""#));
    assert!(output.contains(r#""target-cpu"="haswell" "target-features"="+avx,-fma""#));
}

#[test]
fn the_demo_shows_every_pass_at_work() {
    let ran = passwright(&["demo"], "");
    assert_eq!((ran.status, &ran.stderr[..]), (0, ""));
    assert!(ran.stdout.contains("\n-  %wide = load <24 x i8>"), "{}", ran.stdout);
    assert!(ran.stdout.contains("@llvm.aarch64.neon.ld3.v8i8.p0(ptr %from)"), "{}", ran.stdout);
    for pass in ["mem2reg", "sccp", "adce", "simplifycfg", "interleaved-access"] {
        assert!(ran.stdout.contains(&format!("[{pass} in @grey]")), "{pass}");
    }
}
