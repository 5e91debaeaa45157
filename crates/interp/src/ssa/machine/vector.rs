//! Calls to vector intrinsics, and those of them that touch memory.
//!
//! Each access has an address for every enabled lane, and touches no other bytes.

use passwright_core::{Flags, IntOp, word};
use passwright_ir::{Attr, Call, CastOp, Function, Inst, Intrinsic, Op, Type};

use super::Machine;
use super::environment::Environment;
use crate::memory::Intent;
use crate::ssa::code::Target;
use crate::ssa::shape::{Part, Scalar, Shape, Typed, Words};
use crate::ssa::value::vector::{Lanewise, VectorOp, base_name, fits, is_among};
use crate::stop::{Step, unsupported};
use crate::word::Word;

/// One execution of an intrinsic that touches memory.
#[derive(Clone, Copy)]
pub(super) struct VectorAccess<'c> {
    pub call: Call<'c>,
    pub arguments: &'c [Typed],
    pub result: &'c Shape,
}

/// The names of an intrinsic, the letters that its signature [`fits`], and its meaning. Without
/// letters it checks its own types.
pub(super) type Row<'a, E> =
    (&'static str, &'static str, fn(&mut Machine<'a, E>, VectorAccess<'_>) -> Step<Words>);

/// The address of each lane, or `None` if it is disabled. Missing ones are disabled too.
pub(super) type Addresses = Vec<Option<Word>>;

