; The linker may give this symbol the value zero.
@number = external global i8, !absolute_symbol !0
define i1 @f() {
  %zero = icmp eq ptr @number, null
  ret i1 %zero
}
!0 = !{i64 0, i64 256}
