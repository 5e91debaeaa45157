; Each `@NAME.tgt` is a correct replacement for `@NAME.src`.

target triple = "x86_64-unknown-linux-gnu"

@g = global i32 0
@h = global i32 0
@text = private unnamed_addr constant [3 x i8] c"ab\00"
@same_text = private unnamed_addr constant [3 x i8] c"ab\00"

declare void @use(ptr)
declare void @peek(ptr readonly captures(none))
declare void @only_argument(ptr) memory(argmem: readwrite) nounwind willreturn
declare i32 @pure(i32) memory(none) nounwind willreturn
declare i32 @may_loop(ptr) memory(read) nounwind
declare void @may_throw()
declare i32 @personality(...)
declare i32 @memcmp(ptr, ptr, i64)
declare i32 @bcmp(ptr, ptr, i64)
declare ptr @malloc(i64)
declare void @free(ptr)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare float @llvm.fmuladd.f32(float, float, float)

define i8 @dropped_flag.src(i8 %x) { %r = add nsw i8 %x, 1  ret i8 %r }
define i8 @dropped_flag.tgt(i8 %x) { %r = add i8 %x, 1  ret i8 %r }

define i8 @undef_picked.src() { %r = and i8 undef, 12  ret i8 %r }
define i8 @undef_picked.tgt() { ret i8 4 }

define i2 @frozen_choice.src() { %f = freeze i2 poison  %r = add i2 %f, 1  ret i2 %r }
define i2 @frozen_choice.tgt() { ret i2 3 }

define i64 @wide_freeze.src() { %r = freeze i64 undef  ret i64 %r }
define i64 @wide_freeze.tgt() { ret i64 12345 }

define float @nan_bits.src(float %x) { %r = fmul float %x, 1.0  ret float %r }
define float @nan_bits.tgt(float %x) { ret float %x }

define float @zero_sign.src(float %x) { %r = fadd nsz float %x, 0.0  ret float %r }
define float @zero_sign.tgt(float %x) { ret float %x }

define float @unfused.src(float %a, float %b, float %c) {
  %r = call float @llvm.fmuladd.f32(float %a, float %b, float %c)
  ret float %r
}
define float @unfused.tgt(float %a, float %b, float %c) {
  %p = fmul float %a, %b
  %r = fadd float %p, %c
  ret float %r
}

define i32 @pure_call_merged.src(i32 noundef %x) {
  %a = call i32 @pure(i32 %x)
  %unused = call i32 @pure(i32 7)
  %b = call i32 @pure(i32 %x)
  %r = sub i32 %a, %b
  ret i32 %r
}
define i32 @pure_call_merged.tgt(i32 noundef %x) { ret i32 0 }

define i32 @repeated_read.src(ptr noundef %p) {
  %a = call i32 @may_loop(ptr %p)
  %b = call i32 @may_loop(ptr %p)
  ret i32 %b
}
define i32 @repeated_read.tgt(ptr noundef %p) { %a = call i32 @may_loop(ptr %p)  ret i32 %a }

define void @store_past_unrelated_call.src() {
  %a = alloca i32
  store i32 1, ptr @g
  call void @only_argument(ptr %a)
  ret void
}
define void @store_past_unrelated_call.tgt() {
  %extra = alloca i64
  %a = alloca i32
  call void @only_argument(ptr %a)
  store i32 1, ptr @g
  ret void
}

define i32 @read_only_callee.src() {
  %a = alloca i32
  store i32 5, ptr %a
  call void @peek(ptr %a)
  call void @use(ptr null)
  %r = load i32, ptr %a
  ret i32 %r
}
define i32 @read_only_callee.tgt() {
  %a = alloca i32
  store i32 5, ptr %a
  call void @peek(ptr %a)
  call void @use(ptr null)
  ret i32 5
}

define i32 @no_alias.src(ptr noalias %p, ptr %q) { store i32 1, ptr %p  store i32 2, ptr %q  %r = load i32, ptr %p  ret i32 %r }
define i32 @no_alias.tgt(ptr noalias %p, ptr %q) { store i32 1, ptr %p  store i32 2, ptr %q  ret i32 1 }

