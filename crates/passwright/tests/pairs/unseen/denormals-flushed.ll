; The comparison takes a subnormal number for zero, and the test of its class does not.
define float @src(float noundef %x) "denormal-fp-math"="preserve-sign,preserve-sign" {
  %c = fcmp oeq float %x, 0.0
  %r = uitofp i1 %c to float
  ret float %r
}
define float @tgt(float noundef %x) "denormal-fp-math"="preserve-sign,preserve-sign" {
  %c = call i1 @llvm.is.fpclass.f32(float %x, i32 96)
  %r = uitofp i1 %c to float
  ret float %r
}
declare i1 @llvm.is.fpclass.f32(float, i32)
