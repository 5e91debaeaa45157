//! Searches for the fewest shuffles that move bytes within their blocks.
//!
//! Work that an earlier search left is free, and so is a shuffle that fits into the unused bytes of
//! an earlier one. That is how the fields of a group come to share the steps of a transposition,
//! although each is asked for alone.

use smallvec::SmallVec;

use passwright_core::IntOp;

use super::Unit;
use super::code::{BLOCK, Byte, Code, Operation, Permute, Reg, Step, ZERO_INDEX};

/// With more registers than this, the search would take too long to try unpacks.
const MAX_UNPACKED: usize = 8;

/// A tree of steps that are not yet in the code.
struct Route {
    /// The micro-operations that it adds.
    cost: u32,
    /// The register that has its result already, or can be made to.
    reg: Option<Reg>,
    action: Action,
}

enum Action {
    Use(Reg),
    Constant(Vec<u8>),
    Shuffle(Box<Route>, Vec<Option<u8>>),
    Combine(Operation, u32, Box<[Route; 2]>),
}

/// A register that holds `wanted`, whose bytes are constants or come from the same block.
pub(super) fn route(code: &mut Code, unit: Unit, wanted: &[Byte]) -> Reg {
    Search { code, unit }.best(wanted).commit(code)
}

/// The registers that `bytes` come from, in order of appearance.
pub(super) fn registers_in(bytes: &[Byte]) -> SmallVec<[Reg; 8]> {
    let mut regs = SmallVec::new();
    for byte in bytes {
        if let Byte::Register(reg, _) = *byte
            && !regs.contains(&reg)
        {
            regs.push(reg);
        }
    }
    regs
}

/// `bytes` as a shuffle of `pair` with lanes of `size` bytes, if they are one.
pub(super) fn lane_mask(bytes: &[Byte], pair: [Reg; 2], size: usize) -> Option<Vec<Option<u32>>> {
    let index_of = |chunk: &[Byte]| {
        let mut found = None;
        for (place, byte) in chunk.iter().enumerate() {
            match *byte {
                Byte::Any => {}
                Byte::Register(reg, from) if from as usize % size == place => {
                    let side = pair.iter().position(|&it| it == reg)?;
                    let index = ((side * bytes.len() + from as usize) / size) as u32;
                    (*found.get_or_insert(index) == index).then_some(())?;
                }
                _ => return None,
            }
        }
        Some(found)
    };
    bytes.chunks(size).map(index_of).collect()
}

impl Route {
    fn commit(self, code: &mut Code) -> Reg {
        let step = match self.action {
            Action::Use(reg) => return reg,
            Action::Constant(bytes) => Step::Constant(bytes),
            Action::Shuffle(input, mask) => Step::Shuffle(input.commit(code), mask),
            Action::Combine(operation, bits, inputs) => {
                Step::Apply(operation, bits, inputs.map(|input| input.commit(code))[..].into())
            }
        };
        code.add(step)
    }

    fn of(reg: Reg) -> Self {
        Self { cost: 0, reg: Some(reg), action: Action::Use(reg) }
    }
}

struct Search<'a> {
    code: &'a Code,
    unit: Unit,
}

