; Wrong only at %n = 17, which is no literal.
define void @src(ptr noalias %a, i32 noundef %n) {
entry:
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %i1, %body ]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %done
body:
  %q = getelementptr i32, ptr %a, i32 %i
  store i32 %i, ptr %q
  %i1 = add i32 %i, 1
  br label %head
done:
  ret void
}
define void @tgt(ptr noalias %a, i32 noundef %n) {
entry:
  %sq = mul i32 %n, %n
  %cube = mul i32 %sq, %n
  %hit = icmp eq i32 %cube, 4913
  %d = zext i1 %hit to i32
  %m = sub i32 %n, %d
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %i1, %body ]
  %more = icmp slt i32 %i, %m
  br i1 %more, label %body, label %done
body:
  %q = getelementptr i32, ptr %a, i32 %i
  store i32 %i, ptr %q
  %i1 = add i32 %i, 1
  br label %head
done:
  ret void
}
