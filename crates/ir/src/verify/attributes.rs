//! Attributes, against one another and against what they describe.

use super::{Check, require};
use crate::attributes::Describes;
use crate::{Attr, Attribute, AttributeList, AttributeSet, Context, Signature, Type};

/// At most one attribute of each row can be in a set.
#[rustfmt::skip]
const EXCLUSIVE: &[&[Attr]] = {
    use Attr::*;
    &[
        &[ByVal, InAlloca, Preallocated, InReg, Nest, ByRef], &[ByVal, InAlloca, Preallocated, StructRet, Nest, ByRef],
        &[ZeroExt, SignExt, NoExt], &[ReadNone, ReadOnly, WriteOnly], &[InAlloca, ReadOnly],
        &[StructRet, Returned], &[Writable, ReadNone, ReadOnly], &[NoInline, AlwaysInline],
        &[OptNone, OptSize, OptDebug], &[OptNone, MinSize, OptDebug], &[SanitizeRealtime, SanitizeRealtimeBlocking],
    ]
};

/// At most one parameter can have each of these.
const UNIQUE: [Attr; 6] = [
    Attr::Nest,
    Attr::Returned,
    Attr::StructRet,
    Attr::SwiftSelf,
    Attr::SwiftAsync,
    Attr::SwiftError,
];

const BOOLEAN_KEYS: &str = "less-precise-fpmad no-infs-fp-math no-nans-fp-math no-signed-zeros-fp-math \
    no-jump-tables no-inline-line-tables profile-sample-accurate use-sample-profile";

/// Checks the attributes of a function, or of a call whose arguments have the types `params`.
pub(super) fn attribute_list(
    cx: &Context,
    list: &AttributeList,
    signature: &Signature,
    params: impl ExactSizeIterator<Item = Type>,
) -> Check {
    let count = params.len();
    require!(list.params().len() <= count, "an attribute belongs to no parameter");
    value_attributes(cx, list.result, signature.result())?;
    let mut seen = [false; UNIQUE.len()];
    for (index, (&set, ty)) in list.params().iter().zip(params).enumerate() {
        if matches!(cx.attributes(set), [] | [Attribute::Keyword(Attr::NoUndef)]) {
            continue;
        }
        value_attributes(cx, set, ty)?;
        let has = |kind| cx.has_attribute(set, kind);
        for (kind, seen) in UNIQUE.into_iter().zip(&mut seen).filter(|&(kind, _)| has(kind)) {
            require!(!std::mem::replace(seen, true), "only one parameter can be `{kind}`");
        }
        require!(
            !has(Attr::StructRet) || index < 2,
            "`sret` belongs on the first or second parameter"
        );
        require!(
            !has(Attr::InAlloca) || index + 1 == count,
            "`inalloca` belongs on the last parameter"
        );
        let returnable = || {
            ty == signature.result()
                || cx.as_vector(ty).is_some()
                    && cx.is_valid_cast(crate::CastOp::Bitcast, ty, signature.result())
        };
        require!(
            !has(Attr::Returned) || returnable(),
            "a `returned` parameter must have the result's type"
        );
    }
    function_attributes(cx, list.function, signature)
}

fn exclusive(cx: &Context, set: AttributeSet) -> Check {
    const MASKS: [u128; EXCLUSIVE.len()] = {
        let (mut masks, mut row) = ([0; EXCLUSIVE.len()], 0);
        while row < masks.len() {
            let mut kinds = EXCLUSIVE[row];
            while let [kind, rest @ ..] = kinds {
                (masks[row], kinds) = (masks[row] | 1 << *kind as u32, rest);
            }
            row += 1;
        }
        masks
    };
    let kinds = cx.attribute_kinds(set);
    let has_several = |bits: u128| bits & bits.wrapping_sub(1) != 0;
    if !has_several(kinds) || !MASKS.iter().any(|mask| has_several(kinds & mask)) {
        return Ok(());
    }
    for row in EXCLUSIVE {
        let mut present = row.iter().filter(|&&kind| kinds >> kind as u32 & 1 != 0);
        if let (Some(first), Some(second)) = (present.next(), present.next()) {
            return Err(format!("`{first}` and `{second}` exclude each other").into());
        }
    }
    Ok(())
}

