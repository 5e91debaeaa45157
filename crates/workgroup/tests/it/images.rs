//! A kernel that reads an image, in the interpreter and as a work-group function.

use passwright_interp::threads::{Argument, Launch};
use passwright_interp::{Interpreter, Verdict};
use passwright_workgroup::{Conversion, LaunchInput, Semantics, Workgroup, define_builtins};

const KERNEL: &str = r#"
    target triple = "spir64"
    define spir_kernel void @k(IMAGE %image, SAMPLER %sampler, <2 x float> %at, ptr addrspace(1) %out) {
      %colour = call spir_func <4 x float> READ(IMAGE %image, SAMPLER %sampler, <2 x float> %at)
      store <4 x float> %colour, ptr addrspace(1) %out
      ret void
    }
    declare spir_func <4 x float> READ(IMAGE, SAMPLER, <2 x float>)"#;

/// Two by two pixels of `CL_R` and `CL_FLOAT`.
const IMAGE: &str = "{f32[4]=1,2,3,5;u64*7=2,2,1,8,16,0x10b0,0x10de}[1]";

#[test]
fn samplers_choose_and_weigh_pixels() {
    let text = KERNEL
        .replace("IMAGE", r#"target("spirv.Image", void, 1, 0, 0, 0, 0, 0, 0)"#)
        .replace("SAMPLER", r#"target("spirv.Sampler")"#)
        .replace("READ", "@_Z11read_imagef14ocl_image2d_ro11ocl_samplerDv2_f");
    let original = passwright_llvm::read(text.as_bytes()).unwrap();
    let (mut defined, mut converted) = (original.clone(), original.clone());
    let kernel = original.functions()[0].global();
    define_builtins(&mut defined, &[kernel]).unwrap();
    Workgroup::default().target("x86_64-linux-gnu").run(&mut converted).unwrap();

    for (what, sampler, at, red) in [
        ("nearest, at the edge", "u64=0x12", "f32x2=7,0.5", 2.0f32),
        ("nearest, in the border", "u64=0x14", "f32x2=7,0.5", 0.0),
        ("linear, between all four", "u64=0x22", "f32x2=1,1", 2.75),
        ("linear, half in the border", "u64=0x24", "f32x2=2,1.5", 2.5),
        ("linear, across a repeat", "u64=0x27", "f32x2=-1,0.75", 4.0),
        ("nearest, mirrored", "u64=0x19", "f32x2=1.25,-0.25", 2.0),
    ] {
        let arguments = [IMAGE, sampler, at, "f32[4]=9"].map(|it| Argument::parse(it, 0).unwrap());
        let (semantics, launch) = (Semantics::new(), Launch::new(&[1], &[1]));
        let mut session = Interpreter::new(&defined).intrinsics(&semantics).session();
        let placed = arguments.each_ref().map(|argument| session.place(argument).unwrap());
        session.launch(defined.function(kernel).unwrap(), &launch, &placed).unwrap();
        let expected = [red, 0.0, 0.0, 1.0].into_iter().flat_map(f32::to_le_bytes).map(Some);
        assert_eq!(session.read(placed[3].buffers[0]), expected.collect::<Vec<_>>(), "{what}");

        let input = LaunchInput::new(launch, arguments.into());
        let verdict = Conversion::new(&original, &converted).check_on(kernel, input).verdict;
        assert!(matches!(verdict, Verdict::Agrees), "{what}: {verdict:?}");
    }
}
