//! The interpreter and the checker. A case is a function, or a pair, in a file of `tests/interp`.

use passwright::interp::{
    Checker, Interpreter, IntrinsicCall, Intrinsics, Limits, ObservedAccess, Observer, Stop,
    Verdict, Word,
};
use passwright::ir::{Block, Global, Module};

use crate::support::passwright;

fn module(text: &str) -> Module {
    let module = passwright::llvm::read(text.as_bytes()).unwrap();
    passwright::ir::verify(&module).unwrap();
    module
}

fn all_pairs_get(verdict: &str, text: &str) {
    let (module, mut wrong, mut pairs) = (module(text), Vec::new(), 0);
    for source in module.functions() {
        let name = module.context().display_global(source.global());
        let Some(name) = name.strip_suffix(".src") else { continue };
        let target = module.find_function(format!("{name}.tgt")).unwrap();
        let report = Checker::new().runs(500).functions(&module, source, target);
        wrong.extend((report.verdict.keyword() != verdict).then(|| format!("{name}: {report:?}")));
        pairs += 1;
    }
    assert_eq!(pairs, text.matches(".tgt(").count());
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn correct_rewrites_agree() {
    all_pairs_get("agrees", include_str!("../interp/agrees.ll"));
}

#[test]
fn wrong_rewrites_differ() {
    all_pairs_get("differs", include_str!("../interp/differs.ll"));
}

#[test]
fn what_cannot_be_judged_is_inconclusive() {
    all_pairs_get("inconclusive", include_str!("../interp/inconclusive.ll"));
}

#[test]
fn each_function_has_its_stated_outcome() {
    let text = include_str!("../interp/outcomes.ll");
    let (module, mut limits) = (module(text), Limits::default());
    (limits.steps, limits.memory, limits.depth) = (100_000, 1 << 20, 100);
    for case in text.split("\n; => ").skip(1) {
        let (expected, rest) = case.split_once('\n').unwrap();
        let name = rest.split_once('@').unwrap().1.split_once('(').unwrap().0;
        let show = |word: &Word| {
            word.bits().map_or_else(
                || if word.is_poison() { "poison" } else { "undef" }.to_owned(),
                |bits| bits.to_string(),
            )
        };
        match Interpreter::new(&module)
            .limits(limits)
            .call(module.find_function(name).unwrap(), &[])
        {
            Ok(words) => {
                assert_eq!(words.iter().map(show).collect::<Vec<_>>().join(" "), expected, "{name}")
            }
            Err(failure) => {
                let message = failure.stop.to_string();
                assert!(expected.len() > 10 && message.contains(expected), "{name}: {message}");
            }
        }
    }
}

#[test]
fn scalable_types_grow_with_vscale() {
    let program = "define i32 @main() vscale_range(2,8) {
          %pair = alloca [2 x <vscale x 4 x i16>]
          %last = getelementptr inbounds [2 x <vscale x 4 x i16>], ptr %pair, i64 0, i64 1, i64 3
          store <vscale x 2 x i8> splat (i8 1), ptr %last, align 1
          %ends = ptrtoint ptr %last to i32
          %starts = ptrtoint ptr %pair to i32
          %offset = sub i32 %ends, %starts
          ret i32 %offset
        }";
    let status = |options: &[&str]| passwright(&[&["run", "-"], options].concat(), program).status;
    assert_eq!([status(&[]), status(&["--vscale=8"])], [22, 70]);
    assert_eq!([status(&["--vscale=16"]), status(&["--vscale=3"])], [1, 2]);
}

#[test]
fn big_endian_memory_puts_the_high_byte_first() {
    let module = module(
        r#"target datalayout = "E-p:32:32"
        define <2 x i8> @f() { %a = alloca i16  store i16 258, ptr %a  %r = load <2 x i8>, ptr %a  ret <2 x i8> %r }"#,
    );
    let words = Interpreter::new(&module).call(&module.functions()[0], &[]).unwrap();
    assert_eq!(words, [1, 2].map(Word::new));
}

#[test]
fn the_lanes_of_a_vector_are_packed_whatever_their_alignment() {
    let pairs = "target datalayout = \"e-f16:32\"
        define ptr @constant.src(ptr %v) { %p = getelementptr <2 x half>, ptr %v, i64 0, i64 1  ret ptr %p }
        define ptr @constant.tgt(ptr %v) { %p = getelementptr i8, ptr %v, i64 2  ret ptr %p }
        define ptr @variable.src(ptr %v, i64 %i) { %p = getelementptr <4 x i24>, ptr %v, i64 0, i64 %i  ret ptr %p }
        define ptr @variable.tgt(ptr %v, i64 %i) { %p = getelementptr [3 x i8], ptr %v, i64 %i  ret ptr %p }";
    all_pairs_get("agrees", pairs);
}