impl<'a, E: Environment<'a>> Machine<'a, E> {
    const ACCESSES: &'a [Row<'a, E>] = &[
        ("vp.load", "Vpmn", Self::predicated_access),
        ("vp.gather", "VPmn", Self::predicated_access),
        ("experimental.vp.strided.load", "Vpnmn", Self::predicated_access),
        ("vp.store", "vVpmn", Self::predicated_access),
        ("vp.scatter", "vVPmn", Self::predicated_access),
        ("experimental.vp.strided.store", "vVpnmn", Self::predicated_access),
        ("vp.load.ff", "_p_n", Self::load_until_fault),
        ("masked.expandload", "VpmV", |m, VectorAccess { arguments: x, .. }| {
            let addresses = m.packed(x[0].words[0], &x[1], x[2].shape.lane())?;
            m.access_lanes(&addresses, x[2].shape.lane(), &x[2].words, Intent::Read)
        }),
        ("masked.compressstore", "vVpm", |m, VectorAccess { arguments: x, .. }| {
            let addresses = m.packed(x[1].words[0], &x[2], x[0].shape.lane())?;
            m.access_lanes(&addresses, x[0].shape.lane(), &x[0].words, Intent::Write)
        }),
        ("experimental.vector.histogram.add", "vVnm", |m, access| {
            m.histogram(Lanewise::Op(Op::Int(IntOp::Add)), access.arguments)
        }),
        ("experimental.vector.histogram.uadd.sat", "vVnm", |m, access| {
            m.histogram(Lanewise::Intrinsic(Intrinsic::UAddSat), access.arguments)
        }),
        ("experimental.vector.histogram.umax", "vVnm", |m, access| {
            m.histogram(Lanewise::Intrinsic(Intrinsic::UMax), access.arguments)
        }),
        ("experimental.vector.histogram.umin", "vVnm", |m, access| {
            m.histogram(Lanewise::Intrinsic(Intrinsic::UMin), access.arguments)
        }),
    ];

    fn access_rows() -> impl Iterator<Item = &'a Row<'a, E>> {
        Self::ACCESSES.iter().chain(Self::TARGET_ACCESSES)
    }

    /// The meaning of `inst`, which calls the intrinsic `name`, if a table has it with these types.
    pub(super) fn vector_target(
        &self,
        name: &str,
        function: &Function,
        inst: Inst,
    ) -> Option<Target> {
        let (cx, name) = (self.image.cx, base_name(name)?);
        let signature = function.call(cx, inst)?.signature();
        match Self::access_rows().enumerate().find(|(_, row)| is_among(name, row.0)) {
            Some((index, &(_, letters, _))) => (letters.is_empty() || fits(cx, letters, signature))
                .then_some(Target::VectorAccess(index)),
            None => VectorOp::find(cx, name, function, inst).map(Target::Vector),
        }
    }

    pub(super) fn call_vector(
        &mut self,
        op: VectorOp,
        flags: Flags,
        arguments: &[Typed],
        result: &Shape,
    ) -> Step<Words> {
        self.spend(result.words as u64 / 4)?;
        let words = self.evaluate(|it| it.vector_op(op, flags, arguments, result))?;
        match op {
            VectorOp::Predicated(Lanewise::Op(Op::Cast(CastOp::IntToPtr))) => {
                words.into_iter().map(|word| self.resolve(word)).collect()
            }
            _ => Ok(words),
        }
    }

    pub(super) fn call_vector_access(
        &mut self,
        row: usize,
        access: VectorAccess<'_>,
    ) -> Step<Words> {
        let &(.., body) = Self::access_rows().nth(row).expect("the call was bound to a row");
        body(self, access)
    }

    /// Loads into, or stores, the lanes of `data` that `mask` picks. `place` is the address of the
    /// first lane, or a vector of addresses.
    pub(super) fn masked(
        &mut self,
        place: &Typed,
        mask: &Typed,
        data: &Typed,
        intent: Intent,
    ) -> Step<Words> {
        let lane = data.shape.lane();
        let addresses = self.addresses(&place.words, (lane.bits / 8).into(), &mask.words)?;
        self.access_lanes(&addresses, lane, &data.words, intent)
    }

    /// The addresses of the lanes that `mask` enables. `place` has one for each lane, or that of the
    /// first lane, which the others follow at `stride`.
    pub(super) fn addresses(
        &mut self,
        place: &[Word],
        stride: u64,
        mask: &[Word],
    ) -> Step<Addresses> {
        let address = |lane: usize| match place {
            [first] => first.offset((lane as u64).wrapping_mul(stride)),
            _ => place[lane],
        };
        let lane =
            |(lane, &bit)| Ok((self.demand(bit, "a lane of a mask")? != 0).then(|| address(lane)));
        mask.iter().enumerate().map(lane).collect()
    }

    /// The addresses of the enabled lanes, if those lie side by side from `start` on.
    fn packed(&mut self, start: Word, mask: &Typed, lane: Scalar) -> Step<Addresses> {
        let mut addresses = self.addresses(&[start], 0, &mask.words)?;
        for (address, index) in addresses.iter_mut().flatten().zip(0..) {
            *address = address.offset(index * u64::from(lane.bits / 8));
        }
        Ok(addresses)
    }

    /// Stores the lanes of `data` that have an address, or gives `data` with those lanes loaded.
    pub(super) fn access_lanes(
        &mut self,
        addresses: &[Option<Word>],
        lane: Scalar,
        data: &[Word],
        intent: Intent,
    ) -> Step<Words> {
        if !lane.bits.is_multiple_of(8) {
            return unsupported("masked accesses to lanes that are not whole bytes");
        }
        self.spend(addresses.len() as u64 / 4)?;
        let (part, mut result) = (Part { offset: 0, lane, lanes: 1 }, Words::new());
        for (index, words) in data.chunks(lane.words()).enumerate() {
            let Some(&Some(pointer)) = addresses.get(index) else {
                result.extend_from_slice(words);
                continue;
            };
            self.permit(pointer, (lane.bits / 8).into(), 1, intent)?;
            if intent != Intent::Write {
                self.load_part(pointer, part, None, &mut result)?;
                continue;
            }
            if !pointer.tag.is_local() {
                E::escape(self, words)?;
            }
            self.store_part(pointer, part, words)?;
        }
        Ok(result)
    }

    /// The loads and stores of `llvm.vp`. They take the value if they store one, the address or
    /// addresses, a stride if they have one, the mask and the length.
    fn predicated_access(&mut self, access: VectorAccess<'_>) -> Step<Words> {
        let (cx, VectorAccess { call, arguments, result }) = (self.image.cx, access);
        let stored = (result.ty == Type::VOID).then(|| &arguments[0]);
        let (at, shape) = stored.map_or((0, result), |value| (1, &value.shape));
        let [place, stride @ .., mask, length] = &arguments[at..] else {
            unreachable!("the signature has them")
        };
        let length = self.evaluate(|it| it.length(length, shape.lanes()))?;
        let is_adjacent = stride.is_empty() && cx.as_vector(place.shape.ty).is_none();
        let stride = match stride {
            [stride] => {
                word::signed(stride.shape.lane().bits, self.demand(stride.words[0], "a stride")?)
                    as u64
            }
            _ => (shape.lane().bits / 8).into(),
        };
        let addresses = self.addresses(&place.words, stride, &mask.words[..length])?;
        // A stated alignment has been applied to the argument. Otherwise it is that of the type.
        if call.param_attribute(at, Attr::Align).is_none() {
            let ty = if is_adjacent { shape.ty } else { cx.scalar_type(shape.ty) };
            let align = cx.type_layout(ty).map_or(1, |layout| layout.align.bytes());
            for &address in addresses.iter().flatten() {
                let start = if is_adjacent { place.words[0] } else { address };
                if start.bits % align != 0 {
                    self.reach(start, 1, align, Intent::Refer)?;
                }
            }
        }
        match stored {
            Some(value) => self.access_lanes(&addresses, shape.lane(), &value.words, Intent::Write),
            None => self.access_lanes(&addresses, shape.lane(), &shape.poison(), Intent::Read),
        }
    }

    /// `vp.load.ff`, which may stop at any lane but the first. This one stops at its object's end.
    fn load_until_fault(&mut self, access: VectorAccess<'_>) -> Step<Words> {
        let VectorAccess { arguments: x, result, .. } = access;
        let [data, count] = result.parts[..] else { return unsupported("these types for a load") };
        if x[1].words.len() != data.lanes || count.words() != 1 {
            return unsupported("these types for a load");
        }
        self.doubt("a load that stops at a fault may stop anywhere");
        let (start, size) = (x[0].words[0], u64::from(data.lane.bits / 8));
        let length = self.evaluate(|it| it.length(&x[2], data.lanes))?;
        self.locate(start, size)?;
        let exists = |lane: usize| {
            let object = self.memory.object(start.tag);
            object.is_some_and(|object| object.spans(start.bits, (lane as u64 + 1) * size))
        };
        let length = (1..length).find(|&lane| !exists(lane)).unwrap_or(length);
        let addresses = self.addresses(&[start], size, &x[1].words[..length])?;
        let unread = &result.poison()[..data.words()];
        let mut words = self.access_lanes(&addresses, data.lane, unread, Intent::Read)?;
        words.push(Word::new(length as u64).field(0, count.lane.bits));
        Ok(words)
    }

    /// Combines a number with what each enabled lane points to, one lane after another.
    fn histogram(&mut self, op: Lanewise, arguments: &[Typed]) -> Step<Words> {
        let (number, shape) = (&arguments[1], &arguments[1].shape);
        for pointer in
            self.addresses(&arguments[0].words, 0, &arguments[2].words)?.into_iter().flatten()
        {
            let old = Typed { words: self.load(pointer, shape, 1, None)?, shape: shape.clone() };
            let new =
                self.evaluate(|it| it.lanewise(op, Flags::empty(), &[old, number.clone()], shape))?;
            self.store(pointer, shape, &new, 1)?;
        }
        Ok(Words::new())
    }
}
