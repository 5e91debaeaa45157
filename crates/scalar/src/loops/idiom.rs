//! `loop-idiom`: replaces a loop that fills or copies an array by `memset`, `memcpy` or `memmove`.
//!
//! ```text
//! do a[i] = 0 while (++i != n)    =>    memset(&a[i], 0, (n - i) * sizeof a[i])
//! ```
//!
//! Legal when the loop is one block that does nothing else, and its accesses follow one another
//! upwards without gaps. A copy must not read what it has written.

use passwright_alias::ssa::AliasAnalysis;
use passwright_alias::{Alias, Query, Size};
use passwright_core::{Changed, IntOp, IntPredicate, Remarks};
use passwright_flow::Loop;
use passwright_ir::edit::{keep_only_edge, terminator};
use passwright_ir::{
    Align, AttachmentKind, Block, Builder, CastOp, Constant, ConstantKind, Context, Function,
    GepStep, InsertPoint, Inst, Op, Type, Value,
};
use smallvec::SmallVec;

use super::counter::{Counter, Edges, Variable, varies};
use super::simplify_loops;
use crate::facts::{code_may_move, is_for_gpu};
use crate::place::{index_type, set_argument_align};

/// The most instructions of a loop. It bounds the work on an address too.
const LARGEST_LOOP: usize = 16;

#[derive(Clone, Copy, Debug, thiserror::Error)]
enum Refusal {
    #[error("it does more than one plain store, or its values are used after it")]
    DoesMore,
    #[error("it doesn't count by one element until it equals a bound")]
    NotCounted,
    #[error("its accesses don't follow one another upwards")]
    NotContiguous,
    #[error("the bytes of the stored value may differ")]
    MixedBytes,
    #[error("the two arrays may overlap")]
    MayOverlap,
    #[error("this function may not call the C library")]
    NoLibrary,
}

/// Replaces the loops that only fill or copy memory. It runs [`simplify_loops`] first, and finds
/// more after `indvars`. Run `adce` and `simplifycfg` afterwards.
pub fn replace_loop_idioms(
    function: &mut Function,
    cx: &Context,
    remarks: &mut Remarks,
) -> Changed {
    if function.loops().iter().len() == 0 || !code_may_move(function, cx, remarks) {
        return Changed::No;
    }
    let changed = simplify_loops(function, cx, &mut Remarks::default());
    let (mut plans, aliases) = (Vec::new(), std::cell::OnceCell::new());
    let are_apart = |pointers: [Value; 2]| {
        let aliases = aliases.get_or_init(|| AliasAnalysis::new(function, cx));
        let [a, b] = pointers.map(|it| aliases.location_at(it, Size::Unknown));
        aliases.alias(&a, &b, Query::ANY_ITERATIONS).alias == Alias::No
    };
    for cycle in function.loops().iter().filter(|it| it.nodes().len() == 1) {
        let is_store = |&inst: &Inst| matches!(function.op(inst), Op::Store(_));
        let store = function.insts(cycle.header()).find(is_store);
        let Some((store, edges)) = store.zip(Edges::of(function, cycle)) else { continue };
        let position = function.inst(store).position;
        match (Matcher { function, cx, cycle, edges }).plan(store, are_apart) {
            Ok(plan) => {
                remarks.applied(position, format_args!("the loop is now a `{}`", plan.routine));
                plans.push(plan);
            }
            Err(reason) => remarks.missed(position, format_args!("the loop stays: {reason}")),
        }
    }
    plans.iter().for_each(|plan| plan.apply(function, cx));
    changed | Changed::from(!plans.is_empty())
}

/// An address in each iteration: `base + sum of scale * index + offset + iteration * stride`.
#[derive(Clone)]
struct Sequence {
    base: Value,
    terms: SmallVec<[(Value, i64); 2]>,
    offset: i64,
    stride: i64,
    align: Align,
}

enum Source {
    Byte(Value),
    Array(Sequence),
}

struct Plan {
    edges: Edges,
    counter: Counter,
    store: Inst,
    routine: &'static str,
    to: Sequence,
    source: Source,
}

struct Matcher<'a> {
    function: &'a Function,
    cx: &'a Context,
    cycle: Loop<'a, Block>,
    edges: Edges,
}

