; Undef can become 5, but not a constant that is partly poison.
define <2 x i8> @f(i1 %c, ptr %out) {
entry:
  br i1 %c, label %then, label %join
then:
  br label %join
join:
  %five = phi i8 [ undef, %entry ], [ 5, %then ]
  %lanes = phi <2 x i8> [ undef, %entry ], [ <i8 1, i8 poison>, %then ]
  %even = mul i8 undef, 2
  store i8 %five, ptr %out
  store i8 %even, ptr %out
  ret <2 x i8> %lanes
}
