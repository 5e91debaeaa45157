//! Makes the nodes that describe a program to a debugger.

use passwright_core::keywords;

use crate::{
    AttachmentKind, Context, Field, Global, Metadata, Module, Node, NodeData, NodeKind, Type,
};

keywords! {
    /// What the bits of a basic type mean.
    #[non_exhaustive]
    pub enum Encoding {
        Boolean = "DW_ATE_boolean",
        Float = "DW_ATE_float",
        Signed = "DW_ATE_signed",
        SignedChar = "DW_ATE_signed_char",
        Unsigned = "DW_ATE_unsigned",
        UnsignedChar = "DW_ATE_unsigned_char",
        Utf = "DW_ATE_UTF",
    }
}

/// A field for [`DebugInfoBuilder::set_members`].
#[derive(Clone, Copy, Debug)]
pub struct Member<'a> {
    /// Its name.
    pub name: &'a str,
    /// Its type.
    pub ty: Node,
    /// Where it starts in the struct.
    pub offset_in_bits: u64,
}

/// Describes one compilation unit. It borrows nothing, and the module is complete after each call.
/// For what it lacks, make the node with [`Context::node`].
#[derive(Clone, Copy, Debug)]
pub struct DebugInfoBuilder {
    unit: Node,
    file: Node,
    /// The unit's list of variables.
    globals: Node,
}

fn node(cx: &Context, kind: NodeKind, distinct: bool, fields: &[(Field, Metadata)]) -> Node {
    let operands = fields.iter().map(|&(field, value)| (Some(field), value)).collect();
    cx.node(NodeData { kind, distinct, operands })
}

fn text(cx: &Context, text: &str) -> Metadata {
    Metadata::String(cx.symbol(text))
}

fn word(cx: &Context, word: &str) -> Metadata {
    Metadata::Word(cx.symbol(word))
}

fn size(cx: &Context, bits: u64) -> (Field, Metadata) {
    (Field::Size, cx.metadata_number(bits.into()))
}

fn list(cx: &Context, items: impl IntoIterator<Item = Metadata>) -> Metadata {
    Metadata::Node(cx.node(NodeData::tuple(items)))
}

fn file(cx: &Context, name: &str, directory: &str) -> Node {
    let fields = [(Field::Filename, text(cx, name)), (Field::Directory, text(cx, directory))];
    node(cx, NodeKind::File, false, &fields)
}

fn add_named(module: &mut Module, name: &str, node: Node) {
    let name = module.context().symbol(name);
    match module.named_metadata.iter_mut().find(|(other, _)| *other == name) {
        Some((_, nodes)) => nodes.push(node),
        None => module.named_metadata.push((name, vec![node])),
    }
}

fn attach(cx: &mut Context, global: Global, node: Node) {
    let attachments = cx.global(global).attachments;
    let attachments = cx.with_attachment(attachments, AttachmentKind::DBG, Some(node));
    cx.edit_global(global, |data| data.attachments = attachments);
}

impl DebugInfoBuilder {
    /// Adds a unit for the file `name` to `module`, with the module flags that LLVM needs.
    /// `language` is a DWARF name, such as `DW_LANG_C`.
    pub fn new(
        module: &mut Module,
        language: &str,
        name: &str,
        directory: &str,
        producer: &str,
    ) -> Self {
        /// What the linker does with two different values of a flag.
        const WARN: i64 = 2;
        const MAXIMUM: i64 = 7;
        for (behaviour, flag, value) in
            [(MAXIMUM, "Dwarf Version", 5), (WARN, "Debug Info Version", 3)]
        {
            if module.flag(flag).is_none() {
                let cx = module.context();
                let number = |number| Metadata::Constant(cx.int(Type::I32, number));
                let flag =
                    cx.node(NodeData::tuple([number(behaviour), text(cx, flag), number(value)]));
                add_named(module, "llvm.module.flags", flag);
            }
        }
        let cx = module.context();
        let file = file(cx, name, directory);
        let globals = cx.node(NodeData { distinct: true, ..NodeData::tuple([]) });
        let fields = [
            (Field::Language, word(cx, language)),
            (Field::File, Metadata::Node(file)),
            (Field::Producer, text(cx, producer)),
            (Field::EmissionKind, word(cx, "FullDebug")),
            (Field::Globals, Metadata::Node(globals)),
        ];
        let unit = node(cx, NodeKind::CompileUnit, true, &fields);
        add_named(module, "llvm.dbg.cu", unit);
        Self { unit, file, globals }
    }

