use passwright_core::Diagnostic;
use passwright_ir::{Module, verify};

use super::{cuda, define, define_builtins, opencl};

/// Defines the builtins of a kernel that has `body`.
fn defined(params: &str, body: &str, rest: &str) -> Result<Module, Diagnostic> {
    let text = format!("define spir_kernel void @_Z1ki({params}) {{\n{body}\nret void\n}}\n{rest}");
    let mut module = passwright_llvm::read(text.as_bytes()).unwrap();
    let kernels = crate::kernels(&module);
    let mut interpreted = module.clone();
    if define_builtins(&mut interpreted, &kernels).is_ok() {
        verify(&interpreted).unwrap_or_else(|error| panic!("{error:?} in\n{interpreted}"));
    }
    define(&mut module, &kernels)?;
    verify(&module).unwrap_or_else(|error| panic!("{error:?} in\n{module}\nfrom\n{text}"));
    Ok(module)
}

fn refusal(body: &str, rest: &str) -> String {
    let error = defined("ptr %p", body, rest).expect_err("a refusal");
    assert!(error.position.offset().is_some());
    error.message
}

#[test]
fn a_refusal_names_the_kernel_and_the_builtin() {
    let in_callee = "define void @f() {
          call i32 @_Z15get_image_width20ocl_image2d_depth_ro(ptr null)
          ret void
        }
        declare i32 @_Z15get_image_width20ocl_image2d_depth_ro(ptr)";
    assert_eq!(
        refusal("call void @f()", in_callee),
        "the kernel `k(int)` uses `get_image_width(ocl_image2d_depth_ro)`: depth, multisample and \
         mipmapped images are not supported"
    );
    assert!(defined("", "", in_callee).is_ok(), "what no kernel reaches doesn't matter");
    for (name, reason) in [
        ("__read_pipe_2", "pipes are not supported"),
        ("__enqueue_kernel_basic", "device-side enqueue is not supported"),
        ("_Z3sinf", "nor a supported builtin"),
        ("_Z12get_local_idv", "has other types"),
        ("llvm.nvvm.read.ptx.sreg.smid", "nor a supported builtin"),
    ] {
        let said = refusal(&format!("call i32 @{name}()"), &format!("declare i32 @{name}()"));
        assert!(said.ends_with(reason), "{said}");
    }
    let said = refusal(r#"call i32 asm sideeffect "mov.u32  $0, %smid;", "=r"()"#, "");
    assert!(said.ends_with("`mov.u32 $0, %smid;`: the operand `%smid` is not supported"), "{said}");
    assert!(
        defined("", r#"call i32 asm "mov.u32 $0, %smid;", "=r"()"#, "").is_ok(),
        "it is unused"
    );
    let inline = "target triple = \"spir64\"\ndeclare spir_func i32 @helper()";
    assert!(refusal("call spir_func i32 @helper()", inline).contains("-fgnu89-inline"));
    let said = refusal(
        "call float @_Z3erff(float 1.0)",
        "declare float @_Z3erff(float)\n@erf = global i8 0",
    );
    assert!(said.contains("needs the function `erf`"), "{said}");
}

#[test]
fn a_constant_dimension_needs_one_query() {
    let call = "%id = call i64 @_Z12get_local_idj(i32 1)\nstore i64 %id, ptr %p";
    let text = defined("ptr %p", call, "declare i64 @_Z12get_local_idj(i32)").unwrap().to_string();
    assert!(text.contains("call i64 @passwright.local_id(i32 1)\n  store i64"), "{text}");
}

#[test]
fn a_second_run_changes_nothing() {
    let body =
        "call spir_func i32 (ptr addrspace(2), ...) @printf(ptr addrspace(2) @f, <2 x float> %x)
        call <2 x float> @_Z6lgammaDv2_f(<2 x float> %x)";
    let rest = r#"@f = addrspace(2) constant [8 x i8] c"%3v2hlf\00"
        declare spir_func i32 @printf(ptr addrspace(2), ...)
        declare <2 x float> @_Z6lgammaDv2_f(<2 x float>)"#;
    let mut module = defined("<2 x float> %x", body, rest).unwrap();
    let (once, kernels) = (module.to_string(), crate::kernels(&module));
    assert!(once.contains(r#"c"%3f,%3f\00""#), "{once}");
    define(&mut module, &kernels).unwrap();
    assert_eq!(module.to_string(), once);
}

/// Each type, and how a mangled name spells it.
#[rustfmt::skip]
const TYPES: [(&str, &str); 14] = [
    ("i32", "i"), ("i32", "j"), ("i64", "m"), ("i16", "t"), ("i1", "b"), ("float", "f"),
    ("double", "d"), ("half", "Dh"), ("ptr", "Pi"), ("<3 x float>", "Dv3_f"), ("<4 x i8>", "Dv4_c"),
    ("<2 x i1>", "Dv2_b"), ("{ i32, i1 }", "1s"), ("bfloat", "1b"),
];

const FAMILIES: &str = "convert_int_sat convert_half3_rtp convert_float_rtz vload4 vloada_half3 \
    vstore2 vstore_half_rtn atomic_inc atom_cmpxchg atomic_max atomic_load atomic_store_explicit \
    atomic_compare_exchange_weak atomic_fetch_or sub_group_reduce_min work_group_scan_inclusive_add \
    async_work_group_copy async_work_group_strided_copy wait_group_events";

const SYMBOLS: &str = "printf vprintf __assertfail __nv_fadd_rz __nv_fmaf_ru __nv_ll2float_rd \
    __nv_float2uint_rn __nv_fminf __nv_saturatef llvm.nvvm.f2ui.rz.ftz llvm.nvvm.ex2.approx.f \
    llvm.nvvm.atomic.add.gen.i.cta llvm.nvvm.read.ptx.sreg.tid.x";

const ASSEMBLY: &str = "mov.b32 $0, {$1, $2}|mov.b64 {$0, $0}, $1|mov.pred $0, 1|not.f32 $0, $1|\
    cvt.rn.bf16x2.f32 $0, $1, $2|cvt.rzi.s8.f16 $0, $1|cvt.rn.f16x2.f64x2 $0, $1, $2|\
    set.lt.u32.f16x2 $0, $1, $2|set.lt.pred.f16x2 $0, $1, $2|fma.rn.relu.bf16x2 $0, $1, $2, $1|\
    shl.b16 $0, $1, $2|selp.b32 $0, $1, 0, $2|ld.global.nc.b16 $0, [$1]|st.global.b32 [$1], $2|\
    atom.add.noftz.f16x2 $0, [$1], $2|shfl.sync.up.b32 $0, $1, $2, 0, -1|neg.f64x2 $0, $1|\
    ld.acquire.gpu.v2.u8 {$0, _}, [$1+4]|atom.cas.b32 $0, [$1], $2, $2|mov.u16 $0, %laneid";

/// A module may declare a builtin with any types. It is refused, or else the result verifies.
#[test]
fn no_signature_gives_a_panic_or_a_broken_module() {
    let mut state = 1u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % bound
    };
    let overloaded = opencl::TABLE.names().chain(FAMILIES.split(' '));
    let mangled = overloaded.map(|name| format!("@_Z{}{name}", name.len()));
    let plain = cuda::symbols().chain(SYMBOLS.split(' ').map(str::to_owned));
    let assembly = ASSEMBLY.split('|').map(|text| format!("asm sideeffect \"{text};\", "));
    let mut accepted = 0;
    for callee in mangled.chain(plain.map(|name| format!("@{name}"))).chain(assembly) {
        for _ in 0..60 {
            let usual = TYPES[below(TYPES.len())];
            let count = 1 + below(5);
            let types: Vec<_> =
                (0..count).map(|_| *TYPES.get(below(3 * TYPES.len())).unwrap_or(&usual)).collect();
            let result = if below(8) == 0 { "void" } else { types[0].0 };
            let params: Vec<_> = (1..count).map(|at| format!("{} %a{at}", types[at].0)).collect();
            let (params, mut callee) = (params.join(", "), callee.clone());
            if callee.starts_with("@_Z") {
                callee.extend(types[1..].iter().map(|ty| ty.1));
            }
            let mut rest = format!("declare {result} {callee}({params})");
            if callee.starts_with("asm") {
                let letter = |ty| match ty {
                    "i1" => "b",
                    "i16" | "half" | "bfloat" => "h",
                    "i64" | "double" | "ptr" => "l",
                    _ => "r",
                };
                let output = (result != "void").then(|| format!("={}", letter(result)));
                let constraints: Vec<_> = output
                    .into_iter()
                    .chain(types[1..].iter().map(|ty| letter(ty.0).into()))
                    .collect();
                (callee, rest) = (format!("{callee}\"{}\"", constraints.join(",")), String::new());
            }
            accepted += usize::from(
                defined(&params, &format!("call {result} {callee}({params})"), &rest).is_ok(),
            );
        }
    }
    assert!(accepted > 500, "only {accepted} signatures fit");
}
