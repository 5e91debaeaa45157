//! A compiler for a small language, from source text to a program that gdb can step through.
//!
//! ```sh
//! cargo run -p passwright-scalar --example small_language -- primes.small primes      # add -O to optimise
//! gdb primes -ex 'break is_prime' -ex run -ex next -ex 'print divisor'
//! ```
//!
//! It builds LLVM IR with debug information, and has `$CC`, or else `clang`, make machine code of
//! that. Without arguments it prints the optimised IR of [`SAMPLE`].

use std::collections::HashMap;
use std::error::Error;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use passwright_core::{IntOp, IntPredicate};
use passwright_ir::debug_info::{DebugInfoBuilder, Encoding};
use passwright_ir::{
    Builder, CastOp, ConstantKind, Global, GlobalData, InsertPoint, Module, Node, Op, Type, Value,
    verify,
};
use passwright_scalar::Optimiser;

/// Every value is a 64-bit integer. A function is declared before it is called.
const SAMPLE: &str = "\
fn square(x) { return x * x; }
fn main() {
    let sum = 0;
    let i = 1;
    while i < 5 {
        if i % 2 == 0 { sum = sum + square(i); }
        i = i + 1;
    }
    print sum;
}";

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Clone, Copy)]
struct Token<'a> {
    text: &'a str,
    line: u32,
    column: u16,
}

/// The tokens of a program, the last first.
struct Tokens<'a>(Vec<Token<'a>>);

impl<'a> Tokens<'a> {
    fn new(source: &'a str) -> Self {
        let (mut tokens, is_word) =
            (Vec::new(), |letter: char| letter.is_alphanumeric() || letter == '_');
        for (line, whole) in (1..).zip(source.lines()) {
            let mut rest = whole.trim_start();
            while let Some(first) = rest.chars().next().filter(|&first| first != '#') {
                let length = match is_word(first) {
                    true => rest.find(|letter| !is_word(letter)).unwrap_or(rest.len()),
                    false if rest.starts_with("==") => 2,
                    false => first.len_utf8(),
                };
                tokens.push(Token {
                    text: &rest[..length],
                    line,
                    column: (whole.len() - rest.len() + 1) as u16,
                });
                rest = rest[length..].trim_start();
            }
        }
        tokens.push(Token { text: "", line: source.lines().count() as u32, column: 1 });
        tokens.reverse();
        Self(tokens)
    }

    fn peek(&self) -> Token<'a> {
        self.0[self.0.len() - 1]
    }

    fn accept(&mut self, text: &str) -> bool {
        self.peek().text == text && self.0.pop().is_some()
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.accept(text) {
            Ok(())
        } else {
            Err(self.peek().error(&format!("expected `{text}`")))
        }
    }

    fn word(&mut self) -> Result<Token<'a>> {
        let is_word = |token: &mut Token<'_>| {
            token.text.starts_with(|it: char| it.is_alphanumeric() || it == '_')
        };
        self.0.pop_if(is_word).ok_or_else(|| self.peek().error("expected a name or a number"))
    }

    /// Whether the list that has `count` items so far goes on.
    fn list_goes_on(&mut self, count: usize) -> Result<bool> {
        if self.accept(")") {
            return Ok(false);
        }
        if count > 0 { self.expect(",").map(|()| true) } else { Ok(true) }
    }
}

impl Token<'_> {
    fn error(self, message: &str) -> Box<dyn Error> {
        format!("{}:{}: {message}", self.line, self.column).into()
    }
}

