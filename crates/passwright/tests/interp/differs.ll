; No `@NAME.tgt` is a correct replacement for `@NAME.src`.

target triple = "x86_64-unknown-linux-gnu"

@g = global i32 0

declare void @use(ptr)
declare void @first()
declare void @second()
declare i32 @may_loop(ptr) memory(read) nounwind
declare i32 @personality(...)
declare void @free(ptr)
declare i32 @strcmp(ptr, ptr)

define i64 @added_flag.src(i64 %x) { %r = add i64 %x, 1  ret i64 %r }
define i64 @added_flag.tgt(i64 %x) { %r = add nsw i64 %x, 1  ret i64 %r }

define i8 @dropped_freeze.src(i8 %x) { %r = freeze i8 %x  ret i8 %r }
define i8 @dropped_freeze.tgt(i8 %x) { ret i8 %x }

define i8 @outside_undef.src() { %r = and i8 undef, 12  ret i8 %r }
define i8 @outside_undef.tgt() { ret i8 5 }

define i2 @no_choice_matches.src() { %f = freeze i2 poison  %r = shl i2 %f, 1  ret i2 %r }
define i2 @no_choice_matches.tgt() { ret i2 1 }

define float @zero_sign.src(float %x) { %r = fadd float %x, 0.0  ret float %r }
define float @zero_sign.tgt(float %x) { ret float %x }

define i32 @hoisted_division.src(i32 %x, i1 %c) {
  br i1 %c, label %divide, label %done
divide:
  %q = udiv i32 1, %x
  ret i32 %q
done:
  ret i32 0
}
define i32 @hoisted_division.tgt(i32 %x, i1 %c) { %q = udiv i32 1, %x  %r = select i1 %c, i32 %q, i32 0  ret i32 %r }

define i1 @magic_numbers.src(ptr %p, i32 %x) {
  %q = load ptr, ptr %p
  %v = load i64, ptr %q
  %sum = add i64 %v, 81985529216486895
  %a = icmp eq i64 %sum, 1234567890123
  %mixed = xor i32 %x, 99991
  %b = icmp eq i32 %mixed, 77777777
  %r = and i1 %a, %b
  ret i1 %r
}
define i1 @magic_numbers.tgt(ptr %p, i32 %x) { ret i1 false }

define i32 @may_alias.src(ptr %p, ptr %q) { store i32 1, ptr %p  store i32 2, ptr %q  %r = load i32, ptr %p  ret i32 %r }
define i32 @may_alias.tgt(ptr %p, ptr %q) { store i32 1, ptr %p  store i32 2, ptr %q  ret i32 1 }

define i32 @may_alias_global.src(ptr %p) { store i32 1, ptr @g  store i32 2, ptr %p  %r = load i32, ptr @g  ret i32 %r }
define i32 @may_alias_global.tgt(ptr %p) { store i32 1, ptr @g  store i32 2, ptr %p  ret i32 1 }

define i8 @reads_one_byte_more.src(ptr %p) { %r = load i8, ptr %p  ret i8 %r }
define i8 @reads_one_byte_more.tgt(ptr %p) { %v = load i16, ptr %p, align 1  %r = trunc i16 %v to i8  ret i8 %r }

define i32 @raised_alignment.src(ptr %p) { %r = load i32, ptr %p, align 4  ret i32 %r }
define i32 @raised_alignment.tgt(ptr %p) { %r = load i32, ptr %p, align 8  ret i32 %r }

define void @added_store.src(ptr %p) { %v = load i8, ptr %p  ret void }
define void @added_store.tgt(ptr %p) { store i8 3, ptr %p  ret void }

define void @store_seen_by_callee.src() { store i32 1, ptr @g  call void @first()  store i32 2, ptr @g  ret void }
define void @store_seen_by_callee.tgt() { call void @first()  store i32 2, ptr @g  ret void }

define i32 @escaped_local.src() {
  %a = alloca i32
  call void @use(ptr %a)
  store i32 5, ptr %a
  call void @first()
  %r = load i32, ptr %a
  ret i32 %r
}
define i32 @escaped_local.tgt() {
  %a = alloca i32
  call void @use(ptr %a)
  store i32 5, ptr %a
  call void @first()
  ret i32 5
}

define void @calls_swapped.src() { call void @first()  call void @second()  ret void }
define void @calls_swapped.tgt() { call void @second()  call void @first()  ret void }

define void @call_may_not_return.src(ptr noundef %p) { %unused = call i32 @may_loop(ptr %p)  ret void }
define void @call_may_not_return.tgt(ptr noundef %p) { ret void }

define void @volatile_dropped.src(ptr %p) { %v = load volatile i8, ptr %p  ret void }
define void @volatile_dropped.tgt(ptr %p) { ret void }

