//! A PTX pass of your own: written, registered, run between two of ours, fuzzed and tuned.
//!
//! The pass turns a remainder by a power of two into a mask. With the option `signed` it has a bug,
//! which the fuzzer finds and reduces. The last step needs NVIDIA's `ptxas`.

use std::error::Error;

use passwright::core::{Changed, Pass, Remarks};
use passwright::ptx::isa::{Class, Opcode, Type};
use passwright::ptx::operand::{Literal, Operand};
use passwright::ptx::tune::{Ptxas, Report, Tuner, find_tool};
use passwright::ptx::{self, Context, Edits, Function, Module};
use passwright::testgen::{Dice, Finding};
use passwright::{Fuzzable, PassDefinition, PassOption, Registry, RunOptions};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// `rem.u32 d, a, 8` becomes `and.b32 d, a, 7`.
struct Mask {
    /// The planted bug: -1 % 8 is -1, and not 7.
    takes_signed: bool,
}

impl Pass<Function, Context> for Mask {
    fn run(&self, function: &mut Function, cx: &Context, remarks: &mut Remarks) -> Changed {
        let mut edits = Edits::new(function);
        for inst in function.instructions() {
            if (inst.opcode(), inst.class()) == (Opcode::Rem, Class::Pure)
                && (inst.types() == [Type::U32] || self.takes_signed && inst.types() == [Type::S32])
                && let &[to, from, Operand::Literal(Literal::Int(divisor))] = inst.operands()
                && i32::try_from(divisor).is_ok_and(|it| it > 0 && it.count_ones() == 1)
            {
                edits.replace(inst, "and.b32", &[to, from, (divisor - 1).into()]);
                remarks.applied(inst.position(), "this remainder is now a mask");
            }
        }
        edits.apply(function, cx)
    }
}

/// A kernel with the registers `%r0` to `%r99`, and with the thread's number in `%r0`.
fn kernel(body: &str) -> Module {
    let text = format!(
        ".version 8.0 .target sm_80 .address_size 64
        .shared .b32 tile[1024];
        .entry k(.param .u64 out) {{
            .reg .b32 %r<100>, %sum, %place;
            .reg .b64 %out;
            mov.u32 %r0, %tid.x;
            mov.u32 %sum, 0;
            {body}
            ld.param.u64 %out, [out];
            mad.wide.u32 %out, %r0, 4, %out;
            st.global.u32 [%out], %sum;
        }}"
    );
    ptx::read(text.as_bytes()).expect("the kernel is valid")
}

/// Makes the pass fire more often than the general generator does.
fn remainders(dice: &mut Dice) -> Module {
    let step = |to: u32| {
        let (from, number) = (dice.below(to as usize), dice.pick(&[2, 3, 8, 16, 100]));
        let operation = dice.pick(&["rem.u32", "rem.s32", "sub.s32", "mul.lo.s32"]);
        format!("{operation} %r{to}, %r{from}, {number}; mad.lo.u32 %sum, %sum, 33, %r{to};")
    };
    kernel(&(1..12).map(step).collect::<String>())
}

fn registry() -> Registry {
    const SIGNED: PassOption = PassOption::new("signed", "", "Take signed remainders too");
    let mask =
        PassDefinition::with_options("mask", "Mask instead of dividing", &[SIGNED], |given| {
            Ok(Mask { takes_signed: given.has(&SIGNED) })
        });
    let mut registry = Registry::standard();
    registry.add(mask.generator(remainders));
    registry
}

/// A kernel that keeps 48 values live, after `mask` has run on it between two built-in passes.
/// The divisor is only a number once `const-prop` has run.
fn optimised() -> Result<Module> {
    let load = |i| format!("ld.shared.u32 %r{i}, [%place+{}]; add.u32 %sum, %sum, %r{i};", 4 * i);
    let mix = |i| format!("mad.lo.u32 %sum, %sum, %sum, %r{i};");
    let (loads, mixes): (String, String) = (1..=48).map(|i| (load(i), mix(i))).unzip();
    let mut module = kernel(&format!(
        "mov.u32 %r98, 512; rem.u32 %r99, %r0, %r98;
        mov.u32 %place, tile; mad.lo.u32 %place, %r99, 4, %place;
        st.shared.u32 [%place], %r0; bar.sync 0; {loads} {mixes}"
    ));
    registry().parse("const-prop,mask,remat")?.run(&mut module, RunOptions::default())?;
    Ok(module)
}

/// The first fault of `passes` on 24 generated kernels, reduced.
fn fuzz(passes: &str) -> Result<Option<Finding<Module>>> {
    let pipeline = registry().parse(passes)?;
    let property = pipeline.property(Module::FUZZ_RUNS);
    Ok((0..24).find_map(|seed| {
        let module: Module = pipeline.generate(&mut Dice::seeded(seed));
        let fault = property.test(&module).err()?;
        Some(property.reduce(module, fault, |_| {}))
    }))
}

fn tune(module: &mut Module) -> Result<Report> {
    let ptxas = Ptxas::new(find_tool("ptxas").ok_or("tuning needs `ptxas` on PATH")?, "sm_80");
    Ok(Tuner::default().max_registers(32).run(module, &ptxas)?.remove(0))
}

fn main() -> Result<()> {
    println!("{}", fuzz("mask<signed>")?.ok_or("the planted bug was not found")?);
    let Report { before, after, changes, .. } = tune(&mut optimised()?)?;
    let (before, after) = (before.spill_bytes, after.spill_bytes);
    println!("{before} bytes of spills became {after}, with {}", changes.join(" "));
    Ok(())
}

#[test]
fn the_pass_runs_between_two_others() -> Result<()> {
    let text = optimised()?.to_string();
    assert!(text.contains("and.b32 %r99, %r0, 511;") && !text.contains("rem."), "{text}");
    Ok(())
}

#[test]
fn only_the_planted_bug_is_found_and_it_is_reduced() -> Result<()> {
    assert!(fuzz("mask")?.is_none());
    let kernel = fuzz("mask<signed>")?.ok_or("the planted bug was not found")?.before;
    assert!(kernel.to_string().contains("rem.s32"), "{kernel}");
    assert!(kernel.functions()[0].instruction_count() <= 10, "{kernel}");
    Ok(())
}

#[test]
#[ignore = "needs ptxas"]
fn tuning_lowers_the_spills() -> Result<()> {
    let Report { before, after, .. } = tune(&mut optimised()?)?;
    assert!(
        after.registers <= 32 && after.spill_bytes < before.spill_bytes,
        "{before:?} {after:?}"
    );
    Ok(())
}
