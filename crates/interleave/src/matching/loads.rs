//! Loads whose users take them apart into fields.

use hashbrown::HashMap;
use passwright_ir::{Context, Function, Inst, Op, Value};

use super::lanes::{Mover, deinterleave_factor, moves_lanes};
use super::{Attempt, MAX_ELEMENTS, Match, element_bits, lane_count};
use crate::group::{Direction, MAX_FACTOR, Place, Shape};
use crate::refusal::Refusal;

/// The most instructions that can stand between the loads and their fields.
const MAX_MOVERS: usize = 4 * MAX_ELEMENTS as usize;

/// What becomes of an instruction that used a load.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Replacement {
    /// It is this field.
    Field(Inst, u32),
    /// It extracts this lane of this field.
    Lane { extract: Inst, field: u32, record: u32 },
    /// It shuffles a binary operator on the load. The operator is done again on this field, and on
    /// the same shuffle of any other operand.
    Operator { shuffle: Inst, operator: Inst, field: u32 },
}

/// The element of memory in each lane of a value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Content {
    Element(u32),
    Poison,
    /// It comes from somewhere else.
    Foreign,
}

/// Some loads, and the values that are made by moving their lanes.
pub(super) struct Family<'a> {
    function: &'a Function,
    cx: &'a Context,
    loads: Vec<Inst>,
    contents: HashMap<Inst, Vec<Content>>,
    /// The shuffles of binary operators on a load, each with its operator.
    operators: HashMap<Inst, Inst>,
    /// The shuffles and the other movers, each after its inputs.
    movers: Vec<Inst>,
}

/// Looks at one vector load by itself.
pub(crate) fn wide_load(function: &Function, cx: &Context, load: Inst) -> Option<Attempt> {
    let access = function.memory_access(cx, load)?;
    let vector = cx.as_vector(access.ty)?;
    let refuse = |refusal| Some(Attempt { at: load, matches: Err(refusal) });
    if vector.scalable {
        return function
            .users(load)
            .find_map(|user| deinterleave_factor(function, cx, user))
            .and(refuse(Refusal::Scalable));
    }
    let mut family = Family::new(function, cx, &[(load, 0)])?;
    family.look_through_operators(load);
    let place =
        Place { pointer: access.address, offset: 0, align: access.align, element: vector.element };
    let matches = family.matches(place, vector.lanes, load)?;
    if access.access.is_simple() {
        Some(Attempt { at: load, matches })
    } else {
        refuse(Refusal::NotSimple)
    }
}

/// The instructions that take `value` as data. A `deinterleave` is seen through.
pub(super) fn consumers<'a>(
    function: &'a Function,
    cx: &'a Context,
    value: Inst,
) -> impl Iterator<Item = Inst> + 'a {
    function.users(value).flat_map(move |user| {
        let is_call = deinterleave_factor(function, cx, user).is_some();
        let fields = function.users(user).take_while(move |_| is_call);
        fields.chain((!is_call).then_some(user))
    })
}

impl<'a> Family<'a> {
    /// `loads` holds each load with the index of its first element.
    pub fn new(function: &'a Function, cx: &'a Context, loads: &[(Inst, u32)]) -> Option<Self> {
        let mut family = Self {
            function,
            cx,
            loads: Vec::new(),
            contents: HashMap::new(),
            operators: HashMap::new(),
            movers: Vec::new(),
        };
        for &(load, first) in loads {
            let lanes = lane_count(cx, function.inst(load).ty)?;
            family.contents.insert(load, (first..first + lanes).map(Content::Element).collect());
            family.loads.push(load);
        }
        let mut pending = family.loads.clone();
        while let Some(value) = pending.pop() {
            pending.extend(consumers(function, cx, value).filter(|&user| family.adopt(user)));
            if family.movers.len() > MAX_MOVERS {
                return None;
            }
        }
        Some(family)
    }