    /// A builder for what the same unit has in another file.
    pub fn in_file(self, cx: &Context, name: &str, directory: &str) -> Self {
        Self { file: file(cx, name, directory), ..self }
    }

    /// The name, the scope, the file and the line of a declaration, and then `more`.
    fn declaration(
        &self,
        cx: &Context,
        (name, scope, line): (&str, Node, u32),
        more: &[(Field, Metadata)],
    ) -> Vec<(Field, Metadata)> {
        let place = [
            (Field::Name, text(cx, name)),
            (Field::Scope, Metadata::Node(scope)),
            (Field::File, Metadata::Node(self.file)),
            (Field::Line, Metadata::Number(line)),
        ];
        [&place, more].concat()
    }

    /// A number, a character or a truth value.
    pub fn basic_type(&self, cx: &Context, name: &str, bits: u64, encoding: Encoding) -> Node {
        let encoding = (Field::Encoding, word(cx, encoding.keyword()));
        node(
            cx,
            NodeKind::BasicType,
            false,
            &[(Field::Name, text(cx, name)), size(cx, bits), encoding],
        )
    }

    /// A pointer to `pointee`, or to anything.
    pub fn pointer_type(&self, cx: &Context, pointee: Option<Node>) -> Node {
        let fields = [
            (Field::Tag, word(cx, "DW_TAG_pointer_type")),
            (Field::BaseType, pointee.map_or(Metadata::Null, Metadata::Node)),
            size(cx, cx.data_layout().pointer_bits(Default::default()).into()),
        ];
        node(cx, NodeKind::DerivedType, false, &fields)
    }

    /// `len` values of the type `element`.
    pub fn array_type(&self, cx: &Context, element: Node, len: u64) -> Node {
        let count = (Field::Count, cx.metadata_number(len.into()));
        let range = node(cx, NodeKind::Subrange, false, &[count]);
        let fields = [
            (Field::Tag, word(cx, "DW_TAG_array_type")),
            (Field::BaseType, Metadata::Node(element)),
            size(cx, bits_of(cx, element).saturating_mul(len)),
            (Field::Elements, list(cx, [Metadata::Node(range)])),
        ];
        node(cx, NodeKind::CompositeType, false, &fields)
    }

    /// A struct. Its fields come later, so that they can point to it.
    pub fn struct_type(&self, cx: &Context, name: &str, line: u32, bits: u64) -> Node {
        let tag = (Field::Tag, word(cx, "DW_TAG_structure_type"));
        let fields = self.declaration(cx, (name, self.file, line), &[tag, size(cx, bits)]);
        node(cx, NodeKind::CompositeType, true, &fields)
    }

    /// Gives a [struct](Self::struct_type) its fields.
    pub fn set_members(&self, cx: &mut Context, structure: Node, members: &[Member<'_>]) {
        let member = |member: &Member<'_>| {
            let fields = [
                (Field::Tag, word(cx, "DW_TAG_member")),
                (Field::Name, text(cx, member.name)),
                (Field::Scope, Metadata::Node(structure)),
                (Field::BaseType, Metadata::Node(member.ty)),
                size(cx, bits_of(cx, member.ty)),
                (Field::Offset, cx.metadata_number(member.offset_in_bits.into())),
            ];
            Metadata::Node(node(cx, NodeKind::DerivedType, false, &fields))
        };
        let elements = (Some(Field::Elements), list(cx, members.iter().map(member)));
        let data = cx.node_data_mut(structure);
        let others = data.operands.iter().filter(|(field, _)| *field != Some(Field::Elements));
        data.operands = others.copied().chain([elements]).collect();
    }

