//! `passwright-workgroup` and `passwright-ptx` each read PTX on their own. Whatever the first accepts
//! as inline assembly must mean what the second says that it does.

use passwright::interp::threads::{Argument, Launch};
use passwright::interp::{Limits, Stop};
use passwright::workgroup::{Semantics, define_builtins, kernels};
use passwright::{llvm, ptx};

const THREADS: u32 = 64;
/// Each thread has 16 words of 64 bits: three inputs, the result, and memory for accesses.
const WORDS: usize = 16;

#[rustfmt::skip]
const EDGES: [u64; 16] = [
    0, 1, 17, 0x8000, 0x3c00_3e00, 0x7c00_fbff, 0x8001_03ff, 0x0040_807f, 0x3fc0_0000, 0x4f00_0000,
    0xcf00_0001, 0x7f80_0000, 0x7fc0_7e00, 0x3ff8_0000_4020_0000, 0xc3e0_0000_0000_0001, u64::MAX,
];

fn memory() -> Vec<u8> {
    let word = |index: usize| {
        let (thread, column) = (index / WORDS, index % WORDS);
        let scrambled = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        match thread {
            0..48 => EDGES[(thread + column * (thread / 16 * 5 + 3)) % EDGES.len()],
            _ => scrambled ^ scrambled >> 29,
        }
    };
    (0..THREADS as usize * WORDS).flat_map(|index| word(index).to_le_bytes()).collect()
}

/// A text whose `$0` is the result, `$1` to `$3` the inputs and `$4` an address, with the widths of
/// the result and of the inputs.
struct Case {
    text: String,
    result: u32,
    inputs: u32,
}

impl Case {
    /// The memory after the inline assembly has run, or why it is refused.
    fn as_inline_assembly(&self) -> Result<Vec<Option<u8>>, String> {
        let Self { text, result, inputs } = self;
        let letter = |bits: &u32| ["h", "r", "l"][bits.ilog2() as usize - 4];
        let (to, from, text) = (letter(result), letter(inputs), text.replace('\n', "\\0A"));
        let source = format!(
            r#"target triple = "nvptx64-nvidia-cuda"
            declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
            define ptx_kernel void @k(ptr %all) {{
              %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
              %own = getelementptr [{WORDS} x i64], ptr %all, i32 %thread
              %1 = getelementptr i64, ptr %own, i32 1
              %2 = getelementptr i64, ptr %own, i32 2
              %out = getelementptr i64, ptr %own, i32 3
              %spare = getelementptr i64, ptr %own, i32 8
              %a = load i{inputs}, ptr %own
              %b = load i{inputs}, ptr %1
              %c = load i{inputs}, ptr %2
              %r = call i{result} asm sideeffect "{text}", "={to},{from},{from},{from},l"
                (i{inputs} %a, i{inputs} %b, i{inputs} %c, ptr %spare)
              store i{result} %r, ptr %out
              ret void
            }}"#
        );
        let mut module = llvm::read(source.as_bytes()).unwrap();
        let kernel = kernels(&module)[0];
        define_builtins(&mut module, &[kernel]).map_err(|refusal| refusal.message)?;
        passwright::ir::verify(&module).unwrap();
        let launch = Semantics::adapt(module.context(), kernel, Launch::new(&[1], &[THREADS]));
        let mut session = passwright::interpreter(&module).session();
        let arguments = [session.place(&Argument::buffer(memory())).unwrap()];
        let ran = session.launch(module.function(kernel).unwrap(), &launch.unwrap(), &arguments);
        ran.unwrap_or_else(|failure| panic!("{}: {failure}", self.text));
        Ok(session.read(arguments[0].buffers[0]))
    }