    /// Adds `inst` if it moves lanes and each of its inputs is in the family or is a constant.
    fn adopt(&mut self, inst: Inst) -> bool {
        let Some(mover) =
            Mover::of(self.function, self.cx, inst).filter(|_| !self.contents.contains_key(&inst))
        else {
            return false;
        };
        let of = |value: Value| self.contents.get(&value.as_inst()?);
        if !mover.inputs.iter().all(|&input| of(input).is_some() || input.as_constant().is_some()) {
            return false;
        }
        let content = |lane| match mover.source(lane) {
            Some((input, lane)) => of(input).map_or(Content::Foreign, |lanes| lanes[lane as usize]),
            None => Content::Poison,
        };
        let contents = (0..mover.lanes).map(content).collect();
        self.contents.insert(inst, contents);
        self.movers.push(inst);
        true
    }

    /// Adds the shuffles of each binary operator on `load` that only such shuffles use.
    fn look_through_operators(&mut self, load: Inst) {
        let (function, cx) = (self.function, self.cx);
        for operator in function.users(load) {
            let traps = match function.op(operator) {
                Op::Int(op) => op.can_trap(),
                Op::Float(_) => false,
                _ => continue,
            };
            let lanes_of = |shuffle: Inst| {
                let mover = Mover::of(function, cx, shuffle)
                    .filter(|_| matches!(function.op(shuffle), Op::ShuffleVector(_)))?;
                let content = |lane| match mover.source(lane) {
                    Some((input, lane)) => {
                        (input == operator.into()).then_some(Content::Element(lane))
                    }
                    // A poison divisor would be undefined behaviour.
                    None => (!traps).then_some(Content::Poison),
                };
                let is_single = mover.inputs[1].as_constant().is_some();
                Some((
                    shuffle,
                    (0..mover.lanes)
                        .map(content)
                        .collect::<Option<Vec<_>>>()
                        .filter(|_| is_single)?,
                ))
            };
            for (shuffle, contents) in function
                .users(operator)
                .map(lanes_of)
                .collect::<Option<Vec<_>>>()
                .unwrap_or_default()
            {
                if self.operators.insert(shuffle, operator).is_none() {
                    self.contents.insert(shuffle, contents);
                    self.movers.push(shuffle);
                }
            }
        }
    }

    /// The field of records of `factor` that `inst` holds, in all of `records` lanes.
    fn field(&self, inst: Inst, factor: u32, records: u32) -> Option<u32> {
        let contents =
            self.contents.get(&inst).filter(|contents| contents.len() == records as usize)?;
        let mut field = None;
        for (record, &content) in (0..).zip(contents) {
            match content {
                Content::Element(index)
                    if index / factor == record
                        && *field.get_or_insert(index % factor) == index % factor => {}
                Content::Poison => {}
                _ => return None,
            }
        }
        field
    }

    /// The readings of the family as `elements` elements at `place`, or nothing if no value in it
    /// looks like a field.
    pub fn matches(
        &self,
        place: Place,
        elements: u32,
        before: Inst,
    ) -> Option<Result<Vec<Match>, Refusal>> {
        let mut shapes = Vec::new();
        for &mover in &self.movers {
            let records = self.contents[&mover].len() as u32;
            let fits = |&factor: &u32| {
                records > 1
                    && (records - 1) * factor < elements
                    && self.field(mover, factor, records).is_some()
            };
            shapes.extend((2..=MAX_FACTOR).filter(fits).map(|factor| (factor, records)));
        }
        // A reading that covers the whole load is best, and then the one that leaves fewest shuffles.
        let rank = |&(factor, records): &(u32, u32)| {
            let is_whole = elements.div_ceil(factor) == records;
            (
                !is_whole,
                factor * records != elements,
                if is_whole { MAX_FACTOR - factor } else { factor },
                records,
            )
        };
        shapes.sort_by_key(rank);
        shapes.dedup();
        let readings = shapes
            .iter()
            .map(|&(factor, records)| self.reading(place, elements, before, factor, records));
        let (matches, refusals): (Vec<_>, Vec<_>) = readings.partition(Result::is_ok);
        if matches.is_empty() {
            refusals.into_iter().next().map(|refused| refused.map(|_| Vec::new()))
        } else {
            Some(matches.into_iter().collect())
        }
    }

