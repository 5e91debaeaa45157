//! Which release of LLVM a text is from, and what is printed for each.

use passwright_core::Diagnostic;
use passwright_ir::{LlvmVersion, verify};

use crate::{load, reprint};

/// `text` for the release `major`, after a comment with the hints that were left out.
fn for_release(text: &str, major: u32) -> Result<String, Diagnostic> {
    let mut module = load(text)?;
    module.context_mut().set_llvm_version(LlvmVersion::new(major).unwrap());
    let hints = module.fit_to_version()?;
    verify(&module).map(|()| format!("; {}\n{module}", hints.join(", ")))
}

#[test]
fn older_releases_get_their_own_spelling() {
    for major in [15, 19] {
        let text = for_release(include_str!("../texts/releases.ll"), major).unwrap();
        assert_eq!(load(&text).unwrap().context().llvm_version().major(), major);
        insta::assert_snapshot!(format!("llvm-{major}"), text);
    }
}

#[test]
fn what_a_release_cannot_say_is_named() {
    let body = |inst| format!("define void @f(ptr %p, i8 %x) {{\n  {inst}\n  ret void\n}}");
    let cases = [
        (body("%a = ptrtoaddr ptr %p to i64"), "ptrtoaddr", 22),
        (body("%a = atomicrmw usub_sat ptr %p, i8 1 seq_cst"), "usub_sat", 20),
        (body("%a = call i8 @llvm.scmp.i8.i8(i8 %x, i8 1)"), "llvm.scmp.i8.i8", 19),
        (body("call preserve_nonecc void %p()"), "preserve_nonecc", 19),
        ("declare target(\"a\") @f()".into(), "target(\"a\")", 16),
        ("!n = !{!0}\n!0 = !DISubrangeType()".into(), "DISubrangeType", 21),
    ];
    for (text, name, since) in cases {
        let wanted =
            format!("LLVM {} can't express `{name}`, which came with LLVM {since}", since - 1);
        assert_eq!(for_release(&text, since - 1).unwrap_err().message, wanted);
        assert!(for_release(&text, since).is_ok(), "{text}");
    }
}

#[test]
fn a_location_that_a_release_cannot_compute_is_given_up() {
    let operations = "DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_eq, DW_OP_stack_value";
    let text = format!(
        "define void @f(i8 %x, i8 %y) !dbg !1 {{
           #dbg_value(!DIArgList(i8 %x, i8 %y), !0, !DIExpression({operations}, DW_OP_LLVM_fragment, 8, 8), !2)
           ret void
         }}
         !0 = !DILocalVariable(name: \"same\", scope: !1)
         !1 = distinct !DISubprogram(name: \"f\")
         !2 = !DILocation(line: 1, scope: !1)
         "
    );
    assert!(for_release(&text, 17).unwrap().contains(operations));
    let older = for_release(&text, 16).unwrap();
    assert!(older.starts_with("; DW_OP_eq\n") && !older.contains(operations), "{older}");
    assert!(older.contains("@llvm.dbg.value(metadata ptr poison, "), "{older}");
    assert!(older.contains("metadata !DIExpression(DW_OP_LLVM_fragment, 8, 8))"), "{older}");

    // A bound is no location, and can't be given up.
    let bound = "!n = !{!0}\n!0 = !DISubrange(count: !DIExpression(DW_OP_constu, 1, DW_OP_neg))";
    let refusal = for_release(bound, 21).unwrap_err().message;
    assert_eq!(refusal, "LLVM 21 can't express `DW_OP_neg`, which came with LLVM 22");
}

