//! Removes the shuffles of interleaved accesses, or replaces them by what the target does best.
//!
//! ```text
//! %wide = load <8 x i32>, ptr %p                 %pair = call @llvm.aarch64.neon.ld2(ptr %p)
//! %even = shufflevector %wide, <0, 2, 4, 6>  =>  %even = extractvalue %pair, 0
//! %odd  = shufflevector %wide, <1, 3, 5, 7>      %odd  = extractvalue %pair, 1
//! ```
//!
//! Legal when the accesses are neither volatile nor atomic, and the new ones touch no other bytes.
//! Accesses move only when nothing between them may touch their bytes or stop the program.
//!
//! First each [chain](crate::chain) from loads to stores is planned whole, and replaced if that
//! beats `llc`. The accesses that remain are lowered one by one. [`matching`](crate::matching) finds
//! a [`Shape`] and knows no target. A [target](crate::targets) chooses a method for it, which gives
//! a [`Network`] of loads, stores and shuffles. The network is checked lane by lane, and only then
//! [emitted](crate::emit).

use hashbrown::HashMap;
use passwright_core::{Changed, Remarks};
use passwright_ir::{Context, Function, Inst, Type};

use crate::group::Shape;
use crate::matching::{self, Attempt, Fields, Match};
use crate::network::Network;
use crate::refusal::Refusal;
use crate::targets::{self, Lowering};
use crate::{chain, emit};

/// Lowers the interleaved loads and stores of `function`, for the target that its module and its
/// attributes name.
pub fn interleaved_access(function: &mut Function, cx: &Context, remarks: &mut Remarks) -> Changed {
    let Some(accesses) = matching::Accesses::find(function, cx) else { return Changed::No };
    let mut pass = Pass {
        target: targets::lowering_for(cx, function.global()),
        cx,
        remarks,
        changed: Changed::No,
        unplanned: HashMap::new(),
    };
    pass.replace_chains(function);

    // Joining needs alias analysis, which an edit would outdate, so all joins are matched first.
    // Stores go before loads: a store's fields may be those of a load, and a load's users are
    // looked at when it is its turn.
    let mut unused = Vec::new();
    for attempt in accesses.joined_stores(function, cx) {
        unused.extend(pass.lower(function, attempt));
    }
    emit::erase_dead(function, cx, unused);
    for &store in &accesses.stores {
        pass.lower_one(function, store, matching::wide_store);
    }
    for &load in &accesses.loads {
        pass.lower_one(function, load, matching::wide_load);
    }
    let mut unused = Vec::new();
    for attempt in accesses.joined_loads(function, cx) {
        unused.extend(pass.lower(function, attempt));
    }
    emit::erase_dead(function, cx, unused);
    for &access in &accesses.predicated {
        pass.lower_predicated(function, access);
    }
    pass.changed
}

struct Pass<'a> {
    target: Result<Box<dyn Lowering>, Refusal>,
    cx: &'a Context,
    remarks: &'a mut Remarks,
    changed: Changed,
    /// Why the chain of each of these accesses was left.
    unplanned: HashMap<Inst, Refusal>,
}

