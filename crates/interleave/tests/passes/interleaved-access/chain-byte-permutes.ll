; Zen 5 runs the byte permutes of VBMI faster than a plan, which only pays without them.
target triple = "x86_64-linux-gnu"

define void @without_vbmi(ptr noalias %in, ptr noalias %out) #0 {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr <64 x i8>, ptr %in, i64 %i
  %wide = load <64 x i8>, ptr %from, align 1
  %f0 = shufflevector <64 x i8> %wide, <64 x i8> poison, <16 x i32> <i32 0, i32 4, i32 8, i32 12, i32 16, i32 20, i32 24, i32 28, i32 32, i32 36, i32 40, i32 44, i32 48, i32 52, i32 56, i32 60>
  %f1 = shufflevector <64 x i8> %wide, <64 x i8> poison, <16 x i32> <i32 1, i32 5, i32 9, i32 13, i32 17, i32 21, i32 25, i32 29, i32 33, i32 37, i32 41, i32 45, i32 49, i32 53, i32 57, i32 61>
  %f2 = shufflevector <64 x i8> %wide, <64 x i8> poison, <16 x i32> <i32 2, i32 6, i32 10, i32 14, i32 18, i32 22, i32 26, i32 30, i32 34, i32 38, i32 42, i32 46, i32 50, i32 54, i32 58, i32 62>
  %f3 = shufflevector <64 x i8> %wide, <64 x i8> poison, <16 x i32> <i32 3, i32 7, i32 11, i32 15, i32 19, i32 23, i32 27, i32 31, i32 35, i32 39, i32 43, i32 47, i32 51, i32 55, i32 59, i32 63>
  %to0 = getelementptr [100 x <16 x i8>], ptr %out, i64 0, i64 %i
  store <16 x i8> %f0, ptr %to0, align 1
  %to1 = getelementptr [100 x <16 x i8>], ptr %out, i64 1, i64 %i
  store <16 x i8> %f1, ptr %to1, align 1
  %to2 = getelementptr [100 x <16 x i8>], ptr %out, i64 2, i64 %i
  store <16 x i8> %f2, ptr %to2, align 1
  %to3 = getelementptr [100 x <16 x i8>], ptr %out, i64 3, i64 %i
  store <16 x i8> %f3, ptr %to3, align 1
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, 100
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

define void @with_vbmi(ptr noalias %in, ptr noalias %out) #1 {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr <64 x i8>, ptr %in, i64 %i
  %wide = load <64 x i8>, ptr %from, align 1
  %f0 = shufflevector <64 x i8> %wide, <64 x i8> poison, <16 x i32> <i32 0, i32 4, i32 8, i32 12, i32 16, i32 20, i32 24, i32 28, i32 32, i32 36, i32 40, i32 44, i32 48, i32 52, i32 56, i32 60>
  %f1 = shufflevector <64 x i8> %wide, <64 x i8> poison, <16 x i32> <i32 1, i32 5, i32 9, i32 13, i32 17, i32 21, i32 25, i32 29, i32 33, i32 37, i32 41, i32 45, i32 49, i32 53, i32 57, i32 61>
  %f2 = shufflevector <64 x i8> %wide, <64 x i8> poison, <16 x i32> <i32 2, i32 6, i32 10, i32 14, i32 18, i32 22, i32 26, i32 30, i32 34, i32 38, i32 42, i32 46, i32 50, i32 54, i32 58, i32 62>
  %f3 = shufflevector <64 x i8> %wide, <64 x i8> poison, <16 x i32> <i32 3, i32 7, i32 11, i32 15, i32 19, i32 23, i32 27, i32 31, i32 35, i32 39, i32 43, i32 47, i32 51, i32 55, i32 59, i32 63>
  %to0 = getelementptr [100 x <16 x i8>], ptr %out, i64 0, i64 %i
  store <16 x i8> %f0, ptr %to0, align 1
  %to1 = getelementptr [100 x <16 x i8>], ptr %out, i64 1, i64 %i
  store <16 x i8> %f1, ptr %to1, align 1
  %to2 = getelementptr [100 x <16 x i8>], ptr %out, i64 2, i64 %i
  store <16 x i8> %f2, ptr %to2, align 1
  %to3 = getelementptr [100 x <16 x i8>], ptr %out, i64 3, i64 %i
  store <16 x i8> %f3, ptr %to3, align 1
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, 100
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

define void @with_wide_registers(ptr noalias %in, ptr noalias %out) #2 {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr <64 x i8>, ptr %in, i64 %i
  %wide = load <64 x i8>, ptr %from, align 1
  %f0 = shufflevector <64 x i8> %wide, <64 x i8> poison, <16 x i32> <i32 0, i32 4, i32 8, i32 12, i32 16, i32 20, i32 24, i32 28, i32 32, i32 36, i32 40, i32 44, i32 48, i32 52, i32 56, i32 60>
  %f1 = shufflevector <64 x i8> %wide, <64 x i8> poison, <16 x i32> <i32 1, i32 5, i32 9, i32 13, i32 17, i32 21, i32 25, i32 29, i32 33, i32 37, i32 41, i32 45, i32 49, i32 53, i32 57, i32 61>
  %f2 = shufflevector <64 x i8> %wide, <64 x i8> poison, <16 x i32> <i32 2, i32 6, i32 10, i32 14, i32 18, i32 22, i32 26, i32 30, i32 34, i32 38, i32 42, i32 46, i32 50, i32 54, i32 58, i32 62>
  %f3 = shufflevector <64 x i8> %wide, <64 x i8> poison, <16 x i32> <i32 3, i32 7, i32 11, i32 15, i32 19, i32 23, i32 27, i32 31, i32 35, i32 39, i32 43, i32 47, i32 51, i32 55, i32 59, i32 63>
  %to0 = getelementptr [100 x <16 x i8>], ptr %out, i64 0, i64 %i
  store <16 x i8> %f0, ptr %to0, align 1
  %to1 = getelementptr [100 x <16 x i8>], ptr %out, i64 1, i64 %i
  store <16 x i8> %f1, ptr %to1, align 1
  %to2 = getelementptr [100 x <16 x i8>], ptr %out, i64 2, i64 %i
  store <16 x i8> %f2, ptr %to2, align 1
  %to3 = getelementptr [100 x <16 x i8>], ptr %out, i64 3, i64 %i
  store <16 x i8> %f3, ptr %to3, align 1
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, 100
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

attributes #0 = { "min-legal-vector-width"="0" "target-cpu"="x86-64-v4" }
attributes #1 = { "min-legal-vector-width"="0" "target-cpu"="icelake-server" }
attributes #2 = { "min-legal-vector-width"="0" "target-cpu"="znver5" }
