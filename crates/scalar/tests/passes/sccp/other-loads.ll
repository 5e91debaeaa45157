; These can be written, replaced by the linker, are volatile, or reach past the end.
@variable = global i32 1
@weak = weak constant i32 1
@outside = externally_initialized constant i32 1
@fixed = constant i32 1
define void @f() {
  %a = load i32, ptr @variable
  %b = load i32, ptr @weak
  %c = load i32, ptr @outside
  %d = load volatile i32, ptr @fixed
  %e = load i64, ptr @fixed
  ret void
}
