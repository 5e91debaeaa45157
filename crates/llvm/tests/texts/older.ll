; Typed pointers, a type alias, old attributes, debug intrinsics, and liberties that people take.
%list = type { %list*, void (i8 addrspace(3)*)* }
%word = type i32

@bytes = global i8* bitcast (%word* @count to i8*)
@count = global %word add (i32 u0xFF, i32 s0x0F)

declare i8* @find(i8* nocapture readonly) argmemonly readonly nounwind align 16
declare void @llvm.dbg.value(metadata, metadata, metadata)

define i32 @first(%list* %head, i32) !dbg !20 {
  %one = alloca i8, i32 1
  call void @llvm.dbg.value(metadata i32 %5, metadata !30, metadata !DIExpression()), !dbg !DILocation(line: 1, scope: !20)
  %5 = call i32 @llvm.smax.i32(i32 %0, i32 4294967295)
  call i8* (i8*) @find(i8* %one) readnone
  ret i32 %5
}

!llvm.dbg.cu = !{!10}
!llvm.module.flags = !{!40}
!10 = distinct !DICompileUnit(language: DW_LANG_C, file: !DIFile(filename: "a.c", directory: ""))
!20 = distinct !DISubprogram(unit: !10)
!30 = !DILocalVariable(scope: !20)
!40 = !{i32 2, !"Debug Info Version", i32 3}
!50 = !{!"nothing refers to this"}