impl Matcher<'_> {
    fn plan(&self, store: Inst, are_apart: impl Fn([Value; 2]) -> bool) -> Result<Plan, Refusal> {
        let Self { function, cx, cycle, edges } = *self;
        let value = function.operand(store, 0);
        let load = value.as_inst().filter(|_| varies(function, cycle, value));
        let load = load.filter(|&it| matches!(function.op(it), Op::Load(_)));
        let is_idle = |inst: Inst| {
            let is_pure = [Some(store), load].contains(&Some(inst))
                || matches!(function.op(inst), Op::Phi | Op::Branch)
                || function.is_speculatable(cx, inst);
            is_pure && function.users(inst).all(|user| function.block_of(user) == edges.header)
        };
        let insts = || function.insts(edges.header);
        if insts().nth(LARGEST_LOOP).is_some() || !insts().all(is_idle) {
            return Err(Refusal::DoesMore);
        }
        let to = self.sequence(store)?;
        // A step that may miss the bound is fine if the loop would then fill the address space.
        let reaches_bound = |&Counter { variable, predicate, .. }: &Counter| {
            let is_wide = Some(variable.bits) == cx.int_width(index_type(cx, Type::PTR));
            let fits = Some(variable.bits) <= cx.int_width(index_type(cx, Type::PTR));
            predicate == IntPredicate::Ne
                && fits
                && (variable.step.abs() == 1 || is_wide && variable.step.abs() == to.stride)
        };
        let counter = Counter::of(function, cx, cycle, edges).filter(reaches_bound);
        let counter = counter.ok_or(Refusal::NotCounted)?;
        let (routine, source) = match load {
            None => ("memset", Source::Byte(self.repeated_byte(value).ok_or(Refusal::MixedBytes)?)),
            Some(load) => {
                let from = self.sequence(load)?;
                let is_ahead =
                    (from.base, &from.terms) == (to.base, &to.terms) && from.offset >= to.offset;
                let routine = match is_ahead {
                    true => "memmove",
                    false if are_apart([to.base, from.base]) => "memcpy",
                    false => return Err(Refusal::MayOverlap),
                };
                (routine, Source::Array(from))
            }
        };
        if !may_call(function, cx, routine) {
            return Err(Refusal::NoLibrary);
        }
        Ok(Plan { edges, counter, store, routine, to, source })
    }

    /// The addresses of the load or the store `inst`.
    fn sequence(&self, inst: Inst) -> Result<Sequence, Refusal> {
        let Self { function, cx, .. } = *self;
        let access = function.memory_access(cx, inst).filter(|it| it.access.is_simple());
        let access = access.ok_or(Refusal::DoesMore)?;
        // Padding would get the bytes of the value, and a collector must see each pointer.
        let scalar = cx.scalar_type(access.ty);
        let is_dense = cx.int_width(scalar).is_none_or(|bits| bits % 8 == 0)
            && !cx.is_aggregate(access.ty)
            && !cx.is_non_integral(scalar);
        let size = cx.store_size(access.ty).filter(|&size| is_dense && size > 0);
        let (base, terms, align) = (access.address, SmallVec::new(), access.align);
        let mut sequence = Sequence { base, terms, offset: 0, stride: 0, align };
        let is_linear = function.value_type(cx, base) == Type::PTR
            && self.add_pointer(&mut sequence, base).is_some();
        let is_contiguous =
            is_linear && size.is_some() && u64::try_from(sequence.stride).ok() == size;
        is_contiguous.then_some(sequence).ok_or(Refusal::NotContiguous)
    }

    fn add_pointer(&self, sequence: &mut Sequence, pointer: Value) -> Option<()> {
        let Self { function, cx, cycle, edges } = *self;
        let Some(inst) = pointer.as_inst().filter(|_| varies(function, cycle, pointer)) else {
            sequence.base = pointer;
            return Some(());
        };
        let Op::GetElementPtr(source) = function.op(inst) else {
            sequence.stride =
                sequence.stride.checked_add(Variable::of(function, cx, edges, inst)?.step)?;
            sequence.base = edges.start(function, inst);
            return Some(());
        };
        for step in cx.gep_steps(source, function.operands(inst)[1..].iter().copied()) {
            match step? {
                GepStep::Field(bytes) => sequence.offset = sequence.offset.checked_add(bytes)?,
                GepStep::Elements { index, size } => self.add_index(sequence, index, size)?,
            }
        }
        self.add_pointer(sequence, function.operand(inst, 0))
    }

    fn add_index(&self, sequence: &mut Sequence, index: Value, scale: i64) -> Option<()> {
        let Self { function, cx, cycle, edges } = *self;
        if let Some(number) = cx.as_int(index) {
            // With larger offsets, the one that is ahead could have wrapped around.
            let offset = sequence.offset.checked_add(number.to_i64()?.checked_mul(scale)?)?;
            sequence.offset = Some(offset).filter(|it| it.unsigned_abs() < 1 << 14)?;
            return Some(());
        }
        (function.value_type(cx, index) == index_type(cx, Type::PTR)).then_some(())?;
        let Some(inst) = index.as_inst().filter(|_| varies(function, cycle, index)) else {
            sequence.terms.push((index, scale));
            return Some(());
        };
        if function.op(inst) == Op::Int(IntOp::Add) {
            return function
                .operands(inst)
                .iter()
                .try_for_each(|&it| self.add_index(sequence, it, scale));
        }
        let step = Variable::of(function, cx, edges, inst)?.step.checked_mul(scale)?;
        sequence.stride = sequence.stride.checked_add(step)?;
        self.add_index(sequence, edges.start(function, inst), scale)
    }

    /// The byte that `value` is made of, in every iteration.
    fn repeated_byte(&self, value: Value) -> Option<Value> {
        let Self { function, cx, cycle, .. } = *self;
        let ty = function.value_type(cx, value);
        if ty == Type::I8 && !varies(function, cycle, value) {
            return Some(value);
        }
        let byte = match cx.constant_kind(value)? {
            // Null has other bits in some address spaces.
            _ if cx.address_space(cx.scalar_type(ty)).is_some() && ty != Type::PTR => return None,
            _ if cx.is_zero(value) => 0,
            ConstantKind::Int(number) if number.width() <= 64 => {
                let bytes = &number.to_u64()?.to_le_bytes()[..number.width() as usize / 8];
                Some(bytes[0]).filter(|first| bytes.iter().all(|it| it == first))?
            }
            _ => return None,
        };
        Some(cx.int(Type::I8, byte.into()).into())
    }
}

