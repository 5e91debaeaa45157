//! Passes and forms that a user registers.

use std::fmt;

use passwright::core::{Changed, Diagnostic, Form, IntOp, PassSettings, Position, Remarks};
use passwright::ir::{Context, Function, Module, Op};
use passwright::testgen::{Dice, Fault};
use passwright::{
    Fuzzable, PassDefinition, PassOption, Precondition, Registry, RunError, RunOptions,
};

type Pass = fn(&mut Function, &Context, &mut Remarks) -> Changed;

fn registry_with(pass: Pass) -> Registry {
    let mut registry = Registry::standard();
    registry.add(PassDefinition::<Module>::new("broken", "", pass));
    registry
}

fn fault_of(pass: Pass) -> String {
    let text = b"define void @f() { ret void }\ndefine void @g() { ret void }";
    let (mut module, pipeline) =
        (passwright::llvm::read(text).unwrap(), registry_with(pass).parse("broken"));
    pipeline.unwrap().run(&mut module, RunOptions::default()).unwrap_err().to_string()
}

#[test]
fn a_crash_names_the_pass_and_the_first_function() {
    assert_eq!(fault_of(|_, _, _| panic!("oops")), "`broken` crashed in @f: oops");
}

#[test]
fn the_result_is_verified_even_if_the_pass_admits_no_change() {
    let fault = fault_of(|function, _, _| {
        function.add_block();
        Changed::No
    });
    assert!(fault.starts_with("`broken` left @f invalid: "), "{fault}");
}

#[test]
fn a_wrong_pass_between_two_of_ours_is_found_and_reduced() {
    let registry = registry_with(|function, _, _| {
        for inst in function.all_insts().collect::<Vec<_>>() {
            if let (Op::Int(IntOp::Sub), &[left, right]) =
                (function.op(inst), function.operands(inst))
            {
                function.set_operand(inst, 0, right);
                function.set_operand(inst, 1, left);
            }
        }
        Changed::Yes
    });
    let pipeline = registry.parse("mem2reg,broken,adce").unwrap();
    let property = pipeline.property(Module::FUZZ_RUNS);
    let failing = (0..500).find_map(|seed| {
        let module: Module = pipeline.generate(&mut Dice::seeded(seed));
        Some((property.test(&module).err()?, module))
    });
    let (fault, module) = failing.expect("some program subtracts");
    let finding = property.reduce(module, fault, |_| {});
    let size: usize = finding.before.functions().iter().map(Module::instruction_count).sum();
    assert!(matches!(finding.fault, Fault::Differs(_)) && size <= 8, "{finding}");
    assert!(finding.before.to_string().contains(" = sub "), "{finding}");
}

/// A form in which each function is one word.
#[derive(Clone)]
struct Words(Vec<String>);

impl fmt::Display for Words {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join(" "))
    }
}

impl Form for Words {
    type Function = String;
    type Shared = ();

    const NAME: &'static str = "words";
    const EXTENSION: &'static str = "txt";
    const COMMENT: &'static str = "#";

    fn functions(&self) -> &[String] {
        &self.0
    }

    fn shared(&self) -> &() {
        &()
    }

    fn functions_mut(&mut self) -> (&mut [String], &()) {
        (&mut self.0, &())
    }

    fn function_name(word: &String, (): &()) -> String {
        word.clone()
    }

    fn function_text(word: &String, (): &()) -> String {
        word.clone()
    }

    fn instruction_count(word: &String) -> usize {
        word.len()
    }

    fn verify_function(word: &String, (): &()) -> Result<(), Diagnostic> {
        if word.is_empty() {
            Err(Diagnostic::new(Position::UNKNOWN, "it is empty"))
        } else {
            Ok(())
        }
    }
}

struct NotEmpty;

impl Precondition<Words> for NotEmpty {
    fn validate(&self, words: &Words) -> Result<(), Diagnostic> {
        words.0.first().map(drop).ok_or_else(|| Diagnostic::new(Position::UNKNOWN, "no word"))
    }
}

#[test]
fn a_form_of_your_own_has_options_module_passes_and_preconditions() {
    const LENGTH: PassOption = PassOption::new("length", "N", "");
    let mut registry = Registry::standard();
    registry.add(PassDefinition::<Words>::with_options("cut", "", &[LENGTH], |arguments| {
        let length = arguments.get(&LENGTH)?.unwrap_or(2);
        Ok(move |word: &mut String, (): &(), _: &mut Remarks| {
            word.truncate(length);
            Changed::Yes
        })
    }));
    let sort = |words: &mut Words, _: &PassSettings<'_>| {
        words.0.sort();
        Ok(Vec::new())
    };
    registry.add(
        PassDefinition::<Words>::on_module("sort", "", &[], move |_| Ok(sort))
            .precondition(|_| Ok(NotEmpty)),
    );
    let run = |pipeline: &str, words: &[&str]| {
        let mut words = Words(words.iter().map(|&word| word.into()).collect());
        let pipeline = registry.parse(pipeline).map_err(|why| why.to_string())?;
        let ran = pipeline.run(&mut words, RunOptions::default());
        ran.map(|_| words.to_string()).map_err(|fault: RunError| fault.to_string())
    };
    assert_eq!(run("cut<length=3>,sort,cut", &["pear", "apple"]).unwrap(), "ap pe");
    assert_eq!(run("cut,sort", &[]).unwrap_err(), "no word");
    assert_eq!(
        run("cut<length=0>", &["a"]).unwrap_err(),
        "`cut<length=0>` left @ invalid: it is empty"
    );
    assert_eq!(run("cut,sccp", &["a"]).unwrap_err(), "`sccp` runs on LLVM IR, not on words");
    assert_eq!(run("cutt", &[]).unwrap_err(), "unknown pass `cutt`; did you mean `cut`?");
}
