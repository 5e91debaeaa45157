; Nothing is speculated that looks at a collector's pointer, or that follows a suspension point.
target datalayout = "ni:1"
define i64 @bits(i1 %c, ptr addrspace(1) %p) {
entry:
  br i1 %c, label %then, label %join
then:
  %bits = ptrtoint ptr addrspace(1) %p to i64
  br label %join
join:
  %r = phi i64 [ %bits, %then ], [ 0, %entry ]
  ret i64 %r
}

define i32 @coroutine(i32 %x) presplitcoroutine {
entry:
  %state = call i8 @llvm.coro.suspend(token none, i1 false)
  %resumed = icmp eq i8 %state, 0
  br i1 %resumed, label %then, label %join
then:
  %y = add i32 %x, 1
  br label %join
join:
  %r = phi i32 [ %y, %then ], [ 0, %entry ]
  ret i32 %r
}
