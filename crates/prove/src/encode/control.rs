//! Follows all paths through the blocks, joins them where they meet, and unrolls loops.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};
use passwright_ir::{Block, Inst, Op, edit};

use super::memory::Layer;
use super::{Action, CLOCK_BITS, Encoder, Lane, Memory, Order, Shared};
use crate::obstacle::{Result, uncovered};
use crate::smt::{FALSE, TRUE, Term};

/// How often a loop may go round while no input could have ended it.
const MOST_CERTAIN_ROUNDS: u32 = 256;

/// What a path has done so far.
#[derive(Clone, Debug)]
pub(super) struct State {
    /// Whether control comes here.
    pub guard: Term,
    /// All memory that the outside world can see.
    pub outside: Memory,
    /// The memory of each slot, unless that is outside, and whether its lifetime runs.
    pub slots: Vec<(Memory, Term)>,
    /// The clock of the last event. In lockstep it is a number: the most events on any path to here.
    pub clock: Term,
    /// The clock of the last call that may free memory.
    pub epoch: Term,
    /// The values that are used outside their loop, which depend on the round in which it was left.
    pub carried: BTreeMap<Inst, Vec<Lane>>,
}

impl State {
    pub fn at_entry(shared: &Shared<'_>) -> Self {
        let start = shared.terms.number(CLOCK_BITS, 0);
        let outside = shared.layer(Layer::Unknown(start));
        Self {
            guard: TRUE,
            outside,
            slots: Vec::new(),
            clock: start,
            epoch: start,
            carried: BTreeMap::new(),
        }
    }
}

/// A path that has come to the start of a block, with its input for each phi.
struct Arrival {
    state: State,
    phis: Vec<Vec<Lane>>,
}

/// The blocks that paths have come to. A key has the places in reverse postorder of the loop headers
/// around a block, and then its own, so a round is done before the next, and a loop before its exits.
type Agenda = BTreeMap<Vec<u32>, (Block, Vec<Arrival>)>;

/// Ends the key of a header that a back edge has come to.
const NEXT_ROUND: u32 = u32::MAX;

