define void @f({ i32, i32 } %pair, <2 x i8> %v, i8 %x, ptr %p) {
  %first = extractvalue { i32, i32 } %pair, 0
  %second = extractvalue { i32, i32 } %pair, 1
  %half = insertvalue { i32, i32 } poison, i32 %first, 0
  %same = insertvalue { i32, i32 } %half, i32 %second, 1
  %w = insertelement <2 x i8> %v, i8 %x, i32 0
  %swapped = shufflevector <2 x i8> %w, <2 x i8> poison, <2 x i32> <i32 1, i32 0>
  %lane = extractelement <2 x i8> %swapped, i32 1
  %field = getelementptr inbounds { i32, i32 }, ptr %p, i64 1, i32 1
  %inside = getelementptr inbounds i16, ptr %field, i64 1
  %outside = getelementptr i16, ptr %field, i64 100
  call void (...) @use({ i32, i32 } %same, i8 %lane, ptr %inside, ptr %outside)
  ret void
}

declare void @use(...)
