//! The place where one call is expanded: instructions, calls, memory and control flow.

use std::cell::{Cell, OnceCell, Ref, RefCell};

use passwright_core::{Flags, Float};
use passwright_ir::edit::{target, terminator, weights};
use passwright_ir::{
    Access, Attr, Attribute, Builder, CallInfo, Constant, ConstantKind, Context, Global,
    GlobalData, GlobalKind, InsertPoint, Inst, Linkage, MemoryEffects, Module, Op, Ordering, Type,
    UnnamedAddr, Value,
};
use smallvec::SmallVec;

use super::{F64, I32, Kind, Ty, Val};
use crate::Primitive;
use crate::builtins::checked::Purpose;
use crate::builtins::refusal::Refusal;

/// Emits instructions in front of a call, with that call's position and debug location.
pub struct Code<'a> {
    module: RefCell<&'a mut Module>,
    function: Global,
    call: Inst,
    /// New instructions go in front of this one.
    anchor: Cell<Inst>,
    refusal: OnceCell<Refusal>,
    /// The name under which a table found the builtin.
    pub name: Cell<&'static str>,
    /// The type of the call.
    pub result: Ty,
    pub purpose: Purpose,
}

impl<'a> Code<'a> {
    pub fn new(module: &'a mut Module, function: Global, call: Inst, purpose: Purpose) -> Self {
        let cx = module.context();
        let body = module.function(function).expect("a call is in a body");
        Self {
            result: Ty::of(cx, body.value_type(cx, call)),
            purpose,
            module: RefCell::new(module),
            function,
            call,
            anchor: Cell::new(call),
            refusal: OnceCell::new(),
            name: Cell::new(""),
        }
    }

    /// Replaces the call by `result`.
    pub fn finish(&self, result: Val<'_>) -> Result<(), Refusal> {
        let wanted = self.ir(self.result);
        self.require(wanted == self.ir(result.ty));
        if let Some(refusal) = self.refusal.get() {
            return Err(refusal.clone());
        }
        self.build(|build| match wanted {
            Type::VOID => build.function.erase(self.call),
            _ => build.function.replace_inst(self.call, result.value),
        });
        Ok(())
    }

    /// Notes why the call can't be expanded. The first reason counts.
    pub fn refuse(&'a self, refusal: Refusal) -> Val<'a> {
        self.refusal.get_or_init(|| refusal);
        self.poison(self.result)
    }

    /// Refuses the call unless its types `fit`.
    pub fn require(&self, fit: bool) -> bool {
        if !fit {
            self.refusal.get_or_init(|| Refusal::Signature);
        }
        fit
    }

    pub fn cx(&self) -> Ref<'_, Context> {
        Ref::map(self.module.borrow(), |module| module.context())
    }

    pub fn ir(&self, ty: Ty) -> Type {
        ty.ir(&self.cx())
    }

