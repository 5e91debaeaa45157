//! Turns a model into an input that the interpreter can run.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use passwright_core::{Int, IntOp};
use passwright_interp::proof::{Datum, Extent, Home, Obligation, Side, Witness};

use crate::encode::{Action, FIRST_UNNAMED, Lane, NO_OBJECT, OBJECT_BITS, Order, Scalar};
use crate::query::Query;
use crate::smt::{Application, Memo, Model, Op, Part, Sort, Source, Symbol, Term, wrapping};

/// The address in the middle of the room that an object has in a witness, and how far it may reach.
pub(crate) fn room(pointer_bits: u32) -> (u32, u64) {
    if pointer_bits == 64 { (40, 1 << 32) } else { (20, 1 << 15) }
}

impl Query {
    /// Holds of the inputs that the interpreter can run. There each pointer from outside is null, or is
    /// near a variable or an object that is live and lies far from all others. No callee throws.
    pub fn can_be_run(&self) -> Term {
        let (t, mut memo, mut facts) = (&self.terms, Memo::new(), Vec::new());
        for &(guard, pointer) in self.traces.iter().flat_map(|trace| &trace.pointers) {
            let pointer =
                pointer.map(|term| t.replace_picks(term, &mut memo, |pick| t.node(pick).args[0]));
            let is_real = t.map_leaves(pointer.object, |object| self.is_real(object, pointer.bits));
            facts.push(t.implies(guard, t.or(pointer.poison, is_real)));
        }
        for term in t.reachable([self.counterexample(t.truth(true))], |_| true) {
            match t.as_symbol(term) {
                Some(Symbol::Live) => facts.push(term),
                Some(Symbol::Throws) => facts.push(t.not(term)),
                _ => {}
            }
        }
        t.all(facts)
    }

    fn is_real(&self, object: Term, address: Term) -> Term {
        let (t, width, node) = (&self.terms, self.pointer_bits, self.terms.node(object));
        let is_punned = |&part: &Term| matches!(t.as_symbol(part), Some(Symbol::Punned(_)));
        if matches!(node.op, Op::Number(_)) || node.args.iter().any(is_punned) {
            return t.truth(t.value(object).is_some());
        }
        let [start, size] =
            [Symbol::Start, Symbol::Size].map(|it| t.symbol(it, &[object], Sort::Bits(width)));
        let ((shift, reach), number) =
            (room(width), |value: u32| t.number(OBJECT_BITS, value.into()));
        let page =
            t.concat(&[t.zext(object, width - shift), t.number(shift - 12, 1 << (shift - 13))]);
        let is_unnamed = t.all([
            t.ult(t.sub(object, number(FIRST_UNNAMED)), number(FIRST_UNNAMED)),
            t.eq(t.extract(start, 12, width - 12), page),
            t.ule(size, t.number(width, reach)),
        ]);
        let variables = self
            .objects
            .iter()
            .filter(|(_, it)| matches!(it.home, Home::Global(..)) && !it.is_constant);
        let is_variable = t.any(variables.map(|(own, it)| {
            t.all([t.eq(object, number(*own)), t.eq(start, it.base), t.eq(size, it.size)])
        }));
        let is_near = t.ult(t.offset(t.sub(address, start), reach), t.number(width, 2 * reach));
        t.or(
            t.and(t.eq(object, number(NO_OBJECT)), t.is_zero(address)),
            t.and(is_near, t.or(is_unnamed, is_variable)),
        )
    }

    pub fn witness(&self, obligation: &Obligation<'_>, model: &mut Model<'_>) -> Witness {
        let mut builder =
            Builder { query: self, model, witness: Witness::default(), indices: HashMap::new() };
        let trace = &self.traces[0];
        builder.witness.arguments =
            trace.arguments.iter().map(|lanes| builder.words(lanes)).collect();
        // The interpreter counts no call that it has a model of.
        let (mut calls, mut count) = (HashMap::from([(0, 0)]), 0);
        for event in &trace.events {
            let Action::Call(inst) = event.action else { continue };
            if !builder.model.holds(event.guard) {
                continue;
            }
            if !obligation.runs_model(Side::Original, inst) {
                let words = builder.words(&event.result);
                builder.witness.results.extend(words);
                count += u32::from(event.order == Order::Sequence);
            }
            calls.entry(builder.model.number(event.clock)).or_insert(count);
        }
        builder.add_memory(&calls);
        builder.witness
    }
}

struct Builder<'b, 't> {
    query: &'b Query,
    model: &'b mut Model<'t>,
    witness: Witness,
    /// Where each object of the model is among those of the witness.
    indices: HashMap<u64, usize>,
}

impl Builder<'_, '_> {
    fn object(&mut self, number: u64) -> usize {
        if let Some(&index) = self.indices.get(&number) {
            return index;
        }
        let (t, sort) = (&self.query.terms, Sort::Bits(self.query.pointer_bits));
        let unknown = |symbol| t.symbol(symbol, &[t.number(OBJECT_BITS, number)], sort);
        let (home, start, size) =
            match self.query.objects.iter().find(|it| u64::from(it.0) == number) {
                Some((_, object)) => (object.home, object.base, object.size),
                None => (Home::Outside, unknown(Symbol::Start), unknown(Symbol::Size)),
            };
        self.witness.objects.push(Extent {
            home,
            start: self.model.number(start),
            size: self.model.number(size),
        });
        *self.indices.entry(number).or_insert(self.witness.objects.len() - 1)
    }

    fn datum(&mut self, is_poison: bool, object: u64, bits: u64) -> Datum {
        match object {
            _ if is_poison => Datum::Poison,
            _ if object == NO_OBJECT.into() => Datum::Bits(bits),
            _ => Datum::Pointer(self.object(object), bits),
        }
    }

    fn words(&mut self, lanes: &[(Scalar, Lane)]) -> Vec<Datum> {
        let mut words = Vec::new();
        for &(scalar, lane) in lanes {
            let (is_poison, object) =
                (self.model.holds(lane.poison), self.model.number(lane.object));
            let bits = self.model.value(lane.bits);
            for low in (0..scalar.bits()).step_by(64) {
                let word = wrapping(IntOp::LShr, &bits, &Int::from_u64(scalar.bits(), low.into()))
                    .zext(64);
                words.push(self.datum(is_poison, object, word.to_u64().expect("64 bits fit")));
            }
        }
        words
    }

    /// Adds each byte that the model has a value for. `calls` has the number of the call for each clock.
    fn add_memory(&mut self, calls: &HashMap<u64, u32>) {
        let mut bytes: BTreeMap<Vec<u64>, [u64; 3]> = BTreeMap::new();
        for (Application { symbol, args, .. }, value) in &self.model.table {
            let index = match symbol {
                Symbol::Input(Source::Memory(1), Part::Poison) => 0,
                Symbol::Input(Source::Memory(1), Part::Object) => 1,
                Symbol::Input(Source::Memory(1), Part::Bits) => 2,
                _ => continue,
            };
            bytes.entry(args.clone()).or_default()[index] =
                value.to_u64().expect("a byte's parts are small");
        }
        for (args, [poison, mut target, bits]) in bytes {
            let (Some(&call), object) = (calls.get(&args[0]), args[1]) else { continue };
            if args[0] == 0 {
                target &= (1 << (OBJECT_BITS - 2)) - 1;
            }
            let (place, datum) =
                ((call, self.object(object), args[2]), self.datum(poison != 0, target, bits));
            self.witness.memory.entry(place).or_insert(datum);
        }
    }
}
