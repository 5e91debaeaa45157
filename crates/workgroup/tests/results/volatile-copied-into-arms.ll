; Two turns of `if (id < d) a += v[id + d]; v[id] = a`, and then `a = v[0]`, after jump threading.
; The copies of each access run together: v goes from 1 2 3 4 by 4 6 3 4 to 10 6 3 4.
; size: 4
; out: 10 10 10 10
target triple = "spir64"

@v = internal addrspace(3) global [4 x i64] undef

declare spir_func i64 @_Z12get_local_idj(i32)

define spir_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) {
entry:
  %id = call spir_func i64 @_Z12get_local_idj(i32 0)
  %own = getelementptr i64, ptr addrspace(3) @v, i64 %id
  %a = add i64 %id, 1
  store volatile i64 %a, ptr addrspace(3) %own
  %is.low = icmp ult i64 %id, 2
  br i1 %is.low, label %low, label %high

high:
  store volatile i64 %a, ptr addrspace(3) %own
  br label %rest

rest:
  %kept = phi i64 [ %a, %high ], [ %b, %low ]
  store volatile i64 %kept, ptr addrspace(3) %own
  %seen = load volatile i64, ptr addrspace(3) @v
  br label %done

low:
  %two.on = getelementptr i64, ptr addrspace(3) %own, i64 2
  %far = load volatile i64, ptr addrspace(3) %two.on
  %b = add i64 %a, %far
  store volatile i64 %b, ptr addrspace(3) %own
  %is.first = icmp eq i64 %id, 0
  br i1 %is.first, label %first, label %rest

first:
  %one.on = getelementptr i64, ptr addrspace(3) %own, i64 1
  %near = load volatile i64, ptr addrspace(3) %one.on
  %c = add i64 %b, %near
  store volatile i64 %c, ptr addrspace(3) %own
  %seen.first = load volatile i64, ptr addrspace(3) @v
  br label %done

done:
  %sum = phi i64 [ %seen, %rest ], [ %seen.first, %first ]
  %narrow = trunc i64 %sum to i32
  %to = getelementptr i32, ptr addrspace(1) %out, i64 %id
  store i32 %narrow, ptr addrspace(1) %to
  ret void
}