#[test]
fn tracked_assignments_become_values_for_llvm_15() {
    let text = "define void @f(i8 %x) !dbg !1 {
          %slot = alloca i16, !DIAssignID !3
          #dbg_assign(i1 undef, !0, !DIExpression(), !3, ptr %slot, !DIExpression(), !2)
          store i8 %x, ptr %slot, !DIAssignID !4
          #dbg_assign(i8 %x, !0, !DIExpression(DW_OP_LLVM_fragment, 0, 8), !4, ptr %slot, !DIExpression(), !2)
          #dbg_assign(i8 7, !0, !DIExpression(DW_OP_LLVM_fragment, 8, 8), !5, ptr %slot, !DIExpression(), !2)
          ret void
        }
        !0 = !DILocalVariable(name: \"pair\", scope: !1)
        !1 = distinct !DISubprogram(name: \"f\")
        !2 = !DILocation(line: 1, scope: !1)
        !3 = distinct !DIAssignID()
        !4 = distinct !DIAssignID()
        !5 = distinct !DIAssignID()";
    assert_eq!(for_release(text, 16).unwrap().matches("call void @llvm.dbg.assign").count(), 3);
    let older = for_release(text, 15).unwrap();
    let calls =
        older.lines().filter_map(|line| line.strip_prefix("  call void @llvm.dbg.value(metadata "));
    let locations: Vec<_> =
        calls.map(|call| (call.split(',').next(), call.split(['(', ')']).nth(1))).collect();
    let wanted = [
        ("ptr %slot", "DW_OP_deref"),
        ("ptr %slot", "DW_OP_deref, DW_OP_LLVM_fragment, 0, 8"),
        ("i8 7", "DW_OP_LLVM_fragment, 8, 8"),
    ];
    assert_eq!(locations, wanted.map(|(value, expression)| (Some(value), Some(expression))));
    assert!(!older.contains("!DIAssignID"), "{older}");
}

#[test]
fn the_producer_decides_and_else_the_spelling() {
    let by = |producer| format!("!llvm.ident = !{{!0}}\n!0 = !{{!\"{producer}\"}}\n");
    let cases = [
        (by("Debian clang version 16.0.6"), 16),
        (by("rustc version 1.85.0"), 19),
        (by("clang version 14.0.6"), 22),
        // A newer `opt` has been at these.
        (by("clang version 16.0.6") + "declare void @f(ptr captures(none))", 21),
        (by("clang version 16.0.6") + "declare void @f(ptr writable)", 18),
        ("declare void @f(ptr)".into(), 22),
        ("declare void @f(ptr nocapture)".into(), 15),
        ("declare void @f(ptr nocapture) memory(none)".into(), 16),
        ("declare void @llvm.lifetime.end.p0(i64, ptr)\ndeclare range(i8 0, 2) i8 @f()".into(), 19),
        ("declare void @f(i8* nocapture)".into(), 22),
    ];
    for (text, major) in cases {
        assert_eq!(load(&text).unwrap().context().llvm_version().major(), major, "{text}");
    }
}

#[test]
fn expressions_that_llvm_has_lost_become_instructions() {
    let text = "@g = extern_weak global i8
        define i32 @f(i1 %c) readnone {
        entry:
          switch i1 %c, label %done [ i1 true, label %done ]
        done:
          %x = phi i32 [ zext (i1 icmp ne (ptr @g, ptr null) to i32), %entry ],
                       [ zext (i1 icmp ne (ptr @g, ptr null) to i32), %entry ]
          ret i32 %x
        }";
    let printed = reprint(text);
    assert!(
        printed.contains("entry:\n  %0 = icmp ne ptr @g, null\n  %1 = zext i1 %0 to i32\n"),
        "{printed}"
    );
    assert!(printed.contains("phi i32 [ %1, %entry ], [ %1, %entry ]"), "{printed}");
}

#[test]
fn the_alignment_of_an_old_memcpy_moves_to_its_pointers() {
    let text = "declare void @llvm.memcpy.p0i8.p0i8.i64(i8*, i8*, i64, i32, i1)
        define void @f(i8* %a, i8* %b) {
          call void @llvm.memcpy.p0i8.p0i8.i64(i8* %a, i8* %b, i64 9, i32 4, i1 true)
          ret void
        }";
    assert!(reprint(text).contains("(ptr align 4 %a, ptr align 4 %b, i64 9, i1 true)"));
}
