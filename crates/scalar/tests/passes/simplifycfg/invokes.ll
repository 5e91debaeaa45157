; The first can't throw, and the pad of the second only passes the exception on. The third stays.
define i32 @f() personality ptr @g {
entry:
  %v = invoke i32 @g() nounwind to label %second unwind label %catch
second:
  invoke i32 @g() to label %third unwind label %pass
third:
  invoke i32 @g() to label %done unwind label %catch
done:
  ret i32 %v
pass:
  %passed = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %passed
catch:
  %where = phi i32 [ 1, %entry ], [ 3, %third ]
  %caught = landingpad { ptr, i32 } catch ptr null
  ret i32 %where
}
declare i32 @g()
