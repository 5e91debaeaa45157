target triple = "x86_64-pc-linux-gnu"

@small = global i32 0
@table = global [4 x i32] zeroinitializer
@replaceable = weak global i32 0
@second = alias i32, getelementptr (i8, ptr @table, i64 4)
declare void @keep(ptr)
declare void @borrow(ptr captures(none))

define void @globals(ptr %p) {
  ; 0 1 no
  ; 1 2 must
  ; 0 3 no
  ; 3 4 may
  store i32 0, ptr @small
  store i32 0, ptr getelementptr ([4 x i32], ptr @table, i64 0, i64 1)
  store i32 0, ptr @second
  store i64 0, ptr %p
  store i32 0, ptr @replaceable
  ret void
}

define void @escapes(ptr %p, ptr noalias %restricted, i1 %c) {
  ; 0 4 no
  ; 1 4 no
  ; 2 4 may
  ; 3 4 may
  ; 3 5 no
  ; 4 6 no
  %lent = alloca i32
  %kept = alloca i32
  %number = alloca i32
  call void @borrow(ptr %lent)
  %either = select i1 %c, ptr %kept, ptr null
  call void @keep(ptr %either)
  %address = ptrtoint ptr %number to i64
  %loaded = load ptr, ptr %lent
  store i32 0, ptr %lent
  store i32 0, ptr %kept
  store i32 0, ptr %number
  store i32 0, ptr %loaded
  store i32 0, ptr %p
  store i32 0, ptr %restricted
  ret void
}

define void @choices(i1 %c, ptr %p) {
  ; 0 1 no
  ; 0 2 may
  %a = alloca i64
  %b = alloca i64
  %either = select i1 %c, ptr %a, ptr %b
  %high = getelementptr i8, ptr %a, i64 4
  store i32 0, ptr %either
  store i32 0, ptr %high
  store i32 0, ptr %b
  ret void
}

define void @walk(ptr %p, i1 %more) {
  ; 0 1 no
  ; 1 2 may
  ; 1 3 no
  ; 1 3 may across iterations
entry:
  store i32 0, ptr %p
  %start = getelementptr inbounds i8, ptr %p, i64 4
  %far = getelementptr inbounds i8, ptr %p, i64 400
  br label %loop
loop:
  %at = phi ptr [ %start, %entry ], [ %next, %loop ]
  %next = getelementptr inbounds i8, ptr %at, i64 4
  store i32 0, ptr %at
  store i32 0, ptr %far
  store i32 0, ptr %next
  br i1 %more, label %loop, label %done
done:
  ret void
}

; The phi holds a field of the previous node, which may be this node.
define void @previous_node(ptr %list, i1 %more) {
  ; 1 2 may
entry:
  %slot = alloca i32
  br label %loop
loop:
  %previous = phi ptr [ %slot, %entry ], [ %field, %loop ]
  %node = load volatile ptr, ptr %list
  %field = getelementptr inbounds i8, ptr %node, i64 4
  store i32 0, ptr %previous
  store i32 0, ptr %node
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @unreachable_cycle(ptr %p) {
  ; 0 1 may
entry:
  ret void
dead:
  %self = getelementptr i8, ptr %self, i64 1
  store i8 0, ptr %self
  store i8 0, ptr %p
  br label %dead
}
