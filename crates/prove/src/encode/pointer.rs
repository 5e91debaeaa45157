//! Pointer arithmetic, bounds, and the way between pointers and integers.

use passwright_core::{Flags, IntOp};
use passwright_ir::{CastOp, GepStep};

use super::lane::Reach;
use super::{Encoder, Lane, NO_OBJECT};
use crate::smt::{FALSE, Part, Sort, Symbol, TRUE, Term};

impl Encoder<'_> {
    /// One lane of `getelementptr`. `x` has the base and the indices.
    pub(super) fn element_pointer(&self, flags: Flags, steps: &[GepStep], x: &[Lane]) -> Lane {
        let (t, width, mut pointer) = (self.t, self.shared.pointer_bits, x[0]);
        let mut wrap = flags & Flags::NUW;
        wrap.set(Flags::NSW, flags.contains(Flags::NUSW));
        let (mut total, mut poison) = (t.number(width, 0), vec![pointer.poison]);
        for (&index, &step) in x[1..].iter().zip(steps) {
            let index = match t.width(index.bits) > width {
                true => self.int_cast(CastOp::Trunc, wrap, index, width),
                false => self.int_cast(CastOp::SExt, Flags::empty(), index, width),
            };
            poison.push(index.poison);
            let step = match step {
                GepStep::Field(bytes) => t.number(width, bytes as u64),
                GepStep::Elements { size, .. } => {
                    let size = t.number(width, size as u64);
                    poison.push(self.wraps(IntOp::Mul, wrap, index.bits, size));
                    t.binary(IntOp::Mul, index.bits, size)
                }
            };
            let moved = Lane { bits: t.add(pointer.bits, step), ..pointer };
            if flags.contains(Flags::INBOUNDS) {
                // No object wraps or fills half the addresses, so a step within one can only wrap as
                // an unsigned number, and does that if it goes down.
                let is_inside = t.and(self.is_in_bounds(pointer), self.is_in_bounds(moved));
                poison.push(t.and(t.not(t.is_zero(step)), t.not(is_inside)));
                poison.extend(flags.contains(Flags::NUW).then(|| t.is_negative(step)));
            } else {
                poison.push(self.wraps(IntOp::Add, wrap, total, step));
                poison.push(self.wraps(IntOp::Add, flags & Flags::NUW, pointer.bits, step));
                if flags.contains(Flags::NUSW) {
                    poison.push(t.ne(t.is_negative(step), t.ult(moved.bits, pointer.bits)));
                }
            }
            (pointer, total) = (moved, t.add(total, step));
        }
        Lane { poison: t.any(poison), ..pointer }
    }

    /// Whether `pointer` is in its object, or at its end.
    fn is_in_bounds(&self, pointer: Lane) -> Term {
        let (t, sort) = (self.t, Sort::Bits(self.shared.pointer_bits));
        t.map_leaves(pointer.object, |object| {
            let (start, size) = match t.small_value(object).map(|number| number as u32) {
                Some(NO_OBJECT) => return FALSE,
                Some(number) => {
                    let object = &self.shared.objects.borrow().all[&number];
                    (object.base, object.size)
                }
                None => (
                    t.symbol(Symbol::Start, &[object], sort),
                    t.symbol(Symbol::Size, &[object], sort),
                ),
            };
            t.ule(t.sub(pointer.bits, start), size)
        })
    }

    /// Whether the `size` bytes at `pointer`, which are at least one, are in an object that isn't freed.
    pub(super) fn exists(&self, pointer: Lane, size: Term) -> Term {
        let t = self.t;
        let is_live = t.map_leaves(pointer.object, |object| match t.value(object) {
            Some(_) => TRUE,
            None => t.symbol(Symbol::Live, &[self.state.epoch, object], Sort::Bool),
        });
        let end = Lane { bits: t.add(pointer.bits, size), ..pointer };
        t.all([
            is_live,
            t.not(t.is_negative(size)),
            self.is_in_bounds(pointer),
            self.is_in_bounds(end),
        ])
    }

    /// Notes that the address of `pointer` has become a number.
    pub(super) fn expose(&mut self, pointer: Lane) {
        if self.t.small_value(pointer.object) != Some(NO_OBJECT.into()) {
            self.shared.loosen("the address of an object");
            self.trace.uses_addresses = true;
            self.trace.exposed.extend(self.named_objects(pointer.object));
            self.publish(self.private_slots(pointer));
        }
    }

    /// Notes a comparison of two pointers.
    pub(super) fn compare_addresses(&mut self, a: Lane, b: Lane) {
        self.trace.compares_pointers = true;
        let is_null = |lane: Lane| self.t.small_value(lane.bits) == Some(0);
        if a.object != b.object && !is_null(a) && !is_null(b) {
            self.expose(a);
            self.expose(b);
        }
    }

    /// `inttoptr`
    pub(super) fn pointer_from_integer(&mut self, address: Lane) -> Lane {
        self.shared.loosen("`inttoptr`");
        self.trace.uses_addresses = true;
        self.guess_provenance(address, Symbol::Exposed)
    }

    /// `address` as a pointer into some object, which depends on the address alone, through `symbol`.
    pub(super) fn guess_provenance(&self, address: Lane, symbol: fn(Part) -> Symbol) -> Lane {
        let (t, args) = (self.t, [self.state.epoch, address.bits]);
        let address = Lane::new(t, address.bits, address.poison);
        let pointer = self.with_provenance(address, Reach::Public, |part, width| {
            t.symbol(symbol(part), &args, Sort::Bits(width))
        });
        Lane::choose(t, t.is_zero(address.bits), address, pointer)
    }
}
