; The first function may flush its result to zero, and the second may round another way.
define double @flushes() "denormal-fp-math"="preserve-sign" {
  %tiny = fmul double 0x0010000000000000, 0.5
  ret double %tiny
}
define double @strict() strictfp {
  %third = fdiv double 1.0, 3.0
  ret double %third
}
