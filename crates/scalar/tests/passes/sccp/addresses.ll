; The first three are decided. The others may be equal.
@a = global i32 0
@b = global i32 0
@merged = unnamed_addr constant i32 0
@absent = extern_weak global i32
define void @f() {
  %slot = alloca i32
  %distinct = icmp eq ptr @a, @b
  %global = icmp eq ptr @a, null
  %local = icmp eq ptr %slot, null
  %past = icmp eq ptr getelementptr (i32, ptr @a, i64 1), @b
  %mergeable = icmp eq ptr @merged, @b
  %weak = icmp eq ptr @absent, null
  ret void
}
define i1 @null_is_valid() null_pointer_is_valid {
  %global = icmp eq ptr @a, null
  ret i1 %global
}
