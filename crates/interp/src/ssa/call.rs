//! Calls and returns.

use std::rc::Rc;

use passwright_ir::{
    Attr, Attribute, AttributeList, Call, Function, Global, GlobalKind, Intrinsic, Op, Type,
};
use smallvec::SmallVec;

use super::check::Opaque;
use super::code::{Code, Slot};
use super::decode::alloca_align;
use super::globals::Owner;
use super::library::{self, Routine};
use super::machine::{Frame, Machine};
use super::rule::Rule;
use super::shape::{Typed, Words, size_of_type};
use crate::check::outside::Role;
use crate::stop::{Limit, Step, exceeded, undefined, unsupported};
use crate::word::{Tag, Word};

/// What one call means when it reaches one callee.
pub(super) struct Binding {
    /// The callee's tag, or none for a pointer that the checker made up.
    callee: Tag,
    target: Target,
    pub params: Vec<Parameter>,
    pub result: Rule,
    pub never_returns: bool,
    pub never_throws: bool,
}

pub(super) struct Parameter {
    rule: Rule,
    /// The type and the alignment of the copy, if the argument is `byval`.
    pub copied: Option<(Type, u64)>,
}

enum Target {
    /// An index into the side's codes.
    Body(usize),
    Intrinsic(Intrinsic),
    /// An index into the extensions, and the callee's name.
    Extension(usize, String),
    Library(Routine),
    Outside(Box<Opaque>),
}

/// The attributes of a call, and those of its callee where they apply.
#[derive(Clone, Copy)]
pub(super) struct Attributes<'c>(pub [Option<&'c AttributeList>; 2]);

impl Attributes<'_> {
    pub fn sets(
        self,
        pick: impl Fn(&AttributeList) -> passwright_ir::AttributeSet,
    ) -> [passwright_ir::AttributeSet; 2] {
        self.0.map(|list| list.map(&pick).unwrap_or_default())
    }
}

impl<'a> Machine<'a> {
    pub(super) fn call(&mut self, code: &Code<'a>, pc: usize, site: usize) -> Step {
        let operands = code.operands(pc);
        let callee = self.words(&operands[0])[0];
        if !callee.tag.is_object() {
            self.demand(callee, "the address that is called")?;
            return undefined("a call to an address that is no function's");
        }
        let key = if callee.tag.as_global().is_some() { callee.tag } else { Tag::NONE };
        let known = code.calls[site].borrow().iter().find(|binding| binding.callee == key).cloned();
        let binding = match known {
            Some(binding) => binding,
            None => {
                let binding = Rc::new(self.bind(code, pc, key)?);
                code.calls[site].borrow_mut().push(Rc::clone(&binding));
                binding
            }
        };
        let is_made_up = callee.tag.as_made_up().is_some();
        if !is_made_up
            && self.outside.symbols.get(callee.tag).is_none_or(|(_, start)| start != callee)
        {
            return undefined("a call to an address that is no function's");
        }
        let slots = &operands[1..=binding.params.len()];
        if self.role() == Role::Original {
            self.keep_tail_promise(code, pc, &binding)?;
        }
        if let Target::Body(index) = binding.target {
            return self.call_body(index, binding, slots);
        }
        let mut arguments: SmallVec<[Typed; 4]> =
            operands[1..].iter().map(|slot| self.read(slot)).collect();
        for (parameter, argument) in binding.params.iter().zip(&mut arguments) {
            self.enforce(&parameter.rule, &argument.shape, &mut argument.words, "an argument")?;
        }
        let (inst, shape) = (code.details[pc].inst, &code.result(pc).shape);
        let mut result = match &binding.target {
            Target::Intrinsic(which) => {
                self.intrinsic(*which, code.function, inst, &arguments, shape)?
            }
            Target::Extension(index, name) => {
                self.call_extension(*index, name, &arguments, shape)?
            }
            Target::Library(routine) => {
                self.call_library(*routine, code.function.inst(inst).flags, &arguments, shape)?
            }
            Target::Outside(opaque) => {
                match self.call_outside(opaque, &binding, callee, &arguments, shape)? {
                    Some(result) => result,
                    None => return self.throw(binding.never_throws),
                }
            }
            Target::Body(_) => unreachable!("handled above"),
        };
        if let Some((value, depth, pc)) = self.host.as_mut().and_then(|host| host.jump.take()) {
            while self.thread.frames.len() > depth {
                self.pop_frame();
            }
            self.frame_mut().pc = pc;
            return self.resume_caller(&[value]);
        }
        self.trace_poison(&mut result, &arguments);
        self.finish_call(&binding, result)
    }

