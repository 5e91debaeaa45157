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
use passwright_ir::{
    Block, Builder, Constant, Context, Function, Global, InsertPoint, Inst, InstData, Linkage,
    Module, Op, Type, Value, ValueKind,
};

use super::Group;
use super::pieces::Piece;
use super::prepare::Form;
use super::retarget::name_taken;
use super::values::{Kind, Kinds, element};
use crate::edit::{insert_after, next, reopen, terminator};

/// The numbers that `release.ll` knows.
#[derive(Clone, Copy)]
enum Status {
    Run = 0,
    AtGroupBarrier = 1,
    AtWarpBarrier = 2,
    Done = 3,
}

/// The arrays that all continuations of a kernel use in turn.
pub(super) struct Schedule {
    statuses: Inst,
    points: Inst,
    masks: Inst,
}

impl Schedule {
    pub fn new(group: &mut Group<'_>, cx: &Context) -> Self {
        let [statuses, points, masks] =
            [Type::I8, Type::I32, Type::I64].map(|ty| group.add_array(cx, ty));
        for (array, name) in [(statuses, "statuses"), (points, "points"), (masks, "masks")] {
            group.function.set_name(array, name);
        }
        Self { statuses, points, masks }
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
        let mut build = reopen(function, cx, test);
        let own_status = element(&mut build, runtime, Type::I8, self.statuses);
        let own_point = element(&mut build, runtime, Type::I32, self.points);
        let own_mask = element(&mut build, runtime, Type::I64, self.masks);
        let current = build.load(Type::I8, own_status);
        let runs = build.icmp(IntPredicate::Eq, current, status(Status::Run));
        build.branch(runs, dispatch, last);
        build.move_to(InsertPoint::Start(done)).store(status(Status::Done), own_status);

        let mut cases = Vec::new();
        for (number, &barrier) in (1..).zip(&piece.barriers) {
            let (block, point) = (function.block_of(barrier), cx.int(Type::I32, number));
            let resume = next(function, block);
            let mask = function.operands(barrier).get(1).copied();
            let mut build = reopen(function, cx, block);
            build.store(point, own_point);
            build.store(
                status(mask.map_or(Status::AtGroupBarrier, |_| Status::AtWarpBarrier)),
                own_status,
            );
            if let Some(mask) = mask {
                build.store(mask, own_mask);
            }
            build.jump(last);
            if mask.is_some() {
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
        let again = build.call(runtime.release, &arguments);
        build.branch(again, round, piece.tail);

        piece.blocks.splice(0..0, [test, dispatch]);
        piece.blocks.extend([done, last]);
        piece.last = last;
    }
}

/// Adds the function of `release.ll`, which has only integers and pointers.
pub(super) fn define_release(module: &mut Module) -> Result<Global, Diagnostic> {
    const NAME: &str = "passwright.release";
    let library = passwright_llvm::read(include_bytes!("release.ll")).expect("the text is valid");
    let (source, signature) =
        (&library.functions()[0], [Type::PTR, Type::PTR, Type::I64, Type::I64]);
    if module.context().find_global(NAME).is_some() {
        return Err(name_taken(module.context(), NAME));
    }
    let (copy, cx) = module.add_function(NAME, Type::I1, &signature).expect("the name is free");
    copy_body(source, library.context(), copy, cx);
    let global = copy.global();
    module.context_mut().edit_global(global, |data| data.linkage = Linkage::Internal);
    Ok(global)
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