    /// The memory after the same text has run in a PTX kernel, unless that interpreter lacks it.
    fn as_ptx(&self) -> Option<Vec<Option<u8>>> {
        let Self { text, result, inputs } = self;
        let text = text.replace("$0", "%out").replace("$4", "%spare").replace('$', "%in");
        let source = format!(
            ".version 8.0\n.target sm_90\n.address_size 64
            .entry k(.param .u64 all) {{
              .reg .b{result} %out; .reg .b{inputs} %in<4>; .reg .b64 %own, %spare; .reg .b32 %thread;
              ld.param.u64 %own, [all]; mov.u32 %thread, %tid.x;
              mad.wide.u32 %own, %thread, 8 * {WORDS}, %own; add.u64 %spare, %own, 64;
              ld.b{inputs} %in1, [%own]; ld.b{inputs} %in2, [%own+8]; ld.b{inputs} %in3, [%own+16];
              {text}
              st.b{result} [%own+24], %out;
            }}"
        );
        let module = ptx::read(source.as_bytes()).unwrap_or_else(|why| panic!("{text}: {why}"));
        let mut interpreter =
            ptx::semantics::Interpreter::new(&module, &module.functions()[0], Limits::default());
        let arguments = [interpreter.place(&Argument::buffer(memory())).unwrap()];
        match interpreter.launch(&Launch::new(&[1], &[THREADS]), &arguments, &mut Vec::new()) {
            Ok(()) => Some(interpreter.read(arguments[0].buffers[0])),
            Err(failure) if matches!(failure.stop, Stop::Unsupported(_)) => None,
            Err(failure) => panic!("{text}: {failure}"),
        }
    }

    /// Requires that both give the same, but for the bits of a NaN of the type `float`.
    fn agrees(&self, float: &str) {
        let ours = self.as_inline_assembly().unwrap_or_else(|why| panic!("{why}"));
        let theirs = self.as_ptx().unwrap_or_else(|| panic!("no reference for {}", self.text));
        let (bytes, infinity) = match float.trim_end_matches("x2") {
            "f16" => (2, 0x7c00),
            "bf16" => (2, 0x7f80),
            "f32" => (4, 0x7f80_0000),
            "f64" => (8, 0x7ff0 << 48),
            _ => (8, u64::MAX),
        };
        let number = |bytes: &[Option<u8>]| {
            bytes.iter().rev().fold(0, |all, byte| all << 8 | u64::from(byte.unwrap()))
        };
        let is_nan = |bits: u64| bits & !(1 << (8 * bytes - 1)) > infinity;
        for (index, (ours, theirs)) in ours.chunks(bytes).zip(theirs.chunks(bytes)).enumerate() {
            let (ours, theirs, thread) = (number(ours), number(theirs), index * bytes / 8 / WORDS);
            let text = &self.text;
            assert!(
                ours == theirs || (is_nan(ours) && is_nan(theirs)),
                "{text}: thread {thread} gets {ours:#x}, not {theirs:#x}"
            );
        }
    }
}

fn case(text: impl Into<String>, result: u32, inputs: u32) -> Case {
    Case { text: text.into(), result, inputs }
}

/// The width of the narrowest register for a type.
fn width(ty: &str) -> u32 {
    match ty.trim_start_matches(char::is_alphabetic) {
        "8" | "16" => 16,
        "64" => 64,
        _ => 32,
    }
}

/// Each way to pick one alternative from each group of a pattern such as `add.rn|.rz |.ftz`.
fn spellings(pattern: &str) -> Vec<String> {
    pattern.split(' ').fold(vec![String::new()], |starts, group| {
        let ends = |start: String| group.split('|').map(move |end| format!("{start}{end}"));
        starts.into_iter().flat_map(ends).collect()
    })
}

