//! A `my-opt`: the whole `passwright` command, with one more pass on LLVM IR.
//!
//! ```sh
//! cargo run --example my_opt -- opt in.ll -p mem2reg,shift,sccp --check --diff
//! cargo run --example my_opt -- fuzz -p shift
//! ```

use std::process::ExitCode;

use passwright::core::{Changed, IntOp, Remarks};
use passwright::ir::{Context, Cursor, Function, Module, Op};
use passwright::{PassDefinition, Registry};

/// Turns a multiplication by a power of two into a shift.
fn shift(function: &mut Function, cx: &Context, remarks: &mut Remarks) -> Changed {
    let mut changed = Changed::No;
    let mut cursor = Cursor::new(function, cx);
    while let Some(inst) = cursor.next_inst() {
        let data = *cursor.function.inst(inst);
        if let (Op::Int(IntOp::Mul), &[x, factor]) = (data.op, cursor.function.operands(inst))
            && let Some(factor) = cx.as_int(factor).filter(|factor| factor.count_ones() == 1)
        {
            // The shift has no flags: `nsw` would mean something else on it.
            let shifted = cursor.build().shl(x, cx.int(data.ty, factor.trailing_zeros().into()));
            cursor.replace(shifted);
            remarks.applied(data.position, "this is now a shift");
            changed = Changed::Yes;
        }
    }
    changed
}

fn registry() -> Registry {
    let mut registry = Registry::standard();
    registry.add(PassDefinition::<Module>::new("shift", "Shift instead of multiplying", shift));
    registry
}

fn main() -> ExitCode {
    passwright::cli::run(&registry())
}

#[test]
fn the_pass_runs_between_two_others() -> Result<(), Box<dyn std::error::Error>> {
    let text = b"define i8 @f(i8 %x) { %four = add i8 1, 3  %y = mul i8 %x, %four  ret i8 %y }";
    let mut module = passwright::llvm::read(text)?;
    registry().parse("sccp,shift,adce")?.run(&mut module, passwright::RunOptions::default())?;
    assert!(module.to_string().contains("shl i8 %x, 2"), "{module}");
    Ok(())
}