    fn bind(&mut self, code: &Code<'a>, pc: usize, callee: Tag) -> Step<Binding> {
        let (cx, inst) = (self.side.cx, code.details[pc].inst);
        let call = code.function.call(cx, inst).expect("the action is a call");
        let global = self.function_at(callee)?;
        let matches =
            global.is_none_or(|global| cx.global(global).value_type == call.info().signature);
        let own = global.filter(|_| matches).map(|global| cx.function_attributes(global));
        let attributes = Attributes([Some(&call.info().attributes), own]);
        let has = |kind| {
            attributes.sets(|list| list.function).iter().any(|&set| cx.has_attribute(set, kind))
        };
        let parameter = |index: usize| {
            let sets = attributes.sets(|list| list.param(index));
            let find = |kind| sets.iter().find_map(|&set| cx.attribute(set, kind));
            let stated = if let Some(Attribute::Number(_, bytes)) = find(Attr::Align) {
                passwright_ir::Align::new(bytes)
            } else {
                None
            };
            let copied = if let Some(Attribute::Type(_, ty)) = find(Attr::ByVal) {
                Some((ty, alloca_align(cx, ty, stated)))
            } else {
                None
            };
            Parameter { rule: Rule::of_attributes(cx, &sets), copied }
        };
        let mut result = Rule::of_attributes(cx, &attributes.sets(|list| list.result));
        result.add_metadata(cx, code.function.inst(inst).attachments);
        let target = match self.known_target(call, global, has(Attr::NoBuiltin))? {
            Some(target) => target,
            None if self.role() != Role::Program => {
                Target::Outside(Box::new(self.opaque(code.function, inst, global, attributes)))
            }
            None => {
                let name = |global| format!("the function @{}", cx.display_global(global));
                return global.map_or_else(
                    || {
                        if call.inline_asm().is_some() {
                            unsupported("inline assembly")
                        } else {
                            undefined("a call to an address that is no function's")
                        }
                    },
                    |global| unsupported(name(global)),
                );
            }
        };
        let params = (0..call.args().len()).map(parameter).collect();
        Ok(Binding {
            callee,
            target,
            params,
            result,
            never_returns: has(Attr::NoReturn),
            never_throws: has(Attr::NoUnwind),
        })
    }

    /// The function that has `tag` on this side.
    fn function_at(&mut self, tag: Tag) -> Step<Option<Global>> {
        let cx = self.side.cx;
        let global = match (self.owner(tag), self.outside.symbols.get(tag)) {
            (Some(Owner::Global(global)), _) => global,
            // It came from a table that the other side of a check laid out.
            (None, Some((name, _))) => match name.get(1..).and_then(|name| cx.find_global(name)) {
                Some(global) => global,
                None => return unsupported("a call to a function that only one side has"),
            },
            (Some(Owner::Label(_)), _) => return undefined("a call to a label"),
            _ => return Ok(None),
        };
        match cx.global(global).kind {
            GlobalKind::Function(_) => Ok(Some(global)),
            GlobalKind::Variable(_) => undefined("a call to a variable"),
            _ => unsupported("ifuncs"),
        }
    }

