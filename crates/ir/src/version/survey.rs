//! Finds what in a module is newer than some release.

use std::collections::BTreeSet;
use std::fmt::Display;

use hashbrown::HashMap;
use passwright_core::{Diagnostic, Flags, Position};

use super::since::{self, Since, hint, needs};
use super::spelling::{FREE_IN_LEAVES, coarser_effects};
use super::{LlvmVersion, intrinsics};
use crate::op::FLAG_KEYWORDS;
use crate::{
    Attribute, CallingConvention, Captures, ConstantKind, Context, Function, Global, GlobalKind,
    Inst, Metadata, Module, Node, Op, Type, TypeData,
};

struct Survey<'a> {
    cx: &'a Context,
    version: LlvmVersion,
    /// The oldest release, from `version` on, that has all that was seen.
    sufficient: u32,
    /// The hints that `version` lacks.
    hints: BTreeSet<String>,
    /// What else it lacks, with the release that brought it.
    faults: BTreeSet<(Position, String, u32)>,
}

impl<'a> Survey<'a> {
    fn new(cx: &'a Context, version: LlvmVersion) -> Self {
        let (hints, faults) = (BTreeSet::new(), BTreeSet::new());
        Self { cx, version, sufficient: version.0, hints, faults }
    }

    #[inline]
    fn note(&mut self, since: Since, what: impl Display, position: Position) {
        if since.major <= self.version.0 {
            return;
        }
        self.sufficient = self.sufficient.max(since.major);
        if since.is_hint {
            self.hints.insert(what.to_string());
        } else {
            self.faults.insert((position, what.to_string(), since.major));
        }
    }

    fn module(&mut self, module: &Module) {
        if self.version == LlvmVersion::LATEST {
            return;
        }
        let cx = self.cx;
        cx.globals().for_each(|global| self.global(global));
        module.functions().iter().for_each(|function| self.function(function));
        self.tables();
        self.nodes();
    }

    fn global(&mut self, global: Global) {
        let (cx, data) = (self.cx, self.cx.global(global));
        match &data.kind {
            GlobalKind::Function(header) => {
                self.convention(header.convention, data.position);
                let name = cx.global_name(global).escape_ascii();
                self.note(intrinsics::since(cx, global), name, data.position);
            }
            GlobalKind::Variable(variable) if variable.code_model.is_some() => {
                self.note(needs(18), "code_model", data.position);
            }
            GlobalKind::IFunc(_) if !cx.attachment_list(data.attachments).is_empty() => {
                self.note(needs(22), "metadata on an ifunc", data.position);
            }
            _ => {}
        }
    }

    fn convention(&mut self, convention: CallingConvention, position: Position) {
        match convention.keyword() {
            Some(keyword) => self.note(since::convention(convention), keyword, position),
            None => {
                let name = format_args!("cc {}", convention.0);
                self.note(since::convention(convention), name, position);
            }
        }
    }

    fn function(&mut self, function: &Function) {
        for inst in function.all_insts() {
            let data = function.inst(inst);
            self.operation(data.op, data.ty, data.flags, data.position);
            for record in function.records_before(inst) {
                let record = function.record(record);
                self.note(since::record(record.kind), record.kind, data.position);
                let address = record.assignment.map(|it| it.address_expression);
                for expression in record.expression.into_iter().chain(address) {
                    self.expression(expression, needs, data.position);
                }
            }
            let Some(call) = function.call(self.cx, inst) else { continue };
            self.convention(call.info().convention, data.position);
            if matches!(data.op, Op::CallBr(_)) && has_result_off_path(function, inst) {
                self.note(needs(17), "the result of a callbr after a jump", data.position);
            }
            let mut bundled = call.bundles().flat_map(|(_, values)| values);
            if bundled.any(|&value| function.value_type(self.cx, value) == Type::METADATA) {
                self.note(needs(20), "metadata in an operand bundle", data.position);
            }
        }
    }

    #[inline]
    fn operation(&mut self, op: Op, ty: Type, flags: Flags, position: Position) {
        if let Some((keyword, since)) = since::operation(op) {
            self.note(since, keyword, position);
        }
        if flags.is_empty() {
            return;
        }
        let (new, major) = self.cx.newer_flags(op, ty, flags);
        if let Some((flag, _)) = FLAG_KEYWORDS.iter().find(|(_, set)| new.contains(*set)) {
            self.note(hint(major), format_args!("{} {flag}", op.keyword()), position);
        }
    }

    #[inline]
    fn expression(&mut self, node: Node, since: fn(u32) -> Since, position: Position) {
        if let Some((word, major)) = self.cx.newer_operation(node, self.version) {
            self.note(since(major), self.cx.text(word).escape_ascii(), position);
        }
    }

