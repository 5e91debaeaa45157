//! Turns a network into instructions, and removes those that it replaces.

use cranelift_entity::SecondaryMap;
use passwright_core::FloatFormat;
use passwright_ir::{
    Align, Builder, CastOp, Context, Function, Indices, InsertPoint, Inst, Type, Value,
};

use crate::group::Run;
use crate::matching::{Fields, Match, Predicated, Replacement};
use crate::network::{Network, Reg, Step};
use crate::targets::{Lowering, Segments, Structured};

/// Gives the instructions that may now be dead.
pub(crate) fn apply(
    function: &mut Function,
    cx: &Context,
    target: &dyn Lowering,
    found: &Match,
    network: &Network,
) -> Vec<Inst> {
    let build = Builder::new(function, cx, InsertPoint::Before(found.before));
    let mut emitter = Emitter { build, target, found, values: SecondaryMap::new() };
    for reg in network.live_steps() {
        emitter.values[reg] = Some(emitter.step(&network.steps[reg], network.lanes(reg)));
    }
    let fields: Vec<Option<Value>> =
        network.fields.iter().map(|field| field.map(|reg| emitter.value(reg))).collect();
    let field =
        |number: u32| fields[number as usize].expect("the network has each field that is used");

    let mut unused = Vec::new();
    for &replacement in &found.replacements {
        let (old, new) = match replacement {
            Replacement::Field(old, number) => {
                (old, join_fields(function, cx, old, &[Some(field(number))]))
            }
            Replacement::Fields(old, numbers) => (
                old,
                join_fields(function, cx, old, &numbers.map(|number| Some(field(number?.into())))),
            ),
            Replacement::Lane { extract, field: number, record } => {
                let mut build = Builder::new(function, cx, InsertPoint::Before(extract));
                (
                    extract,
                    build.extract_element(field(number), cx.int(Type::I32, record.into())).into(),
                )
            }
            Replacement::Operator { shuffle, operator, field: number } => (
                shuffle,
                narrow_operator(
                    function,
                    cx,
                    shuffle,
                    operator,
                    (found.accesses[0].into(), field(number)),
                ),
            ),
        };
        replace(function, old, new);
        unused.push(old);
    }
    for &store in found.accesses.iter().filter(|_| found.replacements.is_empty()) {
        unused.extend(function.operand(store, 0).as_inst());
        function.erase(store);
    }
    unused
}

/// Replaces an access that has a mask or is scalable by one of `segments`.
pub(crate) fn apply_predicated(
    function: &mut Function,
    cx: &Context,
    segments: &dyn Segments,
    group: &Predicated,
) {
    let mut build = Builder::new(function, cx, InsertPoint::Before(group.access));
    let mask =
        group.mask.unwrap_or_else(|| cx.int(cx.with_scalar_type(group.ty, Type::I1), 1).into());
    let records = cx.as_vector(group.ty).map_or(0, |vector| vector.lanes);
    let mut unused = Vec::new();
    match &group.fields {
        Fields::Loaded(users) => {
            let fields = segments.load(&mut build, group, mask);
            for &(old, number) in users {
                replace(function, old, fields[number as usize]);
                unused.push(old);
            }
            unused.extend(fields.into_iter().filter_map(Value::as_inst));
        }
        Fields::Stored(fields) => segments.store(&mut build, group, mask, fields),
        Fields::Runs(runs) => {
            let field = |run: &Option<Run>| {
                run.map_or(cx.poison(group.ty).into(), |run| lanes_of(&mut build, run, records))
            };
            let fields: Vec<Value> = runs.iter().map(field).collect();
            segments.store(&mut build, group, mask, &fields);
        }
    }
    erase_dead(function, cx, unused);
    if !function.is_erased(group.access) {
        let operands =
            function.operands(group.access).iter().filter_map(|it| it.as_inst()).collect();
        function.erase(group.access);
        erase_dead(function, cx, operands);
    }
}