    pub fn build<T>(&self, emit: impl FnOnce(&mut Builder<'_>) -> T) -> T {
        let mut module = self.module.borrow_mut();
        let (function, cx) = module.function_mut(self.function).expect("a call is in a body");
        emit(Builder::new(function, cx, InsertPoint::Before(self.anchor.get())).like(self.call))
    }

    pub fn value(&'a self, value: impl Into<Value>) -> Val<'a> {
        let value = value.into();
        let ty = self.build(|build| Ty::of(build.cx, build.function.value_type(build.cx, value)));
        Val { code: self, value, ty }
    }

    fn constant(&'a self, ty: Ty, make: impl FnOnce(&Context, Type) -> Constant) -> Val<'a> {
        Val { code: self, value: make(&self.cx(), self.ir(ty)).into(), ty }
    }

    pub fn poison(&'a self, ty: Ty) -> Val<'a> {
        self.constant(ty, Context::poison)
    }

    /// The result of a builtin that has none.
    pub fn nothing(&'a self) -> Val<'a> {
        self.poison(Ty::of(&self.cx(), Type::VOID))
    }

    /// `number` in every lane of `ty`, which may be a float type too.
    pub fn int(&'a self, ty: Ty, number: i64) -> Val<'a> {
        if ty.is_int() {
            self.constant(ty, |cx, ty| cx.int(ty, number))
        } else {
            self.float(ty, number as f64)
        }
    }

    pub fn float(&'a self, ty: Ty, number: f64) -> Val<'a> {
        if !self.require(ty.is_float()) {
            return self.poison(ty);
        }
        self.constant(ty, |cx, whole| {
            let lane = cx.float_constant(Float::from_f64(ty.format(), number));
            if ty.lanes == 1 { lane } else { cx.splat(whole, lane) }
        })
    }

    pub fn inst(&'a self, op: Op, ty: Ty, operands: &[Val<'a>]) -> Val<'a> {
        self.flagged(op, Flags::empty(), ty, operands)
    }

    pub fn flagged(&'a self, op: Op, flags: Flags, ty: Ty, operands: &[Val<'a>]) -> Val<'a> {
        let result = self.ir(ty);
        let inst = self.build(|b| b.with(flags).inst(op, result, &values(operands)));
        Val { code: self, value: inst.into(), ty }
    }

    /// Calls `llvm.NAME`, with a suffix for each of the `overloaded` types.
    pub fn intrinsic(&'a self, name: &str, overloaded: &[Ty], ty: Ty, args: &[Val<'a>]) -> Val<'a> {
        let suffixes: String = overloaded.iter().map(|ty| format!(".{}", ty.suffix())).collect();
        let name = format!("llvm.{name}{suffixes}");
        let inst = self.build(|b| b.intrinsic(&name, ty.ir(b.cx), &values(args)));
        Val { code: self, value: inst.into(), ty }
    }

    pub fn primitive(&'a self, primitive: Primitive, args: &[Val<'a>]) -> Val<'a> {
        let callee = primitive.declare(self.module.borrow_mut().context_mut());
        if Primitive::of(&self.cx(), callee).is_none() {
            return self.refuse(Refusal::NameTaken(primitive.keyword()));
        }
        self.value(self.build(|build| build.call(callee, &values(args))))
    }

    /// Calls a function of libm that gives a `double`. Nobody reads the `errno` that it sets.
    pub fn libm(&'a self, name: &'static str, args: &[Val<'a>]) -> Val<'a> {
        let params: Vec<Type> = args.iter().map(|arg| self.ir(arg.ty)).collect();
        let mut info = CallInfo::new(self.cx().function_type(self.ir(F64), &params));
        let mut promises = [Attr::NoUnwind, Attr::WillReturn].map(Attribute::Keyword).to_vec();
        if !params.contains(&Type::PTR) {
            promises.push(Attribute::Memory(MemoryEffects::NONE));
        }
        info.attributes.function = self.cx().attribute_set(&promises);
        self.call_c(name, info, args)
    }

    /// Calls the function `name`, which the module doesn't define and which gives a `ty`.
    pub fn call_declared(&'a self, name: &'static str, ty: Ty, args: &[Val<'a>]) -> Val<'a> {
        let params: Vec<Type> = args.iter().map(|arg| self.ir(arg.ty)).collect();
        let signature = self.cx().function_type(self.ir(ty), &params);
        Val { ty, ..self.call_c(name, CallInfo::new(signature), args) }
    }

    /// Calls C's `printf`.
    pub fn printf(&'a self, format: Val<'a>, args: &[Val<'a>]) -> Val<'a> {
        let signature = self.cx().variadic_function_type(self.ir(I32), &[Type::PTR]);
        self.call_c("printf", CallInfo::new(signature), &[&[format.flat()], args].concat())
    }

    fn call_c(&'a self, name: &'static str, info: CallInfo, args: &[Val<'a>]) -> Val<'a> {
        let declaration = GlobalData::function(info.signature);
        let found = self.cx().find_global(name);
        let is_declared = |global| {
            self.cx().global(global).as_function().is_some()
                && self.module.borrow().function(global).is_none()
        };
        if !found.is_none_or(is_declared) {
            return self.refuse(Refusal::NameTaken(name));
        }
        let callee = {
            let mut module = self.module.borrow_mut();
            let cx = module.context_mut();
            // OpenCL declares `printf` with another address space and calling convention.
            found.inspect(|&global| cx.edit_global(global, |data| *data = declaration.clone()));
            found.or_else(|| cx.add_global(name, declaration)).expect("the name is free")
        };
        let call =
            |b: &mut Builder<'_>| b.call_with(info, b.cx.global_address(callee), &values(args));
        self.value(self.build(call))
    }

    /// The address of a new constant that holds `text` and a zero.
    pub fn string(&'a self, text: &[u8]) -> Val<'a> {
        let address = {
            let mut module = self.module.borrow_mut();
            let cx = module.context_mut();
            let ty = cx.array_type(Type::I8, text.len() as u64 + 1);
            let contents = cx.constant(ty, ConstantKind::Bytes([text, &[0]].concat().into()));
            let mut data = GlobalData::variable(ty, Some(contents));
            (data.linkage, data.unnamed_addr) = (Linkage::Private, Some(UnnamedAddr::Everywhere));
            if let GlobalKind::Variable(variable) = &mut data.kind {
                variable.is_constant = true;
            }
            let global = cx.add_global("", data).expect("a global needs no name");
            cx.global_address(global)
        };
        self.value(address)
    }

    /// The address of a new private variable.
    pub fn variable(&'a self, ty: Ty) -> Val<'a> {
        let ty = self.ir(ty);
        self.value(self.build(|build| {
            let entry = InsertPoint::Start(build.function.entry());
            build.move_to(entry).alloca(ty)
        }))
    }

    pub fn fence(&'a self, ordering: Ordering) -> Val<'a> {
        let access = Access::default().with_ordering(Some(ordering));
        self.inst(Op::Fence(access), self.nothing().ty, &[])
    }

    /// The vector of `lanes`, or the only one.
    pub fn vector(&'a self, lanes: &[Val<'a>]) -> Val<'a> {
        let first = lanes[0];
        if lanes.len() == 1 {
            return first;
        }
        let ty = first.ty.times(lanes.len() as u32);
        self.require(first.ty.lanes == 1 && !matches!(ty.kind, Kind::Other(_)));
        (0..).zip(lanes).fold(self.poison(ty), |vector, (index, &lane)| {
            self.require(self.ir(lane.ty) == self.ir(first.ty));
            self.inst(Op::InsertElement, ty, &[vector, lane, self.int(I32, index)])
        })
    }

    /// The struct of `members` that the call returns.
    pub fn members(&'a self, members: &[Val<'a>]) -> Val<'a> {
        let types: Vec<Type> = members.iter().map(|member| self.ir(member.ty)).collect();
        let fields = self.cx().as_struct(self.ir(self.result)).map(|ty| ty.fields().to_vec());
        self.require(fields == Some(types));
        (0..).zip(members).fold(self.poison(self.result), |all, (index, &member)| {
            let path = self.cx().indices(&[index]);
            self.inst(Op::InsertValue(path), self.result, &[all, member])
        })
    }

    /// Runs `body` if `condition` holds.
    pub fn when(&'a self, condition: Val<'a>, body: impl FnOnce()) {
        let resume = self.anchor.get();
        self.anchor.set(self.build(|build| {
            let head = build.block();
            let tail = build.function.split_block(resume);
            let then = build.function.add_block_after(head);
            build.switch_to(head).branch(condition.value, then, tail);
            build.switch_to(then).jump(tail)
        }));
        body();
        self.anchor.set(resume);
    }

    /// `usual`, but what `rare` gives if `condition` holds. That may be poison, as either is then right.
    pub fn rarely(
        &'a self,
        condition: Val<'a>,
        usual: Val<'a>,
        rare: impl FnOnce() -> Val<'a>,
    ) -> Val<'a> {
        let (condition, mut other) = (self.inst(Op::Freeze, condition.ty, &[condition]), usual);
        let before = self.build(|build| build.block());
        self.when(condition, || other = rare());
        let phi = self.build(|build| {
            let (join, branch) = (build.block(), terminator(build.function, before));
            let arm = target(build.function.operand(branch, 1));
            weights::set(build.function, build.cx, branch, Some(vec![1, 2000]));
            let inputs = [(usual.value, before), (other.value, arm)];
            let ty = usual.ty.ir(build.cx);
            build.move_to(InsertPoint::Start(join)).phi(ty, &inputs)
        });
        Val { value: phi.into(), ..usual }
    }

    /// A loop that applies `step` to a state for as long as `goes_on`, and gives the last state.
    pub fn repeat<const N: usize>(
        &'a self,
        first: [Val<'a>; N],
        goes_on: impl FnOnce([Val<'a>; N]) -> Val<'a>,
        step: impl FnOnce([Val<'a>; N]) -> [Val<'a>; N],
    ) -> [Val<'a>; N] {
        let resume = self.anchor.get();
        let (phis, test, back) = self.build(|build| {
            let head = build.block();
            let tail = build.function.split_block(resume);
            let header = build.function.add_block_after(head);
            let body = build.function.add_block_after(header);
            build.switch_to(head).jump(header);
            build.switch_to(header);
            let phis = first.map(|value| build.phi(value.ty.ir(build.cx), &[(value.value, head)]));
            (phis, build.branch(Constant::TRUE, body, tail), build.switch_to(body).jump(header))
        });
        let state = std::array::from_fn(|index| Val { value: phis[index].into(), ..first[index] });
        self.anchor.set(test);
        let condition = goes_on(state);
        self.anchor.set(back);
        let next = step(state);
        self.build(|build| {
            build.function.set_operand(test, 0, condition.value);
            let latch = build.block();
            for (phi, next) in phis.into_iter().zip(next) {
                build.function.add_phi_input(phi, next.value, latch);
            }
        });
        self.anchor.set(resume);
        state
    }
}

fn values(operands: &[Val<'_>]) -> SmallVec<[Value; 4]> {
    operands.iter().map(|operand| operand.value).collect()
}
