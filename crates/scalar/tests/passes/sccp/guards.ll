; In %inside, %x is 3 and %p is not null. %join can be reached without the test, so it knows nothing.
define i1 @f(i32 %x, ptr %p) {
entry:
  %small = icmp ult i32 %x, 4
  br i1 %small, label %second, label %join
second:
  %tiny = icmp ugt i32 3, %x
  br i1 %tiny, label %join, label %third
third:
  %null = icmp eq ptr %p, null
  br i1 %null, label %join, label %inside
inside:
  %six = mul i32 %x, 2
  store i32 %six, ptr %p
  %again = icmp ne ptr %p, null
  ret i1 %again
join:
  %unknown = icmp ult i32 %x, 3
  ret i1 %unknown
}
