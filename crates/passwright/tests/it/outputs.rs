//! What the command leaves on disk: streams, logs, refused names and temporary folders.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use crate::support::{Ran, command, passwright, run, words};

const IR: &str = "define i32 @f(i32 %x) {\n  ret i32 %x\n}\n";

/// Runs `script` in `folder`, where `$0` is the command and `in.ll` a module.
fn shell(folder: &Path, script: &str) -> Ran {
    std::fs::write(folder.join("in.ll"), IR).unwrap();
    run(
        Command::new("sh").args(["-c", script]).arg(command().get_program()).current_dir(folder),
        "",
    )
}

#[test]
fn a_stream_that_goes_to_a_log_adds_to_it() {
    let folder = tempfile::tempdir().unwrap();
    for (name, descriptor) in
        [("/dev/stdout", 1), ("/dev/stderr", 2), ("/proc/self/fd/1", 1), ("link", 1)]
    {
        for job in
            ["opt in.ll", "opt in.ll --verify-each", "reduce in.ll --test 'grep -q ret.i32.%x'"]
        {
            let script = format!(
                "ln -sf /dev/stdout link; {{ echo first >&{descriptor}; \"$0\" {job} -o {name}; \
                 echo last >&{descriptor}; }} {descriptor}>log; cat log"
            );
            let log = shell(folder.path(), &script).stdout;
            let is_whole = log.starts_with("first\n") && log.ends_with("last\n");
            assert!(is_whole && log.matches("define").count() == 1, "{job} -o {name}: {log}");
        }
    }
    let ran = shell(folder.path(), "echo old >log; \"$0\" opt in.ll -o /dev/fd/3 3>>log; cat log");
    assert_eq!(ran.stdout, format!("old\n{IR}"));
}

#[test]
fn a_transform_that_never_stops_printing_is_stopped() {
    let ran = passwright(&["fuzz", "--transform", "yes"], "");
    assert!(ran.status == 2 && ran.stderr.contains("printed over 64 MiB"), "{ran:?}");
}

#[test]
fn a_signal_leaves_no_temporary_folder() {
    let (folder, temporary) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    std::fs::write(folder.path().join("in.ll"), IR).unwrap();
    let mut reduce = command();
    reduce.args(words("reduce in.ll --test")).arg("touch started; sleep 600 #");
    let mut child = reduce.current_dir(&folder).env("TMPDIR", temporary.path()).spawn().unwrap();
    while !folder.path().join("started").exists() {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(5));
    }
    assert_eq!(temporary.path().read_dir().unwrap().count(), 1);
    shell(folder.path(), &format!("kill -TERM {}", child.id()));
    assert_eq!(child.wait().unwrap().signal(), Some(15));
    assert_eq!(temporary.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_numbered_block_and_one_named_by_digits_have_different_keys() {
    let text = "define void @f() {\n br label %\"0\"\n\"0\":\n br label %\"\\FF\"\n\"\\FF\":\n \
                br label %\"\\FE\"\n\"\\FE\":\n ret void\n}";
    let ran = passwright(&words("analyze - --show dom --format json"), text);
    let json: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
    let tree = json["functions"][0].as_object().unwrap().values().find_map(|it| it.as_object());
    let keys: Vec<_> = tree.unwrap().keys().collect();
    assert_eq!(keys, ["0", "\"0\"", "\"\\FF\"", "\"\\FE\""]);
}
