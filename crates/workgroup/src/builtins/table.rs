//! Tables of builtins: each row gives names, parameters and a definition.

use std::sync::OnceLock;

use hashbrown::HashMap;

use super::emit::{Code, Val};

/// What an argument must be. Numbers may be vectors, too.
#[derive(Clone, Copy)]
pub(super) enum Class {
    Int,
    Float,
    Number,
    Pointer,
}

impl Class {
    fn admits(self, value: Val<'_>) -> bool {
        match self {
            Self::Int => value.ty.is_int(),
            Self::Float => value.ty.is_float(),
            Self::Number => value.ty.is_int() || value.ty.is_float(),
            Self::Pointer => value.is_pointer(),
        }
    }
}

pub(super) struct Row {
    /// Separated by white space.
    pub names: &'static str,
    pub params: &'static [Class],
    pub body: for<'a> fn(&'a Code<'a>, &[Val<'a>]) -> Val<'a>,
}

/// A slice of [`Row`]s. The first word is the name by which the definitions know their [`Code`].
macro_rules! rows {
    ($code:ident; $($names:literal ($($arg:ident: $class:ident),*) => $body:expr;)*) => {
        &[$($crate::builtins::table::Row {
            names: $names,
            params: &[$($crate::builtins::table::Class::$class),*],
            body: |$code, args| {
                let &[$($arg),*] = args else { return $code.nothing() };
                $body
            },
        }),*]
    };
}
pub(super) use rows;

/// Rows, found by name.
pub(super) struct Table {
    parts: &'static [&'static [Row]],
    index: OnceLock<HashMap<&'static str, Vec<&'static Row>>>,
}

impl Table {
    pub const fn new(parts: &'static [&'static [Row]]) -> Self {
        Self { parts, index: OnceLock::new() }
    }

    /// Emits the first row called `name` that admits `args`, unless no row has that name.
    pub fn expand<'a>(&self, code: &'a Code<'a>, name: &str, args: &[Val<'a>]) -> Option<Val<'a>> {
        let (&name, rows) = self.index.get_or_init(|| self.by_name()).get_key_value(name)?;
        let admits = |row: &&&Row| {
            row.params.len() == args.len()
                && row.params.iter().zip(args).all(|(class, &arg)| class.admits(arg))
        };
        code.name.set(name);
        Some(match rows.iter().find(admits) {
            Some(row) => (row.body)(code, args),
            None => code.refuse(super::refusal::Refusal::Signature),
        })
    }

    #[cfg(test)]
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.parts.iter().copied().flatten().flat_map(|row| row.names.split_ascii_whitespace())
    }

    fn by_name(&self) -> HashMap<&'static str, Vec<&'static Row>> {
        let mut index = HashMap::<_, Vec<_>>::new();
        for row in self.parts.iter().copied().flatten() {
            for name in row.names.split_ascii_whitespace() {
                index.entry(name).or_default().push(row);
            }
        }
        index
    }
}
