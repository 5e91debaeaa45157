//! A plan for one access: loads, stores and shuffles of registers, apart from the IR.
//!
//! Every register records which element of memory each of its lanes holds, so a finished network
//! can be checked without trusting the method that built it.
//!
//! Shuffles keep the width of the elements, even where wider lanes would do. A `bitcast` to wider
//! lanes would spread one poison element to its neighbours, and `llc` widens masks by itself.

mod registers;
mod rotation;
mod rows;
mod structured;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};

use crate::group::{Direction, Shape};
use crate::refusal::Refusal;
use crate::targets::Lowering;

/// The result of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Reg(u32);
entity_impl!(Reg);

/// Offsets count elements from the first record.
#[derive(Clone, Debug)]
pub(crate) enum Step {
    /// Lanes of a field that is stored, from the record `first` on.
    Field {
        field: u32,
        first: u32,
    },
    Load {
        offset: u32,
    },
    /// The target's own load of this many interleaved registers.
    LoadStructured {
        offset: u32,
        count: u32,
        lanes: u32,
    },
    /// One register of a structured load.
    Member {
        of: Reg,
        index: u32,
    },
    Shuffle {
        left: Reg,
        right: Option<Reg>,
        mask: Vec<Option<u32>>,
    },
    Store {
        offset: u32,
        value: Reg,
    },
    StoreStructured {
        offset: u32,
        values: Vec<Reg>,
    },
}

impl Step {
    pub fn inputs(&self) -> Vec<Reg> {
        match self {
            Self::Member { of: input, .. } | Self::Store { value: input, .. } => vec![*input],
            Self::Shuffle { left, right, .. } => std::iter::once(*left).chain(*right).collect(),
            Self::StoreStructured { values, .. } => values.clone(),
            Self::Field { .. } | Self::Load { .. } | Self::LoadStructured { .. } => Vec::new(),
        }
    }
}

/// A way to move one register's worth of records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Method {
    /// The target's structured access of this many registers, and zips or unzips for the rest.
    Structured(u32),
    /// Whole registers, blends for the odd part of the factor, and zips or unzips for the rest.
    Zips(Reach),
    /// Whole registers, blends for the odd part, one shuffle of each, and a transposition.
    Transpose(Reach),
    /// One access for each record, overlapping the next, and a transposition.
    Rows(Reach),
}

/// How far a shuffle moves a lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reach {
    /// Anywhere in the register.
    Register,
    /// Within 128 bits. Each 128 bits of a register are loaded or stored by themselves.
    SplitBlocks,
    /// Within 128 bits. Whole registers are loaded or stored, and exchange their blocks.
    SwappedBlocks,
}

/// The records that one register of each field holds.
#[derive(Clone, Copy, Debug)]
struct Chunk {
    /// The first record.
    first: u32,
    /// A power of two.
    lanes: u32,
    /// The lanes that a shuffle can move among.
    block: u32,
    reach: Reach,
}

pub(crate) struct Network {
    shape: Shape,
    pub steps: PrimaryMap<Reg, Step>,
    /// The element in each lane. `None` is poison.
    contents: SecondaryMap<Reg, Vec<Option<u32>>>,
    /// For a load, the register of each field that is used.
    pub fields: Vec<Option<Reg>>,
}

impl Network {
    pub fn build(shape: Shape, target: &dyn Lowering) -> Result<Self, Refusal> {
        let mut network = Self {
            shape,
            steps: PrimaryMap::new(),
            contents: SecondaryMap::new(),
            fields: Vec::new(),
        };
        let mut parts = vec![Vec::new(); shape.factor as usize];
        let mut first = 0;
        while first < shape.records {
            let mut lanes = (1 << (shape.records - first).ilog2())
                .min(target.register_bits(&shape) / shape.bits);
            if lanes < 2 || lanes * shape.bits < target.least_bits() {
                return Err(Refusal::FieldWidth(shape.field_bits()));
            }
            let mut method = target.method(&shape, lanes).ok_or(Refusal::NoGain)?;
            // A structured load that would run past the end starts early, so others must precede it.
            // Unzips need no such care, and skip the fields that are not used.
            if matches!(method, Method::Structured(_)) && shape.missing() > 0 {
                let can_halve = lanes > 2 && lanes * shape.bits >= 2 * target.least_bits();
                if shape.factor == 4 && shape.used.count_ones() <= 2 && target.prefers_unzips()
                    || lanes == shape.records && (shape.factor == 2 || !can_halve)
                {
                    method = Method::Zips(Reach::Register);
                } else if lanes == shape.records {
                    lanes /= 2;
                }
            }
            let fields = network.chunk(method, first, lanes);
            parts.iter_mut().zip(fields).for_each(|(parts, field)| parts.push(field));
            first += lanes;
        }
        if shape.direction == Direction::Load {
            network.fields = (0..)
                .zip(&parts)
                .map(|(field, parts)| shape.uses(field).then(|| network.concatenate(parts)))
                .collect();
        }
        Ok(network)
    }