    /// What runs for a callee whose meaning is known.
    fn known_target(
        &mut self,
        call: Call<'a>,
        global: Option<Global>,
        no_builtin: bool,
    ) -> Step<Option<Target>> {
        let (cx, Some(global)) = (self.side.cx, global) else { return Ok(None) };
        if let Some(which) = call.intrinsic() {
            return Ok(Some(Target::Intrinsic(which)));
        }
        let body = self.side.body(global);
        if let Some(body) = body {
            let convention = cx.global(global).as_function().map(|header| header.convention);
            if convention != Some(call.info().convention)
                && !cx.global(global).linkage.is_interposable()
            {
                return undefined("a call's convention is not its callee's");
            }
            if self.role() != Role::Program && !self.follows(global) {
                return Ok(None);
            }
            let (wanted, given) = (cx.signature(global), call.args());
            let caller = self.frame().code.function;
            let fits = |(&ty, &argument)| ty == caller.value_type(cx, argument);
            let results_fit = call.signature().result() == wanted.result()
                || call.signature().result() == Type::VOID;
            if given.len() < wanted.params().len()
                || !wanted.params().iter().zip(given).all(fits)
                || !results_fit
            {
                return unsupported("a call whose types are not its callee's");
            }
            return self.code_of(body).map(|index| Some(Target::Body(index)));
        }
        let name = String::from_utf8_lossy(cx.global_name(global));
        if let Some(index) = self.extensions.iter().position(|extension| extension.knows(&name)) {
            return Ok(Some(Target::Extension(index, name.into_owned())));
        }
        if name.starts_with("llvm.") && !is_plain_intrinsic(&name, self.role()) {
            return unsupported(format!("the intrinsic @{name}"));
        }
        let in_check = self.role() != Role::Program;
        Ok(library::find(cx, &name, call, in_check)
            .filter(|_| !(in_check && no_builtin))
            .map(Target::Library))
    }

    /// The index of the code of `body`, which is decoded once.
    pub(super) fn code_of(&mut self, body: &'a Function) -> Step<usize> {
        if let Some(&index) = self.side.decoded.get(&body.global()) {
            return Ok(index);
        }
        let code = self.decode(body, false)?;
        Ok(self.add_code(code))
    }

    pub(super) fn add_code(&mut self, mut code: Code<'a>) -> usize {
        let end = |last: &Rc<Code<'_>>| last.first_place.wrapping_add(last.actions.len() as u32);
        code.first_place = self.side.codes.last().map_or(0, end);
        self.side.decoded.insert(code.function.global(), self.side.codes.len());
        self.side.codes.push(Rc::new(code));
        self.side.codes.len() - 1
    }

    /// Starts a call. The parameters' registers are left for the caller to fill.
    pub(super) fn push_frame(&mut self, index: usize, binding: Option<Rc<Binding>>) -> Step {
        let code = Rc::clone(&self.side.codes[index]);
        self.spend(code.entry_cost.into())?;
        if self.thread.frames.len() >= self.deepest_call {
            return exceeded(Limit::Depth);
        }
        let base =
            self.thread.frames.last().map_or(0, |frame| frame.base + frame.code.frame_size());
        let end = base + code.frame_size();
        if end > self.thread.registers.len() {
            self.memory
                .charge(2 * ((end - self.thread.registers.len()) * size_of::<Word>()) as u64)?;
            self.thread.registers.resize(end, Word::POISON);
        }
        self.thread.registers[base + code.first_constant as usize..end]
            .copy_from_slice(&code.constants);
        self.thread.activations += 1;
        let (stack_mark, activation) = (self.stack_mark(), self.thread.activations);
        self.thread.frames.push(Frame {
            code,
            base,
            pc: 0,
            stack_mark,
            activation,
            varargs: Word::new(0),
            binding,
        });
        Ok(())
    }