    /// Describes `function`, which has a body or will get one. Gives the scope of that body.
    pub fn subprogram(
        &self,
        module: &mut Module,
        function: Global,
        name: &str,
        line: u32,
        result: Option<Node>,
        params: &[Node],
    ) -> Node {
        let cx = module.context_mut();
        let result = result.map_or(Metadata::Null, Metadata::Node);
        let types =
            list(cx, [result].into_iter().chain(params.iter().copied().map(Metadata::Node)));
        let signature = node(cx, NodeKind::SubroutineType, false, &[(Field::Types, types)]);
        let more = [
            (Field::Type, Metadata::Node(signature)),
            (Field::ScopeLine, Metadata::Number(line)),
            (Field::SpFlags, word(cx, "DISPFlagDefinition")),
            (Field::Unit, Metadata::Node(self.unit)),
        ];
        let mut fields = self.declaration(cx, (name, self.file, line), &more);
        if cx.global_name(function) != name.as_bytes() {
            fields
                .push((Field::LinkageName, Metadata::String(cx.symbol(cx.global_name(function)))));
        }
        let subprogram = node(cx, NodeKind::Subprogram, true, &fields);
        attach(cx, function, subprogram);
        subprogram
    }

    /// Describes the variable `global`.
    pub fn global_variable(
        &self,
        module: &mut Module,
        global: Global,
        name: &str,
        line: u32,
        ty: Node,
    ) {
        let cx = module.context_mut();
        let is_local =
            word(cx, if cx.global(global).linkage.is_local() { "true" } else { "false" });
        let more = [(Field::Type, Metadata::Node(ty)), (Field::IsLocal, is_local)];
        let fields = self.declaration(cx, (name, self.unit, line), &more);
        let fields = [
            (Field::Var, Metadata::Node(node(cx, NodeKind::GlobalVariable, true, &fields))),
            (Field::Expr, Metadata::Node(cx.empty_expression())),
        ];
        let described = node(cx, NodeKind::GlobalVariableExpression, false, &fields);
        attach(cx, global, described);
        let list = &mut cx.node_data_mut(self.globals).operands;
        *list = list.iter().copied().chain([(None, Metadata::Node(described))]).collect();
    }

    /// A scope inside `scope`, which is a subprogram or another block.
    pub fn lexical_block(&self, cx: &Context, scope: Node, line: u32, column: u16) -> Node {
        let fields = [
            (Field::Scope, Metadata::Node(scope)),
            (Field::File, Metadata::Node(self.file)),
            (Field::Line, Metadata::Number(line)),
            (Field::Column, Metadata::Number(column.into())),
        ];
        node(cx, NodeKind::LexicalBlock, true, &fields)
    }

    /// A place in `scope`, for [`Builder::set_location`](crate::Builder::set_location).
    pub fn location(&self, cx: &Context, scope: Node, line: u32, column: u16) -> Node {
        let fields = [
            (Field::Line, Metadata::Number(line)),
            (Field::Column, Metadata::Number(column.into())),
            (Field::Scope, Metadata::Node(scope)),
        ];
        node(cx, NodeKind::Location, false, &fields)
    }

    /// A variable of `scope`, for [`Builder::declare_variable`](crate::Builder::declare_variable).
    pub fn variable(&self, cx: &Context, scope: Node, name: &str, line: u32, ty: Node) -> Node {
        let fields =
            self.declaration(cx, (name, scope, line), &[(Field::Type, Metadata::Node(ty))]);
        node(cx, NodeKind::LocalVariable, false, &fields)
    }

    /// Like [`variable`](Self::variable), for the parameter `number`, counted from 1.
    pub fn parameter(
        &self,
        cx: &Context,
        scope: Node,
        name: &str,
        line: u32,
        ty: Node,
        number: u16,
    ) -> Node {
        let more =
            [(Field::Type, Metadata::Node(ty)), (Field::Arg, Metadata::Number(number.into()))];
        node(cx, NodeKind::LocalVariable, false, &self.declaration(cx, (name, scope, line), &more))
    }
}

fn bits_of(cx: &Context, ty: Node) -> u64 {
    super::SourceType::of(cx, ty).and_then(|ty| ty.size_in_bits).unwrap_or(0)
}