    /// Moves `lanes` records from `first` on. For a load, gives a register for each field.
    fn chunk(&mut self, method: Method, first: u32, lanes: u32) -> Vec<Reg> {
        let reach = match method {
            Method::Structured(_) => Reach::Register,
            Method::Zips(reach) | Method::Transpose(reach) | Method::Rows(reach) => reach,
        };
        let block = if reach == Reach::Register { lanes } else { lanes.min(128 / self.shape.bits) };
        let chunk = Chunk { first, lanes, block, reach };
        if self.shape.direction == Direction::Load {
            return match method {
                Method::Structured(count) => self.load_structured(chunk, count),
                Method::Zips(_) => self.load_by_unzips(chunk),
                Method::Transpose(_) => self.load_by_transposing(chunk),
                Method::Rows(_) => self.load_rows(chunk),
            };
        }
        let factor = self.shape.factor;
        let field = |field| {
            self.add(
                Step::Field { field, first },
                (first..first + lanes).map(|record| Some(record * factor + field)),
            )
        };
        let fields: Vec<Reg> = (0..factor).map(field).collect();
        match method {
            Method::Structured(count) => self.store_structured(chunk, count, &fields),
            Method::Zips(_) => self.store_by_zips(chunk, &fields),
            Method::Transpose(_) => self.store_by_transposing(chunk, &fields),
            Method::Rows(_) => self.store_rows(chunk, &fields),
        }
        Vec::new()
    }

    fn add(&mut self, step: Step, contents: impl IntoIterator<Item = Option<u32>>) -> Reg {
        let reg = self.steps.push(step);
        self.contents[reg] = contents.into_iter().collect();
        reg
    }

    pub fn lanes(&self, reg: Reg) -> u32 {
        self.contents[reg].len() as u32
    }

    /// The steps that the fields or the stores need, in order.
    pub fn live_steps(&self) -> Vec<Reg> {
        let mut live = SecondaryMap::new();
        self.fields.iter().flatten().for_each(|&field| live[field] = true);
        for (reg, step) in self.steps.iter().rev() {
            live[reg] |= matches!(step, Step::Store { .. } | Step::StoreStructured { .. });
            if live[reg] {
                step.inputs().into_iter().for_each(|input| live[input] = true);
            }
        }
        self.steps.keys().filter(|&reg| live[reg]).collect()
    }

    /// Whether no access leaves the original's bytes, and each element ends up where it belongs.
    pub fn is_correct(&self) -> bool {
        let Shape { direction, factor, records, elements, .. } = self.shape;
        let mut memory = vec![None; elements as usize];
        for reg in self.live_steps() {
            let (offset, values) = match &self.steps[reg] {
                &Step::Load { offset } if offset + self.lanes(reg) > elements => return false,
                &Step::LoadStructured { offset, count, lanes }
                    if offset + count * lanes > elements =>
                {
                    return false;
                }
                Step::Store { offset, value } => (*offset, std::slice::from_ref(value)),
                Step::StoreStructured { offset, values } => (*offset, &values[..]),
                _ => continue,
            };
            for (member, &value) in values.iter().enumerate() {
                for (lane, &content) in self.contents[value].iter().enumerate() {
                    let Some(slot) = memory.get_mut(offset as usize + lane * values.len() + member)
                    else {
                        return false;
                    };
                    *slot = content;
                }
            }
        }
        let holds = |field: u32, reg: Reg| {
            self.contents[reg]
                .iter()
                .copied()
                .eq((0..records).map(|record| Some(record * factor + field)))
        };
        let exists = |field: u32| (records - 1) * factor + field < elements;
        match direction {
            Direction::Store => memory.into_iter().eq((0..elements).map(Some)),
            Direction::Load => (0..factor).all(|field| {
                !self.shape.uses(field)
                    || exists(field)
                        && self.fields[field as usize].is_some_and(|reg| holds(field, reg))
            }),
        }
    }

