//! Prints instructions. One with the wrong operands is printed without a panic, so that the
//! verifier can show it.

use passwright_core::AddressSpace;

use super::function::BodyPrinter;
use super::text::Text;
use crate::{Access, Alloca, Call, Inst, Op, Ordering, TailCall, Type, TypeData, Value};

impl BodyPrinter<'_, '_> {
    pub fn inst(&mut self, inst: Inst) {
        let (function, cx) = (self.function, self.printer.cx);
        let data = function.inst(inst);
        if data.ty != Type::VOID {
            self.value(inst.into()).str(" = ");
        }
        let call = function.call(cx, inst);
        if let Some(tail) = call.and_then(|call| call.info().tail) {
            self.out().str(tail.keyword()).char(b' ');
        }
        self.out().str(data.op.keyword()).flags(cx.spelled_flags(data.op, data.ty, data.flags));
        match call {
            Some(call) => self.call(call, data.op, function.operands(inst)),
            None => self.operation(data.op, data.ty, function.operands(inst)),
        }
        if let Some(location) = data.location() {
            self.out().str(", !dbg ");
            self.printer.node(location);
        }
        self.printer.attachments(data.attachments, ", ");
    }

    /// `before`, then `value` with its type.
    #[inline(always)]
    fn then(&mut self, before: &str, value: Value) -> &mut Text {
        self.out().str(before);
        self.typed(value)
    }

    #[inline(always)]
    fn then_type(&mut self, before: &str, ty: Type) -> &mut Text {
        self.out().str(before);
        self.printer.ty(ty)
    }

    /// `before`, then each of `values` with its type.
    #[inline(always)]
    fn list(&mut self, before: &str, values: &[Value]) -> &mut Text {
        self.out().str(before);
        for (index, &value) in values.iter().enumerate() {
            self.out().comma(index);
            self.typed(value);
        }
        self.out()
    }

    fn operation(&mut self, op: Op, ty: Type, operands: &[Value]) {
        match (op, operands) {
            (Op::Load(access), &[address]) => {
                self.out()
                    .when(access.ordering.is_some(), " atomic")
                    .when(access.volatile, " volatile");
                self.then_type(" ", ty);
                self.then(", ", address);
                self.access(access, None);
            }
            (Op::Store(access), _) => {
                self.out()
                    .when(access.ordering.is_some(), " atomic")
                    .when(access.volatile, " volatile");
                self.list(" ", operands);
                self.access(access, None);
            }
            (Op::GetElementPtr(source), _) => {
                self.then_type(" ", source);
                self.list(", ", operands);
            }
            (Op::Int(_) | Op::Float(_), &[left, right]) => self.pair(left, right),
            (Op::ICmp(predicate), &[left, right]) => {
                self.out().char(b' ').str(predicate.keyword());
                self.pair(left, right);
            }
            (Op::FCmp(predicate), &[left, right]) => {
                self.out().char(b' ').str(predicate.keyword());
                self.pair(left, right);
            }
            (Op::Cast(_), &[value]) => {
                self.then(" ", value);
                self.then_type(" to ", ty);
            }
            (Op::Phi, _) => {
                self.then_type(" ", ty);
                for (index, &[value, block]) in operands.as_chunks().0.iter().enumerate() {
                    self.out().when(index > 0, ",").str(" [ ");
                    self.value(value).str(", ");
                    self.value(block).str(" ]");
                }
            }
            (Op::Alloca(alloca), _) => self.alloca(alloca, ty, operands),
            (Op::Fence(access), _) => self.access(access, None),
            (Op::CmpXchg { access, failure, weak }, _) => {
                self.out().when(weak, " weak").when(access.volatile, " volatile");
                self.list(" ", operands);
                self.access(access, Some(failure));
            }
            (Op::AtomicRmw(operation, access), _) => {
                self.out().when(access.volatile, " volatile").char(b' ').str(operation.keyword());
                self.list(" ", operands);
                self.access(access, None);
            }
            (Op::ShuffleVector(mask), _) => {
                self.list(" ", operands);
                self.printer.shuffle_mask(mask, ty);
            }
            (Op::ExtractValue(path) | Op::InsertValue(path), _) => {
                self.list(" ", operands);
                for &index in self.printer.cx.index_list(path) {
                    self.out().str(", ").number(index);
                }
            }
            (Op::VaArg, &[list]) => {
                self.then(" ", list);
                self.then_type(", ", ty);
            }
            _ => self.control(op, ty, operands),
        }
    }

