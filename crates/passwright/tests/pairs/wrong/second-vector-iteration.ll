; Wrong for every %n from 256.
define void @src(ptr noalias %a, ptr noalias %b, i32 noundef %n) {
entry:
  %w = zext i32 %n to i64
  br label %head
head:
  %i = phi i64 [ 0, %entry ], [ %i1, %body ]
  %more = icmp ult i64 %i, %w
  br i1 %more, label %body, label %done
body:
  %p = getelementptr i8, ptr %b, i64 %i
  %x = load i8, ptr %p
  %q = getelementptr i8, ptr %a, i64 %i
  store i8 %x, ptr %q
  %i1 = add i64 %i, 1
  br label %head
done:
  ret void
}
define void @tgt(ptr noalias %a, ptr noalias %b, i32 noundef %n) {
entry:
  %w = zext i32 %n to i64
  %vend = and i64 %w, 4294967168
  %short = icmp ult i32 %n, 128
  br i1 %short, label %head, label %vec
vec:
  %v = phi i64 [ 0, %entry ], [ %v1, %vec ]
  %vp = getelementptr i8, ptr %b, i64 %v
  %vx = load <128 x i8>, ptr %vp, align 1
  store <128 x i8> %vx, ptr %a, align 1 ; the fault: should be %a + %v
  %v1 = add i64 %v, 128
  %last = icmp eq i64 %v1, %vend
  br i1 %last, label %head, label %vec
head:
  %i = phi i64 [ 0, %entry ], [ %vend, %vec ], [ %i1, %body ]
  %more = icmp ult i64 %i, %w
  br i1 %more, label %body, label %done
body:
  %p = getelementptr i8, ptr %b, i64 %i
  %x = load i8, ptr %p
  %q = getelementptr i8, ptr %a, i64 %i
  store i8 %x, ptr %q
  %i1 = add i64 %i, 1
  br label %head
done:
  ret void
}
