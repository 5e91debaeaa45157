; The edge from `entry` passes the inner region's new exit by, and joins at the outer one's.
declare void @_Z7barrierj(i32)

define i32 @f(i1 %a, i1 %b) noinline optnone {
entry:
  br i1 %a, label %start, label %end
start:
  call void @_Z7barrierj(i32 1)
  br i1 %b, label %then, label %end
then:
  br label %end
end:
  %r = phi i32 [ 0, %entry ], [ 1, %start ], [ 2, %then ]
  call void @_Z7barrierj(i32 1)
  ret i32 %r
}
