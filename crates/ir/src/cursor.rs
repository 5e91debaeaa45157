//! Walking over a function while editing it.

use crate::{Block, Builder, Context, Function, InsertPoint, Inst, Value};

/// Visits each instruction once, in the order of the text, and lets the visitor replace or erase
/// it. What [`Cursor::build`] adds is not visited.
///
/// ```
/// # use passwright_core::IntOp;
/// # use passwright_ir::{Context, Cursor, Function, Op};
/// /// Rewrites `x + x` as `x << 1`.
/// fn doubles_to_shifts(function: &mut Function, cx: &Context) {
///     let mut cursor = Cursor::new(function, cx);
///     while let Some(inst) = cursor.next_inst() {
///         let data = *cursor.function.inst(inst);
///         if let (Op::Int(IntOp::Add), &[x, y]) = (data.op, cursor.function.operands(inst))
///             && x == y
///             && cx.int_width(data.ty) > Some(1)
///         {
///             let shift = cursor.build().shl(x, cx.int(data.ty, 1));
///             cursor.replace(shift);
///         }
///     }
/// }
/// ```
pub struct Cursor<'a> {
    /// The function. Edits through this must leave the current instruction in its place.
    pub function: &'a mut Function,
    cx: &'a Context,
    state: State,
}

#[derive(Clone, Copy)]
enum State {
    At(Inst),
    /// The next instruction to visit, or the end of the block.
    Before(Block, Option<Inst>),
    Done,
}

impl<'a> Cursor<'a> {
    /// A cursor before the first instruction.
    pub fn new(function: &'a mut Function, cx: &'a Context) -> Self {
        let state = Self::start_of(function, function.blocks().next());
        Self { function, cx, state }
    }

    fn start_of(function: &Function, block: Option<Block>) -> State {
        block.map_or(State::Done, |block| State::Before(block, function.first_inst(block)))
    }

    /// Moves to the next instruction.
    pub fn next_inst(&mut self) -> Option<Inst> {
        loop {
            match self.state {
                State::At(_) => _ = self.step_off(),
                State::Before(_, Some(next)) => {
                    self.state = State::At(next);
                    return Some(next);
                }
                State::Before(block, None) => {
                    self.state = Self::start_of(self.function, self.function.next_block(block))
                }
                State::Done => return None,
            }
        }
    }

    fn current(&self) -> Inst {
        let State::At(inst) = self.state else { panic!("the cursor is not at an instruction") };
        inst
    }

    fn step_off(&mut self) -> Inst {
        let inst = self.current();
        self.state = State::Before(self.function.block_of(inst), self.function.next_inst(inst));
        inst
    }

    /// A builder just before the current instruction.
    pub fn build(&mut self) -> Builder<'_> {
        let at = InsertPoint::Before(self.current());
        Builder::new(self.function, self.cx, at)
    }

    /// Makes every use of the current instruction a use of `value`, and erases it.
    pub fn replace(&mut self, value: impl Into<Value>) {
        let inst = self.step_off();
        self.function.replace_inst(inst, value);
    }

    /// Erases the current instruction.
    pub fn erase(&mut self) {
        let inst = self.step_off();
        self.function.erase(inst);
    }
}
