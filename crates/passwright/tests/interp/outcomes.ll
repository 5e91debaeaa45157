; Each function that follows a comment with `=>` is called, and gives the words after the arrow, or
; stops with a message that holds them.

target triple = "x86_64-unknown-linux-gnu"

@constant = constant i32 7
@huge = global [4000000000 x i64] zeroinitializer
@pair = global { i8, ptr } { i8 1, ptr getelementptr inbounds (i8, ptr @pair, i64 16) }

declare ptr @malloc(i64)
declare void @free(ptr)
declare void @exit(i32)
declare i32 @system(ptr)
declare ptr @fopen(ptr, ptr)
declare i32 @_setjmp(ptr) returns_twice
declare void @longjmp(ptr, i32)
declare void @llvm.assume(i1)
declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @llvm.va_start.p0(ptr)
declare <2 x i8> @llvm.masked.load.v2i8.p0(ptr, <2 x i1>, <2 x i8>)

define void @takes_defined(i8 noundef %x) { ret void }
define i8 @takes_small(i8 range(i8 0, 4) %x) { ret i8 %x }
define ptr @gives_local() { %a = alloca i8  ret ptr %a }
define void @comes_back() noreturn { ret void }
define void @overwrites(ptr byval(i32) %p) { store i32 9, ptr %p  ret void }
define void @marks(ptr %buffer) { %r = call i32 @_setjmp(ptr %buffer)  ret void }
define double @second_vararg(...) {
  %list = alloca [24 x i8], align 8
  call void @llvm.va_start.p0(ptr %list)
  %first = va_arg ptr %list, i32
  %second = va_arg ptr %list, double
  ret double %second
}

; => poison
define i8 @signed_wrap() { %r = add nsw i8 127, 1  ret i8 %r }
; => poison 4
define <2 x i8> @poison_by_lane() { %r = shl <2 x i8> splat (i8 1), <i8 8, i8 2>  ret <2 x i8> %r }
; => poison
define i8 @not_disjoint() { %r = or disjoint i8 3, 1  ret i8 %r }
; => 2
define i8 @select_hides_poison() { %r = select i1 false, i8 poison, i8 2  ret i8 %r }
; => 5
define i8 @bit_field_in_uninitialised_byte() {
  %a = alloca i8
  %old = load i8, ptr %a
  %kept = and i8 %old, -16
  %new = or disjoint i8 %kept, 5
  store i8 %new, ptr %a
  %again = load i8, ptr %a
  %r = and i8 %again, 15
  ret i8 %r
}
; => undef
define i8 @padding() {
  %a = alloca i64
  store i64 0, ptr %a
  store { i8, i32 } zeroinitializer, ptr %a
  %p = getelementptr i8, ptr %a, i64 1
  %r = load i8, ptr %p
  ret i8 %r
}
; => 0 1
define i128 @wide_carry() { %r = add i128 18446744073709551615, 1  ret i128 %r }
; => 57
define i8 @packed_lanes() { %a = alloca i8  store <4 x i2> <i2 1, i2 2, i2 3, i2 0>, ptr %a  %r = load i8, ptr %a  ret i8 %r }
; => 2 1
define { i8, i8 } @swapped_phis() {
entry:
  br label %loop
loop:
  %a = phi i8 [ 1, %entry ], [ %b, %loop ]
  %b = phi i8 [ 2, %entry ], [ %a, %loop ]
  %again = phi i1 [ true, %entry ], [ false, %loop ]
  br i1 %again, label %loop, label %done
done:
  %half = insertvalue { i8, i8 } poison, i8 %a, 0
  %r = insertvalue { i8, i8 } %half, i8 %b, 1
  ret { i8, i8 } %r
}
; => poison
define ptr @past_the_end() { %a = alloca i32  %r = getelementptr inbounds i8, ptr %a, i64 5  ret ptr %r }
; => poison
define ptr @out_and_back() { %a = alloca [2 x i8]  %r = getelementptr inbounds [2 x i8], ptr %a, i64 2, i64 -4  ret ptr %r }
; => 7
define i32 @through_an_integer() {
  %x = ptrtoint ptr @constant to i64
  %hidden = xor i64 %x, -1
  %y = mul i64 %hidden, -1
  %z = sub i64 %y, 1
  %p = inttoptr i64 %z to ptr
  %r = load i32, ptr %p
  ret i32 %r
}
; => 1
define i8 @initialiser_points_into_itself() {
  %field = getelementptr i8, ptr @pair, i64 8
  %end = load ptr, ptr %field
  %start = getelementptr inbounds i8, ptr %end, i64 -16
  %r = load i8, ptr %start
  ret i8 %r
}
; => 3
define i64 @huge_global() { %p = getelementptr i64, ptr @huge, i64 3999999999  store i64 3, ptr %p  %r = load i64, ptr %p  ret i64 %r }
; => poison
define i8 @load_outside_lifetime() { %a = alloca i8  %r = load i8, ptr %a  call void @llvm.lifetime.start.p0(ptr %a)  ret i8 %r }
; => poison
define i8 @out_of_range() { %r = call i8 @takes_small(i8 4)  ret i8 %r }
; => 1
define i32 @by_value() { %a = alloca i32  store i32 1, ptr %a  call void @overwrites(ptr byval(i32) %a)  %r = load i32, ptr %a  ret i32 %r }
; => 4611686018427387904
define double @varargs() { %r = call double (...) @second_vararg(i32 1, double 2.0)  ret double %r }
; => 7 9
define <2 x i8> @masked_lane_is_not_read() {
  %last = getelementptr i8, ptr @constant, i64 3
  %r = call <2 x i8> @llvm.masked.load.v2i8.p0(ptr %last, <2 x i1> <i1 true, i1 false>, <2 x i8> splat (i8 9))
  %s = add <2 x i8> %r, <i8 7, i8 0>
  ret <2 x i8> %s
}
; => 5 1
define { i32, i1 } @atomics() {
  %a = alloca i32
  store i32 0, ptr %a
  %old = atomicrmw udec_wrap ptr %a, i32 5 seq_cst
  %r = cmpxchg ptr %a, i32 5, i32 6 seq_cst seq_cst
  ret { i32, i1 } %r
}
; => 0
define ptr @no_file_opens() { %r = call ptr @fopen(ptr @constant, ptr @constant)  ret ptr %r }