define void @free_added.src(ptr %p) { ret void }
define void @free_added.tgt(ptr %p) { call void @free(ptr %p)  ret void }

define i1 @string_order.src(ptr %p, ptr %q) { %c = call i32 @strcmp(ptr %p, ptr %q)  %r = icmp slt i32 %c, 0  ret i1 %r }
define i1 @string_order.tgt(ptr %p, ptr %q) { %c = call i32 @strcmp(ptr %p, ptr %q)  %r = icmp sle i32 %c, 0  ret i1 %r }

define i32 @triple(i32 %x) { %r = mul i32 %x, 3  ret i32 %r }
define i32 @inlined_wrongly.src(i32 %x) { %r = call i32 @triple(i32 %x)  ret i32 %r }
define i32 @inlined_wrongly.tgt(i32 %x) { %r = mul i32 %x, 4  ret i32 %r }

define void @cleanup_dropped.src() personality ptr @personality {
  invoke void @first() to label %done unwind label %pad
pad:
  %exception = landingpad { ptr, i32 } cleanup
  store i32 1, ptr @g
  resume { ptr, i32 } %exception
done:
  ret void
}
define void @cleanup_dropped.tgt() personality ptr @personality { call void @first()  ret void }

define <2 x i128> @wide_lanes.src(<2 x i128> %x) { %r = ashr <2 x i128> %x, splat (i128 100)  ret <2 x i128> %r }
define <2 x i128> @wide_lanes.tgt(<2 x i128> %x) { %r = lshr <2 x i128> %x, splat (i128 100)  ret <2 x i128> %r }

define i32 @pointer_is_kept.src(ptr %p) { store ptr %p, ptr @slot  ret i32 0 }
define i32 @pointer_is_kept.tgt(ptr captures(none) %p) { store ptr %p, ptr @slot  ret i32 0 }
@slot = global ptr null

declare i32 @read_all() memory(read) nounwind willreturn
declare i32 @read_through(ptr) memory(argmem: read) nounwind willreturn
declare i32 @read_hidden() memory(inaccessiblemem: read) nounwind willreturn
declare void @write_hidden() memory(inaccessiblemem: write) nounwind willreturn
declare void @write_through(ptr) memory(argmem: write) nounwind willreturn
declare void @take(i32)
declare ptr @identity(ptr)

define void @loop_added.src() { ret void }
define void @loop_added.tgt() { br label %loop  loop: br label %loop }

define i32 @reader_passes_a_writer.src(ptr %p) { %r = call i32 @read_through(ptr %p)  call void @write_through(ptr %p)  ret i32 %r }
define i32 @reader_passes_a_writer.tgt(ptr %p) { call void @write_through(ptr %p)  %r = call i32 @read_through(ptr %p)  ret i32 %r }

define i32 @hidden_state_read_late.src() { %r = call i32 @read_hidden()  call void @write_hidden()  ret i32 %r }
define i32 @hidden_state_read_late.tgt() { call void @write_hidden()  %r = call i32 @read_hidden()  ret i32 %r }

define i32 @reader_passes_a_global.src() { store i32 1, ptr @g  %r = call i32 @read_all()  ret i32 %r }
define i32 @reader_passes_a_global.tgt() { %r = call i32 @read_all()  store i32 1, ptr @g  ret i32 %r }

define void @willreturn_added.src() { call void @first()  ret void }
define void @willreturn_added.tgt() willreturn { call void @first()  ret void }

define void @nofree_added.src() { call void @first()  ret void }
define void @nofree_added.tgt() nofree { call void @first()  ret void }

define void @memory_added.src(ptr %p) { call void @use(ptr %p)  ret void }
define void @memory_added.tgt(ptr %p) memory(argmem: readwrite) { call void @use(ptr %p)  ret void }

define void @readonly_added.src(ptr %p) { call void @write_through(ptr %p)  ret void }
define void @readonly_added.tgt(ptr readonly %p) { call void @write_through(ptr %p)  ret void }

define void @capture_denied.src(ptr %p) { call void @use(ptr %p)  ret void }
define void @capture_denied.tgt(ptr captures(none) %p) { call void @use(ptr %p)  ret void }

define void @call_promises_more.src(ptr %p) { call void @use(ptr %p)  ret void }
define void @call_promises_more.tgt(ptr %p) { call void @use(ptr readonly %p)  ret void }

define void @tail_added.src() { %a = alloca i8  call void @use(ptr %a)  call void @first()  ret void }
define void @tail_added.tgt() { %a = alloca i8  call void @use(ptr %a)  tail call void @first()  ret void }

define void @too_little_initialised.src(ptr %p) { store i16 0, ptr %p  ret void }
define void @too_little_initialised.tgt(ptr initializes((0, 4)) %p) { store i16 0, ptr %p  ret void }

