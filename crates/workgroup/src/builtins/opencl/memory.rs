//! Vector and half loads and stores, and asynchronous copies.

use passwright_ir::{Context, Function, Inst, Op, Type, TypeData};

use crate::builtins::checked::{Checked, Purpose};
use crate::builtins::emit::{Code, F16, F32, Ty, U64, Val};
use crate::builtins::rounding::Mode;

/// Emits the builtin `name`, whose first parameter is or points at `pointee`.
pub(super) fn expand<'a>(
    code: &'a Code<'a>,
    name: &str,
    pointee: Option<Ty>,
    args: &[Val<'a>],
) -> Option<Val<'a>> {
    Some(match (name, args) {
        ("prefetch", [_, _]) => code.nothing(),
        ("wait_group_events", &[count, events]) => {
            let checked =
                code.checked(Checked::WaitForCopies, code.result, &[count, events.flat()]);
            // On a CPU, each work-item has done its share of a copy by the time that it waits.
            checked.unwrap_or_else(|| code.barrier())
        }
        ("async_work_group_copy", &[to, from, count, event]) => {
            copy(pointee?, [to, from], count, code.int(U64, 1), event)
        }
        ("async_work_group_strided_copy", &[to, from, count, stride, event]) => {
            copy(pointee?, [to, from], count, stride, event)
        }
        (_, &[offset, pointer]) => {
            let form = Form::of(name.strip_prefix("vload")?)?;
            let ty = if form.is_half { F16.times(code.result.lanes) } else { code.result };
            let value = form.address(pointer, offset, ty).load(ty);
            if form.is_half { value.to(F32) } else { value }
        }
        (_, &[value, offset, pointer]) => {
            let form = Form::of(name.strip_prefix("vstore")?)?;
            let value = if form.is_half { form.mode.convert(value, F16) } else { value };
            form.address(pointer, offset, value.ty).store(value)
        }
        _ => return None,
    })
}

/// What follows `vload` or `vstore`: `[a][_half][LANES][_MODE]`.
struct Form {
    /// Whether three lanes take the room of four.
    is_aligned: bool,
    is_half: bool,
    mode: Mode,
}

impl Form {
    fn of(suffix: &str) -> Option<Self> {
        let aligned = suffix.strip_prefix("a_half");
        let half = aligned.or(suffix.strip_prefix("_half"));
        let mode = match half.unwrap_or(suffix).trim_start_matches(|c: char| c.is_ascii_digit()) {
            "" => Mode::Nearest,
            mode => Mode::named(mode.strip_prefix('_')?)?,
        };
        Some(Self { is_aligned: aligned.is_some(), is_half: half.is_some(), mode })
    }

    fn address<'a>(&self, pointer: Val<'a>, offset: Val<'a>, ty: Ty) -> Val<'a> {
        let bytes = ty.bytes();
        pointer.offset(offset, if self.is_aligned { bytes.next_power_of_two() } else { bytes })
    }
}

/// Starts a copy, and gives its event. The `stride` applies to the side that is not local.
fn copy<'a>(
    element: Ty,
    sides: [Val<'a>; 2],
    count: Val<'a>,
    stride: Val<'a>,
    event: Val<'a>,
) -> Val<'a> {
    let code = count.code;
    let element = element.times(element.lanes.next_power_of_two());
    let is_local = |side: Val<'a>| code.cx().address_space(code.ir(side.ty)) == Some(crate::LOCAL);
    if code.purpose == Purpose::Interpretation {
        let strides = sides.map(|side| if is_local(side) { stride.like(1) } else { stride });
        let rest = [count, code.int(U64, element.bytes() as i64), event];
        let args = [&sides.map(Val::flat)[..], &strides, &rest].concat();
        return code.call_declared(Checked::StartCopy.keyword(), event.ty, &args);
    }
    // Each work-item copies its share at once.
    code.repeat(
        [code.linear_id()],
        |[index]| index.lt(count),
        |[index]| {
            let address = |side: Val<'a>| {
                side.offset(if is_local(side) { index } else { index * stride }, element.bytes())
            };
            address(sides[0]).store(address(sides[1]).load(element));
            [index + code.group_size()]
        },
    );
    event
}

/// Removes what moves events around. On a CPU they carry nothing, and have no type.
pub fn drop_events(body: &mut Function, cx: &Context) {
    let is_event = |ty: Type| matches!(cx.type_data(ty), TypeData::Target(name, ..) if cx.text(*name) == b"spirv.Event");
    let moves_event = |&inst: &Inst| match body.op(inst) {
        Op::Store(_) => is_event(body.value_type(cx, body.operand(inst, 0))),
        Op::Load(_) | Op::Phi | Op::Select | Op::Freeze => is_event(body.value_type(cx, inst)),
        _ => false,
    };
    for inst in body.all_insts().filter(moves_event).collect::<Vec<_>>() {
        match body.value_type(cx, inst) {
            Type::VOID => body.erase(inst),
            event => body.replace_inst(inst, cx.zero(event)),
        }
    }
}
