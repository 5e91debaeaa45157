; What clang makes of `if (__builtin_expect(!(c == 'a'), 0))`.
define i32 @f(i8 %c, ptr nonnull %p) {
  %wide = sext i8 %c to i32
  %is = icmp eq i32 %wide, 97
  %not = xor i1 %is, true
  %long = zext i1 %not to i64
  %hint = call i64 @llvm.expect.i64(i64 %long, i64 0)
  %test = icmp ne i64 %hint, 0
  br i1 %test, label %rare, label %usual
rare:
  br label %usual
usual:
  %flag = phi i32 [ 5, %rare ], [ 0, %0 ]
  %set = icmp sge i32 %flag, 1
  %null = icmp eq ptr %p, null
  %r = select i1 %null, i1 false, i1 %set
  %n = select i1 %r, i32 1, i32 0
  ret i32 %n
}

declare i64 @llvm.expect.i64(i64, i64)
