//! Copies instructions with each small vector or struct taken apart, so that each of its parts can
//! become a vector across work-items.
//!
//! ```text
//! %v = load <2 x float>, ptr %p    =>    %v0 = load float, ptr %p
//! %w = fmul <2 x float> %v, %v           %v1 = load float, ptr %p + 4
//!                                        %w0 = fmul float %v0, %v0
//!                                        %w1 = fmul float %v1, %v1
//! ```
//!
//! An instruction that no rule takes apart gets its operands put together again.

use hashbrown::HashMap;
use passwright_core::{Flags, IntPredicate};
use passwright_ir::{
    Access, Builder, CastOp, Context, Function, InsertPoint, Inst, MemoryAccess, Op, Type, Value,
};

use super::intrinsics;

/// The most members of a vector, which is OpenCL's limit, and of a struct or an array.
const MOST_MEMBERS: u64 = 16;
/// The most parts of one value.
const MOST_PARTS: usize = 64;

pub(super) type Parts = Vec<Value>;

pub(super) struct Splitter<'a> {
    pub source: &'a Function,
    /// Builds the copy.
    pub build: Builder<'a>,
    /// The value of the source that each parameter of the copy stands for.
    pub inputs: Vec<Value>,
    pub parts: HashMap<Value, Parts>,
}

/// The type and the offset in memory of each part of `ty`, which may be its own only part.
pub(super) fn layout(cx: &Context, ty: Type) -> Vec<(Type, u64)> {
    let split = || {
        let count = cx.member_count(ty).filter(|it| (1..=MOST_MEMBERS).contains(it))?;
        let (whole, mut parts) = (cx.type_layout(ty).filter(|it| !it.scalable)?, Vec::new());
        for index in 0..count {
            let member = cx.member_type(ty, index)?;
            let start = match whole.field_offsets.get(index as usize) {
                Some(&offset) => offset,
                None => index * cx.alloc_size(member)?,
            };
            parts.extend(layout(cx, member).into_iter().map(|(ty, offset)| (ty, start + offset)));
        }
        (parts.len() <= MOST_PARTS).then_some(parts)
    };
    split().unwrap_or_else(|| vec![(ty, 0)])
}

fn is_split(cx: &Context, ty: Type) -> bool {
    cx.member_count(ty).is_some() && layout(cx, ty)[0].0 != ty
}

/// Whether a vector of `ty` lies in memory as an array of them does.
pub(super) fn is_word(cx: &Context, ty: Type) -> bool {
    let is_scalar = cx.member_count(ty).is_none();
    is_scalar && cx.type_layout(ty).is_some_and(|it| matches!(it.bits, 8 | 16 | 32 | 64))
}