    fn reading(
        &self,
        place: Place,
        elements: u32,
        before: Inst,
        factor: u32,
        records: u32,
    ) -> Result<Match, Refusal> {
        let (function, cx) = (self.function, self.cx);
        let mut replacements = Vec::new();
        let mut extracts = Vec::new();
        let mut used = 0u8;

        // Every path from a load must end at a field, or at a lane that a field holds.
        let mut pending = self.loads.clone();
        let mut seen: hashbrown::HashSet<Inst> = pending.iter().copied().collect();
        while let Some(value) = pending.pop() {
            for user in consumers(function, cx, value).filter(|&user| seen.insert(user)) {
                let is_operator = function
                    .users(user)
                    .next()
                    .is_some_and(|shuffle| self.operators.get(&shuffle) == Some(&user));
                match (self.field(user, factor, records), self.operators.get(&user)) {
                    (Some(field), operator) => {
                        used |= 1 << field;
                        replacements.push(
                            operator.map_or(Replacement::Field(user, field), |&operator| {
                                Replacement::Operator { shuffle: user, operator, field }
                            }),
                        );
                    }
                    (None, None) if is_operator || self.leads_on(user) => pending.push(user),
                    (None, None) if function.op(user) == Op::ExtractElement => extracts.push(user),
                    _ => return Err(Refusal::OtherUser),
                }
            }
        }
        let lanes: Result<Vec<_>, _> = extracts
            .iter()
            .map(|&extract| self.lane(extract, factor, &replacements).ok_or(Refusal::OtherUser))
            .collect();
        replacements.extend(lanes?);

        let elements = elements.min(factor * records);
        if (records - 1) * factor + used.checked_ilog2().ok_or(Refusal::OtherUser)? >= elements {
            return Err(Refusal::PastTheEnd);
        }
        let only_permuted = replacements.iter().all(|replacement| matches!(*replacement, Replacement::Field(field, _) if self.is_only_stored(field)));
        let shape = Shape {
            direction: Direction::Load,
            factor,
            records,
            bits: element_bits(cx, place.element),
            elements,
            used,
        };
        Ok(Match {
            shape,
            place,
            before,
            accesses: self.loads.clone(),
            replacements,
            fields: Vec::new(),
            only_permuted,
        })
    }

    /// Whether `inst` is in the family, and is used, by the family alone.
    fn leads_on(&self, inst: Inst) -> bool {
        let mut users = consumers(self.function, self.cx, inst).peekable();
        self.contents.contains_key(&inst)
            && users.peek().is_some()
            && users.all(|user| self.contents.contains_key(&user))
    }

    /// Moves `extract` onto a field that holds its lane and dominates it.
    fn lane(&self, extract: Inst, factor: u32, fields: &[Replacement]) -> Option<Replacement> {
        let &[content @ Content::Element(index)] = &self.contents.get(&extract)?[..] else {
            return None;
        };
        let record = index / factor;
        let holds_it = |replacement: &Replacement| {
            matches!(*replacement, Replacement::Field(shuffle, _)
                if self.contents[&shuffle].get(record as usize) == Some(&content) && self.function.dominates(shuffle, extract))
        };
        fields.iter().any(holds_it).then_some(Replacement::Lane {
            extract,
            field: index % factor,
            record,
        })
    }

    /// Whether `field` is shuffled with the family's other values, and then only stored.
    fn is_only_stored(&self, field: Inst) -> bool {
        let (function, cx) = (self.function, self.cx);
        let mut value = field;
        while let Some(user) = function.only_use(value).map(|only| only.user) {
            if !(moves_lanes(function, cx, user) && self.contents.contains_key(&user)) {
                return value != field && matches!(function.op(user), Op::Store(_));
            }
            value = user;
        }
        false
    }
}
