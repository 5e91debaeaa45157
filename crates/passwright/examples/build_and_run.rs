//! Builds a function as a simple front end would, optimises it, and runs it in the interpreter.
//! It needs the features `scalar` and `interp`.

use std::error::Error;

use passwright::core::IntPredicate;
use passwright::interp::{Interpreter, Word};
use passwright::ir::{Builder, Module, Type};
use passwright::{Pipeline, RunOptions};

/// `factorial(n) { product = 1; while n > 1 { product *= n; n -= 1 }; return product }`, with each
/// variable in a stack slot.
fn build() -> Module {
    let mut module = Module::new();
    let (function, cx) =
        module.add_function("factorial", Type::I64, &[Type::I64]).expect("the name is free");
    let (argument, one) = (function.param(0), cx.int(Type::I64, 1));
    let [entry, test, body, done] = [(); 4].map(|()| function.add_block());

    let mut build = Builder::at_end(function, cx, entry);
    let [n, product] = [(); 2].map(|()| build.alloca(Type::I64));
    build.store(argument, n);
    build.store(one, product);
    build.jump(test);

    let count = build.switch_to(test).load(Type::I64, n);
    let goes_on = build.icmp(IntPredicate::Ugt, count, one);
    build.branch(goes_on, body, done);

    let so_far = build.switch_to(body).load(Type::I64, product);
    let (larger, fewer) = (build.mul(so_far, count), build.sub(count, one));
    build.store(larger, product);
    build.store(fewer, n);
    build.jump(test);

    let result = build.switch_to(done).load(Type::I64, product);
    build.ret(result);
    module
}

fn optimise(module: &mut Module) -> Result<(), Box<dyn Error>> {
    let pipeline: Pipeline = "mem2reg,sccp,adce,simplifycfg".parse()?;
    pipeline.run(module, RunOptions::default())?;
    Ok(())
}

fn factorial(module: &Module, n: u64) -> Result<u64, Box<dyn Error>> {
    let function = module.find_function("factorial").ok_or("there is no such function")?;
    let result = Interpreter::new(module).call(function, &[Word::new(n)])?;
    Ok(result[0].bits().ok_or("the result is undef or poison")?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut module = build();
    optimise(&mut module)?;
    println!("{module}\nfactorial(10) = {}", factorial(&module, 10)?);
    Ok(())
}

#[test]
fn the_slots_go_and_the_result_stays() -> Result<(), Box<dyn Error>> {
    let mut module = build();
    assert_eq!(factorial(&module, 10)?, 3_628_800);
    optimise(&mut module)?;
    assert!(!module.to_string().contains("alloca"), "{module}");
    assert_eq!(factorial(&module, 10)?, 3_628_800);
    Ok(())
}
