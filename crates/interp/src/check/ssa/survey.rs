//! How a whole module uses its internal globals, which passes may know and rely on.

use hashbrown::{HashMap, HashSet};
use passwright_core::IntOp;
use passwright_ir::{
    Constant, ConstantKind, Context, Function, Global, Inst, Intrinsic, Module, Op, Value,
    ValueKind,
};

/// The values that a scalar variable can have.
#[derive(Clone, Debug, Default)]
pub(super) struct Values {
    pub numbers: Vec<u64>,
    /// Whether it can have others too, which a pass may be able to bound.
    pub has_others: bool,
}

impl Values {
    fn add(&mut self, cx: &Context, value: Value) {
        match cx.as_int(value).and_then(|number| number.to_u64()) {
            Some(number) => self.numbers.push(number),
            None if cx.is_zero(value) => self.numbers.push(0),
            None => self.has_others = true,
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Survey {
    /// The globals whose address is used for more than to call, access or compare it.
    escaped: HashSet<Global>,
    read: HashSet<Global>,
    /// What is stored in each variable, or `None` if that may be anything.
    stored: HashMap<Global, Option<Values>>,
    /// The functions that call each one directly, in the module's order.
    callers: HashMap<Global, Vec<Global>>,
}

impl Survey {
    pub fn of(module: &Module) -> Self {
        let (cx, mut survey) = (module.context(), Self::default());
        let mut escaping: Vec<Constant> =
            cx.globals().flat_map(|global| cx.global(global).operands()).collect();
        for function in module.functions() {
            for inst in function.all_insts() {
                for (index, operand) in function.operands(inst).iter().enumerate() {
                    let Some(constant) = operand.as_constant() else { continue };
                    match base_of(cx, constant) {
                        Some(global) => survey.add_use(cx, function, global, (inst, index)),
                        None => escaping.extend(cx.constant_data(constant).kind.operands()),
                    }
                }
            }
        }
        survey.escaped.extend(globals_in(cx, escaping));
        survey
    }

    /// Follows `global` from one operand, through the addresses that are computed from it.
    fn add_use(&mut self, cx: &Context, function: &Function, global: Global, first: (Inst, usize)) {
        use Intrinsic::{Memcpy, Memmove, Memset};
        if !cx.global(global).linkage.is_local() {
            return;
        }
        let mut uses = vec![first];
        while let Some((user, index)) = uses.pop() {
            if function.memory_use(cx, user).writes() {
                self.add_store(cx, function, global, user);
            }
            match (function.op(user), function.intrinsic(cx, user), index) {
                (Op::GetElementPtr(_), _, 0) => {
                    let offset = Value::from(user);
                    uses.extend(function.uses(offset).map(|used| (used.user, used.index)));
                }
                (Op::Load(_) | Op::AtomicRmw(..) | Op::CmpXchg { .. }, _, 0)
                | (_, Some(Memcpy | Memmove), 2) => _ = self.read.insert(global),
                (Op::Store(_), _, 1)
                | (_, Some(Memcpy | Memmove | Memset), 1)
                | (Op::ICmp(_), ..) => {}
                (Op::Call(_) | Op::Invoke(_), _, 0) => {
                    let callers = self.callers.entry(global).or_default();
                    if callers.last() != Some(&function.global()) {
                        callers.push(function.global());
                    }
                }
                _ => _ = self.escaped.insert(global),
            }
        }
    }

    fn add_store(&mut self, cx: &Context, function: &Function, global: Global, writer: Inst) {
        // What comes from outside, or counts up, has no bounds that a pass could find.
        let is_unbounded = |value: Value| match value.kind() {
            ValueKind::Param(_) => !cx.global(function.global()).linkage.is_local(),
            ValueKind::Inst(inst) => {
                matches!(function.op(inst), Op::Int(IntOp::Add | IntOp::Sub) | Op::Float(_))
            }
            _ => false,
        };
        let stored = self.stored.entry(global).or_insert_with(|| Some(Values::default()));
        match (function.op(writer), function.operands(writer), stored.as_mut()) {
            (Op::Store(_), &[value, address], Some(values))
                if cx.as_global(address) == Some(global)
                    && function.value_type(cx, value) == cx.global(global).value_type
                    && !is_unbounded(value) =>
            {
                values.add(cx, value)
            }
            _ => *stored = None,
        }
    }

    /// The values of a confined variable, unless it may have any or is no scalar.
    pub fn values(&self, cx: &Context, global: Global) -> Option<Values> {
        let (data, mut values) = (
            cx.global(global),
            self.stored.get(&global).cloned().unwrap_or(Some(Values::default()))?,
        );
        values.add(cx, data.as_variable()?.initializer?.into());
        (!cx.is_aggregate(data.value_type)).then_some(values)
    }

    /// Whether only code that names `global` can reach it.
    pub fn is_confined(&self, cx: &Context, global: Global) -> bool {
        cx.global(global).linkage.is_local() && !self.escaped.contains(&global)
    }

    /// Whether nothing can ever see what is stored in the variable `global`.
    pub fn is_unread(&self, cx: &Context, global: Global) -> bool {
        self.is_confined(cx, global) && !self.read.contains(&global)
    }

    /// The direct callers of an internal function.
    pub fn callers(&self, function: Global) -> &[Global] {
        self.callers.get(&function).map_or(&[], Vec::as_slice)
    }
}

/// The global that `constant` is, or is an offset from.
fn base_of(cx: &Context, mut constant: Constant) -> Option<Global> {
    loop {
        match &cx.constant_data(constant).kind {
            &(ConstantKind::Global(global)
            | ConstantKind::DsoLocalEquivalent(global)
            | ConstantKind::NoCfi(global)) => return Some(global),
            ConstantKind::Expr(expr) if matches!(expr.op, Op::GetElementPtr(_)) => {
                constant = expr.operands[0]
            }
            _ => return None,
        }
    }
}

/// The globals that `constants` mention, at any depth.
pub(super) fn globals_in(cx: &Context, mut constants: Vec<Constant>) -> Vec<Global> {
    let (mut seen, mut globals) = (HashSet::new(), Vec::new());
    while let Some(constant) = constants.pop() {
        match &cx.constant_data(constant).kind {
            &(ConstantKind::Global(global)
            | ConstantKind::DsoLocalEquivalent(global)
            | ConstantKind::NoCfi(global)) => globals.push(global),
            kind if !kind.operands().is_empty() && seen.insert(constant) => {
                constants.extend(kind.operands())
            }
            _ => {}
        }
    }
    globals
}
