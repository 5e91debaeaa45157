//! The choices of the tuner, with an assembler whose answers follow from the text.

use passwright_ptx::read;
use passwright_ptx::tune::{Assembler, Assembly, Error, Refusal, Report, Tuner, Usage};

const MODULE: &str = ".version 9.0 .target sm_80 .address_size 64
.global .u32 unused;
.entry small() { ret; }
.entry large(.param .u64 p) .maxnreg 128 {
    .reg .b64 a<2>;
    mov.u64 a0, 8;
    ld.param.u64 a1, [p];
    st.global.u64 [a1], a0;
}";

/// `large` takes 100 registers, and under a limit spills 100 bytes. `edit` sees the whole text.
/// A module that names `helper` is relocatable.
struct Fake<F>(F);

impl<F: Fn(&str, &mut Usage) -> Result<(), Error> + Sync> Assembler for Fake<F> {
    fn architecture(&self) -> &str {
        "sm_80"
    }

    fn assemble(&self, ptx: &str) -> Result<Assembly, Error> {
        let (mut small, mut large) = (Usage::default(), Usage::default());
        (small.registers, large.registers, large.instructions) = (8, 100, 1000);
        if ptx.contains(".maxnreg 64") {
            (large.registers, large.spill_bytes, large.stack_bytes) = (64, 100, 50);
            self.0(ptx, &mut large)?;
        }
        let mut assembly = Assembly::default();
        assembly.kernels = vec![("small".into(), small), ("large".into(), large)];
        assembly.unlinked_registers = ptx.contains("helper").then_some(8);
        Ok(assembly)
    }
}

fn tune(
    text: &str,
    edit: impl Fn(&str, &mut Usage) -> Result<(), Error> + Sync,
) -> (String, Report) {
    let mut module = read(text.as_bytes()).unwrap();
    let mut reports = Tuner::default().max_registers(64).run(&mut module, &Fake(edit)).unwrap();
    (module.to_string(), reports.remove(1))
}

/// The spill bytes after tuning, if a rewritten kernel spills 10 bytes and `edit` applies to it.
fn spills_with(edit: impl Fn(&str, &mut Usage) + Sync) -> u32 {
    let (text, report) = tune(MODULE, |ptx, usage| {
        if ptx.contains("[a1], 8") {
            usage.spill_bytes = 10;
            edit(ptx, usage);
        }
        Ok(())
    });
    assert_eq!(text.contains("[a1], 8"), report.after.spill_bytes < 100);
    assert!(text.matches(".maxnreg").count() == 1 && text.contains(".maxnreg 64"), "{text}");
    report.after.spill_bytes
}

#[test]
fn a_variant_is_kept_only_if_it_is_worse_in_nothing() {
    assert_eq!(spills_with(|_, _| {}), 10);
    assert_eq!(spills_with(|_, usage| usage.stack_bytes += 8), 100);
    assert_eq!(spills_with(|_, usage| usage.instructions = 1101), 100);
    assert_eq!(spills_with(|_, usage| usage.shared_bytes = 20 << 10), 100);
}

#[test]
fn a_gain_that_the_whole_module_does_not_confirm_is_taken_back() {
    assert_eq!(
        spills_with(|ptx, usage| usage.spill_bytes += 200 * u32::from(ptx.contains("unused"))),
        100
    );
}

#[test]
fn the_pragma_needs_a_version_that_has_it() {
    let edit = |ptx: &str, usage: &mut Usage| {
        usage.spill_bytes -= 100 * u32::from(ptx.contains("enable_smem_spilling"));
        Ok(())
    };
    assert_eq!(tune(MODULE, edit).1.changes.last().unwrap(), "enable_smem_spilling");
    assert_eq!(tune(&MODULE.replace("9.0", "8.8"), edit).1.changes, [".maxnreg 64"]);
}

#[test]
fn a_kernel_that_cannot_take_the_limit_stays_as_it_is() {
    let (text, report) = tune(MODULE, |_, _| Err(Error::Refused("too few".into())));
    assert!(
        text.contains(".maxnreg 128")
            && report.refusal == Some(Refusal::Assembler("too few".into()))
    );
    let moves_registers = MODULE.replace("mov.u64", "setmaxnreg.inc.sync.aligned.u32 232; mov.u64");
    let (text, report) = tune(&moves_registers, |_, _| Ok(()));
    assert!(text.contains(".maxnreg 128") && report.refusal == Some(Refusal::SetsRegisters));
}

#[test]
fn a_limit_that_the_assembler_exceeds_is_reported() {
    for (registers, changes) in [(100, 0), (72, 1)] {
        let (_, report) = tune(MODULE, |_, usage| {
            usage.registers = registers;
            Ok(())
        });
        assert_eq!((report.refusal, report.changes.len()), (Some(Refusal::Ignored), changes));
    }
}

#[test]
fn a_limit_is_set_only_if_it_reaches_every_callee() {
    let refusal = |callee: &str, call: &str| {
        let text = MODULE.replace(".global .u32 unused;", callee);
        let (text, report) =
            tune(&text.replace("mov.u64", &format!("{call}; mov.u64")), |_, _| Ok(()));
        assert_eq!(text.contains(".maxnreg 64"), report.refusal.is_none());
        report.refusal
    };
    let linked = Some(Refusal::LinkedCallee("helper".into()));
    assert_eq!(refusal(".visible .func helper() { ret; }", "call helper"), None);
    assert_eq!(refusal(".extern .func helper();", "call helper"), linked);
    assert_eq!(refusal(".weak .func helper() { ret; }", "call helper"), linked);
    assert_eq!(refusal(".extern .func helper(); .func f() { call helper; }", "call f"), linked);
    assert_eq!(
        refusal(".func helper() { ret; }", "any: .callprototype _ (); call a0, any"),
        Some(Refusal::IndirectCall)
    );
}

#[test]
fn an_unreadable_report_on_a_variant_is_an_error() {
    let mut module = read(MODULE.as_bytes()).unwrap();
    let fake = Fake(|ptx: &str, _: &mut Usage| match ptx.contains("[a1], 8") {
        true => Err(Error::Unreadable("cut short".into())),
        false => Ok(()),
    });
    let result = Tuner::default().max_registers(64).run(&mut module, &fake);
    assert!(matches!(result, Err(Error::Unreadable(_))), "{result:?}");
    assert!(module.to_string().contains(".maxnreg 128"));
}
