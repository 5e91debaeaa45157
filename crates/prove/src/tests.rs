//! With its inputs fixed, a formula gives what the interpreter gives. No solver is needed for that.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use passwright_core::{IntOp, word};
use passwright_interp::check::Outcome;
use passwright_interp::proof::{Contract, Datum, Home, Obligation, Prover, Replay, Side};
use passwright_interp::{Checker, Proof, Stop, hash_bytes, mix};
use passwright_ir::{Builder, InsertPoint, Intrinsic, Module, Type};
use passwright_testgen::Dice;
use passwright_testgen::ssa::{Feature, Recipe};

use crate::encode::{Action, FIRST_UNNAMED, Order, Trace};
use crate::prover::WITHOUT_UNDEF;
use crate::query::Query;
use crate::smt::{Application, Model, Op, Part, Sort, Source, Symbol};
use crate::witness::room;

/// Tries the formulas of each function that it is given on some inputs.
struct Comparer {
    seed: u64,
    inputs: u64,
    tally: Mutex<Tally>,
}

#[derive(Debug, Default)]
struct Tally {
    /// The inputs that were compared, and those of them on which the behaviour is undefined.
    compared: u64,
    undefined: u64,
    words: u64,
    faults: Vec<String>,
}

/// A value for a symbol that the interpreter can have too.
fn make_up(seed: u64, pointer_bits: u32, Application { symbol, sort, args }: &Application) -> u64 {
    let hash = |name: &dyn std::fmt::Debug| {
        args.iter().fold(mix(seed, hash_bytes(format!("{name:?}").as_bytes())), |a, &b| mix(a, b))
    };
    let (random, shift, width) =
        (hash(symbol), room(pointer_bits).0, if let Sort::Bits(width) = *sort { width } else { 1 });
    let start = |object: u64| (object << shift) + (1 << (shift - 1));
    let object = |source: &Source| u64::from(FIRST_UNNAMED) + hash(source) % 3;
    match *symbol {
        Symbol::Input(Source::Memory(_), Part::Poison) => random.is_multiple_of(400).into(),
        Symbol::Input(_, Part::Poison) => random.is_multiple_of(24).into(),
        Symbol::Input(Source::Memory(_), Part::Object) => 0,
        Symbol::Input(source, Part::Object) => object(&source),
        Symbol::Input(source, Part::Address) => start(object(&source)) + 16 * (random % 3),
        Symbol::Input(Source::Memory(_), Part::Bits) if seed.is_multiple_of(2) => {
            [0, 0, 1, 255][random as usize % 4]
        }
        Symbol::Input(_, Part::Bits) => {
            let (top, any) = (1u64 << (width.min(64) - 1), mix(random, 1));
            [0, 1, any % 8, any % 70, top, top - 1, u64::MAX, any, any, any >> (any % 64)]
                [random as usize % 10]
        }
        Symbol::Start => start(args[0]),
        Symbol::Size if args[0] != 0 => 1 << 14,
        Symbol::Base(object) => {
            start(u64::from(object % FIRST_UNNAMED + (object >> 22) * 256))
                >> (pointer_bits - width)
        }
        Symbol::Extent(_) => 1 << 12,
        Symbol::Live | Symbol::Returns => 1,
        _ => 0,
    }
}

