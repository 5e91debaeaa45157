//! Turns one version of a function into terms, by running all its paths at once.
//!
//! A value is a list of [`Lane`]s, one for each scalar in it. The result is a [`Trace`]: the events
//! that the outside world may see, and the conditions for undefined behaviour.
//!
//! # The invariant
//!
//! **The terms of the replacement cover all that it can do, and those of the original only what it
//! can do.** Then a formula that can't be satisfied is a proof. So what isn't understood is refused
//! in the replacement, while a promise or a freedom of the original may be ignored. The replacement
//! is encoded first, and wherever the original has a choice it copies the replacement's.

mod access;
mod call;
mod compute;
mod constant;
mod control;
mod float;
mod integer;
mod intrinsic;
mod lane;
mod memory;
mod objects;
mod pointer;
mod rules;
mod shape;
mod target;
mod trace;
mod undef;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Instant;

use hashbrown::{HashMap, HashSet};
use passwright_interp::proof::{Contract, Obligation, Side};
use passwright_ir::{Attr, Context, Function, Global, Inst, Type, Value, ValueKind};

use self::control::State;
pub(crate) use self::lane::Lane;
use self::lane::Reach;
pub(crate) use self::memory::{Memory, Place};
pub(crate) use self::objects::{FIRST_UNNAMED, NO_OBJECT, OBJECT_BITS, Object, is_local};
use self::shape::Member;
pub(crate) use self::shape::Scalar;
pub(crate) use self::trace::{Access, Action, Event, Guarded, Order, Trace};
use crate::obstacle::{Obstacle, Result, uncovered};
use crate::smt::{Memo, Source, Term, Terms};

/// The most terms and the most steps for one query.
const MOST_TERMS: usize = 400_000;
const MOST_STEPS: u32 = 2_000_000;
/// The bits of a clock, which numbers events.
const CLOCK_BITS: u32 = 16;

/// Which of several queries about a pair is wanted.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mode {
    /// Whether each write to the outside memory is an event, which the other version must have in the
    /// same place. Few transforms are wrong and many are right by that measure, and it is far cheaper.
    pub lockstep: bool,
    /// Whether arguments, results of calls and memory may be `undef`.
    pub undef_inputs: bool,
    /// Whether the solver seeks the original's choices. Otherwise they are guessed.
    pub seeks_choices: bool,
}

/// What the encoders of the two versions have in common.
pub(crate) struct Shared<'a> {
    pub terms: Terms,
    pub obligation: &'a Obligation<'a>,
    pub mode: Mode,
    /// How often a loop may go round.
    unroll: u32,
    deadline: Instant,
    steps: Cell<u32>,
    pub pointer_bits: u32,
    is_big_endian: bool,
    /// Whether pointers remember which argument they are based on, as attributes make that matter.
    pub tracks_basis: bool,
    pub objects: RefCell<objects::Objects>,
    layers: RefCell<memory::Layers>,
    twins: RefCell<undef::Twins>,
    /// Numbers the calls that only read, by their callee, whether they are used, and their turn.
    readers: RefCell<HashMap<(Term, bool, u32), u32>>,
    /// Something that the terms describe more loosely than the interpreter does.
    pub looseness: RefCell<Option<String>>,
}

impl<'a> Shared<'a> {
    pub fn new(obligation: &'a Obligation<'a>, mode: Mode, unroll: u32, deadline: Instant) -> Self {
        let (cx, function) = obligation.version(Side::Replacement);
        Self {
            terms: Terms::new(),
            obligation,
            mode,
            unroll,
            deadline,
            steps: Cell::new(0),
            pointer_bits: cx.data_layout().pointer_bits(Default::default()),
            is_big_endian: cx.data_layout().is_big_endian(),
            tracks_basis: contract_of(cx, function).restricts_pointers(),
            objects: RefCell::default(),
            layers: RefCell::default(),
            twins: RefCell::default(),
            readers: RefCell::default(),
            looseness: RefCell::default(),
        }
    }

    /// Notes that a model may be no real input, because of `what`.
    pub fn loosen(&self, what: &str) {
        self.looseness.borrow_mut().get_or_insert_with(|| what.into());
    }

    /// Counts a step against the limits.
    pub fn spend(&self) -> Result {
        self.steps.update(|steps| steps + 1);
        if self.steps.get() > MOST_STEPS || self.terms.count() > MOST_TERMS {
            return Err(Obstacle::TooLarge);
        }
        if Instant::now() > self.deadline { Err(Obstacle::OutOfTime) } else { Ok(()) }
    }
}

fn contract_of(cx: &Context, function: &Function) -> Contract {
    Contract::of(cx, cx.function_attributes(function.global()), function.params().len())
}

