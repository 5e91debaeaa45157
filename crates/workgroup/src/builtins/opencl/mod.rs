//! The builtins of OpenCL C, after the Khronos specification of the language.

pub(super) mod atomic;
pub(super) mod geometric;
mod image;
mod integer;
mod mangling;
pub(super) mod math;
mod memory;
mod relational;
mod work_item;

pub(super) use self::image::SAMPLER;
pub(super) use self::memory::drop_events;
use super::emit::{Code, F16, F32, F64, I8, I16, I32, I64, Ty, U8, U16, U32, U64, Val};
use super::printf;
use super::refusal::Refusal;
use super::rounding::{Mode, saturate};
use super::table::Table;

pub(super) static TABLE: Table =
    Table::new(&[work_item::ROWS, math::ROWS, geometric::ROWS, integer::ROWS, relational::ROWS]);

/// Emits the builtin that `symbol` names, if there is one.
pub(super) fn expand<'a>(code: &'a Code<'a>, symbol: &str, args: &[Val<'a>]) -> Option<Val<'a>> {
    if let ("printf", [format, args @ ..]) = (symbol, args) {
        return Some(printf::opencl(code, *format, args));
    }
    if let (SAMPLER, &[flags]) = (symbol, args) {
        return Some(image::constant_sampler(flags));
    }
    let split = mangling::split(symbol);
    let defined = split.and_then(|(name, rest)| {
        image::expand(code, name, rest, args)
            .or_else(|| overload(code, name, &mangling::params(rest)?, args))
    });
    defined.or_else(|| Some(code.refuse(unsupported(split.map_or(symbol, |(name, _)| name))?)))
}

fn overload<'a>(
    code: &'a Code<'a>,
    name: &str,
    params: &[Option<Ty>],
    args: &[Val<'a>],
) -> Option<Val<'a>> {
    let with_sign = |(&arg, param): (&Val<'a>, &Option<Ty>)| match param {
        Some(ty) if arg.ty.is_int() && !ty.is_signed() => arg.unsigned(),
        _ => arg,
    };
    if params.len() != args.len() {
        return None;
    }
    let args: &[Val<'a>] = &args.iter().zip(params).map(with_sign).collect::<Vec<_>>();
    let pointee = params.first().copied().flatten();
    TABLE
        .expand(code, name, args)
        .or_else(|| convert(name, args))
        .or_else(|| work_item::collective(code, name, args))
        .or_else(|| memory::expand(code, name, pointee, args))
        .or_else(|| atomic::expand(name, pointee?, args))
}

/// The feature that the function `name` belongs to, if it is one that CPUs don't get.
fn unsupported(name: &str) -> Option<Refusal> {
    let has = |parts: &str| parts.split(' ').any(|part| name.contains(part));
    if has("read_image write_image get_image_") {
        Some(Refusal::Image)
    } else if has("read_pipe write_pipe get_pipe_ is_valid_reserve_id") {
        Some(Refusal::Pipe)
    } else if has("enqueue_ get_kernel_ get_default_queue ndrange_ _event") {
        Some(Refusal::Enqueue)
    } else {
        None
    }
}

/// `convert_TYPE[LANES][_sat][_MODE]`
fn convert<'a>(name: &str, args: &[Val<'a>]) -> Option<Val<'a>> {
    #[rustfmt::skip]
    const TYPES: [(&str, Ty); 11] = [
        ("char", I8), ("uchar", U8), ("short", I16), ("ushort", U16), ("int", I32), ("uint", U32),
        ("long", I64), ("ulong", U64), ("half", F16), ("float", F32), ("double", F64),
    ];
    let &[x] = args else { return None };
    let mut words = name.strip_prefix("convert_")?.split('_').peekable();
    let lane = words.next()?.trim_end_matches(|last: char| last.is_ascii_digit());
    let &(_, ty) = TYPES.iter().find(|(name, _)| *name == lane)?;
    let saturates = words.next_if_eq(&"sat").is_some();
    let default = if ty.is_float() { Mode::Nearest } else { Mode::Zero };
    let mode = words.next().map_or(Some(default), Mode::named)?;
    Some(if saturates && x.ty.is_int() && ty.is_int() {
        saturate(x, ty)
    } else {
        mode.convert(x, ty)
    })
}
