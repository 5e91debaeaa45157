//! The atomic functions of OpenCL C 1.2, which are relaxed, and those of 2.0.

use passwright_ir::{Ordering, RmwOp};

use crate::builtins::emit::{Ty, Val};

/// The ordering that a `memory_order` stands for. One that isn't constant gets the strongest.
pub(super) fn ordering(order: Val<'_>) -> Ordering {
    match order.constant() {
        Some(0) => Ordering::Monotonic,
        Some(2) => Ordering::Acquire,
        Some(3) => Ordering::Release,
        Some(4) => Ordering::AcqRel,
        _ => Ordering::SeqCst,
    }
}

/// The `atomicrmw` for the operation `name` on a `ty`.
pub fn operation(name: &str, ty: Ty) -> Option<RmwOp> {
    let by_kind = |signed, unsigned, float| match ty {
        _ if ty.is_float() => float,
        _ if ty.is_signed() => signed,
        _ => unsigned,
    };
    Some(match name {
        "add" => by_kind(RmwOp::Add, RmwOp::Add, RmwOp::FAdd),
        "sub" => by_kind(RmwOp::Sub, RmwOp::Sub, RmwOp::FSub),
        "min" => by_kind(RmwOp::Min, RmwOp::UMin, RmwOp::FMin),
        "max" => by_kind(RmwOp::Max, RmwOp::UMax, RmwOp::FMax),
        "and" => RmwOp::And,
        "or" => RmwOp::Or,
        "xor" => RmwOp::Xor,
        "xchg" | "exch" | "exchange" => RmwOp::Xchg,
        _ => return None,
    })
}

/// Emits the atomic function `name` on an object of type `ty`.
pub(super) fn expand<'a>(name: &str, ty: Ty, args: &[Val<'a>]) -> Option<Val<'a>> {
    let name = name.strip_prefix("atomic_").or(name.strip_prefix("atom_"))?;
    let (&object, args) = args.split_first()?;
    let (code, relaxed) = (object.code, Ordering::Monotonic);
    Some(match (name, args) {
        ("inc", []) => object.update(RmwOp::Add, code.int(ty, 1), relaxed),
        ("dec", []) => object.update(RmwOp::Sub, code.int(ty, 1), relaxed),
        ("cmpxchg", &[expected, new]) => object.exchange_if(expected, new, relaxed).0,
        ("add" | "sub" | "min" | "max" | "and" | "or" | "xor" | "xchg", &[value]) => {
            object.update(operation(name, ty)?, value, relaxed)
        }
        _ => return ordered(name.strip_suffix("_explicit").unwrap_or(name), object, ty, args),
    })
}

/// The functions that follow C11. Their scopes are ignored, since the widest serves for all.
fn ordered<'a>(name: &str, object: Val<'a>, ty: Ty, args: &[Val<'a>]) -> Option<Val<'a>> {
    let code = object.code;
    let order = |rest: &[Val<'a>]| rest.first().map_or(Ordering::SeqCst, |&order| ordering(order));
    // A load can't release, nor a store acquire.
    let one_way = |rest: &[Val<'a>], allowed| {
        let order = order(rest);
        Some(if order == allowed || order == Ordering::Monotonic {
            order
        } else {
            Ordering::SeqCst
        })
    };
    Some(match (name, args) {
        ("init", &[value]) => object.store(value),
        ("load", rest) => object.load_ordered(ty, one_way(rest, Ordering::Acquire)),
        ("store", [value, rest @ ..]) => {
            object.store_ordered(*value, one_way(rest, Ordering::Release))
        }
        ("flag_clear", rest) => {
            object.store_ordered(code.int(ty, 0), one_way(rest, Ordering::Release))
        }
        ("flag_test_and_set", rest) => {
            object.update(RmwOp::Xchg, code.int(ty, 1), order(rest)).ne(0)
        }
        ("compare_exchange_strong" | "compare_exchange_weak", [expected, new, rest @ ..]) => {
            let (old, equal) = object.exchange_if(expected.load(ty), *new, order(rest));
            code.when(!equal, || _ = expected.store(old));
            equal
        }
        (_, [value, rest @ ..]) => {
            let name = name.strip_prefix("fetch_").unwrap_or(name);
            object.update(operation(name, ty)?, *value, order(rest))
        }
        _ => return None,
    })
}
