//! Turns the tables in `xtask/fixtures/vectors` into functions that each call one intrinsic.
//!
//! A line is `NAMES: RESULT OPERAND... | TYPE...`, and has a case for each name and each type.
//! `{a,b}` stands for both. Types are spelled as in the names of intrinsics.
//!
//! | Word | Meaning |
//! |---|---|
//! | `T`, `W`, `P` | The type after `\|`, with lanes twice as wide, and with half as many of those |
//! | `TYPE%A..B`, `TYPE=A..B` | Lanes from that range; a constant from it, with a case for each |
//! | `TYPE@OTHER` | A value of another type: an operand is cast, and a result cut |
//! | `"text"` | Metadata |
//! | `mask`, `length` | A mask and an explicit length for `T` |
//! | `in`, `out`, `ins`, `outs` | The address to load from or store to, and a vector of such |
//! | `TYPE*N`, `TYPE,TYPE` | A struct as the result |
//! | `TYPE!` | A result whose disabled lanes are cleared |

use anyhow::{Context, Result};

/// The most bytes of an operand.
const ROOM: usize = 128;

/// A function `(ptr %in, ptr %out)`.
pub struct Case {
    pub title: String,
    pub body: String,
}

/// The cases of `table`, with at most about `most` values of each constant.
pub fn cases(table: &str, most: usize) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for line in table.lines() {
        let (names, rest) = line.split_once(':').context("a line has no names")?;
        let (words, types) = rest.split_once('|').unwrap_or((rest, "i8"));
        let names: Vec<String> = names.split_whitespace().flat_map(alternatives).collect();
        for (name, ty) in
            names.iter().flat_map(|it| types.split_whitespace().map(move |ty| (it, ty)))
        {
            let ty = Type::parse(ty)?;
            for words in alternatives(words) {
                for words in with_constants(&words, most)? {
                    let title = format!("{name}:{words} with T = {}", ty.text());
                    cases
                        .push(Case { body: body(name, &words, ty).context(title.clone())?, title });
                }
            }
        }
    }
    Ok(cases)
}

fn alternatives(text: &str) -> Vec<String> {
    let Some((before, (choices, after))) =
        text.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
    else {
        return vec![text.to_owned()];
    };
    choices.split(',').flat_map(|it| alternatives(&format!("{before}{it}{after}"))).collect()
}

fn range(text: &str) -> Result<(i64, i64)> {
    let (least, most) = text.split_once("..").context("a range has no dots")?;
    Ok((least.parse()?, most.parse()?))
}

/// `words`, once for each value of its constants.
fn with_constants(words: &str, most: usize) -> Result<Vec<String>> {
    let mut all = vec![String::new()];
    for word in words.split_whitespace() {
        let spellings = match word.split_once('=') {
            Some((ty, values)) => {
                let (first, last) = range(values)?;
                // An odd step varies the low bits too.
                let step = ((last - first) as usize / most) | 1;
                (first..=last).step_by(step).map(|value| format!("{ty}={value}")).collect()
            }
            None => vec![word.to_owned()],
        };
        all = all
            .iter()
            .flat_map(|it| spellings.iter().map(move |word| format!("{it} {word}")))
            .collect();
    }
    Ok(all)
}

#[derive(Clone, Copy)]
struct Type {
    is_scalable: bool,
    /// Zero for a scalar.
    lanes: u32,
    is_float: bool,
    bits: u32,
}

impl Type {
    fn parse(word: &str) -> Result<Self> {
        let (lanes, bits) = word.split_once(['i', 'f']).context("a type has no lanes")?;
        Ok(Self {
            is_scalable: word.starts_with("nx"),
            lanes: lanes.trim_start_matches(['n', 'x', 'v']).parse().unwrap_or(0),
            is_float: word.contains('f'),
            bits: bits.parse()?,
        })
    }

    /// The type that `word` names, if `T` is this.
    fn named(self, word: &str) -> Result<Self> {
        match word {
            "T" => Ok(self),
            "W" => Ok(Self { bits: 2 * self.bits, ..self }),
            "P" => Ok(Self { bits: 2 * self.bits, lanes: self.lanes / 2, ..self }),
            _ => Self::parse(word),
        }
    }

    fn of_ints(self, bits: u32) -> Self {
        Self { is_float: false, bits, ..self }
    }

    fn of(self, lane: &str) -> String {
        match (self.lanes, self.is_scalable) {
            (0, _) => lane.to_owned(),
            (lanes, false) => format!("<{lanes} x {lane}>"),
            (lanes, true) => format!("<vscale x {lanes} x {lane}>"),
        }
    }

    fn text(self) -> String {
        match (self.is_float, self.bits) {
            (false, bits) => self.of(&format!("i{bits}")),
            (true, 32) => self.of("float"),
            (true, _) => self.of("double"),
        }
    }

    fn constant(self, value: impl std::fmt::Display) -> String {
        if self.lanes == 0 { value.to_string() } else { format!("splat (i{} {value})", self.bits) }
    }
}

struct Body {
    lines: Vec<String>,
    /// The type `T`.
    data: Type,
    loaded: usize,
}

impl Body {
    /// Adds an instruction, and gives its name.
    fn add(&mut self, instruction: String) -> String {
        let name = format!("%v{}", self.lines.len());
        self.lines.push(format!("{name} = {instruction}"));
        name
    }

