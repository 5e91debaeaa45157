//! Turns a network into instructions, and removes those that it replaces.

use cranelift_entity::SecondaryMap;
use passwright_core::FloatFormat;
use passwright_ir::{
    Align, Builder, CastOp, Context, Function, Indices, InsertPoint, Inst, Op, Type, Value,
};

use crate::group::Run;
use crate::matching::{Match, Replacement};
use crate::network::{Network, Reg, Step};
use crate::targets::{Lowering, Structured};

pub(crate) fn apply(
    function: &mut Function,
    cx: &Context,
    target: &dyn Lowering,
    found: &Match,
    network: &Network,
) {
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
            Replacement::Field(old, number) => (old, field(number)),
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
        if function.name(new).is_empty() {
            let name = function.name(old).to_vec();
            function.set_name(new, name);
        }
        function.replace_uses(old, new);
        unused.push(old);
    }
    for &store in found.accesses.iter().filter(|_| found.replacements.is_empty()) {
        unused.extend(function.operand(store, 0).as_inst());
        function.erase(store);
    }
    erase_unused(function, cx, unused, &found.accesses);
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

/// Erases each of `pending` that has no use, and then its operands likewise. Only `loads` and the
/// vector instructions that led to or from the access are touched.
fn erase_unused(function: &mut Function, cx: &Context, mut pending: Vec<Inst>, loads: &[Inst]) {
    let loads: hashbrown::HashSet<Inst> = loads.iter().copied().collect();
    while let Some(inst) = pending.pop() {
        if function.is_erased(inst) || function.is_used(inst) {
            continue;
        }
        let is_operator = matches!(function.op(inst), Op::Int(_) | Op::Float(_))
            && cx.as_vector(function.inst(inst).ty).is_some();
        if loads.contains(&inst) || is_operator || crate::matching::moves_lanes(function, cx, inst)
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

    fn run(&mut self, Run { left, right, start }: Run, lanes: u32) -> Value {
        let cx = self.build.cx;
        let whole = cx.member_count(self.build.function.value_type(cx, left));
        match right {
            _ if whole == Some(lanes.into()) && start == 0 => left,
            Some(right) if whole == Some(lanes.into()) && start == lanes => right,
            _ => self.shuffle(left, right, &(start..start + lanes).collect::<Vec<_>>()),
        }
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
