//! Generates kernels that end and have no races while warps run in step, with barriers in every position.
//!
//! A kernel is a graph of uniform branches, in any shape, whose nodes hold barriers, calls and
//! graphs of divergent branches. Local memory has two halves that swap at each barrier: a work-item
//! writes its own element of one, and reads any element of the other. Some kernels also
//! exchange values within warps, or spin on a flag. Indices are made to break the patterns that lanes
//! rely on. The kernel suits any launch
//! of up to 4 groups of up to 64 work-items:
//!
//! ```text
//! --arg 'i32[1024]=zero' --arg 'i32[64]=random' --arg 'i32[1]=zero' --arg i32=N --arg '{i32=A;i32=B}'
//! --shared 1024
//! ```

mod lanes;
mod statements;
mod warps;
mod writer;

use passwright_core::Remarks;
use passwright_ir::Module;
use passwright_testgen::Dice;

use lanes::Row;
use writer::{Reach, Writer};

#[rustfmt::skip]
const SIZES: [[u32; 3]; 12] = [
    [4, 1, 1], [8, 1, 1], [5, 3, 1], [2, 2, 3], [1, 4, 1], [1, 1, 1], [36, 1, 1], [64, 1, 1], [16, 2, 1],
    [8, 5, 1], [19, 2, 1], [2, 16, 2],
];

const OPENCL: &str = r#"
target datalayout = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-G1"
target triple = "spir64"
declare spir_func i64 @_Z12get_local_idj(i32) convergent memory(none)
declare spir_func i64 @_Z13get_global_idj(i32) convergent memory(none)
declare spir_func i64 @_Z14get_local_sizej(i32) convergent memory(none)
declare spir_func i64 @_Z12get_group_idj(i32) convergent memory(none)
declare spir_func i64 @_Z14get_num_groupsj(i32) convergent memory(none)
declare spir_func void @_Z7barrierj(i32) convergent
declare spir_func i32 @_Z17sub_group_shufflejj(i32, i32) convergent
declare spir_func i32 @_Z20sub_group_reduce_addj(i32) convergent
"#;

const CUDA: &str = r#"
target datalayout = "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"
declare void @llvm.nvvm.barrier.cta.sync.aligned.all(i32) convergent
declare i32 @llvm.nvvm.shfl.sync.idx.i32(i32, i32, i32, i32) convergent
declare i32 @llvm.nvvm.vote.ballot.sync(i32, i1) convergent
"#;

/// A module with one kernel, `k`, for `spir64` or `nvptx64`.
pub fn kernel(dice: &mut Dice) -> Module {
    let is_cuda = dice.chance(35);
    let mut text = String::from(if is_cuda { CUDA } else { OPENCL });
    for register in ["tid", "ntid", "ctaid", "nctaid"].into_iter().filter(|_| is_cuda) {
        for axis in ["x", "y", "z"] {
            text += &format!("declare i32 @llvm.nvvm.read.ptx.sreg.{register}.{axis}()\n");
        }
    }
    text += "declare void @llvm.trap()\ndeclare void @llvm.memset.p0.i64(ptr, i8, i64, i1)\n";
    text += match is_cuda && dice.chance(50) {
        true => "@tile = external addrspace(3) global [0 x i32], align 4\n",
        false => "@tile = internal addrspace(3) global [130 x i32] undef, align 4\n",
    };
    text += warps::LANES;
    text += lanes::HISTOGRAM;
    let row = Row { bits: dice.pick(&[8, 16, 32, 32, 64]), count: dice.pick(&[1, 2, 3, 4, 9]) };
    text += &format!(
        "@rows = addrspace(1) global [{} x i{}] zeroinitializer\n",
        256 * row.count,
        row.bits
    );
    let warp_size = if is_cuda { 32 } else { dice.pick(&[2, 4, 8]) };
    let (has_helper, uses_lockstep) = (dice.chance(40), dice.chance(20));
    let with_warps = |writer: &mut Writer<'_>| {
        (writer.warp_size, writer.uses_lockstep) = (warp_size, uses_lockstep);
    };
    if has_helper {
        let mut writer = Writer::new(dice, is_cuda, false, row);
        with_warps(&mut writer);
        text += &helper(writer);
    }

    let mut metadata = String::new();
    if !is_cuda {
        let [x, y, z] = dice.pick(&SIZES);
        text += &format!("!0 = !{{i32 {warp_size}}}\n!1 = !{{i32 {x}, i32 {y}, i32 {z}}}\n");
        metadata += "!intel_reqd_sub_group_size !0";
        metadata += if dice.chance(50) { " !reqd_work_group_size !1" } else { "" };
    }
    let is_optimised = dice.chance(60);
    let mut writer = Writer::new(dice, is_cuda, has_helper, row);
    with_warps(&mut writer);
    text += &main(writer, &metadata);

    let mut module =
        passwright_llvm::read(text.as_bytes()).unwrap_or_else(|why| panic!("{why}\n{text}"));
    if is_optimised {
        let (functions, cx) = module.functions_mut();
        for function in functions {
            passwright_scalar::promote_allocas(function, cx, &mut Remarks::default());
        }
    }
    module
}

/// A function that takes all variables and gives back the phase, and the varying ones mixed.
fn helper(mut writer: Writer<'_>) -> String {
    writer.prologue();
    writer.line("%phase = load i32, ptr %phase.in\nstore i32 %phase, ptr %phase.slot");
    writer.line("store i32 %seed, ptr %v0");
    writer.graph(Reach::Group, 1);
    writer.line("%phase.out = load i32, ptr %phase.slot\nstore i32 %phase.out, ptr %phase.in");
    let result = writer.digest();
    let (global, body) = (writer.global_pointer(), writer.finish());
    format!(
        "define internal i32 @helper({global} %out, {global} %in, {global} %count, i32 %n, \
         ptr byval({{i32, i32}}) %pair, ptr %phase.in, i32 %seed) convergent {{\n{body}ret i32 {result}\n}}\n"
    )
}

fn main(mut writer: Writer<'_>, metadata: &str) -> String {
    writer.prologue();
    if writer.uses_lockstep {
        writer.write_lane("", "%item");
    }
    for _ in 0..2 {
        writer.write_local();
        writer.barrier();
    }
    if writer.uses_warps {
        // One that all lanes reach, and whose result is seen, shows a fault in a short warp.
        writer.warp(0);
        let seen = writer.digest();
        writer.write_out(1, &seen);
    }
    writer.returns_early = writer.dice.chance(25);
    writer.shuffles = !writer.returns_early;
    writer.spins = writer.dice.chance(15);
    if writer.returns_early && writer.dice.chance(50) {
        writer.early_return(Reach::Item);
        writer.write_local();
        writer.barrier();
    }
    writer.graph(Reach::Group, 2);
    let result = writer.digest();
    writer.write_out(0, &result);
    for column in 0..writer.row.count {
        let cell = writer.read_cell(column);
        writer.write_out(0, &cell);
    }
    let (convention, global) =
        (if writer.is_cuda { "ptx_kernel" } else { "spir_kernel" }, writer.global_pointer());
    format!(
        "define {convention} void @k({global} dereferenceable(4096) %out, {global} dereferenceable(256) %in, \
         {global} dereferenceable(4) %count, i32 %n, ptr byval({{i32, i32}}) %pair) convergent {metadata} {{\n{}ret void\n}}\n",
        writer.finish()
    )
}
