//! Replaces the shuffles of an interleaved access by what the target does best.
//!
//! ```text
//! %wide = load <8 x i32>, ptr %p                 %pair = call @llvm.aarch64.neon.ld2(ptr %p)
//! %even = shufflevector %wide, <0, 2, 4, 6>  =>  %even = extractvalue %pair, 0
//! %odd  = shufflevector %wide, <1, 3, 5, 7>      %odd  = extractvalue %pair, 1
//! ```
//!
//! Legal when the accesses are neither volatile nor atomic, and the new ones touch no other bytes.
//! Narrow accesses are joined only when nothing between them may touch their bytes or stop the
//! program.
//!
//! [`matching`](crate::matching) finds a [`Shape`] and knows no target. A
//! [target](crate::targets) chooses a method for it, which gives a [`Network`] of loads, stores and
//! shuffles. The network is checked lane by lane, and only then [emitted](crate::emit).

use passwright_core::{Changed, Remarks};
use passwright_ir::{Context, Function, Inst, Type};

use crate::emit;
use crate::group::Shape;
use crate::matching::{self, Attempt, Match};
use crate::network::Network;
use crate::refusal::Refusal;
use crate::targets::{self, Lowering};

/// Lowers the interleaved loads and stores of `function`, for the target that its module and its
/// attributes name.
pub fn interleaved_access(function: &mut Function, cx: &Context, remarks: &mut Remarks) -> Changed {
    let Some(accesses) = matching::Accesses::find(function, cx) else { return Changed::No };
    let mut pass = Pass {
        target: targets::lowering_for(cx, function.global()),
        cx,
        remarks,
        changed: Changed::No,
    };

    // Joining needs alias analysis, which an edit would outdate, so all joins are matched first.
    // Stores go before loads: a store's fields may be those of a load, and a load's users are
    // looked at when it is its turn.
    for attempt in accesses.joined_stores(function, cx) {
        pass.lower(function, attempt);
    }
    for &store in &accesses.stores {
        pass.lower_one(function, store, matching::wide_store);
    }
    for &load in &accesses.loads {
        pass.lower_one(function, load, matching::wide_load);
    }
    for attempt in accesses.joined_loads(function, cx) {
        pass.lower(function, attempt);
    }
    pass.changed
}

struct Pass<'a> {
    target: Result<Box<dyn Lowering>, Refusal>,
    cx: &'a Context,
    remarks: &'a mut Remarks,
    changed: Changed,
}

impl Pass<'_> {
    fn lower_one(
        &mut self,
        function: &mut Function,
        access: Inst,
        matcher: fn(&Function, &Context, Inst) -> Option<Attempt>,
    ) {
        if !function.is_erased(access)
            && let Some(attempt) = matcher(function, self.cx, access)
        {
            self.lower(function, attempt);
        }
    }

    fn lower(&mut self, function: &mut Function, attempt: Attempt) {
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
        match planned {
            Ok((target, found, network)) => {
                let Shape { factor, records, .. } = found.shape;
                let element = self.cx.display_type(found.place.element);
                let how = || {
                    network.describe(
                        target.structured().map_or("", |access| access.name(found.shape.direction)),
                    )
                };
                if self.remarks.is_enabled() {
                    self.remarks.applied(
                        position,
                        format_args!("{factor} fields of {records} x {element} now use {}", how()),
                    );
                }
                emit::apply(function, self.cx, target, &found, &network);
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
