//! Guesses what each loaded value is for, so that a checker can make up one that suits. A wrong
//! guess costs coverage, and nothing else.

use crate::isa::{Kind, Opcode};
use crate::semantics::code::{Action, Code, Op, Role, Slot};
use crate::semantics::layout::PARAM;

/// The operations that each slot appears in, among those that `slots` gives.
struct Index(Vec<(Slot, u32)>);

impl Index {
    fn new<'c>(code: &'c Code<'_>, slots: impl Fn(&Op<'_>) -> &'c [Slot]) -> Self {
        let pairs = |(index, op)| slots(op).iter().map(move |&slot| (slot, index));
        let mut pairs: Vec<_> = (0..).zip(&code.ops).flat_map(pairs).collect();
        pairs.sort_unstable();
        Self(pairs)
    }

    /// Marks `seeds`, and what `next` gives for each operation of a marked slot.
    fn spread(
        &self,
        code: &Code<'_>,
        seeds: impl Iterator<Item = Slot>,
        next: impl Fn(&Op<'_>, Slot, &mut Vec<Slot>),
    ) -> Vec<bool> {
        let (mut marked, mut pending) = (vec![false; code.template.len()], Vec::from_iter(seeds));
        while let Some(slot) = pending.pop() {
            if !std::mem::replace(&mut marked[slot as usize], true) {
                let first = self.0.partition_point(|&(other, _)| other < slot);
                let own = self.0[first..].iter().take_while(|&&(other, _)| other == slot);
                own.for_each(|&(_, index)| next(&code.ops[index as usize], slot, &mut pending));
            }
        }
        marked
    }
}

/// The sources that may be the pointer that the result of `op` is derived from.
fn bases<'o>(op: &'o Op<'_>) -> &'o [Slot] {
    match op.inst.opcode {
        Opcode::Mov | Opcode::Cvta | Opcode::Sub | Opcode::And => &op.from[..1],
        Opcode::Add | Opcode::Selp => &op.from[..2],
        Opcode::Mad => &op.from[2..],
        _ => &[],
    }
}

pub(super) fn assign(code: &mut Code<'_>) {
    let (writers, readers) =
        (Index::new(code, |op| code.results(op)), Index::new(code, |op| code.sources(op)));
    let address = |op: &Op<'_>| match op.action {
        Action::Load(access) | Action::Store(access) | Action::Atomic(access) => {
            Some((op.from[0], access.window))
        }
        Action::ToGeneric(window) => Some((op.from[0], window)),
        _ => None,
    };
    let casts = code.ops.iter().filter(|op| op.inst.opcode == Opcode::Cvta);
    let from_casts = readers.spread(code, casts.clone().map(|op| op.to), |op, slot, next| {
        next.extend(bases(op).contains(&slot).then_some(op.to));
    });
    let global = code.ops.iter().filter_map(address).filter(|&(_, window)| window == 0);
    let seeds = global.map(|(slot, _)| slot).chain(casts.map(|op| op.from[0]));
    let pointers = writers.spread(code, seeds, |op, _, next| {
        let is_cast = |slot: &&Slot| from_casts[**slot as usize];
        let has_cast = bases(op).iter().any(|slot| is_cast(&slot));
        next.extend(bases(op).iter().filter(|slot| !has_cast || is_cast(slot)));
    });
    let decides = |op: &Op<'_>| {
        let index = matches!(op.action, Action::Switch(_)).then_some(op.from[0]);
        [Some(op.guard), address(op).map(|(slot, _)| slot), index].into_iter().flatten()
    };
    let counts = writers.spread(code, code.ops.iter().flat_map(decides), |op, _, next| {
        let is_real =
            op.inst.ty().is_some_and(|ty| matches!(ty.kind(), Kind::Float | Kind::Packed));
        next.extend(code.sources(op).iter().filter(|_| !is_real));
    });
    for op in &mut code.ops {
        let Action::Load(access) = &mut op.action else { continue };
        let results = &code.slots[op.results.start as usize..op.results.end as usize];
        let any = |marked: &[bool]| results.iter().any(|&slot| marked[slot as usize]);
        // A parameter may reach a branch through memory or a call.
        let is_number =
            op.inst.ty().is_some_and(|ty| matches!(ty.kind(), Kind::Signed | Kind::Unsigned));
        if access.size == 8 && any(&pointers) {
            access.role = Role::Pointer;
        } else if any(&counts) || (access.window == PARAM && is_number) {
            access.role = Role::Count;
        }
    }
}
