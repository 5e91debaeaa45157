//! Finds the value that a load would give.
//!
//! The clobber of a load is the last state of memory that may have changed its bytes. The value is
//! at hand if an earlier load of them comes after the clobber, if the clobber writes all of them,
//! or if the clobber is a join and the value is at hand on each edge into it. Nothing is loaded that
//! was not loaded before.
//!
//! A load is never cut out of a wider load or a stored vector: those are poison if any byte is.

use hashbrown::{HashMap, HashSet};
use passwright_alias::{Origin, State};
use passwright_core::{Int, Remarks};
use passwright_ir::{Block, Builder, Context, Function, InsertPoint, Inst, Op, Type, Value};
use smallvec::SmallVec;

use super::Numbering;
use crate::bytes::{extract, has_bits, repeated};
use crate::fold::{Address, Folder};
use crate::mem2reg::add_unreachable_inputs;
use crate::memory::{Span, home_of};
use crate::place::{Place, Source, Transfer};

/// How many earlier loads of one place are remembered.
const MOST_LOADS: usize = 8;
/// How many edges into joins the search for one load may follow.
const MOST_EDGES: usize = 24;

/// The accesses so far. A load of a place that is in none of these needs no search.
#[derive(Default)]
pub(super) struct Seen {
    loads: HashMap<(Place, Type), SmallVec<[Inst; 2]>>,
    stores: HashSet<Place>,
    /// The bases that a copy or a fill writes to.
    pub transfers: HashSet<Value>,
}

/// Where the value of a load comes from.
#[derive(Clone, Copy)]
enum Found {
    Value(Value),
    Load(Inst),
    /// What this store wrote, this many bytes in.
    Store(Inst, u64),
    /// The planned phi with this number.
    Phi(usize),
}

struct Phi {
    load: Inst,
    join: State,
    block: Block,
    inputs: SmallVec<[(Found, Block); 2]>,
}

/// The loads whose values need new instructions, and the stores that change nothing.
#[derive(Default)]
pub(super) struct Plan {
    loads: Vec<(Inst, Found)>,
    phis: Vec<Phi>,
    idle_stores: Vec<Inst>,
}

/// One search for the value of the bytes that `inst` touches.
struct Search<'a> {
    inst: Inst,
    ty: Type,
    span: &'a Span,
    computed_in: Block,
    first_phi: usize,
    edges_left: usize,
    /// The write that ended the search.
    obstacle: Option<Inst>,
}

