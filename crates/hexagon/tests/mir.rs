//! The reader's errors, the checker's verdicts, the cases in `tests/passes`, and the fuzz property on
//! fixed seeds.

use passwright_core::{LineIndex, Pass, Remarks};
use passwright_hexagon::{Checker, GenMux, MirText, Module, read, testgen};
use passwright_testgen::snapshot::each_function;
use passwright_testgen::{Dice, Verdict, assert_snapshots};

fn file(body: &str) -> String {
    let body: String = body.lines().map(|line| format!("    {line}\n")).collect();
    format!("---\nname: f\ntracksRegLiveness: true\nbody: |\n  bb.0:\n{body}...\n")
}

fn module(body: &str) -> Module {
    read(file(body).as_bytes()).unwrap()
}

fn gen_mux(module: &mut Module, distance: u32) {
    for function in module.functions_mut() {
        GenMux::with_distance(distance).run(function, &(), &mut Remarks::default());
    }
}

#[test]
fn snapshots() {
    assert_snapshots!(MirText, "  bb.0", |pass| match pass.options().collect::<Vec<_>>()[..] {
        [] => each_function(GenMux::default()),
        [("distance", least)] => each_function(GenMux::with_distance(least.parse().unwrap())),
        _ => panic!("{pass:?} is unknown"),
    });
}

#[test]
fn every_kind_of_operand_is_printed_as_it_was_read() {
    let text = include_str!("syntax.mir");
    assert_eq!(read(text.as_bytes()).unwrap().to_string(), text);
}

#[test]
fn no_part_of_a_file_makes_the_reader_panic() {
    let text = include_bytes!("syntax.mir");
    let accepted = (0..text.len()).filter(|&end| read(&text[..end]).is_ok()).count();
    assert!(accepted < text.len() / 2);
}

#[test]
fn a_tail_call_gains_its_implicit_operand_once() {
    let once = module("J2_jump @g, hexagoncsr, implicit $r0, debug-location !7").to_string();
    assert!(once.contains("implicit $r0, implicit-def $pc, debug-location !7\n"), "{once}");
    assert_eq!(read(once.as_bytes()).unwrap().to_string(), once);
}

#[test]
fn errors_have_a_place() {
    for (body, expected) in [
        ("$r32 = A2_tfr $r0", "6:5: Hexagon has no register `$r32`"),
        ("%0:intregs = COPY $r0", "6:5: this is a virtual register"),
        ("$r0 = A2_add $r1 $r2", "6:22: expected `,`"),
        ("$r0 = A2_addi @x $r2", "6:22: expected `,` before this register"),
        ("$r0 = A2_add $r1,, $r2", "6:22: an item of this list is missing"),
        ("$d0 = A2_tfrt $p0, $r1", "6:5: `A2_tfrt` has wrong operands"),
        ("$r0 = C2_muxii $p0, 1, 128", "6:5: `C2_muxii` has wrong operands"),
        ("$r0 = A2_tfrsi 99999999999999999999", "6:20: expected an integer of 64 bits"),
        ("J2_jump %bb.4", "6:5: there is no block `bb.4`"),
        ("bb.0:", "6:5: there is already a block `bb.0`"),
        ("BUNDLE {\nA2_nop", "6:12: this bundle has no closing `}`"),
        ("INLINEASM &\"nop, 1", "6:16: this has no closing `\"`"),
        ("$r0 = 5", "6:11: expected an opcode"),
    ] {
        let text = file(body);
        let error = read(text.as_bytes()).unwrap_err();
        let at = LineIndex::new(text.as_bytes()).locate(error.position).unwrap();
        assert_eq!(format!("{}:{}: {error}", at.line, at.column), expected);
    }
    for text in ["", "define void @f()", "--- |\n  target triple = \"x86_64\"\n", "body: |\n"] {
        assert!(read(text.as_bytes()).is_err(), "{text}");
    }
}