define ptr @result_is_not_new.src(ptr %p) { ret ptr %p }
define noalias ptr @result_is_not_new.tgt(ptr %p) { ret ptr %p }

define void @noalias_and_a_callee.src(ptr %p) { store i8 0, ptr %p  call void @first()  ret void }
define void @noalias_and_a_callee.tgt(ptr noalias %p) { store i8 0, ptr %p  call void @first()  ret void }

define i32 @invariance_added.src(ptr %p) { %v = load i32, ptr %p  ret i32 %v }
define i32 @invariance_added.tgt(ptr %p) { %v = load i32, ptr %p, !invariant.load !{}  ret i32 %v }

define i32 @scopes_added.src(ptr %p, ptr %q) { store i32 1, ptr %p  %v = load i32, ptr %q  ret i32 %v }
define i32 @scopes_added.tgt(ptr %p, ptr %q) { store i32 1, ptr %p, !alias.scope !2  %v = load i32, ptr %q, !noalias !2  ret i32 %v }

define void @freeze_shown_twice.src(i32 %x) { %f = freeze i32 %x  call void @take(i32 %f)  call void @take(i32 %f)  ret void }
define void @freeze_shown_twice.tgt(i32 %x) { %f = freeze i32 %x  call void @take(i32 %f)  %h = freeze i32 %x  call void @take(i32 %h)  ret void }

define void @number_for_a_stored_nan.src(ptr %p) { %nan = fdiv float 0.0, 0.0  store float %nan, ptr %p  ret void }
define void @number_for_a_stored_nan.tgt(ptr %p) { %nan = fdiv float 0.0, 0.0  store float 1.0, ptr %p  ret void }

define i1 @callee_returns_its_argument.src() { %a = alloca i8  %q = call ptr @identity(ptr %a)  %r = icmp eq ptr %q, %a  ret i1 %r }
define i1 @callee_returns_its_argument.tgt() { %a = alloca i8  %q = call ptr @identity(ptr %a)  %r = icmp eq ptr %q, %a  ret i1 false }

define ptr @provenance_changed.src(ptr %p, ptr %q) { %i = ptrtoint ptr %p to i64  %j = ptrtoint ptr %q to i64  %d = sub i64 %j, %i  %r = getelementptr i8, ptr %p, i64 %d  ret ptr %r }
define ptr @provenance_changed.tgt(ptr %p, ptr %q) { %i = ptrtoint ptr %p to i64  %j = ptrtoint ptr %q to i64  %d = sub i64 %j, %i  %r = getelementptr i8, ptr %p, i64 %d  ret ptr %q }

define i32 @pointer_beside_an_access.src(ptr %p, ptr %q) { %a = getelementptr i8, ptr %p, i64 200  store i32 1, ptr %a  %b = getelementptr i8, ptr %q, i64 -72  store i32 2, ptr %b  %r = load i32, ptr %a  ret i32 %r }
define i32 @pointer_beside_an_access.tgt(ptr %p, ptr %q) { %a = getelementptr i8, ptr %p, i64 200  store i32 1, ptr %a  %b = getelementptr i8, ptr %q, i64 -72  store i32 2, ptr %b  %r = load i32, ptr %a  ret i32 1 }

define i64 @vscale_taken_for_one.src() { %r = call i64 @llvm.vscale.i64()  ret i64 %r }
define i64 @vscale_taken_for_one.tgt() { %r = call i64 @llvm.vscale.i64()  ret i64 1 }

!0 = distinct !{!0}
!1 = distinct !{!1, !0}
!2 = !{!1}

define i8 @writeonly_added.src(ptr %p) { %v = load i8, ptr %p  ret i8 %v }
define i8 @writeonly_added.tgt(ptr writeonly %p) { %v = load i8, ptr %p  ret i8 %v }

define void @wrapping_loop_removed.src(i8 noundef %n) { e: br label %l  l: %i = phi i8 [ 0, %e ], [ %j, %l ]  %j = add i8 %i, 2  %c = icmp eq i8 %j, %n  br i1 %c, label %x, label %l  x: ret void }
define void @wrapping_loop_removed.tgt(i8 noundef %n) { e: br label %l  l: %i = phi i8 [ 0, %e ], [ %j, %l ]  %j = add i8 %i, 2  %c = icmp eq i8 %j, %j  br i1 %c, label %x, label %l  x: ret void }

; The bytes after one that has been read still get any value.
define i16 @wider_read.src(ptr %p) { %a = load i8, ptr %p  %b = load i16, ptr %p, align 1  ret i16 %b }
define i16 @wider_read.tgt(ptr %p) { %a = load i8, ptr %p  %b = zext i8 %a to i16  ret i16 %b }
