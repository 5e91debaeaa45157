//! What differs between two versions of a function, and in all that it reaches, by their text.
//!
//! A change is exercised by the launches, is known to be harmless, or is named here as a reason why
//! the versions can't be said to agree.

use std::collections::{BTreeMap, BTreeSet};

use crate::function::{Directive, Inst, Stmt, Tuning};
use crate::isa::{Class, Modifier, Opcode, Space, Type};
use crate::module::Item;
use crate::operand::Symbol;
use crate::semantics::program::alignment;
use crate::variable::{Initial, Variable};
use crate::{Function, Module};

const MAY_FUSE: &str = "may be fused";

/// A function, with the functions and the module's variables that it reaches.
pub(super) struct Reach<'a> {
    module: &'a Module,
    entry: &'a Function,
    /// The others, by name. One that is only declared has no body.
    functions: BTreeMap<&'a str, &'a Function>,
    variables: BTreeMap<&'a str, (&'a Variable, String)>,
}

impl<'a> Reach<'a> {
    pub fn new(module: &'a Module, entry: &'a Function) -> Self {
        let mut reach =
            Self { module, entry, functions: BTreeMap::new(), variables: BTreeMap::new() };
        let (cx, mut pending) = (&module.context, symbols(entry));
        while let Some(symbol) = pending.pop() {
            match symbol {
                Symbol::Global(global)
                    if !reach.variables.contains_key(&*cx.globals[global].name) =>
                {
                    let variable = &cx.globals[global];
                    reach.variables.insert(
                        &variable.name,
                        (variable, module.item_text(&Item::Global(global))),
                    );
                    pending.extend(addresses(variable));
                }
                Symbol::Callee(callee)
                    if !reach.functions.contains_key(&*cx.callees[callee].name) =>
                {
                    let data = &cx.callees[callee];
                    let declared = || {
                        module.items.iter().find_map(|item| match item {
                            Item::Declaration(it) if it.name == data.name => Some(&**it),
                            _ => None,
                        })
                    };
                    if let Some(function) =
                        data.definition.map(|it| &module.functions[it]).or_else(declared)
                    {
                        reach.functions.insert(&data.name, function);
                        pending.extend(symbols(function));
                    }
                }
                _ => {}
            }
        }
        reach
    }

    fn all_functions(&self) -> impl Iterator<Item = &'a Function> {
        std::iter::once(self.entry).chain(self.functions.values().copied())
    }

    /// The words of `.target` and the module's directives, apart from debug information and hints.
    fn directives(&self) -> Vec<&'a str> {
        let texts = self.module.items.iter().filter_map(|item| match item {
            Item::Text(text) => Some(&**text),
            _ => None,
        });
        let is_harmless = |it: &str| {
            ["debug", ".file", ".section", ".pragma"].iter().any(|word| it.starts_with(word))
        };
        let target = self.module.context.target.iter().map(|word| &**word);
        target.chain(texts).filter(|it| !is_harmless(it)).collect()
    }

    /// Whether nothing differs but debug information.
    pub fn is_same(&self, other: &Self) -> bool {
        let lines = |reach: &Self| {
            let texts: Vec<_> =
                reach.all_functions().map(|it| it.to_text(&reach.module.context)).collect();
            let lines = texts.iter().flat_map(|text| text.lines());
            lines.filter(|line| !line.starts_with("\t.loc ")).map(String::from).collect::<Vec<_>>()
        };
        self.variables.values().map(|it| &it.1).eq(other.variables.values().map(|it| &it.1))
            && self.directives() == other.directives()
            && self.module.context.address_bits() == other.module.context.address_bits()
            && lines(self) == lines(other)
    }

    /// A change to a declaration, which the launches would not show or would misread.
    pub fn changed_declaration(&self, new: &Self) -> Option<String> {
        if self.directives() != new.directives() {
            return Some("the target or a directive of the module changed".into());
        }
        let callees =
            self.functions.iter().filter_map(|(name, &old)| Some((old, *new.functions.get(name)?)));
        let mut variables = self
            .variables
            .iter()
            .filter_map(|(name, old)| Some((old.0, new.variables.get(name)?.0)));
        changed_header(self.entry, new.entry)
            .or_else(|| {
                callees
                    .filter(|(old, new)| old.params.len() == new.params.len())
                    .find_map(|(old, new)| changed_header(old, new))
            })
            .or_else(|| variables.find_map(|(old, new)| changed_variable(old, new)))
    }

    fn count(&self, wanted: impl Fn(&Inst) -> bool) -> usize {
        let insts = self.all_functions().flat_map(|function| &function.body).filter_map(Stmt::inst);
        insts.filter(|inst| wanted(inst)).count()
    }

    /// A freedom that the replacement gives to the hardware or to `ptxas`, and the original doesn't.
    /// The interpreter makes no use of one.
    pub fn new_licence(&self, new: &Self) -> Option<String> {
        let insts = new.all_functions().flat_map(|function| &function.body).filter_map(Stmt::inst);
        let kinds: BTreeSet<_> =
            insts.filter_map(|inst| Some((inst.opcode, licence(inst)?))).collect();
        // A copy of an instruction has its freedom too, and takes none from another.
        let is_new = |&(opcode, name): &(Opcode, &str)| {
            let counts = |reach: &Self, has: bool| {
                reach.count(|inst| {
                    inst.opcode == opcode
                        && has_choice(inst)
                        && (licence(inst) == Some(name)) == has
                })
            };
            // A new kind of instruction may stand for one of another name.
            let is_novel = counts(self, true) == 0 && name != MAY_FUSE;
            counts(new, true) > counts(self, true)
                && (is_novel || counts(new, false) < counts(self, false))
        };
        let (opcode, name) = kinds.into_iter().find(is_new)?;
        Some(format!("a `{opcode}` now {name}, which no run can judge"))
    }

    /// Whether the replacement may have settled a choice of rounding that the original left open:
    /// by fusing a product and a sum, or by another approximation.
    pub fn may_round_otherwise(&self, new: &Self) -> bool {
        let is_fused =
            |inst: &Inst| matches!(inst.opcode, Opcode::Fma | Opcode::Mad) && is_float(inst);
        let may_fuse = |inst: &Inst| inst.opcode == Opcode::Mul && licence(inst).is_some();
        let divides = |inst: &Inst| inst.opcode == Opcode::Div && licence(inst).is_some();
        let inverts = |inst: &Inst| inst.opcode == Opcode::Rcp;
        (new.count(is_fused) > self.count(is_fused) && self.count(may_fuse) > 0)
            || (new.count(inverts) > self.count(inverts) && self.count(divides) > 0)
    }

    /// Whether the module of `other` lacks the variable `name`, so that no host has set it.
    pub fn has_own_contents(&self, other: &Self, name: &str) -> bool {
        let Some((_, text)) = self.variables.get(name) else { return true };
        other.module.context.globals.iter().all(|(global, variable)| {
            &*variable.name != name || other.module.item_text(&Item::Global(global)) != *text
        })
    }
}

