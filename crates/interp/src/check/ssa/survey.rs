//! How a whole module uses its internal globals, which passes may know and rely on.

use hashbrown::{HashMap, HashSet};
use passwright_ir::{
    Constant, ConstantKind, Context, Function, Global, Inst, Intrinsic, Module, Op, Value,
};

#[derive(Debug, Default)]
pub(super) struct Survey {
    /// The globals whose address is used for more than to call, access or compare it.
    escaped: HashSet<Global>,
    read: HashSet<Global>,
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
