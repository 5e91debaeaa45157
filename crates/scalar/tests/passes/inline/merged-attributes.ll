; The caller's attributes change to suit both bodies.
declare void @outside()

define internal void @loses.callee() "no-nans-fp-math"="false" "no-infs-fp-math"="true" {
  call void @outside()
  ret void
}
define void @loses() mustprogress "no-nans-fp-math"="true" "no-infs-fp-math"="true" {
  call void @loses.callee()
  ret void
}

define internal void @gains.callee() noimplicitfloat speculative_load_hardening "probe-stack"="inline-asm" {
  call void @outside()
  ret void
}
define void @gains() {
  call void @gains.callee()
  ret void
}

define internal void @numbers.callee() sspstrong "min-legal-vector-width"="512" {
  call void @outside()
  ret void
}
define void @numbers() ssp "min-legal-vector-width"="0" "stack-probe-size"="8192" {
  call void @numbers.callee()
  ret void
}

define internal void @unbounded.callee() cold {
  call void @outside()
  ret void
}
define void @unbounded() "min-legal-vector-width"="128" "no-builtins" {
  call void @unbounded.callee() "no-builtins"
  ret void
}