impl Pass<'_> {
    fn replace_chains(&mut self, function: &mut Function) {
        let Some(unit) = self.target.as_ref().ok().and_then(|target| target.unit()) else { return };
        let mut unused = Vec::new();
        for chain::Attempt { accesses, plan } in chain::plan_all(function, self.cx, unit) {
            match plan {
                Ok(plan @ chain::Plan { ours, theirs, .. }) => {
                    self.remarks.applied(
                        function.inst(accesses[accesses.len() - 1]).position,
                        format_args!("the chain that ends here now takes about {ours} cycles, for llc's {theirs}"),
                    );
                    unused.extend(chain::apply(function, self.cx, &plan, &accesses));
                    self.changed = Changed::Yes;
                }
                Err(refusal) => {
                    self.unplanned.extend(accesses.into_iter().map(|it| (it, refusal.clone())))
                }
            }
        }
        // A later plan may use an invariant that only an earlier one's old code kept alive.
        emit::erase_dead(function, self.cx, unused);
    }

    fn lower_one(
        &mut self,
        function: &mut Function,
        access: Inst,
        matcher: fn(&Function, &Context, Inst) -> Option<Attempt>,
    ) {
        if !function.is_erased(access)
            && let Some(attempt) = matcher(function, self.cx, access)
        {
            let unused = self.lower(function, attempt);
            emit::erase_dead(function, self.cx, unused);
        }
    }

    /// Gives the instructions that may now be dead.
    fn lower(&mut self, function: &mut Function, attempt: Attempt) -> Vec<Inst> {
        let position = function.inst(attempt.at).position;
        let planned = attempt.matches.and_then(|matches| {
            let target = self.target.as_deref().map_err(Refusal::clone)?;
            // The readings of one access come best first.
            let mut first_refusal = None;
            for found in matches {
                match plan(target, self.cx, function, &found) {
                    Ok(network) => return Ok((target, found, network)),
                    Err(refusal) => _ = first_refusal.get_or_insert(refusal),
                }
            }
            Err(first_refusal.unwrap_or(Refusal::OtherUser))
        });
        match (planned, self.unplanned.get(&attempt.at)) {
            (Ok((target, found, network)), _) => {
                if self.remarks.is_enabled() {
                    let Shape { factor, records, direction, .. } = found.shape;
                    let element = self.cx.display_type(found.place.element);
                    let how =
                        network.describe(target.structured().map_or("", |it| it.name(direction)));
                    self.remarks.applied(
                        position,
                        format_args!("{factor} fields of {records} x {element} now use {how}"),
                    );
                }
                self.changed = Changed::Yes;
                return emit::apply(function, self.cx, target, &found, &network);
            }
            (Err(alone), Some(whole)) if alone != *whole => {
                self.remarks.missed(position, format_args!("{alone}; {whole}"))
            }
            (Err(refusal), _) => self.remarks.missed(position, refusal),
        }
        Vec::new()
    }

    fn lower_predicated(&mut self, function: &mut Function, access: Inst) {
        let cx = self.cx;
        if function.is_erased(access) {
            return;
        }
        let Some(group) = matching::predicated(function, cx, access) else { return };
        let planned = group.and_then(|group| {
            let target = self.target.as_deref().map_err(Refusal::clone)?;
            let segments = target.segments().ok_or(Refusal::NoSegments)?;
            if function.value_type(cx, group.address) != Type::PTR {
                return Err(Refusal::AddressSpace);
            }
            segments.accepts(cx, &group).map(|()| (segments, group))
        });
        let position = function.inst(access).position;
        match planned {
            Ok((segments, group)) => {
                let name = segments.name()[usize::from(!matches!(group.fields, Fields::Loaded(_)))];
                let (factor, ty) = (group.factor, cx.display_type(group.ty));
                self.remarks.applied(
                    position,
                    format_args!("{factor} fields of {ty} now use {name}{factor}"),
                );
                emit::apply_predicated(function, cx, segments, &group);
                self.changed = Changed::Yes;
            }
            Err(refusal) => self.remarks.missed(position, refusal),
        }
    }
}

fn plan(
    target: &dyn Lowering,
    cx: &Context,
    function: &Function,
    found: &Match,
) -> Result<Network, Refusal> {
    let shape = found.shape;
    if !matches!(shape.bits, 8 | 16 | 32 | 64) {
        return Err(Refusal::ElementWidth);
    }
    let pointer_size = |ty| cx.store_size(ty);
    if pointer_size(function.value_type(cx, found.place.pointer)) != pointer_size(Type::PTR) {
        return Err(Refusal::AddressSpace);
    }
    let address = function.value_type(cx, found.place.pointer);
    if cx.is_non_integral(address) || cx.is_non_integral(found.place.element) {
        return Err(Refusal::NonIntegral);
    }
    let holds_pointers = cx.address_space(found.place.element).is_some();
    if holds_pointers && !target.holds_pointers_of(shape.bits) {
        return Err(Refusal::NarrowPointers);
    }
    target.accepts(found)?;
    let network = Network::build(shape, target)?;
    debug_assert!(network.is_correct(), "{shape:?}");
    if network.is_correct() { Ok(network) } else { Err(Refusal::FailedCheck) }
}
