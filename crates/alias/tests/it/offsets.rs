use passwright_alias::{Alias, Location, Object, ObjectKind, Offset, Query, Reason, Size, Varies};
use proptest::prelude::*;

type Name = &'static str;

fn at(offset: Offset<Name>, size: impl Into<Size>) -> Location<Name> {
    Location::new(Object::new("p", ObjectKind::Argument).varying(Varies::NEVER), offset, size)
}

fn any(name: Name) -> Offset<Name> {
    Offset::variable(name, i64::MIN.into()..=i64::MAX.into(), Varies::BY_ITERATION)
}

fn ask(a: &Location<Name>, b: &Location<Name>, query: Query) -> (Alias, Reason) {
    let answer = a.alias(b, query);
    assert_eq!(answer, b.alias(a, query));
    (answer.alias, answer.reason)
}

#[test]
fn constant_offsets() {
    let word = |offset| at(Offset::constant(offset), 4);
    assert_eq!(ask(&word(0), &word(4), Query::ANY), (Alias::No, Reason::ConstantOffsets));
    assert_eq!(ask(&word(0), &word(3), Query::ANY).0, Alias::Partial);
    assert_eq!(ask(&word(0), &word(1 << 64), Query::ANY).0, Alias::Must);
    let rest = at(Offset::constant(4), Size::Unknown);
    assert_eq!(ask(&word(0), &rest, Query::SAME).0, Alias::No);
    assert_eq!(ask(&word(400), &rest, Query::SAME).0, Alias::May);
}

#[test]
fn a_variable_cancels_only_within_an_iteration() {
    let (this, next) = (at(any("i") * 4, 4), at(any("i") * 4 + 4, 4));
    assert_eq!(ask(&this, &next, Query::SAME).0, Alias::No);
    assert_eq!(ask(&this, &next, Query::ANY_THREADS).0, Alias::No);
    assert_eq!(ask(&this, &next, Query::ANY_ITERATIONS).0, Alias::May);
    assert_eq!(ask(&this, &this, Query::SAME).0, Alias::Must);
    assert_eq!(ask(&this, &this, Query::ANY_ITERATIONS).0, Alias::May);
}

#[test]
fn an_odd_stride_needs_a_promise_not_to_wrap() {
    let (red, green) = (at(any("i") * 3, 1), at(any("j") * 3 + 1, 1));
    assert_eq!(ask(&red, &green, Query::SAME).0, Alias::May);
    assert_eq!(ask(&red.in_bounds(), &green.in_bounds(), Query::ANY), (Alias::No, Reason::Strides));
    assert_eq!(ask(&at(any("i") * 6, 1), &at(any("j") * 6 + 1, 1), Query::ANY).0, Alias::No);
}

#[test]
fn a_pointer_that_only_rises_stays_clear_of_what_is_below() {
    let walker = at(Offset::constant(4).repeated() + 4, 4);
    let first = at(Offset::constant(0), 4).in_bounds();
    assert_eq!(ask(&walker, &first, Query::ANY).0, Alias::May);
    assert_eq!(ask(&walker.in_bounds(), &first, Query::ANY), (Alias::No, Reason::Ranges));
}

#[test]
fn huge_numbers_give_no_answer_and_no_panic() {
    let huge = (any("i") * i128::MAX + i128::MIN) * i128::MIN - Offset::constant(i128::MIN);
    let huge = at(huge.repeated().named("n", Varies::NEVER), u64::MAX).with_address_bits(999);
    assert_eq!(ask(&huge, &at(any("i"), Size::Unknown), Query::SAME).0, Alias::May);
}

/// `constant + scales[0] * x + scales[1] * y`, for `x` and `y` in `VALUES`, then reshaped.
#[derive(Clone, Copy, Debug)]
struct Access {
    constant: i128,
    scales: [i128; 2],
    size: u64,
    shape: u8,
}

const VALUES: [std::ops::RangeInclusive<i128>; 2] = [0..=3, -2..=1];

impl Access {
    fn location(self, name: Name, in_bounds: bool) -> Location<Name> {
        let x = Offset::variable("x", VALUES[0].clone(), Varies::BY_ITERATION);
        let y = Offset::variable("y", VALUES[1].clone(), Varies::NEVER);
        let sum = x * self.scales[0] - y * -self.scales[1] + self.constant;
        let offset = match self.shape {
            0 => sum.or(&Offset::constant(8)),
            1 => sum.repeated().named(name, Varies::ALWAYS),
            2 => sum.within(0..=i128::MAX),
            _ => sum,
        };
        let location = at(offset, self.size).with_address_bits(6);
        if in_bounds { location.in_bounds() } else { location }
    }

    fn addresses(self, x: i128, y: i128) -> Vec<i128> {
        let sum = self.constant + self.scales[0] * x + self.scales[1] * y;
        match self.shape {
            0 => vec![sum, 8],
            1 => vec![0, sum, 2 * sum, sum + self.constant],
            2 if sum < 0 => vec![],
            _ => vec![sum],
        }
    }
}

fn accesses() -> impl Strategy<Value = Access> {
    let scale = || prop::sample::select(vec![0, 0, 0, 1, 3, 4, 4, -4, 8, 12, 32, 64]);
    (-20..70i128, scale(), scale(), 1..6u64, 0..8u8)
        .prop_map(|(constant, x, y, size, shape)| Access { constant, scales: [x, y], size, shape })
}

proptest! {
    #![proptest_config(crate::config())]

    /// Addresses have six bits, so that they wrap often.
    #[test]
    fn answers_hold_for_all_values(a in accesses(), b in accesses(), in_bounds: bool, same: bool) {
        let query = if same { Query::SAME } else { Query::ANY_ITERATIONS };
        let alias = ask(&a.location("a", in_bounds), &b.location("b", in_bounds), query).0;
        let bytes = |start: i128, size: u64| -> Vec<i128> {
            (start..start + i128::from(size)).map(|byte| byte & 63).collect()
        };
        for (x, y) in VALUES[0].clone().flat_map(|x| VALUES[1].clone().map(move |y| (x, y))) {
            let others = if same { x..=x } else { VALUES[0].clone() };
            for second in others.flat_map(|x| b.addresses(x, y)) {
                for first in a.addresses(x, y) {
                    if in_bounds && first.abs_diff(second) >= 32 {
                        continue;
                    }
                    let (first, second) = (bytes(first, a.size), bytes(second, b.size));
                    let overlap = first.iter().any(|byte| second.contains(byte));
                    match alias {
                        Alias::No => prop_assert!(!overlap),
                        Alias::Partial => prop_assert!(overlap),
                        Alias::Must => prop_assert_eq!(first, second),
                        Alias::May => {}
                    }
                }
            }
        }
    }
}
