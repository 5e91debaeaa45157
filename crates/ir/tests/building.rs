//! What a front end can build by mistake is refused, and what it describes reads back.

use passwright_core::Int;
use passwright_ir::debug_info::{DebugInfoBuilder, Encoding, Member, SourceVariable};
use passwright_ir::{
    Builder, Constant, ConstantKind, Context, Field, GlobalData, Metadata, Module, Node, NodeData,
    NodeKind, Type, verify,
};

#[test]
fn a_constant_must_fit_its_type() {
    let misfits: [fn(&Context) -> Constant; 6] = [
        |cx| cx.constant(Type::I8, ConstantKind::Int(Int::from_u64(32, 300))),
        |cx| cx.constant(Type::PTR, ConstantKind::Int(Int::from_u64(64, 1))),
        |cx| cx.constant(cx.array_type(Type::I8, 2), ConstantKind::Bytes(b"abc"[..].into())),
        |cx| cx.aggregate(cx.array_type(Type::I32, 3), &[cx.int(Type::I32, 0)]),
        |cx| cx.aggregate(cx.array_type(Type::I8, 1), &[cx.int(Type::I32, 1)]),
        |cx| cx.splat(cx.vector_type(Type::I8, 2), cx.int(Type::I16, 1)),
    ];
    for misfit in misfits {
        let mut module = Module::new();
        let constant = misfit(module.context());
        let ty = module.context().constant_data(constant).ty;
        module.context_mut().add_global("v", GlobalData::variable(ty, Some(constant))).unwrap();
        assert!(verify(&module).unwrap_err().message.contains("doesn't fit its type"));
    }
}

#[test]
fn without_a_position_the_message_shows_the_instruction() {
    let mut module = Module::new();
    let (function, cx) = module.add_function("f", Type::I32, &[]).unwrap();
    Builder::in_new_block(function, cx).ret(cx.int(Type::I8, 7));
    assert!(verify(&module).unwrap_err().to_string().ends_with("at `ret i8 7`"));
}

/// The fault of a module whose one instruction has the location that `make` gives for its scope.
fn fault_with(make: impl Fn(&Context, Node, Node) -> Node) -> Option<String> {
    let mut module = Module::new();
    let debug = DebugInfoBuilder::new(&mut module, "DW_LANG_C", "a.c", "", "test");
    let [(f, own), (_, other)] = ["f", "g"].map(|name| {
        let global = module.declare_function(name, Type::VOID, &[]).unwrap();
        let (function, cx) = module.define_function(global).unwrap();
        Builder::in_new_block(function, cx).ret_void();
        (global, debug.subprogram(&mut module, global, name, 1, None, &[]))
    });
    assert!(module.define_function(f).is_none());
    let (function, cx) = module.function_mut(f).unwrap();
    let ret = function.all_insts().next().unwrap();
    function.edit_inst(ret, |data| data.set_location(Some(make(cx, own, other))));
    verify(&module).err().map(|fault| fault.message)
}

#[test]
fn debug_nodes_must_be_well_formed() {
    fn location(cx: &Context, fields: &[(Field, Metadata)]) -> Node {
        let operands = fields.iter().map(|&(field, value)| (Some(field), value)).collect();
        cx.node(NodeData { kind: NodeKind::Location, distinct: false, operands })
    }
    let scope = |node| (Field::Scope, Metadata::Node(node));
    let refuses = |words: &str, make: &dyn Fn(&Context, Node, Node) -> Node| {
        let fault = fault_with(make).unwrap_or_default();
        assert!(fault.contains(words), "`{fault}` lacks `{words}`");
    };
    assert_eq!(fault_with(|cx, own, _| location(cx, &[scope(own)])), None);
    refuses("needs `scope`", &|cx, _, _| location(cx, &[(Field::Line, Metadata::Number(1))]));
    refuses("has no `size`", &|cx, own, _| {
        location(cx, &[scope(own), (Field::Size, Metadata::Number(1))])
    });
    refuses("wrong sort", &|cx, own, _| {
        location(cx, &[scope(own), (Field::Line, Metadata::Node(own))])
    });
    refuses("can't be a", &|cx, _, _| location(cx, &[scope(cx.empty_expression())]));
    refuses("another function", &|cx, _, other| location(cx, &[scope(other)]));
    refuses("must be a `DILocation`", &|_, own, _| own);
    refuses("never defined", &|cx, _, _| location(cx, &[scope(cx.reserve_node())]));
}

#[test]
fn a_variable_reads_back_with_its_fields() {
    let mut module = Module::new();
    let debug = DebugInfoBuilder::new(&mut module, "DW_LANG_C", "a.c", "", "test");
    let global =
        module.context_mut().add_global("head", GlobalData::variable(Type::I8, None)).unwrap();
    let cx = module.context_mut();
    let (int, list) =
        (debug.basic_type(cx, "int", 32, Encoding::Signed), debug.struct_type(cx, "list", 3, 128));
    let (next, items) = (debug.pointer_type(cx, Some(list)), debug.array_type(cx, int, 2));
    let members = [("next", next, 0), ("items", items, 64)];
    debug.set_members(
        cx,
        list,
        &members.map(|(name, ty, offset_in_bits)| Member { name, ty, offset_in_bits }),
    );
    debug.global_variable(&mut module, global, "head", 7, list);
    verify(&module).unwrap();

    let cx = module.context();
    let variable =
        SourceVariable::of(cx, cx.attachment_list(cx.global(global).attachments)[0].1).unwrap();
    assert_eq!((variable.name, variable.line), (&b"head"[..], 7));
    let fields =
        variable.ty.unwrap().fields(cx).map(|it| (it.name, it.offset_in_bits, it.size_in_bits));
    assert_eq!(fields.collect::<Vec<_>>(), [(&b"next"[..], 0, Some(64)), (b"items", 64, Some(64))]);
}