fn addresses(variable: &Variable) -> impl Iterator<Item = Symbol> {
    variable.initializer.iter().filter_map(|piece| match *piece {
        Initial::Address { symbol, .. } => Some(symbol),
        _ => None,
    })
}

/// The names that `function` uses.
fn symbols(function: &Function) -> Vec<Symbol> {
    let mut found: Vec<Symbol> = function.locals.values().flat_map(addresses).collect();
    for inst in function.body.iter().filter_map(Stmt::inst) {
        function.each_leaf(inst.operands.slots(), &mut |_, operand| found.extend(operand.symbol()));
    }
    found
}

fn changed_header(old: &Function, new: &Function) -> Option<String> {
    let name = &old.name;
    if (old.is_kernel, old.linkage, &old.attribute) != (new.is_kernel, new.linkage, &new.attribute)
    {
        return Some(format!("the linkage, the kind or an attribute of `{name}` changed"));
    }
    let promises = |function: &Function| -> Vec<_> {
        let all = function.results.iter().chain(&function.params).map(|&it| &function.locals[it]);
        all.map(|it| (it.space, it.bytes(), alignment(it), it.pointer.clone())).collect()
    };
    if promises(old) != promises(new) {
        return Some(format!("the parameters or the results of `{name}` changed"));
    }
    let size = |function: &Function, which| {
        function.sizes(which).map(|it| it.map(u128::from).iter().product::<u128>())
    };
    let is_narrower = match (old.sizes(Tuning::ReqNTid), new.sizes(Tuning::ReqNTid)) {
        (Some(old), Some(new)) => old != new,
        // A new `.reqntid` is a precondition.
        (None, Some(_)) => {
            size(old, Tuning::MaxNTid).is_some_and(|most| Some(most) < size(new, Tuning::ReqNTid))
        }
        (_, None) => size(new, Tuning::MaxNTid).is_some_and(|most| {
            size(old, Tuning::ReqNTid).or(size(old, Tuning::MaxNTid)).unwrap_or(1024) > most
        }),
    };
    if is_narrower {
        return Some(format!(
            "`.maxntid` or `.reqntid` now refuses launches of `{name}` that it allowed"
        ));
    }
    let others = |function: &Function| -> Vec<Directive> {
        use Tuning::{MaxNCtaPerSm, MaxNReg, MaxNTid, MinNCtaPerSm, ReqNTid};
        let matters = |directive: &&Directive| match directive {
            Directive::Tuning(it, _) => {
                !matches!(it, MaxNReg | MaxNTid | ReqNTid | MinNCtaPerSm | MaxNCtaPerSm)
            }
            Directive::Text(text) => !text.starts_with(".pragma"),
        };
        function.directives.iter().filter(matters).cloned().collect()
    };
    let prototypes = |function: &Function| -> BTreeSet<String> {
        let text = |stmt: &Stmt| {
            if let Stmt::Prototype(_, text) = *stmt {
                Some(function[text].to_owned())
            } else {
                None
            }
        };
        function.body.iter().filter_map(text).collect()
    };
    if others(old) != others(new) || !prototypes(new).is_subset(&prototypes(old)) {
        return Some(format!("a directive of `{name}` changed, whose meaning is not modelled"));
    }
    // Names that several scopes declare are paired in order.
    fn in_memory(function: &Function) -> BTreeMap<&str, Vec<&Variable>> {
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for variable in
            function.locals.values().filter(|it| !matches!(it.space, Space::Reg | Space::Param))
        {
            by_name.entry(&*variable.name).or_default().push(variable);
        }
        by_name
    }
    let (old, new) = (in_memory(old), in_memory(new));
    let mut pairs =
        old.iter().filter_map(|(name, old)| Some(old.iter().zip(new.get(name)?))).flatten();
    pairs.find_map(|(old, new)| changed_variable(old, new))
}