fn value_attributes(cx: &Context, set: AttributeSet, ty: Type) -> Check {
    if set == AttributeSet::EMPTY {
        return Ok(());
    }
    for &attribute in cx.attributes(set) {
        let Some(kind) = attribute.kind() else { continue };
        let scalar = cx.scalar_type(ty);
        let fits = match kind.describes() {
            Describes::Any => ty != Type::VOID || kind != Attr::NoUndef,
            Describes::Integers if kind == Attr::Range => {
                matches!(attribute, Attribute::Range(start, _) if cx.constant_data(start).ty == scalar)
            }
            Describes::Integers => cx.int_width(ty).is_some(),
            Describes::Pointers => {
                cx.address_space(if kind == Attr::Align { scalar } else { ty }).is_some()
            }
            Describes::Floats => cx.float_format(super::innermost_member(cx, ty)).is_some(),
        };
        require!(fits, "`{kind}` can't describe a value of type `{}`", cx.display_type(ty));
        if let Attribute::Type(
            Attr::ByVal | Attr::ByRef | Attr::InAlloca | Attr::Preallocated | Attr::StructRet,
            pointee,
        ) = attribute
        {
            let layout = cx.type_layout(pointee);
            require!(layout.is_some(), "`{kind}` needs a type that has a size");
            require!(
                kind == Attr::StructRet || layout.is_some_and(|layout| layout.alloc_size < 1 << 32),
                "a `{kind}` argument is below 4 GiB"
            );
        }
        let allowed_with_immediate = matches!(kind, Attr::ImmArg | Attr::Range);
        require!(
            allowed_with_immediate || !cx.has_attribute(set, Attr::ImmArg),
            "`immarg` and `{kind}` exclude each other"
        );
    }
    exclusive(cx, set)
}

fn function_attributes(cx: &Context, set: AttributeSet, signature: &Signature) -> Check {
    for &attribute in cx.attributes(set) {
        match attribute {
            Attribute::Keyword(Attr::OptNone) => {
                require!(cx.has_attribute(set, Attr::NoInline), "`optnone` needs `noinline`")
            }
            Attribute::Pair(Attr::AllocSize, size, count) => {
                let is_integer = |index: u32| {
                    signature
                        .params()
                        .get(index as usize)
                        .is_some_and(|&ty| cx.int_width(ty).is_some())
                };
                require!(
                    is_integer(size)
                        && count.is_none_or(|count| is_integer(count) && count != size),
                    "`allocsize` names one or two integer parameters"
                );
            }
            Attribute::Pair(_, least, most) => {
                let most = most.filter(|&most| most != 0).unwrap_or(least);
                require!(
                    least.is_power_of_two() && most.is_power_of_two() && least <= most,
                    "`vscale_range` runs from one power of two to another"
                );
            }
            Attribute::Text(Attr::AllocKind, kinds) => {
                let has = |word: &&&str| {
                    cx.text(kinds).split(|&byte| byte == b',').any(|kind| kind == word.as_bytes())
                };
                let count = |words: &[&str]| words.iter().filter(has).count();
                require!(
                    count(&["alloc", "realloc", "free"]) == 1,
                    "`allockind` is one of `alloc`, `realloc` and `free`"
                );
                require!(
                    count(&["zeroed", "uninitialized", "free"]) < 2
                        && count(&["free", "aligned"]) < 2,
                    "these kinds of allocation exclude each other"
                );
            }
            Attribute::String(key, value) => string_attribute(cx.text(key), cx.text(value))?,
            _ => {}
        }
    }
    exclusive(cx, set)
}

fn string_attribute(key: &[u8], value: &[u8]) -> Check {
    let among = |words: &str, word: &[u8]| words.split(' ').any(|known| known.as_bytes() == word);
    let valid = match key {
        b"frame-pointer" => among("all non-leaf none reserved non-leaf-no-reserve", value),
        b"warn-stack-size" | b"patchable-function-prefix" | b"patchable-function-entry" => {
            value.first().is_some_and(u8::is_ascii_digit)
                && std::str::from_utf8(value).is_ok_and(|text| text.parse::<u32>().is_ok())
        }
        b"sign-return-address" => among("none all non-leaf", value),
        b"sign-return-address-key" => among("a_key b_key", value),
        b"denormal-fp-math" | b"denormal-fp-math-f32" => value
            .splitn(2, |&byte| byte == b',')
            .all(|mode| mode.is_empty() || among("ieee preserve-sign positive-zero dynamic", mode)),
        _ => {
            matches!(value, b"" | b"true" | b"false")
                || !matches!(key, [b'l' | b'n' | b'p' | b'u', ..])
                || !among(BOOLEAN_KEYS, key)
        }
    };
    require!(
        valid,
        "`{}` is not a value of the attribute `{}`",
        value.escape_ascii(),
        key.escape_ascii()
    );
    Ok(())
}
