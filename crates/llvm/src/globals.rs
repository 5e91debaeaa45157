//! Variables, aliases, ifuncs and the headers of functions.

use passwright_core::Position;
use passwright_ir::syntax::AttrPlaces;
use passwright_ir::{
    AttachmentKind, Attr, Constant, DllStorage, FunctionHeader, Global, GlobalData, GlobalKind,
    Linkage, Node, SanitizerFlag, TlsModel, Type, UnnamedAddr, Variable, Visibility,
};

use crate::body::ParamNames;
use crate::lexer::{Result, error_at, undefined};
use crate::parser::Parser;
use crate::types::TypeList;

type AttachmentList = Vec<(AttachmentKind, Node)>;

impl<'a> Parser<'a> {
    /// The words that start every sort of global. Says whether they made it a declaration.
    fn linkage(&mut self, data: &mut GlobalData) -> Result<bool> {
        let linkage = self.lex.keyword(Linkage::from_keyword);
        data.linkage = linkage.unwrap_or_default();
        let start = self.lex.at;
        data.dso_local = !self.lex.eat_word("dso_preemptable") && self.lex.eat_word("dso_local");
        data.visibility = self.lex.keyword(Visibility::from_keyword).unwrap_or_default();
        data.dll_storage = self.lex.keyword(DllStorage::from_keyword);
        if data.dso_local && data.dll_storage == Some(DllStorage::Import) {
            return Err(error_at(start, "what is `dllimport` can't be `dso_local`"));
        }
        Ok(matches!(linkage, Some(Linkage::External | Linkage::ExternWeak)))
    }

    /// `@name = ...`
    pub fn variable_or_alias(&mut self, global: Global) -> Result<GlobalData> {
        let mut data = GlobalData::variable(Type::VOID, None);
        data.position = self.lex.position();
        self.lex.name()?;
        self.lex.expect(b'=')?;
        let is_declaration = self.linkage(&mut data)?;
        if self.lex.eat_word("thread_local") {
            let model = |p: &mut Self| {
                p.lex.expect_keyword("a thread-local model", |word| {
                    TlsModel::from_keyword(word).filter(|&model| model != TlsModel::GeneralDynamic)
                })
            };
            data.thread_local = Some(if self.lex.peek() == b'(' {
                self.in_parentheses(model)?
            } else {
                TlsModel::GeneralDynamic
            });
        }
        data.unnamed_addr = self.lex.keyword(UnnamedAddr::from_keyword);

        let mut attachments = AttachmentList::new();
        if let Some(word) =
            self.lex.keyword(|word| matches!(word, b"alias" | b"ifunc").then_some(word))
        {
            let target = self.alias_target(&mut data)?;
            data.kind = if word == b"alias" {
                GlobalKind::Alias(target)
            } else {
                GlobalKind::IFunc(target)
            };
            while self.lex.eat(b',') {
                match self.string_option("partition")? {
                    Some(partition) => data.partition = Some(partition),
                    None if word == b"ifunc" => attachments.push(self.attachment()?),
                    None => return Err(self.lex.expected("`partition`")),
                }
            }
        } else {
            data.kind = GlobalKind::Variable(self.variable(
                global,
                &mut data,
                is_declaration,
                &mut attachments,
            )?);
        }
        data.attachments = self.cx.attachments(&attachments);
        Ok(data)
    }

    fn alias_target(&mut self, data: &mut GlobalData) -> Result<Constant> {
        data.value_type = self.ty()?;
        self.lex.expect(b',')?;
        let start = self.lex.at;
        let target = match self.lex.word() {
            b"bitcast" | b"getelementptr" | b"addrspacecast" | b"inttoptr" => {
                self.compound_constant(None)?
            }
            _ => self.typed_constant()?,
        };
        let space = self.cx.address_space(self.type_of(target));
        data.address_space =
            space.ok_or_else(|| error_at(start, "an alias or ifunc names an address"))?;
        Ok(target)
    }

