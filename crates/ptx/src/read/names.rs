//! What each name means at a point of a body.

use hashbrown::HashMap;

use crate::operand::{Label, Local};

/// The scopes of one function. They are numbered in the order in which they open.
pub(super) struct Scopes<'a> {
    /// The innermost declaration of each name, and of each prefix of a range.
    visible: HashMap<(&'a [u8], IsRange), usize>,
    /// Those of the open scopes, in the order of the text.
    bindings: Vec<Binding<'a>>,
    /// Whether a range's prefix ends in a digit, so that a name can be split in several ways.
    has_numbered_prefix: bool,
    labels: HashMap<(Scope, &'a [u8]), Label>,
    parents: Vec<Option<Scope>>,
    open: Vec<Scope>,
    /// Grows whenever a name may get another meaning.
    pub version: u32,
}

pub(super) type Scope = usize;
type IsRange = bool;

struct Binding<'a> {
    name: &'a [u8],
    count: Option<u32>,
    local: Local,
    scope: Scope,
    hides: Option<usize>,
}

/// `name` without the digits at its end.
pub(super) fn stem(name: &[u8]) -> &[u8] {
    &name[..name.len() - name.iter().rev().take_while(|byte| byte.is_ascii_digit()).count()]
}

impl<'a> Scopes<'a> {
    /// With one open scope, for the parameters.
    pub fn new() -> Self {
        Self {
            visible: HashMap::new(),
            bindings: Vec::new(),
            has_numbered_prefix: false,
            labels: HashMap::new(),
            parents: vec![None],
            open: vec![0],
            version: 1,
        }
    }

    /// 0 among the parameters, and 1 directly in the body.
    pub fn depth(&self) -> usize {
        self.open.len() - 1
    }

    pub fn current(&self) -> Scope {
        self.open[self.depth()]
    }

    pub fn open(&mut self) {
        self.parents.push(Some(self.current()));
        self.open.push(self.parents.len() - 1);
    }

    pub fn close(&mut self) {
        let closed = self.open.pop();
        while let Some(binding) = self.bindings.pop_if(|binding| Some(binding.scope) == closed) {
            self.version += 1;
            let key = (binding.name, binding.count.is_some());
            match binding.hides {
                Some(hidden) => self.visible.insert(key, hidden),
                None => self.visible.remove(&key),
            };
        }
    }

    /// Says whether the name is new to the current scope.
    pub fn declare(&mut self, name: &'a [u8], count: Option<u32>, local: Local) -> bool {
        self.version += 1;
        let scope = self.current();
        let hides = self.visible.insert((name, count.is_some()), self.bindings.len());
        self.has_numbered_prefix |= count.is_some() && stem(name) != name;
        self.bindings.push(Binding { name, count, local, scope, hides });
        hides.is_none_or(|hidden| self.bindings[hidden].scope != scope)
    }

    /// The declaration that `name` means, and the number in it if that is a range.
    pub fn find(&self, name: &[u8]) -> Option<(Local, Option<u32>)> {
        let mut best = self.visible.get(&(name, false)).map(|&binding| (binding, None));
        let first = stem(name).len();
        let splits = if self.has_numbered_prefix {
            first.max(name.len().saturating_sub(10))..name.len()
        } else {
            first..name.len().min(first + 1)
        };
        for (prefix, digits) in splits.map(|split| name.split_at(split)) {
            let add =
                |sum: u32, digit: &u8| sum.checked_mul(10)?.checked_add(u32::from(digit - b'0'));
            let Some(number) = digits.iter().try_fold(0, add) else { continue };
            let innermost = self.visible.get(&(prefix, true)).copied();
            let mut ranges =
                std::iter::successors(innermost, |&binding| self.bindings[binding].hides);
            let holder = ranges.find(|&binding| Some(number) < self.bindings[binding].count);
            best = best.max(holder.map(|binding| (binding, Some(number))));
        }
        best.map(|(binding, number)| (self.bindings[binding].local, number))
    }

    /// Says whether the label is new to the current scope.
    pub fn define_label(&mut self, name: &'a [u8], label: Label) -> bool {
        self.labels.insert((self.current(), name), label).is_none()
    }

    /// The label that `name` means in `scope`. It may be defined after its use.
    pub fn find_label(&self, scope: Scope, name: &[u8]) -> Option<Label> {
        let mut around = std::iter::successors(Some(scope), |&scope| self.parents[scope]);
        around.find_map(|scope| self.labels.get(&(scope, name)).copied())
    }
}
