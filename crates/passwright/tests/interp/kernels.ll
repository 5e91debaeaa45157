; Kernels over the work-item primitives. `tests/it/kernels.rs` launches them.
target triple = "spir64"

@tile = internal addrspace(3) global [64 x i32] undef
@dynamic = external addrspace(3) global [0 x i32]
@alias = external addrspace(3) global [0 x i32]
@table = addrspace(2) global [2 x i32] zeroinitializer

declare i64 @passwright.local_id(i32)
declare i64 @passwright.local_size(i32)
declare i64 @passwright.group_id(i32)
declare i64 @passwright.global_offset(i32)
declare i32 @passwright.work_dim()
declare void @passwright.barrier()
declare i64 @passwright.warp_barrier(i64)
declare ptr addrspace(3) @passwright.exchange()

define ptr addrspace(1) @own(ptr addrspace(1) %buffer) {
  %local = call i64 @passwright.local_id(i32 0)
  %size = call i64 @passwright.local_size(i32 0)
  %group = call i64 @passwright.group_id(i32 0)
  %first = mul i64 %group, %size
  %id = add i64 %first, %local
  %place = getelementptr inbounds i32, ptr addrspace(1) %buffer, i64 %id
  ret ptr addrspace(1) %place
}

define void @sync() {
  call void @passwright.barrier()
  ret void
}

; Swaps neighbours through `%to` and `%from`. Work-items below `%waiters` wait in between.
define void @swap_through(ptr addrspace(1) %buffer, ptr addrspace(3) %to, ptr addrspace(3) %from, i64 %waiters) {
  %id = call i64 @passwright.local_id(i32 0)
  %place = call ptr addrspace(1) @own(ptr addrspace(1) %buffer)
  %value = load i32, ptr addrspace(1) %place
  %mine = getelementptr i32, ptr addrspace(3) %to, i64 %id
  store i32 %value, ptr addrspace(3) %mine
  %waits = icmp ult i64 %id, %waiters
  br i1 %waits, label %wait, label %read
wait:
  call void @sync()
  br label %read
read:
  %other = xor i64 %id, 1
  %theirs = getelementptr i32, ptr addrspace(3) %from, i64 %other
  %swapped = load i32, ptr addrspace(3) %theirs
  store i32 %swapped, ptr addrspace(1) %place
  ret void
}

define spir_kernel void @swap(ptr addrspace(1) %buffer, i64 %waiters) {
  call void @swap_through(ptr addrspace(1) %buffer, ptr addrspace(3) @tile, ptr addrspace(3) @tile, i64 %waiters)
  ret void
}

define spir_kernel void @swap_dynamic(ptr addrspace(1) %buffer) {
  call void @swap_through(ptr addrspace(1) %buffer, ptr addrspace(3) @dynamic, ptr addrspace(3) @alias, i64 -1)
  ret void
}

define spir_kernel void @swap_unwritten(ptr addrspace(1) %buffer, ptr addrspace(3) %spare) {
  call void @swap_through(ptr addrspace(1) %buffer, ptr addrspace(3) @tile, ptr addrspace(3) %spare, i64 -1)
  ret void
}

define spir_kernel void @two_calls() {
  %id = call i64 @passwright.local_id(i32 0)
  %first = icmp eq i64 %id, 0
  br i1 %first, label %a, label %b
a:
  call void @sync()
  ret void
b:
  call void @sync()
  ret void
}

define spir_kernel void @flag(ptr addrspace(1) %buffer, i64 %scale) {
  %id = call i64 @passwright.group_id(i32 0)
  %value = mul i64 %id, %scale
  store i64 %value, ptr addrspace(1) %buffer
  ret void
}

; Work-item 0 spins until the last has counted itself and published a value.
define spir_kernel void @spin(ptr addrspace(1) %count, ptr addrspace(1) %data) {
  %id = call i64 @passwright.local_id(i32 0)
  %first = icmp eq i64 %id, 0
  br i1 %first, label %poll, label %publish
poll:
  %seen = load atomic i32, ptr addrspace(1) %count acquire, align 4
  %ready = icmp eq i32 %seen, 1
  br i1 %ready, label %take, label %poll
take:
  %value = load i32, ptr addrspace(1) %data
  %next = add i32 %value, 1
  store i32 %next, ptr addrspace(1) %data
  ret void
publish:
  store i32 41, ptr addrspace(1) %data
  fence release
  atomicrmw add ptr addrspace(1) %count, i32 1 monotonic
  ret void
}

; Each work-item but the first gets the mask of the lanes that are left.
define spir_kernel void @lanes(ptr addrspace(1) %buffer) {
  %id = call i64 @passwright.local_id(i32 0)
  %first = icmp eq i64 %id, 0
  br i1 %first, label %done, label %meet
meet:
  %met = call i64 @passwright.warp_barrier(i64 -1)
  %scratch = call ptr addrspace(3) @passwright.exchange()
  store i64 %met, ptr addrspace(3) %scratch
  %mask = load i32, ptr addrspace(3) %scratch
  %place = call ptr addrspace(1) @own(ptr addrspace(1) %buffer)
  store i32 %mask, ptr addrspace(1) %place
  br label %done
done:
  ret void
}

%job = type { i8, ptr addrspace(1), <2 x half> }

define spir_kernel void @fields(ptr byval(%job) align 8 %job, <3 x i32> %vector) {
  %all = load %job, ptr %job
  %byte = extractvalue %job %all, 0
  %out = extractvalue %job %all, 1
  %halves = extractvalue %job %all, 2
  %half = extractelement <2 x half> %halves, i32 1
  %a = zext i8 %byte to i32
  %b = fptoui half %half to i32
  %c = extractelement <3 x i32> %vector, i32 2
  %d = load i32, ptr addrspace(2) getelementptr (i32, ptr addrspace(2) @table, i64 1)
  %offset = call i64 @passwright.global_offset(i32 1)
  %e = trunc i64 %offset to i32
  %f = call i32 @passwright.work_dim()
  %1 = insertvalue [6 x i32] poison, i32 %a, 0
  %2 = insertvalue [6 x i32] %1, i32 %b, 1
  %3 = insertvalue [6 x i32] %2, i32 %c, 2
  %4 = insertvalue [6 x i32] %3, i32 %d, 3
  %5 = insertvalue [6 x i32] %4, i32 %e, 4
  %6 = insertvalue [6 x i32] %5, i32 %f, 5
  store [6 x i32] %6, ptr addrspace(1) %out
  ret void
}

; The first lane waits for the second, and after a barrier counts to 40 alone. Then all read that.
define spir_kernel void @spin_then_count(ptr addrspace(1) %flag, ptr addrspace(1) %out) {
entry:
  %id = call i64 @passwright.local_id(i32 0)
  %first = icmp eq i64 %id, 0
  br i1 %first, label %poll, label %skip
poll:
  %seen = load atomic i32, ptr addrspace(1) %flag monotonic, align 4
  %ready = icmp ne i32 %seen, 0
  br i1 %ready, label %skip, label %poll
skip:
  store atomic i32 1, ptr addrspace(1) %flag monotonic, align 4
  call void @passwright.barrier()
  br i1 %first, label %count, label %read
count:
  %i = phi i32 [ 0, %skip ], [ %next, %count ]
  %next = add i32 %i, 1
  store volatile i32 %next, ptr addrspace(3) @tile
  %more = icmp ult i32 %next, 40
  br i1 %more, label %count, label %read
read:
  %total = load volatile i32, ptr addrspace(3) @tile
  %own = getelementptr i32, ptr addrspace(1) %out, i64 %id
  store i32 %total, ptr addrspace(1) %own
  ret void
}
