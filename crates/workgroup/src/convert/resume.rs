//! Makes a continuation of a piece whose barriers may be divergent.
//!
//! ```text
//!                      do for (id) if (status[id] == RUN) switch (point[id]) {
//! A                      case 0: A; point[id] = 1; status[id] = WAIT; continue
//! barrier()      =>      case 1: B; status[id] = DONE
//! B                    } while (release(status))
//! ```
//!
//! This is right wherever a barrier stands. A work-item that is done with the piece counts as
//! having arrived, as one that has returned does in CUDA.

use cranelift_entity::SecondaryMap;
use passwright_core::{Diagnostic, IntPredicate};
use passwright_ir::edit::{reopen, terminator};
use passwright_ir::{
    Block, Builder, CastOp, Constant, Context, Function, Global, InsertPoint, Inst, InstData,
    Linkage, Module, Op, Type, Value, ValueKind,
};

use super::Group;
use super::edit::{insert_after, next};
use super::frame::Copies;
use super::pieces::Piece;
use super::prepare::Form;
use super::retarget::name_taken;
use super::values::{Kind, Kinds, element};
use crate::Primitive;

/// The numbers that `release.ll` knows.
#[derive(Clone, Copy)]
enum Status {
    Run = 0,
    AtGroupBarrier = 1,
    AtWarpBarrier = 2,
    Done = 3,
    AtStep = 4,
    Yielding = 5,
}

/// The functions of `release.ll`, which decide who goes on after a round.
#[derive(Clone, Copy)]
pub(super) struct Release {
    pub warps: Global,
    pub steps: Global,
    pub group: Global,
}

/// The memory that all continuations of a kernel use in turn.
pub(super) struct Schedule {
    statuses: Inst,
    points: Inst,
    /// The operand of what each work-item waits at.
    masks: Inst,
    /// What [`Release::steps`] remembers from round to round.
    spinners: Inst,
}

impl Schedule {
    pub fn new(group: &mut Group<'_>, cx: &Context) -> Self {
        let [statuses, points, masks] =
            [Type::I8, Type::I32, Type::I64].map(|ty| group.add_array(cx, ty));
        let spinners = group.add_area(cx, Type::I64, Copies::One);
        let names = ["statuses", "points", "masks", "spinners"];
        for (array, name) in [statuses, points, masks, spinners].into_iter().zip(names) {
            group.function.set_name(array, name);
        }
        Self { statuses, points, masks, spinners }
    }

