; The first call stays for its effects. The result of the second must be what is returned.
define i8 @f(ptr %out) {
  %first = call range(i8 4, 5) i8 @f(ptr %out)
  store i8 %first, ptr %out
  %second = musttail call range(i8 4, 5) i8 @f(ptr %out)
  ret i8 %second
}