impl Numbering<'_> {
    pub(super) fn span(&self, inst: Inst) -> Option<Span> {
        let Self { function, cx, .. } = *self;
        Span::of(function, cx, inst, |pointer| self.leaders.place(function, cx, pointer))
    }

    /// The block below which neither the address of `span` nor its leader changes.
    fn computed_in(&self, span: &Span) -> Block {
        let Self { function, cx, .. } = *self;
        let [a, b] = [span.place, Place::of(function, cx, span.pointer)]
            .map(|it| home_of(function, it.base));
        if function.dominators().dominates(a, b) { b } else { a }
    }

    pub(super) fn clobber(&mut self, from: State, span: &Span) -> State {
        let (function, cx, computed_in) = (self.function, self.cx, self.computed_in(span));
        self.memory();
        let (Some(memory), leaders) = (&mut self.memory, &self.leaders) else { return from };
        memory.clobber(from, span, computed_in, |pointer| leaders.place(function, cx, pointer))
    }

    fn search<'s>(&self, inst: Inst, ty: Type, span: &'s Span, edges_left: usize) -> Search<'s> {
        let (computed_in, first_phi) = (self.computed_in(span), self.plan.loads.phis.len());
        Search { inst, ty, span, computed_in, first_phi, edges_left, obstacle: None }
    }

    pub(super) fn visit_load(&mut self, load: Inst) -> Option<Value> {
        let (function, span) = (self.function, self.span(load)?);
        let (ty, place) = (function.inst(load).ty, span.place);
        let Seen { loads, stores, transfers } = &self.seen;
        if loads.contains_key(&(place, ty))
            || stores.contains(&place)
            || transfers.contains(&place.base)
        {
            let (mut search, state) =
                (self.search(load, ty, &span, MOST_EDGES), self.memory().before(load));
            let found = self.find(&mut search, state, function.block_of(load));
            let inputs =
                self.plan.loads.phis[search.first_phi..].iter().flat_map(|phi| &phi.inputs);
            for source in
                found.into_iter().flat_map(|it| inputs.clone().map(|input| input.0).chain([it]))
            {
                if let Found::Load(earlier) = source {
                    self.plan.stand_ins.push((earlier, load));
                }
            }
            match found.map(|found| (found, self.as_value(found, ty))) {
                Some((_, Some(value))) => return Some(value),
                Some((found, None)) => self.plan.loads.loads.push((load, found)),
                None => {
                    self.plan.loads.phis.truncate(search.first_phi);
                    if let Some(obstacle) = search.obstacle {
                        let (position, keyword) =
                            (function.inst(load).position, function.op(obstacle).keyword());
                        self.remarks.missed(
                            position,
                            format_args!("the load stays: a `{keyword}` may write its bytes"),
                        );
                    }
                }
            }
        }
        let earlier = self.seen.loads.entry((place, ty)).or_default();
        if earlier.len() == MOST_LOADS {
            earlier.remove(0);
        }
        earlier.push(load);
        None
    }

    pub(super) fn visit_store(&mut self, store: Inst, value: Value) {
        let (function, Some(span)) = (self.function, self.span(store)) else { return };
        let ty = function.value_type(self.cx, value);
        let loads = self.seen.loads.get(&(span.place, ty));
        let was_loaded = loads.is_some_and(|loads| loads.iter().any(|&load| value == load.into()));
        let was_stored =
            !self.seen.stores.insert(span.place) || self.seen.transfers.contains(&span.place.base);
        if was_loaded || was_stored && value.as_constant().is_some() {
            // The metadata of a store says nothing of the bytes that it overwrites.
            let span = span.without_metadata();
            let (mut search, state) =
                (self.search(store, ty, &span, 0), self.memory().before(store));
            let found = self.find(&mut search, state, function.block_of(store));
            // A store of an aggregate also makes its padding `undef`.
            if found.and_then(|it| self.as_value(it, ty)) == Some(value)
                && !self.cx.is_aggregate(ty)
            {
                self.plan.loads.idle_stores.push(store);
            }
        }
    }

    /// The leader of what was `found`, if it needs no new instruction to be a `ty`.
    fn as_value(&self, found: Found, ty: Type) -> Option<Value> {
        match found {
            Found::Value(value) => Some(value),
            Found::Load(load) => Some(load.into()),
            Found::Store(store, _) => Some(self.leaders.of(self.function.operand(store, 0)))
                .filter(|&value| self.function.value_type(self.cx, value) == ty),
            Found::Phi(_) => None,
        }
    }

    /// The value in `block`, where memory has `state`. The number of edges bounds the recursion.
    fn find(&mut self, search: &mut Search<'_>, state: State, block: Block) -> Option<Found> {
        let (function, clobber) = (self.function, self.clobber(state, search.span));
        let (memory, dominators) = (self.memory.as_ref()?, function.dominators());
        let is_current = |&&load: &&Inst| {
            dominators.dominates(function.block_of(load), block) && memory.before(load) >= clobber
        };
        let loads = self.seen.loads.get(&(search.span.place, search.ty));
        if let Some(&load) = loads.into_iter().flatten().find(is_current) {
            return Some(Found::Load(load));
        }
        let join = match memory.ssa.origin(clobber) {
            Origin::Entry => return None,
            Origin::Write(write) => {
                search.obstacle = Some(write);
                return self.written_by(write, search);
            }
            Origin::Join(join) => join,
        };
        let planned = &mut self.plan.loads.phis;
        if let Some(number) =
            (search.first_phi..planned.len()).find(|&it| planned[it].join == clobber)
        {
            return Some(Found::Phi(number));
        }
        let edges = memory.ssa.inputs(clobber);
        search.edges_left = search.edges_left.checked_sub(edges.len())?;
        if !dominators.strictly_dominates(search.computed_in, join) || search.ty == Type::X86_AMX {
            return None;
        }
        let number = planned.len();
        planned.push(Phi {
            load: search.inst,
            join: clobber,
            block: join,
            inputs: SmallVec::new(),
        });
        for (source, state) in SmallVec::<[_; 4]>::from_slice(edges) {
            let input = self.find(search, state, source)?;
            self.plan.loads.phis[number].inputs.push((input, source));
        }
        Some(Found::Phi(number))
    }

    fn written_by(&self, write: Inst, search: &Search<'_>) -> Option<Found> {
        let Self { function, cx, .. } = *self;
        let (ty, folder) = (search.ty, Folder { function, cx });
        if let Op::Store(_) = function.op(write) {
            let (whole, stored) =
                (self.span(write)?, function.value_type(cx, function.operand(write, 0)));
            let offset = search.span.within(&whole)?;
            let is_one_lane = |ty| cx.as_vector(ty).is_none();
            let is_pointer = |ty| cx.address_space(ty).is_some();
            let converts = has_bits(cx, stored)
                && has_bits(cx, ty)
                && !is_pointer(ty)
                && (is_one_lane(stored) || is_one_lane(ty) && whole.size == search.span.size);
            return (stored == ty || converts).then_some(Found::Store(write, offset));
        }
        let Transfer { to, source, size } = Transfer::of(function, cx, write)?;
        let offset = self.leaders.place(function, cx, to).holds(
            size?,
            search.span.place,
            search.span.size,
        )?;
        let constant = match source {
            Source::Byte(byte) if has_bits(cx, ty) => {
                let byte = cx.as_int(byte).and_then(Int::to_u64)? as u8;
                folder.reinterpret(repeated(cx, byte, search.span.size), 0, ty)
            }
            Source::Byte(_) => None,
            Source::Memory(from) => {
                let address = Address::of(cx, from.as_constant()?)?;
                let offset = offset.checked_add(address.offset.try_into().ok()?)?;
                folder.reinterpret(cx.global(address.global).constant_contents()?, offset, ty)
            }
        };
        constant.map(|constant| Found::Value(constant.into()))
    }
}

