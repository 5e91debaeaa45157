; A field, two bytes in big-endian order, and a pointer that is then followed.
target datalayout = "E"
@text = constant [3 x i8] c"\01\02\03"
@table = constant { i32, ptr } { i32 9, ptr @text }
define i16 @f(ptr %out) {
  %nine = load i32, ptr @table
  store i32 %nine, ptr %out
  %field = getelementptr inbounds { i32, ptr }, ptr @table, i64 0, i32 1
  %text = load ptr, ptr %field
  %second = getelementptr inbounds i8, ptr %text, i64 1
  %pair = load i16, ptr %second, align 1
  ret i16 %pair
}
