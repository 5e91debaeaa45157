$group = comdat any
$dead = comdat any

define void @exported() {
  call void (...) @use(ptr @table, ptr @member)
  ret void
}

define internal void @in.table() {
  ret void
}

define linkonce_odr void @member() comdat($group) {
  ret void
}

define linkonce_odr void @other.member() comdat($group) {
  ret void
}

define linkonce_odr void @dead() comdat {
  call void @dead()
  call void @declared()
  ret void
}

define internal void @annotated() {
  ret void
}

declare void @declared()

@table = internal constant [1 x ptr] [ptr @in.table]

!annotations = !{!0}
!parameters = !{!1}
!0 = !{ptr @annotated}
!1 = !DITemplateValueParameter(name: "F", value: ptr @dead)

declare void @use(...)
