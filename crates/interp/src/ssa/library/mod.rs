//! The part of the C library that the interpreter supplies. None of it reaches the host's files,
//! clock or processes.

mod format;
mod host;
mod numbers;
mod special;
mod stdio;
mod stdlib;
mod string;

use passwright_core::{Flags, FloatFormat, FloatOp};
use passwright_ir::{Call, Context, Intrinsic, Op, Type};
use smallvec::SmallVec;

pub(super) use self::host::Host;
use super::machine::Machine;
use super::shape::{Shape, Typed, Words};
use crate::stop::Step;
use crate::word::{Tag, Word};

/// A function on words: the arguments, all well defined but for variadic ones, and the result.
type Body = fn(&mut Machine<'_>, &[Word]) -> Step<Word>;

/// The names of a function, its signature and its body.
///
/// A signature has a letter for the result and then for each parameter: `v` for nothing, `p` for a
/// pointer, `i` for `int`, `l` for any wider or pointer-sized integer, and `d` for `double`.
type Row = (&'static str, &'static str, Body);

/// What a library function does.
#[derive(Clone, Copy)]
pub(super) enum Routine {
    /// A body, and the number of its fixed parameters.
    Words(Body, usize),
    /// What an intrinsic does, apart from `errno`.
    Math(Intrinsic),
    Remainder,
}

/// The functions whose meaning lies wholly in their arguments and memory. A check uses only these.
const MODELLED: [&[Row]; 3] = [string::ROWS, stdlib::MODELLED, numbers::MODELLED];
const HOSTED: [&[Row]; 5] =
    [stdio::ROWS, stdlib::HOSTED, numbers::HOSTED, special::ROWS, host::ROWS];

/// More functions whose meaning LLVM knows, so that it may replace or remove their calls.
const KNOWN_TO_LLVM: &str = "access aligned_alloc atof atol atoll bcopy bzero cabs cabsf cbrt cbrtf erf expm1 fdim \
    fgetc_unlocked fgets fgets_unlocked fiprintf fls flsl flsll fputc_unlocked fputs_unlocked fread_unlocked fstat \
    fwrite_unlocked getenv htonl htons ilogb iprintf log1p logb memalign memccpy memrchr modf nan nanf ntohl ntohs open \
    posix_memalign qsort read reallocf remainder remquo scalbn siprintf sscanf stat stpncpy strcasecmp strlcat strlcpy \
    strncasecmp strncat strndup strtof strtok strtold valloc wcslen wcsnlen write asinh acosh atanh tgamma";

/// Whether LLVM may know what the function called `name` does.
pub(super) fn is_library_name(name: &str) -> bool {
    let listed = |names: &str| names.split(' ').any(|other| other == name);
    let prefixed = ["_Zn", "_Zd", "__cxa_atexit", "__sincospi", "__sinpi", "__cospi"]
        .iter()
        .any(|prefix| name.starts_with(prefix));
    let mut rows = MODELLED.into_iter().chain(HOSTED).flatten();
    prefixed
        || name.ends_with("_chk")
        || math(name).is_some()
        || listed(KNOWN_TO_LLVM)
        || rows.any(|row| listed(row.0))
}

/// The routine for a call to the declared function `name`, if the call's types suit it.
pub(super) fn find(cx: &Context, name: &str, call: Call<'_>, in_check: bool) -> Option<Routine> {
    let (result, params) = (call.signature().result(), call.signature().params());
    if let Some((routine, count)) = math(name) {
        let fits = |(index, &ty): (usize, &Type)| {
            ty == if name.starts_with("ldexp") && index == 1 { Type::I32 } else { result }
        };
        let plain =
            cx.float_format(result).is_some_and(|format| format != FloatFormat::DoubleDouble);
        return (plain && params.len() == count && params.iter().enumerate().all(fits))
            .then_some(routine);
    }
    let hosted = HOSTED.into_iter().filter(|_| !in_check);
    let &(_, signature, body) = MODELLED
        .into_iter()
        .chain(hosted)
        .flatten()
        .find(|row| row.0.split(' ').any(|other| other == name))?;
    let suits = |letter: u8, ty: Type| match letter {
        b'v' => ty == Type::VOID,
        b'p' => ty == Type::PTR,
        b'i' => ty == Type::I32,
        b'l' => ty == Type::I32 || ty == Type::I64,
        _ => ty == Type::DOUBLE,
    };
    let (&returned, wanted) = signature.as_bytes().split_first()?;
    let params_suit = wanted.len() == params.len()
        && wanted.iter().zip(params).all(|(&letter, &ty)| suits(letter, ty));
    (params_suit && suits(returned, result)).then_some(Routine::Words(body, wanted.len()))
}

/// A function of `math.h` in any precision, and its number of parameters.
fn math(name: &str) -> Option<(Routine, usize)> {
    use Intrinsic::*;
    let exact = |name: &str| {
        Some(match name {
            "fmod" => (Routine::Remainder, 2),
            "fmin" => (Routine::Math(MinNum), 2),
            "fmax" => (Routine::Math(MaxNum), 2),
            _ => match Intrinsic::from_keyword(name.as_bytes())? {
                which if (FAbs..=Log10).contains(&which) && which != Canonicalize => {
                    (Routine::Math(which), 1)
                }
                which @ (CopySign | Pow | Atan2 | Ldexp) => (Routine::Math(which), 2),
                Fma => (Routine::Math(Fma), 3),
                _ => return None,
            },
        })
    };
    exact(name).or_else(|| exact(name.strip_suffix(['f', 'l'])?))
}

impl Machine<'_> {
    pub(super) fn call_library(
        &mut self,
        routine: Routine,
        flags: Flags,
        arguments: &[Typed],
        result: &Shape,
    ) -> Step<Words> {
        let (body, fixed) = match routine {
            Routine::Math(which) => return self.pure_intrinsic(which, flags, arguments, result),
            Routine::Remainder => {
                return self.compute(Op::Float(FloatOp::Rem), flags, arguments, result);
            }
            Routine::Words(body, fixed) => (body, fixed),
        };
        let words: SmallVec<[Word; 4]> =
            arguments.iter().flat_map(|argument| argument.words.iter().copied()).collect();
        for (&word, argument) in words.iter().zip(arguments).take(fixed) {
            if !(word.tag.is_object() && argument.shape.ty == Type::PTR) {
                self.demand(word, "an argument of a library function")?;
            }
        }
        let word = body(self, &words)?;
        let word = Word { tag: self.result_tag(word.tag), ..word };
        Ok(result.filled(|width| word.field(0, width)))
    }
}

const NULL: Word = Word::new(0);

fn int(value: i64) -> Word {
    Word::new(value as u64)
}

fn double(value: f64) -> Word {
    Word::tagged(value.to_bits(), if value.is_nan() { Tag::NAN } else { Tag::NONE })
}
