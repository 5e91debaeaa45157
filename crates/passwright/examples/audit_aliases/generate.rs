//! Random programs that are dense in what alias analysis can get wrong: narrow arithmetic that
//! wraps, pointers that go round loops and through memory, and cycles with several entries.
//!
//! Objects are large and indices small, so most accesses are in bounds. One that is not ends the
//! run, and the comparisons before it still count.

use passwright::flow::{Dominators, Graph};
use passwright::testgen::Dice;

const PRELUDE: &str = "\
target triple = \"x86_64-pc-linux-gnu\"
@g = global [8192 x i8] zeroinitializer
@h = global [8192 x i8] zeroinitializer
@tiny = global i64 0
@cell = global ptr getelementptr (i8, ptr @g, i64 4096)
@state = global i64 1

define i8 @any() {
  %old = load i64, ptr @state
  %product = mul i64 %old, 6364136223846793005
  %new = add i64 %product, 1442695040888963407
  store i64 %new, ptr @state
  %high = lshr i64 %new, 56
  %byte = trunc i64 %high to i8
  %near_zero = ashr i8 %byte, 5
  %flip = shl i8 %byte, 7
  %edge = xor i8 %near_zero, %flip
  ret i8 %edge
}

define void @main() {
  br label %again
again:
  call void @f(ptr getelementptr (i8, ptr @g, i64 4100), ptr getelementptr (i8, ptr @h, i64 4096))
  br label %again
}

define void @f(ptr %p, ptr %q) {
  %a = alloca [8192 x i8]
  %b = alloca [8192 x i8]
  %amid = getelementptr inbounds i8, ptr %a, i64 4096
  %bmid = getelementptr inbounds i8, ptr %b, i64 4096
  %gmid = getelementptr inbounds i8, ptr @g, i64 4096
  %seed = call i8 @any()
  %wide = sext i8 %seed to i64
  br label %b0
";

const TYPES: [&str; 3] = ["ptr", "i8", "i64"];
const POINTER: usize = 0;
const NARROW: usize = 1;
const WIDE: usize = 2;

/// The values that are available, for each of `TYPES`.
type Scope = [Vec<String>; 3];

struct Cfg(Vec<Vec<usize>>);

impl Graph for Cfg {
    type Node = usize;

    fn node_bound(&self) -> usize {
        self.0.len()
    }

    fn entry(&self) -> usize {
        0
    }

    fn successors(&self, block: usize) -> impl Iterator<Item = usize> {
        self.0[block].iter().copied()
    }
}

/// A module whose `main` runs until it is stopped.
pub fn program(seed: u64) -> String {
    let dice = &mut Dice::seeded(seed);
    let count = 2 + dice.below(6);
    let mut edges = |block| match (block + 1, 1 + dice.below(count - 1)) {
        (next, _) if next == count => vec![],
        (next, other) if other == next => vec![next],
        (next, other) => vec![next, other],
    };
    let cfg = Cfg((0..count).map(&mut edges).collect());
    let dominators = Dominators::new(&cfg);
    let first: [&[&str]; 3] =
        [&["%p", "%q", "%amid", "%bmid", "%gmid"], &["%seed"], &["%wide", "0"]];
    let mut scopes: Vec<Scope> =
        vec![first.map(|names| names.iter().map(|&name| name.into()).collect()); count];
    let mut bodies = vec![String::new(); count];
    let phi_types =
        |block| if block == 0 { &[][..] } else { &[POINTER, POINTER, NARROW, WIDE][..] };
    for &block in dominators.preorder() {
        let mut scope = scopes[dominators.immediate_dominator(block).unwrap_or(0)].clone();
        for (nth, &ty) in phi_types(block).iter().enumerate() {
            scope[ty].push(format!("%phi{block}.{nth}"));
        }
        for nth in 0..4 + dice.below(12) {
            bodies[block] += &statement(dice, &mut scope, &format!("%v{block}.{nth}"));
        }
        scopes[block] = scope;
    }
    let mut text = PRELUDE.to_owned();
    for block in cfg.nodes() {
        text += &format!("b{block}:\n");
        for (nth, &ty) in phi_types(block).iter().enumerate() {
            let name = format!("%phi{block}.{nth}");
            let mut inputs = Vec::new();
            for from in cfg.nodes().filter(|&from| cfg.0[from].contains(&block)) {
                let mut input = pick(dice, &scopes[from][ty]);
                if dominators.dominates(block, from) && dice.chance(50) {
                    let next = format!("{name}.from{from}");
                    bodies[from] += &format!("  {next} = {}\n", step(dice, ty, &name));
                    input = next;
                }
                inputs.push(format!("[ {input}, %b{from} ]"));
            }
            text += &format!("  {name} = phi {} {}\n", TYPES[ty], inputs.join(", "));
        }
        // An edge to a block that dominates its source never goes to a higher number.
        text += &bodies[block];
        text += &match cfg.0[block][..] {
            [next] => format!("  br label %b{next}\n"),
            [a, b] => format!(
                "  %coin{block} = call i8 @any()\n  %c{block} = trunc i8 %coin{block} to i1\n  br i1 %c{block}, label %b{a}, label %b{b}\n"
            ),
            _ => "  ret void\n".to_owned(),
        };
    }
    text + "}\n"
}

/// Prefers the newest values, so that chains grow.
fn pick(dice: &mut Dice, values: &[String]) -> String {
    let reach = if dice.chance(60) { values.len().min(3) } else { values.len() };
    values[values.len() - 1 - dice.below(reach)].clone()
}

fn small(dice: &mut Dice) -> i8 {
    dice.pick(&[1, 1, 2, 3, 4, 4, 8, -1, -2, -4])
}

fn wrap_flags(dice: &mut Dice) -> &'static str {
    dice.weighted(&[(8, ""), (3, "nsw"), (1, "nuw")])
}

