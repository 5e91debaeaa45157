use passwright_alias::ObjectKind::*;
use passwright_alias::{
    Alias, Effect, Location, ModRef, Object, Offset, Query, Reason, Space, Varies,
};

fn word(object: Object<u8>, offset: i128) -> Location<u8> {
    Location::new(object, Offset::constant(offset), 4).in_bounds()
}

fn why_disjoint(a: Object<u8>, b: Object<u8>, query: Query) -> Option<Reason> {
    let answer = word(a, 0).alias(&word(b, 0), query);
    assert_eq!(answer, word(b, 0).alias(&word(a, 0), query));
    (answer.alias == Alias::No).then_some(answer.reason)
}

#[test]
fn kinds_of_object() {
    let check = |a, b, expected| {
        assert_eq!(why_disjoint(Object::new(0, a), Object::new(1, b), Query::SAME), expected)
    };
    check(Global, Local, Some(Reason::DistinctObjects));
    check(Global, Overlay, Some(Reason::DistinctObjects));
    check(Overlay, Overlay, None);
    check(Global, Argument, None);
    check(Local, Argument, Some(Reason::YoungerObject));
    check(Local, Escaped, None);
    check(NoAliasArgument, Argument, Some(Reason::NoAliasArgument));
    check(NoAliasArgument, Escaped, None);
    check(Null, Unknown, Some(Reason::Null));
    let hidden = Object::new(0, Local).unescaped();
    assert_eq!(why_disjoint(hidden, Object::new(1, Escaped), Query::SAME), Some(Reason::NoEscape));
    assert_eq!(why_disjoint(hidden, Object::new(1, Unknown), Query::SAME), None);
}

#[test]
fn another_thread_has_other_arguments_unless_they_are_uniform() {
    let (a, b) = (Object::new(0, NoAliasArgument), Object::new(1, Argument));
    assert_eq!(why_disjoint(a, b, Query::ANY_THREADS), None);
    assert_eq!(why_disjoint(Object::new(2, Local), b, Query::ANY_THREADS), None);
    let [a, b] = [a, b].map(|object| object.varying(Varies::NEVER));
    assert_eq!(why_disjoint(a, b, Query::ANY_THREADS), Some(Reason::NoAliasArgument));
}

#[test]
fn instances_of_an_allocation_are_equal_or_disjoint() {
    let (slot, loaded) = (Object::new(0, Local), Object::new(1, Escaped));
    assert_eq!(word(slot, 0).alias(&word(slot, 4), Query::ANY).alias, Alias::No);
    assert_eq!(word(slot, 0).alias(&word(slot, 0), Query::ANY).alias, Alias::May);
    assert_eq!(word(loaded, 0).alias(&word(loaded, 4), Query::ANY).alias, Alias::May);
}

#[test]
fn a_field_is_not_in_an_object_too_small_to_have_it() {
    let (counter, pointer) = (Object::new(0, Global).with_size(4), Object::new(1, Argument));
    assert_eq!(word(counter, 0).alias(&word(pointer, 4), Query::SAME).reason, Reason::ObjectBounds);
    let from_outside = Location::new(pointer, Offset::constant(4), 4);
    assert_eq!(word(counter, 0).alias(&from_outside, Query::SAME).alias, Alias::May);
}

#[test]
fn choices_must_all_agree() {
    let (phi, array, node) =
        (Object::new(0, Unknown), Object::new(1, Global), Object::new(2, Escaped));
    let chosen = word(phi, 4).with_choice(word(array, 0)).with_choice(word(array, 8));
    assert_eq!(chosen.alias(&word(array, 8), Query::SAME).alias, Alias::No);
    assert_eq!(chosen.alias(&word(array, 12), Query::SAME).alias, Alias::May);
    let against_node = |location: Location<u8>| location.alias(&word(node, 0), Query::SAME).alias;
    assert_eq!(against_node(word(phi, 4).with_choice(word(node, 0))), Alias::No);
    assert_eq!(against_node(word(phi, 4).with_earlier_choice(word(node, 0))), Alias::May);
}

#[test]
#[cfg(feature = "ir")]
fn address_spaces() {
    use passwright_alias::Space;
    use passwright_core::{AddressSpace, Arch};
    let overlap =
        |arch, a, b| Space::of(arch, AddressSpace(a)).overlaps(Space::of(arch, AddressSpace(b)));
    assert!(
        !overlap(Arch::Nvptx, 1, 3) && overlap(Arch::Nvptx, 0, 3) && overlap(Arch::Nvptx, 7, 3)
    );
    assert!(overlap(Arch::AmdGpu, 1, 4) && !overlap(Arch::AmdGpu, 3, 5));
    assert!(!overlap(Arch::Spir, 0, 1) && overlap(Arch::Spir, 4, 0));
    assert!(overlap(Arch::X86_64, 1, 3));
}

#[test]
fn what_a_barrier_and_a_callee_can_reach() {
    let reach = |object| {
        let effects = [Effect::Synchronise, Effect::Escaped(ModRef::ModRef)];
        effects.map(|effect| effect.mod_ref(&word(object, 0), Query::SAME).mod_ref)
    };
    assert_eq!(reach(Object::new(0, Global)), [ModRef::ModRef; 2]);
    assert_eq!(reach(Object::new(0, Constant)), [ModRef::Ref; 2]);
    assert_eq!(reach(Object::new(0, Local).unescaped()), [ModRef::None; 2]);
    assert_eq!(
        reach(Object::new(0, Local).in_space(Space::PRIVATE)),
        [ModRef::None, ModRef::ModRef]
    );
    assert_eq!(reach(Object::new(0, NoAliasArgument).unescaped()), [ModRef::ModRef, ModRef::None]);
}