    /// The next operand from `%in`. Floats are quarters, so that no NaN arises.
    fn load(&mut self, ty: Type) -> String {
        let (text, bytes) = (ty.text(), ty.of_ints(8).text());
        if ty.is_float || ty.bits == 1 {
            let small = self.load(ty.of_ints(8));
            if ty.bits == 1 {
                return self.add(format!("trunc {bytes} {small} to {text}"));
            }
            let whole = self.add(format!("sitofp {bytes} {small} to {text}"));
            let lane = Type { lanes: 0, ..ty }.text();
            let quarter =
                if ty.lanes == 0 { "0.25".into() } else { format!("splat ({lane} 0.25)") };
            return self.add(format!("fmul {text} {whole}, {quarter}"));
        }
        self.loaded += 1;
        let place = self.add(format!("getelementptr i8, ptr %in, i32 {}", self.loaded * ROOM));
        self.add(format!("load {text}, ptr {place}, align 8"))
    }

    fn within(&mut self, ty: Type, (least, most): (i64, i64)) -> String {
        let (text, any) = (ty.text(), self.load(ty));
        let offset = self.add(format!("urem {text} {any}, {}", ty.constant(most - least + 1)));
        self.add(format!("add {text} {offset}, {}", ty.constant(least)))
    }

    /// The type and the value of the operand `word`.
    fn operand(&mut self, word: &str) -> Result<String> {
        let data = self.data;
        let (ty, value) = if let Some((ty, source)) = word.split_once('@') {
            let (ty, source) = (data.named(ty)?.text(), self.operand(source)?);
            (ty.clone(), self.add(format!("bitcast {source} to {ty}")))
        } else if let Some((ty, values)) = word.split_once('%') {
            (data.named(ty)?.text(), self.within(data.named(ty)?, range(values)?))
        } else if let Some((ty, value)) = word.split_once('=') {
            (data.named(ty)?.text(), data.named(ty)?.constant(value))
        } else {
            match word {
                _ if word.starts_with('"') => ("metadata".into(), format!("!{word}")),
                "in" | "out" => ("ptr".into(), format!("%{word}")),
                "ins" | "outs" => {
                    let (indices, base) = (self.operand("T%0..100")?, word.trim_end_matches('s'));
                    (data.of("ptr"), self.add(format!("getelementptr i8, ptr %{base}, {indices}")))
                }
                "mask" => (data.of_ints(1).text(), self.load(data.of_ints(1))),
                "length" => {
                    let scale = self.add("call i32 @llvm.vscale()".into());
                    let scale = if data.is_scalable { &scale } else { "1" };
                    let lanes = self.add(format!("mul i32 {scale}, {}", data.lanes));
                    let (end, any) =
                        (self.add(format!("add i32 {lanes}, 1")), self.operand("i32")?);
                    ("i32".into(), self.add(format!("urem {any}, {end}")))
                }
                _ => (data.named(word)?.text(), self.load(data.named(word)?)),
            }
        };
        Ok(format!("{ty} {value}"))
    }

    fn store(&mut self, ty: Type, mut value: String, offset: usize) {
        let mut text = ty.text();
        if ty.bits == 1 {
            let bytes = ty.of_ints(8).text();
            (value, text) = (self.add(format!("zext {text} {value} to {bytes}")), bytes);
        }
        let place = self.add(format!("getelementptr i8, ptr %out, i32 {offset}"));
        self.lines.push(format!("store {text} {value}, ptr {place}, align 8"));
    }
}

fn body(name: &str, words: &str, data: Type) -> Result<String> {
    let (mut body, mut words) =
        (Body { lines: Vec::new(), data, loaded: 0 }, words.split_whitespace());
    let result = words.next().context("a line has no result")?;
    let words: Vec<&str> = words.collect();
    let operands = words.iter().map(|word| body.operand(word)).collect::<Result<Vec<_>>>()?;
    let call = |ty: &str| format!("call {ty} @llvm.{name}({})", operands.join(", "));
    let members: Vec<&str> = match result.split_once('*') {
        Some((ty, count)) => vec![ty; count.parse()?],
        None => result.trim_end_matches('!').split(',').collect(),
    };
    if result == "void" {
        body.lines.push(call("void"));
    } else if let Some((narrow, wide)) = result.split_once('@') {
        let (ty, wide) = (data.named(narrow)?, data.named(wide)?.text());
        let value = body.add(call(&wide));
        let value = body.add(format!("trunc {wide} {value} to {}", ty.text()));
        body.store(ty, value, 0);
    } else if let [only] = members[..] {
        let (ty, text) = (data.named(only)?, data.named(only)?.text());
        let mut value = body.add(call(&text));
        if result.ends_with('!') {
            let given = |word| Some(&operands[words.iter().position(|it| *it == word)?]);
            let (mask, length) = given("mask").zip(given("length")).context("`!` needs both")?;
            value = body.add(format!(
                "call {text} @llvm.vp.merge({mask}, {text} {value}, {text} zeroinitializer, {length})"
            ));
        }
        body.store(ty, value, 0);
    } else {
        let types = members.iter().map(|word| data.named(word)).collect::<Result<Vec<_>>>()?;
        let text =
            format!("{{{}}}", types.iter().map(|ty| ty.text()).collect::<Vec<_>>().join(", "));
        let whole = body.add(call(&text));
        for (index, ty) in types.into_iter().enumerate() {
            let member = body.add(format!("extractvalue {text} {whole}, {index}"));
            body.store(ty, member, index * ROOM / 4);
        }
    }
    Ok(body.lines.join("\n  "))
}
