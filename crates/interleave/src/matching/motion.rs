//! Whether accesses in one block can all run at one place.

use hashbrown::HashMap;
use passwright_alias::Query;
use passwright_alias::ssa::AliasAnalysis;
use passwright_ir::{Context, Function, Inst, MemoryUse, Op};

use super::{MAX_ELEMENTS, split_address};
use crate::refusal::Refusal;

/// How many instructions can lie between the first and the last of the accesses, and how many
/// questions about aliases they can raise.
const MAX_SPAN: usize = 8 * MAX_ELEMENTS as usize;
const MAX_QUERIES: usize = 16 * MAX_ELEMENTS as usize;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Motion {
    /// Loads move up to the first.
    Up,
    /// Accesses move down to the last. The loads then run first, and the stores in any order.
    Down,
}

/// Checks that `accesses`, which are in the order in which they run, can move to one end.
pub(crate) fn can_gather(
    function: &Function,
    cx: &Context,
    alias: &AliasAnalysis<'_>,
    accesses: &[Inst],
    motion: Motion,
) -> Result<(), Refusal> {
    let refuse = |why: &str| Err(Refusal::Separated(why.to_owned()));
    let is_store = |inst| matches!(function.op(inst), Op::Store(_));
    let bytes_of = |&inst: &Inst| {
        let access = function.memory_access(cx, inst)?;
        let (base, start) = split_address(function, cx, access.address)?;
        let end = start.checked_add(cx.store_size(access.ty)?.try_into().ok()?)?;
        (start.unsigned_abs() < 1 << 30).then_some((inst, (base, start..end)))
    };
    let bytes: HashMap<Inst, _> = accesses.iter().filter_map(bytes_of).collect();
    let are_apart = |a, b| {
        bytes.get(&a).zip(bytes.get(&b)).is_some_and(|((base, a), (other, b))| {
            base == other && (a.end <= b.start || b.end <= a.start)
        })
    };

    let (mut passed, mut queries) = (0, 0);
    let insts = std::iter::successors(Some(accesses[0]), |&inst| function.next_inst(inst));
    for (distance, inst) in insts.enumerate() {
        let Some(&next) = accesses.get(passed) else { break };
        if !function.always_continues(cx, inst) && inst != next {
            return refuse("an instruction between them may not return");
        }
        if distance > MAX_SPAN || passed > 2 * MAX_ELEMENTS as usize || queries > MAX_QUERIES {
            return refuse("they are too far apart");
        }
        let crossing = match motion {
            _ if function.memory_use(cx, inst) == MemoryUse::None => &[],
            Motion::Up => &accesses[passed..],
            Motion::Down => &accesses[..passed],
        };
        let writes = inst != next && function.memory_use(cx, inst).writes();
        for &access in
            crossing.iter().filter(|&&it| (writes || is_store(it)) && !are_apart(it, inst))
        {
            queries += 1;
            let effect =
                alias.location(access).map(|it| alias.mod_ref(inst, &it, Query::SAME).mod_ref);
            if effect.is_none_or(|effect| effect.writes() || is_store(access) && effect.reads()) {
                let keyword = function.op(inst).keyword();
                return refuse(&format!("a `{keyword}` between them may touch their bytes"));
            }
        }
        passed += usize::from(inst == next);
    }
    Ok(())
}
