target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

@first = private constant [6 x i8] c"x=21\0A\00", align 1
@second = private constant [6 x i8] c"y=34\0A\00", align 1

declare i32 @printf(ptr, ...)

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
  br i1 %16, label %17, label %23

17:
  %18 = phi i64 [ %first, %15 ], [ %21, %17 ]
  %19 = call i32 (ptr, ...) @printf(ptr @first)
  %20 = call i32 (ptr, ...) @printf(ptr @second)
  %21 = add nuw i64 %18, 1
  %22 = icmp ult i64 %21, %end
  br i1 %22, label %17, label %23

23:
  ret i32 0
}

attributes #0 = { nounwind }

!0 = !{i32 1, i32 1, i32 1}