#[test]
fn changes_beyond_one_body_never_falsely_differ() {
    let verdicts = |before: &str, after: &str| {
        let reports = Checker::new().runs(100).modules(&module(before), &module(after));
        reports.iter().map(|(_, report)| report.verdict.keyword()).collect::<Vec<_>>()
    };
    let caller = "define i32 @f() { %r = call i32 @g(i32 4)  ret i32 %r }";
    let before = format!("define internal i32 @g(i32 %x) {{ ret i32 %x }} {caller}");
    assert_eq!(
        verdicts(&before, &format!("define internal i32 @g(i32 %x) {{ ret i32 4 }} {caller}")),
        ["agrees", "identical"]
    );
    assert_eq!(verdicts(&before, "define i32 @f() { ret i32 4 }"), ["agrees"]);
    assert_eq!(verdicts(&before, "define i32 @f() { ret i32 5 }"), ["differs"]);

    let phi = |inputs: &str| {
        format!(
            "define i8 @f(i1 %c) {{ a: br i1 %c, label %b, label %j  b: br label %j  j: %r = phi i8 {inputs}  ret i8 %r }}"
        )
    };
    assert_eq!(verdicts(&phi("[1, %a], [2, %b]"), &phi("[2, %b], [1, %a]")), ["identical"]);
    assert_eq!(verdicts(&phi("[1, %a], [2, %b]"), &phi("[1, %b], [2, %a]")), ["differs"]);

    let reader = "define i8 @f() { %r = load i8, ptr @v  ret i8 %r }";
    let with = |variable: &str| format!("@v = internal {variable} {reader}");
    assert_eq!(verdicts(&with("global i8 1"), &with("constant i8 1")), ["inconclusive"]);
    assert_eq!(verdicts(&with("constant i8 1"), &with("constant i8 2")), ["differs"]);
    assert_eq!(verdicts(&with("global i8 1"), "define i8 @f() { ret i8 1 }"), ["inconclusive"]);
}

struct Swap;

impl Intrinsics for Swap {
    fn knows(&self, name: &str) -> bool {
        name == "llvm.test.load.swapped"
    }

    fn call(&self, call: &mut IntrinsicCall<'_, '_>) -> Result<Vec<Word>, Stop> {
        let (bits, lanes) = call.result_lanes();
        Ok(call.load(call.argument(0)[0], bits, lanes, 1)?.into_iter().rev().collect())
    }
}

#[test]
fn added_intrinsics_are_checked_by_their_meaning() {
    let verdict = |mask: &str| {
        let module = module(&format!(
            "declare <2 x i16> @llvm.test.load.swapped(ptr)
            define <2 x i16> @src(ptr %p) {{
              %v = load <2 x i16>, ptr %p, align 1
              %r = shufflevector <2 x i16> %v, <2 x i16> poison, <2 x i32> {mask}
              ret <2 x i16> %r
            }}
            define <2 x i16> @tgt(ptr %p) {{ %r = call <2 x i16> @llvm.test.load.swapped(ptr %p)  ret <2 x i16> %r }}"
        ));
        Checker::new()
            .intrinsics(&Swap)
            .bodies(module.context(), &module.functions()[0], &module.functions()[1])
            .verdict
    };
    assert_eq!(verdict("<i32 1, i32 0>"), Verdict::Agrees);
    assert_eq!(verdict("<i32 0, i32 1>").keyword(), "differs");
}

#[test]
fn an_observer_sees_blocks_accesses_and_returns() {
    struct Log(Vec<String>);
    impl Observer for Log {
        fn enter_block(&mut self, activation: u64, _: Global, _: Block) {
            self.0.push(format!("enter {activation}"));
        }

        fn access(&mut self, access: ObservedAccess) {
            self.0.push(format!(
                "{} {} at {} in {}",
                if access.writes { "write" } else { "read" },
                access.size,
                access.offset,
                access.activation
            ));
        }

        fn leave(&mut self, activation: u64) {
            self.0.push(format!("leave {activation}"));
        }
    }
    let module = module(
        "define void @set(ptr %p) { %q = getelementptr i8, ptr %p, i64 2  store i16 1, ptr %q  ret void }
        define i32 @main() { %a = alloca i32  call void @set(ptr %a)  %v = load i32, ptr %a  ret i32 0 }",
    );
    let mut log = Log(Vec::new());
    assert_eq!(Interpreter::new(&module).observer(&mut log).main(&["test"]), Ok(0));
    assert_eq!(
        log.0,
        ["enter 1", "enter 2", "write 2 at 2 in 2", "leave 2", "read 4 at 0 in 1", "leave 1"]
    );
}

#[test]
fn run_passes_on_arguments_output_and_status() {
    let program = "declare i32 @puts(ptr)
        define i32 @main(i32 %count, ptr %words) {
          %place = getelementptr ptr, ptr %words, i64 2
          %word = load ptr, ptr %place
          %written = call i32 @puts(ptr %word)
          ret i32 %count
        }";
    let ran = passwright(&["run", "-", "--", "first", "-second"], program);
    assert_eq!((ran.status, &ran.stdout[..], &ran.stderr[..]), (3, "-second\n", ""));
    assert_eq!(passwright(&["run", "-", "--max-steps", "2"], program).status, 2);
    assert_eq!(passwright(&["run", "-"], "declare i32 @main()").status, 2);
}