fn compile(source: &str, path: &Path) -> Result<Module> {
    let (mut module, mut tokens) = (Module::new(), Tokens::new(source));
    let directory = std::env::current_dir()?;
    let debug = DebugInfoBuilder::new(
        &mut module,
        "DW_LANG_C",
        &path.to_string_lossy(),
        &directory.to_string_lossy(),
        "small",
    );
    let cx = module.context_mut();
    let int = debug.basic_type(cx, "int", 64, Encoding::Signed);
    let format =
        cx.constant(cx.array_type(Type::I8, 6), ConstantKind::Bytes((*b"%lld\n\0").into()));
    let format = GlobalData::variable(cx.constant_data(format).ty, Some(format));
    let printf = GlobalData::function(cx.variadic_function_type(Type::I32, &[Type::PTR]));
    let printing = cx
        .add_global("printf", printf)
        .zip(cx.add_global("print.format", format))
        .ok_or("a name is taken")?;

    while !tokens.peek().text.is_empty() {
        tokens.expect("fn")?;
        let (name, mut params) = (tokens.word()?, Vec::new());
        tokens.expect("(")?;
        while tokens.list_goes_on(params.len())? {
            params.push(tokens.word()?);
        }
        let global = module.declare_function(name.text, Type::I64, &vec![Type::I64; params.len()]);
        let global = global.ok_or_else(|| name.error("this name is taken"))?;
        let scope = debug.subprogram(
            &mut module,
            global,
            name.text,
            name.line,
            Some(int),
            &vec![int; params.len()],
        );
        let (function, cx) = module.define_function(global).ok_or("the function has a body")?;
        let build = Builder::in_new_block(function, cx);
        let mut body = Body {
            build,
            tokens: &mut tokens,
            debug,
            int,
            scope,
            printing,
            variables: HashMap::new(),
        };
        for (number, &param) in (1..).zip(&params) {
            let variable = debug.parameter(cx, scope, param.text, param.line, int, number);
            body.define(param, variable, body.build.function.param(usize::from(number) - 1));
        }
        body.block()?;
        body.build.ret(cx.int(Type::I64, 0));
    }
    verify(&module)?;
    Ok(module)
}

/// Translates one function as it parses it.
struct Body<'a, 'm> {
    build: Builder<'m>,
    tokens: &'m mut Tokens<'a>,
    debug: DebugInfoBuilder,
    int: Node,
    scope: Node,
    /// `printf` and its format.
    printing: (Global, Global),
    /// The stack slot of each variable.
    variables: HashMap<&'a str, Value>,
}