    /// Types, constants and attributes, which have no place of their own.
    fn tables(&mut self) {
        let (cx, nowhere) = (self.cx, Position::UNKNOWN);
        for ty in (0..cx.types.len() as u32).map(Type) {
            if let TypeData::Target(..) = cx.type_data(ty) {
                self.note(needs(16), cx.display_type(ty), nowhere);
            }
        }
        for (_, data) in cx.constants.iter() {
            match &data.kind {
                ConstantKind::PtrAuth(operands) => match operands.get(4) {
                    Some(&symbol) if !cx.is_zero(symbol) => {
                        self.note(needs(22), "ptrauth with a deactivation symbol", nowhere);
                    }
                    _ => self.note(needs(19), "ptrauth", nowhere),
                },
                ConstantKind::Expr(expr) => {
                    self.operation(expr.op, data.ty, expr.flags, nowhere);
                    if expr.in_range.is_some() && cx.index_in_range(expr).is_none() {
                        self.note(hint(since::INRANGE_OFFSETS), "inrange", nowhere);
                    }
                }
                _ => {}
            }
        }
        for set in (0..cx.attribute_sets.len() as u32).map(crate::AttributeSet) {
            cx.attributes(set).iter().for_each(|&attribute| self.attribute(attribute));
        }
    }

    fn attribute(&mut self, attribute: Attribute) {
        let nowhere = Position::UNKNOWN;
        match (attribute, attribute.kind()) {
            (Attribute::String(key, value), _) if self.cx.text(key) == b"frame-pointer" => {
                match self.cx.text(value) {
                    b"reserved" => self.note(needs(19), "\"frame-pointer\"=\"reserved\"", nowhere),
                    FREE_IN_LEAVES => self.note(hint(22), FREE_IN_LEAVES.escape_ascii(), nowhere),
                    _ => {}
                }
            }
            (Attribute::Captures(Captures::NONE), _) | (_, None) => {}
            (Attribute::Memory(effects), _) => {
                let is_exact =
                    |&major: &u32| coarser_effects(effects, LlvmVersion(major)) == effects;
                let major = if super::RetiredAttr::can_say(effects) {
                    0
                } else {
                    [16, 21].into_iter().find(is_exact).unwrap_or(22)
                };
                self.note(hint(major), "a part of memory(...)", nowhere);
            }
            (_, Some(kind)) => self.note(since::attribute(kind), kind, nowhere),
        }
    }

    fn nodes(&mut self) {
        let cx = self.cx;
        let newer = since::WORDS.iter().filter(|(major, _)| *major > self.version.0);
        let words = newer.flat_map(|&(major, all)| all.split(' ').map(move |word| (word, major)));
        let words: HashMap<_, _> = words.map(|entry| (cx.symbol(entry.0), entry)).collect();
        for node in (0..cx.node_bound() as u32).map(Node) {
            let (data, position) = (cx.node_data(node), cx.node_position(node));
            self.note(since::node(data.kind), data.kind, position);
            // An expression is a fault only where it is still in use.
            self.expression(node, hint, position);
            for (index, &operand) in data.operands.iter().enumerate() {
                let (name, since) = cx.newer_operand(data, index, operand);
                self.note(since, name, position);
                if let Metadata::Node(used) = operand.1 {
                    self.expression(used, needs, position);
                }
                if let Metadata::Word(word) = operand.1
                    && let Some(&(word, major)) = words.get(&word)
                {
                    self.note(needs(major), word, position);
                }
            }
        }
    }

    fn verdict(self) -> Result<Vec<String>, Diagnostic> {
        let Some(needed) = self.faults.iter().map(|&(.., major)| major).max() else {
            return Ok(self.hints.into_iter().collect());
        };
        let (position, what, major) = self.faults.first().expect("there is a fault");
        let message =
            format!("LLVM {} can't express `{what}`, which came with LLVM {major}", self.version);
        Err(Diagnostic::new(*position, message)
            .with_help(format!("write for LLVM {needed} or later")))
    }
}

/// Whether the result of `callbr` is used where only a jump to one of its labels leads.
fn has_result_off_path(function: &Function, callbr: Inst) -> bool {
    let (home, dominators) = (function.block_of(callbr), function.dominators());
    let Some(fallthrough) = function.successors(home).next() else { return false };
    function.uses(callbr).any(|at| {
        let block = function.block_of(at.user);
        let source =
            (function.op(at.user) == Op::Phi).then(|| function.operand(at.user, at.index | 1));
        match source.and_then(|source| source.as_block()) {
            Some(source) if source == home => block != fallthrough,
            source => !dominators.dominates(fallthrough, source.unwrap_or(block)),
        }
    })
}

impl Module {
    /// Whether the module can be written as it is for its [version](Context::llvm_version). If so,
    /// it gives the names of the hints that are left out, as that release lacks them.
    pub fn check_version(&self) -> Result<Vec<String>, Diagnostic> {
        let mut survey = Survey::new(self.context(), self.context().llvm_version);
        survey.module(self);
        survey.verdict()
    }

    /// The oldest release, from `least` on, that has all that is in the module, hints included.
    pub fn oldest_version(&self, least: LlvmVersion) -> LlvmVersion {
        let mut survey = Survey::new(self.context(), least);
        survey.module(self);
        LlvmVersion(survey.sufficient)
    }
}

impl Function {
    /// [`Module::check_version`], for the instructions of a body that is not in its module.
    pub fn check_version(&self, cx: &Context) -> Result<Vec<String>, Diagnostic> {
        let mut survey = Survey::new(cx, cx.llvm_version);
        if survey.version != LlvmVersion::LATEST {
            survey.function(self);
        }
        survey.verdict()
    }
}
