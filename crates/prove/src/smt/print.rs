//! Writes a formula as a script of SMT-LIB 2.6.

use std::fmt::Write;

use hashbrown::HashMap;
use passwright_core::{FloatFormat, FloatOp, Int, IntOp};

use super::{FpOp, Node, Op, Sort, Term, Terms, fields};

/// A script, and the terms whose values it asks for if it can be satisfied.
pub(crate) struct Script {
    pub text: String,
    pub asked: Vec<Term>,
}

impl Terms {
    /// Asks whether some values of the other symbols make `formula` hold for all values of the
    /// [chosen](super::Symbol::is_chosen) ones. There is no script if SMT-LIB can't say that.
    pub fn script(&self, formula: Term, wants_model: bool) -> Option<Script> {
        let mut printer = Printer { terms: self, functions: HashMap::new(), text: String::new() };
        let (mut bound, mut lets, mut depth, mut asked) =
            (String::new(), String::new(), 0, Vec::new());
        let (mut has_floats, mut has_functions) = (false, false);
        for term in
            self.reachable([formula], |node| !matches!(node.op, Op::Bool(_) | Op::Number(_)))
        {
            let (node, name) = (self.node(term), printer.name(term));
            let (sort, symbol) =
                (sort(node.sort), self.node(self.as_pick(term).map_or(term, |it| it.1)));
            has_floats |= matches!(node.op, Op::Fp(_));
            if let Op::Symbol(_) = node.op {
                has_functions |= !node.args.is_empty();
                asked.extend(node.args.iter().copied().chain([term]));
            }
            let is_variable = matches!(symbol.op, Op::Symbol(_)) && symbol.args.is_empty();
            match (node.has_chosen, is_variable, &node.op) {
                (true, _, Op::Fp(FpOp::Encode)) => return None,
                (true, true, _) => bound += &format!("({name} {sort})"),
                (true, false, _) => {
                    lets += &format!("(let (({name} {}))\n", printer.expression(&node));
                    depth += 1;
                }
                (false, true, _) => printer.line(format_args!("(declare-fun {name} () {sort})")),
                (false, _, Op::Fp(FpOp::Encode)) => printer.encode(&name, &node),
                (false, ..) => {
                    let expression = printer.expression(&node);
                    printer.line(format_args!("(define-fun {name} () {sort} {expression})"));
                }
            }
        }
        let root = printer.name(formula);
        let logic = match (has_floats || !bound.is_empty(), has_functions) {
            (true, _) => "ALL",
            (false, true) => "QF_UFBV",
            (false, false) => "QF_BV",
        };
        let body = match bound.is_empty() {
            true => root,
            false => format!("(forall ({bound})\n{lets}{root}{})", ")".repeat(depth)),
        };
        printer.line(format_args!("(assert {body})\n(check-sat)"));
        asked.retain(|&term| wants_model && self.value(term).is_none());
        asked.sort_unstable();
        asked.dedup();
        let mut options = "";
        if !asked.is_empty() {
            let names: Vec<String> = asked.iter().map(|&term| printer.name(term)).collect();
            printer.line(format_args!("(get-value ({}))", names.join(" ")));
            options = "(set-option :produce-models true)\n";
        }
        Some(Script { text: format!("{options}(set-logic {logic})\n{}", printer.text), asked })
    }
}

struct Printer<'t> {
    terms: &'t Terms,
    /// The number of each function that has been declared, by what it stands for and its sorts.
    functions: HashMap<(Op, Op, String), usize>,
    text: String,
}

