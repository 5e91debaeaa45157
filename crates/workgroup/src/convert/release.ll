; After each round of a continuation, these decide which work-items go on, in this order.
; A status is 0 to run, 1 at a group barrier, 2 at a warp barrier, 3 when done, 4 at a step and 5 at
; a yield.

; Frees the lanes whose warp barrier is complete, and says whether there are any. A lane at a warp
; barrier has its mask in %masks, and finds there the lanes that it met.
define i1 @passwright.release.warps(ptr %status, ptr %masks, i64 %items, i64 %warp) {
entry:
  br label %each.warp

each.warp:
  %base = phi i64 [ 0, %entry ], [ %next.base, %warp.done ]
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
  %next.base = add i64 %base, %warp
  %more.warps = icmp ult i64 %next.base, %items
  br i1 %more.warps, label %each.warp, label %warps.done

warps.done:
  ret i1 %all.freed
}

; In each warp where no lane can run, frees the lanes at the lowest step. Says whether any work-item
; goes on, counting those that are %freed already. A lane has the rank of its step in %ranks, or at a
; yield, 1 if that is the first since it entered its loop.
;
; A lane that yields holds up its warp, since it most likely waits for another warp. When nobody else
; can go on, all that yield take one more turn. If none of them gets out of its loop, they wait for
; lanes of their own warps, which then run ahead. %spinners holds how many took the last such turn,
; or -1 while lanes run ahead.
define i1 @passwright.release.steps(ptr %status, ptr %ranks, i64 %items, i64 %warp, i1 %freed, ptr %spinners) {
entry:
  %last.count = load i64, ptr %spinners, align 8
  %runs.ahead = icmp eq i64 %last.count, -1
  br label %each.warp

each.warp:
  %base = phi i64 [ 0, %entry ], [ %end, %warp.done ]
  %any.goes = phi i1 [ %freed, %entry ], [ %goes, %warp.done ]
  %count.before = phi i64 [ 0, %entry ], [ %count, %warp.done ]
  %new.before = phi i64 [ 0, %entry ], [ %new, %warp.done ]
  %full.end = add i64 %base, %warp
  %is.short = icmp ult i64 %items, %full.end
  %end = select i1 %is.short, i64 %items, i64 %full.end
  br label %survey

survey:
  %s = phi i64 [ %base, %each.warp ], [ %next.s, %surveyed ]
  %busy.so.far = phi i1 [ false, %each.warp ], [ %busy, %surveyed ]
  %lowest.so.far = phi i64 [ -1, %each.warp ], [ %lowest, %surveyed ]
  %count.so.far = phi i64 [ %count.before, %each.warp ], [ %count, %surveyed ]
  %new.so.far = phi i64 [ %new.before, %each.warp ], [ %new, %surveyed ]
  %s.at = getelementptr inbounds i8, ptr %status, i64 %s
  %s.status = load i8, ptr %s.at, align 1
  %s.runs = icmp eq i8 %s.status, 0
  %busy = or i1 %busy.so.far, %s.runs
  %s.rank.at = getelementptr inbounds i64, ptr %ranks, i64 %s
  switch i8 %s.status, label %surveyed [ i8 4, label %at.step  i8 5, label %at.yield ]

at.step:
  %s.rank = load i64, ptr %s.rank.at, align 8
  %is.lower = icmp ult i64 %s.rank, %lowest.so.far
  %lower = select i1 %is.lower, i64 %s.rank, i64 %lowest.so.far
  br label %surveyed

at.yield:
  %s.new = load i64, ptr %s.rank.at, align 8
  %with.new = or i64 %new.so.far, %s.new
  %with.count = add i64 %count.so.far, 1
  br label %surveyed

surveyed:
  %lowest = phi i64 [ %lowest.so.far, %survey ], [ %lower, %at.step ], [ %lowest.so.far, %at.yield ]
  %count = phi i64 [ %count.so.far, %survey ], [ %count.so.far, %at.step ], [ %with.count, %at.yield ]
  %new = phi i64 [ %new.so.far, %survey ], [ %new.so.far, %at.step ], [ %with.new, %at.yield ]
  %next.s = add i64 %s, 1
  %more.s = icmp ult i64 %next.s, %end
  br i1 %more.s, label %survey, label %decide

decide:
  %has.step = icmp ne i64 %lowest, -1
  %none.yields = icmp eq i64 %count, %count.before
  %is.not.held = or i1 %none.yields, %runs.ahead
  %is.settled = xor i1 %busy, true
  %may.step = and i1 %is.not.held, %is.settled
  %steps = and i1 %has.step, %may.step
  %goes = or i1 %any.goes, %steps
  br i1 %steps, label %free, label %warp.done

free:
  %f = phi i64 [ %base, %decide ], [ %next.f, %free.next ]
  %f.at = getelementptr inbounds i8, ptr %status, i64 %f
  %f.status = load i8, ptr %f.at, align 1
  %f.waits = icmp eq i8 %f.status, 4
  br i1 %f.waits, label %free.lane, label %free.next

free.lane:
  %f.rank.at = getelementptr inbounds i64, ptr %ranks, i64 %f
  %f.rank = load i64, ptr %f.rank.at, align 8
  %f.is.lowest = icmp eq i64 %f.rank, %lowest
  %f.new = select i1 %f.is.lowest, i8 0, i8 4
  store i8 %f.new, ptr %f.at, align 1
  br label %free.next

free.next:
  %next.f = add i64 %f, 1
  %more.f = icmp ult i64 %next.f, %end
  br i1 %more.f, label %free, label %warp.done

warp.done:
  %more.warps = icmp ult i64 %end, %items
  br i1 %more.warps, label %each.warp, label %warps.done

warps.done:
  br i1 %goes, label %some.go, label %all.wait

all.wait:
  store i64 %count, ptr %spinners, align 8
  %any.yields = icmp ne i64 %count, 0
  br i1 %any.yields, label %all.yield, label %none.goes

all.yield:
  %is.same.count = icmp eq i64 %count, %last.count
  %none.is.new = icmp eq i64 %new, 0
  %is.stuck = and i1 %is.same.count, %none.is.new
  br i1 %is.stuck, label %run.ahead, label %retry

run.ahead:
  store i64 -1, ptr %spinners, align 8
  br label %some.go

retry:
  %r = phi i64 [ 0, %all.yield ], [ %next.r, %retry ]
  %r.at = getelementptr inbounds i8, ptr %status, i64 %r
  %r.status = load i8, ptr %r.at, align 1
  %r.yields = icmp eq i8 %r.status, 5
  %r.new = select i1 %r.yields, i8 0, i8 %r.status
  store i8 %r.new, ptr %r.at, align 1
  %next.r = add i64 %r, 1
  %more.r = icmp ult i64 %next.r, %items
  br i1 %more.r, label %retry, label %some.go

some.go:
  ret i1 true

none.goes:
  ret i1 false
}

; Unless any work-item %goes on already, all that are left have met at a barrier of the group, and
; this frees them. Says whether another round is needed.
define i1 @passwright.release.group(ptr %status, i64 %items, i1 %goes) {
entry:
  br i1 %goes, label %done, label %each

each:
  %i = phi i64 [ 0, %entry ], [ %next.i, %each ]
  %live.so.far = phi i1 [ false, %entry ], [ %live, %each ]
  %i.at = getelementptr inbounds i8, ptr %status, i64 %i
  %i.status = load i8, ptr %i.at, align 1
  %i.lives = icmp ne i8 %i.status, 3
  %i.new = select i1 %i.lives, i8 0, i8 3
  store i8 %i.new, ptr %i.at, align 1
  %live = or i1 %live.so.far, %i.lives
  %next.i = add i64 %i, 1
  %more.i = icmp ult i64 %next.i, %items
  br i1 %more.i, label %each, label %done

done:
  %goes.on = phi i1 [ true, %entry ], [ %live, %each ]
  ret i1 %goes.on
}