fn changed_variable(old: &Variable, new: &Variable) -> Option<String> {
    let name = &old.name;
    if alignment(new) < alignment(old) {
        return Some(format!("`{name}` is less aligned than it was, which no run shows"));
    }
    let outward = |it: &Variable| (it.space, it.linkage, it.attribute.clone(), it.bytes());
    let is_seen = [old, new].iter().any(|it| matches!(it.space, Space::Global | Space::Const));
    (is_seen && outward(old) != outward(new)).then(|| {
        format!("the size, the space or the linkage of `{name}` changed, which a host can see")
    })
}

/// A change to a variable that a host can see, and that no function of `old` reaches.
pub(super) fn changed_stray_variable(old: &Module, new: &Module) -> Option<String> {
    let text = |module: &Module, global| module.item_text(&Item::Global(global));
    let now: BTreeMap<_, _> =
        new.context.globals.iter().map(|(global, it)| (&it.name, global)).collect();
    let has_changed = |&(global, variable): &(_, &Variable)| {
        matches!(variable.space, Space::Global | Space::Const)
            && now
                .get(&variable.name)
                .map_or(variable.linkage.is_some(), |&it| text(new, it) != text(old, global))
    };
    let mut changed: BTreeSet<&str> =
        old.context.globals.iter().filter(has_changed).map(|it| &*it.1.name).collect();
    for function in &old.functions {
        if changed.is_empty() {
            break;
        }
        let reach = Reach::new(old, function);
        changed.retain(|name| !reach.variables.contains_key(name));
    }
    changed
        .first()
        .map(|name| format!("the variable `{name}` changed or is gone, and only a host uses it"))
}

fn is_float(inst: &Inst) -> bool {
    inst.ty().is_some_and(|ty| !ty.is_integer() && ty != Type::Pred)
}

/// Whether an instruction like `inst` can have a [`licence`] or lack it.
fn has_choice(inst: &Inst) -> bool {
    match inst.opcode {
        Opcode::Bra => inst.guard.is_some(),
        Opcode::Ld => matches!(inst.space, None | Some(Space::Global)),
        _ => inst.class != Class::Pure || is_float(inst),
    }
}

/// What `inst` leaves to the hardware or promises to `ptxas`.
fn licence(inst: &Inst) -> Option<&'static str> {
    use Modifier::{Aligned, Approx, Full, Nc, Rm, Rn, Rp, Rz, Uni};
    Some(match inst.opcode {
        _ if !has_choice(inst) => return None,
        _ if inst.has_any(&[Approx, Full]) => "is approximate",
        Opcode::Add | Opcode::Sub | Opcode::Mul if !inst.has_any(&[Rn, Rz, Rm, Rp]) => MAY_FUSE,
        Opcode::Bra | Opcode::Brx | Opcode::Call if inst.has(Uni) => "is promised to be uniform",
        Opcode::Barrier if inst.has(Aligned) => "is promised to be uniform",
        Opcode::Ldu => "is promised to be uniform",
        Opcode::Ld if inst.has(Nc) => "is promised to read memory that stays the same",
        _ => return None,
    })
}