impl<'a> Body<'a, '_> {
    fn locate(&mut self, token: Token<'_>) {
        self.build.set_location(Some(self.debug.location(
            self.build.cx,
            self.scope,
            token.line,
            token.column,
        )));
    }

    fn define(&mut self, name: Token<'a>, variable: Node, value: Value) {
        let entry = InsertPoint::Start(self.build.function.entry());
        let slot = Builder::new(self.build.function, self.build.cx, entry).alloca(Type::I64);
        self.build.store(value, slot);
        self.locate(name);
        self.build.declare_variable(variable, slot);
        self.build.set_location(None);
        self.variables.insert(name.text, slot.into());
    }

    fn slot(&self, name: Token<'_>) -> Result<Value> {
        self.variables
            .get(name.text)
            .copied()
            .ok_or_else(|| name.error("there is no such variable"))
    }

    fn block(&mut self) -> Result<()> {
        self.tokens.expect("{")?;
        while self.tokens.peek().text != "}" {
            self.statement()?;
        }
        self.locate(self.tokens.peek());
        self.tokens.expect("}")
    }

    fn statement(&mut self) -> Result<()> {
        let (cx, first) = (self.build.cx, self.tokens.word()?);
        self.locate(first);
        match first.text {
            "if" | "while" => {
                let [test, body, after] = [(); 3].map(|()| self.build.function.add_block());
                self.build.jump(test);
                self.build.switch_to(test);
                let value = self.expression(0)?;
                let holds = self.build.icmp(IntPredicate::Ne, value, cx.int(Type::I64, 0));
                self.build.branch(holds, body, after);
                self.build.switch_to(body);
                self.block()?;
                self.build.jump(if first.text == "while" { test } else { after });
                self.build.switch_to(after);
                return Ok(());
            }
            "let" => {
                let name = self.tokens.word()?;
                self.tokens.expect("=")?;
                let value = self.expression(0)?;
                self.define(
                    name,
                    self.debug.variable(cx, self.scope, name.text, name.line, self.int),
                    value,
                );
            }
            "print" => {
                let value = self.expression(0)?;
                self.build
                    .call(self.printing.0, &[cx.global_address(self.printing.1).into(), value]);
            }
            "return" => {
                let (value, unreachable) = (self.expression(0)?, self.build.function.add_block());
                self.build.ret(value);
                self.build.switch_to(unreachable);
            }
            _ => {
                self.tokens.expect("=")?;
                let (value, slot) = (self.expression(0)?, self.slot(first)?);
                self.build.store(value, slot);
            }
        }
        self.tokens.expect(";")
    }

    /// Operands, joined by the operators that bind more tightly than `floor`.
    fn expression(&mut self, floor: u8) -> Result<Value> {
        let mut left = self.operand()?;
        loop {
            let text = self.tokens.peek().text;
            let (strength, op) = match text {
                "==" => (1, Op::ICmp(IntPredicate::Eq)),
                "<" => (1, Op::ICmp(IntPredicate::Slt)),
                "+" => (2, Op::Int(IntOp::Add)),
                "-" => (2, Op::Int(IntOp::Sub)),
                "*" => (3, Op::Int(IntOp::Mul)),
                "/" => (3, Op::Int(IntOp::SDiv)),
                "%" => (3, Op::Int(IntOp::SRem)),
                _ => return Ok(left),
            };
            if strength <= floor {
                return Ok(left);
            }
            self.tokens.expect(text)?;
            let right = self.expression(strength)?;
            left = match op {
                Op::ICmp(predicate) => {
                    let holds = self.build.icmp(predicate, left, right);
                    self.build.cast(CastOp::ZExt, holds, Type::I64).into()
                }
                _ => self.build.inst(op, Type::I64, &[left, right]).into(),
            };
        }
    }

    fn operand(&mut self) -> Result<Value> {
        if self.tokens.accept("(") {
            let value = self.expression(0)?;
            return self.tokens.expect(")").map(|()| value);
        }
        let (cx, word) = (self.build.cx, self.tokens.word()?);
        if let Ok(number) = word.text.parse() {
            return Ok(cx.int(Type::I64, number).into());
        }
        if !self.tokens.accept("(") {
            let slot = self.slot(word)?;
            return Ok(self.build.load(Type::I64, slot).into());
        }
        let mut arguments = Vec::new();
        while self.tokens.list_goes_on(arguments.len())? {
            arguments.push(self.expression(0)?);
        }
        let signature = cx.function_type(Type::I64, &vec![Type::I64; arguments.len()]);
        let callee = cx.find_global(word.text).filter(|&it| cx.global(it).value_type == signature);
        Ok(self
            .build
            .call(
                callee.ok_or_else(|| word.error("no function takes these arguments"))?,
                &arguments,
            )
            .into())
    }
}

fn optimised_sample() -> Result<String> {
    let mut module = compile(SAMPLE, Path::new("sample.small"))?;
    Optimiser::default().run(&mut module);
    verify(&module)?;
    Ok(module.to_string())
}

fn main() -> Result<()> {
    let (flags, paths): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|it| it == "-O");
    let [source, program] = &paths[..] else {
        println!("{}", optimised_sample()?);
        return Ok(());
    };
    let mut module = compile(&std::fs::read_to_string(source)?, Path::new(source))
        .map_err(|why| format!("{source}:{why}"))?;
    if !flags.is_empty() {
        Optimiser::default().run(&mut module);
    }
    // Only the code generator is to optimise.
    let level: &[&str] =
        if flags.is_empty() { &[] } else { &["-O2", "-Xclang", "-disable-llvm-passes"] };
    let mut clang = Command::new(std::env::var("CC").unwrap_or("clang".into()));
    clang.args(level).args(["-Wno-override-module", "-x", "ir", "-", "-o", program]);
    let mut clang = clang.stdin(Stdio::piped()).spawn()?;
    clang.stdin.take().ok_or("clang takes no input")?.write_all(module.to_string().as_bytes())?;
    if clang.wait()?.success() { Ok(()) } else { Err("clang failed".into()) }
}

#[test]
fn the_sample_folds_to_its_result() {
    assert!(optimised_sample().unwrap().contains("@print.format, i64 20)"));
}
