//! Rewrites whose verdict is known, in every form of code. A case is in a folder of `tests/pairs`:
//! `NAME.EXT` and `NAME.after.EXT`, or one file that has `@src` and `@tgt`.

use std::path::Path;

use crate::support::{command, run};

fn all_pairs_exit_with(status: i32, folder: &str) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/pairs").join(folder);
    let (mut wrong, mut pairs) = (Vec::new(), 0);
    for entry in folder.read_dir().unwrap() {
        let before = entry.unwrap().path();
        if before.file_stem().unwrap().to_str().unwrap().ends_with(".after") {
            continue;
        }
        let after =
            before.with_extension(format!("after.{}", before.extension().unwrap().display()));
        let ran =
            run(command().arg("check").arg(&before).args(after.exists().then_some(&after)), "");
        wrong.extend(
            (ran.status != status)
                .then(|| format!("{}: {}{}", before.display(), ran.stdout, ran.stderr)),
        );
        pairs += 1;
    }
    assert!(pairs > 0);
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn right_rewrites_pass() {
    all_pairs_exit_with(0, "right");
}

#[test]
fn wrong_rewrites_differ() {
    all_pairs_exit_with(1, "wrong");
}

#[test]
fn what_no_run_can_see_is_inconclusive() {
    all_pairs_exit_with(3, "unseen");
}

#[test]
fn an_undefined_argument_of_a_later_pure_call_is_no_difference() {
    let text = "declare void @see()
        declare i8 @may_hang(i8) memory(none)
        define void @g(i8 %x) {
          call i8 @may_hang(i8 %x)
          call void @see()
          ret void
        }
        define void @f() {
          call void @g(i8 0)
          call void @g(i8 0)
          call void @g(i8 undef)
          ret void
        }";
    let ran = run(command().args(["opt", "-", "-p", "inline", "--check"]), text);
    assert!(ran.stderr.contains(" 0 differ, 1 inconclusive"), "{}", ran.stderr);
}