    /// The network in a few words. `structured` is the name of the target's structured access.
    pub fn describe(&self, structured: &str) -> String {
        let mut counts: Vec<(String, u32)> = Vec::new();
        for reg in self.live_steps() {
            let name = match &self.steps[reg] {
                Step::Load { .. } => "load".to_owned(),
                Step::Store { .. } => "store".to_owned(),
                Step::Shuffle { .. } => "shuffle".to_owned(),
                Step::LoadStructured { count, .. } => format!("{structured}{count}"),
                Step::StoreStructured { values, .. } => format!("{structured}{}", values.len()),
                Step::Field { .. } | Step::Member { .. } => continue,
            };
            match counts.iter_mut().find(|(other, _)| *other == name) {
                Some((_, count)) => *count += 1,
                None => counts.push((name, 1)),
            }
        }
        counts
            .iter()
            .map(|(name, count)| format!("{count} x {name}"))
            .collect::<Vec<_>>()
            .join(", ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::matching::Match;

    struct Always(Method, u32);

    impl Lowering for Always {
        fn accepts(&self, _: &Match) -> Result<(), Refusal> {
            Ok(())
        }

        fn register_bits(&self, _: &Shape) -> u32 {
            self.1
        }

        fn least_bits(&self) -> u32 {
            16
        }

        fn method(&self, _: &Shape, _: u32) -> Option<Method> {
            Some(self.0)
        }
    }

    fn methods(factor: u32) -> Vec<Method> {
        let reaches = [Reach::Register, Reach::SplitBlocks, Reach::SwappedBlocks];
        let shuffles = reaches
            .into_iter()
            .flat_map(|reach| [Method::Zips(reach), Method::Transpose(reach), Method::Rows(reach)]);
        let counts = (2..=factor)
            .filter(|&count| factor.is_multiple_of(count) && (factor / count).is_power_of_two());
        shuffles.chain(counts.map(Method::Structured)).collect()
    }

    #[test]
    fn every_method_moves_every_shape() {
        for (factor, bits) in (2..=8).flat_map(|factor| [8, 16, 32, 64].map(|bits| (factor, bits)))
        {
            for (records, register_bits) in
                [(2, 128), (4, 128), (6, 128), (24, 128), (32, 256), (64, 512)]
            {
                let loads = [0, 1, factor - 1].map(|missing| (Direction::Load, missing));
                for (direction, missing) in loads.into_iter().chain([(Direction::Store, 0)]) {
                    let (elements, used) =
                        (factor * records - missing, u8::MAX >> (8 - factor + missing));
                    let shape = Shape { direction, factor, records, bits, elements, used };
                    for method in methods(factor) {
                        let network =
                            Network::build(shape, &Always(method, register_bits)).unwrap();
                        assert!(network.is_correct(), "{method:?} {shape:?}");
                    }
                }
            }
        }
    }

    #[test]
    fn the_check_sees_a_swapped_field_and_a_stray_access() {
        let shape = Shape {
            direction: Direction::Load,
            factor: 2,
            records: 4,
            bits: 32,
            elements: 8,
            used: 3,
        };
        let build =
            |shape| Network::build(shape, &Always(Method::Zips(Reach::Register), 128)).unwrap();
        let mut swapped = build(shape);
        swapped.fields.swap(0, 1);
        assert!(!swapped.is_correct());
        assert!(
            !Network { shape: Shape { elements: 7, used: 1, ..shape }, ..build(shape) }
                .is_correct()
        );

        let mut stray = build(Shape { direction: Direction::Store, ..shape });
        stray.store(6, Reg(0));
        assert!(!stray.is_correct());
    }
}
