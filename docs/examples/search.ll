; Whether any element of an n-by-n matrix is zero.
define i1 @search(ptr %matrix, i64 %n) {
entry:
  br label %rows

rows:
  %i = phi i64 [ 0, %entry ], [ %i.next, %next_row ]
  %row = mul i64 %i, %n
  br label %columns

columns:
  %j = phi i64 [ 0, %rows ], [ %j.next, %next_column ]
  %index = add i64 %row, %j
  %at = getelementptr i32, ptr %matrix, i64 %index
  %element = load i32, ptr %at
  %found = icmp eq i32 %element, 0
  br i1 %found, label %done, label %next_column

next_column:
  %j.next = add i64 %j, 1
  %more_columns = icmp ult i64 %j.next, %n
  br i1 %more_columns, label %columns, label %next_row

next_row:
  %i.next = add i64 %i, 1
  %more_rows = icmp ult i64 %i.next, %n
  br i1 %more_rows, label %rows, label %done

done:
  ret i1 %found
}
