; Only the first call and the plain load can go.
define void @f(ptr %p) {
  call void @g() memory(read) nounwind willreturn
  call void @g() memory(read) nounwind
  call void @g() memory(read) willreturn
  call void @g() nounwind willreturn
  call void asm sideeffect "", ""() memory(none) nounwind willreturn
  %plain = load i32, ptr %p
  %volatile = load volatile i32, ptr %p
  %acquire = load atomic i32, ptr %p acquire, align 4
  ret void
}
declare void @g()