fn replace(function: &mut Function, old: Inst, new: Value) {
    if function.name(new).is_empty() {
        let name = function.name(old).to_vec();
        function.set_name(new, name);
    }
    function.replace_uses(old, new);
}

/// As many of `fields` as `old` holds, one after another and with its type.
fn join_fields(
    function: &mut Function,
    cx: &Context,
    old: Inst,
    fields: &[Option<Value>],
) -> Value {
    let (ty, first) = (function.inst(old).ty, fields.iter().flatten().next());
    let field_type = function.value_type(cx, *first.expect("one field is not poison"));
    let size = |ty| cx.type_layout(ty).map_or(1, |layout| layout.bits);
    let (count, records) =
        ((size(ty) / size(field_type)) as usize, cx.member_count(field_type).unwrap_or(0) as usize);
    let mut build = Builder::new(function, cx, InsertPoint::Before(old));
    let mut parts: Vec<Value> =
        fields[..count].iter().map(|it| it.unwrap_or(cx.poison(field_type).into())).collect();
    let mut length = records;
    while parts.len() > 1 {
        length = if parts.len() == 2 { count * records } else { 2 * length };
        let (mask, spare): (Vec<u32>, Value) = (
            (0..length as u32).collect(),
            cx.poison(build.function.value_type(cx, parts[0])).into(),
        );
        parts = parts
            .chunks(2)
            .map(|pair| build.shuffle(pair[0], *pair.get(1).unwrap_or(&spare), &mask).into())
            .collect();
    }
    let is_same = build.function.value_type(cx, parts[0]) == ty;
    if is_same { parts[0] } else { build.cast(CastOp::Bitcast, parts[0], ty).into() }
}

/// A vector of `lanes` lanes of `run`.
fn lanes_of(build: &mut Builder<'_>, Run { left, right, start }: Run, lanes: u32) -> Value {
    let ty = build.function.value_type(build.cx, left);
    let is_whole = build.cx.member_count(ty) == Some(lanes.into());
    match right {
        _ if is_whole && start == 0 => left,
        Some(right) if is_whole && start == lanes => right,
        _ => {
            let right = right.unwrap_or_else(|| build.cx.poison(ty).into());
            build.shuffle(left, right, &(start..start + lanes).collect::<Vec<_>>()).into()
        }
    }
}

/// Does `operator` on the lanes that `shuffle` takes, with a field in place of the load.
fn narrow_operator(
    function: &mut Function,
    cx: &Context,
    shuffle: Inst,
    operator: Inst,
    (load, field): (Value, Value),
) -> Value {
    let (wide, narrow) = (*function.inst(operator), *function.inst(shuffle));
    let operands = [0, 1].map(|index| function.operand(operator, index));
    let mut build = Builder::new(function, cx, InsertPoint::Before(shuffle));
    let operands = operands.map(|operand| match operand == load {
        true => field,
        false => build.inst(narrow.op, narrow.ty, &[operand, cx.poison(wide.ty).into()]).into(),
    });
    build.like(operator).with(wide.flags).inst(wide.op, narrow.ty, &operands).into()
}

/// Erases each of `pending` that has no use and no effect, and then its operands likewise.
pub(crate) fn erase_dead(function: &mut Function, cx: &Context, mut pending: Vec<Inst>) {
    while let Some(inst) = pending.pop() {
        if !function.is_erased(inst)
            && !function.is_used(inst)
            && !function.has_side_effects(cx, inst)
        {
            pending.extend(function.operands(inst).iter().filter_map(|operand| operand.as_inst()));
            function.erase(inst);
        }
    }
}

struct Emitter<'a> {
    build: Builder<'a>,
    target: &'a dyn Lowering,
    found: &'a Match,
    values: SecondaryMap<Reg, Option<Value>>,
}

