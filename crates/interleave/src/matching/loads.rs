//! Loads whose users take them apart into fields.

use hashbrown::HashMap;
use passwright_ir::{AttachmentKind, Context, Function, Inst, Op, Value};

use super::lanes::{Mover, deinterleave_factor, moves_lanes};
use super::{
    Attempt, MAX_ELEMENTS, Match, converted_bits, element_bits, lane_count, lanes_per_element,
};
use crate::group::{Direction, MAX_FACTOR, Place, Shape};
use crate::refusal::Refusal;

/// The most instructions that can stand between the loads and their fields.
const MAX_MOVERS: usize = 4 * MAX_ELEMENTS as usize;

/// What becomes of an instruction that used a load.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Replacement {
    /// It is this field.
    Field(Inst, u32),
    /// It is these fields, one after another. `None` is poison, and so is all past its length.
    Fields(Inst, [Option<u8>; MAX_FACTOR as usize]),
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

/// A way to cut memory into records.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Reading {
    factor: u32,
    records: u32,
    lanes_per_element: u32,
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
    let mut family = Family::new(function, cx, &[(load, 0)])?;
    family.look_through_operators(load);
    let place =
        Place { pointer: access.address, offset: 0, align: access.align, element: vector.element };
    let is_strided = |&inst: &Inst| {
        Mover::of(function, cx, inst)
            .is_some_and(|it| it.reorders() && (2..vector.lanes).contains(&it.lanes))
    };
    let Some(matches) = family.matches(place, vector.lanes, load) else {
        return refuse(Refusal::NoFields)
            .filter(|_| function.users(load).any(|user| is_strided(&user)));
    };
    if access.access.is_simple() {
        Some(Attempt { at: load, matches })
    } else {
        refuse(Refusal::NotSimple)
    }
}

