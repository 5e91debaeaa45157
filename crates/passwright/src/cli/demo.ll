target triple = "aarch64-unknown-linux-gnu"

@red = private constant i16 77
@inverted = private constant i1 false

; Turns blocks of eight RGB pixels into grey ones.
define void @grey(ptr noalias %out, ptr %rgb, i64 %blocks) {
entry:
  %i.slot = alloca i64
  %pixels.slot = alloca i64
  store i64 0, ptr %i.slot
  store i64 0, ptr %pixels.slot
  br label %test

test:
  %i = load i64, ptr %i.slot
  %more = icmp ult i64 %i, %blocks
  br i1 %more, label %body, label %done

body:
  %from = getelementptr [24 x i8], ptr %rgb, i64 %i
  %wide = load <24 x i8>, ptr %from, align 1
  %r = shufflevector <24 x i8> %wide, <24 x i8> poison, <8 x i32> <i32 0, i32 3, i32 6, i32 9, i32 12, i32 15, i32 18, i32 21>
  %g = shufflevector <24 x i8> %wide, <24 x i8> poison, <8 x i32> <i32 1, i32 4, i32 7, i32 10, i32 13, i32 16, i32 19, i32 22>
  %b = shufflevector <24 x i8> %wide, <24 x i8> poison, <8 x i32> <i32 2, i32 5, i32 8, i32 11, i32 14, i32 17, i32 20, i32 23>
  %r.wide = zext <8 x i8> %r to <8 x i16>
  %g.wide = zext <8 x i8> %g to <8 x i16>
  %b.wide = zext <8 x i8> %b to <8 x i16>
  %weight = load i16, ptr @red
  %weight.0 = insertelement <8 x i16> poison, i16 %weight, i32 0
  %weight.all = shufflevector <8 x i16> %weight.0, <8 x i16> poison, <8 x i32> zeroinitializer
  %r.part = mul <8 x i16> %r.wide, %weight.all
  %g.part = mul <8 x i16> %g.wide, splat (i16 150)
  %b.part = mul <8 x i16> %b.wide, splat (i16 29)
  %rg = add <8 x i16> %r.part, %g.part
  %sum = add <8 x i16> %rg, %b.part
  %scaled = lshr <8 x i16> %sum, splat (i16 8)
  %luma = trunc <8 x i16> %scaled to <8 x i8>
  %inverts = load i1, ptr @inverted
  br i1 %inverts, label %invert, label %write

invert:
  %negative = xor <8 x i8> %luma, splat (i8 -1)
  br label %write

write:
  %grey = phi <8 x i8> [ %luma, %body ], [ %negative, %invert ]
  %to = getelementptr [8 x i8], ptr %out, i64 %i
  store <8 x i8> %grey, ptr %to, align 1
  %pixels = load i64, ptr %pixels.slot
  %pixels.next = add i64 %pixels, 8
  store i64 %pixels.next, ptr %pixels.slot
  %i.next = add i64 %i, 1
  store i64 %i.next, ptr %i.slot
  br label %test

done:
  ret void
}
