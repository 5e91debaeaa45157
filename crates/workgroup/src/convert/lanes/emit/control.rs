//! Control flow for a vector of work-items.
//!
//! ```text
//!                          if (all(c))      A without a mask
//! if (c) A           =>    else if (any(c)) A under the mask c
//! x = phi(a, b)            x = select(c, a, b)
//! ```
//!
//! A uniform branch stays a branch. The arms of any other run one after the other, and a loop goes
//! round for as long as some lane does. An edge to a join only notes its lanes and their values, and
//! the join runs when its turn comes in the [order](super::super::order).

use passwright_ir::edit::{target, terminator};
use passwright_ir::{AttachmentKind, Block, Constant, Inst, Op, Type, Value};

use super::super::shapes::{Form, Parting};
use super::{Emitter, Mask, Odds, Part, Slot};

/// An arm with at most this many instructions and no effect costs less than the test to skip it.
const SHORT: usize = 10;

/// The blocks that start a turn of a loop.
#[derive(Clone, Copy)]
pub(super) struct Restart {
    /// For as long as all lanes are active, if that case has its own code.
    full: Option<Block>,
    other: Block,
}

impl Emitter<'_, '_> {
    /// Emits `block` and its subtree.
    pub(super) fn region(&mut self, block: Block, mask: Mask) {
        if self.shapes.body.order[block].is_header {
            self.cycle(block, mask)
        } else {
            self.run(block, mask)
        }
    }

    fn run(&mut self, first: Block, mask: Mask) {
        let (body, mut next) = (self.shapes.body, Some(first));
        while let Some(block) = next.take() {
            body.function.insts(block).for_each(|inst| self.instruction(inst, mask));
            let children = &body.order[block].children;
            let joins: Vec<_> =
                children.iter().copied().filter(|&it| !body.order[it].is_direct).collect();
            joins.iter().for_each(|&join| self.await_lanes(join));
            match *body.function.operands(terminator(&body.function, block)) {
                [condition, yes, no] => self.branch(block, condition, [yes, no].map(target), mask),
                // A long line of blocks must not deepen the recursion.
                [to] if children[..] == [target(to)] && !body.order[target(to)].is_header => {
                    self.edge(block, target(to), mask);
                    next = Some(target(to));
                }
                [to] => self.follow(block, target(to), mask),
                _ => {}
            }
            for &join in &joins {
                let partial = self.shapes.arrivals[join].partial;
                if partial != Parting::Never {
                    let lanes = self.read(Slot::Mask(join), self.wide(Type::I1));
                    self.enter(join, lanes, mask, partial);
                } else if body.order[join].may_be_passed {
                    let is_reached = self.read(Slot::Reached(join), Type::I1);
                    self.when(is_reached, |this| this.run(join, mask));
                } else if joins.last() == Some(&join) {
                    next = Some(join);
                } else {
                    self.run(join, mask);
                }
            }
        }
    }

    /// Notes that no lane has come to `join` yet.
    fn await_lanes(&mut self, join: Block) {
        let none = self.splat(Constant::FALSE.into());
        if self.shapes.arrivals[join].partial != Parting::Never {
            self.write(Slot::Mask(join), none);
        } else if self.shapes.body.order[join].may_be_passed {
            self.write(Slot::Reached(join), Constant::FALSE.into());
        }
        self.shapes.body.function.phis(join).for_each(|phi| self.forget(phi));
    }

    /// Keeps what the slots of `inst` held in an earlier turn from staying live.
    fn forget(&mut self, inst: Inst) {
        for (part, ty) in self.passed_parts(inst) {
            self.write(Slot::Value(inst, part), self.build.cx.poison(ty).into());
        }
    }

    fn branch(&mut self, block: Block, condition: Value, targets: [Block; 2], mask: Mask) {
        let (order, parting) = (&self.shapes.body.order, self.shapes.parting(condition));
        if parting == Parting::Never {
            let condition = self.scalar(condition);
            self.choose(condition, Odds::Unknown, |this, holds| {
                this.follow(block, targets[usize::from(!holds)], mask);
                Vec::new()
            });
            return;
        }
        let (yes, none) = (self.vector(condition), self.splat(Constant::FALSE.into()));
        let all = self.mask_value(None);
        let no = self.build.xor(yes, all).into();
        // Unlike `and`, a `select` keeps out the poison of lanes that are not active.
        let masks = [yes, no]
            .map(|lanes| mask.map_or(lanes, |mask| self.build.select(mask, lanes, none).into()));
        let edges = targets.into_iter().zip(masks);
        edges.clone().for_each(|(to, lanes)| self.edge(block, to, Some(lanes)));
        for (to, lanes) in edges.filter(|&(to, _)| order[to].is_direct) {
            if self.is_short(to) {
                self.run(to, Some(lanes));
            } else {
                self.enter(to, lanes, mask, parting);
            }
        }
    }

    /// Whether the arm `block` may run with no lane active, and is cheap.
    fn is_short(&self, block: Block) -> bool {
        let (body, cx) = (self.shapes.body, self.build.cx);
        let is_harmless = |inst| match body.function.op(inst) {
            Op::Jump => !body.order[target(body.function.operand(inst, 0))].is_header,
            Op::Call(_) if body.id(cx, inst).is_some() => true,
            Op::Call(_) => {
                body.function.intrinsic(cx, inst).and_then(super::intrinsics::cycles).is_some()
            }
            _ => body.function.is_speculatable(cx, inst),
        };
        let node = &body.order[block];
        node.children.is_empty()
            && node.size <= SHORT
            && body.function.insts(block).all(is_harmless)
    }