/// The instructions that take `value` as data. A `deinterleave` is seen through.
pub(crate) fn consumers<'a>(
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

    /// The field that `contents` are.
    fn field_in(
        contents: &[Content],
        Reading { factor, lanes_per_element, .. }: Reading,
    ) -> Option<Option<u32>> {
        let mut field = None;
        for (lane, &content) in (0..).zip(contents) {
            match content {
                Content::Element(index)
                    if index % lanes_per_element == lane % lanes_per_element
                        && index / lanes_per_element / factor == lane / lanes_per_element =>
                {
                    let found = index / lanes_per_element % factor;
                    (*field.get_or_insert(found) == found).then_some(())?;
                }
                Content::Poison => {}
                _ => return None,
            }
        }
        Some(field)
    }

    /// The fields that `inst` holds one after another, if it holds at least one and nothing else.
    fn fields(&self, inst: Inst, reading: Reading) -> Option<Vec<Option<u32>>> {
        let (contents, length) =
            (self.contents.get(&inst)?, (reading.records * reading.lanes_per_element) as usize);
        let count = contents.len() / length;
        let is_joinable = !self.operators.contains_key(&inst) && count <= MAX_FACTOR as usize;
        if contents.len() % length != 0 || count > 1 && !is_joinable {
            return None;
        }
        let fields: Vec<_> = contents
            .chunks(length)
            .map(|part| Self::field_in(part, reading))
            .collect::<Option<_>>()?;
        fields.iter().any(Option::is_some).then_some(fields)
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
            let lanes = self.contents[&mover].len() as u32;
            let widths =
                lanes_per_element(self.cx, place.element).filter(|&it| elements.is_multiple_of(it));
            for (lanes_per_element, factor) in
                widths.flat_map(|it| (2..=MAX_FACTOR).map(move |factor| (it, factor)))
            {
                // A value is one field, or else several fields of all the records.
                let (elements, own) = (elements / lanes_per_element, lanes / lanes_per_element);
                let readings = [own, own.min(elements.div_ceil(factor))].map(|records| Reading {
                    factor,
                    records,
                    lanes_per_element,
                });
                shapes.extend(readings.into_iter().filter(|&reading| {
                    reading.records > 1
                        && (reading.records - 1) * factor < elements
                        && self.fields(mover, reading).is_some()
                }));
            }
        }
        // A reading that covers the whole load is best, and then the one that leaves fewest shuffles.
        let rank = |&Reading { factor, records, lanes_per_element }: &Reading| {
            let elements = elements / lanes_per_element;
            let is_whole = elements.div_ceil(factor) == records;
            (
                lanes_per_element,
                !is_whole,
                factor * records != elements,
                if is_whole { MAX_FACTOR - factor } else { factor },
                records,
            )
        };
        shapes.sort_by_key(rank);
        shapes.dedup();
        let readings = shapes.iter().map(|&reading| self.reading(place, elements, before, reading));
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
        reading @ Reading { factor, records, lanes_per_element }: Reading,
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
                match (self.fields(user, reading).as_deref(), self.operators.get(&user)) {
                    (Some(&[Some(field)]), operator) => {
                        used |= 1 << field;
                        replacements.push(
                            operator.map_or(Replacement::Field(user, field), |&operator| {
                                Replacement::Operator { shuffle: user, operator, field }
                            }),
                        );
                    }
                    (Some(fields), _) => {
                        fields.iter().flatten().for_each(|field| used |= 1 << field);
                        let numbers =
                            std::array::from_fn(|index| Some((*fields.get(index)?)? as u8));
                        replacements.push(Replacement::Fields(user, numbers));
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

        let mut place = place;
        if lanes_per_element > 1 {
            let is_defined =
                |&load: &Inst| function.attachment(cx, load, AttachmentKind::NOUNDEF).is_some();
            if !replacements
                .iter()
                .all(|it| matches!(it, Replacement::Field(..) | Replacement::Fields(..)))
            {
                return Err(Refusal::OtherUser);
            }
            if !self.loads.iter().all(is_defined) {
                return Err(Refusal::SpreadsPoison);
            }
            place.element = cx.int_type(lanes_per_element * element_bits(cx, place.element));
        }
        let elements = (elements / lanes_per_element).min(factor * records);
        if (records - 1) * factor + used.checked_ilog2().ok_or(Refusal::OtherUser)? >= elements {
            return Err(Refusal::PastTheEnd);
        }
        let values = replacements.iter().map(|replacement| match *replacement {
            Replacement::Field(value, _) | Replacement::Fields(value, _) => Some(value),
            _ => None,
        });
        let only_permuted =
            values.clone().all(|value| value.is_some_and(|it| self.is_only_stored(it, records)));
        let is_wide_pair = |replacement: &Replacement| {
            matches!(*replacement, Replacement::Operator { operator, .. }
                if function.operands(operator).iter().all(|it| it.as_constant().is_none()))
        };
        let has_neighbours = replacements.iter().any(is_wide_pair)
            || values.clone().flatten().any(|field| {
                let is_twin = |other: &Value| {
                    other
                        .as_inst()
                        .is_some_and(|it| it != field && function.op(it) == function.op(field))
                };
                function.users(field).any(|user| function.operands(user).iter().any(is_twin))
            });
        let users = values.flatten().flat_map(|value| function.users(value));
        let bits = element_bits(cx, place.element) / lanes_per_element;
        let converted_bits =
            users.filter_map(|user| converted_bits(function, cx, user, bits)).max();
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
            converted_bits,
            has_neighbours,
            lanes_per_element,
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
    fn is_only_stored(&self, field: Inst, records: u32) -> bool {
        let (function, cx) = (self.function, self.cx);
        let mut value = field;
        while let Some(user) = function.only_use(value).map(|only| only.user) {
            if !(moves_lanes(function, cx, user) && self.contents.contains_key(&user)) {
                return self.contents[&value].len() > records as usize
                    && matches!(function.op(user), Op::Store(_));
            }
            value = user;
        }
        false
    }
}
