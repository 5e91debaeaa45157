; A loop from one pointer to another, with xor for add.
%vec = type { ptr, ptr }
define i32 @src(ptr %v) {
entry:
  %b = load ptr, ptr %v
  %ep = getelementptr inbounds %vec, ptr %v, i64 0, i32 1
  %e = load ptr, ptr %ep
  br label %head
head:
  %p = phi ptr [ %b, %entry ], [ %n, %body ]
  %s = phi i32 [ 0, %entry ], [ %t, %body ]
  %c = icmp eq ptr %p, %e
  br i1 %c, label %out, label %body
body:
  %x = load i32, ptr %p
  %t = add i32 %s, %x
  %n = getelementptr inbounds i32, ptr %p, i64 1
  br label %head
out:
  ret i32 %s
}
define i32 @tgt(ptr %v) {
entry:
  %b = load ptr, ptr %v
  %ep = getelementptr inbounds %vec, ptr %v, i64 0, i32 1
  %e = load ptr, ptr %ep
  br label %head
head:
  %p = phi ptr [ %b, %entry ], [ %n, %body ]
  %s = phi i32 [ 0, %entry ], [ %t, %body ]
  %c = icmp eq ptr %p, %e
  br i1 %c, label %out, label %body
body:
  %x = load i32, ptr %p
  %t = xor i32 %s, %x
  %n = getelementptr inbounds i32, ptr %p, i64 1
  br label %head
out:
  ret i32 %s
}