impl Plan {
    pub fn apply(self, function: &mut Function, cx: &Context, remarks: &mut Remarks) {
        let make_phi = |planned: &Phi| {
            let mut build = Builder::new(function, cx, InsertPoint::Start(planned.block));
            let ty = build.function.inst(planned.load).ty;
            build.like(planned.load).set_location(None).phi(ty, &[])
        };
        let phis: Vec<Inst> = self.phis.iter().map(make_phi).collect();
        let mut parts = HashMap::new();
        let mut value_of = |function: &mut Function, found, ty| match found {
            Found::Value(value) => value,
            Found::Load(load) => load.into(),
            Found::Phi(number) => phis[number].into(),
            // Two edges from one block must give a phi the same value.
            Found::Store(store, offset) => *parts.entry((store, offset, ty)).or_insert_with(|| {
                let whole = function.operand(store, 0);
                extract(
                    &mut Builder::new(function, cx, InsertPoint::Before(store)),
                    whole,
                    offset,
                    ty,
                )
            }),
        };
        for (planned, &phi) in self.phis.iter().zip(&phis) {
            for &(found, source) in &planned.inputs {
                let value = value_of(function, found, function.inst(phi).ty);
                function.add_phi_input(phi, value, source);
            }
            add_unreachable_inputs(function, cx, phi);
        }
        let value =
            |(load, found): (Inst, _)| (load, value_of(function, found, function.inst(load).ty));
        for (load, value) in self.loads.into_iter().map(value).collect::<Vec<_>>() {
            remarks.applied(function.inst(load).position, "the value of this load is at hand");
            function.replace_inst(load, value);
        }
        for store in self.idle_stores {
            remarks.applied(
                function.inst(store).position,
                "the memory already holds what this stores",
            );
            function.erase(store);
        }
    }
}
