//! Reads the names that clang gives OpenCL's overloads, after the Itanium C++ ABI.
//!
//! The IR has all but two facts: whether an integer is signed, and what a pointer points at.

use crate::builtins::emit::{BOOL, F16, F32, F64, I8, I16, I32, I64, Ty, U8, U16, U32, U64};

/// For each parameter, the numbers that it is or points at. Events, images and enums have none.
pub(super) type Params = Vec<Option<Ty>>;

/// The builtin's own name, and the rest of the mangled one.
pub(super) fn split(mangled: &str) -> Option<(&str, &str)> {
    let mut rest = mangled.strip_prefix("_Z")?;
    Some((identifier(&mut rest)?, rest))
}

pub(super) fn params(mut rest: &str) -> Option<Params> {
    let (mut params, mut substitutions) = (Vec::new(), Vec::new());
    while !rest.is_empty() && rest != "v" {
        let layers = layers(&mut rest)?;
        let ty = base(&mut rest, &mut substitutions)?;
        substitutions.extend(std::iter::repeat_n(ty, layers));
        params.push(ty);
    }
    Some(params)
}

fn eat(rest: &mut &str, prefix: &str) -> bool {
    rest.strip_prefix(prefix).map(|after| *rest = after).is_some()
}

fn number(rest: &mut &str) -> Option<usize> {
    let (digits, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    *rest = after;
    digits.parse().ok()
}

pub(super) fn identifier<'t>(rest: &mut &'t str) -> Option<&'t str> {
    let length = number(rest)?;
    let (name, after) = rest.split_at_checked(length)?;
    *rest = after;
    Some(name)
}

/// Skips pointers, `_Atomic` and groups of qualifiers, and counts them: each makes a type that a
/// substitution can name.
fn layers(rest: &mut &str) -> Option<usize> {
    let mut count = 0;
    loop {
        let before = rest.len();
        if !eat(rest, "P") && !eat(rest, "U7_Atomic") {
            if eat(rest, "U") {
                identifier(rest)?;
            }
            *rest = rest.trim_start_matches(['r', 'V', 'K']);
        }
        if rest.len() == before {
            return Some(count);
        }
        count += 1;
    }
}

fn base(rest: &mut &str, substitutions: &mut Params) -> Option<Option<Ty>> {
    if eat(rest, "S") {
        let index = if rest.starts_with('_') { 0 } else { number(rest)?.checked_add(1)? };
        return substitutions.get(index).copied().filter(|_| eat(rest, "_"));
    }
    let ty = if eat(rest, "Dv") {
        let lanes = number(rest).filter(|lanes| (2..=16).contains(lanes) && eat(rest, "_"))?;
        Some(scalar(rest)?.times(lanes as u32))
    } else if rest.starts_with(|first: char| first.is_ascii_digit()) {
        identifier(rest).map(|_| None)?
    } else {
        return if eat(rest, "v") { Some(None) } else { scalar(rest).map(Some) };
    };
    substitutions.push(ty);
    Some(ty)
}

fn scalar(rest: &mut &str) -> Option<Ty> {
    #[rustfmt::skip]
    const CODES: [(&str, Ty); 14] = [
        ("b", BOOL), ("c", I8), ("a", I8), ("h", U8), ("s", I16), ("t", U16), ("i", I32),
        ("j", U32), ("l", I64), ("m", U64), ("Dh", F16), ("DF16_", F16), ("f", F32), ("d", F64),
    ];
    CODES.into_iter().find(|(code, _)| eat(rest, code)).map(|(_, ty)| ty)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(mangled: &str) -> Option<Params> {
        params(split(mangled)?.1)
    }

    #[test]
    fn substitutions_name_earlier_types() {
        let (float4, uint4) = (Some(F32.times(4)), Some(U32.times(4)));
        assert_eq!(read("_Z1fDv4_fDv4_jS_S0_"), Some(vec![float4, uint4, float4, uint4]));
        assert_eq!(
            read("_Z1fPU3AS3Dv4_fPU3AS1KS_m9ocl_event"),
            Some(vec![float4, float4, Some(U64), None])
        );
        assert_eq!(
            read("_Z1fPU3AS4VU7_AtomicjPU3AS4jj12memory_orderS4_"),
            Some(vec![Some(U32), Some(U32), Some(U32), None, None])
        );
    }

    #[test]
    fn broken_names_are_not_read() {
        for name in ["_Z", "_Z9f", "_Z1fS_", "_Z1fDv0_f", "_Z1fP", "_Z1é", "_Z1fU9A"] {
            assert_eq!(read(name), None, "{name}");
        }
    }
}