impl Comparer {
    /// How the `trace` of one version differs from the `replay` of the original, if it does.
    fn difference(
        query: &Query,
        trace: &Trace,
        model: &mut Model<'_>,
        replay: &Replay,
        tally: &mut Tally,
    ) -> Option<String> {
        let t = &query.terms;
        let is_undefined =
            trace.undefined.iter().any(|case| model.holds(t.and(case.guard, case.condition)));
        // Where there is a choice the interpreter takes the worst, and the model takes zero.
        let is_exact = !trace.has_guessed;
        let events: Vec<_> = trace.events.iter().filter(|event| model.holds(event.guard)).collect();
        let has_ended = events.last().is_some_and(|event| event.action == Action::Return);
        let shown = events.iter().filter(|event| !matches!(event.order, Order::Reader(_)));
        let interpreter_ended = replay.shown.len() == shown.clone().count() && has_ended;
        match &replay.outcome {
            Outcome::Discarded(Stop::Undefined(why)) if is_exact && !is_undefined => {
                return Some(format!("it is defined, though {why}"));
            }
            Outcome::Matched { .. } if is_undefined && interpreter_ended => {
                return Some("it is undefined".into());
            }
            Outcome::Matched { .. }
                if !is_undefined
                    && is_exact
                    && has_ended
                    && !interpreter_ended
                    && replay.shows_all =>
            {
                return Some(format!("it has other events than {:?}", replay.shown));
            }
            _ => {}
        }
        for (number, (event, words)) in
            shown.zip(&replay.shown).enumerate().filter(|_| !is_undefined)
        {
            let lanes = event
                .operands
                .iter()
                .flat_map(|lane| (0..t.width(lane.bits)).step_by(64).map(move |low| (lane, low)));
            for ((lane, low), word) in lanes.zip(words) {
                let bits = t.extract(lane.bits, low, (t.width(lane.bits) - low).min(64));
                let own = if model.holds(lane.poison) {
                    Datum::Poison
                } else {
                    Datum::Bits(model.number(bits))
                };
                match word {
                    Some(Datum::Poison) if !is_exact => {}
                    Some(word) if *word != own => {
                        return Some(format!("event {number} has {own:?}, not {word:?}"));
                    }
                    _ => tally.words += u64::from(word.is_some()),
                }
            }
        }
        tally.undefined += u64::from(is_undefined && std::ptr::eq(trace, &query.traces[0]));
        None
    }
}

impl Prover for Comparer {
    fn prove(&self, obligation: &Obligation<'_>) -> Proof {
        let deadline = Instant::now() + Duration::from_secs(3600);
        let query = match Query::new(obligation, WITHOUT_UNDEF, 3, deadline) {
            Ok(query) => query,
            Err(obstacle) => return Proof::Open(obstacle.to_string()),
        };
        let (t, tally) = (&query.terms, &mut *self.tally.lock().unwrap());
        // The interpreter has addresses of its own, and the formula has no `frem`.
        let roots = query.traces[0]
            .events
            .iter()
            .flat_map(|it| it.operands.iter().flat_map(|it| it.terms()).chain([it.guard]));
        let is_open = |&term: &_| matches!(t.node(term).op, Op::Symbol(Symbol::Remainder));
        // A call that writes nothing and may hang is always an event in a formula, but in the
        // interpreter only the first time, and not under `mustprogress`.
        let (cx, function) = obligation.version(Side::Original);
        let may_hang =
            query.traces[0].events.iter().any(|event| match (event.action, event.order) {
                (Action::Call(inst), Order::Sequence) => {
                    !Contract::of_call(cx, function, inst).memory.overall().writes()
                }
                _ => false,
            });
        // In a formula, a repeated call that only reads may give another result.
        let readers =
            query.traces[0].events.iter().filter(|event| matches!(event.order, Order::Reader(_)));
        let callees: Vec<_> = readers.map(|event| event.operands[0].bits).collect();
        let repeats = (0..callees.len()).any(|index| callees[..index].contains(&callees[index]));
        if query.traces[0].uses_addresses
            || repeats
            || may_hang
            || t.reachable(roots.chain([query.is_defined]), |_| true).iter().any(is_open)
        {
            return Proof::Open("not comparable".into());
        }
        for input in 0..self.inputs {
            let fallback = |application: &Application| {
                make_up(mix(self.seed, input), query.pointer_bits, application)
            };
            let mut model = Model::new(t, &fallback);
            if model.holds(query.is_beyond) || model.holds(t.any(query.traces[0].puns.clone())) {
                continue;
            }
            // The witness has the bytes that the model has been asked for.
            model.holds(query.is_defined);
            for event in &query.traces[0].events {
                event
                    .operands
                    .iter()
                    .for_each(|lane| _ = (model.value(lane.bits), model.holds(lane.poison)));
            }
            let witness = query.witness(obligation, &mut model);
            // A witness can't make a callee overwrite a local.
            let is_local = |object: usize| matches!(witness.objects[object].home, Home::Stack(_));
            if witness.memory.keys().any(|&(_, object, _)| is_local(object)) {
                continue;
            }
            let replay = obligation.replay(&witness);
            for (side, trace) in [Side::Original, Side::Replacement].into_iter().zip(&query.traces)
            {
                if let Some(fault) = Self::difference(&query, trace, &mut model, &replay, tally) {
                    let (cx, function) = obligation.version(side);
                    tally.faults.push(format!(
                        "seed {}:\n{}\n{witness:?}\nAs the {side:?}, {fault}",
                        self.seed,
                        function.display(cx)
                    ));
                    break;
                }
            }
            tally.compared += 1;
        }
        Proof::Open("compared".into())
    }
}

