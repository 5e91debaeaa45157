define i32 @f(i1 %c, i32 %x) {
entry:
  br i1 %c, label %fail, label %join
fail:
  br label %join
join:
  %code = phi i32 [ 7, %fail ], [ %x, %entry ]
  %twice = add i32 %code, %code
  %ok = icmp eq i32 %code, 0
  br i1 %ok, label %next, label %error
next:
  call void @barrier()
  ret i32 0
error:
  ret i32 %twice
}

declare void @barrier() convergent nounwind
