//! Random MIR that makes `gen-mux` fire, and the fuzz property for it.
//!
//! Blocks use few registers, so that pairs overlap each other and nearly every hazard comes up.
//! Their kill flags are as tight as can be, so that any read that moves must mend one.

use passwright_core::Diagnostic;
use passwright_machine::{FixedUnits as Units, Instruction, UnitSet};
use passwright_testgen::{Dice, Fault, Program, Property, Sites, Verdict};

use crate::function::{Function, Text};
use crate::inst::{Flags, Inst};
use crate::opcode::{Kind, Known, Meaning, Slot};
use crate::register::{self, Register, reserved};
use crate::{Checker, Module};

const REGISTERS: &[&str] = &["$r0", "$r1", "$r2", "$r3", "$r16", "$r17"];
const PAIRS: &[&str] = &["$d0", "$d1", "$d8"];
const PREDICATES: &[&str] = &["$p0", "$p0", "$p0", "$p1"];
#[rustfmt::skip]
const CONSTANTS: &[&str] = &[
    "0", "1", "-1", "127", "128", "-128", "-129", "255", "2047", "2048", "-2048", "-2049",
    "2147483647", "-2147483648", "4294967295", "@data", "@data + 4",
];

/// Instructions between the transfers. `R`, `D` and `P` after a `$` are drawn at random.
#[rustfmt::skip]
const FILLERS: &[(u32, &str)] = &[
    (8, "$R = A2_add $R, $R"),
    (6, "$R = A2_tfrsi 5"),
    (3, "$D = A2_combinew $R, $R"),
    (2, "$D = A2_addp $D, $D"),
    (2, "$R = L2_loadri_io $R, 0 :: (load (s32))"),
    (3, "S2_storeri_io $R, 0, $R :: (store (s32))"),
    (2, "S2_storerd_io $R, 0, $D :: (store (s64))"),
    (2, "$R = A2_paddt $P, $R, $R"),
    (2, "$p3_0 = A2_tfrrcr $R"),
    (1, "$c5_4 = A4_tfrpcp $D"),
    (2, "J2_call @callee, hexagoncsr, implicit-def dead $pc, implicit-def dead $r31, implicit $r29, implicit $R, implicit-def $r0"),
    (1, "J2_call @callee, CustomRegMask($p0,$p1,$r1,$r16), implicit-def dead $pc, implicit-def dead $r31, implicit $r29"),
    (2, "INLINEASM &\"\", 1, 12, implicit-def early-clobber $R"),
    (1, "INLINEASM &\"\", 1, 12, implicit-def early-clobber $P"),
    (1, "INLINEASM &\"\", 1, 9, $R"),
    (1, "INLINEASM_BR &\"\", 1, 13, %bb.2"),
    (1, "J2_loop0r %bb.2, $R, implicit-def $lc0, implicit-def $sa0, implicit-def $usr"),
    (2, "BUNDLE {\n      $R = A2_add $R, $R\n      $P = C2_cmpeq $R, $R\n    }"),
    (4, "DBG_VALUE $R, $noreg, !3, !DIExpression(), debug-location !4"),
];

const PRELUDE: &str = r#"--- |
  @data = global [2 x i32] zeroinitializer
  declare void @callee()
  !llvm.dbg.cu = !{!0}
  !llvm.module.flags = !{!5}
  !0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1)
  !1 = !DIFile(filename: "f.c", directory: "")
  !2 = distinct !DISubprogram(name: "f", unit: !0, spFlags: DISPFlagDefinition)
  !3 = !DILocalVariable(name: "x", scope: !2)
  !4 = !DILocation(line: 1, scope: !2)
  !5 = !{i32 2, !"Debug Info Version", i32 3}
  define void @f() !dbg !2 { ret void }
...
---
name: f
tracksRegLiveness: true
body: |
"#;

/// A function of two blocks full of conditional transfers, which passes `llc`'s verifier.
pub fn gen_mux(dice: &mut Dice) -> Module {
    let mut text = PRELUDE.to_owned();
    for block in 0..2 {
        text += &format!("  bb.{block}:\n    successors: %bb.{}", block + 1);
        text += if block == 0 { ", %bb.2\n" } else { "\n" };
        for line in lines(dice) {
            text += &format!("    {line}\n");
        }
        text += if block == 0 { "    J2_jumpt $p1, %bb.2, implicit-def $pc\n" } else { "" };
    }
    text += "  bb.2 (inlineasm-br-indirect-target):\n    PS_jmpret $r31, implicit-def $pc";
    for register in REGISTERS.iter().filter(|_| !dice.chance(30)) {
        text += &format!(", implicit {register}");
    }
    text += "\n...\n";
    let mut module = crate::read(text.as_bytes()).expect("the generator writes valid MIR");
    mark_liveness(&mut module.functions[0]);
    module
}

fn lines(dice: &mut Dice) -> Vec<String> {
    let mut lines = Vec::new();
    // The second halves of pairs, which come out in any order.
    let mut pending = Vec::new();
    for _ in 0..dice.between(2..=14) {
        match dice.below(10) {
            0..=2 => {
                let (destination, predicate) = (dice.below(REGISTERS.len()), dice.pick(PREDICATES));
                let senses = dice.pick(&[['t', 'f'], ['f', 't']]);
                let [first, second] = senses.map(|it| transfer(dice, it, destination, predicate));
                lines.push(first);
                pending.extend(dice.chance(10).then(|| lines[lines.len() - 1].clone()));
                pending.push(second);
            }
            3..=5 if !pending.is_empty() => lines.push(pending.remove(dice.below(pending.len()))),
            6 => lines.push(known(dice)),
            _ => lines.push(filler(dice)),
        }
    }
    lines.extend(pending);
    lines
}

