//! What must survive edits of a module that was read.

use passwright_ir::{Block, Builder, Context, Function, InsertPoint, Inst, Module, Type};

use crate::load;

fn edit(text: &str, change: impl FnOnce(&mut Function, &Context)) -> String {
    let mut module: Module = load(text).unwrap();
    let (functions, cx) = module.functions_mut();
    change(&mut functions[0], cx);
    passwright_ir::verify(&module).unwrap();
    crate::reprint(module.to_string())
}

fn block(function: &Function, index: usize) -> Block {
    function.blocks().nth(index).unwrap()
}

fn inst(function: &Function, name: &str) -> Inst {
    function.all_insts().find(|&inst| function.name(inst) == name.as_bytes()).unwrap()
}

const TABLE: &str =
    "@table = constant [2 x ptr] [ptr blockaddress(@f, %2), ptr blockaddress(@f, %3)]
define void @f(ptr %p) {
  %1 = freeze ptr %p
  indirectbr ptr %p, [label %3]
2:
  ret void
3:
  unreachable
}";

#[test]
fn a_block_address_follows_its_block_through_renumbering() {
    let text = edit(TABLE, |function, _| {
        function.erase(function.first_inst(function.entry()).unwrap());
        function.place_block(block(function, 2), Some(function.entry()));
    });
    assert!(text.contains("[ptr blockaddress(@f, %2), ptr blockaddress(@f, %1)]"), "{text}");
    assert!(text.contains("1:\n  unreachable"), "{text}");
}

#[test]
fn the_address_of_a_removed_block_is_not_null() {
    let text = edit(TABLE, |function, _| function.remove_block(block(function, 1)));
    assert!(text.contains("[ptr inttoptr (i32 1 to ptr), ptr blockaddress(@f, %2)]"), "{text}");
}

#[test]
fn the_summary_goes_when_code_changes() {
    let text = "define void @f() {\n  %x = add i8 1, 2\n  ret void\n}\n^0 = module: (path: \"a;b\", hash: (0, 0, 0, 0, 0))\n";
    assert_eq!(edit(text, |_, _| {}), text);
    assert!(!edit(text, |function, _| function.erase(inst(function, "x"))).contains('^'));
}

#[test]
fn analyses_follow_every_edit_of_the_graph() {
    let text =
        "define void @f(i1 %c) { e: br label %a a: br i1 %c, label %b, label %a b: ret void }";
    edit(text, |function, cx| {
        let [entry, a, b] = [0, 1, 2].map(|index| block(function, index));
        assert_eq!(function.dominators().immediate_dominator(b), Some(a));
        let jump = function.terminator(entry).unwrap();
        function.set_operand(jump, 0, b);
        assert_eq!(function.dominators().immediate_dominator(b), Some(entry));
        let tail = function.split_block(jump);
        assert!(!function.dominators().is_reachable(b));
        Builder::new(function, cx, InsertPoint::End(entry)).jump(tail);
        assert_eq!(function.dominators().immediate_dominator(b), Some(tail));
        function.merge_into_predecessor(cx, tail);
        assert_eq!(function.dominators().immediate_dominator(b), Some(entry));
    });
}

#[test]
fn debug_records_follow_values_and_keep_their_order() {
    let record = |value: &str| format!("    #dbg_value(i8 {value}, !0, !DIExpression(), !0)\n");
    let text = format!(
        "define void @f(i8 %p) {{\n  %x = add i8 %p, 1\n{}  %y = add i8 %p, 2\n{}  br label %b\nb:\n{}  ret void\n}}\n!0 = !{{}}",
        record("%x"),
        record("%y"),
        record("7")
    );
    let text = edit(&text, |function, cx| {
        assert!(!function.is_used(inst(function, "x")));
        function.replace_inst(inst(function, "x"), function.param(0));
        function.erase(inst(function, "y"));
        function.merge_into_predecessor(cx, block(function, 1));
    });
    assert!(
        text.contains(&format!(
            "{{\n{}{}{}  ret void",
            record("%p"),
            record("poison"),
            record("7")
        )),
        "{text}"
    );
}

#[test]
fn intrinsics_that_passes_declare_are_sorted_by_name() {
    let text = edit("define void @f() { ret void }", |function, cx| {
        let at = InsertPoint::Start(function.entry());
        let mut build = Builder::new(function, cx, at);
        for name in ["llvm.trap", "llvm.debugtrap", "llvm.trap"] {
            build.intrinsic(name, Type::VOID, &[]);
        }
    });
    assert!(
        text.ends_with("}\n\ndeclare void @llvm.debugtrap()\n\ndeclare void @llvm.trap()\n"),
        "{text}"
    );
}