    fn control(&mut self, op: Op, ty: Type, operands: &[Value]) {
        match (op, operands) {
            (Op::Ret, []) => _ = self.out().str(" void"),
            (Op::Switch, [value, default, cases @ ..]) => {
                self.list(" ", &[*value, *default]).str(" [\n");
                cases.chunks(2).for_each(|case| _ = self.list("    ", case).char(b'\n'));
                self.out().str("  ]");
            }
            (Op::IndirectBr, [address, targets @ ..]) => {
                self.then(" ", *address);
                self.list(", [", targets).char(b']');
            }
            (Op::LandingPad { cleanup }, clauses) => {
                self.then_type(" ", ty).when(cleanup, "\n          cleanup");
                for &clause in clauses {
                    let cx = self.printer.cx;
                    let is_filter = matches!(
                        cx.type_data(self.function.value_type(cx, clause)),
                        TypeData::Array(..)
                    );
                    self.then(
                        if is_filter { "\n          filter " } else { "\n          catch " },
                        clause,
                    );
                }
            }
            (Op::CatchPad | Op::CleanupPad, [parent, args @ ..]) => {
                self.pad(" within ", *parent);
                self.list(" [", args).char(b']');
            }
            (Op::CatchSwitch { unwinds }, [parent, targets @ ..]) => {
                let (handlers, unwind) =
                    targets.split_at(targets.len().saturating_sub(unwinds.into()));
                self.pad(" within ", *parent);
                self.list(" [", handlers).char(b']');
                self.unwind(unwind);
            }
            (Op::CatchRet, &[pad, target]) => {
                self.pad(" from ", pad);
                self.then(" to ", target);
            }
            (Op::CleanupRet, [pad, unwind @ ..]) => {
                self.pad(" from ", *pad);
                self.unwind(unwind);
            }
            (_, []) => {}
            _ => _ = self.list(" ", operands),
        }
    }

    #[inline]
    fn pair(&mut self, left: Value, right: Value) {
        self.then(" ", left).str(", ");
        self.value(right);
    }

    fn pad(&mut self, before: &str, pad: Value) {
        self.out().str(before);
        self.value(pad);
    }

    fn unwind(&mut self, target: &[Value]) {
        self.list(" unwind ", target).when(target.is_empty(), "to caller");
    }

    fn alloca(&mut self, alloca: Alloca, result: Type, count: &[Value]) {
        self.out().when(alloca.in_alloca, " inalloca").when(alloca.swift_error, " swifterror");
        self.then_type(" ", alloca.ty);
        if !count.is_empty() {
            self.list(", ", count);
        }
        self.access(Access { align: alloca.align, ..Access::default() }, None);
        if let Some(space) =
            self.printer.cx.address_space(result).filter(|&space| space != AddressSpace(0))
        {
            self.out().str(", ").address_space(space);
        }
    }

    /// What follows the operands of a memory access.
    #[inline(always)]
    fn access(&mut self, access: Access, failure: Option<Ordering>) {
        if let Some(ordering) = access.ordering {
            if let Some(scope) = access.scope.name() {
                self.printer.out.str(" syncscope(").quoted(self.printer.cx.text(scope)).char(b')');
            }
            for ordering in std::iter::once(ordering).chain(failure) {
                self.out().char(b' ').str(ordering.keyword());
            }
        }
        if let Some(align) = access.align {
            self.out().str(", align ").number(align.bytes());
        }
    }

    fn call(&mut self, call: Call<'_>, op: Op, operands: &[Value]) {
        let (function, cx) = (self.function, self.printer.cx);
        let (info, signature) = (call.info(), call.signature());
        self.printer.convention(info.convention);
        self.printer.attributes(info.attributes.result);
        self.printer.code_space(
            cx.address_space(function.value_type(cx, call.callee())).unwrap_or_default(),
        );
        self.then_type(
            " ",
            if signature.is_variadic() { info.signature } else { signature.result() },
        )
        .char(b' ');
        self.value(call.callee()).char(b'(');
        for (index, &arg) in call.args().iter().enumerate() {
            let ty = function.value_type(cx, arg);
            let wrapped =
                signature.params().get(index) == Some(&Type::METADATA) && ty != Type::METADATA;
            self.out().comma(index).when(wrapped, "metadata ");
            self.printer.ty(ty);
            self.printer.attributes(info.attributes.param(index));
            self.out().char(b' ');
            self.value(arg);
        }
        let forwards =
            info.tail == Some(TailCall::Must) && cx.signature(function.global()).is_variadic();
        self.out().ellipsis(forwards, call.args().len()).char(b')');
        self.printer.group_reference(info.attributes.function);

        let mut used = 1 + call.args().len();
        for (index, (tag, values)) in call.bundles().enumerate() {
            self.out().str(if index == 0 { " [ " } else { ", " }).quoted(tag);
            self.list("(", values).char(b')');
            used += values.len();
        }
        self.out().when(!info.bundles.is_empty(), " ]");

        if let Some((&first, others)) = operands[used..].split_first() {
            self.then("\n          to ", first);
            match op {
                Op::CallBr(_) => self.list(" [", others).char(b']'),
                _ => self.list(" unwind ", others),
            };
        }
    }
}
