; Decides which work-items go on after a round, and says whether any is left.
; A status is 0 to run, 1 at a group barrier, 2 at a warp barrier and 3 when done.
; A work-item at a warp barrier has its mask in %masks, and finds there the lanes that it met.
define i1 @release(ptr %status, ptr %masks, i64 %items, i64 %warp) {
entry:
  br label %each.warp

each.warp:
  %base = phi i64 [ 0, %entry ], [ %next.base, %warp.done ]
  %any.live = phi i64 [ 0, %entry ], [ %all.live, %warp.done ]
  %any.freed = phi i1 [ false, %entry ], [ %all.freed, %warp.done ]
  %left = sub i64 %items, %base
  %is.short = icmp ult i64 %left, %warp
  %lanes = select i1 %is.short, i64 %left, i64 %warp
  %statuses = getelementptr inbounds i8, ptr %status, i64 %base
  br label %survey

survey:
  %s = phi i64 [ 0, %each.warp ], [ %next.s, %survey ]
  %live.so.far = phi i64 [ 0, %each.warp ], [ %live, %survey ]
  %waiting.so.far = phi i64 [ 0, %each.warp ], [ %waiting, %survey ]
  %s.at = getelementptr inbounds i8, ptr %statuses, i64 %s
  %s.status = load i8, ptr %s.at, align 1
  %s.bit = shl i64 1, %s
  %s.lives = icmp ne i8 %s.status, 3
  %s.live = select i1 %s.lives, i64 %s.bit, i64 0
  %live = or i64 %live.so.far, %s.live
  %s.waits = icmp eq i8 %s.status, 2
  %s.waiting = select i1 %s.waits, i64 %s.bit, i64 0
  %waiting = or i64 %waiting.so.far, %s.waiting
  %next.s = add i64 %s, 1
  %more.s = icmp ult i64 %next.s, %lanes
  br i1 %more.s, label %survey, label %each.mask

each.mask:
  %pending = phi i64 [ %waiting, %survey ], [ %rest, %decide ], [ %rest, %freed ]
  %all.freed = phi i1 [ %any.freed, %survey ], [ %all.freed, %decide ], [ true, %freed ]
  %is.empty = icmp eq i64 %pending, 0
  br i1 %is.empty, label %warp.done, label %pick

pick:
  %warp.masks = getelementptr inbounds i64, ptr %masks, i64 %base
  br label %gather

; The lanes that wait with the same mask as the first that is pending.
gather:
  %g = phi i64 [ 0, %pick ], [ %next.g, %gathered ]
  %same.so.far = phi i64 [ 0, %pick ], [ %same, %gathered ]
  %mask.so.far = phi i64 [ 0, %pick ], [ %mask, %gathered ]
  %g.bit = shl i64 1, %g
  %g.pending = and i64 %pending, %g.bit
  %g.skips = icmp eq i64 %g.pending, 0
  br i1 %g.skips, label %gathered, label %compare

compare:
  %g.at = getelementptr inbounds i64, ptr %warp.masks, i64 %g
  %g.mask = load i64, ptr %g.at, align 8
  %is.first = icmp eq i64 %same.so.far, 0
  %wanted = select i1 %is.first, i64 %g.mask, i64 %mask.so.far
  %g.matches = icmp eq i64 %g.mask, %wanted
  %g.same = select i1 %g.matches, i64 %g.bit, i64 0
  %with.g = or i64 %same.so.far, %g.same
  br label %gathered

gathered:
  %same = phi i64 [ %same.so.far, %gather ], [ %with.g, %compare ]
  %mask = phi i64 [ %mask.so.far, %gather ], [ %wanted, %compare ]
  %next.g = add i64 %g, 1
  %more.g = icmp ult i64 %next.g, %lanes
  br i1 %more.g, label %gather, label %decide

decide:
  %others = xor i64 %same, -1
  %rest = and i64 %pending, %others
  %expected = and i64 %mask, %live
  %missing = and i64 %expected, %others
  %is.complete = icmp eq i64 %missing, 0
  br i1 %is.complete, label %free, label %each.mask

free:
  %f = phi i64 [ 0, %decide ], [ %next.f, %free.next ]
  %f.bit = shl i64 1, %f
  %f.same = and i64 %same, %f.bit
  %f.skips = icmp eq i64 %f.same, 0
  br i1 %f.skips, label %free.next, label %free.lane

free.lane:
  %f.status = getelementptr inbounds i8, ptr %statuses, i64 %f
  store i8 0, ptr %f.status, align 1
  %f.mask = getelementptr inbounds i64, ptr %warp.masks, i64 %f
  store i64 %expected, ptr %f.mask, align 8
  br label %free.next

free.next:
  %next.f = add i64 %f, 1
  %more.f = icmp ult i64 %next.f, %lanes
  br i1 %more.f, label %free, label %freed

freed:
  br label %each.mask

warp.done:
  %all.live = or i64 %any.live, %live
  %next.base = add i64 %base, %warp
  %more.warps = icmp ult i64 %next.base, %items
  br i1 %more.warps, label %each.warp, label %warps.done

warps.done:
  br i1 %all.freed, label %done, label %group

; No warp can go on by itself, so all that are left have met.
group:
  %i = phi i64 [ 0, %warps.done ], [ %next.i, %group ]
  %i.at = getelementptr inbounds i8, ptr %status, i64 %i
  %i.status = load i8, ptr %i.at, align 1
  %i.done = icmp eq i8 %i.status, 3
  %i.new = select i1 %i.done, i8 3, i8 0
  store i8 %i.new, ptr %i.at, align 1
  %next.i = add i64 %i, 1
  %more.i = icmp ult i64 %next.i, %items
  br i1 %more.i, label %group, label %done

done:
  %goes.on = icmp ne i64 %all.live, 0
  ret i1 %goes.on
}
