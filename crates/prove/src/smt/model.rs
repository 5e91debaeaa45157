//! Values for the symbols of a formula: how a solver's are read, and what a term is under them.

use hashbrown::HashMap;
use passwright_core::Int;

use super::{Memo, Op, Sort, Symbol, TRUE, Term, Terms};

/// A symbol of some sort, with values for its arguments.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Application {
    pub symbol: Symbol,
    pub sort: Sort,
    pub args: Vec<u64>,
}

/// A value for each symbol. A truth is one bit, and all picks from a set are the same.
pub(crate) struct Model<'t> {
    terms: &'t Terms,
    /// The values that were given or have been needed.
    pub table: HashMap<Application, Int>,
    /// Gives all other values.
    fallback: &'t dyn Fn(&Application) -> u64,
    memo: Memo,
}

fn width_of(sort: Sort) -> u32 {
    if let Sort::Bits(width) = sort { width } else { 1 }
}

impl<'t> Model<'t> {
    pub fn new(terms: &'t Terms, fallback: &'t dyn Fn(&Application) -> u64) -> Self {
        Self { terms, table: HashMap::new(), fallback, memo: Memo::new() }
    }

    /// The model in `reply`, which is what a solver printed for the values of the terms `asked`.
    pub fn read(terms: &'t Terms, asked: &[Term], reply: &str) -> Option<Self> {
        let texts = values_in(reply).filter(|texts| texts.len() == asked.len())?;
        let read = |(&term, text): (&Term, &str)| {
            Some((term, read_value(text, width_of(terms.sort(term)))?))
        };
        let values: HashMap<Term, Int> =
            asked.iter().zip(texts).map(read).collect::<Option<_>>()?;
        let mut model = Self::new(terms, &|_| 0);
        for &term in asked {
            let value = |arg: Term| terms.value(arg).or_else(|| values.get(&arg).cloned());
            if let Some(application) = application(terms, term, value) {
                model.table.insert(application, values[&term].clone());
            }
        }
        Some(model)
    }

    /// The value of a term of bits.
    pub fn value(&mut self, term: Term) -> Int {
        self.terms.value(self.evaluate(term)).expect("a term without symbols is a constant")
    }

    /// The same, for at most 64 bits.
    pub fn number(&mut self, term: Term) -> u64 {
        self.value(term).to_u64().expect("the term has at most 64 bits")
    }

    pub fn holds(&mut self, term: Term) -> bool {
        self.evaluate(term) == TRUE
    }

    fn evaluate(&mut self, root: Term) -> Term {
        let Self { terms, table, fallback, memo } = self;
        terms.substitute(root, memo, |_| true, &mut |term| {
            let Some(application) = application(terms, term, |arg| terms.value(arg)) else {
                return terms.as_pick(term).expect("a leaf is a symbol or a pick").1;
            };
            let sort = application.sort;
            let made_up = |it: &Application| Int::from_u64(width_of(sort), fallback(it));
            let value = table.entry(application).or_insert_with_key(made_up);
            if sort == Sort::Bool {
                terms.truth(!value.is_zero())
            } else {
                terms.int(value.clone())
            }
        })
    }
}

/// `term` as an application, if it is a symbol. Only the low 64 bits of an argument count.
fn application(
    terms: &Terms,
    term: Term,
    value: impl Fn(Term) -> Option<Int>,
) -> Option<Application> {
    let node = terms.node(term);
    let Op::Symbol(symbol) = node.op else { return None };
    let args = node.args.iter().map(|&arg| value(arg)?.zext(64).to_u64()).collect::<Option<_>>()?;
    Some(Application { symbol, sort: node.sort, args })
}

/// The second item of each pair in `((term value) (term value) ...)`.
fn values_in(reply: &str) -> Option<Vec<&str>> {
    let (mut values, mut depth, mut start, mut previous) = (Vec::new(), 0u32, 0, ' ');
    for (at, letter) in reply.char_indices() {
        let follows_gap = previous.is_whitespace() || matches!(previous, '(' | ')');
        match (letter, depth) {
            (')', _) => {
                depth = depth.checked_sub(1)?;
                if depth == 1 {
                    values.push(reply.get(start..at)?.trim());
                }
            }
            _ if letter.is_whitespace() => {}
            (_, 2) if follows_gap => start = at,
            ('(', _) | (_, 2..) => {}
            _ => return None,
        }
        depth += u32::from(letter == '(');
        previous = letter;
    }
    (depth == 0).then_some(values)
}

fn read_value(text: &str, width: u32) -> Option<Int> {
    let (digits, radix) = match text {
        "true" => ("1", 2),
        "false" => ("0", 2),
        _ if text.starts_with("#b") => (&text[2..], 2),
        _ if text.starts_with("#x") => (&text[2..], 16),
        _ => (text.strip_prefix("(_ bv")?.split(' ').next()?, 10),
    };
    let is_number =
        (1..=width as usize).contains(&digits.len()) && digits.chars().all(|it| it.is_digit(radix));
    is_number.then(|| Int::from_digits(width, false, digits.as_bytes(), radix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_read_in_each_solvers_spelling() {
        let reply = "((t1 #x0f)\n ((f t2) (_ bv7 8))\n(t3 #b101) (t4 true))";
        let read = |text| read_value(text, 8).and_then(|it| it.to_u64());
        let values: Vec<_> = values_in(reply).unwrap().into_iter().map(read).collect();
        assert_eq!(values, [15, 7, 5, 1].map(Some));
    }

    #[test]
    fn nonsense_is_no_model() {
        for reply in ["((t1 #x0f)", "((t1 #x0f)))", "(error \"é\")", "sat", "(() ())"] {
            let values = values_in(reply).unwrap_or_default();
            assert!(values.iter().all(|text| read_value(text, 8).is_none()), "{reply}");
        }
        for text in ["#x", "#xg", "#b2", "(_ bv 8)", "(_ bv-1 8)", "é"] {
            assert_eq!(read_value(text, 8), None, "{text}");
        }
    }
}
