define i8 @f() {
entry:
  %address = select i1 true, ptr blockaddress(@f, %a), ptr blockaddress(@f, %b)
  indirectbr ptr %address, [label %a, label %b]
a:
  ret i8 1
b:
  ret i8 2
}
