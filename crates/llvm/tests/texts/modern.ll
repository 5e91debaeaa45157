source_filename = "caf\C3\A9.c"
target datalayout = "e-p1:32:32-i64:64-n32:64"
target triple = "x86_64-unknown-linux-gnu"

module asm ".globl elsewhere"

%pair = type { i32, ptr }
%"odd name" = type <{ i8, [2 x %pair] }>
%0 = type opaque

$shared = comdat largest

@0 = private unnamed_addr constant [3 x i8] c"a\22\00", align 1
@shared = linkonce_odr hidden thread_local(initialexec) global %pair { i32 -1, ptr getelementptr inbounds nuw inrange(-8, 16) (i8, ptr @0, i64 8) }, section "s", comdat, align 8, !note !0 #0
@far = external addrspace(1) externally_initialized global %0, code_model "large", no_sanitize_address
@floats = global { half, bfloat, float, double, x86_fp80, fp128, ppc_fp128 } { half 0xH3C00, bfloat 0xR7FC0, float 0x3FB99999A0000000, double -1.500000e+100, x86_fp80 0xK3FFF8000000000000000, fp128 0xL00000000000000013FFF000000000000, ppc_fp128 0xM3FF00000000000000000000000000000 }
@wide = global i128 -170141183460469231731687303715884105728
@distance = global i32 trunc (i64 sub (i64 ptrtoint (ptr dso_local_equivalent @control to i64), i64 ptrtoint (ptr no_cfi @control to i64)) to i32)
@signed = global ptr ptrauth (ptr @control, i32 0, i64 7)
@label = global ptr blockaddress(@control, %"two words")
@alias = weak alias i8, getelementptr (i8, ptr @wide, i64 1)
@chosen = ifunc void (), ptr @resolve

define internal ptr @resolve() prefix i8 1 {
  ret ptr null
}

declare !note !0 extern_weak fastcc noundef range(i8 -1, 5) i8 @attributes(ptr align 4 captures(address_is_null, ret: address, provenance) dereferenceable(8) initializes((0, 2), (4, 8)), ptr byval(%"odd name"), float nofpclass(nan pinf), i64, target("spirv.Image", void, 1, 0)) local_unnamed_addr #1

define <2 x i8> @values(<4 x i8> %v, i32 %0, double %d, ptr %p, <vscale x 2 x i1> %s) {
  %2 = add nuw nsw i32 %0, 1
  %3 = or disjoint i32 %2, %0
  %4 = sdiv exact i32 %3, -2
  %5 = icmp samesign ult i32 %4, 9
  %6 = uitofp nneg i32 %4 to double
  %7 = fmul fast double %6, %d
  %8 = fneg nnan nsz double %7
  %9 = fcmp ninf uno double %8, 0x7FF8000000000000
  %10 = select i1 %9, i1 %5, i1 true
  %11 = freeze i1 %10
  %12 = insertvalue { i8, [2 x i1] } poison, i1 %11, 1, 1
  %13 = extractvalue { i8, [2 x i1] } %12, 0
  %14 = insertelement <4 x i8> splat (i8 3), i8 %13, i32 %0
  %15 = shufflevector <4 x i8> %v, <4 x i8> %14, <2 x i32> <i32 poison, i32 7>
  %16 = shufflevector <vscale x 2 x i1> %s, <vscale x 2 x i1> poison, <vscale x 4 x i32> zeroinitializer
  %17 = getelementptr nusw %pair, ptr %p, <2 x i8> %15, i32 1
  %18 = extractelement <2 x ptr> %17, i1 false
  %19 = ptrtoaddr ptr %18 to i64
  ret <2 x i8> %15
}

define void @memory(ptr %p, i64 %n, ...) !dbg !4 {
entry:
  %slot = alloca %pair, i64 %n, align 16, addrspace(1), !DIAssignID !8
    #dbg_assign(i1 poison, !9, !DIExpression(), !8, ptr addrspace(1) %slot, !DIExpression(), !11)
    #dbg_value(!DIArgList(i64 %n, i32 %old), !9, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value), !11)
  %old = load atomic volatile i32, ptr %p syncscope("agent") acquire, align 4, !dbg !11, !range !12
  store i32 %old, ptr %p, align 1
  fence syncscope("singlethread") seq_cst
  %swap = cmpxchg weak ptr %p, i32 %old, i32 0 acq_rel monotonic, align 4
  %most = atomicrmw volatile fmax ptr %p, float 1.000000e+00 release, align 4
  %next = va_arg ptr %p, i16
  musttail call void (ptr, i64, ...) %p(ptr %p, i64 %n, ...)
  ret void
}

define i32 @control(i32 %x, ptr %p) gc "shadow-stack" personality ptr @resolve {
  switch i32 %x, label %1 [
    i32 0, label %"two words"
    i32 -7, label %"two words"
  ]

1:
  %2 = invoke cc 700 i32 %p(i32 signext %x) #2 [ "deopt"(i32 %x), "other"() ]
          to label %3 unwind label %pad

3:
  %4 = callbr i32 asm sideeffect inteldialect "", "=r,r,!i"(i32 %2)
          to label %5 [label %"two words"]

5:
  indirectbr ptr %p, [label %"two words"]

"two words":
  %result = phi i32 [ 1, %0 ], [ 1, %0 ], [ %2, %3 ], [ %4, %5 ]
  ret i32 %result

pad:
  %caught = landingpad { ptr, i32 }
          cleanup
          catch ptr null
          filter [0 x ptr] zeroinitializer
  resume { ptr, i32 } %caught
}

attributes #0 = { "bss-section"="b" }
attributes #1 = { allockind("alloc,zeroed") allocsize(3) alignstack=16 memory(read, argmem: readwrite) uwtable(sync) vscale_range(1,16) "flag" }
attributes #2 = { cold }

!named\20list = !{!0}
!llvm.module.flags = !{!1}
!llvm.dbg.cu = !{!2}

!0 = distinct !{!0, null, !"text\0A", ptr @wide}
!1 = !{i32 2, !"Debug Info Version", i32 3}
!2 = distinct !DICompileUnit(language: DW_LANG_C11, file: !3, flags: "-O2", emissionKind: FullDebug, dwoId: 18446744073709551615)
!3 = !DIFile(filename: "a.c", directory: "")
!4 = distinct !DISubprogram(name: "memory", type: !5, flags: DIFlagPrototyped | DIFlagArtificial, spFlags: DISPFlagDefinition, unit: !2)
!5 = !DISubroutineType(types: !6)
!6 = !{!7}
!7 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!8 = distinct !DIAssignID()
!9 = !DILocalVariable(name: "x", scope: !4, annotations: !10)
!10 = !{}
!11 = !DILocation(line: 3, column: 9, scope: !4, isImplicitCode: true)
!12 = !{i32 0, i32 9}