impl Printer<'_> {
    fn line(&mut self, line: std::fmt::Arguments<'_>) {
        writeln!(self.text, "{line}").expect("a string takes any text");
    }

    fn name(&self, term: Term) -> String {
        match &self.terms.node(term).op {
            Op::Bool(truth) => truth.to_string(),
            Op::Number(value) => number(value),
            _ => format!("t{}", term.0),
        }
    }

    /// SMT-LIB has no function from a float to its bits, so they are a variable that decodes to it.
    fn encode(&mut self, name: &str, node: &Node) {
        let [float, nan] = [0, 1].map(|index| self.name(node.args[index]));
        let decode = to_fp("to_fp", self.terms.sort(node.args[0]));
        self.line(format_args!("(declare-fun {name} () {})", sort(node.sort)));
        self.line(format_args!(
            "(assert (ite (fp.isNaN {float}) (= {name} {nan}) (= ({decode} {name}) {float})))"
        ));
    }

    /// The application of the function `symbol`, or of the one that `op` picks from it.
    fn application(&mut self, op: &Op, symbol: &Node) -> String {
        let sorts: Vec<String> =
            symbol.args.iter().map(|&arg| sort(self.terms.sort(arg))).collect();
        let signature = format!("({}) {}", sorts.join(" "), sort(symbol.sort));
        let next = self.functions.len();
        let number = *self
            .functions
            .entry((op.clone(), symbol.op.clone(), signature.clone()))
            .or_insert(next);
        if number == next {
            self.line(format_args!("(declare-fun f{number} {signature})"));
        }
        self.apply(&format!("f{number}"), &symbol.args)
    }

    fn apply(&self, head: &str, args: &[Term]) -> String {
        let names: Vec<String> = args.iter().map(|&arg| self.name(arg)).collect();
        format!("({head} {})", names.join(" "))
    }

    fn expression(&mut self, node: &Node) -> String {
        let width = if let Sort::Bits(width) = node.sort { width } else { 0 };
        let nested = |head: &str, parts: Vec<String>| {
            let rest: String = parts[1..].iter().map(|part| format!(" {part})")).collect();
            format!("{}{}{rest}", format!("({head} ").repeat(parts.len() - 1), parts[0])
        };
        let head = match &node.op {
            Op::Bool(_) | Op::Number(_) => unreachable!("a constant is its own name"),
            Op::Symbol(_) => return self.application(&node.op, node),
            Op::Pick(_) => return self.application(&node.op, &self.terms.node(node.args[0])),
            Op::Concat => {
                return nested("concat", node.args.iter().map(|&arg| self.name(arg)).collect());
            }
            Op::Sum(numbers) => {
                let product = |(&arg, factor): (&Term, &Int)| match factor.to_i64() {
                    _ if factor.to_u64() == Some(1) => self.name(arg),
                    Some(-1) => self.apply("bvneg", &[arg]),
                    _ => self.apply(&format!("bvmul {}", number(factor)), &[arg]),
                };
                let constant = numbers.last().filter(|it| !it.is_zero()).map(number);
                return nested(
                    "bvadd",
                    node.args.iter().zip(numbers).map(product).chain(constant).collect(),
                );
            }
            Op::Not => "not".into(),
            Op::And => "and".into(),
            Op::Ite => "ite".into(),
            Op::Eq => "=".into(),
            Op::Less { signed } => if *signed { "bvslt" } else { "bvult" }.into(),
            // SMT-LIB and LLVM have the same names for these.
            Op::Binary(op) => format!("bv{}", IntOp::keyword(*op)),
            Op::Extract(low) => format!("(_ extract {} {low})", low + width - 1),
            Op::SignExtend => format!("(_ sign_extend {})", width - self.terms.width(node.args[0])),
            Op::Fp(op) => float_operation(*op, node.sort, width),
        };
        self.apply(&head, &node.args)
    }
}

fn float_operation(op: FpOp, sort: Sort, width: u32) -> String {
    let name = match op {
        FpOp::Decode => return to_fp("to_fp", sort),
        FpOp::Convert | FpOp::FromInt { signed: true } => return to_fp("to_fp", sort) + " RNE",
        FpOp::FromInt { signed: false } => return to_fp("to_fp_unsigned", sort) + " RNE",
        FpOp::ToInt { signed: true } => return format!("(_ fp.to_sbv {width}) RTZ"),
        FpOp::ToInt { signed: false } => return format!("(_ fp.to_ubv {width}) RTZ"),
        FpOp::Encode | FpOp::Arithmetic(FloatOp::Rem) => unreachable!("SMT-LIB has no {op:?}"),
        FpOp::Arithmetic(FloatOp::Add) => "fp.add RNE",
        FpOp::Arithmetic(FloatOp::Sub) => "fp.sub RNE",
        FpOp::Arithmetic(FloatOp::Mul) => "fp.mul RNE",
        FpOp::Arithmetic(FloatOp::Div) => "fp.div RNE",
        FpOp::Sqrt => "fp.sqrt RNE",
        FpOp::Fma => "fp.fma RNE",
        FpOp::Floor => "fp.roundToIntegral RTN",
        FpOp::Ceil => "fp.roundToIntegral RTP",
        FpOp::Trunc => "fp.roundToIntegral RTZ",
        FpOp::Round => "fp.roundToIntegral RNA",
        FpOp::RoundEven => "fp.roundToIntegral RNE",
        FpOp::Less => "fp.lt",
        FpOp::Equal => "fp.eq",
        FpOp::IsNan => "fp.isNaN",
    };
    name.into()
}

fn to_fp(name: &str, sort: Sort) -> String {
    let Sort::Float(format) = sort else { unreachable!("the result is a float") };
    indexed(name, format)
}

fn indexed(name: &str, format: FloatFormat) -> String {
    let (exponent, fraction) = fields(format).expect("only these formats become floats");
    format!("(_ {name} {exponent} {})", fraction + 1)
}

fn sort(sort: Sort) -> String {
    match sort {
        Sort::Bool => "Bool".into(),
        Sort::Bits(width) => format!("(_ BitVec {width})"),
        Sort::Float(format) => indexed("FloatingPoint", format),
    }
}

fn number(value: &Int) -> String {
    if let Some(small) = value.to_u128() {
        return format!("(_ bv{small} {})", value.width());
    }
    let bits: String = value.to_le_bytes().iter().rev().map(|byte| format!("{byte:08b}")).collect();
    format!("#b{}", &bits[bits.len() - value.width() as usize..])
}
