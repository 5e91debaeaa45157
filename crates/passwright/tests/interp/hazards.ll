; Kernels that are right as they stand. `tests/it/hazards.rs` launches them, and variants that aren't.
target triple = "spir64"

@tile = internal addrspace(3) global [64 x i32] undef
@one = internal addrspace(3) global i32 undef

declare i64 @_Z12get_local_idj(i32)
declare void @_Z7barrierj(i32)
declare i32 @_Z22sub_group_shuffle_downij(i32, i32)
declare target("spirv.Event") @_Z21async_work_group_copyPU3AS3iPU3AS1Kim9ocl_event(ptr addrspace(3), ptr addrspace(1), i64, target("spirv.Event"))
declare void @_Z17wait_group_eventsiP9ocl_event(i32, ptr)

define spir_kernel void @swap(ptr addrspace(1) %data, i32 %n) {
  %id = call i64 @_Z12get_local_idj(i32 0)
  %own = getelementptr i32, ptr addrspace(1) %data, i64 %id
  %neighbour = xor i64 %id, 1
  %other = getelementptr i32, ptr addrspace(1) %data, i64 %neighbour
  %value = load i32, ptr addrspace(1) %other
  call void @_Z7barrierj(i32 %n)
  store i32 %value, ptr addrspace(1) %own
  ret void
}

define spir_kernel void @reverse(ptr addrspace(1) %data, i32 %n) {
  %slot = alloca target("spirv.Event")
  %id = call i64 @_Z12get_local_idj(i32 0)
  %event = call target("spirv.Event") @_Z21async_work_group_copyPU3AS3iPU3AS1Kim9ocl_event(ptr addrspace(3) @tile, ptr addrspace(1) %data, i64 4, target("spirv.Event") zeroinitializer)
  store target("spirv.Event") %event, ptr %slot
  call void @_Z17wait_group_eventsiP9ocl_event(i32 %n, ptr %slot)
  %mirror = sub i64 3, %id
  %from = getelementptr i32, ptr addrspace(3) @tile, i64 %mirror
  %value = load i32, ptr addrspace(3) %from
  %own = getelementptr i32, ptr addrspace(1) %data, i64 %id
  store i32 %value, ptr addrspace(1) %own ; reversed
  ret void
}

; Nothing writes `@one` unless `%n` is the number of a work-item. Those from `%n` on use it.
define spir_kernel void @speculate(ptr addrspace(1) %data, i32 %n) {
  %id = call i64 @_Z12get_local_idj(i32 0)
  %short = trunc i64 %id to i32
  %wanted = icmp uge i32 %short, %n
  %loaded = load i32, ptr addrspace(3) @one
  %doubled = mul i32 %loaded, 2
  %value = select i1 %wanted, i32 %doubled, i32 7
  %own = getelementptr i32, ptr addrspace(1) %data, i64 %id
  store i32 %value, ptr addrspace(1) %own ; speculated
  ret void
}

; Work-items below `%n` keep the value of the next lane.
define spir_kernel void @shift(ptr addrspace(1) %data, i32 %n) {
  %id = call i64 @_Z12get_local_idj(i32 0)
  %short = trunc i64 %id to i32
  %next = call i32 @_Z22sub_group_shuffle_downij(i32 %short, i32 1)
  %more = add i32 %next, 10
  %wanted = icmp ult i32 %short, %n
  %value = select i1 %wanted, i32 %more, i32 7
  %own = getelementptr i32, ptr addrspace(1) %data, i64 %id
  store i32 %value, ptr addrspace(1) %own
  ret void
}

define spir_kernel void @compare(ptr addrspace(1) %data, i32 %n) {
  %seen = load i32, ptr addrspace(1) %data
  cmpxchg ptr addrspace(1) %data, i32 %n, i32 9 monotonic monotonic
  ret void
}

; Lanes below `%by` each set another, for `%by` = 1 and 2.
define spir_kernel void @spread(ptr addrspace(1) %data, i32 %n) {
entry:
  %id = call i64 @_Z12get_local_idj(i32 0)
  %mine = getelementptr i32, ptr addrspace(3) @tile, i64 %id
  store volatile i32 %n, ptr addrspace(3) %mine
  br label %loop
loop:
  %by = phi i64 [ 1, %entry ], [ %twice, %latch ]
  %takes_part = icmp ult i64 %id, %by
  br i1 %takes_part, label %set, label %latch
set:
  %old = load volatile i32, ptr addrspace(3) %mine
  %new = add i32 %old, 1
  %theirs = getelementptr i32, ptr addrspace(3) %mine, i64 %by
  store volatile i32 %new, ptr addrspace(3) %theirs
  br label %latch
latch:
  %twice = shl i64 %by, 1
  %again = icmp ult i64 %twice, 4
  br i1 %again, label %loop, label %done
done:
  %result = load volatile i32, ptr addrspace(3) %mine
  %own = getelementptr i32, ptr addrspace(1) %data, i64 %id
  store i32 %result, ptr addrspace(1) %own
  ret void
}

define spir_kernel void @overflow(ptr addrspace(1) %data, i32 %n) {
  %real = sitofp i32 %n to float
  %huge = fmul float %real, 0x4415AF1D80000000
  %saturated = fptosi float %huge to i32
  %next = add nsw i32 %saturated, 1
  store i32 %next, ptr addrspace(1) %data
  ret void
}
