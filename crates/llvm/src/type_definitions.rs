//! `%name = type ...`

use hashbrown::HashMap;
use passwright_ir::{Context, StructName, Type, TypeData};

use crate::lexer::{Lexer, Name, Result, error_at};
use crate::limits;
use crate::names::Names;
use crate::parser::Parser;

/// Reads all type definitions. A struct can be used before its definition, and an alias of another
/// type can't.
pub(crate) fn define_types<'a>(
    cx: &mut Context,
    names: &mut Names<'a>,
    items: impl Iterator<Item = Lexer<'a>>,
) -> Result<()> {
    let mut definitions = Vec::new();
    for mut lex in items {
        let (start, name) = (lex.at, lex.name()?);
        lex.expect(b'=')?;
        lex.expect_word("type")?;
        if lex.is_word("opaque") || Parser::new(cx, names, lex).at_struct() {
            let ty = cx.named_struct(match &name {
                Name::Number(number) => StructName::Number(*number),
                Name::Text(text) if text.is_empty() => {
                    return Err(error_at(start, "a type's name can't be empty"));
                }
                Name::Text(text) => StructName::Text(cx.symbol(text)),
            });
            define(names, &name, ty, start)?;
        }
        definitions.push((start, name, lex));
    }

    names.types_are_pending = true;
    let mut structs = Vec::new();
    let mut alias_sizes = Measures::default();
    for (start, name, lex) in definitions {
        let mut parser = Parser::new(cx, names, lex);
        if parser.lex.eat_word("opaque") {
            parser.end_of_item()?;
        } else if parser.at_struct() {
            let (fields, packing) = parser.struct_body()?;
            parser.end_of_item()?;
            cx.define_struct(names.types[&name], &fields, packing);
            structs.push((start, names.types[&name]));
        } else {
            let ty = parser.ty()?;
            parser.end_of_item()?;
            let measure =
                alias_sizes.of(cx, ty, Through::Literals).map_err(|why| error_at(start, why))?;
            if measure.size > limits::ALIAS_SIZE {
                return Err(error_at(
                    start,
                    format!("this stands for more than the limit of {} types", limits::ALIAS_SIZE),
                ));
            }
            define(names, &name, ty, start)?;
        }
    }
    names.types_are_pending = false;

    let mut depths = Measures::default();
    structs.into_iter().try_for_each(|(start, ty)| {
        depths.of(cx, ty, Through::Names).map(drop).map_err(|why| error_at(start, why))
    })
}

fn define<'a>(names: &mut Names<'a>, name: &Name<'a>, ty: Type, at: usize) -> Result<()> {
    match names.types.insert(name.clone(), ty) {
        None => Ok(()),
        Some(_) => Err(error_at(at, format!("the type `%{name}` is defined twice"))),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Through {
    Literals,
    Names,
}

#[derive(Clone, Copy)]
struct Measure {
    depth: u32,
    size: u64,
}

/// The measure of each type that has been visited, or `None` while it is being visited.
#[derive(Default)]
struct Measures(HashMap<Type, Option<Measure>>);

impl Measures {
    fn of(
        &mut self,
        cx: &Context,
        root: Type,
        through: Through,
    ) -> std::result::Result<Measure, String> {
        enum Step {
            Enter(Type),
            Leave(Type),
        }
        let mut stack = vec![Step::Enter(root)];
        while let Some(step) = stack.pop() {
            match step {
                Step::Enter(ty) => match self.0.get(&ty) {
                    Some(Some(_)) => {}
                    Some(None) => return Err(format!("`{}` contains itself", cx.display_type(ty))),
                    None => {
                        self.0.insert(ty, None);
                        stack.push(Step::Leave(ty));
                        stack.extend(parts(cx, ty, through).into_iter().map(Step::Enter));
                    }
                },
                Step::Leave(ty) => {
                    let mut whole = Measure { depth: 1, size: 1 };
                    for part in parts(cx, ty, through).iter().filter_map(|part| self.0[part]) {
                        whole = Measure {
                            depth: whole.depth.max(part.depth + 1),
                            size: whole.size.saturating_add(part.size),
                        };
                    }
                    if whole.depth > limits::TYPE_DEPTH {
                        return Err(format!(
                            "types contain one another deeper than the limit of {} levels",
                            limits::TYPE_DEPTH
                        ));
                    }
                    self.0.insert(ty, Some(whole));
                }
            }
        }
        Ok(self.0[&root].expect("the walk has left the root"))
    }
}

fn parts(cx: &Context, ty: Type, through: Through) -> Vec<Type> {
    match cx.type_data(ty) {
        TypeData::Vector(vector) => vec![vector.element],
        TypeData::Array(element, _) => vec![*element],
        TypeData::Struct(data) if data.name().is_none() || through == Through::Names => {
            data.fields().to_vec()
        }
        TypeData::Function(signature) => [signature.params(), &[signature.result()]].concat(),
        TypeData::Target(_, types, _) => types.to_vec(),
        _ => Vec::new(),
    }
}
