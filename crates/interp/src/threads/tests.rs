use super::AccessKind::*;
use super::*;

#[derive(Clone, Copy)]
enum Op {
    Global(AccessKind, u64, u64),
    Local(AccessKind, u64),
    Wait(Pause),
    Fence,
}

fn barrier(place: u32) -> Op {
    fenced_barrier(place, Fences::ALL)
}

fn fenced_barrier(place: u32, fences: Fences) -> Op {
    let agreement = Agreement::Group;
    Op::Wait(Pause::Barrier(Barrier {
        id: 0,
        threads: None,
        waits: true,
        place,
        path: 0,
        agreement,
        fences,
    }))
}

fn warp(mask: u64) -> Op {
    Op::Wait(Pause::Warp { mask, fences: Fences::ALL, place: 0 })
}

fn word(kind: AccessKind, index: u32) -> Op {
    Op::Global(kind, 4 * u64::from(index), 4)
}

/// Runs the list that `program` gives for each global id.
fn run(launch: Launch, program: impl Fn(u32) -> Vec<Op>) -> Option<Hazard> {
    let (mut scheduler, size) = (Scheduler::new(&launch).unwrap(), launch.group_size[0]);
    let mut lists = Vec::new();
    loop {
        let thread = match scheduler.next_turn() {
            Err(fault) => return Some(fault.hazard),
            Ok(None) => return None,
            Ok(Some(Turn::Meet(_))) => continue,
            Ok(Some(Turn::Run(thread))) => thread,
            Ok(Some(Turn::Group)) => {
                let first = scheduler.item(0).group[0] * size;
                lists = (first..first + size).map(|id| program(id).into_iter()).collect();
                continue;
            }
        };
        loop {
            let (kind, address, size, is_local) = match lists[thread as usize].next() {
                None => break scheduler.pause(Pause::Returned),
                Some(Op::Wait(pause)) => break scheduler.pause(pause),
                Some(Op::Fence) => {
                    scheduler.fence();
                    continue;
                }
                Some(Op::Global(kind, address, size)) => (kind, address, size, false),
                Some(Op::Local(kind, index)) => (kind, 4 * index, 4, true),
            };
            match scheduler.record_access(SharedAccess {
                address,
                size,
                kind,
                is_local,
                agent: Agent::Thread,
                place: 0,
            }) {
                Err(fault) if fault.hazard == Hazard::Race => return Some(Hazard::Race),
                Err(fault) => break scheduler.set_aside(fault),
                Ok(()) => {}
            }
        }
    }
}

const RACE: Option<Hazard> = Some(Hazard::Race);
const DIVERGENT: Option<Hazard> = Some(Hazard::DivergentBarrier);

fn launch(groups: u32, size: u32) -> Launch {
    Launch::new(&[groups], &[size])
}

#[test]
fn a_barrier_orders_its_own_group_only() {
    let exchange = |id| vec![word(Write, id), barrier(0), word(Read, id ^ 4)];
    assert_eq!(run(launch(2, 8), exchange), None);
    assert_eq!(run(launch(2, 4), exchange), RACE);
    assert_eq!(run(launch(1, 8), |id| vec![word(Write, id), word(Read, id ^ 4)]), RACE);
}

#[test]
fn a_warp_barrier_orders_its_lanes_and_what_they_knew() {
    let exchange = |mask, with| move |id| vec![word(Write, id), warp(mask), word(Read, id ^ with)];
    assert_eq!(run(launch(1, 64), exchange(u32::MAX.into(), 16)), None);
    assert_eq!(run(launch(1, 64), exchange(u32::MAX.into(), 32)), RACE);
    let relay = |second| {
        move |id| match id {
            0 => vec![word(Write, 0), warp(0b011)],
            1 if second => vec![warp(0b110), warp(0b011)],
            1 => vec![warp(0b011), warp(0b110)],
            _ => vec![warp(0b110), word(Read, 0)],
        }
    };
    assert_eq!(run(launch(1, 3), relay(false)), None);
    assert_eq!(run(launch(1, 3), relay(true)), RACE);
}

#[test]
fn a_write_races_with_a_reader_of_another_warp_among_many() {
    let program = |id| {
        let write = (id == 63).then_some(word(Write, 0));
        [word(Read, 0), warp(u32::MAX.into())].into_iter().chain(write).collect()
    };
    assert_eq!(run(launch(1, 64), program), RACE);
}

#[test]
fn neighbouring_bytes_do_not_race_and_overlapping_ones_do() {
    let bytes =
        |size| move |id| vec![word(Read, 0), barrier(0), Op::Global(Write, u64::from(id), size)];
    assert_eq!(run(launch(1, 200), bytes(1)), None);
    assert_eq!(run(launch(1, 200), bytes(2)), RACE);
}

#[test]
fn atomics_publish_only_after_a_fence() {
    let flag = |first: Op| {
        move |id| match id {
            0 => vec![word(Write, 1), first, word(AtomicUpdate, 0)],
            _ => vec![word(AtomicUpdate, 0), word(Read, 1), word(Write, 0)],
        }
    };
    assert_eq!(run(launch(2, 1), flag(Op::Fence)), None);
    assert_eq!(run(launch(2, 1), flag(word(Read, 9))), RACE);
    assert_eq!(run(launch(2, 4), |_| vec![word(AtomicUpdate, 0), word(AtomicRead, 0)]), None);
    assert_eq!(run(launch(1, 2), |_| vec![word(AtomicUpdate, 0), word(Read, 0)]), RACE);
}

#[test]
fn returning_early_diverges_only_in_opencl() {
    let early = |id| if id < 2 { vec![barrier(0)] } else { vec![] };
    let cuda = Launch { allows_early_return: true, ..launch(1, 4) };
    assert_eq!(run(launch(1, 4), early), DIVERGENT);
    assert_eq!(run(cuda, early), None);
    assert_eq!(run(cuda, |id| vec![barrier(id / 2)]), DIVERGENT);
    assert_eq!(run(cuda, |id| vec![if id == 0 { warp(3) } else { barrier(0) }]), DIVERGENT);
}

#[test]
fn reading_local_memory_too_soon_is_a_race_and_never_writing_it_is_not() {
    let next =
        |id| vec![Op::Local(Write, u64::from(id % 4)), Op::Local(Read, u64::from(id % 4) + 1)];
    assert_eq!(run(launch(1, 4), next), RACE);
    let stale = |id| vec![Op::Local(if id == 0 { Write } else { Read }, 0)];
    assert_eq!(run(launch(2, 1), stale), Some(Hazard::UninitialisedRead));
}

#[test]
fn a_barrier_orders_only_the_memory_that_it_fences() {
    let [local, global] = [false, true].map(|global| Fences { global, local: !global });
    let through_global =
        |fences| move |id| vec![word(Write, id), fenced_barrier(0, fences), word(Read, id ^ 1)];
    let through_local = |fences| {
        move |id: u32| {
            let id = u64::from(id);
            vec![Op::Local(Write, id), fenced_barrier(0, fences), Op::Local(Read, id ^ 1)]
        }
    };
    assert_eq!([global, local].map(|it| run(launch(1, 2), through_global(it))), [None, RACE]);
    assert_eq!([global, local].map(|it| run(launch(1, 2), through_local(it))), [RACE, None]);
    let unlike = |id| vec![fenced_barrier(0, if id == 0 { local } else { global })];
    assert_eq!(run(launch(1, 2), unlike), DIVERGENT);
}