/// Compares the last function of `module`, and says why not if it can't.
fn compare(module: &Module, comparer: &Comparer) -> Option<Proof> {
    let (cx, before) = (module.context(), module.functions().last().unwrap());
    // The checker only looks at a function that has changed.
    let mut after = before.clone();
    let one = cx.int(Type::I8, 1);
    Builder::new(&mut after, cx, InsertPoint::Start(before.entry())).int_op(IntOp::Add, one, one);
    Checker::new().runs(0).prover(comparer).bodies(cx, before, &after).proof
}

fn assert_no_fault(tally: &Tally) {
    let shortest = tally.faults.iter().min_by_key(|fault| fault.len());
    assert!(shortest.is_none(), "{} faults, such as\n{}", tally.faults.len(), shortest.unwrap());
}

/// `PROPTEST_CASES` sets the number of functions, and `PROPTEST_RNG_SEED` the first.
#[test]
fn generated_functions_give_what_the_interpreter_gives() {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let (wanted, first): (u64, u64) =
        (setting("PROPTEST_CASES", 512), setting("PROPTEST_RNG_SEED", 0));
    let uncovered = [
        Feature::OrderedAccesses,
        Feature::Irreducible,
        Feature::Exceptions,
        Feature::IndirectBranches,
        Feature::DebugInfo,
    ];
    let recipe = uncovered
        .into_iter()
        .fold(Recipe::default().size(6, 4), |recipe, feature| recipe.with(feature, 0));
    let mut comparer = Comparer { seed: first, inputs: 1, tally: Mutex::default() };
    while comparer.tally.get_mut().unwrap().compared < wanted {
        comparer.seed = comparer.seed.wrapping_add(1);
        compare(&recipe.generate(&mut Dice::seeded(comparer.seed)), &comparer);
        assert!(
            comparer.seed.wrapping_sub(first) < 100 + 2 * wanted,
            "under half of the functions can be compared"
        );
    }
    let tally = comparer.tally.into_inner().unwrap();
    let Tally { compared, undefined, words, .. } = tally;
    println!(
        "{compared} of {} functions compared: {undefined} undefined, {words} words",
        comparer.seed.wrapping_sub(first)
    );
    assert_no_fault(&tally);
    assert!(words > compared && undefined < compared / 2);
}

/// Generated functions seldom read a constant as another type, or through its padding.
#[test]
fn each_byte_of_a_constant_is_the_interpreters() {
    let comparer = Comparer { seed: 1, inputs: 1, tally: Mutex::default() };
    let constants = [
        ("constant i1 true", 1),
        ("constant [2 x i9] [i9 -2, i9 5]", 4),
        ("constant { i8, i16 } { i8 3, i16 258 }", 4),
        ("constant <3 x i11> <i11 -3, i11 700, i11 9>", 5),
        ("constant <3 x i16> <i16 1, i16 poison, i16 515>", 8),
        ("weak constant i16 4", 2),
    ];
    let mut bytes = 0;
    for (layout, (constant, size)) in
        ["e", "E"].into_iter().flat_map(|it| constants.map(|c| (it, c)))
    {
        let text = format!(
            "target datalayout = \"{layout}\"  @c = {constant}  declare void @writes()
            define [{size} x i8] @f() {{
              call void @writes()  %r = load [{size} x i8], ptr @c, align 1  ret [{size} x i8] %r
            }}"
        );
        compare(&passwright_llvm::read(text.as_bytes()).unwrap(), &comparer);
        bytes += size;
    }
    let tally = comparer.tally.into_inner().unwrap();
    assert_no_fault(&tally);
    assert_eq!(tally.words, 2 * bytes, "each byte is compared in both versions");
}

/// The intrinsics that no proof covers, and those that do more than compute, which other tests have.
/// Any other, and so any new one, must mean the same in a formula as in the interpreter.
const NOT_COMPUTED: &str = "canonicalize sin cos tan asin acos atan sinh cosh tanh exp exp2 exp10 log log2 log10 \
    pow atan2 powi ldexp frexp modf lrint llrint lround llround vscale stepvector get.active.lane.mask is.constant \
    objectsize launder.invariant.group masked.load masked.store masked.gather masked.scatter load.relative \
    invariant.start invariant.end va_start va_end va_copy stacksave stackrestore \
    ptrmask threadlocal.address donothing assume sideeffect experimental.noalias.scope.decl prefetch memcpy \
    memmove memcpy.inline memset memset.inline lifetime.start lifetime.end trap debugtrap ubsantrap";