fn transfer(dice: &mut Dice, sense: char, destination: usize, predicate: &str) -> String {
    let (pair, destination) = (PAIRS[destination / 2], REGISTERS[destination]);
    let (opcode, source) = match dice.below(3) {
        0 => ("C2_cmovei", dice.pick(CONSTANTS)),
        _ => ("A2_tfr", dice.pick(REGISTERS)),
    };
    let implicit = match dice.below(16) {
        0..=6 => String::new(),
        7..=13 => format!(", implicit {destination}(tied-def 0)"),
        14 => format!(", implicit {pair}, implicit-def {pair}"),
        _ => format!(", implicit-def {pair}"),
    };
    format!("{destination} = {opcode}{sense} {predicate}, {source}{implicit}")
}

/// A copy, a compare or a mux.
fn known(dice: &mut Dice) -> String {
    let all = Known::all().filter(|known| !matches!(known.meaning, Meaning::Transfer(_)));
    let known = dice.pick(&all.collect::<Vec<_>>());
    let operands = known.slots.iter().map(|slot| match slot {
        Slot::General => dice.pick(REGISTERS),
        Slot::Predicate => dice.pick(PREDICATES),
        Slot::AllPredicates => "$p3_0",
        Slot::Constant | Slot::Byte => dice.pick(&["0", "1", "127"]),
    });
    let operands: Vec<_> = operands.collect();
    format!("{} = {} {}", operands[0], known.name, operands[1..].join(", "))
}

fn filler(dice: &mut Dice) -> String {
    let mut pieces = dice.weighted(FILLERS).split('$');
    let mut line = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        line += &match piece.split_at(1) {
            ("R", rest) => format!("{}{rest}", dice.pick(REGISTERS)),
            ("D", rest) => format!("{}{rest}", dice.pick(PAIRS)),
            ("P", rest) => format!("{}{rest}", dice.pick(PREDICATES)),
            _ => format!("${piece}"),
        };
    }
    line
}

/// Writes the live-ins and the flags `undef`, `killed` and `dead` of blocks that only jump forwards.
fn mark_liveness(function: &mut Function) {
    for id in function.block_ids().collect::<Vec<_>>().into_iter().rev() {
        let live_out = passwright_machine::live_out(&function.blocks, id);
        let block = &mut function.blocks[id.index()];
        // What a call clobbers and nothing writes again has no value.
        let mut defined = Units::ALL;
        for inst in &mut block.insts {
            inst.edit_registers(&mut |kind, operand| {
                let is_undefined = !(operand.units() - defined - reserved()).is_empty();
                if kind != Kind::Debug && operand.is_read() && is_undefined {
                    operand.flags |= Flags::UNDEF;
                }
            });
            let effects = inst.effects();
            // A write through `p3_0` counts as a read, and makes no predicate live.
            let still_undefined = (effects.reads & register::PREDICATES) - defined;
            effects.step_forward(&mut defined);
            defined = defined - still_undefined;
        }
        let mut live = live_out;
        for inst in block.insts.iter_mut().rev() {
            let (effects, is_alone) = (inst.effects(), inst.bundled.is_empty());
            live |= if effects.may_leave { live_out } else { Units::NONE };
            inst.edit_registers(&mut |kind, operand| {
                let (needed, flag) = match operand.is_def() {
                    true => (live, Flags::DEAD),
                    false if operand.is_read() => (live - effects.writes, Flags::KILLED),
                    false => return,
                };
                if kind != Kind::Debug && is_alone && !operand.units().overlaps(needed | reserved())
                {
                    operand.flags |= flag;
                }
            });
            effects.step_back(&mut live);
        }
        block.live_in = live - reserved();
        let registers = block.live_in.units().map(Register::of_unit);
        block.label.live_ins = registers.map(|register| (register, Text::default())).collect();
    }
}

/// What must hold of `transform` on every module: see [`Property`].
pub fn property<'a>(
    transform: impl Fn(&mut Module) -> Result<(), Fault> + 'a,
) -> Property<'a, Module> {
    Property::new(transform, |before, after| {
        let mut summary = Verdict::Identical;
        for report in Checker::default().runs(24).modules(before, after) {
            match report.verdict {
                Verdict::Identical => {}
                Verdict::Differs(_) => return report.verdict,
                verdict => summary = verdict,
            }
        }
        summary
    })
}

impl Program for Module {
    const COMMENT: &'static str = "#";
    const SIMPLIFICATIONS: &'static [fn(&mut Self, &mut Sites)] =
        &[|module, sites| module.retain_insts(|_| !sites.take())];

    fn verify(&self) -> Result<(), Diagnostic> {
        self.functions.iter().try_for_each(Function::verify)
    }

    fn without_debug_info(&self) -> Option<Self> {
        let (mut bare, mut had_some) = (self.clone(), false);
        bare.retain_insts(|inst| {
            had_some |= inst.is_debug() || !std::mem::take(&mut inst.location).is_empty();
            !inst.is_debug()
        });
        had_some.then_some(bare)
    }
}

impl Module {
    fn retain_insts(&mut self, mut keep: impl FnMut(&mut Inst) -> bool) {
        for block in self.functions.iter_mut().flat_map(|function| &mut function.blocks) {
            block.insts.retain_mut(&mut keep);
        }
    }
}