; => division by zero
define i8 @divide_by_zero() { %r = urem i8 1, 0  ret i8 %r }
; => least integer by -1
define i8 @quotient_overflows() { %r = srem i8 -128, -1  ret i8 %r }
; => the condition of a branch is poison
define void @branch_on_poison() { br i1 poison, label %a, label %a  a: ret void }
; => the value of a switch is uninitialised
define void @switch_on_undef() { switch i8 undef, label %a []  a: ret void }
; => control reached `unreachable`
define void @reached() { unreachable }
; => an assumption is false
define void @false_assumption() { call void @llvm.assume(i1 false)  ret void }
; => must be well defined, is uninitialised
define void @undef_argument() { call void @takes_defined(i8 undef)  ret void }
; => the loaded value breaks its `range`
define i32 @loaded_range() { %r = load i32, ptr @constant, !range !{i32 0, i32 7}, !noundef !{}  ret i32 %r }
; => a write of 4 bytes at offset 1 of an object of size 4
define void @overrun() { %a = alloca i32  %p = getelementptr i8, ptr %a, i64 1  store i32 0, ptr %p, align 1  ret void }
; => of an object of size 1
define i8 @wrong_provenance() {
  %a = alloca i8
  %b = alloca i8
  %x = ptrtoint ptr %a to i64
  %y = ptrtoint ptr %b to i64
  %distance = sub i64 %y, %x
  %p = getelementptr i8, ptr %a, i64 %distance
  %r = load i8, ptr %p
  ret i8 %r
}
; => not aligned to 8
define i64 @claims_too_much_alignment() { %a = alloca i64, align 4  %r = load i64, ptr %a, align 8  ret i64 %r }
; => through a null pointer
define i8 @null() { %r = load i8, ptr null  ret i8 %r }
; => to a constant
define void @write_constant() { store i32 0, ptr @constant  ret void }
; => in freed memory
define i8 @use_after_free() { %p = call ptr @malloc(i64 1)  call void @free(ptr %p)  %r = load i8, ptr %p  ret i8 %r }
; => freed twice
define void @double_free() { %p = call ptr @malloc(i64 1)  call void @free(ptr %p)  call void @free(ptr %p)  ret void }
; => did not come from `malloc`
define void @free_stack() { %a = alloca i8  call void @free(ptr %a)  ret void }
; => outside its lifetime
define i8 @dangling() { %p = call ptr @gives_local()  %r = load i8, ptr %p  ret i8 %r }
; => outside its lifetime
define void @store_after_end() { %a = alloca i8  call void @llvm.lifetime.end.p0(ptr %a)  store i8 0, ptr %a  ret void }
; => `memcpy` overlap
define void @overlap() { %a = alloca i32  %p = getelementptr i8, ptr %a, i64 1  call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr %p, i64 2, i1 false)  ret void }
; => a `noreturn` function returned
define void @returns_anyway() { call void @comes_back()  ret void }
; => a call to a variable
define void @call_data() { call void @constant()  ret void }
; => goes to a function that has returned
define void @stale_jump() { %buffer = alloca [200 x i8]  call void @marks(ptr %buffer)  call void @longjmp(ptr %buffer, i32 1)  ret void }
; => does not support the function @system
define i32 @no_processes() { %r = call i32 @system(ptr null)  ret i32 %r }
; => exited with status 3
define void @exits() { call void @exit(i32 3)  unreachable }
; => limit on steps
define void @spins() { br label %loop  loop: br label %loop }
; => limit on call depth
define void @recurses() { call void @recurses()  ret void }
; => limit on memory
define void @leaks() { br label %loop  loop: %p = call ptr @malloc(i64 200)  br label %loop }
; => limit on memory
define void @fills_too_much() { call void @llvm.memset.p0.i64(ptr @huge, i8 1, i64 32000000000, i1 false)  ret void }

