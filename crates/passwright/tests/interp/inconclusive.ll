; Nothing can be said of whether `@NAME.tgt` may replace `@NAME.src`.

declare i32 @llvm.unknown.thing(i32)
declare i32 @printf(ptr, ...)
declare i32 @putchar(i32)

@letter = private unnamed_addr constant [2 x i8] c"x\00"

define i32 @never_defined.src(i32 %x) { %r = udiv i32 %x, 0  ret i32 %r }
define i32 @never_defined.tgt(i32 %x) { ret i32 0 }

define void @never_ends.src() { br label %loop  loop: br label %loop }
define void @never_ends.tgt() { ret void }

define void @may_not_end.src() { ret void }
define void @may_not_end.tgt() { br label %loop  loop: br label %loop }

define i32 @change_never_runs.src(i32 noundef %x) {
  %twice = shl i32 %x, 1
  %odd = trunc i32 %twice to i1
  br i1 %odd, label %never, label %done
never:
  ret i32 1
done:
  ret i32 0
}
define i32 @change_never_runs.tgt(i32 noundef %x) {
  %twice = shl i32 %x, 1
  %odd = trunc i32 %twice to i1
  br i1 %odd, label %never, label %done
never:
  ret i32 2
done:
  ret i32 0
}

define i32 @unknown_intrinsic.src(i32 %x) { ret i32 %x }
define i32 @unknown_intrinsic.tgt(i32 %x) { %r = call i32 @llvm.unknown.thing(i32 %x)  ret i32 %r }

define void @library_rewrite.src() { %n = call i32 (ptr, ...) @printf(ptr @letter)  ret void }
define void @library_rewrite.tgt() { %n = call i32 @putchar(i32 120)  ret void }

define i64 @local_address.src() { %a = alloca i8  %x = ptrtoint ptr %a to i64  %r = and i64 %x, 15  ret i64 %r }
define i64 @local_address.tgt() { ret i64 0 }

define float @approximation.src(float %x) { %r = fdiv arcp float %x, 0x3FB99999A0000000  %s = fadd reassoc float %r, 1.0e10  %t = fsub reassoc float %s, 1.0e10  ret float %t }
define float @approximation.tgt(float %x) { %r = fmul float %x, 10.0  ret float %r }

define i32 @signature.src(i32 %x) { ret i32 0 }
define i32 @signature.tgt() { ret i32 0 }
