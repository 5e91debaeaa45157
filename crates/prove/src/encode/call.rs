//! Calls. One to anything but a known intrinsic is an event, after which all that the callee may have
//! done is unknown, but the same in both versions.

use passwright_interp::proof::Contract;
use passwright_ir::{Attr, Call, Inst, Intrinsic, MemoryEffects, MemoryKind, TailCall};

use super::compute::Operand;
use super::lane::Reach;
use super::memory::Layer;
use super::{Action, CLOCK_BITS, Encoder, Event, Lane, Order};
use crate::obstacle::{Obstacle, Result, uncovered};
use crate::smt::{FALSE, Sort, Source, Symbol, TRUE, Term};

impl<'a> Encoder<'a> {
    pub(super) fn call(&mut self, inst: Inst) -> Result<Vec<Lane>> {
        let (cx, function) = (self.cx, self.function);
        let call = function.call(cx, inst).expect("the instruction is a call");
        if let Some(kind) = [Attr::Convergent, Attr::ReturnsTwice, Attr::StrictFp]
            .into_iter()
            .find(|&it| call.has(it))
        {
            return uncovered(format!("calls that are `{kind}`"));
        }
        if call.info().tail == Some(TailCall::Must) {
            return uncovered("`musttail`");
        }
        if !call.info().bundles.is_empty() && call.intrinsic() != Some(Intrinsic::Assume) {
            return uncovered("operand bundles");
        }
        let (mut contract, mut x) =
            (Contract::of_call(cx, function, inst), self.operands(call.args())?);
        for (index, (operand, param)) in x.iter_mut().zip(&contract.params).enumerate() {
            self.require_plain_passing(call.info().attributes.param(index))?;
            let members = self.members(operand.ty)?;
            self.enforce(&param.rule, &members, &mut operand.lanes)?;
        }
        let name =
            cx.as_global(call.callee()).map(|callee| cx.display_global(callee)).unwrap_or_default();
        let mut lanes = match call.intrinsic() {
            Some(which @ (Intrinsic::Trap | Intrinsic::UbsanTrap | Intrinsic::DebugTrap)) => {
                contract.never_returns |= which != Intrinsic::DebugTrap;
                self.call_outside(inst, call, &contract, &x)?
            }
            which if which.is_some() || name.starts_with("llvm.") => {
                let (accesses, has_returned) =
                    (self.trace.accesses.len(), contract.params.iter().any(|it| it.is_returned));
                let lanes = match which {
                    Some(which) => self.intrinsic(inst, which, &x)?,
                    None => self.target_intrinsic(inst, &name, &x)?,
                };
                if self.is_replacement()
                    && (has_returned || !self.allows_accesses(call, &contract, &x, accesses))
                {
                    return uncovered(format!("these attributes on @{name}"));
                }
                self.undefined_if(self.t.truth(contract.never_returns));
                lanes
            }
            _ => {
                let lanes = self.call_outside(inst, call, &contract, &x)?;
                self.with_float_flags(inst, lanes)?
            }
        };
        let members = self.members(function.inst(inst).ty)?;
        self.enforce(&contract.result, &members, &mut lanes)?;
        Ok(lanes)
    }

    /// Whether the attributes of a call to an intrinsic allow its accesses, which start at `first`.
    fn allows_accesses(
        &self,
        call: Call<'_>,
        contract: &Contract,
        x: &[Operand],
        first: usize,
    ) -> bool {
        let is_copy = matches!(call.intrinsic(), Some(Intrinsic::Memcpy | Intrinsic::MemcpyInline));
        let made = &self.trace.accesses[first..];
        let (reads, writes) = (made.iter().any(|it| !it.writes), made.iter().any(|it| it.writes));
        let mut pointers =
            contract.params.iter().zip(x).filter(|(_, it)| self.cx.address_space(it.ty).is_some());
        // Of two pointers, the first is written through and the second read.
        let (first, second) = (pointers.next().map(|it| it.0), pointers.next().map(|it| it.0));
        let usage = contract.memory.on(MemoryKind::Argument);
        made.is_empty()
            || ((!writes || (usage.writes() && first.is_some_and(|it| it.writes)))
                && (!reads || (usage.reads() && second.or(first).is_some_and(|it| it.reads)))
                && (is_copy
                    || second.is_none()
                    || contract.params.iter().all(|it| !it.is_exclusive))
                && !contract.initialises())
    }

    /// Moves the clock on to the next event.
    pub(super) fn tick(&mut self) -> Result {
        if self.trace.events.len() >= 1 << (CLOCK_BITS - 1) {
            return Err(Obstacle::TooLarge);
        }
        self.state.clock = self.t.offset(self.state.clock, 1);
        Ok(())
    }

    /// Adds an event that happens here if `when` holds.
    pub(super) fn record(
        &mut self,
        when: Term,
        order: Order,
        action: Action,
        operands: Vec<Lane>,
        shows_memory: bool,
    ) {
        operands.iter().for_each(|&lane| self.publish(self.private_slots(lane)));
        let public = self
            .slots
            .iter()
            .zip(&self.state.slots)
            .filter(|(slot, _)| shows_memory && !slot.is_private());
        self.trace.events.push(Event {
            guard: self.t.and(self.state.guard, when),
            order,
            clock: self.state.clock,
            action,
            operands,
            memory: Some(self.state.outside).filter(|_| shows_memory && !self.shared.mode.lockstep),
            lifetimes: public.map(|(slot, state)| (slot.object, state.1)).collect(),
            result: Vec::new(),
        });
    }

