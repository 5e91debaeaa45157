//! Instructions, edits and liveness, through the public API.

use std::collections::BTreeSet;

use passwright_ptx::isa::{Class, Opcode, Space, Type};
use passwright_ptx::operand::{Base, Group, Guard, Operand};
use passwright_ptx::{Analysis, ConstProp, Edits, Function, Instruction, Module, read};

fn kernel(body: &str) -> Module {
    let text = format!(
        ".version 8.0 .target sm_80 .address_size 64 .shared .b32 tile[8];
        .entry k(.param .u32 n) {{ .reg .pred p; .reg .b32 a, b, c; .reg .b64 wide; {body} }}"
    );
    read(text.as_bytes()).unwrap()
}

/// The statements after the declarations, once `plan`'s edits are applied and read back.
fn edited(module: &mut Module, plan: impl Fn(&mut Edits, &[Instruction<'_>], &Function)) -> String {
    let (functions, cx) = module.functions_mut();
    let mut edits = Edits::new(&functions[0]);
    plan(&mut edits, &functions[0].instructions().collect::<Vec<_>>(), &functions[0]);
    edits.apply(&mut functions[0], cx);
    statements(module)
}

fn statements(module: &Module) -> String {
    let text = read(module.to_string().as_bytes()).unwrap().to_string();
    let body = text.split_once("wide;").unwrap().1.trim_end().trim_end_matches('}');
    body.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn an_instruction_has_typed_parts() {
    let module = kernel(
        "@!p ld.shared.v2.u32 {a, b}, [tile+8]; frob.u32 a, b; { .reg .b32 c; mov.u32 c, 1; }",
    );
    let (function, cx) = (&module.functions()[0], module.context());
    let [load, unknown, inner] = function.instructions().collect::<Vec<_>>()[..] else { panic!() };
    let reg = |name| function.register_named(name).unwrap();
    assert_eq!((load.opcode(), load.space(), load.lanes()), (Opcode::Ld, Some(Space::Shared), 2));
    assert_eq!(load.guard(), Some(Guard { predicate: reg("p"), is_negated: true }));
    let Some(Operand::Group(Group::Vector, results)) = load.destination() else { panic!() };
    assert_eq!(function[results], [reg("a").into(), reg("b").into()]);
    let &[Operand::Address(Base::Symbol(tile), 8)] = load.sources() else { panic!() };
    assert_eq!(function.symbol_name(tile, cx), "tile");
    assert_eq!((unknown.class(), unknown.destination()), (Class::Unknown, None));
    assert_eq!([load, inner].map(|inst| function.is_movable(inst.operands()[0])), [true, false]);
}

#[test]
fn insertions_stay_on_their_side_of_a_label() {
    let mut module = kernel("top: mov.u32 a, 1; again: mov.u32 b, 2; @p bra again; @p bra top;");
    let text = edited(&mut module, |edits, insts, _| {
        edits.insert_before(insts[1], None, "pmevent", &[1.into()]);
        edits.insert_after(insts[0], None, "pmevent", &[2.into()]);
        edits.insert_at_entry(None, "pmevent", &[3.into()]);
        edits.insert_before(insts[2], insts[2].guard(), "pmevent", &[4.into()]);
        edits.insert_after(insts[1], None, "pmevent", &[5.into()]);
        edits.insert_after(insts[3], None, "exit", &[]);
        edits.remove(insts[1]);
        edits.set_guard(insts[3], None);
    });
    let expected = "pmevent 3; top: mov.u32 a, 1; pmevent 2; again: pmevent 1; pmevent 5; \
        @p pmevent 4; @p bra again; bra top; exit;";
    assert_eq!(text, expected);
}

#[test]
fn a_copied_group_is_not_shared_with_its_original() {
    let mut module = kernel("mov.u32 a, 1; st.shared.v2.u32 [tile], {a, a}; mov.u32 a, 2; ret;");
    edited(&mut module, |edits, insts, _| {
        edits.insert_before(insts[3], None, insts[1].mnemonic(), insts[1].operands());
    });
    module.run(&ConstProp::default());
    let expected = "st.shared.v2.u32 [tile], {1, 1}; st.shared.v2.u32 [tile], {2, 2}; ret;";
    assert_eq!(statements(&module), expected);
}

#[test]
fn a_new_register_hides_no_other() {
    let mut module = kernel(".reg .b32 %re_b32_0; mov.u32 %re_b32_0, 1;");
    let text = edited(&mut module, |edits, insts, _| {
        let new = edits.register(Type::B32).into();
        edits.insert_after(insts[0], None, "mov.u32", &[new, insts[0].operands()[0]]);
    });
    assert!(text.ends_with("mov.u32 %re___b32_0, %re_b32_0;"), "{text}");
}

const LOOP: &str = "ld.param.u32 a, [n]; mov.u32 b, 0; cvt.u64.u32 wide, a;
    again: setp.lt.u32 p, b, a; @p mov.u32 c, b; add.u32 b, b, 1; @p bra again;
    st.global.u32 [wide], c; ret; mov.u32 a, b;";

#[test]
fn liveness_follows_loops_and_guards() {
    let module = kernel(LOOP);
    let analysis = Analysis::new(&module.functions()[0], module.context());
    let liveness = analysis.liveness();
    let names = |inst| Vec::from_iter(BTreeSet::from_iter(liveness.after(inst).names())).join(" ");
    let (all, at_top) = ("a b c p wide", "a b c wide");
    let expected = ["a", "a b", "a b wide", all, all, all, at_top, "", "", ""];
    assert_eq!((0..10).map(names).collect::<Vec<_>>(), expected);
    assert_eq!([3, 4, 7].map(|inst| liveness.before(inst).pressure()), [5, 5, 3]);
    assert_eq!(
        (0..10).map(|inst| liveness.after(inst).pressure()).max(),
        Some(analysis.peak().registers)
    );
}

#[test]
fn a_definition_is_found_only_where_it_is_the_one_that_reaches() {
    let module = kernel(LOOP);
    let function = &module.functions()[0];
    let analysis = Analysis::new(function, module.context());
    let definition = |inst, name| {
        analysis.definition(inst, function.register_named(name).unwrap()).map(Instruction::number)
    };
    assert_eq!([definition(3, "a"), definition(2, "b"), definition(6, "b")], [0, 1, 5].map(Some));
    assert_eq!([definition(3, "b"), definition(0, "a"), definition(9, "b")], [None; 3]);
    assert_eq!((0..10).map(|inst| analysis.reads(inst).count()).sum::<usize>(), 11);
}