; => 7 poison poison poison
define <4 x i8> @disabled_lanes_do_not_trap() {
  %r = call <4 x i8> @llvm.vp.udiv.v4i8(<4 x i8> splat (i8 14), <4 x i8> <i8 2, i8 0, i8 0, i8 1>, <4 x i1> <i1 1, i1 0, i1 1, i1 1>, i32 2)
  ret <4 x i8> %r
}
declare <4 x i8> @llvm.vp.udiv.v4i8(<4 x i8>, <4 x i8>, <4 x i1>, i32)

; => a vector of 4 lanes is given the length 5
define <4 x i8> @length_too_large() {
  %r = call <4 x i8> @llvm.vp.udiv.v4i8(<4 x i8> splat (i8 1), <4 x i8> splat (i8 1), <4 x i1> splat (i1 1), i32 5)
  ret <4 x i8> %r
}

; => 1 2 poison poison
define <vscale x 4 x i8> @only_enabled_lanes_are_read() {
  %a = alloca i16, align 4
  store i16 513, ptr %a
  %r = call <vscale x 4 x i8> @llvm.vp.load.nxv4i8.p0(ptr %a, <vscale x 4 x i1> splat (i1 1), i32 2)
  ret <vscale x 4 x i8> %r
}
declare <vscale x 4 x i8> @llvm.vp.load.nxv4i8.p0(ptr, <vscale x 4 x i1>, i32)

; => at offset 2 of an object of size 2
define <vscale x 4 x i8> @enabled_lane_out_of_bounds() {
  %a = alloca i16, align 4
  %r = call <vscale x 4 x i8> @llvm.vp.load.nxv4i8.p0(ptr %a, <vscale x 4 x i1> splat (i1 1), i32 3)
  ret <vscale x 4 x i8> %r
}

; => 11 poison undef 0
define <4 x i32> @target_lanes_depend_on_what_they_read() {
  %r = call <4 x i32> @llvm.x86.sse2.pmadd.wd(<8 x i16> <i16 1, i16 2, i16 poison, i16 1, i16 undef, i16 1, i16 0, i16 0>, <8 x i16> <i16 3, i16 4, i16 1, i16 1, i16 1, i16 1, i16 1, i16 1>)
  ret <4 x i32> %r
}
declare <4 x i32> @llvm.x86.sse2.pmadd.wd(<8 x i16>, <8 x i16>)

; => these types for an intrinsic
define <8 x i16> @target_intrinsic_with_wrong_types() {
  %r = call <8 x i16> @llvm.x86.sse2.pavg.w(<8 x i16> zeroinitializer, <2 x i16> zeroinitializer)
  ret <8 x i16> %r
}
declare <8 x i16> @llvm.x86.sse2.pavg.w(<8 x i16>, <2 x i16>)

@_ZTIi = external constant ptr
@_ZTId = external constant ptr
declare ptr @__cxa_allocate_exception(i64)
declare void @__cxa_throw(ptr, ptr, ptr)
declare ptr @__cxa_begin_catch(ptr)
declare i32 @__gxx_personality_v0(...)
declare void @qsort(ptr, i64, i64, ptr)

define i32 @throw_seven(ptr %a, ptr %b) {
  %exception = call ptr @__cxa_allocate_exception(i64 4)
  store i32 7, ptr %exception
  call void @__cxa_throw(ptr %exception, ptr @_ZTIi, ptr null)
  unreachable
}

define void @catch_doubles(ptr %pair) personality ptr @__gxx_personality_v0 {
  invoke void @qsort(ptr %pair, i64 2, i64 1, ptr @throw_seven) to label %never unwind label %pad
pad:
  %caught = landingpad { ptr, i32 } catch ptr @_ZTId
  br label %never
never:
  unreachable
}

; => 7
define i32 @exception_passes_a_callback_and_another_handler() personality ptr @__gxx_personality_v0 {
  %pair = alloca i16
  invoke void @catch_doubles(ptr %pair) to label %never unwind label %pad
pad:
  %caught = landingpad { ptr, i32 } catch ptr @_ZTIi
  %exception = extractvalue { ptr, i32 } %caught, 0
  %object = call ptr @__cxa_begin_catch(ptr %exception)
  %value = load i32, ptr %object
  ret i32 %value
never:
  unreachable
}

; => the program aborted
define void @uncaught_exception_runs_no_cleanup() personality ptr @__gxx_personality_v0 {
  %result = invoke i32 @throw_seven(ptr null, ptr null) to label %never unwind label %pad
pad:
  %caught = landingpad { ptr, i32 } cleanup
  br label %never
never:
  unreachable
}

; => the limit on call depth
define i32 @endless_callbacks() {
  %pair = alloca i16
  call void @qsort(ptr %pair, i64 2, i64 1, ptr @endless_callbacks)
  ret i32 0
}
