//! Accesses whose address is only valid where they stand, so that a pass can't move them up.
//!
//! ```text
//! %p = select i1 %c, ptr %object, ptr null
//! br i1 %c, label %then, label %join     ; only `then` loads from %p
//! ```

use passwright_core::IntPredicate;
use passwright_ir::{Type, Value};

use super::Body;
use super::body::Pointer;
use super::memory::{any_pointer, element, size};

/// A load or a store under a condition, in one arm of a branch or in a loop that may not run.
pub(super) fn access(body: &mut Body<'_>) {
    let object = any_pointer(body);
    let (address, pointee) = element(body, object);
    let (count, zero) = (body.defined_value(Type::I8), body.int(Type::I8, 0));
    let most = body.int(Type::I8, 3);
    let count = body.build().and(count, most);
    let guard = body.build().icmp(IntPredicate::Ne, count, zero);
    let invalid = invalid_pointer(body, object);
    let address = body.build().select(guard, address, invalid);

    let (otherwise, one) = (body.defined_value(pointee.ty), body.int(Type::I8, 1));
    let (loops, stores) = (body.dice.chance(25), pointee.writable && body.dice.chance(25));
    let mut build = body.build();
    let (head, [arm, join]) = (build.block(), [(); 2].map(|()| build.function.add_block()));
    build.branch(guard, arm, join);
    build.switch_to(arm);
    let counter = loops.then(|| build.phi(Type::I8, &[(count.into(), head)]));
    let loaded = build.load_aligned(pointee.ty, address, pointee.align);
    if stores {
        build.store_aligned(otherwise, address, pointee.align);
    }
    if let Some(counter) = counter {
        let left = build.sub(counter, one);
        let goes_on = build.icmp(IntPredicate::Ne, left, zero);
        build.branch(goes_on, arm, join);
        build.function.add_phi_input(counter, left, arm);
    } else {
        build.jump(join);
    }
    body.switch_to(join);
    let result = body.build().phi(pointee.ty, &[(loaded.into(), arm), (otherwise, head)]);
    body.observe(result);
    body.define(result);
}

/// Null, poison, or an address far outside `object` or just after it.
fn invalid_pointer(body: &mut Body<'_>, (start, pointee): Pointer) -> Value {
    match body.dice.below(4) {
        0 => body.cx.zero(Type::PTR).into(),
        1 => body.cx.poison(Type::PTR).into(),
        _ => {
            let offsets = [size(body, pointee.ty) as i64, -4096];
            let offset = body.dice.pick(&offsets);
            let offset = body.int(Type::I32, offset);
            body.build().gep(Type::I8, start, &[offset]).into()
        }
    }
}