    /// Emits `block` for `lanes`, which are some of `outer` and may be none.
    fn enter(&mut self, block: Block, lanes: Value, outer: Mask, parting: Parting) {
        let masked = |this: &mut Self| {
            let is_any = this.any(lanes);
            this.when(is_any, |this| this.run(block, Some(lanes)));
        };
        if outer.is_some() || !self.duplicates(block, parting) {
            return masked(self);
        }
        let are_all = self.all(lanes);
        self.choose(are_all, Odds::Unknown, |this, is_full| {
            if is_full {
                this.run(block, None)
            } else {
                masked(this)
            }
            Vec::new()
        });
    }

    /// Decides whether the subtree of `block` gets a second copy without masks.
    fn duplicates(&mut self, block: Block, parting: Parting) -> bool {
        let (body, size) = (self.shapes.body, self.shapes.body.order[block].size);
        let mut insts = body.order.subtree(block).iter().flat_map(|&it| body.function.insts(it));
        let is_worth = size <= self.allowance.duplicates
            && (parting == Parting::Seldom || !self.vectors.has_masks(1))
            && insts.any(|inst| self.groups.of(inst).is_some());
        self.allowance.duplicates -= if is_worth { size } else { 0 };
        is_worth
    }

    /// Takes the edge with all of `mask`, and emits its target if that is next.
    fn follow(&mut self, from: Block, to: Block, mask: Mask) {
        let order = &self.shapes.body.order;
        self.edge(from, to, mask);
        if order[to].position <= order[from].position {
            self.go_round(to, mask);
        } else if order[to].is_direct {
            self.region(to, mask);
        }
    }

    /// Notes that the lanes of `mask` come to `to`, with their inputs of its phis.
    fn edge(&mut self, from: Block, to: Block, mask: Mask) {
        let (body, arrival) = (self.shapes.body, self.shapes.arrivals[to]);
        let is_join = !body.order[to].is_direct;
        for phi in body.function.phis(to) {
            let input = body.function.phi_input(phi, from).expect("a phi has each edge's input");
            self.pass(input, phi, mask.filter(|_| is_join && arrival.apart != Parting::Never));
        }
        if is_join && arrival.partial != Parting::Never {
            let (before, lanes) =
                (self.read(Slot::Mask(to), self.wide(Type::I1)), self.mask_value(mask));
            let both = self.build.or(before, lanes);
            self.write(Slot::Mask(to), both.into());
        } else if is_join && body.order[to].may_be_passed {
            self.write(Slot::Reached(to), Constant::TRUE.into());
        }
    }

    /// The parts that a phi or a copy gets through slots, with their types.
    pub(super) fn passed_parts(&self, inst: Inst) -> Vec<(Part, Type)> {
        let ty = self.shapes.body.function.inst(inst).ty;
        match self.shapes[inst].form {
            Form::Scalar => vec![(Part::Base, ty)],
            Form::Tracked => {
                vec![(Part::Base, ty), (Part::Holds, Type::I1), (Part::Vector, self.wide(ty))]
            }
            _ => vec![(Part::Vector, self.wide(ty))],
        }
    }

    /// Makes `value` that of `receiver`, a phi or a copy, in the lanes of `mask`.
    pub(super) fn pass(&mut self, value: Value, receiver: Inst, mask: Mask) {
        for (part, ty) in self.passed_parts(receiver) {
            let (slot, pattern) = (Slot::Value(receiver, part), self.shapes.pattern(value));
            let mut new = match (part, pattern) {
                (Part::Base, Some(pattern)) => self.first(pattern),
                (Part::Holds, Some(pattern)) => self.term(pattern.holds),
                _ => self.vector(value),
            };
            if let Some(mask) = mask {
                let old = self.read(slot, ty);
                new = self.build.select(mask, new, old).into();
            }
            self.write(slot, new);
        }
    }

    fn cycle(&mut self, header: Block, mask: Mask) {
        let (body, apart) = (self.shapes.body, self.shapes.arrivals[header].apart);
        body.leaving.get(&header).into_iter().flatten().for_each(|&copy| self.forget(copy));
        let [other, after] = [(); 2].map(|()| self.build.function.add_block());
        if apart != Parting::Never && mask.is_none() && self.duplicates(header, apart) {
            let full = self.build.function.add_block();
            self.build.jump(full);
            self.build.switch_to(full);
            self.loops.insert(header, Restart { full: Some(full), other });
            self.scoped(|this| this.run(header, None));
            self.build.jump(after);
        } else {
            let lanes = self.mask_value(mask);
            self.write(Slot::Mask(header), lanes);
            self.build.jump(other);
        }
        self.build.switch_to(other);
        self.loops.insert(header, Restart { full: None, other });
        let mask = if apart == Parting::Never {
            mask
        } else {
            Some(self.read(Slot::Mask(header), self.wide(Type::I1)))
        };
        self.scoped(|this| this.run(header, mask));
        self.build.jump(after);
        self.build.switch_to(after);
    }

    /// Ends a latch. That is the last block of its loop, so skipping it ends the loop.
    fn go_round(&mut self, header: Block, mask: Mask) {
        let (Restart { full, other }, lanes) = (self.loops[&header], self.mask_value(mask));
        self.write(Slot::Mask(header), lanes);
        if let Some(full) = full {
            let are_all = self.all(lanes);
            self.build.branch(are_all, full, other);
        } else {
            let (jump, is_uniform) =
                (self.build.jump(other), self.shapes.arrivals[header].apart == Parting::Never);
            let hints = self.shapes.body.hints.get(&header).copied().filter(|_| is_uniform);
            self.build.function.set_attachment(self.build.cx, jump, AttachmentKind::LOOP, hints);
        }
        let never = self.build.function.add_block();
        self.build.switch_to(never);
    }
}