define i32 @typed_alias.src(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !3
  store float 2.0, ptr %q, !tbaa !4
  %r = load i32, ptr %p, !tbaa !3
  ret i32 %r
}
define i32 @typed_alias.tgt(ptr %p, ptr %q) { store i32 1, ptr %p, !tbaa !3  store float 2.0, ptr %q, !tbaa !4  ret i32 1 }

define void @copy_as_integer.src(ptr %p, ptr %q) {
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 8, i1 false)
  %inner = load ptr, ptr %p
  store i8 1, ptr %inner
  ret void
}
define void @copy_as_integer.tgt(ptr %p, ptr %q) {
  %bits = load i64, ptr %q, align 1
  store i64 %bits, ptr %p, align 1
  %inner = inttoptr i64 %bits to ptr
  store i8 1, ptr %inner
  ret void
}

define void @same_value_stored.src(ptr %p) { %v = load i16, ptr %p  store i16 %v, ptr %p  ret void }
define void @same_value_stored.tgt(ptr %p) { ret void }

define i1 @memcmp_to_bcmp.src(ptr %p, ptr %q) { %c = call i32 @memcmp(ptr %p, ptr %q, i64 3)  %r = icmp eq i32 %c, 0  ret i1 %r }
define i1 @memcmp_to_bcmp.tgt(ptr %p, ptr %q) { %c = call i32 @bcmp(ptr %p, ptr %q, i64 3)  %r = icmp eq i32 %c, 0  ret i1 %r }

define i8 @heap_removed.src(i8 %x) {
  %p = call ptr @malloc(i64 1)
  store i8 %x, ptr %p
  %r = load i8, ptr %p
  call void @free(ptr %p)
  ret i8 %r
}
define i8 @heap_removed.tgt(i8 %x) { ret i8 %x }

define void @strings_merged.src(i1 %c) { %p = select i1 %c, ptr @text, ptr @same_text  call void @use(ptr %p)  ret void }
define void @strings_merged.tgt(i1 %c) { call void @use(ptr @text)  ret void }

define i64 @local_distance.src() {
  %a = alloca [9 x i8]
  %b = getelementptr i8, ptr %a, i64 7
  %x = ptrtoint ptr %a to i64
  %y = ptrtoint ptr %b to i64
  %r = sub i64 %y, %x
  ret i64 %r
}
define i64 @local_distance.tgt() { ret i64 7 }

define i32 @inner(i32 %x) { store i32 %x, ptr @h  %r = mul i32 %x, 3  ret i32 %r }
define i32 @outer(i32 %x) { %r = call i32 @inner(i32 %x)  ret i32 %r }
define i32 @inlined.src(i32 %x) { %r = call i32 @outer(i32 %x)  ret i32 %r }
define i32 @inlined.tgt(i32 %x) { store i32 %x, ptr @h  %r = mul i32 %x, 3  ret i32 %r }

define void @empty_cleanup.src() personality ptr @personality {
  invoke void @may_throw() to label %done unwind label %pad
pad:
  %exception = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %exception
done:
  ret void
}
define void @empty_cleanup.tgt() personality ptr @personality { call void @may_throw()  ret void }

define void @ends_in_a_call.src(i32 %x) { %y = add i32 %x, %x  store i32 %y, ptr @g  call void @may_throw()  unreachable }
define void @ends_in_a_call.tgt(i32 %x) { %y = shl i32 %x, 1  store i32 %y, ptr @g  call void @may_throw()  ret void }

define void @shows_a_slot() { %s = alloca i8  store i8 0, ptr %s  call void @may_throw()  call void @use(ptr %s)  ret void }
define void @slot_outlives_its_call.src() { call void @shows_a_slot()  call void @shows_a_slot()  ret void }
define void @slot_outlives_its_call.tgt() {
  %s = alloca i8
  store i8 0, ptr %s  call void @may_throw()  call void @use(ptr %s)
  store i8 0, ptr %s  call void @may_throw()  call void @use(ptr %s)
  ret void
}

!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!"float", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}

declare i32 @read_through(ptr) memory(argmem: read) nounwind willreturn
declare i32 @total(i32) memory(none) nounwind willreturn speculatable
declare void @give_back(ptr allocptr) nounwind allockind("free") "alloc-family"="pool"

define i32 @reader_passes_another_object.src(ptr noalias %p, ptr %q) { store i32 1, ptr %p  %r = call i32 @read_through(ptr %q)  ret i32 %r }
define i32 @reader_passes_another_object.tgt(ptr noalias %p, ptr %q) { %r = call i32 @read_through(ptr %q)  store i32 1, ptr %p  ret i32 %r }