impl Encoder<'_> {
    pub(super) fn run_blocks(&mut self) -> Result {
        let function = self.function;
        let places: HashMap<Block, u32> =
            function.dominators().reverse_postorder().iter().copied().zip(0..).collect();
        let outlives_loop = |&inst: &Inst| {
            let own = function.loops().innermost(function.block_of(inst));
            own.is_some_and(|own| {
                function.users(inst).any(|user| !own.contains(function.block_of(user)))
            })
        };
        let carried: HashSet<Inst> = function.all_insts().filter(outlives_loop).collect();
        let first = Arrival { state: self.state.clone(), phis: Vec::new() };
        let mut agenda = Agenda::from([(Vec::new(), (function.entry(), vec![first]))]);
        let mut rounds: HashMap<Block, (u32, Term)> = HashMap::new();
        while let Some((key, (block, arrivals))) = agenda.pop_first() {
            let Arrival { state, phis } = self.join(arrivals)?;
            let (count, earlier) = rounds.entry(block).or_insert((0, state.guard));
            *count = if key.last() == Some(&NEXT_ROUND) { *count + 1 } else { 0 };
            let is_certain = std::mem::replace(earlier, state.guard) == state.guard;
            if *count > self.shared.unroll && !(is_certain && *count <= MOST_CERTAIN_ROUNDS) {
                self.trace.beyond.push(state.guard);
                continue;
            }
            self.state = state;
            let mut phis = phis.into_iter();
            for inst in function.insts(block) {
                self.shared.spend()?;
                self.require_known_metadata(inst)?;
                let lanes = match function.op(inst) {
                    _ if self.state.guard == FALSE => break,
                    Op::Phi => {
                        self.with_float_flags(inst, phis.next().expect("each phi has an input"))?
                    }
                    op if op.is_terminator() => {
                        for (target, condition) in self.terminate(inst)? {
                            self.take_edge([block, target], condition, &places, &mut agenda)?;
                        }
                        break;
                    }
                    _ => self.instruction(inst)?,
                };
                if carried.contains(&inst) {
                    self.state.carried.insert(inst, lanes);
                } else {
                    self.values.insert(inst, lanes);
                }
            }
        }
        Ok(())
    }

    /// The blocks that a terminator may go to, each with its condition.
    fn terminate(&mut self, inst: Inst) -> Result<Vec<(Block, Term)>> {
        let (t, operands) = (self.t, self.function.operands(inst));
        let target = |index: usize| edit::target(operands[index]);
        match self.function.op(inst) {
            Op::Jump => return Ok(vec![(target(0), TRUE)]),
            Op::Branch => {
                let condition = self.value(operands[0])?[0];
                let condition = t.is_set(self.demand(TRUE, condition).bits);
                return Ok(vec![(target(1), condition), (target(2), t.not(condition))]);
            }
            Op::Switch => {
                let value = self.value(operands[0])?[0];
                let (value, mut cases) =
                    (self.demand(TRUE, value).bits, BTreeMap::<_, Vec<_>>::new());
                for (case, target) in edit::cases(self.function, inst) {
                    cases
                        .entry(target)
                        .or_default()
                        .push(t.eq(value, self.constant(case)?[0].bits));
                }
                cases.remove(&target(1));
                let mut edges: Vec<_> =
                    cases.into_iter().map(|(target, tests)| (target, t.any(tests))).collect();
                edges.push((target(1), t.not(t.any(edges.iter().map(|edge| edge.1)))));
                return Ok(edges);
            }
            Op::Unreachable => self.undefined_if(TRUE),
            Op::Ret => self.leave(inst)?,
            other => return uncovered(format!("`{}`", other.keyword())),
        }
        Ok(Vec::new())
    }

    fn leave(&mut self, ret: Inst) -> Result {
        let t = self.t;
        self.undefined_if(t.truth(self.contract.never_returns));
        self.state.slots.iter_mut().for_each(|slot| slot.1 = FALSE);
        let mut lanes = Vec::new();
        if let Some(&result) = self.function.operands(ret).first() {
            lanes = self.value(result)?;
            let returned = self.contract.params.iter().position(|param| param.is_returned);
            if let Some(index) = returned.filter(|_| self.is_replacement()) {
                for (given, own) in self.trace.parameters[index].clone().into_iter().zip(&lanes) {
                    if t.sort(given.bits) != t.sort(own.bits) {
                        return uncovered("`returned` with another type");
                    }
                    self.undefined_if(t.all([
                        t.not(given.poison),
                        t.not(own.poison),
                        t.ne(given.bits, own.bits),
                    ]));
                }
            }
            let (rule, members) =
                (self.contract.result.clone(), self.members(self.type_of(result))?);
            self.enforce(&rule, &members, &mut lanes)?;
        }
        self.state.clock = t.number(CLOCK_BITS, 0);
        self.record(TRUE, Order::Return, Action::Return, lanes, true);
        Ok(())
    }

    fn take_edge(
        &mut self,
        [from, to]: [Block; 2],
        condition: Term,
        places: &HashMap<Block, u32>,
        agenda: &mut Agenda,
    ) -> Result {
        let (function, guard) = (self.function, self.t.and(self.state.guard, condition));
        if guard == FALSE {
            return Ok(());
        }
        let own = function.loops().innermost(to);
        let mut key: Vec<u32> =
            std::iter::successors(own, |it| it.parent()).map(|it| places[&it.header()]).collect();
        key.reverse();
        key.push(match own {
            _ if places[&to] > places[&from] => places[&to],
            Some(own) if own.header() == to && own.contains(from) => NEXT_ROUND,
            _ => return uncovered("loops with several entries"),
        });
        let mut phis = Vec::new();
        for phi in function.phis(to) {
            self.shared.spend()?;
            phis.push(
                self.value(
                    function.phi_input(phi, from).expect("a phi has an input for each edge"),
                )?,
            );
        }
        let arrival = Arrival { state: State { guard, ..self.state.clone() }, phis };
        agenda.entry(key).or_insert((to, Vec::new())).1.push(arrival);
        Ok(())
    }

    /// One path for several, of which at most one is taken.
    fn join(&self, mut arrivals: Vec<Arrival>) -> Result<Arrival> {
        let t = self.t;
        if arrivals.len() == 1 {
            return Ok(arrivals.remove(0));
        }
        let conjuncts: Vec<Vec<Term>> =
            arrivals.iter().map(|it| t.conjuncts(it.state.guard)).collect();
        let mut common = conjuncts[0].clone();
        common.retain(|term| conjuncts.iter().all(|own| own.binary_search(term).is_ok()));
        let rest =
            |own: Vec<Term>| t.all(own.into_iter().filter(|it| common.binary_search(it).is_err()));
        let mut cases: Vec<(Term, Arrival)> =
            conjuncts.into_iter().map(rest).zip(arrivals).collect();
        // The order of the blocks must not show in the terms.
        cases.sort_by_key(|case| case.0);
        let guard = t.and(t.all(common), t.any(cases.iter().map(|case| case.0)));
        let (_, mut joined) = cases.pop().expect("a path has arrived");
        for (condition, arrival) in cases.into_iter().rev() {
            self.shared.spend()?;
            self.merge(condition, arrival, &mut joined);
        }
        joined.state.guard = guard;
        Ok(joined)
    }

    /// Makes `into` what `taken` is where `condition` holds.
    fn merge(&self, condition: Term, taken: Arrival, into: &mut Arrival) {
        let (t, shared) = (self.t, self.shared);
        let merge_lanes = |taken: &[Lane], into: &mut [Lane]| {
            into.iter_mut()
                .zip(taken)
                .for_each(|(into, &taken)| *into = Lane::choose(t, condition, taken, *into));
        };
        into.phis.iter_mut().zip(&taken.phis).for_each(|(into, taken)| merge_lanes(taken, into));
        let (taken, into) = (taken.state, &mut into.state);
        into.carried.retain(|inst, into| {
            taken.carried.get(inst).map(|taken| merge_lanes(taken, into)).is_some()
        });
        into.outside = shared.either(condition, taken.outside, into.outside);
        into.epoch = t.ite(condition, taken.epoch, into.epoch);
        into.clock = match shared.mode.lockstep {
            true if t.ult(into.clock, taken.clock) == TRUE => taken.clock,
            true => into.clock,
            false => t.ite(condition, taken.clock, into.clock),
        };
        for (index, &(memory, alive)) in taken.slots.iter().enumerate() {
            match into.slots.get_mut(index) {
                Some(slot) => {
                    *slot =
                        (shared.either(condition, memory, slot.0), t.ite(condition, alive, slot.1))
                }
                None => into.slots.push((memory, alive)),
            }
        }
    }
}