impl Search<'_> {
    fn best(&self, wanted: &[Byte]) -> Route {
        let regs = registers_in(wanted);
        let has_constants = wanted.iter().any(|byte| matches!(byte, Byte::Constant(1..)));
        match regs[..] {
            [] => return self.constant(wanted, None),
            [only] if !has_constants => return self.alone(only, wanted),
            _ => {}
        }
        // The first of equally cheap ones wins. Unpacks are the most likely to be shared.
        let mut routes: Vec<Route> = Vec::new();
        for size in [8, 4, 2, 1].into_iter().filter(|_| regs.len() <= MAX_UNPACKED) {
            routes.extend([0, 1].into_iter().filter_map(|half| self.unpack(wanted, size, half)));
        }
        if let ([a, b], false) = (&regs[..], has_constants) {
            routes.extend(
                [[*a, *b], [*b, *a]].into_iter().filter_map(|pair| self.direct(wanted, pair)),
            );
        }
        routes.extend(self.blend_first(wanted, &regs));
        routes.extend(self.blend_last(wanted, &regs));
        routes.push(self.merge(wanted, &regs));
        routes.into_iter().min_by_key(|route| route.cost).expect("a merge always works")
    }

    /// The constants of `wanted`. The other bytes are `filler`, or else repeat the first constants.
    fn constant(&self, wanted: &[Byte], filler: Option<u8>) -> Route {
        let known =
            |byte: &Byte| if let Byte::Constant(value) = *byte { Some(value) } else { None };
        let like = |index: usize| wanted.iter().skip(index % 4).step_by(4).find_map(known);
        let byte = |(index, byte)| known(byte).or(filler).or_else(|| like(index)).unwrap_or(0);
        let bytes: Vec<u8> = wanted.iter().enumerate().map(byte).collect();
        let reg = self.code.find(&Step::Constant(bytes.clone()));
        Route { cost: 0, reg, action: Action::Constant(bytes) }
    }

    /// `wanted`, which has only zeros and bytes of `reg`.
    fn alone(&self, mut reg: Reg, wanted: &[Byte]) -> Route {
        let index = |byte: &Byte| match *byte {
            Byte::Register(_, from) => Some(from % BLOCK as u8),
            Byte::Any => None,
            _ => Some(ZERO_INDEX),
        };
        let mut mask: Vec<Option<u8>> = wanted.iter().map(index).collect();
        // Two shuffles in a row are one.
        if let Step::Shuffle(input, first) = &self.code.steps[reg]
            && !is_identity(&mask)
        {
            reg = *input;
            for (place, index) in
                mask.iter_mut().enumerate().filter(|(_, it)| **it != Some(ZERO_INDEX))
            {
                *index = index.and_then(|index| first[place / BLOCK * BLOCK + index as usize]);
            }
        }
        self.shuffle(Route::of(reg), mask)
    }

    fn shuffle(&self, input: Route, mask: Vec<Option<u8>>) -> Route {
        if is_identity(&mask) {
            return input;
        }
        let reg = input.reg.and_then(|input| self.code.find(&Step::Shuffle(input, mask.clone())));
        let cost = input.cost + u32::from(reg.is_none());
        Route { cost, reg, action: Action::Shuffle(Box::new(input), mask) }
    }

    fn combine(&self, operation: Operation, size: usize, [a, b]: [Route; 2]) -> Route {
        let bits = 8 * size as u32;
        let step = |(a, b)| Step::Apply(operation.clone(), bits, [a, b][..].into());
        let reg = a.reg.zip(b.reg).and_then(|pair| self.code.find(&step(pair)));
        let own =
            if reg.is_some() { 0 } else { self.unit.work_of(&operation, bits, true).operations() };
        Route {
            cost: a.cost + b.cost + own,
            reg,
            action: Action::Combine(operation, bits, Box::new([a, b])),
        }
    }

    /// Interleaves runs of `size` bytes from one `half` of each block of two registers, if that
    /// splits the sources of `wanted` in two.
    fn unpack(&self, wanted: &[Byte], size: usize, half: usize) -> Option<Route> {
        let mut sides = [(); 2].map(|()| vec![Byte::Any; wanted.len()]);
        let mut mask = Vec::new();
        for (lane, bytes) in wanted.chunks(size).enumerate() {
            let start = lane * size / BLOCK * BLOCK
                + half * BLOCK / 2
                + lane * size % BLOCK / (2 * size) * size;
            sides[lane % 2][start..start + size].copy_from_slice(bytes);
            mask.push(((lane % 2 * wanted.len() + start) / size) as u32);
        }
        let [a, b] = sides.each_ref().map(|side| registers_in(side));
        let has_constants =
            |side: &[Byte]| side.iter().any(|byte| matches!(byte, Byte::Constant(1..)));
        let is_apart = match (a.is_empty(), b.is_empty()) {
            (false, false) => !a.iter().any(|reg| b.contains(reg)),
            (true, _) => has_constants(&sides[0]) && !has_constants(&sides[1]),
            (_, true) => has_constants(&sides[1]) && !has_constants(&sides[0]),
        };
        let operation = Operation::Permute(Permute::Pattern, mask);
        is_apart.then(|| self.combine(operation, size, sides.map(|side| self.best(&side))))
    }

    /// One instruction on `pair` other than an unpack: `shufps`, `uzp` or `tbl`.
    fn direct(&self, wanted: &[Byte], pair: [Reg; 2]) -> Option<Route> {
        let permute = |class, size, mask| {
            Some(self.combine(Operation::Permute(class, mask), size, pair.map(Route::of)))
        };
        let agrees = |found: &[Option<u32>], mask: &[u32]| {
            found.iter().zip(mask).all(|(a, &b)| a.is_none_or(|a| a == b))
        };
        if self.unit.is_x86() {
            let found = lane_mask(wanted, pair, 4)?;
            let pick = |lane: usize| found[lane % 4].or(found[lane % 4 + 4]).unwrap_or(0) % 4;
            let mask: Vec<u32> =
                (0..8).map(|lane| (lane % 4 / 2 * 8 + lane / 4 * 4) as u32 + pick(lane)).collect();
            return if agrees(&found, &mask) { permute(Permute::Pattern, 4, mask) } else { None };
        }
        for (size, parity) in [4, 2, 1].into_iter().flat_map(|size| [(size, 0), (size, 1)]) {
            let mask: Vec<u32> = (0..(BLOCK / size) as u32).map(|lane| 2 * lane + parity).collect();
            if lane_mask(wanted, pair, size).is_some_and(|found| agrees(&found, &mask)) {
                return permute(Permute::Pattern, size, mask);
            }
        }
        permute(
            Permute::Table,
            1,
            lane_mask(wanted, pair, 1)?.into_iter().map(|it| it.unwrap_or(0)).collect(),
        )
    }

    /// Takes each byte from the one of `parts` that `owners` names.
    fn blend(&self, parts: Vec<Route>, owners: &[Option<usize>]) -> Option<Route> {
        let add = |total: Route, (part, route): (usize, Route)| {
            let takes = |lane: &[Option<usize>]| lane.contains(&Some(part));
            let is_whole = |lane: &[Option<usize>]| {
                !takes(lane) || lane.iter().flatten().all(|&it| it >= part)
            };
            // `pblendw` does the same in both blocks.
            let repeats = || {
                (0..BLOCK).step_by(2).all(|at| {
                    owners
                        .chunks(BLOCK)
                        .all(|block| takes(&block[at..at + 2]) == takes(&owners[at..at + 2]))
                })
            };
            let size = [4, 2]
                .into_iter()
                .find(|&size| owners.chunks(size).all(is_whole) && (size == 4 || repeats()));
            let size = size.unwrap_or(1);
            let lanes = (owners.len() / size) as u32;
            let mask = (0..)
                .zip(owners.chunks(size))
                .map(|(index, lane)| index + lanes * u32::from(takes(lane)));
            self.combine(Operation::Permute(Permute::Blend, mask.collect()), size, [total, route])
        };
        let mut parts = parts.into_iter().enumerate();
        let (_, first) = parts.next()?;
        Some(parts.fold(first, add))
    }

    /// Blends the registers as they are and shuffles the result, if no two bytes share a place.
    fn blend_first(&self, wanted: &[Byte], regs: &[Reg]) -> Option<Route> {
        let (mut owners, mut mask) = (vec![None; wanted.len()], Vec::new());
        for byte in wanted {
            mask.push(match *byte {
                Byte::Any => None,
                Byte::Constant(0) => Some(ZERO_INDEX),
                Byte::Register(reg, from) => {
                    let part = regs.iter().position(|&it| it == reg)?;
                    (*owners[from as usize].get_or_insert(part) == part).then_some(())?;
                    Some(from % BLOCK as u8)
                }
                _ => return None,
            });
        }
        Some(
            self.shuffle(
                self.blend(regs.iter().map(|&reg| Route::of(reg)).collect(), &owners)?,
                mask,
            ),
        )
    }

    /// The bytes of `wanted` that come from `reg`, in their places, with `others` in the rest.
    fn part(&self, wanted: &[Byte], reg: Reg, others: impl Fn(Byte) -> Byte) -> Route {
        let keep = |&byte: &Byte| {
            if matches!(byte, Byte::Register(from, _) if from == reg) { byte } else { others(byte) }
        };
        self.alone(reg, &wanted.iter().map(keep).collect::<Vec<_>>())
    }

    /// Shuffles each register, and blends the results.
    fn blend_last(&self, wanted: &[Byte], regs: &[Reg]) -> Option<Route> {
        let mut parts: Vec<Route> =
            regs.iter().map(|&reg| self.part(wanted, reg, |_| Byte::Any)).collect();
        let owner = |byte: &Byte| match *byte {
            Byte::Register(reg, _) => regs.iter().position(|&it| it == reg),
            Byte::Constant(_) => Some(regs.len()),
            _ => None,
        };
        let owners: Vec<Option<usize>> = wanted.iter().map(owner).collect();
        parts.extend(owners.contains(&Some(regs.len())).then(|| self.constant(wanted, None)));
        self.blend(parts, &owners)
    }

    /// Shuffles each register with zeros in the others' places, and joins the results with `or`.
    fn merge(&self, wanted: &[Byte], regs: &[Reg]) -> Route {
        let cleared = |byte| {
            if matches!(byte, Byte::Any | Byte::Constant(0xff)) {
                Byte::Any
            } else {
                Byte::Constant(0)
            }
        };
        let has_constants = wanted.iter().any(|byte| matches!(byte, Byte::Constant(1..)));
        let parts = regs.iter().map(|&reg| self.part(wanted, reg, cleared));
        parts
            .chain(has_constants.then(|| self.constant(wanted, Some(0))))
            .reduce(|a, b| self.combine(Operation::Int(IntOp::Or), 1, [a, b]))
            .expect("there is a register")
    }
}

fn is_identity(mask: &[Option<u8>]) -> bool {
    mask.iter()
        .enumerate()
        .all(|(place, index)| index.is_none_or(|it| it as usize == place % BLOCK))
}