/// Whether a code generator can lower `routine` in `function` to a call.
fn may_call(function: &Function, cx: &Context, routine: &str) -> bool {
    let (global, own) = (function.global(), cx.function_attributes(function.global()).function);
    let is_off = |key: &str| cx.string_attribute(own, key).is_some();
    // `memmove` may be written in terms of `memcpy`, and so on.
    let is_routine = matches!(cx.global_name(global), b"memset" | b"memcpy" | b"memmove");
    !(is_routine
        || is_for_gpu(function, cx)
        || is_off("no-builtins")
        || is_off(&format!("no-builtin-{routine}")))
}

impl Plan {
    fn apply(&self, function: &mut Function, cx: &Context) {
        let Edges { header, preheader, .. } = self.edges;
        let (end, wide) = (terminator(function, preheader), index_type(cx, Type::PTR));
        let mut build = Builder::new(function, cx, InsertPoint::Before(end));
        build.like(self.store);
        let (to, size) = (self.to.first(&mut build), self.size(&mut build));
        let (source, pointers, aligns) = match &self.source {
            &Source::Byte(byte) => (byte, "p0", vec![self.to.align]),
            Source::Array(from) => {
                (from.first(&mut build), "p0.p0", vec![self.to.align, from.align])
            }
        };
        let name = format!("llvm.{}.{pointers}.{}", self.routine, cx.display_type(wide));
        let call = build.intrinsic(&name, Type::VOID, &[to, source, size, Constant::FALSE.into()]);
        for (index, align) in aligns.into_iter().enumerate() {
            set_argument_align(function, cx, call, index, align);
        }
        // What is left runs once, and has no effect.
        function.erase(self.store);
        let exit = function.successors(header).find(|&to| to != header);
        function.set_attachment(cx, terminator(function, header), AttachmentKind::LOOP, None);
        keep_only_edge(function, cx, header, exit);
        for inst in function
            .insts(header)
            .filter(|&it| !function.op(it).is_terminator())
            .collect::<Vec<_>>()
        {
            function.replace_inst(inst, cx.poison(function.inst(inst).ty));
        }
    }

    /// The bytes that the loop writes.
    fn size(&self, build: &mut Builder<'_>) -> Value {
        let (cx, Counter { variable, bound, lags, .. }) = (build.cx, self.counter);
        let (wide, start) =
            (index_type(cx, Type::PTR), self.edges.start(build.function, variable.phi));
        let mut ends = [start, bound].map(|end| match build.function.value_type(cx, end) {
            ty if cx.int_width(ty).is_some() => end,
            _ => build.cast(CastOp::PtrToInt, end, cx.int_type(variable.bits)).into(),
        });
        ends.rotate_left((variable.step < 0).into());
        // From the first value to the last, which may be any that the counter has.
        let step = variable.step.abs();
        let mut distance = build.sub(ends[1], ends[0]);
        let ty = build.function.inst(distance).ty;
        if !lags {
            distance = build.sub(distance, cx.int(ty, step));
        }
        if ty != wide {
            distance = build.cast(CastOp::ZExt, distance, wide);
        }
        let whole = build.add(distance, cx.int(wide, step));
        build.mul(whole, cx.int(wide, self.to.stride / step)).into()
    }
}

impl Sequence {
    /// The address in the first iteration.
    fn first(&self, build: &mut Builder<'_>) -> Value {
        let (cx, wide) = (build.cx, index_type(build.cx, Type::PTR));
        let mut bytes = Value::from(cx.int(wide, self.offset));
        for &(index, scale) in &self.terms {
            let term = build.mul(index, cx.int(wide, scale));
            bytes = build.add(term, bytes).into();
        }
        build.gep(Type::I8, self.base, &[bytes]).into()
    }
}
