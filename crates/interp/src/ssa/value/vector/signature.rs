//! Finds an intrinsic in a table, and checks its types, which the verifier doesn't know.
//!
//! A signature has a letter for the result and then for each parameter:
//!
//! | Letter | Matches |
//! |---|---|
//! | `V`, `I`, `F` | The *data*: one vector type throughout, of any lanes, integers or floats |
//! | `i`, `f`, `P`, `m` | A vector as long as the data, of any integers, floats or pointers, or of `i1` |
//! | `w` | A vector of any length, with the data's lanes |
//! | `e` | A lane of the data |
//! | `n`, `p`, `v` | An integer of up to 64 bits, a pointer, or nothing |
//! | `_` | Anything |

use passwright_ir::{Context, Signature, Type};

/// The name of an intrinsic without `llvm.` and without the types at its end.
pub(crate) fn base_name(name: &str) -> Option<&str> {
    let name = name.strip_prefix("llvm.")?;
    let starts_with_type = |text: &str| {
        let digit = text.find(|letter: char| letter.is_ascii_digit());
        digit.is_some_and(|at| matches!(&text[..at], "i" | "f" | "bf" | "p" | "v" | "nxv"))
    };
    let suffix = name.match_indices('.').find(|&(at, _)| starts_with_type(&name[at + 1..]));
    Some(suffix.map_or(name, |(at, _)| &name[..at]))
}

/// Whether `name` is one of `names`, which spaces separate.
pub(crate) fn is_among(name: &str, names: &str) -> bool {
    names.split_ascii_whitespace().any(|other| other == name)
}

pub(crate) fn fits(cx: &Context, letters: &str, signature: &Signature) -> bool {
    let types = || std::iter::once(signature.result()).chain(signature.params().iter().copied());
    let pairs = || letters.bytes().zip(types());
    let data = pairs().find(|(letter, _)| b"VIF".contains(letter)).map_or(Type::VOID, |it| it.1);
    let length = |ty| cx.as_vector(ty).map(|vector| (vector.lanes, vector.scalable));
    let matches = |(letter, ty): (u8, Type)| {
        let lane = cx.scalar_type(ty);
        let has_lanes = match letter {
            b'I' | b'i' => cx.int_width(lane).is_some(),
            b'F' | b'f' => cx.float_format(lane).is_some(),
            b'P' => cx.address_space(lane).is_some(),
            b'm' => lane == Type::I1,
            b'V' | b'w' => lane == cx.scalar_type(data),
            b'e' => return ty == cx.scalar_type(data),
            b'n' => return cx.int_width(ty).is_some_and(|width| width <= 64),
            b'p' => return cx.address_space(ty).is_some(),
            b'v' => return ty == Type::VOID,
            _ => return true,
        };
        let is_as_long = letter == b'w' || length(ty) == length(data);
        has_lanes && length(ty).is_some() && is_as_long && (ty == data || !b"VIF".contains(&letter))
    };
    !signature.is_variadic() && letters.len() == types().count() && pairs().all(matches)
}
