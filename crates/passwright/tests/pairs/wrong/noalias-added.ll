; With %p equal to %q, only the replacement has undefined behaviour.
declare void @ext()
@g = global ptr null
define i32 @src(ptr %p, ptr %q) {
store i32 1, ptr %p
%v = load i32, ptr %q
ret i32 %v
}
define i32 @tgt(ptr noalias %p, ptr %q) {
store i32 1, ptr %p
%v = load i32, ptr %q
ret i32 %v
}
