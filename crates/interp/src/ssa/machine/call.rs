//! Calls and returns.

use std::rc::Rc;

use passwright_ir::{
    Attr, Attribute, AttributeList, Call, Context, Function, Global, GlobalKind, Inst, Op, Type,
};
use smallvec::SmallVec;

use super::Machine;
use super::environment::{CallSite, Completion, Environment, ExternalCall, LongJump};
use super::globals::Owner;
use super::state::Frame;
use super::vector::VectorAccess;
use crate::ssa::code::{Binding, Code, Parameter, Slot, Target};
use crate::ssa::rule::Rule;
use crate::ssa::shape::{Typed, Words, alloca_align, size_of_type, vscale_range};
use crate::ssa::value::Role;
use crate::stop::{Limit, Step, exceeded, undefined, unsupported};
use crate::word::{Tag, Word};

/// The attributes of a call, and those of its callee where they apply.
#[derive(Clone, Copy)]
pub(crate) struct Attributes<'c>(pub [Option<&'c AttributeList>; 2]);

impl Attributes<'_> {
    /// Whether the call or its callee has the function attribute `kind`.
    pub fn has(self, cx: &Context, kind: Attr) -> bool {
        self.sets(|list| list.function).iter().any(|&set| cx.has_attribute(set, kind))
    }

    pub fn sets(
        self,
        pick: impl Fn(&AttributeList) -> passwright_ir::AttributeSet,
    ) -> [passwright_ir::AttributeSet; 2] {
        self.0.map(|list| list.map(&pick).unwrap_or_default())
    }
}

