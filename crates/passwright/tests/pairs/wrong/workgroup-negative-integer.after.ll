target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define i32 @k_workgroups(ptr %args, ptr %range, i64 %first, i64 %end) #0 !reqd_work_group_size !0 {
  %1 = getelementptr inbounds i64, ptr %range, i64 4
  %2 = load i64, ptr %1, align 8
  %3 = getelementptr inbounds i64, ptr %range, i64 5
  %4 = load i64, ptr %3, align 8
  %5 = getelementptr inbounds i64, ptr %range, i64 6
  %6 = load i64, ptr %5, align 8
  %7 = icmp eq i64 %2, 1
  %8 = and i1 true, %7
  %9 = icmp eq i64 %4, 1
  %10 = and i1 %8, %9
  %11 = icmp eq i64 %6, 1
  %12 = and i1 %10, %11
  %13 = and i1 %12, true
  br i1 %13, label %15, label %14

14:
  ret i32 1

15:
  %16 = icmp ult i64 %first, %end
  br i1 %16, label %17, label %36

17:
  %18 = getelementptr inbounds i64, ptr %args, i64 0
  %19 = load ptr, ptr %18, align 8
  %out = load ptr, ptr %19, align 8
  %20 = getelementptr inbounds i64, ptr %range, i64 1
  %21 = load i64, ptr %20, align 8
  %22 = getelementptr inbounds i64, ptr %range, i64 7
  %23 = load i64, ptr %22, align 8
  %24 = call i64 @llvm.umax.i64(i64 %21, i64 1)
  %25 = urem i64 %first, %24
  br label %26

26:
  %27 = phi i64 [ %first, %17 ], [ %34, %26 ]
  %group.x = phi i64 [ %25, %17 ], [ %33, %26 ]
  %28 = mul nuw nsw i64 %group.x, 1
  %29 = add nuw nsw i64 %28, 0
  %30 = add i64 %29, %23
  %at = getelementptr i32, ptr %out, i64 %30
  store i32 -2, ptr %at, align 4, !llvm.access.group !1
  %31 = add i64 %group.x, 1
  %32 = icmp eq i64 %31, %21
  %33 = select i1 %32, i64 0, i64 %31
  %34 = add nuw i64 %27, 1
  %35 = icmp ult i64 %34, %end
  br i1 %35, label %26, label %36

36:
  ret i32 0
}

declare i64 @llvm.umax.i64(i64, i64)

attributes #0 = { nounwind }

!0 = !{i32 1, i32 1, i32 1}
!1 = distinct !{}
