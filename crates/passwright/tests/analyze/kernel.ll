target triple = "spir64"

declare spir_func i64 @_Z13get_global_idj(i32) memory(none)

define spir_kernel void @k(ptr addrspace(1) %a, i64 %n) {
entry:
  %x = call spir_func i64 @_Z13get_global_idj(i32 0)
  %y = call spir_func i64 @_Z13get_global_idj(i32 1)
  %row = mul i64 %y, %n
  %index = add i64 %row, %x
  %at = getelementptr i32, ptr addrspace(1) %a, i64 %index
  %first = load i32, ptr addrspace(1) %a
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %x
  br i1 %more, label %loop, label %left
left:
  %count = add i64 %i, 0
  %odd = trunc i64 %x to i1
  br i1 %odd, label %one, label %other
one:
  %j = phi i64 [ 0, %left ], [ %k, %other ]
  br label %other
other:
  %k = phi i64 [ 1, %left ], [ %j, %one ]
  %again = icmp eq i64 %n, 0
  br i1 %again, label %one, label %done
done:
  ret void
}