    pub fn run(
        &self,
        group: &mut Group<'_>,
        cx: &Context,
        form: &Form,
        piece: &mut Piece,
        kinds: &mut Kinds,
    ) {
        let (function, runtime) = (&mut group.function, group.runtime);
        let status = |status: Status| cx.int(Type::I8, status as i64);
        let calls = |it| Primitive::called_by(function, cx, it);
        let primitives: Vec<_> = piece.barriers.iter().filter_map(|&it| calls(it)).collect();
        let has_steps =
            primitives.iter().any(|it| matches!(it, Primitive::Step | Primitive::Yield));
        let round = insert_after(function, cx, piece.head);
        let test = insert_after(function, cx, round);
        let dispatch = insert_after(function, cx, test);
        let done = insert_after(function, cx, piece.exit);
        let last = insert_after(function, cx, done);
        let round_end = insert_after(function, cx, last);

        let mut build =
            Builder::new(function, cx, InsertPoint::Before(terminator(function, piece.head)));
        for (array, bytes) in [(self.statuses, 1), (self.points, 4)] {
            let size = build.mul(form.items, cx.int(Type::I64, bytes));
            let arguments =
                [array.into(), status(Status::Run).into(), size.into(), Constant::FALSE.into()];
            build.intrinsic("llvm.memset.p0.i64", Type::VOID, &arguments);
        }
        if has_steps {
            build.store(cx.int(Type::I64, 0), self.spinners);
        }
        let mut build = reopen(function, cx, test);
        let own_status = element(&mut build, runtime, Type::I8, self.statuses);
        let own_point = element(&mut build, runtime, Type::I32, self.points);
        let own_mask = element(&mut build, runtime, Type::I64, self.masks);
        let current = build.load(Type::I8, own_status);
        let runs = build.icmp(IntPredicate::Eq, current, status(Status::Run));
        build.branch(runs, dispatch, last);
        build.move_to(InsertPoint::Start(done)).store(status(Status::Done), own_status);

        let mut cases = Vec::new();
        for ((number, &barrier), primitive) in (1..).zip(&piece.barriers).zip(&primitives) {
            let (block, point) = (function.block_of(barrier), cx.int(Type::I32, number));
            let resume = next(function, block);
            let operand = function.operands(barrier).get(1).copied();
            let waiting = match primitive {
                Primitive::WarpBarrier => Status::AtWarpBarrier,
                Primitive::Step => Status::AtStep,
                Primitive::Yield => Status::Yielding,
                _ => Status::AtGroupBarrier,
            };
            let mut build = reopen(function, cx, block);
            build.store(point, own_point);
            build.store(status(waiting), own_status);
            if let Some(mut operand) = operand {
                if *primitive == Primitive::Yield {
                    operand = build.cast(CastOp::ZExt, operand, Type::I64).into();
                }
                build.store(operand, own_mask);
            }
            build.jump(last);
            if *primitive == Primitive::WarpBarrier {
                let met = build.move_to(InsertPoint::Start(resume)).load(Type::I64, own_mask);
                function.replace_uses(barrier, met);
                kinds[met] = Kind::Stored;
            }
            function.erase(barrier);
            cases.push((point, resume));
        }
        let mut build = reopen(function, cx, dispatch);
        let point = build.load(Type::I32, own_point);
        build.switch(point, piece.blocks[0], &cases);

        let mut build = reopen(function, cx, round_end);
        let warp = cx.int(Type::I64, form.warp_size.into());
        let arguments = [self.statuses.into(), self.masks.into(), form.items, warp.into()];
        let mut any_goes = Value::from(Constant::FALSE);
        if primitives.contains(&Primitive::WarpBarrier) {
            any_goes = build.call(runtime.release.warps, &arguments).into();
        }
        if has_steps {
            let arguments = [&arguments[..], &[any_goes, self.spinners.into()]].concat();
            any_goes = build.call(runtime.release.steps, &arguments).into();
        }
        let again =
            build.call(runtime.release.group, &[self.statuses.into(), form.items, any_goes]);
        build.branch(again, round, piece.tail);

        piece.blocks.splice(0..0, [test, dispatch]);
        piece.blocks.extend([done, last]);
        piece.last = last;
    }
}

impl Release {
    /// Adds the functions, which have only integers and pointers, to `module`.
    pub fn define(module: &mut Module) -> Result<Self, Diagnostic> {
        let library =
            passwright_llvm::read(include_bytes!("release.ll")).expect("the text is valid");
        let mut define = |name: &str| {
            let source = library.find_function(name).expect("the text defines it");
            let parameters = library.context().signature(source.global()).params();
            if module.context().find_global(name).is_some() {
                return Err(name_taken(module.context(), name));
            }
            let (copy, cx) =
                module.add_function(name, Type::I1, parameters).expect("the name is free");
            copy_body(source, library.context(), copy, cx);
            let global = copy.global();
            module.context_mut().edit_global(global, |data| data.linkage = Linkage::Internal);
            Ok(global)
        };
        Ok(Self {
            warps: define("passwright.release.warps")?,
            steps: define("passwright.release.steps")?,
            group: define("passwright.release.group")?,
        })
    }
}

fn copy_body(source: &Function, from: &Context, copy: &mut Function, cx: &Context) {
    let mut blocks = SecondaryMap::<Block, Option<Value>>::new();
    let mut insts = SecondaryMap::<Inst, Option<Value>>::new();
    for block in source.blocks() {
        let new = copy.add_block();
        blocks[block] = Some(new.into());
        for inst in source.insts(block) {
            let data = InstData::new(source.op(inst), source.inst(inst).ty);
            insts[inst] = Some(copy.insert(InsertPoint::End(new), data, &[]).into());
        }
    }
    for (inst, new) in source.all_insts().zip(copy.all_insts().collect::<Vec<_>>()) {
        debug_assert!(!matches!(source.op(inst), Op::Call(_)));
        for operand in source.operands(inst) {
            let value = match operand.kind() {
                ValueKind::Inst(inst) => insts[inst],
                ValueKind::Block(block) => blocks[block],
                ValueKind::Param(param) => Some(copy.param(param.index())),
                ValueKind::Constant(it) => {
                    from.as_int(it).map(|it| cx.int_constant(it.clone()).into())
                }
            };
            copy.push_operand(new, value.expect("the text has no other operands"));
        }
    }
}