/// The result and the arguments of a call to `which`, for integers or floats of the type `T`.
fn signature(which: Intrinsic) -> (String, String) {
    use Intrinsic::*;
    let factor = |first: Intrinsic| 2 + which as usize - first as usize;
    let (result, arguments) = match which {
        Abs | Ctlz | Cttz => ("T", "T %a, i1 FLAG"),
        FShl | FShr | Fma | FMulAdd => ("T", "T %a, T %b, T %c"),
        SCmp | UCmp => ("i3", "T %a, T %b"),
        FpToSiSat | FpToUiSat => ("i32", "T %a"),
        IsFpClass => ("i1", "T %a, i32 MASK"),
        ExpectWithProbability => ("T", "T %a, T %b, double 0.5"),
        VectorReduceFAdd | VectorReduceFMul => ("T", "T %a, <4 x T> %v"),
        VectorReverse => ("<4 x T>", "<4 x T> %v"),
        VectorInsert => ("<4 x T>", "<4 x T> %v, <2 x T> %w, i64 2"),
        VectorExtract => ("<2 x T>", "<4 x T> %v, i64 2"),
        Ctpop | Bswap | BitReverse => ("T", "T %a"),
        _ if (FAbs..=RoundEven).contains(&which) => ("T", "T %a"),
        _ if (SAddWithOverflow..=UMulWithOverflow).contains(&which) => ("{T, i1}", "T %a, T %b"),
        _ if (VectorReduceAdd..=VectorReduceFMinimum).contains(&which) => ("T", "<4 x T> %v"),
        _ if (VectorInterleave2..=VectorInterleave8).contains(&which) => {
            let factor = factor(VectorInterleave2);
            return (format!("<{} x T>", 2 * factor), vec!["<2 x T> %w"; factor].join(", "));
        }
        _ if (VectorDeinterleave2..=VectorDeinterleave8).contains(&which) => {
            let factor = factor(VectorDeinterleave2);
            return (
                format!("{{{}}}", vec!["<2 x T>"; factor].join(", ")),
                format!("<{} x T> %u", 2 * factor),
            );
        }
        _ => ("T", "T %a, T %b"),
    };
    (result.into(), arguments.into())
}

#[test]
fn each_intrinsic_has_one_meaning_or_is_listed() {
    let comparer = Comparer { seed: 0, inputs: 24, tally: Mutex::default() };
    let is_listed =
        |which: &&Intrinsic| NOT_COMPUTED.split(' ').any(|name| name == which.keyword());
    for &which in Intrinsic::ALL.iter().filter(|which| !is_listed(which)) {
        let (result, arguments) = signature(which);
        let mut parameters: Vec<&str> =
            arguments.split(", ").filter(|it| it.contains('%')).collect();
        parameters.dedup();
        let types: Vec<&str> =
            arguments.split(", ").map(|it| it.rsplit_once(' ').unwrap().0).collect();
        let template = format!(
            "declare {result} @llvm.{which}({})\n define {result} @f({}) {{ %r = call {result} @llvm.{which}({arguments})  ret {result} %r }}",
            types.join(", "),
            parameters.join(", "),
        );
        let mut proofs = Vec::new();
        for (index, ty) in ["i5", "i16", "i64", "half", "float", "double"].into_iter().enumerate() {
            let mask = (mix(index as u64, 0) & word::mask(10)).to_string();
            let text = template
                .replace('T', ty)
                .replace("FLAG", ["true", "false"][index % 2])
                .replace("MASK", &mask);
            let valid = passwright_llvm::read(text.as_bytes())
                .ok()
                .filter(|it| passwright_ir::verify(it).is_ok());
            proofs.extend(valid.and_then(|module| compare(&module, &comparer)));
        }
        assert!(
            proofs.len() >= 2 && proofs.iter().all(|it| *it == Proof::Open("compared".into())),
            "{which}: {proofs:?}"
        );
    }
    assert_no_fault(&comparer.tally.lock().unwrap());
}
