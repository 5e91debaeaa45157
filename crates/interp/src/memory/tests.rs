use super::*;
use crate::stop::Stop;

fn heap(memory: &mut Memory, size: u64) -> Word {
    memory.allocate(Allocation { kind: Kind::Heap, size, fill: Byte::UNDEF }, 64, 4).unwrap()
}

fn cause(result: Step<&Object>) -> String {
    result.map(|_| ()).unwrap_err().to_string()
}

#[test]
fn bounds_and_alignment_are_checked_on_both_paths() {
    let mut memory = Memory::for_program(false, 1 << 20);
    let pointer = heap(&mut memory, 6);
    assert_eq!(memory.try_store::<4>(pointer, 4, Word::new(7)), Some(()));
    assert_eq!(memory.try_load::<4>(pointer, 4), Some(Word::new(7)));
    assert_eq!(memory.try_load::<4>(pointer.offset(4), 4), None);
    assert_eq!(memory.try_load::<4>(pointer, 8), None);
    assert!(cause(memory.validate(pointer.offset(4), 4, 4, Intent::Read)).contains("offset 4"));
    assert!(cause(memory.validate(pointer, 4, 8, Intent::Read)).contains("not aligned to 8"));
}

#[test]
fn a_pointer_does_not_reach_the_next_object_in_its_slot() {
    let mut memory = Memory::for_program(false, 1 << 20);
    let stale = heap(&mut memory, 4);
    memory.release(stale.tag);
    assert!(cause(memory.validate(stale, 1, 1, Intent::Read)).contains("freed"));
    for _ in 0..600 {
        let fresh = heap(&mut memory, 4);
        assert_eq!(fresh.tag.slot(), stale.tag.slot());
        assert!(memory.validate(stale, 1, 1, Intent::Read).is_err());
        memory.release(fresh.tag);
    }
}

#[test]
fn a_run_that_reaches_the_limit_leaves_room_for_the_next() {
    let mut memory = Memory::for_short_runs(false, 1 << 20);
    let what = Allocation { kind: Kind::MadeUp, size: 1, fill: Byte::LAZY };
    assert!(memory.place(Word::tagged(1 << 20, Tag::made_up(100_000)), what).is_err());
    memory.clear();
    heap(&mut memory, 100);
}

#[test]
fn a_huge_object_costs_only_what_is_written() {
    let mut memory = Memory::for_program(false, 1 << 20);
    let huge = heap(&mut memory, 1 << 40);
    memory.fill(huge.offset(1 << 39), 100, Byte::ZERO).unwrap();
    assert_eq!(memory.object(huge.tag).unwrap().written().len(), 100);
    assert_eq!(*memory.fill(huge, 1 << 30, Byte::ZERO).unwrap_err(), Stop::Limit(Limit::Memory));
}