    fn variable(
        &mut self,
        global: Global,
        data: &mut GlobalData,
        is_declaration: bool,
        attachments: &mut AttachmentList,
    ) -> Result<Variable> {
        let mut variable = Variable::default();
        data.address_space = self.address_space()?.unwrap_or_default();
        variable.externally_initialized = self.lex.eat_word("externally_initialized");
        variable.is_constant =
            self.lex.expect_keyword("`global` or `constant`", |word| match word {
                b"constant" => Some(true),
                b"global" => Some(false),
                _ => None,
            })?;
        data.value_type = self.ty()?;
        variable.initializer =
            (!is_declaration).then(|| self.constant(data.value_type)).transpose()?;
        while self.lex.eat(b',') {
            if self.lex.peek() == b'!' {
                attachments.push(self.attachment()?);
            } else if let Some(model) = self.string_option("code_model")? {
                variable.code_model = Some(model);
            } else if let Some(flag) = self.lex.keyword(SanitizerFlag::from_keyword) {
                variable.sanitizer_flags.push(flag);
            } else if !self.placement(global, data)? {
                return Err(self.lex.expected("a property of a variable"));
            }
        }
        variable.attributes = self.function_attributes()?.0;
        Ok(variable)
    }

    /// One of `section`, `partition`, `comdat` and `align`. Says whether there was one.
    fn placement(&mut self, global: Global, data: &mut GlobalData) -> Result<bool> {
        let start = self.lex.at;
        if self.lex.eat_word("align") {
            data.align = Some(self.alignment()?);
        } else if let Some(section) = self.string_option("section")? {
            data.section = Some(section);
        } else if let Some(partition) = self.string_option("partition")? {
            data.partition = Some(partition);
        } else if self.lex.eat_word("comdat") {
            let name = match self.lex.peek() {
                b'(' => self.in_parentheses(|p| p.lex.comdat_name())?,
                _ => self.cx.global_name(global).into(),
            };
            if !self.names.comdats.contains(&name[..]) {
                return Err(undefined(
                    start,
                    format_args!("the comdat `${}`", name.escape_ascii()),
                ));
            }
            data.comdat = Some(self.cx.symbol(name));
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn attachment_list(&mut self, attachments: &mut AttachmentList) -> Result<()> {
        while self.lex.peek() == b'!' {
            attachments.push(self.attachment()?);
        }
        Ok(())
    }

    /// `declare ...`, or `define ...` up to its body, for which it gives the names of the parameters.
    pub fn function_header(
        &mut self,
        global: Global,
    ) -> Result<(GlobalData, Option<ParamNames<'a>>)> {
        let start = self.lex.at;
        let mut data = GlobalData::function(Type::VOID);
        let mut header = FunctionHeader::default();
        let mut attachments = AttachmentList::new();
        data.position = Position::at(start);
        let is_definition = self.lex.eat_word("define");
        if !is_definition {
            self.lex.expect_word("declare")?;
            self.attachment_list(&mut attachments)?;
        }
        self.linkage(&mut data)?;
        header.convention = self.convention()?;
        header.attributes.result = self.value_attributes(AttrPlaces::RESULT)?;
        let (result_at, result) = (self.lex.at, self.any_type()?);
        self.check_result_type(result, result_at)?;
        self.lex.name_after(b'@')?;

        let (mut params, mut param_names) = (TypeList::new(), Vec::new());
        let variadic = self.parameters(|p| {
            params.push(p.parameter_type()?);
            header.attributes.set_param(params.len() - 1, p.value_attributes(AttrPlaces::PARAM)?);
            let at = p.lex.at;
            (p.lex.peek() == b'%')
                .then(|| p.lex.name())
                .transpose()
                .map(|name| param_names.push((name, at)))
        })?;
        data.value_type = self.signature(result, &params, variadic);

        data.unnamed_addr = self.lex.keyword(UnnamedAddr::from_keyword);
        data.address_space = self.address_space()?.unwrap_or(self.cx.data_layout().program_space());
        (header.attributes.function, data.align) = self.function_attributes()?;
        if self.cx.has_attribute(header.attributes.function, Attr::Builtin) {
            return Err(error_at(start, "only a call can be `builtin`"));
        }
        while self.placement(global, &mut data)? {}
        header.collector = self.string_option("gc")?;
        for (keyword, slot) in [
            ("prefix", &mut header.prefix),
            ("prologue", &mut header.prologue),
            ("personality", &mut header.personality),
        ] {
            *slot = self.lex.eat_word(keyword).then(|| self.typed_constant()).transpose()?;
        }

        if is_definition {
            self.attachment_list(&mut attachments)?;
        }
        data.attachments = self.cx.attachments(&attachments);
        data.kind = GlobalKind::Function(header);
        Ok((data, is_definition.then_some(param_names)))
    }
}
