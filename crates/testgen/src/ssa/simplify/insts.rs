//! Simplifications of single instructions.

use passwright_core::Flags;
use passwright_ir::syntax::is_name_byte;
use passwright_ir::{Context, Function, Inst, Op, Type, Value};

use super::globals::drop_attributes;
use super::zero;
use crate::Sites;

/// The instructions that can go, users first.
pub(super) fn removable(function: &Function) -> Vec<Inst> {
    let is_free = |op: Op| !op.is_terminator() && !op.is_exception_pad();
    let mut insts: Vec<_> =
        function.all_insts().filter(|&inst| is_free(function.op(inst))).collect();
    insts.reverse();
    insts
}

pub(super) fn drop_unused(function: &mut Function, _: &Context, sites: &mut Sites) {
    for inst in removable(function) {
        if !function.is_used(inst) && sites.take() {
            function.erase(inst);
        }
    }
}

/// Picks what stands in for an instruction of the given type.
type StandIn = fn(&Function, &Context, Inst, Type) -> Option<Value>;

pub(super) fn replace(function: &mut Function, cx: &Context, sites: &mut Sites, by: StandIn) {
    for inst in removable(function) {
        if let Some(value) = by(function, cx, inst, function.inst(inst).ty)
            && sites.take()
        {
            function.replace_inst(inst, value);
        }
    }
}

pub(super) fn by_zero(_: &Function, cx: &Context, _: Inst, ty: Type) -> Option<Value> {
    zero(cx, ty)
}

pub(super) fn by_one(_: &Function, cx: &Context, _: Inst, ty: Type) -> Option<Value> {
    cx.int_width(cx.scalar_type(ty)).map(|_| cx.int(ty, 1).into())
}

fn like_result(function: &Function, cx: &Context, inst: Inst, ty: Type) -> Vec<Value> {
    let fits = |&value: &Value| value != inst.into() && function.value_type(cx, value) == ty;
    function.operands(inst).iter().copied().filter(fits).collect()
}

pub(super) fn by_first(function: &Function, cx: &Context, inst: Inst, ty: Type) -> Option<Value> {
    like_result(function, cx, inst, ty).first().copied()
}

pub(super) fn by_last(function: &Function, cx: &Context, inst: Inst, ty: Type) -> Option<Value> {
    like_result(function, cx, inst, ty).get(1..)?.last().copied()
}

pub(super) fn by_param(function: &Function, cx: &Context, _: Inst, ty: Type) -> Option<Value> {
    function.params().map(Value::from).find(|&param| function.value_type(cx, param) == ty)
}

pub(super) fn drop_variadic_arguments(function: &mut Function, cx: &Context, sites: &mut Sites) {
    for inst in removable(function) {
        let plain = function.call(cx, inst).filter(|call| call.bundles().next().is_none());
        let Some(fixed) = plain.map(|call| 1 + call.signature().params().len()) else { continue };
        let rest = function.operands(inst)[fixed..].to_vec();
        function.truncate_operands(inst, fixed);
        for argument in rest.into_iter().filter(|_| !sites.take()) {
            function.push_operand(inst, argument);
        }
    }
}

pub(super) fn zero_operands(function: &mut Function, cx: &Context, sites: &mut Sites) {
    for inst in function.all_insts().collect::<Vec<_>>() {
        let skipped = usize::from(function.op(inst).call_site().is_some());
        for index in skipped..function.operands(inst).len() {
            let operand = function.operand(inst, index);
            let zero = zero(cx, function.value_type(cx, operand)).filter(|&zero| zero != operand);
            if let Some(zero) = zero.filter(|_| sites.take()) {
                function.set_operand(inst, index, zero);
            }
        }
    }
}

/// Drops flags, metadata, debug records and the attributes of calls.
pub(super) fn drop_qualifiers(function: &mut Function, cx: &Context, sites: &mut Sites) {
    for inst in function.all_insts().collect::<Vec<_>>() {
        let records: Vec<_> = function.records_before(inst).filter(|_| sites.take()).collect();
        records.into_iter().for_each(|record| function.remove_record(record));
        let operands = function.operands(inst).len();
        function.edit_inst(inst, |data| {
            data.flags = data.flags.iter().filter(|_| !sites.take()).collect();
            if !data.flags.contains(Flags::NUSW) {
                data.flags -= Flags::INBOUNDS;
            }
            data.attachments = cx.filter_attachments(data.attachments, |_, _| !sites.take());
            if let Op::Call(site) | Op::Invoke(site) = &mut data.op {
                let mut info = cx.call_info(*site).clone();
                info.tail.take_if(|_| sites.take());
                drop_attributes(cx, &mut info.attributes, operands, sites);
                *site = cx.call_site(info);
            }
        });
    }
}

/// A name that needs quotes distracts from the fault. The others help to find it in the source.
pub(super) fn drop_quoted_names(function: &mut Function, _: &Context, sites: &mut Sites) {
    let (params, blocks) = (function.params().map(Value::from), function.blocks().map(Value::from));
    let values: Vec<_> =
        params.chain(blocks).chain(function.all_insts().map(Value::from)).collect();
    for value in values {
        let is_plain = function.name(value).iter().all(|&byte| is_name_byte(byte));
        if !is_plain && sites.take() {
            function.set_name(value, "");
        }
    }
}
