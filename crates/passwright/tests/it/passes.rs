//! Snapshots of the passes. A case is one file, `tests/passes/PASS/NAME.{ll,mir,ptx}`, with its
//! snapshot beside it. A comment `passes: PIPELINE` in the file replaces the folder's pass.

use std::path::Path;

use crate::support::passwright;

fn outcome(case: &Path) -> String {
    let text = std::fs::read_to_string(case).unwrap();
    let folder = case.parent().unwrap().file_name().unwrap().to_str().unwrap();
    let pipeline = text
        .lines()
        .find_map(|line| line.trim_start_matches([';', '#', '/']).strip_prefix(" passes: "))
        .unwrap_or(folder);
    let mut words = vec!["opt", "-", "-p", pipeline, "--remarks"];
    // Otherwise the snapshot would depend on the host.
    words.extend((folder == "workgroup").then_some("--target=x86_64-unknown-linux-gnu"));
    let ran = passwright(&words, &text);
    assert_eq!(ran.status, 0, "{}", ran.stderr);
    let unchanged = ran.stdout == passwright(&["opt", "-"], &text).stdout;
    let start = match case.extension().unwrap().to_str() {
        Some("mir") => "  bb.0",
        Some("ptx") => ".entry",
        _ => "define ",
    };
    let code =
        if unchanged { "unchanged\n" } else { &ran.stdout[ran.stdout.find(start).unwrap()..] };
    format!("{}\n{code}", ran.stderr.replace("<stdin>:", ""))
}

#[test]
fn snapshots() {
    insta::glob!("..", "passes/*/*.{ll,mir,ptx}", |case| {
        let settings = || {
            let mut settings = insta::Settings::clone_current();
            settings.set_snapshot_path(case.parent().unwrap());
            settings.set_prepend_module_to_snapshot(false);
            settings.set_omit_expression(true);
            settings.remove_snapshot_suffix();
            settings.remove_input_file();
            settings
        };
        let name = case.file_stem().unwrap().to_str().unwrap();
        settings().bind(|| insta::assert_snapshot!(name, outcome(case)));
    });
}