impl Splitter<'_> {
    fn type_of(&self, value: Value) -> Type {
        self.source.value_type(self.build.cx, value)
    }

    /// The parts of `value`. One that was not copied becomes a parameter.
    pub fn parts(&mut self, value: Value) -> Parts {
        if let Some(parts) = self.parts.get(&value) {
            return parts.clone();
        }
        let (ty, mut whole) = (self.type_of(value), value);
        if value.as_constant().is_none() {
            self.inputs.push(value);
            whole = self.build.function.add_param(ty).into();
        }
        let start = InsertPoint::Start(self.build.function.entry());
        let parts = take_apart(&mut Builder::new(self.build.function, self.build.cx, start), whole);
        self.parts.insert(value, parts.clone());
        parts
    }

    pub fn whole(&mut self, value: Value) -> Value {
        if value.as_constant().is_some() {
            return value;
        }
        let (ty, parts) = (self.type_of(value), self.parts(value));
        put_together(&mut self.build, ty, &mut parts.into_iter())
    }

    /// Copies `inst`, which is neither a phi nor a terminator. `op` stands for its own.
    pub fn copy(&mut self, inst: Inst, op: Op) {
        let (source, cx) = (self.source, self.build.cx);
        let (data, operands) = (source.inst(inst), source.operands(inst));
        let mut types = operands.iter().map(|&it| self.type_of(it)).chain([data.ty]);
        let is_any_split = types.any(|ty| is_split(cx, ty));
        let parts = is_any_split.then(|| self.split(inst, op)).flatten().unwrap_or_else(|| {
            let operands: Vec<_> = operands.iter().map(|&it| self.whole(it)).collect();
            let whole = self.build.with(data.flags).inst(op, data.ty, &operands);
            take_apart(&mut self.build, whole.into())
        });
        self.parts.insert(inst.into(), parts);
    }

    fn split(&mut self, inst: Inst, op: Op) -> Option<Parts> {
        let (source, cx) = (self.source, self.build.cx);
        let (ty, operands) = (source.inst(inst).ty, source.operands(inst));
        let is_whole_vector = |ty| cx.as_vector(ty).is_some() && !is_split(cx, ty);
        if operands.iter().map(|&it| self.type_of(it)).chain([ty]).any(is_whole_vector) {
            return None;
        }
        Some(match (op, operands) {
            (Op::Load(access) | Op::Store(access), _) => {
                self.access(inst, access, source.memory_access(cx, inst)?)?
            }
            (Op::ExtractElement, &[vector, index]) => {
                let mut result = cx.poison(ty).into();
                for (lane, part) in self.parts(vector).into_iter().enumerate() {
                    result = self.pick(index, lane, part, result);
                }
                vec![result]
            }
            (Op::InsertElement, &[vector, element, index]) => {
                let (element, parts) = (self.whole(element), self.parts(vector).into_iter());
                parts
                    .enumerate()
                    .map(|(lane, part)| self.pick(index, lane, element, part))
                    .collect()
            }
            (Op::ShuffleVector(mask), &[left, right]) => {
                let both = [self.parts(left), self.parts(right)].concat();
                let poison = cx.poison(cx.scalar_type(ty)).into();
                cx.index_list(mask)
                    .iter()
                    .map(|&at| *both.get(at as usize).unwrap_or(&poison))
                    .collect()
            }
            (Op::ExtractValue(path), &[whole]) => {
                let range = part_range(cx, self.type_of(whole), cx.index_list(path))?;
                self.parts(whole)[range].to_vec()
            }
            (Op::InsertValue(path), &[whole, member]) => {
                let (range, mut parts) =
                    (part_range(cx, ty, cx.index_list(path))?, self.parts(whole));
                parts[range].copy_from_slice(&self.parts(member));
                parts
            }
            (Op::Cast(CastOp::Bitcast), &[value]) => self.regroup(value, ty)?,
            (Op::Int(_) | Op::Float(_) | Op::FNeg | Op::ICmp(_) | Op::FCmp(_), _)
            | (Op::Cast(_) | Op::Select | Op::Freeze, _) => {
                self.each_part(inst, operands, |build, ty, args| build.inst(op, ty, args))
            }
            (Op::Call(_), _) => {
                let callee =
                    source.intrinsic(cx, inst).filter(|&it| intrinsics::is_elementwise(it))?;
                let call = |build: &mut Builder<'_>, ty, args: &[Value]| {
                    intrinsics::call(build, callee, &[ty], ty, args)
                };
                self.each_part(inst, &operands[1..], call)
            }
            _ => return None,
        })
    }

    /// Applies `make` to each part. A scalar operand stands beside all of them.
    fn each_part(
        &mut self,
        inst: Inst,
        operands: &[Value],
        make: impl Fn(&mut Builder<'_>, Type, &[Value]) -> Inst,
    ) -> Parts {
        let operands: Vec<Parts> = operands.iter().map(|&it| self.parts(it)).collect();
        let data = self.source.inst(inst);
        let parts = layout(self.build.cx, data.ty).into_iter().enumerate();
        let part = |(index, (ty, _))| {
            let args: Vec<_> = operands.iter().map(|parts| parts[index % parts.len()]).collect();
            Value::from(make(self.build.with(data.flags), ty, &args))
        };
        parts.map(part).collect()
    }

    /// `chosen` if `index` is `lane`, and else `other`.
    fn pick(&mut self, index: Value, lane: usize, chosen: Value, other: Value) -> Value {
        let cx = self.build.cx;
        if let Some(number) = cx.as_int(index) {
            return if number.to_u64() == Some(lane as u64) { chosen } else { other };
        }
        let ty = self.type_of(index);
        if cx.int_width(ty).is_some_and(|width| width < 8 && lane >> width != 0) {
            return other;
        }
        let index = self.whole(index);
        let is_lane = self.build.icmp(IntPredicate::Eq, index, cx.int(ty, lane as i64));
        self.build.select(is_lane, chosen, other).into()
    }

    fn access(&mut self, inst: Inst, access: Access, whole: MemoryAccess) -> Option<Parts> {
        let (cx, parts) = (self.build.cx, layout(self.build.cx, whole.ty));
        (access.is_simple() && parts.iter().all(|&(ty, _)| is_word(cx, ty))).then_some(())?;
        let is_store = matches!(self.source.op(inst), Op::Store(_));
        let stored = is_store.then(|| self.parts(self.source.operand(inst, 0)));
        let start = self.whole(whole.address);
        let part = |(index, (ty, offset)): (usize, (Type, u64))| {
            let bytes = cx.int(Type::I64, offset as i64).into();
            let address = if offset == 0 {
                start
            } else {
                self.build.with(Flags::INBOUNDS).gep(Type::I8, start, &[bytes]).into()
            };
            let align = whole.align.at_offset(offset);
            Value::from(match &stored {
                Some(values) => self.build.store_aligned(values[index], address, align),
                None => self.build.load_aligned(ty, address, align),
            })
        };
        Some(parts.into_iter().enumerate().map(part).collect())
    }

    /// A `bitcast`. The CPU is little-endian.
    fn regroup(&mut self, value: Value, to: Type) -> Option<Parts> {
        let cx = self.build.cx;
        let [old, new] = [self.type_of(value), to].map(|ty| cx.scalar_type(ty));
        let (from_bits, to_bits) = (cx.type_layout(old)?.bits, cx.type_layout(new)?.bits);
        (from_bits % to_bits == 0 || to_bits % from_bits == 0).then_some(())?;
        let (parts, build) = (self.parts(value).into_iter(), &mut self.build);
        if from_bits == to_bits {
            return Some(parts.map(|part| reinterpret(build, part, new)).collect());
        }
        let [from, to] = [from_bits, to_bits].map(|bits| cx.int_type(bits as u32));
        let words: Parts = parts.map(|part| reinterpret(build, part, from)).collect();
        let mut result = Parts::new();
        if from_bits > to_bits {
            for word in words {
                for shift in (0..from_bits).step_by(to_bits as usize) {
                    let shifted = build.lshr(word, cx.int(from, shift as i64));
                    result.push(build.cast(CastOp::Trunc, shifted, to).into());
                }
            }
        } else {
            for words in words.chunks((to_bits / from_bits) as usize) {
                let mut all = Value::from(cx.zero(to));
                for (index, &word) in (0..).zip(words) {
                    let wide = build.cast(CastOp::ZExt, word, to);
                    let shifted = build.shl(wide, cx.int(to, index * from_bits as i64));
                    all = build.or(all, shifted).into();
                }
                result.push(all);
            }
        }
        Some(result.into_iter().map(|part| reinterpret(build, part, new)).collect())
    }
}