#[test]
fn float_arithmetic_agrees_with_every_modifier() {
    for (pattern, sources) in [
        ("add|sub|mul |.rn|.rz|.rm|.rp |.ftz |.sat .f32", 2),
        ("add|sub|mul |.rn |.ftz |.sat .f16|.f16x2", 2),
        ("add|sub|mul .rn .bf16|.bf16x2|.f64", 2),
        ("fma .rn|.rz|.rm|.rp |.ftz |.sat .f32", 3),
        ("fma.rn |.ftz |.sat|.relu .f16|.f16x2", 3),
        ("fma.rn |.relu .bf16|.bf16x2", 3),
        ("div .rn|.rz|.rm|.rp |.ftz .f32", 2),
        ("rcp|sqrt .rn|.rz|.rm|.rp |.ftz .f32", 1),
        ("min|max |.ftz |.NaN .f32|.f16|.f16x2", 2),
        ("neg|abs |.ftz .f32|.f16|.f16x2", 1),
        ("neg|abs .bf16|.bf16x2|.f64", 1),
        ("ex2.approx.ftz .bf16|.bf16x2", 1),
    ] {
        for mnemonic in spellings(pattern) {
            let (ty, sources) =
                (mnemonic.rsplit('.').next().unwrap(), &["$1", "$2", "$3"][..sources]);
            case(format!("{mnemonic} $0, {};", sources.join(", ")), width(ty), width(ty))
                .agrees(ty);
        }
    }
}

#[test]
fn conversions_agree_with_every_modifier() {
    for pattern in [
        "cvt .rni|.rzi|.rmi|.rpi .s8|.u16|.s32|.u32|.s64|.u64 .f16|.f32|.f64",
        "cvt .rmi|.rpi .ftz .s32 .f32",
        "cvt .rn|.rz|.rm|.rp .f16|.bf16|.f32|.f64 .s16|.u32|.s64|.u64",
        "cvt .rn|.rz|.rm|.rp |.ftz |.sat .f16.f32|.f32.f64",
        "cvt .rn|.rz |.relu .f16|.bf16 .f32",
        "cvt |.ftz |.sat .f32.f16|.f64.f32|.f32.f32",
        "cvt .rni|.rmi .f16.f16|.f32.f32|.f64.f64",
        "cvt .u8|.s16|.u32|.s64 .s8|.u16|.s32|.u64",
    ] {
        for mnemonic in spellings(pattern) {
            let types: Vec<&str> = mnemonic.rsplit('.').collect();
            case(format!("{mnemonic} $0, $1;"), width(types[1]), width(types[0])).agrees(types[1]);
        }
    }
    case("cvt.rn.relu.f16x2.f32 $0, $1, $2;", 32, 32).agrees("f16");
    case("cvt.s16.s8 $0, $1;", 64, 32).agrees("");
}

#[test]
fn comparisons_agree() {
    let tests = ".eq|.ne|.lt|.le|.gt|.ge|.equ|.neu|.ltu|.geu|.num|.nan";
    for mnemonic in spellings(&format!("set {tests} |.ftz .u32.f32|.f16x2.f16x2|.u32.f16x2")) {
        case(format!("{mnemonic} $0, $1, $2;"), 32, 32).agrees("");
    }
    let picks = "{ .reg .pred p; setp.gtu.f16 p, $1, $2; selp.b16 $0, $3, 0x7U, p; }";
    case(picks, 16, 16).agrees("");
}

#[test]
fn accesses_agree_with_every_modifier() {
    let how = "|.volatile|.global|.global.nc|.global.cg|.relaxed.cta|.global.acquire.gpu";
    for mnemonic in spellings(&format!("ld {how} .s8|.u16|.s32|.f32")) {
        case(format!("{mnemonic} $0, [$4+4];"), 32, 32).agrees("");
    }
    for mnemonic in spellings("st |.volatile|.global.wt|.release.sys.global .v2|.v4 .u8|.b16|.f32")
    {
        let values = if mnemonic.contains("v2") { "$1, $2" } else { "$1, $2, $3, $1" };
        case(format!("{mnemonic} [$4+-16], {{{values}}}; mov.b32 $0, 0;"), 32, 32).agrees("");
    }
    let atomics = "atom |.global.acq_rel.gpu|.sys .add.u32|.min.s32|.max.u32|.xor.b32|.exch.b32";
    for mnemonic in spellings(atomics) {
        case(format!("{mnemonic} $0, [$4], $1;"), 32, 32).agrees("");
    }
    for text in [
        "{ .reg .b32 a, b; ld.global.nc.L1::no_allocate.v2.u32 {a, b}, [$4]; mov.b64 $0, {b, a}; }",
        "{ .reg .b16 a, b, c; ld.v4.s8 {a, b, _, c}, [$4]; mov.b64 $0, {c, a, b, a}; }",
        "red.release.gpu.add.u64 [$4], $1; fence.acq_rel.gpu; membar.gl; atom.cas.b64 $0, [$4], $2, $3;",
    ] {
        case(text, 64, 64).agrees("");
    }
    case("atom.add.noftz.f16x2 $0, [$4], $1;", 32, 32).agrees("f16");
}

