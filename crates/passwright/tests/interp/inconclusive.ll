; Nothing can be said of whether `@NAME.tgt` may replace `@NAME.src`.

declare i32 @llvm.unknown.thing(i32)
declare i32 @printf(ptr, ...)
declare i32 @putchar(i32)

@letter = private unnamed_addr constant [2 x i8] c"x\00"

define i32 @never_defined.src(i32 %x) { %r = udiv i32 %x, 0  ret i32 %r }
define i32 @never_defined.tgt(i32 %x) { ret i32 0 }

define void @may_not_end.src() { ret void }
define void @may_not_end.tgt() {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add i64 %i, 1
  br label %loop
}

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

declare void @callee(i32)
declare i32 @ballot(i1) convergent memory(none) nounwind willreturn
declare i32 @personality(...)

define i32 @ordering_weakened.src(ptr %p) { %v = load atomic i32, ptr %p acquire, align 4  ret i32 %v }
define i32 @ordering_weakened.tgt(ptr %p) { %v = load atomic i32, ptr %p monotonic, align 4  ret i32 %v }

define void @scope_narrowed.src(ptr %p) { store atomic i32 1, ptr %p release, align 4  ret void }
define void @scope_narrowed.tgt(ptr %p) { store atomic i32 1, ptr %p syncscope("singlethread") release, align 4  ret void }

define void @fence_removed.src() { fence seq_cst  ret void }
define void @fence_removed.tgt() { ret void }

define void @store_sunk_past_release.src(ptr noalias %flag, ptr %p) { store i8 1, ptr %p  store atomic i8 1, ptr %flag release, align 1  ret void }
define void @store_sunk_past_release.tgt(ptr noalias %flag, ptr %p) { store atomic i8 1, ptr %flag release, align 1  store i8 1, ptr %p  ret void }

define void @exchange_made_weak.src(ptr %p) { %r = cmpxchg ptr %p, i8 0, i8 1 monotonic monotonic  ret void }
define void @exchange_made_weak.tgt(ptr %p) { %r = cmpxchg weak ptr %p, i8 0, i8 1 monotonic monotonic  ret void }

define i32 @unordered_made_plain.src(ptr %p) { %v = load atomic i32, ptr %p unordered, align 4  ret i32 %v }
define i32 @unordered_made_plain.tgt(ptr %p) { %v = load i32, ptr %p, align 4  ret i32 %v }

define void @store_widened.src(ptr %p) { %v = load i16, ptr %p, align 1  store i8 1, ptr %p  ret void }
define void @store_widened.tgt(ptr %p) { %v = load i16, ptr %p, align 1  store i16 %v, ptr %p, align 1  store i8 1, ptr %p  ret void }

define void @convention_changed.src() { call void @callee(i32 0)  ret void }
define void @convention_changed.tgt() { call fastcc void @callee(i32 0)  ret void }

define i32 @convergent_call_sunk.src(i1 noundef %c) { %r = call i32 @ballot(i1 %c)  br i1 %c, label %yes, label %no  yes: ret i32 %r  no: ret i32 0 }
define i32 @convergent_call_sunk.tgt(i1 noundef %c) { br i1 %c, label %yes, label %no  yes: %r = call i32 @ballot(i1 %c) ret i32 %r  no: ret i32 0 }

define float @flag_added.src(float %x, float %y) { %r = fdiv float %x, %y  ret float %r }
define float @flag_added.tgt(float %x, float %y) { %r = fdiv arcp float %x, %y  ret float %r }

define i32 @unknown_metadata.src(ptr %p) { %v = load i32, ptr %p  ret i32 %v }
define i32 @unknown_metadata.tgt(ptr %p) { %v = load i32, ptr %p, !made.up !{}  ret i32 %v }

define i32 @unknown_attribute.src(i32 %x) { ret i32 %x }
define i32 @unknown_attribute.tgt(i32 %x) "made-up"="1" { ret i32 %x }

define i32 @speculatable_added.src(i32 %x) { ret i32 %x }
define i32 @speculatable_added.tgt(i32 %x) speculatable { ret i32 %x }

define void @nosync_added.src() { call void @callee(i32 0)  ret void }
define void @nosync_added.tgt() nosync { call void @callee(i32 0)  ret void }

define i32 @types_added.src(ptr %p, ptr %q) { store i32 1, ptr %p  %v = load i32, ptr %q  ret i32 %v }
define i32 @types_added.tgt(ptr %p, ptr %q) { store i32 1, ptr %p, !tbaa !3  %v = load i32, ptr %q, !tbaa !4  ret i32 %v }

define void @progress_promised.src(i64 %n) { entry: br label %loop  loop: %i = phi i64 [ 0, %entry ], [ %j, %loop ]  %j = add i64 %i, 2  %c = icmp eq i64 %j, %n  br i1 %c, label %out, label %loop  out: ret void }
define void @progress_promised.tgt(i64 %n) mustprogress { entry: br label %loop  loop: %i = phi i64 [ 0, %entry ], [ %j, %loop ]  %j = add i64 %i, 2  %c = icmp eq i64 %j, %n  br i1 %c, label %out, label %loop  out: ret void }

define void @cleanup_flag_removed.src(ptr %p) personality ptr @personality { invoke void @callee(i32 0) to label %ok unwind label %pad  ok: ret void  pad: %e = landingpad { ptr, i32 } cleanup catch ptr @letter  store i8 0, ptr %p  ret void }
define void @cleanup_flag_removed.tgt(ptr %p) personality ptr @personality { invoke void @callee(i32 0) to label %ok unwind label %pad  ok: ret void  pad: %e = landingpad { ptr, i32 } catch ptr @letter  store i8 0, ptr %p  ret void }

!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!"float", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
