@table = constant { [3 x ptr] } zeroinitializer
@slot = thread_local global ptr getelementptr inbounds nuw inrange(-16, 8) ({ [3 x ptr] }, ptr @table, i32 0, i32 0, i32 2)

define range(i32 0, 9) i32 @f(ptr captures(none) %p, ptr captures(address) dead_on_unwind %q, <2 x i1> %m) #0 !dbg !2 {
  %a = alloca i32, align 4
  call void @llvm.lifetime.start.p0(ptr %a)
  %v = call <2 x i32> @llvm.masked.load.v2i32.p0(ptr align 4 %p, <2 x i1> %m, <2 x i32> splat (i32 7))
  %s = add <vscale x 2 x i8> splat (i8 1), splat (i8 2)
  %t = call ptr @llvm.threadlocal.address.p0(ptr @slot)
  %top = call ptr @llvm.stacksave.p0()
  %r = call float @llvm.tan.f32(float 1.000000e+00)
  %x = load i8, ptr %t, align 1
  %y = zext nneg i8 %x to i32, !dbg !5
    #dbg_value(!DIArgList(i32 %y, i8 %x), !4, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_stack_value), !5)
  %z = or disjoint i32 %y, 1
  %c = icmp samesign ult i32 %z, 3
  br i1 %c, label %done, label %done, !prof !6

done:
  ret i32 %z
}

attributes #0 = { memory(read, inaccessiblemem: none, errnomem: readwrite) "frame-pointer"="non-leaf-no-reserve" }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!7}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "f.c", directory: ".")
!2 = distinct !DISubprogram(name: "f", type: !3, spFlags: DISPFlagDefinition, unit: !0, keyInstructions: true)
!3 = !DISubroutineType(cc: DW_CC_LLVM_DeviceKernel, types: !{})
!4 = !DILocalVariable(name: "y", scope: !2)
!5 = !DILocation(line: 2, scope: !2, atomGroup: 1, atomRank: 1)
!6 = !{!"branch_weights", !"expected", i32 1, i32 9}
!7 = !{i32 2, !"Debug Info Version", i32 3}
