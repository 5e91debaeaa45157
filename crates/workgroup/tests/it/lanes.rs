//! Which code a kernel gets. That it is right is for the generated kernels to show.

use passwright_workgroup::Workgroup;

/// The result for AVX-512 and groups of 64, and the remarks. `%id` is the global id as an `i32`.
fn convert(body: &str) -> (String, String) {
    let text = format!(
        r#"target triple = "spir64"
        @shared = internal addrspace(3) global [64 x i32] undef
        declare spir_func i64 @_Z13get_global_idj(i32)
        declare spir_func void @_Z7barrierj(i32)
        declare spir_func float @_Z3expf(float)
        declare spir_func float @_Z6tgammaf(float)
        declare spir_func i32 @_Z21sub_group_shuffle_xorjj(i32, i32)
        define spir_kernel void @k(ptr addrspace(1) %a, i32 %n) {{
        entry:
          %wide = call spir_func i64 @_Z13get_global_idj(i32 0)
          %id = trunc i64 %wide to i32
          %own = getelementptr i32, ptr addrspace(1) %a, i64 %wide
          {body}
          ret void
        }}"#
    );
    let mut module = passwright_llvm::read(text.as_bytes()).unwrap();
    let pass = Workgroup::default().target("x86_64-linux-gnu").cpu("x86-64-v4", "");
    let converted = pass.local_size("64".parse().unwrap()).run(&mut module).unwrap();
    passwright_ir::verify(&module).unwrap();
    let remarks = converted.into_iter().flat_map(|(_, mut remarks)| remarks.take());
    let remarks = remarks.map(|remark| remark.message + "\n").collect();
    (module.to_string(), remarks)
}

#[test]
fn a_function_of_floats_is_arithmetic_on_vectors_or_else_keeps_work_items_apart() {
    let apply = |name: &str| {
        convert(&format!(
            "%x = load float, ptr addrspace(1) %own
             %y = call spir_func float @{name}(float %x)
             store float %y, ptr addrspace(1) %own"
        ))
    };
    let (code, remarks) = apply("_Z3expf");
    assert!(remarks.contains("as the lanes") && !code.contains("llvm.exp"), "{remarks}{code}");
    let (code, remarks) = apply("_Z6tgammaf");
    assert!(
        remarks.contains("would make lanes slower") && !code.contains(" x float>"),
        "{remarks}"
    );
}

#[test]
fn a_barrier_after_a_bounds_test_is_uniform_for_a_group_that_agrees() {
    let (_, remarks) = convert(
        "%inside = icmp slt i32 %id, %n
         br i1 %inside, label %then, label %done
         then:
           store i32 1, ptr addrspace(1) %own
           call spir_func void @_Z7barrierj(i32 1)
           store i32 2, ptr addrspace(1) %own
           br label %done
         done:",
    );
    assert!(remarks.contains("if its work-items agree"), "{remarks}");
    assert!(remarks.matches("as the lanes").count() >= 2, "{remarks}");
}

#[test]
fn a_shuffle_of_one_warp_needs_no_continuation() {
    let (code, remarks) = convert(
        "%first = icmp ult i32 %id, 32
         br i1 %first, label %then, label %done
         then:
           %other = call spir_func i32 @_Z21sub_group_shuffle_xorjj(i32 %id, i32 1)
           store i32 %other, ptr addrspace(1) %own
           br label %done
         done:",
    );
    assert!(remarks.contains("ran 32 work-items at a time"), "{remarks}");
    assert!(!code.contains("passwright.release"), "{code}");
}

#[test]
fn only_an_atomic_on_local_memory_becomes_plain() {
    for (address, stays) in [("addrspace(3) @shared", false), ("addrspace(1) %a", true)] {
        let (code, _) = convert(&format!(
            "%old = atomicrmw umax ptr {address}, i32 %id monotonic
             store i32 %old, ptr addrspace(1) %own"
        ));
        assert_eq!(code.contains("atomicrmw"), stays, "{code}");
    }
}