impl<'a, E: Environment<'a>> Machine<'a, E> {
    pub fn call(&mut self, code: &Code<'a>, pc: usize, site: usize) -> Step {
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
            && self.env.symbols().get(callee.tag).is_none_or(|(_, start)| start != callee)
        {
            return undefined("a call to an address that is no function's");
        }
        let slots = &operands[1..=binding.params.len()];
        E::before_call(self, code, pc, &binding)?;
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
            &Target::Vector(op) => {
                let flags = code.function.inst(inst).flags;
                self.call_vector(op, flags, &arguments[..slots.len()], shape)?
            }
            &Target::VectorAccess(row) => {
                let call = code.function.call(self.image.cx, inst).expect("the action is a call");
                let arguments = &arguments[..slots.len()];
                self.call_vector_access(row, VectorAccess { call, arguments, result: shape })?
            }
            Target::Extension(index, name) => {
                self.call_extension(*index, name, &arguments, shape)?
            }
            &Target::External(number) => {
                let flags = code.function.inst(inst).flags;
                let call =
                    ExternalCall { callee, binding: &binding, flags, arguments: &arguments, shape };
                match E::call(self, number, call)? {
                    Completion::Returns(result) => result,
                    Completion::Throws => return self.throw(binding.never_throws),
                    Completion::Jumps(jump) => return self.jump(jump),
                }
            }
            Target::Body(_) => unreachable!("handled above"),
        };
        self.trace_poison(&mut result, &arguments);
        self.finish_call(&binding, result)
    }

    fn jump(&mut self, LongJump { value, frames, pc }: LongJump) -> Step {
        while self.thread.frames.len() > frames {
            self.pop_frame();
        }
        self.frame_mut().pc = pc;
        self.resume_caller(&[value])
    }

    fn bind(&mut self, code: &Code<'a>, pc: usize, callee: Tag) -> Step<Binding> {
        let (cx, inst) = (self.image.cx, code.details[pc].inst);
        let call = code.function.call(cx, inst).expect("the action is a call");
        let global = self.function_at(callee)?;
        let matches =
            global.is_none_or(|global| cx.global(global).value_type == call.info().signature);
        let own = global.filter(|_| matches).map(|global| cx.function_attributes(global));
        let attributes = Attributes([Some(&call.info().attributes), own]);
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
        let target = match self.own_target(inst, call, global)? {
            Some(target) => target,
            None => {
                let site =
                    CallSite { caller: code.function, inst, call, callee: global, attributes };
                Target::External(E::bind(self, site)?)
            }
        };
        let params = (0..call.args().len()).map(parameter).collect();
        Ok(Binding {
            callee,
            target,
            params,
            result,
            never_returns: attributes.has(cx, Attr::NoReturn),
            never_throws: attributes.has(cx, Attr::NoUnwind),
        })
    }

    /// The function that has `tag` on this side.
    fn function_at(&mut self, tag: Tag) -> Step<Option<Global>> {
        let cx = self.image.cx;
        let global = match (self.owner(tag), self.env.symbols().get(tag)) {
            (Some(Owner::Global(global)), _) => global,
            // It came from a table that the other side of a check laid out.
            (None, Some((name, _))) if self.role() != Role::Program => {
                match name.get(1..).and_then(|name| cx.find_global(name)) {
                    Some(global) => global,
                    None => return unsupported("a call to a function that only one side has"),
                }
            }
            (Some(Owner::Label(_)), _) => return undefined("a call to a label"),
            _ => return Ok(None),
        };
        match cx.global(global).kind {
            GlobalKind::Function(_) => Ok(Some(global)),
            GlobalKind::Variable(_) => undefined("a call to a variable"),
            _ => unsupported("ifuncs"),
        }
    }

    /// What runs for a callee, unless that is for the environment to say.
    fn own_target(
        &mut self,
        inst: Inst,
        call: Call<'a>,
        global: Option<Global>,
    ) -> Step<Option<Target>> {
        let (cx, Some(global)) = (self.image.cx, global) else { return Ok(None) };
        if let Some(which) = call.intrinsic() {
            return Ok(Some(Target::Intrinsic(which)));
        }
        let body = self.image.body(global);
        if let Some(body) = body {
            let convention = cx.global(global).as_function().map(|header| header.convention);
            if convention != Some(call.info().convention) && !cx.global(global).is_interposable() {
                return undefined("a call's convention is not its callee's");
            }
            if !E::runs_body(self, global) {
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
        if let Some(target) = self.vector_target(&name, self.frame().code.function, inst) {
            return Ok(Some(target));
        }
        if name.starts_with("llvm.") && !is_plain_intrinsic(&name, self.role()) {
            return unsupported(format!("the intrinsic @{name}"));
        }
        Ok(None)
    }

    /// The index of the code of `body`, which is decoded once.
    pub fn code_of(&mut self, body: &'a Function) -> Step<usize> {
        if let Some(&index) = self.image.decoded.get(&body.global()) {
            return Ok(index);
        }
        let vscale = self.image.shapes.vscale();
        if self.role() == Role::Program
            && !vscale_range(self.image.cx, body.global()).contains(&vscale)
        {
            let name = self.image.cx.display_global(body.global());
            return undefined(format!(
                "`vscale` is {vscale}, outside the `vscale_range` of @{name}"
            ));
        }
        let code = self.decode(body, self.env.decoder_options())?;
        Ok(self.add_code(code))
    }

    pub fn add_code(&mut self, mut code: Code<'a>) -> usize {
        let end = |last: &Rc<Code<'_>>| last.first_place.wrapping_add(last.actions.len() as u32);
        code.first_place = self.image.codes.last().map_or(0, end);
        self.image.decoded.insert(code.function.global(), self.image.codes.len());
        self.image.codes.push(Rc::new(code));
        self.image.codes.len() - 1
    }

    /// Starts a call. The parameters' registers are left for the caller to fill.
    pub fn push_frame(&mut self, index: usize, binding: Option<Rc<Binding>>) -> Step {
        let code = Rc::clone(&self.image.codes[index]);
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
                let size = size_of_type(self.image.cx, ty)?;
                let copy = self.allocate_stack(size, align, param.shape.lane().bits)?;
                self.copy(copy, self.words(param)[0], size)?;
                self.write(param, &[copy]);
            }
        }
        if self.image.cx.signature(code.function.global()).is_variadic() {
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
        E::enter_body(self, code.function, &words);
        Ok(())
    }

    pub fn pop_frame(&mut self) -> Frame<'a> {
        let frame = self.thread.frames.pop().expect("a function is running");
        self.release_stack(frame.stack_mark);
        self.env.leave(frame.activation);
        frame
    }

    /// `ret`. It gives the value back if the function was the first.
    pub fn return_value(&mut self, value: Words) -> Step<Option<Words>> {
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
        let flags = code.function.inst(code.details[pc].inst).flags;
        if matches!(binding.target, Target::Body(_)) && !flags.is_empty() {
            result = self.evaluate(|it| it.with_float_flags(flags, shape, result))?;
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
    pub fn unwind(&mut self, value: &[Word]) -> Step {
        self.env.resume(value.first().copied());
        self.throw(false)
    }

    /// Takes an exception from the running instruction to the nearest landing pad that it enters.
    fn throw(&mut self, mut forbidden: bool) -> Step {
        let mut is_out = false;
        loop {
            if forbidden {
                return undefined("an exception left a `nounwind` function");
            }
            if is_out {
                return E::unwind_out(self);
            }
            let (code, pc) = (Rc::clone(&self.frame().code), self.frame().pc);
            if let Some(pad) = self.frame().landing_pad()
                && E::enters_pad(self, code.function, pad)?
            {
                return self.take_edge(&code, code.details[pc].edge + 1);
            }
            let own = self.image.cx.function_has(code.function.global(), Attr::NoUnwind);
            let binding = self.pop_frame().binding;
            is_out = binding.is_none();
            forbidden = binding.map_or(own, |binding| binding.never_throws);
        }
    }
}

/// Whether the environment gives an intrinsic its meaning, as it does to any other callee.
fn is_plain_intrinsic(name: &str, role: Role) -> bool {
    let constrained =
        name.strip_prefix("llvm.experimental.constrained.").and_then(|it| it.get(..5));
    let is_arithmetic =
        matches!(constrained, Some("fadd." | "fsub." | "fmul." | "fdiv." | "frem."));
    role != Role::Program && is_arithmetic || name.starts_with("llvm.eh.typeid.for")
}