define i32 @reader_after_a_restored_value.src(ptr %p) { %a = call i32 @read_through(ptr %p)  %v = load i8, ptr %p  store i8 %v, ptr %p  %b = call i32 @read_through(ptr %p)  ret i32 %b }
define i32 @reader_after_a_restored_value.tgt(ptr %p) { %a = call i32 @read_through(ptr %p)  %v = load i8, ptr %p  store i8 %v, ptr %p  ret i32 %a }

define i32 @speculatable_call.src(i32 noundef %x) { ret i32 %x }
define i32 @speculatable_call.tgt(i32 noundef %x) { %unused = call i32 @total(i32 %x)  ret i32 %x }

define void @store_before_deallocation.src(ptr noundef %p) { store i8 0, ptr %p  call void @give_back(ptr %p)  ret void }
define void @store_before_deallocation.tgt(ptr noundef %p) { call void @give_back(ptr %p)  ret void }

define void @loop_that_must_progress.src(i1 noundef %c) mustprogress { br label %loop  loop: br i1 %c, label %loop, label %out  out: ret void }
define void @loop_that_must_progress.tgt(i1 noundef %c) mustprogress { br label %loop  loop: br label %out  out: ret void }

define void @endless_loop_kept.src(i32 %x) { br label %loop  loop: %y = add i32 %x, %x  br label %loop }
define void @endless_loop_kept.tgt(i32 %x) { br label %loop  loop: br label %loop }

define i32 @ordering_raised.src(ptr %p) { %v = load atomic i32, ptr %p acquire, align 4  ret i32 %v }
define i32 @ordering_raised.tgt(ptr %p) { %v = load atomic i32, ptr %p seq_cst, align 4  ret i32 %v }

define i32 @noalias_where_nothing_is_written.src(ptr %p, ptr %q) { %a = load i32, ptr %p  %b = load i32, ptr %q  ret i32 %b }
define i32 @noalias_where_nothing_is_written.tgt(ptr noalias %p, ptr %q) { %a = load i32, ptr %p  %b = load i32, ptr %q  ret i32 %b }

define void @initialised.src(ptr %p) { store i32 0, ptr %p  ret void }
define void @initialised.tgt(ptr writeonly captures(none) initializes((0, 4)) %p) nofree norecurse nosync nounwind willreturn memory(argmem: write) { store i32 0, ptr %p  ret void }

define void @nounwind_from_the_caller.src() nounwind { call void @may_throw()  ret void }
define void @nounwind_from_the_caller.tgt() nounwind { call void @may_throw() nounwind  ret void }

define void @empty_volatile_copy.src(ptr %p) { call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %p, i64 0, i1 true)  ret void }
define void @empty_volatile_copy.tgt(ptr %p) { ret void }

define void @store_to_writable_memory.src(ptr noalias writable dereferenceable(1) %p) { %v = load i8, ptr %p  ret void }
define void @store_to_writable_memory.tgt(ptr noalias writable dereferenceable(1) %p) { %v = load i8, ptr %p  store i8 %v, ptr %p  ret void }

define i64 @vscale_in_its_range.src() vscale_range(2,2) { %r = call i64 @llvm.vscale.i64()  ret i64 %r }
define i64 @vscale_in_its_range.tgt() vscale_range(2,2) { %r = call i64 @llvm.vscale.i64()  ret i64 2 }

define ptr @constant_first_touched.src() { ret ptr @text }
define dereferenceable(3) ptr @constant_first_touched.tgt() { ret ptr @text }

; The loaded pointer may lie in the object of %p, but is not based on %p.
define ptr @spliced_pointer.src(i32 %x, ptr %p, ptr %q) {
  store ptr %q, ptr %p  %at = getelementptr i8, ptr %p, i32 2  store i32 %x, ptr %at, align 2
  %r = load ptr, ptr %p  ret ptr %r
}
define ptr @spliced_pointer.tgt(i32 %x, ptr captures(none) %p, ptr %q) {
  store ptr %q, ptr %p  %at = getelementptr i8, ptr %p, i32 2  store i32 %x, ptr %at, align 2
  %r = load ptr, ptr %p  ret ptr %r
}
