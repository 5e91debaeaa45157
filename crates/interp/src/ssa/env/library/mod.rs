//! The part of the C library that the interpreter supplies. None of it reaches the host's files,
//! clock or processes.

mod format;
mod host;
mod numbers;
mod runtime;
mod scan;
mod special;
mod stdio;
mod stdlib;
mod string;

use passwright_core::{FloatFormat, FloatOp};
use passwright_ir::{Call, Context, Intrinsic, Op, Type};
use smallvec::SmallVec;

pub(crate) use self::host::Host;
pub(crate) use self::runtime::Runtime;
use crate::ssa::machine::{CallSite, Environment, ExternalCall, Machine};
use crate::ssa::shape::Words;
use crate::stop::Step;
use crate::word::{Tag, Word};

/// A function on words: the arguments, all well defined but for variadic ones, and the result.
type Body<'a, E> = fn(&mut Machine<'a, E>, &[Word]) -> Step<Word>;

/// The names of a function, its signature and its body.
///
/// A signature has a letter for the result and then for each parameter: `v` for nothing, `p` for a
/// pointer, `i` for `int`, `l` for any wider or pointer-sized integer, `f` for `float` and `d` for
/// `double`.
type Row<'a, E> = (&'static str, &'static str, Body<'a, E>);
pub(crate) type Rows<'a, E> = &'a [Row<'a, E>];

/// An environment in which code can call the library.
pub(crate) trait Library<'a>: Environment<'a> {
    /// The functions that it has: [`Machine::MODELLED`], or [`Machine::ALL`].
    const TABLES: &'a [Rows<'a, Self>];

    /// Sees an object that is about to be freed.
    fn before_free(_machine: &mut Machine<'a, Self>, _object: Tag) -> Step {
        Ok(())
    }

    /// `realloc`, if `old` is an object of the environment's own.
    fn reallocate_foreign(
        _machine: &mut Machine<'a, Self>,
        _old: Word,
        _size: u64,
    ) -> Step<Option<Word>> {
        Ok(None)
    }
}

/// An environment that has the whole library, with its streams and its other state.
pub(crate) trait Hosted<'a>: Library<'a> {
    fn host(&mut self) -> &mut Host<'a>;
}

/// What a library function does.
#[derive(Clone, Copy)]
pub(crate) enum Routine {
    /// A table of [`Library::TABLES`], and a row of it.
    Row(usize, usize),
    /// What an intrinsic does, apart from `errno`.
    Math(Intrinsic),
    Remainder,
}

impl<'a, E: Hosted<'a>> Machine<'a, E> {
    pub const ALL: &'a [Rows<'a, E>] = &[
        Self::STRING,
        Self::HEAP,
        Self::INTEGERS,
        Self::STDIO,
        Self::STDLIB,
        Self::NUMBERS,
        Self::SPECIAL,
        Self::HOST,
        Self::MORE_STRING,
    ];
}

/// More functions whose meaning LLVM knows, so that it may replace or remove their calls.
const KNOWN_TO_LLVM: &str = "_exit _Exit access aligned_alloc atof atol atoll bcopy bzero cabs cabsf cbrt cbrtf erf expm1 fdim \
    fgetc_unlocked fgets fgets_unlocked fiprintf fls flsl flsll fputc_unlocked fputs_unlocked fread_unlocked fstat \
    fwrite_unlocked getenv htonl htons ilogb iprintf log1p logb memalign memccpy memrchr modf nan nanf ntohl ntohs open \
    posix_memalign qsort read reallocf remainder remquo scalbn siprintf sscanf stat stpncpy strcasecmp strlcat strlcpy \
    strncasecmp strncat strndup strtof strtok strtold valloc wcslen wcsnlen write asinh acosh atanh tgamma \
    bsearch chmod chown clearerr closedir ctermid fclose fdopen feof ferror fflush fgetpos fileno flockfile fopen fopen64 \
    fork fscanf fseek fseeko fseeko64 fsetpos fstat64 fstatvfs ftell ftello ftello64 ftrylockfile funlockfile getc \
    getc_unlocked getchar_unlocked getitimer getlogin_r getpwnam gets gettimeofday lchown lstat lstat64 mkdir mktime open64 \
    opendir pclose perror popen pread putc_unlocked pwrite readlink realpath remove rename rewind rmdir scanf setbuf \
    setitimer setvbuf stat64 statvfs strtok_r strxfrm system times tmpfile tmpfile64 uname ungetc unlink unsetenv utime \
    utimes vfprintf vfscanf vprintf vscanf vsnprintf vsprintf vsscanf __isoc99_scanf __isoc99_sscanf __cxa_throw \
    __cxa_guard_abort __cxa_guard_acquire __cxa_guard_release _ZSt9terminatev frexp frexpf frexpl";