/// Runs one version.
pub(crate) struct Encoder<'a> {
    shared: &'a Shared<'a>,
    t: &'a Terms,
    side: Side,
    cx: &'a Context,
    function: &'a Function,
    pub contract: Contract,
    pub trace: Trace,
    state: State,
    /// The latest value of each instruction. The state has those that outlive their loop.
    values: HashMap<Inst, Vec<Lane>>,
    shapes: HashMap<Type, Rc<[Member]>>,
    globals: HashMap<Global, Lane>,
    /// The stack slots, in the order in which they were allocated.
    slots: Vec<objects::Slot>,
    /// The `alloca`s whose address the outside world may learn, and those found to be so in this run.
    public: HashSet<Inst>,
    escaped: HashSet<Inst>,
    reads: HashMap<(Memory, Place, Option<Scalar>), Lane>,
    /// How many calls of each callee that only reads there have been, with and without a use.
    reader_turns: HashMap<(Term, bool), u32>,
    choices: undef::Choices,
    settled: Memo,
    /// How deep the running read of memory, or the running constant, is nested.
    depth: u32,
}

impl<'a> Encoder<'a> {
    /// Encodes `side`. The replacement must come first.
    pub fn run(shared: &'a Shared<'a>, side: Side) -> Result<Self> {
        // A slot is taken for private until a run shows that its address escapes.
        let mut public = HashSet::new();
        loop {
            shared.objects.borrow_mut().begin(side);
            if side == Side::Replacement {
                shared.twins.take();
            }
            let mut encoder = Self::new(shared, side, public.clone());
            encoder.enter()?;
            encoder.run_blocks()?;
            if encoder.escaped.is_empty() {
                return Ok(encoder);
            }
            public.extend(encoder.escaped);
        }
    }

    fn new(shared: &'a Shared<'a>, side: Side, public: HashSet<Inst>) -> Self {
        let (cx, function) = shared.obligation.version(side);
        Self {
            shared,
            t: &shared.terms,
            side,
            cx,
            function,
            contract: contract_of(cx, function),
            trace: Trace::default(),
            state: State::at_entry(shared),
            values: HashMap::new(),
            shapes: HashMap::new(),
            globals: HashMap::new(),
            slots: Vec::new(),
            public,
            escaped: HashSet::new(),
            reads: HashMap::new(),
            reader_turns: HashMap::new(),
            choices: undef::Choices::default(),
            settled: Memo::new(),
            depth: 0,
        }
    }

    /// Gives the parameters their values.
    fn enter(&mut self) -> Result {
        let (cx, function) = (self.cx, self.function);
        for kind in [Attr::NullPointerIsValid, Attr::Naked, Attr::StrictFp, Attr::PresplitCoroutine]
        {
            if cx.function_has(function.global(), kind) {
                return uncovered(format!("`{kind}`"));
            }
        }
        let (old_cx, old) = self.shared.obligation.version(Side::Original);
        let assumed = contract_of(old_cx, old);
        for (index, param) in function.params().enumerate() {
            self.require_plain_passing(cx.function_attributes(function.global()).param(index))?;
            // The original is undefined on any other value, so the replacement needn't be given one.
            let is_defined = assumed.params[index].rule.no_undef;
            let (members, mut lanes) = (self.members(function.value_type(cx, param))?, Vec::new());
            for (lane, member) in (0..).zip(members.iter()) {
                let source = Source::Argument { index: index as u32, lane };
                let reach = if member.scalar.is_pointer() {
                    Reach::Argument(index)
                } else {
                    Reach::Nothing
                };
                lanes.push(self.input(source, &[], member.scalar.bits(), reach, is_defined));
            }
            self.trace
                .arguments
                .push(members.iter().map(|it| it.scalar).zip(lanes.clone()).collect());
            let rule = self.contract.params[index].rule.clone();
            self.enforce(&rule, &members, &mut lanes)?;
            self.trace.parameters.push(lanes);
        }
        if self.side == Side::Original && self.contract.restricts_pointers() {
            self.shared.loosen("what the function's attributes promise about memory");
        }
        Ok(())
    }

    /// Whether an argument lies in the function's own part of the stack.
    pub fn has_stack_arguments(&self) -> bool {
        let (cx, global) = (self.cx, self.function.global());
        let mut params = cx.function_attributes(global).params().iter();
        cx.signature(global).is_variadic() || params.any(|&set| cx.has_attribute(set, Attr::ByVal))
    }

    fn is_replacement(&self) -> bool {
        self.side == Side::Replacement
    }

    /// The lanes of an operand.
    fn value(&mut self, value: Value) -> Result<Vec<Lane>> {
        match value.kind() {
            ValueKind::Inst(inst) => {
                let lanes = self.state.carried.get(&inst).or_else(|| self.values.get(&inst));
                Ok(lanes.expect("a definition dominates its uses").clone())
            }
            ValueKind::Param(param) => Ok(self.trace.parameters[param.index()].clone()),
            ValueKind::Constant(constant) => self.constant(constant),
            ValueKind::Block(_) => unreachable!("a block is no value"),
        }
    }

    fn type_of(&self, value: Value) -> Type {
        self.function.value_type(self.cx, value)
    }

    /// Notes that the behaviour is undefined if control comes here and `condition` holds.
    fn undefined_if(&mut self, condition: Term) {
        let guard = self.state.guard;
        let cases = self.t.disjuncts(condition).into_iter();
        self.trace.undefined.extend(cases.map(|condition| Guarded { guard, condition }));
    }

    /// Does `work` one level deeper, unless that would take too much of the stack.
    fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        const DEEPEST: u32 = 300;
        self.shared.spend()?;
        if self.depth == DEEPEST {
            return Err(Obstacle::TooLarge);
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }
}