#[test]
fn literals_registers_and_comments_agree() {
    for literal in ["010", "0b101", "-0x10", "4294967295U", "0f3FC00000", "WARP_SZ"] {
        case(format!("mov.b32 $0, {literal};"), 32, 32).agrees("");
    }
    for literal in ["0d3FF8000000000001", "1.5", "-2.5e-1", "0f3F800000"] {
        case(format!("add.f32 $0, $1, {literal};"), 32, 32).agrees("f32");
    }
    for name in spellings("% laneid|tid.x|ntid.x|ctaid.y|nctaid.z|lanemask_lt|lanemask_ge|warpid") {
        case(format!("mov.u32 $0, {name};"), 32, 32).agrees("");
    }
    for text in [
        "mov.b32 $0, $1; // mov.b32 $0, $2;\n /* ; not.b32 $0, $0; */",
        "{ .reg .b32 t; mov.b32 t, $1; { .reg .b32 t; not.b32 t, $2; } mov.b32 $0, t; }",
        "shr.s32 $0, $1, $2;",
        "shr.u32 $0, $1, $2;",
        "shl.b32 $0, $1, $2;",
        "shfl.sync.bfly.b32 $0, $1, 5, 31, -1;",
        "shfl.sync.up.b32 $0, $1, $2, 0x1800, 0xffffffff;",
    ] {
        case(text, 32, 32).agrees("");
    }
}

#[test]
fn what_is_not_understood_is_refused_by_name() {
    for (text, name) in [
        ("ld.global.L2::cache_hint.b32 $0, [$4], $4;", "ld.global.L2::cache_hint.b32"),
        ("ld.shared.b32 $0, [$4];", "`.shared`"),
        ("ld.mmio.relaxed.sys.b32 $0, [$4];", "`.mmio`"),
        ("ld.release.gpu.b32 $0, [$4];", "`.release`"),
        ("ld.global.b32 {$0, $0}, [$4];", "ld.global.b32"),
        ("ld.global.v4.b32 {$0, $0}, [$4];", "ld.global.v4.b32"),
        ("ld.global.b64 $0, [$4];", "`$0`"),
        ("ld.b32 $0, [$4+$1];", "the address"),
        ("add.rni.f32 $0, $1, $2;", "`.rni`"),
        ("add.rn.rz.f32 $0, $1, $2;", "`.rz`"),
        ("add.f32 $0, $1, 1;", "the operand `1`"),
        ("add.f32 $0, $1, inf;", "the operand `inf`"),
        ("mov.b32 $0, 1+1;", "the operand `1+1`"),
        ("mov.b32 $0, 09;", "the operand `09`"),
        ("min.xorsign.abs.f32 $0, $1, $2;", "`.xorsign`"),
        ("cvt.rn.satfinite.f16.f32 $0, $1;", "`.satfinite`"),
        ("cvt.sat.u8.s32 $0, $1;", "`.sat`"),
        ("{ .reg .v2 .b32 t; mov.b32 $0, $1; }", "`.reg"),
        ("{ .reg .pred p; mov.b32 $0, 0; @p mov.b32 $0, $1; }", "a guard"),
        ("mov.u32 $0, %clock;", "`%clock`"),
    ] {
        let said = case(text, 32, 32).as_inline_assembly().expect_err(text);
        assert!(said.rsplit_once("`: ").unwrap().1.contains(name), "{said}");
    }
}