#[test]
fn optnone_is_found_in_the_ir() {
    let ir =
        "--- |\n  define void @f() #1 {\n  define void @g() #10 {\n  attributes #1 = { optnone }\n";
    let module = read(format!("{ir}{}{}", file(""), file("").replace(": f", ": g")).as_bytes());
    assert!(module.unwrap().functions().iter().map(|it| it.is_optnone()).eq([true, false]));
}

#[test]
fn the_checker_tells_right_from_wrong() {
    let pair = "$r0 = A2_tfrt $p0, $r1\n$r0 = A2_tfrf $p0, $r2, implicit $r0";
    let (store, load) = ("S2_storeri_io $r1, 0, $r2", "$r0 = L2_loadri_io $r1, 0 :: (load (s32))");
    let (add, sub) = ("$r0 = A2_add $r1, $r2", "$r3 = A2_sub $r1, $r2");
    let rare = "$p0 = C2_cmpeqi $r1, 123456\n$r0 = C2_mux $p0, $r1, $r2";
    for (before, after, expected) in [
        (pair, pair, "identical"),
        (pair, "$r0 = C2_mux $p0, $r1, $r2", "agrees"),
        (pair, "$r0 = C2_mux $p0, $r2, $r1", "differs"),
        (pair, "$r0 = C2_mux $p0, killed $r1, $r2\n$r3 = A2_tfr $r1", "differs"),
        (pair, "$r0 = C2_mux $p0, $r1, $r2\n$r16 = A2_tfr $r1", "differs"),
        (pair, "$r0 = A2_pxort $p0, $r1, $r1", "differs"),
        (add, "$r0 = F2_sfadd $r1, $r2", "inconclusive"),
        (rare, "$r0 = A2_tfr $r2", "differs"),
        (add, "$r0 = A2_add $r1, $r1", "differs"),
        (&format!("{add}\n{sub}"), &format!("{sub}\n{add}"), "agrees"),
        (&format!("{store}\n{load}"), &format!("{load}\n{store}"), "differs"),
        (store, "", "differs"),
        (add, "$r0 = A2_add $r1, undef $r2", "inconclusive"),
    ] {
        let whole = |code| {
            module(&format!(
                "liveins: $r0, $r1, $r2, $p0\n{code}\nPS_jmpret $r31, implicit-def $pc, implicit $r0"
            ))
        };
        let reports = Checker::default().modules(&whole(before), &whole(after));
        assert_eq!(reports[0].verdict.keyword(), expected, "{before}\n=>\n{after}");
    }
}

#[test]
fn generated_programs_keep_their_meaning_and_often_change() {
    let mut agreed = 0;
    for seed in 0..3000 {
        let module = testgen::gen_mux(&mut Dice::seeded(seed));
        let text = module.to_string();
        assert_eq!(read(text.as_bytes()).unwrap().to_string(), text);
        let property = testgen::property(|module| {
            gen_mux(module, [0, 0, 2, 4][seed as usize % 4]);
            Ok(())
        });
        match property.test(&module) {
            Ok(verdict) => agreed += u32::from(verdict == Verdict::Agrees),
            Err(fault) => panic!("seed {seed}: {}", property.reduce(module, fault, |_| {})),
        }
    }
    assert!(agreed > 1000, "{agreed}");
}

#[test]
fn a_long_block_of_overlapping_pairs_is_merged_whole() {
    let pairs = "$r0 = A2_tfrt $p0, $r2\n$r1 = A2_tfrf $p0, $r2\n$r0 = A2_tfrf $p0, $r3\n$r1 = A2_tfrt $p0, $r3\n";
    let mut module = module(&pairs.repeat(25_000));
    gen_mux(&mut module, 4);
    assert_eq!(module.to_string().matches("C2_mux").count(), 50_000);
}

#[test]
fn no_carriage_return_is_kept_at_the_end_of_a_line() {
    let text = "---\nname: f\r\r\nbody: |\n  bb.0:\n# end\r";
    let printed = read(text.as_bytes()).unwrap().to_string();
    assert!(
        printed.starts_with("---\nname: f\nbody:") && printed.ends_with("\n# end\n"),
        "{printed:?}"
    );
}