fn step(dice: &mut Dice, ty: usize, value: &str) -> String {
    match ty {
        POINTER => format!(
            "getelementptr {} i8, ptr {value}, i64 {}",
            dice.pick(&["", "inbounds"]),
            small(dice)
        ),
        _ => format!("add {} {} {value}, {}", wrap_flags(dice), TYPES[ty], small(dice)),
    }
}

fn statement(dice: &mut Dice, scope: &mut Scope, name: &str) -> String {
    let [pointer, narrow, wide] = [POINTER, NARROW, WIDE].map(|ty| pick(dice, &scope[ty]));
    let ty = dice.below(TYPES.len());
    let integer = dice.pick(&[NARROW, NARROW, WIDE]);
    let (left, right) = (pick(dice, &scope[integer]), pick(dice, &scope[integer]));
    let mut before = String::new();
    let (ty, operation) = match dice.below(20) {
        0..=5 => {
            return format!(
                "  store {} 0, ptr {pointer}, align 1\n",
                dice.pick(&["i8", "i8", "i16", "i32"])
            );
        }
        6 => return format!("  store ptr {pointer}, ptr @cell\n  store i64 0, ptr @tiny\n"),
        7 => (POINTER, "load ptr, ptr @cell".to_owned()),
        8..=10 => {
            let flags = dice.weighted(&[(4, ""), (8, "inbounds"), (1, "inbounds nuw")]);
            let index =
                if dice.chance(30) { format!("i8 {narrow}") } else { format!("i64 {wide}") };
            (
                POINTER,
                format!(
                    "getelementptr {flags} [{} x i8], ptr {pointer}, {index}",
                    dice.pick(&[1, 1, 2, 3, 4])
                ),
            )
        }
        11..=13 => {
            let value = pick(dice, &scope[ty]);
            (ty, step(dice, ty, &value))
        }
        14 => (
            WIDE,
            format!(
                "{} i8 {narrow} to i64",
                dice.weighted(&[(5, "sext"), (5, "zext"), (1, "zext nneg")])
            ),
        ),
        15 => (
            integer,
            format!(
                "{} {} {} {left}, {right}",
                dice.pick(&["add", "sub"]),
                wrap_flags(dice),
                TYPES[integer]
            ),
        ),
        16 => {
            let op = dice.pick(&[
                "mul",
                "shl",
                "mul nsw",
                "shl nuw",
                "and",
                "and",
                "urem",
                "or",
                "or disjoint",
            ]);
            (integer, format!("{op} {} {left}, {}", TYPES[integer], dice.pick(&[1, 2, 3, 6])))
        }
        17 if dice.chance(50) => (NARROW, format!("lshr i8 {narrow}, {}", dice.below(8))),
        17 => (NARROW, format!("trunc {} i64 {wide} to i8", wrap_flags(dice))),
        18 => (NARROW, "call i8 @any()".to_owned()),
        _ => {
            before = format!("  {name}.c = trunc i8 {narrow} to i1\n");
            let (a, b, text) = (pick(dice, &scope[ty]), pick(dice, &scope[ty]), TYPES[ty]);
            (ty, format!("select i1 {name}.c, {text} {a}, {text} {b}"))
        }
    };
    scope[ty].push(name.to_owned());
    format!("{before}  {name} = {operation}\n")
}