impl<'a> Emitter<'a> {
    fn structured(&self) -> &'a dyn Structured {
        self.target.structured().expect("a target only chooses accesses that it has")
    }

    fn value(&self, reg: Reg) -> Value {
        self.values[reg].expect("a step comes after its inputs")
    }

    fn step(&mut self, step: &Step, lanes: u32) -> Value {
        let (cx, element) = (self.build.cx, self.found.place.element);
        match *step {
            Step::Field { field, first } => match self.found.fields[field as usize] {
                Some(run) => self.run(Run { start: run.start + first, ..run }, lanes),
                None => cx.poison(cx.vector_type(element, lanes)).into(),
            },
            Step::Load { offset } => {
                let (address, align) = self.address(offset);
                self.build.load_aligned(cx.vector_type(element, lanes), address, align).into()
            }
            Step::Store { offset, value } => {
                let (address, align) = self.address(offset);
                self.build.store_aligned(self.value(value), address, align).into()
            }
            Step::Shuffle { left, right, ref mask } => {
                let mask: Vec<u32> =
                    mask.iter().map(|lane| lane.unwrap_or(Indices::POISON_LANE)).collect();
                self.shuffle(self.value(left), right.map(|right| self.value(right)), &mask)
            }
            Step::LoadStructured { offset, count, lanes } => {
                let ((address, align), ty) =
                    (self.address(offset), cx.vector_type(self.carrier(), lanes));
                self.structured().load(&mut self.build, ty, count, address, align).into()
            }
            Step::Member { of, index } => {
                let member = self.build.extract_value(self.value(of), &[index]);
                self.reinterpret(member.into(), element)
            }
            Step::StoreStructured { offset, ref values } => {
                let values: Vec<Value> = values
                    .iter()
                    .map(|&reg| self.reinterpret(self.value(reg), self.carrier()))
                    .collect();
                let (address, align) = self.address(offset);
                self.structured().store(&mut self.build, &values, address, align).into()
            }
        }
    }

    /// The element type of structured accesses. Not every target has them for 16-bit floats.
    /// Pointers stay pointers: through integers they would lose their provenance.
    fn carrier(&self) -> Type {
        let element = self.found.place.element;
        if matches!(
            self.build.cx.float_format(element),
            Some(FloatFormat::Half | FloatFormat::BFloat)
        ) {
            Type::I16
        } else {
            element
        }
    }

    fn reinterpret(&mut self, vector: Value, element: Type) -> Value {
        let from = self.build.function.value_type(self.build.cx, vector);
        let to = self.build.cx.with_scalar_type(from, element);
        if from == to { vector } else { self.build.cast(CastOp::Bitcast, vector, to).into() }
    }

    fn shuffle(&mut self, left: Value, right: Option<Value>, mask: &[u32]) -> Value {
        let cx = self.build.cx;
        let right =
            right.unwrap_or_else(|| cx.poison(self.build.function.value_type(cx, left)).into());
        self.build.shuffle(left, right, mask).into()
    }

    /// Wider lanes would spread poison, so those of a field of several lanes are frozen first.
    fn run(&mut self, run: Run, lanes: u32) -> Value {
        let (element, scale) = (self.found.place.element, self.found.lanes_per_element);
        let field =
            lanes_of(&mut self.build, Run { start: run.start * scale, ..run }, lanes * scale);
        if scale == 1 {
            return field;
        }
        let frozen = self.build.freeze(field);
        self.build.cast(CastOp::Bitcast, frozen, self.build.cx.vector_type(element, lanes)).into()
    }

    /// The address of the element `offset`, and what is known of its alignment.
    fn address(&mut self, offset: u32) -> (Value, Align) {
        let (cx, place) = (self.build.cx, self.found.place);
        let bytes = offset * self.found.shape.bits / 8;
        let address = match place.offset + i64::from(bytes) {
            0 => place.pointer,
            distance => {
                let space = cx.address_space(self.build.function.value_type(cx, place.pointer));
                let index = cx.int(
                    cx.int_type(cx.data_layout().index_bits(space.unwrap_or_default())),
                    distance,
                );
                self.build.gep(Type::I8, place.pointer, &[index.into()]).into()
            }
        };
        (address, place.align.at_offset(bytes.into()))
    }
}
