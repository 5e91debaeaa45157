//! Recognises the loads that a compiler has moved in front of their condition.
//!
//! ```text
//! if (c) v = *p;     =>     %x = load i32, ptr %p
//!                           %v = select i1 %c, i32 %x, i32 7
//! ```
//!
//! Where `%c` is false the source makes no access, so the load must not take part in a data race.
//! The race detector therefore sees such a load only when a *consumer* runs: a select that picks a
//! value computed from it, or any other instruction that does more with that value than compute.
//! No other thread has run in between, so the detector finds what it would have found at the load.

use hashbrown::{HashMap, HashSet};
use passwright_ir::{Context, Function, Inst, Op, Type, Value};

/// The most instructions that may lie between a load and its consumers.
const LONGEST_CHAIN: usize = 16;

/// A load that an instruction consumes, if a select's condition has this value or else always.
pub(super) type Consumed = (Inst, Option<(Value, bool)>);

/// The loads of a function that may have been speculated.
#[derive(Default)]
pub(super) struct Speculation {
    pub loads: HashSet<Inst>,
    pub consumers: HashMap<Inst, Vec<Consumed>>,
}

impl Speculation {
    pub fn of(cx: &Context, function: &Function) -> Self {
        let mut found = Self::default();
        for load in function.all_insts() {
            for (consumer, condition) in consumers(cx, function, load).unwrap_or_default() {
                found.loads.insert(load);
                found.consumers.entry(consumer).or_default().push((load, condition));
            }
        }
        found
    }
}

/// The consumers of `load`, unless it is no plain load or has surely not been speculated.
fn consumers(cx: &Context, function: &Function, load: Inst) -> Option<Vec<Consumed>> {
    if !matches!(function.op(load), Op::Load(access) if access.is_simple()) {
        return None;
    }
    // A compiler only moves a load out of a branch if it knows the address to be valid.
    let may_be_hoisted = function.operand(load, 0).as_constant().is_some();
    let (mut consumers, mut chain, mut next) = (Vec::new(), vec![load], 0);
    while let Some(&value) = chain.get(next) {
        next += 1;
        for used in function.uses(value) {
            let user = used.user;
            if function.op(user) == Op::Select
                && used.index > 0
                && function.value_type(cx, function.operand(user, 0)) == Type::I1
            {
                consumers.push((user, Some((function.operand(user, 0), used.index == 1))));
            } else if only_computes(cx, function, user) {
                chain.extend((!chain.contains(&user)).then_some(user));
            } else if may_be_hoisted && function.block_of(user) != function.block_of(load) {
                consumers.push((user, None));
            } else {
                return None;
            }
            if chain.len() + consumers.len() > LONGEST_CHAIN {
                return None;
            }
        }
    }
    Some(consumers)
}

fn only_computes(cx: &Context, function: &Function, inst: Inst) -> bool {
    match function.op(inst) {
        Op::Int(op) => !op.can_trap(),
        Op::Float(_) | Op::FNeg | Op::ICmp(_) | Op::FCmp(_) | Op::Cast(_) | Op::Freeze => true,
        Op::Phi | Op::Select | Op::ExtractElement | Op::InsertElement | Op::ShuffleVector(_) => {
            true
        }
        Op::Call(_) => function.call(cx, inst).is_some_and(|call| {
            let is_number =
                |&ty: &Type| ty != Type::VOID && cx.address_space(cx.scalar_type(ty)).is_none();
            let signature = call.signature();
            call.intrinsic().is_some()
                && is_number(&signature.result())
                && signature.params().iter().all(is_number)
        }),
        _ => false,
    }
}