/// The bits of `value` as a `ty`.
pub(super) fn reinterpret(build: &mut Builder<'_>, value: Value, ty: Type) -> Value {
    let is_same = build.function.value_type(build.cx, value) == ty;
    if is_same { value } else { build.cast(CastOp::Bitcast, value, ty).into() }
}

/// Which parts of a `ty` make up its member at `path`.
fn part_range(cx: &Context, mut ty: Type, path: &[u32]) -> Option<std::ops::Range<usize>> {
    let mut start = 0;
    for &index in path {
        is_split(cx, ty).then_some(())?;
        for before in 0..index {
            start += layout(cx, cx.member_type(ty, before.into())?).len();
        }
        ty = cx.member_type(ty, index.into())?;
    }
    Some(start..start + layout(cx, ty).len())
}

fn take_apart(build: &mut Builder<'_>, whole: Value) -> Parts {
    let (cx, ty) = (build.cx, build.function.value_type(build.cx, whole));
    if !is_split(cx, ty) {
        return vec![whole];
    }
    let member = |index: u64| {
        let member: Value = match whole.as_constant().and_then(|it| cx.constant_member(it, index)) {
            Some(constant) => constant.into(),
            None if cx.is_aggregate(ty) => build.extract_value(whole, &[index as u32]).into(),
            None => build.extract_element(whole, cx.int(Type::I32, index as i64)).into(),
        };
        take_apart(build, member)
    };
    (0..cx.member_count(ty).unwrap_or(0)).flat_map(member).collect()
}

fn put_together(build: &mut Builder<'_>, ty: Type, parts: &mut std::vec::IntoIter<Value>) -> Value {
    let cx = build.cx;
    if !is_split(cx, ty) {
        return parts.next().expect("a value has the parts of its type");
    }
    let mut whole = Value::from(cx.poison(ty));
    for index in 0..cx.member_count(ty).unwrap_or(0) {
        let member =
            put_together(build, cx.member_type(ty, index).expect("it has that many"), parts);
        whole = match cx.is_aggregate(ty) {
            true => build.insert_value(whole, member, &[index as u32]).into(),
            false => build.insert_element(whole, member, cx.int(Type::I32, index as i64)).into(),
        };
    }
    whole
}