#[test]
fn run_explains_undefined_behaviour() {
    let ran = passwright(&["run", "-"], include_str!("../interp/overflow.ll"));
    assert_eq!(ran.status, 1);
    assert_eq!(
        ran.stderr,
        "<stdin>:4:3: error: undefined behaviour: the condition of a branch is poison
  br i1 %positive, label %done, label %done, !dbg !5
  ^
  in @step at <stdin>:4:3 (step.c:3:7)
  called from @main at <stdin>:10:3
note: the poison was made in @step at <stdin>:2:3
  %next = add nsw i32 %x, 1
  ^
"
    );
}

#[test]
fn keep_going_warns_once_for_each_place() {
    let program = "define void @f() { br i1 undef, label %a, label %a  a: ret void }
        define i32 @main() { call void @f()  call void @f()  ret i32 9 }";
    let stopped = passwright(&["run", "-"], program);
    assert!(stopped.status == 1 && stopped.stderr.contains("--keep-going"), "{stopped:?}");
    let ran = passwright(&["run", "-", "--keep-going"], program);
    assert_eq!((ran.status, ran.stderr.matches("warning").count()), (9, 1));
}

#[test]
fn check_prints_a_counterexample_and_sets_the_status() {
    let pair = |target: &str| {
        format!(
            "define i8 @src(ptr %p) {{ %v = load i8, ptr %p  %r = udiv i8 %v, 255  ret i8 %r }} define i8 @tgt(ptr %p) {{ {target} }}"
        )
    };
    let ran = passwright(&["check", "-"], pair("ret i8 0"));
    let expected = "@src: differs
  input:  %p = ptr object1+4
          object1+4 holds i8 -1
  before: returns i8 1
  after:  returns i8 0
  repeat: passwright check - --runs 2000 --seed 0
";
    assert_eq!((ran.status, &ran.stdout[..]), (1, expected));

    let right =
        pair("%v = load i8, ptr %p  %c = icmp eq i8 %v, -1  %r = zext i1 %c to i8  ret i8 %r");
    let ran = passwright(&["check", "-", "--format", "json", "--runs", "50"], right);
    let entry = &serde_json::from_str::<serde_json::Value>(&ran.stdout).unwrap()["functions"][0];
    assert_eq!(
        (ran.status, entry["verdict"].as_str(), entry["coverage"].as_f64()),
        (0, Some("agrees"), Some(1.0))
    );
    assert!((1..=50).contains(&entry["runs"].as_u64().unwrap()));

    let unknown = pair("%v = load i8, ptr %p, !made.up !{}  %r = udiv i8 %v, 255  ret i8 %r");
    assert_eq!(passwright(&["check", "-"], unknown).status, 3);
    let same =
        passwright(&["check", "-"], pair("%w = load i8, ptr %p  %s = udiv i8 %w, 255  ret i8 %s"));
    assert!(same.status == 0 && same.stderr.contains("nothing was checked"), "{same:?}");
    assert_eq!(passwright(&["check", "-"], "define void @src() { ret void }").status, 2);
}

#[test]
fn opt_checks_after_each_pass() {
    let text = "define i8 @f(i8 %x) { %a = alloca i8  store i8 %x, ptr %a  %r = load i8, ptr %a  ret i8 %r }";
    let ran = passwright(&["opt", "-", "-p", "mem2reg,adce", "--check"], text);
    let expected = "check of mem2reg: 1 agree, 0 differ, 0 inconclusive, 0 identical
check of adce: 0 agree, 0 differ, 0 inconclusive, 1 identical
";
    assert_eq!((ran.status, &ran.stderr[..]), (0, expected));
    assert!(ran.stdout.contains("ret i8 %x"));
}

#[test]
fn a_program_reads_standard_input() {
    let program = r#"
        @stdin = external global ptr
        @format = constant [16 x i8] c"%d|%s|%ld|%d%d\0A\00"
        declare i32 @getchar()
        declare ptr @fgets(ptr, i32, ptr)
        declare i64 @fread(ptr, i64, i64, ptr)
        declare i32 @feof(ptr)
        declare i32 @printf(ptr, ...)
        define i32 @main() {
          %line = alloca [9 x i8]
          %rest = alloca [8 x i8]
          %in = load ptr, ptr @stdin
          %first = call i32 @getchar()
          call ptr @fgets(ptr %line, i32 9, ptr %in)
          %early = call i32 @feof(ptr %in)
          %pairs = call i64 @fread(ptr %rest, i64 2, i64 4, ptr %in)
          %late = call i32 @feof(ptr %in)
          call i32 (ptr, ...) @printf(ptr @format, i32 %first, ptr %line, i64 %pairs, i32 %early, i32 %late)
          ret i32 0
        }"#;
    let file = tempfile::Builder::new().suffix(".ll").tempfile().unwrap();
    std::fs::write(file.path(), program).unwrap();
    let ran = passwright(&["run", file.path().to_str().unwrap()], b"\xffab\ncdefg");
    assert_eq!((ran.status, &ran.stdout[..]), (0, "255|ab\n|2|01\n"), "{ran:?}");
}
