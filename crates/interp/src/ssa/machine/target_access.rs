//! The loads and stores that x86 and NEON have intrinsics for.

use passwright_core::word;

use super::Machine;
use super::environment::Environment;
use super::vector::{Addresses, Row, VectorAccess};
use crate::memory::Intent;
use crate::ssa::shape::{Scalar, Typed, Words};
use crate::stop::{Step, unsupported};
use crate::word::Word;

/// Where the lanes of several registers lie in memory.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Arrangement {
    /// The first lane of each register, then the second of each, and so on.
    Interleaved,
    /// One register after another.
    Consecutive,
    /// One element for each register, which fills all its lanes.
    Replicated,
    /// One element for each register, which belongs to the lane that an argument names.
    OneLane,
}

impl<'a, E: Environment<'a>> Machine<'a, E> {
    pub(super) const TARGET_ACCESSES: &'a [Row<'a, E>] = &[
        ("x86.sse3.ldu.dq x86.avx.ldu.dq.256", "Ip", |m, access| {
            m.load(access.arguments[0].words[0], access.result, 1, None)
        }),
        (
            "x86.avx.maskload.ps x86.avx.maskload.ps.256 x86.avx.maskload.pd x86.avx.maskload.pd.256 \
             x86.avx2.maskload.d x86.avx2.maskload.d.256 x86.avx2.maskload.q x86.avx2.maskload.q.256",
            "Vpi",
            |m, VectorAccess { arguments: x, result, .. }| {
                let (addresses, zeros) =
                    (m.by_sign(&x[0], &x[1])?, result.filled(|_| Word::new(0)));
                m.access_lanes(&addresses, result.lane(), &zeros, Intent::Read)
            },
        ),
        (
            "x86.avx.maskstore.ps x86.avx.maskstore.ps.256 x86.avx.maskstore.pd \
             x86.avx.maskstore.pd.256 x86.avx2.maskstore.d x86.avx2.maskstore.d.256 \
             x86.avx2.maskstore.q x86.avx2.maskstore.q.256",
            "vpiV",
            |m, VectorAccess { arguments: x, .. }| {
                let addresses = m.by_sign(&x[0], &x[1])?;
                m.access_lanes(&addresses, x[2].shape.lane(), &x[2].words, Intent::Write)
            },
        ),
        ("x86.sse2.maskmov.dqu", "vIIp", |m, VectorAccess { arguments: x, .. }| {
            let addresses = m.by_sign(&x[2], &x[1])?;
            m.access_lanes(&addresses, x[0].shape.lane(), &x[0].words, Intent::Write)
        }),
        (
            "x86.avx2.gather.d.d x86.avx2.gather.d.d.256 x86.avx2.gather.d.q x86.avx2.gather.d.q.256 \
             x86.avx2.gather.q.d x86.avx2.gather.q.d.256 x86.avx2.gather.q.q x86.avx2.gather.q.q.256 \
             x86.avx2.gather.d.ps x86.avx2.gather.d.ps.256 x86.avx2.gather.d.pd \
             x86.avx2.gather.d.pd.256 x86.avx2.gather.q.ps x86.avx2.gather.q.ps.256 \
             x86.avx2.gather.q.pd x86.avx2.gather.q.pd.256",
            "VVp_Vn",
            |m, access| m.gather_by_index(access.arguments),
        ),
        ("x86.avx.vzeroupper x86.sse2.pause", "v", |_, _| Ok(Words::new())),
        (
            "aarch64.neon.ld2 aarch64.neon.ld3 aarch64.neon.ld4 aarch64.neon.st2 aarch64.neon.st3 \
             aarch64.neon.st4 arm.neon.vld1 arm.neon.vld2 arm.neon.vld3 arm.neon.vld4 arm.neon.vst1 \
             arm.neon.vst2 arm.neon.vst3 arm.neon.vst4",
            "",
            |m, access| m.structured(Arrangement::Interleaved, access),
        ),
        (
            "aarch64.neon.ld1x2 aarch64.neon.ld1x3 aarch64.neon.ld1x4 aarch64.neon.st1x2 \
             aarch64.neon.st1x3 aarch64.neon.st1x4 arm.neon.vld1x2 arm.neon.vld1x3 arm.neon.vld1x4 \
             arm.neon.vst1x2 arm.neon.vst1x3 arm.neon.vst1x4",
            "",
            |m, access| m.structured(Arrangement::Consecutive, access),
        ),
        (
            "aarch64.neon.ld2r aarch64.neon.ld3r aarch64.neon.ld4r arm.neon.vld2dup arm.neon.vld3dup \
             arm.neon.vld4dup",
            "",
            |m, access| m.structured(Arrangement::Replicated, access),
        ),
        (
            "aarch64.neon.ld2lane aarch64.neon.ld3lane aarch64.neon.ld4lane aarch64.neon.st2lane \
             aarch64.neon.st3lane aarch64.neon.st4lane arm.neon.vld2lane arm.neon.vld3lane \
             arm.neon.vld4lane arm.neon.vst2lane arm.neon.vst3lane arm.neon.vst4lane",
            "",
            |m, access| m.structured(Arrangement::OneLane, access),
        ),
    ];

    /// The addresses of the lanes from `start` on whose lane of `mask` is negative.
    fn by_sign(&mut self, start: &Typed, mask: &Typed) -> Step<Addresses> {
        let width = mask.shape.lane().bits.min(64);
        let signs: Words = mask.words.iter().map(|word| word.field(width - 1, 1)).collect();
        self.addresses(&start.words, (width / 8).into(), &signs)
    }

    /// AVX2's gathers take the disabled lanes' values, a base, indices, a mask and a scale.
    fn gather_by_index(&mut self, x: &[Typed]) -> Step<Words> {
        let (lane, indices) = (x[0].shape.lane(), &x[2]);
        let width = indices.shape.parts.first().map_or(0, |part| part.lane.bits);
        if lane.bits > 64 || !matches!(width, 32 | 64) {
            return unsupported("these types for a gather");
        }
        let mut addresses = self.by_sign(&x[1], &x[3])?;
        addresses.truncate(indices.words.len());
        for (address, &index) in addresses.iter_mut().zip(&indices.words) {
            if let Some(address) = address {
                let index = word::signed(width, self.demand(index, "an index of a gather")?);
                let moved = x[1].words[0].offset((index as u64).wrapping_mul(x[4].words[0].bits));
                // With a null base, the indices are whole addresses.
                *address = if moved.tag.is_object() { moved } else { self.resolve(moved)? };
            }
        }
        let mut words = self.access_lanes(&addresses, lane, &x[0].words, Intent::Read)?;
        words[addresses.len()..].fill(Word::new(0));
        Ok(words)
    }

    /// NEON's accesses to several registers. AArch64 puts the pointer last and ARM first, but both
    /// have the registers in order, and then any lane's number. ARM ends with the alignment.
    fn structured(&mut self, arrangement: Arrangement, access: VectorAccess<'_>) -> Step<Words> {
        let (cx, VectorAccess { arguments, result, .. }) = (self.image.cx, access);
        let having = |test: fn(&passwright_ir::Context, &Typed) -> bool| {
            arguments.iter().filter(move |argument| test(cx, argument))
        };
        let registers = || having(|cx, it| cx.as_vector(it.shape.ty).is_some());
        let pointer = having(|cx, it| cx.address_space(it.shape.ty).is_some()).next();
        let mut numbers =
            having(|cx, it| cx.int_width(it.shape.ty).is_some()).map(|it| it.words[0].bits);
        let picked = (arrangement == Arrangement::OneLane).then(|| numbers.next()).flatten();
        let align = numbers.next().unwrap_or(1).max(1);

        let intent = if result.words == 0 { Intent::Write } else { Intent::Read };
        let (mut data, mut parts) = (result.poison(), result.parts.to_vec());
        if registers().next().is_some() {
            data = registers().flat_map(|register| register.words.iter().copied()).collect();
            parts = registers().map(|register| register.shape.parts[0]).collect();
        }
        let (lane, lanes) = parts.first().map_or((Scalar::int(0), 0), |it| (it.lane, it.lanes));
        let is_regular = parts.iter().all(|part| (part.lane, part.lanes) == (lane, lanes))
            && (8..=64).contains(&lane.bits)
            && (intent == Intent::Write || data.len() == result.words)
            && align.is_power_of_two();
        let Some(pointer) = pointer.filter(|_| is_regular).map(|pointer| pointer.words[0]) else {
            return unsupported("these types for a structured access");
        };

        let address = |index: usize| {
            let (register, own) = (index / lanes, index % lanes);
            let element = match arrangement {
                Arrangement::Interleaved => own * parts.len() + register,
                Arrangement::Consecutive => index,
                Arrangement::Replicated => register,
                Arrangement::OneLane => (picked == Some(own as u64)).then_some(register)?,
            };
            Some(pointer.offset(element as u64 * u64::from(lane.bits / 8)))
        };
        let addresses: Addresses = (0..data.len()).map(address).collect();
        self.reach(pointer, 1, align, Intent::Refer)?;
        self.access_lanes(&addresses, lane, &data, intent)
    }
}
