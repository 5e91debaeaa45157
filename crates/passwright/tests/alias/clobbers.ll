target triple = "x86_64-pc-linux-gnu"

@fixed = constant i32 1
declare void @unknown()
declare void @reader() memory(read)
declare void @copier(ptr writeonly, ptr readonly) nosync memory(argmem: readwrite)
declare void @borrow(ptr captures(none))
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)

define void @calls(ptr %p) {
  ; 0 3 written by nothing
  ; 0 3 touched by reader
  ; 0 4 written by unknown
  ; 1 4 touched by nothing
  ; 1 5 written by borrow
  ; 2 5 written by nothing
  %slot = alloca i32
  %a = load i32, ptr %p
  %b = load i32, ptr %slot
  call void @reader()
  %c = load i32, ptr @fixed
  %d = load i32, ptr @fixed
  call void @unknown()
  %e = load i32, ptr @fixed
  call void @borrow(ptr %slot)
  %f = load i32, ptr @fixed
  ret void
}

define void @arguments(ptr noalias %to, ptr noalias %from) {
  ; 0 2 written by copier
  ; 1 2 written by nothing
  ; 1 2 touched by copier
  ; 2 3 written by nothing
  ; 3 4 written by memset
  %high = getelementptr i8, ptr %to, i64 8
  %a = load i32, ptr %to
  %b = load i32, ptr %from
  call void @copier(ptr %high, ptr %from)
  %c = load i32, ptr %high
  call void @llvm.memset.p0.i64(ptr %to, i8 0, i64 8, i1 false)
  %d = load i32, ptr %high
  call void @llvm.memset.p0.i64(ptr %to, i8 0, i64 9, i1 false)
  %e = load i32, ptr %high
  ret void
}

define void @orderings(ptr noalias %p, ptr noalias %flag) {
  ; 0 2 written by nothing
  ; 0 3 written by acquire
  ; 3 4 written by fence
  %a = load i32, ptr %p
  %relaxed = load atomic i32, ptr %flag monotonic, align 4
  %strict = load atomic i32, ptr %flag acquire, align 4
  %b = load i32, ptr %p
  fence seq_cst
  %c = load i32, ptr %p
  ret void
}

; The store comes after the second load, and before its next run.
define void @round_the_loop(ptr %p, i1 %more) {
  ; 0 1 written by store
  ; 1 2 written by nothing
entry:
  %a = load i32, ptr %p
  br label %loop
loop:
  %b = load i32, ptr %p
  store i32 0, ptr %p
  br i1 %more, label %loop, label %done
done:
  ret void
}

declare noalias ptr @calloc(i64, i64) memory(inaccessiblemem: readwrite)

define void @allocates_again(i1 %more) {
  ; 0 0 written by calloc
entry:
  br label %loop
loop:
  %fresh = call ptr @calloc(i64 1, i64 4)
  %a = load i32, ptr %fresh
  br i1 %more, label %loop, label %done
done:
  ret void
}
