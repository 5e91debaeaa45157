//! Which kernels are converted, which loops yield, and what becomes of a module's symbols.

use passwright_core::Diagnostic;
use passwright_ir::Module;
use passwright_workgroup::Workgroup;

/// The converted module, and all remarks.
fn convert(pass: Workgroup, body: &str) -> Result<(Module, String), Diagnostic> {
    let text = format!("target triple = \"nvptx64-nvidia-cuda\"\n{body}");
    let mut module = passwright_llvm::read(text.as_bytes()).unwrap();
    let converted = pass.target("x86_64-linux-gnu").run(&mut module)?;
    passwright_ir::verify(&module).unwrap();
    let remarks = converted.into_iter().flat_map(|(_, mut remarks)| remarks.take());
    Ok((module, remarks.map(|remark| remark.message + "\n").collect()))
}

const FIVE_KERNELS: &str = "
declare void @unknown()
define ptx_kernel void @a() { ret void }
define ptx_kernel void @b() { call void @unknown() ret void }
define ptx_kernel void @_Z4fillIiLj4EEvv() { ret void }
define ptx_kernel void @c() { call void @c() ret void }
define ptx_kernel void @_Z4fillIiLj8EEvv() { ret void }
";

#[test]
fn every_refused_kernel_is_listed_with_its_place() {
    let fault = convert(Workgroup::default(), FIVE_KERNELS).err().unwrap();
    assert_eq!(
        fault
            .describe(
                "k.ll",
                format!("target triple = \"nvptx64-nvidia-cuda\"\n{FIVE_KERNELS}").as_bytes()
            )
            .lines()
            .filter_map(|line| line.strip_prefix("k.ll:"))
            .map(|line| line.split(' ').take(4).collect::<Vec<_>>().join(" "))
            .collect::<Vec<_>>(),
        ["5:31: the kernel `b`", "7:31: recursion can't be", " 2 of 5"]
    );
    assert!(fault.others[1].message.ends_with("refused: `b`, `c`"), "{fault:?}");
}

#[test]
fn each_name_adds_its_kernels() {
    let converted = |names: &[&str]| {
        let pass = names.iter().fold(Workgroup::default(), |pass, name| pass.kernel(name));
        let (module, _) = convert(pass, FIVE_KERNELS).unwrap();
        let names =
            module.functions().iter().map(|it| module.context().display_global(it.global()));
        names.collect::<Vec<_>>().join(" ").replace("_workgroups", "")
    };
    assert_eq!(converted(&["fill<int, 8>", "a", "a"]), "a _Z4fillIiLj8EEvv");
    assert_eq!(converted(&["fill"]), "_Z4fillIiLj4EEvv _Z4fillIiLj8EEvv");
}

#[test]
fn variables_leave_the_names_of_libc_alone_and_the_host_can_set_them() {
    let (module, _) = convert(
        Workgroup::default(),
        "@scale = addrspace(4) externally_initialized constant i32 0
        @index = addrspace(4) constant i32 1
        @y1f = external addrspace(1) global i32
        @memcpy = internal addrspace(1) global i32 3
        define ptx_kernel void @malloc() {
          %y = load i32, ptr addrspace(1) @y1f
          store i32 %y, ptr addrspace(1) @memcpy
          ret void
        }",
    )
    .unwrap();
    let text = module.to_string();
    for line in [
        "@scale = externally_initialized global i32 0",
        "@index_variable = constant i32 1",
        "@y1f_variable = external global i32",
        "@memcpy.1 = internal global i32 3",
        "define i32 @malloc_workgroups(",
    ] {
        assert!(text.contains(line), "{line} is not in\n{text}");
    }
}

/// A yield costs time, so the loops that can't wait must not get one.
#[test]
fn only_a_loop_that_may_wait_yields() {
    let swap = "%pair = cmpxchg ptr %p, i32 EXPECTED, i32 %i monotonic monotonic
        %seen = extractvalue { i32, i1 } %pair, 0
        %again = icmp ne i32 %seen, EXPECTED";
    let add = "%seen = atomicrmw add ptr %p, i32 1 monotonic\nstore i32 %seen, ptr %q\n";
    let until_seen = "%again = icmp ne i32 %seen, 9";
    for (body, yields) in [
        (swap.replace("EXPECTED", "%last"), false),
        (swap.replace("EXPECTED", "0"), true),
        (swap.replace("EXPECTED", "%last").replace("icmp ne", "icmp eq"), true),
        (format!("{add}%again = icmp ne i32 %i, 9"), false),
        (format!("{add}%end = load i32, ptr %r\n%again = icmp ne i32 %i, %end"), false),
        (format!("{add}%end = load i32, ptr %q\n%again = icmp ne i32 %i, %end"), true),
        (format!("{add}{until_seen}"), true),
        (format!("{add}call void @llvm.nvvm.barrier0()\n{until_seen}"), false),
        (format!("%seen = load volatile i32, ptr %p\n{until_seen}"), true),
        (format!("%seen = load i32, ptr %p\nfence seq_cst\n{until_seen}"), true),
        (format!("%seen = load i32, ptr %p\n{until_seen}"), false),
    ] {
        let kernel = format!(
            "declare void @llvm.nvvm.barrier0()
            define ptx_kernel void @k(ptr %p, ptr %q, ptr %r) {{
            entry:
              br label %loop
            loop:
              %i = phi i32 [ 0, %entry ], [ %next, %loop ]
              %last = phi i32 [ 0, %entry ], [ %seen, %loop ]
              %next = add i32 %i, 1
              {body}
              br i1 %again, label %loop, label %done
            done:
              store i32 %seen, ptr %r
              ret void
            }}"
        );
        let (_, remarks) = convert(Workgroup::default(), &kernel).unwrap();
        assert_eq!(remarks.contains("while one spins"), yields, "{body}\n{remarks}");
    }
}

#[test]
fn a_volatile_load_that_a_swap_checks_needs_no_step() {
    let kernel = "@most = internal addrspace(3) global i32 undef
        define ptx_kernel void @k(i32 %own) {
        entry:
          br label %loop
        loop:
          %old = load volatile i32, ptr addrspace(3) @most
          %pair = cmpxchg ptr addrspace(3) @most, i32 %old, i32 %own monotonic monotonic
          %seen = extractvalue { i32, i1 } %pair, 0
          %again = icmp slt i32 %seen, %own
          br i1 %again, label %loop, label %done
        done:
          ret void
        }";
    let (_, remarks) = convert(Workgroup::default(), kernel).unwrap();
    assert!(remarks.contains("while one spins") && !remarks.contains("in step"), "{remarks}");
}

#[test]
fn a_volatile_store_alone_keeps_warps_in_step_only_in_local_memory() {
    for (address, is_in_step) in [("%local", true), ("%p", false), ("%slot", false), ("%any", true)]
    {
        let kernel = format!(
            "@tile = internal addrspace(3) global i32 undef
            define ptx_kernel void @k(ptr %p) {{
              %slot = alloca i32
              %local = addrspacecast ptr addrspace(3) @tile to ptr
              store i32 0, ptr %local
              %any = load ptr, ptr %p
              store volatile i32 1, ptr {address}
              ret void
            }}"
        );
        let (_, remarks) = convert(Workgroup::default(), &kernel).unwrap();
        assert_eq!(remarks.contains("in step"), is_in_step, "{address}");
    }
}
