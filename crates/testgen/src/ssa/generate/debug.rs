//! Adds debug information to a finished module, and changes nothing else.

use passwright_ir::{
    AttachmentKind, Context, Field, Function, InsertPoint, Metadata, Module, Node, NodeData,
    NodeKind, Op, RecordData, RecordKind, Type, Value,
};

use crate::Dice;

fn node(cx: &Context, kind: NodeKind, fields: &[(Field, Metadata)]) -> Node {
    let distinct = matches!(kind, NodeKind::CompileUnit | NodeKind::Subprogram);
    let operands = fields.iter().map(|&(field, value)| (Some(field), value)).collect();
    cx.node(NodeData { kind, distinct, operands })
}

pub(super) fn add(module: &mut Module, dice: &mut Dice) {
    let cx = module.context();
    let text = |text| Metadata::String(cx.symbol(text));
    let word = |word| Metadata::Word(cx.symbol(word));
    let file = [(Field::Filename, text("generated.c")), (Field::Directory, text(""))];
    let file = (Field::File, Metadata::Node(node(cx, NodeKind::File, &file)));
    let (language, emission) = (word("DW_LANG_C99"), word("FullDebug"));
    let unit = [(Field::Language, language), file, (Field::EmissionKind, emission)];
    let unit = node(cx, NodeKind::CompileUnit, &unit);
    let number = |number| Metadata::Constant(cx.int(Type::I32, number));
    let version = cx.node(NodeData::tuple([number(2), text("Debug Info Version"), number(3)]));
    let no_types = Metadata::Node(cx.node(NodeData::tuple([])));
    let signature = node(cx, NodeKind::SubroutineType, &[(Field::Types, no_types)]);
    let subprogram = |function: &Function| {
        let fields = [
            (Field::Name, Metadata::String(cx.symbol(cx.global_name(function.global())))),
            file,
            (Field::Type, Metadata::Node(signature)),
            (Field::SpFlags, word("DISPFlagDefinition")),
            (Field::Unit, Metadata::Node(unit)),
        ];
        (function.global(), node(cx, NodeKind::Subprogram, &fields))
    };
    let subprograms: Vec<_> = module.functions().iter().map(subprogram).collect();
    let named = [("llvm.dbg.cu", unit), ("llvm.module.flags", version)];
    let named = named.map(|(name, node)| (cx.symbol(name), vec![node]));
    module.named_metadata.extend(named);
    for (global, scope) in subprograms {
        let cx = module.context_mut();
        let attachments = cx.attachments(&[(AttachmentKind::DBG, scope)]);
        cx.edit_global(global, |data| data.attachments = attachments);
        let (function, cx) = module.function_mut(global).expect("the function has a body");
        describe(function, cx, dice, scope);
    }
}

/// Gives each instruction a line, most allocas a variable, and many values a record.
fn describe(function: &mut Function, cx: &Context, dice: &mut Dice, scope: Node) {
    let scope = (Field::Scope, Metadata::Node(scope));
    let expression = Some(node(cx, NodeKind::Expression, &[]));
    let mut earlier: Vec<Value> = function.params().map(Value::from).collect();
    let insts: Vec<_> = function.all_insts().collect();
    for (line, inst) in (1..).zip(insts) {
        let location =
            node(cx, NodeKind::Location, &[(Field::Line, Metadata::Number(line)), scope]);
        function.edit_inst(inst, |data| data.set_location(Some(location)));
        let record = |kind, at, value: Value, function: &mut Function| {
            let ty = if let Op::Alloca(alloca) = function.op(inst) { alloca.ty } else { Type::I32 };
            let bits = cx.alloc_size(ty).map_or(32, |bytes| 8 * bytes as u32);
            let ty = node(cx, NodeKind::BasicType, &[(Field::Size, Metadata::Number(bits))]);
            let name = Metadata::String(cx.symbol(format!("v{line}")));
            let fields = [(Field::Name, name), scope, (Field::Type, Metadata::Node(ty))];
            let variable = node(cx, NodeKind::LocalVariable, &fields);
            let data = RecordData::new(kind, variable, expression, location).with_values(&[value]);
            function.insert_record(at, data);
        };
        match function.op(inst) {
            Op::Phi | Op::LandingPad { .. } => {}
            Op::Alloca(_) if !dice.chance(25) => {
                record(RecordKind::Declare, InsertPoint::After(inst), inst.into(), function);
            }
            _ if !dice.chance(50) => {
                let value =
                    if dice.chance(30) { dice.pick(&earlier) } else { earlier[earlier.len() - 1] };
                if function.dominates(value, inst) {
                    record(RecordKind::Value, InsertPoint::Before(inst), value, function);
                }
            }
            _ => {}
        }
        if function.inst(inst).ty != Type::VOID {
            earlier.push(inst.into());
        }
    }
}