    fn call_body(&mut self, index: usize, binding: Rc<Binding>, slots: &[Slot]) -> Step {
        // The arguments are checked first, so that a fault is reported at the call.
        let mut words: SmallVec<[Word; 12]> = SmallVec::new();
        for (parameter, slot) in binding.params.iter().zip(slots) {
            let start = words.len();
            words.extend_from_slice(self.words(slot));
            self.enforce(&parameter.rule, &slot.shape, &mut words[start..], "an argument")?;
        }
        self.push_frame(index, Some(Rc::clone(&binding)))?;
        let (code, base) = (Rc::clone(&self.frame().code), self.frame().base);
        let fixed: usize = code.params.iter().map(|param| param.shape.words).sum();
        self.thread.registers[base..base + fixed].copy_from_slice(&words[..fixed]);
        for (parameter, param) in binding.params.iter().zip(&code.params) {
            if let Some((ty, align)) = parameter.copied {
                let size = size_of_type(self.side.cx, ty)?;
                let copy = self.allocate_stack(size, align, param.shape.lane().bits)?;
                self.copy(copy, self.words(param)[0], size)?;
                self.write(param, &[copy]);
            }
        }
        if self.side.cx.signature(code.function.global()).is_variadic() {
            let (mut rest, mut extra) = (&words[fixed..], Vec::new());
            for (parameter, slot) in binding.params.iter().zip(slots).skip(code.params.len()) {
                let words =
                    rest.split_off(..slot.shape.words).expect("every argument was copied").into();
                extra.push((
                    Typed { words, shape: slot.shape.clone() },
                    parameter.copied.map(|(ty, _)| ty),
                ));
            }
            self.frame_mut().varargs = self.pack_varargs(&extra)?;
        }
        if self.role() == Role::Original {
            self.doubt_shared_arguments(code.function, &words);
        }
        Ok(())
    }

    pub(super) fn pop_frame(&mut self) -> Frame<'a> {
        let frame = self.thread.frames.pop().expect("a function is running");
        self.release_stack(frame.stack_mark);
        if let Some(observer) = &mut self.observer {
            observer.leave(frame.activation);
        }
        frame
    }

    /// `ret`. It gives the value back if the function was the first.
    pub(super) fn return_value(&mut self, value: Words) -> Step<Option<Words>> {
        match self.pop_frame().binding {
            Some(binding) => self.finish_call(&binding, value).map(|()| None),
            None => Ok(Some(value)),
        }
    }

    fn finish_call(&mut self, binding: &Binding, mut result: Words) -> Step {
        if binding.never_returns {
            return undefined("a `noreturn` function returned");
        }
        let (code, pc) = (Rc::clone(&self.frame().code), self.frame().pc);
        let shape = &code.result(pc).shape;
        result.truncate(shape.words);
        if matches!(binding.target, Target::Body(_) | Target::Outside(_)) {
            result = self.with_float_flags(
                code.function.inst(code.details[pc].inst).flags,
                shape,
                result,
            )?;
        }
        self.enforce(&binding.result, shape, &mut result, "the result of a call")?;
        self.resume_caller(&result)
    }

    /// Gives the running call its result, and moves on from it.
    fn resume_caller(&mut self, result: &[Word]) -> Step {
        let (code, pc) = (Rc::clone(&self.frame().code), self.frame().pc);
        self.write(code.result(pc), result);
        if matches!(code.function.op(code.details[pc].inst), Op::Invoke(_)) {
            return self.take_edge(&code, code.details[pc].edge);
        }
        self.frame_mut().pc += 1;
        Ok(())
    }

    /// `resume`.
    pub(super) fn unwind(&mut self) -> Step {
        self.throw(false)
    }

    /// Takes an exception from the running instruction to the nearest `invoke`.
    fn throw(&mut self, mut forbidden: bool) -> Step {
        loop {
            if forbidden {
                return undefined("an exception left a `nounwind` function");
            }
            let Some(frame) = self.thread.frames.last() else { return self.leave_by_exception() };
            let (code, pc) = (Rc::clone(&frame.code), frame.pc);
            if matches!(code.function.op(code.details[pc].inst), Op::Invoke(_)) {
                return self.take_edge(&code, code.details[pc].edge + 1);
            }
            let own = self.side.cx.function_has(code.function.global(), Attr::NoUnwind);
            forbidden = self.pop_frame().binding.map_or(own, |binding| binding.never_throws);
        }
    }
}

/// Whether an intrinsic can be made up like any other call, because only its attributes matter.
fn is_plain_intrinsic(name: &str, role: Role) -> bool {
    role != Role::Program && name.starts_with("llvm.eh.typeid.for")
}
