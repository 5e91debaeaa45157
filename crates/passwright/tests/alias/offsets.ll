target triple = "x86_64-pc-linux-gnu"

define void @fields(ptr %p) {
  ; 0 1 no
  ; 1 2 must
  ; 0 3 partial
  %second = getelementptr inbounds { i32, i32 }, ptr %p, i64 0, i32 1
  %bytes = getelementptr i8, ptr %p, i64 4
  store i32 0, ptr %p
  store i32 0, ptr %second
  store i32 0, ptr %bytes
  store i64 0, ptr %p
  ret void
}

; 255 + 1 wraps to 0, so the distance is 1 or -255.
define void @narrow_sum(ptr %p, i8 %i) {
  ; 0 1 no
  ; 1 2 may
  ; 1 3 may
  ; 2 4 must
  %next = add i8 %i, 1
  %safe = add nuw i8 %i, 1
  %x = zext i8 %i to i64
  %y = zext i8 %next to i64
  %z = zext i8 %safe to i64
  %a = getelementptr inbounds i8, ptr %p, i64 %x
  %b = getelementptr inbounds i8, ptr %p, i64 %y
  %c = getelementptr inbounds i8, ptr %a, i64 1
  %d = getelementptr inbounds i8, ptr %a, i64 -255
  %e = getelementptr inbounds i8, ptr %p, i64 %z
  store i8 0, ptr %a
  store i8 0, ptr %b
  store i8 0, ptr %c
  store i8 0, ptr %d
  store i8 0, ptr %e
  ret void
}

define void @two_extensions(ptr %p, i8 %i) {
  ; 0 1 may
  %x = zext i8 %i to i64
  %y = sext i8 %i to i64
  %a = getelementptr inbounds i8, ptr %p, i64 %x
  %b = getelementptr inbounds i8, ptr %p, i64 %y
  store i8 0, ptr %a
  store i8 0, ptr %b
  ret void
}

define void @odd_stride(ptr %p, i64 %i, i64 %j) {
  ; 0 1 no
  ; 0 2 may
  ; 0 3 may
  %red = getelementptr inbounds [3 x i8], ptr %p, i64 %i, i64 0
  %green = getelementptr inbounds [3 x i8], ptr %p, i64 %j, i64 1
  %wrapping = getelementptr [3 x i8], ptr %p, i64 %j, i64 1
  %product = mul i64 %j, 3
  %also = getelementptr inbounds [1 x i8], ptr %p, i64 %product, i64 1
  store i8 0, ptr %red
  store i8 0, ptr %green
  store i8 0, ptr %wrapping
  store i8 0, ptr %also
  ret void
}

define void @masked_index(ptr %p, i64 %i) {
  ; 0 1 no
  ; 0 2 may
  %low = and i64 %i, 7
  %a = getelementptr i32, ptr %p, i64 %low
  %b = getelementptr i32, ptr %p, i64 8
  %c = getelementptr i32, ptr %p, i64 7
  store i32 0, ptr %a
  store i32 0, ptr %b
  store i32 0, ptr %c
  ret void
}

define void @counted(ptr %p, i1 %more) {
  ; 0 1 no
  ; 0 1 no across iterations
  ; 0 2 no
  ; 0 2 may across iterations
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %odd = or disjoint i64 %i, 1
  %next = add i64 %i, 2
  %a = getelementptr i32, ptr %p, i64 %i
  %b = getelementptr i32, ptr %p, i64 %odd
  %c = getelementptr i32, ptr %p, i64 %next
  store i32 0, ptr %a
  store i32 0, ptr %b
  store i32 0, ptr %c
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @scalable(ptr %p) {
  ; 0 1 may
  ; 1 2 may
  %far = getelementptr inbounds i8, ptr %p, i64 16
  %step = getelementptr inbounds <vscale x 4 x i32>, ptr %p, i64 1
  store <vscale x 4 x i32> zeroinitializer, ptr %p
  store i32 0, ptr %far
  store i32 0, ptr %step
  ret void
}