/// Whether LLVM may know what the function called `name` does. `E` has the whole library.
pub(crate) fn is_library_name<'a, E: Hosted<'a>>(name: &str) -> bool {
    let listed = |names: &str| names.split(' ').any(|other| other == name);
    let prefixed = ["_Zn", "_Zd", "__cxa_atexit", "__sincospi", "__sinpi", "__cospi"]
        .iter()
        .any(|prefix| name.starts_with(prefix));
    let mut rows = E::TABLES.iter().copied().flatten();
    prefixed
        || name.ends_with("_chk")
        || math(name).is_some()
        || listed(KNOWN_TO_LLVM)
        || rows.any(|row| listed(row.0))
}

/// The routine for a call to the declared function `name`, if the call's types suit it.
pub(crate) fn find<'a, E: Library<'a>>(
    cx: &Context,
    name: &str,
    call: Call<'_>,
) -> Option<Routine> {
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
    let is_named = |row: &Row<'a, E>| row.0.split(' ').any(|other| other == name);
    let mut tables = E::TABLES.iter().enumerate();
    let (table, row) =
        tables.find_map(|(table, rows)| Some((table, rows.iter().position(is_named)?)))?;
    let signature = E::TABLES[table][row].1;
    let suits = |letter: u8, ty: Type| match letter {
        b'v' => ty == Type::VOID,
        b'p' => ty == Type::PTR,
        b'i' => ty == Type::I32,
        b'l' => ty == Type::I32 || ty == Type::I64,
        b'f' => ty == Type::FLOAT,
        _ => ty == Type::DOUBLE,
    };
    let (&returned, wanted) = signature.as_bytes().split_first()?;
    let params_suit = wanted.len() == params.len()
        && wanted.iter().zip(params).all(|(&letter, &ty)| suits(letter, ty));
    (params_suit && suits(returned, result)).then_some(Routine::Row(table, row))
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

impl<'a, E: Library<'a>> Machine<'a, E> {
    /// The functions whose meaning lies wholly in their arguments and memory.
    pub const MODELLED: &'a [Rows<'a, E>] = &[Self::STRING, Self::HEAP, Self::INTEGERS];

    /// The library's routine for a call, if its callee has no body and the library has one.
    pub fn find_routine(&self, site: CallSite<'_>) -> Option<Routine> {
        let callee = site.callee.filter(|&callee| self.image.body(callee).is_none())?;
        find::<E>(
            self.image.cx,
            &String::from_utf8_lossy(self.image.cx.global_name(callee)),
            site.call,
        )
    }

    pub fn call_library(&mut self, routine: Routine, call: ExternalCall<'_>) -> Step<Words> {
        let ExternalCall { flags, arguments, shape: result, .. } = call;
        let (_, signature, body) = match routine {
            Routine::Math(which) => return self.compute_intrinsic(which, flags, arguments, result),
            Routine::Remainder => {
                return self.compute(Op::Float(FloatOp::Rem), flags, arguments, result);
            }
            Routine::Row(table, row) => E::TABLES[table][row],
        };
        let fixed = signature.len() - 1;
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

fn float(value: f32) -> Word {
    Word::tagged(value.to_bits().into(), if value.is_nan() { Tag::NAN } else { Tag::NONE })
}

fn double(value: f64) -> Word {
    Word::tagged(value.to_bits(), if value.is_nan() { Tag::NAN } else { Tag::NONE })
}
