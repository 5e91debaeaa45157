; %taken keeps its identity, although it is empty and has one predecessor.
define void @f(ptr %out) {
entry:
  store ptr blockaddress(@f, %taken), ptr %out
  br label %taken
taken:
  ret void
}
