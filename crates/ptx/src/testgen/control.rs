//! Statements: branches, loops, scopes, calls and barriers.

use super::memory::{ARRAYS, Whose};
use super::values::{CLASSES, Class};
use super::writer::Writer;

const DEEPEST: u32 = 4;

const MEET: &str = ".func meet() { bar.sync 0; ret; }\n";
const TWICE: &str = ".func (.param .b32 result) twice(.param .b32 value) {
    .reg .b32 %v; ld.param.u32 %v, [value]; add.u32 %v, %v, %v; st.param.u32 [result], %v; ret;
}\n";
const SWAP: &str = ".func (.reg .b32 a, .reg .b32 b) swap(.reg .b32 c, .reg .b32 d) {
    mov.u32 a, 3; add.u32 b, a, c; mov.u32 a, d; ret;
}\n";

type Statement<'d> = fn(&mut Writer<'d>);

impl<'d> Writer<'d> {
    pub fn statement(&mut self) {
        self.budget = self.budget.saturating_sub(1);
        let nests = u32::from(self.depth < DEEPEST);
        let meets = u32::from(self.is_uniform);
        let choices: [(u32, Statement<'d>); 14] = [
            (self.recipe.arithmetic, Self::arithmetic),
            (self.recipe.memory, Self::access),
            (self.recipe.memory / 12, Self::interference),
            (meets * self.recipe.memory / 20, Self::neighbours),
            (10, Self::observe_any),
            (5 * nests, Self::choice),
            (3 * nests, Self::counted_loop),
            (2 * nests, Self::tangle),
            (nests * meets * (1 + self.recipe.memory / 12), Self::phase),
            (nests, Self::scope),
            (meets, Self::write_common),
            (meets, Self::exchange),
            (1, Self::call),
            (u32::from(self.depth > 0), Self::leave),
        ];
        self.dice.weighted(&choices)(self);
    }

    fn observe_any(&mut self) {
        let class = CLASSES[self.dice.pick(&[0, 0, 0, 0, 0, 1, 2, 3, 4, 5])].class;
        let value = self.source(class);
        self.observe(class, &value);
    }

    /// A few statements that every path through them runs, so that what they make stays known.
    fn statements(&mut self) {
        self.depth += 1;
        for _ in 0..self.dice.between(1..=6).min(self.budget) {
            self.statement();
        }
        self.depth -= 1;
    }

    /// A few statements that a path may miss. They are reached by all threads together only if the
    /// way here `is_uniform`.
    fn block(&mut self, is_uniform: bool) {
        let (counts, pointers) = (self.values.each_ref().map(Vec::len), self.pointers.len());
        let outer = self.is_uniform;
        self.is_uniform &= is_uniform;
        self.statements();
        self.observe_any();
        self.is_uniform = outer;
        self.values.iter_mut().zip(counts).for_each(|(values, count)| values.truncate(count));
        self.pointers.truncate(pointers);
    }

    /// A guard for a branch, which all threads take alike if it `is_uniform`.
    fn condition(&mut self, is_uniform: bool) -> String {
        let sense = self.dice.pick(&["", "!"]);
        if !is_uniform {
            return format!("@{sense}{}", self.source(Class::Predicate));
        }
        self.expand("", "setp.<eq|lt|ne|ge>.s32 %go, $u, #u");
        format!("@{sense}%go")
    }

    fn choice(&mut self) {
        let (other, end, is_uniform) = (self.name("L"), self.name("L"), self.dice.chance(50));
        let guard = self.condition(is_uniform);
        self.line(format!("{guard} bra {other}"));
        self.block(is_uniform);
        let has_else = self.dice.chance(50);
        if has_else {
            self.line(format!("bra {end}"));
        }
        self.mark(format!("{other}:"));
        if has_else {
            self.block(is_uniform);
            self.mark(format!("{end}:"));
        }
    }

    /// Sets a counter to at most three turns, and gives it.
    fn fuel(&mut self, is_uniform: bool) -> String {
        let fuel = self.name("%fuel");
        let source = if is_uniform { "#u" } else { "#r" };
        self.expand("", &format!("<and.b32 {fuel}, {source}, 3|mov.u32 {fuel}, 2>"));
        fuel
    }

    fn turn_back(&mut self, fuel: &str, label: &str) {
        self.line(format!(
            "sub.s32 {fuel}, {fuel}, 1; setp.gt.s32 %go, {fuel}, 0; @%go bra {label}"
        ));
    }

    fn counted_loop(&mut self) {
        let (head, is_uniform) = (self.name("L"), self.dice.chance(60));
        let (fuel, outer) = (self.fuel(is_uniform), self.is_uniform);
        self.mark(format!("{head}:"));
        // The body runs at least once. Its uniform values last only if all run it equally often.
        self.is_uniform &= is_uniform;
        self.expand("", &format!("<mov.u32 $R, {fuel}|add.s32 $R, $r, {fuel}>"));
        self.statements();
        self.is_uniform = outer;
        self.turn_back(&fuel, &head);
    }

    /// Blocks that branch to each other at random, so that cycles may have several entries.
    fn tangle(&mut self) {
        let (count, is_uniform) = (self.dice.between(2..=4) as usize, self.dice.chance(50));
        let labels: Vec<String> = (0..=count).map(|_| self.name("L")).collect();
        let fuel = self.fuel(is_uniform);
        if self.dice.chance(25) {
            let list = self.name("L");
            self.expand("", &format!("and.b32 %t0, {}, 1", if is_uniform { "$u" } else { "$r" }));
            let other = &labels[1 + self.dice.below(count)];
            self.line(format!(
                "{list}: .branchtargets {}, {other}; brx.idx %t0, {list}",
                labels[0]
            ));
        }
        for (index, label) in labels.iter().enumerate() {
            let target = self.dice.below(labels.len());
            if target >= index {
                let guard = self.condition(is_uniform);
                self.line(format!("{guard} bra {}", labels[target]));
            } else {
                self.turn_back(&fuel, &labels[target]);
            }
            self.mark(format!("{label}:"));
            if index < count {
                self.block(is_uniform);
            }
        }
    }

    /// Lets a thread and its partner, or else the `whole` block, see each other's writes.
    pub fn barrier(&mut self, whole: bool) {
        match self.dice.weighted(&[(5, 0), (1, 1), (1, 2), (1, 3), (3 * u32::from(!whole), 4)]) {
            0 => self.line("bar.sync 0"),
            1 => self.line("mov.u32 %t0, 1; barrier.sync %t0"),
            2 => self.expand("", "bar.red.<popc.u32 $R|or.pred $P|and.pred $P>, 2, $p"),
            3 => {
                self.callees.push(MEET);
                self.line("call meet");
            }
            _ => self.line("bar.warp.sync -1"),
        }
    }

    /// Statements between two barriers, in which the arrays have other owners.
    fn phase(&mut self) {
        let outer = self.owners;
        self.barrier(false);
        for index in (0..ARRAYS.len()).filter(|&index| ARRAYS[index].is_divided) {
            self.owners[index] = self.dice.pick(&[Some(Whose::Partner), None, Some(Whose::Own)]);
        }
        (0..self.dice.between(0..=3)).for_each(|_| self.access());
        self.statements();
        self.owners = outer;
        self.barrier(false);
    }

    /// A scope whose declarations hide a register and a variable.
    fn scope(&mut self) {
        let (hidden, outer) = (self.source(Class::Word), self.hides_table);
        self.line(format!("add.u32 %t0, {hidden}, 1"));
        self.mark("{");
        self.line(format!(
            ".reg .b32 {hidden}; .local .align 16 .b8 table[32]; mov.u32 {hidden}, %t0"
        ));
        self.hides_table = true;
        self.statements();
        self.hides_table = outer;
        self.mark("}");
    }

    fn exchange(&mut self) {
        // A partner that has returned gives nothing, so what comes from it decides no branch.
        let shuffle = format!(
            "and.b32 %t1, %partner, 31; mov.u32 %t2, 31; shfl.sync.idx.b32 %t0, $r, %t1, %t2, -1; st.global.u32 {}, %t0",
            self.output(4)
        );
        let others = "<vote.sync.ballot.b32 $R, $p|vote.sync.any.pred $P, !$p|redux.sync.add.u32 $R, $r|match.any.sync.b32 $R, $r>, -1";
        let template = self.dice.pick(&[&shuffle[..], others]);
        self.expand("", template);
    }

    fn call(&mut self) {
        if self.dice.chance(30) {
            self.callees.push(SWAP);
            return self.expand("", "call ($R, %t0), swap, ($r, $r)");
        }
        self.callees.push(TWICE);
        self.mark("{");
        self.expand("", ".param .b32 argument; .param .b32 answer; st.param.b32 [argument], #r");
        self.expand("", "call (answer), twice, (argument); ld.param.b32 $R, [answer]");
        self.mark("}");
    }

    fn leave(&mut self) {
        let (guard, place) = (self.condition(false), self.output(4));
        let word = self.dice.pick(&["ret", "exit"]);
        self.line(format!("{guard} st.global.u32 {place}, %sum; {guard} {word}"));
    }
}
