//! The statements of a generated kernel.

use super::writer::{Reach, Writer};

impl Writer<'_> {
    pub fn statement(&mut self, reach: Reach, depth: u32) {
        let weigh = |weight, is_allowed| if is_allowed { weight } else { 0 };
        let (together, nests) = (reach == Reach::Group, depth > 0);
        type Statement = fn(&mut Writer<'_>, Reach, u32);
        let statements: [(u32, Statement); 23] = [
            (8, |it, _, _| it.assign('v', Reach::Item)),
            (weigh(4, together), |it, _, _| it.assign('u', Reach::Group)),
            (5, |it, _, _| it.write_local()),
            (3, |it, _, _| it.write_private()),
            (3, |it, _, _| it.accumulate()),
            (7, |it, _, _| it.read_by_pattern()),
            (2, |it, _, _| it.read_from_end()),
            (5, |it, _, _| it.use_row()),
            (2, |it, _, _| it.use_vector()),
            (2, |it, _, _| it.divide_if_possible()),
            (weigh(1, together), |it, _, _| it.histogram()),
            (1, |it, _, _| it.count()),
            (1, |it, _, _| it.assertion()),
            (weigh(10, together), |it, _, _| it.barrier()),
            (weigh(4, nests), |it, _, depth| it.graph(Reach::Item, depth - 1)),
            (weigh(2, nests), |it, reach, depth| it.graph(reach, depth - 1)),
            (weigh(7, nests), |it, _, depth| it.guard(depth - 1)),
            (weigh(1, nests && together), |it, _, depth| it.shared_tail(depth - 1)),
            (weigh(3, together && self.has_helper), |it, _, _| it.call()),
            (weigh(2, self.returns_early && reach != Reach::Warp), |it, reach, _| {
                it.early_return(reach)
            }),
            (weigh(6, self.uses_warps && reach != Reach::Item), |it, _, depth| it.warp(depth)),
            (weigh(8, self.uses_lockstep && reach != Reach::Item), |it, _, _| it.volatile_warp()),
            (weigh(3, self.spins && together && !self.returns_early), |it, _, _| it.spin()),
        ];
        self.dice.weighted(&statements)(self, reach, depth);
    }

    fn assign(&mut self, kind: char, reach: Reach) {
        let (value, slot) = (self.expression(reach, 2), self.variable(kind));
        self.store(&value, &slot);
    }

    pub fn barrier(&mut self) {
        self.line(match self.is_cuda {
            true => "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)",
            false => "call spir_func void @_Z7barrierj(i32 1)",
        });
        let phase = self.load("%phase.slot");
        let other = self.value(&format!("xor i32 {phase}, 64"));
        self.store(&other, "%phase.slot");
    }

    /// The address of an element of the half that is written now, or with `flip` 64 of the other.
    fn tile(&mut self, index: &str, flip: u32) -> String {
        let phase = self.load("%phase.slot");
        let half = self.value(&format!("xor i32 {phase}, {flip}"));
        let index = self.value(&format!("add i32 {half}, {index}"));
        let base = "getelementptr (i8, ptr addrspace(3) @tile, i64 8)";
        let address =
            self.value(&format!("getelementptr i32, ptr addrspace(3) {base}, i32 {index}"));
        self.local_pointer(&address)
    }

    /// `address` with its type, which in CUDA is that of a generic pointer.
    pub fn local_pointer(&mut self, address: &str) -> String {
        match self.is_cuda {
            true => format!(
                "ptr {}",
                self.value(&format!("addrspacecast ptr addrspace(3) {address} to ptr"))
            ),
            false => format!("ptr addrspace(3) {address}"),
        }
    }

    pub fn write_local(&mut self) {
        let (slot, address) = (self.variable('v'), self.tile("%local", 0));
        let value = self.load(&slot);
        self.line(&format!("store i32 {value}, {address}"));
    }

    /// An element of the private array, or of the struct that was passed by value.
    fn private(&mut self) -> String {
        let (base, last) = self.dice.pick(&[("%private", 3), ("%private", 3), ("%pair", 1)]);
        let reach = self.dice.pick(&[Reach::Group, Reach::Item]);
        let index = self.expression(reach, 0);
        let index = self.value(&format!("and i32 {index}, {last}"));
        self.value(&format!("getelementptr i32, ptr {base}, i32 {index}"))
    }

    fn write_private(&mut self) {
        let (value, address) = (self.expression(Reach::Item, 1), self.private());
        self.store(&value, &address);
    }

    /// A load whose result is the same for all in `reach`.
    pub fn read_memory(&mut self, reach: Reach) -> String {
        let slot = self.variable(if reach == Reach::Item { 'v' } else { 'u' });
        let index = self.load(&slot);
        let address = match self.dice.below(5) {
            0 if reach == Reach::Item => format!("ptr {}", self.private()),
            1 if reach == Reach::Item => self.tile("%local", 64),
            0..=2 => {
                let (pointer, index) =
                    (self.global_pointer(), self.value(&format!("and i32 {index}, 63")));
                format!(
                    "{pointer} {}",
                    self.value(&format!("getelementptr i32, {pointer} %in, i32 {index}"))
                )
            }
            _ => {
                let index = self.value(&format!("urem i32 {index}, %local.count"));
                self.tile(&index, 64)
            }
        };
        self.value(&format!("load i32, {address}"))
    }

    /// Mixes `value` into one of the work-item's four results.
    pub fn write_out(&mut self, column: usize, value: &str) {
        let (pointer, index) =
            (self.global_pointer(), self.value(&format!("add i32 %item, {}", 256 * column)));
        let address = self.value(&format!("getelementptr i32, {pointer} %out, i32 {index}"));
        let old = self.value(&format!("load i32, {pointer} {address}"));
        let scaled = self.value(&format!("mul i32 {old}, 5"));
        let sum = self.value(&format!("add i32 {scaled}, {value}"));
        let new = self.value(&format!("add i32 {sum}, 1"));
        self.line(&format!("store i32 {new}, {pointer} {address}"));
    }

    fn accumulate(&mut self) {
        let (value, column) = (self.expression(Reach::Item, 1), self.dice.below(4));
        self.write_out(column, &value);
    }

    fn count(&mut self) {
        let (value, pointer) = (self.expression(Reach::Item, 0), self.global_pointer());
        self.value(&format!("atomicrmw add {pointer} %count, i32 {value} monotonic"));
    }

    fn assertion(&mut self) {
        let (fails, holds) = (self.label(), self.label());
        let is_wrong = self.value("icmp uge i32 %local, %local.count");
        self.branch(&is_wrong, &fails, &holds);
        self.line(&format!("call void @llvm.trap()\nunreachable\n{holds}:"));
    }

    fn some_statements(&mut self, depth: u32) {
        self.accumulate();
        for _ in 0..self.dice.below(3) {
            self.statement(Reach::Item, depth);
        }
    }

    /// A test of an id, or of a sum that may wrap around within the group.
    fn guard(&mut self, depth: u32) {
        let register = if self.is_cuda { "tid" } else { self.dice.pick(&["tid", "tid", "global"]) };
        let axis = self.dice.pick(&[0, 0, 0, 1, 2]);
        let (mut subject, mut bound) = (self.query(register, axis), self.number());
        if self.dice.chance(50) {
            bound = self.expression(Reach::Group, 1);
        } else if self.dice.chance(50) {
            let small = self.choice(Reach::Group);
            bound = self.value(&format!("sub i32 1, {small}"));
        }
        if self.dice.chance(25) {
            let (op, offset) = (self.dice.pick(&["add", "add", "sub", "xor"]), self.number());
            subject = self.value(&format!("{op} i32 {subject}, {offset}"));
        }
        let [then, otherwise, join] = [(); 3].map(|()| self.label());
        let has_else = self.dice.chance(40);
        let second = if has_else { &otherwise } else { &join };
        if self.dice.chance(15) {
            self.line(&format!("switch i32 {subject}, label %{join} [i32 0, label %{then} i32 3, label %{second}]\n{then}:"));
        } else {
            let condition = match self.dice.below(6) {
                0 => self.comparison(&bound, &subject),
                1 => self.wide_comparison(&subject, &bound),
                _ => self.comparison(&subject, &bound),
            };
            self.branch(&condition, &then, second);
        }
        self.some_statements(depth);
        if has_else {
            if self.dice.chance(25) {
                let falls_through = self.condition(Reach::Item);
                self.branch(&falls_through, &otherwise, &join);
            } else {
                self.jump(&join, &otherwise);
            }
            self.some_statements(depth);
        }
        self.jump(&join, &join);
    }

    fn wide_comparison(&mut self, left: &str, right: &str) -> String {
        let (cast, predicate) =
            (self.dice.pick(&["zext", "sext"]), self.dice.pick(&["slt", "ule", "sge", "eq"]));
        let [left, right] =
            [left, right].map(|value| self.value(&format!("{cast} i32 {value} to i64")));
        self.value(&format!("icmp {predicate} i64 {left}, {right}"))
    }

    /// Divergent code that is entered both after a barrier and without one.
    fn shared_tail(&mut self, depth: u32) {
        let [first, tail, join] = [(); 3].map(|()| self.label());
        let condition = self.condition(Reach::Group);
        self.branch(&condition, &first, &tail);
        self.barrier();
        let condition = self.condition(Reach::Item);
        self.branch(&condition, &tail, &join);
        self.some_statements(depth);
        self.jump(&join, &join);
    }

    fn call(&mut self) {
        let (phase, seed) = (self.load("%phase.slot"), self.expression(Reach::Item, 0));
        self.store(&phase, "%phase.shared");
        let pointer = self.global_pointer();
        let result = self.value(&format!(
            "call i32 @helper({pointer} %out, {pointer} %in, {pointer} %count, i32 %n, \
             ptr byval({{i32, i32}}) %pair, ptr %phase.shared, i32 {seed})"
        ));
        let (phase, slot) = (self.load("%phase.shared"), self.variable('v'));
        self.store(&phase, "%phase.slot");
        self.store(&result, &slot);
    }

    /// In CUDA, some work-items may return while the others go on to barriers.
    pub fn early_return(&mut self, reach: Reach) {
        if reach == Reach::Item && !self.is_cuda {
            return;
        }
        let ([leave, stay], reach) =
            ([(); 2].map(|()| self.label()), if self.is_cuda { Reach::Item } else { reach });
        let choice = self.choice(reach);
        let condition = self.value(&format!("icmp eq i32 {choice}, 3"));
        self.branch(&condition, &leave, &stay);
        let result = self.digest();
        self.write_out(1, &result);
        self.line(&format!("ret void\n{stay}:"));
    }

    /// In CUDA, lanes may meet at different calls.
    fn vote_in_both_arms(&mut self) {
        let ([then, otherwise, join], condition) =
            ([(); 3].map(|()| self.label()), self.condition(Reach::Item));
        self.branch(&condition, &then, &otherwise);
        for (column, next) in [(1, &otherwise), (2, &join)] {
            let vote = self.condition(Reach::Item);
            let ballot =
                self.value(&format!("call i32 @llvm.nvvm.vote.ballot.sync(i32 -1, i1 {vote})"));
            self.write_out(column, &ballot);
            self.jump(&join, next);
        }
    }

    /// A collective of each warp, or code that only some warps run.
    pub fn warp(&mut self, depth: u32) {
        if depth > 0 && self.dice.chance(35) {
            return self.graph(Reach::Warp, depth - 1);
        }
        if self.is_cuda && self.dice.chance(15) {
            return self.vote_in_both_arms();
        }
        let result = if self.shuffles && self.dice.chance(50) {
            self.shuffle()
        } else if self.is_cuda {
            let vote = self.condition(Reach::Item);
            self.value(&format!("call i32 @llvm.nvvm.vote.ballot.sync(i32 -1, i1 {vote})"))
        } else {
            let value = self.expression(Reach::Item, 0);
            self.value(&format!("call spir_func i32 @_Z20sub_group_reduce_addj(i32 {value})"))
        };
        let slot = self.variable('v');
        self.store(&result, &slot);
    }
}