    fn call_outside(
        &mut self,
        inst: Inst,
        call: Call<'a>,
        contract: &Contract,
        x: &[Operand],
    ) -> Result<Vec<Lane>> {
        let (t, ty) = (self.t, self.function.inst(inst).ty);
        let callee = self.value(call.callee())?[0];
        let callee = self.demand(TRUE, callee);
        self.undefined_if(t.is_zero(callee.bits));
        self.shared.loosen("what a callee does");
        let operands = std::iter::once(callee)
            .chain(x.iter().flat_map(|it| it.lanes.iter().copied()))
            .collect();
        let copies = (0..x.len()).any(|index| call.param_attribute(index, Attr::ByVal).is_some());
        let only_reads = !contract.memory.overall().writes()
            && (contract.will_return || self.contract.will_return)
            && (contract.never_throws || self.contract.never_throws)
            && !contract.never_returns
            && (call.direct_callee().is_some() && !copies);
        let (mut reader, mut clock) = (None, self.state.clock);
        if only_reads {
            let number = self.number_reader(callee.object, self.function.is_used(inst));
            // A call that reads nothing may pass any event.
            let reads = contract.memory != MemoryEffects::NONE;
            let later = std::mem::replace(
                &mut self.state.clock,
                if reads { clock } else { t.number(CLOCK_BITS, 0) },
            );
            self.record(TRUE, Order::Reader(number), Action::Call(inst), operands, reads);
            (reader, clock) = (Some(number), std::mem::replace(&mut self.state.clock, later));
        } else {
            self.tick()?;
            self.record(TRUE, Order::Sequence, Action::Call(inst), operands, true);
            clock = self.state.clock;
            self.overwrite_memory(contract, x);
            self.come_back(contract);
        }
        if let Some((_, argument)) =
            contract.params.iter().zip(x).find(|(param, it)| param.is_returned && it.ty == ty)
        {
            return Ok(argument.lanes.clone());
        }
        let mut result = Vec::new();
        for (lane, member) in (0..).zip(self.members(ty)?.iter()) {
            let reach = if member.scalar.is_pointer() { Reach::Public } else { Reach::Nothing };
            let lane = self.input(
                Source::Result { reader, lane },
                &[clock],
                member.scalar.bits(),
                reach,
                false,
            );
            result.push((member.scalar, lane));
        }
        self.trace.events.last_mut().expect("the call is an event").result.clone_from(&result);
        Ok(result.into_iter().map(|(_, lane)| lane).collect())
    }

    /// The number that the next call to `callee` that only reads has in both versions. Those without a
    /// use are counted apart, since they are the ones that go.
    fn number_reader(&mut self, callee: Term, is_used: bool) -> u32 {
        let turn = self.reader_turns.entry((callee, is_used)).or_default();
        *turn += 1;
        let readers = &mut *self.shared.readers.borrow_mut();
        let next = readers.len() as u32;
        *readers.entry((callee, is_used, *turn)).or_insert(next)
    }

    fn overwrite_memory(&mut self, contract: &Contract, x: &[Operand]) {
        let (clock, older, writes) =
            (self.state.clock, self.state.outside, |kind| contract.memory.on(kind).writes());
        let written = contract
            .params
            .iter()
            .zip(x)
            .filter(|(param, _)| param.writes && writes(MemoryKind::Argument));
        let mut objects: Vec<Term> =
            written.flat_map(|(_, it)| &it.lanes).map(|lane| lane.object).collect();
        objects.retain(|&object| self.t.small_value(object) != Some(super::NO_OBJECT.into()));
        // A pointer that may be `undef` has no one object.
        if writes(MemoryKind::Other)
            || writes(MemoryKind::Errno)
            || objects.iter().any(|&it| self.t.has_picks(it))
        {
            self.state.outside = self.shared.layer(Layer::Unknown(clock));
        } else if !objects.is_empty() {
            self.state.outside = self.shared.layer(Layer::Clobber { objects, clock, older });
        }
        if contract.memory.overall().writes()
            && !contract.frees_nothing
            && !self.contract.frees_nothing
        {
            self.state.epoch = clock;
        }
    }

    /// Goes on where the callee returns. It may also throw, or never end.
    fn come_back(&mut self, contract: &Contract) {
        let t = self.t;
        let [returns, throws] = [Symbol::Returns, Symbol::Throws]
            .map(|it| t.symbol(it, &[self.state.clock], Sort::Bool));
        let never_throws = t.truth(contract.never_throws || self.contract.never_throws);
        let always_ends = t.truth(contract.will_return || self.contract.will_return);
        let is_forbidden = t.ite(throws, never_throws, always_ends);
        self.undefined_if(t.ite(returns, t.truth(contract.never_returns), is_forbidden));
        if contract.never_returns {
            self.state.guard = FALSE;
        } else if is_forbidden != TRUE {
            self.state.guard = t.and(self.state.guard, returns);
        }
    }
}
